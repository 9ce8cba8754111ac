"""ModEM's resistivity models in the WS format, placed on Earth by their data files.

The format's x is north, y east and z down. Widths run from the south, the west and the top, but
values run from the north fastest, then east, then down. The top south-west corner and a rotation
may follow. Programs differ on the rotation's sign.

Map positions here are complex numbers, east + i north, so that a turn is a product.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import InputError, SettingError
from ...feedback import Feedback
from ...grid import Transform
from ...mesh import Mesh, cell_at, require_size, require_sound
from ..number_stream import NumberStream, as_text, bare, open_numbers, parse_number
from .base import Voxels

# Ohm-m. Air is written as 1e10, 1e12 or 1e17, often as a rounded logarithm; no rock comes near.
# See test_air_is_missing_and_counted.
_AIR = 0.99e10
_SIZES = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})(\s*[A-Z].*)?", re.A)
_LOGARITHMS = {"LOGE": 1.0, "LOG10": np.log(10), "LOG": np.log(10)}  # MTpy's LOG is to base ten

# WGS 84
_RADIUS = 6_378_137.0
_FLATTENING = 1 / 298.257223563
# Metres. Sites are listed to a thousandth of a degree.
# See test_sites_fall_where_their_latitudes_and_longitudes_say.
_ROUNDING = 160.0
# Degrees by which a mesh's north, which is often that of a UTM zone, may be off true north
_CONVERGENCE = 6.0
# A folder may hold a data file for every iteration, so only so many lines of each are read.
_SEARCHED_LINES = 20_000
_LONGEST_LINE = 1000


def recognises(lines: list[str]) -> bool:
    """Return whether a file's first lines are a title, the numbers of cells, and then widths."""
    rows = [row for line in lines if (row := bare(line).strip().upper())]
    for at, row in enumerate(rows[:2]):
        if sizes := _SIZES.fullmatch(row):
            if sizes[5]:
                return sizes[5].split()[0] in (*_LOGARITHMS, "LINEAR")
            # With no scale named, only the lines that follow tell it from a table of four columns.
            following = [text.split() for text in rows[at + 1 :]]
            return any(len(words) != 4 for words in following[:-1]) and all(
                (parse_number(word) or 0) > 0 for word in following[0]
            )
    return False


def read(path: Path, feedback: Feedback, rotation: float | None = None) -> Voxels:
    """Read a model. `rotation`, in degrees clockwise from north, replaces the file's angle."""
    with open_numbers(path) as file:
        line, counts, scale = _read_header(file, path)
        north, east, down = counts
        numbers = NumberStream(file, path, feedback, line + 1)
        widths = [numbers.take(count, np.float64) for count in counts]
        values = numbers.take(north * east * down)
        origin_and_angle = numbers.take(4, np.float64)
        total = len(values) + len(origin_and_angle) + numbers.count_rest()
    if total - north * east * down not in (0, 3, 4):
        raise InputError(
            f'"{path.name}" has {total:,} numbers after its cell widths, but should have '
            f"{north * east * down:,}, and then perhaps an origin and a rotation. Check that the "
            "file is whole."
        )
    if not len(origin_and_angle):
        feedback.note(f'"{path.name}" gives no origin, so it is centred, with its top at zero.')
        origin_and_angle = np.array([-widths[0].sum() / 2, -widths[1].sum() / 2, 0])
    origin_and_angle = np.append(origin_and_angle, 0)[:4]
    angle = float(origin_and_angle[3]) if rotation is None else rotation
    mesh = require_sound(path.name, _build_mesh(widths, origin_and_angle[:3], angle))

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

    site_fit, data_files = find_site_fit(path, mesh, feedback)
    if rotation is None and angle % 180 and not (site_fit and site_fit.shows_turn):
        raise SettingError(
            f'"{path.name}" is turned by {angle:g}°, but programs differ on which way that is. Put '
            'its ModEM data file (.dat) in the same folder, or set "Rotation of a ModEM mesh" '
            f"(rotation) to the degrees clockwise from north: {-angle:g} if MTpy made the mesh."
        )
    if site_fit:
        mesh = site_fit.apply(mesh, feedback)
    elif mesh.rotated:
        feedback.note(f'"{path.name}" is taken as turned {angle:g}° clockwise from north.')
    native = WsWriter(path.suffix or ".rho", widths, origin_and_angle)
    files = tuple(map(str, [path, *data_files]))
    return Voxels(mesh, {path.stem: cells}, files, native, units={path.stem: "ohm m"})


def _read_header(file: TextIO, path: Path) -> tuple[int, list[int], str]:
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


def _build_mesh(widths: list[Floats], corner: Floats, angle: float) -> Mesh:
    north, east, down = (
        start + np.append(0, sizes.cumsum()) for start, sizes in zip(corner, widths, strict=True)
    )
    mesh = Mesh(-down, north[::-1], east, unit=1.0)
    turn = np.exp(-1j * np.radians(angle % 360)) if np.isfinite(angle) else np.nan
    return replace(mesh, frame=_affine_frame(complex(turn), 0j))


@dataclass(frozen=True, eq=False)
class SiteFit:
    """Where a data file puts a mesh: a point is at turn × point + shift from the origin.

    `sites` are on the mesh, and are known to within `tolerance` metres. `misfit` is how far they
    lie from their latitudes and longitudes, if the mesh had to be fitted to them.
    """

    data: Path
    latitude: float
    longitude: float
    turn: complex
    shift: complex
    sites: NDArray[Any]
    tolerance: float
    misfit: float | None

    @property
    def shows_turn(self) -> bool:
        """Whether the sites are far enough apart to show which way the mesh is turned."""
        return _radius(self.sites) > self.tolerance

    def agrees(self, other: SiteFit) -> bool:
        """Return whether the other puts these sites in the same place."""
        origin = _offsets(other.latitude, other.longitude, self.latitude, self.longitude)
        apart = origin + (other.turn - self.turn) * self.sites + other.shift - self.shift
        return bool(np.abs(apart).max() < self.tolerance + 0.02 * _radius(self.sites))

    def apply(self, mesh: Mesh, feedback: Feedback) -> Mesh:
        """Return the mesh in a transverse Mercator about the origin."""
        name, latitude, longitude = self.data.name, self.latitude, self.longitude
        if self.misfit is not None:
            feedback.note(
                f'To fit the sites in "{name}", the mesh is turned '
                f"{-np.angle(self.turn, deg=True):.1f}° clockwise from north and moved "
                f"{abs(self.shift):,.0f} m. They then lie about {self.misfit:,.0f} m from where "
                "it says."
            )
        feedback.note(
            f'"{name}" puts the model\'s origin at latitude {latitude:g}, longitude '
            f"{longitude:g}. Its CRS is a transverse Mercator about that point, on WGS 84."
        )
        crs = f"+proj=tmerc +lat_0={latitude:.8f} +lon_0={longitude:.8f} +k=1 +datum=WGS84 +units=m"
        return replace(mesh, frame=_affine_frame(self.turn, self.shift), crs=crs)


def _affine_frame(turn: complex, shift: complex) -> Transform:
    return shift.real, turn.real, -turn.imag + 0.0, shift.imag, turn.imag + 0.0, turn.real


def find_site_fit(model: Path, mesh: Mesh, feedback: Feedback) -> tuple[SiteFit | None, list[Path]]:
    """Return where a model's data file puts its mesh, or None, and the files that were used.

    The data file is that of the model's name, or else any in its folder whose sites match the mesh.
    """
    named = model.with_suffix(".DAT" if model.suffix.isupper() else ".dat")
    used = [named] if named != model and named.is_file() else []
    if used and (site_fit := _fit_sites(mesh, named, feedback)):
        return site_fit, used
    matching = []
    for data in sorted(model.parent.glob("*.[dD][aA][tT]")):
        if data not in (model, named) and data.is_file():
            feedback.check()
            with suppress(InputError):  # a file that cannot be read is not known to be the model's
                site_fit = _fit_sites(mesh, data, feedback.quiet(), _SEARCHED_LINES)
                if site_fit and _sites_match_mesh(site_fit, mesh):
                    matching.append(site_fit)
    if not matching:
        return None, used
    first = matching[0]
    for other in matching[1:]:
        if not first.agrees(other):
            feedback.warn(
                f'"{first.data.name}" and "{other.data.name}" put "{model.name}" in different '
                f'places, so neither is used. Name its own data file "{named.name}".'
            )
            return None, used
    return first, [*used, first.data]


def _sites_match_mesh(site_fit: SiteFit, mesh: Mesh) -> bool:
    """Whether the sites lie within the mesh, and are turned either way by any angle that it has."""
    sites = site_fit.sites
    inside = (cell_at(mesh.columns, sites.real) >= 0) & (cell_at(mesh.rows, sites.imag) >= 0)
    stated, shown = np.abs(np.angle([_mesh_turn(mesh), site_fit.turn], deg=True))
    return bool(len(sites) and inside.all() and (not stated or abs(shown - stated) < _CONVERGENCE))


def _fit_sites(
    mesh: Mesh, data: Path, feedback: Feedback, lines: int | None = None
) -> SiteFit | None:
    """None unless the file gives an origin, and its sites bear that out."""
    origin, sites = _read_sites(data, feedback, lines)
    if len(origin) < 2 or not any(origin[:2]) or not (abs(origin[0]) < 90 and abs(origin[1]) < 361):
        feedback.note(f'"{data.name}" gives no latitude and longitude for the model\'s origin.')
        return None
    latitude, longitude = origin[0], (origin[1] + 180) % 360 - 180
    turn, shift, misfit = _mesh_turn(mesh), 0j, None
    local = sites[3] + 1j * sites[2]
    tolerance = max(_ROUNDING, float(np.concatenate(mesh.widths[1:]).min()) / 2)
    with np.errstate(all="ignore"):
        true = _offsets(sites[0], sites[1], latitude, longitude)
        errors, reversed_errors = (np.abs(t * local - true) for t in (turn, turn.conjugate()))
        wrong_way = _radius(local) > tolerance and reversed_errors.sum() < errors.sum()
        if wrong_way or not (errors <= tolerance).all():
            # Meshes are often laid out in UTM, or turned without the model's file saying so.
            spread = local - local.mean()
            if _radius(local) > tolerance:
                turn = complex(np.vdot(spread, true) / np.vdot(spread, spread))
            shift = complex((true - turn * local).mean())
            misfit = float(np.median(np.abs(turn * local + shift - true)))
            if not (abs(abs(turn) - 1) < 0.05 and misfit < tolerance + 0.02 * _radius(local)):
                feedback.warn(
                    f'The sites\' latitudes and longitudes in "{data.name}" do not match their X '
                    "and Y, so it cannot place the model."
                )
                return None
    return SiteFit(data, latitude, longitude, turn, shift, local, tolerance, misfit)


def _mesh_turn(mesh: Mesh) -> complex:
    return complex(mesh.frame[1], mesh.frame[4])


def _radius(points: NDArray[Any]) -> float:
    """How far the points reach from their middle."""
    return float(np.abs(points - points.mean()).max()) if len(points) else 0.0


def _read_sites(data: Path, feedback: Feedback, lines: int | None) -> tuple[list[float], Floats]:
    """From the first `lines`: the origin, and (4, sites) of latitude, longitude, X and Y."""
    header, listed = [], set()
    with open_numbers(data) as file:
        for line in islice(iter(lambda: file.readline(_LONGEST_LINE), ""), lines):
            feedback.check()
            if (text := bare(line).strip()).startswith(">"):
                header.append(text[1:].split())
            elif len(words := text.split()) >= 8:
                listed.add(tuple(words[2:6]))
    # The fifth of a block's six header lines. A word that is no number becomes NaN.
    origin = np.array([parse_number(word) for word in header[4]] if len(header) > 4 else [], float)
    sites = np.array([[parse_number(word) for word in site] for site in sorted(listed)], float)
    sites = sites.reshape(-1, 4)
    located = (np.abs(sites) < [90, 361, 1e8, 1e8]).all(axis=1) & sites[:, :2].any(axis=1)
    return origin.tolist(), sites[located].T


def _offsets(
    latitude: Floats | float, longitude: Floats | float, origin_latitude: float, meridian: float
) -> NDArray[Any]:
    """Positions in metres from an origin."""
    origin = _project(np.array(origin_latitude), np.zeros(()))
    return np.asarray(_project(np.asarray(latitude), np.asarray(longitude - meridian)) - origin)


def _project(latitude: Floats, from_meridian: Floats) -> NDArray[Any]:
    """Transverse Mercator by Krüger's series to second order, good to a few centimetres."""
    n = _FLATTENING / (2 - _FLATTENING)
    eccentricity = 2 * np.sqrt(n) / (1 + n)
    sine, across = np.sin(np.radians(latitude)), np.radians(from_meridian)
    conformal = np.sinh(np.arctanh(sine) - eccentricity * np.arctanh(eccentricity * sine))
    sphere = np.arctan2(conformal, np.cos(across)) + 1j * np.arctanh(
        np.sin(across) / np.hypot(1, conformal)
    )
    series = (n / 2 - 2 * n**2 / 3) * np.sin(2 * sphere) + 13 * n**2 / 48 * np.sin(4 * sphere)
    north_east = _RADIUS / (1 + n) * (1 + n**2 / 4) * (sphere + series)
    return north_east.imag + 1j * north_east.real


@dataclass(frozen=True)
class WsWriter:
    """Writes a linear model on the mesh that was read.

    `widths` run north, east and down. `origin_and_angle` is the four numbers that end the file.
    """

    suffix: str
    widths: list[Floats]
    origin_and_angle: Floats

    def companions(self, path: Path) -> list[Path]:
        """Return no files, as one holds everything."""
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        """Write one property of the mesh's shape, with air's resistivity for no data."""

        def lines(*rows: Floats) -> bytes:
            return "".join(" ".join(f"{n:.12g}" for n in row) + "\n" for row in rows).encode()

        north, east, down = map(len, self.widths)
        with path.open("wb") as file:
            file.write(b"# 3D model written by LithoCluster in WS format\n")
            file.write(f"{north} {east} {down} 0 LINEAR\n".encode() + lines(*self.widths))
            for level in values:
                file.write(b"\n" + as_text(level.T, "1.0E+12", per_line=north))
            file.write(b"\n" + lines(self.origin_and_angle[:3], self.origin_and_angle[3:]))
