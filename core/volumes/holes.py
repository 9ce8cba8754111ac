"""Training samples in a 3D grid: the cells that hold logged points of drill holes, or outcrops."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError, SettingError
from ..features.labels import class_codes
from ..features.outcrops import KnownVoxels, Outcrops
from ..feedback import SILENT, Feedback
from ..formats.columns import cell_texts
from ..formats.driver import Driver, DriverError
from ..formats.geojson import MALFORMED, point_elevations, points_and_polygons
from ..formats.vector import Vector
from ..grid import Grid
from ..lengths import length_unit_name
from ..mesh import Mesh, cell_at
from ..names import find_field
from ..rasters.coordinates import Coordinates
from ..tables.groups import GROUP_FIELD, find_group_field, group_numbers
from ..tables.hole_fields import position_fields, signed_numbers
from ..tables.hole_paths import cut_intervals
from ..tables.holes import HoleSettings, find_holes
from ..tables.records import Records, read_records
from .volume import Volume

# name: (label, help)
HOLE_INPUTS = {
    "training": (
        "Logged points",
        "Points along drill holes, or outcrops: a layer of points, or a table with fields x, y "
        "and z. Points with no elevation or depth are at the surface.",
    ),
    "elevation_field": (
        "Elevation field",
        "Left blank, it is the points' Z, or a field called z, elevation or RL.",
    ),
    "depth_field": ("Depth field", "Or the vertical depth below the ground."),
    "group_field": GROUP_FIELD,
}
HOLE_FIELDS = ("elevation_field", "depth_field", "group_field")
# Intervals are cut into at least this many pieces to the thickness of a level.
_PIECES_IN_LEVEL = 4
_NO_POINTS = "The features must be points, each with its fields among its properties."


@dataclass(frozen=True)
class LoggedPoints:
    """Rows of known class, each at a point.

    `points` is (3, rows) from a layer's geometries, with NaN for no Z, or None for a plain table.
    An empty `crs` is that of the grid.
    """

    records: Records
    points: Floats | None
    crs: str
    class_field: str
    elevation_field: str = ""
    depth_field: str = ""
    group_field: str = ""


def point_records(vector: Vector) -> tuple[Records, Floats]:
    """Return the fields and the (3, rows) places of GeoJSON-like points, with a row for each."""
    features = getattr(vector.shapes, "__geo_interface__", vector.shapes)
    try:
        features = features if isinstance(features, list | tuple) else features["features"]
        places = [np.c_[points_and_polygons(f)[0], point_elevations(f)] for f in features]
        pairs = zip(features, places, strict=True)
        rows = [dict(feature["properties"] or {}) for feature, own in pairs for _ in own]
    except (*MALFORMED, AttributeError) as error:
        raise InputError(_NO_POINTS) from error
    if not rows:
        raise InputError(_NO_POINTS)
    names = dict.fromkeys(name for row in rows for name in row)
    records = read_records({name: [row.get(name) for row in rows] for name in names}, SILENT)
    return replace(records, name="training", files=vector.files), np.vstack(places).T


def outcrops_in_volume(
    logged: LoggedPoints, volume: Volume, driver: Driver, feedback: Feedback
) -> Outcrops:
    """Return the cells that hold points, each with the commonest class of those in it.

    An interval of a hole labels every cell that it passes through, and counts by its length there.
    """
    records = logged.records
    class_field = find_field(logged.class_field, records.columns)
    names, codes = class_codes(cell_texts(records.columns[class_field]), "points", feedback)
    plan = _plan(logged, volume, driver, feedback)
    heights = _heights(logged, volume, feedback)
    sources: Integers = np.arange(len(codes))
    lengths: Floats = np.ones(len(codes))
    if heights is None:
        columns = volume.mesh.under(plan)
        levels = _top_rock(volume, columns)
    else:
        sources, places, lengths = _pieces(records, np.vstack([plan, heights]), volume.mesh)
        columns = volume.mesh.under(places[:2])
        levels = _levels(places[2], bool(logged.depth_field), volume, columns)
    labelled, codes = np.count_nonzero(codes >= 0), codes[sources]
    cells = levels * volume.ground.size + columns
    usable = (codes >= 0) & (columns >= 0) & (levels >= 0)
    present = np.isfinite([layer.take(cells * usable) for layer in volume.layers])
    usable &= present.any(axis=0) if volume.partial else present.all(axis=0)
    if not usable.any():
        top, base = volume.mesh.levels[[0, -1]]
        raise InputError(
            f"No point lies in a cell with data. The model's levels run from {top:,.6g} to "
            f"{base:,.6g}. Check the points' CRS and their elevations."
        )
    if lost := labelled - len(np.unique(sources[usable])):
        feedback.warn(
            f"Left out {lost:,} of {len(records):,} points, which lie outside the model or in "
            "cells with no data."
        )
    rows = np.flatnonzero(usable)
    pairs, first, which = np.unique(
        [cells[rows], codes[rows]], axis=1, return_index=True, return_inverse=True
    )
    amounts = np.bincount(which.ravel(), lengths[rows])
    order = np.lexsort((-amounts, pairs[0]))
    rows = rows[first[order[np.unique(pairs[0, order], return_index=True)[1]]]]

    groups, grouping = columns, "column of cells"
    if field := find_group_field(records, logged.group_field, class_field):
        groups, grouping = group_numbers(records, field)[sources], f'"{field}"'
    indices = np.array(np.unravel_index(cells[rows], volume.mesh.shape))
    locations = volume.locate(indices)
    return Outcrops(
        np.array([layer.take(cells[rows]) for layer in volume.layers]),
        locations,
        codes[rows],
        names,
        groups[rows],
        grouping,
        cells=indices,
        known=KnownVoxels(locations, codes[rows]),
    )


def _plan(logged: LoggedPoints, volume: Volume, driver: Driver, feedback: Feedback) -> Floats:
    """Return (2, rows) of eastings and northings in the grid's CRS."""
    records, points = logged.records, logged.points
    if points is None:
        fields = position_fields(records.columns)[:2]
        if not all(fields):
            raise InputError(
                f'"{records.name}" has neither points nor fields called x and y. Give a layer of '
                'points, or for drill holes run "Desurvey drill holes" (desurvey) first.'
            )
        points = np.array([signed_numbers(records, field, feedback) for field in fields])
    try:
        grid = Grid(1, 1, crs=volume.mesh.crs)
        return Coordinates(driver).reproject(points[:2], logged.crs, grid)
    except DriverError as error:
        raise InputError(
            "The points cannot be converted to the model's CRS. Check the CRS of both."
        ) from error


def _heights(logged: LoggedPoints, volume: Volume, feedback: Feedback) -> Floats | None:
    """Return the points' elevations or depths in the mesh's unit, or None if they have neither."""
    records, mesh = logged.records, volume.mesh
    if logged.elevation_field and logged.depth_field:
        raise SettingError("Name an elevation field or a depth field, but not both.")
    # KML and some shapefiles give flat points a Z of 0.
    has_z = logged.points is not None and np.nan_to_num(logged.points[2]).any()
    field = logged.elevation_field or logged.depth_field
    if field := field or ("" if has_z else position_fields(records.columns)[2]):
        heights = signed_numbers(records, field := find_field(field, records.columns), feedback)
    elif logged.points is not None and has_z:
        heights = logged.points[2]
    else:
        feedback.warn(
            "The points have no elevation, so each is put in the top rock cell of its column. If "
            "they are from drill holes, name their elevation field or depth field."
        )
        return None

    unit = min(mesh.unit, 1)
    what = "depth below the ground" if logged.depth_field else "elevation"
    source = f'"{field}"' if field else "Z"
    feedback.note(f"Each point's {what} is its {source}, in {length_unit_name(unit)}.")
    return heights * _mesh_units(mesh)


def _mesh_units(mesh: Mesh) -> float:
    """Return the mesh's units in one of the logs'. As in a comparison with known geology, those
    are metres, or feet if the model is in feet."""
    return min(mesh.unit, 1) / mesh.unit if mesh.unit else 1


def _pieces(records: Records, middles: Floats, mesh: Mesh) -> tuple[Integers, Floats, Floats]:
    """Do as `cut_intervals` does, finely enough for any level. Other rows stay as they are."""
    holes = find_holes(records, HoleSettings())
    if holes is None or not holes.has_intervals:
        return np.arange(len(records)), middles, np.ones(len(records))
    thinnest = float(np.abs(np.diff(mesh.levels)).min()) / _mesh_units(mesh)
    return cut_intervals(holes, middles, thinnest / _PIECES_IN_LEVEL)


def _top_rock(volume: Volume, columns: Integers) -> Integers:
    stacks = [layer.reshape(len(layer), -1)[:, columns] for layer in volume.layers]
    return np.isfinite(stacks).all(axis=0).argmax(axis=0)


def _levels(heights: Floats, are_depths: bool, volume: Volume, columns: Integers) -> Integers:
    """Return the level of each point in its column of cells, or −1."""
    mesh = volume.mesh
    if are_depths:
        heights = volume.ground.take(columns) - np.abs(heights)
    elif mesh.vertical == "draped":
        if volume.terrain is None:
            raise InputError(
                "The model's levels are depths below the ground, but the points have elevations. "
                "Give a DEM, or name the field that holds their depths."
            )
        heights = heights - volume.terrain.take(columns)
    return cell_at(mesh.levels, heights)
