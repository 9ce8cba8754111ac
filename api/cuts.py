"""The verbs that slice, section and measure a 3D result."""

from __future__ import annotations

import os
from typing import Any

from numpy.typing import ArrayLike

from ..core.formats.driver import Driver, Layer
from ..core.interpret.sections import SectionSettings, VerticalSection, section_model
from ..core.interpret.slices import BODY_OUTPUTS, BodySettings, SliceSettings, map_body, slice_model
from ..core.model.classes import Legend
from ..core.settings import SettingsT
from .options import File, Options


def slice3d(levels: File, output: File, **options: Any) -> Legend:
    """A map of a 3D result `at` a depth or, with `measure="elevation"`, an elevation."""
    given = Options(options, output=output)
    rest = _cutting(SliceSettings, given)
    with given.run(["output"], documents=False) as run:
        return slice_model(Layer(os.fspath(levels)), *rest, run)


def section3d(levels: File, line: ArrayLike, output: File, **options: Any) -> VerticalSection:
    """A vertical section along (easting, northing) pairs, in `crs` or else the model's."""
    given = Options(options, output=output)
    crs = str(given.pop("crs", None) or "")
    rest = _cutting(SectionSettings, given)
    with given.run(["output"], documents=False) as run:
        return section_model(Layer(os.fspath(levels)), line, crs, *rest, run)


def body3d(levels: File, **options: Any) -> float:
    """The km³ of some `classes`, and their `top`, `base` and `thickness` as rasters."""
    given = Options(options)
    rest = _cutting(BodySettings, given)
    with given.run(BODY_OUTPUTS, documents=False) as run:
        return map_body(Layer(os.fspath(levels)), *rest, run)


def _cutting(group: type[SettingsT], options: Options) -> tuple[SettingsT, Layer | None, Driver]:
    return options.take(group), options.layer("dem"), options.driver()
