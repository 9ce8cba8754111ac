"""A sheet's legend, fitted to the room that it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qgis.core import (
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsMapLayerLegendUtils,
    QgsVectorLayer,
)

from ...core.interpret.paper import Box
from ...core.interpret.sheet import LegendRow
from ..text import tr
from .lettering import Lettering, literal, place

# In points on A3, from the best to the least that can be read
_SIZES = (10, 9, 8, 7, 6)
_SMALLEST_IN_PRINT = 5.5
_CONTACTS = 0
# In lines of text: the heading, a swatch's width and height, and the gap after that
_HEADING, _SWATCH, _SWATCH_HEIGHT, _AFTER_SWATCH = 2.2, 2, 1.1, 0.6
# Likewise the gaps between rows and between columns, and the narrowest column
_ROW_GAP, _COLUMN_GAP, _NARROWEST = 0.75, 1.2, 13
# In points on A3, and in lines of text: the sizes and the column of a legend on pages of its own
_SIZES_APART, _COLUMN_APART = (8, 7), 24


@dataclass(frozen=True)
class LegendPlan:
    """The lines of each row, by the unit's number. The row of the contacts is numbered 0."""

    lettering: Lettering
    columns: int
    rows: dict[int, list[str]]

    def fits(self, box: Box) -> bool:
        """Return whether it is no taller than the box."""
        # Text is measured from the top of its capitals to its last baseline.
        heights = [max(len(lines) - 0.2, _SWATCH_HEIGHT) + _ROW_GAP for lines in self.rows.values()]
        # Rows are not split between columns, so those are uneven.
        tallest = sum(heights) / self.columns + (max(heights) if self.columns > 1 else 0)
        return (_HEADING + tallest) * self.lettering.line_height <= box.height


def plan_legend(rows: Sequence[LegendRow], box: Box, size: float) -> LegendPlan | None:
    """Return the legend in the largest text that fits the box, or None if none does."""
    for points in _SIZES:
        lettering = Lettering(max(points * size, _SMALLEST_IN_PRINT))
        line = lettering.line_height
        for columns in range(1, max(int(box.width / (_NARROWEST * line)), 1) + 1):
            has_room = len(rows) * line < box.height * columns  # a quick test, before wrapping
            if has_room and (plan := _wrapped(rows, lettering, columns, box)).fits(box):
                return plan
    return None


def plan_legend_pages(rows: Sequence[LegendRow], box: Box, size: float) -> list[LegendPlan]:
    """Return the legend in the fewest parts that each fit the box."""
    return min((_split(rows, Lettering(points * size), box) for points in _SIZES_APART), key=len)


def _split(rows: Sequence[LegendRow], lettering: Lettering, box: Box) -> list[LegendPlan]:
    columns = int(box.width / (_COLUMN_APART * lettering.line_height))
    parts = [LegendPlan(lettering, columns, {})]
    for number, lines in _wrapped(rows, lettering, columns, box).rows.items():
        parts[-1].rows[number] = lines
        if len(parts[-1].rows) > 1 and not parts[-1].fits(box):
            parts.append(LegendPlan(lettering, columns, {number: parts[-1].rows.pop(number)}))
    return parts


def _wrapped(rows: Sequence[LegendRow], lettering: Lettering, columns: int, box: Box) -> LegendPlan:
    line = lettering.line_height
    width = (box.width - (columns - 1) * _COLUMN_GAP * line) / columns
    width -= (_SWATCH + _AFTER_SWATCH) * line
    texts = {row.number: f"{row.number}\u2002{row.text}" for row in rows}
    texts[_CONTACTS] = tr("Contact, inferred from the data")
    return LegendPlan(lettering, columns, {n: lettering.lines(t, width) for n, t in texts.items()})


def add_legend(
    view: QgsLayoutItemMap,
    units: QgsVectorLayer,
    contacts: QgsVectorLayer,
    plan: LegendPlan,
    box: Box,
) -> None:
    """Add a legend whose swatches follow the layers' styles."""
    legend, line = QgsLayoutItemLegend(view.layout()), plan.lettering.line_height
    legend.setLinkedMap(view)
    legend.setAutoUpdateModel(False)
    root = legend.model().rootGroup()
    root.clear()
    numbers = [int(category.value()) for category in units.renderer().categories()]
    rows = {index: plan.rows[n] for index, n in enumerate(numbers) if n in plan.rows}
    if rows:
        node = root.addLayer(units)
        QgsMapLayerLegendUtils.setLegendNodeOrder(node, list(rows))
        for index, lines in rows.items():
            QgsMapLayerLegendUtils.setLegendNodeUserLabel(node, index, literal("\n".join(lines)))
        QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
        legend.model().refreshLayerLegend(node)
    if _CONTACTS in plan.rows:
        node = root.addLayer(contacts)
        node.setCustomProperty("legend/title-label", "\n".join(plan.rows[_CONTACTS]))
        legend.model().refreshLayerLegend(node)

    legend.setTitle(tr("Units (share of the map)"))
    legend.setBackgroundEnabled(False)
    legend.setBoxSpace(0)
    legend.setColumnCount(plan.columns)
    legend.setSplitLayer(True)
    legend.setColumnSpace(_COLUMN_GAP * line)
    legend.setSymbolWidth(_SWATCH * line)
    legend.setSymbolHeight(_SWATCH_HEIGHT * line)
    styles = QgsLegendStyle.Style
    sides = QgsLegendStyle.Side
    legend.rstyle(styles.Title).setTextFormat(
        Lettering(1.15 * plan.lettering.points, True).format()
    )
    legend.rstyle(styles.Title).setMargin(sides.Bottom, 0.6 * line)
    legend.rstyle(styles.SymbolLabel).setTextFormat(plan.lettering.format())
    legend.rstyle(styles.SymbolLabel).setMargin(sides.Left, _AFTER_SWATCH * line)
    legend.rstyle(styles.Symbol).setMargin(sides.Top, _ROW_GAP * line)
    legend.setResizeToContents(False)
    place(legend, tr("Legend"), box)
