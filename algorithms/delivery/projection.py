"""The projection in which a sheet is drawn, so that it can have a true scale."""

from __future__ import annotations

from dataclasses import dataclass, replace

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsDistanceArea,
    QgsPointXY,
    QgsRectangle,
    QgsUnitTypes,
)

from ...core.formats.vector import Features
from ..inputs import wkt
from ..sinks import from_wkb
from ..text import tr

# A projection is kept if its scale at the map's middle is this near to true.
_MOST_DISTORTION = 0.02
# In metres along the equator. No projection keeps the scale of a wider map.
_WIDEST_REGION = 10_000_000
# In metres. A longer edge gains points, so that it bends when it is projected.
_LONGEST_EDGE = 10_000


@dataclass(frozen=True)
class Projection:
    """How a map is drawn: in `crs`, with a grid in `grid_crs`.

    `metres` is the length of a map unit, or 0 if the map has no one scale. Only a map that is
    `on_globe` has a north. `source` is the map's own CRS, if it is drawn in another.
    """

    crs: QgsCoordinateReferenceSystem
    grid_crs: QgsCoordinateReferenceSystem
    metres: float
    on_globe: bool
    source: QgsCoordinateReferenceSystem | None = None

    @property
    def note(self) -> str:
        """What the reader needs to know of it."""
        crs = self.grid_crs
        if not crs.isValid():
            return tr("The coordinates have no stated system.")
        named = crs.description() not in ("", "unknown")
        name = crs.description() if named else tr("a custom system")
        name += f" ({crs.authid()})" if crs.authid() and "USER" not in crs.authid() else ""
        unit = QgsUnitTypes.toString(crs.mapUnits()).replace("meters", "metres")
        sentences = [tr("Grid: {}, in {}.").format(name, unit)]
        if self.crs != crs:
            sentences.append(tr("Drawn in an equal-area projection centred on the map."))
        if self.on_globe:
            sentences.append(tr("The arrow points to true north."))
        return " ".join(sentences)

    def project(self, features: Features) -> Features:
        """Return the features in its CRS. QGIS would not draw those that lie past 180°."""
        if (source := self.source) is None:
            return features
        transform, shapes = _transform(source, self.crs), []
        for wkb in features.geometries:
            shape = from_wkb(wkb).densifyByDistance(_LONGEST_EDGE / _metres(source))
            shape.transform(transform)
            shapes.append(bytes(shape.asWkb()))
        return replace(features, crs=wkt(self.crs), geometries=shapes)


def choose_projection(units: Features) -> Projection:
    """Keep a map's own CRS if that is true to scale, or else centre an equal-area one on it."""
    crs = QgsCoordinateReferenceSystem.fromWkt(units.crs)
    if not crs.isValid():
        return Projection(crs, crs, 0, False)
    extent = QgsRectangle()
    for wkb in units.geometries:
        extent.combineExtentWith(from_wkb(wkb).boundingBox())
    metres, degrees = _metres(crs), crs if crs.isGeographic() else crs.toGeographicCrs()
    local_grid = Projection(crs, crs, metres, False)
    to_degrees = _transform(crs, degrees)
    if not to_degrees.isValid():
        return local_grid
    try:
        middle = to_degrees.transform(extent.center())
        if not crs.isGeographic() and _is_true(to_degrees, extent.center(), metres):
            return Projection(crs, crs, metres, True)
    except QgsCsException:
        return local_grid
    if extent.width() * metres > _WIDEST_REGION:
        return Projection(crs, crs, 0, True)
    # Without +over, QGIS would draw no raster past 180°.
    centre = f"+lat_0={middle.y():.4f} +lon_0={middle.x():.4f}"
    local = QgsCoordinateReferenceSystem.fromProj(f"+proj=laea {centre} +over +datum=WGS84")
    if not _transform(crs, local).isValid():  # a map of another planet
        return Projection(crs, crs, 0, True)
    return Projection(local, degrees, 1, True, crs)


def _is_true(to_degrees: QgsCoordinateTransform, middle: QgsPointXY, metres: float) -> bool:
    """Whether 100 units east and north of a point are as long on the ground as they should be."""
    ground = QgsDistanceArea()
    ground.setSourceCrs(to_degrees.destinationCrs(), to_degrees.context())
    ground.setEllipsoid(to_degrees.destinationCrs().ellipsoidAcronym() or "EPSG:7030")
    start, *ends = (
        to_degrees.transform(middle.x() + east, middle.y() + north)
        for east, north in ((0, 0), (100, 0), (0, 100))
    )
    lengths = (ground.measureLine(start, end) / (100 * metres) for end in ends)
    return all(abs(length - 1) < _MOST_DISTORTION for length in lengths)


def _metres(crs: QgsCoordinateReferenceSystem) -> float:
    return float(QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters))


def _transform(
    source: QgsCoordinateReferenceSystem, target: QgsCoordinateReferenceSystem
) -> QgsCoordinateTransform:
    return QgsCoordinateTransform(source, target, QgsCoordinateTransformContext())
