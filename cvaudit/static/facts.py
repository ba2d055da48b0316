"""What the analysis learns about a file. The rules read nothing else.

These are plain classes because building dataclasses would take a tenth of the time of linting a file.
"""

from __future__ import annotations

import ast
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from cvaudit.static.rows import Rows, Side, sides_of

if TYPE_CHECKING:
    from cvaudit.model import Location
    from cvaudit.static.holdouts import Holdout
    from cvaudit.static.source.reader import Source
    from cvaudit.static.values import Estimator, Splitter, Value

Branch = tuple[tuple[object, int], ...]  # the undecided `if` statements around a place, and the arm of each
_SERIALS = count()  # gives sets of origins a reproducible order


class Site(NamedTuple):
    cell: int  # 0 in a script
    line: int


def spell(node: ast.expr | None, default: str) -> str:
    """Return the user's own name for something, if it is short enough to quote."""
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript) or node.lineno != node.end_lineno:
        return default
    return ast.unparse(node) if (node.end_col_offset or 0) - node.col_offset <= 40 else default


class Origin:
    """Something that a value was computed from, and that follows it through the code."""


class FitTaint(Origin):
    """Something learned from rows.

    `kind` is "step", "selector", "resampling", or a key of [statistics] in calls.toml. Three more kinds
    only record what was done to the rows: "series", "shuffle" and "distinct".
    """

    def __init__(self, site: Site, kind: str, name: str, seen: Rows) -> None:
        self.site, self.kind, self.name, self.seen = site, kind, name, seen
        self.serial = next(_SERIALS)
        self.branch: Branch = ()
        self.of_one = False  # from what seems to be one row, such as an image
        self.keys: frozenset[str] = frozenset()  # what the rows were grouped by
        self.fills = False  # it stands in for missing values
        self.columns: frozenset[str] = frozenset()  # those that it read by name
        self.reads_labels = False
        self.step: ast.expr | None = None  # the object that was fitted
        self.data: ast.expr | None = None
        self.applied: Site | None = None  # where a statistic first met rows again


class Loop:
    def __init__(self, site: Site, first_table: int) -> None:
        self.site = site
        self.serial = next(_SERIALS)
        self.first_table = first_table  # tables from this serial number on were made inside the loop
        self.variables: list[Value] = []


class ModelInput(NamedTuple):
    """Features at the moment when they were handed to a split or a model."""

    rows: Rows
    origins: frozenset[Origin]
    node: ast.expr | None
    target: str | None = None  # the column of the labels, where the code names it


class Split:
    """A call that holds rows out.

    `kind` is "hold-out", "folds", "cross-validation", "search" or "validation" (a library's own hold-out).
    """

    def __init__(
        self, site: Site, kind: str, name: str, sample: ModelInput, splitter: Splitter | None
    ) -> None:
        self.site, self.kind, self.name, self.sample = site, kind, name, sample
        self.splitter = splitter  # None when the code does not show which it is
        self.estimator: Estimator | None = None
        self.model: ast.expr | None = None
        self.groups: ast.expr | None = None
        self.group_column: str | None = None
        self.forwards_groups = False  # to the estimator's own fit
        self.on_fixed_folds = False  # it was handed folds, not a splitter
        self.question: tuple[object, ...] = ()  # equal for splits that score the same thing
        self.loops: tuple[Loop, ...] = ()
        self.glimpses: list[ModelInput] = []  # its parts, as they were taken or transformed
        self.parts: list[ast.expr] = []  # what a hold-out was unpacked into


class Training:
    def __init__(self, site: Site, estimator: Estimator, model: ast.expr | None, sample: ModelInput) -> None:
        self.site, self.estimator, self.model, self.sample = site, estimator, model, sample
        self.supervised = True
        self.has_groups = False
        self.loops: tuple[Loop, ...] = ()
        self.checkpoint: Choice | None = None  # a best round that was saved, and counts once it is loaded
        self.branch: Branch = ()
        self.is_judged = False  # some evaluation of it is on rows that it did not see


class Evaluation(Origin):
    """A model's predictions for some rows."""

    def __init__(self, site: Site, training: Training | None, sample: ModelInput) -> None:
        self.site, self.training, self.sample = site, training, sample
        self.serial = next(_SERIALS)
        self.runs_unseen = False  # in a function that the file never calls
        self.scored: Site | None = None  # where they were compared with the labels
        self.saved = False  # written to a file, as a submission is
        self.presumed: Side | None = None  # the side that it is held out on, where no fit is in sight
        self.is_judged = False  # whether it is on rows that the model did not see, and no mere submission
        self.last_score: Score | None = None
        self.watched = False  # during the fit only
        self.choices: dict[Choice, Site] = {}  # a threshold that shaped them, and where that was scored
        self.loops: tuple[Loop, ...] = ()
        self.branch: Branch = ()


class Score(Origin):
    def __init__(self, site: Site, evaluation: Evaluation, loops: tuple[Loop, ...], is_curve: bool) -> None:
        self.site, self.evaluation, self.loops, self.is_curve = site, evaluation, loops, is_curve


class Choice(Origin):
    """Held-out rows chose `what`: the stopping round, the threshold or the best of several models."""

    def __init__(self, site: Site, what: str, evaluation: Evaluation, score: Score | None = None) -> None:
        self.site, self.what, self.evaluation, self.score = site, what, evaluation, score
        self.by_comparison = False  # as in `if score > best`
        self.shown: Site | None = None  # where the best score was printed


class BestScore(NamedTuple):
    """A read of a search's `best_score_`."""

    site: Site
    training: Training


class CodeFacts:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.splits: list[Split] = []
        self.trainings: list[Training] = []
        self.evaluations: list[Evaluation] = []
        self.choices: list[Choice] = []
        self.best_scores: list[BestScore] = []
        self.given_tables: set[int | str] = set()  # arguments of functions that the file never calls
        self.slices: set[Side] = set()
        self.seeds_numpy = False
        self.routes_metadata = False
        self.judged: list[Evaluation] = []  # those on rows that the model did not see
        self.holdouts: list[Holdout] = []
        self.submissions: list[Holdout] = []
        self.gaps: list[str] = []  # a sentence for each part that the analysis gave up on

    def at(self, site: Site, label: str) -> Location:
        return self.source.location(site.line, site.cell or None, label)

    def tail_side(self, rows: Rows) -> Side | None:
        """Return the side of `X[n:]`, if these rows are that, and the code takes `X[:n]` too."""
        last = sides_of(rows)[-1:]
        return next((side for side in last if side.high is None and side.opposite() in self.slices), None)

    def comes_from_caller(self, rows: Rows) -> bool:
        """Whether unseen code supplied these rows, and so may hold others back."""
        return any(part.table in self.given_tables for part in rows)
