"""Takes the code cells out of a notebook in nbformat 3 or 4."""

import json
from typing import Any, NamedTuple

from cvaudit.errors import InputError


class Notebook(NamedTuple):
    code: dict[int, str]  # by position among all cells, from 1
    language: str
    ran_out_of_order: bool


def parse_notebook(text: str) -> Notebook:
    document = _document(text)
    code, counts = {}, []
    for number, cell in enumerate(_cells(document), start=1):
        if not isinstance(cell, dict) or not isinstance(cell.get("cell_type"), str):
            raise InputError(f"It is not a notebook: cell {number} has no cell_type.")
        if cell["cell_type"] != "code":
            continue
        source = cell.get("source", cell.get("input"))
        lines = [source] if isinstance(source, str) else source
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise InputError(f"It is not a notebook: the source of cell {number} is not text.")
        # Early notebooks stored their lines without the line breaks.
        unbroken = "input" in cell and not any("\n" in line for line in lines)
        code[number] = ("\n" if unbroken else "").join(lines)
        if isinstance(count := cell.get("execution_count", cell.get("prompt_number")), int):
            counts.append(count)
    return Notebook(code, _language(document), counts != sorted(counts))


def _document(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise InputError("It is not a notebook: its JSON is nested too deeply.") from None
    except ValueError as error:
        start = text[:200].lstrip()
        if start.startswith("<"):
            cause = "it is a web page. Download the raw file instead"
        elif start.startswith("version https://git-lfs"):
            cause = "it is a Git LFS pointer. Run git lfs pull"
        elif "\n<<<<<<< " in text:
            cause = "it holds the markers of a merge conflict"
        else:
            cause = f"its JSON is broken ({error})"
        raise InputError(f"It is not a notebook: {cause}.") from None


def _field(mapping: Any, *keys: str) -> Any:
    for key in keys:
        mapping = mapping.get(key) if isinstance(mapping, dict) else None
    return mapping


def _cells(document: Any) -> list[Any]:
    sheets = _field(document, "worksheets")
    lists = [_field(sheet, "cells") for sheet in (sheets if isinstance(sheets, list) else [document])]
    if not all(isinstance(cells, list) for cells in lists):
        raise InputError("It is not a notebook: it has no list of cells.")
    return [cell for cells in lists for cell in cells]


def _language(document: Any) -> str:
    for keys in (("kernelspec", "language"), ("language_info", "name"), ("language",)):
        if (language := _field(document, "metadata", *keys)) and isinstance(language, str):
            return language
    return "python"
