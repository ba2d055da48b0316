"""Runs a script or a notebook under watch, lints it, and joins what the two find."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from typing import Any

from cvaudit.errors import InputError
from cvaudit.estimators.user_code import output_to_stderr
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Measuring
from cvaudit.model import NotChecked, Problem
from cvaudit.options import TABLE_SUFFIXES
from cvaudit.report import Report
from cvaudit.report.output import pipe_may_close
from cvaudit.runtime.program import Launcher, Program
from cvaudit.runtime.script import with_threads
from cvaudit.static.source.reader import Source, is_notebook, read_source
from cvaudit.workflows.lint import lint_source
from cvaudit.workflows.watch import Watcher


def audit_script(
    program: Program,
    rules: Rules,
    structure: dict[str, Any],
    measuring: Measuring | None,
    shares_output: bool,
) -> Report:
    """Unless it `shares_output` with the report, what the script prints goes to standard error."""
    path = program.name
    source = None if program.is_module else _read(path)
    launcher = Launcher(program, source)
    watcher = Watcher(rules, structure, measuring, launcher.locate)
    if not program.is_module:
        watcher.sources[path], watcher.paths[os.path.abspath(path)] = source, path
    with launcher.ready() as (main, run):
        with nullcontext() if shares_output else output_to_stderr(), _surroundings_kept(), watcher:
            failure = with_threads(run)
        if program.is_module and (file := vars(main).get("__file__")):
            source = watcher.source(path := watcher.shown(file))
        with output_to_stderr():
            report = watcher.audit()
    if not shares_output:
        atexit.register(_divert_output)
    if failure:
        report.problems.append(Problem(path, failure))
    # The script's own modules are linted too, where they split.
    paths = dict.fromkeys([path, *(audit.path for audit in report.audits)])
    sources = [code for each in paths if (code := watcher.source(each))]
    report = watcher.conclude(report, [lint_source(code, rules) for code in sources])
    if source is None and not failure:
        report.skipped.append(NotChecked("Its source code could not be linted.", path=path))
    report.needs_an_audit = True
    return report


def _read(path: str) -> Source | None:
    if path.lower().endswith(TABLE_SUFFIXES):
        raise InputError(f"{path} is a table. Audit it with cvaudit check, or run the script that uses it.")
    if not os.path.isfile(path):
        raise InputError(
            f"{path} is a folder. Name a script." if os.path.isdir(path) else f"There is no file {path}."
        )
    try:
        return read_source(path)
    except InputError as error:
        if is_notebook(path):
            raise InputError(f"{path}: {error}") from None
        return None  # Python itself will say what is wrong with it


@contextmanager
def _surroundings_kept() -> Iterator[None]:
    """Give back the current folder and the streams, whatever the script did to them."""
    streams = sys.stdout, sys.stderr
    try:
        with chdir(os.curdir):
            yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError), pipe_may_close(stream):
                stream.flush()
        # A wrapper that the script put around a stream would close it when it is collected.
        atexit.register(lambda *kept: None, sys.stdout, sys.stderr)
        for name, stream in zip(("stdout", "stderr"), streams, strict=True):
            with suppress(ValueError):  # the script detached its buffer
                with pipe_may_close(stream):
                    stream.flush()
                setattr(sys, name, stream)


def _divert_output() -> None:
    """Keep what the script's exit handlers print out of the report."""
    sys.stdout.flush()
    os.dup2(2, 1)
