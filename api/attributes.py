"""The verb that turns seismic lines into attribute sections."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.formats.driver import Layer
from ..core.seismic.attributes.lines import GeometrySettings, WindowSettings
from ..core.seismic.attributes.run import AttributeSection, attribute_section
from ..core.threads import ThreadSettings
from .options import File, Options


def attributes(lines: File | Sequence[File], output: File, **options: Any) -> AttributeSection:
    """Write the energy, similarity, dip and entropy of SEG-Y lines or raster sections, side by
    side in one raster. `crs` is that of the traces' coordinates."""
    given = Options(options)
    windows, geometry, threads = (
        given.take(WindowSettings),
        given.take(GeometrySettings),
        given.take(ThreadSettings),
    )
    crs, driver, feedback = given.pop("crs", None) or "", given.driver(), given.feedback()
    given.refuse_rest()
    files = [lines] if isinstance(lines, str | os.PathLike) else lines
    layers = [Layer(os.fspath(file)) for file in files]
    return attribute_section(
        layers, Path(output), windows, geometry, str(crs), driver, feedback, threads.threads
    )
