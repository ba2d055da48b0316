"""Reads the files under rules/."""

import os
import tomllib
from functools import cache
from importlib import import_module
from typing import Any

FOLDER = import_module("cvaudit.rules").__path__[0]


def read(filename: str) -> str:
    with open(os.path.join(FOLDER, filename), encoding="utf-8") as file:
        return file.read()


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(read(f"{name}.toml"))
