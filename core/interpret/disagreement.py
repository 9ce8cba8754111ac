"""A map of where classes disagree with known geology, or with another result."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..arrays import Integers
from ..feedback import Feedback
from ..formats.driver import Driver, RasterLayout
from ..formats.geotiff import CREATION_OPTIONS, create_geotiff
from ..grid import Window
from ..style.aux_xml import write_qml
from ..style.qml import palette_qml
from ..validity.agreement import Agreement
from ..wording import percent
from .class_raster import ClassRaster

# The output's label and help
DISAGREEMENT = (
    "Disagreement",
    "A map: 1 where class and unit are each other's commonest, 2 where only one is the other's, "
    "so that one map divides what the other joins, and 3 where they disagree.",
)
_AGREE, _DIVIDED, _DISAGREE = 1, 2, 3
_ROWS = {
    _AGREE: ("#e3e3e3", "Agree"),
    _DIVIDED: ("#f2c66d", "Divided differently"),
    _DISAGREE: ("#b2182b", "Disagree"),
}


def write_disagreement(
    raster: ClassRaster,
    units: Iterable[tuple[Window, Integers]],
    agreement: Agreement,
    path: Path,
    driver: Driver,
    feedback: Feedback,
) -> None:
    """Write the map. `units` gives the cells' places in `agreement.units` from 1, or 0 for none."""
    counts = agreement.counts
    of_class = counts == counts.max(axis=1, keepdims=True)
    of_unit = counts == counts.max(axis=0, keepdims=True)
    verdicts = np.select([of_class & of_unit, of_class | of_unit], [_AGREE, _DIVIDED], _DISAGREE)
    table = np.pad(verdicts, ((1, 0), (1, 0))).astype(np.uint8)
    layout = RasterLayout(raster.grid, "uint8", ("Agreement",), 0, CREATION_OPTIONS)
    with create_geotiff(path, layout, driver, feedback) as out:
        for window, known in units:
            feedback.check()
            out.write(1, window, table[raster.read(window), known])
    rows = [
        (value, colour, f"{label} · {percent(counts[verdicts == value].sum() / counts.sum())}")
        for value, (colour, label) in _ROWS.items()
    ]
    write_qml(path, palette_qml(rows))
    feedback.note(f"Of the cells compared: {'; '.join(label for _, _, label in rows)}.")
