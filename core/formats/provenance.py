"""The model that is kept beside a class raster, and where that raster's inputs are."""

from __future__ import annotations

import base64
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..model import Model
from ..sources.raster_layer import SUBDATASET, Layer
from .delivery import destination_of, model_beside
from .model_document import FORMAT, read_document, write_document
from .model_json import model_from

# A result is passed on, and the names of folders outside its own project may say too much.
_MOST_UP = 3


@dataclass(frozen=True)
class Provenance:
    """`files` are by role: "input", and in 3D "mesh", "dem" and "sensitivity". `names` has one for
    each band or property of the input, as the model knows it. `options` are those of reading.
    `mask` has the polygons that limited a 2D map, as a `Region` has them."""

    files: Mapping[str, Sequence[Layer]] = field(default_factory=dict)
    names: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    mask: Sequence[Sequence[Floats]] = ()
    mask_crs: str = ""


def write_provenance(raster: Path, model: Model, made: Provenance) -> None:
    """`raster` is a draft. Files go by their way from its folder, so that they can move with it."""
    folder = destination_of(raster).resolve().parent
    files = {role: [_entry(each, folder) for each in own] for role, own in made.files.items()}
    inputs: dict[str, Any] = {
        "files": files,
        "names": list(made.names),
        "options": dict(made.options),
    }
    if made.mask:
        polygons = [[_packed(ring) for ring in rings] for rings in made.mask]
        inputs["mask"] = {"crs": made.mask_crs, "polygons": polygons}
    write_document(FORMAT, asdict(model) | {"inputs": inputs}, model_beside(raster))


def read_provenance(raster: Path) -> tuple[Model, Provenance]:
    """A layer whose file is not there has an empty source."""

    def build(document: dict[str, Any]) -> tuple[Model, Provenance]:
        inputs, folder = document["inputs"], raster.resolve().parent
        files = {
            role: [_layer(entry, folder) for entry in own]
            for role, own in dict(inputs["files"]).items()
        }
        made = Provenance(files, list(map(str, inputs["names"])), dict(inputs["options"]))
        if mask := inputs.get("mask"):
            polygons = [[_ring(text) for text in rings] for rings in mask["polygons"]]
            if not all(polygons):
                raise ValueError("a polygon of the mask has no ring")
            made = replace(made, mask=polygons, mask_crs=str(mask["crs"]))
        return model_from(document), made

    return read_document(model_beside(raster), FORMAT, build)


def _packed(ring: Floats) -> str:
    """Exact, and far smaller and quicker than a coastline's numbers written out."""
    return base64.b64encode(np.asarray(ring, "<f8").tobytes()).decode()


def _ring(text: str) -> Floats:
    ring = np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(-1, 2)
    if not len(ring):
        raise ValueError("a ring of the mask has no points")
    return ring


def _entry(layer: Layer, folder: Path) -> dict[str, Any]:
    """Only a file on disk is recorded: an address may hold a password."""
    source = layer.source if isinstance(layer.source, str) else ""
    part = SUBDATASET.fullmatch(source)
    file = part[2] if part else source
    way = _way(Path(file).resolve(), folder) if os.path.isfile(file) else ""  # noqa: PTH113
    return {
        "name": layer.name or (Path(file).stem if way and not part else ""),
        "file": way,
        "grid": [part[1], part[3]] if part and way else None,
        "crs": layer.crs,
        # As text, since an open end is infinite.
        "missing": [
            [band, repr(float(low)), repr(float(high))]
            for band, ranges in layer.missing_ranges.items()
            for low, high in ranges
        ],
        "ignore_nodata": sorted(layer.ignore_nodata),
        "open_options": dict(layer.open_options) if way else {},
    }


def _way(file: Path, folder: Path) -> str:
    temporary = folder.is_relative_to(Path(tempfile.gettempdir()).resolve())
    with suppress(ValueError):  # on Windows, no way leads from one drive to another
        way = Path(os.path.relpath(file, folder))
        if temporary or way.parts.count("..") <= _MOST_UP:
            return way.as_posix()
    return file.name


def _layer(entry: dict[str, Any], folder: Path) -> Layer:
    ranges: dict[int, list[tuple[float, float]]] = {}
    for band, low, high in entry["missing"]:
        ranges.setdefault(int(band), []).append((float(low), float(high)))
    ignored = frozenset(map(int, entry["ignore_nodata"]))
    options = {str(key): str(value) for key, value in dict(entry["open_options"]).items()}
    layer = Layer("", str(entry["name"]), str(entry["crs"]), ranges, ignored, options)
    way = Path(entry["file"])
    file = os.path.normpath(folder / way)
    if way.anchor or not os.path.isfile(file):  # noqa: PTH113
        return layer
    if entry["grid"] is None:
        return replace(layer, source=file)
    kind, grid = entry["grid"]
    part = SUBDATASET.fullmatch(f'{kind}:"{file}":{grid}')
    return replace(layer, source=part[0]) if part and part[2] == file else layer
