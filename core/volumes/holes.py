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
from ..mesh import cell_at
from ..names import find_field
from ..rasters.coordinates import Coordinates
from ..tables.groups import GROUP_FIELD, find_group_field, group_numbers
from ..tables.hole_fields import position_fields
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
    """Return the cells that hold points, each with the commonest class of those in it."""
    records = logged.records
    class_field = find_field(logged.class_field, records.columns)
    names, codes = class_codes(cell_texts(records.columns[class_field]), "points", feedback)
    columns = volume.mesh.under(_plan(logged, volume, driver, feedback))
    levels = _levels(logged, volume, columns, feedback)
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
    if lost := np.count_nonzero(~usable & (codes >= 0)):
        feedback.warn(
            f"Left out {lost:,} of {len(codes):,} points, which lie outside the model or in cells "
            "with no data."
        )
    rows = np.flatnonzero(usable)
    pairs, first, counts = np.unique(
        [cells[rows], codes[rows]], axis=1, return_index=True, return_counts=True
    )
    order = np.lexsort((-counts, pairs[0]))
    rows = rows[first[order[np.unique(pairs[0, order], return_index=True)[1]]]]

    groups, grouping = columns, "column of cells"
    if field := find_group_field(records, logged.group_field, class_field):
        groups, grouping = group_numbers(records, field), f'"{field}"'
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
        points = np.array([records.numbers(field, feedback) for field in fields])
    try:
        grid = Grid(1, 1, crs=volume.mesh.crs)
        return Coordinates(driver).reproject(points[:2], logged.crs, grid)
    except DriverError as error:
        raise InputError(
            "The points cannot be converted to the model's CRS. Check the CRS of both."
        ) from error


def _levels(
    logged: LoggedPoints, volume: Volume, columns: Integers, feedback: Feedback
) -> Integers:
    """Return the level of each point in its column of cells, or −1."""
    records, mesh = logged.records, volume.mesh
    if logged.elevation_field and logged.depth_field:
        raise SettingError("Name an elevation field or a depth field, but not both.")
    # KML and some shapefiles give flat points a Z of 0.
    has_z = logged.points is not None and np.nan_to_num(logged.points[2]).any()
    field = logged.elevation_field or logged.depth_field
    if field := field or ("" if has_z else position_fields(records.columns)[2]):
        heights = records.numbers(field := find_field(field, records.columns), feedback)
    elif logged.points is not None and has_z:
        heights = logged.points[2]
    else:
        feedback.warn(
            "The points have no elevation, so each is put in the top rock cell of its column. If "
            "they are from drill holes, name their elevation field or depth field."
        )
        stacks = [layer.reshape(len(layer), -1)[:, columns] for layer in volume.layers]
        return np.isfinite(stacks).all(axis=0).argmax(axis=0)

    # As in a comparison with known geology: metres, or feet if the model is in feet
    unit = min(mesh.unit, 1)
    what = "depth below the ground" if logged.depth_field else "elevation"
    source = f'"{field}"' if field else "Z"
    feedback.note(f"Each point's {what} is its {source}, in {length_unit_name(unit)}.")
    heights = heights * (unit / mesh.unit if mesh.unit else 1)
    if logged.depth_field:
        heights = volume.ground.take(columns) - np.abs(heights)
    elif mesh.vertical == "draped":
        if volume.terrain is None:
            raise InputError(
                "The model's levels are depths below the ground, but the points have elevations. "
                "Give a DEM, or name the field that holds their depths."
            )
        heights = heights - volume.terrain.take(columns)
    return cell_at(mesh.levels, heights)
