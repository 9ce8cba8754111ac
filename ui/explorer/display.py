"""How the class explorer changes a result layer's map. All that lasts is kept in the layer.

In 3D, QGIS's elevation slider chooses the level that is drawn while it is on. Otherwise the layer's
renderer does.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from qgis.core import QgsDoubleRange, QgsRasterLayer
from qgis.gui import QgsElevationControllerWidget, QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QIODevice, QObject, QSaveFile, QTimer, pyqtSignal, pyqtSlot
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ...core.errors import LithoClusterError
from ...core.formats.sidecars import dataset_sidecars, layers_sharing_stem, qml_path
from ...core.interpret.explore import OpenResult
from ...core.interpret.linking import LitCells
from ...core.interpret.stored import open_stored
from ...core.model.classes import Legend, MapClass, legend_label, name_from_label
from ...core.names import one_line
from ...core.style.qml import classes_qml
from ...core.volumes.levels import LevelBands, levels_qml
from .fade import (
    Look,
    SavedLook,
    change_effects,
    restore_look,
    save_look,
    saved_look,
    style_signals,
)
from .palette import Entry, Palette, read_palette, with_palette

# A slider sets many looks a second, and only the last need reach the disk.
_SETTLE_MS = 500
# The style of more classes takes long enough to write that an edit would seem to stick.
_WRITTEN_AT_ONCE = 1000


@dataclass(frozen=True, slots=True)
class Shown:
    """A class as the map draws it, with the user's edits."""

    number: int
    name: str
    colour: QColor
    hidden: bool


class Display(QObject):
    """Edits the classes, fade and level that a result layer shows.

    For the main thread. Given the `canvas`, the level keeps in step with its elevation slider.

    Once it is closed, or its layer is removed, edits do nothing.
    """

    changed = pyqtSignal()

    def __init__(
        self, layer: QgsRasterLayer, result: OpenResult, canvas: QgsMapCanvas | None = None
    ) -> None:
        super().__init__()
        self._layer = layer
        self._result = result
        self._canvas = canvas if result.levels else None
        self._rows = {row.number: row for row in result.rows}
        self._steps = result.levels.steps if result.levels else None
        self._original_look = Look(1 - result.fade.min_opacity / 100 if result.fade else 0.0)
        # Kept until the style changes, since a large SOM's are slow to read.
        self._entries: Palette | None = None
        self._shown: dict[int, Shown] = {}
        self._styled = False
        self._lit: frozenset[int] = frozenset()
        self._cells: LitCells | None = None
        self._closed = self._editing = False
        self._write_timer = QTimer(self)
        self._write_timer.setSingleShot(True)
        self._write_timer.setInterval(_SETTLE_MS)
        self._write_timer.timeout.connect(self._write)
        self._project = layer.project()
        if self._project is not None:
            self._project.layersWillBeRemoved.connect(self._removing)
        for signal in style_signals(layer):
            signal.connect(self._restyled)
        if self._canvas is not None:
            self._canvas.zRangeChanged.connect(self._restyled)
        if saved_look(layer):  # it may have come with a style from a raster of another fade
            save_look(layer, self._to_save(self.look))
            layer.triggerRepaint()

    def classes(self) -> list[Shown]:
        """Return every class as it is drawn, in order of number."""
        entries = self._palette()
        for number in self._rows.keys() - self._shown.keys():
            entry = entries[number]
            name, hidden = name_from_label(entry.label), not entry.colour.alpha()
            self._shown[number] = Shown(number, name, _with_alpha(entry, 255), hidden)
        return [self._shown[number] for number in self._rows]

    def rename(self, number: int, name: str) -> None:
        """Rename a class. An empty name brings back the one that it was made with."""
        row = self._rows[number]
        if not one_line(name):
            with suppress(LithoClusterError):
                name = open_stored(self._result.path).classes[number - 1].renamed("").character
        label = legend_label(number, one_line(name) or row.character, row.share)
        self._edit({number: replace(self._palette()[number], label=label)})

    def recolour(self, number: int, colour: QColor) -> None:
        """Give a class another colour. A hidden class stays hidden."""
        if colour.isValid():  # a cancelled colour dialog gives one that is not
            entry = self._palette()[number]
            colour = QColor(colour.red(), colour.green(), colour.blue(), entry.colour.alpha())
            self._edit({number: replace(entry, colour=colour)})

    def set_hidden(self, numbers: Iterable[int], hidden: bool) -> None:
        """Hide or show these classes."""
        self._hide(dict.fromkeys(numbers, hidden))

    def isolate(self, numbers: Iterable[int]) -> None:
        """Show these classes, and hide all others."""
        self._hide(dict.fromkeys(self._rows, True) | dict.fromkeys(numbers, False))

    def show_all(self) -> None:
        """Show every class."""
        self.set_hidden(self._rows, False)

    @property
    def look(self) -> Look:
        """The fade and threshold in use."""
        saved = saved_look(self._layer) if self._open else None
        return saved.look if saved else self._original_look

    def set_look(self, look: Look) -> None:
        """Change the fade and threshold, if the result has a fade."""
        if self._open and self._result.fade and look != self.look:
            save_look(self._layer, self._to_save(look))
            self._write_timer.start()
            self._announce()

    def highlight(self, numbers: Iterable[int]) -> None:
        """Dim all other classes, in the palette of each redraw and not in the layer's own."""
        lit = frozenset(map(int, numbers))
        if self._open and lit != self._lit:
            self._lit = lit
            change_effects(self._layer, steps=self._steps, lit=lit)
            self._layer.triggerRepaint()

    def light_cells(self, cells: LitCells | None) -> None:
        """Dim all other cells of a 2D map, in each redraw. None ends that."""
        if self._open and cells is not self._cells:
            self._cells = cells
            change_effects(self._layer, cells=cells)
            self._layer.triggerRepaint()

    @property
    def level(self) -> int | None:
        """The level that is drawn, from 0 at the top. None is the top rock cells."""
        bands = self._result.levels
        return drawn_level(self._layer, bands, self._canvas) if bands and self._open else None

    def set_level(self, level: int | None) -> None:
        """Draw a level of a 3D result, or with None its top rock cells."""
        bands = self._result.levels
        if bands is None or not self._open:
            return
        level = None if level is None else min(max(level, 0), bands.count - 1)
        with self._own_edit():
            renderer = self._layer.renderer().clone()
            renderer.setInputBand(bands.top if level is None else bands.display_band(level))
            self._layer.setRenderer(renderer)
            if self._canvas is not None:
                move_slider(self._layer, bands, self._canvas, level)
        self._announce()

    def close(self) -> None:
        """End the highlight, and keep the edits."""
        if self._open:
            self.highlight(())
            self.light_cells(None)
            if self._write_timer.isActive():
                self._write()
            if self._project is not None:
                self._project.layersWillBeRemoved.disconnect(self._removing)
            for signal in style_signals(self._layer):
                signal.disconnect(self._restyled)
            if self._canvas is not None and not sip.isdeleted(self._canvas):
                self._canvas.zRangeChanged.disconnect(self._restyled)
        self._closed = True

    @property
    def _open(self) -> bool:
        return not self._closed and not sip.isdeleted(self._layer)

    def _palette(self) -> Palette:
        """With every class: hidden if the style leaves it out, and as made if the style is not
        one of classes."""
        if self._entries is None:
            styled = read_palette(self._layer.renderer(), self._steps) if self._open else None
            self._styled, self._entries, self._shown = styled is not None, styled or {}, {}
            for number in self._rows.keys() - self._entries.keys():
                row = self._rows[number]
                colour = QColor(*row.colour, 0 if self._styled else 255)
                self._entries[number] = Entry(
                    colour, legend_label(number, row.character, row.share)
                )
        return self._entries

    def _hide(self, hidden: dict[int, bool]) -> None:
        self._edit(
            {
                number: Entry(_with_alpha(entry, 0 if hidden[number] else 255), entry.label)
                for number, entry in self._palette().items()
                if number in hidden and hidden[number] == bool(entry.colour.alpha())
            }
        )

    def _edit(self, changes: Palette) -> None:
        palette = self._palette()
        if not self._open or all(palette[number] == new for number, new in changes.items()):
            return
        with self._own_edit():
            renderer = with_palette(self._layer.renderer(), self._steps, palette | changes)
            self._layer.setRenderer(renderer)
        palette.update(changes)
        for number in changes:
            self._shown.pop(number, None)
        if len(palette) > _WRITTEN_AT_ONCE:
            self._write_timer.start()
        else:
            self._write()
        self._announce()

    @contextmanager
    def _own_edit(self) -> Iterator[None]:
        """Within it the layer draws classes, and its signals are taken as our own doing."""
        self._editing = True
        try:
            self._palette()
            if not self._styled:
                reset_style(self._layer, self._result)
                self._styled = True
            yield
        finally:
            self._editing = False

    def _to_save(self, look: Look) -> SavedLook | None:
        fade, bands = self._result.fade, self._result.levels
        plain = not look.to_white and look.threshold is None
        if fade is None or (plain and abs(look.strength - self._original_look.strength) < 1e-6):
            return None
        return SavedLook(look, fade, tuple(bands.opacities.tolist()) if bands else ())

    def _announce(self) -> None:
        if self._layer.project() is not None:
            self._layer.project().setDirty(True)
        self._layer.triggerRepaint()
        self.changed.emit()

    @pyqtSlot("QStringList")
    def _removing(self, ids: list[str]) -> None:
        if self._open and self._layer.id() in ids:
            self.close()

    @pyqtSlot()
    def _write(self) -> None:
        self._write_timer.stop()
        if self._open:
            write_style(self._layer, self._result)
            store_classes(self._result, self.classes())

    @pyqtSlot()
    def _restyled(self) -> None:
        if self._open and not self._editing:
            self._entries = None
            restore_look(self._layer)
            change_effects(self._layer, steps=self._steps, lit=self._lit, cells=self._cells)
            self.changed.emit()


def _with_alpha(entry: Entry, alpha: int) -> QColor:
    colour = QColor(entry.colour)
    colour.setAlpha(alpha)
    return colour


def drawn_level(
    layer: QgsRasterLayer, bands: LevelBands, canvas: QgsMapCanvas | None
) -> int | None:
    """Return the level that is drawn, from 0 at the top.

    It is None for the top rock cells, or if the slider is outside the model.
    """
    if canvas is not None and _slider_rules(layer, canvas):
        band = layer.elevationProperties().bandForElevationRange(layer, canvas.zRange())
    else:
        band = layer.renderer().inputBand() if layer.renderer() else bands.top
    level = int(band) - bands.display_band(0)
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


def reset_style(layer: QgsRasterLayer, result: OpenResult) -> None:
    """Give the layer the style that its result was made with."""
    rows = result.rows
    classes = tuple(MapClass(row.colour, row.character, ()) for row in rows)
    legend = Legend((), classes, tuple(r.cells for r in rows), tuple(r.share for r in rows))
    document = QDomDocument()
    document.setContent(levels_qml(result.levels, legend) if result.levels else classes_qml(legend))
    layer.importNamedStyle(document)


def store_classes(result: OpenResult, shown: list[Shown]) -> None:
    """Keep the names and colours in the result. If it cannot be written, the project has them."""
    with suppress(LithoClusterError):
        named = open_stored(result.path).renamed({item.number: item.name for item in shown})
        named.recoloured({item.number: item.colour.getRgb()[:3] for item in shown}).save()


def write_style(layer: QgsRasterLayer, result: OpenResult) -> None:
    """Save the layer's style beside its raster, whole or not at all.

    If the file cannot be written, or is another layer's, the edits last in the project alone.
    """
    document = QDomDocument()
    layer.exportNamedStyle(document)
    renderer = document.elementsByTagName("rasterrenderer").at(0).toElement()
    if renderer.isNull() or not result.path.is_file() or _style_file_is_taken(result):
        return
    if result.levels:  # the file opens on its top rock cells, whichever level is in view
        renderer.setAttribute("band", str(result.levels.top))
    file = QSaveFile(str(qml_path(result.path)))
    if file.open(QIODevice.OpenModeFlag.WriteOnly):
        file.write(document.toByteArray(2))
        file.commit()


def _style_file_is_taken(result: OpenResult) -> bool:
    """Return whether the .qml beside a result holds the style of another layer.

    Layers whose names differ only in the ending, as map.tif and map.gpkg, share that file. It is
    then the result's only if its legend lists the result's classes.
    """
    qml = qml_path(result.path)
    document = QDomDocument()
    try:
        if not any(qml in dataset_sidecars(layer) for layer in layers_sharing_stem(result.path)):
            return False
        document.setContent(qml.read_bytes())
    except OSError:
        return True
    legend = document.elementsByTagName("item" if result.levels else "paletteEntry")
    labels = [legend.at(index).toElement().attribute("label") for index in range(legend.count())]
    return not any(
        label == legend_label(row.number, name_from_label(label), row.share)
        for row, label in zip(result.rows, labels, strict=False)
    )
