"""Properties on one mesh as a source of cells, and the sizes of those cells.

A cell's volume is its column's area times its level's volume per unit of area. A mesh in degrees
lies on a sphere, and any other is flat.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..cells import Block, Box, Sample
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver
from ..formats.voxels.base import NativeWriter
from ..lengths import EARTH_RADIUS
from ..mesh import Mesh
from ..threads import Workers
from ..wording import quoted

# About this many values make a block.
BLOCK_VALUES = 1_500_000


class Volume:
    """Properties on one mesh, as a source of cells.

    `layers` have the mesh's shape. `ground` and `terrain` are (rows, columns): the level from which
    depth counts, and the elevations of any DEM.
    """

    def __init__(
        self,
        mesh: Mesh,
        layers: Mapping[str, Floats],
        ground: Floats,
        driver: Driver,
        partial: bool,
        native: NativeWriter,
        terrain: Floats | None,
    ) -> None:
        self.mesh = mesh
        self.names = tuple(layers)
        self.layers = tuple(layers.values())
        self.ground = ground
        self.partial = partial
        self.native = native
        self.terrain = terrain
        self._column_areas = column_areas(mesh, driver)
        self._level_volumes = level_volumes(mesh, driver)
        self._plan = mesh.plan().reshape(2, *ground.shape)

    def sizes(self, box: Box) -> Floats:
        """Return the volume of each cell in a box, in km³."""
        return self._level_volumes[box[0], None, None] * self._column_areas[box[1:]]

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        """Draw a cell in each equal share of the volume. A large cell may be drawn many times."""
        levels = workers.map(self._coverage, range(self.mesh.shape[0]), feedback.stage(0, 0.5))
        masks, present, covered = zip(*levels, strict=True)
        if not any(mask.any() for mask in masks):
            raise InputError(self._why_empty())
        rng = np.random.default_rng(seed)
        cells = rng.permutation(self._draw_cells(masks, size, rng, feedback.stage(0.5, 1)))
        here = np.array(np.unravel_index(cells, self.mesh.shape))
        axes = (
            np.flatnonzero(np.array(self.mesh.shape) > 1) if len(masks) * masks[0].size > 1 else [0]
        )
        there = here + (rng.choice(axes, len(cells)) == np.arange(3)[:, None])
        beside = np.ravel_multi_index(tuple(there), self.mesh.shape, mode="clip")
        values, neighbours = (
            np.array([layer.take(indices) for layer in self.layers]) for indices in (cells, beside)
        )
        neighbours[:, beside == cells] = np.nan

        population = sum(map(np.count_nonzero, masks))
        missing = 1 - np.sum(present, axis=0) / sum(covered)
        return Sample(
            self.names,
            values,
            neighbours,
            self.locate(here),
            int(population),
            here,
            self.read,
            missing,
        )

    def places(self) -> list[Box]:
        """Return blocks as near to cubes as the mesh allows, which keeps their halos small."""
        shape, cells = self.mesh.shape, BLOCK_VALUES / (len(self.names) + 2)
        steps = [0, 0, 0]
        for left, axis in zip((3, 2, 1), np.argsort(shape, kind="stable"), strict=True):
            steps[axis] = -(-shape[axis] // max(round(shape[axis] / cells ** (1 / left)), 1))
            cells /= steps[axis]
        runs = [
            [slice(start, min(start + step, count)) for start in range(0, count, step)]
            for count, step in zip(shape, steps, strict=True)
        ]
        return list(product(*runs))

    def read(self, place: Box) -> Block:
        """Read any box as a block. Cells beyond the mesh are missing."""
        ends = list(zip(place, self.mesh.shape, strict=True))
        inner = tuple(slice(max(run.start, 0), min(run.stop, count)) for run, count in ends)
        margins = [(max(-run.start, 0), max(run.stop - count, 0)) for run, count in ends]
        values, sizes = np.array([layer[inner] for layer in self.layers]), self.sizes(inner)
        if inner != place:
            values = np.pad(values, [(0, 0), *margins], constant_values=np.nan)
            sizes = np.pad(sizes, margins)
        present = np.isfinite(values)
        return Block(
            values,
            present.any(axis=0) if self.partial else present.all(axis=0),
            self.partial and not present.all(),
            lambda: self.locate([np.arange(r.start, r.stop).clip(0, n - 1) for r, n in ends], True),
            sizes,
        )

    def box(self, place: Box) -> Box:
        """Return a block's levels, rows and columns as slices."""
        return place

    def findings(self) -> list[str]:
        """Return no notes, as fill values are reported when the properties are read."""
        return []

    def _coverage(self, level: int) -> tuple[Mask, list[int], int]:
        """A level's cells to classify, how many cells each layer has, and how many any has."""
        present = np.array([np.isfinite(layer[level]) for layer in self.layers])
        covered = present.any(axis=0)
        mask = np.asarray(covered if self.partial else present.all(axis=0))
        return (
            mask,
            [int(np.count_nonzero(layer)) for layer in present],
            int(np.count_nonzero(covered)),
        )

    def _draw_cells(
        self, masks: Sequence[Mask], size: int, rng: np.random.Generator, feedback: Feedback
    ) -> Integers:
        """Flat indices, in order."""
        areas = np.array([self._column_areas.sum(where=mask) for mask in masks])
        least = np.array([self._column_areas.min(where=mask, initial=np.inf) for mask in masks])
        starts = np.append(0, np.cumsum(areas * self._level_volumes))
        # With more draws than this, even the smallest cell would be drawn twice.
        count = round(min(size, starts[-1] / (least * self._level_volumes).min()))
        offsets = rng.random(count) if count == size else 0.5
        marks = (np.arange(count) + offsets) * starts[-1] / count
        drawn = []
        for level, level_marks in enumerate(np.split(marks, marks.searchsorted(starts[1:-1]))):
            feedback.advance(level / len(masks))
            if len(level_marks) and len(cells := np.flatnonzero(masks[level])):
                ends = np.cumsum(self._column_areas.take(cells)) * self._level_volumes[level]
                picks = cells.take(ends.searchsorted(level_marks - starts[level]), mode="clip")
                drawn.append(picks + level * masks[level].size)
        return np.concatenate(drawn)

    def locate(self, indices: Integers | Sequence[Integers], crossed: bool = False) -> Floats:
        """Return (3, cells) of easting, northing and depth, for cells or `crossed` runs of them."""
        level, row, column = np.ix_(*indices) if crossed else indices
        depth = self.ground[row, column] - self.mesh.centres[0][level]
        return np.array(np.broadcast_arrays(*self._plan[:, row, column], depth)).reshape(3, -1)

    def _why_empty(self) -> str:
        layers = zip(self.names, self.layers, strict=True)
        empty = [name for name, values in layers if np.isnan(values).all()]
        cause = (
            f"{quoted(empty)} holds no data"
            if empty
            else f"No cell has a value in all of {quoted(self.names)}"
        )
        return f"{cause} within the limits. Check the depths, extent, DEM and sensitivity."


def column_areas(mesh: Mesh, driver: Driver) -> Floats:
    """Return (rows, columns) of each column's area in m², at an elevation of zero."""
    _, rows, columns = mesh.widths
    scale = abs(np.linalg.det(mesh.matrix[:, :2]))
    if not (mesh.crs and (unit := driver.crs_unit(mesh.crs)).angular):
        return np.outer(rows, columns) * scale * mesh.unit**2
    # A global grid of nodes may hold one meridian at both ends. They share its width.
    overlap = max(float(columns.sum()) - 2 * np.pi / unit.size, 0)
    columns[[0, -1]] -= np.minimum(overlap, columns[[0, -1]]) / 2
    # The cell around a node at a pole ends there.
    latitudes = mesh.plan()[1].reshape(mesh.shape[1:]) * unit.size
    half = rows[:, None] * unit.size / 2
    south, north = np.clip([latitudes - half, latitudes + half], -np.pi / 2, np.pi / 2)
    return (np.sin(north) - np.sin(south)) * columns * unit.size * scale * EARTH_RADIUS**2


def level_volumes(mesh: Mesh, driver: Driver) -> Floats:
    """Return each level's km³ per m² of footprint. On a sphere, the columns narrow with depth."""
    volumes = mesh.widths[0] * mesh.unit / 1e9
    if not (mesh.crs and driver.crs_unit(mesh.crs).angular):
        return volumes
    radii = 1 + mesh.levels * mesh.unit / EARTH_RADIUS
    top, base = radii[:-1], radii[1:]
    return volumes * (top**2 + top * base + base**2) / 3
