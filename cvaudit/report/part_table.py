"""The matrix of a split's parts, for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cvaudit.report.terminal import Screen, escape_controls

if TYPE_CHECKING:
    from cvaudit.report.pictures.result import PartMatrix


def lines(matrix: "PartMatrix", screen: Screen) -> Iterator[str]:
    """Yield one line for each pair of parts. A ! marks a fault, for where there is no colour."""
    table = [["", *matrix.columns]]
    for pair in matrix.pairs:
        cells = (
            f"{text} !" if is_fault else text for text, is_fault in zip(pair.cells, pair.faults, strict=True)
        )
        table.append([f"{pair.later} against {pair.earlier}", *cells])
    table = [[escape_controls(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    if screen.width and sum(widths) > screen.width:
        for name, *texts in table[1:]:
            listed = "; ".join(f"{heading} {text}" for heading, text in zip(table[0][1:], texts, strict=True))
            yield screen.line(f"{name}: {listed}", indent=2)
        return
    for row in table:
        padded = (
            (screen.paint(cell, "error") if cell.endswith("!") else cell) + " " * (width - len(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        yield f"  {''.join(padded)}".rstrip()
