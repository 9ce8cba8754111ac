"""Labelled windows to learn from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..errors import InputError
from .band import check_windows

MAX_CLASSES = 200
MAX_SOURCES = 1000
_FEWEST = 5


@dataclass(frozen=True)
class Examples:
    """`samples` are (n, 2400) at 100 Hz, and the other arrays (n,). `classes` index `names`.
    `stations` are text, the same for all the channels of a site. `starts` are datetime64, and
    `rates` are the records' own sampling rates in Hz."""

    samples: Floats
    classes: Integers
    names: tuple[str, ...]
    stations: NDArray[Any]
    starts: NDArray[np.datetime64]
    rates: Floats

    @property
    def sites(self) -> Integers:
        """Each window's station, as a number from 0."""
        return np.unique(self.stations, return_inverse=True)[1]

    @property
    def sources(self) -> Integers:
        """Each window's pair of class and station, as a number from 0."""
        return np.unique(self.sites * len(self.names) + self.classes, return_inverse=True)[1]

    @property
    def seconds(self) -> Floats:
        """Each window's start, after the earliest."""
        return np.asarray((self.starts - self.starts.min()) / np.timedelta64(1, "s"))

    def check(self) -> None:
        """Raise `InputError` unless a network can be trained on these."""
        if not 2 <= len(self.names) <= MAX_CLASSES:
            raise InputError(
                f"A fingerprint needs from 2 to {MAX_CLASSES} classes, and the records have "
                f"{len(self.names)}. Label them by volcano or by station."
            )
        check_windows(self.samples)
        counts = np.bincount(self.classes, minlength=len(self.names))
        if counts.min() < _FEWEST:
            raise InputError(
                f'The class "{self.names[counts.argmin()]}" has {counts.min()} usable windows, '
                f"and needs at least {_FEWEST}. Add records of it, or leave it out."
            )
        if self.sources.max() >= MAX_SOURCES:
            raise InputError(f"There are over {MAX_SOURCES:,} stations. Train on fewer.")
