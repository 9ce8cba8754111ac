"""Centred log-ratios of compositions that may lack some parts.

The parts that a cell has give the ratios among themselves, but not the geometric mean of all the
parts. So their log-ratios are known only up to a shift that they share. It is estimated here, and
`gaps.marginal` measures such a cell in a way that does not depend on it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats

_ROUNDS = 20


def centred_log_ratios(logs: Floats, typical: Sequence[float]) -> Floats:
    """From (parts, cells) of logarithms. A missing part stays NaN, and the others are centred as
    if it stood in its `typical` ratio to them. A part that is alone has no ratio, so it is NaN."""
    ratios = logs - logs.mean(axis=0)
    if len(typical):
        present = np.isfinite(logs).sum(axis=0)
        partial = np.flatnonzero((present > 1) & (present < len(logs)))
        some = logs[:, partial]
        ratios[:, partial] = some - np.nanmean(some - np.array(typical)[:, None], axis=0)
    return ratios


def typical_log_ratios(logs: Floats) -> Floats:
    """Each part's mean centred log-ratio, from (parts, cells) of which none need be complete."""
    typical = np.zeros(len(logs))
    for _ in range(1 if np.isfinite(logs).all() else _ROUNDS):
        ratios = centred_log_ratios(logs, typical.tolist())
        typical = np.nansum(ratios, axis=1) / np.isfinite(ratios).sum(axis=1).clip(1)
        typical -= typical.mean()
    return typical
