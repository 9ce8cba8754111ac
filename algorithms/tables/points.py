"""A layer's rows with their points."""

from __future__ import annotations

import numpy as np
from qgis.core import QgsFeatureRequest

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.holes.points import PlacedRows
from ..inputs import all_features, wkt
from .features import Features, read_all_records


def read_placed_rows(features: Features, feedback: Feedback) -> PlacedRows:
    """Read every field and, unless the layer is a plain table, each feature's point."""
    records = read_all_records(features, feedback)
    if not features.has_points:
        return PlacedRows(records)
    places = {}
    for feature in all_features(features.source, QgsFeatureRequest().setNoAttributes()):
        if vertices := [(at.x(), at.y(), at.z()) for at in feature.geometry().vertices()]:
            places[feature.id()] = vertices[0]
        if len(vertices) > 1:
            raise InputError(f'"{features.name}" must be single points, or a plain table.')
    nowhere = (np.nan,) * 3
    rows = [places.get(number, nowhere) for number in features.ids.tolist()]
    return PlacedRows(records, np.array(rows).reshape(-1, 3).T, wkt(features.source.sourceCrs()))
