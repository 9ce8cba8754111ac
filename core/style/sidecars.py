"""The files beside a raster that make it open styled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..formats.delivery import aux_beside, qml_beside, writing
from ..table import Table
from .aux_xml import classes_aux_xml
from .legend import Legend


def write_qml(raster: Path, style: bytes) -> None:
    with writing(raster):
        qml_beside(raster).write_bytes(style)


def write_class_style(
    raster: Path,
    style: bytes,
    legend: Legend,
    summary: Table | None = None,
    bands: Sequence[Mapping[str, float]] = (),
) -> None:
    """The style for QGIS, and the class names and attribute table for any reader of GDAL's."""
    write_qml(raster, style)
    with writing(raster):
        aux_beside(raster).write_bytes(classes_aux_xml(legend, summary, bands))
