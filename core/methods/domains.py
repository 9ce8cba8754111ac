"""Domains: classes of the ground around each cell, and not of the cell alone.

On a real survey a unit is a patchwork of highs and lows, known by its general level and texture.
This module makes the features in which such units are compact. Any method then clusters them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers, quantiles
from ..cells import Sample
from ..features.missing import impute_nearest
from ..features.scaling import Scaling, reciprocal
from ..features.training import TrainingData
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..model.classes import undescribed_classes
from ..model.mixture import Mixture
from ..model.model import Domains, Model
from ..model.neighbourhood import Neighbourhood
from ..model.silhouette import fit_silhouette
from ..prototypes import append_norms, group_sums, nearest
from ..threads import Workers
from .centres import distinct_cells, lloyd
from .squares import SIDE, choose_squares, read_square

# The figures below were chosen on five surveys, and each is flat over a wide range. See
# test_domains_match_mapped_geology_better_than_cells_alone.
# Of a layer's mean squared step: what counts as no texture at all
_TEXTURE_FLOOR = 0.1
# What the textures count for, beside the levels
_TEXTURE_WEIGHT = 0.8
# Added to variances before sphering, so that a direction which hardly varies is not magnified: of
# cells' own scores, of the levels of sphered scores, and of the textures
_SCORE_RIDGE, _LEVEL_RIDGE, _TEXTURE_RIDGE = 0.01, 0.1, 0.3
# The trial divisions from which the metric is learned, their cells, and the rounds of learning
_TRIAL_CLASSES = range(5, 17)
_TRIAL_CELLS = 8000
_ROUNDS = 30
_WITHIN_RIDGE = 0.01
_MOST_FEATURES = 10
# A feature with less of the largest one's variance is dropped.
_NEGLIGIBLE = 1e-3
# The share of a layer's values that is cut down at each end, and the most spreads between the cuts
_TAIL = 0.002
_MOST_SPREADS = 100
_NORMAL_IQR = 1.349
_SCORED_CELLS = 50_000
_SILHOUETTE_CELLS = 10_000


@dataclass(frozen=True)
class DomainCells:
    """Cells in a fixed random order, each (rows, cells) with its gaps filled in.

    `statistics` are those of a `neighbourhood`, `values` the cells' own after the transforms, and
    `field_values` the cells' own as they were read. `locations` are as in a `Sample`. `neighbours`
    are the transformed values of the next cell in each one's row, with their gaps.
    """

    neighbourhood: Neighbourhood
    statistics: Floats
    values: Floats
    field_values: Floats
    population: int
    locations: Floats
    neighbours: Floats

    def training(self, features: Floats, names: tuple[str, ...] = ()) -> TrainingData:
        """Return some features of the cells, as a method takes them. They are smooth, so each
        cell stands in for its neighbour."""
        names = names or tuple(f"feature {row + 1}" for row in range(len(features)))
        weights = np.ones(len(features))
        return TrainingData(names, features, features, self.field_values, self.population, weights)


def first_neighbourhood(
    squares: Floats, values: Floats, width: float, cell: float
) -> Neighbourhood:
    """Return a neighbourhood that has no floor yet.

    Its scores are set by the transformed values in `squares`, so that no seed decides them, or
    by the sample's `values` for a row that does not vary there.
    """
    rows = [row[np.isfinite(row)] for row in squares]
    rows = [
        row[:: len(row) // _SCORED_CELLS + 1] if len(row) and np.ptp(row) else sampled
        for row, sampled in zip(rows, values, strict=True)
    ]
    shares = [_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL]
    least, low, middle, high, most = np.array([quantiles(row, shares) for row in rows]).T
    # Where most cells hold one value, the quartiles say nothing of the rest.
    spread = np.maximum((high - low) / _NORMAL_IQR, (most - least) / _MOST_SPREADS)
    centre = middle.astype(values.dtype).astype(np.float64)
    limits, spread = np.column_stack([least, most]), np.where(spread > 0, spread, 1)
    return Neighbourhood(limits, centre, spread, 0 * spread, width, 1.0, cell)


def draw_domain_cells(
    sample: Sample,
    transforms: Transforms,
    neighbourhood: Neighbourhood,
    workers: Workers,
    feedback: Feedback,
) -> DomainCells:
    """Measure about as many cells as the sample has. A neighbourhood with no floor gets one."""
    squares, reach = choose_squares(sample), neighbourhood.reach
    wanted, rows = sample.values.shape[1], len(neighbourhood.centre)
    share = 1.5 * wanted / min(sample.population, len(squares) * SIDE**2)
    core = (slice(reach, -reach),) * 2

    def measure(square: Integers) -> list[Floats]:
        block, values = read_square(sample, transforms, square, reach)
        block, own = block.part(core), values[:, core[0], core[1]]
        draws = np.random.default_rng(np.abs(square)).random((SIDE, SIDE))
        drawn = (draws < share) & np.isfinite(own).any(axis=0)
        sizes = np.broadcast_to(np.nan_to_num(block.sizes, nan=1), draws.shape)
        places = block.locations().reshape(-1, SIDE, SIDE)
        beside = values[:, core[0], reach + 1 : reach + 1 + SIDE]
        parts = neighbourhood.local_means(values), own, block.values, places, beside
        return [part[:, drawn] for part in (*parts, (draws / sizes)[None])]

    *parts, ranks = map(np.hstack, zip(*workers.map(measure, list(squares), feedback), strict=True))
    order = np.argsort(ranks[0])[:wanted]
    means, values, field_values, locations, beside = (part.take(order, axis=1) for part in parts)
    means[rows:, :1][np.isnan(means[rows:]).all(axis=1)] = 0
    if not neighbourhood.floor.any():
        floor = _TEXTURE_FLOOR * np.nanmean(means[rows:], axis=1, dtype=np.float64)
        neighbourhood = replace(neighbourhood, floor=floor.clip(1e-12))
    return DomainCells(
        neighbourhood,
        impute_nearest(neighbourhood.with_textures(means), (), feedback.quiet()),
        impute_nearest(values, transforms.compositions, feedback.quiet()),
        field_values,
        sample.population,
        locations,
        beside,
    )


def fit_domain_scaling(
    cells: DomainCells, weights: Floats, kind: str, feedback: Feedback
) -> Scaling:
    """Return the scaling from the cells' statistics to a few features.

    Each row of values counts by its weight. `kind` is one of `SCALINGS`: unless it spheres, the
    statistics are only rescaled.
    """
    sphere = kind.startswith("sphere")
    statistics, rows = cells.statistics, len(weights)
    covariance = np.cov(statistics, ddof=0)
    varies = np.tile(np.ptp(cells.neighbourhood.limits, axis=1) > 0, 2)
    covariance *= np.outer(varies, varies)
    scores = np.arcsinh([cells.neighbourhood.scores(v, row) for row, v in enumerate(cells.values)])
    own = np.atleast_2d(np.cov(scores, ddof=0))
    levels = np.diag(reciprocal(np.sqrt(np.diag(own))) * varies[:rows])
    # The texture of even noise varies only a little, and must not be magnified.
    spreads = np.sqrt(np.diag(covariance)[rows:] + _TEXTURE_RIDGE)
    textures: Floats = np.diag(varies[:rows] / spreads)
    if sphere:
        levels = _sphered(levels, own, _SCORE_RIDGE)
        levels = _sphered(levels, covariance[:rows, :rows], _LEVEL_RIDGE)
        textures = _sphered(textures, covariance[rows:, rows:], _TEXTURE_RIDGE)
    blank = np.zeros((rows, rows))
    roots = np.sqrt(np.tile(weights, 2))[:, None]
    matrix = roots * np.block([[levels, blank], [blank, _TEXTURE_WEIGHT * textures]])
    centre = statistics.mean(axis=1, dtype=np.float64).astype(np.float32).astype(np.float64)
    scaling = Scaling(centre, matrix, covariance)
    if sphere:
        trial_cells = scaling.apply(statistics[:, :_TRIAL_CELLS]).astype(np.float64)
        matrix = roots * (_learn_metric(trial_cells, feedback) @ matrix)
    variances, axes = np.linalg.eigh(matrix @ covariance @ matrix.T)
    kept = np.flatnonzero(variances >= _NEGLIGIBLE * variances[-1])[::-1][:_MOST_FEATURES]
    # Each feature rises with the levels, which fixes the way up of a self-organising map.
    matrix = axes[:, kept].T @ matrix
    signs = np.where((matrix @ covariance)[:, :rows].sum(axis=1) < 0, -1, 1)
    return replace(scaling, matrix=signs[:, None] * matrix)


def _sphered(matrix: Floats, covariance: Floats, ridge: float) -> Floats:
    """Return the matrix followed by sphering, each of whose rows stays nearest its own layer."""
    variances, axes = np.linalg.eigh(matrix @ covariance @ matrix.T)
    return (axes / np.sqrt(variances.clip(0) + ridge)) @ axes.T @ matrix


def _learn_metric(features: Floats, feedback: Feedback) -> Floats:
    """Return the matrix that stretches (features, cells) where classes differ.

    Trial divisions are found by K-means. Then, in turn, the features are sphered by the scatter
    within their classes, and the cells are classified again (after Ding and Li, 2007). Last, each
    direction keeps only the share of its variance that lies between classes.
    """
    identity, count = np.eye(len(features)), features.shape[1]
    most = distinct_cells(features[:, : _TRIAL_CELLS // 2], max(_TRIAL_CLASSES) + 1)
    if most <= max(_TRIAL_CLASSES):
        return identity
    trials, some = [], features.T[: _TRIAL_CELLS // 2]
    for clusters in _TRIAL_CLASSES:
        # Each trial starts from cells at fixed places. k-means++ would draw quite other cells
        # after the slightest change in the values, and the map would change with them. For the
        # same reason it runs until no cell moves.
        starts = some.take(range(clusters**2, clusters**2 + clusters), axis=0, mode="wrap")
        trials.append(nearest(lloyd(some, starts, feedback, 0), append_norms(features)))
    total = features @ features.T / count
    for _ in range(_ROUNDS):
        feedback.check()
        within, means = total.copy(), []
        for classes in trials:
            members = classes == np.flatnonzero(np.bincount(classes))[:, None]
            sizes = members.sum(axis=1)[:, None]
            means.append(members @ features.T / sizes)
            within -= (sizes * means[-1]).T @ means[-1] / (count * len(trials))
        metric = _sphered(identity, within, _WITHIN_RIDGE * within.trace() / len(within))
        stretched = append_norms(metric @ features)
        trials = [nearest(centres @ metric, stretched) for centres in means]
    variances, axes = np.linalg.eigh(metric @ total @ metric)
    return (axes * np.sqrt(1 - 1 / variances.clip(1.05))) @ axes.T @ metric


def with_domains(
    model: Model,
    inner: Model,
    cells: DomainCells,
    workers: Workers,
    feedback: Feedback,
    balance: bool = False,
) -> Model:
    """Return `model` with the classes of `inner`, a model of the cells' statistics.

    Its own prototypes become the classes' mean values, for whatever sees a cell alone: the
    distance, a table, or a report. A new scaling needs `balance`, as in `with_balanced_distance`.
    """
    around = append_norms(inner.scaling.apply(cells.statistics))
    winners, count = inner.winners(around), len(inner.all_prototypes)
    features = model.scaling.apply(cells.values)
    # A prototype that wins no cell gets the values that a regression expects there.
    known = np.delete(around, -2, axis=0)[:, :_TRIAL_CELLS]
    slopes = np.linalg.lstsq(known.T, features[:, :_TRIAL_CELLS].T, rcond=None)[0]
    expected = np.column_stack([inner.all_prototypes, np.ones(count)]) @ slopes
    hits = np.bincount(winners, minlength=count)[:, None]
    means = np.where(hits > 0, group_sums(features, winners, count) / hits.clip(1), expected)
    ends = np.cumsum([len(inner.prototypes), *(len(split.prototypes) for split in inner.splits)])
    prototypes, *parts, _ = np.split(means, ends)

    mixture = silhouette = None
    if inner.mixture:
        within = np.atleast_2d(np.cov(features - means[winners].T, ddof=0))
        within += 1e-4 * features.var(axis=1).mean() * np.eye(len(within))
        mixture = Mixture(np.array([within] * len(prototypes)), inner.mixture.weights)
    if inner.silhouette:
        # Every class needs a cell, so the prototypes are among them.
        some = np.hstack([features[:, :_SILHOUETTE_CELLS], means.T.astype(np.float32)])
        classes = inner.all_class_of[np.append(winners[:_SILHOUETTE_CELLS], np.arange(count))]
        metric = inner.silhouette.metric
        silhouette = fit_silhouette(some, classes, cells.population, metric, workers, feedback)
    colours = np.array([map_class.colour for map_class in inner.classes])
    bare = replace(inner, classes=undescribed_classes(colours, len(inner.layers)), diagnostics={})
    model = replace(
        model,
        prototypes=prototypes,
        class_of=inner.class_of,
        splits=tuple(replace(s, prototypes=p) for s, p in zip(inner.splits, parts, strict=True)),
        mixture=mixture,
        silhouette=silhouette,
        fade=inner.fade,
        domains=Domains(cells.neighbourhood, bare),
    )
    augmented = append_norms(features)
    winners = model.winners(augmented)
    model = model.with_balanced_distance(augmented, winners) if balance else model
    return model.with_usual_distances(augmented, winners, cells.values)
