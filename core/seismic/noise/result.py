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
    """One channel's windows in order of time: (n,) each. `probability` is that of the class.
    `own` is the class that is named after its station, if there is one."""

    channel: str
    own: int | None
    starts: NDArray[np.datetime64]
    classes: Integers
    probability: Floats
    novelty: Floats
    novel: Mask

    @property
    def name(self) -> str:
        return channel_name(self.channel)

    @cached_property
    def usual(self) -> int | None:
        """Its own class, or the commonest of the windows that are not novel, unless very few."""
        if self.own is not None:
            return self.own
        familiar = self.classes[~self.novel]
        return int(np.bincount(familiar).argmax()) if 20 * len(familiar) > len(self.novel) else None

    @cached_property
    def unusual(self) -> Mask:
        return np.asarray(self.novel | (self.classes != self.usual))

    @cached_property
    def changes(self) -> list[Change]:
        """One ordinary or missing window does not end a spell."""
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
    """`names` are the model's classes, and `places` go by station."""

    names: tuple[str, ...]
    tracks: tuple[Track, ...]
    places: Mapping[str, StationPosition]
    tallies: Mapping[str, ReadStats]

    @property
    def windows(self) -> int:
        return sum(len(each.starts) for each in self.tracks)

    @property
    def novel(self) -> int:
        return sum(int(each.novel.sum()) for each in self.tracks)

    @property
    def columns(self) -> tuple[tuple[str, type], ...]:
        return COLUMNS + (("longitude", float), ("latitude", float)) * bool(self.places)

    @property
    def table(self) -> Table:
        """A row for each window, with its times as ISO text in UTC."""
        return Table(self.columns, [row for track in self.tracks for row in self.rows(track)])

    def rows(self, track: Track) -> Iterator[list[Cell]]:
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
    return str(time.astype("datetime64[s]")).replace("T", " ")
