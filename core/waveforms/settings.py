"""The settings for reading seismic records."""

from __future__ import annotations

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    channels: str = setting(
        "",
        "Channels",
        "Codes such as EHZ, or patterns such as HH? or *, between commas. If empty, a station's "
        "vertical channels are used, or all if it has none.",
    )
    text_rate: float = setting(
        0.0,
        "Sampling rate of text files (Hz)",
        'For files of one value per line whose heading has no line like "sample rate = 100 Hz".',
        low=0,
        high=100_000,
    )
    text_start: str = setting(
        "",
        "Start of text files (UTC)",
        "As 2009-03-28 03:20:00, for files of one value per line whose heading has no such time.",
    )


@dataclass(frozen=True, kw_only=True)
class Drawing(Settings):
    class_by: str = setting(
        "folder",
        "Classes",
        "What names a record's class, unless there is a table of labels.",
        choices={"folder": "One for each folder", "station": "One for each station"},
        advanced=False,
    )
    max_windows: int = setting(
        10_000,
        "Most training windows",
        "Shared evenly among classes and their channels, and spread evenly through time.",
        low=100,
        high=200_000,
    )
