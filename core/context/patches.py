"""Patches of a grid to fit context on, laid side by side with an empty line between them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..feedback import Feedback
from ..labelling import features_of
from ..model import Model
from ..sources.source import Sample, grown
from ..threads import Workers

# By the number of axes
_SIDES = {2: 24, 3: 10}
_CELLS = 100_000
_MOST_VALUES = 3_000_000


@dataclass(frozen=True)
class Patches:
    """Transformed `values` and `features` are (rows, *shape), with margins.

    `weights` has the shape, and is 0 in the margins and wherever no cell is `present`.
    """

    values: Floats
    features: Floats
    present: Mask
    weights: Floats
    side: int
    margin: int

    def cores(self, array: np.ndarray) -> np.ndarray:
        """An array that ends in the patches' shape, without their margins."""
        axes, width = self.present.ndim, self.side + 2 * self.margin + 1
        lead = array.shape[:-axes]
        apart = array.reshape(*lead, -1, width, *array.shape[1 - axes :])
        core = slice(self.margin, self.margin + self.side)
        # The line after each core keeps it from the next, as its weight is 0.
        box: tuple[Any, ...] = (..., slice(core.start, core.stop + 1), *[core] * (axes - 1))
        kept = apart[box]
        return kept.reshape(*lead, -1, *kept.shape[1 - axes :])


def draw_patches(
    sample: Sample,
    classes: Integers,
    model: Model,
    margin: int,
    workers: Workers,
    feedback: Feedback,
) -> Patches:
    """The squares of a fixed lattice that hold the first sampled cells, and each class's first."""
    axes = len(sample.cells)
    side = _SIDES[axes]
    cells = min(_CELLS, _MOST_VALUES // max(len(model.classes), len(model.layers)))
    squares, first = np.unique(sample.cells // side, axis=1, return_index=True)
    count = cells // side**axes
    whole = len(first) <= count
    if not whole:
        chosen = np.append(np.sort(first)[:count], np.unique(classes, return_index=True)[1])
        squares = np.unique(sample.cells[:, chosen] // side, axis=1)

    def read(square: Integers) -> list[np.ndarray]:
        box = tuple(slice(at * side, (at + 1) * side) for at in square.tolist())
        block = sample.read(grown(box, margin))
        weights, core = np.zeros(block.mask.shape), (slice(margin, margin + side),) * axes
        weights[core] = (np.nan_to_num(block.sizes, nan=1) * block.mask)[core]
        if not whole:  # the patch was drawn in proportion to its size already
            weights /= weights[weights > 0].mean()
        values = model.transforms.apply(
            block.values.reshape(len(block.values), -1), block.locations
        )
        line = [(0, 0), (0, 1), *[(0, 0)] * (axes - 1)]
        parts = values.reshape(-1, *block.mask.shape), block.mask[None], weights[None]
        return [np.pad(part, line) for part in parts]

    parts = zip(*workers.map(read, list(squares.T), feedback), strict=True)
    values, present, weights = (np.concatenate(each, axis=1) for each in parts)
    flat = np.where(present, values, np.nan).reshape(len(values), -1)
    features = features_of(model, flat).reshape(values.shape)
    present = present[0] & np.isfinite(flat).any(axis=0).reshape(present.shape[1:])
    values = model.transforms.tame(flat).reshape(values.shape)
    return Patches(values, features, present, weights[0] * present, side, margin)
