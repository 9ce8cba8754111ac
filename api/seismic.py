"""The verbs for seismic lines and for seismic noise.

Each imports its own part of core, since neither subject needs the other's code.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.formats.driver import Layer
from ..core.pipeline.run import Outputs
from .common import (
    File,
    Files,
    Keywords,
    check_options,
    file_list,
    new_run,
    read_crs,
    read_driver,
    read_feedback,
    read_outputs,
    read_path,
    read_paths,
)

if TYPE_CHECKING:
    from ..core.seismic.attributes.run import AttributeSection
    from ..core.seismic.noise.model import Fingerprint
    from ..core.seismic.noise.result import NoiseResult
    from ..core.tables.records import Records


def attributes(lines: Files, output: File, **options: Any) -> AttributeSection:
    """Write the energy, similarity, dip and entropy of seismic lines as the bands of one raster.

    `lines` is a SEG-Y file or a raster section, or a list of them, which are laid side by side.
    The option `crs` is that of the traces' coordinates. The others are those of
    `lithocluster attributes --help`.
    """
    from ..core.seismic.attributes.lines import GeometrySettings, WindowSettings
    from ..core.seismic.attributes.run import attribute_section

    check_options(options, WindowSettings, GeometrySettings, "crs", "driver")
    windows, geometry = WindowSettings.from_mapping(options), GeometrySettings.from_mapping(options)
    layers, driver = [Layer(path) for path in file_list(lines)], read_driver(options)
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        return attribute_section(layers, windows, geometry, read_crs(options), driver, run)


def trainnoise(
    records: Files, labels: Any = None, events: Files | None = None, **options: Any
) -> Fingerprint:
    """Learn to tell volcanoes or stations apart by their background noise, and return the model.

    `records` and `events` are files or folders. `labels` is a path, a dict of columns or a
    DataFrame. `options` are the settings and outputs of `lithocluster trainnoise --help`.
    """
    from ..core.seismic.noise.run import RecordFiles, train_noise
    from ..core.seismic.noise.settings import DrawSettings, FingerprintSettings, RecordSettings

    check_options(options, FingerprintSettings, DrawSettings, RecordSettings, "model", "report")
    settings, drawing = (
        FingerprintSettings.from_mapping(options),
        DrawSettings.from_mapping(options),
    )
    files = RecordFiles(_paths(records), RecordSettings.from_mapping(options))
    table = _read_table(labels, options)
    outputs = Outputs(model=read_path(options, "model"), report=read_path(options, "report"))
    with new_run(options, outputs) as run:
        return train_noise(files, settings, drawing, run, table, _paths(events or []))


def classifynoise(
    records: Files, model: Fingerprint | File, stations: Any = None, **options: Any
) -> NoiseResult:
    """Give each window of seismic records a class, and a measure of how novel it is.

    `records` are files or folders. `model` is what `trainnoise` returned, or the path of a saved
    model. `stations` is a table of the stations' positions. The result's `table` has a row for
    each window.
    """
    from ..core.seismic.noise.model import Fingerprint
    from ..core.seismic.noise.run import RecordFiles, classify_noise
    from ..core.seismic.noise.settings import RecordSettings

    check_options(options, RecordSettings, "output", "report")
    files = RecordFiles(_paths(records), RecordSettings.from_mapping(options))
    saved = model if isinstance(model, Fingerprint) else Path(model)
    table = _read_table(stations, options)
    outputs = Outputs(read_paths(options, ["output"]), report=read_path(options, "report"))
    with new_run(options, outputs) as run:
        return classify_noise(files, saved, run, table)


def _paths(files: Files) -> list[Path]:
    return [Path(path) for path in file_list(files)]


def _read_table(table: Any, options: Keywords) -> Records | None:
    from ..core.tables.records import read_records

    return None if table is None else read_records(table, read_feedback(options))
