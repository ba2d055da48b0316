"""Reads `[tool.cvaudit]` from the nearest pyproject.toml that has it."""

import os
import tomllib
from dataclasses import fields, replace
from typing import Any, NamedTuple

from cvaudit.errors import InputError, unknown
from cvaudit.knowledge.pages import select_rules
from cvaudit.model import FailOn
from cvaudit.options import TABLE_SUFFIXES, TableOptions
from cvaudit.static.source.text import MEGABYTE, read_text

_LISTS = ("select", "ignore", "exclude", "target", "groups", "drop", "holdout")
_FLAGS = ("no-groups", "no-time", "no-coords", "measure", "read-data")
_FILES = ("data", "test")
_CHOICES = {
    "fail-on": ("error", "warning", "never"),
    "output-format": ("text", "concise", "json", "sarif", "github"),
    "task": ("classification", "regression"),
    "date-order": ("day-first", "month-first", "year-first"),
    "decimal": ("point", "comma"),
}
_SETTINGS = ("select", "ignore", "exclude", "fail-on", "output-format", "html", "baseline", "read-data")
_AUDIT_KEYS = (*(field.name.replace("_", "-") for field in fields(TableOptions)), "select", "ignore")


class ConfiguredAudit(NamedTuple):
    options: TableOptions
    select: tuple[str, ...]
    ignore: tuple[str, ...]


class Config(NamedTuple):
    """Paths in it are relative to the current folder."""

    folder: str = os.curdir
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    fail_on: FailOn = "warning"
    output_format: str = "text"
    html: str | None = None
    baseline: str | None = None
    read_data: bool = True
    audits: tuple[ConfiguredAudit, ...] = ()


def load_config() -> Config:
    folder = os.getcwd()
    while True:
        path = os.path.relpath(os.path.join(folder, "pyproject.toml"))
        try:
            if (table := _own_table(path)) is not None:
                return _config(table, os.path.dirname(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return Config()
        folder = os.path.dirname(folder)


def _own_table(path: str) -> Any:
    if not os.path.isfile(path) or "cvaudit" not in (text := read_text(path, MEGABYTE)).lower():
        return None
    try:
        tools = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n")).get("tool")
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid TOML: {error}.") from None
    if not isinstance(tools, dict):
        return None
    if misspelt := [
        name for name in tools if name != "cvaudit" and name.lower().replace("-", "") == "cvaudit"
    ]:
        raise unknown("table", f"tool.{misspelt[0]}", ["tool.cvaudit"])
    return tools.get("cvaudit")


def _config(table: Any, folder: str) -> Config:
    if not isinstance(table, dict):
        raise InputError("[tool.cvaudit] must be a table.")
    audits = table.pop("audit", [])
    if not isinstance(audits, list) or not all(isinstance(audit, dict) for audit in audits):
        raise InputError("Write each audit as [[tool.cvaudit.audit]], with double brackets.")
    settings = _checked(table, (*_SETTINGS, "audit"), "[tool.cvaudit]")
    if "html" in settings:
        settings["html"] = _output(folder, "html", settings["html"], (".html", ".htm"))
    if "baseline" in settings:
        settings["baseline"] = _beside(folder, settings["baseline"])
    return Config(folder or os.curdir, **settings, audits=tuple(_audit(audit, folder) for audit in audits))


def _output(folder: str, key: str, path: str, suffixes: tuple[str, ...]) -> str:
    """Linting someone else's project must not write over arbitrary files, nor outside it."""
    target, home = os.path.realpath(_beside(folder, path)), os.path.realpath(folder or os.curdir)
    if not (target.startswith(os.path.join(home, "")) and target.lower().endswith(suffixes)):
        raise InputError(f"{key} must name a {suffixes[0]} file inside the project; got {path!r}.")
    return _beside(folder, path)


def _audit(table: dict[str, Any], folder: str) -> ConfiguredAudit:
    values = _checked(table, _AUDIT_KEYS, "[[tool.cvaudit.audit]]")
    if "data" not in values:
        raise InputError('Each [[tool.cvaudit.audit]] needs its table, as in data = "train.csv".')
    select, ignore = values.pop("select", ()), values.pop("ignore", ())
    options = TableOptions(**values)
    moved: dict[str, Any] = {key: _beside(folder, values[key]) for key in _FILES if key in values}
    moved["holdout"] = tuple(_beside(folder, path) for path in options.holdout)
    if "write_folds" in values:
        moved["write_folds"] = _output(folder, "write-folds", values["write_folds"], TABLE_SUFFIXES)
    for key in ("pipeline", "cv") if options.cv_is_reference else ("pipeline",):
        module, _, name = values.get(key, "").rpartition(":")
        if module.endswith(".py"):
            moved[key] = f"{_beside(folder, module)}:{name}"
    return ConfiguredAudit(replace(options, **moved), select, ignore)


def _beside(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _checked(table: dict[str, Any], known: tuple[str, ...], where: str) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        if (key := written.replace("_", "-")) not in known:
            raise unknown(f"key in {where}:", written, known)
        values[key.replace("-", "_")] = _value(key, value)
    select_rules(values.get("select", ()), values.get("ignore", ()))
    return values


def _value(key: str, value: Any) -> Any:
    if key in _LISTS:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return tuple(items)
        wanted = "a string or a list of strings"
    elif key in _FLAGS:
        if isinstance(value, bool):
            return value
        wanted = "true or false"
    elif key == "budget":
        if type(value) in (int, float) and value > 0:
            return value
        wanted = "a positive number of seconds"
    elif key == "jobs":
        if type(value) is int:
            return value
        wanted = "a whole number"
    elif isinstance(value, str) or (type(value) is int and key in ("cv", "gap", "sheet")):
        if key in _CHOICES and value not in _CHOICES[key]:
            raise unknown(f"value of {key}:", str(value), _CHOICES[key])
        return str(value)
    else:
        wanted = "a string"
    raise InputError(f"{key} must be {wanted}; got {value!r}.")
