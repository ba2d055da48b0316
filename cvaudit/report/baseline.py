"""The findings that a project has accepted, so that only new ones fail."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, filterfalse
from typing import Any, NamedTuple, TypeVar

from cvaudit.errors import InputError
from cvaudit.model import RANK, Audit, Finding, Notice, Outcome
from cvaudit.report import Report
from cvaudit.report.output import check_output, write_whole
from cvaudit.words import listing

T = TypeVar("T", bound=Outcome)

_VERSION = 1
_TOKEN = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?P<comment>#[^\n]*)|(?P<number>\d[\w.]*)|\w+|\s+|.""",
    re.DOTALL,
)


class Entry(NamedTuple):
    """One finding. It has no line number, no message and no figure, since those change and it does not."""

    path: str  # from the baseline's folder
    rule: str
    code: str  # the statement at fault, without its literals
    columns: tuple[str, ...]
    digest: str  # of that statement with its literals
    input: str  # what was checked, which may only import the file at fault
    severity: str
    seen_in: str  # "code", "table" or "run"

    @property
    def key(self) -> Hashable:
        return self.path, self.rule, self.columns, self.digest, self.input


class _Unused:
    """Entries that each accept one finding, of their own severity or a lower one."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._alike: dict[Hashable, list[Entry]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: RANK[entry.severity]):
            self._alike[entry.key].append(entry)

    def __iter__(self) -> Iterator[Entry]:
        return chain.from_iterable(self._alike.values())

    def take(self, found: Entry) -> bool:
        """Remove the mildest entry that accepts the finding, and say whether there was one."""
        alike = self._alike[found.key]
        match = next((entry for entry in alike if RANK[found.severity] <= RANK[entry.severity]), None)
        if match:
            alike.remove(match)
        return match is not None


class Baseline(NamedTuple):
    path: str
    entries: tuple[Entry, ...] = ()

    def written_from(self, report: Report) -> "Baseline":
        """Write today's findings, and keep the entries of what was not looked at today."""
        entries = list(filterfalse(self._looked_for(report), self.entries))
        others = _Unused(entries)
        for outcome in report.outcomes:
            found = (self._entry(finding, outcome, report) for finding in outcome.findings)
            entries += [entry for entry in found if not others.take(entry)]
        lines = ",".join(f"\n    {_line(entry)}" for entry in sorted(entries))
        write_whole(
            self.path, "baseline", f'{{\n  "cvaudit_baseline": {_VERSION},\n  "findings": [{lines}\n  ]\n}}\n'
        )
        return self._replace(entries=tuple(entries))

    def applied_to(self, report: Report) -> Report:
        """Return the report with the listed findings dismissed, each entry counting once."""
        unused = _Unused(self.entries)

        def sifted(outcome: T) -> T:
            new, old = [], []
            for finding in outcome.findings:
                if unused.take(self._entry(finding, outcome, report)):
                    old.append(replace(finding, in_baseline=True))
                else:
                    new.append(finding)
            return replace(outcome, findings=new, dismissed=outcome.dismissed + old) if old else outcome

        audits, files = list(map(sifted, report.audits)), list(map(sifted, report.files))
        stale = [self._notice(entry) for entry in filter(self._looked_for(report), sorted(unused))]
        return replace(report, audits=audits, files=files, notices=report.notices + stale)

    @property
    def _folder(self) -> str:
        return os.path.dirname(os.path.abspath(self.path))

    def _relative(self, path: str) -> str:
        try:
            return os.path.relpath(path, self._folder).replace(os.sep, "/")
        except ValueError:  # on another drive
            return os.path.abspath(path).replace(os.sep, "/")

    def _entry(self, finding: Finding, outcome: Outcome, report: Report) -> Entry:
        place = finding.locations[0] if finding.locations else None
        code, digest = _fingerprint(place.statement or place.source) if place else ("", "")
        source = self._relative(outcome.path)
        path = self._relative(finding.path) if finding.path and finding.path != outcome.path else source
        columns = tuple(sorted(finding.columns))
        return Entry(
            path, finding.rule, code, columns, digest, source, finding.severity, _kind(outcome, report)
        )

    def _looked_for(self, report: Report) -> Callable[[Entry], bool]:
        """Return the test of whether this report would have an entry's finding, if it were still there."""
        checked = defaultdict(list)
        for outcome in report.outcomes:
            checked[self._relative(outcome.path), _kind(outcome, report)].append(outcome)

        def was_looked_for(entry: Entry) -> bool:
            is_gone = not os.path.exists(os.path.join(self._folder, entry.input))
            return is_gone or any(each.judged(entry.rule) for each in checked[entry.input, entry.seen_in])

        return was_looked_for

    def _notice(self, entry: Entry) -> Notice:
        what = (
            f" on `{entry.code}`" if entry.code else f" on {listing(entry.columns)}" if entry.columns else ""
        )
        return Notice(
            self.path,
            f"The {entry.rule} entry for {entry.path}{what} no longer matches. --write-baseline removes it.",
        )


def read_baseline(path: str, to_write: bool = False) -> Baseline:
    if to_write:
        check_output(path, "baseline")
        if not (os.path.isfile(path) and os.path.getsize(path)):
            return Baseline(path)
    if not os.path.isfile(path):
        raise InputError(f"There is no baseline {path}. Make it with --write-baseline.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = json.load(file)
        version = document["cvaudit_baseline"]
        entries = tuple(map(_parsed, document["findings"])) if version == _VERSION else ()
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{path} cannot be read as a baseline. Delete it, and make it again with --write-baseline."
        ) from None
    if version != _VERSION:
        raise InputError(f"{path} is a baseline of another version. Upgrade cvaudit to read it.")
    return Baseline(path, entries)


def _line(entry: Entry) -> str:
    fields = entry._replace(input="" if entry.input == entry.path else entry.input)._asdict()
    return json.dumps({key: value for key, value in fields.items() if value}, ensure_ascii=False)


def _parsed(fields: dict[str, Any]) -> Entry:
    full = {"code": "", "columns": [], "digest": "", "input": fields["path"]} | fields
    texts = {key: str(full[key]) for key in Entry._fields if key != "columns"}
    if texts["severity"] not in RANK:
        raise ValueError
    return Entry(columns=tuple(map(str, full["columns"])), **texts)


def _kind(outcome: Outcome, report: Report) -> str:
    return "run" if report.needs_an_audit else "table" if isinstance(outcome, Audit) else "code"


def _fingerprint(statement: str) -> tuple[str, str]:
    """Return a statement without its literals, and a digest that reformatting leaves as it is."""
    tokens = [token for token in _TOKEN.finditer(statement) if token.lastgroup != "comment"]
    shown = " ".join("".join("..." if token.lastgroup else token[0] for token in tokens).split())
    exact = " ".join(t[0][1:-1] if t.lastgroup == "text" else t[0] for t in tokens if t[0].strip(" \t\n\\"))
    digest = hashlib.sha256(re.sub(r", (?=[)\]}])", "", exact).encode(errors="replace"))
    return shown, digest.hexdigest()[:8]
