"""The verb that turns seismic lines into attribute sections."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ..core.formats.driver import Layer
from ..core.seismic.attributes.lines import GeometrySettings, WindowSettings
from ..core.seismic.attributes.run import AttributeSection, attribute_section
from .options import File, Options


def attributes(lines: File | Sequence[File], output: File, **options: Any) -> AttributeSection:
    """Write the energy, similarity, dip and entropy of SEG-Y lines or raster sections, side by
    side in one raster. `crs` is that of the traces' coordinates."""
    given = Options(options, output=output)
    windows, geometry = given.take(WindowSettings), given.take(GeometrySettings)
    crs, driver = given.pop("crs", None) or "", given.driver()
    files = [lines] if isinstance(lines, str | os.PathLike) else lines
    layers = [Layer(os.fspath(file)) for file in files]
    with given.run(["output"], documents=False) as run:
        return attribute_section(layers, windows, geometry, str(crs), driver, run)
