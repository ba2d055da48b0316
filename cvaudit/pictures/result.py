"""The numbers behind the report's pictures. Standard library only."""

from dataclasses import dataclass
from typing import NamedTuple


class FoldRow(NamedTuple):
    number: int
    validation: list[float]  # the share of each run of rows that validates
    training: list[float]


class StepRow(NamedTuple):
    title: str
    learns: str
    inside: bool  # fitted anew in each fold


@dataclass
class Pictures:
    proposed: list[FoldRow]
    recommended: list[FoldRow]
    steps: list[StepRow]
