"""Finds the call in a script that a recommendation replaces, and has the recommendation respelled for it."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from cvaudit.checks.causes import SEARCHED_HERE
from cvaudit.model import Audit, Finding, Recommendation
from cvaudit.recommend.respelling import CROSS_VALIDATES, Paste
from cvaudit.recommend.snippet import tidy
from cvaudit.recommend.spelling import Unspellable, all_rows, called_name
from cvaudit.recommend.split_site import SplitSite, lines_of, whole_of
from cvaudit.static.source.reader import Source

if TYPE_CHECKING:
    from cvaudit.replay.holders import Holders


def in_script(
    audit: Audit, source: Source | None, in_code: Iterable[Finding] = (), holders: Holders | None = None
) -> Audit:
    """`in_code` are the linter's findings. Where the split cannot be respelled, the plain paste stays."""
    at = audit.location
    audit = audit if audit.recommendation.load else audit.advising(_explained)
    if not (at and source and (statement := source.statement(at.line, at.cell))):
        return audit
    lines = lines_of(statement)
    leaks = [
        finding.locations[0]
        for finding in (*audit.findings, *in_code)
        if finding.is_alarm and finding.subject.kind == "step" and finding.locations
        if any((p.path, p.cell) == (at.path, at.cell) and p.line in lines for p in finding.locations)
    ]
    site = SplitSite(source, at, statement, lines, leaks, holders)
    with suppress(Unspellable):
        if holders and holders.held.split is None:
            return _by_hand(audit, site, holders)
        call = _splitting_call(site)
        if called_name(call) == "fit" and at.label != SEARCHED_HERE:
            return _beside_the_fit(audit, site)
        is_as_good = called_name(call) == "train_test_split" and _only_steadies(audit)
        if leaks or audit.setting.mends or not is_as_good:
            return _respelled(audit, site, call)
    return audit


def in_own_names(audit: Audit, call: ast.Call, taken: set[str]) -> Audit:
    """`call` is the `cross_val_score` that was audited, and `taken` holds the names around it."""
    return _respelled(audit, taken, call)


def _by_hand(audit: Audit, site: SplitSite, holders: Holders) -> Audit:
    """Take the script's own parts with other rows, or else cross-validate after its fit."""
    with suppress(Unspellable):
        if not (audit.recommendation.unchanged or _only_steadies(audit)) and (cuts := holders.cuts()):
            around = site.around(cuts)
            call = ast.Call(ast.Name("train_test_split"), [whole_of(around.cuts[0][1])], [])
            return _respelled(audit, around, call)
    fit = holders.held.fits[0].site
    return _beside_the_fit(audit, site.moved(fit.line, fit.cell)) if fit.path == site.at.path else audit


def _beside_the_fit(audit: Audit, site: SplitSite) -> Audit:
    """There is no call to replace, so cross-validate on all the rows."""
    fit = _splitting_call(site)
    arrays = [all_rows(each, site.earlier) for each in fit.args[:2]]
    call = ast.Call(ast.Name("cross_val_score"), [getattr(fit.func, "value", fit.func), *arrays], [])
    return _respelled(audit, site._replace(is_added=True), call)


def _only_steadies(audit: Audit) -> bool:
    """Whether the hold-out is only too small, which one of the recommended folds would be too."""
    faults = [finding for finding in audit.findings if finding.is_alarm and finding.fixable_by_splitter]
    return not audit.recommendation.unchanged and all(finding.cause == "one-hold-out" for finding in faults)


def _explained(advice: Recommendation) -> Recommendation:
    heading = "# Here model, X and y stand for your own, and df for the table that X came from"
    return replace(advice, paste=advice.paste and tidy(advice.paste, heading=heading))


def _respelled(audit: Audit, around: SplitSite | set[str], call: ast.Call) -> Audit:
    def respell(advice: Recommendation) -> Recommendation:
        with suppress(Unspellable, RecursionError):
            return Paste(audit, advice, around, copy.deepcopy(call)).advice()
        return advice

    return audit.advising(respell)


def _splitting_call(site: SplitSite) -> ast.Call:
    header = [node for node in ast.iter_child_nodes(site.statement) if not isinstance(node, ast.stmt)]
    calls = [node for part in header for node in ast.walk(part) if isinstance(node, ast.Call)]
    for pattern in (CROSS_VALIDATES, "train_test_split", "split", "fit"):
        if named := [call for call in calls if re.fullmatch(pattern, called_name(call))]:
            here = [call for call in named if call.lineno <= site.at.line <= (call.end_lineno or 0)]
            if len(here) > 1:
                break
            return (here or named)[0]
    raise Unspellable
