"""Tables of results, for a layer in QGIS, a raster attribute table or a CSV file."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .output_checks import delimiter_for

Cell = int | float | str | None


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
