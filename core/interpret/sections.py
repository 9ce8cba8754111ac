"""A vertical section through a 3D result, along a line that may bend."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.vector import Features
from ..grid import GEOGRAPHIC, Grid
from ..lengths import length_unit_name
from ..mesh import cell_at
from ..model.classes import Legend
from ..pipeline.run import Run
from ..prototypes import chunks
from ..rasters.coordinates import Coordinates
from ..settings import setting
from ..style.axes import AxisLine, SectionFrame, axis_line, length_label, round_values
from ..volumes.ground import DemSettings, ground_heights, input_files
from ..volumes.levels import LevelRaster, exact_count, open_levels
from ..wording import vertical_scale
from .backflag import require_dem
from .hole_traces import Corridor, SectionHoles, trace_holes
from .slices import Cut

# A section's cells: across each of the model's, and the fewest and most along a side
_CELLS_PER_VOXEL, _MIN_SIDE, _MAX_SIDE = 4, 500, 6000

# A line is straight in its own CRS only, so it is followed in this many short steps.
_ROUTE_STEPS = 20_000
# WGS 84: the equatorial radius in metres, and the eccentricity squared
_RADIUS, _ECCENTRICITY2 = 6_378_137.0, 0.00669437999014

# About this many ticks lie along the section's longer side.
_TICKS = 8
# Holes are drawn from within this share of the section's length.
_HOLE_SHARE = 1 / 20


@dataclass(frozen=True, kw_only=True)
class SectionSettings(DemSettings):
    """How a vertical section is drawn."""

    exaggeration: float = setting(
        1.0,
        "Vertical exaggeration",
        "The section's y is elevation times this. The axes are labelled with true elevations.",
        low=0.01,
        high=10_000,
        advanced=False,
    )
    hole_distance: float = setting(
        0.0,
        "Greatest distance of holes from the line (0 chooses it)",
        "In the model's unit. By default it is a twentieth of the section's length.",
        low=0,
        high=1e9,
    )


@dataclass(frozen=True)
class VerticalSection:
    """A section that was written. `length` is that of the whole line, in the model's unit.

    `traces` are any holes that were given, as lines in the section's coordinates.
    """

    legend: Legend
    length: float
    axes: list[AxisLine]
    traces: Features | None = None


@dataclass(frozen=True)
class Route:
    """A section's line, followed across the model in short steps.

    (2, n) `points` in the model's CRS, with their `distances` from the start in the model's unit.
    `vertices` are the distances of the drawn vertices, and `reach` those between which the line is
    over the model.
    """

    points: Floats
    distances: Floats
    vertices: Floats
    reach: tuple[float, float]

    def at(self, distances: Floats) -> Floats:
        """Return (2, n) eastings and northings at these distances from the start."""
        return np.array(
            [np.interp(distances, self.distances, coordinate) for coordinate in self.points]
        )

    def cells_crossed(self, model: LevelRaster) -> float:
        """Return the length of `reach` in cells of the raster."""
        positions = np.linalg.solve(
            model.grid.matrix[:2, :2], self.at(np.linspace(*self.reach, _ROUTE_STEPS))
        )
        return float(np.hypot(*np.diff(positions)).sum())


def section_model(
    levels: Layer,
    line: ArrayLike,
    crs: str,
    settings: SectionSettings,
    dem: Layer | None,
    driver: Driver,
    run: Run,
    holes: SectionHoles | None = None,
) -> VerticalSection:
    """Write a styled class raster with no CRS, whose x is distance and whose y is elevation.

    `line` is (n, 2) of easting and northing in `crs`, or in the model's if that is empty.
    """
    feedback = run.feedback
    with driver.session(), open_levels(levels, driver, feedback) as model:
        drafts = run.reserve_rasters(input_files(model, dem))
        route = follow_line(line, crs, model)
        start, end = route.reach
        traces = None
        if holes:
            run.staging.protect(holes.rows.records.files)
            require_dem(model, dem)
            aside = settings.hole_distance or (end - start) * _HOLE_SHARE
            corridor = Corridor(
                route.points, route.distances, route.reach, aside, settings.exaggeration
            )
            traces = trace_holes(holes, corridor, model, feedback)
        width = int(
            np.clip(_CELLS_PER_VOXEL * route.cells_crossed(model), 2 * _MIN_SIDE, _MAX_SIDE)
        )
        across = (end - start) / width
        points = route.at(start + (np.arange(width) + 0.5) * across)
        ground = None if dem is None else ground_heights(model, dem, settings, points, feedback)
        edges, curtain = _curtain(model, points, ground, feedback)
        top, down, (classes, opacity) = _resample_rows(
            edges, curtain, ground, model.draped, feedback
        )
        if not classes.any():
            raise InputError(
                f'All of "{model.layer.name}" along the line is above the DEM. Check the unit of '
                "its heights, and that the model's elevations are from the same datum."
            )

        stretch, unit = settings.exaggeration, length_unit_name(model.unit)
        transform = (start, across, 0.0, top * stretch, 0.0, -down * stretch)
        grid = Grid(len(classes), width, transform)
        depths = model.draped and dem is None
        vertical = "−depth" if depths else "elevation"
        if stretch != 1:
            vertical += f" × {stretch:g}"
        place = f"in section (x is distance, y is {vertical}, in {unit})"
        legend = Cut(grid, classes, opacity, place).write(drafts["output"], model)
        feedback.advance(1)
    length = float(route.distances[-1])
    for text in (f"The line is {length:,.6g} {unit} long. Classes {place}:", *legend.labels()):
        feedback.note(text)
    axes = SectionAxes(grid, stretch, unit, depths, route.vertices).lines(ground)
    return VerticalSection(legend, length, axes, traces)


def _curtain(
    model: LevelRaster, points: Floats, ground: Floats | None, feedback: Feedback
) -> tuple[Floats, Integers]:
    """The edges of the levels that hold rock under the points, and (2, levels, points) of class
    and opacity."""
    curtain = np.array(model.curtain(model.under(points)))
    if ground is not None and (unknown := np.isnan(ground) & curtain[0].any(axis=0)).any():
        feedback.warn(f"The DEM has no heights over {100 * unknown.mean():.3g}% of the section.")
        if model.draped:
            curtain[:, :, unknown] = 0
    rock = np.flatnonzero(curtain[0].any(axis=1))
    if not len(rock):
        raise InputError(f'The line crosses no rock of "{model.layer.name}". Draw it elsewhere.')
    return model.levels[rock[0] : rock[-1] + 2], curtain[:, rock[0] : rock[-1] + 1]


def _resample_rows(
    edges: Floats, curtain: Integers, ground: Floats | None, draped: bool, feedback: Feedback
) -> tuple[float, float, Integers]:
    """The curtain in even rows: their top, their height, and (2, rows, points).

    Draped levels hang from the ground; any others are cut off at it.
    """
    datum = ground if draped and ground is not None else np.zeros(1)
    top, base = float(edges[0] + np.nanmax(datum)), float(edges[-1] + np.nanmin(datum))
    needed = (top - base) / -np.diff(edges).max()
    exact = exact_count(edges) if np.nanmax(datum) == np.nanmin(datum) else 0
    count = (
        exact if 0 < exact <= _MAX_SIDE else min(math.ceil(_CELLS_PER_VOXEL * needed), _MAX_SIDE)
    )
    count *= math.ceil(_MIN_SIDE / count)
    if count < round(needed):
        feedback.warn("The thinnest levels are too thin to be drawn in so tall a section.")
    down = (top - base) / count
    elevations = top - (np.arange(count) + 0.5) * down
    if draped and ground is not None:
        return top, down, _hang_from_ground(ground, edges, curtain, elevations, feedback)
    rows = curtain.take(cell_at(edges, elevations), axis=1)
    if ground is not None:
        np.copyto(rows, 0, where=elevations[:, None] > ground)
    return top, down, rows


def _hang_from_ground(
    ground: Floats, edges: Floats, curtain: Integers, elevations: Floats, feedback: Feedback
) -> Integers:
    """(2, elevations, points) of a curtain whose edges are measured from the ground."""
    # One more level, of no class, for the index −1
    curtain = np.pad(curtain, [(0, 0), (0, 1), (0, 0)])
    rows = np.empty((2, len(elevations), len(ground)), curtain.dtype)
    for chunk in chunks(len(elevations), 4 * len(ground)):
        feedback.check()
        levels = cell_at(edges, elevations[chunk, None] - ground)
        rows[:, chunk] = curtain[:, levels, np.arange(len(ground))]
    return rows


def follow_line(line: ArrayLike, crs: str, model: LevelRaster) -> Route:
    """Return the route of a line across the model.

    `line` is (n, 2) of easting and northing in `crs`, or in the model's if that is empty.
    """
    vertices = _vertices(line)
    drawn = _cumulative(np.hypot(*np.diff(vertices)))
    steps = np.union1d(np.linspace(0, drawn[-1], _ROUTE_STEPS), drawn)
    points = np.array([np.interp(steps, drawn, coordinate) for coordinate in vertices])
    coordinates = Coordinates(model.driver)
    points = model.grid.locate(coordinates.on_grid(points, crs, model.grid))
    if turn := coordinates.turn(model.grid.crs):
        points[0] = np.unwrap(points[0], period=turn)
    over = np.flatnonzero(model.under(points) >= 0)
    distances = _cumulative(_step_metres(points, model)) / model.unit if len(over) else steps
    if not len(over) or not np.isfinite(distances).all():
        raise InputError(
            f'The line does not cross "{model.layer.name}", or runs far beyond its CRS. Check '
            "where it is drawn, and that both have the right CRS."
        )
    first, last = distances[[max(over[0] - 1, 0), min(over[-1] + 1, len(steps) - 1)]].tolist()
    return Route(points, distances, np.interp(drawn, steps, distances), (first, last))


def _vertices(line: ArrayLike) -> Floats:
    """Return the line's vertices as (2, n), without repeats."""
    wanted = "A section's line needs two or more different points, each an easting and a northing."
    try:
        vertices = np.array(line, float)[:, :2]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(wanted) from error
    if vertices.shape[1:] != (2,) or not np.isfinite(vertices).all():
        raise InputError(wanted)
    moves = np.diff(vertices, axis=0).any(axis=1)
    if not moves.any():
        raise InputError(wanted)
    return vertices[np.append(True, moves)].T


def _cumulative(lengths: Floats) -> Floats:
    return np.append(0, np.cumsum(lengths))


def _step_metres(points: Floats, model: LevelRaster) -> Floats:
    """The length of each step between (2, n) points in the model's CRS."""
    grid, driver = model.grid, model.driver
    if not np.ndim(Coordinates(driver).cell_areas(grid)):  # the scale is the same everywhere
        return np.hypot(*np.diff(points)) * (
            driver.crs_unit(grid.crs).size if grid.crs else model.unit
        )
    longitude, latitude = np.radians(driver.transform(points, grid.crs, GEOGRAPHIC))
    middle = (latitude[:-1] + latitude[1:]) / 2
    flattening = 1 - _ECCENTRICITY2 * np.sin(middle) ** 2
    east = np.diff(np.unwrap(longitude)) * np.cos(middle)
    north = np.diff(latitude) * (1 - _ECCENTRICITY2) / flattening
    return _RADIUS / np.sqrt(flattening) * np.hypot(east, north)


@dataclass(frozen=True)
class SectionAxes:
    """What is needed to draw the axes of a vertical section.

    A section's x is distance and its y is elevation times `exaggeration`, both in `unit`. If
    `depths`, y is a negative depth. `vertices` are the distances of the line's vertices.
    """

    grid: Grid
    exaggeration: float
    unit: str
    depths: bool
    vertices: Floats

    def lines(self, ground: Floats | None) -> list[AxisLine]:
        """Return the frame, ticks, vertices, title and ground surface.

        `ground` is its elevation over each column of the grid, with NaN where unknown.
        """
        frame = SectionFrame.around(self.grid)
        left, right, top, base, tick = frame.left, frame.right, frame.top, frame.base, frame.tick
        lines = [frame.outline(left, right)]
        for x in round_values(left, right, _TICKS * (right - left) / frame.size):
            lines.append(frame.distance_tick(x, length_label(x, self.unit)))
        count = 2 * _TICKS * (top - base) / frame.size
        for z in round_values(base / self.exaggeration, top / self.exaggeration, count):
            label = length_label(-z if self.depths else z, self.unit)
            lines.append(frame.elevation_tick(left, z * self.exaggeration, label))
        for index, x in enumerate(self.vertices.tolist()):
            if left - tick <= x <= right + tick:
                name = {0: "A", len(self.vertices) - 1: "A′"}.get(index, f"bend {index}")
                lines.append(axis_line("vertex", name, (x, base), (x, top + tick)))
        lines.append(frame.title(self._title, left_margin=8, top_margin=4))
        return lines if ground is None else lines + self._ground(ground)

    @property
    def _title(self) -> str:
        vertical = "Depth below the ground" if self.depths else "Elevation"
        return f"{vertical} against distance from A, {vertical_scale(self.exaggeration)}"

    def _ground(self, ground: Floats) -> list[AxisLine]:
        x = self.grid.centres(self.grid.window, np.arange(self.grid.width))[0]
        points = np.column_stack([x, ground * self.exaggeration])
        runs = np.split(points, np.flatnonzero(np.diff(np.isnan(ground))) + 1)
        return [
            AxisLine("ground", "", run) for run in runs if len(run) > 1 and np.isfinite(run).all()
        ]
