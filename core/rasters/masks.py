"""The cells of a map that polygons and rasters keep in or leave out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from ..arrays import Mask
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver
from ..grid import Grid, Window
from .alignment import Region, native_grids
from .bands import InputBand
from .coordinates import Coordinates, Polygons
from .layer import OpenLayer
from .resampling import NearestResampler
from .shapes import finite_polygons, polygons_on_grid

# The open rasters of a region's mask, by their fields in it
MaskRasters = Mapping[str, OpenLayer]
MASK_RASTERS = ("mask_raster", "exclude_raster")


@contextmanager
def open_masks(region: Region, driver: Driver, feedback: Feedback) -> Iterator[MaskRasters]:
    """Open the rasters that mask a region, within the driver's session."""
    with ExitStack() as cleanup:
        yield {
            name: cleanup.enter_context(closing(OpenLayer(layer, driver, feedback)))
            for name, layer in region.rasters.items()
            if name in MASK_RASTERS
        }


class CellMask:
    """A region's masks, on the grid of a stack of `layers`. It is false if there are none."""

    def __init__(
        self,
        region: Region,
        rasters: MaskRasters,
        layers: Sequence[OpenLayer],
        grid: Grid,
        coordinates: Coordinates,
        feedback: Feedback,
    ) -> None:
        # Each cover, and whether it is the covered cells that are kept
        self._covers: list[tuple[_PolygonCover | _RasterCover, bool]] = []
        if region.polygons:
            self._covers.append(
                (_PolygonCover(region.polygons, region.polygons_crs, grid, coordinates), True)
            )
        if region.exclude:
            cover = _PolygonCover(region.exclude, region.exclude_crs, grid, coordinates)
            self._covers.append((cover, False))
            if not len(cover.near(grid.window)):
                feedback.warn("No polygon to leave out lies on the map. Check their CRS.")
        for name, raster in rasters.items():
            native = native_grids([*layers, raster], coordinates)[raster]
            self._covers.append(
                (_RasterCover(raster, native, grid, coordinates), name == "mask_raster")
            )

    def __bool__(self) -> bool:
        return bool(self._covers)

    def left_out(self, place: Window) -> Mask:
        """Return (height, width) of the cells in a window that are not to be mapped."""
        out = np.zeros(place.shape, bool)
        for cover, keeps in self._covers:
            out |= cover.covered(place) != keeps
        return out


class _PolygonCover:
    def __init__(self, polygons: Polygons, crs: str, grid: Grid, coordinates: Coordinates) -> None:
        placed = polygons_on_grid(polygons, crs, grid, coordinates)[0]
        self._polygons = [placed[index] for index in np.flatnonzero(finite_polygons(placed))]
        boxes = [[rings[0].min(axis=0), rings[0].max(axis=0)] for rings in self._polygons]
        self._low, self._high = np.reshape(boxes, (-1, 2, 2)).transpose(1, 0, 2)
        self._driver = coordinates.driver

    def near(self, place: Window) -> list[int]:
        first = np.array([place.column, place.row])
        meets = (self._high >= first) & (self._low <= first + place.shape[::-1])
        return list(np.flatnonzero(meets.all(axis=1)).tolist())

    def covered(self, place: Window) -> Mask:
        if near := self.near(place):
            return self._driver.rasterize([self._polygons[index] for index in near], place)
        return np.zeros(place.shape, bool)


class _RasterCover:
    def __init__(self, layer: OpenLayer, native: Grid, grid: Grid, coordinates: Coordinates):
        if len(layer.bands) > 1:
            raise InputError(f'The mask "{layer.name}" has {len(layer.bands)} bands. Give one.')
        band = InputBand(layer.name, layer, min(layer.bands))
        self._nearest = NearestResampler({0: band}, {}, native, grid, 0, coordinates)
        self._dtype = layer.dtype

    def covered(self, place: Window) -> Mask:
        values = np.empty((1, *place.shape), self._dtype)
        self._nearest.read(place, values)
        return np.asarray(np.nan_to_num(values[0]) != 0)
