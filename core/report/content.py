"""What a page is built from, and how text, numbers and pictures get into it safely."""

from __future__ import annotations

import base64
import html
import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Integers

Plotly = dict[str, Any]

# Charts have a fixed size in pixels, which the style sheet scales to the paper as a whole.
WIDTH = 900
HALF, THIRD = WIDTH // 2, WIDTH // 3
INK, GREY, ACCENT, WARNING = "#1f2933", "#9aa5b1", "#1f5f8b", "#c2410c"


@dataclass(frozen=True)
class HtmlCell:
    """One cell of a table.

    `detail` is a smaller second line, `swatch` a CSS colour, and `tone` a CSS class.
    """

    text: str
    detail: str = ""
    swatch: str = ""
    tone: str = ""


@dataclass(frozen=True)
class HtmlTable:
    """A table with headings. `style` holds its CSS classes."""

    head: Sequence[str]
    rows: Sequence[Sequence[HtmlCell]]
    style: str = ""
    kind = "table"


@dataclass(frozen=True)
class Chart:
    """A chart's traces and layout, as plotly.js takes them. Put names through `literal`."""

    name: str
    data: list[Plotly]
    layout: Plotly
    width: int = WIDTH
    height: int = 320
    title: str = ""
    kind = "chart"


@dataclass(frozen=True)
class Plane:
    """A picture with a colour bar from `low` to `high`."""

    title: str
    picture: str
    ramp: str
    low: str
    high: str
    kind = "plane"


@dataclass(frozen=True)
class Passage:
    """A subheading, its explanation and its exhibits, which print together."""

    title: str
    text: str
    exhibits: Sequence[HtmlTable | Chart | Plane] = ()
    tone: str = ""

    @property
    def long(self) -> bool:
        """Whether it may outgrow a sheet of paper, by a generous guess at its height."""
        height = 0.0
        for exhibit in self.exhibits:
            if isinstance(exhibit, HtmlTable):
                letters = (sum(len(cell.text) for cell in row) for row in exhibit.rows)
                height += 100 + sum(44 + count / 3 for count in letters)
            else:
                height += (
                    exhibit.height * exhibit.width / WIDTH if isinstance(exhibit, Chart) else 80
                )
        return height > 1000


@dataclass(frozen=True)
class Section:
    """A heading, and the passages under it."""

    title: str
    passages: Sequence[Passage]


def literal(text: str, longest: int = 28) -> str:
    """Return text that plotly shows as it is, without reading tags, %{templates} or $maths$."""
    if len(text) > longest:  # names often differ only at the end
        text = f"{text[: longest - 9]}…{text[-8:]}"
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def axis(title: str = "", **options: Any) -> Plotly:
    """Return a plotly axis in the report's style."""
    style = {"gridcolor": "#eceff2", "linecolor": GREY, "zeroline": False, "automargin": True}
    return {"title": {"text": title, "standoff": 6}, "showline": True, **style, **options}


def named_ticks(names: Sequence[str], longest: int = 28, **options: Any) -> Plotly:
    """Return an axis with a name at 0, 1, 2 and so on.

    As plotly's categories, "2020" would be a number, and equal names would merge.
    """
    ticks: Plotly = {
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name, longest) for name in names],
    }
    size = 12 if len(names) <= 30 else 9 if len(names) <= 60 else 6
    return axis(**ticks, tickfont={"size": size}, showgrid=False, **options)


def rule(along: str, at: float, colour: str = INK) -> Plotly:
    """Return a dashed line right across a chart, where the axis `along` reads `at`."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": at, f"{along}1": at, f"{across}0": 0, f"{across}1": 1}
    line = {"color": colour, "width": 1, "dash": "dash"}
    return {"type": "line", f"{across}ref": "paper", "line": line, **ends}


def band(outline: Plotly, colour: str) -> Plotly:
    """Return a pale fill behind a line, inside the "x" and "y" of the `outline`."""
    style = {"mode": "none", "fill": "toself", "fillcolor": colour, "opacity": 0.2}
    return outline | style | {"hoverinfo": "skip", "showlegend": False}


def series(values: Floats | Sequence[float], digits: int = 7) -> list[float | None]:
    """Return numbers to `digits` significant figures, with None for NaN, which JSON lacks."""
    numbers = np.asarray(values, float).tolist()
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in numbers]


def png(pixels: Integers) -> str:
    """Return a PNG data URL of (rows, columns, 4) red, green, blue and opacity, top row first."""
    height, width, _ = pixels.shape
    # Each row starts with the number of its filter: none.
    rows = np.pad(pixels.astype(np.uint8).reshape(height, -1), ((0, 0), (1, 0)))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.tobytes(), 3),
        b"IEND",
    )
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()
