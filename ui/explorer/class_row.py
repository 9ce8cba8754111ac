"""How one class is drawn in the list: eye, colour, name, share and profile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.PyQt.QtCore import QModelIndex, QPointF, QRect, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPainterPath, QPalette, QPen
from qgis.PyQt.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ...core.wording import percent
from .parts import thinned, write
from .profile import paint_profile

if TYPE_CHECKING:
    from .class_list import ClassModel

_PAD = 4


def zones(row: QRect) -> tuple[QRectF, QRectF, QRectF]:
    """The eye, the colour, and the rest."""
    side = (row.height() - 2 * _PAD) / 2
    eye = QRectF(row.left(), row.top(), side + 2 * _PAD, row.height())
    swatch = QRectF(eye.right(), row.top() + _PAD, side, 2 * side)
    rest = QRectF(row).adjusted(swatch.right() - row.left() + 2 * _PAD, _PAD, -_PAD, -_PAD)
    return eye, swatch, rest


class RowPainter(QStyledItemDelegate):
    def __init__(self, classes: ClassModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._classes = classes
        self._largest = max(row.share for row in classes.result.rows) or 1.0
        self.marked: int | None = None

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return QSize(1, 2 * option.fontMetrics.height() + 2 * _PAD)

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        editor.setAutoFillBackground(True)
        editor.setGeometry(zones(option.rect)[2].toRect().adjusted(-_PAD, 0, 0, 0))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        shown, row = self._classes.shown[index.row()], self._classes.result.rows[index.row()]
        text = option.palette.color(QPalette.ColorRole.Text)
        accent = option.palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)
        eye, swatch, rest = zones(option.rect)
        painter.save()
        painter.setFont(option.font)
        if option.state & QStyle.StateFlag.State_Selected:  # a tint keeps the bars legible
            painter.fillRect(option.rect, thinned(accent, 0.3))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if shown.number == self.marked:
            painter.setPen(QPen(accent, 2))
            painter.drawRoundedRect(QRectF(option.rect).adjusted(1, 1, -1, -1), 3, 3)
        _paint_eye(painter, eye, thinned(text, 0.45 if shown.hidden else 0.7), shown.hidden)
        painter.setPen(QPen(shown.colour, 1.5) if shown.hidden else QPen(thinned(text, 0.3)))
        painter.setBrush(Qt.BrushStyle.NoBrush if shown.hidden else shown.colour)
        painter.drawRoundedRect(swatch, 3, 3)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

        text = thinned(text, 0.45 if shown.hidden else 1)
        upper = QRectF(rest.left(), rest.top(), rest.width(), rest.height() / 2)
        write(painter, upper, f"{shown.number} · {shown.name}", text)
        lower = upper.translated(0, upper.height())
        bars = [row.layers[at] for at in self._classes.bars]
        step = max(3, min(int(lower.height() * 0.6), int(lower.width() / 2 / max(len(bars), 1))))
        profile = QRectF(int(lower.right()) - step * len(bars), lower.top(), 0, lower.height())
        profile.setWidth(step * len(bars))
        profile.adjust(0, _PAD / 2, 0, _PAD / 2)  # clear of the name's descenders
        paint_profile(painter, profile, bars, text)
        lower.setRight(profile.left() - 3 * _PAD)
        _paint_share(painter, lower, row.share, self._largest, text)
        painter.restore()


def _paint_share(
    painter: QPainter, box: QRectF, share: float, largest: float, text: QColor
) -> None:
    width = painter.fontMetrics().horizontalAdvance("<0.1%") + _PAD
    words = QRectF(box.left(), box.top(), width, box.height())
    write(painter, words, percent(share), thinned(text, 0.75))
    track = QRectF(words.right(), box.center().y() - 2, max(box.width() - width, 0), 4)
    painter.fillRect(track, thinned(text, 0.1))
    track.setWidth(track.width() * share / largest)
    painter.fillRect(track, thinned(text, 0.5))


def _paint_eye(painter: QPainter, box: QRectF, colour: QColor, shut: bool) -> None:
    centre, half = box.center(), box.width() * 0.28
    across, up = QPointF(half, 0), QPointF(0, half * 1.2)
    lids = QPainterPath(centre - across)
    lids.quadTo(centre + up, centre + across)
    lids.quadTo(centre - up, centre - across)
    painter.strokePath(lids, QPen(colour, 1.2))
    if shut:
        slant = QPointF(half, -half) * 0.8
        painter.setPen(QPen(colour, 1.2))
        painter.drawLine(centre - slant, centre + slant)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawEllipse(centre, half * 0.35, half * 0.35)
