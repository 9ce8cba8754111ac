"""Numbers and lists in words, for messages, legends and reports."""

from __future__ import annotations

import math
from collections.abc import Sequence

# A longer cell overhangs its column, so that it does not widen every row.
_WIDEST_COLUMN = 32


class TableRow(str):
    """A line of a table in the log, which keeps its `cells` for the report."""

    cells: Sequence[str]


def aligned_rows(rows: Sequence[Sequence[str]]) -> list[TableRow]:
    """Return a table's lines, with bars between the columns and a dash in each empty cell."""
    rows = [[cell or "–" for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    lines = [TableRow(" | ".join(map(str.ljust, row, widths)).rstrip()) for row in rows]
    for line, row in zip(lines, rows, strict=True):
        line.cells = row
    return lines


def number(value: float, spread: float = 0) -> str:
    """Format three figures, or as many as show differences of a tenth of `spread`."""
    if not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    size = math.floor(math.log10(abs(value)))
    decimals = 2 - size
    if spread > 0:
        decimals = min(max(decimals, 1 - math.floor(math.log10(spread))), 6 - size)
        decimals = min(decimals, 2 - math.floor(math.log10(spread)))
    if size > 8 or (size < -4 and decimals > 6):
        return f"{value:.{max(decimals + size, 0)}e}".replace("-", "−")
    decimals = max(decimals, 0)
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def tick_label(value: float) -> str:
    """Format a round value for an axis."""
    return f"{value + 0.0:,.10g}".replace("-", "−")


def vertical_scale(exaggeration: float) -> str:
    """Return a section's vertical exaggeration in words."""
    if exaggeration == 1:
        return "no vertical exaggeration"
    return f"vertical exaggeration × {exaggeration:g}"


def counted(things: int, one: str, many: str = "") -> str:
    """Return a number with its noun, such as "1 cell" or "2,000 cells"."""
    return f"{things:,} {one if things == 1 else many or one + 's'}"


def listed(words: Sequence[str], most: int = 4) -> str:
    """Join words as "a, b and c", or as "a, b, c, d and 5 more"."""
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Sequence[str]) -> str:
    """Join names with commas, each in double quotes."""
    return ", ".join(f'"{name}"' for name in names)


def flattered_by_quarters(names: Sequence[str]) -> str:
    """Say that these classes were tested on parts of the shapes that they were learned from."""
    return (
        f"The accuracy is too high for {quoted(names)}: with so few shapes, parts of each were "
        "tested against the rest of it. Label more places."
    )


def percent(share: float) -> str:
    """Format a share of 0 to 1 as a percentage. One above zero never reads "0%"."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}"
