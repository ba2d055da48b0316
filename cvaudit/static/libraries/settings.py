"""Settings: the defaults of argparse and click, and YAML, TOML and JSON files."""

import json
import tomllib
from collections.abc import Callable
from typing import Any, TypeVar

from cvaudit.errors import InputError
from cvaudit.static.flow import Call, Flow
from cvaudit.static.libraries.files import read_table
from cvaudit.static.paths import named_setting, pattern_of, words_of
from cvaudit.static.roles import names_settings
from cvaudit.static.source.text import read_text
from cvaudit.static.values import NONE, Const, Data, Items, Value, constant

_LARGEST_FILE = 100_000
_MOST_SETTINGS = 2_000
T = TypeVar("T")


class Parser(Items):
    """An ArgumentParser, which also stands for the arguments that it parses."""


def option(call: Call) -> tuple[str, Value]:
    """Return the name and the default of one command-line option."""
    flags = [flag for flag in map(constant, call.args) if isinstance(flag, str)]
    spelled = next((flag for flag in flags if flag.startswith("--")), flags[0] if flags else "")
    name = call.literal(None, "dest") or spelled.lstrip("-").replace("-", "_")
    switch = {"store_true": Const(False), "store_false": Const(True)}.get(call.literal(None, "action"))
    default = call.arg(None, "default") or switch or NONE
    if isinstance(default, Const):
        return name, named_setting(name) if default.value is None else Const(default.value, is_default=True)
    return name, default


def parser_method(parser: Parser, call: Call) -> Value | None:
    assert parser.keys is not None
    if call.name in ("add_argument", "add_option"):
        name, default = option(call)
        parser.keys.append(Const(name))
        parser.items.append(default)
    if call.name == "parse_known_args":
        return Items([parser, Data()])
    return parser if call.name.startswith(("add_", "parse_")) else None


def _as_value(content: Any, name: str, allowance: list[int]) -> Value:
    allowance[0] -= 1  # YAML's aliases can make a small file endless
    if isinstance(content, str | int | float):
        return Const(content, is_default=True)
    if allowance[0] > 0 and isinstance(content, dict):
        items = [_as_value(item, str(key), allowance) for key, item in content.items()]
        return Items(items, keys=[Const(key) for key in content])
    if allowance[0] > 0 and isinstance(content, list) and len(content) < 100:
        return Items([_as_value(item, name, allowance) for item in content])
    return named_setting(name)


def _parse(path: str, content: str) -> Any:
    if path.endswith((".toml", ".json")):
        return (tomllib if path.endswith(".toml") else json).loads(content)
    import yaml

    try:
        return yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise ValueError from error


def read_settings(flow: Flow, written: str, convert: Callable[[dict[Any, Any]], T]) -> T | None:
    """Return the settings in a file of the project; None if there is no such file, or it holds none."""
    is_settings = written.endswith((".yaml", ".yml", ".toml", ".json"))
    if not is_settings or not (path := flow.project.named_file(written, flow.entry)):
        return None
    try:
        flow.project.digest(path)
        content = _parse(path, read_text(path, _LARGEST_FILE))
        return convert(content) if isinstance(content, dict) else None
    except InputError:  # too large to be settings
        return None
    except (ValueError, RecursionError):
        flow.give_up(f"{flow.project.shown(path)} cannot be parsed, so its settings were not followed.")
        return None


def settings_in(call: Call, written: str) -> Value | None:
    return read_settings(call.flow, written, lambda content: _as_value(content, "", [_MOST_SETTINGS]))


def _load(call: Call) -> Value:
    written = pattern_of(words_of(call.arg(0, "stream") or NONE))
    is_data = call.package == "json" and not names_settings(written)
    return settings_in(call, written) or (read_table(call) if is_data else Items([], keys=[]))


def _namespace(call: Call) -> Value:
    given = Items(list(call.options.values()), keys=[Const(name) for name in call.options])
    return call.arg(0, "**") or given


SETTINGS_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "namespace": _namespace,
    "parser": lambda call: Parser([], keys=[]),
    "settings": _load,
}
