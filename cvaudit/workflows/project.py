"""Checks scripts and notebooks without running them, together with the tables that they read."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from cvaudit.knowledge.pages import Rules
from cvaudit.model import NotChecked, Problem
from cvaudit.options import DataOptions, Keep
from cvaudit.report import Report
from cvaudit.static.source.files import Patterns, walk
from cvaudit.static.source.project import Project, root_of
from cvaudit.words import count
from cvaudit.workflows.startup import lasting_imports


class Checked(NamedTuple):
    report: Report
    tables: list[str]  # those of the named tables that some script was audited with


def check_paths(
    paths: Iterable[str],
    rules: Rules,
    data: DataOptions | None = None,
    uses_cache: bool = False,
    exclude: Iterable[str] = (),
    root: str = os.curdir,
) -> Checked:
    """With no `data`, the code is only linted. The `exclude` patterns are relative to `root`."""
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
    if excluded:
        report.skipped.append(NotChecked(f"The exclude setting left out {count(excluded, 'named file')}."))
    if not files:
        return Checked(report, [])
    project = _project(files)
    keep: Keep = _afresh
    if uses_cache and not (data and (data.draws or data.measure)):  # pictures and measurements are not kept
        from cvaudit.workflows.cache import Cache

        keep = Cache(project, (rules, data)).keeping
    checked, tables = keep((files, named), lambda: _check(project, list(files), named, rules, data, keep))
    report.extend(checked)
    return Checked(report, tables)


def _afresh(subject: object, compute: Callable[[], Any]) -> Any:
    return compute()


def _project(files: dict[str, str]) -> Project:
    folders = [os.path.dirname(path) for path in files]
    try:
        root = root_of(os.path.commonpath(folders))
    except ValueError:  # they are on two drives
        root = root_of(folders[0])
    return Project(root, any(map(os.path.isabs, files.values())), files)


def _check(
    project: Project, files: list[str], named: list[str], rules: Rules, data: DataOptions | None, keep: Keep
) -> tuple[Report, list[str]]:
    with lasting_imports():
        from cvaudit.checks.engine import out_of_reach
        from cvaudit.workflows.linking import once_each
        from cvaudit.workflows.scripts import lint_scripts

    report = Report()
    results = lint_scripts(project, files, named, rules, report.problems)
    report.files = once_each(results, files)
    if report.files:
        report.skipped += out_of_reach("code", rules, report.files[0].path if len(files) == 1 else "")
    if data is None or not any(linted.held_out or linted.reads_a_table for linted in results.values()):
        return report, []
    from cvaudit.workflows.following import Follower
    from cvaudit.workflows.joined import with_data

    report, audited = with_data(report, results, files, Follower(project, rules, data), keep)
    return report, [path for path in data.tables if os.path.abspath(path) in audited]
