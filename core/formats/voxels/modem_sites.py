"""Where on Earth a ModEM model lies, from its data file.

Positions here are complex numbers, east + i north, so that a turn is a product.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...feedback import Feedback
from ...grid import Transform
from ...mesh import Mesh
from .numbers import bare, number, opened

# WGS 84
_RADIUS = 6_378_137.0
_FLATTENING = 1 / 298.257223563
# Metres. Sites are listed to a thousandth of a degree.
_ROUNDING = 160.0


def frame_of(turn: complex, shift: complex) -> Transform:
    return shift.real, turn.real, -turn.imag + 0.0, shift.imag, turn.imag + 0.0, turn.real


def georeference(mesh: Mesh, data: Path, feedback: Feedback) -> Mesh:
    """The mesh in a transverse Mercator about the data's origin, if the sites bear that out."""
    origin, sites = _read(data, feedback)
    if len(origin) < 2 or not any(origin[:2]) or not (abs(origin[0]) < 90 and abs(origin[1]) < 361):
        feedback.note(f'"{data.name}" gives no latitude and longitude for the model\'s origin.')
        return mesh
    latitude, longitude = origin[0], (origin[1] + 180) % 360 - 180
    turn, shift = complex(mesh.frame[1], mesh.frame[4]), 0j
    local = sites[3] + 1j * sites[2]
    tolerance = max(_ROUNDING, min(widths.min() for widths in mesh.widths[1:]) / 2)
    with np.errstate(all="ignore"):
        true = _project(sites[0], sites[1] - longitude) - _project(np.array(latitude), np.zeros(()))
        if not (np.abs(turn * local - true) <= tolerance).all():
            # Meshes are often laid out in UTM, or turned without the model's file saying so.
            spread = local - local.mean()
            if np.abs(spread).max() > tolerance:
                turn = complex(np.vdot(spread, true) / np.vdot(spread, spread))
            shift = complex((true - turn * local).mean())
            misfit = np.median(np.abs(turn * local + shift - true))
            if not (abs(abs(turn) - 1) < 0.05 and misfit < tolerance + 0.02 * np.abs(spread).max()):
                feedback.warn(
                    f'The sites\' latitudes and longitudes in "{data.name}" do not match their X '
                    "and Y, so the model keeps its local coordinates."
                )
                return mesh
            feedback.note(
                f'To fit the sites in "{data.name}", the mesh is turned '
                f"{-np.angle(turn, deg=True):.1f}° clockwise from north and moved "
                f"{abs(shift):,.0f} m. They then lie about {misfit:,.0f} m from where it says."
            )
    feedback.note(
        f'"{data.name}" puts the model\'s origin at latitude {latitude:g}, longitude '
        f"{longitude:g}. Its CRS is a transverse Mercator about that point, on WGS 84."
    )
    crs = f"+proj=tmerc +lat_0={latitude:.8f} +lon_0={longitude:.8f} +k=1 +datum=WGS84 +units=m"
    return replace(mesh, frame=frame_of(turn, shift), crs=crs)


def _read(data: Path, feedback: Feedback) -> tuple[list[float], Floats]:
    """The header's origin, and (4, sites) of latitude, longitude, X and Y."""
    header, listed = [], set()
    with opened(data) as file:
        for line in file:
            feedback.check()
            if (text := bare(line).strip()).startswith(">"):
                header.append(text[1:].split())
            elif len(words := text.split()) >= 8:
                listed.add(tuple(words[2:6]))
    # The fifth of a block's six header lines. A word that is no number becomes NaN.
    origin = np.array([number(word) for word in header[4]] if len(header) > 4 else [], float)
    sites = np.array([[number(word) for word in site] for site in sorted(listed)], float)
    sites = sites.reshape(-1, 4)
    located = (np.abs(sites) < [90, 361, 1e8, 1e8]).all(axis=1) & sites[:, :2].any(axis=1)
    return origin.tolist(), sites[located].T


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
