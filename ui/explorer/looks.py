"""A result's fade and threshold: kept in its layer's custom properties, and put back on loading."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass

import numpy as np
from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, pyqtBoundSignal, pyqtSlot

from ...core.style.fade import Fade
from .display_filter import Shading, change_effects

PROPERTY = "lithocluster/look"


@dataclass(frozen=True)
class Look:
    """`strength` is how clear the most doubtful cells are, from 0 (solid) to 1. The fade to white
    is opaque, and has no strength. Cells whose measure is below `threshold` are hidden; a raster
    tells measures apart only from 0 to its fade's `solid_from`."""

    strength: float = 1 - Fade.min_opacity / 100
    to_white: bool = False
    threshold: float | None = None


@dataclass(frozen=True)
class SavedLook:
    """With all that is needed to draw it, so that loading a project reads no other file. `fade` is
    the one that the raster was made with, and `steps` a 3D raster's opacities."""

    look: Look
    fade: Fade
    steps: tuple[int, ...] = ()

    def shading(self) -> Shading:
        look, fade = self.look, self.fade
        stored = np.array(self.steps or range(256))
        floor = int(fade.opacity(np.zeros(1))[0])
        rise = (stored - floor) / (255 - floor) if floor < 255 else np.ones(len(stored))
        measure = rise.clip(0, 1) * fade.solid_from
        strength = 0 if look.to_white else min(max(look.strength, 0), 1)
        opacity = Fade(100 * (1 - strength), fade.solid_from).opacity(measure)
        if look.threshold is not None:
            opacity[stored < fade.opacity(np.array([float(look.threshold)]))] = 0
        whiteness = fade.to_white(np.zeros(len(stored), np.uint8), measure) * look.to_white
        return Shading(opacity.astype(np.uint32), whiteness.astype(np.uint32))


def saved_look(layer: QgsRasterLayer) -> SavedLook | None:
    """None if the layer has none that makes sense."""
    try:
        saved = json.loads(layer.customProperty(PROPERTY, ""))
        own, steps = saved["look"], tuple(int(step) for step in saved["steps"])
        threshold = None if own["threshold"] is None else float(own["threshold"])
        look = Look(float(own["strength"]), bool(own["to_white"]), threshold)
        fade = Fade(float(saved["fade"]["min_opacity"]), float(saved["fade"]["solid_from"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    sound = (
        math.isfinite(look.strength + (threshold or 0) + fade.solid_from)
        and 0 <= fade.min_opacity <= 100
        and fade.solid_from > 0
        and len(steps) < 256
        and all(0 <= step <= 255 for step in steps)
    )
    return SavedLook(look, fade, steps) if sound else None


def save_look(layer: QgsRasterLayer, saved: SavedLook | None) -> None:
    if saved is None:
        layer.removeCustomProperty(PROPERTY)
    else:
        layer.setCustomProperty(PROPERTY, json.dumps(asdict(saved)))
    restore_look(layer)


def restore_look(layer: QgsRasterLayer) -> None:
    saved = saved_look(layer)
    if saved is None:
        change_effects(layer, shading=None)
    else:
        change_effects(layer, shading=saved.shading(), steps=len(saved.steps) or None)


def style_signals(layer: QgsRasterLayer) -> tuple[pyqtBoundSignal, ...]:
    """After any of these, a layer may have another renderer, pipe or saved look."""
    return layer.rendererChanged, layer.styleChanged, layer.styleLoaded, layer.dataSourceChanged


class Looks(QObject):
    """Draws the saved looks of a project's layers, until it is closed."""

    def __init__(self, project: QgsProject) -> None:
        super().__init__()
        self._project: QgsProject | None = project
        self._layers: set[str] = set()
        project.layerWasAdded.connect(self._watch)
        project.layersWillBeRemoved.connect(self._forget)
        for layer in project.mapLayers().values():
            self._watch(layer)

    def close(self) -> None:
        """The layers go back to their ordinary fade, and keep their saved looks."""
        if self._project is not None:
            self._project.layerWasAdded.disconnect(self._watch)
            self._project.layersWillBeRemoved.disconnect(self._forget)
            self._forget(list(self._layers))
            self._project = None

    def _watch(self, layer: QgsMapLayer) -> None:
        if isinstance(layer, QgsRasterLayer):
            self._layers.add(layer.id())
            for signal in style_signals(layer):
                signal.connect(self._restore)
            if saved_look(layer):
                restore_look(layer)
                layer.triggerRepaint()

    @pyqtSlot("QStringList")
    def _forget(self, ids: list[str]) -> None:
        for each in self._layers.intersection(ids):
            self._layers.remove(each)
            layer = self._project.mapLayer(each) if self._project else None
            if layer is not None:
                for signal in style_signals(layer):
                    signal.disconnect(self._restore)
                change_effects(layer, shading=None, lit=frozenset())
                if saved_look(layer):
                    layer.triggerRepaint()

    @pyqtSlot()
    def _restore(self) -> None:
        layer = self.sender()
        if isinstance(layer, QgsRasterLayer):
            restore_look(layer)
