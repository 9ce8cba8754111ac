"""What a network is shown in training: classes in equal shares, and each window varied at random
in ways that do not change its source."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers

_RIPPLES = 8
_DB_PER_NEPER = 20 / np.log(10)


@dataclass(frozen=True)
class Lessons:
    """`waves` are band-limited windows, and every class from 0 up has some. `site_effect` is how
    much the spectra of one class's stations differ, in dB."""

    waves: Floats
    classes: Integers
    site_effect: float

    def balanced(self, count: int, random: np.random.Generator) -> Integers:
        """`count` rows drawn at random, with each class as often as the others. Otherwise the
        length of a record would count as evidence for its class."""
        members, sizes = self._members
        picked = np.resize(random.permutation(len(sizes)), count)
        return members[(sizes.cumsum() - sizes)[picked] + random.integers(sizes[picked])]

    @cached_property
    def _members(self) -> tuple[Integers, Integers]:
        """The rows in order of class, and each class's number of them."""
        return np.argsort(self.classes, kind="stable"), np.bincount(self.classes)

    def varied(self, rows: Integers, rng: np.random.Generator) -> Floats:
        """These windows as another station might have recorded them: from another start, wrapping
        round at the tapered ends, with either polarity, and through a smooth random filter."""
        from scipy import fft

        length = self.waves.shape[1]
        waves = np.array([np.roll(self.waves[row], rng.integers(length)) for row in rows])
        waves *= rng.choice(np.array([-1, 1], np.float32), (len(rows), 1))
        if not self.site_effect:
            return waves
        orders = np.arange(1, _RIPPLES + 1)[:, None]
        axis = np.sqrt(np.linspace(0, 1, length // 2 + 1))
        ripples = np.cos(np.pi * orders * axis) / np.sqrt(orders)
        ripples *= self.site_effect / _DB_PER_NEPER / np.sqrt((ripples**2).sum(axis=0).mean())
        gains = np.exp(rng.standard_normal((len(rows), _RIPPLES)) @ ripples, dtype=np.float32)
        waves = fft.irfft(fft.rfft(waves) * gains)
        return np.asarray(waves / waves.std(axis=1, keepdims=True).clip(1e-20))


def site_effect(levels: Floats, classes: Integers, sources: Integers) -> float:
    """The standard deviation of the stations' mean `levels` (n, bands) about their class's, in dB.
    It is 0 where each class is one station, whose site effect is then the thing to learn."""
    numbers, firsts = np.unique(sources, return_index=True)
    means = np.array([levels[sources == each].mean(axis=0) for each in numbers])
    groups = [means[classes[firsts] == each] for each in np.unique(classes)]
    squares = sum(len(each) * each.var(axis=0).mean() for each in groups)
    return float(np.sqrt(squares / max(len(means) - len(groups), 1)))
