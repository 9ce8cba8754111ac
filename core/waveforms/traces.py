"""Stretches of evenly spaced samples. Times are whole nanoseconds since 1970, in UTC."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..formats.text import one_line

SECOND = 10**9


@dataclass(frozen=True)
class Trace:
    """`channel` is NET.STA.LOC.CHA, and `rate` is in Hz."""

    channel: str
    rate: float
    start: int
    samples: NDArray[Any]

    def time(self, sample: int) -> int:
        return self.start + round(sample * SECOND / self.rate)


@dataclass(frozen=True)
class Holding:
    """What a file holds of one channel. `place` is longitude and latitude, from a SAC header.
    `block` is the offset and size of the bytes that hold it."""

    path: Path
    format: str
    channel: str
    rate: float
    start: int
    end: int
    place: tuple[float, float] | None = None
    block: tuple[int, int] = (0, -1)

    @property
    def station(self) -> str:
        return station_of(self.channel)


def channel_of_file(path: Path) -> str:
    """For a record that names no station."""
    return f".{one_line(path.stem).replace('.', '_')}.."


def channel_name(channel: str) -> str:
    """The code, without the dots of any parts that are missing at its ends."""
    return channel.strip(".")


def station_of(channel: str) -> str:
    """NET.STA, or STA where there is no network."""
    return channel.rsplit(".", 2)[0].removeprefix(".")
