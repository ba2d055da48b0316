"""Lints many scripts, each alone and then with those that it shares files with."""

import gc
import os
from functools import partial

from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Problem
from cvaudit.static.source.project import Answers, Project
from cvaudit.workflows.linking import Linted, Results, callers, chains, neighbours, with_chain
from cvaudit.workflows.lint import lint

_FILES_WORTH_A_PROCESS = 40
_MOST_RELATED = 40  # files that are read for the sake of those that were named


def lint_scripts(
    project: Project, files: list[str], named: list[str], rules: Rules, problems: list[Problem]
) -> Results:
    results = Results()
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
    return results


def _lint_all(project: Project, scripts: list[list[str]], rules: Rules) -> list[Linted | Problem]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(scripts) // _FILES_WORTH_A_PROCESS, 16)
    if workers < 2:
        return _lint_batch(project, rules, scripts)[0]
    from concurrent.futures import ProcessPoolExecutor

    size = min(len(scripts) // (workers * 8), 100)
    batches = [scripts[start : start + size] for start in range(0, len(scripts), size)]
    with ProcessPoolExecutor(workers) as pool:
        done = list(pool.map(partial(_lint_batch, project, rules), batches))
    for _, answers in done:
        for noted in project.noted:
            noted |= answers
    return [result for results, _ in done for result in results]


def _lint_batch(
    project: Project, rules: Rules, scripts: list[list[str]]
) -> tuple[list[Linted | Problem], Answers]:
    # Syntax trees are many small objects, which the collector would otherwise go through again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        return [_lint_chain(project, chain, rules) for chain in scripts], project.answers
    finally:
        gc.set_threshold(*thresholds)


def _lint_chain(project: Project, paths: list[str], rules: Rules) -> Linted | Problem:
    try:
        return lint(project, [project.script(path) for path in paths], rules)
    except InputError as error:
        return Problem(project.shown(paths[-1]), describe(error))
