"""The verbs for seismic noise."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.seismic.noise.model import Fingerprint
from ..core.seismic.noise.result import NoiseResult
from ..core.seismic.noise.run import NoiseJob, classify_noise, train_noise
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
    model = rest.document("model")
    job = _job(records, rest)
    return train_noise(job, settings, drawing, model, _table(labels, job), _paths(events or []))


def classifynoise(
    records: Files, model: Fingerprint | File, stations: Any = None, **options: Any
) -> NoiseResult:
    """Give each window of the records a class and a novelty. `stations` is a table."""
    rest = Options(options)
    output = rest.path("output")
    job = _job(records, rest)
    saved = model if isinstance(model, Fingerprint) else Path(model)
    return classify_noise(job, saved, _table(stations, job), output)


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def _table(table: Any, job: NoiseJob) -> Records | None:
    return None if table is None else read_records(table, job.feedback)


def _job(records: Files, options: Options) -> NoiseJob:
    job = NoiseJob(
        paths=_paths(records),
        reading=options.take(RecordSettings),
        report_path=options.document("report"),
        threads=options.take(ThreadSettings).threads,
        feedback=options.feedback(),
    )
    options.refuse_rest()
    return job
