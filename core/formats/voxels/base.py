"""What every reader of a 3D grid is asked, and what it returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import SettingError
from ...mesh import SENSES, Mesh
from ...names import given_names
from ...octree import Octree
from ...settings import Settings, setting
from ..number_stream import parse_number

# Each kind of third coordinate, as the log states it
MEANINGS = {
    "elevation": "elevation, positive up",
    "depth": "depth below a datum, positive down",
    "draped": "depth below the ground, positive down",
}
IF_WRONG = 'If that is wrong, set "Third coordinate is"'


@dataclass(frozen=True, kw_only=True)
class VoxelSettings(Settings):
    """How to read what a 3D file leaves unsaid."""

    vertical: str = setting(
        "auto",
        "Third coordinate is",
        "For tables, NetCDF and slices. The log states what was taken, and why.",
        choices={
            "auto": "As the file says",
            "elevation": "Elevation, positive up",
            "depth": "Depth below a datum such as sea level, positive down",
            "draped": "Depth below the ground, positive down",
        },
    )
    unit: str = setting(
        "auto",
        "Unit of length",
        "For files that do not state theirs.",
        choices={
            "auto": "That of the CRS, or metres",
            "m": "Metres",
            "km": "Kilometres",
            "ft": "Feet",
        },
    )
    coordinates: str = setting(
        "",
        "Coordinate columns of a table",
        "Easting, northing and the third coordinate, by name or number, as in: 2, 1, 3. They are "
        "needed only where the header does not tell.",
    )
    levels: str = setting(
        "",
        "Depths of raster slices",
        "One per band in the order given, as in: 0-5, 5-10, 10-20. They are needed only where "
        "the slices' names do not tell.",
    )
    rotation: str = setting(
        "",
        "Rotation of a ModEM mesh",
        "Degrees clockwise from north to the mesh's X axis, in place of the model file's angle. "
        "It is needed only for a turned mesh whose sites are in no .dat file beside it.",
    )
    contents: str = setting(
        "",
        "Objects or data in a geoh5 file",
        "Their names, between commas, as in: mesh, density. They are needed where the file holds "
        "several meshes. Without names of data, all of an object's are used, but only the last of "
        "an inversion's iterations. Put a name that has a comma in double quotes.",
    )

    def __post_init__(self) -> None:
        # The angle is text so that it can be left empty, but a program may give a number.
        if isinstance(self.rotation, Real):
            object.__setattr__(self, "rotation", str(self.rotation))
        super().__post_init__()
        if self.rotation and (self.angle is None or not abs(self.angle) <= 360):
            raise SettingError(
                "Rotation of a ModEM mesh (rotation) must be a number of degrees from -360 to "
                f"360, not {self.rotation!r}."
            )

    @property
    def angle(self) -> float | None:
        """The rotation in degrees, if one is given."""
        return parse_number(self.rotation.strip())

    @property
    def content_names(self) -> list[str]:
        """The names in `contents`."""
        return list(filter(None, given_names(self.contents, unique=False)))


class NativeWriter(Protocol):
    """Writes results on a file's own cells, in its own format."""

    @property
    def suffix(self) -> str:
        """The usual ending of such a file, such as ".mod"."""

    def companions(self, path: Path) -> list[Path]:
        """Return any further files that writing `path` makes. They lie in its folder."""

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        """Write one property of the mesh's shape.

        It is unsigned classes, with 0 for none written as 0; or float32, with NaN written as the
        format's own mark for no data.
        """


@dataclass(frozen=True)
class Voxels:
    """Named float32 properties in the mesh's shape, NaN where the file says there is no data.

    `files` is everything on disk that was read. `coded` says why a property is no measurement, and
    `units` has those that the file states. With an `octree`, the mesh is the octree's, and the
    properties, like the values given to `native`, are (1, 1, its cells).
    """

    mesh: Mesh
    properties: Mapping[str, Floats]
    files: tuple[str, ...]
    native: NativeWriter
    coded: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    octree: Octree | None = None


def in_mesh_order(edges: Sequence[Floats]) -> tuple[list[Floats], tuple[bool, ...]]:
    """Return the edges of levels, rows and columns in a mesh's order, and which were reversed."""
    backwards = tuple(bool(s * (e[-1] - e[0]) < 0) for s, e in zip(SENSES, edges, strict=True))
    return [e[::-1] if turn else e for e, turn in zip(edges, backwards, strict=True)], backwards


@dataclass(frozen=True)
class StoredOrder:
    """How a file orders its cells.

    For levels, rows and columns: the axis of the stored array, and whether it runs backwards.
    """

    axes: tuple[int, ...]
    backwards: tuple[bool, ...]

    def to_mesh(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Return a view of a stored array as (levels, rows, columns)."""
        return self._flip(stored.transpose(self.axes))

    def to_file(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return a view of (levels, rows, columns) in the stored order."""
        return self._flip(values).transpose(np.argsort(self.axes))

    def _flip(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.flip(values, tuple(axis for axis in range(3) if self.backwards[axis]))
