"""The verbs for seismic noise."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.feedback import Feedback
from ..core.pipeline.run import Outputs, Run
from ..core.seismic.noise.model import Fingerprint
from ..core.seismic.noise.result import NoiseResult
from ..core.seismic.noise.run import RecordFiles, classify_noise, train_noise
from ..core.seismic.noise.settings import DrawSettings, FingerprintSettings, RecordSettings
from ..core.tables.records import Records, read_records
from ..core.threads import ThreadSettings
from .options import File, Options

Files = File | Sequence[File]


def trainnoise(
    records: Files, labels: Any = None, events: Files | None = None, **options: Any
) -> Fingerprint:
    """Learn what the background noise of each volcano or station sounds like.

    `records` and `events` are files or folders. `labels` is a path, a dict of columns or a
    DataFrame. `options` are the settings and outputs of `lithocluster trainnoise --help`.
    """
    rest = Options(options)
    settings, drawing = rest.take(FingerprintSettings), rest.take(DrawSettings)
    files = RecordFiles(_paths(records), rest.take(RecordSettings))
    table = _table(labels, rest)
    with _run(rest, Outputs(model=rest.path("model"), report=rest.path("report"))) as run:
        return train_noise(files, settings, drawing, run, table, _paths(events or []))


def classifynoise(
    records: Files, model: Fingerprint | File, stations: Any = None, **options: Any
) -> NoiseResult:
    """Give each window of the records a class and a novelty. `stations` is a table."""
    rest = Options(options)
    files = RecordFiles(_paths(records), rest.take(RecordSettings))
    saved = model if isinstance(model, Fingerprint) else Path(model)
    table = _table(stations, rest)
    with _run(rest, Outputs(rest.paths(["output"]), report=rest.path("report"))) as run:
        return classify_noise(files, saved, run, table)


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def _table(table: Any, options: Options) -> Records | None:
    return None if table is None else read_records(table, options.get("feedback") or Feedback())


def _run(options: Options, outputs: Outputs) -> Run:
    run = Run(outputs, options.feedback(), options.take(ThreadSettings).threads)
    options.refuse_rest()
    return run
