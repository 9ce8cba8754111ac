"""Iteratively weighted k-means++, as published (Eq. 3–5 of its paper) and with guards."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..features.scaling import Scaling, fit_scaling, reciprocal, signal
from ..features.training import TrainingData
from ..feedback import Feedback
from ..model.model import Model
from ..model.predict import LabelledSample
from ..prototypes import append_norms, distance_rows, group_sums, nearest, squared_distances
from ..settings import setting
from ..threads import Workers, workers
from ..validity.choose_k import Search
from ..validity.indices import davies_bouldin
from .base import DomainPlan, Figure, Fit, Partition
from .centres import best_refined, distinct_cells, lloyd, ranked_starts, resampled_centres
from .domains import DomainCells
from .kmeans import KMeans

VARIANTS = {"guarded": "Guarded", "published": "As published"}

# Cells on which the first weights are found and the starts compared
_SEARCH_CELLS = 20_000
# A layer with less than this share of the largest weight counts as left out.
_SILENCED = 0.01
# The classes by which weights are learned for domains, unless their number is given
_TRIAL_CLASSES = 6
# The best K-means starts that the guarded variant goes on from
_KMEANS_STARTS = 5
# Plain K-means runs that the report compares with, and the cells in each
_RIVALS = 30
_RIVAL_CELLS = 8000

_ITERATIONS = 200
# Iterations end once no centre or weight moves by this much.
_TOLERANCE = 1e-3
# Cells among which the dense ones are sought
_DENSITY_CELLS = 1500
# What a layer of pure noise counts for, so that a stack of nothing else still runs. See
# test_white_noise_layers_get_almost_no_weight.
_NOISE_FLOOR = 0.005
# A class with less than this share of the cells multiplies a solution's loss by the handicap.
_SLIVER = 0.01
_SLIVER_HANDICAP = 1.15
_TINY = 1e-12


def variant_setting() -> Any:
    """Declare the choice between the guarded and the published variant."""
    return setting(
        "guarded",
        "Variant",
        "Guarded bounds the weights, shares weight among correlated layers and ignores noise. "
        "As published follows the IW k-means++ paper, and can give one layer all the weight.",
        choices=VARIANTS,
    )


def _weights_json(model: Model) -> str:
    return json.dumps(model.diagnostics["weights"], ensure_ascii=False)


@dataclass(frozen=True, kw_only=True)
class IWKMeans(Partition):
    """K-means that learns a weight for each layer from how well it separates the classes."""

    name = "iwkmeans"
    title = "IW k-means++"
    figures = (Figure("WEIGHTS", "Weight of each layer, as JSON", str, _weights_json),)

    variant: str = variant_setting()

    @classmethod
    def rival_scores(
        cls, model: Model, sample: LabelledSample, threads: int, feedback: Feedback
    ) -> tuple[float, ...]:
        if "davies_bouldin" not in model.diagnostics:
            return ()
        with workers(threads, cls.modules) as pool:
            return random_rivals(sample.transformed, len(model.prototypes), pool, feedback)

    def search(
        self, training: TrainingData, numbers: range, workers: Workers, feedback: Feedback
    ) -> Search:
        return self._problem(training, feedback).search(self.seed)

    def _problem(self, training: TrainingData, feedback: Feedback) -> _Problem:
        unweighted = replace(training, weights=np.ones_like(training.weights))
        standard = fit_scaling(unweighted, "zscore", feedback)
        scores, prior = standard.apply(training.values), training.weights
        if guarded := self.variant == "guarded":
            neighbours = standard.apply(training.neighbours[:, :_SEARCH_CELLS])
            prior = prior * prior_weights(scores[:, :_SEARCH_CELLS], neighbours)
        return _Problem(standard, scores, prior / prior.sum(), guarded, feedback)

    def plan_domains(
        self, training: TrainingData, cells: DomainCells, workers: Workers, feedback: Feedback
    ) -> DomainPlan:
        """Learn the weights from the layers' levels, and leave the classes to K-means."""
        levels = cells.statistics[: len(cells.values), :_SEARCH_CELLS]
        # Averaging makes any layer smooth, so only the cells' own values can show it to be noise.
        prior = training.weights
        if self.variant == "guarded":
            own, beside = cells.values[:, :_SEARCH_CELLS], cells.neighbours[:, :_SEARCH_CELLS]
            prior = prior * np.maximum(signal(own, beside), _NOISE_FLOOR)
        trial = replace(cells.training(levels, training.names), weights=prior)
        clusters = min(
            self.clusters or _TRIAL_CLASSES, max(distinct_cells(levels, 2 * _TRIAL_CLASSES), 2)
        )
        problem = self._problem(trial, feedback.quiet())
        learner = replace(self, clusters=clusters, seed=0)
        solution, diagnostics = learner._learn(problem, training.names, workers, feedback)
        weights = solution.weights
        method = KMeans.from_mapping(asdict(self) | {"scaling": "none"})
        return DomainPlan(method, weights / weights.mean(), "sphere", diagnostics)

    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        problem = self._problem(training, feedback)
        solution, diagnostics = self._learn(
            problem, training.names, workers, feedback.stage(0, 0.7)
        )
        diagnostics["davies_bouldin"] = self._compare_with_kmeans(
            problem.search_cells(len(solution.centres)), solution, workers, feedback.stage(0.7, 0.9)
        )
        return self.finish_fit(
            training,
            _final_scaling(problem.standard, solution.weights, training.weights),
            solution.centres * np.sqrt(solution.weights),
            diagnostics,
            workers,
            feedback.stage(0.9, 1),
        )

    def _learn(
        self, problem: _Problem, names: tuple[str, ...], workers: Workers, feedback: Feedback
    ) -> tuple[WeightedFit, dict[str, Any]]:
        """Return the centres and weights, and the diagnostics that record them."""
        scores, root, solve = problem.scores, problem.root, problem.solve
        clusters, diagnostics = self.settle_clusters(
            problem.search(self.seed), workers, feedback.stage(0, 0.6)
        )
        if problem.guarded:
            search = problem.search_cells(clusters)
            starts = self._starts(search * root, clusters, workers, feedback.stage(0.6, 0.8))
            solutions = workers.map(
                lambda start: solve(search, start / root.T), starts, feedback.stage(0.8, 1)
            )
            best = min(solutions, key=lambda fit: fit.loss(problem.prior))
            solution = solve(scores, best.centres, best.weights)
            history = np.vstack([best.history, solution.history[1:]])
        else:
            solution = solve(scores, farthest_seeds(scores, clusters))
            history = solution.history

        diagnostics["weights"] = dict.fromkeys(names, 0.0)
        for name, weight in zip(names, solution.weights.tolist(), strict=True):
            diagnostics["weights"][name] += weight  # an angle has two features
        diagnostics["weight_history"] = history.tolist()
        ranked = sorted(diagnostics["weights"].items(), key=lambda pair: -pair[1])
        feedback.note("Weights: " + ", ".join(f"{name} {weight:.3f}" for name, weight in ranked))
        return solution, diagnostics

    def _starts(
        self, features: Floats, clusters: int, workers: Workers, feedback: Feedback
    ) -> list[Floats]:
        starts = ranked_starts(features, clusters, self.replicates, self.seed, workers, feedback)
        return [*starts[:_KMEANS_STARTS], farthest_seeds(dense_cells(features), clusters)]

    def _compare_with_kmeans(
        self, scores: Floats, solution: WeightedFit, workers: Workers, feedback: Feedback
    ) -> dict[str, float]:
        """Davies-Bouldin of this solution and of plain K-means, both on unweighted scores."""
        clusters = len(solution.centres)
        starts = ranked_starts(
            scores, clusters, self.replicates, self.seed, workers, feedback.stage(0, 0.6)
        )
        plain = best_refined(scores, starts, workers, feedback.stage(0.6, 1))[0]
        weighted_index = davies_bouldin(scores, solution.classify(scores))
        plain_index = davies_bouldin(scores, nearest(plain, append_norms(scores)))
        feedback.note(
            f"Davies-Bouldin index on unweighted z-scores (lower is better): "
            f"IW k-means++ {weighted_index:.3f}, plain K-means {plain_index:.3f}."
        )
        return {"iwkmeans": weighted_index, "kmeans": plain_index}


@dataclass(frozen=True)
class _Problem:
    """Standard scores and their first weights."""

    standard: Scaling
    scores: Floats
    prior: Floats
    guarded: bool
    feedback: Feedback

    @property
    def root(self) -> Floats:
        return np.sqrt(self.prior).astype(np.float32)[:, None]

    def search_cells(self, clusters: int) -> Floats:
        """Return the leading scores, or all of them if those are too alike for so many classes."""
        some = self.scores[:, :_SEARCH_CELLS]
        return self.scores if distinct_cells(some, clusters) < clusters else some

    def solve(self, cells: Floats, centres: Floats, weights: Floats | None = None) -> WeightedFit:
        def rule(scatter: Scatter) -> Floats:
            return self.prior * (scatter.explained if self.guarded else published_rule(scatter))

        return iterate(
            cells, centres, self.prior if weights is None else weights, rule, self.feedback
        )

    def search(self, seed: int) -> Search:
        def cluster(parts: list[Floats], probes: Floats, clusters: int) -> list[Integers]:
            starts: list[Floats]
            if self.guarded:
                solutions = resampled_centres(
                    [p * self.root for p in parts], clusters, seed, self.feedback
                )
                starts = [centres / self.root.T for centres in solutions]
            else:
                starts = [farthest_seeds(part, clusters) for part in parts]
            return [self.solve(*pair).classify(probes) for pair in zip(parts, starts, strict=True)]

        # Scored under the first weights, which are the same for every k: under its own final
        # weights, a solution that collapses onto one layer would always look best.
        return Search(self.scores, cluster, "davies_bouldin", self.root)


def _final_scaling(standard: Scaling, weights: Floats, user_weights: Floats) -> Scaling:
    """Return the weighted scaling. A layer that the fit all but silenced counts as left out."""
    learned = weights / user_weights
    silenced = learned < _SILENCED * learned.max()
    left_out = standard.weighted(user_weights * silenced).matrix
    return replace(standard.weighted(weights), left_out=left_out if left_out.any() else None)


def random_rivals(
    values: Floats, clusters: int, workers: Workers, feedback: Feedback
) -> tuple[float, ...]:
    """Return Davies-Bouldin indices of plain K-means from random seeds (the paper's Fig. 8)."""
    values = values[:, np.isfinite(values).all(axis=0)][:, :_RIVAL_CELLS].astype(np.float64)
    scores = (values - values.mean(axis=1)[:, None]) * reciprocal(values.std(axis=1))[:, None]
    cells = np.unique(scores, axis=1).T

    def run(seed: int) -> float:
        start = np.random.default_rng(seed).choice(cells, min(clusters, len(cells)), replace=False)
        return davies_bouldin(
            scores, nearest(lloyd(scores.T, start, feedback), append_norms(scores))
        )

    return tuple(workers.map(run, range(_RIVALS), feedback))


@dataclass(frozen=True)
class Scatter:
    """Per-layer sums of squares: `separation` over centres, the others over cells."""

    separation: Floats
    between: Floats
    within: Floats

    @property
    def explained(self) -> Floats:
        """The share of each layer's variance that lies between the clusters."""
        return self.between / np.maximum(self.between + self.within, _TINY)


@dataclass(frozen=True)
class WeightedFit:
    """`centres` is in standard scores; `history` is (iterations + 1, layers) of weights."""

    centres: Floats
    history: Floats
    scatter: Scatter
    smallest_share: float

    @property
    def weights(self) -> Floats:
        """The final weight of each layer. They sum to 1."""
        return self.history[-1]

    def loss(self, prior: Floats) -> float:
        """Return 1 − Σ prior · explained², which guarded iterations lower. A solution with a sliver
        of a class must be clearly better: it is usually just the tail of one layer."""
        handicap = _SLIVER_HANDICAP if self.smallest_share < _SLIVER else 1
        return handicap * (1 - float(prior @ self.scatter.explained**2))

    def classify(self, scores: Floats) -> Integers:
        """Return the nearest centre, under the final weights, to (layers, cells) of scores."""
        root = np.sqrt(self.weights)
        return nearest(self.centres * root, append_norms(scores * root.astype(np.float32)[:, None]))


def published_rule(scatter: Scatter) -> Floats:
    """Return weights by Eq. 4: the spread of the centres over the spread within the clusters."""
    return scatter.separation / np.maximum(scatter.within, _TINY)


def prior_weights(scores: Floats, neighbours: Floats) -> Floats:
    """Return each layer's first weight: little if it is noise, and shared if others repeat it."""
    correlation = np.atleast_2d(np.cov(scores, ddof=0))
    copies = np.square(correlation).sum(axis=1).clip(1)
    return np.maximum(signal(scores, neighbours), _NOISE_FLOOR) / copies


def iterate(
    scores: Floats,
    centres: Floats,
    weights: Floats,
    rule: Callable[[Scatter], Floats],
    feedback: Feedback,
) -> WeightedFit:
    """Assign (Eq. 3), move the centres, and reweight by `rule` (Eq. 4, 5), until settled."""
    count = len(centres)
    exact = scores.astype(np.float64)
    mean = exact.mean(axis=1)
    total = exact.var(axis=1) * scores.shape[1]
    history = [weights]
    for _ in range(_ITERATIONS):
        feedback.check()
        root = np.sqrt(history[-1])
        augmented = append_norms(scores * root.astype(np.float32)[:, None])
        classes = nearest(centres * root, augmented)
        for empty in np.flatnonzero(np.bincount(classes, minlength=count) == 0):
            misfit = squared_distances(centres * root, augmented[:-2], classes)
            misfit[np.bincount(classes)[classes] < 2] = -1
            classes[misfit.argmax()] = empty
        sizes = np.bincount(classes, minlength=count).clip(1)
        previous, centres = centres, group_sums(exact, classes, count) / sizes[:, None]
        squares = np.square(centres - mean)
        between = sizes @ squares
        scatter = Scatter(squares.sum(axis=0), between, (total - between).clip(0))
        raw = rule(scatter)
        history.append(raw / raw.sum() if raw.sum() > 0 else history[-1])
        moved = np.abs((centres - previous) * root).max()
        if max(moved, np.abs(history[-1] - history[-2]).max()) < _TOLERANCE:
            break
    return WeightedFit(centres, np.array(history), scatter, sizes.min() / sizes.sum())


def farthest_seeds(features: Floats, clusters: int) -> Floats:
    """Begin farthest from the mean, then keep taking the cell farthest from all seeds so far."""

    def squared_from(point: Floats) -> Floats:
        return np.square(features - point[:, None]).sum(axis=0)

    seeds = [features[:, squared_from(features.mean(axis=1)).argmax()]]
    gaps = squared_from(seeds[0])
    while len(seeds) < clusters:
        seeds.append(features[:, gaps.argmax()])
        gaps = np.minimum(gaps, squared_from(seeds[-1]))
    return np.array(seeds, np.float64)


def dense_cells(features: Floats) -> Floats:
    """Return some cells, without the quarter that have the fewest others near them."""
    some = features[:, :_DENSITY_CELLS]
    rank = some.shape[1] // 100
    reach = np.partition(distance_rows(some.T) @ append_norms(some), rank, axis=1)[:, rank]
    return some[:, reach <= np.quantile(reach, 0.75)]
