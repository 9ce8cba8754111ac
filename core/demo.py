"""Invented data over known geology, for the demo and tests: an airborne survey and a 3D model."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Integers, Mask
from .errors import SettingError
from .formats.driver import RasterLayout, load_driver
from .formats.table import Cell, Table
from .grid import Grid, Transform
from .mesh import Mesh

_CELL_SIZE = 50.0  # metres
_SMALLEST_SIDE = 16  # cells


class _Rock(NamedTuple):
    potassium: float  # percent
    thorium: float  # ppm
    uranium: float  # ppm
    susceptibility: float  # SI
    density: float  # kg/m³
    resistivity: float  # log10 ohm-m


_SURVEY_UNITS = {
    "Basalt": _Rock(0.7, 3.0, 0.8, 0.018, 2900, 2.6),
    "Sandstone": _Rock(1.1, 6.0, 1.5, 0.0002, 2550, 3.2),
    "Black shale": _Rock(2.5, 11.0, 5.8, 0.0005, 2680, 1.4),
    "Rhyolite": _Rock(4.0, 12.0, 2.6, 0.004, 2640, 2.9),
    "Granite": _Rock(4.1, 27.0, 6.2, 0.001, 2580, 3.8),
    "Dolerite": _Rock(0.9, 4.0, 1.0, 0.05, 2950, 3.3),
    "Alluvium": _Rock(1.4, 15.0, 2.0, 0.0, 2000, 1.2),
}
_BASALT, _SANDSTONE, _SHALE, _RHYOLITE, _GRANITE, _DOLERITE, _ALLUVIUM = range(len(_SURVEY_UNITS))
# Wind-blown sand lies in patches on any unit, and is not mapped as one.
_SAND = _Rock(0.6, 4.5, 1.1, 0.0, 2000, 2.4)

# The Earth's field in northern Queensland, in nT and degrees
_FIELD, _INCLINATION, _DECLINATION = 51_000.0, -52.0, 6.0
# Metres: the aircraft's height, the depth that the units reach, and between gravity stations
_FLIGHT_HEIGHT, _BASE_DEPTH, _STATION_SPACING = 80.0, 2000.0, 1000.0
# Columns from one north-south flight line to the next
_LINE_SPACING = 4
_BOUGUER_DENSITY = 2670.0  # kg/m³
_GRAVITATIONAL_CONSTANT = 6.674e-6  # mGal m²/kg


class _Errors(NamedTuple):
    """Standard deviations in a layer's unit, and the least that it can read."""

    scatter: float
    between_lines: float
    floor: float = -np.inf


_ERRORS = {
    "K": _Errors(0.28, 0.07, floor=0.05),
    "Th": _Errors(1.6, 0.4, floor=0.3),
    "U": _Errors(0.55, 0.35, floor=0.1),  # radon drifts from one flight to the next
    "Mag": _Errors(2.0, 4.0),
    "Gravity": _Errors(0.05, 0.0),  # measured on the ground
    "Resistivity": _Errors(0.2, 0.07),
}


@dataclass(frozen=True)
class DemoSurvey:
    """Co-registered grids, each of shape (rows, columns) with north at the top.

    `layers` holds K (%), Th and U (ppm), Mag (nT, the total-field anomaly as flown),
    Gravity (mGal, Bouguer) and Resistivity (log10 ohm-m), with NaN outside the survey outline.
    `truth` is 0 outside it and i where `units[i - 1]` is at the surface or under sand. `cover` is
    how far sand masks the radiometrics, from 0 to 1. `transform` is a GDAL geotransform in metres.
    """

    layers: dict[str, Floats]
    truth: Integers
    units: tuple[str, ...]
    cover: Floats
    transform: Transform
    crs: str


def generate_survey(shape: tuple[int, int] = (480, 640), seed: int = 0) -> DemoSurvey:
    """Survey a faulted fold belt that is cut by a granite and dykes, and crossed by a river.

    The same map is stretched over any `shape` (rows, columns) of 50 m cells. `seed` changes the
    noise and the detail of the contacts.
    """
    if min(shape) < _SMALLEST_SIDE:
        raise SettingError(
            f"A survey of {shape[0]} × {shape[1]} cells is too small to show the geology. "
            f"Use at least {_SMALLEST_SIDE} each way."
        )
    rng = np.random.default_rng(seed)
    # Map coordinates: 0 to 1 from the south-west corner.
    east, north = np.meshgrid(np.linspace(0, 1, shape[1]), np.linspace(1, 0, shape[0]))
    bedrock = _bedrock(east, north, rng)
    surface = np.where(_valleys(east, north, rng), _ALLUVIUM, bedrock)
    flown = _outline(east, north)
    # The share of the gamma rays that sand stops: a few decimetres of it stop them all.
    cover = np.clip((_random_field(shape, 0.12, rng) - 0.8) / 0.5, 0, 1)

    layers = {}
    for name, signal in _signals(bedrock, surface, cover, rng).items():
        errors = _ERRORS[name]
        scatter = 0.95 * _random_field(shape, 0.02, rng) + 0.3 * rng.standard_normal(shape)
        reading = signal + errors.scatter * scatter + errors.between_lines * _line_noise(shape, rng)
        layers[name] = np.where(flown, reading.clip(errors.floor), np.nan).astype(np.float32)

    return DemoSurvey(
        layers=layers,
        truth=np.where(flown, surface + 1, 0).astype(np.uint8),
        units=tuple(_SURVEY_UNITS),
        cover=cover,
        transform=(480_000.0, _CELL_SIZE, 0.0, 7_620_000.0, 0.0, -_CELL_SIZE),
        crs="EPSG:32754",
    )


def _signals(
    bedrock: Integers, surface: Integers, cover: Floats, rng: np.random.Generator
) -> dict[str, Floats]:
    """Return what each instrument would read if it had no errors."""
    properties = np.array(list(_SURVEY_UNITS.values())).T
    top, deep = _Rock(*properties[:, surface]), _Rock(*properties[:, bedrock])
    # Magnetite is spread unevenly, so that magnetic units are also the rough ones.
    susceptibility = deep.susceptibility * np.exp(0.35 * _random_field(cover.shape, 0.03, rng))
    gravity = gravity_anomaly(np.asarray(deep.density) - _BOUGUER_DENSITY)

    def seen(rock: float, sand: float, share: Floats) -> Floats:
        return _blur_grid(rock + share * (sand - rock), 0.003)

    return {
        "K": seen(top.potassium, _SAND.potassium, cover),
        "Th": seen(top.thorium, _SAND.thorium, cover),
        "U": seen(top.uranium, _SAND.uranium, cover),
        "Mag": magnetic_anomaly(susceptibility),
        "Gravity": _blur_grid(gravity, _STATION_SPACING / 2 / (_CELL_SIZE * len(gravity))),
        "Resistivity": seen(top.resistivity, _SAND.resistivity, 0.2 * cover),
    }


def magnetic_anomaly(susceptibility: Floats) -> Floats:
    """Return the total-field anomaly (nT) at flight height, of a vertical prism under each cell.

    The Earth's field alone magnetises them. See Blakely (1995), Potential Theory in Gravity and
    Magnetic Applications, section 11.2.
    """
    dip, azimuth = np.radians([_INCLINATION, _DECLINATION])

    def response(east: Floats, north: Floats, radial: Floats) -> NDArray[Any]:
        along = (east * np.sin(azimuth) + north * np.cos(azimuth)) / radial
        direction = np.sin(dip) + 1j * np.cos(dip) * along
        slab = np.exp(-radial * _FLIGHT_HEIGHT) * -np.expm1(-radial * _BASE_DEPTH)
        return _FIELD / 2 * direction**2 * slab

    return _filter_grid(susceptibility, response)


def gravity_anomaly(density_contrast: Floats) -> Floats:
    """Return the pull (mGal) at the ground, of a vertical prism under each cell, from kg/m³."""

    def response(east: Floats, north: Floats, radial: Floats) -> Floats:
        return 2 * np.pi * _GRAVITATIONAL_CONSTANT * -np.expm1(-radial * _BASE_DEPTH) / radial

    return _filter_grid(density_contrast, response)


def _filter_grid(
    grid: Floats, response: Callable[[Floats, Floats, Floats], NDArray[Any]]
) -> Floats:
    """Filter by a function of the east, north and radial wavenumbers, in radians per metre."""
    margin = round(3 * _BASE_DEPTH / _CELL_SIZE)  # since the FFT wraps round
    padded = np.pad(grid, margin, mode="edge")
    north = -2 * np.pi * np.fft.fftfreq(padded.shape[0], _CELL_SIZE)[:, np.newaxis]
    east = 2 * np.pi * np.fft.rfftfreq(padded.shape[1], _CELL_SIZE)
    spectrum = np.fft.rfft2(padded) * response(east, north, np.hypot(east, north).clip(1e-12))
    return np.fft.irfft2(spectrum, padded.shape)[margin:-margin, margin:-margin]


def _line_noise(shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Return unit-variance levelling errors: each flight line's own, drifting slowly along it."""
    rows, columns = shape
    level, drift, phase = rng.standard_normal((3, columns // _LINE_SPACING + 2))
    lines = level + drift * np.sin(np.linspace(0, 9, rows)[:, np.newaxis] + np.pi * phase)
    line, between = np.divmod(np.arange(columns) / _LINE_SPACING, 1)
    noise = (1 - between) * lines[:, line.astype(int)] + between * lines[:, line.astype(int) + 1]
    return noise / noise.std()


def _bedrock(east: Floats, north: Floats, rng: np.random.Generator) -> Integers:
    """Return the unit under each cell, laying down the events in the order they happened."""
    radius = np.hypot((east - 0.75) / 0.145, (north - 0.66 - 0.3 * (east - 0.75)) / 0.18)
    radius += 0.1 * _random_field(east.shape, 0.2, rng)

    # Move one wall of the fault back, and pull in the beds that the granite shouldered aside.
    slip = 0.05 * (north > 0.92 - 1.05 * east + 0.015 * np.sin(7 * east))
    shoulder = 0.55 * np.exp(-0.45 * radius**2)
    old_east = east - 0.7 * slip - shoulder * (east - 0.75)
    old_north = north + 0.7 * slip - shoulder * (north - 0.66)

    # Height in the sequence: folds across strike, plus a plunge that closes them into noses.
    across, along = old_east - 0.45 * old_north, old_north + 0.25 * old_east
    phase = 2 * np.pi * across / 0.52 + 0.45 * np.sin(5 * along)
    height = 1.6 * np.sin(phase) + 0.1 * np.sin(4 * phase) + 3.6 * along
    height += 0.05 * _random_field(east.shape, 0.06, rng)
    beds = np.array([_BASALT, _SANDSTONE, _SHALE, _RHYOLITE] * 2 + [_BASALT, _SANDSTONE])
    units = beds[np.digitize(height, [0.1, 0.9, 1.4, 2.1, 2.6, 3.3, 3.9, 4.6, 5.1])]

    units[radius < 1] = _GRANITE

    wander = 0.003 * _random_field(east.shape, 0.15, rng)
    for start, slope, middle, reach in (
        (0.99, -0.30, 0.36, 0.42),
        (0.70, -0.20, 0.20, 0.27),
        (0.63, -0.26, 0.74, 0.32),
        (0.25, -0.26, 0.40, 0.32),
    ):
        half_width = 0.0055 * (1 - ((east - middle) / reach) ** 8)  # pinches out at both ends
        units[np.abs(north + wander - start - slope * east) < half_width] = _DOLERITE
    return units


def _valleys(east: Floats, north: Floats, rng: np.random.Generator) -> Mask:
    """Return the flood plain of a river that widens eastwards, and of its tributaries."""
    east = east + 0.005 * _random_field(east.shape, 0.05, rng)
    north = north + 0.005 * _random_field(east.shape, 0.05, rng)
    river = 0.50 - 0.33 * east + 0.045 * np.sin(15 * east) + 0.018 * np.sin(34 * east + 1)
    covered = np.abs(north - river) < 0.014 + 0.034 * east
    for mouth, length in ((0.50, 0.55), (0.27, -0.32), (0.80, 0.22)):
        upstream = (north - river) / length
        course = mouth - 0.25 * abs(length) * upstream + 0.013 * np.sin(36 * north)
        covered |= (upstream > 0) & (np.abs(east - course) < 0.017 * (1 - upstream))
    return covered


def _outline(east: Floats, north: Floats) -> Mask:
    """Return the flown area: straight-sided and stepped, like the leases that it covers."""
    frame = (np.abs(east - 0.5) < 0.49) & (np.abs(north - 0.5) < 0.487)
    corners = (north < 0.76 + 1.3 * east) & (north > 0.9 * (east - 0.84))
    steps = ((east < 0.13) & (north < 0.17)) | ((east > 0.80) & (north > 0.92))
    return frame & corners & ~steps


def _random_field(shape: tuple[int, ...], length: float, rng: np.random.Generator) -> Floats:
    """Return unit-variance noise that is fractal below `length` (map heights), as rocks are."""
    response = (1 + (np.pi * length) ** 2 * _squared_frequency(shape)) ** -1.25
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(shape)) * response, shape)
    return (field - field.mean()) / field.std()


def _blur_grid(grid: Floats, sigma: float) -> Floats:
    """Smooth with a Gaussian of `sigma` map heights."""
    # The FFT wraps round, so a margin keeps one edge of the map from leaking into the other.
    margin = int(3 * sigma * max(grid.shape)) + 1
    padded = np.pad(grid, margin, mode="edge")
    response = np.exp(-2 * (np.pi * sigma) ** 2 * _squared_frequency(padded.shape))
    smooth = np.fft.irfft2(np.fft.rfft2(padded) * response, padded.shape)
    return smooth[margin:-margin, margin:-margin]


def _squared_frequency(shape: tuple[int, ...]) -> Floats:
    """Return the squared frequency of each `rfft2` coefficient, in cycles per map height."""
    rows, columns = shape
    return rows**2 * (np.fft.fftfreq(rows)[:, np.newaxis] ** 2 + np.fft.rfftfreq(columns) ** 2)


def write_survey(folder: Path) -> list[Path]:
    """Write a GeoTIFF per layer, and truth.tif with the true units. Return the layers' paths."""
    survey = generate_survey()
    height, width = survey.truth.shape
    grid = Grid(height, width, survey.transform, survey.crs)
    folder.mkdir(parents=True, exist_ok=True)
    write_grid(folder / "truth.tif", grid, survey.truth, nodata=0)
    for name, values in survey.layers.items():
        write_grid(folder / f"{name}.tif", grid, values)
    return [folder / f"{name}.tif" for name in survey.layers]


def write_grid(path: Path, grid: Grid, values: NDArray[Any], nodata: float = float("nan")) -> None:
    """Write a (rows, columns) array as a GeoTIFF of one band."""
    layout = RasterLayout(grid, values.dtype.name, (path.stem,), nodata, {})
    with closing(load_driver("gdal").create_raster(path, layout)) as writer:
        writer.write(1, grid.window, values)


_EAST, _NORTH, _TOP = 715_000.0, 9_121_000.0, 2600.0  # the middle of the mesh's top, in metres
_VOXEL_WIDTH, _VOXEL_HEIGHT, _DEM_CELL = 200.0, 100.0, 100.0
_PADDING = 1.3 ** np.arange(1, 4)  # in cells
_AIR = {"density": -99999.0, "resistivity": 1e8}  # as the UBC programs mark it

# Density in g/cm³, and resistivity in ohm-m
_VOLCANO_UNITS = {
    "Volcanic cover": (2.15, 600.0),
    "Clay cap": (2.25, 4.0),
    "Altered andesite": (2.45, 150.0),
    "Granite": (2.72, 2500.0),
    "Marine sediments": (2.60, 15.0),
}
_COVER, _CLAY, _ANDESITE, _INTRUSION, _SEDIMENTS = range(len(_VOLCANO_UNITS))
# Metres east and north of the middle, and length
_HOLES = ((250, 350, 2900), (-1650, 950, 2400), (2150, -850, 2200), (-650, -2950, 1900))


@dataclass(frozen=True)
class DemoVolume:
    """Invented inversion results under a volcano, with the truth behind them.

    `models` holds density (g/cm³) and resistivity (ohm-m) in the mesh's shape, NaN in the air.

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
    """Invent a granite under a volcano, with a clay cap over the andesite that it has heated.

    `seed` changes the noise. The mesh has 54 × 46 × 41 cells, padded at the sides and below.
    """
    mesh = Mesh(
        _TOP - _VOXEL_HEIGHT * np.cumsum([0, *np.ones(38), *_PADDING]),
        _NORTH - _padded_edges(40),
        _EAST + _padded_edges(48),
        crs="EPSG:32749",
        unit=1.0,
    )
    up, north, east = np.meshgrid(*mesh.centres, indexing="ij")
    rock = up < _ground(east, north)
    units = _volcano_units(east, north, up)
    rng = np.random.default_rng(seed)

    def invert(values: Floats, noise: float) -> Floats:
        """An inversion blurs contacts, and its errors are smooth."""
        errors = _smooth_voxels(rng.standard_normal(mesh.shape), 0.25, 6)
        image = _smooth_voxels(values[units], 0.12, 1) + noise * errors / errors.std()
        return np.where(rock, image, np.nan).astype(np.float32)

    density, resistivity = np.array(list(_VOLCANO_UNITS.values())).T
    models = {"density": invert(density, 0.025)}
    models["resistivity"] = 10 ** invert(np.log10(resistivity), 0.13)

    height, width = (int(np.ptp(edges) // _DEM_CELL) + 2 for edges in (mesh.rows, mesh.columns))
    left, top = _EAST - width * _DEM_CELL / 2, _NORTH + height * _DEM_CELL / 2
    grid = Grid(height, width, (left, _DEM_CELL, 0.0, top, 0.0, -_DEM_CELL), mesh.crs)
    dem = _ground(*grid.locate(np.indices((height, width))[::-1].reshape(2, -1) + 0.5))
    return DemoVolume(
        mesh,
        models,
        np.where(rock, units + 1, 0).astype(np.uint8),
        tuple(_VOLCANO_UNITS),
        dem.reshape(height, width).astype(np.float32),
        grid,
        _drill_holes(),
    )


def write_models(volume: DemoVolume, folder: Path) -> tuple[Path, list[Path]]:
    """Write the UBC-GIF mesh file and a model file per property, and return their paths."""
    mesh, path = volume.mesh, folder / "mesh.msh"
    down, along, across = mesh.widths
    corner = mesh.columns[0], mesh.rows[-1], mesh.levels[0]
    lines = (mesh.shape[::-1], corner, across, along[::-1], down)
    folder.mkdir(parents=True, exist_ok=True)
    text = "".join(" ".join(f"{value:.10g}" for value in line) + "\n" for line in lines)
    path.write_text(text, encoding="ascii")
    for name, values in volume.models.items():
        # Downwards fastest, then eastwards, then northwards.
        ordered = np.nan_to_num(values, nan=_AIR[name])[:, ::-1].transpose(1, 2, 0)
        np.savetxt(folder / f"{name}.mod", ordered.ravel(), "%.5g")
    return path, [folder / f"{name}.mod" for name in volume.models]


def _padded_edges(cells: int) -> Floats:
    """Rising edges, in metres from the middle."""
    edges = _VOXEL_WIDTH * np.cumsum([0, *_PADDING[::-1], *np.ones(cells), *_PADDING])
    return edges - edges[-1] / 2


def _ground(east: Floats, north: Floats) -> Floats:
    """A cone with a caldera, on a plain that falls to the south."""
    radius = np.hypot(east - _EAST, north - _NORTH)
    cone = 1500 * np.exp(-((radius / 3000) ** 2)) - 450 * np.exp(-((radius / 800) ** 4))
    return 1150 + cone + 0.03 * (north - _NORTH)


def _volcano_units(east: Floats, north: Floats, up: Floats) -> Integers:
    """The unit at each place, laying down the events in the order they happened."""
    depth = _ground(east, north) - up
    east, north = east - _EAST, north - _NORTH
    basin = -150 + 0.05 * east + 120 * np.sin(north / 1300) - 350 * (east + 0.4 * north < -2600)
    units = np.where(up < basin, _SEDIMENTS, _ANDESITE)
    units[depth < 400] = _COVER
    halo = np.hypot((east - 300) / 4200, (north + 0.2 * east) / 3300)
    units[np.abs(depth - 600) < 330 * (1 - halo**4)] = _CLAY
    stock = np.hypot((east - 500) / 3000, (north - 0.3 * east) / 2300)
    units[up < 1150 - 2450 * stock**2.5] = _INTRUSION
    return units


def _drill_holes() -> Table:
    """Return the logs of the drill holes, with a row for every 50 m."""
    rows: list[list[Cell]] = []
    for number, (across, along, length) in enumerate(_HOLES, 1):
        depths = np.arange(25.0, length, 50)
        east, north = np.full_like(depths, _EAST + across), np.full_like(depths, _NORTH + along)
        up = (_ground(east, north) - depths).round(1)
        logged = np.array(list(_VOLCANO_UNITS))[_volcano_units(east, north, up)]
        columns = (column.tolist() for column in (east, north, up, depths, logged))
        rows += [[f"DH-{number}", *row] for row in zip(*columns, strict=True)]
    places = ((name, float) for name in ("easting", "northing", "elevation", "depth"))
    return Table((("hole", str), *places, ("unit", str)), rows)


def _smooth_voxels(values: Floats, share: float, passes: int) -> Floats:
    """Each cell takes `share` of each neighbour's value, along every axis in turn."""
    for axis in list(range(3)) * passes:
        cells = np.arange(values.shape[axis])
        around = sum(values.take(cells + step, axis, mode="clip") for step in (-1, 1))
        values = (1 - 2 * share) * values + share * around
    return values
