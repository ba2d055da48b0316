"""Where the rows lie, and how far from them the model will be asked to predict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvaudit.data.geometry import Sites, are_degrees
from cvaudit.data.place_names import latitude_at
from cvaudit.data.structure import Dependence
from cvaudit.data.table import Array, Table, literal
from cvaudit.errors import InputError
from cvaudit.words import figure

MUCH_FURTHER = 2  # times, between two median distances
_CLUSTERED = 3  # an even sample has about 1, and that of a ragged area under 2
FEWEST_SITES = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Places(Dependence):
    coordinates: Array  # on the globe, latitude first
    sites: Sites
    test: Array | None = None  # the coordinates to be predicted; without them, the area that is covered
    test_code: str = ""

    @cached_property
    def wanted(self) -> float:
        """The median distance from a place to be predicted to the nearest row."""
        return float(np.median(self.sites.distances(self.sites.targets(self.test))))

    @cached_property
    def spacing(self) -> float:
        return float(np.median(self.sites.spacing))

    @property
    def are_clustered(self) -> bool:
        return self.test is None and self.wanted >= _CLUSTERED * self.spacing

    @cached_property
    def rule_out_shuffling(self) -> bool:
        """Whether it is settled that a row's nearest neighbour is too near to stand for those places."""
        share_a_site = len(self.sites.points) < 0.7 * np.count_nonzero(self.sites.known)
        is_far = self.wanted > MUCH_FURTHER * (0 if share_a_site else self.spacing)
        return is_far and (self.are_clustered or not self.is_guess)

    def spell(self, distance: float) -> str:
        rounded = float(f"{distance:.2g}")
        if not self.sites.degrees:
            return f"{figure(rounded)} units"
        return f"{figure(rounded)} km" if rounded >= 1 else f"{figure(rounded * 1000)} m"


def build_places(table: Table, names: list[str], evidence: str = "") -> Places:
    """Return the places in two columns. They are on the globe if named latitude and longitude."""
    if len(set(names)) != 2 or len(names) != 2:
        raise InputError("Coordinates are two columns, such as lat+lon or x+y.")
    if texts := [name for name in names if name not in table.number_names]:
        raise InputError(f"The coordinate {texts[0]!r} is not a number. Give decimal degrees, or metres.")
    names = names[::-1] if (latitude := latitude_at(names)) else names
    coordinates = table.numbers(names)
    if latitude is not None and not are_degrees(coordinates):
        # A few values such as -999 stand for no place. Many mean another unit.
        is_off = np.abs(coordinates) > [90, 360]
        coordinates = np.where(is_off, np.nan, coordinates) if is_off.mean() < 0.1 else coordinates
    sites = Sites(coordinates, latitude is not None and are_degrees(coordinates))
    if len(sites.points) < FEWEST_SITES:
        raise InputError(
            f"{'+'.join(names)} has under {FEWEST_SITES} distinct places. Declare them as groups."
        )
    parts = [table[name].code for name in names]
    plain = parts == [f"df[{literal(name)}]" for name in names]
    code = f"df[{literal(names)}]" if plain else f"np.column_stack([{', '.join(parts)}])"
    if (np.isnan(coordinates) != np.isnan(table.numbers(names))).any():
        code = f"pd.DataFrame({code}).where(lambda d: d.abs() <= [90, 360])"
    return Places(
        name="+".join(names),
        columns=names,
        code=code,
        known=None if sites.known.all() else sites.known,
        evidence=evidence,
        coordinates=coordinates,
        sites=sites,
    )
