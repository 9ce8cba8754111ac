"""The explorer's panels for one result layer, and how they answer each other."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QResizeEvent, QShowEvent
from qgis.PyQt.QtWidgets import QHBoxLayout, QSplitter, QTabWidget, QVBoxLayout, QWidget

from ...algorithms.text import tr
from ...core.interpret.explore import InspectedCell, Inspector, OpenResult
from .cell_card import CellCard
from .class_list import ClassList
from .display import Display, Shown
from .editor import Editor
from .facies import Facies
from .overlap import Overlap
from .plot_panel import PlotPanel
from .sliders import LookPanel
from .som_panel import NodePanel
from .widgets import Title, button, tooltip
from .workbench import Workbench


class ResultView(QWidget):
    """The panels for one result, in `tabs`. `nodes` is None unless it is a SOM, and `bench`
    if it has no model."""

    def __init__(
        self,
        layer: QgsRasterLayer,
        result: OpenResult,
        canvas: QgsMapCanvas,
        inspector: Callable[[], Inspector],
        editor: Editor,
    ) -> None:
        super().__init__()
        self.result, self.display = result, Display(layer, result, canvas)
        self.cell: InspectedCell | None = None
        self.list = ClassList(result, self.display)
        self.list.chosen.connect(self._chosen)
        self.title = Title()
        self.pick = button(
            "/mActionIdentify.svg", tr("Inspect"), tr("Click the map to inspect a cell")
        )
        self.pick.setCheckable(True)
        self.pick.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.isolate = button("/mActionHideDeselectedLayers.svg", tr("Show only the selection"))
        self.isolate.clicked.connect(lambda: self.display.isolate(self.list.numbers()))
        self.show_all = button("/mActionShowAllLayers.svg", tr("Show all classes"))
        self.show_all.clicked.connect(lambda: self.display.show_all())
        self.card, self.look = CellCard(result), LookPanel(result, self.display)
        self.card.hide()
        self.overlap = Overlap(layer, canvas, self)
        self.plots = PlotPanel(layer, result, self.display, canvas, inspector)
        self.bench: Workbench | None = None
        if result.model is not None:
            self.bench = Workbench(layer, result, result.model, self.list, canvas, editor)
        self.nodes: NodePanel | None = None
        if result.lattice is not None:
            self.nodes = NodePanel(result, result.lattice, self.list.classes.about)
            self.nodes.honeycomb.chosen.connect(self.choose)
            self.nodes.view.currentIndexChanged.connect(self._share_height)
        self._lay_out()
        self.name_after(layer)
        self.display.changed.connect(self._refresh)
        self._show_classes(self.list.classes.shown)
        self._chosen([])

    def name_after(self, layer: QgsRasterLayer) -> None:
        """Show the layer's name as the title."""
        self.title.setText(layer.name())
        self.title.setToolTip(tooltip(layer.name(), [str(self.result.path)]))

    def choose(self, numbers: list[int]) -> None:
        """Select classes in the list, and in the lattice if there is one."""
        self.list.choose(numbers)
        if numbers:
            self.list.scrollTo(self.list.classes.index(numbers[0] - 1))
        self._chosen(numbers)

    def show_facies(self, facies: Facies, busy: bool) -> None:
        """Show a SOM's saved facies. `busy` says that their map is being made."""
        if self.nodes is not None:
            self.nodes.show_facies(facies)
            self.nodes.set_busy(busy)
            self._share_height()

    def show_cell(self, cell: InspectedCell | None) -> None:
        """Open the card on a cell. None is a place with no class."""
        if cell is None:
            self.show_message(tr("No class here"), tr("Click a cell of this layer."))
        else:
            self._mark(cell)
            self.card.show_cell(cell, self.list.classes.shown)
            self._open_card()

    def show_message(self, heading: str, text: str) -> None:
        """Open the card with a message in place of a cell."""
        self._mark(None)
        self.card.show_message(heading, text)
        self._open_card()

    def close_card(self) -> None:
        """Hide the card, and unmark its class."""
        self._mark(None)
        self.card.hide()
        self._share_height()

    def close_down(self) -> None:
        """Let go of the layer and the canvas, and keep the user's edits."""
        self.look.close_down()
        self.overlap.close_down()
        self.plots.close_down()
        if self.bench is not None:  # after those that watch the canvas, whose layers it may change
            self.bench.close_down()
        self.display.changed.disconnect(self._refresh)
        self.display.close()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_height()

    def showEvent(self, event: QShowEvent) -> None:
        self._share_height()  # a tab has no size until it is shown

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.setSpacing(0)
        for widget in (self.title, self.pick, self.isolate, self.show_all):
            top.addWidget(widget, int(widget is self.title))
        self._split = QSplitter(Qt.Orientation.Vertical)
        self._split.setChildrenCollapsible(False)
        for panel in (self.nodes, self.list, self.card):
            if panel is not None:
                self._split.addWidget(panel)
        self._split.setStretchFactor(self._split.indexOf(self.list), 1)
        classes = QWidget()
        page = QVBoxLayout(classes)
        page.setContentsMargins(0, 2, 0, 0)
        page.setSpacing(4)
        page.addWidget(self._split, 1)
        if self.bench is not None:
            page.addWidget(self.bench)
        page.addWidget(self.look)
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(classes, tr("Classes"))
        self.tabs.addTab(self.plots, tr("Plots"))
        self.tabs.currentChanged.connect(self._share_height)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(top)
        column.addWidget(self.overlap)
        column.addWidget(self.tabs, 1)

    def _open_card(self) -> None:
        """It grows to fit, but never shrinks, so the list keeps still from click to click."""
        self.tabs.setCurrentIndex(0)
        had = self.card.height() if self.card.isVisible() else 0
        if self.card.wanted_height(self._split.width()) > had:
            self.card.show()
            self._share_height()
        self.list.mark(self.cell.number if self.cell else None)  # the card may have covered it

    def _share_height(self) -> None:
        """The list takes what the card and the nodes leave."""
        width = self._split.width()
        room = self._split.height() - (self._split.count() - 1) * self._split.handleWidth()
        card = 0 if self.card.isHidden() else min(self.card.wanted_height(width), room // 2)
        nodes = []
        if self.nodes is not None:
            most = min(room - card - self.list.minimumHeight(), 3 * room // 4)
            nodes = [min(self.nodes.wanted_height(width), most)]
        self._split.setSizes([*nodes, room - card - sum(nodes), card])

    def _mark(self, cell: InspectedCell | None) -> None:
        self.cell, number = cell, cell.number if cell else None
        self.list.mark(number)
        if self.nodes is not None:
            self.nodes.honeycomb.mark(number)

    def _chosen(self, numbers: list[int]) -> None:
        self.isolate.setEnabled(bool(numbers))
        if self.nodes is not None:
            self.nodes.choose(numbers)
            self.display.highlight(numbers)

    def _refresh(self) -> None:
        self._show_classes(self.display.classes())

    def _show_classes(self, shown: list[Shown]) -> None:
        self.list.classes.refresh(shown)
        self.look.refresh()
        self.show_all.setEnabled(any(shown_class.hidden for shown_class in shown))
        if self.nodes is not None:
            self.nodes.refresh(shown)
        if self.cell is not None:
            self.card.show_cell(self.cell, shown)
