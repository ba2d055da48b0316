"""Calls that read or write a table."""

from typing import Any

from cvaudit.knowledge import calls as library
from cvaudit.plan.finding import ELSEWHERE, base_name
from cvaudit.plan.planner import Planner
from cvaudit.plan.steps import MISSING, READ
from cvaudit.plan.values import Opened, Planned, is_path
from cvaudit.static.values import Ref

WRITERS = ("to_csv", "to_excel", "to_parquet", "to_feather", "to_pickle")
_PATHS = ("filepath_or_buffer", "path_or_buf", "excel_writer", "io", "path", "fname")


def _path(args: list[Any], options: dict[str, Any]) -> str:
    path = args[0] if args else next((options.pop(name) for name in _PATHS if name in options), None)
    return path.path if isinstance(path, Opened) else str(path) if is_path(path) else ELSEWHERE


def read(flow: Planner, ref: Ref, args: list[Any], options: dict[str, Any]) -> Planned | None:
    """Return None if the call brings no rows in."""
    is_listed = ref.name in library.TABLE_READERS and ref.package in ("pandas", "numpy")
    is_data = ref.package in ("pandas", "polars", "numpy") or "datasets" in ref.dotted
    if not is_listed and not (is_data and ref.name.startswith(library.READER_STARTS)):
        return None
    written = _path(args, options)
    if saved := flow.saved.get(base_name(written)):  # the file may be older than the code that writes it
        return flow.planned("read_again", Planned(saved), ref.name, options=options)
    if not is_listed:
        why = f"The rows come from {ref.name}, which is not followed. Use cvaudit run."
        return flow.planned(MISSING, options={"why": why})
    found = flow.finder.table(written)
    if not found.path:
        return flow.planned(MISSING, options={"why": found.remark})
    options |= dict(zip(library.TABLE_READERS[ref.name], args[1:], strict=False))
    source = {"path": found.path, "shown": flow.project.shown(found.path), "remark": found.remark}
    rows = flow.planned(READ, ref.name, source | {"written": written}, options=options)
    flow.project.stamp(found.path)
    flow.plan.reads.append(rows.step)
    return rows


def write(flow: Planner, rows: Planned, args: list[Any], options: dict[str, Any]) -> None:
    if name := base_name(_path(args, options)):
        flow.saved[name] = flow.planned("write", rows, options=options).step


def exists(flow: Planner, path: Any) -> Any:
    if is_path(path) and (flow.finder.has(path) or base_name(str(path)) in flow.saved):
        return True
    return flow.unknown("whether a file exists")
