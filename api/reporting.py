"""The verb that writes a report on a stored result."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..core.errors import SettingError
from ..core.interpret.reporting import ReportSettings, report_result
from ..core.interpret.stored import StoredResult, open_stored
from ..core.pipeline.run import REPORT_OUTPUT, Outputs
from .common import DRIVER, THE_MAP, Argument, File, Option, new_run, read_driver, read_path
from .maps import KNOWN_OPTIONS, read_known
from .result import Result
from .signatures import verb

REPORT_OPTIONS: tuple[Option, ...] = (
    THE_MAP,
    Argument("output", REPORT_OUTPUT[1], required=True),
    ReportSettings,
    *KNOWN_OPTIONS,
)


@verb(*REPORT_OPTIONS, DRIVER)
def report(classes: File | Result, output: File | None = None, **options: Any) -> Path:
    """Write the HTML report on a map, 3D model or table of `classes`, and return its path.

    It has the result's names, colours and notes, even those of an `open_result` that are not
    saved. With `known` or `known_raster`, as in `compare`, it includes the comparison.
    """
    path, settings = read_path({"output": output}, "output"), ReportSettings.from_mapping(options)
    if path is None:
        raise SettingError("Name the file for the report (output), such as report.html.")
    if isinstance(classes, Result):
        classes = classes.file()
    stored = classes if isinstance(classes, StoredResult) else open_stored(classes)
    with new_run(options, Outputs(report=path)) as run:
        known = None
        if options.get("known") is not None or options.get("known_raster") is not None:
            known = read_known(options.get("known"), options.get("class_field"), options, run)
        report_result(stored, known, settings, read_driver(options), run)
    return path
