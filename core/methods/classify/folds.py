"""Holding sites out: to tune the classifier, to calibrate it, and to weigh its layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...arrays import Floats, Integers, Mask
from ...features.labels import ranks_within
from ...feedback import Feedback
from ...model.classifier import Calibration, Likeness, Position
from ...threads import Workers
from .kriging import Sites, Tuning, fit_scores, position_reach

FOLDS = 10
# The values that are tried for each part of the tuning, in this order
_CANDIDATES = {
    "noise": (0.01, 0.1, 1.0, 4.0),
    "breadth": (0.25, 0.5, 1.0, 1.6),
    "relevance": (0.25, 0.6, 1.5),
    "position": (0.1, 0.5, 1.6),
    "stretch": (0.5, 2.0, 8.0, 32.0),
}
# How far each is expected to lie from its default: a standard deviation of its logarithm
_LEEWAY = {"noise": 1.5, "breadth": 0.9, "relevance": 0.9, "position": 0.8, "stretch": 3.0}
# The most sites that the tuning uses: with position, whose cost is their cube, and without
_TUNED_SITES, _TUNED_ROWS = 400, 4000
# The share of held-out sites that count as like some outcrop
_FAMILIAR = 0.99
# The values that the calibration chooses among, and the most sites that it looks at
_SHARPNESSES = np.geomspace(0.5, 30, 20).round(2).tolist()
_FALLS = (1.0, 0.8, 0.6)
_GUESSES = (0.0, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
_CALIBRATED_SITES = 3000
# The chance that a label is simply wrong, so that one mistake cannot blunt every probability
_MISLABELLED = 0.02
# The sites of each fold on which the layers are weighed
_SHUFFLED_SITES = 100


@dataclass(frozen=True)
class Fold:
    """The sites that were `held` out, and the fit to the others."""

    held: Mask
    likeness: Likeness
    position: Position | None


@dataclass(frozen=True)
class HeldOut:
    """Each site's results from a fit that did not see it.

    `scores` is (classes, sites). `distances` is to the nearest landmark, and `remoteness` to the
    nearest site as a share of the reach. A site is `tested` if that fit knew its class.
    """

    folds: Sequence[Fold]
    scores: Floats
    distances: Floats
    remoteness: Floats
    tested: Mask


def group_folds(groups: Integers) -> Integers:
    """Return each site's fold. Many groups go by their own numbers, so that a new one moves no
    other."""
    distinct, ranks = np.unique(groups, return_inverse=True)
    return (groups if len(distinct) > 3 * FOLDS else ranks) % FOLDS


def block_folds(locations: Floats, cuts: int) -> Integers:
    """Return each site's block, after halving the sites so many times across their longer side."""
    blocks = np.zeros(locations.shape[1], np.intp)
    for _ in range(cuts):
        along = np.empty(len(blocks))
        for block in np.unique(blocks):
            plan = locations[:2, blocks == block]
            side = plan[plan.std(axis=1).argmax()]
            along[blocks == block] = side > np.median(side)
        blocks = 2 * blocks + along.astype(np.intp)
    return blocks


def hold_out(
    sites: Sites, folds: Integers, tuning: Tuning, workers: Workers, feedback: Feedback
) -> HeldOut:
    """Fit afresh without each fold, the metric included, and score that fold's sites."""
    reach, count = position_reach(sites, tuning), len(folds)
    masks = [folds == fold for fold in np.unique(folds)]
    fits = workers.map(
        lambda held: Fold(held, *fit_scores(sites.take(~held), tuning, reach)),
        [held for held in masks if not held.all()],
        feedback,
    )
    scores, distances = np.zeros((sites.count, count)), np.zeros(count)
    remoteness, tested = np.ones(count), np.zeros(count, bool)
    for fold in fits:
        held = fold.held
        found = fold.likeness.evaluate(sites.statistics[:, held])
        scores[:, held], distances[held] = found[:-1], found[-1]
        if fold.position:
            found = fold.position.evaluate(sites.locations[:, held])
            scores[:, held] += found[:-1]
            remoteness[held] = found[-1]
        tested[held] = np.isin(sites.classes[held], sites.classes[~held])
    return HeldOut(fits, scores, distances, remoteness, tested)


def _squared_errors(scores: Floats, classes: Integers) -> Floats:
    indicators = np.eye(len(scores))[:, classes] - 1 / len(scores)
    return np.square(scores - indicators).sum(axis=0)


def tune(sites: Sites, workers: Workers, feedback: Feedback) -> Tuning:
    """Choose each part of the tuning in turn, by the squared error at held-out sites.

    The candidates are averaged by their probability. Taking the best would let one new outcrop tip
    the choice, and so change the whole map.
    """
    axes = len(sites.locations)
    most = _TUNED_SITES if axes else _TUNED_ROWS
    if len(sites.classes) > most:
        sites = sites.take(_fair_share(sites.classes, most))
    applies = {"breadth": sites.rings.any(), "position": axes > 0, "stretch": axes > 2}
    names = [name for name in _CANDIDATES if applies.get(name, True)]
    folds, tuning = group_folds(sites.groups), Tuning()
    for done, name in enumerate(names):
        losses = []
        for value in _CANDIDATES[name]:
            trial = replace(tuning, **{name: value})
            held = hold_out(sites, folds, trial, workers, feedback.stage(0, 0).quiet())
            weights = sites.weights * held.tested
            error = _squared_errors(held.scores, sites.classes) @ weights
            losses.append(weights.sum() / 2 * np.log(error + 1e-9))
        doubts = np.log(np.array(_CANDIDATES[name]) / getattr(tuning, name)) / _LEEWAY[name]
        costs = np.array(losses) + np.square(doubts) / 2
        likelihoods = np.exp(costs.min() - costs)
        mean = np.exp(np.average(np.log(_CANDIDATES[name]), weights=likelihoods))
        tuning = replace(tuning, **{name: float(mean)})
        feedback.advance((done + 1) / len(names))
    return tuning


def _fair_share(classes: Integers, most: int) -> Integers:
    """Return about `most` of the first sites, with each class in its own proportion."""
    ranks = ranks_within(classes, np.arange(len(classes)))
    return np.flatnonzero(ranks < np.bincount(classes)[classes] * most / len(classes))


def calibrate(sites: Sites, trials: Sequence[HeldOut]) -> Calibration:
    """Return the calibration under which the classes of held-out sites are likeliest."""
    distances = np.concatenate([trial.distances for trial in trials])
    familiar = max(float(np.quantile(distances, _FAMILIAR)), 0.01)
    cells = slice(None, None, len(distances) // _CALIBRATED_SITES + 1)
    scores = np.hstack([trial.scores for trial in trials])[:, cells]
    remoteness = np.concatenate([trial.remoteness for trial in trials])[cells]
    classes, weights = (
        np.tile(part, len(trials))[cells] for part in (sites.classes, sites.weights)
    )

    def likelihood(calibration: Calibration) -> float:
        shares = calibration.probabilities(scores, remoteness, distances[cells] / familiar)
        right = shares[classes.astype(np.intp), np.arange(len(classes))]
        fit = weights @ np.log((1 - _MISLABELLED) * right + _MISLABELLED / sites.count)
        # A few sites that are all right do not prove that every cell is certain.
        return float(fit) - calibration.near / 10

    # Far off, doubt goes more into guessing than into bluntness, since that alone bounds the
    # probability of a cell whose scores are extreme.
    falls = _FALLS if len(sites.locations) else [1.0]
    choices = product(_SHARPNESSES, falls, _GUESSES)
    return max(
        (Calibration(near, near * fall, guess, familiar) for near, fall, guess in choices),
        key=likelihood,
    )


def shuffled_errors(
    sites: Sites, held: HeldOut, layer_of: Integers, workers: Workers, feedback: Feedback
) -> Floats:
    """Return, for each layer, how much the squared error at held-out sites grows when that layer's
    statistics are taken from other sites. `layer_of` gives each statistic's layer."""

    def growth(fold: Fold) -> Floats:
        cells = np.flatnonzero(fold.held)[:_SHUFFLED_SITES]
        others = np.random.default_rng(0).choice(len(fold.held), len(cells))
        own, classes = sites.statistics[:, cells], sites.classes[cells]
        position = held.scores[:, cells] - fold.likeness.evaluate(own)[:-1]
        errors = []
        for layer in range(-1, layer_of.max() + 1):
            feedback.check()
            mixed = np.where((layer_of == layer)[:, None], sites.statistics[:, others], own)
            scores = fold.likeness.evaluate(mixed)[:-1] + position
            errors.append(_squared_errors(scores, classes) @ sites.weights[cells])
        return np.array(errors[1:]) - errors[0]

    growths = workers.map(growth, held.folds, feedback)
    return sum(growths, np.zeros(layer_of.max() + 1)).clip(0)
