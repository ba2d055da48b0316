"""Loads the rule pages and the tables of library knowledge."""

import os
import re
import tomllib
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from cvaudit.errors import unknown

_FOLDER = import_module("cvaudit.rules").__path__[0]


class Rule(NamedTuple):
    name: str
    summary: str
    severity: str
    body: str  # Markdown

    @property
    def sections(self) -> dict[str, str]:
        """The text under each second-level heading."""
        _, *parts = re.split(r"^## (.+)\n", self.body, flags=re.MULTILINE)
        return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def _read(filename: str) -> str:
    with open(os.path.join(_FOLDER, filename), encoding="utf-8") as file:
        return file.read()


@cache
def rule_names() -> tuple[str, ...]:
    return tuple(sorted(name.removesuffix(".md") for name in os.listdir(_FOLDER) if name.endswith(".md")))


def known_rule(name: str) -> str:
    if name not in rule_names():
        raise unknown("rule", name, rule_names())
    return name


@cache
def rule(name: str) -> Rule:
    _, front_matter, body = _read(f"{known_rule(name)}.md").split("+++\n", 2)
    return Rule(name=name, body=body.strip(), **tomllib.loads(front_matter))


@cache
def knowledge(table: str) -> dict[str, Any]:
    """Return one of the TOML tables of library knowledge, such as "steps"."""
    return tomllib.loads(_read(f"{table}.toml"))
