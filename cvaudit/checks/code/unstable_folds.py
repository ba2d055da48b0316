from collections import defaultdict
from collections.abc import Iterator

from cvaudit.checks.code._shared import folds_of, splitter_name
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, Split
from cvaudit.static.rows import held_out_side
from cvaudit.static.values import Const, Estimator, Splitter, constant

Trials = list[tuple[Split, Estimator]]


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    for finding in (*_unlike_comparisons(facts), *_single_faults(facts)):
        if (place := finding.locations[0][:3]) not in reported:
            reported.add(place)
            yield finding


def _trials(facts: CodeFacts) -> Iterator[Trials]:
    """Yield the models that are scored on the same rows for the same labels, each with its split."""
    by_question: dict[object, Trials] = defaultdict(list)
    for split in facts.splits:
        if split.estimator and split.name in ("cross_val_score", "cross_validate", "cross_val_predict"):
            by_question[split.kind, split.question].append((split, split.estimator))
    for evaluation in facts.evaluations:
        side = held_out_side(evaluation.sample.rows)
        if side and side.split and side.split.question and evaluation.training and evaluation.scored:
            by_question[side.split.kind, side.split.question].append(
                (side.split, evaluation.training.estimator)
            )
    yield from by_question.values()


def _folds_key(split: Split) -> object:
    """Return what is equal for equal folds, or None where the code does not show it."""
    splitter = split.splitter
    if splitter is None or split.on_fixed_folds:
        return None
    if splitter.is_unstable:
        return split
    if not isinstance(splitter.folds, int | float) or (
        splitter.shuffles and not isinstance(splitter.seed, Const)
    ):
        return None
    if not splitter.shuffles and splitter.name in ("", "KFold", "StratifiedKFold"):
        return splitter.folds
    return splitter.name, splitter.folds, constant(splitter.seed)


def _unlike_comparisons(facts: CodeFacts) -> Iterator[Finding]:
    for trials in _trials(facts):
        by_model: dict[object, dict[object, Split]] = defaultdict(dict)
        for split, estimator in trials:
            by_model[estimator.identity].setdefault(_folds_key(split), split)
            # Each turn of a loop over settings draws new folds.
            if estimator.tuned_in in split.loops and split.kind != "hold-out" and _folds_key(split) is split:
                yield _comparison(facts, split, split)
        (first, *others) = by_model.values()
        # Scoring one model under several splitters compares the splitters, which is fine.
        for other in others:
            if None not in first and None not in other and first.keys().isdisjoint(other):
                yield _comparison(facts, next(iter(first.values())), next(iter(other.values())))
                break


def _comparison(facts: CodeFacts, first: Split, second: Split) -> Finding:
    assert first.splitter and second.splitter
    splitter = second.splitter
    if splitter.is_unstable and splitter.site == first.splitter.site:
        cause = f"{splitter.name} has no integer seed"
        locations = [facts.at(splitter.site, "not seeded here"), facts.at(second.site, "other folds here")]
    else:
        cause = "their splitters or seeds differ"
        locations = [facts.at(second.site, "one model's folds"), facts.at(first.site, "another's")]
    fix = f"Make one splitter, such as {_seeded(splitter)}, and give it to every model."
    if second.kind == "hold-out":
        fix = "Split once, and train and score every model on those same parts."
    return Finding(
        "unstable-folds",
        "warning",
        f"Models are compared on different folds, because {cause}. Part of the difference is luck.",
        fix,
        locations=locations[:1] if locations[0][:3] == locations[1][:3] else locations,
    )


def _seeded(splitter: Splitter) -> str:
    name = splitter.name or "KFold"
    shuffle = ", shuffle=True" if name.endswith("KFold") and not name.startswith("Repeated") else ""
    return f"{name}(n_splits={folds_of(splitter)}{shuffle}, random_state=0)"


def _single_faults(facts: CodeFacts) -> Iterator[Finding]:
    for split in facts.splits:
        splitter = split.splitter
        if splitter is None or split.kind == "hold-out":
            continue
        if split.used_up:
            yield Finding(
                "unstable-folds",
                "warning",
                "split() gives a generator, which is empty after its first use, but it is given as cv again.",
                "Wrap the call in list(), or pass the splitter itself as cv.",
                locations=[facts.at(split.site, "made here"), facts.at(split.used_up, "used again here")],
            )
        if (lost := splitter.replaces) and lost.shuffles:
            message = (
                f"get_n_splits returns only a number, so the shuffle and the seed of {lost.name} are lost."
            )
            fix = f"Pass the {lost.name} itself as cv."
        elif splitter.is_unstable and not (facts.seeds_numpy and isinstance(splitter.seed, Const)):
            message = (
                f"{splitter_name(splitter)} shuffles with no integer seed, so each call gives other folds."
            )
            fix = f"Use {_seeded(splitter)}."
        else:
            continue
        locations = [facts.at(splitter.site, "made here")]
        if split.site != splitter.site:
            locations.append(facts.at(split.site, "used here"))
        yield Finding("unstable-folds", "note", message, fix, locations=locations)
