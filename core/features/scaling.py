"""Scaling: the linear map from layer values to the features in which distance is measured."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from .structure import sphered_variance
from .training import Training

SCALINGS = {
    "sphere": "Sphere, leaving out weak directions that are only noise",
    "sphere-all": "Sphere, keeping every direction",
    "zscore": "Z-score (mean and standard deviation)",
    "robust": "Robust (median and interquartile range)",
    "none": "None (layers are already comparable)",
}

# Variances of principal directions, in units of one standardised layer's variance.
_ROUNDING = 1e-9
_DEGENERATE = 1e-4
_WEAK = 0.1
_WEAK_SHARE = 0.01
_LOGGED = 8
_NORMAL_IQR = 1.349
# Keeps an absurd value's distance finite in float32.
_LARGEST_SQUARE = 1e24


@dataclass(frozen=True)
class Scaling:
    """features = matrix @ (values − centre), with one feature per row of transformed values.

    `covariance` is that of the values, for measuring cells that lack some layers. `left_out`
    is a second matrix, onto the directions that have little or no say in the classes but count in
    a cell's distance. It is None if there are none.
    """

    centre: Floats
    matrix: Floats
    covariance: Floats
    left_out: Floats | None = None

    def apply(self, values: Floats) -> Floats:
        """(layers, cells) → (layers, cells) in float32."""
        # Centre in the values' own precision, or a field near 50,000 nT loses its detail.
        centred = values - self.centre.astype(values.dtype)[:, None]
        return self.matrix.astype(np.float32) @ centred.astype(np.float32, copy=False)

    def left_out_squares(self, values: Floats) -> Floats:
        """(layers, cells) → what the left-out directions add to each cell's squared distance."""
        if self.left_out is None:
            return np.zeros(values.shape[1], np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = replace(self, matrix=self.left_out).apply(values)
            return np.fmin(np.einsum("fc,fc->c", offsets, offsets), _LARGEST_SQUARE)

    def weighted(self, weights: Floats) -> Scaling:
        """The scaling in which feature i counts `weights[i]` times in a squared distance."""
        roots = np.sqrt(weights)[:, None]
        left_out = None if self.left_out is None else roots * self.left_out
        return replace(self, matrix=roots * self.matrix, left_out=left_out)

    def principal_axes(self) -> tuple[Floats, Floats]:
        """Variances of the standardised layers' principal components, largest first, and their
        loadings as columns. A component points the way in which most layers rise.
        """
        inverse = reciprocal(np.sqrt(np.diag(self.covariance)))
        variances, axes = np.linalg.eigh(self.covariance * np.outer(inverse, inverse))
        variances, axes = variances[::-1].clip(0), axes[:, ::-1]
        sums = axes.sum(axis=0)
        leading = axes[np.argmax(np.abs(axes) > 0.5 * np.abs(axes).max(axis=0), axis=0)].diagonal()
        return variances, axes * np.sign(np.where(np.abs(sums) > 0.1, sums, leading))


def fit_scaling(training: Training, kind: str, feedback: Feedback) -> Scaling:
    """Fit one of `SCALINGS`, then apply the weights. A constant layer gets no influence.

    The further kind "sphere-signal" leaves out noise directions however strong they are.
    """
    values = training.values
    on_circle = np.zeros(len(values), bool)
    on_circle[[row for pair in training.circles for row in pair]] = True
    constant = values.min(axis=1) == values.max(axis=1)
    for index in np.flatnonzero(constant & ~on_circle):
        feedback.note(f'"{training.names[index]}" is constant, so it has no influence.')
    covariance = np.atleast_2d(np.cov(values, ddof=0)) * np.outer(~constant, ~constant)
    centre = values.mean(axis=1, dtype=np.float64)
    spread = np.sqrt(np.diag(covariance))
    if kind == "robust":
        low, centre, high = np.quantile(values, [0.25, 0.5, 0.75], axis=1).astype(np.float64)
        spread = np.where(high > low, (high - low) / _NORMAL_IQR, spread)
    elif kind == "none":
        spread = 1.0 * ~constant
    # An angle's cosine and sine share one scale and are not sphered, so that it stays a circle.
    for pair in map(list, training.circles) if kind != "none" else ():
        spread[pair] = np.sqrt(np.diag(covariance)[pair].sum())
    # A centre that the values' own type holds exactly gives the same features in either type.
    centre = centre.astype(values.dtype).astype(np.float64)
    matrix = np.diag(reciprocal(spread))
    left_out = np.zeros_like(matrix)
    rows = np.flatnonzero(~on_circle & ~constant)
    if kind.startswith("sphere") and len(rows):
        square = np.ix_(rows, rows)
        standard = Scaling(centre[rows], matrix[square], covariance[square])
        matrix[square], left_out[square] = _sphering(standard, training, rows, kind, feedback)
    scaling = Scaling(centre, matrix, covariance, left_out if left_out.any() else None)
    return scaling.weighted(training.weights)


def _sphering(
    standard: Scaling, training: Training, rows: Integers, kind: str, feedback: Feedback
) -> tuple[Floats, Floats]:
    """Solfatara Eq. 1, with Δ^−½ for the misprinted Δ^½, rotated back onto the layers (ZCA).

    Gives one matrix for the directions that are kept, and one for those left out or damped.
    """
    variances, axes = standard.principal_axes()
    keep_all = kind == "sphere-all"
    keep = variances > (_ROUNDING if keep_all else _DEGENERATE)
    limit = np.inf if kind == "sphere-signal" else min(_WEAK, _WEAK_SHARE * len(rows))
    weak = keep & (variances < limit)
    targets = keep.astype(float)
    if weak.any() and not keep_all:
        onto_weak = replace(standard, matrix=axes[:, weak].T @ standard.matrix)
        here, there = (
            onto_weak.apply(cells[rows]) for cells in (training.values, training.neighbours)
        )
        targets[weak] = [sphered_variance(*pair) for pair in zip(here, there, strict=True)]
    reduced = np.flatnonzero(targets < 1)
    for index in reduced[:_LOGGED]:
        loadings = np.abs(axes[:, index])
        main = [i for i in np.argsort(-loadings)[:4] if loadings[i] > 0.3 * loadings.max()]
        layers = ", ".join(f'"{training.names[rows[i]]}"' for i in sorted(main))
        reason = "shows only noise" if weak[index] else "is redundant"
        action = f"leaves out a direction that {reason}"
        if targets[index]:
            action = "damps a direction that shows a small body in noise"
        feedback.note(
            f"Sphering {action}: a mix of {layers}, "
            f"holding {variances[index] / len(rows):.2%} of the variance."
        )
    if len(reduced) > _LOGGED:
        feedback.note(f"It leaves out or damps {len(reduced) - _LOGGED} more such directions.")
    kept, rest = axes[:, targets > 0], axes[:, reduced]
    return (
        (kept / np.sqrt(variances[targets > 0] / targets[targets > 0])) @ kept.T @ standard.matrix,
        (rest / np.sqrt(variances[reduced].clip(_DEGENERATE))) @ rest.T @ standard.matrix,
    )


def reciprocal(spread: Floats) -> Floats:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
