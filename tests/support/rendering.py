"""Looking at layers the way QGIS's canvas and legend do."""

import numpy as np
from qgis.core import (
    QgsLayerTree,
    QgsLayerTreeModel,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsRasterSymbolLegendNode,
)
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor, QImage

from lithocluster.algorithms.backdrops import is_backdrop


def result_layers(project):
    """The project's layers, without the backdrops of its maps."""
    return [layer for layer in project.mapLayers().values() if not is_backdrop(layer)]


def render(layer, layers=None):
    """(rows, columns, RGBA) with one pixel per cell, on a clear background.

    `layers` are drawn in its place, the top one first."""
    settings = QgsMapSettings()
    settings.setLayers(layers or [layer])
    settings.setDestinationCrs(layer.crs())
    settings.setBackgroundColor(QColor(0, 0, 0, 0))
    settings.setOutputSize(QSize(layer.width(), layer.height()))
    settings.setExtent(layer.extent())
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), "uint8")
    return pixels.reshape(image.height(), image.width(), 4).astype(int)


def legend_rows(layer):
    tree = QgsLayerTree()
    node = tree.addLayer(layer)
    model = QgsLayerTreeModel(tree)
    nodes = model.layerLegendNodes(node)
    return [each.data(0) for each in nodes if isinstance(each, QgsRasterSymbolLegendNode)]
