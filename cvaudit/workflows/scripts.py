"""Lints many scripts, each alone and then with those that it shares files with."""

import gc
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Problem
from cvaudit.progress import Task, progress
from cvaudit.static.source.project import Answers, Project
from cvaudit.workflows.linking import Linted, Results, callers, chains, neighbours, with_chain
from cvaudit.workflows.lint import lint

if TYPE_CHECKING:
    from concurrent.futures import Executor

_WORTH_PROCESSES = 0.15  # seconds of work that is left
_MOST_RELATED = 40  # files that are read for the sake of those that were named

Job = list[str]  # scripts that run one after another


def lint_scripts(
    project: Project, files: list[str], named: list[str], rules: Rules, problems: list[Problem]
) -> Results:
    with progress("Linting") as task, _Linter(project, rules, task) as linter:
        results = Results()
        for path, result in zip(files, linter.lint([[path] for path in files]), strict=True):
            if isinstance(result, Problem):
                problems.append(result)
            else:
                results[path] = result
        related = [path for path in named if path in results]
        for path in [path for path in related if not results[path].is_plain_script]:
            related += [each for each in callers(project, path) if each not in related]
        for path in related:  # the list grows
            if path not in results and isinstance(result := next(linter.lint([[path]])), Linted):
                results[path] = result
            if path in results and len(related) < len(named) + _MOST_RELATED:
                related += [each for each in neighbours(project, results[path]) if each not in related]
        alone, joined = dict(results), list(chains(results))
        for chain, result in zip(joined, linter.lint(joined), strict=True):
            if isinstance(result, Linted):
                with_chain(results, alone, chain, result.outcome)
    return results


class _Linter(ExitStack):
    """Works in this process until the pace shows that more processes would pay."""

    def __init__(self, project: Project, rules: Rules, task: Task) -> None:
        super().__init__()
        self._project, self._rules, self._task = project, rules, task
        self._pool: Executor | None = None
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._workers = min(cores, 16)
        self.callback(gc.set_threshold, *gc.get_threshold())
        _collect_seldom()

    def lint(self, jobs: list[Job]) -> Iterator[Linted | Problem]:
        self._task.total += len(jobs)
        for result in self._results(jobs):
            self._task.done += 1
            yield result

    def _results(self, jobs: list[Job]) -> Iterator[Linted | Problem]:
        start, done = time.monotonic(), 0
        while done < len(jobs) and not (self._pool and len(jobs) - done > 1):
            yield _lint(self._project, self._rules, jobs[done])
            done, spent = done + 1, time.monotonic() - start
            is_slow = min(spent * 4, spent / done * (len(jobs) - done)) > _WORTH_PROCESSES
            if is_slow and self._workers > 1 and not self._pool:
                from concurrent.futures import ProcessPoolExecutor

                pool = ProcessPoolExecutor(
                    self._workers, initializer=_begin, initargs=(self._project, self._rules)
                )
                self._pool = self.enter_context(pool)
        size = 1 + (len(jobs) - done) // (self._workers * 16)
        for result, answers in self._pool.map(_lint_apart, jobs[done:], chunksize=size) if self._pool else ():
            for noted in self._project.noted:
                noted |= answers
            yield result


def _collect_seldom() -> None:
    """Syntax trees are many small objects, which the collector would otherwise go through again and again."""
    gc.set_threshold(1_000_000)


_worker: list[tuple[Project, Rules]] = []  # in a process of the pool, whose project keeps what it has parsed


def _begin(project: Project, rules: Rules) -> None:
    _collect_seldom()
    _worker.append((project, rules))


def _lint_apart(job: Job) -> tuple[Linted | Problem, Answers]:
    project, rules = _worker[0]
    with project.noting_answers() as answers:
        return _lint(project, rules, job), answers if project.is_cached else {}


def _lint(project: Project, rules: Rules, job: Job) -> Linted | Problem:
    try:
        return lint(project, [project.script(path) for path in job], rules)
    except InputError as error:
        return Problem(project.shown(job[-1]), describe(error))
