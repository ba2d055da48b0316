"""What passes between cvaudit and a repeat."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cvaudit.experiment.values import Evaluation
    from cvaudit.runtime.program import Program
    from cvaudit.runtime.records import Site
    from cvaudit.runtime.repeat.reads import Table
    from cvaudit.runtime.repeat.shadow import Written


class Setting(NamedTuple):
    """What all repeats of one program share."""

    program: Program
    folder: str
    written: Written
    modules: list[str]  # the libraries to import once, for all of them


@dataclass(frozen=True)
class Order:
    sites: dict[Site, int]  # where to take a model's inputs, and after how many predictions they are known
    table: Table | None = None  # None in the first repeat, which finds it
    changed: list[str] = field(default_factory=list)  # its columns
    tape: list[Any] = field(default_factory=list)


class Trace(NamedTuple):
    evaluations: dict[Hashable, Evaluation]
    tables: dict[Site, Table]
    tape: list[Any]  # the folds that each splitter gave, and the random state after it
    failure: str = ""
