"""Reduces the rows and folds to the few numbers that the report draws."""

from collections.abc import Iterator
from contextlib import contextmanager

from cvaudit.data import Facts
from cvaudit.model import Finding
from cvaudit.report.pictures.fingerprint import fingerprint
from cvaudit.report.pictures.fold_map import fold_map
from cvaudit.report.pictures.part_matrix import part_matrix, shared_with_test
from cvaudit.report.pictures.place_map import place_map
from cvaudit.report.pictures.proofs import proof
from cvaudit.report.pictures.result import Pictures

# With the map, this many pictures keep one audit's page small.
_MOST_PROOFS = 8


def tabulate(proposed: Facts, findings: list[Finding]) -> Pictures:
    """Return only what the text and the JSON show as well."""
    pictures = Pictures(shared_with_test=list(shared_with_test(proposed)))
    if proposed.folds.usable:
        with _isolated(pictures):
            pictures.parts = proposed.data.parts and part_matrix(proposed, proposed.data.parts, findings)
    return pictures


def draw(proposed: Facts, recommended: Facts | None, findings: list[Finding]) -> Pictures:
    if recommended and recommended.folds is proposed.folds:
        recommended = None
    pictures = tabulate(proposed, findings)
    with _isolated(pictures):
        pictures.fingerprint = fingerprint(proposed.data)
    if proposed.folds.usable:
        with _isolated(pictures):
            pictures.folds = fold_map(proposed, recommended, findings)
        with _isolated(pictures):
            pictures.places = place_map(proposed.places, proposed, recommended) if proposed.places else None
    for finding in findings:
        with _isolated(pictures):
            if len(pictures.proofs) < _MOST_PROOFS and (found := proof(finding, proposed, recommended)):
                pictures.proofs[finding.rule, finding.subject] = found
    return pictures


@contextmanager
def _isolated(pictures: Pictures) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a picture must not cost the audit; the page says that one is missing
        pictures.failure = type(error).__name__
