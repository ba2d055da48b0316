"""Lints scripts and notebooks without running them."""

import gc
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from cvaudit.checks.engine import out_of_reach, run_checks
from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules
from cvaudit.model import NotChecked, Outcome, Problem, Statement
from cvaudit.report import Report
from cvaudit.static.analysis import analyse
from cvaudit.static.source.comments import Dismissals
from cvaudit.static.source.files import Patterns, walk
from cvaudit.static.source.reader import Source, read_source
from cvaudit.words import count

_FILES_WORTH_A_PROCESS = 40


def lint_source(source: Source, rules: Rules) -> Outcome:
    """Return how each rule ends on a file that `read_source` has read."""
    path = source.path
    try:
        facts, dismissals = analyse(source), Dismissals(source)
    except Exception as error:  # one file's fault must not hide the other files' findings
        reason = f"The analysis crashed, which is a bug in cvaudit ({describe(error)})."
        return Outcome(path, not_checked=[NotChecked(reason, path=path, crashed=True)])
    outcome = run_checks("code", facts, path, rules, dismissals)
    gaps = [NotChecked(reason, path=path) for reason in source.skipped + facts.gaps]
    said = ["The cells ran in another order; they were read top to bottom."] * source.ran_out_of_order
    return replace(
        outcome,
        not_checked=outcome.not_checked + gaps,
        rules=outcome.rules if source.cells or not source.skipped else (),
        statements=[Statement("read", text) for text in said],
        evaluations=len({each.site for each in facts.judged})
        + sum(split.kind not in ("hold-out", "folds") for split in facts.splits),
        splits=len(facts.splits),
        comments=dismissals.comments,
    )


def lint_paths(
    paths: Iterable[str], rules: Rules, exclude: Iterable[str] = (), root: str = os.curdir
) -> Report:
    """Lint files and folders. The `exclude` patterns are relative to `root`."""
    report, patterns = Report(), Patterns(root, exclude)
    files: dict[str, str] = {}
    excluded = 0
    for path in paths:
        if not os.path.isdir(path) and patterns.verdict(os.path.abspath(path)):
            excluded += 1
            continue
        for found in walk(path, patterns) if os.path.isdir(path) else [path]:
            if isinstance(found, Problem):
                report.problems.append(found)
            else:
                files.setdefault(os.path.abspath(found), found)
    for result in _lint_all(list(files.values()), rules):
        if isinstance(result, Problem):
            report.problems.append(result)
        else:
            report.files.append(result)
    if excluded:
        report.skipped.append(NotChecked(f"The exclude setting left out {count(excluded, 'named file')}."))
    if report.files:
        report.skipped += out_of_reach("code", rules, report.files[0].path if len(files) == 1 else "")
    return report


def _lint_all(files: list[str], rules: Rules) -> list[Outcome | Problem]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(files) // _FILES_WORTH_A_PROCESS, 16)
    if workers < 2:
        return _lint_batch(rules, files)
    from concurrent.futures import ProcessPoolExecutor

    size = min(len(files) // (workers * 8), 100)
    batches = [files[start : start + size] for start in range(0, len(files), size)]
    with ProcessPoolExecutor(workers) as pool:
        return [result for batch in pool.map(partial(_lint_batch, rules), batches) for result in batch]


def _lint_batch(rules: Rules, files: list[str]) -> list[Outcome | Problem]:
    # Syntax trees are many small objects, which the collector would otherwise go through again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        return [_lint_file(path, rules) for path in files]
    finally:
        gc.set_threshold(*thresholds)


def _lint_file(path: str, rules: Rules) -> Outcome | Problem:
    try:
        return lint_source(read_source(path, models_only=True), rules)
    except InputError as error:
        return Problem(path, describe(error))
