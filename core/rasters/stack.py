"""Rasters aligned to one grid, as a source of cells."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..cells import Block, Box, Sample, sample_grid
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError
from ..grid import TILE, Grid, Window
from ..threads import Workers
from ..wording import quoted
from .alignment import AlignmentSettings, Region, finest_grid, native_grids, target_grid
from .bands import InputBand
from .coordinates import Coordinates
from .layer import OpenLayer
from .resampling import Resampler
from .shapes import polygons_on_grid

_BLOCK_BYTES = 12 * 2**20
_BLOCK_TILES = 8
_STRIPED_WIDENING = 4


class RasterStack:
    """Columns on a common grid. `periods` names those that are angles, with their periods."""

    def __init__(
        self,
        columns: Sequence[InputBand],
        periods: Mapping[str, float],
        alignment: AlignmentSettings,
        region: Region,
        driver: Driver,
        feedback: Feedback,
    ) -> None:
        self.names = tuple(column.name for column in columns)
        self.partial = alignment.partial
        self.dtype = np.result_type(*{column.layer.dtype for column in columns})
        self.columns, self.periods, self.alignment = columns, periods, alignment
        self._driver = driver
        try:
            self._align(periods, alignment, region, Coordinates(driver), feedback)
        except DriverError as error:
            raise InputError(
                f"The coordinate systems of {quoted(self.names)}, and of any extent or mask, "
                f"cannot be converted to one another. Check each CRS. ({str(error)[:60]}…)"
            ) from error

    def _align(
        self,
        periods: Mapping[str, float],
        alignment: AlignmentSettings,
        region: Region,
        coordinates: Coordinates,
        feedback: Feedback,
    ) -> None:
        layers = list(dict.fromkeys(column.layer for column in self.columns))
        if region.reference:
            with closing(OpenLayer(region.reference, self._driver, feedback)) as reference:
                grids = native_grids([*layers, reference], coordinates)
            base = grids.pop(reference).north_up()
        else:
            grids = native_grids(layers, coordinates)
            base = finest_grid(list(grids.values()), coordinates)
        groups: dict[Grid, dict[int, InputBand]] = defaultdict(dict)
        for row, column in enumerate(self.columns):
            groups[grids[column.layer]][row] = column
        names = {grid: [column.name for column in group.values()] for grid, group in groups.items()}
        self.grid = target_grid(base, names, alignment, region, coordinates, feedback)
        self.unit = coordinates.unit_name(self.grid)
        self.areas = coordinates.cell_areas(self.grid)
        self._outline, _ = polygons_on_grid(
            region.polygons, region.polygons_crs, self.grid, coordinates
        )
        self._outline_boxes = np.array(
            [[r[0].min(axis=0), r[0].max(axis=0)] for r in self._outline]
        )

        angles = {row: periods[name] for row, name in enumerate(self.names) if name in periods}
        coarsest = max(map(coordinates.resolution, groups))
        self._placements = []
        for grid, group in groups.items():
            blur = coarsest / coordinates.resolution(grid) if alignment.smooth else 1
            placement = Resampler(group, angles, grid, self.grid, blur, coordinates)
            self._placements.append(placement)
            feedback.note(
                f"{quoted(names[grid])}: cells of {grid.cell_text} {coordinates.unit_name(grid)}, "
                f"{_treatment(placement, grid, self.grid)}."
            )
        feedback.note(f"The result has {self.grid}.")

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        return sample_grid(self, size, seed, workers, feedback)

    def places(self) -> list[Window]:
        tiles = np.clip(_BLOCK_BYTES // (TILE**2 * 4 * len(self.names)), 1, _BLOCK_TILES)
        striped = any(column.layer.striped for column in self.columns)
        if striped and not any(placement.resampled for placement in self._placements):
            # Every block decodes its rows over the file's whole width, so take fewer, wider ones.
            tiles *= _STRIPED_WIDENING
        return list(self.grid.window.split(TILE, TILE * int(tiles)))

    def read(self, place: Window) -> Block:
        """Any window can be read, so a block can be given a halo by asking for a larger one."""
        values = np.empty((len(self.names), *place.shape), self.dtype)
        for placement in self._placements:
            placement.read(place, values)
        if self._outline:
            values[:, ~self._inside(place)] = np.nan
        present = np.isfinite(values)
        areas = self.areas
        if isinstance(areas, np.ndarray):
            areas = areas.take(place.row + np.arange(place.height), mode="clip")[:, None]
        return Block(
            values,
            present.any(axis=0) if self.partial else present.all(axis=0),
            self.partial and not present.all(),
            lambda: self.grid.centres(place, np.arange(place.height * place.width)),
            areas,
        )

    def read_cells(self, place: Window, cells: Integers) -> Floats:
        """(layers, cells) at flat indices into a place: much less work than the whole block."""
        values = np.empty((len(self.names), len(cells)), self.dtype)
        for placement in self._placements:
            placement.read_cells(place, cells, values)
        if self._outline:
            values[:, ~self._inside(place).take(cells)] = np.nan
        return values

    def box(self, place: Window) -> Box:
        return place.slices

    def findings(self) -> list[str]:
        return [
            f'"{column.name}" has cells of {value:.10g} with no nodata tag to match. '
            "They are taken as missing."
            for column in self.columns
            for value in sorted(column.layer.fills[column.band].found)
        ]

    def _inside(self, place: Window) -> Mask:
        first = np.array([place.column, place.row])
        low, high = self._outline_boxes.transpose(1, 0, 2)
        near = np.flatnonzero(((high >= first) & (low <= first + place.shape[::-1])).all(axis=1))
        if not len(near):
            return np.zeros(place.shape, bool)
        return self._driver.rasterize([self._outline[index] for index in near], place)


def _treatment(placement: Resampler, native: Grid, target: Grid) -> str:
    if not placement.resampled:
        return "used as they are"
    how = (
        "interpolated"
        if placement.box == (1, 1)
        else "averaged over {} × {} cells".format(*placement.box)
    )
    return f"resampled ({'reprojected and ' * (native.crs != target.crs)}{how})"
