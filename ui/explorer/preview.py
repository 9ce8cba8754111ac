"""A live preview on the map canvas: a model's classes in the current view, with no file written."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsRasterLayer,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QTimer, pyqtSignal

from ...core.feedback import Feedback
from ...core.model.model import Model
from ...core.rasters.view import Bounds, Picture
from ..task import Reader

# Gives one model, or a quick one and then a better. It is called on a thread, again for each view.
Models = Callable[[Feedback], Iterable[Model]]

# The custom property in which a preview's layer keeps the id of the layer that it stands in for
_INSTEAD_OF = "lithocluster/preview_of"
_SETTLE_MS = 100


class Viewer(Protocol):
    """Draws models, as the `Viewer` in core/rasters/view.py does."""

    def picture(self, model: Model, bounds: Bounds | None, feedback: Feedback) -> Picture | None:
        """Return the model's map within the bounds, or None if that is off the map."""


def stands_for(layer: QgsMapLayer, other: QgsMapLayer) -> bool:
    """Return whether a layer on the canvas is the other, or is a preview in its place."""
    return bool(layer == other or layer.customProperty(_INSTEAD_OF) == other.id())


@dataclass(frozen=True)
class _Frame:
    request: threading.Event
    model: Model
    picture: Picture | None


class LivePreview(QObject):
    """Draws models over the canvas's view, and again whenever that moves.

    The work is done on a thread, and a new request cancels the one before. The picture is on the
    canvas alone, so the project never holds it. It takes the place of the layer `instead_of`, or
    else lies over the other rasters. `crs` is that of the models' map.

    `drawn` gives each model as it appears. `finished` follows the last, and `failed` an error.
    """

    drawn = pyqtSignal(object)
    finished = pyqtSignal()
    failed = pyqtSignal(str)
    _made = pyqtSignal(object)

    def __init__(
        self,
        canvas: QgsMapCanvas,
        crs: QgsCoordinateReferenceSystem,
        instead_of: QgsMapLayer | None = None,
    ) -> None:
        super().__init__()
        self._canvas, self._crs, self._instead_of = canvas, crs, instead_of
        self._request: tuple[Viewer, Models] | None = None
        self._dropped, self._closing = threading.Event(), threading.Event()
        self.layer: QgsRasterLayer | None = None
        # The layer before it, which the canvas may still be drawing
        self._retired: QgsRasterLayer | None = None
        self._replaced = self._placing = False
        self._reader = Reader(self)
        self._reader.answered.connect(lambda _: self.finished.emit())
        self._reader.failed.connect(self.failed)
        self._made.connect(self._draw, Qt.ConnectionType.QueuedConnection)
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.setInterval(_SETTLE_MS)
        self._settle.timeout.connect(self._start)
        canvas.extentsChanged.connect(self._settle.start)
        canvas.layersChanged.connect(self._layers_changed)

    def show(self, viewer: Viewer, models: Models) -> None:
        """Draw these models in turn. Give the same viewer each time, as it keeps the cells."""
        self._request = viewer, models
        self._start()

    def prepare(self, work: Callable[[Bounds, Feedback], object]) -> None:
        """Do some work on the view ahead of the first request, which will wait for it."""
        bounds, feedback = self._bounds(), Feedback(cancelled=self._closing.is_set).quiet()
        self._reader.run_first(lambda: work(bounds, feedback))

    def clear(self) -> None:
        """Stop any work, and give the canvas back its own layers."""
        self._request = None
        self._dropped.set()
        self._reader.forget()
        self._put(None)

    def close(self) -> None:
        """Clear, and let go of the canvas and the thread."""
        self._closing.set()
        self.clear()
        self._settle.stop()
        self._canvas.extentsChanged.disconnect(self._settle.start)
        self._canvas.layersChanged.disconnect(self._layers_changed)
        self._reader.close()
        self._retire(None)

    def _bounds(self) -> Bounds:
        settings = self._canvas.mapSettings()
        probe = QgsRasterLayer()
        probe.setCrs(self._crs)
        box = settings.outputExtentToLayerExtent(probe, settings.visibleExtent())
        return box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()

    def _start(self) -> None:
        if self._request is None:
            return
        self._dropped.set()
        self._dropped = dropped = threading.Event()
        (viewer, models), bounds = self._request, self._bounds()
        feedback = Feedback(cancelled=dropped.is_set).quiet()

        def work() -> None:
            for model in models(feedback):
                self._made.emit(_Frame(dropped, model, viewer.picture(model, bounds, feedback)))

        self._reader.ask(work)

    def _draw(self, frame: _Frame) -> None:
        if not frame.request.is_set():
            self._put(_picture_layer(frame.picture, self._crs) if frame.picture else None)
            self.drawn.emit(frame.model)

    def _layers_changed(self) -> None:
        """A change in the Layers panel gives the canvas the project's layers again."""
        if not self._placing and self.layer is not None and self.layer not in self._canvas.layers():
            self._replaced = False
            self._place(None, self.layer)

    def _put(self, layer: QgsRasterLayer | None) -> None:
        old, self.layer = self.layer, layer
        if old is not None or layer is not None:
            self._place(old, layer)
            self._retire(old)

    def _place(self, old: QgsRasterLayer | None, new: QgsRasterLayer | None) -> None:
        layers, own = self._canvas.layers(), self._instead_of
        own = None if own is None or sip.isdeleted(own) else own
        if old is not None and old in layers:
            place = layers.index(old)
            del layers[place]
        elif own is not None and own in layers:
            place, self._replaced = layers.index(own), True
            del layers[place]
        else:
            rasters = (at for at, layer in enumerate(layers) if isinstance(layer, QgsRasterLayer))
            place = next(rasters, len(layers))
        if new is not None:
            new.setCustomProperty(_INSTEAD_OF, "" if own is None else own.id())
            layers.insert(place, new)
        elif self._replaced and own is not None:
            layers.insert(place, own)
        self._replaced &= new is not None
        self._placing = True
        self._canvas.setLayers(layers)
        self._placing = False

    def _retire(self, layer: QgsRasterLayer | None) -> None:
        if self._retired is not None:
            source = self._retired.source()
            sip.delete(self._retired)
            gdal.Unlink(source)
        self._retired = layer


def _picture_layer(picture: Picture, crs: QgsCoordinateReferenceSystem) -> QgsRasterLayer:
    """Return a layer of the picture, whose file is in memory."""
    path, grid = f"/vsimem/lithocluster-{uuid.uuid4().hex}.tif", picture.grid
    file = gdal.GetDriverByName("GTiff").Create(
        path, grid.width, grid.height, 4, gdal.GDT_Byte, ["PHOTOMETRIC=RGB", "ALPHA=YES"]
    )
    file.SetGeoTransform(grid.transform)
    file.WriteRaster(0, 0, grid.width, grid.height, picture.colours.tobytes())
    file = None  # which closes it
    options = QgsRasterLayer.LayerOptions(False)
    options.skipCrsValidation = True
    layer = QgsRasterLayer(path, "Preview", "gdal", options)
    layer.setCrs(crs)
    renderer = QgsMultiBandColorRenderer(layer.dataProvider(), 1, 2, 3)
    renderer.setAlphaBand(4)
    layer.setRenderer(renderer)
    return layer
