"""What `cvaudit run` was asked to run: a script, a notebook or a module."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import NamedTuple

from cvaudit.runtime.callers import Locate, locate_in_file
from cvaudit.runtime.notebook import NotebookRunner
from cvaudit.runtime.script import as_main, run_module, run_script
from cvaudit.static.source.reader import Source, is_notebook


class Program(NamedTuple):
    name: str  # a path, or with `is_module` a dotted name
    arguments: tuple[str, ...] = ()
    is_module: bool = False


class Launcher:
    def __init__(self, program: Program, source: Source | None) -> None:
        self._program = program
        self._notebook = NotebookRunner(source) if source and is_notebook(program.name) else None
        self.locate: Locate = self._notebook.locate if self._notebook else locate_in_file

    @contextmanager
    def ready(self) -> Iterator[tuple[ModuleType, Callable[[], str]]]:
        """Give the program its `__main__`, and a function that runs it and says how it failed."""
        name, arguments, is_module = self._program
        folder = os.getcwd() if is_module else os.path.dirname(os.path.realpath(name))
        with as_main(folder, ["-m" if is_module else name, *arguments]) as main:
            if self._notebook:
                yield main, partial(self._notebook.run, main)
            else:
                yield main, partial(run_module if is_module else run_script, name, main)
