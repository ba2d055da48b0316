"""Operations that leave rows out, repeat them or reorder them. None of them guesses."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Spec, leaves
from cvaudit.replay.frame import MOST_CELLS, UNKNOWN, Frame
from cvaudit.replay.operation import LISTED, Failure, Operation
from cvaudit.words import listing

_KEY_ARGUMENT = {"drop_duplicates": (1, "subset"), "dropna": (None, "subset"), "sort_values": (1, "by")}
_KEY_ARGUMENT |= dict.fromkeys(("nlargest", "nsmallest"), (2, "columns"))


def is_about_columns(work: Operation, position: int | None = None) -> bool:
    return work.arg(position, "axis") in (1, "columns")


def method(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    if is_about_columns(work, 1 if work.name == "dropna" else None):
        kept = work.call(getattr(rows.exact, work.name)).columns
        return rows.holding(rows.values[[*kept, *rows.doubts]] if rows.doubts else rows.values[kept])
    renumbers = work.options.pop("ignore_index", False)
    if work.name == "sample":
        work.options["random_state"] = work.seed(work.options.get("random_state"))
        _refuse_too_many(work, rows, work.arg(1, "n") or len(rows) * work.plain(work.arg(2, "frac") or 0))
    if work.name == "sort_index":
        positions = work.call(rows.numbered().sort_index).to_numpy()
    else:
        positions = work.call(getattr(_deciding(work, rows), work.name)).index.to_numpy()
    kept = rows.take(positions)
    return replace(kept, values=kept.values.reset_index(drop=True)) if renumbers else kept


def _refuse_too_many(work: Operation, rows: Frame, wanted: Any) -> None:
    if work.plain(wanted) * rows.table.shape[1] > MOST_CELLS:
        raise work.fail(f"{work.name} of more than {MOST_CELLS:,} cells")


def _deciding(work: Operation, rows: Frame) -> Any:
    """Return the values that the method goes by, under numbered rows."""
    values, doubts = rows.values, rows.column_doubts
    if work.name not in _KEY_ARGUMENT:
        return values.reset_index(drop=True)
    keys = None if rows.is_column else work.plain(work.arg(*_KEY_ARGUMENT[work.name]))
    names = list(rows.table.columns) if keys is None else [keys] if np.ndim(keys) == 0 else list(keys)
    if rows.is_column or keys is None or all(name in values for name in names):
        values = values.reset_index(drop=True)
    else:
        values = values.reset_index()
    # Recoding keeps gaps and copies as they are, though not the order.
    least = UNKNOWN if work.name.startswith("drop") else 1
    if not (doubtful := [name for name in names if doubts.get(name, 0) >= least]):
        return values
    # A column in doubt was computed from the others, so it tells no copies apart that they do not.
    has_gaps = any(0 < rows.table[name].count() < len(rows) for name in doubtful)
    is_harmless = not has_gaps if work.name == "dropna" else work.name == "drop_duplicates" and keys is None
    if rows.is_column or not is_harmless:
        raise work.fail(f"the values of {listing(doubtful, 2)}")
    if work.name == "dropna":
        work.remark = f"{listing(doubtful, 3)} could not be worked out, and is taken to have no gaps."
        return values.assign(**dict.fromkeys(map(str, doubtful), 0))
    return values


def drop(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    labels, of_columns = work.arg(1, "labels"), is_about_columns(work, 2)
    columns, index = work.options.get("columns"), work.options.get("index")
    columns, index = (
        (labels, index)
        if of_columns and labels is not None
        else (columns, index if labels is None else labels)
    )
    if index is not None:
        kept = rows.numbered().drop(work.exact(index), errors=work.options.get("errors", "raise"))
        rows = rows.take(kept.to_numpy())
    if columns is None:
        return rows
    is_vague = any(isinstance(each, Failure) for each in leaves(columns))
    named = [each for each in leaves(columns) if not isinstance(each, Failure)] if is_vague else columns
    named = list(named.values.columns) if isinstance(named, Frame) else work.plain(named)
    # A notebook's cell that drops a column was often run twice.
    return rows.holding(rows.values.drop(columns=named, errors="ignore"), is_vague=rows.is_vague or is_vague)


def shuffle(work: Operation) -> Any:
    """Handle scikit-learn's shuffle and resample."""
    from sklearn.utils import resample

    given = work.args[0]
    options = {"replace": work.name == "resample"} | work.exact(
        {k: v for k, v in work.options.items() if k != "random_state"}
    )
    if isinstance(given, Frame):
        _refuse_too_many(work, given, options.get("n_samples") or 0)
    elif options.get("n_samples"):
        raise work.fail()
    seed = work.seed(work.options.get("random_state"))
    positions = resample(np.arange(len(given)), random_state=seed, **options)
    return given.take(positions) if isinstance(given, Frame) else np.asarray(work.plain(given))[positions]


def rebalance(work: Operation) -> Frame:
    """Handle the samplers of imbalanced-learn, whose random draws these repeat."""
    rows, labels, sampler = work.args
    if not (isinstance(rows, Frame) and isinstance(labels, Frame) and isinstance(sampler, Spec)):
        raise work.fail("a sampler")
    if sampler.name in LISTED["classes"]["adds_rows"]:
        return rows
    is_over, strategy = sampler.name == "RandomOverSampler", sampler.options.get("sampling_strategy", "auto")
    if not (is_over or sampler.name == "RandomUnderSampler") or labels.doubt == UNKNOWN or sampler.args:
        raise work.fail(sampler.name)
    codes = pd.factorize(labels.table.iloc[:, 0], sort=True)[0]
    sizes, draws = np.bincount(codes), np.random.RandomState(work.seed(sampler.options.get("random_state")))
    kept, other = map(int, (sizes.argmax(), sizes.argmin()) if is_over else (sizes.argmin(), sizes.argmax()))
    if type(strategy) in (float, int) and len(sizes) == 2 and 0 < strategy <= 1:
        wanted = {other: int(sizes[kept] * strategy if is_over else sizes[kept] / strategy)}
    elif strategy in (
        "auto",
        "not majority" if is_over else "not minority",
        "minority" if is_over else "majority",
    ):
        changed = [other] if strategy in ("minority", "majority") else set(range(len(sizes))) - {kept}
        wanted = dict.fromkeys(changed, int(sizes[kept]))
    else:
        raise work.fail(f"the strategy of {sampler.name}")
    _refuse_too_many(work, rows, len(sizes) * sizes.max())
    parts = [np.arange(len(rows))] if is_over else []
    for code, size in enumerate(sizes):
        members = np.flatnonzero(codes == code)
        if code in wanted:
            parts.append(draws.choice(members, max(wanted[code] - size * is_over, 0), replace=is_over))
        elif not is_over:
            parts.append(members)
    taken = rows.take(np.concatenate(parts))
    return replace(taken, values=taken.values.reset_index(drop=True))
