"""From a run's files, told apart by their content, to named properties on one mesh."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError, Layer
from ..formats.sidecars import refuse_address
from ..formats.text import open_text
from ..formats.units import layer_unit
from ..formats.voxels import block_model, geoh5, gocad, modem, netcdf, ubc
from ..formats.voxels.base import NativeWriter, Voxels, VoxelSettings
from ..formats.workbook import is_workbook
from ..grid import crs_name
from ..lengths import UNITS
from ..limits import MAX_LAYERS
from ..mesh import Mesh, cell_at, require_sound
from ..names import chosen_names, unique_names
from ..octree import Octree
from ..threads import workers
from . import slice_stack
from .volume import column_areas

# Rasters that are text, or have a header that is; any other raster is binary.
_TEXT_RASTERS = (".asc", ".grd", ".ers", ".vrt", ".gxf", ".zmap")
# A text file's format is told from this many lines that are not blank.
_LINES = 50
_LONGEST_LINE = 2**20

# A mesh whose cells are within this factor of the smallest counts as equally fine.
_AS_FINE = 1.25


@dataclass(frozen=True)
class VolumeFiles:
    """The files of a 3D run.

    UBC meshes may be among the `models` too. `crs` is for the files that have none.
    """

    models: Sequence[Layer]
    meshes: Sequence[Path] = ()
    crs: str = ""


@dataclass(frozen=True, eq=False)
class Property:
    """One named property of a 3D model, on its own mesh.

    `values` has the shape of the mesh, whose `unit` is known. `files` starts with its own.
    `coded` says why it is no measurement, if its file shows that. A property of an `octree` also
    has the value in each of its `cells`.
    """

    name: str
    values: Floats
    mesh: Mesh
    native: NativeWriter
    files: tuple[str, ...]
    coded: str
    ambiguous: bool
    unit: str
    octree: Octree | None = None
    cells: Floats | None = None


def read_properties(
    files: VolumeFiles,
    reading: VoxelSettings,
    names: str,
    driver: Driver,
    threads: int,
    feedback: Feedback,
) -> list[Property]:
    """Read every property in the files. `names` is a comma-separated list to rename them by."""
    if not files.models:
        raise InputError("No files were given. Choose at least one 3D model.")
    grids = [
        replace(voxels, mesh=_mesh_in_crs(voxels, files.crs, reading, driver, feedback))
        for voxels in _read_files(files, reading, driver, threads, feedback)
    ]
    sources = [(voxels, name) for voxels in grids for name in voxels.properties]
    if not sources:
        raise InputError("Only a mesh was given. Add the model files that go with it.")
    if len(sources) > MAX_LAYERS:
        raise InputError(f"The files hold more than {MAX_LAYERS} properties, the limit.")
    paths = [Path(voxels.files[0]) for voxels, _ in sources]
    defaults, ambiguous = unique_names(
        [_name_options(name, path) for (_, name), path in zip(sources, paths, strict=True)], paths
    )
    chosen = chosen_names(defaults, names)
    return [
        Property(
            name,
            voxels.octree.spread(voxels.properties[key])
            if voxels.octree
            else voxels.properties[key],
            voxels.mesh,
            voxels.native,
            voxels.files,
            voxels.coded.get(key, ""),
            not chosen and name in ambiguous,
            layer_unit(name, voxels.units.get(key, ""), bool(chosen)),
            voxels.octree,
            voxels.properties[key].ravel() if voxels.octree else None,
        )
        for name, (voxels, key) in zip(chosen or defaults, sources, strict=True)
    ]


def ubc_meshes(files: VolumeFiles) -> list[Path]:
    """Return the meshes that were given as such, and those among the models."""
    among = [Path(str(layer.source)) for layer in files.models if _detect_format(layer) == "mesh"]
    return list(dict.fromkeys([*files.meshes, *among]))


def _name_options(name: str, path: Path) -> list[str]:
    extra = "" if name == path.stem else name
    return [name, f"{path.stem} {extra}", f"{path.name} {extra}", f"{path.parent.name} {name}"]


def _read_files(
    files: VolumeFiles, reading: VoxelSettings, driver: Driver, threads: int, feedback: Feedback
) -> list[Voxels]:
    # UBC models are the largest, and their reader has no notes to keep in order.
    silent = feedback.quiet()
    meshes = {}
    for path in ubc_meshes(files):
        with _as_input_error(path):
            meshes[path] = ubc.read_mesh(path, silent)
    readers = {
        "gocad": lambda path: gocad.read(path, feedback),
        "modem": lambda path: modem.read(path, feedback, reading.angle),
        "netcdf": lambda path: netcdf.read(path, reading, driver, feedback),
        "ubc": lambda path: ubc.read_model(path, meshes, silent),
        "table": lambda path: block_model.read(path, reading, driver, feedback),
    }

    def read_one(kind: str, layer: Layer) -> Voxels:
        if layer.variables:
            return netcdf.read_held(layer.variables, reading, driver, feedback)
        with _as_input_error(path := Path(str(layer.source))):
            return _rename_lone_property(readers[kind](path), layer.name)

    kinds = [_detect_format(layer) for layer in files.models]
    workspaces = [layer for layer, kind in zip(files.models, kinds, strict=True) if kind == "geoh5"]
    geoh5.require_names([Path(str(layer.source)) for layer in workspaces], reading.content_names)
    by_index = {
        index: _read_workspace(layer, reading, feedback)
        for index, layer in enumerate(files.models)
        if kinds[index] == "geoh5"
    }
    # Headers come first, so that their data files are not read again if they were given too.
    used: set[Path] = set()
    for kind in (*readers, "raster"):
        wanted = {
            index: layer
            for index, layer in enumerate(files.models)
            if kinds[index] == kind and Path(str(layer.source)).absolute() not in used
        }
        layers = list(wanted.values())
        if kind == "raster":
            by_index |= (
                {min(wanted): slice_stack.read(layers, reading, driver, feedback)} if layers else {}
            )
            continue
        if kind == "ubc" and layers:
            with workers(threads) as pool:
                grids = pool.map(partial(read_one, kind), layers, feedback)
        else:
            grids = [read_one(kind, layer) for layer in layers]
        by_index |= {index: [voxels] for index, voxels in zip(wanted, grids, strict=True)}
        used |= {Path(file).absolute() for voxels in grids for file in voxels.files}
    return [voxels for index in sorted(by_index) for voxels in by_index[index]]


def _read_workspace(layer: Layer, reading: VoxelSettings, feedback: Feedback) -> list[Voxels]:
    with _as_input_error(path := Path(str(layer.source))):
        grids = geoh5.read(path, reading.content_names, feedback)
    return [_rename_lone_property(grids[0], layer.name)] if len(grids) == 1 else grids


def _rename_lone_property(voxels: Voxels, name: str) -> Voxels:
    if not name or len(voxels.properties) != 1:
        return voxels
    return replace(voxels, properties=dict.fromkeys([name], *voxels.properties.values()))


def _detect_format(layer: Layer) -> str:
    if layer.variables:
        return "netcdf"
    source = str(layer.source)
    # `isfile` copes with sources that are not paths, such as one grid of several in a file.
    if not os.path.isfile(source):  # noqa: PTH113
        if source.startswith("/vsi") or ":" in source[2:]:
            return "raster"
        raise InputError(f'"{source}" is not a file. Check its name and folder.')
    if geoh5.is_geoh5(source):
        return "geoh5"
    if is_workbook(Path(source)):
        return "table"
    with _as_input_error(path := Path(source)):
        with path.open("rb") as file:
            if netcdf.recognises(file.read(1024)):
                return "netcdf"
        with open_text(path) as text:
            opening = islice(iter(lambda: text.readline(_LONGEST_LINE), ""), 20 * _LINES)
            lines = list(islice(filter(None, map(str.strip, opening)), _LINES))
    if not lines:
        raise InputError(f'"{path.name}" is empty. Copy it again.')
    tests = {
        "raster": lambda lines: any("\0" in line for line in lines),
        "gocad": gocad.recognises,
        "modem": modem.recognises,
        "mesh": ubc.is_mesh,
        "ubc": ubc.is_model,
    }
    other = "raster" if path.suffix.lower() in _TEXT_RASTERS else "table"
    return next((kind for kind, fits in tests.items() if fits(lines)), other)


@contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    refuse_address(path)
    try:
        yield
    except OSError as error:
        raise InputError(f'"{path}" cannot be read: {error.strerror}.') from error


def _mesh_in_crs(
    voxels: Voxels, crs: str, reading: VoxelSettings, driver: Driver, feedback: Feedback
) -> Mesh:
    """The mesh with its CRS, in that CRS's unit of length."""
    mesh, name = voxels.mesh, Path(voxels.files[0]).name
    try:
        if crs and mesh.crs and not driver.same_crs(crs, mesh.crs):
            feedback.note(f'"{name}" keeps its own CRS, {crs_name(mesh.crs)}.')
        crs = mesh.crs or crs
        unit = driver.crs_unit(crs) if crs else None
    except DriverError as error:
        raise SettingError(
            f'"{crs_name(crs)}" is not a CRS. Give one such as EPSG:32749.'
        ) from error
    projected = unit.size if unit and not unit.angular else 0
    file_unit = mesh.unit or UNITS.get(reading.unit) or projected or 1.0
    wanted = projected or (1.0 if file_unit > 1 else file_unit)
    # A survey foot is two millionths longer than a foot, and files do not tell them apart.
    factor = 1.0 if abs(file_unit / wanted - 1) < 1e-4 else file_unit / wanted
    if unit and unit.angular and abs(mesh.centres[1]).max() * unit.size > 1.571:
        raise SettingError(
            f'{crs_name(crs)} is in degrees, but "{name}" has northings of '
            f"{mesh.rows[0]:,.0f}. Give the projected CRS that the model was made in."
        )
    mesh = mesh.scaled(1.0 if unit and unit.angular else factor, factor)
    return require_sound(name, replace(mesh, crs=crs, unit=wanted))


def finest_property(properties: Sequence[Property], driver: Driver) -> Property:
    """Return the first of the properties whose usual cell is about the smallest.

    Cells in degrees are compared at the surface: a mesh is no finer for reaching deeper.
    """
    sizes = [
        np.median(column_areas(prop.mesh, driver)) * np.median(prop.mesh.widths[0]) * prop.mesh.unit
        for prop in properties
    ]
    return properties[int(np.argmax(np.array(sizes) <= _AS_FINE * min(sizes)))]


def transform_points(points: Floats, source: str, target: str, driver: Driver) -> Floats:
    """Convert (2, n) eastings and northings between CRSs. If either is unknown, nothing changes."""
    if not (source and target) or source == target:
        return points
    try:
        return np.nan_to_num(driver.transform(points, source, target), posinf=1e30, neginf=1e30)
    except DriverError as error:
        raise InputError(f"The coordinate systems cannot be converted: {error}") from error


def same_cells(first: Mesh, second: Mesh, driver: Driver) -> bool:
    """Return whether two meshes have the same cells, in CRSs that are not known to differ."""
    crs = first.crs, second.crs
    return first is second or (first.coincides(second) and (not all(crs) or driver.same_crs(*crs)))


def regrid(prop: Property, target: Mesh, terrain: Floats | None, driver: Driver) -> Floats:
    """Return the value of the cell in which each target cell's centre lies.

    An inversion's cells are uniform blocks, and interpolating between them would invent rocks along
    every contact. `terrain` is the ground's elevation over each of the target's columns.
    """
    mesh = prop.mesh
    points = transform_points(target.plan(), target.crs, mesh.crs, driver)
    if mesh.crs and (unit := driver.crs_unit(mesh.crs)).angular:
        # Longitudes may run from −180 or from 0.
        west = mesh.to_map(np.array([mesh.columns[:1], mesh.rows[:1]]))[0]
        points = np.array([west + (points[0] - west) % round(2 * np.pi / unit.size, 6), points[1]])
    columns = mesh.under(points)
    lift: Floats = np.zeros(1)
    if drape := (target.vertical == "draped") - (mesh.vertical == "draped"):
        if terrain is None:
            raise InputError(
                f'"{prop.name}" and the other properties differ in that one is given by depth '
                "below the ground and another by elevation. Give a DEM, so that they can be joined."
            )
        lift = drape * terrain.ravel()
    values, stored = np.empty(target.shape, np.float32), prop.values.reshape(mesh.shape[0], -1)
    overlaps = False
    for level, middle in zip(values, target.centres[0], strict=True):
        levels = cell_at(mesh.levels * mesh.unit, (middle + lift) * target.unit)
        inside = (levels >= 0) & (columns >= 0)
        level.flat = np.where(inside, stored[levels, columns], np.nan)
        overlaps |= bool(inside.any())
    if not overlaps:
        raise InputError(
            f'"{prop.name}" ({_extent_text(mesh)}) does not overlap the other properties '
            f"({_extent_text(target)}). Check each one's CRS, origin and unit, and which way is up."
        )
    return values


def _extent_text(mesh: Mesh) -> str:
    east, north = mesh.plan().mean(axis=1)
    return f"around {east:.7g}, {north:.7g}, from {mesh.levels[0]:.6g} to {mesh.levels[-1]:.6g}"
