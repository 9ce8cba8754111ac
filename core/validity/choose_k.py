"""Choosing the number of clusters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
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
# A continuum is divided into about this many classes, or √(rows / 2) in a small table (Mardia et
# al., 1979), and none should hold more than this share. See test_a_continuum_is_divided_for_a_map.
_USUAL_CLASSES = 6
_LARGEST_SHARE = 0.65
# A solution with a larger class must leave less than this share of the variance unexplained. See
# test_a_small_body_does_not_end_the_search_in_a_continuum.
_MOST_UNEXPLAINED = 0.5
# The best solution by the index shows units if this share of its classes have a gap all round, or
# if the logarithm of the inertia falls this many times as far to it as after it. See
# test_units_that_overlap_are_counted_by_their_elbow.
_LEAST_PARTED = 0.5
_SHARP_ELBOW = 3
_NO_CLEAR_CLUSTERS = "The data show no clear clusters: the values grade into one another."

# (resamples, cells to label, number of clusters) → their classes by each resample, best first
Clusterer = Callable[[list[Floats], Floats, int], list[Integers]]


@dataclass(frozen=True)
class Search:
    """How a method clusters `features`, and the key in `INDICES` that its paper chooses by, or
    "icl" for a mixture. Indices are measured after multiplying the features by `stretch`.

    Features that are `smoothed` over a map show gaps even between loose groups of cells.
    """

    features: Floats
    cluster: Clusterer
    index: str
    stretch: Floats | float = 1.0
    smoothed: bool = False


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

    @property
    def balanced(self) -> bool:
        """Whether no class is so large that it would dominate a map."""
        return self.largest_share <= _LARGEST_SHARE

    def score(self, index: str) -> float:
        """Return an index, signed so that more is better."""
        return float(getattr(self, index)) * (-1 if index == "davies_bouldin" else 1)


@dataclass(frozen=True)
class Choice:
    """The result of a search for the number of clusters.

    `best` holds each index's best three numbers of clusters, under the keys of `INDICES`.
    `reason` is a few sentences; if the clusters are not `clear`, it says so.
    """

    candidates: tuple[KCandidate, ...] = field(repr=False)
    best: dict[str, list[int]] = field(repr=False)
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

    def shortlist(self, most: int) -> list[int]:
        """Return the numbers most worth comparing with the recommended one, and it, in order."""
        tried = [each.clusters for each in self.candidates]
        even = [each.clusters for each in self.candidates if each.balanced]
        ranked = [self.clusters]
        if not self.clear:  # its reason offers these
            stable = [each for each in self.candidates if each.sound]
            ranked += [each.clusters for each in _alternatives(self.recommended, stable).values()]
        ranked += [*self.best["silhouette"][:1], *even[:1], self.clusters + 2]
        ranked += [*(best[0] for best in self.best.values() if best), self.clusters - 2]
        return sorted([number for number in dict.fromkeys(ranked) if number in tried][:most])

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
        feedback.table_row(f"Best k by each index: {'; '.join(best)}.")
        feedback.note(self.reason)


def is_continuum(diagnostics: Mapping[str, Any]) -> bool:
    """Return whether a model's search for k found no clear clusters.

    That is a fact of the data, so it still holds after classes are merged or split.
    """
    return "choice" in diagnostics and not diagnostics["choice"]["clear"]


def choose_clusters(
    search: Search,
    numbers: Sequence[int],
    seed: int,
    workers: Workers,
    feedback: Feedback,
    for_map: bool = True,
) -> Choice:
    """Try consecutive numbers of clusters on resamples of a shuffled sample.

    A continuum is divided into a number of classes that suits a map or, unless `for_map`, into
    the best number by the search's index.
    """
    cells = search.features.shape[1]
    rng = np.random.default_rng(seed)
    size = min(FIT_CELLS, max(int(0.8 * cells), max(numbers)))
    draws = (rng.choice(cells, size, replace=False) for _ in range(_RESAMPLES))
    resamples = [search.features.take(draw, axis=1) for draw in draws]
    probes = search.features[:, :SCORED_CELLS]
    scored = probes * search.stretch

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

    candidates = workers.map(evaluate, numbers, feedback)
    curve = {1: inertia(scored, np.zeros(probes.shape[1], int))}
    curve |= {candidate.clusters: candidate.inertia for candidate in candidates}
    best = {"inertia": _elbows(curve)}
    for index in list(INDICES)[1:]:
        ranked = sorted(candidates, key=lambda candidate: -candidate.score(index))
        best[index] = [candidate.clusters for candidate in ranked[:3]]
    usual = int(np.clip(round(np.sqrt(cells / 2)), 2, _USUAL_CLASSES)) if for_map else None
    chosen, clear, reason = _recommend(candidates, search, curve, usual)
    choice = Choice(tuple(candidates), best, chosen.clusters, clear, reason)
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


def _elbows(curve: dict[int, float]) -> list[int]:
    """Return the three k at which a step gains most, compared with the step after it."""
    sharpness = {
        k: (curve[k - 1] - curve[k]) / max(curve[k] - curve[k + 1], 1e-9 * curve[1])
        for k in curve
        if k - 1 in curve and k + 1 in curve
    }
    return sorted(sharpness, key=lambda k: -sharpness[k])[:3]


def _recommend(
    candidates: Sequence[KCandidate], search: Search, curve: dict[int, float], usual: int | None
) -> tuple[KCandidate, bool, str]:
    """Return the recommended candidate, whether its clusters are clear, and the reason.

    `curve` is the inertia by number of clusters, from 1. `usual` is the number of classes to aim
    for on a continuum, or None to go by the index.
    """
    index, name = search.index, _INDEX_PHRASES[search.index]
    best = max(candidates, key=lambda candidate: (candidate.sound, candidate.score(index)))
    stable = [candidate for candidate in candidates if candidate.sound]
    can_divide = usual is not None and any(candidate.balanced for candidate in stable)
    # One class that holds most of the cells and most of the variance is not yet a unit. Nor
    # are classes of smoothed features that leave most of it unexplained.
    complete = [
        candidate
        for candidate in stable
        if (candidate.balanced and not search.smoothed)
        or not can_divide
        or candidate.inertia < _MOST_UNEXPLAINED * curve[1]
    ]
    parted = [candidate for candidate in complete if candidate.separation == 1]
    best_shows_units = best in complete and (
        best.separation >= _LEAST_PARTED or _is_sharp_elbow(curve, best.clusters)
    )
    # An index alone would lump two units that lie near each other.
    if parted and (parted[-1].clusters >= best.clusters or not best_shows_units):
        chosen = parted[-1]
        reason = "it is the most that are stable and all parted by gaps in the data"
        if chosen is best:
            reason += f", and it has the best {name}"
        elif chosen.clusters > best.clusters:
            reason += f", although the {name} would lump them into {best.clusters}"
        return chosen, True, f"Recommended: {chosen.clusters} classes, as {reason}."
    if best_shows_units or usual is None:
        among = "among the stable solutions" if best.sound else "although no solution is stable"
        reason = f"Recommended: {best.clusters} classes, which has the best {name}, {among}."
        if parted or best.separation > 0:
            return best, True, f"{reason} Some of them grade into one another."
        return best, False, f"{_NO_CLEAR_CLUSTERS} {reason}"
    chosen = _useful_division(candidates, usual)
    return chosen, False, f"{_NO_CLEAR_CLUSTERS} {_explain_division(chosen, stable, curve[1])}"


def _is_sharp_elbow(curve: dict[int, float], clusters: int) -> bool:
    """Return whether the inertia falls far more steeply to this number of clusters than after it,
    as it does for units that overlap too much to leave a gap."""
    if clusters - 1 not in curve or not curve.get(clusters + 1) or not curve[clusters]:
        return False
    before, here, after = np.log([curve[clusters + step] for step in (-1, 0, 1)])
    return bool(before - here > _SHARP_ELBOW * abs(here - after))


def _useful_division(candidates: Sequence[KCandidate], usual: int) -> KCandidate:
    """Return the balanced candidate that is nearest to the `usual` number of classes.

    Neither an index nor stability takes part. On a continuum they differ less between numbers
    than between samples, so the seed would decide.
    """
    return min(candidates, key=lambda option: (not option.balanced, abs(option.clusters - usual)))


def _explain_division(chosen: KCandidate, stable: Sequence[KCandidate], total: float) -> str:
    """Describe a division of a continuum, and the nearest stable ones that differ clearly."""

    def describe(candidate: KCandidate) -> str:
        return (
            f"{1 - candidate.inertia / total:.0%} of the variance, with "
            f"{candidate.largest_share:.0%} of the data in the largest class"
        )

    kind = "a stable division" if chosen.sound else "a division whose boundaries are loose"
    sentences = [f"Recommended: {chosen.clusters} classes, {kind}. It explains {describe(chosen)}."]
    sentences += [
        f"For {purpose}, {other.clusters} classes are stable and explain {describe(other)}."
        for purpose, other in _alternatives(chosen, stable).items()
    ]
    return " ".join(sentences)


def _alternatives(chosen: KCandidate, stable: Sequence[KCandidate]) -> dict[str, KCandidate]:
    """Return the nearest stable divisions that differ clearly from one, by what each is for."""
    coarser = [other for other in reversed(stable) if other.clusters < chosen.clusters - 1]
    finer = [other for other in stable if other.clusters > chosen.clusters + 1]
    options = {"broader domains": coarser, "finer detail": finer}
    return {purpose: others[0] for purpose, others in options.items() if others}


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
