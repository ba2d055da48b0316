"""Audits the splits that code really makes, while it runs."""

import gc
import linecache
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import FrameType
from typing import TYPE_CHECKING, Any

from cvaudit.checks.causes import Causes
from cvaudit.errors import InputError
from cvaudit.knowledge.pages import Rules, select_rules
from cvaudit.measure.result import Measuring
from cvaudit.model import Location, NotChecked, Outcome, Problem
from cvaudit.recommend.script import in_script
from cvaudit.report import Report
from cvaudit.runtime.callers import Locate, locate_in_file
from cvaudit.runtime.observer import Observer
from cvaudit.static.source.reader import Source, script_source

if TYPE_CHECKING:
    from cvaudit.runtime.recorder import Recorder
    from cvaudit.runtime.records import Lead, Site
    from cvaudit.workflows.watched_splits import SplitAuditor

NO_SPLIT = "No split was observed: no splitter was called, and no model was scored on held-out rows."


class Watcher:
    """Nothing heavy is imported until the watched code has imported it."""

    def __init__(
        self,
        rules: Rules,
        structure: dict[str, Any] | None = None,
        measuring: Measuring | None = None,
        locate: Locate = locate_in_file,
    ) -> None:
        self.sources: dict[str, Source | None] = {}  # by the path that the report shows
        self.paths: dict[str, str] = {}  # the paths to show for some files, such as the script as typed
        self._rules, self._structure, self._measuring, self._locate = (
            rules,
            structure or {},
            measuring,
            locate,
        )
        if self._structure.get("gap") is not None:  # better refused now than after an hour's run
            from cvaudit.data.spans import parse_span

            parse_span(str(self._structure["gap"]), "The gap")
        self.leads: dict[Site, Lead] = {}  # the evaluations of the latest audit
        self._folder = os.getcwd()
        self._files: dict[str, str] = {}
        self._observer = Observer(self._place, self._make_recorder)
        self._auditor: SplitAuditor | None = None

    def __enter__(self) -> "Watcher":
        self._observer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._observer.stop()

    def _place(self, frame: FrameType) -> Location | None:
        location = self._locate(frame)
        if location is None or location.cell is not None:
            return location
        return location._replace(path=self.shown(location.path))

    def shown(self, file: str) -> str:
        """Return the path by which the report names a file."""
        path = self.paths.setdefault(file, file.removeprefix(self._folder.rstrip(os.sep) + os.sep))
        self._files.setdefault(path, file)
        return path

    def _make_recorder(self) -> "Recorder":
        from cvaudit.runtime.recorder import Recorder

        return Recorder(self._measuring is not None, self._make_room)

    def _make_room(self) -> None:
        self._audit(unfinished=False)
        gc.collect()  # what an audit works out refers back to its table

    def _audit(self, unfinished: bool) -> None:
        if (recorder := self._observer.recorder) is None or not (
            recorder.splits or recorder.trainings.waiting
        ):
            return
        if self._auditor is None:
            from cvaudit.workflows.watched_splits import SplitAuditor

            self._auditor = SplitAuditor(
                self._rules, self._structure, self._measuring, lambda: bool(self._observer.unseen)
            )
        self._auditor.audit(recorder, *recorder.take(unfinished))

    def source(self, path: str) -> Source | None:
        if path not in self.sources:
            try:
                self.sources[path] = script_source(
                    path, "".join(linecache.getlines(self._files.get(path, "")))
                )
            except InputError:
                self.sources[path] = None
        return self.sources[path]

    def audit(self) -> Report:
        """Audit the splits made since the last call. `conclude` then finishes the report."""
        report = Report()
        with self._observer.lock:
            self._audit(unfinished=True)
            recorder, faults = self._observer.recorder, self._observer.faults
            if recorder and self._auditor:
                report, self.leads = self._auditor.report(recorder), self._auditor.leads
            for location, reason in (faults | (recorder.unreadable if recorder else {})).items():
                lost_split = bool(recorder and location in recorder.repeats and location in faults)
                where = f"{location}: " if location else ""
                report.skipped.append(
                    NotChecked(where + reason, "", location.path if location else "", lost_split)
                )
            for location, reason in self._observer.unseen.items():
                report.skipped.append(NotChecked(reason, path=location.path, location=location))
            self._observer.unseen.clear()
            if recorder:
                recorder.begin_again()
            faults.clear()
            self._observer.calls.clear()
            self._auditor = None
        return report

    def conclude(self, report: Report, linted: Iterable[Outcome] = ()) -> Report:
        if not report.audits and not report.skipped:
            report.skipped.append(NotChecked(NO_SPLIT))
        audits, files = Causes(self.source, list(linted)).join(report.audits)
        in_code = [finding for outcome in files for finding in outcome.findings]
        audits = [in_script(audit, self.source(audit.path), in_code) for audit in audits]
        # With no split observed, source code that looks clean is no all-clear.
        files = [outcome for outcome in files if audits or outcome.findings or outcome.not_checked]
        return replace(report, audits=audits, files=files)


@contextmanager
def watch(
    *,
    groups: str | list[str] | bool | None = None,
    time: str | bool | None = None,
    gap: Any = None,
    coords: str | bool | None = None,
    measure: bool = False,
    budget: float = 60,
    n_jobs: int | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> Iterator[Report]:
    """Audit every split that the block makes. The report is filled in when the block ends.

    `groups` and `time` take a column name, which may have been dropped before the split; None to look for
    that structure; or False when it does not matter. `coords` takes two names likewise, as "lat+lon".
    """
    for name, given in (("groups", groups), ("time", time), ("coords", coords)):
        names = given if isinstance(given, list | tuple) else [given]
        if not (given is None or given is False or all(isinstance(each, str) for each in names)):
            raise InputError(f"{name} must be a column name, None or False; got {type(given).__name__}.")
    measuring = Measuring(budget, n_jobs) if measure else None
    structure = {"groups": groups, "time": time, "gap": gap, "coords": coords}
    watcher = Watcher(select_rules(select, ignore), structure, measuring)
    report = Report(problems=[Problem("cvaudit.watch()", "The block has not ended yet.")])
    report.command = "cvaudit.watch()"
    try:
        with watcher:
            yield report
        report.problems.clear()
    except BaseException as error:
        report.problems[:] = [Problem("cvaudit.watch()", f"The block was stopped by {type(error).__name__}.")]
        raise
    finally:
        report.extend(watcher.conclude(watcher.audit()))
