"""The verbs for seismic lines and for seismic noise."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..core.formats.driver import Layer
from ..core.pipeline.run import Outputs
from ..core.seismic.attributes.lines import CRS_HELP, OUTPUT_HELP, GeometrySettings, WindowSettings
from ..core.seismic.attributes.run import AttributeSection, attribute_section
from ..core.seismic.noise.model import Fingerprint
from ..core.seismic.noise.result import NoiseResult
from ..core.seismic.noise.run import HELP, RecordFiles, classify_noise, train_noise
from ..core.seismic.noise.settings import DrawSettings, FingerprintSettings, RecordSettings
from ..core.tables.records import Records, read_records
from .common import (
    DRIVER,
    REPORT,
    Argument,
    File,
    Files,
    Keywords,
    crs_argument,
    file_list,
    new_run,
    read_crs,
    read_driver,
    read_feedback,
    read_outputs,
    read_path,
    read_paths,
)
from .signatures import verb


@verb(
    Argument("output", OUTPUT_HELP),
    WindowSettings,
    GeometrySettings,
    crs_argument(CRS_HELP),
    DRIVER,
)
def attributes(lines: Files, output: File, **options: Any) -> AttributeSection:
    """Write the energy, similarity, dip and entropy of seismic lines as the bands of one raster.

    `lines` is a SEG-Y file or a raster section, or a list of them, which are laid side by side.
    """

    windows, geometry = WindowSettings.from_mapping(options), GeometrySettings.from_mapping(options)
    layers, driver = [Layer(path) for path in file_list(lines)], read_driver(options)
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        return attribute_section(layers, windows, geometry, read_crs(options), driver, run)


@verb(
    DrawSettings,
    FingerprintSettings,
    RecordSettings,
    *(Argument(name, HELP[name]) for name in ("labels", "events", "model")),
    REPORT,
)
def trainnoise(
    records: Files, labels: Any = None, events: Files | None = None, **options: Any
) -> Fingerprint:
    """Learn to tell volcanoes or stations apart by their background noise, and return the model.

    `records` and `events` are files or folders. `labels` is a path, a dict of columns or a
    DataFrame.
    """

    settings, drawing = (
        FingerprintSettings.from_mapping(options),
        DrawSettings.from_mapping(options),
    )
    files = RecordFiles(_paths(records), RecordSettings.from_mapping(options))
    table = _read_table(labels, options)
    outputs = Outputs(model=read_path(options, "model"), report=read_path(options, "report"))
    with new_run(options, outputs) as run:
        return train_noise(files, settings, drawing, run, table, _paths(events or []))


@verb(RecordSettings, *(Argument(name, HELP[name]) for name in ("stations", "output")), REPORT)
def classifynoise(
    records: Files, model: Fingerprint | File, stations: Any = None, **options: Any
) -> NoiseResult:
    """Give each window of seismic records a class, and a measure of how novel it is.

    `records` are files or folders. `model` is what `trainnoise` returned, or the path of a saved
    model. `stations` is a table of the stations' positions. The result's `table` has a row for
    each window.
    """

    files = RecordFiles(_paths(records), RecordSettings.from_mapping(options))
    saved = model if isinstance(model, Fingerprint) else Path(model)
    table = _read_table(stations, options)
    outputs = Outputs(read_paths(options, ["output"]), report=read_path(options, "report"))
    with new_run(options, outputs) as run:
        return classify_noise(files, saved, run, table)


def _paths(files: Files) -> list[Path]:
    return [Path(path) for path in file_list(files)]


def _read_table(table: Any, options: Keywords) -> Records | None:

    return None if table is None else read_records(table, read_feedback(options))
