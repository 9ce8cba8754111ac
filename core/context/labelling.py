"""A model with context, applied to a box of a grid and the halo around it."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Mask
from ..labelling import Informed, Labeller, features_of
from ..prototypes import lift
from ..sources.source import Block, Labels
from .context import Context
from .neighbours import around, posterior

# Classes × cells that are worked on at once. A strip is also at least this many halos wide.
_STRIP_VALUES = 1_200_000
_STRIP_HALOS = 4


def label_with_halo(labeller: Labeller, context: Context, block: Block) -> Labels:
    """Labels for the block without its halo. They do not depend on where the block ends."""
    shape, halo = block.mask.shape, context.reach(block.mask.ndim)
    rows = max(len(labeller.model.prototypes), len(block.values))
    width = max(_STRIP_VALUES // (rows * block.mask[..., 0].size), _STRIP_HALOS * halo)
    inner = shape[-1] - 2 * halo
    edges = np.linspace(0, inner, -(-inner // width) + 1).astype(int).tolist()
    strips = [
        _label(labeller, context, block.part((..., slice(start, stop + 2 * halo))))
        for start, stop in pairwise(edges)
    ]
    core = (..., *[slice(halo, -halo)] * len(shape))
    joined = {
        name: np.concatenate([getattr(strip, name)[core] for strip in strips], axis=-1)
        for name, values in vars(strips[0]).items()
        if values is not None
    }
    return Labels(**joined)


def _label(labeller: Labeller, context: Context, block: Block) -> Labels:
    if not block.mask.any():
        return labeller.label(block, Counter())
    model, shape = labeller.model, block.mask.shape
    values = model.transforms.apply(block.values.reshape(len(block.values), -1), block.locations)
    if not block.mask.all():
        values = np.where(block.mask.ravel(), values, np.nan)
    present = np.isfinite(values).any(axis=0).reshape(shape) if block.gaps else block.mask
    features = features_of(model, values, labeller.marginal)
    smoothed = context.smoothing.apply(features.reshape(-1, *shape), present)
    own, wide = lift(features), lift(smoothed.reshape(features.shape))
    costs = context.costs(model.prototypes, own, wide)
    for each, cells in labeller.groups(values) if block.gaps else ():
        if each.context and each is not model:
            costs[:, cells] = each.context.costs(each.prototypes, own[:, cells], wide[:, cells])
    beliefs = posterior(costs.reshape(-1, *shape), present, context.strength)
    informed = Informed(wide, beliefs.reshape(costs.shape), lambda sure: _evened(sure, present))
    return labeller.label(replace(block, mask=present), Counter(), informed)


def _evened(certainty: Floats, present: Mask) -> Floats:
    """The mean over each cell and those that touch it, or speckle would come back as opacity."""
    sums, counts = around(np.array([np.nan_to_num(certainty), present], np.float32))
    return sums / np.maximum(counts, 1)
