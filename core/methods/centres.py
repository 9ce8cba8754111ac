"""K-means on plain arrays: its starts, Lloyd iterations that can be cancelled, and Ward merges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..prototypes import append_norms, chunks, costs, distance_rows, group_sums, nearest
from ..threads import Workers
from ..validity.choose_k import Search

FitT = TypeVar("FitT")

# Each start is fitted on this share of the cells, but on no fewer than this many.
_START_SHARE = 0.1
_START_CELLS = 3000
# Seeding cannot be cancelled, so it gets no more cells than it needs.
_SEED_CELLS = 10_000
# The best starts, which are run to convergence on all the cells
_FINALISTS = 4
# A merged start has this many clusters too many.
_SURPLUS = 8
# With more clusters than this, merged starts are not tried.
_MOST_MERGED = 50
# scikit-learn's `tol` for clusters that will be merged
_ROUGH_TOLERANCE = 1e-2
# Where two classes share one cloud their boundary settles slowly, and should not stop halfway.
_FINAL_TOLERANCE = 1e-5

# scikit-learn's defaults for `tol` and `max_iter`
TOLERANCE = 1e-4
_ITERATIONS = 300
# The size and number of the batches of mini-batch K-means
_BATCH_CELLS = 4096
_BATCHES = 100
# Multiply-adds that scikit-learn may do between two looks at the cancel button.
_ROUND_WORK = 5e8


def distinct_cells(features: Floats, enough: int) -> int:
    """Return how many different cells there are, counted no further than is needed to reach
    `enough`."""
    # Adding 0 turns −0 into 0.
    leading = len({cell.tobytes() for cell in features[:, : 4 * enough].T + 0.0})
    return leading if leading >= enough else np.unique(features, axis=1).shape[1]


def kmeans_search(features: Floats, seed: int, feedback: Feedback) -> Search:
    """Return how K-means looks for the number of clusters among (features, cells)."""

    def cluster(parts: list[Floats], probes: Floats, clusters: int) -> list[Integers]:
        solutions = resampled_centres(parts, clusters, seed, feedback)
        return [nearest(centres, append_norms(probes)) for centres in solutions]

    return Search(features, cluster, "silhouette")


def resampled_centres(
    parts: list[Floats], clusters: int, seed: int, feedback: Feedback
) -> list[Floats]:
    """Return the best centres for each resample, best overall first, on the calling thread."""
    random = np.random.default_rng(seed)
    return best_of_resamples(
        parts,
        [_three_starts(part, clusters, random, feedback) for part in parts],
        lambda centres, part: lloyd(part.T, centres, feedback),
        lambda cells: partial(_inertia, augmented=append_norms(cells)),
    )


def best_of_resamples(
    parts: list[Floats],
    fits: list[list[FitT]],
    refit: Callable[[FitT, Floats], FitT],
    loss_on: Callable[[Floats], Callable[[FitT], Any]],
) -> list[FitT]:
    """Return the best of each resample's `fits`, ordered by their loss on all the resamples.

    `parts` are the resamples, each (features, cells). Each is also refitted from the best fit of
    all, so that they disagree only when the data allow two answers, and not when a start was
    unlucky. `loss_on(cells)` returns the function that rates a fit on those cells.
    """
    overall_loss = loss_on(np.hstack(parts))
    best = min((fit for part_fits in fits for fit in part_fits), key=overall_loss)
    winners = [
        min([*part_fits, refit(best, part)], key=loss_on(part))
        for part, part_fits in zip(parts, fits, strict=True)
    ]
    return sorted(winners, key=overall_loss)


def _three_starts(
    part: Floats, clusters: int, random: np.random.Generator, feedback: Feedback
) -> list[Floats]:
    """Return the centres from one k-means++ start and two merged starts."""
    count = min(clusters, distinct_cells(part, clusters))
    starts = zip(
        (_plus_plus_start, merged_start, merged_start), random.integers(2**31, size=3), strict=True
    )
    return [start(part, count, seed, feedback) for start, seed in starts]


def ranked_starts(
    features: Floats,
    clusters: int,
    replicates: int,
    seed: int,
    workers: Workers,
    feedback: Feedback,
) -> list[Floats]:
    """Return (clusters, features) centres fitted to random tenths of the cells, best first."""
    cells = features.shape[1]
    size = min(cells, max(int(_START_SHARE * cells), _START_CELLS, 10 * clusters))
    augmented = append_norms(features)

    def start(replicate: int) -> tuple[float, Floats]:
        rng = np.random.default_rng([seed, replicate])
        part = features.take(rng.choice(cells, size, replace=False), axis=1)
        if distinct_cells(part, clusters) < clusters:
            part = features
        begin = merged_start if replicate % 5 == 4 else _plus_plus_start
        centres = begin(part, clusters, int(rng.integers(2**31)), feedback)
        return _inertia(centres, augmented), centres

    scored = workers.map(start, range(replicates), feedback)
    return [centres for _, centres in sorted(scored, key=lambda pair: pair[0])]


def best_refined(
    features: Floats,
    starts: list[Floats],
    workers: Workers,
    feedback: Feedback,
    mini_batch: bool = False,
) -> tuple[Floats, float]:
    """Run the leading starts to convergence. Return the best centres and inertia per cell."""
    augmented = append_norms(features)
    cells = np.ascontiguousarray(features.T)

    def refine(start: Floats) -> tuple[Floats, float]:
        finish = mini_batch_kmeans if mini_batch else partial(lloyd, tolerance=_FINAL_TOLERANCE)
        centres = finish(cells, start, feedback)
        return centres, _inertia(centres, augmented)

    return min(workers.map(refine, starts[:_FINALISTS], feedback), key=lambda pair: pair[1])


def _inertia(centres: Floats, augmented: Floats) -> float:
    rows = distance_rows(centres)
    least = (
        costs(rows, augmented[:, run]).min(axis=0) for run in chunks(augmented.shape[1], len(rows))
    )
    return float(sum(chunk.sum(dtype=np.float64) for chunk in least)) / augmented.shape[1]


def _plus_plus_start(
    features: Floats, clusters: int, seed: int, feedback: Feedback, tolerance: float = TOLERANCE
) -> Floats:
    some = features[:, :_SEED_CELLS]
    some = some if distinct_cells(some, clusters) >= clusters else features
    return lloyd(features.T, spread_seeds(some.T, clusters, seed), feedback, tolerance)


def merged_start(features: Floats, clusters: int, seed: int, feedback: Feedback) -> Floats:
    """Fit too many clusters and merge them, which finds small units that k seeds would miss."""
    surplus = clusters + _SURPLUS
    if clusters > _MOST_MERGED or distinct_cells(features, surplus) < surplus:
        return _plus_plus_start(features, clusters, seed, feedback)
    centres = _plus_plus_start(features, surplus, seed, feedback, _ROUGH_TOLERANCE)
    sizes = np.bincount(nearest(centres, append_norms(features)), minlength=surplus) + 1e-9
    groups = ward_groups(centres, sizes, clusters, feedback)
    merged = group_sums(centres.T * sizes, groups, clusters) / np.bincount(groups, sizes)[:, None]
    return lloyd(features.T, merged, feedback)


def without_checks() -> Any:
    """Return a context that turns off scikit-learn's checks of input on this thread.

    On small parts they would cost a quarter of the time.
    """
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)


def spread_seeds(cells: Floats, clusters: int, seed: int) -> Floats:
    """Return k-means++ seeds among (cells, features). This cannot be cancelled."""
    from sklearn.cluster import kmeans_plusplus

    with without_checks():
        # It would convert float32 cells to float64 again for every seed.
        return np.asarray(kmeans_plusplus(cells.astype(np.float64), clusters, random_state=seed)[0])


def lloyd(
    cells: Floats, centres: Floats, feedback: Feedback, tolerance: float = TOLERANCE
) -> Floats:
    """Run Lloyd's algorithm on (cells, features) from `centres`, in rounds that can be
    cancelled."""
    from sklearn.cluster import KMeans

    step = int(np.clip(_ROUND_WORK / (len(cells) * (centres.size + 100)), 2, _ITERATIONS))
    for _ in range(0, _ITERATIONS, step):
        feedback.check()
        run = KMeans(len(centres), init=centres, n_init=1, max_iter=step, tol=tolerance)
        with without_checks():
            run.fit(cells)
        centres = run.cluster_centers_
        if run.n_iter_ < step:
            break
    return centres.astype(np.float64)


def mini_batch_kmeans(cells: Floats, centres: Floats, feedback: Feedback) -> Floats:
    """Return `centres` refined on batches of shuffled (cells, features)."""
    from sklearn.cluster import MiniBatchKMeans

    # Reassignment would move the centre of a small but real class elsewhere.
    run = MiniBatchKMeans(len(centres), init=centres, n_init=1, reassignment_ratio=0)
    run.set_params(compute_labels=False, random_state=0)
    for batch in range(_BATCHES):
        feedback.check()
        rows = np.arange(batch * _BATCH_CELLS, (batch + 1) * _BATCH_CELLS)
        run.partial_fit(cells.take(rows, axis=0, mode="wrap"))
    return run.cluster_centers_.astype(np.float64)


def ward_groups(points: Floats, weights: Floats, count: int, feedback: Feedback) -> Integers:
    """Merge weighted (points, features) by Ward's rule into `count` groups. Return each point's."""
    return cut_tree(ward_merges(points, weights, feedback), count)


def ward_merges(points: Floats, weights: Floats, feedback: Feedback) -> list[tuple[int, int]]:
    """Return a point from each side of every merge, cheapest first, by the nearest-neighbour chain.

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
    """Return each point's group when `count` are left, numbered in the order of their first
    points."""
    leaders = np.arange(len(merges) + 1)
    for first, second in merges[: len(leaders) - count]:
        low, high = sorted((leaders[first], leaders[second]))
        leaders[leaders == high] = low
    return np.unique(leaders, return_inverse=True)[1]
