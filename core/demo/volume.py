"""Invented inversion results under a volcano of known geology, for the demo and for tests."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..formats.table import Cell, Table
from ..grid import Grid
from ..mesh import Mesh

_EAST, _NORTH, _TOP = 715_000.0, 9_121_000.0, 2600.0  # the middle of the mesh's top, in metres
_CELL, _LEVEL, _DEM_CELL = 200.0, 100.0, 100.0
_PADDING = 1.3 ** np.arange(1, 4)  # in cells
_AIR = {"density": -99999.0, "resistivity": 1e8}  # as the UBC programs mark it

# Density in g/cm³, and resistivity in ohm-m
_UNITS = {
    "Volcanic cover": (2.15, 600.0),
    "Clay cap": (2.25, 4.0),
    "Altered andesite": (2.45, 150.0),
    "Granite": (2.72, 2500.0),
    "Marine sediments": (2.60, 15.0),
}
_COVER, _CLAY, _ANDESITE, _GRANITE, _SEDIMENTS = range(len(_UNITS))
# Metres east and north of the middle, and length
_HOLES = ((250, 350, 2900), (-1650, 950, 2400), (2150, -850, 2200), (-650, -2950, 1900))


@dataclass(frozen=True)
class DemoVolume:
    """`models` holds density (g/cm³) and resistivity (ohm-m) in the mesh's shape, NaN in the air.

    `truth` is 0 in the air and i in `units[i - 1]`. `dem` is the ground's elevation on `dem_grid`.
    `holes` has a row for every 50 m of each vertical drill hole, with the unit that was logged.
    """

    mesh: Mesh
    models: dict[str, Floats]
    truth: Integers
    units: tuple[str, ...]
    dem: Floats
    dem_grid: Grid
    holes: Table


def generate_volume(seed: int = 0) -> DemoVolume:
    """A granite under a volcano, with a clay cap over the andesite that it has heated.

    `seed` changes the noise. The mesh has 54 × 46 × 41 cells, padded at the sides and below.
    """
    mesh = Mesh(
        _TOP - _LEVEL * np.cumsum([0, *np.ones(38), *_PADDING]),
        _NORTH - _padded(40),
        _EAST + _padded(48),
        crs="EPSG:32749",
        unit=1.0,
    )
    up, north, east = np.meshgrid(*mesh.centres, indexing="ij")
    rock = up < _ground(east, north)
    units = _geology(east, north, up)
    rng = np.random.default_rng(seed)

    def inverted(values: Floats, noise: float) -> Floats:
        """An inversion blurs contacts, and its errors are smooth."""
        errors = _smooth(rng.standard_normal(mesh.shape), 0.25, 6)
        image = _smooth(values[units], 0.12, 1) + noise * errors / errors.std()
        return np.where(rock, image, np.nan).astype(np.float32)

    density, resistivity = np.array(list(_UNITS.values())).T
    models = {"density": inverted(density, 0.025)}
    models["resistivity"] = 10 ** inverted(np.log10(resistivity), 0.13)

    height, width = (int(np.ptp(edges) // _DEM_CELL) + 2 for edges in (mesh.rows, mesh.columns))
    left, top = _EAST - width * _DEM_CELL / 2, _NORTH + height * _DEM_CELL / 2
    grid = Grid(height, width, (left, _DEM_CELL, 0.0, top, 0.0, -_DEM_CELL), mesh.crs)
    dem = _ground(*grid.locate(np.indices((height, width))[::-1].reshape(2, -1) + 0.5))
    return DemoVolume(
        mesh,
        models,
        np.where(rock, units + 1, 0).astype(np.uint8),
        tuple(_UNITS),
        dem.reshape(height, width).astype(np.float32),
        grid,
        _drill(),
    )


def write_models(volume: DemoVolume, folder: Path) -> tuple[Path, list[Path]]:
    """The UBC-GIF mesh file, and a model file per property."""
    mesh, path = volume.mesh, folder / "mesh.msh"
    down, along, across = mesh.widths
    corner = mesh.columns[0], mesh.rows[-1], mesh.levels[0]
    lines = (mesh.shape[::-1], corner, across, along[::-1], down)
    folder.mkdir(parents=True, exist_ok=True)
    text = "".join(" ".join(f"{each:.10g}" for each in line) + "\n" for line in lines)
    path.write_text(text, encoding="ascii")
    for name, values in volume.models.items():
        # Downwards fastest, then eastwards, then northwards.
        ordered = np.nan_to_num(values, nan=_AIR[name])[:, ::-1].transpose(1, 2, 0)
        np.savetxt(folder / f"{name}.mod", ordered.ravel(), "%.5g")
    return path, [folder / f"{name}.mod" for name in volume.models]


def _padded(cells: int) -> Floats:
    """Rising edges, in metres from the middle."""
    edges = _CELL * np.cumsum([0, *_PADDING[::-1], *np.ones(cells), *_PADDING])
    return edges - edges[-1] / 2


def _ground(east: Floats, north: Floats) -> Floats:
    """A cone with a caldera, on a plain that falls to the south."""
    radius = np.hypot(east - _EAST, north - _NORTH)
    cone = 1500 * np.exp(-((radius / 3000) ** 2)) - 450 * np.exp(-((radius / 800) ** 4))
    return 1150 + cone + 0.03 * (north - _NORTH)


def _geology(east: Floats, north: Floats, up: Floats) -> Integers:
    """The unit at each place, laying down the events in the order they happened."""
    depth = _ground(east, north) - up
    east, north = east - _EAST, north - _NORTH
    basin = -150 + 0.05 * east + 120 * np.sin(north / 1300) - 350 * (east + 0.4 * north < -2600)
    units = np.where(up < basin, _SEDIMENTS, _ANDESITE)
    units[depth < 400] = _COVER
    halo = np.hypot((east - 300) / 4200, (north + 0.2 * east) / 3300)
    units[np.abs(depth - 600) < 330 * (1 - halo**4)] = _CLAY
    stock = np.hypot((east - 500) / 3000, (north - 0.3 * east) / 2300)
    units[up < 1150 - 2450 * stock**2.5] = _GRANITE
    return units


def _drill() -> Table:
    rows: list[list[Cell]] = []
    for number, (across, along, length) in enumerate(_HOLES, 1):
        depths = np.arange(25.0, length, 50)
        east, north = np.full_like(depths, _EAST + across), np.full_like(depths, _NORTH + along)
        up = (_ground(east, north) - depths).round(1)
        logged = np.array(list(_UNITS))[_geology(east, north, up)]
        columns = (each.tolist() for each in (east, north, up, depths, logged))
        rows += [[f"DH-{number}", *row] for row in zip(*columns, strict=True)]
    places = ((name, float) for name in ("easting", "northing", "elevation", "depth"))
    return Table((("hole", str), *places, ("unit", str)), rows)


def _smooth(values: Floats, share: float, passes: int) -> Floats:
    """Each cell takes `share` of each neighbour's value, along every axis in turn."""
    for axis in list(range(3)) * passes:
        cells = np.arange(values.shape[axis])
        around = sum(values.take(cells + step, axis, mode="clip") for step in (-1, 1))
        values = (1 - 2 * share) * values + share * around
    return values
