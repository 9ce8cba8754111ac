"""Characters: the classes that accept a sample, and how clearly the nearest one wins.

A combination is one number: 0 for an unclassified sample, or else 1 plus 2^c for each class c,
counted from 0, that accepts it. So 1 is "none".
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Integers

# A combination of this many classes still fits in a 32-bit band.
MAX_RASTER_CLASSES = 31


@dataclass(frozen=True)
class Characters:
    """The rule by which each LVQ class accepts a sample.

    `reaches` and `limits` have one value for each class. A class accepts a sample if its squared
    distance per value is within the class's reach, and if the class is either the nearest or has a
    misfit (see `misfits`) within its limit.

    `covariance` is what the scaling spheres, for measuring samples that lack some values.
    """

    limits: Floats
    reaches: Floats
    covariance: Floats

    @property
    def code_type(self) -> np.dtype[Any]:
        """The smallest integer type that holds every combination."""
        return np.min_scalar_type(2 ** len(self.limits))

    def codes(self, squared: Floats, used: int) -> Integers:
        """Return each sample's combination, from (classes, samples) of squared distances.

        Each distance was measured over `used` values.
        """
        bits = np.array([2**index for index in range(len(self.limits))], self.code_type)
        per_value = squared / used
        accepted = (per_value == per_value.min(axis=0)) | (
            misfits(per_value) <= self.limits[:, None]
        )
        accepted &= per_value <= self.reaches[:, None]
        return (accepted * bits[:, None]).sum(axis=0, dtype=self.code_type, initial=1)


def min_by_class(table: Floats, class_of: Integers, count: int) -> Floats:
    """Reduce (prototypes, samples) to (classes, samples): each class's least, or infinity."""
    # Whole rows are compared several times faster than short columns, even counting the copy.
    table = np.ascontiguousarray(table)
    least = np.empty((count, table.shape[1]), table.dtype)
    for index, row in enumerate(least):
        table[class_of == index].min(axis=0, initial=np.inf, out=row)
    return least


def misfits(squared: Floats) -> Floats:
    """Multiply (classes, samples) of squared distances by their ratio to the sample's least.

    By distance alone, a broad class would accept most of the typical samples of its neighbours.
    """
    result = squared.astype(np.float64)
    least = result.clip(1e-12, out=result).min(axis=0)
    result *= result
    result /= least
    return result


def confidence(squared: Floats) -> Floats:
    """Return (b − a) / (b + a), for the squared distances a and b to the two nearest classes."""
    # A pass for each class is several times quicker than a partition of each sample's column.
    first, second = squared[0], np.full_like(squared[0], np.inf)
    for row in squared[1:]:
        first, second = np.minimum(first, row), np.fmin(second, np.maximum(first, row))
    first, second = first.clip(0), second.clip(0)
    return (second - first) / (second + first).clip(1e-30)


def classes_in(code: int) -> list[int]:
    """Return the classes, counted from 0, that a combination holds."""
    return [index for index in range(code.bit_length()) if (code - 1) >> index & 1]
