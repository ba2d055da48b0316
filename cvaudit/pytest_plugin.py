"""`pytest --cvaudit`: a test fails when a split that it makes has a warning or an error.

pytest imports this module on every run, so without the option it does nothing and imports nothing.
It must also load under old releases of pytest and pluggy.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cvaudit").addoption(
        "--cvaudit", action="store_true", help="Audit the splits that each test makes; fail it on a finding."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("cvaudit"):
        config.pluginmanager.register(_Auditing(config), "cvaudit-auditing")


class _Auditing:
    def __init__(self, config: pytest.Config) -> None:
        from cvaudit.config import load_config
        from cvaudit.errors import InputError
        from cvaudit.knowledge.pages import select_rules
        from cvaudit.workflows.watch import Watcher

        try:
            settings = load_config()
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        self._fail_on = settings.fail_on
        self._watcher = Watcher(select_rules(settings.select, settings.ignore)).__enter__()
        config.add_cleanup(self._watcher.__exit__)
        self._splits = self._tests = 0
        self._remarks: dict[str, None] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        result = (yield).get_result()
        if call.when != "call":  # what a fixture splits counts for the first test that follows
            return
        report = self._watcher.audit()
        if not (report.audits or report.skipped):
            return
        report = self._watcher.conclude(report)
        remarks = [f"{e.location}: {e.reason}" if e.location else e.reason for e in report.skipped]
        if report.exit_status(self._fail_on) and result.passed and not hasattr(result, "wasxfail"):
            result.outcome, result.longrepr = "failed", report.render("text")
        else:
            remarks += [f"{f.locations[0]}: {f.severity} [{f.rule}] {f.message}" for f in report.findings]
        # An attribute of the result also reaches the main process under pytest-xdist.
        result.cvaudit = len(report.audits), remarks

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        splits, remarks = getattr(report, "cvaudit", (0, ()))
        self._splits += splits
        self._tests += splits > 0
        self._remarks |= dict.fromkeys(remarks)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from cvaudit.report.terminal import escape_controls
        from cvaudit.words import count
        from cvaudit.workflows.watch import NO_SPLIT

        terminalreporter.section("cvaudit")
        audited = f"Audited {count(self._splits, 'split')} in {count(self._tests, 'test')}."
        for line in (audited if self._splits else f"Not checked. {NO_SPLIT}", *self._remarks):
            terminalreporter.line(escape_controls(line))
