"""The verbs that take one finished raster: they name its classes, outline it, or convert it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..core.errors import SettingError
from ..core.formats.driver import Layer
from ..core.formats.geojson import mask_polygons
from ..core.formats.tracer import Tracer
from ..core.formats.vector import Features, reserve_vector, write_vector
from ..core.interpret.anomalies import AnomalySearch
from ..core.interpret.compare import Known, KnownRaster, known_geology, known_rows
from ..core.interpret.disagreement import DISAGREEMENT
from ..core.interpret.naming import Comparison, Naming, compare_classes, name_classes
from ..core.interpret.rock_table import TextRows
from ..core.interpret.shapes import (
    DEFAULT_MIN_CELLS,
    Drawing,
    UnitLayers,
    anomaly_shapes,
    trace_units,
)
from ..core.interpret.stored import raster_at, table_result
from ..core.interpret.visits import AREA, VisitArea, VisitSettings, suggest_visits
from ..core.pipeline.run import Outputs, Run
from ..core.rasters.export import import_geosoft
from ..core.tables.records import read_records
from .common import (
    DRIVER,
    THE_MAP,
    Argument,
    File,
    Keywords,
    Option,
    crs_argument,
    is_frame,
    new_run,
    read_crs,
    read_driver,
    read_layer,
    read_outputs,
    read_path,
    read_paths,
    read_shapes,
)
from .kinds import field_argument
from .points import is_plain_table
from .result import Result
from .signatures import verb
from .stored import read_result

MIN_AREA = Argument(
    "min_area",
    f"In km². Smaller patches join their neighbours. By default, {DEFAULT_MIN_CELLS} cells.",
    "AREA",
    type=float,
    annotation="float | None",
)
# The options that each verb shares with its command
KNOWN_OPTIONS: tuple[Option, ...] = (
    Argument(
        "known",
        "Polygons or points of known geology, in any vector file, or a table with x, y and z.",
    ),
    field_argument("class_field", "The field that names each feature's unit."),
    Argument("known_raster", "Or another result, or known geology as a raster of whole numbers."),
    field_argument("elevation_field", "For a 3D result: each point's elevation, if not its Z."),
    field_argument("depth_field", "For depth slices: each point's depth below the ground."),
)
COMPARE_OPTIONS: tuple[Option, ...] = (
    THE_MAP,
    *KNOWN_OPTIONS,
    Argument("table", "The confusion matrix, as CSV."),
    Argument("output", "A copy of the classes, each named after its commonest unit."),
    Argument("disagreement", DISAGREEMENT[1]),
)
NAMING_OPTIONS: tuple[Option, ...] = (
    THE_MAP,
    Argument("units", "A table with a row per unit, and a range for each layer.", required=True),
    Argument("table", "A row per class and unit, best first. As CSV."),
    Argument("output", "A copy of a raster's classes, each named after the units that fit it."),
)
POLYGON_OPTIONS: tuple[Option, ...] = (
    THE_MAP,
    MIN_AREA,
    Argument("silhouette", "The silhouette raster of the run that made the classes."),
    Drawing,
    Argument("output", "The polygons, such as units.gpkg or units.shp.", required=True),
    Argument("contacts", "The lines between them, as another vector file."),
)
ANOMALY_OPTIONS: tuple[Option, ...] = (
    Argument("result", "A map, in place of its distances. Its anomalies also get their reasons."),
    AnomalySearch,
    Argument("output", "The outlines, such as targets.gpkg or targets.shp.", required=True),
)
VISIT_OPTIONS: tuple[Option, ...] = (
    VisitSettings,
    Argument("area", f"{AREA[1]} In any vector file.", annotation="Any"),
    Argument("output", "The points, such as visits.gpkg or visits.csv.", required=True),
)
GEOSOFT_OPTIONS: tuple[Option, ...] = (
    Argument("output", "The GeoTIFF.", required=True),
    crs_argument("That of the grid, if the .grd.xml file is missing or wrong."),
)


@verb(*COMPARE_OPTIONS, DRIVER)
def compare(
    classes: File | Result, known: Any = None, class_field: str | None = None, **options: Any
) -> Comparison:
    """Score a raster of `classes` against known geology. The result has `agreement` and `table`.

    `known` may also be a GeoDataFrame, or GeoJSON-like features.
    """
    with _naming_run(options) as run:
        geology = read_known(known, class_field, options, run)
        comparison = compare_classes(_raster(classes), geology, read_driver(options), run)
        run.write_table(run.outputs.summary, comparison.table)
        return comparison


@verb(*NAMING_OPTIONS, DRIVER)
def nameclasses(classes: File | Result, units: Any, **options: Any) -> Naming:
    """Rank the units that each of the `classes` of a map, a 3D model or a table could be.

    The result has `rankings` and `table`. `units` is a CSV file, a workbook, a DataFrame, or a list
    of rows with the headings first.
    """
    table, path = _rock_table(units), _path(classes)
    with _naming_run(options) as run:
        run.staging.protect([str(table)] if isinstance(table, Path) else [])
        naming = name_classes(
            table_result(path) or raster_at(path), table, read_driver(options), run
        )
        run.write_table(run.outputs.summary, naming.table)
        return naming


@verb(*POLYGON_OPTIONS, DRIVER)
def polygons(classes: File | Result, **options: Any) -> UnitLayers:
    """Turn a raster of `classes` into polygons and contacts. The result has `units` and `contacts`.

    With `output` alone, no contacts are traced. For a GeoDataFrame, call
    `GeoDataFrame.from_features(result.units, crs=result.units.crs)`.
    """
    tracer, paths = read_tracer(options), read_paths(options, ["output", "contacts"])
    with new_run(options, Outputs()) as run:
        drafts = {name: reserve_vector(path, run.staging) for name, path in paths.items()}
        layers = trace_units(
            _raster(classes),
            read_layer(options, "silhouette"),
            options.get("min_area"),
            "contacts" in paths or not paths,
            read_driver(options),
            tracer,
            run,
            Drawing.from_mapping(options),
        )
        for name, features in (("output", layers.units), ("contacts", layers.contacts)):
            if name in drafts and features is not None:
                write_vector(drafts[name], features)
        run.feedback.advance(1)
        return layers


@verb(*ANOMALY_OPTIONS, DRIVER)
def anomalies(distance: File | Result | None = None, **options: Any) -> Features:
    """Outline and rank the places that fit no class, from a `result` or its `distance` raster.

    A field of the result is `result.values("score")`, and
    `GeoDataFrame.from_features(result, crs=result.crs)` gives a GeoDataFrame.
    """
    search, tracer = AnomalySearch.from_mapping(options), read_tracer(options)
    if isinstance(distance, Result) and options.get("result") is None:
        distance, options["result"] = None, distance
    stored = read_result(options)
    if stored and distance is not None:
        raise SettingError("Give either a result (result) or a raster of distances.")
    with new_run(options, Outputs()) as run:
        path = read_path(options, "output")
        draft = reserve_vector(path, run.staging) if path else None
        features = anomaly_shapes(
            stored or _raster(distance), search, read_driver(options), tracer, run
        )
        if draft:
            write_vector(draft, features)
        run.feedback.advance(1)
        return features


@verb(*VISIT_OPTIONS, DRIVER)
def visits(classes: File | Result, **options: Any) -> Features:
    """Rank the places where one more outcrop would help most, on `classes` made by `classify`.

    The result is as in `anomalies`, with the fields "rank", "unit", "doubt", "x" and "y". `area`
    may also be a GeoDataFrame, or GeoJSON-like polygons.
    """
    settings, area = VisitSettings.from_mapping(options), VisitArea()
    path = read_path(options, "output")
    if path and options.get("driver") == "gdal":
        raise SettingError('The driver "gdal" writes no shapes. In QGIS, use the Processing tool.')
    with new_run(options, Outputs()) as run:
        if options.get("area") is not None:
            vector = read_shapes(options["area"], options)
            run.staging.protect(vector.files)
            area = VisitArea(mask_polygons(vector.shapes), vector.crs)
        draft = reserve_vector(path, run.staging) if path else None
        features = suggest_visits(_raster(classes), area, settings, read_driver(options), run)
        if draft:
            write_vector(draft, features)
        run.feedback.advance(1)
        return features


@verb(*GEOSOFT_OPTIONS, DRIVER)
def importgeosoft(grid: File, output: File, **options: Any) -> None:
    """Write a Geosoft `grid`, which is a .grd file, as a GeoTIFF in its real units."""
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        import_geosoft(os.fspath(grid), read_crs(options), read_driver(options), run)


def read_known(known: Any, class_field: str | None, options: Keywords, run: Run) -> Known:
    """Return the known geology of `KNOWN_OPTIONS`, which must be given once."""
    raster = read_layer(options, "known_raster")
    if (known is None) == (raster is None):
        raise SettingError(
            "Give the known geology once: either as polygons or points (known), "
            "or as a raster (known_raster)."
        )
    if raster:
        run.staging.protect([str(raster.source)])
        return KnownRaster(raster)
    if not class_field:
        raise SettingError("Name the field that holds the known units (class_field).")
    elevation, depth = (options.get(name) or "" for name in ("elevation_field", "depth_field"))
    if is_plain_table(known):
        records = read_records(known, run.feedback)
        run.staging.protect(records.files)
        return known_rows(records, class_field, elevation, depth, run.feedback)
    vector = read_shapes(known, options)
    run.staging.protect(vector.files)
    return known_geology(vector, class_field, elevation, depth)


def _rock_table(units: Any) -> Path | TextRows:
    if is_frame(units):
        frame = units if units.index.dtype.kind in "iu" else units.reset_index()
        return [list(frame.columns), *frame.astype(object).fillna("").to_numpy().tolist()]
    return Path(units) if isinstance(units, str | os.PathLike) else units


def _raster(path: File | Result | None) -> Layer:
    """Return a raster from its path, or the map that a result's run wrote."""
    return raster_at(_path(path))


def _path(path: File | Result | None) -> File:
    """Return the path that was given, or that of the file which a result's run wrote."""
    if isinstance(path, Result):
        path = path.file()
    if not isinstance(path, str | os.PathLike):
        raise SettingError("Give the path of a raster, such as the output of a clustering.")
    return path


def _naming_run(options: Keywords) -> Run:
    outputs = Outputs(
        read_paths(options, ["output", "disagreement"]), summary=read_path(options, "table")
    )
    return new_run(options, outputs)


def read_tracer(options: Keywords) -> Tracer:
    """Return what traces shapes outside QGIS."""
    if options.get("driver") == "gdal":
        raise SettingError(
            'The driver "gdal" traces no shapes. In QGIS, use the Processing tool of this name.'
        )
    from ..core.formats import shapely_tracer

    return shapely_tracer
