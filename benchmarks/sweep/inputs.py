"""The sweep's inputs, by family. Each is written into the working folder, with the saved models
that our tools and their peers apply."""

from __future__ import annotations

import csv
import json
import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
import segyio
from osgeo import gdal

from ...api import holes, profiles, rasters, seismic, tables, volumes
from .. import fingerprint_input, stack, tables_input
from ..volumes import write_models
from . import peers, peers_records
from .peers import CRS, FIELDS, LAYERS, LEVELS, MODELS, THICKNESS, TOP

_TRAINING_SIDE = 20
_LOGGED_HOLES = 36


def _rasters(side: int, seed: int) -> None:
    stack.write_layers(Path(), side, seed)
    outputs = {"output": "classes.tif", "distance": "distance.tif", "model": "grids.json"}
    rasters.kmeans(LAYERS, clusters=8, spatial=0, **outputs)
    peers.save_model("grids", 8)
    with rasterio.open("classes.tif") as raster:
        classes, place, step = raster.read(1), raster.transform, side / _TRAINING_SIDE
    points, squares = [], []
    for middle in (np.argwhere(np.ones((_TRAINING_SIDE,) * 2)) + 0.5) * step:
        rock = f"rock {classes[int(middle[1]), int(middle[0])]}"
        corners = middle + step / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
        points.append((place @ tuple(middle), rock))
        squares.append(([[place @ tuple(corner) for corner in corners]], rock))
    _write_shapes("training.geojson", "Point", points)
    _write_shapes("targets.geojson", "Point", points[::50])
    _write_shapes("known.geojson", "Polygon", squares)
    ranges = [(f"rock {low}", low, low + 10) for low in range(60, 140, 10)]
    _write_rows("units.csv", ("Unit", "layer0 min", "layer0 max"), ranges)
    _write_geosoft(LAYERS[0])


def _outcrops(side: int, seed: int) -> None:
    _rasters(side, seed)
    rasters.classify(LAYERS, "training.geojson", "rock", output="mapped.tif")


def _write_geosoft(source: str, block: int = 16) -> None:
    with rasterio.open(source) as raster:
        rows = raster.read(1)[::-1]
    starts = range(0, len(rows), block)
    parts = [bytes(16) + zlib.compress(rows[n : n + block].tobytes(), 1) for n in starts]
    sizes = np.array([len(part) for part in parts], "<i4")
    offsets = 528 + 12 * len(parts) + sizes.cumsum(dtype="<i8") - sizes
    header = struct.pack("<5i7d", 1028, 2, *rows.shape[::-1], 1, 25, 25, 450_000, 6e6, 0, 0, 1)
    index = struct.pack("<I3i", 0xF8E7D8C7, 2, len(parts), block)
    pieces = [header.ljust(512, b"\0"), index, offsets.tobytes(), sizes.tobytes(), *parts]
    Path("survey.grd").write_bytes(b"".join(pieces))


def _volumes(side: int, seed: int) -> None:
    write_models(Path(), side, seed)
    outputs = {"output": "coarse.tif", "model": "volume.json"}
    volumes.kmeans3d(MODELS, mesh="mesh.msh", crs=CRS, clusters=6, **outputs)
    peers.save_model("volume", 6)
    # Cutting is far quicker than clustering, so it gets a finer raster of the same model.
    options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "INTERLEAVE=BAND"]
    gdal.Translate(
        "levels.tif", "coarse.tif", width=6 * side, height=6 * side, creationOptions=options
    )
    _write_shapes("line.geojson", "LineString", [(section_line(), "A")])
    _write_logs(seed)


def _write_logs(seed: int) -> None:
    """Vertical holes, with the rock at every other level."""
    with rasterio.open("coarse.tif") as raster:
        classes, place = raster.read(list(range(1, LEVELS + 1))), raster.transform
    collars = np.random.default_rng(seed).integers(classes.shape[1], size=(_LOGGED_HOLES, 2))
    rows = [
        (f"DH{hole}", *place @ (column + 0.5, row + 0.5), TOP - THICKNESS * (level + 0.5), rock)
        for hole, (row, column) in enumerate(collars.tolist())
        for level in range(0, LEVELS, 2)
        for rock in [f"rock {classes[level, row, column]}"]
    ]
    _write_rows("logs.csv", ("hole", "x", "y", "z", "rock"), rows)


def _holes(count: int, seed: int) -> None:
    """Curved holes of 200 intervals in a 3D model, and soundings with as many layers in all."""
    _volumes(40, seed)
    random, names = np.random.default_rng(seed), np.char.add("DH", np.arange(count).astype(str))
    x, y = random.uniform(0, 1000, (2, count)).round(2) + np.array([[450_000], [6_000_000]])
    _write_columns("collars.csv", {"hole": names, "x": x, "y": y, "z": np.full(count, TOP)})
    depths = np.arange(0, 421, 30)
    turns = random.normal(0, 1, (2, count, len(depths))).cumsum(axis=2)
    surveys = {
        "hole": names.repeat(len(depths)),
        "depth": np.tile(depths, count),
        "azimuth": (random.uniform(30, 330, (count, 1)) + turns[0]).round(1).ravel(),
        "dip": (turns[1] - 60).round(1).ravel(),
    }
    _write_columns("surveys.csv", surveys)
    tops = np.tile(np.arange(0, 400, 2), count)
    assays = {name: random.lognormal(size=len(tops)).round(3) for name in ("Cu", "Ni", "S")}
    intervals = {"hole": names.repeat(200), "from": tops, "to": tops + 2}
    _write_columns("intervals.csv", intervals | assays)
    holes.desurvey("collars.csv", "surveys.csv", "intervals.csv", output="placed.csv")
    axes = [f"{axis.upper()}_POSSIBLE_NAMES={axis}" for axis in "xyz"]
    placed = gdal.OpenEx("placed.csv", open_options=[*axes, "AUTODETECT_TYPE=YES"])
    gdal.VectorTranslate("placed.gpkg", placed, dstSRS=CRS, reproject=False)
    _write_soundings(8 * count, random)


def _write_soundings(count: int, random: np.random.Generator) -> None:
    """Lines of 500 soundings, each of 25 layers."""
    line, along = np.divmod(np.arange(count), 500)
    columns = {"line": line + 1, "x": 450_000 + 30 * along, "y": 6_000_000 + 200 * line}
    columns["topo"] = random.normal(TOP, 5, count).round(1)
    columns |= {f"rho_{n}": random.lognormal(4, 1, count).round(2) for n in range(1, 26)}
    columns |= {f"thk_{n}": np.full(count, round(3 * 1.1**n, 1)) for n in range(1, 25)}
    _write_columns("soundings.csv", columns)


def section_line() -> list[tuple[float, float]]:
    with rasterio.open("levels.tif") as raster:
        ends = raster.xy(1, 1), raster.xy(raster.height - 2, raster.width - 2)
    return [(float(east), float(north)) for east, north in ends]


def _tables(side: int, seed: int) -> None:
    tables_input.write(Path("points.gpkg"), side, seed)
    with closing(sqlite3.connect("points.gpkg")) as file:
        stored = [row[-len(FIELDS) :] for row in file.execute("SELECT * FROM points")]
    rows = np.round(stored, 3).tolist()
    _write_rows("points.csv", FIELDS, rows)
    model = {"clusters": 6, "model": "table.json"}
    classes = np.asarray(tables.kmeanstable("points.csv", **model).classes)
    known = zip(rows[: _TRAINING_SIDE**2], classes, strict=False)
    _write_rows("training.csv", (*FIELDS, "rock"), [(*row, f"rock {n}") for row, n in known])
    peers.save_model("table", 6)


def _profiles(campaigns: int, seed: int) -> None:
    """Eight stations and thirty depths, in three seasons."""
    random = np.random.default_rng(seed)
    campaign, station, depth = np.indices((campaigns, 8, 30)).reshape(3, -1)
    season = random.integers(3, size=campaigns)[campaign]
    temperature = 12 + 3 * season * np.exp(-depth / 15) + random.normal(0, 0.5, len(depth))
    salinity = 28 + season + station / 4 + depth / 20 + random.normal(0, 0.5, len(depth))
    dates = (np.datetime64("1990-01-01") + 7 * campaign).astype(str)
    columns = dates, station + 1, depth + 2.5, temperature.round(3), salinity.round(3)
    heading = "date", "stn", "depth", "temp", "sal"
    _write_columns("casts.csv", dict(zip(heading, columns, strict=True)))
    roles = {"date": "date", "station": "stn", "depth": "depth"}
    profiles.profiles("casts.csv", heading[3:], clusters=3, model="casts.json", **roles)
    peers_records.profiles("casts.npz")


def _line(traces: int, seed: int) -> None:
    across, down = np.ogrid[:traces, :1000]
    values = np.sin((down + 20 * np.sin(across / 50)) / 2)
    values = (values + np.random.default_rng(seed).normal(0, 0.3, values.shape)).astype("float32")
    segyio.tools.from_array2D("line.sgy", values, format=5, dt=1000)
    field = segyio.TraceField
    with segyio.open("line.sgy", "r+", ignore_geometry=True) as file:
        for trace in range(traces):
            file.header[trace] = {field.CDP_X: 500_000 + 2 * trace, field.CDP_Y: 4_500_000}


def _noise(hours: int, seed: int) -> None:
    for number, name in enumerate(("Etna", "Teide")):
        Path("volcanoes", name).mkdir(parents=True)
        record = Path("volcanoes", name, "record.mseed")
        fingerprint_input.write(record, hours, seed + number, name[:4].upper(), 0.7 + number / 10)
    Path("new").mkdir()
    fingerprint_input.write(Path("new/record.mseed"), 6 * hours, seed + 2)
    seismic.trainnoise("volcanoes", model="noise.json", folds=2, epochs=2)
    peers_records.trainnoise("noise.npz")


def _write_rows(name: str, heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with Path(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([heading, *rows])


def _write_columns(name: str, columns: Mapping[str, Any]) -> None:
    rows = zip(*(each.tolist() for each in columns.values()), strict=True)
    _write_rows(name, list(columns), rows)


def _write_shapes(name: str, kind: str, shapes: Sequence[tuple[Any, str]]) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": at},
            "properties": {"rock": n},
        }
        for at, n in shapes
    ]
    crs = {"type": "name", "properties": {"name": CRS}}
    collection = {"type": "FeatureCollection", "crs": crs, "features": features}
    Path(name).write_text(json.dumps(collection))


class Family(NamedTuple):
    """A kind of input: its writer, the unit of its size, and its usual small and large sizes."""

    write: Callable[[int, int], None]
    unit: str
    small: int
    large: int


FAMILIES = {
    "rasters": Family(_rasters, "² cells × 6", 100, 6500),
    "outcrops": Family(_outcrops, "² cells × 6", 100, 1200),
    "volumes": Family(_volumes, "² × 100 cells × 2", 12, 170),
    "tables": Family(_tables, "² rows × 10", 32, 900),
    "holes": Family(_holes, " × 200 intervals", 10, 5000),
    "profiles": Family(_profiles, " campaigns", 30, 5000),
    "line": Family(_line, " traces", 100, 2000),
    "noise": Family(_noise, " hours a class", 1, 36),
}
# The tools whose baselines reach three seconds at another size than their family's
LARGE_SIZES = {
    **dict.fromkeys(("gmm", "prepare", "derive", "compare", "export", "report", "mapsheet"), 3400),
    **dict.fromkeys(("apply", "group", "anomalies", "nameclasses", "importgeosoft"), 10_000),
}
