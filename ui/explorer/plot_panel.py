"""The Plots tab: a cross-plot and a ternary diagram, linked to the map both ways."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qgis.core import QgsPointXY, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QShowEvent
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from ...algorithms.text import tr
from ...core.arrays import Floats, Integers, Mask
from ...core.feedback import Feedback
from ...core.formats.driver import load_driver
from ...core.interpret.explore import Inspector, OpenResult
from ...core.interpret.linking import Link, LitCells, Points
from ...core.interpret.plots import CrossPlot, Plot, fit_axis, fit_ternary
from ...core.interpret.radioelements import ELEMENTS, Quantity, find_radioelements
from ...core.wording import percent
from ..task import Reader
from .display import Display
from .map_tools import Outliner
from .scatter import Scatter
from .widgets import button, label, line_height

_POINTS, _OUTLINED_POINTS = 20_000, 5000


class PlotPanel(QWidget):
    """Plots a sample of a result's cells, which it reads when it is first shown.

    `choosers` are the cross-plot's two quantities, and then the ternary's three.
    """

    def __init__(
        self,
        layer: QgsRasterLayer,
        result: OpenResult,
        display: Display,
        canvas: QgsMapCanvas,
        inspector: Callable[[], Inspector],
    ) -> None:
        super().__init__()
        self._layer, self._result, self._display = layer, result, display
        self._canvas, self._inspector = canvas, inspector
        self._link: Link | None = None
        self._points: Points | None = None
        self._lasso: Floats | None = None
        self._shown: Mask = np.zeros(0, bool)
        self._overtaken = threading.Event()
        self._reader = Reader(self)
        self._reader.answered.connect(lambda show: show() if show else self.clear())  # if cancelled
        self._outliner = Outliner(canvas)
        self._outliner.drawn.connect(self._outlined)
        self.scatter, self.status = Scatter(), label(wrap=True)
        self.scatter.lassoed.connect(self._lassoed)
        self._reader.failed.connect(self.status.setText)
        self._make_controls()
        self._lay_out()
        self._show_choosers()
        self._show_classes()
        display.changed.connect(self._show_classes)
        canvas.mapToolSet.connect(self._show_tool)

    def clear(self) -> None:
        """End the selection, on the plot and on the map."""
        if self._points is not None:
            self._stop()
            self._lasso = None
            self._outliner.unmark()
            self._display.light_cells(None)
            self.scatter.drop_lasso()
            self.scatter.light(None)
            self.clearer.setEnabled(False)
            self.status.setText(tr("Drag around points to light up their cells on the map."))

    def close_down(self) -> None:
        """Stop reading, and let go of the canvas."""
        self._stop()
        self._reader.close()
        self._canvas.mapToolSet.disconnect(self._show_tool)
        self._display.changed.disconnect(self._show_classes)
        self._outliner.close()

    def showEvent(self, event: QShowEvent) -> None:
        if self._result.levels:
            self.status.setText(tr("Plots are for maps, and this is a 3D model."))
        elif self._points is None:
            self._ask(lambda link, feedback: link.sample(_POINTS, feedback), self._sampled)

    def _make_controls(self) -> None:
        result = self._result
        found = find_radioelements(result.layers, result.labels)
        layers = [Quantity(name, row) for row, name in enumerate(result.labels)]
        self._quantities = list(dict.fromkeys([*layers, *found.values()]))
        elements = [found[symbol] for symbol in ELEMENTS if symbol in found]
        spare = [quantity for quantity in layers if quantity not in elements]
        corners = [
            found.get(symbol) or (spare.pop(0) if spare else layers[0]) for symbol in ELEMENTS
        ]
        pair = [found["Th"], found["K"]] if {"K", "Th"} <= found.keys() else self._quantities[:2]
        self.kind = _chooser([tr("Cross-plot")], tr("Kind of plot"))
        if len(self._quantities) > 2:
            self.kind.addItem(tr("K-Th-U ternary") if len(found) == 3 else tr("Ternary"))
        self.kind.currentIndexChanged.connect(self._replot)
        self._captions = [label(t) for t in ("X", "Y", tr("Top"), tr("Left"), tr("Right"))]
        self.choosers: list[QComboBox] = []
        for caption, quantity in zip(self._captions, [pair[0], pair[-1], *corners], strict=True):
            chooser = _chooser([each.label for each in self._quantities], caption.text())
            chooser.setCurrentIndex(self._quantities.index(quantity))
            chooser.currentIndexChanged.connect(self._replot)
            self.choosers.append(chooser)
        # The user's choice of scale for a quantity, where they have made one
        self._compressed: dict[Quantity, bool] = {}
        self.logs = [QCheckBox(tr("Log")), QCheckBox(tr("Log"))]
        for index, box in enumerate(self.logs):
            box.setToolTip(tr("Compress long tails. It also works with negative values."))
            box.clicked.connect(partial(self._compress, index))
        hint = tr("Drag around an area of the map to light up its points")
        self.draw = button("/mActionSelectFreehand.svg", tr("From Map"), hint)
        self.draw.setCheckable(True)
        self.draw.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.draw.clicked.connect(self._outliner.switch)
        self.clearer = button("/mActionDeselectAll.svg", tr("Clear the selection"))
        self.clearer.clicked.connect(self.clear)
        self._controls = QWidget()
        self._controls.setEnabled(False)

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.setSpacing(2)
        for widget in (self.kind, self.draw, self.clearer):
            top.addWidget(widget, int(widget is self.kind))
        grid = QGridLayout(self._controls)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        grid.addLayout(top, 0, 0, 1, 3)
        for row, (caption, chooser) in enumerate(zip(self._captions, self.choosers, strict=True)):
            grid.addWidget(caption, row + 1, 0)
            grid.addWidget(chooser, row + 1, 1, 1, 1 if row < len(self.logs) else 2)
        for row, box in enumerate(self.logs):
            grid.addWidget(box, row + 1, 2)
        # A fixed height, so that the plot keeps still under the pointer.
        self.status.setFixedHeight(4 * line_height(self))
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        column = QVBoxLayout(self)
        column.setContentsMargins(2, 4, 2, 0)
        column.addWidget(self._controls)
        column.addWidget(self.scatter, 1)
        column.addWidget(self.status)

    def _show_choosers(self) -> None:
        ternary = self.kind.currentIndex() == 1
        for index, row in enumerate(zip(self._captions, self.choosers, strict=True)):
            for widget in (*row, *self.logs[index : index + 1]):
                widget.setHidden(ternary == (index < 2))

    def _show_tool(self) -> None:
        self.draw.setChecked(self._canvas.mapTool() is self._outliner)

    def _show_classes(self) -> None:
        classes, before = self._display.classes(), self._shown
        self.scatter.show_classes(classes)
        self._shown = np.array([False, *(not each.hidden for each in classes)])
        if self._lasso is not None and not np.array_equal(before, self._shown):
            self._lassoed(self._lasso)

    def _stop(self) -> None:
        self._overtaken.set()
        self._reader.forget()

    def _ask(self, read: Callable[[Link, Feedback], Any], show: Callable[[Any], None]) -> None:
        """Read in the background, in place of any earlier read, and show the answer."""
        self._stop()
        self._overtaken, inspector = threading.Event(), self._inspector()
        if self._link is None or self._link.inspector is not inspector:
            self._link = Link(self._result, inspector, load_driver("gdal"))
        link, feedback = self._link, Feedback(cancelled=self._overtaken.is_set).quiet()
        self.status.setText(tr("Reading…"))
        self._reader.ask(lambda: partial(show, read(link, feedback)))

    def _sampled(self, points: Points) -> None:
        self._points = points
        self._controls.setEnabled(True)
        self._replot()
        self.clear()

    def _compress(self, index: int, on: bool) -> None:
        self._compressed[self._quantities[self.choosers[index].currentIndex()]] = on
        self._replot()

    def _replot(self) -> None:
        """What is lit stays lit, so that it can be followed from one plot to another."""
        self._show_choosers()
        if self._points is not None:
            self.scatter.show_points(self._chosen_plot(self._points.values), self._points)
            self._lasso = None

    def _chosen_plot(self, values: Floats) -> Plot:
        chosen = tuple(self._quantities[chooser.currentIndex()] for chooser in self.choosers)
        if self.kind.currentIndex() == 1:
            return fit_ternary(chosen[2:], values)
        axes = tuple(fit_axis(each.of(values), self._compressed.get(each)) for each in chosen[:2])
        for box, axis in zip(self.logs, axes, strict=True):
            box.setChecked(axis.scale != "linear")
        return CrossPlot(chosen[:2], axes)

    def _lassoed(self, lasso: Floats) -> None:
        plot, points, shown = self.scatter.plot, self._points, self._shown
        if plot is None or points is None or lasso.shape[1] < 3:
            self.clear()
            return
        self._lasso = lasso
        self._outliner.unmark()
        self._ask(
            lambda link, feedback: link.light(plot, lasso, shown, points, feedback),
            partial(self._show_cells, points),
        )

    def _show_cells(self, points: Points, answer: tuple[LitCells, Mask]) -> None:
        cells, caught = answer
        self._display.light_cells(cells)
        self.scatter.light(Points(points.values[:, caught], points.classes[caught]))
        count, total = int(cells.counts.sum()), sum(row.cells for row in self._result.rows)
        heading = tr("Cells lit: {:,} ({} of the map)").format(count, percent(count / (total or 1)))
        self._describe(heading, cells.counts)

    def _outlined(self, corners: list[QgsPointXY]) -> None:
        if len(corners) < 3:
            self.clear()
            return
        to_layer = partial(self._canvas.mapSettings().mapToLayerCoordinates, self._layer)
        outline = np.array([(point.x(), point.y()) for point in map(to_layer, corners)]).T
        self._lasso = None
        self.scatter.drop_lasso()
        self._display.light_cells(None)
        self._ask(
            lambda link, feedback: link.sample(_OUTLINED_POINTS, feedback, outline),
            self._show_points,
        )

    def _show_points(self, points: Points) -> None:
        self.scatter.light(points)
        counts = np.bincount(points.classes, minlength=len(self._shown)) * self._shown
        self._describe(tr("Points from the outline: {:,}").format(int(counts.sum())), counts)

    def _describe(self, heading: str, counts: Integers) -> None:
        """Say what is selected, and which three classes have most of it."""
        classes, lines = self._display.classes(), [heading]
        for number in np.argsort(-counts, kind="stable")[:3].tolist():
            if counts[number]:
                share, name = percent(counts[number] / counts.sum()), classes[number - 1].name
                line = tr("{} in {} · {}").format(share, number, name)
                elide, width = Qt.TextElideMode.ElideRight, self.status.contentsRect().width() - 12
                lines.append(self.status.fontMetrics().elidedText(line, elide, width))
        self.status.setText("\n".join(lines))
        self.clearer.setEnabled(True)


def _chooser(items: list[str], name: str) -> QComboBox:
    """Return a list to choose from, which long items cannot widen."""
    chooser = QComboBox()
    chooser.addItems(items)
    chooser.setAccessibleName(name)
    chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    chooser.setMinimumContentsLength(4)
    return chooser
