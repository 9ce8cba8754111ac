"""Iteratively weighted k-means++ (Tengger Eq. 3–5), as published and with our guards."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..features.scaling import Scaling, fit_scaling, reciprocal
from ..features.training import Training
from ..feedback import Feedback
from ..lloyd import lloyd
from ..prototypes import lift, nearest
from ..settings import setting
from ..threads import Workers
from ..validity.choice import Search
from ..validity.indices import davies_bouldin
from .kmeans import best_refined, ranked_starts, resampled_centres
from .method import Fit
from .partition import Partition, distinct_cells
from .reweighting import (
    Scatter,
    Solution,
    dense_cells,
    farthest_seeds,
    iterate,
    prior_weights,
    published_rule,
)

VARIANTS = {"guarded": "Guarded", "published": "As published"}

_SEARCH_CELLS = 20_000
# Of the largest weight
_SILENCED = 0.01
_KMEANS_STARTS = 5
_RIVALS = 30
_RIVAL_CELLS = 8000


def variant_setting() -> Any:
    return setting(
        "guarded",
        "Variant",
        "Guarded bounds the weights, shares weight among correlated layers and ignores noise. "
        "As published follows the Tengger paper, and can give one layer all the weight.",
        choices=VARIANTS,
    )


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

    def solve(self, cells: Floats, centres: Floats, weights: Floats | None = None) -> Solution:
        def rule(scatter: Scatter) -> Floats:
            return self.prior * (scatter.explained if self.guarded else published_rule(scatter))

        return iterate(
            cells, centres, self.prior if weights is None else weights, rule, self.feedback
        )

    def search(self, seed: int) -> Search:
        def cluster(parts: list[Floats], probes: Floats, clusters: int) -> list[Integers]:
            starts: list[Floats]
            if self.guarded:
                found = resampled_centres(
                    [p * self.root for p in parts], clusters, seed, self.feedback
                )
                starts = [centres / self.root.T for centres in found]
            else:
                starts = [farthest_seeds(part, clusters) for part in parts]
            return [self.solve(*pair).classify(probes) for pair in zip(parts, starts, strict=True)]

        # Scored under the first weights, which are the same for every k: under its own final
        # weights, a solution that collapses onto one layer would always look best.
        return Search(self.scores, cluster, "davies_bouldin", self.root)


@dataclass(frozen=True, kw_only=True)
class IWKMeans(Partition):
    name = "iwkmeans"
    title = "IW k-means++"

    variant: str = variant_setting()

    def search(
        self, training: Training, numbers: range, workers: Workers, feedback: Feedback
    ) -> Search:
        return self._problem(training, feedback).search(self.seed)

    def _problem(self, training: Training, feedback: Feedback) -> _Problem:
        unweighted = replace(training, weights=np.ones_like(training.weights))
        standard = fit_scaling(unweighted, "zscore", feedback)
        scores, prior = standard.apply(training.values), training.weights
        if guarded := self.variant == "guarded":
            neighbours = standard.apply(training.neighbours[:, :_SEARCH_CELLS])
            prior = prior * prior_weights(scores[:, :_SEARCH_CELLS], neighbours)
        return _Problem(standard, scores, prior / prior.sum(), guarded, feedback)

    def fit(self, training: Training, workers: Workers, feedback: Feedback) -> Fit:
        problem = self._problem(training, feedback)
        scores, root, solve = problem.scores, problem.root, problem.solve
        clusters, diagnostics = self._settle_clusters(
            problem.search(self.seed), workers, feedback.stage(0, 0.4)
        )
        search = scores[:, :_SEARCH_CELLS]
        if distinct_cells(search, clusters) < clusters:
            search = scores
        if problem.guarded:
            starts = self._starts(search * root, clusters, workers, feedback.stage(0.4, 0.55))
            found = workers.map(
                lambda start: solve(search, start / root.T), starts, feedback.stage(0.55, 0.7)
            )
            best = min(found, key=lambda each: each.loss(problem.prior))
            solution = solve(scores, best.centres, best.weights)
            history = np.vstack([best.history, solution.history[1:]])
        else:
            solution = solve(scores, farthest_seeds(scores, clusters))
            history = solution.history

        diagnostics["weights"] = dict.fromkeys(training.names, 0.0)
        for name, weight in zip(training.names, solution.weights.tolist(), strict=True):
            diagnostics["weights"][name] += weight  # an angle has two features
        diagnostics["weight_history"] = history.tolist()
        diagnostics["davies_bouldin"] = self._compare(
            search, solution, workers, feedback.stage(0.7, 0.9)
        )
        ranked = sorted(diagnostics["weights"].items(), key=lambda pair: -pair[1])
        feedback.note("Weights: " + ", ".join(f"{name} {weight:.3f}" for name, weight in ranked))
        return self._finish(
            training,
            _final_scaling(problem.standard, solution.weights, training.weights),
            solution.centres * np.sqrt(solution.weights),
            diagnostics,
            workers,
            feedback.stage(0.9, 1),
        )

    def _starts(
        self, features: Floats, clusters: int, workers: Workers, feedback: Feedback
    ) -> list[Floats]:
        starts = ranked_starts(features, clusters, self.replicates, self.seed, workers, feedback)
        return [*starts[:_KMEANS_STARTS], farthest_seeds(dense_cells(features), clusters)]

    def _compare(
        self, scores: Floats, solution: Solution, workers: Workers, feedback: Feedback
    ) -> dict[str, float]:
        """Davies-Bouldin of this solution and of plain K-means, both on unweighted scores."""
        clusters = len(solution.centres)
        starts = ranked_starts(
            scores, clusters, self.replicates, self.seed, workers, feedback.stage(0, 0.6)
        )
        plain = best_refined(scores, starts, workers, feedback.stage(0.6, 1))[0]
        ours = davies_bouldin(scores, solution.classify(scores))
        theirs = davies_bouldin(scores, nearest(plain, lift(scores)))
        feedback.note(
            f"Davies-Bouldin index on unweighted z-scores (lower is better): "
            f"IW k-means++ {ours:.3f}, plain K-means {theirs:.3f}."
        )
        return {"iwkmeans": ours, "kmeans": theirs}


def _final_scaling(standard: Scaling, weights: Floats, user_weights: Floats) -> Scaling:
    """The weighted scaling. A layer that the fit all but silenced counts as left out."""
    learned = weights / user_weights
    silenced = learned < _SILENCED * learned.max()
    left_out = standard.weighted(user_weights * silenced).matrix
    return replace(standard.weighted(weights), left_out=left_out if left_out.any() else None)


def random_rivals(
    values: Floats, clusters: int, workers: Workers, feedback: Feedback
) -> tuple[float, ...]:
    """Davies-Bouldin of plain K-means on z-scores from random seeds, as in the paper's Fig. 8."""
    values = values[:, np.isfinite(values).all(axis=0)][:, :_RIVAL_CELLS].astype(np.float64)
    scores = (values - values.mean(axis=1)[:, None]) * reciprocal(values.std(axis=1))[:, None]
    cells = np.unique(scores, axis=1).T

    def run(seed: int) -> float:
        start = np.random.default_rng(seed).choice(cells, min(clusters, len(cells)), replace=False)
        return davies_bouldin(scores, nearest(lloyd(scores.T, start, feedback), lift(scores)))

    return tuple(workers.map(run, range(_RIVALS), feedback))
