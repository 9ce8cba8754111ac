"""Correlations between the transformed layers, and their principal components."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

_CELLS = 20_000
_CELLS_PER_LAYER = 3


@dataclass(frozen=True)
class Components:
    """`loadings` is (layers, components): the correlation of each with each. `scores` is
    (up to 3 components, cells), and `shares` each component's part of the variance. `joint` is
    the correlation over the cells that have every layer, or None if they are too few."""

    correlation: Floats
    shares: Floats
    loadings: Floats
    scores: Floats
    joint: Floats | None

    @property
    def cos2(self) -> Floats:
        """The share of each layer's variance that the first two components hold."""
        return np.square(self.loadings[:, :2]).sum(axis=1).clip(0, 1)

    @property
    def predictable(self) -> Floats:
        """R² of each layer's regression on all the others, or NaN. Pairs that were correlated over
        different cells need not fit together, and would make every layer seem predictable."""
        if self.joint is None:
            return np.full(len(self.correlation), np.nan)
        variances, axes = np.linalg.eigh(self.joint)
        return (1 - 1 / (np.square(axes) / variances.clip(1e-9)).sum(axis=1)).clip(0, 1)

    def title(self, index: int) -> str:
        return f"PC{index + 1} ({self.shares[index]:.0%})"


def principal_components(values: Floats) -> Components:
    """Of (layers, cells) with NaN gaps. Each pair is correlated over the cells that have both,
    and in the scores a gap counts as the layer's mean. A constant correlates with nothing."""
    values = values[:, :_CELLS].astype(np.float64)
    present = np.isfinite(values)
    counts = present.sum(axis=1, keepdims=True).clip(1)
    mean = np.where(present, values, 0).sum(axis=1, keepdims=True) / counts
    scores = np.where(present, values - mean, 0)
    spread = np.sqrt(np.square(scores).sum(axis=1, keepdims=True) / counts)
    varies = spread > 1e-12 * np.abs(mean)
    scores = np.divide(scores, spread, out=np.zeros_like(scores), where=varies)

    both = present.astype(np.float64)
    pairs = (both @ both.T).clip(1)
    means = scores @ both.T / pairs
    spreads = np.sqrt((np.square(scores) @ both.T / pairs - means**2).clip(0))
    covariance = scores @ scores.T / pairs - means * means.T
    correlation = (covariance / (spreads * spreads.T).clip(1e-9)).clip(-1, 1)
    np.fill_diagonal(correlation, varies.ravel())

    variances, axes = np.linalg.eigh(correlation)
    variances, axes = variances[::-1].clip(0), axes[:, ::-1]
    axes = axes * np.where(axes.sum(axis=0) < 0, -1, 1)
    shares = variances / (variances.sum() or 1)
    whole, joint = present.all(axis=0), None
    if np.count_nonzero(whole) >= _CELLS_PER_LAYER * len(values):
        joint = correlation if whole.all() else principal_components(values[:, whole]).correlation
    return Components(correlation, shares, axes * np.sqrt(variances), axes[:, :3].T @ scores, joint)
