"""Which columns are coordinates, by their names."""

import re
from collections.abc import Iterable, Sequence

_AXES = {
    **dict.fromkeys(("lat", "latitude", "lati"), "latitude"),
    **dict.fromkeys(("lon", "long", "lng", "longitude", "longi"), "longitude"),
    "easting": "x",
    "northing": "y",
}
_PROJECTED = {"coord", "coords", "coordinate", "utm", "geo", "gps"}  # an x or y alone is any feature


def _axis(name: object) -> tuple[tuple[str, ...], str]:
    """Split "pickup_lat" into ("pickup",) and "latitude"; the second is empty for any other name."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name))]
    known = _AXES | ({"x": "x", "y": "y"} if _PROJECTED.intersection(words) else {})
    axes = [known[word] for word in words if word in known]
    return tuple(word for word in words if word not in known), axes[0] if len(axes) == 1 else ""


def coordinate_pairs(names: Iterable[str]) -> list[list[str]]:
    """Return the pairs of names that differ only in the axis, as pickup_lat and pickup_lon do."""
    by_axis = {_axis(name): name for name in names}
    partners = {"latitude": "longitude", "x": "y"}
    return [
        [name, by_axis[rest, partners[axis]]]
        for (rest, axis), name in by_axis.items()
        if (rest, partners.get(axis)) in by_axis
    ]


def latitude_at(names: Sequence[object]) -> int | None:
    """Return which of two names is the latitude, if the other is the longitude."""
    axes = [_axis(name)[1] for name in names]
    return axes.index("latitude") if sorted(axes) == ["latitude", "longitude"] else None
