"""Turns the numbers of a picture into coordinates."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cvaudit.measure.result import Measurement
    from cvaudit.report.pictures.result import Strip

_SHADES = 5


def runs(cells: Iterable[object], wanted: object) -> str:
    """Return a path with one horizontal stroke for each run of the wanted cell."""
    path, skipped = "", 0
    for cell, run in groupby(cells):
        length = len(list(run))
        if cell == wanted:
            path, skipped = f"{path}m{skipped} 0h{length}", 0
        else:
            skipped += length
    return path and f"M0 .5{path}"


def shaded_runs(strip: Strip) -> Iterator[tuple[int, str]]:
    """Yield a path for each shade. Shades repeat, so that neighbours differ."""
    shades = 2 if strip.kind == "entities" else _SHADES
    cells = [level % shades if level >= 0 else None for level in strip.levels]
    for shade in sorted({cell for cell in cells if cell is not None}):
        yield shade, runs(cells, shade)


def skyline(levels: list[int]) -> str:
    """Return the outline of bars from 1 to 10 high."""
    return "M0 10" + "".join(f"V{9 - level}h{len(list(run))}" for level, run in groupby(levels)) + "V10z"


def labels(names: Iterable[str], room: int) -> list[str]:
    """Shorten names so that they stay distinct: to their ends, or else to where they differ."""
    whole = list(names)
    shared = max(
        next((n for n, letters in enumerate(zip(*whole, strict=False)) if len({*letters}) > 1), 0) - 2, 0
    )
    for start in (0, shared):
        cut = [_shortened(f"…{name[start:]}" if start and len(name) > room else name, room) for name in whole]
        if len(set(cut)) == len(set(whole)):
            return cut
    return [f"{name[: room - 4]} ({number})" for number, name in enumerate(cut, 1)]


def _shortened(name: str, room: int) -> str:
    return name if len(name) <= room else f"{name[: room // 2]}…{name[-((room - 1) // 2) :]}"


def at(position: float) -> str:
    return f"{round(100 * position, 1):g}%"


def finite(*values: float | None) -> list[float]:
    return [value for value in values if value is not None and math.isfinite(value)]


def score(value: float) -> str:
    """Spell a score with three decimals, or with three digits when it is very large or small."""
    size = abs(value)
    spec = ".3f" if 0.001 <= size < 100 or not size else ",.0f" if 100 <= size < 1e9 else ".3g"
    return format(value, spec).replace("-", "\N{MINUS SIGN}")


class Axis(NamedTuple):
    low: float
    high: float


def on(value: float, axis: Axis) -> str:
    return at((value - axis.low) / (axis.high - axis.low))


def axis_for(values: list[float]) -> Axis:
    """Return an axis with round ends that holds the values."""
    low, high = min(values), max(values)
    step = 10.0 ** math.floor(math.log10((high - low) or abs(high) or 1)) / 2
    low, high = math.floor(low / step) * step, math.ceil(high / step) * step
    return Axis(low, high) if high > low else Axis(low - step, high)


def score_axis(measured: Measurement) -> Axis:
    folds = [*measured.proposed_folds, *measured.recommended_folds]
    axis, (worst, best) = (
        axis_for(finite(measured.proposed, measured.recommended, *folds) or [0]),
        measured.limits,
    )
    low, high = max(axis.low, worst), min(axis.high, best)
    return Axis(low, high) if low < high else Axis(high, high + axis.high - axis.low)


def difference(measured: Measurement) -> tuple[float, float]:
    """Part the difference of the two scores, as they are shown, into the inflation and the rest."""
    if len(exact := finite(measured.proposed, measured.recommended, measured.inflation)) < 3:
        return 0, 0
    reported, honest, inflation = (
        float(score(v).replace("\N{MINUS SIGN}", "-").replace(",", "")) for v in exact
    )
    if inflation and math.isclose(exact[0] - exact[1], exact[2], rel_tol=1e-3):  # only rounding is left
        inflation = round(reported - honest, 9)
    return inflation, round(reported - honest - inflation, 9)
