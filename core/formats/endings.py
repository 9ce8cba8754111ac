"""The one check that an output's name does not promise another format than the one written."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..errors import OutputError
from .datasets import RASTER_ENDINGS, SHAPEFILE_PARTS, VECTOR_ENDINGS


@dataclass(frozen=True)
class Format:
    """`endings` has "" if a name may lack one. Files of a `loose` format go by many endings, so
    it also takes any that is no other format's."""

    name: str
    endings: tuple[str, ...]
    loose: bool = False


GEOTIFF = Format("a GeoTIFF", (".tif", ".tiff"))
CSV = Format("CSV", (".csv", ".tsv", ".tab", ".txt", ""))
HTML = Format("HTML", (".html", ".htm", ""))
JSON = Format("JSON", (".json",), loose=True)
VTK = Format("legacy VTK", (".vtk", ""))
NETCDF = Format("NetCDF", (".nc", ".nc3", ".cdf", ".netcdf", ""))
GOCAD = Format("a GOCAD voxet", (".vo", ".voxet", ""))
UBC = Format("a UBC-GIF model", (".mod", ".den", ".sus", ".con", ".res"), loose=True)
MODEM = Format("a ModEM model", (".rho", ".ws", ".mod"), loose=True)
BLOCK_MODEL = Format("a text table", (".xyz",), loose=True)

# The outputs whose format is the same in every verb
DOCUMENTS = {"model": JSON, "output_model": JSON, "summary": CSV, "report": HTML}

_FORMATS = (GEOTIFF, CSV, HTML, JSON, VTK, NETCDF, GOCAD, UBC, MODEM, BLOCK_MODEL)
_TAKEN = {
    *(ending for known in _FORMATS for ending in known.endings),
    *RASTER_ENDINGS,
    *VECTOR_ENDINGS,
    *SHAPEFILE_PARTS,
    *(".xlsx", ".xls", ".ods", ".pdf", ".docx", ".xml", ".yaml", ".yml", ".zip", ".gz", ".qml"),
    *(".h5", ".hdf5", ".nc4", ".npy", ".npz", ".pkl", ".mat", ".msh", ".omf", ".vtr", ".vti"),
    *(".vtu", ".vts", ".sgy", ".segy", ".qgs", ".qgz"),
} - {"", ".txt"}


def require_ending(path: Path, written: Format) -> None:
    ending = path.suffix.lower()
    if ending in written.endings or (written.loose and ending not in _TAKEN):
        return
    *others, last = filter(None, dict.fromkeys(written.endings))
    choices = f"{', '.join(others)} or {last}" if others else last
    raise OutputError(f'"{path.name}" is written as {written.name}, so it must end in {choices}.')


def delimiter_for(path: Path, usual: str = ",") -> str:
    """That of a `CSV` output."""
    return "\t" if path.suffix.lower() in (".tsv", ".tab") else usual
