"""Text with parts that the code does not show, and whether two such paths name the same file."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import zip_longest

from cvaudit.static.values import Const, Data, Ref, Value, Words, carrying, combined, origins_of

_LONGEST = 300
_SETTING = re.compile(r"\{\w*\}")


def named_setting(name: str) -> Data:
    """Return a setting whose value is out of sight. Settings of one name are taken to be equal."""
    setting = Data()
    setting.words = (f"{{{name}}}",)
    return setting


def words_of(value: Value) -> Words:
    if isinstance(value, Const):
        return (str(value.value),)
    if isinstance(value, Ref):
        return (f"{{{value.name}}}",)
    if isinstance(value, Data) and value.words:
        return value.words
    if isinstance(value, Data) and value.column and value.column.isidentifier() and not value.single:
        return (f"{{{value.column}}}",)  # an attribute of an unknown object
    return (value,)


def text(parts: Iterable[Value | str]) -> Value:
    """Join some parts. The result is a constant if they all are."""
    pieces = list(parts)
    values = [part for part in pieces if isinstance(part, Value)]
    words: list[str | Value] = []
    for word in (each for part in pieces for each in ((part,) if isinstance(part, str) else words_of(part))):
        if words and isinstance(word, str) and isinstance(words[-1], str):
            words[-1] = (words[-1] + word)[-_LONGEST:]
        else:
            words.append(word)
    if all(isinstance(value, Const) for value in values):
        return Const(words[0] if words else "", any(value.is_default for value in values))
    result = carrying(origins_of(values))
    result.turn = combined(values).turn
    result.words = tuple(words[-12:])
    return result


def filled_in(gaps_between: list[str], values: list[Value]) -> Value:
    """Return a template, which was split at its fields, with these values in them."""
    pairs = zip_longest(gaps_between, values, fillvalue="")
    return text(part for pair in pairs for part in pair)


def pattern_of(words: Words) -> str:
    return "".join(word if isinstance(word, str) else "*" for word in words)


def _components(pattern: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", pattern.replace("[", "?")) if part.strip(".")]


@lru_cache(maxsize=4096)
def _stem(component: str) -> str:
    return re.sub(r"\.\w{1,8}$", "", component)


@lru_cache(maxsize=4096)
def _is_telling(component: str) -> bool:
    return bool(_SETTING.sub("", _stem(component)).strip("*_-. "))


def _may_equal(first: str, second: str) -> bool:
    first, second = _SETTING.sub("*", first), _SETTING.sub("*", second)
    return fnmatchcase(first, second) or fnmatchcase(second, first)


def _names_agree(saved: list[str], read: list[str]) -> bool:
    """Compare from the file's name upwards, as the two scripts may be started in different folders."""
    is_told = False
    for depth, (first, second) in enumerate(zip(reversed(saved), reversed(read), strict=False)):
        if depth == 0 and _stem(first) == first:  # numpy adds the ending
            second = _stem(second)
        if first.count("*") + second.count("*") > 8 or not _may_equal(first, second):
            return False
        is_same_setting = first == second and bool(_SETTING.search(first))
        is_told |= is_same_setting or (_is_telling(first) and _is_telling(second))
        if not is_told and depth == 0 and not ("*" in first and "*" in second):
            return False
    return is_told


@lru_cache(maxsize=4096)
def plain_name(pattern: str) -> str | None:
    """Return the stem of a name that is spelled out. It matches only the same stem, or a pattern."""
    name = "".join(_components(pattern)[-1:])
    return _stem(name) if _stem(name) != name and not re.search(r"[*?{]", name) else None


def is_same_file(saved: str, read: str) -> bool:
    """Whether what was saved under one pattern is read under another, which may name a folder."""
    if plain_name(saved) not in (None, plain_name(read)) and plain_name(read):
        return False
    first, second = _components(saved), _components(read)
    is_folder = bool(second) and _stem(second[-1]) == second[-1]
    return any(_names_agree(first, second + ["*"] * depth) for depth in range(3 if is_folder else 1))


def search_word(pattern: str) -> str:
    """Return a word that any other file which spells this path out must hold."""
    last = next(filter(_is_telling, reversed(_components(pattern))), "")
    return max(re.split(r"\*|\{\w*\}", last), key=lambda part: len(_stem(part)))
