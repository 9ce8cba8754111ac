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
    drops. The fastest of the `peers` counts, and without any only our seconds are given.
    `layer_peer` stands in for them beside Processing."""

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
_CLASSES, _LEVELS = {"classes": "classes.tif"}, {"levels": "levels.tif"}
_CASTS = {"table": "casts.csv", "date": "date", "station": "stn", "depth": "depth"} | _CSV
_ROCK = {"class_field": "rock"}
_OUTCROPS = _GRIDS | _TIF | _ROCK | {"training": "training.geojson"}
_LABELLED = _TABLE | _CSV | _ROCK | {"training": "training.csv"}
_REVISED_TABLE = _TABLE | _CSV | {"model": "table.json"}
_FIRST_CLASS = {"class_number": 1, "clusters": 2}
_AS_CLASS = {"CLASS_NUMBER": None, "CLASS": 1}
_FOREST = "scikit-learn's random forest"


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
    module = "peers_maps" if family in ("rasters", "outcrops", "volumes") else "peers_records"
    return Tool(name, family, baseline, [f"{module}.{name}"], options, **more)


def _on_table(
    name: str, baseline: str, call: str, options: dict[str, Any], **processing: Any
) -> Tool:
    """A tool that takes a CSV file, or in Processing a layer. `call` has {} for either kind."""
    peer, layer_peer = (f"peers.{call.format(kind)}" for kind in ("table", "layer"))
    layer = _POINTS | processing
    return Tool(name, "tables", baseline, [peer], options, layer, layer_peer=layer_peer)


def _on_holes(name: str, baseline: str, tables: dict[str, str], layers: dict[str, Any]) -> Tool:
    """A tool that writes a CSV file, or in Processing a layer of points."""
    peer, layer_peer = (f"peers_holes.{name} {kind}" for kind in ("table", "layer"))
    return Tool(name, "holes", baseline, [peer], tables | _CSV, layers, layer_peer=layer_peer)


def _as_result(path: str) -> dict[str, Any]:
    """For Processing, where the first parameter is not INPUT."""
    return {"INPUT": None, "RESULT": path}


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
    Tool("lvq", "rasters", "LVQ1 in numpy", ["peers.lvq grids"], _OUTCROPS),
    Tool(
        "group", "rasters", "numpy, scipy's Ward", ["peers.group grids"], _REVISED | {"clusters": 3}
    ),
    Tool(
        "subdivide",
        "rasters",
        "scikit-learn",
        ["peers.subdivide grids"],
        _REVISED | _FIRST_CLASS,
        _AS_CLASS,
    ),
    _script("similar", "rasters", "numpy", _GRIDS | _TIF | {"targets": "targets.geojson"}),
    _script(
        "compare",
        "rasters",
        "rasterio, scikit-learn",
        _CLASSES | _ROCK | {"known": "known.geojson", "table": "out.csv"},
    ),
    _script(
        "nameclasses",
        "rasters",
        "numpy medians",
        _CLASSES | {"units": "units.csv", "table": "out.csv"},
    ),
    _script("polygons", "rasters", "GDAL's sieve and Polygonize", _CLASSES | _GPKG),
    _script("anomalies", "rasters", "scipy, Polygonize", {"distance": "distance.tif"} | _GPKG),
    _script(
        "importgeosoft", "rasters", "zlib, rasterio", {"grid": "survey.grd", "crs": CRS} | _TIF
    ),
    _script(
        "export",
        "rasters",
        "those of `polygons` and `anomalies`",
        _CLASSES | _GPKG,
        processing=_as_result("classes.tif"),
    ),
    Tool(
        "report",
        "rasters",
        "",
        [],
        _CLASSES | {"output": "out.html"},
        _as_result("classes.tif") | {"OUTPUT": None, "REPORT": "out.html"},
    ),
    Tool(
        "mapsheet",
        "rasters",
        "",
        [],
        _CLASSES | {"output": "out.pdf"},
        _as_result("classes.tif"),
        interfaces=["Processing"],
    ),
    Tool("classify", "outcrops", _FOREST, ["peers.classify grids"], _OUTCROPS),
    _script(
        "visits",
        "outcrops",
        "numpy: the most doubtful cells, kept apart",
        {"classes": "mapped.tif"} | _CSV,
        processing=_as_result("mapped.tif"),
    ),
    *_clustering("3d", "volumes", "volume", _VOLUME, _TIF | {"native": "out.mod"}, 6),
    Tool(
        "classify3d",
        "volumes",
        f"discretize, {_FOREST}",
        ["peers.classify volume"],
        _VOLUME | _TIF | _ROCK | {"training": "logs.csv", "native": "out.mod"},
    ),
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
    _on_table("lvqtable", "LVQ1 in numpy", "lvq {}", _LABELLED),
    _on_table("classifytable", _FOREST, "classify {}", _LABELLED),
    _on_table("grouptable", "numpy, scipy's Ward", "group {}", _REVISED_TABLE | {"clusters": 3}),
    _on_table(
        "subdividetable", "scikit-learn", "subdivide {}", _REVISED_TABLE | _FIRST_CLASS, **_AS_CLASS
    ),
    _on_holes(
        "desurvey",
        "pandas, numpy",
        {"collars": "collars.csv", "surveys": "surveys.csv", "intervals": "intervals.csv"},
        {"INPUT": None, "COLLARS": "collars.csv", "CRS": CRS, "OUTPUT": "out.gpkg"},
    ),
    _on_holes(
        "soundings", "pandas", {"table": "soundings.csv"}, {"CRS": CRS, "OUTPUT": "out.gpkg"}
    ),
    _on_holes(
        "backflag",
        "pandas, rasterio",
        {"result": "levels.tif", "intervals": "placed.csv"},
        _as_result("levels.tif") | {"INTERVALS": "placed.gpkg", "OUTPUT": "out.gpkg"},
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
