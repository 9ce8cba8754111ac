"""Sphered K-means with replicates (the Solfatara and Ría de Vigo papers)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..features.scaling import Scaling, fit_scaling
from ..features.training import Training
from ..feedback import Feedback
from ..prototypes import chunks, costs, distance_rows, lift, nearest, totals
from ..settings import setting
from ..threads import Workers
from ..validity.choice import MOST_CLUSTERS, Search
from .method import Fit, scaling_setting
from .partition import Partition, distinct_cells
from .ward import cut, ward_merges

_START_SHARE = 0.1
_START_CELLS = 3000
_SEED_CELLS = 10_000
_FINALISTS = 4
_ITERATIONS = 300
_SURPLUS = 8
_MOST_MERGED = 50
_ROUGH_TOLERANCE = 1e-2
_TOLERANCE = 1e-4
# Where two classes share one cloud their boundary settles slowly, and should not stop halfway.
_FINAL_TOLERANCE = 1e-5
_BATCH_CELLS = 4096
_BATCHES = 100
# Multiply-adds that scikit-learn may do between two looks at the cancel button.
_ROUND_WORK = 5e8


@dataclass(frozen=True, kw_only=True)
class KMeans(Partition):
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
        self, training: Training, numbers: range, workers: Workers, feedback: Feedback
    ) -> Search:
        return self._scaled(training, numbers, workers, feedback)[1]

    def _scaled(
        self, training: Training, numbers: range, workers: Workers, feedback: Feedback
    ) -> tuple[Scaling, Search]:
        """Sphering can blow noise up until it hides units that lie along one trend. So noise
        directions are left out if that, and only that, parts every class by a gap."""
        quiet = Feedback(cancelled=feedback.cancelled)
        kind = self.scaling

        @cache
        def search(kind: str) -> Search:
            return self._search(fit_scaling(training, kind, quiet).apply(training.values), quiet)

        if kind == "sphere" and numbers[0] <= MOST_CLUSTERS:
            usual, plain = (fit_scaling(training, each, quiet) for each in (kind, "sphere-signal"))

            def parted(kind: str) -> int:
                if distinct_cells(search(kind).features, numbers[0]) < numbers[0]:
                    return 0
                choice = self.choose(search(kind), numbers, workers, quiet)
                return choice.clusters * (choice.recommended.separation == 1)

            if (
                plain.matrix.any()
                and not np.array_equal(usual.matrix, plain.matrix)
                and (without := parted("sphere-signal"))
                and without > parted(kind)
            ):
                kind = "sphere-signal"
        return fit_scaling(training, kind, feedback), search(kind)

    def _search(self, features: Floats, feedback: Feedback) -> Search:
        def cluster(parts: list[Floats], probes: Floats, clusters: int) -> list[Integers]:
            found = resampled_centres(parts, clusters, self.seed, feedback)
            return [nearest(centres, lift(probes)) for centres in found]

        return Search(features, cluster, "silhouette")

    def fit(self, training: Training, workers: Workers, feedback: Feedback) -> Fit:
        scaling, search = self._scaled(training, self.numbers, workers, feedback)
        features = search.features
        clusters, diagnostics = self._settle_clusters(search, workers, feedback.stage(0, 0.4))
        starts = ranked_starts(
            features, clusters, self.replicates, self.seed, workers, feedback.stage(0.4, 0.65)
        )
        centres, diagnostics["inertia"] = best_refined(
            features, starts, workers, feedback.stage(0.65, 0.9), self.mini_batch
        )
        return self._finish(
            training, scaling, centres, diagnostics, workers, feedback.stage(0.9, 1)
        )


def resampled_centres(
    parts: list[Floats], clusters: int, seed: int, feedback: Feedback
) -> list[Floats]:
    """The best centres for each resample, best overall first. Runs on the calling thread.

    Each resample also starts from the overall best, so that resamples disagree only when the
    data allow two answers, and not when a start was unlucky.
    """
    random = np.random.default_rng(seed)
    overall = partial(_inertia, lifted=lift(np.hstack(parts)))

    def runs_on(part: Floats) -> list[Floats]:
        count = min(clusters, distinct_cells(part, clusters))
        starts = zip((_from_scratch, _merged, _merged), random.integers(2**31, size=3), strict=True)
        return [start(part, count, each, feedback) for start, each in starts]

    runs = [runs_on(part) for part in parts]
    best = min((centres for own in runs for centres in own), key=overall)
    winners = [
        min([*own, lloyd(part.T, best, feedback)], key=partial(_inertia, lifted=lift(part)))
        for part, own in zip(parts, runs, strict=True)
    ]
    return sorted(winners, key=overall)


def ranked_starts(
    features: Floats,
    clusters: int,
    replicates: int,
    seed: int,
    workers: Workers,
    feedback: Feedback,
) -> list[Floats]:
    """Centres from clusterings of random tenths of the cells, best on all the cells first."""
    cells = features.shape[1]
    size = min(cells, max(int(_START_SHARE * cells), _START_CELLS, 10 * clusters))
    lifted = lift(features)

    def start(replicate: int) -> tuple[float, Floats]:
        rng = np.random.default_rng([seed, replicate])
        part = features.take(rng.choice(cells, size, replace=False), axis=1)
        if distinct_cells(part, clusters) < clusters:
            part = features
        begin = _merged if replicate % 5 == 4 else _from_scratch
        centres = begin(part, clusters, int(rng.integers(2**31)), feedback)
        return _inertia(centres, lifted), centres

    scored = workers.map(start, range(replicates), feedback)
    return [centres for _, centres in sorted(scored, key=lambda pair: pair[0])]


def best_refined(
    features: Floats,
    starts: list[Floats],
    workers: Workers,
    feedback: Feedback,
    mini_batch: bool = False,
) -> tuple[Floats, float]:
    """Take the leading starts to convergence on all cells. Gives centres and inertia per cell."""
    lifted = lift(features)
    cells = np.ascontiguousarray(features.T)

    def refine(start: Floats) -> tuple[Floats, float]:
        finish = _mini_batch if mini_batch else partial(lloyd, tolerance=_FINAL_TOLERANCE)
        centres = finish(cells, start, feedback)
        return centres, _inertia(centres, lifted)

    return min(workers.map(refine, starts[:_FINALISTS], feedback), key=lambda pair: pair[1])


def _inertia(centres: Floats, lifted: Floats) -> float:
    rows = distance_rows(centres)
    least = (costs(rows, lifted[:, run]).min(axis=0) for run in chunks(lifted.shape[1], len(rows)))
    return float(sum(each.sum(dtype=np.float64) for each in least)) / lifted.shape[1]


def _unchecked() -> Any:
    """For this thread. On small parts, scikit-learn's checks would cost a quarter of the time."""
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)


def _from_scratch(
    features: Floats, clusters: int, seed: int, feedback: Feedback, tolerance: float = _TOLERANCE
) -> Floats:
    from sklearn.cluster import kmeans_plusplus

    # Seeding cannot be cancelled, so it gets no more cells than it needs.
    some = features[:, :_SEED_CELLS]
    some = some if distinct_cells(some, clusters) >= clusters else features
    # It would convert float32 cells to float64 again for every seed.
    with _unchecked():
        seeds = kmeans_plusplus(some.T.astype(np.float64), clusters, random_state=seed)[0]
    return lloyd(features.T, seeds, feedback, tolerance)


def _merged(features: Floats, clusters: int, seed: int, feedback: Feedback) -> Floats:
    """Too many clusters, merged by Ward's rule: it finds small units that k seeds would miss."""
    surplus = clusters + _SURPLUS
    if clusters > _MOST_MERGED or distinct_cells(features, surplus) < surplus:
        return _from_scratch(features, clusters, seed, feedback)
    centres = _from_scratch(features, surplus, seed, feedback, _ROUGH_TOLERANCE)
    sizes = np.bincount(nearest(centres, lift(features)), minlength=surplus) + 1e-9
    groups = cut(ward_merges(centres, sizes, feedback), clusters)
    merged = totals(centres.T * sizes, groups, clusters) / np.bincount(groups, sizes)[:, None]
    return lloyd(features.T, merged, feedback)


def lloyd(
    cells: Floats, centres: Floats, feedback: Feedback, tolerance: float = _TOLERANCE
) -> Floats:
    """Lloyd's algorithm on (cells, features), in rounds short enough to cancel."""
    from sklearn import cluster

    step = int(np.clip(_ROUND_WORK / (len(cells) * (centres.size + 100)), 2, _ITERATIONS))
    for _ in range(0, _ITERATIONS, step):
        feedback.check()
        run = cluster.KMeans(len(centres), init=centres, n_init=1, max_iter=step, tol=tolerance)
        with _unchecked():
            run.fit(cells)
        centres = run.cluster_centers_
        if run.n_iter_ < step:
            break
    return centres.astype(np.float64)


def _mini_batch(cells: Floats, centres: Floats, feedback: Feedback) -> Floats:
    from sklearn.cluster import MiniBatchKMeans

    # Reassignment would move the centre of a small but real class elsewhere.
    run = MiniBatchKMeans(len(centres), init=centres, n_init=1, reassignment_ratio=0)
    run.set_params(compute_labels=False, random_state=0)
    for batch in range(_BATCHES):
        feedback.check()
        rows = np.arange(batch * _BATCH_CELLS, (batch + 1) * _BATCH_CELLS)
        run.partial_fit(cells.take(rows, axis=0, mode="wrap"))
    return run.cluster_centers_.astype(np.float64)
