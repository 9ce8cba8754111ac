"""Gaussian components around a model's prototypes, and the class probabilities that costs imply."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers
from ..features.scaling import reciprocal
from ..prototypes import argmin_rows, chunks, nearest

# A cost that no class can win with, and that float32 can still add to.
IMPOSSIBLE = 1e30
# Added to every variance: no class is thinner than 2% of the data's standard deviation.
THINNEST = 4e-4
# A principal variance of standard scores below this is only rounding.
_ROUNDING = 1e-9


def whitening(covariance: Floats) -> Floats:
    """Return the (rank, features) map to unit covariance, without directions of no variance."""
    inverse = reciprocal(np.sqrt(np.diag(covariance).clip(0)))
    variances, axes = np.linalg.eigh(covariance * np.outer(inverse, inverse))
    keep = variances > _ROUNDING
    return (axes[:, keep] / np.sqrt(variances[keep])).T * inverse


def shrink_covariances(
    scatters: Floats, sizes: Floats | Integers, prior_scatter: Floats, prior_size: int
) -> Floats:
    """Return the classes' covariances, as if each also had `prior_size` cells of `prior_scatter`.

    `scatters` is (classes, features, features) of sums of squares, and `sizes` is (classes, 1, 1).
    """
    return (scatters + prior_scatter) / (sizes + prior_size)


@dataclass(frozen=True)
class Mixture:
    """The shapes and weights of Gaussian components.

    `covariances` is (components, features, features) and `weights` is (components,).

    The means are the model's prototypes. Directions in which no component varies, as sphering
    leaves them, are ignored; in the others every covariance must be positive definite.
    """

    covariances: Floats
    weights: Floats

    @cached_property
    def _factors(self) -> Floats:
        basis = whitening(self.covariances.mean(axis=0))
        return np.linalg.cholesky(basis @ self.covariances @ basis.T)

    @cached_property
    def offsets(self) -> Floats:
        """(components,): the cost at each one's own mean. The least is 0."""
        logs = np.log(np.diagonal(self._factors, axis1=1, axis2=2)).sum(axis=1)
        offsets = 2 * (logs - np.log(self.weights))
        return (offsets - offsets.min()).astype(np.float32)

    def is_sound(self) -> bool:
        """Return whether the covariances are symmetric, and positive definite where any varies."""
        shapes = self.covariances
        slack = 1e-6 * np.abs(shapes).max()
        if np.abs(shapes - shapes.swapaxes(1, 2)).max() > slack:
            return False
        try:
            return bool(self._factors.size and np.linalg.eigvalsh(shapes).min() >= -slack)
        except np.linalg.LinAlgError:
            return False

    def rows(self, means: Floats) -> Floats:
        """Return (components, rank, features + 2), from augmented cells to standard scores."""
        whiten = np.linalg.inv(self._factors) @ whitening(self.covariances.mean(axis=0))
        shift = -whiten @ means[:, :, None]
        return np.concatenate([whiten, np.zeros_like(shift), shift], axis=2).astype(np.float32)

    def costs(self, rows: Floats, augmented: Floats) -> Floats:
        """Return (components, cells) of −2 log(weight × density), up to a constant."""
        table = squared_mahalanobis(rows, augmented)
        table += self.offsets[:, None]
        return table

    def project(self, projection: Floats, noise: Floats) -> Mixture:
        """Return the mixture of projection @ features, plus independent noise of that
        covariance."""
        return Mixture(projection @ self.covariances @ projection.T + noise, self.weights)


def assign_components(means: Floats, mixture: Mixture | None, augmented: Floats) -> Integers:
    """Return each augmented cell's likeliest component or, with no mixture, its nearest mean."""
    if not mixture:
        return nearest(means, augmented)
    rows, runs = mixture.rows(means), chunks(augmented.shape[1], len(means))
    return np.concatenate([argmin_rows(mixture.costs(rows, augmented[:, run])) for run in runs])


def squared_mahalanobis(rows: Floats, augmented: Floats) -> Floats:
    """Return (components, cells) of squared distances. `rows` is from `Mixture.rows`."""
    count, rank, width = rows.shape
    table = np.empty((count, augmented.shape[1]), np.float32)
    # Short runs keep the scores in cache.
    step = max(64, 120_000 // max(count * rank, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, augmented.shape[1], step):
            cells = augmented[:, start : start + step]
            scores = (rows.reshape(-1, width) @ cells).reshape(count, rank, cells.shape[1])
            np.einsum("krc,krc->kc", scores, scores, out=table[:, start : start + step])
    return np.fmin(table, IMPOSSIBLE, out=table)


def probabilities(costs: Floats) -> Floats:
    """Return (classes, cells) summing to 1, from −2 log probabilities up to a constant."""
    odds = costs.min(axis=0) - costs
    odds *= 0.5
    # Smaller numbers would be subnormal, which is slow.
    np.exp(np.maximum(odds, -60, out=odds), out=odds)
    odds /= odds.sum(axis=0)
    return odds


def entropy(shares: Floats) -> Floats:
    """Return the entropy of (classes, cells) of probabilities, from 0 (certain) to 1 (all
    equal)."""
    nats = -np.einsum("kc,kc->c", shares, np.log(shares))
    return (nats / np.float32(np.log(max(len(shares), 2)))).clip(0, 1)


def margin(shares: Floats, classes: Integers) -> Floats:
    """Return the probability of each cell's class, counted from 0, less that of its strongest
    rival."""
    rivals = shares.copy()
    places = classes * shares.shape[1] + np.arange(shares.shape[1])
    assigned = rivals.take(places)
    rivals.put(places, 0)
    return assigned - rivals.max(axis=0)
