"""Which schemes are fitted, and in what order: the scores first, then the controls, then the repeats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cvaudit.data import Array, Facts, Fold
from cvaudit.estimators.inner import is_search
from cvaudit.measure.budget import Plan, make_plan
from cvaudit.measure.fitting import Fitter, Scheme
from cvaudit.measure.result import Measuring
from cvaudit.measure.scoring import Model
from cvaudit.measure.units import held_out, independent_blocks, is_blind, permuted, sampling_keys
from cvaudit.measure.windows import are_pooled

_FOR_REPEATS = 0.8  # of the budget; no repeat is begun that would end later


@dataclass(eq=False)
class Side:
    """The proposed or the recommended set-up."""

    facts: Facts
    scheme: Scheme
    controls: list[Scheme] = field(default_factory=list)  # its fold sizes, with the rows permuted
    reshuffles: list[Scheme] = field(default_factory=list)  # the same kind of folds, drawn again
    left_out: list[str] = field(default_factory=list)  # the leaking columns, which its model does not see


class Experiment:
    def __init__(self, proposed: Side | None, recommended: Side | None, measuring: Measuring) -> None:
        """A side is None when it cannot be run. Sound folds are one and the same side."""
        self.proposed, self.recommended = proposed, recommended
        self.sides = list(dict.fromkeys(side for side in (proposed, recommended) if side))
        self.setups = [side.facts for side in reversed(self.sides)]
        self.pools = len(self.sides) > 1 and are_pooled(self.sides[0].scheme.model, self.setups)
        for side in self.sides if self.pools else ():
            side.scheme.pools = True
        self.blocks = independent_blocks(self.setups)
        self.fitter = Fitter(measuring, self.blocks.numbers)
        self.rows = self.setups[0].data.rows
        self.plan = Plan(np.ones(self.rows, dtype=bool), max(len(s.scheme.folds) for s in self.sides), 1)
        self.sampled_by = ""
        self.search: Scheme | None = None  # the search, fitted on all rows
        self.repeats_cut = False

    @property
    def controlled(self) -> list[Side]:
        """The sides whose folds follow some structure. Permuting it changes nothing for the others."""
        if (
            not (self.proposed and self.recommended)
            or self.proposed.facts.folds is self.recommended.facts.folds
            or self.recommended.left_out  # the whole difference is then the inflation
        ):
            return []
        return [side for side in self.sides if not is_blind(side.facts)]

    @property
    def sampled_blocks(self) -> Array:
        numbers = self.blocks.numbers[self.plan.sample]
        return np.flatnonzero(np.bincount(numbers[numbers >= 0]))

    def run(self) -> None:
        with self.fitter.working():
            borrowed = self._proposed_is_a_control()
            to_control = [] if borrowed else self.controlled
            model = self.sides[0].scheme.model
            if self.proposed and is_search(model.estimator):
                everything = np.arange(self.rows)
                fold = Fold(1, everything, everything)
                self.search = Scheme("the search on all rows", model, [fold], resampled=False)
            schemes = [side.scheme for side in self.sides] + ([self.search] if self.search else [])
            keys, self.sampled_by = sampling_keys(self.setups)
            self.plan = make_plan(self.fitter, schemes + [side.scheme for side in to_control], keys)
            whole = self.plan.sample.all() and all(len(s.folds) <= self.plan.most_folds for s in schemes)
            for scheme in schemes:
                scheme.folds = self.plan.cut(scheme.folds)
            if borrowed and self.proposed and self.recommended:
                self.recommended.controls.append(self.proposed.scheme)
            repeats = list(self._repeats())
            self.repeats_cut = bool(repeats)
            repeats = repeats if whole else []
            later = [*to_control, *(side for side, _, _ in repeats)]
            self.fitter.expect(sum(len(s.folds) for s in [*schemes, *(side.scheme for side in later)]))
            self.fitter.run(*schemes)
            if not any(side.scheme.failure for side in self.sides):
                self.fitter.run(*(self._add(side, 0, True) for side in to_control))
                done = all(self._repeat(*repeat) for repeat in repeats)
                self.repeats_cut &= not (whole and done)

    def _proposed_is_a_control(self) -> bool:
        """Random folds of the recommended sizes are already a draw of the control."""
        if not self.proposed or self.controlled != [self.recommended]:
            return False
        ours, theirs = (
            np.mean([(len(fold.train), len(fold.test)) for fold in side.scheme.folds], axis=0)
            for side in self.sides
        )
        return bool(np.allclose(ours, theirs, rtol=0.02))

    def _repeats(self) -> Iterator[tuple[Side, int, bool]]:
        """Yield each further round's side, seed and whether it is a control. More rows need fewer."""
        small, medium = self.rows <= 2000 and not self.search, self.rows <= 20_000 and not self.search
        for seed in (1, 2) if medium else ():
            yield from ((side, seed, True) for side in self.controlled)
        most = 50 if small else 20 if medium else 15
        for seed in range(1, most):
            for side in self.sides:
                folds = len(side.scheme.folds)
                # The luck of folds that should be given up matters little, unless luck is their fault.
                fits = most if side is self.recommended or folds == 1 else min(most, 20)
                if seed < max(math.ceil(fits / folds), 3) and _can_reshuffle(side, self):
                    yield side, seed, False

    def _repeat(self, side: Side, seed: int, is_control: bool) -> bool:
        seconds = sum(fit.all_seconds for fit in side.scheme.done) / self.fitter.workers**0.8
        if self.fitter.spent + 1.2 * seconds > _FOR_REPEATS * self.fitter.measuring.budget:
            return False
        self.fitter.run(self._add(side, seed, is_control))
        return True

    def _add(self, side: Side, seed: int, is_control: bool) -> Scheme:
        entity = None if is_control else held_out(side.facts)
        folds = permuted(side.facts, side.scheme.folds, self.plan.sample, seed, entity)
        # A control asks what the user's own model would score if the structure were not there.
        model = (self.sides[0] if is_control else side).scheme.model
        name = "the control" if is_control else "a reshuffle"
        scheme = Scheme(name, model, folds, resampled=is_control, pools=self.pools)
        (side.controls if is_control else side.reshuffles).append(scheme)
        return scheme


def _can_reshuffle(side: Side, experiment: Experiment) -> bool:
    """Whether other draws of the same kind of folds exist, and would be a fair picture of this one."""
    facts, entity = side.facts, held_out(side.facts)
    if facts.folds.is_fixed or facts.holds_out_places:  # dealt at random, they would be other folds
        return False
    if facts.is_forward or facts.folds.is_exhaustive or (entity and entity.count <= facts.folds.total):
        return False
    # Faulty folds that follow the file order owe their score to that order, which a reshuffle loses.
    return side is experiment.recommended or is_blind(facts) or bool(entity) or facts.folds.total == 1


def score_models(
    facts: Facts, models: list[Model], measuring: Measuring, pools: bool = False
) -> tuple[list[Scheme], Experiment]:
    """Score several models on the same folds and the same rows, within the budget, with no controls."""
    schemes = [Scheme("the proposed folds", model, facts.folds.usable, pools=pools) for model in models]
    experiment = Experiment(Side(facts, schemes[0]), None, measuring)
    with experiment.fitter.working():
        keys, experiment.sampled_by = sampling_keys([facts])
        experiment.plan = make_plan(experiment.fitter, schemes, keys)
        schemes = [replace(scheme, folds=experiment.plan.cut(scheme.folds)) for scheme in schemes]
        experiment.fitter.expect(sum(len(scheme.folds) for scheme in schemes))
        experiment.fitter.run(*schemes)
    return schemes, experiment
