"""The place in a script where rows are held out, and the statements that a paste replaces there."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from cvaudit.model import Location
from cvaudit.plan.steps import span_of
from cvaudit.recommend.spelling import Unspellable
from cvaudit.static.source.reader import Source

if TYPE_CHECKING:  # a watched script must be the first to import pandas
    from cvaudit.replay.by_hand import Cut
    from cvaudit.replay.holders import Holders

_LONGEST_QUOTE = 25  # lines of the script that a paste repeats


class SplitSite(NamedTuple):
    source: Source
    at: Location
    statement: ast.stmt  # the first that is replaced
    lines: range  # of all that are
    leaks: list[Location]
    holders: Holders | None  # where the tables themselves are known
    is_added: bool = False  # the paste follows the statement, and replaces nothing
    cuts: Sequence[tuple[Cut, ast.expr]] = ()  # each expression that takes a part by hand

    @property
    def earlier(self) -> list[ast.stmt]:
        """The simple statements before the split, in order."""
        found = [
            ((cell.number or 0, node.lineno), node)
            for cell in self.source.cells
            for top in cell.statements
            for node in ast.walk(top)
            if isinstance(node, ast.Assign | ast.Expr | ast.Delete)
        ]
        split = self.at.cell or 0, self.statement.lineno
        return [node for place, node in sorted(found, key=lambda pair: pair[0]) if place < split]

    @property
    def names_used_elsewhere(self) -> set[str]:
        return {
            node.id
            for cell in self.source.cells
            for top in cell.statements
            for node in ast.walk(top)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
            if cell.number != self.at.cell or node.lineno not in self.lines
        }

    @property
    def is_long_loop(self) -> bool:
        return hasattr(self.statement, "body") and len(self.lines) > _LONGEST_QUOTE

    def rewritten(self, changes: dict[ast.expr, str]) -> str:
        """Return the lines as their author wrote them, without their indent, and with these changes."""
        own = [line.encode() for line in self.source.lines(self.at.cell)]  # the tree counts in bytes
        first, last = self.lines[0] - 1, self.lines[-1]
        indent = own[first][: len(own[first]) - len(own[first].lstrip())]
        for node in sorted(changes, key=span_of, reverse=True):
            line, start, end_line, end = span_of(node)
            own[line - 1 : end_line] = [
                own[line - 1][:start] + changes[node].encode() + own[end_line - 1][end:]
            ]
            last -= end_line - line
        return b"\n".join(line.removeprefix(indent) for line in own[first:last]).decode()

    def moved(self, line: int, cell: int) -> SplitSite:
        if (statement := self.source.statement(line, cell or None)) is None:
            raise Unspellable
        at = self.at._replace(line=line, cell=cell or None)
        return self._replace(at=at, statement=statement, lines=lines_of(statement))

    def around(self, cuts: list[Cut]) -> SplitSite:
        """Return the site from the first cut to the last. They must lie close together in one block."""
        if {(cut.site.path, cut.site.cell) for cut in cuts} != {(self.at.path, cuts[0].site.cell)}:
            raise Unspellable
        cuts = sorted(cuts, key=lambda cut: cut.span)
        sites = [self.moved(cut.span[0], cut.site.cell) for cut in cuts]
        lines, indent = range(sites[0].lines.start, sites[-1].lines.stop), sites[0].statement.col_offset
        quoted = self.source.lines(sites[0].at.cell)[lines[0] - 1 : lines[-1]]
        is_one_block = sites[-1].statement.col_offset == indent and not any(
            q[:indent].strip() for q in quoted
        )
        if len(lines) > _LONGEST_QUOTE or not is_one_block:
            raise Unspellable
        parts = [_expression(site.statement, cut) for site, cut in zip(sites, cuts, strict=True)]
        inner = {node for part in parts for node in ast.walk(part) if node is not part}
        outer = [(cut, part) for cut, part in zip(cuts, parts, strict=True) if part not in inner]
        return sites[0]._replace(lines=lines, cuts=outer)


def lines_of(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or 0) + 1)


def _expression(statement: ast.stmt, cut: Cut) -> ast.expr:
    for node in () if hasattr(statement, "body") else ast.walk(statement):
        if isinstance(node, ast.Call | ast.Subscript) and span_of(node) == cut.span:
            return node
    raise Unspellable


def whole_of(part: ast.expr) -> ast.expr:
    """Return `df` for `df[:500]`, `df.loc[mask]` and `df.sample(500)`."""
    outer = part.func if isinstance(part, ast.Call) else part
    assert isinstance(outer, ast.Subscript | ast.Attribute)
    whole = outer.value
    return whole.value if isinstance(whole, ast.Attribute) and whole.attr in ("loc", "iloc") else whole


def taking(cut: Cut, part: ast.expr, rows: str) -> str:
    """Spell the same part with other rows."""
    by_position = f"{ast.unparse(ast.Attribute(whole_of(part), 'iloc'))}[{rows}]"
    if not (isinstance(part, ast.Subscript) and isinstance(part.slice, ast.Tuple)):
        return f"_safe_indexing({ast.unparse(whole_of(part))}, {rows})" if cut.is_array else by_position
    columns = ", ".join(map(ast.unparse, part.slice.elts[1:]))
    if getattr(part.value, "attr", "") == "loc":
        return f"{by_position}.loc[:, {columns}]"
    return f"{ast.unparse(part.value)}[{rows}, {columns}]"
