"""Fits the weights. Each table chooses one of its candidates, or none: a conditional logit."""

import numpy as np
from scipy import sparse

from examples import Choice

Weights = dict[str, dict[str, float]]
KINDS = ("entity", "time", "order", "series", "traits", "clusters")
_PENALTY = 0.3  # on the square of each weight
# These two read the same signs of a sequence, and each is better without the other's.
_SHARED = {
    "order": "wanders breadth target_persistence autocorrelation season cycles growing alike sorted"
    " class_blocks jumps measured",
    "series": "persistence wanders slant restarts trend close alike_far class_blocks jumps resets bursts",
}
_HEADER = """\
# The weights of the scorer. docs/inference.md explains them; benchmarks/inference writes this file.
# A candidate's signs, times these, plus the bias, are the logarithm of its odds.
"""


def train(
    choices: list[Choice], without: tuple[str, str] | None = None, kinds: tuple[str, ...] = KINDS
) -> Weights:
    """`without` is a kind and a sign to leave out. Nothing here is random."""
    weights = {}
    for kind in kinds:
        own = [choice for choice in choices if choice.kind == kind and choice.signs]
        names = [name for name in sign_names(kind, own) if (kind, name) != without]
        weights[kind] = dict(zip([*names, "bias"], _fit(own, names).round(2).tolist(), strict=True))
    return weights


def sign_names(kind: str, choices: list[Choice]) -> list[str]:
    return _SHARED.get(kind, "").split() or list(
        next(c.signs[0] for c in choices if c.kind == kind and c.signs)
    )


def as_toml(weights: Weights) -> str:
    tables = (
        f"\n[{kind}]\n"
        + "".join(f"{name} = {own[name] + 0.0}\n" for name in sorted(own, key=lambda n: -own[n]))
        for kind, own in weights.items()
    )
    return _HEADER + "".join(tables)


def _count(choice: Choice) -> float:
    """A variant repeats much of its table, and a false warning costs more than a miss."""
    if choice.case.variant != "published":
        return 0.6
    # Forward folds keep blocks apart too, but blocks would train a series on its future.
    return 3.0 if choice.case.kind == ("temporal" if choice.kind == "series" else "independent") else 1.0


class _Choices:
    def __init__(self, choices: list[Choice], names: list[str]) -> None:
        rows = [[*(signs[name] for name in names), 1] for choice in choices for signs in choice.signs]
        self.signs = np.nan_to_num(np.array(rows, dtype=float))
        self.right = np.array([right for choice in choices for right in choice.right])
        self.table = np.repeat(np.arange(len(choices)), [len(choice.signs) for choice in choices])
        self.by_table = sparse.csr_array((np.ones(len(self.table)), (self.table, np.arange(len(self.table)))))
        self.is_silent = np.array([not any(choice.right) for choice in choices])
        self.counts = np.array([_count(choice) for choice in choices])

    def shares(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the log loss, and each candidate's share of all the odds and of the right ones' odds."""
        odds = np.exp((self.signs @ weights).clip(-40, 40))
        total, right = 1 + self.by_table @ odds, self.is_silent + self.by_table @ (odds * self.right)
        return (
            self.counts @ np.log(total / right),
            odds / total[self.table],
            odds * self.right / right[self.table],
        )


def loss(choices: list[Choice], weights: dict[str, float]) -> float:
    own = [choice for choice in choices if choice.signs]
    return _Choices(own, list(weights)[:-1]).shares(np.array(list(weights.values())))[0]


def _fit(choices: list[Choice], names: list[str]) -> np.ndarray:
    """Newton's method, with steps halved until they help."""
    data, weights = _Choices(choices, names), np.zeros(len(names) + 1)
    penalty, counts = np.r_[np.full(len(names), _PENALTY), 0.01], data.counts[data.table]

    def cost(weights: np.ndarray) -> float:
        return data.shares(weights)[0] + penalty @ weights**2 / 2

    for _ in range(200):
        _, share, right = data.shares(weights)
        slope = data.signs.T @ (counts * (share - right)) + penalty * weights
        means = data.by_table @ (data.signs * share[:, None])
        curve = (data.signs.T * counts * share) @ data.signs - (means.T * data.counts) @ means
        step, before = np.linalg.solve(curve + np.diag(penalty), slope), cost(weights)
        while cost(weights - step) > before and np.abs(step).max() > 1e-6:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-3:
            break
    return weights
