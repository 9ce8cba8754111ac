"""LVQ's prototypes, the distance to them, and Kohonen's rules for moving them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..features.missing import number_missing_patterns
from ..features.scaling import Scaling, reciprocal

# OLVQ1's first and largest learning rate
FIRST_RATE = 0.3
# The relative width of the window around a boundary in which LVQ2.1 and LVQ3 act
_WINDOW = 0.3
# LVQ3's rate where both nearest prototypes are right, as a share of the usual rate
_EPSILON = 0.2

# Correlations are drawn toward zero by this much, and further when samples are few.
_SHRINKAGE = 0.1
# Of a layer's whole variance: a layer that is constant within classes must not count infinitely.
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class Codebook:
    """LVQ's prototypes while they are trained.

    `prototypes` is (prototypes, rows) of standard values; `rates` are OLVQ1's, one for each.
    Steps change both in place.
    """

    prototypes: Floats
    class_of: Integers
    rates: Floats

    def squared_distances(self, samples: Floats, precisions: Floats) -> Floats:
        """Return (samples, prototypes), from (samples, rows) and (samples or 1, rows, rows)."""
        offsets = np.where(np.isnan(samples), 0, samples)[:, None] - self.prototypes
        return np.einsum("spr,spr->sp", offsets @ precisions, offsets)

    def step(
        self, variant: str, samples: Floats, classes: Integers, squared: Floats, rate: float
    ) -> None:
        """Move the prototypes for a batch, by Eq. 3 of Das and Iyer (2009) or a variant.

        OLVQ1 goes by its own `rates` instead of `rate`.
        """
        if variant in ("lvq1", "olvq1"):
            winners = squared.argmin(axis=1)
            signs = np.where(self.class_of[winners] == classes, 1, -1)
            sizes = self.rates[winners] if variant == "olvq1" else rate
            self._move(winners, samples, signs * sizes)
            if variant == "olvq1":
                # α ← α / (1 ± α) adds ±1 to 1/α.
                inverse = 1 / self.rates + np.bincount(winners, signs, len(self.rates))
                self.rates[:] = 1 / inverse.clip(1 / FIRST_RATE)
            return
        pairs = np.argsort(squared, axis=1)[:, :2]
        near, far = np.take_along_axis(squared, pairs, axis=1).T
        right = self.class_of[pairs] == classes[:, None]
        within = near > far * ((1 - _WINDOW) / (1 + _WINDOW)) ** 2
        sizes = np.where(right, rate, -rate) * (within & (right.sum(axis=1) == 1))[:, None]
        if variant == "lvq3":
            sizes[right.all(axis=1)] = _EPSILON * rate
        self._move(pairs.ravel(), samples.repeat(2, axis=0), sizes.ravel())

    def _move(self, which: Integers, samples: Floats, sizes: Floats) -> None:
        offsets = np.where(np.isnan(samples), 0, samples - self.prototypes[which])
        # Samples that pull together must not carry a prototype past themselves.
        sizes = sizes / np.bincount(which, np.abs(sizes)).clip(1)[which]
        np.add.at(self.prototypes, which, sizes[:, None] * offsets)


@dataclass(frozen=True)
class Metric:
    """LVQ's measure of distance.

    Values less `centre`, times `factor`, are standard; a layer that does not vary has factor
    0. Distance is Mahalanobis's, by `correlation` among the standard values present.
    """

    centre: Floats
    factor: Floats
    correlation: Floats

    def standardise(self, values: Floats) -> Floats:
        """Convert (rows, samples) to (samples, rows) of standard values, NaN where unused."""
        return np.where(self.factor > 0, (values.T - self.centre) * self.factor, np.nan)

    def precisions(self, present: Mask) -> tuple[Floats, Integers]:
        """Return the inverse correlation for each pattern of present rows, and each sample's
        pattern.

        `present` is (samples, rows). An inverse is zero in the rows that its pattern lacks.
        """
        patterns, which = number_missing_patterns(present)
        pairs = patterns[:, :, None] & patterns[:, None, :]
        return np.linalg.inv(np.where(pairs, self.correlation, np.eye(len(pairs.T)))) * pairs, which

    @property
    def root(self) -> Floats:
        """The matrix from standard values to features."""
        variances, axes = np.linalg.eigh(self.correlation)
        return (axes / np.sqrt(variances)) @ axes.T

    @property
    def covariance(self) -> Floats:
        """The covariance that the metric spheres, in the units of the values."""
        spread = reciprocal(self.factor)
        return self.correlation * np.outer(spread, spread)

    def scaling(self, values: Floats) -> Scaling:
        """Return the metric as a `Scaling`, with the covariance of (rows, samples) of `values`."""
        centre = self.centre.astype(values.dtype).astype(np.float64)
        return Scaling(centre, self.root * self.factor, _covariance(values - centre[:, None]))


def fit_metric(values: Floats, classes: Integers, weights: Floats, kind: str) -> Metric:
    """Fit a "within" or "zscore" metric to (rows, samples) with gaps, and a weight per row."""
    values = values.astype(np.float64)
    centre = mean_present(values)
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    variance = mean_present((values - centre[:, None]) ** 2) * varies
    correlation = np.eye(len(values))
    if kind == "within":
        residuals = values.copy()
        for index in np.unique(classes):
            residuals[:, classes == index] -= mean_present(values[:, classes == index])[:, None]
        within = _covariance(residuals)
        within_variance = np.diag(within) * varies
        inverse = reciprocal(np.sqrt(within_variance))
        few = len(values) / (len(values) + len(classes) - len(np.unique(classes)))
        shrinkage = max(_SHRINKAGE, few)
        correlation = (1 - shrinkage) * within * np.outer(inverse, inverse)
        np.fill_diagonal(correlation, 1)
        variance = np.maximum(within_variance, max(_LEAST_VARIANCE, few**2) * variance)
    return Metric(centre, reciprocal(np.sqrt(variance)) * np.sqrt(weights), correlation)


def mean_present(values: Floats) -> Floats:
    """Return the mean of each row's values, ignoring NaN, or 0 if it has none."""
    return np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1).clip(1)


def _covariance(residuals: Floats) -> Floats:
    """Each pair of rows over the samples that have both, made positive semi-definite."""
    present, filled = np.isfinite(residuals).astype(float), np.nan_to_num(residuals)
    spread = np.sqrt(mean_present(residuals**2))
    filled = filled * reciprocal(spread)[:, None]
    squares = filled**2 @ present.T
    variances, axes = np.linalg.eigh(filled @ filled.T * reciprocal(np.sqrt(squares * squares.T)))
    correlation = (axes * variances.clip(0)) @ axes.T
    spread = spread * reciprocal(np.sqrt(np.diag(correlation)))
    return correlation * np.outer(spread, spread)
