"""Octrees, block models and 2D grids in a geoh5 workspace, through h5py.

An object's axes U, V and W (or Z) start at its origin, and are turned anticlockwise by its
rotation. A cell size may be negative. A block model runs along Z fastest, then U, then V; a 2D grid
runs along U fastest.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Mask
from ...errors import InputError, SettingError, import_extra
from ...feedback import Feedback
from ...lengths import metres_in
from ...limits import MAX_LAYERS, require_memory
from ...mesh import Mesh, require_size, require_sound
from ...names import one_line
from ...octree import Octree, build_octree, require_octree_size
from ...wording import quoted
from ..measurements import CODES
from .base import StoredOrder, Voxels, in_mesh_order

SUFFIX = ".geoh5"

# The format's fixed IDs for types of object, and for the root group
_OCTREE = "{4ea87376-3ece-438b-bf12-3479733ded46}"
_BLOCK_MODEL = "{b020a277-90e2-4cd7-84d6-612ee3f25051}"
_GRID = "{48f5054a-1c5c-4ca4-9048-80f36dc60a06}"
_ROOT = "{dd99b610-be92-48c0-873c-5b5946ea2840}"
_TYPE_NAMES = {_OCTREE: "Octree Grid", _BLOCK_MODEL: "Block Model", _GRID: "2D Grid"}
# The attributes and the datasets that place an object's cells
_GEOMETRY = (
    *("Origin", "Rotation", "NU", "NV", "NW", "U Cell Size", "V Cell Size", "W Cell Size"),
    *("U Count", "V Count", "U Size", "V Size", "Dip", "Vertical"),
)
_CELLS = "Octree Cells"
_DELIMITERS = ("Z cell delimiters", "V cell delimiters", "U cell delimiters")
_CRS_KEY = "Coordinate Reference System"

_NO_FLOAT, _NO_INTEGER = np.float32(1.17549435e-38), -(2**31)
_MEASURED, _CODED = ("float", "integer"), ("referenced", "boolean")
_COLOUR = np.dtype([("Value", "<f8"), *((key, "u1") for key in ("Red", "Green", "Blue", "Alpha"))])
# The names that SimPEG's geoh5 drivers give to the mask of the ground, and to each step's model
_ACTIVE = re.compile(r"active([ _]cells)?", re.I)
_ITERATION = re.compile(r"iteration[ _](\d{1,6})[ _](.+)", re.I)
# Deflate packs no tighter than this.
_MOST_PACKED = 1100
# What h5py raises for a damaged file, or numpy for a value of the wrong kind
_DAMAGE = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError)


def is_geoh5(source: object) -> bool:
    """Return whether a file is named as a workspace."""
    return str(source).lower().endswith(SUFFIX)


@dataclass(frozen=True)
class GridObject:
    """An object of an open workspace, with its numbers for each cell, by name."""

    name: str
    kind: str
    group: Any
    data: Mapping[str, Any]

    def named_data(self, wanted: Sequence[str]) -> list[str]:
        """Return the data that are wanted by their own name, or by "object/name"."""
        keys = set(map(_key, wanted))
        return [name for name in self.data if keys & {_key(name), _key(f"{self.name}/{name}")}]

    def is_named(self, wanted: Sequence[str]) -> bool:
        """Return whether the object is wanted by its name."""
        return _key(self.name) in map(_key, wanted)

    def final_data(self) -> list[str]:
        """Return all data but an inversion's earlier iterations."""
        steps = sorted(filter(None, map(_ITERATION.fullmatch, self.data)), key=lambda s: int(s[1]))
        last = {step[2]: step[0] for step in steps}
        earlier = {step[0] for step in steps} - set(last.values())
        return [name for name in self.data if name not in earlier]


def require_names(paths: Sequence[Path], wanted: Sequence[str]) -> None:
    """Refuse any of the names that no workspace holds."""
    unknown, offers = list(wanted), []
    for path in paths if wanted else ():
        with _open_workspace(path) as project:
            for grid in _grid_objects(project):
                unknown = [n for n in unknown if not (grid.is_named([n]) or grid.named_data([n]))]
                offers.append(f'"{grid.name}" has {quoted(list(grid.data))}')
    if unknown:
        raise SettingError(
            f"No geoh5 file has an object or data named {quoted(unknown)}. "
            + (f"{'; '.join(offers)}." if offers else 'Clear "Objects or data in a geoh5 file".')
        )


def sensitivity_name(path: Path) -> str:
    """Return the data that are a workspace's sensitivity, as "object/data" in double quotes.

    They are its only data, or else the only ones that are called so.
    """
    with _open_workspace(path) as project:
        held = [(grid.name, name) for grid in _grid_objects(project) for name in grid.final_data()]
    found = [pair for pair in held if len(held) == 1 or "sensitiv" in pair[1].casefold()]
    if len(found) != 1:
        raise InputError(
            f'"{path.name}" holds {quoted([name for _, name in held]) or "no data on cells"}. '
            'Give the sensitivity on its own, or as the only data with "sensitivity" in its name.'
        )
    return '"{}"'.format("/".join(found[0]))


def read(path: Path, wanted: Sequence[str], feedback: Feedback) -> list[Voxels]:
    """Read the objects and data that are named, or else all data of the only object."""
    with _open_workspace(path) as project:
        grids = _grid_objects(project)
        if not grids:
            raise InputError(
                f'"{path.name}" holds no octree, block model or 2D grid with numbers on its cells.'
            )
        named = [grid for grid in grids if grid.is_named(wanted)]
        # Beside a named object, the bare name of data means that object's.
        named += [
            grid
            for grid in grids
            if grid not in named
            and grid.named_data([n for n in wanted if not any(g.named_data([n]) for g in named)])
        ]
        if len(grids) > 1 and not named:
            raise InputError(
                f'"{path.name}" holds {quoted([grid.name for grid in grids])}. Name those to use '
                'in "Objects or data in a geoh5 file".'
            )
        unit = _text(project.attrs.get("Distance unit", "meter"))
        return [_read_object(path, grid, wanted, unit, feedback) for grid in named or grids]


@contextmanager
def _open_workspace(path: Path) -> Iterator[Any]:
    h5py = import_extra("h5py")
    try:
        # Without a lock, a workspace can be read while another program has it open.
        with h5py.File(path, "r", locking=False) as file, np.errstate(all="ignore"):
            yield _member(file, next(iter(file), ""))
    except _DAMAGE as error:
        raise InputError(
            f'"{path.name}" cannot be read as geoh5 ({one_line(str(error))[:200]}). It may be cut '
            "short: copy it again."
        ) from error


def _member(group: Any, name: str) -> Any:
    """Return a member of a group, unless it is a link that may lead to another file."""
    if not isinstance(group.get(name, getlink=True), import_extra("h5py").HardLink):
        raise ValueError(f'it has no "{name}" of its own')
    return group[name]


def _members(group: Any, name: str) -> list[Any]:
    inner = _member(group, name) if name in group else ()
    return [_member(inner, key) for key in inner]


def _array(group: Any, name: str) -> NDArray[Any]:
    """Read a dataset that is stored in the file, and is no larger than the file could hold."""
    dataset = _member(group, name)
    if dataset.external or dataset.is_virtual:
        raise ValueError(f'"{name}" is kept in another file')
    if dataset.nbytes > _MOST_PACKED * dataset.file.id.get_filesize():
        raise ValueError(f'"{name}" claims {dataset.size:,} values')
    require_memory(f'"{name}"', 2 * dataset.nbytes)
    return np.ravel(dataset[()])


def _text(value: Any) -> str:
    value = np.ravel(value)[0]
    return one_line(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def _key(name: str) -> str:
    return "/".join(part.strip() for part in name.casefold().split("/"))


def _by_name(groups: list[Any]) -> dict[str, Any]:
    """Return groups in the order of their names. One that repeats gets a number, as in "den 2"."""
    named: dict[str, Any] = {}
    for group in sorted(groups, key=lambda group: _text(group.attrs["Name"])):
        name = stated = _text(group.attrs["Name"]) or "unnamed"
        number = 1
        while name in named:
            name = f"{stated} {(number := number + 1)}"
        named[name] = group
    return named


def _type_attribute(entity: Any, name: str) -> str:
    return _text(_member(entity, "Type").attrs.get(name, "")).lower()


def _grid_objects(project: Any) -> list[GridObject]:
    objects = [o for o in _members(project, "Objects") if _type_attribute(o, "ID") in _TYPE_NAMES]
    grids = []
    for name, group in _by_name(objects).items():
        data = [
            each
            for each in _members(group, "Data")
            if _text(each.attrs.get("Association", "")).lower() == "cell"
            and _type_attribute(each, "Primitive type") in (*_MEASURED, *_CODED)
            and "Data" in each
        ]
        if data:
            grids.append(GridObject(name, _type_attribute(group, "ID"), group, _by_name(data)))
    return grids


def _read_object(
    path: Path, grid: GridObject, wanted: Sequence[str], unit: str, feedback: Feedback
) -> Voxels:
    mask_name, inactive = _inactive_cells(grid)
    names = grid.named_data(wanted) or [name for name in grid.final_data() if name != mask_name]
    if len(names) > MAX_LAYERS:
        raise InputError(f'"{grid.name}" has more than {MAX_LAYERS} data. Name those to use.')
    attributes = {key: grid.group.attrs[key] for key in _GEOMETRY if key in grid.group.attrs}
    keys = {_OCTREE: (_CELLS,), _BLOCK_MODEL: _DELIMITERS, _GRID: ()}[grid.kind]
    arrays = {key: _array(grid.group, key) for key in keys}
    label, octree = f"{path.name}: {grid.name}", None
    if grid.kind == _OCTREE:
        octree = _read_octree(label, attributes, arrays[_CELLS])
        mesh, shape = octree.mesh, (1, 1, len(octree))
        order = StoredOrder((0, 1, 2), (False,) * 3)
    else:
        edges = [*arrays.values()] or _grid_edges(label, attributes)
        require_size(label, *(len(axis) - 1 for axis in edges))
        mesh, backwards = _place(attributes, edges)
        shape = require_sound(label, mesh).shape
        order = StoredOrder((2, 0, 1) if arrays else (0, 1, 2), backwards)
    stored = [shape[axis] for axis in np.argsort(order.axes)]
    properties = {}
    for name in names:
        feedback.check()
        values = _read_values(grid.data[name])
        if len(values) != math.prod(shape):
            raise InputError(
                f'"{name}" in "{label}" has {len(values):,} values for {math.prod(shape):,} '
                "cells. Name the data to use, or export the object again."
            )
        if len(inactive) == len(values):
            values[inactive] = np.nan
        properties[name] = np.ascontiguousarray(order.to_mesh(values.reshape(stored)))
    feedback.note(f'"{label}" gives {quoted(names)}.')
    if inactive.any() and len(inactive) == math.prod(shape):
        feedback.note(f'Its {inactive.sum():,} cells where "{mask_name}" is 0 are left out.')
    coded = {n: CODES for n in names if _type_attribute(grid.data[n], "Primitive type") in _CODED}
    units = {n: _text(_member(grid.data[n], "Type").attrs.get("Units", "")) for n in names}
    crs = _read_crs(grid.group)
    native = Geoh5Writer(grid.name, grid.kind, attributes, arrays, order, unit, crs)
    mesh = replace(mesh, crs=crs, unit=metres_in(unit))
    return Voxels(mesh, properties, (str(path),), native, coded, units, octree)


def _inactive_cells(grid: GridObject) -> tuple[str, Mask]:
    """Return the name of the data that mark the other data's active cells by 1, and where it is 0.

    Both are empty if there is none.
    """
    for name in filter(_ACTIVE.fullmatch, grid.data) if len(grid.data) > 1 else ():
        values = np.nan_to_num(_read_values(grid.data[name]))
        if values.any() and np.isin(values, (0, 1)).all():
            return name, values == 0
    return "", np.zeros(0, bool)


def _read_values(data: Any) -> Floats:
    stored = _array(data, "Data")
    values = stored.astype(np.float32)
    values[np.isinf(values) | (values == _NO_FLOAT) | (stored == _NO_INTEGER)] = np.nan
    if _type_attribute(data, "Primitive type") == "referenced":
        values[stored == 0] = np.nan  # the key of "Unknown"
    return values


def _read_crs(group: Any) -> str:
    """Return the EPSG code that geoh5py keeps in an object's metadata, or ""."""
    try:
        code = json.loads(_array(group, "Metadata")[0])[_CRS_KEY]["Current"]["Code"]
    except _DAMAGE:
        return ""
    return str(code) if re.fullmatch(r"EPSG:\d{4,6}", str(code), re.I) else ""


def _number(attributes: Mapping[str, Any], key: str) -> float:
    return float(np.ravel(attributes.get(key, 0))[0])


def _place(attributes: Mapping[str, Any], edges: Sequence[Floats]) -> tuple[Mesh, tuple[bool, ...]]:
    """Return the mesh of edges along W, V and U, and which of them run against its order."""
    east, north, up = map(float, np.ravel(np.asarray(attributes["Origin"]).tolist()))
    (levels, rows, columns), backwards = in_mesh_order([axis.astype(float) for axis in edges])
    if not (angle := math.radians(_number(attributes, "Rotation"))):
        return Mesh(up + levels, north + rows, east + columns), backwards
    cos, sin = math.cos(angle), math.sin(angle)
    return Mesh(up + levels, rows, columns, (east, cos, -sin, north, sin, cos)), backwards


def _grid_edges(name: str, attributes: Mapping[str, Any]) -> list[Floats]:
    """Return a flat or upright 2D grid's edges along W, V and U. It is one cell thick."""
    counts = [int(_number(attributes, f"{axis} Count")) for axis in "UV"]
    require_size(name, 1, *counts)
    sizes = [_number(attributes, f"{axis} Size") for axis in "UV"]
    along, across = (size * np.arange(n + 1) for size, n in zip(sizes, counts, strict=True))
    thickness = min(map(abs, sizes)) * np.array([-0.5, 0.5])
    dip = 90 if _number(attributes, "Vertical") else _number(attributes, "Dip")
    if dip not in (0, 90, -90):
        raise InputError(f'"{name}" dips at {dip:g}°. Only flat and upright 2D grids can be read.')
    return [across * dip / 90, thickness, along] if dip else [thickness, across, along]


def _read_octree(name: str, attributes: Mapping[str, Any], cells: NDArray[Any]) -> Octree:
    counts = [int(_number(attributes, f"N{axis}")) for axis in "WVU"]
    require_octree_size(name, counts[::-1], len(cells))
    edges = [
        _number(attributes, f"{axis} Cell Size") * np.arange(count + 1)
        for axis, count in zip("WVU", counts, strict=True)
    ]
    base, backwards = _place(attributes, edges)
    sizes = cells["NCells"].astype(np.int64)
    corners = np.array([cells[key] for key in "KJI"], np.int64)
    for axis in np.flatnonzero(backwards):
        corners[axis] = counts[axis] - sizes - corners[axis]
    return build_octree(name, base, corners, sizes)


@dataclass(frozen=True, eq=False)
class Geoh5Writer:
    """Writes a new workspace, with a copy of the object that was read and one property on it."""

    name: str
    kind: str
    attributes: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]
    order: StoredOrder
    unit: str
    crs: str
    # Each class's name, and its red, green and blue
    classes: Sequence[tuple[str, tuple[int, int, int]]] = ()

    @property
    def suffix(self) -> str:
        """The ending of a workspace."""
        return SUFFIX

    def companions(self, path: Path) -> list[Path]:
        """Return the files that are written beside `path`: none."""
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        """Write floats, or classes with the names and colours of `classes`."""
        h5py = import_extra("h5py")
        stored = self.order.to_file(values).ravel()
        if measured := stored.dtype.kind == "f":
            stored = np.where(np.isnan(stored), _NO_FLOAT, stored)
        # IDs follow from the content, so that a run repeats and two results can share a workspace.
        seed = f"{self.name} {self.attributes} {self.classes} {hashlib.sha256(stored).hexdigest()}"
        with h5py.File(path, "w", locking=False) as file:
            project = file.create_group("GEOSCIENCE")
            project.attrs.update({"Version": 2.1, "GA Version": "1", "Distance unit": self.unit})
            project.attrs["Contributors"] = np.array(["LithoCluster"], h5py.string_dtype())
            root = _add_entity(project, "Groups", _new_id(seed, "root"), "Workspace")
            root["Type"] = _add_entity(project, "Types/Group types", _ROOT, "NoType")
            project["Root"] = root
            grid = _add_entity(project, "Objects", _new_id(seed, name), f"{self.name} {name}", root)
            grid["Type"] = _add_entity(
                project, "Types/Object types", self.kind, _TYPE_NAMES[self.kind]
            )
            grid.attrs.update(self.attributes)
            for key, array in self.arrays.items():
                grid[key] = array
            if self.crs:
                metadata = {_CRS_KEY: {"Current": {"Code": self.crs, "Name": self.crs}}}
                grid["Metadata"] = np.array([json.dumps(metadata)], h5py.string_dtype())
            data = _add_entity(project, "Data", _new_id(seed, name, "data"), name, grid)
            data.attrs["Association"] = "Cell"
            data["Data"] = stored if measured else stored.astype(np.int32)
            kind = _add_entity(project, "Types/Data types", _new_id(seed, name, "type"), name)
            kind.attrs["Primitive type"] = "Float" if measured else "Referenced"
            kind.attrs["Transparent no data"] = np.int8(1)
            data["Type"] = kind
            if not measured:
                self._describe_classes(kind, h5py.string_dtype())
            for folder in ("Data", "Groups"):
                root.create_group(folder)

    def _describe_classes(self, kind: Any, text: np.dtype[Any]) -> None:
        classes = list(enumerate(self.classes, 1))
        names = [(n, f"{n} {one_line(name)}".strip()) for n, (name, _) in classes]
        kind["Value map"] = np.array([(0, "Unknown"), *names], [("Key", "<u4"), ("Value", text)])
        colours = [(n, *colour, 255) for n, (_, colour) in classes]
        kind["Color map"] = np.array([(0, 255, 255, 255, 0), *colours], _COLOUR)
        kind["Color map"].attrs["File name"] = "classes.TBL"


def _new_id(*words: str) -> str:
    return f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ' '.join(words))}}}"


def _add_entity(project: Any, folder: str, identity: str, name: str, parent: Any = None) -> Any:
    """Add a group to the workspace's flat list of its kind, and link it from its parent."""
    entity = project.create_group(f"{folder}/{identity}")
    entity.attrs.update({"ID": identity, "Name": name})
    if folder.startswith("Types"):
        entity.attrs["Description"] = name
    else:
        for flag in ("Allow delete", "Allow move", "Allow rename"):
            entity.attrs[flag] = np.int8(parent is not None)
        entity.attrs.update({"Public": np.int8(1), "Visible": np.int8(1)})
    if parent is not None:
        parent[f"{folder}/{identity}"] = entity
    return entity
