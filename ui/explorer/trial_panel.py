"""The sliders for the number of classes and for detail, which preview a re-run on the map."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from qgis.core import QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QEvent, QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QHBoxLayout, QPushButton, QSlider, QWidget

from ...algorithms import packages
from ...algorithms.inputs import legend_edits
from ...algorithms.text import tr
from ...core.errors import LithoClusterError
from ...core.feedback import Feedback
from ...core.formats.driver import load_driver
from ...core.interpret.explore import OpenResult
from ...core.interpret.stored import StoredResult, open_stored
from ...core.interpret.trials import Trials, adjusted
from ...core.methods.base import Partition
from ...core.model.classes import with_legend
from ...core.model.model import Model
from ...core.rasters.view import Bounds
from ...core.threads import preloading
from ...core.wording import quoted
from .editor import project_grids
from .preview import LivePreview
from .widgets import RIGHT, LegendList, label, slider_grid

_MOST_CLASSES = 20
# The strengths of spatial context on the slider, from the least detail to the most
_STRENGTHS = (4.0, 3.0, 2.0, 1.5, 1.0, 0.75, 0.5, 0.25, 0.0)


class TrialPanel(QWidget):
    """Two sliders, and while they differ from the map, a preview with Apply and Cancel.

    `changed` tells that a preview has begun or ended, and `applied` gives the method to run.
    `legend` lists the preview's classes, wherever the caller puts it.
    """

    changed = pyqtSignal()
    applied = pyqtSignal(object)

    def __init__(
        self, layer: QgsRasterLayer, result: OpenResult, method: Partition, canvas: QgsMapCanvas
    ) -> None:
        super().__init__()
        self._layer, self._result, self._made_with = layer, result, method
        self._trials: Trials | None = None
        self._drawn: Model | None = None
        self._strengths = sorted({*_STRENGTHS, method.spatial}, reverse=True)
        self.legend = LegendList()
        self.preview = LivePreview(canvas, layer.crs(), layer)
        self.preview.drawn.connect(self._keep_drawn)
        self.preview.finished.connect(self._describe)
        self.preview.failed.connect(self._fail)

        self.classes, self.detail = (QSlider(Qt.Orientation.Horizontal) for _ in range(2))
        self.classes.setRange(2, max(_MOST_CLASSES, 2 * method.clusters))
        self.classes.setToolTip(tr("Preview the map with another number of classes"))
        self.detail.setRange(0, len(self._strengths) - 1)
        self._count, self._detail_text, self.words = label(), label(), label(wrap=True)
        self.applier, self.canceller = QPushButton(tr("Apply")), QPushButton(tr("Cancel"))
        self.applier.setToolTip(tr("Make the whole map like this"))
        self.applier.clicked.connect(self._apply)
        self.canceller.clicked.connect(self.reset)
        self._lay_out()
        self.reset()

    @property
    def method(self) -> Partition:
        """The method that the sliders stand for."""
        return adjusted(self._made_with, self.classes.value(), self._strengths[self.detail.value()])

    @property
    def trying(self) -> bool:
        """Whether the sliders differ from the map."""
        return (self.classes.value(), self.detail.value()) != self._home()

    def reset(self) -> None:
        """Put the sliders back, and end the preview."""
        for slider, place in zip((self.classes, self.detail), self._home(), strict=True):
            with QSignalBlocker(slider):
                slider.setValue(place)
        self._moved()

    def close_down(self) -> None:
        """End the preview, and its thread."""
        self.preview.close()

    def enterEvent(self, event: QEvent) -> None:
        """Read the cells while the pointer is on its way to a slider."""
        if self._trials is None and self.isEnabled() and packages.have(packages.basics()):
            try:
                stored = self._stored()
                self.preview.prepare(partial(_prepare, self._open_trials(), stored.model))
            except LithoClusterError:
                return  # a move of the slider will say why

    def _lay_out(self) -> None:
        grid = slider_grid(self)
        rows = (
            (tr("Classes"), self.classes, self._count),
            (tr("Detail"), self.detail, self._detail_text),
        )
        for row, (name, slider, text) in enumerate(rows, 2):
            for column, widget in enumerate((label(name), slider, text)):
                grid.addWidget(widget, row, column)
            text.setAlignment(RIGHT)
            slider.setAccessibleName(name)
            slider.setPageStep(1)
            slider.valueChanged.connect(self._moved)
        self._offer = QWidget()
        buttons = QHBoxLayout(self._offer)
        buttons.setContentsMargins(0, 0, 0, 0)
        for button in (self.applier, self.canceller):
            buttons.addWidget(button)
        # Above the sliders, which would otherwise move from under the pointer
        grid.addWidget(self.words, 0, 0, 1, 3)
        grid.addWidget(self._offer, 1, 0, 1, 3)

    def _home(self) -> tuple[int, int]:
        return self._made_with.clusters, self._strengths.index(self._made_with.spatial)

    def _stored(self) -> StoredResult:
        """Return the result with the names and colours that the layer has now."""
        stored = self._result.stored()
        return replace(stored, classes=with_legend(stored.classes, legend_edits(self._layer)))

    def _open_trials(self) -> Trials:
        if self._trials is None:
            found = open_stored(self._result.path, others=project_grids())
            self._trials = Trials(found, load_driver("gdal"))
        return self._trials

    def _moved(self) -> None:
        self._caption()
        for widget in (self._offer, self.words):
            widget.setVisible(self.trying)
        if self.trying:
            try:
                self._show()
            except LithoClusterError as error:
                self._fail(str(error))
        else:
            self._clear()
        self.changed.emit()

    def _show(self) -> None:
        packages.require()
        stored, method = self._stored(), self.method
        trials = self._open_trials()
        sketch = method.clusters != len((self._drawn or stored).classes)
        self.words.setText(tr("Preview: still fitting, so classes may change…"))
        self.applier.setEnabled(True)
        self.preview.show(trials.viewer, partial(trials.models, stored, method, sketch))

    def _caption(self) -> None:
        strength = self._strengths[self.detail.value()]
        steps = self.detail.value() - self._strengths.index(1.0)
        text = f"{steps:+d}".replace("-", "−") if steps else tr("usual")
        self._count.setText(str(self.classes.value()))
        self._detail_text.setText(text if strength else tr("cells"))
        hint = tr("Left for broad units, right for fine detail. Spatial context is now {:g}.")
        self.detail.setToolTip(hint.format(strength))

    def _keep_drawn(self, model: Model) -> None:
        self._drawn = model
        # A class that matches has the colour of the old one.
        names = {item.colour: item.character for item in self._stored().classes}
        self.legend.show_rows(
            (item.character or names.get(item.colour, tr("new class")), QColor(*item.colour))
            for item in model.classes
        )
        self.legend.show()

    def _describe(self) -> None:
        old, new = self._stored(), self._drawn
        kept = {item.character for item in new.classes} if new else set()
        lost = [c.character for c in old.classes if c.description and c.character not in kept]
        words = [tr("Preview.")]
        if lost:
            words.append(tr("No class matches {}.").format(quoted(lost)))
        if old.model.revised:
            words.append(tr("Your merges and splits are not repeated."))
        self.words.setText(" ".join(words))

    def _clear(self) -> None:
        self._drawn = None
        self.legend.hide()
        self.preview.clear()

    def _fail(self, problem: str) -> None:
        self._clear()
        self._trials = None  # a missing layer may be put back
        self.words.setText(problem)
        self.applier.setEnabled(False)

    def _apply(self) -> None:
        self.applied.emit(self.method)


def _prepare(trials: Trials, model: Model, bounds: Bounds, feedback: Feedback) -> None:
    with preloading(Partition.modules, feedback):
        trials.prepare(model, feedback)
        trials.viewer.cells(model, bounds, feedback)
