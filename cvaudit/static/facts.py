"""What the analysis learns about a script and the files that it uses. The rules read nothing else.

These are plain classes because building dataclasses would take a tenth of the time of linting a file.
"""

from __future__ import annotations

import ast
from copy import copy
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, cast

from cvaudit.static.rows import ROLE, Rows, Side, sides_of

if TYPE_CHECKING:
    from cvaudit.model import Location
    from cvaudit.static.holdouts import Holdout
    from cvaudit.static.roles import Role
    from cvaudit.static.source.reader import Source
    from cvaudit.static.values import Data, Estimator, Splitter, Value, Words

Branch = tuple[tuple[object, int], ...]  # the undecided `if` statements around a place, and the arm of each
_SERIALS = count()  # gives sets of origins a reproducible order


class Site(NamedTuple):
    path: str
    cell: int  # 0 in a script
    line: int


class CalledSite(Site):
    """A place in one file that was reached from another. It equals the same place reached otherwise."""

    caller: Site


def spell_object(node: ast.expr | None, default: str) -> str:
    """Like `spell`, and also for an object that is made on the spot, such as `SelectKBest(k=3)`."""
    is_made = isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    return spelled if node and is_made and len(spelled := ast.unparse(node)) <= 80 else spell(node, default)


def spell(node: ast.expr | None, default: str) -> str:
    """Return the user's own name for something, if it is short enough to quote."""
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript) or node.lineno != node.end_lineno:
        return default
    return ast.unparse(node) if (node.end_col_offset or 0) - node.col_offset <= 40 else default


class Origin:
    """Something that a value was computed from, and that follows it through the code."""


class FitTaint(Origin):
    """Something learned from rows.

    `kind` is "step", "selector", "resampling", or a key of [statistics] in calls.toml. The other kinds
    only record what was done to the rows: "series", "two-sided", "pieces", "augmented", "copies", "shuffle",
    "reshuffle", "random", "distinct", "derived" and "source" (one column from another),
    and "unknown" (a call that was not followed).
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


class Reach(FitTaint):
    """A value of a series, computed from rows up to `ahead` steps after its own. A lag is negative."""

    def __init__(self, site: Site, name: str, seen: Rows, column: str | None, ahead: float) -> None:
        super().__init__(site, "series", name, seen)
        self.column, self.ahead = column, ahead
        self.is_exact = True  # False where the code shows only the direction of a shift


class Pieces(FitTaint):
    """Windows, segments or patches that were cut from one source, in a loop or by one call.

    At `depth` 0 the value is one piece. At 1 each of its rows is one. Deeper, each row holds many.
    """

    def __init__(self, site: Site, name: str, seen: Rows, loop: Loop | None, depth: int) -> None:
        super().__init__(site, "pieces", name, seen)
        self.loop, self.depth = loop, depth
        self._at_depth = {depth: self}
        self.is_of_one_source = False

    @property
    def were_regrouped(self) -> bool:
        """Whether the pieces of a source were put together again, as one row."""
        return 2 in self._at_depth

    def at_depth(self, depth: int) -> Pieces:
        if (depth := min(depth, 3)) not in self._at_depth:
            self._at_depth[depth] = copy(self)
            self._at_depth[depth].depth = depth
        return self._at_depth[depth]


class Loop:
    def __init__(self, site: Site, first_table: int, is_open: bool) -> None:
        self.site, self.is_open = site, is_open  # an open loop has an unknown number of turns
        self.is_over_batches = False
        self.counts_folds = False  # by the name of its variable
        self.folds: Split | None = None  # the split whose folds it goes through
        self.is_search = False  # its turns are the trials of Optuna or the like
        self.serial = next(_SERIALS)
        self.first_table = first_table  # tables from this serial number on were made inside the loop
        self.variables: list[Value] = []


class ModelInput(NamedTuple):
    """Features at the moment when they were handed to a split or a model."""

    rows: Rows
    origins: frozenset[Origin]
    node: ast.expr | None
    target: str | None = None  # the column of the labels, where the code names it
    labels: Data | None = None
    sure: frozenset[Origin] = frozenset()  # its origins, less those of columns that may have been left out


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
        self.serial = next(_SERIALS)
        self.was_used = False
        self.used_up: Site | None = None  # where its generator of folds is used again

    @property
    def is_random(self) -> bool:
        """Whether it deals the rows out at random, with no regard to their groups."""
        return bool(self.splitter and self.splitter.shuffles and not self.splitter.uses_groups)


class Training:
    def __init__(self, site: Site, estimator: Estimator, model: ast.expr | None, sample: ModelInput) -> None:
        self.site, self.estimator, self.model, self.sample = site, estimator, model, sample
        self.supervised = True
        self.has_groups = False
        self.loops: tuple[Loop, ...] = ()
        self.checkpoint: Choice | None = None  # a best round that was saved, and counts once it is loaded
        self.branch: Branch = ()
        self.watches: list[Evaluation] = []
        self.carried_across: Loop | None = None  # a loop over folds, each of which trains the same weights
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
        self.is_guess = False  # the model's own training is out of sight, and the last one stands in
        self.model: Estimator | None = None
        self.is_network = False
        self.parts: dict[Rows, Evaluation] = {}  # those of its rows that were scored on their own
        self.watched = False  # during the fit only
        self.choices: dict[Choice, Site] = {}  # a threshold that shaped them, and where that was scored
        self.loops: tuple[Loop, ...] = ()
        self.branch: Branch = ()


class Score(Origin):
    def __init__(self, site: Site, evaluation: Evaluation, loops: tuple[Loop, ...], is_curve: bool) -> None:
        self.site, self.evaluation, self.loops, self.is_curve = site, evaluation, loops, is_curve
        self.listed_in: Loop | None = None  # the last loop whose turns each added it to a list
        self.is_averaged = False  # over that list


class Tuned(Origin):
    """Settings, or a score, that came out of a search or of cross-validation on these rows."""

    def __init__(self, site: Site, sample: ModelInput, model: ast.expr | None) -> None:
        self.site, self.sample, self.model = site, sample, model
        self.loop: Loop | None = None  # that tries one candidate after another


class BestOf(Origin):
    """The winner among the candidates that a loop cross-validated."""

    def __init__(self, site: Site, search: Tuned) -> None:
        self.site, self.search = site, search


class Choice(Origin):
    """Held-out rows chose `what`: the stopping round, the threshold or the best of several models."""

    def __init__(self, site: Site, what: str, evaluation: Evaluation, score: Score | None = None) -> None:
        self.site, self.what, self.evaluation, self.score = site, what, evaluation, score
        self.by_comparison = False  # as in `if score > best`
        self.loop: Loop | None = None  # whose turns are the candidates
        self.is_kept = False  # the winner is picked out, and not just its score looked at
        self.in_trial = False  # of a search, whose scores only rank the trials
        self.shown: Site | None = None  # where the best score was printed


class BestScore(NamedTuple):
    """A read of the best cross-validated score of a search."""

    site: Site
    name: str
    search: Tuned


class Saved(NamedTuple):
    words: Words
    pattern: str
    value: Value
    site: Site
    loops: tuple[Loop, ...]

    @property
    def is_submission(self) -> bool:
        return self.value.is_predicted


class NamedRows(NamedTuple):
    """Rows that the code calls a training, validation or test part, as they were last given such a name."""

    role: Role
    depth: int  # of the calls around the place where they were named
    sample: ModelInput
    has_labels: bool  # as y_test and test_loader have, and a contest's test file has not


class CodeFacts:
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.splits: list[Split] = []
        self.trainings: list[Training] = []
        self.evaluations: list[Evaluation] = []
        self.choices: list[Choice] = []
        self.best_scores: list[BestScore] = []
        self.given_tables: set[object] = set()  # arguments of functions that the file never calls
        self.slices: set[Side] = set()
        self.seeds_numpy = False
        self.routes_metadata = False
        self.judged: list[Evaluation] = []  # those on rows that the model did not see
        self.holdouts: list[Holdout] = []
        self.submissions: list[Holdout] = []
        self.gaps: list[str] = []  # a sentence for each part that the analysis gave up on
        self.shuffles: list[FitTaint] = []
        self.reshuffles: list[tuple[Site, Site]] = []  # a shuffle that repeats, and a cut that follows it
        self.loads_weights = False
        self.pieces: list[Pieces] = []
        self.resamplings: list[FitTaint] = []
        self.named: dict[Rows, NamedRows] = {}
        self.saved: list[Saved] = []
        self.readers: set[str] = set()  # the calls that read them
        self.reads: set[str] = set()  # paths that are read, and that nothing in sight saves
        self.own_reads: set[str] = set()  # those of them that the script's own statements lead to
        self.links: list[tuple[Site, Site]] = []  # where a file is saved, and where it is read
        self.followed: set[tuple[str, int, int]] = set()  # imported functions: path, first and last line
        self.run: set[tuple[str, int, int]] = set()  # the functions that the script's own statements call
        self.callers: dict[Location, Site] = {}

    def at(self, site: Site, label: str) -> Location:
        location = self.sources[site.path].location(site.line, site.cell or None, label)
        if isinstance(site, CalledSite):
            self.callers[location] = site.caller
        return location

    def last_network_training(self) -> Training | None:
        return next((each for each in reversed(self.trainings) if each.estimator.is_network), None)

    def role_of(self, rows: Rows) -> Role | None:
        """Return the role that the code gave to these rows, or else to those that they were cut from."""
        while rows and rows not in self.named:
            sides = rows[0].sides
            if not sides or sides[-1].split:
                return None
            if sides[-1].axis == ROLE:
                return cast("tuple[Role]", sides[-1].low)[0]
            rows = (rows[0]._replace(sides=sides[:-1]),)
        return self.named[rows].role if rows else None

    def tail_side(self, rows: Rows) -> Side | None:
        """Return the side of `X[n:]`, if these rows are that, and the code takes `X[:n]` too."""
        last = sides_of(rows)[-1:]
        return next((side for side in last if side.high is None and side.opposite() in self.slices), None)

    def comes_from_caller(self, rows: Rows) -> bool:
        """Whether unseen code supplied these rows, and so may hold others back."""
        return any(part.table in self.given_tables for part in rows)
