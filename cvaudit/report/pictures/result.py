"""The numbers behind the report's pictures. Standard library only, and no identifier or raw row."""

from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

T = TypeVar("T")

# What one row is in one fold. A capital marks the fault.
TRAINS, VALIDATES, UNUSED, SPACE = "t", "v", ".", " "


@dataclass
class Pair(Generic[T]):
    proposed: T
    recommended: T | None  # None when the folds are to be kept, or no split is valid


class Lane(NamedTuple):
    fold: int
    cells: str  # one letter a column
    harm: str  # how much of the whole fold is at fault; empty when none is
    name: str


class Lanes(NamedTuple):
    lanes: list[Lane]
    folds: int  # drawn or not


class Strip(NamedTuple):
    name: str
    kind: Literal["classes", "entities", "heights"]
    levels: list[int]  # one a column; -1 for none. Heights run from 0 to 9
    labels: list[str]  # of the classes


@dataclass
class FoldMap:
    """Each column is one real row, and both sides show the same rows."""

    sides: Pair[Lanes]
    strips: list[Strip]
    caption: str  # which rows, in what order
    fault: str  # what a marked cell means; empty when nothing was looked for
    ends: tuple[str, str] | None = None


class ClassCell(NamedTuple):
    rows: int  # in validation
    share: float
    trained: bool


@dataclass
class ClassShares:
    classes: list[str]
    overall: list[ClassCell]
    folds: dict[int, list[ClassCell]]
    caption: str


class Box(NamedTuple):
    """Positions from 0 to 1 along the axis."""

    fold: int
    low: float
    lower_quartile: float
    median: float
    upper_quartile: float
    high: float
    mean: float


@dataclass
class Spread:
    sides: Pair[list[Box]]
    ends: tuple[str, str]
    caption: str


class Period(NamedTuple):
    """Positions from 0 to 1 along the time axis."""

    fold: int
    training: tuple[float, float]
    validation: tuple[float, float]
    too_late: tuple[float, float] | None  # the part of training that should not be there
    harm: str


@dataclass
class Timeline:
    sides: Pair[list[Period]]
    ends: tuple[str, str]
    fault: str
    caption: str


class EntitySides(NamedTuple):
    fold: int
    rows: list[tuple[int, int]]  # of each entity shown: in training, in validation
    straddling: int  # among all the entities
    validated: int


@dataclass
class Straddle:
    sides: Pair[EntitySides]
    name: str
    caption: str


@dataclass
class Relation:
    lines: dict[str, list[int]]  # by level of the target: how dense its rows are, 0 to 4, along the feature
    ends: tuple[str, str]
    caption: str


class StepRow(NamedTuple):
    title: str
    learns: str
    inside: bool  # fitted anew in each fold


@dataclass
class Steps:
    steps: list[StepRow]


Proof = ClassShares | Spread | Timeline | Straddle | Relation | Steps


class PartPair(NamedTuple):
    later: str
    earlier: str
    cells: list[str]  # one a column
    faults: list[bool]


class PartMatrix(NamedTuple):
    sizes: dict[str, int]
    columns: list[str]
    pairs: list[PartPair]


class MapSide(NamedTuple):
    stripes: dict[int, list[tuple[float, int, float]]]  # x, y and width, by fold from 1; 0 for other rows
    names: list[str]  # of the folds
    distance: str
    too_near: bool


class PlaceMap(NamedTuple):
    """Positions count the squares of a coarse grid."""

    sides: Pair[MapSide]
    size: list[int]
    outline: list[list[int]]
    tested: list[list[int]]
    wanted: str


class Fingerprint(NamedTuple):
    digest: str
    covers: str


@dataclass
class Pictures:
    folds: FoldMap | None = None
    proofs: dict[tuple[str, object], Proof] = field(default_factory=dict)  # by a finding's rule and subject
    parts: PartMatrix | None = None
    places: PlaceMap | None = None
    shared_with_test: list[str] = field(default_factory=list)  # said beside the verdict
    fingerprint: Fingerprint | None = None
    failure: str = ""  # the kind of error that kept something from being drawn
