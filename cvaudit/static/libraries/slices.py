"""Slices of rows: fixed ones, which cut a table in parts, and moving ones, which cut a source in pieces."""

import ast
from collections.abc import Hashable

from cvaudit.static.facts import FitTaint, Loop, Pieces, Site
from cvaudit.static.flow import Flow
from cvaudit.static.roles import names_batch
from cvaudit.static.rows import ORDER, Rows, Side, narrowed, token
from cvaudit.static.values import NONE, TABLE, Const, Data, Value, as_data, constant


class Slice(Value):
    def __init__(self, low: Value, high: Value, step: Value, node: ast.Slice | None = None) -> None:
        self.low, self.high, self.step, self.node = low, high, step, node


def _bound(value: Value) -> Hashable:
    if isinstance(value, Const):
        return value.value or None
    return token(value.length_of) if isinstance(value, Data) and value.length_of else value


def sliced(rows: Rows, key: Slice, site: Site) -> Rows:
    low, high = _bound(key.low), _bound(key.high)
    if key.step is not NONE and constant(key.step) not in (1, -1):
        return narrowed(rows, [Side(ORDER, ("every", low), ("every", low), site)])
    if high == token(rows):  # up to its own length
        high = None
    if low is None and high is None:
        return rows
    if len(rows) > 1 and (low is None or high is None):
        # Tables that were stacked to be cleaned together are being taken apart again.
        bound = high if low is None else low
        seam = next((i for i in range(1, len(rows)) if bound == token(rows[:i])), None)
        if seam is not None:
            return rows[:seam] if low is None else rows[seam:]
        if len(rows) == 2 and not (isinstance(bound, Data) and bound.is_share):
            rows = rows[:1] if low is None else rows[1:]
    return narrowed(rows, [Side(ORDER, low, high, site)])


def _span_of_windows(key: Slice) -> Slice | None:
    """For `rows[i - 60 : i]`, return the stretch of rows that the loop goes through."""
    if not (counter := as_data(key.high).counter) or not as_data(key.low).counter:
        return None
    start, stop, step = counter
    if constant(step, 0) not in (None, 1):
        return None
    is_lookback = (
        isinstance(start, Const) and isinstance(start.value, int | None) and (start.value or 0) < 200
    )
    return Slice(NONE if is_lookback else start, stop, NONE)


def _moves(flow: Flow, key: Value, source: Data) -> bool:
    """Whether both ends of a slice move from turn to turn over a source that stays the same."""
    if not isinstance(key, Slice) or key.node is None:
        return False
    loop = as_data(key.low).turn
    if loop not in flow.loops or as_data(key.high).turn not in flow.loops or loop is None or loop.folds:
        return False
    if source.turn is loop or loop.is_over_batches:
        return False
    low, high = (ast.unparse(bound) if bound else "" for bound in (key.node.lower, key.node.upper))
    is_one_wide = high == f"{low} + 1"
    return not is_one_wide and not names_batch(key.node)


def _cut(flow: Flow, site: Site, name: str, source: Data, loop: Loop | None) -> Pieces:
    pieces = Pieces(site, name, source.rows, loop, 0)
    pieces.is_of_one_source = source.turn not in flow.loops and not source.single
    flow.facts.pieces += [pieces] * (source.certainty == TABLE)
    return pieces


def _is_layer(flow: Flow, source: Data, axes: list[Value]) -> bool:
    """Whether the key is `[:, :, k]`, within a loop over the volumes of several files."""
    is_whole = [isinstance(key, Slice) and key.low is key.high for key in axes]
    last = as_data(axes[-1])
    is_counted = bool(last.counter) and last.turn is flow.loops[-1] and source.turn in flow.loops[:-1]
    return is_whole == [True, True, False] and is_counted and source.certainty == TABLE


def frame_of(flow: Flow, source: Data, site: Site) -> Data:
    frame = source.plus([Pieces(site, "frames", source.rows, flow.loops[-1], 0)])
    frame.single, frame.turn = True, flow.loops[-1]
    return frame


def piece_of(flow: Flow, source: Data, axes: list[Value], line: int) -> Data | None:
    """Return the window, segment or patch that these keys cut out; None if they do not move."""
    moving = [key for key in axes if isinstance(key, Slice) and _moves(flow, key, source)]
    if not moving or not source.rows:
        return frame_of(flow, source, flow.site(line)) if _is_layer(flow, source, axes) else None
    site, key, piece = flow.site(line), moving[0], source.like()
    loop = piece.turn = as_data(moving[-1].low).turn
    piece.single = True
    if len(moving) > 1:
        return piece.plus([_cut(flow, site, "patches", source, loop)])
    if (
        key is axes[0]
        and not (source.single and source.turn in flow.loops)
        and (span := _span_of_windows(key))
    ):
        piece.rows = sliced(source.rows, span, site) if len(source.rows) == 1 else source.rows
        return piece.plus([FitTaint(site, "series", "sliding window", source.rows)])
    if key is axes[0] and not source.single:
        piece.rows = sliced(source.rows, key, site)
    return piece.plus([_cut(flow, site, "segments", source, loop)])
