"""What a page is built from, and how text, numbers and pictures get into it safely."""

from __future__ import annotations

import base64
import html
import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats, Integers

Plotly = dict[str, Any]

# Charts are sized for a page of this many pixels, which the style sheet scales to the paper. A
# narrower screen has them drawn again.
WIDTH = 900
HALF, THIRD = WIDTH // 2, WIDTH // 3
INK, GREY, ACCENT, WARNING = "#1f2933", "#9aa5b1", "#1f5f8b", "#c2410c"


@dataclass(frozen=True)
class HtmlCell:
    """One cell of a table.

    `detail` is a smaller second line, `swatch` a CSS colour, and `tone` a CSS class. A click on
    the row shows on the map the class that it `selects`.
    """

    text: str
    detail: str = ""
    swatch: str = ""
    tone: str = ""
    selects: int = 0


@dataclass(frozen=True)
class HtmlTable:
    """A table with headings. `style` holds its CSS classes.

    One that `breaks` starts on the sheet that it follows, even if it must go on to the next.
    Its style may set its rows in several `columns`.
    """

    head: Sequence[str]
    rows: Sequence[Sequence[HtmlCell]]
    style: str = ""
    breaks: bool = False
    columns: int = 1
    kind = "table"


@dataclass(frozen=True)
class Chart:
    """A chart's traces and layout, as plotly.js takes them. Put names through `literal`.

    On a screen narrower than `least_width` it scrolls sideways. `extras` are for the scripts:
    a "role" and what that needs, and the "shape" (height over width) of a frame that keeps it.
    The `preview` is a picture for a viewer that runs no scripts.
    """

    name: str
    data: list[Plotly]
    layout: Plotly
    width: int = WIDTH
    height: int = 320
    title: str = ""
    least_width: int = 0
    extras: dict[str, Any] = field(default_factory=dict)
    preview: str = ""
    kind = "chart"


@dataclass(frozen=True)
class Picture:
    """A picture from `png`, fitted into a box."""

    title: str
    source: str
    width: int
    height: int
    kind = "picture"


@dataclass(frozen=True)
class SmallMap:
    """The page's map again, fitted into a box, with another CSS colour for each class."""

    title: str
    colours: Sequence[str]
    width: int
    height: int
    kind = "small map"


@dataclass(frozen=True)
class Passage:
    """A subheading, its explanation, any `points` of a list, and its exhibits, which print
    together. The `hint` says what the pointer does, and is not printed."""

    title: str
    text: str
    exhibits: Sequence[HtmlTable | Chart | Picture | SmallMap] = ()
    tone: str = ""
    points: Sequence[str] = ()
    hint: str = ""

    @property
    def long(self) -> bool:
        """Whether it may be split between sheets of paper, by a generous guess at its height."""
        height = sum(20 + len(point) / 6 for point in self.points)
        for exhibit in self.exhibits:
            if isinstance(exhibit, HtmlTable):
                if exhibit.breaks:
                    return True
                letters = (sum(len(cell.text) for cell in row) for row in exhibit.rows)
                height += 100 + sum(44 + count / 3 for count in letters) / exhibit.columns
            else:
                height += exhibit.height * exhibit.width / WIDTH
        return height > 1000


@dataclass(frozen=True)
class Section:
    """A heading, and the passages under it. With none, it heads the sections that follow."""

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


def packed(values: Floats | Integers) -> dict[str, str]:
    """Return an array of uint8, uint16 or float32, compressed for `unpack` in page.js."""
    little_endian = values.astype(values.dtype.newbyteorder("<"))
    deflated = zlib.compress(little_endian.tobytes(), 5)
    return {"type": values.dtype.name, "bytes": base64.b64encode(deflated).decode()}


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
