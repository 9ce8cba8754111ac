"""The verbs that cut a 3D result into maps and sections."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ..core.errors import SettingError
from ..core.formats.vector import reserve_vector, write_vector
from ..core.interpret.hole_traces import HOLES_HELP, TRACES, UNIT_HELP, SectionHoles
from ..core.interpret.sections import SectionSettings, VerticalSection, section_model
from ..core.interpret.slices import BODY_OUTPUTS, BodySettings, SliceSettings, map_body, slice_model
from ..core.interpret.stored import raster_at
from ..core.model.classes import Legend
from .common import (
    DRIVER,
    THE_MAP,
    Argument,
    File,
    crs_argument,
    file_arguments,
    new_run,
    read_crs,
    read_driver,
    read_layer,
    read_outputs,
    read_path,
)
from .points import read_placed_rows
from .signatures import verb

_DEM = Argument("dem", "A raster of the ground's elevation.")
# The options that `section3d` shares with its command
HOLE_OPTIONS: tuple[Argument, ...] = (
    Argument("holes", HOLES_HELP),
    Argument("class_field", UNIT_HELP, "FIELD", annotation="str | None"),
    Argument("traces", f"The holes on the section, such as traces.gpkg. {TRACES[1]}"),
)


@verb(THE_MAP, Argument("output", "The map."), SliceSettings, _DEM, DRIVER)
def slice3d(levels: File, output: File, **options: Any) -> Legend:
    """Write a map of a 3D result at one depth or elevation, and return the map's legend.

    `levels` is the `output` of a 3D clustering. The option `at` is a depth or, with
    `measure="elevation"`, an elevation.
    """
    settings = SliceSettings.from_mapping(options)
    dem, driver = read_layer(options, "dem"), read_driver(options)
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        return slice_model(raster_at(levels), settings, dem, driver, run)


@verb(
    THE_MAP,
    Argument("output", "The section."),
    SectionSettings,
    crs_argument("That of the line, if not the model's."),
    _DEM,
    *HOLE_OPTIONS,
    DRIVER,
)
def section3d(levels: File, line: ArrayLike, output: File, **options: Any) -> VerticalSection:
    """Write a vertical section through a 3D result, and return its legend, length and axes.

    `levels` is the `output` of a 3D clustering. `line` is two or more (easting, northing) pairs,
    in the option `crs` or else in the model's CRS. With `holes`, the result has their `traces`.
    """
    settings, crs = SectionSettings.from_mapping(options), read_crs(options)
    dem, driver = read_layer(options, "dem"), read_driver(options)
    holes, path = None, read_path(options, "traces")
    if options.get("holes") is not None:
        rows = read_placed_rows(options["holes"], "", options)
        holes = SectionHoles(rows, options.get("class_field") or "")
    elif path:
        raise SettingError("Give the drill holes (holes) whose traces are to be written.")
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        draft = reserve_vector(path, run.staging) if path else None
        model = raster_at(levels)
        section = section_model(model, line, crs, settings, dem, driver, run, holes)
        if draft and section.traces is not None:
            write_vector(draft, section.traces)
        return section


@verb(THE_MAP, BodySettings, _DEM, *file_arguments(BODY_OUTPUTS), DRIVER)
def body3d(levels: File, **options: Any) -> float:
    """Return the volume in km³ of some classes of a 3D result, such as `classes="3, 5"`.

    `levels` is the `output` of a 3D clustering. The options `top`, `base` and `thickness` are
    rasters to write, and `surface` is an .obj or .dxf file.
    """
    settings = BodySettings.from_mapping(options)
    dem, driver = read_layer(options, "dem"), read_driver(options)
    with new_run(options, read_outputs(options, BODY_OUTPUTS)) as run:
        return map_body(raster_at(levels), settings, dem, driver, run)
