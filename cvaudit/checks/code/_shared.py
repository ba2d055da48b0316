"""Wording and grouping that several rules need."""

from collections.abc import Iterable, Iterator

from cvaudit.static.facts import CodeFacts, FitTaint, ModelInput, Site, Split, Tuned, spell, spell_object
from cvaudit.static.holdouts import Holdout
from cvaudit.static.marks import Origins, taints
from cvaudit.static.roles import names_score
from cvaudit.static.rows import Rows, held_out_side, share, sides_of
from cvaudit.static.values import Estimator, Splitter, origins_of

LEARNING = ("step", "selector", "statistic", "spread", "extreme", "total", "ranking")
UNVERIFIED = "(not verified on the data)"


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


def random_cuts(facts: CodeFacts) -> Iterator[tuple[Site, str, ModelInput]]:
    """Yield each place where rows are dealt out at random, with the name of what does it, and the rows."""
    trained_within = {side.split for each in facts.trainings for side in sides_of(each.sample.rows)}
    for split in facts.splits:
        is_held = held_out_side(split.sample.rows) or facts.role_of(split.sample.rows) == "test"
        if is_held and split not in trained_within:
            continue  # no model learns from either part
        if split.splitter and split.is_random:
            yield split.site, split.splitter.name, split.sample
            # Row numbers may be what is split, and the rows are then taken by them.
            yield from ((split.site, split.splitter.name, _as_of(split, part)) for part in split.glimpses[:4])
        elif split.kind == "validation" and not has_test_part(facts, split.sample.rows):
            # It takes the last rows, which are random ones if the rows were shuffled.
            shuffles = (
                each for each in taints(split.sample.origins, "shuffle") if each.seen == split.sample.rows
            )
            yield from ((each.site, each.name, _before(each, split.sample)) for each in shuffles)
    for holdout in facts.holdouts:
        if holdout.split or any(
            s.site == holdout.site and s.is_by_range for s in sides_of(holdout.held.rows)
        ):
            continue  # a range of values holds the same rows in any order
        for shuffle in holdout.tainted_by_held_rows("shuffle"):
            yield shuffle.site, shuffle.name, _before(shuffle, holdout.training or holdout.held)


def _as_of(split: Split, sample: ModelInput) -> ModelInput:
    return sample._replace(
        origins=frozenset(
            each
            for each in taints(sample.origins, "pieces", "series", "copies")
            if not any(side.split is split for side in sides_of(each.seen))
        )
    )


def _before(shuffle: FitTaint, sample: ModelInput) -> ModelInput:
    """Pieces that are cut after the shuffle, from whole sources, stay on their source's side."""
    earlier = (each for each in sample.origins if isinstance(each, FitTaint) and each.serial < shuffle.serial)
    return sample._replace(origins=frozenset(earlier))


def learned_from(facts: CodeFacts) -> Iterator[tuple[Site, ModelInput]]:
    """Yield the features that each model learns from."""
    yield from ((each.site, each.sample) for each in facts.trainings if each.supervised)
    yield from ((each.site, each.sample) for each in facts.splits if each.kind == "cross-validation")


def settings_of(estimator: Estimator) -> Origins:
    """Return what a model's settings were computed from."""
    return origins_of(value for part in estimator.walk() for value in (*part.args, *part.options.values()))


def searches_behind(estimator: Estimator) -> list[Tuned]:
    return sorted(
        (each for each in settings_of(estimator) if isinstance(each, Tuned)), key=lambda each: each.site
    )


def only_tunes(facts: CodeFacts, holdout: Holdout) -> bool:
    """Whether these rows only steer a search or a network's training, while other rows give the score."""
    split, used = holdout.split, holdout.held.rows
    if not split or split.kind not in ("search", "validation"):
        return False
    if split.kind == "validation" and has_test_part(facts, used):
        return True
    return any(
        each.scored
        and each.training
        and share(each.training.sample.rows, used)
        and not share(each.sample.rows, used)
        for each in facts.judged
    )


def has_test_part(facts: CodeFacts, besides: Rows) -> bool:
    """Whether the code names other test rows than these, and not just for a submission."""
    others = (*besides, *(part for each in facts.submissions for part in each.held.rows))
    return any(
        named.role == "test" and named.has_labels and not share(rows, others)
        for rows, named in facts.named.items()
    )


def is_called_a_score(facts: CodeFacts, site: Site) -> bool:
    """Whether a line presents a search's best value as the model's score, and not just in a log."""
    location = facts.at(site, "")
    return names_score((location.statement or location.source).partition("#")[0], loosely=True)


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
    return spell_object(split.model, "model")
