"""Where a grid's cells lie on QGIS's map, and how large things on it are."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsDistanceArea,
    QgsGeometry,
)

from ...core.arrays import Floats
from ...core.formats.driver import Driver
from ...core.grid import NO_TRANSFORM, Grid
from ...core.rasters.coordinates import Coordinates


class Ground:
    """Sizes are in km and km², or in map units without a CRS, and the fields' names say which."""

    def __init__(self, grid: Grid, driver: Driver) -> None:
        if grid.transform == NO_TRANSFORM:  # QGIS hangs such a raster below the origin
            grid = replace(grid, transform=(0.0, 1.0, 0.0, 0.0, 0.0, -1.0))
        self.grid = grid
        self.crs = QgsCoordinateReferenceSystem.fromWkt(grid.crs)
        self.area_field = "area_km2" if grid.crs else "area_map"
        self.length_field = "length_km" if grid.crs else "length_map"
        self.area_unit = "km²" if grid.crs else "square map units"
        coordinates = Coordinates(driver)
        self.cell_areas: Floats | float = (
            coordinates.cell_areas(grid) if grid.crs else coordinates.resolution(grid) ** 2
        )
        self._unit = driver.crs_unit(grid.crs).size / 1000 if grid.crs else 1.0
        self._ellipsoid = None
        if np.ndim(self.cell_areas):  # the scale varies with latitude
            self._ellipsoid = QgsDistanceArea()
            self._ellipsoid.setSourceCrs(self.crs, QgsCoordinateTransformContext())
            self._ellipsoid.setEllipsoid(self.crs.ellipsoidAcronym() or "EPSG:7030")

    def length(self, line: QgsGeometry) -> float:
        """Of the smooth line that cell edges stand for. Their steps would add up to 41%."""
        line = line.simplify(max(self.grid.cell_size))
        if self._ellipsoid is None:
            return line.length() * self._unit
        # Or a long edge would be measured along a great circle, not along its parallel.
        stepped = line.densifyByDistance(min(self.grid.cell_size))
        return self._ellipsoid.measureLength(stepped) / 1000
