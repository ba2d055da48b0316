"""Candidates for rows that are independent of each other."""

from collections.abc import Iterator

from cvaudit.data import Dataset, Facts, Target
from cvaudit.data.classes import rarest_support
from cvaudit.recommend.snippet import Candidate
from cvaudit.words import count

_SEEDED = "shuffle=True, random_state=0"
_RAREST_LABEL = """\
labels = pd.DataFrame(y.toarray() if hasattr(y, "toarray") else np.asarray(y))
rarity = labels.apply(lambda label: label.map(label.value_counts())).to_numpy()
strata = rarity.argmin(axis=1) + rarity.shape[1] * rarity.min(axis=1)  # each row's rarest label"""


def mixed_candidates(facts: Facts, wanted: int, uneven: bool) -> Iterator[Candidate]:
    """`uneven` says that the audit found the folds to differ in a continuous target."""
    data, target = facts.data, facts.data.target
    seed = getattr(facts.folds.cv, "random_state", None)
    seeded = f"shuffle=True, random_state={seed}" if type(seed) is int else _SEEDED
    if target is not None and target.is_classes:
        yield from _stratified(target, wanted, rarest_support(facts) or wanted, seeded)
        return
    folds = min(wanted, max(data.rows // 2, 2))
    if uneven and data.rows >= 2 * folds:
        yield quantile_strata(data, folds)
    call = f"KFold(n_splits={folds}, {seeded})"
    yield Candidate(call, "Shuffled folds mix the rows, and the seed makes them repeatable.", f"cv = {call}")


def quantile_strata(data: Dataset, folds: int) -> Candidate:
    bins = min(10, data.rows // folds)
    return Candidate(
        f"StratifiedKFold(n_splits={folds}, {_SEEDED}) on {bins} quantile bins",
        "Quantile bins of the target give every fold the same range of values.",
        'ranks = pd.DataFrame(np.asarray(y)).iloc[:, 0].rank(method="first")\n'
        f"strata = pd.qcut(ranks, {bins}, labels=False)\n"
        f"cv = list(StratifiedKFold(n_splits={folds}, {_SEEDED}).split(X, strata))",
    )


def _stratified(target: Target, wanted: int, rarest: int, seeded: str) -> Iterator[Candidate]:
    most = max(min(wanted, rarest), 2)
    limit = (
        f" The rarest class has {count(rarest, 'row')}, which allows {most} folds." if most < wanted else ""
    )
    if target.kind != "multilabel":
        call = f"StratifiedKFold(n_splits={most}, {seeded})"
        yield Candidate(
            call, f"Shuffled, stratified folds each hold every class in its share.{limit}", f"cv = {call}"
        )
        return
    for folds in range(most, 1, -1):
        call = f"StratifiedKFold(n_splits={folds}, {seeded})"
        yield Candidate(
            f"{call} on each row's rarest label",
            f"Stratifying on each row's rarest label puts every label in all {folds} folds.{limit}",
            f"{_RAREST_LABEL}\ncv = list({call}.split(X, strata))",
        )
