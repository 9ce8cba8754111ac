"""Which layers could be left out, and which others would stand in for them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask

# A layer adds little from this |r| with another, or this R² from all the others.
REDUNDANT_R = 0.9
REDUNDANT_R2 = 0.95
# Lets the correlations of exact copies be inverted.
_RIDGE = 1e-6
_MOST_STAND_INS = 8
# What a further stand-in must add to R², once they explain as much as a near copy would
_LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Group:
    """Layers by index. The `kept` explain at least that share of each `spare` one's variance."""

    kept: tuple[int, ...]
    spare: tuple[int, ...]
    explained: float


def redundant_groups(likeness: Floats, joint: Floats | None) -> list[Group]:
    """Return the groups of layers that repeat each other.

    `likeness` is the |r| of each layer (row) with each other that could replace it.
    `joint` is the correlation over the cells that have every layer. Without it only pairs count.
    """
    kept = _layers_to_keep(likeness, joint)
    spare_of = defaultdict(list)
    for layer in np.flatnonzero(~kept).tolist():
        to_kept = likeness[layer] * kept
        stand_ins: tuple[int, ...] = (int(to_kept.argmax()),)
        explained = float(to_kept.max() ** 2)
        if joint is not None:
            stand_ins, explained = _stand_ins(layer, kept, joint)
        elif to_kept.max() < REDUNDANT_R:  # its near copy was left out too
            continue
        spare_of[stand_ins].append((layer, explained))
    return [
        Group(stand_ins, tuple(layer for layer, _ in spare), min(share for _, share in spare))
        for stand_ins, spare in sorted(spare_of.items())
    ]


def _layers_to_keep(likeness: Floats, joint: Floats | None) -> Mask:
    """Drop the most predictable layer and look again, since all of a group predict each other."""
    count = len(likeness)
    precision = np.eye(count)
    if joint is not None:
        varies = np.diag(joint) > 0
        precision = np.linalg.inv(joint + np.diag(np.where(varies, _RIDGE, 1)))
    kept = np.ones(count, bool)
    while True:
        r2 = 1 - 1 / np.diag(precision).clip(1)
        closest = likeness[:, kept].max(axis=1)
        spare = np.flatnonzero(kept & ((closest >= REDUNDANT_R) | (r2 >= REDUNDANT_R2)))
        if not len(spare):
            return kept
        # In an exact sum all are predictable alike, and the total is the one most like the rest.
        ties = likeness[:, kept].sum(axis=1).round(1)
        layer = max(spare, key=lambda index: (r2[index].round(3), ties[index], index))
        kept[layer] = False
        precision -= np.outer(precision[layer], precision[layer]) / precision[layer, layer]


def _stand_ins(layer: int, kept: Mask, joint: Floats) -> tuple[tuple[int, ...], float]:
    """Return a few kept layers that predict this one, chosen one by one, and their R²."""
    residual, chosen = joint.copy(), list[int]()
    while 1 - residual[layer, layer] < REDUNDANT_R2 and len(chosen) < _MOST_STAND_INS:
        gains = kept * np.square(residual[layer]) / np.diag(residual).clip(_RIDGE)
        best = int(gains.argmax())
        if 1 - residual[layer, layer] >= REDUNDANT_R**2 and gains[best] < _LEAST_GAIN:
            break
        chosen.append(best)
        residual -= np.outer(residual[best], residual[best]) / max(residual[best, best], _RIDGE)
    return tuple(sorted(chosen)), float(1 - residual[layer, layer])
