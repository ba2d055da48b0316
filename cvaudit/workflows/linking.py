"""Joins the scripts of a project: data flows between them through files, and a fault is reported once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from cvaudit.model import Finding, Location, NotApplicable, Outcome
from cvaudit.static.paths import is_same_file, plain_name, search_word
from cvaudit.static.source.project import Project

# The path of a checkpoint is seldom in sight, so a script that only loads one is read after one that trains.
SOME_NETWORK = "{network}"
_LONGEST_CHAIN = 6
_MOST_NEIGHBOURS = 20
_READING = re.compile(rb"read_|load")
_SAVING = re.compile(rb"\.to_|save|dump|write")


class Linted(NamedTuple):
    """How a script ended, and its ties to other files."""

    outcome: Outcome
    followed: frozenset[tuple[str, int, int]] = frozenset()
    reads: frozenset[str] = frozenset()
    saves: frozenset[str] = frozenset()
    submits: frozenset[str] = frozenset()  # those of its saved files that hold predictions
    run: frozenset[tuple[str, int, int]] = frozenset()
    reads_for_others: frozenset[str] = frozenset()  # only in functions that it never calls itself
    held_out: Location | None = None  # the first place where it holds rows out
    is_plain_script: bool = False  # it holds rows out itself, and defines nothing for others to call
    reads_a_table: bool = False  # in a way that a plan can follow, and may split it


Results = dict[str, Linted]  # by absolute path


def _place(finding: Finding) -> object:
    return finding.rule, os.path.abspath(finding.path), finding.cell, finding.line


def callers(project: Project, path: str) -> list[str]:
    """Return the files that import this one, at any remove."""
    found = [path]
    for each in found:
        folder, name = os.path.split(each)
        if name.endswith(".py") and len(found) <= _MOST_NEIGHBOURS:
            word = os.path.basename(folder) if name == "__init__.py" else name.removesuffix(".py")
            others = project.mentioning(word, lambda line: b"import" in line)
            found += [other for other in others if other not in found and each in project.imported_by(other)]
    return found[1:]


def _may_save(line: bytes) -> bool:
    return bool(_SAVING.search(line) or not _READING.search(line))


def _may_read(line: bytes) -> bool:
    return bool(_READING.search(line) or not _SAVING.search(line))


def neighbours(project: Project, linted: Linted) -> list[str]:
    """Return the files that may save what a script reads, or read what it saves."""
    found: list[str] = []
    for patterns, is_wanted in ((linted.reads, _may_save), (linted.saves - linted.submits, _may_read)):
        for word in sorted(filter(None, map(search_word, patterns))):
            found += project.mentioning(word, is_wanted)
    return list(dict.fromkeys(found))[:_MOST_NEIGHBOURS]


def chains(results: Results) -> Iterator[list[str]]:
    """Yield each script that reads what others save, after those others."""
    saves: dict[str | None, list[tuple[str, str]]] = {}
    for path, linted in results.items():
        for saved in sorted(linted.saves):
            saves.setdefault(plain_name(saved), []).append((saved, path))
    savers: dict[str, list[str]] = {}
    called = judged_elsewhere(results, results)

    def before(path: str, chain: list[str], pending: set[str]) -> None:
        # A module's callers make those reads too, and with the real paths.
        for read in sorted(
            results[path].reads - results[path].reads_for_others if called[path] else results[path].reads
        ):
            if read not in savers:
                names = [plain_name(read), None] if plain_name(read) else list(saves)
                candidates = (pair for name in names for pair in saves.get(name, ()))
                savers[read] = [other for saved, other in candidates if is_same_file(saved, read)]
            # A script that reads the file as well only edits it, or happens to use the same name.
            others = [other for other in savers[read] if other != path and read not in results[other].reads]
            if read == SOME_NETWORK and len(others) > 1:
                continue  # there is no telling whose it is
            nearest = max(
                others,
                key=lambda other: (len(os.path.commonpath([other, path])), other in chain),
                default=None,
            )
            if nearest and nearest not in pending and len(pending) < _LONGEST_CHAIN:
                pending.add(nearest)
                before(nearest, chain, pending)
        chain.append(path)

    for path in results if saves else ():
        chain: list[str] = []
        before(path, chain, {path})
        if len(chain) > 1:
            yield chain


def with_chain(results: Results, alone: Results, chain: list[str], joint: Outcome) -> None:
    """Let the outcome of some scripts, taken together, overrule what each of them said alone."""
    confirmed = set(map(_place, joint.findings))
    for path in chain[:-1]:
        # Rows that choose are sound after all if a later script scores the choice on others.
        overruled = {
            _place(each) for each in alone[path].outcome.findings if each.subject.kind == "tuning"
        } - confirmed
        outcome = results[path].outcome
        kept = [finding for finding in outcome.findings if _place(finding) not in overruled]
        results[path] = results[path]._replace(outcome=replace(outcome, findings=kept))
    theirs = {_place(finding) for path in chain[:-1] for finding in alone[path].outcome.findings}
    own = set(map(_place, alone[chain[-1]].outcome.findings))
    found = [finding for finding in joint.findings if _place(finding) not in theirs - own]
    results[chain[-1]] = results[chain[-1]]._replace(outcome=replace(joint, findings=found))


def once_each(results: Results, wanted: Iterable[str]) -> list[Outcome]:
    """Return the outcomes of the wanted files, and of any other whose findings pass through one of them."""
    named, elsewhere = set(wanted), judged_elsewhere(results, results)
    homes: dict[object, tuple[str, Finding, bool]] = {}
    outcomes: dict[str, Outcome] = {}
    for path, (outcome, *_) in results.items():
        shared = []
        for finding in (*outcome.findings, *outcome.dismissed):
            places = [(os.path.abspath(each.path), each.line) for each in finding.locations]
            if all(where == path and is_within(line, elsewhere[path]) for where, line in places):
                continue
            if path in named or any(where in named for where, _ in places):
                home = places[0][0] if places[0][0] in named and places[0][0] in results else path
                if homes.setdefault(_place(finding), (home, finding, finding in outcome.findings))[0] != path:
                    shared.append(
                        NotApplicable(f"Reported at {finding.locations[0]}.", finding.rule, outcome.path)
                    )
        gaps = [
            gap
            for gap in outcome.not_checked
            if not (gap.location and is_within(gap.location.line, elsewhere[path]))
        ]
        outcomes[path] = replace(
            outcome,
            findings=[],
            dismissed=[],
            not_checked=gaps if path in named else [],
            not_applicable=outcome.not_applicable + shared,
        )
    for home, finding, stands in homes.values():
        (outcomes[home].findings if stands else outcomes[home].dismissed).append(finding)
    return [each for path, each in outcomes.items() if path in named or each.findings or each.dismissed]


def judged_elsewhere(results: Results, callers: Iterable[str]) -> dict[str, set[tuple[int, int]]]:
    """Return the functions of each file that only other files call. There they have their real arguments."""
    functions: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for caller in callers:
        for path, first, last in results[caller].followed:
            functions[os.path.abspath(path)].add((first, last))
    for path, linted in results.items():
        functions[path] -= {(first, last) for _, first, last in linted.run}
    return functions


def is_within(line: int, functions: set[tuple[int, int]]) -> bool:
    return any(first <= line <= last for first, last in functions)
