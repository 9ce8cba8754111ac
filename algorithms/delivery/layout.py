"""A sheet as a print layout of ordinary items, which needs no plugin. Use the main thread."""

from __future__ import annotations

from datetime import date
from itertools import count
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsGradientFillSymbolLayer,
    QgsLayoutExporter,
    QgsLayoutItemMap,
    QgsLayoutItemShape,
    QgsLayoutSize,
    QgsPrintLayout,
    QgsProject,
    QgsRectangle,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor

from ...core.feedback import Feedback
from ...core.interpret.paper import Page, pages
from ...core.interpret.sheet import Sheet
from ..text import tr
from .legend import LegendPlan, add_legend, plan_legend, plan_legend_pages
from .lettering import GREY_INK, Lettering, add_label, place
from .map_frame import add_map, add_scale
from .projection import Projection
from .sheet_layers import SheetLayers, attached, label_for_print, load_layers, widen_for_print

# In mm on A3: the heights of the scale and of the strip that shows the fade, and two gaps
_SCALE, _STRIP, _GAP, _PARAGRAPH_GAP = 15, 3.5, 5, 1.3
# Dots per inch on A3. A larger sheet is read from farther away.
_DPI = 200


def add_to_project(
    sheet: Sheet, projection: Projection, project: QgsProject, feedback: Feedback
) -> str:
    """Add a new layout and return its name. Its layers form a group that is switched off."""
    manager = project.layoutManager()
    names = (sheet.title if copy == 1 else f"{sheet.title} ({copy})" for copy in count(1))
    name = next(name for name in names if manager.layoutByName(name) is None)
    layers = load_layers(attached(sheet, project))
    project.addMapLayers(layers.stack(), False)
    group = project.layerTreeRoot().addGroup(tr("Map sheet: {}").format(name))
    for layer in layers.stack():
        group.addLayer(layer).setExpanded(False)
    group.setItemVisibilityChecked(False)
    group.setExpanded(False)
    layout = _compose(sheet, projection, layers, project, feedback)
    layout.setName(name)
    manager.addLayout(layout)
    return name


def print_sheet(sheet: Sheet, projection: Projection, path: Path, feedback: Feedback) -> None:
    """Write a PDF or a PNG, by the path's ending, or raise `OSError`."""
    project = QgsProject()  # so that the user's is not changed, and its author is not named
    try:
        about = project.metadata()
        about.setTitle(sheet.title)
        about.setAuthor("")
        project.setMetadata(about)
        layers = load_layers(sheet)
        project.addMapLayers(layers.stack())
        layout = _compose(sheet, projection, layers, project, feedback)
        project.layoutManager().addLayout(layout)
        _export(layout, path)
    finally:
        sip.delete(project)  # which closes the files


def _export(layout: QgsPrintLayout, path: Path) -> None:
    exporter = QgsLayoutExporter(layout)
    if path.suffix.lower() == ".png":
        every_page = QRectF()
        for page in layout.pageCollection().pages():
            every_page |= page.mapRectToScene(page.rect())
        if not exporter.renderRegionToImage(every_page).save(str(path), "PNG"):
            raise OSError("the picture could not be saved")
        return
    settings = QgsLayoutExporter.PdfExportSettings()
    settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
    if exporter.exportToPdf(str(path), settings) != QgsLayoutExporter.ExportResult.Success:
        raise OSError(exporter.errorMessage() or "QGIS could not print it")
    if b"%%EOF" not in path.read_bytes()[-32:]:  # Qt does not say if the disk fills
        raise OSError("it came out incomplete")


def _compose(
    sheet: Sheet,
    projection: Projection,
    layers: SheetLayers,
    project: QgsProject,
    feedback: Feedback,
) -> QgsPrintLayout:
    panel, plan = _arrange(sheet, projection, layers.units.extent())
    page = panel.page
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.pageCollection().page(0).setPageSize(QgsLayoutSize(page.width, page.height))
    layout.renderContext().setDpi(round(_DPI / page.size))

    view = add_map(layout, layers, projection, page)
    label_for_print(layers.units, view.extent().width() / page.map.width, page.size)
    widen_for_print(layers.contacts, page.size)
    _add_title(layout, sheet, page)
    if plan:
        add_legend(view, layers.units, layers.contacts, plan, panel.legend)
    else:
        _add_legend_pages(view, sheet, layers, panel)
        feedback.note(
            f"The legend is too long for {sheet.paper}, so it follows the map. For one page, "
            "choose a larger paper, or group the classes."
        )
    if sheet.doubt:
        _add_fade_key(layout, sheet, panel)
    add_scale(view, projection, page, panel.scale)
    _add_notes(layout, panel)
    layout.undoStack().stack().clear()
    return layout


class _Panel:
    """The boxes of the `legend`, the key to the `fade`, the `scale` and the `notes`."""

    def __init__(self, sheet: Sheet, projection: Projection, page: Page) -> None:
        self.page, size, whole = page, page.size, page.panel
        self.small = Lettering(8 * size, colour=GREY_INK)
        notes = [*sheet.notes, projection.note, sheet.credit]
        self.paragraphs = list(filter(None, notes))
        self.fade_text = tr(
            "Full colour marks ground that clearly belongs to its unit. Pale ground fits another "
            "unit almost as well, so rely on it less."
        )
        gap = _GAP * size
        width = whole.width if page.beside else 0.27 * whole.width
        fade = 0.0
        if sheet.doubt:
            fade = self.small.height(self.fade_text, width) + 1.5 * self.small.line_height
            fade += _STRIP * size + gap
        notes_height = sum(self.small.height(text, width) for text in self.paragraphs)
        notes_height += (len(self.paragraphs) - 1) * _PARAGRAPH_GAP * size
        if page.beside:
            top = whole.top + whole.height - notes_height
            self.notes = whole._replace(top=top, height=notes_height)
            self.scale = whole._replace(top=top - gap - _SCALE * size, height=_SCALE * size)
            self.fade = whole._replace(top=self.scale.top - fade, height=fade - gap)
            self.legend = whole._replace(height=self.fade.top - gap - whole.top)
        else:
            self.notes = whole._replace(left=whole.left + whole.width - width, width=width)
            middle = self.notes._replace(left=self.notes.left - 1.5 * gap - width)
            self.fade = middle._replace(height=fade - gap)
            self.scale = middle._replace(top=whole.top + fade, height=_SCALE * size)
            self.legend = whole._replace(width=middle.left - 1.5 * gap - whole.left)
        self.holds_notes = notes_height <= whole.height


def _arrange(
    sheet: Sheet, projection: Projection, extent: QgsRectangle
) -> tuple[_Panel, LegendPlan | None]:
    """Return the smallest panel that holds the legend, or else one for the notes alone."""
    shape = extent.width(), extent.height()
    panels = [_Panel(sheet, projection, page) for page in pages(sheet.paper, *shape)]
    panels = [panel for panel in panels if panel.holds_notes] or panels[-1:]
    for panel in panels:
        if plan := plan_legend(sheet.rows, panel.legend, panel.page.size):
            return panel, plan
    return panels[0], None


def _add_legend_pages(
    view: QgsLayoutItemMap, sheet: Sheet, layers: SheetLayers, panel: _Panel
) -> None:
    """Put a legend that is too long for the panel on pages after the map."""
    layout, page, lettering = view.layout(), panel.page, Lettering(10 * panel.page.size, True)
    words = tr("The legend starts on the next page.")
    pointer = panel.legend._replace(height=lettering.line_height)
    add_label(layout, tr("Where the legend is"), words, lettering, pointer)
    box = page.title._replace(height=page.height - 2 * page.title.top)
    for plan in plan_legend_pages(sheet.rows, box, page.size):
        added = layout.pageCollection().extendByNewPage()
        below = box._replace(top=added.pos().y() + box.top)
        add_legend(view, layers.units, layers.contacts, plan, below)


def _add_title(layout: QgsPrintLayout, sheet: Sheet, page: Page) -> None:
    subtitle = Lettering(11 * page.size, colour=GREY_INK)
    box = page.title._replace(height=page.title.height - 1.4 * subtitle.line_height)
    sizes = (Lettering(points * page.size, bold=True) for points in range(26, 5, -1))
    lettering = next(each for each in sizes if each.height(sheet.title, box.width) <= box.height)
    title = add_label(layout, tr("Title"), sheet.title, lettering, box)
    title.setVAlign(Qt.AlignmentFlag.AlignBottom)
    below = box._replace(top=box.top + box.height + page.size, height=subtitle.line_height)
    text = f"{sheet.subtitle} · {date.today().isoformat()}"
    add_label(layout, tr("Subtitle"), text, subtitle, below)


def _add_notes(layout: QgsPrintLayout, panel: _Panel) -> None:
    box = panel.notes
    for number, text in enumerate(panel.paragraphs, 1):
        box = box._replace(height=panel.small.height(text, box.width))
        add_label(layout, tr("Note {}").format(number), text, panel.small, box)
        box = box._replace(top=box.top + box.height + _PARAGRAPH_GAP * panel.page.size)


def _add_fade_key(layout: QgsPrintLayout, sheet: Sheet, panel: _Panel) -> None:
    """Show the colour of the largest unit as it fades, and say what that means."""
    box, small, strip_height = panel.fade, panel.small, _STRIP * panel.page.size
    colour = max(sheet.rows, key=lambda row: row.share).colour
    palest = [round(part + (255 - part) * sheet.most_doubt) for part in colour]
    gradient = QgsGradientFillSymbolLayer(QColor(*colour), QColor(*palest))
    gradient.setReferencePoint1(QPointF(0, 0.5))
    gradient.setReferencePoint2(QPointF(1, 0.5))
    strip = QgsLayoutItemShape(layout)
    strip.setSymbol(QgsFillSymbol([gradient]))
    ends, heading = box._replace(height=small.line_height), Lettering(small.points, bold=True)
    add_label(layout, tr("Clear"), tr("Clear"), heading, ends._replace(width=box.width / 2))
    right = ends._replace(left=box.left + box.width / 2, width=box.width / 2)
    doubtful = add_label(layout, tr("Doubtful"), tr("Doubtful"), heading, right)
    doubtful.setHAlign(Qt.AlignmentFlag.AlignRight)
    top = box.top + 1.1 * small.line_height
    place(strip, tr("Fade"), box._replace(top=top, height=strip_height))
    top += strip_height + 0.4 * small.line_height
    words = box._replace(top=top, height=box.top + box.height - top)
    add_label(layout, tr("Meaning of the fade"), panel.fade_text, small, words)
