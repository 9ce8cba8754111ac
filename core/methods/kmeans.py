"""Sphered K-means with replicates (Bernardinetti and Bruno, 2019)."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

from ..features.scaling import fit_scaling
from ..features.training import TrainingData
from ..feedback import Feedback
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import Search
from .base import DomainPlan, Fit, Partition, scaling_setting
from .centres import best_refined, kmeans_search, ranked_starts
from .domains import DomainCells

# A start may have spare centres, and a fit counts its own classes. A filter within a block would
# not be thread-safe.
warnings.filterwarnings("ignore", "Number of distinct clusters", module="sklearn")


@dataclass(frozen=True, kw_only=True)
class KMeans(Partition):
    """K-means on scaled layers, from the best of several starts."""

    name = "kmeans"
    title = "Sphered K-means"

    scaling: str = scaling_setting()
    mini_batch: bool = setting(
        False,
        "Mini-batch",
        "Refine the centres on small random batches of the sample. It is quicker with very "
        "large samples or many classes, and slightly less exact.",
    )

    def search(
        self, training: TrainingData, numbers: range, workers: Workers, feedback: Feedback
    ) -> Search:
        scaling = fit_scaling(training, self.scaling, feedback)
        return kmeans_search(scaling.apply(training.values), self.seed, feedback.quiet())

    def plan_domains(
        self, training: TrainingData, cells: DomainCells, workers: Workers, feedback: Feedback
    ) -> DomainPlan:
        return DomainPlan(replace(self, scaling="none"), training.weights, self.scaling)

    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        scaling = fit_scaling(training, self.scaling, feedback)
        features = scaling.apply(training.values)
        search = kmeans_search(features, self.seed, feedback.quiet())
        clusters, diagnostics = self.settle_clusters(search, workers, feedback.stage(0, 0.4))
        starts = ranked_starts(
            features, clusters, self.replicates, self.seed, workers, feedback.stage(0.4, 0.65)
        )
        centres, diagnostics["inertia"] = best_refined(
            features, starts, workers, feedback.stage(0.65, 0.9), self.mini_batch
        )
        return self.finish_fit(
            training, scaling, centres, diagnostics, workers, feedback.stage(0.9, 1)
        )
