"""Lists each time that a file scores a model on rows which it treats as unseen."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

from cvaudit.static.facts import CodeFacts, Evaluation, FitTaint, ModelInput, Origin, Site, Split
from cvaudit.static.marks import taints
from cvaudit.static.rows import ORDER, Rows, Side, share, sides_of

_MOST_NAMED = 40


class Holdout(NamedTuple):
    site: Site  # where the rows were set apart
    split: Split | None  # None for a slice, a mask or a second file
    held: ModelInput
    training: ModelInput | None  # None when the split and the fits happen out of sight

    is_cut: bool = True  # `site` is a cut, and not just the place where a second table is scored
    is_judged: bool = True  # False for a submission, which is predicted but never scored

    @property
    def target(self) -> str | None:
        return (self.training and self.training.target) or self.held.target

    def tainted_by_held_rows(self, *kinds: str) -> Iterator[FitTaint]:
        """Yield the taints that reached the model, and that were learned across the divide."""
        trained_on: frozenset[Origin] = self.training.origins if self.training else frozenset()
        for taint in taints(self.held.origins | trained_on, *kinds):
            if not self._saw_held_rows(taint) or self._is_out_of_fold(taint) or self._is_per_group(taint):
                continue
            if self.training is None or taint in trained_on or share(taint.seen, self.training.rows):
                yield taint

    def tainted_by_held_rows_alone(self, *kinds: str) -> Iterator[FitTaint]:
        if self.training:
            for taint in taints(self.held.origins - self.training.origins, *kinds):
                if self._saw_held_rows(taint) and not share(taint.seen, self.training.rows):
                    yield taint

    def _saw_held_rows(self, taint: FitTaint) -> bool:
        # Where stacked tables were parted by a mask, there is no telling which of them was held out.
        enough = any if self.split else all
        return enough(share(taint.seen, (part,)) for part in self.held.rows)

    def _is_per_group(self, taint: FitTaint) -> bool:
        """Whether it stays within groups that the splitter keeps whole."""
        splitter = self.split.splitter if self.split else None
        grouped = self.split and splitter and splitter.uses_groups and self.split.group_column in taint.keys
        return bool(grouped) and self.target not in taint.columns

    def _is_out_of_fold(self, taint: FitTaint) -> bool:
        """Whether it is an encoding made fold by fold, so that no row learned from itself."""
        own = sides_of(self.held.rows)
        return any(
            side.split and side.split.kind == "folds" and side not in own and side.opposite() not in own
            for side in sides_of(taint.seen)
        )


def _divide(training: Rows, held: Rows) -> Side | None:
    """Return the side of the held rows that keeps the training rows away, if they are of one table."""
    theirs = [side for part in training for side in part.sides]
    mine = [side for side in sides_of(held) if side not in theirs]
    return next((side for side in mine if not all(side.meets(other) for other in theirs)), None)


def _is_judged(facts: CodeFacts, evaluation: Evaluation) -> bool:
    """Whether a model was judged on rows that it was not fitted on. A mere submission is not judged."""
    training, rows = evaluation.training, evaluation.sample.rows
    if training is None:
        is_named = evaluation.scored and facts.role_of(rows) in ("validation", "test")
        return evaluation.presumed is not None or bool(is_named and evaluation.is_network)
    if share(training.sample.rows, rows):
        return False
    if evaluation.scored:
        return True
    side = _divide(training.sample.rows, rows)
    same_table = {part.table for part in rows} == {part.table for part in training.sample.rows}
    is_cut_by_hand = (
        same_table
        and side is not None
        and (side.is_partition or (side.axis == ORDER and not evaluation.is_network))
    )
    return bool(side and side.split) or (is_cut_by_hand and not evaluation.saved)


def add_holdouts(facts: CodeFacts) -> None:
    for evaluation in filter(partial(_is_judged, facts), facts.evaluations):
        evaluation.is_judged = True
        facts.judged.append(evaluation)
        if evaluation.training:
            evaluation.training.is_judged = True
    facts.holdouts, facts.submissions = _holdouts(facts), _submissions(facts)


def _holdouts(facts: CodeFacts) -> list[Holdout]:
    found, judged = [], set()
    for evaluation in facts.judged:
        rows, training = evaluation.sample.rows, evaluation.training.sample if evaluation.training else None
        side = _divide(training.rows, rows) if training else evaluation.presumed
        judged |= {each.split for each in sides_of(rows)}
        if training is None and side is None:
            named = (each.sample for each in facts.named.values() if each.role == "train")
            training = next((each for each in named if _divide(each.rows, rows)), None)
            if training is None:
                continue
        if training is None and side:
            training = ModelInput(
                _other_side(rows, side), frozenset(), None, side.split.sample.target if side.split else None
            )
        site, split = (side.site, side.split) if side else (evaluation.site, None)
        found.append(Holdout(site, split, evaluation.sample, training, is_cut=side is not None))
    fitted: dict[Split | None, list[ModelInput]] = defaultdict(list)
    for sample in (each.sample for each in facts.trainings):
        for side in sides_of(sample.rows):
            fitted[side.split].append(sample)
    for split in facts.splits:
        if split.kind not in ("hold-out", "folds"):
            found.append(Holdout(split.site, split, split.sample, None))
        elif split not in judged:
            found += _presumed(split, fitted[split])
    return list(dict.fromkeys([*found, *_named_parts(facts)]))


def _named_parts(facts: CodeFacts) -> Iterator[Holdout]:
    """Where no model is in sight, take a cut by hand at its word: its parts are called train and test."""
    scored = {part.table for each in facts.judged for part in each.sample.rows}
    named = [each for each in facts.named.values() if each.sample.rows[0].table not in scored][:_MOST_NAMED]
    for training, held in permutations(named, 2):
        if training.role == "train" and held.role != "train":
            side = _divide(training.sample.rows, held.sample.rows)
            if (
                side
                and not side.split
                and training.sample.rows[0].table == held.sample.rows[0].table
                and (side.is_partition or side.low == side.high or taints(held.sample.origins, "shuffle"))
                and not side.picks_category
            ):
                yield Holdout(side.site, None, held.sample, training.sample)


def _presumed(split: Split, fitted: list[ModelInput]) -> Iterator[Holdout]:
    """Where no score is in sight, assume that the parts of a split are used as it meant them."""
    held: list[ModelInput] = []
    rest: list[ModelInput] = []
    for sample in (*split.glimpses, *fitted):
        is_held = any(side.split is split and side.is_held_out for side in sides_of(sample.rows))
        (held if is_held else rest).append(sample)
    if held and rest:
        origins = frozenset[Origin]().union(*(sample.origins for sample in fitted or rest))
        training = rest[0]._replace(origins=origins, target=split.sample.target)
        yield from (Holdout(split.site, split, sample, training) for sample in held if sample not in fitted)
    if split.kind == "hold-out":
        for sample in fitted or [split.sample]:
            earlier = sample.origins & split.sample.origins
            yield Holdout(split.site, split, split.sample._replace(origins=earlier), None)


def _submissions(facts: CodeFacts) -> list[Holdout]:
    """Return the rows that are predicted, but whose score the file never sees."""
    return [
        Holdout(each.site, None, each.sample, each.training.sample, is_cut=False, is_judged=False)
        for each in facts.evaluations
        if each.training and not each.is_judged
    ]


def _other_side(rows: Rows, side: Side) -> Rows:
    return tuple(
        part._replace(sides=(*part.sides[: part.sides.index(side)], side.opposite())) for part in rows
    )
