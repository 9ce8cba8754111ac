"""Sphered K-means with replicates (Bernardinetti and Bruno, 2019)."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from ..arrays import Floats
from ..features.scaling import Scaling, fit_scaling
from ..features.training import TrainingData
from ..feedback import Feedback
from ..prototypes import append_norms, nearest
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import FIT_CELLS, MOST_CLUSTERS, SCORED_CELLS, Search
from ..validity.indices import separation
from .base import Fit, Partition, scaling_setting
from .centres import best_refined, distinct_cells, kmeans_search, merged_start, ranked_starts

# Leaving out the noise directions wins if it leaves less than this share of the speckle.
_LESS_SPECKLE = 0.75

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
        return self._scaled(training, numbers, workers, feedback)[1]

    def _scaled(
        self, training: TrainingData, numbers: range, workers: Workers, feedback: Feedback
    ) -> tuple[Scaling, Search]:
        """Sphering can blow noise up until it hides units that lie along one trend. So it is
        tried without the directions that show only noise, too."""
        quiet = feedback.quiet()

        def space(kind: str) -> _Space:
            notes: list[str] = []
            scaling = fit_scaling(training, kind, quiet.keeping(notes))
            search = kmeans_search(scaling.apply(training.values), self.seed, quiet)
            return _Space(scaling, search, scaling.apply(training.neighbours[:, :FIT_CELLS]), notes)

        chosen = space(self.scaling)
        if self.scaling == "sphere" and numbers[0] <= MOST_CLUSTERS:
            signal = space("sphere-signal")
            kept = signal.scaling.matrix
            differs = kept.any() and not np.array_equal(kept, chosen.scaling.matrix)
            if differs and self._is_clearer(signal, chosen, numbers, workers, quiet):
                chosen = signal
        for note in chosen.notes:
            feedback.note(note)
        return chosen.scaling, chosen.search

    def _is_clearer(
        self, signal: _Space, usual: _Space, numbers: range, workers: Workers, feedback: Feedback
    ) -> bool:
        """Whether `signal` gives a far less speckled map, or parts more classes by gaps."""

        def tried(space: _Space) -> tuple[float, int]:
            trial = partial(space.trial, seed=self.seed, feedback=feedback)
            speckle, parted = zip(*workers.map(trial, numbers, feedback), strict=True)
            return sum(speckle), max(compress(numbers, parted), default=0)

        speckle, parted = tried(signal)
        if not parted and np.isnan(speckle):
            return False
        usual_speckle, usual_parted = tried(usual)
        if speckle < _LESS_SPECKLE * usual_speckle or parted > usual_parted:
            return True
        if not parted or len(numbers) == 1:
            return False
        # Noise can also draw the choice of k away from classes that are parted.
        return self.choose(usual.search, numbers, workers, feedback).recommended.separation < 1

    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        scaling, search = self._scaled(training, self.numbers, workers, feedback)
        features = search.features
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


@dataclass(frozen=True)
class _Space:
    """A scaling, what fitting it has to tell, and the features of the first cells' neighbours."""

    scaling: Scaling
    search: Search
    neighbours: Floats
    notes: list[str]

    def trial(self, clusters: int, seed: int, feedback: Feedback) -> tuple[float, bool]:
        """Of a quick clustering: the share of neighbours that differ in class, which is NaN in a
        table, and whether every class has a gap all round."""
        part, probes = (self.search.features[:, :cells] for cells in (FIT_CELLS, SCORED_CELLS))
        centres = merged_start(part, min(clusters, distinct_cells(part, clusters)), seed, feedback)
        classes, speckle = nearest(centres, append_norms(probes)), np.nan
        if len(paired := np.flatnonzero(np.isfinite(self.neighbours).all(axis=0))):
            speckle = np.mean(
                classes[paired] != nearest(centres, append_norms(self.neighbours[:, paired]))
            )
        return float(speckle), separation(probes, classes, clusters) == 1
