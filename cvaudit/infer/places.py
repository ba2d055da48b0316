"""Finds the rows' places by their names, and the places to be predicted in the test rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.data import Dataset, Entity, Structure
from cvaudit.data.place_names import coordinate_pairs
from cvaudit.data.places import Places, build_places
from cvaudit.data.table import literal
from cvaudit.errors import InputError
from cvaudit.model import Statement
from cvaudit.splitters import SpatialSplit

_FEWEST_INFERRED = 30  # sites


def with_places(data: Dataset, structure: Structure) -> Structure:
    declared = next(iter(structure.of(Places)), None)
    if not (places := declared or (None if "coords" in structure.waived else _named(data))):
        return structure
    places = _with_test(data, places)
    where = (
        "those of the test rows" if places.like_test else "spread evenly over the area that the rows cover"
    )
    how = "along great circles" if places.sites.degrees else "on a plane"
    text = f"Places are in {places.name}, with distances {how}. The places to be predicted are {where}."
    structure = structure.swapping(declared, places)
    for entity in structure.entities if places.rule_out_shuffling else ():
        if entity.kind == "hidden" and _are_neighbourhoods(entity, places):
            structure = structure.swapping(entity, None)
    if places.rule_out_shuffling and (time := structure.time) and time.is_guess and not time.columns:
        structure = structure.swapping(time, None)  # rows that are stored place by place pass for a series
    return structure.stating(Statement("declared" if declared else "inferred", text))


def _named(data: Dataset) -> Places | None:
    targets = data.target.columns if data.target else ()
    for names in coordinate_pairs(
        n for n in data.table.names if n in data.table.number_names and n not in targets
    ):
        with suppress(InputError):
            places = build_places(data.table, names, "they are named as coordinates")
            if len(places.sites.points) >= _FEWEST_INFERRED and places.sites.known.mean() > 0.5:
                return places
    return None


def _with_test(data: Dataset, places: Places) -> Places:
    if data.test is None or not data.test.number_names.issuperset(places.columns):
        return places
    if not np.isfinite(test := data.test.numbers(places.columns)).all(axis=1).any():
        return places
    code = f"{data.test_load}[{literal(places.columns)}]"
    shown = replace(places, test=test, test_code=code, like_test=True)
    # The user's own test part may be too near, which is its audit's finding.
    return places if data.test_is_own and shown.wanted < places.wanted else shown


def _are_neighbourhoods(entity: Entity, places: Places) -> bool:
    """Whether these groups are rows that lie together. Then the places are the better account of them."""
    if set(places.columns) <= set(entity.compared):
        return True
    sites = places.sites
    points = pd.DataFrame(sites.flattened(sites.points)[sites.codes[sites.known]])
    within = points - points.groupby(entity.codes[sites.known]).transform("median")
    return bool(
        within.abs().sum(axis=1).median() < 0.1 * (points - points.median()).abs().sum(axis=1).median()
    )


def matching_splitter(places: Places) -> SpatialSplit:
    return SpatialSplit(coords=places.coordinates, predict_at=places.test, degrees=places.sites.degrees)


def splitter_arguments(places: Places, coords: str, predict_at: str) -> str:
    test = f", predict_at={predict_at}" if places.test is not None else ""
    return f"coords={coords}{test}{', degrees=True' if places.sites.degrees else ''}"


def regions(data: Dataset, places: Places) -> Entity:
    """Return the clusters that SpatialSplit holds out, as groups. Call it through `data.once`."""
    arguments = splitter_arguments(places, places.code, places.test_code)
    code = f"cvaudit.splitters.SpatialSplit({arguments}).regions(X)"
    codes = matching_splitter(places).regions(places.coordinates)
    return Entity(
        name="region", columns=[], codes=codes, code=code, evidence="they lie together", kind="hidden"
    )
