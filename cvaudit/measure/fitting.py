"""Scores models on folds through joblib: within the budget, and no model twice on one fold."""

import hashlib
import math
import signal
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import joblib
import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from cvaudit.data import Array, Fold
from cvaudit.errors import confide
from cvaudit.estimators.folds import undisturbed
from cvaudit.measure.result import Measuring
from cvaudit.measure.scoring import Fit, Model, fit_and_score
from cvaudit.measure.windows import variation
from cvaudit.progress import Task, progress

_LAST_CALL = 0.95  # of the budget; the rest is for the sums


class OutOfTime(BaseException):
    """No Exception, so that a search does not take it for one candidate's failure."""


@dataclass(eq=False)
class Scheme:
    """One model on one set of folds, and the fits that have been made so far."""

    name: str
    model: Model
    folds: list[Fold]
    keeps_predictions: bool = False
    resampled: bool = True  # also scored without each block
    pools: bool = False  # its folds are scored together; see `windows`
    fits: dict[int, Fit] = field(default_factory=dict)  # by position in `folds`
    failure: str = ""

    @property
    def is_complete(self) -> bool:
        return len(self.fits) == len(self.folds) > 0

    @property
    def done(self) -> list[Fit]:
        return [] if self.failure else [fit for _, fit in sorted(self.fits.items())]

    @property
    def scores(self) -> list[float]:
        return [fit.score for fit in self.done]

    @property
    def mean(self) -> float | None:
        """Over the folds where the metric is defined."""
        defined = [score for score in self.scores if math.isfinite(score)]
        return float(np.mean(defined)) if defined else None

    @property
    def scored(self) -> list[tuple[Fold, Fit]]:
        fits = [] if self.failure else sorted(self.fits.items())
        return [(self.folds[at], fit) for at, fit in fits if math.isfinite(fit.score)]

    @property
    def score(self) -> float | None:
        """The mean, or what the folds score together."""
        weights = [variation(self.model, fold.test) for fold, _ in self.scored] if self.pools else []
        if not any(weights):
            return self.mean
        return float(np.average([fit.score for _, fit in self.scored], weights=weights))


class Fitter:
    def __init__(self, measuring: Measuring, blocks: Array) -> None:
        """`blocks` numbers each row's block of independent rows; -1 is in none."""
        self.measuring, self.blocks = measuring, blocks
        self.start = time.monotonic()
        self.stopped: BaseException | None = None  # OutOfTime or KeyboardInterrupt
        self._total_blocks = int(blocks.max()) + 1
        self._fits: dict[tuple[Model, bytes], Fit] = {}
        self._progress = Task("")
        self._has_failed = False

    @property
    def count(self) -> int:
        return len(self._fits)

    @property
    def spent(self) -> float:
        return time.monotonic() - self.start

    @property
    def left(self) -> float:
        return self.measuring.budget * _LAST_CALL - self.spent

    @property
    def workers(self) -> int:
        backend, configured = joblib.parallel.get_active_backend()
        asked = joblib.effective_n_jobs(self.measuring.jobs or configured)
        return int(asked if "Dask" in type(backend).__name__ else min(asked, joblib.cpu_count()))

    @contextmanager
    def working(self) -> Iterator[None]:
        """End the block, and note why, at Ctrl-C or when the time is up."""
        try:
            with undisturbed(), _alarm(self.left), ExitStack() as self._shown:
                yield
        except (OutOfTime, KeyboardInterrupt) as stop:
            self.stopped = stop

    def expect(self, fits: int) -> None:
        """Show the progress of this many more fits."""
        self._progress = self._shown.enter_context(progress("fitting", fits))

    def run(self, *schemes: Scheme) -> None:
        """Fit the schemes a fold of each in turn, so that all have some scores if time runs out."""
        waiting: dict[tuple[Model, bytes], list[tuple[Scheme, int]]] = {}
        turns = zip_longest(*([(scheme, at) for at in range(len(scheme.folds))] for scheme in schemes))
        for scheme, position in (entry for turn in turns for entry in turn if entry):
            key = scheme.model, _fingerprint(scheme.folds[position])
            if key in self._fits:
                self._record(scheme, position, self._fits[key])
            else:
                waiting.setdefault(key, []).append((scheme, position))
        sent = []

        def tasks() -> Iterator[Any]:
            for key, askers in waiting.items():
                if any(not scheme.failure for scheme, _ in askers):
                    sent.append(key)
                    yield self._task(*askers[0])

        if waiting and self.left <= 0:
            raise OutOfTime
        results = self._parallel()(tasks()) if waiting else []
        try:
            for number, fit in enumerate(results):
                self._fits[sent[number]] = fit
                for scheme, position in waiting[sent[number]]:
                    self._record(scheme, position, fit)
                if self.left <= 0 and number + 1 < len(waiting):
                    raise OutOfTime
        finally:
            if isinstance(results, Generator):
                results.close()  # which stops the workers

    def _parallel(self) -> Any:
        asked, backend = self.measuring, joblib.parallel.get_active_backend()[0]
        return Parallel(
            n_jobs=asked.jobs,
            verbose=asked.verbose,
            pre_dispatch=asked.pre_dispatch,
            return_as="generator" if backend.supports_return_generator else "list",
        )

    def _task(self, scheme: Scheme, position: int) -> Any:
        fold, raises = scheme.folds[position], self.measuring.error_score == "raise"
        blocks = self.blocks[fold.test if scheme.resampled else []]
        return delayed(fit_and_score)(
            scheme.model, fold, blocks, self._total_blocks, scheme.keeps_predictions, raises
        )

    def _record(self, scheme: Scheme, position: int, fit: Fit) -> None:
        self._progress.done += 1
        if fit.error and not self._has_failed:
            self._has_failed = True
            confide(fit.error_text)
        if not fit.error:
            scheme.fits[position] = fit
        elif not math.isnan(stand_in := float(self.measuring.error_score)):
            scheme.fits[position] = Fit(stand_in, np.full(self._total_blocks, stand_in), error=fit.error)
        elif not scheme.failure:
            scheme.failure = f"fold {scheme.folds[position].number} of {scheme.name} ({fit.error})"


def _fingerprint(fold: Fold) -> bytes:
    digest = hashlib.blake2b(str(len(fold.train)).encode())
    for side in (fold.train, fold.test):
        digest.update(np.sort(side, kind="stable").astype(np.int64, copy=False).data)
    return digest.digest()


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Raise OutOfTime even within a fit, where the timer signal is there and free."""
    can = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if not can or signal.getitimer(signal.ITIMER_REAL)[0] or not 0 < seconds < 1e8:
        yield
        return

    def ring(*_: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.05))  # not before the block has begun
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if before is None else before)
