"""Reads a script or a notebook into parsed cells, without running it."""

import ast
import re
import symtable
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

from cvaudit.errors import InputError
from cvaudit.model import Location
from cvaudit.static.source.text import MEGABYTE, read_text

MOST_CODE = 5 * MEGABYTE
MOST_NOTEBOOK = 500 * MEGABYTE  # nearly all of a large notebook is outputs
_LONGEST_QUOTE, _MOST_QUOTED_LINES = 200, 30

# Every finding involves a split, a model or saved rows, and so one of these. Most files have none.
_LIBRARIES = [
    "sklearn",
    "torch",
    "keras",
    "tensorflow",
    "xgboost",
    "lightgbm",
    "catboost",
    "pycaret",
    "pyspark",
    "transformers",
]
_WORDS = [
    "fit(",
    "fit_",
    "predict",
    "cross_val",
    "_test_split",
    "random_split",
    "KFold",
    "ShuffleSplit",
    "forward(",
    "Sequential",
    "xgb",
    "lgb",
]
_SAVING = [".to_", "save", "dump(", "imwrite"]
_ARRAYS = ["numpy", "pandas", "cv2", "librosa", "np.", "pd."]


class Cell(NamedTuple):
    """A code cell. A script is one cell with no number."""

    number: int | None  # the position among all cells, Markdown included, from 1
    text: str  # as written, magics and all
    statements: list[ast.stmt]

    @property
    def first_line(self) -> int:
        """The line of the first statement, other than a docstring."""
        has_docstring = ast.get_docstring(ast.Module(self.statements, []), clean=False) is not None
        return next((statement.lineno for statement in self.statements[has_docstring:]), 1)


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        self.cells: list[Cell] = []
        self.skipped: list[str] = []  # a sentence for each part that could not be parsed
        self.ran_out_of_order = False
        self._lines: dict[int | None, list[str]] = {}

    def lines(self, cell: int | None) -> list[str]:
        if not self._lines:
            self._lines = {each.number: each.text.split("\n") for each in self.cells}
        return self._lines.get(cell, [])

    def location(self, line: int, cell: int | None = None, label: str = "") -> Location:
        quote = "".join(self.lines(cell)[line - 1 : line]).strip()
        if len(quote) > _LONGEST_QUOTE:
            quote = quote[:_LONGEST_QUOTE] + "..."
        return Location(self.path, line, cell, quote, label, self._whole_statement(line, cell))

    def statement(self, line: int, cell: int | None = None) -> ast.stmt | None:
        """Return the innermost statement that holds a line."""
        found = None
        nodes: list[ast.AST] = [top for each in self.cells if each.number == cell for top in each.statements]
        while nodes:
            node = nodes.pop()
            if isinstance(node, ast.stmt):
                if not node.lineno <= line <= (node.end_lineno or 0):
                    continue
                found, nodes = node, []
            nodes += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
        return found

    def _whole_statement(self, line: int, cell: int | None) -> str:
        """Quote a statement of several lines; of a loop or a branch, only the header."""
        if (node := self.statement(line, cell)) is None:
            return ""
        last = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno or line
        lines = self.lines(cell)[node.lineno - 1 : last]
        if not 1 < len(lines) <= _MOST_QUOTED_LINES or line > last:
            return ""
        return "\n".join(each.removeprefix(lines[0][: node.col_offset])[:_LONGEST_QUOTE] for each in lines)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def uses_a_library(text: str) -> bool:
    return any(word in text for word in _LIBRARIES)


def may_hold_models(text: str) -> bool:
    if uses_a_library(text) or any(word in text for word in _WORDS):
        return True
    return any(word in text for word in _ARRAYS) and any(word in text for word in _SAVING)


def read_source(path: str, is_needed: Callable[[], bool] = lambda: True) -> Source:
    """Raises InputError, with a message that leaves out the path, if the file cannot be read at all.

    A valid script that can hold no model, and is not needed otherwise, comes back with no cells.
    """
    if is_notebook(path):
        return notebook_source(path, read_text(path, MOST_NOTEBOOK))
    text = read_text(path, MOST_CODE, is_python=True)
    if not (may_hold_models(text) or "cvaudit:" in text or is_needed()) and _is_valid(text):
        return Source(path)
    return script_source(path, text)


def _is_valid(code: str) -> bool:
    """Check the syntax without the cost of building a tree of Python objects."""
    with warnings.catch_warnings(action="ignore"):
        try:
            symtable.symtable(code, "", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True


def notebook_source(path: str, text: str) -> Source:
    from cvaudit.static.source.notebook import parse_notebook

    source = Source(path)
    if not text.strip():  # as an editor leaves a new one
        source.skipped.append("The notebook is empty.")
        return source
    notebook = parse_notebook(text)
    source.ran_out_of_order = notebook.ran_out_of_order
    if "python" not in notebook.language.lower():
        source.skipped.append(f"The notebook is in {notebook.language[:30]}, not Python.")
        return source
    if sum(map(len, notebook.code.values())) > MOST_CODE:
        raise InputError(f"Its code is over the limit of {MOST_CODE // MEGABYTE} MB.")
    for number, code in notebook.code.items():
        code, statements = _tidy(code), []
        try:
            statements = parse(code)
        except SyntaxError as error:
            source.skipped.append(f"Cell {number} was skipped: {_fault(error)}.")
        source.cells.append(Cell(number, code, statements))
    return source


def script_source(path: str, text: str) -> Source:
    source = Source(path)
    text = _tidy(text)
    try:
        statements = parse(text)
    except SyntaxError as error:
        statements = _parse_marked_cells(text, source.skipped)
        if not statements:
            raise InputError(f"It cannot be parsed: {_fault(error)}.") from None
    if "@app.cell" in text:
        from cvaudit.static.source.marimo import in_running_order

        statements = in_running_order(statements)
    source.cells.append(Cell(None, text, statements))
    return source


def parse(code: str) -> list[ast.stmt]:
    """Parse Python 3, IPython or Python 2. Every failure is a SyntaxError."""
    with warnings.catch_warnings(action="ignore"):
        try:
            try:
                return ast.parse(code).body
            except SyntaxError:
                from cvaudit.static.source.dialect import plain_python

                return ast.parse(plain_python(code)).body
        except (RecursionError, MemoryError):  # how Python's parser reports its own depth limits
            raise SyntaxError("it is nested more deeply than Python allows") from None
        except ValueError:
            raise SyntaxError("it holds binary data") from None


def _parse_marked_cells(text: str, skipped: list[str]) -> list[ast.stmt]:
    """Parse a notebook that was exported as a script, in which one broken cell need not spoil the rest."""
    parts = re.split(r"^(?=# ?(?:%%|In ?\[[ \d*]*\]))", text, flags=re.MULTILINE)
    statements, offset = [], 0
    for part in parts if len(parts) > 1 else ():
        try:
            statements += [ast.increment_lineno(statement, offset) for statement in parse(part)]
        except SyntaxError as error:
            skipped.append(f"The cell at line {offset + 1} was skipped: {_fault(error, offset)}.")
        offset += part.count("\n")
    return statements


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")


def _fault(error: SyntaxError, offset: int = 0) -> str:
    if not error.lineno:
        return error.msg.rstrip(".")
    # Python's parser cannot tell a mistake from the syntax of a later release.
    return (
        f"{error.msg.rstrip('.')}, on line {error.lineno + offset}. If this syntax is newer than Python"
        f" {sys.version_info.major}.{sys.version_info.minor}, run cvaudit on a newer Python"
    )
