"""Rows that have a place in space, such as desurveyed intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.columns import cell_texts
from ..formats.vector import Vector
from ..grid import GEOGRAPHIC
from ..tables.hole_fields import LONGITUDE, position_fields, signed_numbers
from ..tables.records import Records
from ..wording import counted, quoted


@dataclass(frozen=True)
class PlacedRows:
    """A table or, with (3, rows) of `geometry`, a layer of points, whose Z may be NaN.

    An empty `crs` is that of the model which they are set beside.
    """

    records: Records
    geometry: Floats | None = None
    crs: str = ""

    def points(self, feedback: Feedback) -> Floats:
        """Return (3, rows) of easting, northing and elevation: the geometry's, or from fields."""
        records, geometry = self.records, self.geometry
        # KML and some shapefiles give flat points a Z of 0.
        drawn = 0 if geometry is None else 3 if np.nan_to_num(geometry[2]).any() else 2
        fields = position_fields(records.columns)[drawn:]
        if not all(fields):
            raise InputError(
                f'"{records.name}" needs points with a Z, or fields x, y and z. For drill holes, '
                'run "Desurvey drill holes" (desurvey) first.'
            )
        read = [signed_numbers(records, name, feedback) for name in fields]
        return np.array([*(() if geometry is None else geometry[:drawn]), *read])


def station_points(records: Records, feedback: Feedback) -> Vector:
    """Return the rows of a table as points. Longitudes and latitudes are taken as WGS 84."""
    fields = position_fields(records.columns)[:2]
    if not all(fields):
        raise InputError(
            f'"{records.name}" has no shapes, and no fields of coordinates such as "Easting" and '
            '"Northing", or "Longitude" and "Latitude".'
        )
    feedback.note(f'The places in "{records.name}" are {quoted(fields)}.')
    places = np.column_stack([signed_numbers(records, name, feedback) for name in fields])
    rows = np.flatnonzero(np.isfinite(places).all(axis=1)).tolist()
    if lost := len(records) - len(rows):
        feedback.warn(f"Left out {counted(lost, 'row')} with a blank coordinate.")
    texts = {name: cell_texts(cells) for name, cells in records.columns.items()}
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": places[row].tolist()},
            "properties": {name: cells[row] for name, cells in texts.items()},
        }
        for row in rows
    ]
    return Vector(features, GEOGRAPHIC if LONGITUDE.find(fields) else "", records.files)
