"""Lints scripts and notebooks without running them."""

import gc
import os
from collections.abc import Iterable
from functools import partial

from cvaudit.checks.engine import out_of_reach
from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules
from cvaudit.model import NotChecked, Outcome, Problem
from cvaudit.report import Report
from cvaudit.static.source.files import Patterns, walk
from cvaudit.static.source.project import Project, root_of
from cvaudit.words import count
from cvaudit.workflows.linking import Linted, Results, callers, chains, neighbours, once_each, with_chain
from cvaudit.workflows.lint import lint

_FILES_WORTH_A_PROCESS = 40
_MOST_RELATED = 40  # files that are read for the sake of those that were named


def lint_paths(
    paths: Iterable[str], rules: Rules, exclude: Iterable[str] = (), root: str = os.curdir
) -> Report:
    """Lint files and folders. The `exclude` patterns are relative to `root`."""
    report, patterns = Report(), Patterns(root, exclude)
    files: dict[str, str] = {}
    named, excluded = [], 0
    for path in paths:
        if not os.path.isdir(path) and patterns.verdict(os.path.abspath(path)):
            excluded += 1
            continue
        named += [] if os.path.isdir(path) else [os.path.abspath(path)]
        for found in walk(path, patterns) if os.path.isdir(path) else [path]:
            if isinstance(found, Problem):
                report.problems.append(found)
            else:
                files.setdefault(os.path.abspath(found), found)
    report.files += _lint_project(files, named, rules, report.problems) if files else []
    if excluded:
        report.skipped.append(NotChecked(f"The exclude setting left out {count(excluded, 'named file')}."))
    if report.files:
        report.skipped += out_of_reach("code", rules, report.files[0].path if len(files) == 1 else "")
    return report


def _project(files: dict[str, str]) -> Project:
    folders = [os.path.dirname(path) for path in files]
    try:
        root = root_of(os.path.commonpath(folders))
    except ValueError:  # they are on two drives
        root = root_of(folders[0])
    return Project(root, any(map(os.path.isabs, files.values())), files)


def _lint_project(
    files: dict[str, str], named: list[str], rules: Rules, problems: list[Problem]
) -> list[Outcome]:
    project, results = _project(files), Results()
    for path, result in zip(files, _lint_all(project, [[path] for path in files], rules), strict=True):
        if isinstance(result, Problem):
            problems.append(result)
        else:
            results[path] = result
    related = [path for path in named if path in results]
    for path in list(related):
        related += [each for each in callers(project, path) if each not in related]
    for path in related:  # the list grows
        if path not in results and isinstance(result := _lint_chain(project, [path], rules), Linted):
            results[path] = result
        if path in results and len(related) < len(named) + _MOST_RELATED:
            related += [each for each in neighbours(project, results[path]) if each not in related]
    alone, joined = dict(results), list(chains(results))
    for chain, result in zip(joined, _lint_all(project, joined, rules), strict=True):
        if isinstance(result, Linted):
            with_chain(results, alone, chain, result.outcome)
    return once_each(results, files)


def _lint_all(project: Project, scripts: list[list[str]], rules: Rules) -> list[Linted | Problem]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(scripts) // _FILES_WORTH_A_PROCESS, 16)
    if workers < 2:
        return _lint_batch(project, rules, scripts)
    from concurrent.futures import ProcessPoolExecutor

    size = min(len(scripts) // (workers * 8), 100)
    batches = [scripts[start : start + size] for start in range(0, len(scripts), size)]
    with ProcessPoolExecutor(workers) as pool:
        return [
            result for batch in pool.map(partial(_lint_batch, project, rules), batches) for result in batch
        ]


def _lint_batch(project: Project, rules: Rules, scripts: list[list[str]]) -> list[Linted | Problem]:
    # Syntax trees are many small objects, which the collector would otherwise go through again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        return [_lint_chain(project, chain, rules) for chain in scripts]
    finally:
        gc.set_threshold(*thresholds)


def _lint_chain(project: Project, paths: list[str], rules: Rules) -> Linted | Problem:
    try:
        return lint(project, [project.script(path) for path in paths], rules)
    except InputError as error:
        return Problem(project.shown(paths[-1]), describe(error))
