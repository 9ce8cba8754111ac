"""A result's fade and threshold: kept in its layer, and drawn by a step in its raster pipe.

The step draws what the stock renderers cannot. It follows the renderer, and QGIS saves nothing of
it, so a layer keeps its source and its ordinary style. Each render job gets a clone, which runs on
the job's thread and touches only the job's pipe.

That thread needs the GIL. QGIS's own calls release it, but PyQt's `QAction.trigger` does not, so a
redraw waits for as long as a dialog that a script opened in that way is up.
"""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProject,
    QgsRasterBlock,
    QgsRasterBlockFeedback,
    QgsRasterInterface,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsRasterRenderer,
    QgsRectangle,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtBoundSignal, pyqtSlot
from qgis.PyQt.QtGui import QColor

from ...core.arrays import Integers
from ...core.grid import Grid
from ...core.interpret.linking import LitCells
from ...core.model.classes import Fade
from .palette import Palette, read_palette, with_palette

PROPERTY = "lithocluster/look"

_PIXELS = Qgis.DataType.ARGB32_Premultiplied
_WHOLE_NUMBERS = {Qgis.DataType.Byte: "u1", Qgis.DataType.UInt16: "u2", Qgis.DataType.UInt32: "u4"}
# The opacity of the classes that are not highlighted
_DIMMED = 0.2


@dataclass(frozen=True)
class Look:
    """How the user wants doubtful cells to be drawn.

    `strength` is how clear the most doubtful cells are, from 0 (solid) to 1. The fade to white is
    opaque, and has no strength. Cells whose measure is below `threshold` are hidden; a raster tells
    measures apart only from 0 to its fade's `solid_from`.
    """

    strength: float = 1 - Fade.min_opacity / 100
    to_white: bool = False
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class Shading:
    """Look-ups, out of 255, by the value of band 2 or, in 3D, by the confidence step."""

    opacity: Integers
    whiteness: Integers


@dataclass(frozen=True)
class SavedLook:
    """A look with all that is needed to draw it, so that loading a project reads no other file.

    `fade` is the one that the raster was made with, and `steps` are a 3D raster's opacities.
    """

    look: Look
    fade: Fade
    steps: tuple[int, ...] = ()

    def shading(self) -> Shading:
        """Return the look-up tables that turn stored opacities into this look."""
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
    """Return the look that is kept in a layer, or None if it has none that makes sense."""
    try:
        saved = json.loads(layer.customProperty(PROPERTY, ""))
        entry, steps = saved["look"], tuple(int(step) for step in saved["steps"])
        threshold = None if entry["threshold"] is None else float(entry["threshold"])
        look = Look(float(entry["strength"]), bool(entry["to_white"]), threshold)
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
    """Keep a look in a layer and draw it. None brings back the ordinary fade."""
    if saved is None:
        layer.removeCustomProperty(PROPERTY)
    else:
        layer.setCustomProperty(PROPERTY, json.dumps(asdict(saved)))
    restore_look(layer)


def restore_look(layer: QgsRasterLayer) -> None:
    """Make a layer's pipe draw the look that is kept in the layer."""
    saved = saved_look(layer)
    if saved is None:
        change_effects(layer, shading=None)
    else:
        change_effects(layer, shading=saved.shading(), steps=len(saved.steps) or None)


def style_signals(layer: QgsRasterLayer) -> tuple[pyqtBoundSignal, ...]:
    """Return the signals after which a layer may have another renderer, pipe or saved look."""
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
        for layer_id in self._layers.intersection(ids):
            self._layers.remove(layer_id)
            layer = self._project.mapLayer(layer_id) if self._project else None
            if layer is not None:
                for signal in style_signals(layer):
                    signal.disconnect(self._restore)
                change_effects(layer, shading=None, lit=frozenset(), cells=None)
                if saved_look(layer):
                    layer.triggerRepaint()

    @pyqtSlot()
    def _restore(self) -> None:
        layer = self.sender()
        if isinstance(layer, QgsRasterLayer):
            restore_look(layer)


@dataclass(frozen=True, eq=False)
class Effects:
    """What a `LookFilter` draws.

    `steps` is the confidence steps per class in 3D, and None in 2D. All classes but those that are
    `lit` are dimmed, if any is. With `cells`, all other cells are.
    """

    steps: int | None = None
    shading: Shading | None = None
    lit: frozenset[int] = frozenset()
    cells: LitCells | None = None


class LookFilter(QgsRasterInterface):
    """The step of a raster pipe that applies `Effects` to the renderer's pixels."""

    def __init__(self, effects: Effects) -> None:
        super().__init__(None)
        self.effects = effects

    def clone(self) -> LookFilter:
        return LookFilter(self.effects)

    def bandCount(self) -> int:
        return 1

    def dataType(self, band: int) -> Qgis.DataType:
        return _PIXELS

    def block(
        self,
        band: int,
        extent: QgsRectangle,
        width: int,
        height: int,
        feedback: QgsRasterBlockFeedback | None = None,
    ) -> QgsRasterBlock:
        # SIP never frees the wrapper of a block that is handed over, unless Python made the block.
        block = QgsRasterBlock(_PIXELS, width, height)
        pixels = self._pixels(band, extent, width, height, feedback)
        block.setData(bytes(4 * width * height) if pixels is None else pixels)
        return block

    def _pixels(self, band: int, *place: Any) -> bytes | None:
        effects, renderer = self.effects, self.input()
        if renderer is None:
            return None
        painter = _drawing_renderer(renderer, effects)
        if painter is not None:
            painter.setInput(renderer.input())
        drawn = (painter or renderer).block(band, *place)
        feedback = place[-1]
        if drawn is None or drawn.isEmpty() or (feedback and feedback.isCanceled()):
            return None
        pixels = bytes(drawn.data())
        if painter is not None and effects.shading is not None:
            certainty = renderer.input().block(painter.inputBand() if effects.steps else 2, *place)
            pixels = _shade(pixels, certainty, effects.shading, effects.steps)
        if effects.cells and (palette := read_palette(renderer, None)):
            pixels = _light(pixels, effects.cells, palette, *place[:3])
        return pixels


def _drawing_renderer(renderer: QgsRasterRenderer, effects: Effects) -> QgsRasterRenderer | None:
    """A copy to draw with. None if the user has changed to a style that is not of classes."""
    palette = read_palette(renderer, effects.steps)
    if palette is None:
        return None
    if effects.lit or effects.cells:
        for number in palette.keys() - (frozenset() if effects.cells else effects.lit):
            palette[number] = replace(palette[number], colour=_dim(palette[number].colour))
        painter = with_palette(renderer, effects.steps, palette)
    else:
        painter = renderer.clone()
    if effects.shading is not None:  # which takes the place of the style's own fade
        if effects.steps:
            painter.setRasterTransparency(None)
        else:
            painter.setAlphaBand(-1)
    return painter


def _light(
    drawn: bytes, cells: LitCells, palette: Palette, extent: QgsRectangle, width: int, height: int
) -> bytes:
    """Return the pixels with the lit cells over them, solid and in their classes' colours."""
    across, down = extent.width() / width, extent.height() / height
    view = Grid(height, width, (extent.xMinimum(), across, 0, extent.yMaximum(), 0, -down))
    colours = np.zeros(len(cells.counts), np.uint32)
    for number, entry in palette.items():
        if 0 < number < len(colours) and entry.colour.alpha():
            colours[number] = entry.colour.rgb()
    lit = colours[cells.draw(view).ravel()]
    return np.where(lit, lit, np.frombuffer(drawn, np.uint32)).tobytes()


def _dim(colour: QColor) -> QColor:
    grey = colour.lightness() // 2
    return QColor(grey, grey, grey, round(colour.alpha() * _DIMMED))


def _shade(drawn: bytes, certainty: QgsRasterBlock, shading: Shading, steps: int | None) -> bytes:
    kind = _WHOLE_NUMBERS.get(certainty.dataType())
    if kind is None or certainty.isEmpty():
        return drawn
    codes = np.frombuffer(bytes(certainty.data()), kind)
    pixels: Integers = np.frombuffer(drawn, np.uint32)
    if len(codes) != len(pixels):
        return drawn
    if steps:
        codes = codes % steps
    if shading.whiteness.any():
        # Premultiplied white is the alpha in every channel, so no channel can borrow or carry.
        white = (pixels >> 24) * np.uint32(0x01010101)
        pixels = pixels + _scale_bytes(white - pixels, shading.whiteness.take(codes, mode="clip"))
    if shading.opacity.min() < 255:
        pixels = _scale_bytes(pixels, shading.opacity.take(codes, mode="clip"))
    return pixels.tobytes()


def _scale_bytes(pixels: Integers, factors: Integers) -> Integers:
    """Each byte of 32-bit pixels × its pixel's factor ÷ 255, rounded; two bytes at a time."""
    mask = np.uint32(0x00FF00FF)
    halves = []
    for half in (pixels & mask, (pixels >> 8) & mask):
        half *= factors
        half += np.uint32(0x00800080)
        half += (half >> 8) & mask
        halves.append(half)
    scaled: Integers = ((halves[0] >> 8) & mask) | (halves[1] & ~mask)
    return scaled


def change_effects(layer: QgsRasterLayer, **changes: Any) -> None:
    """Change fields of a layer's `Effects`. The filter is in the pipe only while it has work."""
    pipe = layer.pipe()
    steps = [pipe.at(index) for index in range(pipe.size())]
    ours = next((step for step in steps if isinstance(step, LookFilter)), None)
    effects = replace(ours.effects if ours else Effects(), **changes)
    wanted = effects.shading is not None or bool(effects.lit or effects.cells)
    if ours and wanted:
        ours.effects = effects
    elif ours:
        index = steps.index(ours)
        pipe.remove(index)
        _renumber(pipe, index)
    # A new source's pipe signals while it is still being built. The projector comes last.
    elif wanted and pipe.renderer() is not None and pipe.projector() is not None:
        index = steps.index(pipe.renderer()) + 1
        ours = LookFilter(effects)
        if pipe.insert(index, ours):
            # Else it would live only as long as the pipe's passing wrapper, and QGIS would crash
            # on cloning it. As its own owner it lives until the pipe deletes it, as clones do.
            sip.transferto(ours, ours)
            _renumber(pipe, index + 1)


def _renumber(pipe: QgsRasterPipe, start: int) -> None:
    """A pipe finds its brightness filter, projector and so on by positions that it does not update
    when a step of another kind comes or goes. Replacing a step records its position afresh."""
    for index in range(start, pipe.size()):
        pipe.replace(index, pipe.at(index).clone())
    pipe.setResamplingStage(pipe.resamplingStage())
