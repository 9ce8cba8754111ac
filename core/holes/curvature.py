"""The paths of surveyed holes, by minimum curvature: a circular arc from station to station."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers


def directions(azimuths: Floats, dips: Floats) -> Floats:
    """Return (3, n) unit vectors east, north and up, from degrees. Dips are positive down."""
    azimuths, dips = np.radians(azimuths), np.radians(dips)
    return np.array([np.sin(azimuths), np.cos(azimuths), -np.tan(dips)]) * np.cos(dips)


@dataclass(frozen=True)
class Stations:
    """Survey stations, in order of `holes` and then of `depths`. `directions` is (3, stations).

    A hole runs straight from its collar to its first station, and straight on from its last.
    """

    holes: Integers
    depths: Floats
    directions: Floats

    @classmethod
    def from_readings(cls, holes: Integers, depths: Floats, directions: Floats) -> Stations:
        """Return readings in any order as stations, with one more at each collar."""
        order = np.lexsort((depths, holes))
        first = np.unique(holes[order], return_index=True)[1]
        rows = np.insert(order, first, order[first])
        depths = np.insert(depths[order], first, 0)
        return cls(holes[rows], depths, directions[:, rows])

    @property
    def following(self) -> Integers:
        """The next station of each one's hole. The last is followed by itself."""
        return np.arange(len(self.holes)) + np.append(np.diff(self.holes) == 0, False)

    @property
    def doglegs(self) -> Floats:
        """The angle through which the hole turns from each station to the next, in radians."""
        chords = np.linalg.norm(self.directions[:, self.following] - self.directions, axis=0)
        return 2 * np.arcsin(np.minimum(chords / 2, 1))

    def offsets(self, holes: Integers, depths: Floats) -> Floats:
        """Return (3, n) east, north and up from the collar, at depths from 0 down these holes."""
        every = np.arange(len(self.holes))
        steps = self._along(every, self.depths[self.following] - self.depths)
        reached = np.cumsum(steps, axis=1) - steps
        reached -= reached[:, self.holes.searchsorted(self.holes)]
        # Complex numbers sort by their real part and then by the other: by hole, then by depth.
        above = (self.holes + 1j * self.depths).searchsorted(holes + 1j * depths, "right") - 1
        return reached[:, above] + self._along(above, depths - self.depths[above])

    def _along(self, stations: Integers, distances: Floats) -> Floats:
        """Return the offsets after so far along the arcs that start at those stations."""
        following = self.following[stations]
        lengths = self.depths[following] - self.depths[stations]
        shares = np.divide(distances, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
        start, end = self.directions[:, stations], self.directions[:, following]
        turns = self.doglegs[stations]
        # The chord of an arc points as the arc does half-way along.
        half = shares / 2
        chords = (1 - half) * _sinc((1 - half) * turns) * start + half * _sinc(half * turns) * end
        return distances * _sinc(half * turns) * chords / _sinc(turns).clip(1e-6)


def _sinc(angles: Floats) -> Floats:
    return np.sinc(angles / np.pi)
