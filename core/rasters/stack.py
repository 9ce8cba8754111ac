"""Rasters aligned to one grid, as a source of cells."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from types import MappingProxyType

import numpy as np

from ..arrays import Floats, Integers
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
from .masks import CellMask, MaskRasters
from .resampling import Resampler

# A block is one row of tiles: as many as fit in these bytes, up to `_BLOCK_TILES`.
_BLOCK_BYTES = 12 * 2**20
_BLOCK_TILES = 8
_STRIPED_WIDENING = 4


class RasterStack:
    """Bands on a common grid. `periods` holds the period of each that is an angle, by name.

    `masks` are the region's rasters, from `open_masks`.
    """

    def __init__(
        self,
        bands: Sequence[InputBand],
        periods: Mapping[str, float],
        alignment: AlignmentSettings,
        region: Region,
        driver: Driver,
        feedback: Feedback,
        masks: MaskRasters = MappingProxyType({}),
    ) -> None:
        self.names = tuple(band.name for band in bands)
        self.partial = alignment.partial
        self.dtype = np.result_type(*{band.layer.dtype for band in bands})
        self.bands, self.periods, self.alignment = bands, periods, alignment
        self._driver, self._mask_rasters = driver, masks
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
        layers = list(dict.fromkeys(band.layer for band in self.bands))
        if region.grid_layer:
            with closing(OpenLayer(region.grid_layer, self._driver, feedback)) as reference:
                grids = native_grids([*layers, reference], coordinates)
            base = grids.pop(reference).north_up()
        else:
            grids = native_grids(layers, coordinates)
            base = finest_grid(list(grids.values()), coordinates)
        groups: dict[Grid, dict[int, InputBand]] = defaultdict(dict)
        for row, band in enumerate(self.bands):
            groups[grids[band.layer]][row] = band
        names = {grid: [band.name for band in group.values()] for grid, group in groups.items()}
        self.grid = target_grid(base, names, alignment, region, coordinates, feedback)
        self.unit = coordinates.unit_name(self.grid)
        self.areas = coordinates.cell_areas(self.grid)
        self._mask = CellMask(region, self._mask_rasters, layers, self.grid, coordinates, feedback)

        angles = {row: periods[name] for row, name in enumerate(self.names) if name in periods}
        coarsest = max(map(coordinates.resolution, groups))
        # By name, how many of the result's cells span one of the band's own
        self.coarseness = {
            name: coordinates.resolution(grid) / coordinates.resolution(self.grid)
            for grid in groups
            for name in names[grid]
        }
        self._resamplers = []
        for grid, group in groups.items():
            blur = coarsest / coordinates.resolution(grid) if alignment.smooth else 1
            resampler = Resampler(group, angles, grid, self.grid, blur, coordinates)
            self._resamplers.append(resampler)
            feedback.note(
                f"{quoted(names[grid])}: cells of {grid.cell_text} {coordinates.unit_name(grid)}, "
                f"{_describe_resampling(resampler, grid, self.grid)}."
            )
        feedback.note(
            f"The result has {self.grid.width:,} × {self.grid.height:,} cells of "
            f"{self.grid.cell_text} {coordinates.unit_name(self.grid)}."
        )

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        """Draw about `size` cells, spread evenly over the data."""
        sample = sample_grid(self, size, seed, workers, feedback)
        for band in self.bands:
            for warning in band.layer.fills[band.number].warnings(band.name):
                feedback.warn(warning)
        return sample

    def places(self) -> list[Window]:
        """Return the windows of the blocks that cover the grid, row by row."""
        tiles = np.clip(_BLOCK_BYTES // (TILE**2 * 4 * len(self.names)), 1, _BLOCK_TILES)
        striped = any(band.layer.striped for band in self.bands)
        if striped and not any(resampler.resampled for resampler in self._resamplers):
            # Every block decodes its rows over the file's whole width, so take fewer, wider ones.
            tiles *= _STRIPED_WIDENING
        return list(self.grid.window.split(TILE, TILE * int(tiles)))

    def read(self, place: Window) -> Block:
        """Read a block. Any window will do, so a larger one gives a block a halo."""
        values = np.empty((len(self.names), *place.shape), self.dtype)
        for resampler in self._resamplers:
            resampler.read(place, values)
        if self._mask:
            values[:, self._mask.left_out(place)] = np.nan
        present = np.isfinite(values)
        areas = self.areas
        if isinstance(areas, np.ndarray):
            areas = areas.take(place.row + np.arange(place.height), mode="clip")[:, None]
        return Block(
            values,
            present.any(axis=0) if self.partial else present.all(axis=0),
            self.partial and not present.all(),
            lambda: self.grid.all_centres(place),
            areas,
        )

    def read_cells(self, place: Window, cells: Integers) -> Floats:
        """Return (bands, cells) at flat indices into a window, for less work than a whole block."""
        values = np.empty((len(self.names), len(cells)), self.dtype)
        for resampler in self._resamplers:
            resampler.read_cells(place, cells, values)
        if self._mask:
            values[:, self._mask.left_out(place).take(cells)] = np.nan
        return values

    def box(self, place: Window) -> Box:
        """Return a window's rows and columns as slices."""
        return place.slices

    def findings(self) -> list[str]:
        """Return a sentence for each undeclared fill value that reading has met."""
        return [
            f'"{band.name}" has cells of {value:.10g} with no nodata tag to match. '
            "They are taken as missing."
            for band in self.bands
            for value in sorted(band.layer.fills[band.number].found)
        ]


def _describe_resampling(resampler: Resampler, native: Grid, target: Grid) -> str:
    if not resampler.resampled:
        return "used as they are"
    how = (
        "interpolated"
        if resampler.box == (1, 1)
        else "averaged over {} × {} cells".format(*resampler.box)
    )
    if native.crs != target.crs:
        how = f"reprojected and {how}"
    return f"resampled ({how})"
