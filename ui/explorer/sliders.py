"""The sliders: the level of a 3D result, the fade, and the threshold."""

from __future__ import annotations

from dataclasses import replace

from qgis.PyQt.QtCore import QSignalBlocker, Qt, QTimer
from qgis.PyQt.QtWidgets import QCheckBox, QLabel, QSlider, QWidget

from ...algorithms.text import tr
from ...core.interpret.explore import OpenResult
from ...core.lengths import length_unit_name
from ...core.volumes.levels import LevelBands
from .display import Display
from .widgets import RIGHT, Title, label, slider_grid

_SETTLE_MS = 60


class LookPanel(QWidget):
    """The panel of sliders.

    The lowest place on the level slider is the top rock cell, and on the threshold's, off.
    """

    def __init__(self, result: OpenResult, display: Display) -> None:
        super().__init__()
        self._bands, self._display = result.levels, display
        self._grid = slider_grid(self)
        # A drag restyles the layer a few times a second, not at every pixel.
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.setInterval(_SETTLE_MS)
        self._settle.timeout.connect(self._apply)
        self._moved: set[QSlider] = set()

        self.level, self.elevation = QSlider(Qt.Orientation.Horizontal), Title()
        self.fade, self._fade_text = QSlider(Qt.Orientation.Horizontal), label()
        self.threshold, self._threshold_text = QSlider(Qt.Orientation.Horizontal), label()
        self.to_white = QCheckBox(tr("Fade to white"))
        self.to_white.setToolTip(tr("Doubtful cells turn pale instead of clear"))
        self.to_white.clicked.connect(
            lambda on: display.set_look(replace(display.look, to_white=on))
        )
        if self._bands is not None:
            self.level.setRange(-1, self._bands.count - 1)
            self.level.setPageStep(1)
            self._grid.addWidget(self.elevation, 0, 0, 1, 3)
            self._add(tr("Level"), self.level, None, tr("Move right to go down"))
        if result.fade is not None:
            self.fade.setRange(0, 100)
            self.threshold.setRange(-1, 100)
            fading = tr("How much cells of low {} fade").format(result.measure)
            hiding = tr("Hide cells whose {} is below this").format(result.measure)
            self._add(tr("Fade"), self.fade, self._fade_text, fading)
            self._add(tr("Hide below"), self.threshold, self._threshold_text, hiding)
            # Past this every cell is solid, and the map cannot tell them apart.
            self.threshold.setMaximum(round(100 * result.fade.solid_from))
            self._grid.addWidget(self.to_white, self._grid.rowCount(), 1, 1, 2)
        self.refresh()

    def refresh(self) -> None:
        """Set the sliders from the display, except those that the user has just moved."""
        look, level = self._display.look, self._display.level
        places = {
            self.level: -1 if level is None else level,
            self.fade: round(100 * look.strength),
            self.threshold: -1 if look.threshold is None else round(100 * look.threshold),
        }
        for slider, place in places.items():
            if slider not in self._moved:
                with QSignalBlocker(slider):
                    slider.setValue(place)
        self.to_white.setChecked(look.to_white)
        self._caption()

    def close_down(self) -> None:
        """Drop any move that has not been applied yet."""
        self._settle.stop()

    def _add(self, name: str, slider: QSlider, text: QLabel | None, hint: str) -> None:
        row = self._grid.rowCount()
        self._grid.addWidget(label(name), row, 0)
        self._grid.addWidget(slider, row, 1, 1, 1 if text else 2)
        if text:
            text.setAlignment(RIGHT)
            self._grid.addWidget(text, row, 2)
        slider.setToolTip(hint)
        slider.setAccessibleName(name)
        slider.valueChanged.connect(lambda: self._move(slider))

    def _move(self, slider: QSlider) -> None:
        self._moved.add(slider)
        self._caption()
        if not self._settle.isActive():
            self._settle.start()

    def _apply(self) -> None:
        look, level, threshold = self._display.look, self.level.value(), self.threshold.value()
        if self.fade in self._moved:
            look = replace(look, strength=self.fade.value() / 100)
        if self.threshold in self._moved:
            look = replace(look, threshold=None if threshold < 0 else threshold / 100)
        self._display.set_look(look)
        if self.level in self._moved:
            self._display.set_level(None if level < 0 else level)
        self._moved.clear()

    def _caption(self) -> None:
        threshold = self.threshold.value()
        self._fade_text.setText(f"{self.fade.value()}%")
        self._threshold_text.setText(tr("off") if threshold < 0 else f"{threshold / 100:.2f}")
        if self._bands is not None:
            self.elevation.setText(_level_text(self._bands, self.level.value()))


def _level_text(bands: LevelBands, level: int) -> str:
    if level < 0:
        return tr("Top of the rock")
    edges = bands.levels[level : level + 2] * (-1 if bands.draped else 1) + 0.0
    top, base = (f"{edge:,.6g}".replace("-", "−") for edge in edges)
    words = tr("Depth {} to {} {}") if bands.draped else tr("Elevation {} to {} {}")
    return words.format(top, base, length_unit_name(bands.unit))
