"""Classified windows, channel by channel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Integers, Mask
from ...formats.table import Cell, Table
from .files import channel_name, station_code
from .labels import StationPosition
from .windows import SECONDS, STEP, ReadStats

COLUMNS: tuple[tuple[str, type], ...] = (
    *((name, str) for name in ("time", "end_time", "station", "channel", "class")),
    ("probability", float),
    ("novelty", float),
    ("novel", int),
)
# Fewer windows in a row than this are an earthquake, or chance.
LASTING = 3


@dataclass(frozen=True)
class Change:
    """A lasting spell in which a channel is unlike itself. `rows` are its windows."""

    start: np.datetime64
    end: np.datetime64
    rows: slice


@dataclass(frozen=True)
class Track:
    """One channel's classified windows, in order of time.

    The arrays are (n,), and `probability` is that of the window's class. `station_class` is the
    class that is named after the channel's station, if there is one.
    """

    channel: str
    station_class: int | None
    starts: NDArray[np.datetime64]
    classes: Integers
    probability: Floats
    novelty: Floats
    novel: Mask

    @property
    def name(self) -> str:
        """The channel's code, as it is shown."""
        return channel_name(self.channel)

    @cached_property
    def usual(self) -> int | None:
        """The station's class, or else the commonest among windows that are not novel.

        It is None if 95% of the windows or more are novel.
        """
        if self.station_class is not None:
            return self.station_class
        not_novel = self.classes[~self.novel]
        return (
            int(np.bincount(not_novel).argmax()) if 20 * len(not_novel) > len(self.novel) else None
        )

    @cached_property
    def unusual(self) -> Mask:
        """Whether each window is novel, or not of the usual class."""
        return np.asarray(self.novel | (self.classes != self.usual))

    @cached_property
    def changes(self) -> list[Change]:
        """The lasting spells of unusual windows. One usual or missing window does not end one."""
        rows = np.flatnonzero(self.unusual)
        apart = np.diff(self.starts[rows]) > np.timedelta64(2 * STEP + 1, "s")
        return [
            Change(
                self.starts[spell[0]],
                self.starts[spell[-1]] + np.timedelta64(SECONDS, "s"),
                slice(spell[0], spell[-1] + 1),
            )
            for spell in np.split(rows, np.flatnonzero(apart) + 1)
            if len(spell) >= LASTING
        ]


@dataclass(frozen=True)
class NoiseResult:
    """Classified records, with a track for each channel.

    `names` are the model's classes. `places` go by station, and `read_stats` by channel.
    """

    names: tuple[str, ...]
    tracks: tuple[Track, ...]
    places: Mapping[str, StationPosition]
    read_stats: Mapping[str, ReadStats]

    @property
    def windows(self) -> int:
        """The number of windows in all channels."""
        return sum(len(track.starts) for track in self.tracks)

    @property
    def novel(self) -> int:
        """The number of novel windows."""
        return sum(int(track.novel.sum()) for track in self.tracks)

    @property
    def columns(self) -> tuple[tuple[str, type], ...]:
        """The name and type of each column of `table`."""
        return (*COLUMNS, ("longitude", float), ("latitude", float)) if self.places else COLUMNS

    @property
    def table(self) -> Table:
        """A row for each window, with its times as ISO text in UTC."""
        return Table(self.columns, [row for track in self.tracks for row in self.rows(track)])

    def rows(self, track: Track) -> Iterator[list[Cell]]:
        """Yield the rows of `table` for one channel."""
        station = station_code(track.channel)
        place = self.places.get(station, (None, None)) if self.places else ()
        for start, end, code, probability, novelty, novel in zip(
            _iso(track.starts),
            _iso(track.starts + np.timedelta64(SECONDS, "s")),
            track.classes.tolist(),
            track.probability.round(4).tolist(),
            track.novelty.round(4).tolist(),
            track.novel.astype(int).tolist(),
            strict=True,
        ):
            verdict = self.names[code], probability, novelty, novel
            yield [start, end, station, track.name, *verdict, *place]


def _iso(times: NDArray[np.datetime64]) -> list[str]:
    return list(np.datetime_as_string(times, "ms", "UTC").tolist())


def clock(time: np.datetime64) -> str:
    """Return a time as "2009-03-28 03:20:00"."""
    return str(time.astype("datetime64[s]")).replace("T", " ")
