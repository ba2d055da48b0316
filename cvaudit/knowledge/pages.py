"""The rule pages: the one copy of each rule's text, and of what it needs and covers."""

import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from cvaudit.errors import unknown
from cvaudit.knowledge.tables import FOLDER, read

Rules = tuple[str, ...]


class Rule(NamedTuple):
    name: str
    summary: str
    severity: str
    body: str  # Markdown
    reads: Sequence[str]  # "code", "data" or both; it has a module under checks/ for each
    same_cause: Sequence[str] = ()  # rules whose findings on the data explain its finding in the code
    needs_a_split: bool = False  # it judges only how the folds were drawn, and says nothing of the rows
    needs_exact_labels: bool = False  # it counts them, so that what they were computed from will not do

    @property
    def sections(self) -> dict[str, str]:
        """The text under each second-level heading."""
        _, *parts = re.split(r"^## (.+)\n", self.body, flags=re.MULTILINE)
        return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


@cache
def rule_names() -> tuple[str, ...]:
    return tuple(sorted(name.removesuffix(".md") for name in os.listdir(FOLDER) if name.endswith(".md")))


def known_rule(name: str) -> str:
    if name not in rule_names():
        raise unknown("rule", name, rule_names())
    return name


@cache
def rule(name: str) -> Rule:
    _, front_matter, body = read(f"{known_rule(name)}.md").split("+++\n", 2)
    return Rule(name=name, body=body.strip(), **tomllib.loads(front_matter))


def select_rules(select: Iterable[str] = (), ignore: Iterable[str] = ()) -> Rules:
    """Return the rules to apply. Each entry is a name, or several joined by commas."""

    def names(entries: Iterable[str]) -> set[str]:
        entries = [entries] if isinstance(entries, str) else entries
        return {known_rule(name) for entry in entries for name in entry.replace(",", " ").split()}

    return tuple(sorted((names(select) or set(rule_names())) - names(ignore)))
