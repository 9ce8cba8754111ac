"""K-means on plain arrays: its starts, Lloyd iterations that can be cancelled, and Ward merges."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..prototypes import append_norms, chunks, costs, distance_rows, group_sums, nearest
from ..threads import Workers
from ..validity.choose_k import Search

_START_SHARE = 0.1
_START_CELLS = 3000
# Seeding cannot be cancelled, so it gets no more cells than it needs.
_SEED_CELLS = 10_000
_FINALISTS = 4
_SURPLUS = 8
_MOST_MERGED = 50
_ROUGH_TOLERANCE = 1e-2
# Where two classes share one cloud their boundary settles slowly, and should not stop halfway.
_FINAL_TOLERANCE = 1e-5

TOLERANCE = 1e-4
_ITERATIONS = 300
_BATCH_CELLS = 4096
_BATCHES = 100
# Multiply-adds that scikit-learn may do between two looks at the cancel button.
_ROUND_WORK = 5e8


def distinct_cells(features: Floats, enough: int) -> int:
    """How many different cells there are, counted no further than is needed to reach `enough`."""
    # Adding 0 turns −0 into 0.
    leading = len({cell.tobytes() for cell in features[:, : 4 * enough].T + 0.0})
    return leading if leading >= enough else np.unique(features, axis=1).shape[1]


def kmeans_search(features: Floats, seed: int, feedback: Feedback) -> Search:
    def cluster(parts: list[Floats], probes: Floats, clusters: int) -> list[Integers]:
        found = resampled_centres(parts, clusters, seed, feedback)
        return [nearest(centres, append_norms(probes)) for centres in found]

    return Search(features, cluster, "silhouette")


def _three_starts(
    part: Floats, clusters: int, random: np.random.Generator, feedback: Feedback
) -> list[Floats]:
    count = min(clusters, distinct_cells(part, clusters))
    starts = zip(
        (_from_scratch, merged_start, merged_start), random.integers(2**31, size=3), strict=True
    )
    return [start(part, count, each, feedback) for start, each in starts]


def resampled_centres(
    parts: list[Floats], clusters: int, seed: int, feedback: Feedback
) -> list[Floats]:
    """The best centres for each resample, best overall first. Runs on the calling thread.

    Each resample also starts from the overall best, so that resamples disagree only when the
    data allow two answers, and not when a start was unlucky.
    """
    random = np.random.default_rng(seed)
    overall = partial(_inertia, lifted=append_norms(np.hstack(parts)))
    runs = [_three_starts(part, clusters, random, feedback) for part in parts]
    best = min((centres for own in runs for centres in own), key=overall)
    winners = [
        min([*own, lloyd(part.T, best, feedback)], key=partial(_inertia, lifted=append_norms(part)))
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
    lifted = append_norms(features)

    def start(replicate: int) -> tuple[float, Floats]:
        rng = np.random.default_rng([seed, replicate])
        part = features.take(rng.choice(cells, size, replace=False), axis=1)
        if distinct_cells(part, clusters) < clusters:
            part = features
        begin = merged_start if replicate % 5 == 4 else _from_scratch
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
    lifted = append_norms(features)
    cells = np.ascontiguousarray(features.T)

    def refine(start: Floats) -> tuple[Floats, float]:
        finish = in_mini_batches if mini_batch else partial(lloyd, tolerance=_FINAL_TOLERANCE)
        centres = finish(cells, start, feedback)
        return centres, _inertia(centres, lifted)

    return min(workers.map(refine, starts[:_FINALISTS], feedback), key=lambda pair: pair[1])


def _inertia(centres: Floats, lifted: Floats) -> float:
    rows = distance_rows(centres)
    least = (costs(rows, lifted[:, run]).min(axis=0) for run in chunks(lifted.shape[1], len(rows)))
    return float(sum(each.sum(dtype=np.float64) for each in least)) / lifted.shape[1]


def _from_scratch(
    features: Floats, clusters: int, seed: int, feedback: Feedback, tolerance: float = TOLERANCE
) -> Floats:
    some = features[:, :_SEED_CELLS]
    some = some if distinct_cells(some, clusters) >= clusters else features
    return lloyd(features.T, spread_seeds(some.T, clusters, seed), feedback, tolerance)


def merged_start(features: Floats, clusters: int, seed: int, feedback: Feedback) -> Floats:
    """Too many clusters, merged by Ward's rule: it finds small units that k seeds would miss."""
    surplus = clusters + _SURPLUS
    if clusters > _MOST_MERGED or distinct_cells(features, surplus) < surplus:
        return _from_scratch(features, clusters, seed, feedback)
    centres = _from_scratch(features, surplus, seed, feedback, _ROUGH_TOLERANCE)
    sizes = np.bincount(nearest(centres, append_norms(features)), minlength=surplus) + 1e-9
    groups = cut_tree(ward_merges(centres, sizes, feedback), clusters)
    merged = group_sums(centres.T * sizes, groups, clusters) / np.bincount(groups, sizes)[:, None]
    return lloyd(features.T, merged, feedback)


def unchecked() -> Any:
    """For this thread. On small parts, scikit-learn's checks would cost a quarter of the time."""
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)


def spread_seeds(cells: Floats, clusters: int, seed: int) -> Floats:
    """By k-means++, which cannot be cancelled."""
    from sklearn.cluster import kmeans_plusplus

    with unchecked():
        # It would convert float32 cells to float64 again for every seed.
        return np.asarray(kmeans_plusplus(cells.astype(np.float64), clusters, random_state=seed)[0])


def lloyd(
    cells: Floats, centres: Floats, feedback: Feedback, tolerance: float = TOLERANCE
) -> Floats:
    from sklearn.cluster import KMeans

    step = int(np.clip(_ROUND_WORK / (len(cells) * (centres.size + 100)), 2, _ITERATIONS))
    for _ in range(0, _ITERATIONS, step):
        feedback.check()
        run = KMeans(len(centres), init=centres, n_init=1, max_iter=step, tol=tolerance)
        with unchecked():
            run.fit(cells)
        centres = run.cluster_centers_
        if run.n_iter_ < step:
            break
    return centres.astype(np.float64)


def in_mini_batches(cells: Floats, centres: Floats, feedback: Feedback) -> Floats:
    from sklearn.cluster import MiniBatchKMeans

    # Reassignment would move the centre of a small but real class elsewhere.
    run = MiniBatchKMeans(len(centres), init=centres, n_init=1, reassignment_ratio=0)
    run.set_params(compute_labels=False, random_state=0)
    for batch in range(_BATCHES):
        feedback.check()
        rows = np.arange(batch * _BATCH_CELLS, (batch + 1) * _BATCH_CELLS)
        run.partial_fit(cells.take(rows, axis=0, mode="wrap"))
    return run.cluster_centers_.astype(np.float64)


def ward_merges(points: Floats, weights: Floats, feedback: Feedback) -> list[tuple[int, int]]:
    """A point from each side of every merge, cheapest first, by the nearest-neighbour chain.

    `points` is (points, features). A merge costs the variance it adds, ‖a − b‖² wa wb / (wa + wb).
    """
    centres, weights = points.astype(np.float64), weights.astype(np.float64)
    alive = np.ones(len(points), bool)
    chain: list[int] = []
    merges: list[tuple[float, int, int]] = []
    while len(merges) < len(points) - 1:
        feedback.check()
        chain = chain or [int(alive.argmax())]
        last = chain[-1]
        added = np.square(centres - centres[last]).sum(axis=1) / (1 / weights + 1 / weights[last])
        added[~alive] = added[last] = np.inf
        if len(chain) == 1 or added.min() < added[chain[-2]]:
            chain.append(int(added.argmin()))
            continue
        pair, chain = chain[-2:], chain[:-2]
        merges.append((float(added[pair[0]]), pair[0], last))
        centres[pair[0]] = np.average(centres[pair], axis=0, weights=weights[pair])
        weights[pair[0]] += weights[last]
        alive[last] = False
    return [(first, second) for _, first, second in sorted(merges)]


def cut_tree(merges: Sequence[tuple[int, int]], count: int) -> Integers:
    """Each point's group when `count` are left, numbered in the order of their first points."""
    leaders = np.arange(len(merges) + 1)
    for first, second in merges[: len(leaders) - count]:
        low, high = sorted((leaders[first], leaders[second]))
        leaders[leaders == high] = low
    return np.unique(leaders, return_inverse=True)[1]
