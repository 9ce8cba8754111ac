"""Where the stations are, as longitude and latitude in degrees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..feedback import Feedback
from ..tables.records import Records
from ..tables.values import numbers
from ..wording import listed
from .columns import STATION, required_column, spellings, station_codes
from .traces import Holding

Place = tuple[float, float]


def locate(
    holdings: Sequence[Holding], table: Records | None, feedback: Feedback
) -> dict[str, Place]:
    """By station: from the table, or else from SAC headers."""
    places = {each.station: each.place for each in holdings if each.place}
    stations = sorted({each.station for each in holdings})
    if table is not None:
        rows = _listed_places(table, feedback)
        for station in stations:
            found = next((rows[key] for key in spellings(station.upper()) if key in rows), [])
            if not found and "." not in station:
                ends = tuple(f".{key}" for key in spellings(station.upper()))
                found = [place for key, own in rows.items() if key.endswith(ends) for place in own]
            # A station has a row for each channel or epoch, and those lie close together.
            if found and np.ptp(found, axis=0).max() > 0.01:
                raise InputError(
                    f'"{table.name}" puts {station} in several places. Keep one row for it, or add '
                    'a field "network".'
                )
            places |= {station: found[-1]} if found else {}
        if not places:
            raise InputError(f'"{table.name}" locates none of the stations: {listed(stations, 8)}.')
    if places and (lost := [each for each in stations if each not in places]):
        feedback.warn(f"Without coordinates, and so not on the map: {listed(lost, 8)}.")
    return places


def _listed_places(table: Records, feedback: Feedback) -> dict[str, list[Place]]:
    names = station_codes(table, required_column(table, (*STATION, "name", "id")))
    fields = [
        required_column(table, each)
        for each in (("longitude", "lon", "long", "lng", "x"), ("latitude", "lat", "y"))
    ]
    east, north = (numbers(field, table.columns[field], feedback).tolist() for field in fields)
    places = defaultdict(list)
    for name, x, y in zip(names, east, north, strict=True):
        if abs(x) > 360 or abs(y) > 90:
            raise InputError(
                f'"{table.name}" puts {name} at {x:g}, {y:g}, which are not longitude and latitude '
                "in degrees."
            )
        if np.isfinite(x + y):
            places[name.strip().upper()].append((x - 360 * (x > 180), y))
    return places
