"""What a table audit is asked to do. The command line and the configuration both fill this in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

Keep = Callable[
    [object, Callable[[], Any]], Any
]  # gives a subject's result: from a cache, or by the function
SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|", ".txt": ",", ".dat": ","}  # for writing
DELIMITED_SUFFIXES = tuple(SEPARATORS)
CODE_SUFFIXES = (".py", ".pyw", ".ipy", ".ipynb")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PARQUET_SUFFIXES = (".parquet", ".pq")
FEATHER_SUFFIXES = (".feather", ".arrow", ".ipc")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
TABLE_SUFFIXES = (
    *DELIMITED_SUFFIXES,
    *JSON_SUFFIXES,
    *PARQUET_SUFFIXES,
    *FEATHER_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *COMPRESSED_SUFFIXES,
)
IMAGE_SUFFIXES: tuple[str, ...] = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")
IMAGE_SUFFIXES += (".avif", ".jp2", ".ppm", ".pgm")
MEDIA_SUFFIXES = (
    *IMAGE_SUFFIXES,
    *(".heic", ".dcm", ".nii", ".nii.gz", ".svs", ".edf", ".npy", ".npz"),
    *(".wav", ".flac", ".mp3", ".ogg", ".m4a", ".mp4", ".avi", ".mov", ".mkv", ".webm"),
)


class Declaration(NamedTuple):
    """What the user declared of a script's rows. None means: look for it. False: it does not matter."""

    groups: Any = None
    time: Any = None
    gap: Any = None
    coords: Any = None


class DataOptions(NamedTuple):
    """How the tables that scripts read are audited."""

    tables: tuple[str, ...] = ()  # named beside the code, to stand for those that it reads
    declared: Declaration = Declaration()
    measure: bool = False
    budget: float = 60
    jobs: int | None = None
    draws: bool = False  # the pictures of the HTML report


@dataclass(frozen=True)
class TableOptions:
    """Each field is the option of `cvaudit check` that has its name."""

    data: str
    target: tuple[str, ...] = ()
    cv: str | None = None
    folds: str | None = None
    holdout: tuple[str, ...] = ()
    pipeline: str | None = None
    groups: tuple[str, ...] = ()
    time: str | None = None
    gap: str | None = None
    no_groups: bool = False
    no_time: bool = False
    coords: str | None = None
    no_coords: bool = False
    test: str | None = None
    drop: tuple[str, ...] = ()
    task: str | None = None
    scoring: str | None = None
    measure: bool = False
    budget: float = 60
    jobs: int | None = None
    write_folds: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    @property
    def cv_is_reference(self) -> bool:
        """Whether `cv` names an object in the user's code, as FILE.py:NAME does."""
        return self.cv is not None and ":" in self.cv and self.cv.rpartition(":")[2].isidentifier()

    @property
    def imports_code(self) -> bool:
        return self.pipeline is not None or self.cv_is_reference

    @property
    def tables(self) -> list[str]:
        return [path for path in (self.data, *self.holdout, self.test) if path]
