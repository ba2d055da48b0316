"""Turns a candidate's signs into a probability, with the trained weights of rules/weights.toml."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import special

from cvaudit.knowledge.tables import table

Signs = dict[str, Any]  # numbers and truth values
LIKELY, POSSIBLE = 0.5, 0.25  # a warning, and a note that asks
_MOST_REASONS = 3


class Candidate:
    """Something that may tie rows together. Its `kind` names a table of weights, and one of phrases."""

    kind: str

    @cached_property
    def signs(self) -> Signs:
        raise NotImplementedError

    @property
    def details(self) -> dict[str, object]:
        """What the phrases of rules/signs.toml may quote: names and counts, but never a cell."""
        return {}

    def contributions(self, kind: str) -> Signs:
        signs = self.signs | {"bias": 1.0}
        return {
            sign: weight * float(np.nan_to_num(signs[sign]))
            for sign, weight in table("weights")[kind].items()
        }

    @cached_property
    def score(self) -> float:
        """The logarithm of the odds."""
        return float(sum(self.contributions(self.kind).values()))

    @property
    def probability(self) -> float:
        return float(special.expit(self.score))

    @property
    def is_likely(self) -> bool:
        return self.probability >= LIKELY

    @property
    def evidence(self) -> str:
        """The largest contributions, in words."""
        parts, phrases = self.contributions(self.kind), table("signs")[self.kind]
        ranked = sorted(parts.keys() & phrases.keys(), key=lambda sign: (-parts[sign], sign))
        telling = [sign for sign in ranked[:_MOST_REASONS] if parts[sign] > parts[ranked[0]] / 5]
        return "; ".join(
            dict.fromkeys(phrases[sign].format_map(self.details) for sign in telling or ranked[:1])
        )


C = TypeVar("C", bound=Candidate)


def ranked(candidates: Iterable[C]) -> list[C]:
    """Return those that are at least possible, the likeliest first."""
    return sorted((c for c in candidates if c.probability >= POSSIBLE), key=lambda c: -c.score)
