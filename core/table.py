"""Tables of results, for a layer in QGIS, a raster attribute table or a CSV file."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .formats.endings import delimiter_for
from .style.colours import hex_colour
from .summary import ClassRow
from .validity.choice import INDICES, Choice

Cell = int | float | str | None
_REACH = ("Min depth", "Max depth", "Min elevation", "Max elevation")


@dataclass(frozen=True)
class Table:
    """Columns have a name and a type: int, float or str. An unknown value is None."""

    columns: tuple[tuple[str, type], ...]
    rows: Sequence[Sequence[Cell]]

    def write_csv(self, path: Path) -> None:
        # With a byte-order mark, without which Excel misreads accents.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            lines = [[name for name, _ in self.columns], *self.rows]
            writer = csv.writer(file, delimiter=delimiter_for(path))
            writer.writerows(map(spreadsheet_safe, line) for line in lines)


def spreadsheet_safe(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula, marked as text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value


def class_table(rows: Sequence[ClassRow], layers: Sequence[str]) -> Table:
    columns: list[tuple[str, type]] = [("Class", int), ("Character", str), ("Colour", str)]
    solid = any(row.body for row in rows)
    size = "Volume km3" if solid else "Area km2"
    columns += [(name, float) for name in ("Cells", size, "Percent", "Silhouette")]
    columns += [(name, float) for name in _REACH] * solid
    for layer in layers:
        columns += [(f"{name} {layer}", float) for name in ("Median", "Q1", "Q3")]
        columns.append((f"Level {layer}", str))

    def line(row: ClassRow) -> tuple[Any, ...]:
        colour = hex_colour(row.colour)
        values = [row.number, row.character, colour, row.cells]
        values += [row.body.volume if row.body else row.area, 100 * row.share, row.silhouette]
        for span in (row.body.depths, row.body.elevations) if row.body else ():
            values += span or [None] * 2
        for each in row.layers:
            values += [each.median, each.low, each.high, each.level] if each else [None] * 4
        return tuple(float(f"{v:.7g}") if isinstance(v, float) else v for v in values)

    return Table(tuple(columns), tuple(map(line, rows)))


def choice_table(choice: Choice) -> Table:
    return Table(
        (("Clusters", int), *((name, float) for name in INDICES.values()), ("Recommended", int)),
        tuple(
            (
                each.clusters,
                *(getattr(each, index) for index in INDICES),
                int(each.clusters == choice.clusters),
            )
            for each in choice.candidates
        ),
    )
