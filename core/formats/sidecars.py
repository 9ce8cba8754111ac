"""Which files on disk make up a dataset: its own, its sidecars, and a VRT's sources."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from ..redaction import file_name, file_on_disk, is_address
from .documents import read_xml

RASTER_ENDINGS = (
    *(".tif", ".tiff", ".vrt", ".img", ".ers", ".asc", ".grd", ".nc", ".gxf", ".bil", ".bip"),
    *(".bsq", ".flt", ".sdat", ".rst", ".jp2", ".ecw", ".png", ".jpg", ".jpeg", ".gpkg"),
)
VECTOR_ENDINGS = (
    *(".shp", ".geojson", ".fgb", ".gml", ".kml", ".kmz", ".gpx", ".dxf", ".tab", ".mif"),
    *(".sqlite", ".parquet"),
)
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".ods")
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx")

# Sidecars whose ending follows the whole name of a file, as in K.tif.aux.xml
_APPENDED = (".aux.xml", ".xml", ".gi", ".hdr", ".ovr", ".msk", ".vat.dbf", ".model.json", "-wal")
# Sidecars whose ending replaces that of a file, by that ending
_PARTS = {
    **dict.fromkeys((".shp", ".shx", ".dbf"), SHAPEFILE_PARTS),
    **dict.fromkeys((".csv", ".tsv"), (".csvt", ".prj")),
    **dict.fromkeys((".asc", ".bil", ".bip", ".bsq", ".flt", ".img", ".sdat"), (".hdr", ".prj")),
    **dict.fromkeys((".tif", ".tiff"), (".tfw", ".wld")),
    ".tab": (".dat", ".id", ".map", ".ind"),
    ".mif": (".mid",),
    ".gml": (".xsd", ".gfs"),
    ".ers": ("",),
}
_VRT_SOURCES = ("SourceFilename", "SourceDataset", "SrcDataSource")


def refuse_address(path: Path) -> None:
    """Raise `InputError` for a URL, which the system's own error would quote with its secrets."""
    if is_address(str(path)):
        raise InputError(f'"{file_name(str(path))}" is not on disk. Download it first.')


def qml_path(layer: Path) -> Path:
    """Return the path of a layer's QGIS style."""
    return layer.with_suffix(".qml")


def aux_xml_path(raster: str | Path) -> Path:
    """Return the path of the file in which GDAL keeps a raster's further metadata."""
    return Path(f"{raster}.aux.xml")


def model_sidecar_path(raster: Path) -> Path:
    """Return the path of the model that is saved beside a class raster."""
    return raster.with_name(f"{raster.name}.model.json")


def backdrop_path(raster: Path) -> Path:
    """Return the path of the GeoTIFF that QGIS draws under a class raster."""
    return raster.with_name(f"{raster.name}.backdrop")


def raster_sidecars(raster: Path) -> list[Path]:
    """Return the paths of files that describe a raster, and would mislead if they outlived it."""
    endings = (".ovr", ".msk", ".vat.dbf", ".backdrop", ".backdrop.aux.xml")
    others = (raster.with_name(raster.name + ending) for ending in endings)
    return [qml_path(raster), model_sidecar_path(raster), aux_xml_path(raster), *others]


def is_raster_style(qml: Path) -> bool:
    """Return whether a .qml file exists and styles a raster."""
    return qml.is_file() and b"<rasterrenderer" in qml.read_bytes()


def dataset_sidecars(file: Path) -> list[Path]:
    """Return the existing files that belong to a dataset's main file."""
    ending = file.suffix.lower()
    parts = {".qml", ".qmd", *_PARTS.get(ending, ())}
    if ending not in SHAPEFILE_PARTS and _with_endings(file, [".shp"]):
        parts.discard(".prj")  # which is the shapefile's
    if ending in (*VECTOR_ENDINGS, *TABLE_ENDINGS) and is_raster_style(qml_path(file)):
        parts.discard(".qml")
    appended = (Path(f"{file}{ending}") for ending in _APPENDED)
    return [*_with_endings(file, sorted(parts)), *filter(os.path.isfile, appended)]


def layers_sharing_stem(file: Path) -> list[Path]:
    """Return the layers that differ from a file only in their ending, and so share sidecars."""
    layers = _with_endings(file, (*RASTER_ENDINGS, *VECTOR_ENDINGS, *TABLE_ENDINGS))
    return [layer for layer in layers if file_identity(layer) != file_identity(file)]


def _with_endings(file: Path, endings: Iterable[str]) -> list[Path]:
    spellings = dict.fromkeys(case for ending in endings for case in (ending, ending.upper()))
    return list(filter(os.path.isfile, map(file.with_suffix, spellings)))


def file_identity(path: Path) -> object:
    """Return a key that is the same for every spelling of a path and, if possible, every link."""
    try:
        status = path.stat()
    except OSError:
        status = None
    if status and status.st_ino:
        return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def source_files(sources: Iterable[str]) -> list[Path]:
    """Return the files that GDAL sources name, and those that any VRT among them reads."""
    files: dict[str, Path] = {}
    waiting = list(sources)
    while waiting:
        source = waiting.pop()
        # QGIS's options follow a bar, as in a.gpkg|layername=b.
        name = file_on_disk(source) or file_on_disk(source.partition("|")[0])
        if name and Path(name).is_file() and (key := os.path.realpath(name)) not in files:
            files[key] = file = Path(name)
            if file.suffix.lower() == ".vrt":
                waiting += _vrt_sources(file)
    return list(files.values())


def _vrt_sources(vrt: Path) -> Iterator[str]:
    try:
        root = read_xml(vrt)
    except (OSError, ValueError):
        return  # its reader says what is wrong with it
    for element in root.iter():
        if element.tag in _VRT_SOURCES and element.text:
            yield from (element.text, str(vrt.resolve().parent / element.text))
