"""Which level of a 3D result is drawn.

While QGIS's elevation slider is on, it chooses the band; otherwise the layer's renderer does.
"""

from __future__ import annotations

from qgis.core import QgsDoubleRange, QgsRasterLayer
from qgis.gui import QgsElevationControllerWidget, QgsMapCanvas

from ...core.volumes.level_bands import LevelBands


def drawn_level(
    layer: QgsRasterLayer, bands: LevelBands, canvas: QgsMapCanvas | None
) -> int | None:
    """From 0 at the top. None for the top rock cells, or if the slider is outside the model."""
    if canvas is not None and _slider_rules(layer, canvas):
        band = layer.elevationProperties().bandForElevationRange(layer, canvas.zRange())
    else:
        band = layer.renderer().inputBand() if layer.renderer() else bands.top
    level = int(band) - bands.shown(0)
    return level if 0 <= level < bands.count else None


def move_slider(
    layer: QgsRasterLayer, bands: LevelBands, canvas: QgsMapCanvas, level: int | None
) -> None:
    """Take QGIS's slider to the middle of a level, if it is on. The top rock cells are at no one
    elevation, so for them the map's elevation filter is lifted until the slider next moves."""
    sliders = canvas.findChildren(QgsElevationControllerWidget)
    if not sliders and not _slider_rules(layer, canvas):
        return
    span = QgsDoubleRange()
    if level is not None:
        top, base = bands.levels[level : level + 2].tolist()
        span = QgsDoubleRange(base + (top - base) / 4, top - (top - base) / 4)
        for slider in sliders:
            slider.setRange(span)
    canvas.setZRange(span)  # a slider keeps to its own limits, which may be narrower
    canvas.refresh()


def _slider_rules(layer: QgsRasterLayer, canvas: QgsMapCanvas) -> bool:
    return bool(layer.elevationProperties().isEnabled() and not canvas.zRange().isInfinite())
