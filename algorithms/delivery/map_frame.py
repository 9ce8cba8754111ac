"""A sheet's map: its scale and grid, with the scale bar and north arrow it drives."""

from __future__ import annotations

import base64
import math

from qgis.core import (
    Qgis,
    QgsCoordinateTransform,
    QgsExpression,
    QgsLayout,
    QgsLayoutItemMap,
    QgsLayoutItemMapGrid,
    QgsLayoutItemPicture,
    QgsLayoutItemScaleBar,
    QgsLayoutMeasurement,
    QgsLineSymbol,
    QgsRectangle,
    QgsUnitTypes,
)

from ...core.interpret.paper import Box, Page, round_scale, round_step
from ..text import tr
from .lettering import GREY_INK, INK, Lettering, add_label, place
from .projection import Projection
from .sheet_layers import SheetLayers

_NORTH_ARROW = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="-20 -20 40 40">
<path d="M-3 -11V-19L3 -11V-19" fill="none" stroke="#1a1a1a" stroke-width="1.2"/>
<path d="M0 -8L6 18L0 13L-6 18Z" fill="#ffffff" stroke="#1a1a1a" stroke-width="0.7"/>
<path d="M0 -8L6 18L0 13Z" fill="#1a1a1a"/></svg>"""


def add_map(
    layout: QgsLayout, layers: SheetLayers, projection: Projection, page: Page
) -> QgsLayoutItemMap:
    """Add the map at a round scale, with its grid."""
    extent, metres = layers.units.extent(), projection.metres
    per_mm = page.fit(extent.width(), extent.height())
    if metres:
        per_mm = round_scale(1000 * per_mm * metres) / 1000 / metres
    view = QgsLayoutItemMap(layout)
    place(view, tr("Map"), page.map)
    view.setCrs(projection.crs)
    view.setLayers(layers.stack())
    view.setKeepLayerSet(True)
    size = per_mm * page.map.width, per_mm * page.map.height
    view.setExtent(QgsRectangle.fromCenterAndSize(extent.center(), *size))
    view.setFrameEnabled(True)
    view.setFrameStrokeWidth(QgsLayoutMeasurement(0.3 * page.size))
    layout.setReferenceMap(view)  # which places a PDF on the ground
    _add_grid(view, projection, per_mm, page.size)
    return view


def _add_grid(view: QgsLayoutItemMap, projection: Projection, per_mm: float, size: float) -> None:
    grid = QgsLayoutItemMapGrid(tr("Grid"), view)
    view.grids().addGrid(grid)
    degrees, most = projection.grid_crs.isGeographic(), 75 * size * per_mm
    if projection.grid_crs != projection.crs:
        grid.setCrs(projection.grid_crs)
        to_metres = QgsUnitTypes.fromUnitToUnitFactor
        most *= to_metres(projection.crs.mapUnits(), Qgis.DistanceUnit.Degrees)
    step = across = round_step(most, degrees)
    if degrees and projection.metres:  # meridians close up towards the poles
        back = QgsCoordinateTransform(projection.crs, projection.grid_crs, view.layout().project())
        latitude = math.radians(back.transform(view.extent().center()).y())
        across = round_step(most / max(math.cos(latitude), 0.01), degrees)
    grid.setIntervalX(across)
    grid.setIntervalY(step)
    grid.setLineSymbol(QgsLineSymbol.createSimple({"color": "0,0,0,70", "width": f"{0.1 * size}"}))
    grid.setAnnotationEnabled(True)
    grid.setAnnotationTextFormat(Lettering(7.5 * size, colour=GREY_INK).format())
    grid.setAnnotationFrameDistance(1.2 * size)
    grid.setAnnotationPrecision(0 if degrees else max(0, -math.floor(math.log10(step))))
    formats = QgsLayoutItemMapGrid.AnnotationFormat
    sides = QgsLayoutItemMapGrid.BorderSide
    if degrees:
        seconds = step < 1 / 60
        grid.setAnnotationFormat(
            formats.DegreeMinuteSecondPadded if seconds else formats.DegreeMinutePadded
        )
    for side in (sides.Left, sides.Right):
        grid.setAnnotationDirection(QgsLayoutItemMapGrid.AnnotationDirection.Vertical, side)
        grid.setAnnotationDisplay(QgsLayoutItemMapGrid.DisplayMode.LatitudeOnly, side)
    for side in (sides.Top, sides.Bottom):
        grid.setAnnotationDisplay(QgsLayoutItemMapGrid.DisplayMode.LongitudeOnly, side)
    view.updateBoundingRect()


def add_scale(view: QgsLayoutItemMap, projection: Projection, page: Page, box: Box) -> None:
    """Add the scale in figures and as a bar, and an arrow to true north, where the map has them."""
    layout, size = view.layout(), page.size
    if projection.on_globe:
        arrow = QgsLayoutItemPicture(layout)
        svg = f"base64:{base64.b64encode(_NORTH_ARROW).decode()}"
        arrow.setPicturePath(svg, Qgis.PictureFormat.SVG)
        corner = box.left + box.width - box.height
        place(arrow, tr("North arrow"), Box(corner, box.top, box.height, box.height))
        arrow.setNorthMode(QgsLayoutItemPicture.NorthMode.TrueNorth)
        arrow.setLinkedMap(view)
    if projection.on_globe and not projection.metres:
        return
    small = Lettering(8 * size)
    if projection.metres:
        words = tr("Scale 1:{} at full size")
        line = box._replace(width=box.width - box.height, height=small.line_height)
        label = add_label(layout, tr("Scale"), "", small, line)
        # It follows the map, if the user zooms that.
        scale = f"map_get(item_variables({QgsExpression.quotedString(view.id())}), 'map_scale')"
        label.setText(words.format(f"[% format_number({scale}, 0) %]"))

    per_mm = view.extent().width() / page.map.width * (projection.metres or 1)
    longest = per_mm * min(box.width - box.height - 14 * size, 80 * size)
    segment = round_step(longest / 2.5)
    in_km = bool(projection.metres) and segment >= 500
    bar = QgsLayoutItemScaleBar(layout)
    bar.setStyle("Single Box")
    bar.setLinkedMap(view)
    if projection.metres:
        bar.setUnits(Qgis.DistanceUnit.Kilometers if in_km else Qgis.DistanceUnit.Meters)
        bar.setUnitLabel("km" if in_km else "m")
    else:
        bar.setUnits(Qgis.DistanceUnit.Unknown)
        bar.setUnitLabel(tr("map units"))
    bar.setUnitsPerSegment(segment / 1000 if in_km else segment)
    bar.setNumberOfSegments(min(int(longest / segment), 5))
    bar.setNumberOfSegmentsLeft(0)
    bar.setTextFormat(small.format())
    bar.setHeight(1.8 * size)
    bar.setLabelBarSpace(1.2 * size)
    bar.setBoxContentSpace(0)
    bar.setLineSymbol(QgsLineSymbol.createSimple({"color": INK, "width": f"{0.2 * size}"}))
    below = 1.8 * small.line_height
    place(bar, tr("Scale bar"), box._replace(top=box.top + below, height=box.height - below))
    bar.resizeToMinimumWidth()
