"""Wording and grouping that several rules need."""

from collections.abc import Iterable

from cvaudit.static.facts import FitTaint, Site, Split, spell
from cvaudit.static.holdouts import Holdout
from cvaudit.static.values import Splitter

LEARNING = ("step", "selector", "statistic", "spread", "extreme", "total", "ranking")
UNVERIFIED = "(unverified: no data was read)"


def by_cause(pairs: Iterable[tuple[FitTaint, Holdout]]) -> list[tuple[list[FitTaint], Holdout]]:
    """Group taints that are learned or used on one line, with the first hold-out that they spoil."""
    first: dict[FitTaint, Holdout] = {}
    for taint, holdout in pairs:
        first.setdefault(taint, holdout)
    groups: dict[Site, tuple[list[FitTaint], Holdout]] = {}
    homes: dict[Site, Site] = {}
    for taint in sorted(first, key=lambda each: (each.site, first[each].site, each.serial)):
        used = taint.applied or taint.site
        home = homes.get(taint.site) or homes.get(used) or taint.site
        if taint.kind in ("spread", "extreme"):  # centring on one line, and scaling on the next
            above = homes.get(taint.site._replace(line=taint.site.line - 1), home)
            home = above if above in groups and groups[above][0][0].columns == taint.columns else home
        homes[taint.site] = homes[used] = home
        groups.setdefault(home, ([], first[taint]))[0].append(taint)
    return list(groups.values())


def is_folded(holdout: Holdout) -> bool:
    return holdout.split is not None and holdout.split.kind in ("cross-validation", "search")


def part_names(holdout: Holdout) -> tuple[str, str]:
    """Return what the user calls the training and the held-out features."""
    if holdout.split and len(holdout.split.parts) > 1:
        return spell(holdout.split.parts[0], "X_train"), spell(holdout.split.parts[1], "X_test")
    return spell(holdout.training and holdout.training.node, "X_train"), spell(holdout.held.node, "X_test")


def folds_of(splitter: Splitter) -> int:
    return splitter.folds if isinstance(splitter.folds, int) and splitter.folds > 1 else 5


def splitter_name(splitter: Splitter) -> str:
    return splitter.name or f"cv={splitter.folds if isinstance(splitter.folds, int) else 'a number'}"


def model_name(split: Split) -> str:
    return spell(split.model, "model")
