"""How unlike every training source a window sounds.

A network must choose a class, and is often surest far from what it has seen. So novelty is measured
apart from it, as the Mahalanobis distance of the spectrum's shape from the nearest source's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from .examples import Examples
from .folds import time_folds
from .spectra import STEP, decibels

FALSE_ALARMS = 0.03
_BANDS = 80
_LOWEST = 0.5
_FOLDS = 5
# In a source's covariance, that of all sources counts as this many windows.
_PRIOR = 20


@dataclass(frozen=True)
class Familiar:
    """For each source, a class at a station: the `centres` (sources, bands) of its levels in dB,
    and `whiteners` (sources, bands, bands), which scale offsets so that 1 is the threshold."""

    centres: Floats
    whiteners: Floats

    def novelty(self, levels: Floats) -> Floats:
        nearest = np.full(len(levels), np.inf)
        for centre, whitener in zip(self.centres, self.whiteners, strict=True):
            nearest = np.minimum(nearest, np.linalg.norm((levels - centre) @ whitener, axis=1))
        return nearest


def band_edges(band: float) -> Integers:
    """In steps of the spectrum, evenly spaced in the square root of frequency."""
    edges = np.linspace(np.sqrt(_LOWEST / STEP), np.sqrt(band / STEP), _BANDS + 1) ** 2
    return np.unique(edges.round().astype(np.intp))


def levels_of(densities: Floats) -> Floats:
    """(n, bands) in dB about each window's mean level."""
    edges = band_edges(densities.shape[1] * STEP)
    levels = decibels(np.add.reduceat(densities, edges[:-1], axis=1, dtype=float) / np.diff(edges))
    return np.asarray(levels - levels.mean(axis=1, keepdims=True))


def learn_familiar(levels: Floats, examples: Examples, feedback: Feedback) -> Familiar:
    """The threshold is set on held-out time blocks, since a window lies closer to a fit that has
    seen it than later ones will."""
    sources = examples.sources
    familiar = _fit(levels, sources)
    held = []
    for fold in time_folds(examples, sources, _FOLDS):
        feedback.check()
        if fold.seen.any():
            held.append(_fit(levels[fold.seen], sources[fold.seen]).novelty(levels[fold.held]))
    distances = np.concatenate(held) if held else familiar.novelty(levels)
    threshold = max(float(np.quantile(distances, 1 - FALSE_ALARMS, method="higher")), 1.0)
    return replace(familiar, whiteners=familiar.whiteners / threshold)


def _fit(levels: Floats, sources: Integers) -> Familiar:
    groups = [levels[sources == each] for each in np.unique(sources)]
    centres = np.array([each.mean(axis=0) for each in groups])
    offsets = [each - centre for each, centre in zip(groups, centres, strict=True)]
    scatters = np.array([each.T @ each for each in offsets])
    pooled = scatters.sum(axis=0) / len(levels)
    sizes = np.array([len(each) for each in groups])[:, None, None]
    # Levels sum to 0, so without a floor (in dB squared) no covariance could be inverted.
    covariances = (scatters + _PRIOR * pooled) / (sizes + _PRIOR) + 0.1 * np.eye(len(pooled))
    return Familiar(centres, np.linalg.cholesky(np.linalg.inv(covariances)))
