"""Choosing the number of clusters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..formats.table import Table
from ..model.mixture import THINNEST, whitening
from ..model.silhouette import mean_silhouette
from ..prototypes import group_members
from ..threads import Workers
from .indices import adjusted_rand, calinski_harabasz, davies_bouldin, inertia, separation

# The largest number of clusters that is tried by default
MOST_CLUSTERS = 12
# field of `KCandidate`: its name for users. The best of the inertia are its sharpest elbows.
INDICES = {
    "inertia": "Inertia (elbow)",
    "silhouette": "Mean silhouette",
    "calinski_harabasz": "Caliński-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
    "stability": "Stability",
}
# The indices that a method may choose by, as they read within a sentence
_INDEX_PHRASES = {
    "silhouette": "mean silhouette",
    "davies_bouldin": "Davies-Bouldin index",
    "icl": "completed likelihood (ICL)",
}
# The keys of a candidate in the model file
_CANDIDATE_KEYS = (
    *("clusters", "inertia", "silhouette", "calinski_harabasz", "davies_bouldin", "stability"),
    *("largest_share", "separation", "icl"),
)
# The mean adjusted Rand index between resamples from which a solution is stable
_LEAST_STABILITY = 0.75
# The number of resamples, the most cells in each, and the most that their fits are scored on
_RESAMPLES = 3
FIT_CELLS = 4000
SCORED_CELLS = 20_000
# For the indices that cost more than in proportion to the cells
_FEW_CELLS = 3000
# If all but the largest class hold less than this share, they may be only outliers.
_OUTLIER_SHARE = 0.01
# The log likelihood per cell that each class of a mixture must add
_LEAST_GAIN = 0.03

# (resamples, cells to label, number of clusters) → their classes by each resample, best first
Clusterer = Callable[[list[Floats], Floats, int], list[Integers]]


@dataclass(frozen=True)
class Search:
    """How a method clusters `features`, and the key in `INDICES` that its paper chooses by, or
    "icl" for a mixture. Indices are measured after multiplying the features by `stretch`."""

    features: Floats
    cluster: Clusterer
    index: str
    stretch: Floats | float = 1.0
    # By size of resample, seed and number of clusters, so that a second look costs nothing
    tried: dict[tuple[int, int, int], KCandidate] = field(default_factory=dict, init=False)


@dataclass(frozen=True)
class KCandidate:
    """One number of clusters. `inertia` is per cell; `stability` is the mean adjusted Rand index
    between fits to different resamples; `separation` is the share of classes with a gap all round.
    Only a mixture has `icl`, the integrated completed likelihood per cell.
    """

    clusters: int
    inertia: float
    silhouette: float
    calinski_harabasz: float
    davies_bouldin: float
    stability: float
    largest_share: float
    separation: float = 0.0
    icl: float | None = None

    @property
    def sound(self) -> bool:
        """Whether it is stable, and does more than set a few outliers apart."""
        # One class holding nearly everything scores well, but may only set a few outliers apart.
        return self.stability >= _LEAST_STABILITY and (
            self.largest_share < 1 - _OUTLIER_SHARE or self.separation == 1
        )

    def score(self, index: str) -> float:
        """Return an index, signed so that more is better."""
        return float(getattr(self, index)) * (-1 if index == "davies_bouldin" else 1)


@dataclass(frozen=True)
class Choice:
    """The result of a search for the number of clusters.

    `best` holds each index's best three numbers of clusters, under the keys of `INDICES`.
    `reason` is a sentence or two; if the clusters are not `clear`, it says so.
    """

    candidates: tuple[KCandidate, ...]
    best: dict[str, list[int]]
    clusters: int
    clear: bool
    reason: str

    def to_json(self) -> dict[str, Any]:
        """Return the form in which a model's diagnostics store it."""
        return {
            "candidates": tuple(
                {key: getattr(candidate, key) for key in _CANDIDATE_KEYS}
                for candidate in self.candidates
            ),
            "best": self.best,
            "clusters": self.clusters,
            "clear": self.clear,
            "reason": self.reason,
        }

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Choice:
        """Read the form in which a model's diagnostics store it."""
        candidates = tuple(KCandidate(**candidate) for candidate in plain["candidates"])
        return replace(cls(**plain), candidates=candidates)

    @property
    def recommended(self) -> KCandidate:
        """The candidate with the chosen number of clusters."""
        return next(
            candidate for candidate in self.candidates if candidate.clusters == self.clusters
        )

    def log(self, feedback: Feedback) -> None:
        """Log every candidate's indices, the best by each index, and the recommendation."""
        for row in self.candidates:
            feedback.table_row(
                f"k = {row.clusters}: inertia {row.inertia:.4g}, silhouette {row.silhouette:.3f}, "
                f"Caliński-Harabasz {row.calinski_harabasz:,.0f}, "
                f"Davies-Bouldin {row.davies_bouldin:.3f}, stability {row.stability:.2f}"
                + ("" if row.icl is None else f", completed likelihood {row.icl:.3f}")
            )
        best = (f"{INDICES[i]} {', '.join(map(str, ks))}" for i, ks in self.best.items() if ks)
        feedback.note(f"Best k by each index: {'; '.join(best)}.")
        feedback.note(self.reason)


@dataclass(frozen=True)
class _Recommendation:
    """The chosen candidate. Gaps part all its classes, or it is `clear` if gaps show anywhere."""

    chosen: KCandidate
    best_by_index: KCandidate
    all_parted: bool
    clear: bool


def choose_clusters(
    search: Search, numbers: Sequence[int], seed: int, workers: Workers, feedback: Feedback
) -> Choice:
    """Try consecutive numbers of clusters on resamples of a shuffled sample."""
    cells = search.features.shape[1]
    rng = np.random.default_rng(seed)
    size = min(FIT_CELLS, max(int(0.8 * cells), max(numbers)))
    draws = (rng.choice(cells, size, replace=False) for _ in range(_RESAMPLES))
    resamples = [search.features.take(draw, axis=1) for draw in draws]
    probes = search.features[:, :SCORED_CELLS]
    scored = probes * search.stretch

    def cached_candidate(clusters: int) -> KCandidate:
        if (size, seed, clusters) not in search.tried:
            search.tried[size, seed, clusters] = evaluate(clusters)
        return search.tried[size, seed, clusters]

    def evaluate(clusters: int) -> KCandidate:
        runs = search.cluster(resamples, probes, clusters)
        classes, few = runs[0], [run[:_FEW_CELLS] for run in runs]
        shaped = search.index == "icl"
        icl, rounded = _as_gaussians(scored, classes) if shaped else (None, scored)
        return KCandidate(
            clusters,
            inertia(scored, classes),
            mean_silhouette(scored[:, :_FEW_CELLS], few[0]),
            calinski_harabasz(scored, classes),
            davies_bouldin(scored, classes),
            float(np.mean([adjusted_rand(*pair) for pair in combinations(few, 2)])),
            float(np.bincount(classes).max() / len(classes)),
            separation(rounded, classes, clusters),
            icl,
        )

    candidates = workers.map(cached_candidate, numbers, feedback)
    best = {"inertia": _elbows(candidates, inertia(scored, np.zeros(probes.shape[1], int)))}
    for index in list(INDICES)[1:]:
        ranked = sorted(candidates, key=lambda candidate: -candidate.score(index))
        best[index] = [candidate.clusters for candidate in ranked[:3]]
    recommendation = _recommend(candidates, search.index)
    reason = _explain(recommendation, search.index)
    choice = Choice(
        tuple(candidates), best, recommendation.chosen.clusters, recommendation.clear, reason
    )
    choice.log(feedback)
    return choice


def _as_gaussians(features: Floats, classes: Integers) -> tuple[float, Floats]:
    """Return the ICL (Biernacki et al., 2000), and the features in which the average class is
    round.

    Unlike BIC it charges for overlap. Each class must also bring a least gain, or a large survey
    would pay for any number of them.
    """
    width, cells = features.shape
    groups = [members for members in group_members(classes, classes.max() + 1) if len(members)]
    shares = np.array([len(members) / cells for members in groups])
    shapes = np.array([np.atleast_2d(np.cov(features[:, members], ddof=0)) for members in groups])
    shapes += THINNEST * np.eye(width)
    fit = shares @ (np.log(shares) - np.linalg.slogdet(shapes)[1] / 2)
    penalty = len(groups) * max((width + 1) * (width + 2) / 4 * np.log(cells) / cells, _LEAST_GAIN)
    return float(fit - penalty), whitening(np.average(shapes, axis=0, weights=shares)) @ features


def _elbows(candidates: Sequence[KCandidate], total: float) -> list[int]:
    """Return the three k at which a step gains most, compared with the step after it."""
    curve = {1: total} | {candidate.clusters: candidate.inertia for candidate in candidates}
    sharpness = {
        k: (curve[k - 1] - curve[k]) / max(curve[k] - curve[k + 1], 1e-9 * total)
        for k in curve
        if k - 1 in curve and k + 1 in curve
    }
    return sorted(sharpness, key=lambda k: -sharpness[k])[:3]


def _recommend(candidates: Sequence[KCandidate], index: str) -> _Recommendation:
    """Take the best sound candidate by the index, or a later one whose classes are all parted by
    gaps: an index alone would lump two units that lie near each other."""
    best = max(candidates, key=lambda candidate: (candidate.sound, candidate.score(index)))
    parted = [
        candidate for candidate in candidates if candidate.sound and candidate.separation == 1
    ]
    if parted and parted[-1].clusters >= best.clusters:
        return _Recommendation(parted[-1], best, all_parted=True, clear=True)
    return _Recommendation(best, best, all_parted=False, clear=bool(parted) or best.separation > 0)


def _explain(recommendation: _Recommendation, index: str) -> str:
    """Return the reason for a recommendation, in a sentence or two."""
    chosen, best, name = recommendation.chosen, recommendation.best_by_index, _INDEX_PHRASES[index]
    if recommendation.all_parted:
        also = f"and it has the best {name}"
        if chosen is not best:
            also = f"although the {name} would lump them into {best.clusters}"
        reason = f"it is the most that are stable and all parted by gaps in the data, {also}"
        return f"Recommended: {chosen.clusters} classes, as {reason}."
    among = "among the stable solutions" if chosen.sound else "although no solution is stable"
    reason = f"Recommended: {chosen.clusters} classes, which has the best {name}, {among}."
    if recommendation.clear:
        return f"{reason} Some of them grade into one another."
    return (
        "The data show no clear clusters: the values grade into one another, so any number of "
        f"classes only divides a continuum. {reason}"
    )


def choice_table(choice: Choice) -> Table:
    """Return a table of each candidate's indices, with the recommended one marked."""
    return Table(
        (("Clusters", int), *((name, float) for name in INDICES.values()), ("Recommended", int)),
        tuple(
            (
                candidate.clusters,
                *(getattr(candidate, index) for index in INDICES),
                int(candidate.clusters == choice.clusters),
            )
            for candidate in choice.candidates
        ),
    )
