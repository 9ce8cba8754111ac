"""Points and polygons from GeoJSON-like objects, as shapely, geopandas and QGIS all give them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError

MALFORMED = (KeyError, IndexError, TypeError, ValueError)


def points_and_polygons(shapes: Any) -> tuple[Floats, list[list[Floats]]]:
    """(n, 2) points, and polygons as (n, 2) rings, from a geometry, feature, collection, pair of
    coordinates or list. Anything else raises one of `MALFORMED`."""
    found = [(kind, each) for kind, each in _walk(shapes) if each]
    points = np.array([each[:2] for kind, each in found if kind == "Point"], float)
    polygons = [
        [np.array(ring, float)[:, :2] for ring in rings]
        for kind, rings in found
        if kind == "Polygon"
    ]
    return points.reshape(len(points), 2), polygons


def mask_polygons(shapes: Any) -> list[list[Floats]]:
    """The polygons of a mask."""
    try:
        polygons = points_and_polygons(shapes)[1]
    except MALFORMED as error:
        raise InputError("The mask must be GeoJSON-like polygons, or a list of them.") from error
    if not polygons:
        raise InputError("The mask has no polygons.")
    return polygons


def _walk(shape: Any) -> Iterator[tuple[str, Any]]:
    shape = getattr(shape, "__geo_interface__", shape)
    shape = shape.tolist() if isinstance(shape, np.ndarray) else shape
    if isinstance(shape, list | tuple):
        if shape and np.isscalar(shape[0]):
            yield "Point", shape
        else:
            for each in shape:
                yield from _walk(each)
    elif not isinstance(shape, Mapping):
        raise TypeError(shape)
    elif shape["type"] in ("Point", "Polygon"):
        yield shape["type"], shape["coordinates"]
    elif shape["type"] in ("MultiPoint", "MultiPolygon"):
        yield from ((shape["type"].removeprefix("Multi"), each) for each in shape["coordinates"])
    elif shape["type"] == "Feature":
        yield from _walk(shape["geometry"] or [])
    else:
        yield from _walk(shape["features" if "features" in shape else "geometries"])
