"""One fit of the classifier's scores, for a given tuning. docs/reference/methods.md derives it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Integers, Mask
from ...features.labels import draw_balanced
from ...features.scaling import Scaling, reciprocal
from ...model.classifier import Likeness, Position, nearness
from ...prototypes import group_sums

# The constants were chosen on five surveys, where the error is flat over a factor of two or more
# in each. See benchmarks/outcrops.py.
# The scatter within classes is drawn this far towards a sphere.
_SHRINKAGE = 0.6
# The kernel's length, in root-mean-square distances between samples
_KERNEL_LENGTH = 2.0
# Of the spread of the outcrops: the reach of position
_REACH = 1.0
# Keeps landmarks that are alike from making the equations singular.
_JITTER = 1e-6


@dataclass(frozen=True)
class Tuning:
    """The choices that cross-validation makes.

    `noise` and `position` are variances, beside the 1 of the layers. Each statistic is weighted by
    its share of variance between classes to the power `relevance`, and by `breadth` for each step
    outwards from the cell itself. A step in depth counts as `stretch` steps across.
    """

    noise: float = 0.05
    relevance: float = 0.5
    breadth: float = 1.0
    position: float = 0.7
    stretch: float = 1.0


@dataclass(frozen=True)
class Sites:
    """The samples that are fitted, in random order.

    `statistics` is (statistics, sites), with no gaps. `rings` tells of each statistic how many
    steps outwards from the cell it is measured. `locations` has no rows where position is not
    used. `classes` counts from 0 up to `count`, and each of `groups` is held out whole. `weights`
    share one observation among the sites of a polygon or line.
    """

    statistics: Floats
    classes: Integers
    locations: Floats
    groups: Integers
    weights: Floats
    count: int
    rings: Integers
    layer_weights: Floats
    landmarks: int

    def take(self, chosen: Integers | Mask) -> Sites:
        """Return some of the sites."""
        names = ("statistics", "classes", "locations", "groups", "weights")
        return replace(self, **{name: getattr(self, name)[..., chosen] for name in names})


def position_reach(sites: Sites, tuning: Tuning) -> Floats:
    """Return the reach of position along each axis, in map units."""
    if not len(sites.locations):
        return np.empty(0)
    stretches = np.array([1, 1, tuning.stretch])[: len(sites.locations)]
    variances = np.cov(sites.locations, aweights=sites.weights, ddof=0).diagonal()
    return (_REACH * np.sqrt(2 * variances @ stretches**2) or 1.0) / stretches


def fit_scores(sites: Sites, tuning: Tuning, reach: Floats) -> tuple[Likeness, Position | None]:
    """Fit both parts of the scores together, by generalised least squares."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.spatial.distance import cdist

    scaling = _metric(sites, tuning)
    features = (scaling.matrix @ (sites.statistics - scaling.centre[:, None])).T
    chosen = draw_balanced(sites.classes, sites.landmarks)
    norms = np.square(features).sum(axis=1)
    squared = norms[:, None] + norms[chosen] - 2 * features @ features[chosen].T
    kernel = np.exp(-np.sqrt(squared.clip(0)))
    targets, both = _targets(sites), None
    if len(reach):
        places = sites.locations.T / reach
        residual = tuning.position * nearness(cdist(places, places))
        both = cho_factor(residual + np.diag(tuning.noise / sites.weights), check_finite=False)
        weighted = cho_solve(both, kernel, check_finite=False)
    else:
        weighted = kernel * (sites.weights / tuning.noise)[:, None]
    normal = weighted.T @ kernel + kernel[chosen] + _JITTER * np.eye(len(chosen))
    weights = np.linalg.solve(normal, weighted.T @ targets)
    likeness = Likeness(scaling, features[chosen], weights.T)
    if both is None:
        return likeness, None
    left = tuning.position * cho_solve(both, targets - kernel @ weights, check_finite=False)
    return likeness, Position(sites.locations, reach, left.T)


def _targets(sites: Sites) -> Floats:
    """Return (sites, classes) of centred indicators.

    How often a unit was visited says little of its area, so on a grid the rarer ones are raised.
    A table's rows are taken to be a fair sample.
    """
    targets = np.eye(sites.count)[sites.classes]
    if sites.rings.any() or len(sites.locations):
        sizes = np.bincount(sites.classes, sites.weights, sites.count)
        targets *= np.sqrt(sizes[sizes > 0].mean() * reciprocal(sizes))
    return targets - targets.mean(axis=1, keepdims=True)


def _metric(sites: Sites, tuning: Tuning) -> Scaling:
    """Return the scaling that stresses the statistics in which the classes differ, and partly
    spheres the scatter within them."""
    shares = sites.weights / sites.weights.sum()
    centre = (sites.statistics @ shares).astype(np.float32).astype(np.float64)
    scores = sites.statistics - centre[:, None]
    factors = reciprocal(np.sqrt(np.square(scores) @ shares)) * (np.ptp(scores, axis=1) > 1e-6)
    scores *= factors[:, None]
    sizes = np.bincount(sites.classes, shares, sites.count)
    means = group_sums(scores * shares, sites.classes, sites.count).T * reciprocal(sizes)
    between = np.square(means) @ sizes
    stress = (between + 1e-3) ** tuning.relevance * tuning.breadth**sites.rings
    scores, offsets = (
        stress[:, None] * part for part in (scores, scores - means[:, sites.classes])
    )
    variances, axes = np.linalg.eigh((offsets * shares) @ offsets.T)
    variances = (1 - _SHRINKAGE) * variances.clip(0) + _SHRINKAGE * variances.mean() + 1e-9
    sphering = np.sqrt(sites.layer_weights)[:, None] * (axes / np.sqrt(variances)) @ axes.T
    length = _KERNEL_LENGTH * np.sqrt(2 * (np.square(sphering @ scores) @ shares).sum())
    return Scaling(centre, sphering * (stress * factors) / (length or 1), np.eye(len(centre)))
