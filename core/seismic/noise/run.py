"""Whole runs on seismic noise, from records to the output files. Every interface calls these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...feedback import Feedback
from ...formats.sidecars import file_identity
from ...pipeline.run import Run
from ...report.data import GRID, RunRecord
from ...tables.records import Records
from ...threads import Workers, workers
from ...wording import counted, listed
from .files import TraceIndexEntry, channel_name, scan, station_code
from .labels import by_folder, by_station, by_table, locate
from .model import Fingerprint, read_fingerprint, train_fingerprint, write_fingerprint
from .report import write_timeline_report, write_training_report
from .result import NoiseResult, Track, clock
from .settings import DrawSettings, FingerprintSettings, RecordSettings
from .training_set import BalancedReservoir, add_event_windows, add_noise_windows
from .windows import SECONDS, ReadStats, Windows, log_read_stats, stream_windows

TRAIN_TITLE, CLASSIFY_TITLE = "Train a noise fingerprint", "Classify seismic noise"
HELP = {
    "records": "miniSEED or SAC files, or text with one value on each line. Subfolders are read.",
    "labels": 'A table with the fields "class", and "file" or "station". With "start" and "end" '
    "in UTC, a row labels only that period.",
    "events": f"Records of single earthquakes or explosions, each at least {SECONDS} s long. They "
    "become a class of their own.",
    "stations": 'The fields "station", "longitude" and "latitude". SAC headers serve without it.',
    "model": "The fingerprint as JSON, for classifying new records.",
    "output": "A row for each window, with its time, station, class, probability and novelty.",
}
# Batches of windows that are read, and then shared among the threads
_HOURS_HELD = 8


@dataclass(frozen=True)
class RecordFiles:
    """Files and folders of seismic records, and how they are read."""

    paths: Sequence[Path]
    reading: RecordSettings = field(default_factory=RecordSettings)


def train_noise(
    records: RecordFiles,
    settings: FingerprintSettings,
    drawing: DrawSettings,
    run: Run,
    labels: Records | None = None,
    events: Sequence[Path] = (),
) -> Fingerprint:
    """Learn what each class sounds like, test it on held-out windows, and write the outputs."""
    feedback = run.feedback
    entries = scan(records.paths, records.reading, feedback.stage(0, 0.04))
    event_entries = scan(events, records.reading, feedback.stage(0.04, 0.05)) if events else []
    event_files = {file_identity(entry.path) for entry in event_entries}
    entries = [entry for entry in entries if file_identity(entry.path) not in event_files]
    if not entries:
        raise InputError("All the records are among the events. Give the events a folder apart.")
    if labels is not None:
        periods = by_table(entries, labels, feedback)
    elif drawing.class_by == "station":
        periods = by_station(entries)
    else:
        periods = by_folder(entries, records.paths, alone=bool(event_entries))
    run.protect(
        [*_files([*entries, *event_entries]), *(labels.files if labels is not None else ())]
    )
    reading, high_pass = records.reading, settings.high_pass
    reservoir = BalancedReservoir(drawing.max_windows)
    event_periods = (
        add_event_windows(reservoir, event_entries, reading, high_pass, feedback.stage(0.05, 0.1))
        if event_entries
        else []
    )
    read_stats = add_noise_windows(
        reservoir, entries, periods, event_periods, reading, high_pass, feedback.stage(0.1, 0.3)
    )
    log_read_stats(read_stats, feedback)
    examples, offered = reservoir.examples(), reservoir.offered.total()
    del reservoir
    sizes = zip(examples.names, np.bincount(examples.classes), strict=True)
    feedback.note(
        f"Training on {len(examples.classes):,} of {offered:,} labelled windows: "
        f"{listed([f'{name} {size:,}' for name, size in sizes], 15)}."
    )
    model = train_fingerprint(examples, settings, run.threads, feedback.stage(0.3, 1))
    score, kind = model.validation.accuracy, model.validation.kind
    feedback.note(f"Accuracy {score.value:.1%} ± {score.spread:.1%}, with folds {kind}.")
    run.write(run.outputs.model, partial(write_fingerprint, model))
    used = asdict(settings) | asdict(drawing) | asdict(records.reading)
    record = _run_record(run, TRAIN_TITLE, [*entries, *event_entries], used)
    run.write_report(partial(write_training_report, model, read_stats, record))
    return model


def classify_noise(
    records: RecordFiles,
    saved: Fingerprint | Path,
    run: Run,
    stations: Records | None = None,
    write: Callable[[NoiseResult], None] = lambda result: None,
) -> NoiseResult:
    """Give each window a class and a novelty, and write the outputs.

    `write` is for an interface that writes the table itself. It is called before the report.
    """
    feedback = run.feedback
    model = saved if isinstance(saved, Fingerprint) else read_fingerprint(saved)
    entries = scan(records.paths, records.reading, feedback.stage(0, 0.05))
    inputs = [*_files(entries), *(stations.files if stations is not None else ())]
    if isinstance(saved, Path):
        inputs.append(str(saved))
    run.reserve_tables(inputs)
    entries = _within_band(entries, model, feedback)
    places = locate(entries, stations, feedback)
    read_stats: dict[str, ReadStats] = {}
    batches = stream_windows(
        entries, records.reading, read_stats, feedback.stage(0.05, 1), model.settings.high_pass
    )
    with workers(run.threads, ["scipy.fft"]) as pool:
        tracks = _classify_tracks(batches, model, pool, feedback.quiet())
    log_read_stats(read_stats, feedback)
    if not tracks:
        raise InputError(
            f"The records have no usable window: {SECONDS} s with no gap, neither dead nor clipped."
        )
    result = NoiseResult(model.names, tracks, places, read_stats)
    _log_changes(result, feedback)
    if path := run.outputs.paths.get("output"):
        run.write_table(path, result.table)
    write(result)
    used = {"model": saved.name if isinstance(saved, Path) else "", **asdict(model.settings)}
    record = _run_record(run, CLASSIFY_TITLE, entries, used | asdict(records.reading))
    run.write_report(partial(write_timeline_report, result, record))
    return result


def _within_band(
    entries: list[TraceIndexEntry], model: Fingerprint, feedback: Feedback
) -> list[TraceIndexEntry]:
    """Leave out records too slow for the model's band. If all are, the model will say so."""
    kept = [entry for entry in entries if model.covers(entry.rate)]
    slow = sorted(
        {channel_name(entry.channel) for entry in entries if not model.covers(entry.rate)}
    )
    if kept and slow:
        feedback.warn(
            f"Left out for too low a rate to reach the model's {model.band:g} Hz: {listed(slow)}. "
            "To classify them, train with a lower highest frequency (highest_frequency)."
        )
    return kept or entries


def _classify_tracks(
    batches: Iterator[Windows], model: Fingerprint, pool: Workers, feedback: Feedback
) -> tuple[Track, ...]:
    def classify(windows: Windows) -> tuple[NDArray[Any], ...]:
        predictions = model.classify(windows.samples, windows.rate, feedback)
        best = predictions.probabilities.max(axis=0)
        return windows.starts, predictions.classes, best, predictions.novelty, predictions.novel

    parts = defaultdict(list)
    while group := list(islice(batches, _HOURS_HELD)):
        for windows, part in zip(group, pool.map(classify, group, feedback), strict=True):
            parts[windows.channel].append(part)
    codes = {name: code for code, name in enumerate(model.names)}
    return tuple(
        Track(
            channel,
            codes.get(station_code(channel)),
            *map(np.concatenate, zip(*channel_parts, strict=True)),
        )
        for channel, channel_parts in parts.items()
    )


def _log_changes(result: NoiseResult, feedback: Feedback) -> None:
    feedback.note(f"Classified {counted(result.windows, 'window')}; {result.novel:,} are novel.")
    changed = [
        f"{track.name} from {clock(track.changes[0].start)}"
        for track in result.tracks
        if track.changes
    ]
    if changed:
        feedback.note(f"Novel, or not of the usual class: {listed(changed, 8)}.")


def _files(entries: Sequence[TraceIndexEntry]) -> list[str]:
    return list(dict.fromkeys(str(entry.path) for entry in entries))


def _run_record(
    run: Run, title: str, entries: Sequence[TraceIndexEntry], parameters: dict[str, Any]
) -> RunRecord:
    ordered = sorted(entries, key=lambda entry: (entry.channel, entry.start))
    inputs = tuple(
        (
            channel_name(channel),
            listed(list(dict.fromkeys(entry.path.name for entry in channel_entries)), 2),
        )
        for channel, channel_entries in groupby(ordered, lambda entry: entry.channel)
    )
    return run.record(title, inputs, parameters, replace(GRID, layer="channel"))
