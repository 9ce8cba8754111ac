"""The verb that writes a map for the field."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..core.formats.vector import write_vector
from ..core.interpret.export import OUTPUT_HELP, ExportSettings, MapLayers, export_map
from ..core.interpret.stored import StoredResult, open_stored
from ..core.pipeline.run import Outputs
from .common import DRIVER, THE_MAP, Argument, File, Option, new_run, read_driver
from .maps import MIN_AREA, read_tracer
from .signatures import verb

EXPORT_OPTIONS: tuple[Option, ...] = (
    THE_MAP,
    Argument("output", OUTPUT_HELP, required=True),
    MIN_AREA,
    ExportSettings,
)


@verb(*EXPORT_OPTIONS, DRIVER)
def export(classes: File, output: File, **options: Any) -> MapLayers:
    """Write a map of `classes` as one styled file of units, contacts and targets.

    The result has `units`, `contacts` and `targets`, as `polygons` and `anomalies` give them.
    """
    settings, tracer = ExportSettings.from_mapping(options), read_tracer(options)
    stored = classes if isinstance(classes, StoredResult) else open_stored(classes)
    min_area, driver = options.get("min_area"), read_driver(options)
    with new_run(options, Outputs()) as run:
        return export_map(
            stored, Path(output), min_area, settings, driver, tracer, write_vector, run
        )
