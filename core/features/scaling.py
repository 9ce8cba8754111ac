"""Scaling: the linear map from layer values to the features in which distance is measured."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Integers, Mask, quantiles
from ..feedback import Feedback
from .training import TrainingData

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
_LOGGED_DIRECTIONS = 8
# The interquartile range of a normal distribution, in standard deviations
_NORMAL_IQR = 1.349
# Keeps an absurd value's distance finite in float32.
_LARGEST_SQUARE = 1e24

# The correlation with neighbours from which a direction is smooth in space
_STRUCTURED = 0.3
# Shares of the cells: the peak of a body, and the values that count as high beside it
_PEAK = 0.001
_HIGH = 0.01
_FEWEST_IN_PEAK = 20
_FAINTEST_BODY = 0.02
# A valley in a histogram is no higher than this share of its rim, and this significant. See
# test_one_hump_is_never_multimodal.
_VALLEY_SHARE = 0.7
_VALLEY_SIGMAS = 4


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
        """Return the float32 features of (rows, cells) of transformed values."""
        # Centre in the values' own precision, or a field near 50,000 nT loses its detail.
        centred = values - self.centre.astype(values.dtype)[:, None]
        return self.matrix.astype(np.float32) @ centred.astype(np.float32, copy=False)

    def left_out_squares(self, values: Floats) -> Floats:
        """Return what the left-out directions add to each cell's squared distance."""
        if self.left_out is None:
            return np.zeros(values.shape[1], np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = replace(self, matrix=self.left_out).apply(values)
            return np.fmin(np.einsum("fc,fc->c", offsets, offsets), _LARGEST_SQUARE)

    def weighted(self, weights: Floats) -> Scaling:
        """Return the scaling in which feature i counts `weights[i]` times in a squared distance."""
        roots = np.sqrt(weights)[:, None]
        left_out = None if self.left_out is None else roots * self.left_out
        return replace(self, matrix=roots * self.matrix, left_out=left_out)

    def principal_axes(self) -> tuple[Floats, Floats]:
        """Return variances of the standardised layers' principal components, largest first, and
        their loadings as columns. A component points the way in which most layers rise."""
        inverse = reciprocal(np.sqrt(np.diag(self.covariance)))
        variances, axes = np.linalg.eigh(self.covariance * np.outer(inverse, inverse))
        variances, axes = variances[::-1].clip(0), axes[:, ::-1]
        sums = axes.sum(axis=0)
        leading = axes[np.argmax(np.abs(axes) > 0.5 * np.abs(axes).max(axis=0), axis=0)].diagonal()
        return variances, axes * np.sign(np.where(np.abs(sums) > 0.1, sums, leading))


def fit_scaling(training: TrainingData, kind: str, feedback: Feedback) -> Scaling:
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
    standard: Scaling, training: TrainingData, rows: Integers, kind: str, feedback: Feedback
) -> tuple[Floats, Floats]:
    """Sphere by Eq. 1 of Bernardinetti and Bruno (2019), rotated back onto the layers (ZCA).

    It takes Δ^−½ for the misprinted Δ^½. Returns one matrix for the directions that are kept,
    and one for those left out or damped.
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
    for index in reduced[:_LOGGED_DIRECTIONS]:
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
    if len(reduced) > _LOGGED_DIRECTIONS:
        feedback.note(
            f"It leaves out or damps {len(reduced) - _LOGGED_DIRECTIONS} more such directions."
        )
    kept, rest = axes[:, targets > 0], axes[:, reduced]
    return (
        (kept / np.sqrt(variances[targets > 0] / targets[targets > 0])) @ kept.T @ standard.matrix,
        (rest / np.sqrt(variances[reduced].clip(_DEGENERATE))) @ rest.T @ standard.matrix,
    )


def reciprocal(spread: Floats) -> Floats:
    """Return 1 / spread, or 0 where the spread is 0."""
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def coherence(values: Floats, neighbours: Floats) -> float:
    """Return the correlation between cells and their neighbours, less what chance could give: 0 to
    1."""
    paired = np.isfinite(neighbours)
    here, there = values[paired], neighbours[paired]
    if len(here) < 10 or not (here.std() > 0 and there.std() > 0):
        return 0.0
    return float(_beyond_chance(np.corrcoef(here, there)[0, 1], len(here)))


def _beyond_chance(correlations: Floats, cells: int) -> Floats:
    chance = min(3 / np.sqrt(cells), 0.9)
    return np.maximum(correlations - chance, 0) / (1 - chance)


def is_multimodal(values: Floats) -> bool:
    """Return whether the histogram has a valley that is both deep and too large to be chance."""
    levels = np.unique(values)
    if len(levels) < 2:
        return False
    # Whole numbers are spread over their step, or the gaps between them would pass for valleys.
    step = quantiles(np.diff(levels), [0.5])
    values = values + step * np.random.default_rng(0).random(len(values))
    low, high = quantiles(values, [0.001, 0.999])
    bins = int(np.clip(len(values) ** (1 / 3), 5, 24))
    counts = np.histogram((values - low) / max(high - low, 1e-300), bins, (0, 1))[0]
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool(is_valley(counts, rim, _VALLEY_SHARE, _VALLEY_SIGMAS).any())


def is_valley(counts: ArrayLike, rim: ArrayLike, share: float, sigmas: float) -> Mask:
    """Return which counts are at most a `share` of their rim, and lie below it by more than so
    many standard deviations of Poisson noise."""
    counts, rim = np.asarray(counts), np.asarray(rim)
    return (counts <= share * rim) & (rim - counts > sigmas * np.sqrt(rim + counts))


def holds_body(values: Floats, neighbours: Floats) -> bool:
    """Return whether a quarter of the highest cells have a very high neighbour, or of the lowest a
    very low one. In white noise 1% do. A body can be too small to show in the overall
    correlation."""
    paired = np.isfinite(neighbours)
    peak = max(round(_PEAK * paired.sum()), _FEWEST_IN_PEAK)
    if paired.sum() <= peak:
        return False
    for side in (1, -1):
        here, there = side * values[paired], side * neighbours[paired]
        highest = np.argpartition(here, -peak)[-peak:]
        if np.mean(there[highest] > quantiles(there, [1 - _HIGH])) >= 0.25:
            return True
    return False


def signal(values: Floats, neighbours: Floats) -> Floats:
    """Rate each row from 0 (white noise) to 1. Groups of values count only if no row is smooth."""
    if np.isnan(neighbours).all():  # in a table, noise is what no other field bears out
        smooth = _max_correlation(values)
    else:
        smooth = np.array([coherence(*pair) for pair in zip(values, neighbours, strict=True)])
        if smooth.max() >= _STRUCTURED:
            return smooth
    return np.where([is_multimodal(row) for row in values], 1.0, smooth)


def _max_correlation(scores: Floats) -> Floats:
    """Return each row of standard scores' strongest correlation with another, beyond chance."""
    correlations = np.abs(np.atleast_2d(np.cov(scores, ddof=0))) * (1 - np.eye(len(scores)))
    return _beyond_chance(correlations.max(axis=1), scores.shape[1])


def sphered_variance(values: Floats, neighbours: Floats) -> float:
    """Return the variance that sphering gives a direction: 1 if it is smooth in space or falls in
    groups, and 0 if it is white noise. Noise that holds a body gets the body's share of its
    variance, so that the body can win a class without the noise breaking up the other classes."""
    smooth = coherence(values, neighbours)
    if smooth >= _STRUCTURED or is_multimodal(values):
        return 1.0
    return max(smooth, _FAINTEST_BODY) if holds_body(values, neighbours) else 0.0
