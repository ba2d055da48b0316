"""Runs a notebook's cells, top to bottom, in IPython."""

import os
import re
import sys
import tempfile
from types import CodeType, FrameType, ModuleType
from typing import Any

from cvaudit.errors import InputError
from cvaudit.model import Location
from cvaudit.runtime.callers import locate_in_file
from cvaudit.runtime.script import hide_hooks, stopped_by
from cvaudit.static.source.reader import Cell, Source

# IPython counts a cell's lines from after its leading blank lines, and after a cell magic.
_SKIPPED_LINES = re.compile(r"(?:[ \t]*\n)*(?P<magic>[ \t]*%%.*\n(?:[ \t]*\n)*)?")


class NotebookRunner:
    def __init__(self, source: Source) -> None:
        try:
            import IPython  # noqa: F401
        except ImportError:
            raise InputError("Running a notebook needs IPython: pip install 'cvaudit[notebook]'.") from None
        if not source.cells and source.skipped:
            raise InputError(f"{source.path}: {source.skipped[0]}")
        self._source = source
        self._cell: Cell | None = None
        self._origins: dict[int, tuple[CodeType, int | None, int]] = {}  # the code, its cell, its offset

    def locate(self, frame: FrameType) -> Location | None:
        if origin := self._origins.get(id(frame.f_code)):
            return self._source.location(frame.f_lineno + origin[2], origin[1])
        return None if frame.f_code.co_filename.startswith("<") else locate_in_file(frame)

    def run(self, main: ModuleType) -> str:
        """Return how the notebook failed, or nothing."""
        # As in Jupyter, the notebook's folder is the current one, and a figure opens no window.
        os.chdir(os.path.dirname(os.path.abspath(self._source.path)))
        os.environ.setdefault("MPLBACKEND", "Agg")
        with tempfile.TemporaryDirectory() as profile:
            shell = self._shell(main, profile)
            try:
                for cell in self._source.cells:
                    self._cell = cell
                    result = shell.run_cell(cell.text, store_history=True)
                    error = result.error_before_exec or result.error_in_exec
                    if isinstance(error, SystemExit) and not error.code:
                        break
                    if error:
                        return f"Cell {cell.number} failed. {stopped_by(error)}"
            finally:
                shell.restore_sys_module_state()
                type(shell).clear_instance()
        return ""

    def _register(self, code: CodeType) -> None:
        assert self._cell
        skipped = _SKIPPED_LINES.match(self._cell.text)
        assert skipped
        # What a line magic compiles has no lines of its own; the frame around it names the line.
        if skipped["magic"] or code.co_filename.startswith("<ipython-input"):
            self._origins[id(code)] = code, self._cell.number, skipped[0].count("\n")
            for constant in code.co_consts:
                if isinstance(constant, CodeType):
                    self._register(constant)

    def _shell(self, main: ModuleType, profile: str) -> Any:
        from IPython.core.compilerop import CachingCompiler
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        register = self._register

        class Compiler(CachingCompiler):  # type: ignore[misc]
            def __call__(self, *args: Any, **kwargs: Any) -> CodeType:
                code: CodeType = super().__call__(*args, **kwargs)
                register(code)
                return code

        class Shell(InteractiveShell):  # type: ignore[misc]
            compiler_class = Compiler

            def enable_gui(self, gui: object = None) -> None:
                pass

            def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
                return None, os.environ["MPLBACKEND"]

            def showtraceback(self, *args: Any, **kwargs: Any) -> None:
                kind, error, _ = sys.exc_info()
                if kind and error and not isinstance(error, SystemExit):
                    hide_hooks(error)
                    traceback = error.__traceback__
                    sys.__excepthook__(kind, error.with_traceback(traceback and traceback.tb_next), None)

            showsyntaxerror = showtraceback

        settings = Config({"HistoryManager": {"enabled": False}})
        return Shell.instance(config=settings, user_module=main, ipython_dir=profile, colors="nocolor")
