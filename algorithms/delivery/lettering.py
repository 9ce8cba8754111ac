"""Text on a sheet: its font, its size, and its lines. Sizes are in points, and lengths in mm."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from qgis.core import Qgis, QgsLayout, QgsLayoutItem, QgsLayoutItemLabel, QgsTextFormat
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFont, QFontInfo, QFontMetricsF

from ...core.interpret.paper import Box
from ...core.model.classes import inert

INK, GREY_INK = "#1a1a1a", "#4d4d4d"
_MM_PER_POINT = 25.4 / 72
_LINE_SPACING = 1.25
# Fonts are measured large, where hinting does not change their widths.
_MEASURED_AT = 200


@dataclass(frozen=True)
class Lettering:
    """A size and weight of text."""

    points: float
    bold: bool = False
    colour: str = INK

    @property
    def line_height(self) -> float:
        """The distance from one line to the next."""
        return _LINE_SPACING * self.points * _MM_PER_POINT

    def format(self) -> QgsTextFormat:
        """Return it as QGIS takes it. It does not allow HTML."""
        text = QgsTextFormat()
        text.setFont(_font(self.bold))
        text.setForcedBold(self.bold)
        text.setSize(self.points)
        text.setColor(QColor(self.colour))
        text.setLineHeightUnit(Qgis.RenderUnit.Millimeters)
        text.setLineHeight(self.line_height)
        return text

    def width(self, text: str) -> float:
        """Return the length of one line."""
        pixels = _metrics(self.bold).horizontalAdvance(text)
        return float(1.02 * pixels / _MEASURED_AT * self.points * _MM_PER_POINT)

    def lines(self, text: str, width: float) -> list[str]:
        """Break text at spaces, and inside a word that is longer than a line."""
        lines = [""]
        for word in text.split(" "):
            joined = f"{lines[-1]} {word}".lstrip()
            if self.width(joined) <= width:
                lines[-1] = joined
                continue
            lines += [""] if lines[-1] else []
            for letter in [word] if self.width(word) <= width else word:
                if lines[-1] and self.width(lines[-1] + letter) > width:
                    lines.append("")
                lines[-1] += letter
        return lines

    def height(self, text: str, width: float) -> float:
        """Return the height of a paragraph."""
        return self.line_height * len(self.lines(text, width))

    def wrappable(self, text: str, width: float) -> str:
        """Return a paragraph that a label can wrap, which it does only at spaces."""
        return " ".join(piece for word in text.split(" ") for piece in self.lines(word, width))


def literal(text: str) -> str:
    """Return text that a layout shows as it is. It would replace $CURRENT_DATE, and run [% %]."""
    return inert(text).replace("$CURRENT_DATE", "$\u2060CURRENT_DATE")


def add_label(
    layout: QgsLayout, name: str, text: str, lettering: Lettering, box: Box
) -> QgsLayoutItemLabel:
    """Add plain text. `name` is its entry in the layout's list of items."""
    label = QgsLayoutItemLabel(layout)
    label.setTextFormat(lettering.format())
    label.setMargin(0)
    label.setHAlign(Qt.AlignmentFlag.AlignLeft)
    label.setText(literal(lettering.wrappable(text, box.width)))
    place(label, name, box)
    return label


def place(item: QgsLayoutItem, name: str, box: Box) -> None:
    """Name an item, and add it to its layout."""
    item.setId(name)
    item.layout().addLayoutItem(item)
    item.attemptSetSceneRect(QRectF(*box))


def _font(bold: bool) -> QFont:
    wanted = QFont("Arial")  # Linux has Liberation Sans for it, with the same widths
    wanted.setStyleHint(QFont.StyleHint.SansSerif)
    # A project must name the font that is installed, or it would reopen with a wider one.
    font = QFont(QFontInfo(wanted).family())
    font.setBold(bold)
    return font


@cache
def _metrics(bold: bool) -> QFontMetricsF:
    font = _font(bold)
    font.setPixelSize(_MEASURED_AT)
    return QFontMetricsF(font)
