"""The fine scale: each cell's odds, updated from those of the cells that touch it.

It is a Potts prior solved by mean field, except that support grows as a power of the neighbours'
share instead of exponentially. So two neighbours along a dyke count for nearly as much as six in
its host, while a cell with none loses heavily.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Mask

# By the number of axes. Each reaches one cell further.
UPDATES = {2: 5, 3: 3}
# The share of its neighbours that a class is always granted, so that strong evidence stands alone
_GRANTED = 0.06
_POWER = 4
# Keeps odds within float32, and clear of its slow subnormal numbers.
_LEAST_LOG = -40.0


def posterior(costs: Floats, present: Mask, strength: float, updates: int = 0) -> Floats:
    """(classes, *shape) of probabilities, from costs of −2 log likelihood; 0 where no cell is."""
    likelihood = costs.min(axis=0) - costs
    likelihood *= 0.5
    np.exp(likelihood.clip(_LEAST_LOG, out=likelihood), out=likelihood)
    likelihood *= present
    beliefs = _normalised(likelihood.copy())
    # A missing neighbour has no vote, and the share is taken of those that are there.
    voters = around(present[None].astype(np.float32))[0] - present
    weight = 1 / np.maximum(voters, 1)
    for _ in range(updates or UPDATES[present.ndim]):
        for own, evidence in zip(beliefs, likelihood, strict=True):
            support = around(own[None])[0]
            support -= own
            support *= weight
            support += _GRANTED
            if strength == 1:
                support *= support
                support *= support
            else:
                support **= _POWER * strength
            np.multiply(support, evidence, out=own)
        _normalised(beliefs)
    return beliefs


def around(values: Floats) -> Floats:
    """(layers, *shape): the sum of each cell and those that touch it."""
    for axis in range(1, values.ndim):
        sums = values.copy()
        target, source = np.moveaxis(sums, axis, 0), np.moveaxis(values, axis, 0)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
        values = sums
    return values


def _normalised(odds: Floats) -> Floats:
    odds *= 1 / np.maximum(odds.sum(axis=0), 1e-30)
    return odds
