"""An agreement set out for reading: as a table, and as lines for the log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..table import Cell, Table
from ..wording import percent
from .agreement import Agreement

_LOGGED_CLASSES, _LOGGED_UNITS = 100, 40


def confusion_table(agreement: Agreement, names: Sequence[str]) -> Table:
    """A row per class. Per unit: the count, the class's share in it, and its share in the class."""
    columns: dict[str, type] = {"class": int, "class_name": str, "compared": int}
    columns |= {"dominant_unit": str, "matched_unit": str}
    for prefix, kind in (("n", int), ("% in", float), ("% of", float)):
        columns |= {f"{prefix} {unit}": kind for unit in agreement.units}
    shares = (100 * np.hstack([agreement.class_shares, agreement.unit_shares])).round(4).tolist()
    counts, dominant = agreement.counts.tolist(), agreement.dominant
    rows: list[list[Cell]] = [
        [i + 1, name, sum(counts[i]), dominant[i] or None, match, *counts[i], *shares[i]]
        for i, (name, match) in enumerate(zip(names, agreement.matches, strict=True))
    ]
    return Table(tuple(columns.items()), rows)


def confusion_lines(agreement: Agreement, counted: str) -> Iterator[str]:
    """`counted` is "cells" or "points"."""
    counts, shares = agreement.counts, agreement.class_shares
    yield f"Compared {counts.sum():,} {counted} in {len(agreement.units)} known units."
    if len(counts) > _LOGGED_CLASSES or len(agreement.units) > _LOGGED_UNITS:
        yield "The confusion matrix is too large for the log: see the table."
    else:
        yield f"Confusion matrix, as {counted} (share of the class):"
        yield " | ".join(["Class", *agreement.units])
        for number, (row, parts) in enumerate(zip(counts, shares, strict=True), 1):
            entries = (f"{n:,} ({percent(part)})" for n, part in zip(row, parts, strict=True))
            yield " | ".join([str(number), *entries])
        pairs = (f"{n} = {unit}" for n, unit in enumerate(agreement.matches, 1) if unit)
        yield f"Best one-to-one match: {'; '.join(pairs)}."
    yield f"Accuracy of the best one-to-one match: {agreement.accuracy:.1%}."
    yield (
        f"Adjusted Rand index {agreement.ari:.3f}, adjusted mutual information "
        f"{agreement.ami:.3f} (1 is the same map, 0 is chance)."
    )
