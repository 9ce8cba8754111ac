"""Each tool's job in the sweep, and its peers. Files are named as in the folder of inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..contenders import grass_route
from ..suite import Contender
from .peers import CRS, FIELDS, LAYERS, MODELS

# A program, or a function of this package with its arguments, as in "peers.kmeans grids 8"
Peer = Contender | str


@dataclass(frozen=True)
class Tool:
    """`options` are the API's, and the first is the command's positional argument. In capitals
    they are Processing's parameters, but for those that `processing` replaces or, with None,
    drops. The fastest of the `peers` counts. `layer_peer` stands in for them beside Processing."""

    name: str
    family: str
    baseline: str
    peers: Sequence[Peer]
    options: Mapping[str, Any]
    processing: Mapping[str, Any] = field(default_factory=dict)
    interfaces: Sequence[str] = ("Processing", "command", "API")
    layer_peer: str = ""

    @property
    def parameters(self) -> dict[str, Any]:
        (_, data), *rest = self.options.items()
        given = {"INPUT": data, **{name.upper(): value for name, value in rest}, **self.processing}
        return {name: value for name, value in given.items() if value is not None}


_GRASS = Contender("GRASS", grass_route(LAYERS), ("grass", "grass-core"))
_TRANSLATE = Contender(
    "gdal_translate",
    "gdal_translate -q all.vrt out.tif -co TILED=YES -co COMPRESS=DEFLATE -co ZLEVEL=1 "
    "-co PREDICTOR=3 -co INTERLEAVE=BAND -co NUM_THREADS=ALL_CPUS",
    ("gdal_translate", "gdal-bin"),
)
_TIF, _CSV, _GPKG = ({"output": f"out.{ending}"} for ending in ("tif", "csv", "gpkg"))
_GRIDS = {"layers": LAYERS}
_REVISED = _GRIDS | _TIF | {"model": "grids.json"}
_VOLUME = {"files": MODELS, "mesh": "mesh.msh", "crs": CRS}
_TABLE = {"table": "points.csv"}
_POINTS = {"INPUT": "points.gpkg", "FIELDS": FIELDS, "OUTPUT": "out.gpkg"}
_CLASSES, _LEVELS = {"input": "classes.tif"}, {"levels": "levels.tif"}
_CASTS = {"table": "casts.csv", "date": "date", "station": "stn", "depth": "depth"} | _CSV
_ROCK = {"class_field": "rock"}


def _clustering(
    ending: str, family: str, kind: str, data: dict[str, Any], outputs: dict[str, str], count: int
) -> list[Tool]:
    """The six tools that each kind of data has."""
    clusters = {"clusters": count} | outputs
    verbs: dict[str, tuple[str, str, dict[str, Any]]] = {
        "kmeans": ("scikit-learn", f"kmeans {{}} {count}", clusters),
        "iwkmeans": ("scikit-learn's K-means", f"kmeans {{}} {count}", clusters),
        "gmm": ("scikit-learn", f"gmm {{}} {count}", clusters),
        "som": ("MiniSom", "som {}", {"columns": 12, "rows": 10} | outputs),
        "choosek": ("scikit-learn", "choosek {}", {"summary": "out.csv"}),
        "apply": ("numpy", "apply {}", {"model": f"{kind}.json"} | outputs),
    }
    tools = []
    for verb, (baseline, call, options) in verbs.items():
        peers: list[Peer] = [f"peers.{call.format(kind)}"]
        more: dict[str, Any] = {}
        if kind == "grids" and verb != "apply":  # the baselines classify each cell alone
            options = options | {"spatial": 0}
        if kind == "grids" and verb.endswith("kmeans"):
            baseline, peers = f"GRASS or {baseline}", [*peers, _GRASS]
        elif kind == "volume":
            baseline = f"discretize, {baseline}"
        elif kind == "table":
            layer = _POINTS | ({"OUTPUT": None} if verb == "choosek" else {})
            more = {"processing": layer, "layer_peer": f"peers.{call.format('layer')}"}
        tools.append(Tool(verb + ending, family, baseline, peers, data | options, **more))
    return tools


def _script(name: str, family: str, baseline: str, options: dict[str, Any], **more: Any) -> Tool:
    """A tool whose peer is the function of its name."""
    module = "peers_maps" if family in ("rasters", "volumes") else "peers_records"
    return Tool(name, family, baseline, [f"{module}.{name}"], options, **more)


def _in_qgis(name: str, baseline: str, options: dict[str, Any]) -> Tool:
    return _script(name, "rasters", baseline, options, interfaces=["Processing"])


TOOLS = [
    *_clustering("", "rasters", "grids", _GRIDS, _TIF, 8),
    Tool("prepare", "rasters", "gdal_translate", [_TRANSLATE], _GRIDS | _TIF),
    _script(
        "derive",
        "rasters",
        "Harmonica",
        {"layers": LAYERS[:1], "filters": "rtp, vd, tilt, up 200"}
        | {"inclination": 60, "declination": 10}
        | _TIF,
    ),
    Tool(
        "lvq",
        "rasters",
        "LVQ1 in numpy",
        ["peers.lvq grids"],
        _GRIDS | _TIF | _ROCK | {"training": "training.geojson"},
    ),
    Tool("group", "rasters", "numpy, scipy's Ward", ["peers.group"], _REVISED | {"clusters": 3}),
    Tool(
        "subdivide",
        "rasters",
        "scikit-learn",
        ["peers.subdivide"],
        _REVISED | {"class_number": 1, "clusters": 2},
        {"CLASS_NUMBER": None, "CLASS": 1},
    ),
    _script(
        "similar",
        "rasters",
        "numpy",
        _GRIDS | _TIF | {"targets": "targets.geojson"},
        interfaces=["Processing", "API"],
    ),
    _in_qgis(
        "compare",
        "rasterio, scikit-learn",
        _CLASSES | _ROCK | {"known": "known.geojson", "table": "out.csv"},
    ),
    _in_qgis("nameclasses", "numpy medians", _CLASSES | {"units": "units.csv", "table": "out.csv"}),
    _in_qgis("polygons", "GDAL's sieve and Polygonize", _CLASSES | _GPKG),
    _in_qgis("anomalies", "scipy, Polygonize", {"input": "distance.tif"} | _GPKG),
    _in_qgis("importgeosoft", "zlib, rasterio", {"input": "survey.grd", "crs": CRS} | _TIF),
    *_clustering("3d", "volumes", "volume", _VOLUME, _TIF | {"native": "out.mod"}, 6),
    _script(
        "slice3d",
        "volumes",
        "rasterio",
        _LEVELS | _TIF | {"measure": "elevation", "at": 0},
        processing={"MEASURE": 1},
    ),
    _script("section3d", "volumes", "rasterio, numpy", _LEVELS | _TIF | {"line": "line.geojson"}),
    _script(
        "body3d",
        "volumes",
        "rasterio, numpy",
        _LEVELS | {"classes": "1"} | {n: f"out.{n}.tif" for n in ("top", "base", "thickness")},
    ),
    *_clustering("table", "tables", "table", _TABLE, _CSV, 6),
    Tool(
        "lvqtable",
        "tables",
        "LVQ1 in numpy",
        ["peers.lvq table"],
        _TABLE | _CSV | _ROCK | {"training": "training.csv"},
        _POINTS,
        layer_peer="peers.lvq layer",
    ),
    _script(
        "profiles",
        "profiles",
        "scikit-learn",
        _CASTS | {"fields": ["temp", "sal"], "clusters": 3},
    ),
    _script("applyprofiles", "profiles", "numpy", _CASTS | {"model": "casts.json"}),
    _script(
        "attributes",
        "line",
        "segyio, scipy, scikit-image",
        {"lines": ["line.sgy"], "crs": CRS} | _TIF,
    ),
    _script(
        "trainnoise",
        "noise",
        "obspy, scikit-learn",
        {"records": "volcanoes", "epochs": 5, "model": "out.json"},
        processing={"INPUT": None, "FOLDER": "volcanoes"},
    ),
    _script(
        "classifynoise",
        "noise",
        "obspy, numpy",
        {"records": "new", "model": "noise.json"} | _CSV,
        processing={"INPUT": None, "FOLDER": "new"},
    ),
]
