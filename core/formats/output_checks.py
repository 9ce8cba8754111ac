"""The checks on an output's name: that it replaces no input, and promises no other format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import OutputError
from .sidecars import (
    RASTER_ENDINGS,
    SHAPEFILE_PARTS,
    VECTOR_ENDINGS,
    dataset_sidecars,
    file_identity,
    is_raster_style,
    layers_sharing_stem,
    model_sidecar_path,
    qml_path,
    source_files,
)

# How the styles that are written here begin. One that QGIS saves begins with a DOCTYPE.
_OUR_STYLE = b'<qgis version="3.40.0"'
_VECTOR_STYLE_TAGS = (b"<renderer-v2", b"<layerGeometryType")


def refuse_clashes(outputs: Sequence[Sequence[Path]], inputs: Iterable[str]) -> None:
    """Raise `OutputError` if an output would overwrite a file that is not its own.

    Each of `outputs` is a file, followed by those that are written or removed with it. None of
    these may be a file of an input, of another output, or of a layer that has the output's name
    with another ending, and a style is replaced only if it is the earlier result's. `inputs` are
    paths or GDAL sources.
    """
    of_inputs = _input_files(inputs, [file for files in outputs for file in files])
    named = {file_identity(files[0]) for files in outputs}
    claimed: set[object] = set()
    for output, *companions in outputs:
        if output.is_dir():
            raise OutputError(f'"{output}" is a folder. Give the name of a file.')
        of_namesakes = {
            file_identity(file): layer
            for layer in layers_sharing_stem(output)
            if file_identity(layer) not in named
            for file in dataset_sidecars(layer)
        }
        for file in (output, *companions):
            identity = file_identity(file)
            if identity in claimed:
                raise OutputError(f'Two outputs would both write "{file}". Rename one of them.')
            claimed.add(identity)
            is_style = file in companions and file == qml_path(output) and file.is_file()
            shared = identity in of_inputs or identity in of_namesakes
            if is_style and _is_earlier_style(output, shared):
                continue
            if identity in of_inputs:
                raise OutputError(
                    f'Writing "{output}" would overwrite the input "{of_inputs[identity].name}". '
                    "Choose another name."
                )
            if identity in of_namesakes:
                raise OutputError(
                    f'Writing "{output}" would overwrite "{file.name}", which belongs to '
                    f'"{of_namesakes[identity].name}". Choose another name.'
                )
            if is_style:
                raise OutputError(
                    f'Writing "{output}" would overwrite "{file.name}", which is the style of '
                    "another layer. Choose another name."
                )


def _input_files(inputs: Iterable[str], written: Sequence[Path]) -> Mapping[object, Path]:
    """Return the inputs' files by their identities.

    There may be thousands, so sidecars are only looked for where the name starts like that of a
    file to be written.
    """
    starts = set(map(_first_stem, written))
    files = source_files(inputs)
    files += [
        sidecar
        for file in files
        if _first_stem(file) in starts
        for sidecar in dataset_sidecars(file)
    ]
    return {file_identity(file): file for file in files}


def _first_stem(file: Path) -> str:
    return file.name.partition(".")[0].casefold()


def _is_earlier_style(raster: Path, shared: bool) -> bool:
    """Return whether the .qml beside an output is the style of the earlier result of that name.

    It is `shared` if another layer would take it up too. A result shows by a style that is still
    as we wrote it or, once the user has restyled it, by its model.
    """
    qml = qml_path(raster)
    style = qml.read_bytes()
    if raster.exists() and not shared:
        return not any(tag in style for tag in _VECTOR_STYLE_TAGS)
    of_result = style.startswith(_OUR_STYLE) or model_sidecar_path(raster).is_file()
    return of_result and is_raster_style(qml) and (raster.exists() or not shared)


@dataclass(frozen=True)
class FileFormat:
    """A format that is written, and the endings that its files may have.

    `endings` has "" if a name may lack one. Files of a `loose` format go by many endings, so it
    also takes any that is no other format's.
    """

    name: str
    endings: tuple[str, ...]
    loose: bool = False


GEOTIFF = FileFormat("a GeoTIFF", (".tif", ".tiff"))
CSV = FileFormat("CSV", (".csv", ".tsv", ".tab", ".txt", ".xlsx", ""))
HTML = FileFormat("HTML", (".html", ".htm", ""))
JSON = FileFormat("JSON", (".json",), loose=True)
VTK = FileFormat("legacy VTK", (".vtk", ""))
NETCDF = FileFormat("NetCDF", (".nc", ".nc3", ".cdf", ".netcdf", ""))
GOCAD = FileFormat("a GOCAD voxet", (".vo", ".voxet", ""))
SURFACE = FileFormat("a surface in OBJ or DXF", (".obj", ".dxf"))
GEOH5 = FileFormat("a geoh5 workspace", (".geoh5",))
UBC = FileFormat("a UBC-GIF model", (".mod", ".den", ".sus", ".con", ".res"), loose=True)
MODEM = FileFormat("a ModEM model", (".rho", ".ws", ".mod"), loose=True)
BLOCK_MODEL = FileFormat("a text table", (".xyz",), loose=True)

# The outputs whose format is the same in every verb
DOCUMENTS = {"model": JSON, "output_model": JSON, "summary": CSV, "report": HTML}

_FORMATS = (GEOTIFF, CSV, HTML, JSON, VTK, NETCDF, GOCAD, GEOH5, UBC, MODEM, BLOCK_MODEL)
_TAKEN = {
    *(ending for known in _FORMATS for ending in known.endings),
    *RASTER_ENDINGS,
    *VECTOR_ENDINGS,
    *SHAPEFILE_PARTS,
    *(".xlsx", ".xls", ".ods", ".pdf", ".docx", ".xml", ".yaml", ".yml", ".zip", ".gz", ".qml"),
    *(".h5", ".hdf5", ".nc4", ".npy", ".npz", ".pkl", ".mat", ".msh", ".omf", ".vtr", ".vti"),
    *(".vtu", ".vts", ".sgy", ".segy", ".qgs", ".qgz"),
} - {"", ".txt"}


def require_ending(path: Path, written: FileFormat) -> None:
    """Raise `OutputError` if the path's ending promises another format than is written."""
    ending = path.suffix.lower()
    if ending in written.endings or (written.loose and ending not in _TAKEN):
        return
    *others, last = filter(None, dict.fromkeys(written.endings))
    choices = f"{', '.join(others)} or {last}" if others else last
    raise OutputError(f'"{path.name}" is written as {written.name}, so it must end in {choices}.')


def delimiter_for(path: Path, usual: str = ",") -> str:
    """Return the delimiter of a `CSV` output: a tab if its ending says so, or else `usual`."""
    return "\t" if path.suffix.lower() in (".tsv", ".tab") else usual
