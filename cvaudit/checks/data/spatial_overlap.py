import numpy as np

from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.data import Dataset, Facts
from cvaudit.data.places import MUCH_FURTHER, Places
from cvaudit.infer.places import matching_splitter
from cvaudit.model import Finding, NotApplicable, NotChecked, Severity


def check(facts: Facts) -> Results:
    data, places = facts.data, facts.places
    if "coords" in facts.structure.waived:
        yield NotApplicable(f"{data.option('coords')} says that places do not matter.")
    elif places is None:
        yield facts.structure.doubt() or NotApplicable("No coordinates were declared, and none are named so.")
    elif (found := facts.validation_distance) is None:
        yield NotChecked("No fold has places on both sides.") if facts.folds.usable else NO_FOLDS
    elif places.wanted > MUCH_FURTHER * found:
        yield _too_near(facts, places, found)


def _too_near(facts: Facts, places: Places, found: float) -> Finding:
    data = facts.data
    others = "the test rows" if places.like_test else "the places in the area that the rows cover"
    message = (
        f"Half of the validation rows lie within {places.spell(found)} of a training row"
        if found
        else "Most validation rows lie at the very place of a training row"
    ) + f", but half of {others} are over {places.spell(places.wanted)} from any ({places.name})."
    fix = "Validate as far from training as the model will predict, as SpatialSplit does."
    severity: Severity = "error" if places.declared else "warning"
    if places.is_guess:
        message += " The rows come in clusters." if places.are_clustered else ""
        fix += (
            f" Confirm it with {data.option('coords', places.name)}; if the model will only predict beside"
            f" these rows, say so with {data.option('coords')}."
        )
        # Forward folds over the same places answer a fair question.
        severity = "warning" if places.are_clustered and not facts.goes_forward else "note"
    # Matching takes long on many places, and there it always beats folds that mix neighbours.
    is_plain = len(places.sites.points) > 20_000 and not facts.holds_out_places
    is_fixable = severity == "note" or is_plain or data.once(_furthest, places) > 1.5 * found
    if not is_fixable:
        severity, fix = "note", "No folds of these rows reach that far, so expect a worse score there."
    return Finding(
        "spatial-overlap",
        severity,
        message,
        fix,
        places.columns,
        {
            "validation_distance": found,
            "prediction_distance": places.wanted,
            "unit": "km" if places.sites.degrees else None,
        },
        subject=places.subject,
        covers=("clusters",),
        fixable_by_splitter=is_fixable,
    )


def _furthest(data: Dataset, places: Places) -> float:
    """Return the median distance in the folds that match best."""
    folds = matching_splitter(places).split(places.coordinates)
    return float(np.median(places.sites.validation_distances(folds)))
