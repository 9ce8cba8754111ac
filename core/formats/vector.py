"""Vector files outside QGIS, through pyogrio. Its wheels hold a second GDAL, so Processing tools
read and write through QGIS, and pyogrio is imported only when a file needs it."""

from __future__ import annotations

import json
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import InputError, OutputError
from ..grid import GEOGRAPHIC
from ..wording import quoted
from .output_checks import FileFormat, require_ending
from .sidecars import SHAPEFILE_PARTS, refuse_address
from .staging import Staging, writing
from .table import spreadsheet_safe
from .text import bytes_encoding, read_text
from .vector_checks import require_whole

# By GDAL's driver, the files beside an output that would mislead if they outlived it
COMPANIONS = {
    "ESRI Shapefile": SHAPEFILE_PARTS,
    "GPKG": (".gpkg-wal", ".gpkg-shm", ".gpkg-journal"),
    "CSV": (".csvt",),
}
# The formats that keep both shapes and fields: GDAL's driver and its options, by ending.
# KML is not one: pyogrio 0.12 puts its values in the wrong fields.
_WRITERS: dict[str, tuple[str, dict[str, str]]] = {
    ".gpkg": ("GPKG", {}),
    ".shp": ("ESRI Shapefile", {}),
    ".geojson": ("GeoJSON", {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}),
    ".fgb": ("FlatGeobuf", {"SPATIAL_INDEX": "NO"}),  # an index would reorder the features
    ".gml": ("GML", {}),
    ".tab": ("MapInfo File", {}),
    ".mif": ("MapInfo File", {}),
    ".sqlite": ("SQLite", {}),
    ".csv": ("CSV", {"GEOMETRY": "AS_WKT", "WRITE_BOM": "YES"}),
}
# New releases of GDAL write 1.4 by default, and older ones, such as 3.6, warn on opening that.
GEOPACKAGE_VERSION = "1.2"
VECTOR = FileFormat("a vector layer", tuple(_WRITERS))
_LAYER = "|layername="
# What pyogrio takes a shapefile for that does not declare its encoding
_UNDECLARED = "ISO-8859-1"


@dataclass(frozen=True)
class Features:
    """A layer of shapes that a tool has made.

    `geometries` are WKB, in `crs`. `columns` gives each field's type and values, with NaN for null.
    `GeoDataFrame.from_features(features, crs=features.crs)` makes a GeoDataFrame of it.
    """

    kind: Literal["MultiPolygon", "LineString", "Point"]
    crs: str = field(repr=False)
    geometries: Sequence[bytes] = field(repr=False)
    columns: Mapping[str, tuple[type, Any]] = field(repr=False)

    def __len__(self) -> int:
        return len(self.geometries)

    def values(self, name: str) -> list[Any]:
        """Return one field as plain Python, with None for null."""
        return list(attributes(*self.columns[name]))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        columns = {name: self.values(name) for name in self.columns}
        return {"type": "FeatureCollection", "features": _as_geojson(self.geometries, columns)}


@dataclass(frozen=True)
class Vector:
    """Shapes that a user gave, as GeoJSON-like objects. An empty `crs` is that of the result."""

    shapes: Any
    crs: str = ""
    files: tuple[str, ...] = ()


def attributes(kind: type, values: Any) -> Iterator[Any]:
    """Yield values as a field of that type stores them."""
    cells = values.tolist() if isinstance(values, np.ndarray) else values
    if kind is not float:
        return map(kind, cells)
    # Or a sum of cells would appear in the table as 0.6049999999999981.
    return (None if math.isnan(cell) else float(f"{cell:.12g}") for cell in cells)


def is_vector_file(source: str) -> bool:
    """Return whether a path's ending is that of shapes, and never that of a plain table."""
    ending = Path(source.partition(_LAYER)[0]).suffix.lower()
    return ending in _WRITERS.keys() - {".csv", ".tab"}


def read_vector(source: Any, in_qgis: bool = False) -> Vector:
    """Read a vector file, a GeoDataFrame or GeoJSON-like objects.

    One layer of several is named as in QGIS: "map.gpkg|layername=units". A GeoJSON file that
    names no CRS is in longitude and latitude. It is the only kind of file that is read `in_qgis`.
    """
    if not isinstance(source, str | os.PathLike):
        return Vector(source, _stated_crs(source))
    name, _, layer = os.fspath(source).partition(_LAYER)
    refuse_address(path := Path(name))
    if path.suffix.lower() in (".geojson", ".json"):
        collection = _read_geojson(path)
        return Vector(collection, _stated_crs(collection) or GEOGRAPHIC, (name,))
    if in_qgis:
        raise InputError(
            f'With the driver "gdal", a vector file must be GeoJSON, and "{path.name}" is not. '
            "In QGIS, use the Processing tool, which takes any layer."
        )
    return _read_layer(path, layer)


def _stated_crs(shapes: Any) -> str:
    if not isinstance(shapes, Mapping):
        crs = getattr(shapes, "crs", None) or ""
        return str(crs.to_wkt() if hasattr(crs, "to_wkt") else crs)
    try:
        return str(shapes["crs"]["properties"]["name"]) if shapes.get("crs") else ""
    except (KeyError, TypeError) as error:
        raise InputError('The GeoJSON\'s "crs" has no name, such as EPSG:32754.') from error


def _read_geojson(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except OSError as error:
        raise InputError(f'"{path}" cannot be read: {error.strerror}.') from error
    except (ValueError, RecursionError) as error:
        raise InputError(f'"{path.name}" is not GeoJSON ({error}).') from error


def _read_layer(path: Path, layer: str) -> Vector:
    import pyogrio.raw
    from shapely.errors import ShapelyError

    try:
        layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        about, _, geometries, values = pyogrio.raw.read(
            path, layer=_choose_layer(path, layers, layer), datetime_as_string=True
        )
        columns = {
            name: column.tolist() for name, column in zip(about["fields"], values, strict=True)
        }
        if about["encoding"] == _UNDECLARED:
            columns = _decode_again(columns)
        features = _as_geojson(geometries, columns)
    except (RuntimeError, ValueError, ShapelyError) as error:  # pyogrio's are of the first kind
        reason = str(error).partition("; It might help")[0].rstrip(".")
        raise InputError(f'"{path.name}" cannot be read as a vector layer: {reason}.') from error
    return Vector(features, about["crs"] or "", (str(path),))


def _decode_again(columns: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Read names and texts by the rule for any text file, so that UTF-8 keeps its accents."""
    texts = {
        cell for cells in (columns, *columns.values()) for cell in cells if isinstance(cell, str)
    }
    encoding = bytes_encoding("\n".join(sorted(texts)).encode(_UNDECLARED))
    decoded = {text: text.encode(_UNDECLARED).decode(encoding) for text in texts}
    return {decoded[name]: [decoded.get(c, c) for c in cells] for name, cells in columns.items()}


def _choose_layer(path: Path, layers: Sequence[str], named: str) -> str:
    if not layers:
        raise InputError(f'"{path.name}" has no layer of points or polygons.')
    matches = [name for name in layers if not named or name.casefold() == named.casefold()]
    if len(matches) != 1:
        raise InputError(
            f'"{path.name}" has the layers {quoted(layers)}. Name one of them, as in '
            f'"{path.name}{_LAYER}{layers[0]}".'
        )
    return matches[0]


def _as_geojson(geometries: Sequence[bytes], columns: Mapping[str, list[Any]]) -> list[Any]:
    import shapely

    return [
        {
            "type": "Feature",
            "geometry": shape.__geo_interface__ if shape else None,
            "properties": {name: values[index] for name, values in columns.items()},
        }
        for index, shape in enumerate(shapely.from_wkb(np.array(geometries, object)))
    ]


def reserve_vector(path: Path, staging: Staging) -> Path:
    """Claim a vector output with the files that go beside it, and return its draft."""
    require_ending(path, VECTOR)
    names = {path.stem + ending for ending in COMPANIONS.get(_WRITERS[path.suffix.lower()][0], ())}
    folders: list[Path] = []

    def companions(path: Path) -> list[Path]:
        written = {file.name for folder in folders for file in folder.iterdir()}
        return [path.with_name(name) for name in sorted((names | written) - {path.name})]

    draft = staging.reserve(path, companions)
    folders.append(draft.parent)
    return draft


def layer_name(path: Path) -> str:
    """Return the name of the one layer in a file. A GeoPackage reserves some names."""
    return "table" if path.stem.lower().startswith(("gpkg", "sqlite_")) else path.stem


def write_vector(path: Path, features: Features, layer: str = "") -> None:
    """Write features in the format that the path's ending names. A GeoPackage gains a `layer`."""
    import pyogrio.raw

    driver, options = _WRITERS[path.suffix.lower()]
    if not features.crs and driver == "GeoJSON":
        raise OutputError(
            f'"{path.name}" would be in longitude and latitude, but the raster has no CRS. '
            "End the name in .gpkg or .shp."
        )
    columns = []
    for name, (kind, _) in features.columns.items():
        values = features.values(name)
        values = list(map(spreadsheet_safe, values)) if driver == "CSV" else values
        # MapInfo has no 64-bit integers.
        columns.append(np.array(values, {int: "int32", float: "float64", str: "object"}[kind]))
    with writing(path), warnings.catch_warnings():
        # Lines on a section, and shapes from a raster that has no CRS, rightly have none.
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            pyogrio.raw.write(
                str(path),
                np.array(features.geometries, object),
                columns,
                list(features.columns),
                layer=layer or layer_name(path),
                driver=driver,
                geometry_type=features.kind,
                crs=features.crs or None,
                layer_options=options,
                dataset_options={"VERSION": GEOPACKAGE_VERSION} if driver == "GPKG" else None,
            )
        except RuntimeError as error:
            raise OSError(str(error)) from error
        # All are read, as a header may promise more than there are.
        read = partial(pyogrio.raw.read, path, layer=layer or 0, return_fids=True)
        require_whole(path, len(features), lambda: len(read()[1]))
