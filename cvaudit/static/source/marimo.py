"""Turns a marimo notebook, whose cells are functions linked by their arguments, into a plain script."""

import ast
from graphlib import CycleError, TopologicalSorter


def _is_cell(statement: ast.stmt) -> bool:
    decorators = getattr(statement, "decorator_list", ())
    return any(ast.unparse(getattr(each, "func", each)) == "app.cell" for each in decorators)


def in_running_order(statements: list[ast.stmt]) -> list[ast.stmt]:
    cells = [
        each
        for each in statements
        if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef) and _is_cell(each)
    ]
    defined_in = {
        name.id: cell
        for cell in cells
        if isinstance(cell.body[-1], ast.Return)
        for name in ast.walk(cell.body[-1])
        if isinstance(name, ast.Name)
    }
    needs = {cell: [defined_in[a.arg] for a in cell.args.args if a.arg in defined_in] for cell in cells}
    try:
        ordered = list(TopologicalSorter(needs).static_order())
    except CycleError:
        ordered = cells
    bodies = [each for cell in ordered for each in cell.body if not isinstance(each, ast.Return)]
    return [each for each in statements if each not in needs] + bodies
