"""Runs a script or a notebook under watch, lints it, and joins what the two find."""

import atexit
import os
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

from cvaudit.errors import InputError
from cvaudit.estimators.user_code import output_to_stderr
from cvaudit.knowledge import pages
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Measuring
from cvaudit.model import NotChecked, Problem
from cvaudit.options import TABLE_SUFFIXES
from cvaudit.report import Report
from cvaudit.report.output import pipe_may_close
from cvaudit.runtime.program import Launcher, Program
from cvaudit.runtime.repeat.client import loaded_libraries, repeater
from cvaudit.runtime.repeat.orders import Setting
from cvaudit.runtime.repeat.shadow import list_files, written_since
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
    proving: float | None = None,
) -> Report:
    """Unless it `shares_output` with the report, what the script prints goes to standard error.

    `proving` is the budget, in seconds, of the experiment and any measuring together.
    """
    path = program.name
    source = None if program.is_module else _read(path)
    launcher, folder = Launcher(program, source), os.getcwd()
    if not any("experiment" in pages.rule(rule).reads for rule in rules):
        proving = None
    if proving:
        with repeater():  # better refused now than after an hour's run
            files = list_files(folder)
        measuring = measuring and replace(measuring, budget=proving / 2)
    watcher = Watcher(rules, structure, measuring, launcher.locate)
    if not program.is_module:
        watcher.sources[path], watcher.paths[os.path.abspath(path)] = source, path
    with launcher.ready() as (main, run):
        with nullcontext() if shares_output else output_to_stderr(), _surroundings_kept(), watcher:
            failure = with_threads(run)
        ended = time.monotonic()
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
    if proving and not failure and watcher.leads:
        from cvaudit.workflows.prove import Prover, with_proof

        left = proving - (min(time.monotonic() - ended, proving / 2) if measuring else 0)
        with repeater() as repeats:
            repeats.prepare(Setting(program, folder, written_since(folder, files), loaded_libraries()))
            proof = Prover(repeats, left, structure).prove(watcher.leads, report)
        report = with_proof(report, proof, path, rules, watcher)
    elif proving and report.audits:
        why = "the script failed" if failure else "no model was seen to be scored"
        report.skipped.append(NotChecked(f"Nothing was proved, since {why}.", path=path))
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
