"""The layer under a map of classes, which keeps other layers from showing through its fade.

It is an ordinary raster layer, so a project draws it with or without the plugin.
"""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

import numpy as np
from qgis.core import (
    Qgis,
    QgsLayerTreeLayer,
    QgsLayerTreeNode,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsProject,
    QgsRasterLayer,
    QgsSingleBandGrayRenderer,
)
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSlot

from ..core.arrays import Integers
from ..core.errors import InputError, OutputError
from ..core.feedback import SILENT, Feedback
from ..core.formats.driver import Driver, Layer, load_driver
from ..core.formats.geotiff import OPACITY
from ..core.formats.sidecars import backdrop_path
from ..core.formats.staging import Staging
from ..core.grid import Grid
from ..core.rasters.backdrop import hillshade, is_dem_name, relief_grid, write_backdrop
from ..core.rasters.layer import OpenLayer
from ..core.volumes.ground import sample_dem
from .inputs import Arguments, plain_layer
from .text import tr

# The custom property in which a backdrop keeps the id of its map
_MAP_ID = "lithocluster/backdrop_of"


def find_dem(arguments: Arguments) -> Layer | None:
    """Return the DEM of a tool that takes a stack of rasters. Call this on the main thread.

    It is the one given, or else an input that QGIS marks as elevation, or else one so named.
    """
    stack, dem = map(arguments.algorithm.parameterDefinition, ("INPUT", "DEM"))
    if dem is None or stack is None or stack.type() != "multilayer":
        return None
    if stack.layerType() != Qgis.ProcessingSourceType.Raster:
        return None
    if given := arguments.optional_raster("DEM"):
        return given
    # QGIS opens some grids, such as one in a CSV file, as vector layers.
    inputs = arguments.value(arguments.algorithm.parameterAsLayerList, "INPUT")
    layers = [layer for layer in inputs if isinstance(layer, QgsRasterLayer)]
    dems = [*filter(_is_elevation_surface, layers), *filter(_is_named_as_dem, layers)]
    return plain_layer(dems[0]) if dems else None


def _is_elevation_surface(layer: QgsRasterLayer) -> bool:
    elevation = layer.elevationProperties()
    surface = Qgis.RasterElevationMode.RepresentsElevationSurface
    return bool(elevation.isEnabled() and elevation.mode() == surface)


def _is_named_as_dem(layer: QgsRasterLayer) -> bool:
    return layer.bandCount() == 1 and is_dem_name(layer.name())


def make_backdrop(raster: Path, dem: Layer | None, feedback: Feedback) -> None:
    """Write the backdrop beside a finished raster, if that is a map of classes.

    The map is in place by then, so a failure is only a warning.
    """
    driver = load_driver("gdal")
    try:
        with closing(OpenLayer(Layer(str(raster)), driver, SILENT)) as classes:
            if classes.second_band is None or classes.second_band.description != OPACITY:
                return
            greys = _shade(dem, relief_grid(classes.grid), driver, feedback) if dem else None
            with Staging() as staging:
                draft = staging.reserve(backdrop_path(raster))
                write_backdrop(draft, classes, greys, driver, SILENT)
    except (InputError, OutputError) as error:
        feedback.warn(f"The map is complete, but has no backdrop. {error}")


def _shade(dem: Layer, grid: Grid, driver: Driver, feedback: Feedback) -> Integers | None:
    points = grid.centres(grid.window, np.arange(grid.height * grid.width))
    try:
        heights = sample_dem(dem, points, grid.crs, driver, SILENT)
    except InputError as error:
        feedback.warn(f"The backdrop is white, with no hillshade. {error}")
        return None
    feedback.note(f'The backdrop is a hillshade of "{dem.name}".')
    return hillshade(heights.reshape(grid.window.shape), grid)


def is_backdrop(layer: QgsMapLayer) -> bool:
    """Return whether a layer is the backdrop of a map."""
    return bool(layer.customProperty(_MAP_ID))


def backdrop_of(layer: QgsMapLayer) -> QgsRasterLayer | None:
    """Return a map's backdrop, if its project has one."""
    layers = layer.project().mapLayers().values() if layer.project() else ()
    return next((other for other in layers if other.customProperty(_MAP_ID) == layer.id()), None)


def show_backdrop(layer: QgsMapLayer) -> None:
    """Load the backdrop beside a map's file under its layer, in place of any earlier one."""
    project, path = layer.project(), backdrop_path(Path(layer.source()))
    node = project.layerTreeRoot().findLayer(layer) if project else None
    if node is None:
        return
    if (earlier := backdrop_of(layer)) is not None:
        project.removeMapLayer(earlier)
    if not path.is_file():
        return
    backdrop = QgsRasterLayer(str(path), tr("Backdrop of {}").format(layer.name()), "gdal")
    backdrop.setCrs(layer.crs())
    backdrop.setRenderer(QgsSingleBandGrayRenderer(backdrop.dataProvider(), 1))  # with no stretch
    backdrop.setCustomProperty(_MAP_ID, layer.id())
    backdrop.setFlags(backdrop.flags() & ~QgsMapLayer.LayerFlag.Identifiable)
    project.addMapLayer(backdrop, False)
    below = QgsLayerTreeLayer(backdrop)
    # It has no rows in the Layers panel, and no place in a layout's legend.
    QgsMapLayerLegendUtils.setLegendNodeOrder(below, [])
    below.setCustomProperty("legend/title-style", "hidden")
    _insert_under(node, below)


def _insert_under(node: QgsLayerTreeLayer, below: QgsLayerTreeLayer) -> None:
    below.setItemVisibilityChecked(below.itemVisibilityChecked() and _wants_backdrop(node))
    node.parent().insertChildNode(node.parent().children().index(node) + 1, below)


def _wants_backdrop(node: QgsLayerTreeLayer) -> bool:
    # In a mutually exclusive group, switching the backdrop on would switch its map off.
    return bool(node.itemVisibilityChecked() and not node.parent().isMutuallyExclusive())


class Backdrops(QObject):
    """Has a project's backdrops follow their maps, when those are moved, switched or removed."""

    def __init__(self, project: QgsProject) -> None:
        super().__init__()
        self._project, self._root = project, project.layerTreeRoot()
        # A move is an insertion and then a removal, so wait until both are over.
        self._moved = QTimer(self)
        self._moved.setSingleShot(True)
        self._moved.timeout.connect(self._follow_moves)
        self._connections = (
            (project.layersRemoved, self._remove),
            (self._root.visibilityChanged, self._switch),
            (self._root.layerOrderChanged, self._moved.start),
        )
        for signal, slot in self._connections:
            signal.connect(slot)

    def close(self) -> None:
        """Stop following. The backdrops stay, as ordinary layers."""
        self._moved.stop()
        for signal, slot in self._connections:
            signal.disconnect(slot)

    @pyqtSlot("QStringList")
    def _remove(self, ids: list[str]) -> None:
        layers = self._project.mapLayers().items()
        if orphans := [key for key, layer in layers if layer.customProperty(_MAP_ID) in ids]:
            self._project.removeMapLayers(orphans)

    def _switch(self, changed: QgsLayerTreeNode) -> None:
        for node, below in self._pairs():
            if node is changed:
                below.setItemVisibilityChecked(_wants_backdrop(node))

    def _follow_moves(self) -> None:
        for node, below in self._pairs():
            siblings = node.parent().children()
            if siblings[siblings.index(node) + 1 :][:1] != [below]:
                _insert_under(node, below.clone())
                below.parent().removeChildNode(below)

    def _pairs(self) -> list[tuple[QgsLayerTreeLayer, QgsLayerTreeLayer]]:
        """Return the node of each map that has a backdrop, with the backdrop's node."""
        nodes = {node.layerId(): node for node in self._root.findLayers() if node.layer()}
        map_ids = [(node.layer().customProperty(_MAP_ID, ""), node) for node in nodes.values()]
        return [(nodes[map_id], node) for map_id, node in map_ids if map_id in nodes]
