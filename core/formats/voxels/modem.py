"""ModEM's resistivity models, in the WS format.

Its x is north, y east and z down. Widths run from the south, the west and the top, but values run
from the north fastest, then east, then down. The top south-west corner and a rotation may follow.
Programs differ on the rotation's sign.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import InputError, SettingError
from ...feedback import Feedback
from ...mesh import Mesh, require_size, require_sound
from .modem_sites import find_placement, frame_of
from .numbers import Numbers, as_text, bare, number, opened
from .voxels import Voxels

# Ohm-m. Air is written as 1e10, 1e12 or 1e17, often as a rounded logarithm; no rock comes near.
_AIR = 0.99e10
_SIZES = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})(\s*[A-Z].*)?", re.A)
_LOGARITHMS = {"LOGE": 1.0, "LOG10": np.log(10), "LOG": np.log(10)}  # MTpy's LOG is to base ten


@dataclass(frozen=True)
class WsModel:
    """Writes a linear model. `widths` run north, east and down; `placing` is the file's ending."""

    suffix: str
    widths: list[Floats]
    placing: Floats

    def companions(self, path: Path) -> list[Path]:
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        def lines(*rows: Floats) -> bytes:
            return "".join(" ".join(f"{n:.12g}" for n in row) + "\n" for row in rows).encode()

        north, east, down = map(len, self.widths)
        with path.open("wb") as file:
            file.write(b"# 3D model written by LithoCluster in WS format\n")
            file.write(f"{north} {east} {down} 0 LINEAR\n".encode() + lines(*self.widths))
            for level in values:
                file.write(b"\n" + as_text(level.T, "1.0E+12", per_line=north))
            file.write(b"\n" + lines(self.placing[:3], self.placing[3:]))


def recognises(lines: list[str]) -> bool:
    """Whether a file's first lines are a title, the numbers of cells, and then widths."""
    rows = [row for line in lines if (row := bare(line).strip().upper())]
    for at, row in enumerate(rows[:2]):
        if sizes := _SIZES.fullmatch(row):
            if sizes[5]:
                return sizes[5].split()[0] in (*_LOGARITHMS, "LINEAR")
            # With no scale named, only the lines that follow tell it from a table of four columns.
            following = [each.split() for each in rows[at + 1 :]]
            return any(len(words) != 4 for words in following[:-1]) and all(
                (number(word) or 0) > 0 for word in following[0]
            )
    return False


def read(path: Path, feedback: Feedback, rotation: float | None = None) -> Voxels:
    """`rotation`, in degrees clockwise from north, replaces the angle in the file."""
    with opened(path) as file:
        line, counts, scale = _header(file, path)
        north, east, down = counts
        numbers = Numbers(file, path, feedback, line + 1)
        widths = [numbers.take(count, np.float64) for count in counts]
        values = numbers.take(north * east * down)
        placing = numbers.take(4, np.float64)
        found = len(values) + len(placing) + numbers.count_rest()
    if found - north * east * down not in (0, 3, 4):
        raise InputError(
            f'"{path.name}" has {found:,} numbers after its cell widths, but should have '
            f"{north * east * down:,}, and then perhaps an origin and a rotation. Check that the "
            "file is whole."
        )
    if not len(placing):
        feedback.note(f'"{path.name}" gives no origin, so it is centred, with its top at zero.')
        placing = np.array([-widths[0].sum() / 2, -widths[1].sum() / 2, 0])
    placing = np.append(placing, 0)[:4]
    angle = float(placing[3]) if rotation is None else rotation
    mesh = require_sound(path.name, _mesh(widths, placing[:3], angle))

    if scale in _LOGARITHMS:
        with np.errstate(over="ignore", under="ignore"):
            values *= _LOGARITHMS[scale]
            np.exp(values, out=values)
    air = values >= _AIR
    if air.any():
        values[air] = np.nan
        feedback.note(
            f'"{path.name}": {air.sum():,} cells of 1e10 ohm-m or more are air, and are left out.'
        )
    cells = values.reshape(down, east, north).transpose(0, 2, 1).copy()

    placement, data_files = find_placement(path, mesh, feedback)
    if rotation is None and angle % 180 and not (placement and placement.shows_turn):
        raise SettingError(
            f'"{path.name}" is turned by {angle:g}°, but programs differ on which way that is. Put '
            'its ModEM data file (.dat) in the same folder, or set "Rotation of a ModEM mesh" '
            f"(rotation) to the degrees clockwise from north: {-angle:g} if MTpy made the mesh."
        )
    if placement:
        mesh = placement.apply(mesh, feedback)
    elif mesh.rotated:
        feedback.note(f'"{path.name}" is taken as turned {angle:g}° clockwise from north.')
    native = WsModel(path.suffix or ".rho", widths, placing)
    return Voxels(mesh, {path.stem: cells}, tuple(map(str, [path, *data_files])), native)


def _header(file: TextIO, path: Path) -> tuple[int, list[int], str]:
    """The number of the line with the sizes; the cells north, east and down; and the scale."""
    for line in range(1, 51):
        if sizes := _SIZES.fullmatch(bare(file.readline(10_000)).strip().upper()):
            *counts, indexed = map(int, sizes.groups()[:4])
            scale, *more = (sizes[5] or "LINEAR").split()
            require_size(path.name, counts[2], counts[0], counts[1])
            if indexed or "VTI" in more or scale not in (*_LOGARITHMS, "LINEAR"):
                raise InputError(
                    f'Line {line} of "{path.name}" should end in 0 and then LOGE, LOG10 or LINEAR. '
                    "Export the model with one resistivity for each cell."
                )
            return line, counts, scale
    raise InputError(
        f'"{path.name}" is not a ModEM model. Its second line should give the numbers of cells, as '
        'in "28 52 100 0 LOGE".'
    )


def _mesh(widths: list[Floats], corner: Floats, angle: float) -> Mesh:
    north, east, down = (
        start + np.append(0, sizes.cumsum()) for start, sizes in zip(corner, widths, strict=True)
    )
    mesh = Mesh(-down, north[::-1], east, unit=1.0)
    turn = np.exp(-1j * np.radians(angle % 360)) if np.isfinite(angle) else np.nan
    return replace(mesh, frame=frame_of(complex(turn), 0j))
