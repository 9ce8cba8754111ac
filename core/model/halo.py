"""Classifying the cells of a block together with their neighbours, which its halo holds."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..cells import Block, Labels
from ..prototypes import append_norms
from .measures import DISTANCE
from .model import Domains, Model
from .predict import Labeller, SpatialPosterior, scaled_features
from .spatial import SpatialContext, neighbourhood_sum, posterior

# Classes × cells that are worked on at once. A strip is also at least this many halos wide.
_STRIP_VALUES = 1_200_000
_STRIP_HALOS = 8


def label_with_halo(labeller: Labeller, block: Block) -> Labels:
    """Label a block, and return all but its halo. Labels do not depend on where it ends."""
    model, shape = labeller.model, block.mask.shape
    halo = model.halo(len(shape))
    if not halo:
        return labeller.label(block, Counter())
    rows = max(len(model.prototypes) if model.context or model.classifier else 1, len(block.values))
    # Every strip may ask for the locations, which are made for the whole block.
    block = replace(block, locations=cache(block.locations))
    width = max(_STRIP_VALUES // (rows * block.mask[..., 0].size), _STRIP_HALOS * halo)
    inner = shape[-1] - 2 * halo
    edges = np.linspace(0, inner, -(-inner // width) + 1).astype(int).tolist()
    strips = [
        _label_strip(labeller, block.part((..., slice(start, stop + 2 * halo))), halo)
        for start, stop in pairwise(edges)
    ]
    joined = {
        name: np.concatenate([strip.arrays[name] for strip in strips], axis=-1)
        for name in strips[0].arrays
    }
    return Labels.from_arrays(joined)


def _label_strip(labeller: Labeller, block: Block, halo: int) -> Labels:
    model, core = labeller.model, (slice(halo, -halo),) * block.mask.ndim
    if model.classifier:
        return labeller.label_by_classifier(model.classifier, block, halo, Counter())
    if model.domains and labeller.of_domains and block.mask[core].any():
        statistics = statistics_around(model, model.domains, block)
        return label_domains(labeller, labeller.of_domains, statistics, block.part(core))
    if model.context and block.mask[core].any():
        labels = _label_contacts(labeller, model.context, block)
        inside: tuple[Any, ...] = (..., *core)
        return Labels.from_arrays({name: array[inside] for name, array in labels.arrays.items()})
    return labeller.label(block.part(core), Counter())


def _transformed(model: Model, block: Block) -> Floats:
    """Return (rows, cells) of transformed values, NaN outside the block's mask."""
    values = model.transforms.apply(block.values.reshape(len(block.values), -1), block.locations)
    return values if block.mask.all() else np.where(block.mask.ravel(), values, np.nan)


def statistics_around(model: Model, domains: Domains, block: Block) -> Floats:
    """Return the statistics of the cells inside a block's halo. An empty cell has none."""
    values = model.transforms.clip_spikes(_transformed(model, block)).reshape(-1, *block.mask.shape)
    statistics = domains.neighbourhood.statistics(values)
    inside = slice(domains.neighbourhood.reach, -domains.neighbourhood.reach)
    statistics[:, np.isnan(values[:, inside, inside]).all(axis=0)] = np.nan
    return statistics


def label_domains(
    labeller: Labeller, of_domains: Labeller, statistics: Floats, core: Block
) -> Labels:
    """Classify cells by the ground around them. The distance stays that of their own values."""
    missing = np.isnan(statistics)
    present = ~missing.all(axis=0)
    gaps = bool((missing.any(axis=0) & present).any())
    around = replace(core, values=statistics, mask=present, gaps=gaps)
    labels = of_domains.label(around, Counter())
    if DISTANCE.name not in labeller.wanted:
        return labels
    distance = labeller.label(core, Counter()).measures[DISTANCE.name]
    return replace(labels, measures={**labels.measures, DISTANCE.name: distance})


def _label_contacts(labeller: Labeller, context: SpatialContext, block: Block) -> Labels:
    """Classify cells by their own values, weighed with the classes of those that touch them."""
    model, shape = labeller.model, block.mask.shape
    values = _transformed(model, block)
    present = np.isfinite(values).any(axis=0).reshape(shape) if block.gaps else block.mask
    features = scaled_features(model, values, labeller.marginal)
    smoothed = context.smoothing.apply(features.reshape(-1, *shape), present)
    raw, averaged = append_norms(features), append_norms(smoothed.reshape(features.shape))
    costs = context.costs(model.prototypes, raw, averaged)
    for group_model, cells in labeller.groups(values) if block.gaps else ():
        if group_model.context and group_model is not model:
            costs[:, cells] = group_model.context.costs(
                group_model.prototypes, raw[:, cells], averaged[:, cells]
            )
    posteriors = posterior(costs.reshape(-1, *shape), present, context.strength)
    spatial = SpatialPosterior(
        averaged, posteriors.reshape(costs.shape), lambda certainty: _local_mean(certainty, present)
    )
    return labeller.label(replace(block, mask=present), Counter(), spatial)


def _local_mean(certainty: Floats, present: Mask) -> Floats:
    """Return the mean over each cell and those that touch it, or speckle would come back as
    opacity."""
    sums, counts = neighbourhood_sum(np.array([np.nan_to_num(certainty), present], np.float32))
    return sums / np.maximum(counts, 1)
