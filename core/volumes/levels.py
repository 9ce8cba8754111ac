"""The raster of levels: a 3D model of classes as a styled GeoTIFF, written and read back.

First comes a class band per level, from the top. QGIS's elevation slider moves one band only, and
not the alpha band, so a model that fades has a second set that holds class × 10 + confidence step.
The last band holds the top rock cell of each column, coded like the set before it. The bands'
descriptions say all this, so the file can be read on its own.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import SubElement  # nosec B405 # writing

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer, RasterLayout
from ..formats.geotiff import CREATION_OPTIONS, create_geotiff
from ..formats.table import Table
from ..grid import Grid, Window
from ..lengths import UNITS, length_unit_name
from ..mesh import Mesh, cell_at
from ..model.classes import Legend, MapClass, hex_colour
from ..prototypes import group_members
from ..rasters.coordinates import Coordinates, group_by_tile
from ..rasters.layer import OpenLayer
from ..style.aux_xml import band_statistics, read_edited_classes, write_class_style
from ..style.qml import shaded_style, xml_bytes

_READ_VALUES = 2_000_000

# Classes and their opacity, 0 to 255. Both are 0 where there is no class.
Faded = tuple[Integers, Integers]

# The steps of opacity in a model that fades.
STEPS = 10
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_LEVEL = re.compile(
    rf"(Elevation|Depth) ({_NUMBER}) to ({_NUMBER}) ({'|'.join(UNITS)}|× ({_NUMBER}) m)"
)
_TOP = re.compile(
    r"(.*), top rock cell \((\d{1,5}) classes(?:; × 10 \+ step of opacity (\d{1,3})–255)?\)",
    re.DOTALL,
)

# Raster cells across the smallest mesh cell, where their edges cannot meet. From √2, even a rotated
# mesh cell is sure to hold the centre of one.
# See test_no_cell_of_a_mesh_is_lost.
_FINE, _ENOUGH = 4.0, 1.5
# Cells in all levels together: what is spent on looks, and what on losing no mesh cell.
_AMPLE, _MOST = 16_000_000, 100_000_000
_MOST_IN_LEVEL = 4_000_000
# The most raster cells across the smallest mesh cell that are tried for an exact fit.
_MAX_DIVISOR = 50


@dataclass(frozen=True, eq=False)
class LevelBands:
    """What each band of a raster of levels holds.

    `levels` are falling edges, in units of `unit` metres; if `draped`, negative depths below the
    ground. `faintest` is the opacity of step 0, out of 255, or None if nothing fades.
    """

    levels: Floats
    draped: bool
    unit: float
    heading: str
    classes: int
    faintest: int | None

    @property
    def count(self) -> int:
        """The number of levels."""
        return len(self.levels) - 1

    @property
    def steps(self) -> int:
        """The number of steps of opacity."""
        return 1 if self.faintest is None else STEPS

    @property
    def opacities(self) -> Integers:
        """The opacity of each step, out of 255."""
        faintest = 255 if self.faintest is None else self.faintest
        return np.rint(np.linspace(faintest, 255, self.steps)).astype(np.uint8)

    @property
    def dtype(self) -> str:
        """The name of the smallest type that holds every code."""
        return np.min_scalar_type((self.classes + 1) * self.steps - 1).name

    @property
    def span(self) -> str:
        """The model's vertical range in words, such as "elevations 120 to -800 m"."""
        top, base = self.levels[[0, -1]] * (-1 if self.draped else 1) + 0.0
        word = "depths" if self.draped else "elevations"
        return f"{word} {top:.10g} to {base:.10g} {length_unit_name(self.unit)}"

    def display_band(self, level: int) -> int:
        """Return the number of the band that draws a level, counted from 0."""
        return level + 1 + (0 if self.faintest is None else self.count)

    @property
    def top(self) -> int:
        """The number of the last band."""
        return self.display_band(self.count)

    def decode(self, codes: Integers) -> tuple[Integers, Integers]:
        """Return the classes and opacity in a display band's codes, both 0 where there is none."""
        classes = codes // self.steps
        return classes, self.opacities.take(codes - classes * self.steps) * (classes > 0)

    def descriptions(self) -> tuple[str, ...]:
        """Return each band's description, which `parse_level_bands` reads back."""
        word, sign = ("Depth", -1) if self.draped else ("Elevation", 1)
        levels = [
            f"{word} {top:.12g} to {base:.12g} {length_unit_name(self.unit)}"
            for top, base in pairwise(sign * self.levels + 0.0)  # adding 0 turns −0 into 0
        ]
        coding = ""
        if self.faintest is not None:
            levels += [f"Display of {level.lower()}" for level in levels]
            coding = f"; × 10 + step of opacity {self.faintest}–255"
        return (*levels, f"{self.heading}, top rock cell ({self.classes} classes{coding})")


def parse_level_bands(descriptions: Sequence[str]) -> LevelBands | None:
    """Return what bands hold, or None unless they describe a whole raster of levels."""
    top = _TOP.fullmatch(descriptions[-1]) if descriptions else None
    levels = [level for level in map(_LEVEL.fullmatch, descriptions) if level]
    if not top or not levels:
        return None
    draped = levels[0][1] == "Depth"
    edges = np.array([levels[0][2], *(level[3] for level in levels)], float) * (-1 if draped else 1)
    unit = UNITS.get(levels[0][4]) or float(levels[0][5])
    bands = LevelBands(edges, draped, unit, top[1], int(top[2]), int(top[3]) if top[3] else None)
    whole = bands.descriptions() == tuple(descriptions)
    return bands if whole and unit > 0 and (np.diff(edges) < 0).all() else None


def level_layout(grid: Grid, bands: LevelBands) -> RasterLayout:
    """Return the layout of a GeoTIFF with those bands on that grid."""
    # Or GDAL would take three or four bands for a picture.
    options = CREATION_OPTIONS | {"PHOTOMETRIC": "MINISBLACK"}
    return RasterLayout(grid, bands.dtype, bands.descriptions(), 0, options)


def write_levels(
    path: Path,
    mesh: Mesh,
    classes: Integers,
    opacity: Integers | None,
    legend: Legend,
    summary: Table | None,
    heading: str,
    driver: Driver,
    feedback: Feedback,
) -> None:
    """Write the raster and its sidecars. `classes` and `opacity` have the mesh's shape."""
    rock = classes > 0
    grid = level_grid(mesh, rock.any(axis=0), feedback)
    faintest = None if opacity is None else int(np.where(rock, opacity, 255).min())
    draped = mesh.vertical == "draped"
    bands = LevelBands(mesh.levels, draped, mesh.unit, heading, len(legend.classes), faintest)
    under = mesh.under(grid.centres(grid.window, np.arange(grid.height * grid.width)))
    under = under.reshape(grid.window.shape)
    step_of = np.abs(np.arange(256)[:, None] - bands.opacities).argmin(axis=1).astype(bands.dtype)
    # A level's cells, and then a 0 for the places outside the mesh, whose index is −1.
    level, top = np.zeros((2, classes[0].size + 1), bands.dtype)
    statistics: list[dict[str, float]] = [{}] * bands.top
    with create_geotiff(path, level_layout(grid, bands), driver, feedback) as file:

        def write(number: int, cells: Integers) -> None:
            codes = cells.take(under)
            file.write(number, grid.window, codes)
            statistics[number - 1] = band_statistics(codes)

        for index in range(bands.count):
            feedback.advance(index / bands.count)
            level[:-1] = classes[index].ravel()
            write(index + 1, level)
            if opacity is not None:
                level *= bands.steps
                level[:-1] += (step_of.take(opacity[index]) * rock[index]).ravel()
                write(bands.display_band(index), level)
            np.copyto(top, level, where=top == 0)
        write(bands.top, top)
    write_class_style(path, levels_qml(bands, legend), legend, summary, statistics)


def level_grid(mesh: Mesh, occupied: Mask, feedback: Feedback) -> Grid:
    """Return an even mesh's own cells, or else regular ones over the `occupied` (rows, columns)."""
    turn = np.abs(mesh.matrix[:, :2])
    aligned = min(turn[0, 0] + turn[1, 1], turn[0, 1] + turn[1, 0]) < 1e-9 * turn.max()
    columns, rows = mesh.columns, mesh.rows
    even = aligned and all(_fits(edges, len(edges) - 1) for edges in (columns, rows))
    if not even and occupied.any():
        columns, rows = (
            _occupied_edges(columns, occupied.any(0)),
            _occupied_edges(rows, occupied.any(1)),
        )
    corners = mesh.to_map(np.array(np.meshgrid(columns[[0, -1]], rows[[0, -1]])).reshape(2, -1))
    spans = np.ptp(corners, axis=1)

    levels, mesh_cells = mesh.shape[0], (len(columns) - 1) * (len(rows) - 1)
    most = max(min(_MOST // levels, _MOST_IN_LEVEL), 4 * mesh_cells)
    if aligned:
        axes = (columns, rows) if turn[0, 0] > turn[0, 1] else (rows, columns)
        needed = np.array([abs(e[-1] - e[0]) / np.abs(np.diff(e)).min() for e in axes])
        exact = np.array([exact_count(edges) for edges in axes])
    else:
        sides = np.hypot(*turn) * [np.abs(np.diff(edges)).min() for edges in (columns, rows)]
        needed, exact = spans / sides.min(), np.zeros(2)
    ample = min(_AMPLE // levels, _MOST_IN_LEVEL)
    fine = needed * np.clip(math.sqrt(ample / needed.prod()), _ENOUGH, _FINE)
    counts = np.where(exact > 0, exact, fine)
    if counts.prod() > most:
        counts = np.minimum(counts, fine)
    if counts.prod() > most:
        counts = np.minimum(counts * math.sqrt(most / counts.prod()), most)
        if (counts < needed).any():
            feedback.warn(
                "The mesh's cells differ so much in size that the raster of levels, and slices "
                "of it, lose some of the smallest. Limit the extent to the core of the mesh."
            )
    width, height = np.ceil(counts).astype(int).tolist()
    west, north = float(corners[0].min()), float(corners[1].max())
    across, down = (spans / [width, height]).tolist()
    return Grid(height, width, (west, across, 0.0, north, 0.0, -down), mesh.crs)


def _occupied_edges(edges: Floats, occupied: Mask) -> Floats:
    first, last = np.flatnonzero(occupied)[[0, -1]]
    return edges[first : last + 2]


def exact_count(edges: Floats) -> int:
    """Return the fewest equal cells whose edges include all of these, or 0 if none do."""
    widths = np.abs(np.diff(edges))
    counts = (int(np.rint(widths / widths.min() * n).sum()) for n in range(1, _MAX_DIVISOR + 1))
    return next((count for count in counts if _fits(edges, count)), 0)


def _fits(edges: Floats, count: int) -> bool:
    """To within a hundredth of a cell, as files round their coordinates."""
    steps = (edges - edges[0]) / (edges[-1] - edges[0]) * count
    whole = np.rint(steps)
    return bool(np.abs(steps - whole).max() < 0.01 and np.diff(whole).all())


def levels_qml(bands: LevelBands, legend: Legend) -> bytes:
    """Return the QGIS style, with a legend row per class and an elevation range per level.

    A row spans its class's confidence steps, which the list of transparent values tells apart. With
    the slider off, the last band is drawn.
    """
    rows = enumerate(zip(legend.classes, legend.labels(), strict=True), 1)
    stops = [
        ((number + 1) * bands.steps - 0.5, hex_colour(map_class.colour), label)
        for number, (map_class, label) in rows
    ]
    root, renderer = shaded_style(stops, "DISCRETE", bands.top)
    faded = SubElement(SubElement(renderer, "rasterTransparency"), "singleValuePixelList")
    for step, opacity in enumerate(bands.opacities.tolist()):
        for number in range(1, bands.classes + 1) if opacity < 255 else ():
            code, clear = str(number * bands.steps + step), f"{100 - opacity / 2.55:.2f}"
            SubElement(faded, "pixelListEntry", min=code, max=code, percentTransparent=clear)

    root.set("styleCategories", "Symbology|Elevation")
    elevation = SubElement(
        root, "elevation", enabled="1", mode="FixedRangePerBand", zscale="1", zoffset="0"
    )
    ranges = SubElement(elevation, "ranges")
    for level, (top, base) in enumerate(pairwise(bands.levels.tolist())):
        # As in a slice, an elevation between two levels belongs to the lower.
        ends = {"includeUpper": "1", "includeLower": str(int(level == bands.count - 1))}
        SubElement(
            ranges,
            "range",
            ends,
            band=str(bands.display_band(level)),
            lower=str(base),
            upper=str(top),
        )
    return xml_bytes(root)


@contextmanager
def open_levels(layer: Layer, driver: Driver, feedback: Feedback) -> Iterator[LevelRaster]:
    """Open a raster of levels, or raise `InputError`. Call it within the driver's session."""
    with closing(OpenLayer(layer, driver, feedback)) as raster:
        model = find_levels(raster, driver)
        if model is None:
            raise InputError(
                f'"{raster.name}" is not a 3D model of classes. Choose the raster of levels that '
                "one of the 3D clustering tools wrote, with all of its bands."
            )
        yield model


def find_levels(layer: OpenLayer, driver: Driver) -> LevelRaster | None:
    """Return an open layer as a raster of levels, or None if it is not one."""
    bands = read_level_bands(layer)
    if bands is None:
        return None
    described = read_edited_classes(layer.files, bands.classes, layer.edits)
    return LevelRaster(layer, bands, *described, driver)


def read_level_bands(layer: OpenLayer) -> LevelBands | None:
    """Return what a layer's bands hold, or None if it is not a raster of levels."""
    return parse_level_bands([band.description for band in layer.bands.values()])


@dataclass(frozen=True)
class LevelRaster:
    """An open raster of levels.

    `classes[i]` describes value i + 1, with medians in the order of `layers`. Levels count from 0
    at the top. Elevations are in units of `unit` metres; if `draped`, they are negative depths.
    """

    layer: OpenLayer
    bands: LevelBands
    layers: tuple[str, ...]
    classes: tuple[MapClass, ...]
    driver: Driver

    @property
    def grid(self) -> Grid:
        """The grid of each level."""
        return self.layer.grid

    @property
    def levels(self) -> Floats:
        """The elevations of the levels' edges, from the top down."""
        return self.bands.levels

    @property
    def draped(self) -> bool:
        """Whether levels follow the ground."""
        return self.bands.draped

    @property
    def unit(self) -> float:
        """The metres in one unit of elevation."""
        return self.bands.unit

    def read(self, level: int) -> Faded:
        """Return the classes and opacity of one level, each (height, width)."""
        return self._read_faded(self.bands.display_band(level), self.grid.window)

    def iter_levels(self) -> Iterator[Integers]:
        """Yield the classes of every level, from the top."""
        return self._read_bands(range(1, self.bands.count + 1), self.grid.window)

    def top(self, window: Window | None = None) -> Faded:
        """Return the classes and opacity of the top rock cell of each column."""
        return self._read_faded(self.bands.top, window or self.grid.window)

    def top_elevations(self) -> Floats:
        """Return (height, width) of the top of each column's rock; NaN where it has none."""
        tops = np.full(self.grid.window.shape, np.nan)
        waiting = self.top()[0] > 0
        for level, classes in enumerate(self.iter_levels()):
            if not waiting.any():
                break
            reached = waiting & (classes > 0)
            tops[reached] = self.levels[level]
            waiting &= ~reached
        return tops

    def under(self, points: Floats, crs: str = "") -> Integers:
        """Return flat indices into a level for (2, n) eastings and northings; −1 outside."""
        grid = self.grid
        x, y = Coordinates(self.driver).on_grid(points, crs, grid).round(6)
        row, column = (
            cell_at(np.arange(grid.height + 1.0), y),
            cell_at(np.arange(grid.width + 1.0), x),
        )
        return np.where((row < 0) | (column < 0), -1, row * grid.width + column)

    def read_at(self, columns: Integers, elevations: Floats) -> Faded:
        """Return classes and opacity at `columns` from `under`, and elevations that broadcast."""
        columns, levels = np.broadcast_arrays(columns, cell_at(self.levels, elevations))
        inside = np.flatnonzero((columns >= 0) & (levels >= 0))
        codes = np.zeros(columns.size, self.bands.dtype)
        flat = columns.ravel()
        if len(inside):
            row, column = np.divmod(flat[inside], self.grid.width)
            window = Window.around(column, row)
            groups = group_members(levels.ravel()[inside], self.bands.count)
            used = {
                self.bands.display_band(level): members
                for level, members in enumerate(groups)
                if len(members)
            }
            for members, band in zip(
                used.values(), self._read_bands(list(used), window), strict=True
            ):
                codes[inside[members]] = band[
                    row[members] - window.row, column[members] - window.column
                ]
        return self.bands.decode(codes.reshape(columns.shape))

    def curtain(self, columns: Integers) -> Faded:
        """Return classes and opacity, each (levels, n), down n `columns` from `under`."""
        codes = np.zeros((self.bands.count, len(columns)), self.bands.dtype)
        numbers = range(self.bands.display_band(0), self.bands.top)
        inside = np.flatnonzero(columns >= 0)
        row, column = np.divmod(columns[inside], self.grid.width)
        for members in group_by_tile(column, row):
            window = Window.around(column[members], row[members])
            cells = window.indices(column[members], row[members])
            parts = [
                self.layer.read_cells(some, window, cells) for some in _batches(numbers, window)
            ]
            codes[:, inside[members]] = self._to_codes(np.vstack(parts))
        return self.bands.decode(codes)

    def _read_faded(self, number: int, window: Window) -> Faded:
        return self.bands.decode(next(self._read_bands([number], window)))

    def _read_bands(self, numbers: Sequence[int], window: Window) -> Iterator[Integers]:
        for some in _batches(numbers, window):
            values = np.empty((len(some), *window.shape), np.float32)
            self.layer.read(some, window, values)
            yield from map(self._to_codes, values)

    def _to_codes(self, values: Floats) -> Integers:
        with np.errstate(invalid="ignore"):  # whatever NaN becomes is multiplied by 0
            return values.astype(self.bands.dtype) * (values > 0)


def _batches(numbers: Sequence[int], window: Window) -> list[Sequence[int]]:
    """Bands to read together, since each read costs a look at every band of the file."""
    step = max(_READ_VALUES // (window.height * window.width), 1)
    return [numbers[start : start + step] for start in range(0, len(numbers), step)]
