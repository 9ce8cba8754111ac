"""The model that is kept beside a class raster, and where that raster's inputs are.

Inputs are recorded by routes that do not name their folders, since a result is passed on, and a
folder may be named after another user or client. Each step down is a short digest of the folder's
name, which is matched against the folders that are there.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..formats.documents import FORMAT, read_document, write_document
from ..formats.driver import Layer
from ..formats.sidecars import model_sidecar_path
from ..formats.staging import destination_folder
from ..model.model import Model
from ..model.storage import model_from_json, model_to_json
from ..redaction import SUBDATASET, default_names

# GDAL's options that choose what is read from a file. Any other may hold a password or a folder.
_READING_OPTIONS = frozenset(
    {
        "ASSUME_LONGLAT",
        "BAND_COUNT",
        "COLUMN_ORDER",
        "DATATYPE",
        "GEOREF_SOURCES",
        "HONOUR_VALID_RANGE",
        "IGNORE_XY_AXIS_NAME_CHECKS",
        "MAXX",
        "MAXY",
        "MINX",
        "MINY",
        "OVERVIEW_LEVEL",
        "TABLE",
        "USE_TILE_EXTENT",
        "VARIABLES_AS_BANDS",
        "ZOOM_LEVEL",
    }
)

# Not a network share: its name may say too much, and a result must not make us contact one.
_ROOT = re.compile(r"/|[A-Za-z]:\\")


@dataclass(frozen=True)
class Provenance:
    """Where a source came from.

    These are stored beside a class raster, so that its inputs can be read again:

    - `files`, by role: "input"; in 2D any "mask_raster" and "exclude_raster"; in 3D "mesh", "dem"
      and "sensitivity". A table has none, as its result holds all of its input
    - `names`: one for each band or property of the input, as the model knows it
    - `options`: the settings with which the files were read
    - `mask` and `mask_crs`: the polygons that limited a 2D map, as a `Region` has them
    - `exclude` and `exclude_crs`: likewise those that were left out of it
    - `warnings`: those of the run, with which a later report opens

    `reading` is stored in the model, for reading the next dataset alike. `file_names`, which pairs
    each layer's name with its file's, and `parameters` go in the report.
    """

    files: Mapping[str, Sequence[Layer]] = field(default_factory=dict)
    names: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    mask: Sequence[Sequence[Floats]] = ()
    mask_crs: str = ""
    exclude: Sequence[Sequence[Floats]] = ()
    exclude_crs: str = ""
    reading: dict[str, Any] = field(default_factory=dict)
    file_names: Sequence[tuple[str, str]] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()


def write_provenance(raster: Path, model: Model, provenance: Provenance) -> None:
    """Write the model and its provenance beside the draft of a raster.

    Files are recorded by their routes from the raster's folder, so that they can move with it.
    """
    folder = destination_folder(raster)
    files = {
        role: [_layer_to_json(layer, folder) for layer in layers]
        for role, layers in provenance.files.items()
    }
    inputs: dict[str, Any] = {
        "files": files,
        "names": list(provenance.names),
        "options": dict(provenance.options),
    }
    if provenance.mask:
        inputs["mask"] = _polygons_to_json(provenance.mask, provenance.mask_crs)
    if provenance.exclude:
        inputs["exclude"] = _polygons_to_json(provenance.exclude, provenance.exclude_crs)
    if provenance.warnings:
        inputs["warnings"] = list(provenance.warnings)
    write_document(FORMAT, model_to_json(model) | {"inputs": inputs}, model_sidecar_path(raster))


def read_provenance(raster: Path) -> tuple[Model, Provenance]:
    """Read the model and provenance beside a raster. A missing file's layer has no source."""

    def build(document: dict[str, Any]) -> tuple[Model, Provenance]:
        inputs, folder = document["inputs"], raster.resolve().parent
        files = {
            role: [_layer_from_json(entry, folder) for entry in entries]
            for role, entries in dict(inputs["files"]).items()
        }
        provenance = Provenance(
            files,
            list(map(str, inputs["names"])),
            dict(inputs["options"]),
            *_polygons_from_json(inputs.get("mask")),
            *_polygons_from_json(inputs.get("exclude")),
            warnings=list(map(str, inputs.get("warnings", ()))),
        )
        return model_from_json(document), provenance

    return read_document(model_sidecar_path(raster), FORMAT, build)


def _polygons_to_json(polygons: Sequence[Sequence[Floats]], crs: str) -> dict[str, Any]:
    return {"crs": crs, "polygons": [list(map(_encode_ring, rings)) for rings in polygons]}


def _polygons_from_json(entry: dict[str, Any] | None) -> tuple[Sequence[Sequence[Floats]], str]:
    if not entry:
        return (), ""
    polygons = [list(map(_decode_ring, rings)) for rings in entry["polygons"]]
    if not all(polygons):
        raise ValueError("a polygon of the mask has no ring")
    return polygons, str(entry["crs"])


def _encode_ring(ring: Floats) -> str:
    """Exact, and far smaller and quicker than a coastline's numbers written out."""
    return base64.b64encode(np.asarray(ring, "<f8").tobytes()).decode()


def _decode_ring(text: str) -> Floats:
    ring = np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(-1, 2)
    if not len(ring):
        raise ValueError("a ring of the mask has no points")
    return ring


def _layer_to_json(layer: Layer, folder: Path) -> dict[str, Any]:
    """Only a file on disk is recorded: an address may hold a password."""
    source = layer.source if isinstance(layer.source, str) else ""
    part = SUBDATASET.fullmatch(source)
    file = Path(part[2] if part else source)
    on_disk = os.path.isfile(file)  # noqa: PTH113
    file = file.resolve() if on_disk else file
    options = layer.open_options.items() if on_disk else ()
    return {
        "name": layer.name or default_names(source)[1],
        "file": file.name if on_disk else "",
        "routes": routes_to(file, folder) if on_disk else [],
        "grid": [part[1], part[3]] if part and on_disk else None,
        "crs": layer.crs,
        # As text, since an open end is infinite.
        "missing": [
            [band, repr(float(low)), repr(float(high))]
            for band, ranges in layer.missing_ranges.items()
            for low, high in ranges
        ],
        "ignore_nodata": sorted(layer.ignore_nodata),
        "open_options": {key: value for key, value in options if key.upper() in _READING_OPTIONS},
    }


def _layer_from_json(entry: dict[str, Any], folder: Path) -> Layer:
    ranges: dict[int, list[tuple[float, float]]] = {}
    for band, low, high in entry["missing"]:
        ranges.setdefault(int(band), []).append((float(low), float(high)))
    ignored = frozenset(map(int, entry["ignore_nodata"]))
    options = {str(key): str(value) for key, value in dict(entry["open_options"]).items()}
    layer = Layer("", str(entry["name"]), str(entry["crs"]), ranges, ignored, options)
    way = Path(entry["file"])
    # Without routes, `file` itself is the way from the result's folder.
    folders = follow_routes(entry.get("routes", [[]]), way.name, folder)
    candidates = (os.path.normpath(candidate / way) for candidate in folders)
    if way.anchor or not (file := next(filter(os.path.isfile, candidates), "")):
        return layer
    if entry["grid"] is None:
        return replace(layer, source=file)
    kind, grid = entry["grid"]
    part = SUBDATASET.fullmatch(f'{kind}:"{file}":{grid}')
    return replace(layer, source=part[0]) if part and part[2] == file else layer


def routes_to(file: Path, start: Path) -> list[list[str]]:
    """Return the route from `start` to the file's folder. For a file outside `start`, which may be
    left behind when that moves, also the route from the root. Both paths are resolved."""
    ways = []
    with suppress(ValueError):  # on Windows, no way leads from one drive to another
        ways.append(Path(os.path.relpath(file.parent, start)))
    if not file.is_relative_to(start) and _ROOT.fullmatch(file.anchor):
        ways.append(file.parent)
    return [
        [part if part in ("..", way.anchor) else _digest(part, file.name) for part in way.parts]
        for way in ways
    ]


def follow_routes(routes: Sequence[Sequence[str]], name: str, start: Path) -> Iterator[Path]:
    """Yield the folders that may hold the file of that name, the likeliest first."""
    for route in routes:
        folders = {start}
        for step in route:
            if step == "..":
                folders = {folder.parent for folder in folders}
            elif _ROOT.fullmatch(step):
                folders = {Path(step)}
            else:
                folders = {
                    folder / child
                    for folder in folders
                    for child in _children(folder, start)
                    if _digest(child, name) == step
                }
        yield from sorted(folders)


def _children(folder: Path, start: Path) -> set[str]:
    try:
        return {child.name for child in folder.iterdir()}
    except PermissionError:  # such as /home on a server, which can be passed but not listed
        return {*start.parts[1:], *Path.home().parts[1:]}
    except OSError:
        return set()


def _digest(folder: str, file: str) -> str:
    """Long enough to tell neighbours apart, and so short that countless names share each."""
    text = unicodedata.normalize("NFC", f"{folder}/{file}")
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:4]
