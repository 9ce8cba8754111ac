"""Rows with a place: a table with coordinates, or a layer of points."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..core.formats.delimited import open_table
from ..core.formats.vector import VECTOR, Vector
from ..core.holes.points import PlacedRows, station_points
from ..core.tables.records import read_records
from ..core.volumes.holes import point_records
from .common import Keywords, read_feedback, read_shapes


def read_placed_rows(given: Any, crs: str, options: Keywords) -> PlacedRows:
    """Read a table or a layer of points. A `crs` prevails over the layer's own."""
    if not _holds_shapes(given):
        return PlacedRows(read_records(given, read_feedback(options)), None, crs)
    vector = read_shapes(given, options)
    return PlacedRows(*point_records(vector), crs or vector.crs)


def read_stations(given: Any, options: Keywords) -> Vector:
    """Read shapes, or a plain table with coordinates as points."""
    if not is_plain_table(given):
        return read_shapes(given, options)
    feedback = read_feedback(options)
    return station_points(read_records(given, feedback), feedback)


def _holds_shapes(given: Any) -> bool:
    if isinstance(given, str | os.PathLike):
        ending = Path(os.fspath(given).partition("|")[0]).suffix.lower()
        return ending != ".csv" and ending in (*VECTOR.endings, ".json", ".kml")
    return isinstance(given, list) or hasattr(given, "__geo_interface__") or "features" in given


def is_plain_table(given: Any) -> bool:
    """Whether known geology is a table with no shapes. A CSV file may hold them as WKT."""
    if not isinstance(given, str | os.PathLike):
        return hasattr(given, "items") and not _holds_shapes(given) and "geometry" not in given
    path = Path(given)
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):
        return False
    return "wkt" not in map(str.casefold, open_table(path).layout.names)
