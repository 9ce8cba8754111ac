"""What a network is shown in training: classes in equal shares, and windows cut at random."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers


def balanced(classes: Integers, count: int, random: np.random.Generator) -> Integers:
    """`count` rows in random order, with each class as often as the others. Otherwise the length
    of a record would count as evidence for its class."""
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    share = -(-count // len(members))
    rows = np.concatenate([np.resize(random.permutation(each), share) for each in members])
    return random.permutation(rows)[:count]


def shifted(waves: Floats, length: int, random: np.random.Generator) -> Floats:
    """`length` samples of each window from a random start, wrapping round at the tapered ends,
    and with a random polarity."""
    count, whole = waves.shape
    columns = (random.integers(whole, size=(count, 1)) + np.arange(length)) % whole
    signs = random.choice(np.array([-1, 1], np.float32), (count, 1))
    return np.take_along_axis(waves, columns, axis=1) * signs
