"""Points and polygons from GeoJSON-like objects, as shapely, geopandas and QGIS all give them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import InputError

MALFORMED = (KeyError, IndexError, TypeError, ValueError)


def points_and_polygons(shapes: Any) -> tuple[Floats, list[list[Floats]]]:
    """Return the (n, 2) points, and the polygons as lists of (n, 2) rings, in GeoJSON-like shapes.

    `shapes` is a geometry, feature, collection, pair of coordinates or list of those. Anything else
    raises one of `MALFORMED`.
    """
    parts = [(kind, coordinates) for kind, coordinates in _walk(shapes) if coordinates]
    points = np.array([coordinates[:2] for kind, coordinates in parts if kind == "Point"], float)
    polygons = [
        [np.array(ring, float)[:, :2] for ring in rings]
        for kind, rings in parts
        if kind == "Polygon"
    ]
    return points.reshape(len(points), 2), polygons


def points_lines_and_polygons(shapes: Any) -> tuple[Floats, list[Floats], list[list[Floats]]]:
    """Do as `points_and_polygons` does, but also return the lines, each as (n, 2) with n ≥ 2."""
    parts = [{"type": kind, "coordinates": at} for kind, at in _walk(shapes, "LineString") if at]
    lines = [np.array(p["coordinates"], float)[:, :2] for p in parts if p["type"] == "LineString"]
    points, polygons = points_and_polygons([p for p in parts if p["type"] != "LineString"])
    return points, [line for line in lines if len(line) > 1], polygons


def point_elevations(shapes: Any) -> Floats:
    """Return the Z of each point that `points_and_polygons` gives, or NaN where it has none."""
    points = [place for kind, place in _walk(shapes) if place and kind == "Point"]
    return np.array([place[2] if len(place) > 2 else np.nan for place in points], float)


def mask_polygons(shapes: Any) -> list[list[Floats]]:
    """Return the polygons in GeoJSON-like shapes. Raise `InputError` if there are none."""
    try:
        polygons = points_and_polygons(shapes)[1]
    except MALFORMED as error:
        raise InputError("The mask must be GeoJSON-like polygons, or a list of them.") from error
    if not polygons:
        raise InputError("The mask has no polygons.")
    return polygons


def _walk(shape: Any, *more: str) -> Iterator[tuple[str, Any]]:
    """Yield the points, the polygons, and the parts of any `more` types."""
    kinds = ("Point", "Polygon", *more)
    shape = getattr(shape, "__geo_interface__", shape)
    shape = shape.tolist() if isinstance(shape, np.ndarray) else shape
    if isinstance(shape, list | tuple):
        if shape and np.isscalar(shape[0]):
            yield "Point", shape
        else:
            for part in shape:
                yield from _walk(part, *more)
    elif not isinstance(shape, Mapping):
        raise TypeError(shape)
    elif shape["type"] in kinds:
        yield shape["type"], shape["coordinates"]
    elif shape["type"] in [f"Multi{kind}" for kind in kinds]:
        yield from ((shape["type"].removeprefix("Multi"), part) for part in shape["coordinates"])
    elif shape["type"] == "Feature":
        yield from _walk(shape["geometry"] or [], *more)
    else:
        yield from _walk(shape["features" if "features" in shape else "geometries"], *more)
