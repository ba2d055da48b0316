"""Lints one script with what it imports, or several scripts that pass data on through files."""

import os
from dataclasses import replace

from cvaudit.checks.engine import run_checks
from cvaudit.errors import describe
from cvaudit.knowledge import calls as library
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Finding, NotChecked, Outcome, Statement
from cvaudit.static.analysis import analyse
from cvaudit.static.facts import CodeFacts
from cvaudit.static.roles import names_settings
from cvaudit.static.source.comments import Dismissals
from cvaudit.static.source.project import Project, root_of
from cvaudit.static.source.reader import Source
from cvaudit.workflows.linking import SOME_NETWORK, Linted

_LONGEST_PATH = 6


def lint_source(source: Source, rules: Rules) -> Outcome:
    """Return how each rule ends on a file that `read_source` has read."""
    project = Project(root_of(os.path.dirname(source.path)), os.path.isabs(source.path))
    return lint(project, [source], rules).outcome


def lint(project: Project, scripts: list[Source], rules: Rules) -> Linted:
    """The outcome is that of the last script."""
    source = scripts[-1]
    path = source.path
    try:
        facts = analyse(project, *scripts)
        comments = {name: Dismissals(each) for name, each in facts.sources.items()}
    except Exception as error:  # one file's fault must not hide the other files' findings
        reason = f"The analysis crashed, which is a bug in cvaudit ({describe(error)})."
        return Linted(Outcome(path, not_checked=[NotChecked(reason, path=path, crashed=True)]))
    outcome = run_checks("code", facts, path, rules, lambda finding: comments[finding.path](finding))
    gaps = [NotChecked(reason, path=path) for reason in source.skipped + facts.gaps]
    said = ["The cells ran in another order; they were read top to bottom."] * source.ran_out_of_order
    outcome = replace(
        outcome,
        findings=[_with_path(facts, finding) for finding in outcome.findings],
        not_checked=outcome.not_checked + gaps,
        rules=outcome.rules if source.cells or not source.skipped else (),
        statements=[Statement("read", text) for text in said],
        evaluations=len({each.site for each in facts.judged})
        + sum(split.kind not in ("hold-out", "folds") for split in facts.splits),
        splits=len(facts.splits),
        comments=comments[path].comments,
    )
    is_trained = any(each.estimator.is_network for each in facts.trainings)
    sites = [each.site for kind in (facts.splits, facts.holdouts, facts.judged) for each in kind[:1]]
    held_out = facts.at(sites[0], "") if sites else None
    return Linted(
        outcome,
        frozenset(facts.followed),
        frozenset([*facts.reads, *[SOME_NETWORK] * (facts.loads_weights and not is_trained)]),
        frozenset(
            [
                *(each.pattern for each in facts.saved if not _are_settings(each.pattern)),
                *[SOME_NETWORK] * (is_trained and bool(facts.choices)),
            ]
        ),
        frozenset(each.pattern for each in facts.saved if each.is_submission),
        frozenset(facts.run),
        frozenset(facts.reads - facts.own_reads),
        held_out,
        bool(held_out) and not any("def " in cell.text for cell in source.cells),
        bool(held_out or any(".fit(" in cell.text for cell in source.cells))
        and not facts.readers.isdisjoint(library.TABLE_READERS),
    )


def _are_settings(path: str) -> bool:
    """Many scripts save and load their settings under one name, which ties none of their rows together."""
    return path.endswith((".json", ".yaml", ".yml")) and names_settings(path.rpartition("/")[2])


def _with_path(facts: CodeFacts, finding: Finding) -> Finding:
    """Add the calls and the saved files by which a finding passes from one file to another."""
    locations = list(finding.locations)
    for location in locations:
        if (caller := facts.callers.get(location)) and len(locations) < _LONGEST_PATH:
            call = facts.at(caller, "called here")
            locations += [call] * all(call[:3] != each[:3] for each in locations)
    paths = {location.path for location in finding.locations}
    for saved, read in facts.links:
        if saved.path != read.path and saved.path in paths:
            locations += [facts.at(saved, "saved here"), facts.at(read, "read here")]
            break
    return replace(finding, locations=locations)
