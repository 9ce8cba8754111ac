"""Scaling: the linear map from layer values to the features in which distance is measured."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Integers, Mask, quantiles
from ..feedback import Feedback
from .training import TrainingData

SCALINGS = {
    "sphere": "Sphere, damping directions that are noise",
    "sphere-all": "Sphere, keeping every direction",
    "zscore": "Z-score (mean and standard deviation)",
    "robust": "Robust (median and interquartile range)",
    "none": "None (layers are already comparable)",
}

# Variances of principal directions, in units of one standardised layer's variance.
_ROUNDING = 1e-9
_DEGENERATE = 1e-4
_WEAK = 0.1
_LOGGED_DIRECTIONS = 8
# The interquartile range of a normal distribution, in standard deviations
_NORMAL_IQR = 1.349
# Keeps an absurd value's distance finite in float32.
_LARGEST_SQUARE = 1e24

# The correlation with neighbours from which a direction is smooth in space
_STRUCTURED = 0.3
# With fewer cells for each direction, the weak directions and their correlations are chance. See
# test_the_rock_types_of_a_small_table_are_counted.
_CELLS_PER_DIRECTION = 10
# A direction that keeps less variance is logged, and counts in a cell's distance in full.
_MOSTLY_NOISE = 0.3
# Shares of the cells: the peak of a body, and the values that count as high beside it
_PEAK = 0.001
_HIGH = 0.01
_FEWEST_IN_PEAK = 20
# The share of signal with which a strong body wins a class, while the noise round it breaks up no
# unit. See test_hot_spots.py.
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

    def principal_axes(self, standardise: bool = True) -> tuple[Floats, Floats]:
        """Return variances of the layers' principal components, largest first, and
        their loadings as columns. A component points the way in which most layers rise."""
        spread = np.sqrt(np.diag(self.covariance))
        inverse = reciprocal(spread) if standardise else np.ones(len(spread))
        variances, axes = np.linalg.eigh(self.covariance * np.outer(inverse, inverse))
        variances, axes = variances[::-1].clip(0), axes[:, ::-1]
        sums = axes.sum(axis=0)
        leading = axes[np.argmax(np.abs(axes) > 0.5 * np.abs(axes).max(axis=0), axis=0)].diagonal()
        return variances, axes * np.sign(np.where(np.abs(sums) > 0.1, sums, leading))


def fit_scaling(
    training: TrainingData, kind: str, feedback: Feedback, weak_only: bool = False
) -> Scaling:
    """Fit one of `SCALINGS`, then apply the weights. A constant layer gets no influence.

    With `weak_only`, "sphere" damps only weak directions, so that distance is Mahalanobis distance
    in all the others.
    """
    values = training.values
    on_circle = np.zeros(len(values), bool)
    on_circle[[row for pair in training.circles for row in pair]] = True
    constant = values.min(axis=1) == values.max(axis=1)
    training.note_constant_layers(feedback)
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
        matrix[square], left_out[square] = _sphering(
            standard, training, rows, kind, weak_only, feedback
        )
    scaling = Scaling(centre, matrix, covariance, left_out if left_out.any() else None)
    return scaling.weighted(training.weights)


def _sphering(
    standard: Scaling,
    training: TrainingData,
    rows: Integers,
    kind: str,
    weak_only: bool,
    feedback: Feedback,
) -> tuple[Floats, Floats]:
    """Sphere by Eq. 1 of Bernardinetti and Bruno (2019), rotated back onto the layers (ZCA).

    It takes Δ^−½ for the misprinted Δ^½. Returns one matrix for the features, and one for what
    they leave out. Unless `kind` is "sphere-all", noisy directions are damped.
    """
    variances, axes = standard.principal_axes()
    keep = variances > (_ROUNDING if kind == "sphere-all" else _DEGENERATE)
    kept, redundant = axes[:, keep], axes[:, ~keep]
    whitening = (kept / np.sqrt(variances[keep])).T @ standard.matrix
    directions: Floats = np.eye(len(whitening))
    shares: Floats = np.ones(len(whitening))
    if kind != "sphere-all":
        white = replace(standard, matrix=whitening)
        cells, neighbours = (white.apply(c[rows]) for c in (training.values, training.neighbours))
        directions, shares = signal_shares(cells, neighbours, variances[keep])
        if weak_only:
            shares[variances[keep] @ np.square(directions) >= _WEAK] = 1

    names = [training.names[row] for row in rows]
    notes = [f"leaves out a direction that is redundant: {_mix(a, names)}" for a in redundant.T]
    for direction, share in zip(directions.T, shares, strict=True):
        if share < _MOSTLY_NOISE:
            action = "leaves out a direction that shows only noise"
            if share:
                action = "damps a direction that may be mostly noise"
            notes.append(f"{action}: {_mix(kept @ direction, names)}")
    for note in notes[:_LOGGED_DIRECTIONS]:
        feedback.note(f"Sphering {note}.")
    if len(notes) > _LOGGED_DIRECTIONS:
        feedback.note(
            f"It leaves out or damps {len(notes) - _LOGGED_DIRECTIONS} more such directions."
        )

    def with_variances(targets: Floats) -> Floats:
        return kept @ (directions * np.sqrt(targets)) @ directions.T @ whitening

    left_out = redundant @ redundant.T @ standard.matrix / np.sqrt(_DEGENERATE)
    return with_variances(shares), left_out + with_variances(1.0 * (shares < _MOSTLY_NOISE))


def _mix(loadings: Floats, names: list[str]) -> str:
    """Name the layers that make up most of a direction."""
    sizes = np.abs(loadings)
    main = [i for i in np.argsort(-sizes)[:4] if sizes[i] > 0.3 * sizes.max()]
    layers = ", ".join(f'"{names[i]}"' for i in sorted(main))
    return f"a mix of {layers}" if len(main) > 1 else layers


def signal_shares(cells: Floats, neighbours: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return orthonormal directions as columns, and the variance that each should keep, 0 to 1.

    `cells` and `neighbours` are whitened principal components, which had these `variances`. A
    direction counts, and a weak one is magnified, only as far as adjacent cells agree in it. One
    whose values fall in groups counts in full. If nothing is smooth, as in a table, the others
    are kept but not magnified.
    """
    directions, smoothness = _autocorrelation_factors(cells, neighbours)
    # Autocorrelation cannot tell the directions of white noise apart, but their variances can.
    white = smoothness == 0
    basis = directions[:, white]
    directions[:, white] = basis @ np.linalg.eigh((basis.T * variances) @ basis)[1]
    strengths = np.minimum(variances @ np.square(directions), 1)
    shares = strengths ** (1 - smoothness)
    if smoothness.any():
        shares *= np.sqrt(smoothness / smoothness.max())
    elif cells.shape[1] < _CELLS_PER_DIRECTION * len(cells):
        # A mixture would fit its shapes to the chance patterns of so few rows.
        shares[strengths < _MOSTLY_NOISE] = 0
    for index, direction in enumerate(directions.T):
        values = direction @ cells
        if white[index] and is_multimodal(values):
            shares[index] = 1
        elif shares[index] < _FAINTEST_BODY and _is_uneven(values, direction @ neighbours):
            shares[index] = _FAINTEST_BODY
    return directions, shares


def _is_uneven(values: Floats, neighbours: Floats) -> bool:
    """Return whether centred noise holds a body, or is louder in some places than in others. A
    mixture can tell units apart by that alone."""
    return (
        holds_body(values, neighbours) or coherence(abs(values), abs(neighbours)) > _FAINTEST_BODY
    )


def _autocorrelation_factors(cells: Floats, neighbours: Floats) -> tuple[Floats, Floats]:
    """Return the maximum autocorrelation factors (Switzer and Green, 1984) of whitened cells as
    columns, and the correlation between adjacent cells in each. All are 0 if none is smooth."""
    paired = np.isfinite(neighbours).all(axis=0)
    if paired.sum() >= _CELLS_PER_DIRECTION * len(cells):
        steps = (cells[:, paired] - neighbours[:, paired]).astype(np.float64)
        factors = np.linalg.eigh(steps @ steps.T)[1]
        pairs = zip(factors.T @ cells, factors.T @ neighbours, strict=True)
        smoothness = np.array([coherence(*pair) for pair in pairs])
        if smoothness.max() >= _STRUCTURED:
            return factors, np.where(smoothness < _FAINTEST_BODY, 0, smoothness)
    return np.eye(len(cells)), np.zeros(len(cells))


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
