"""The model of depth profiles: K-means on each campaign's vector of binned values.

The method is that of doi:10.1007/978-3-030-22747-0_27. Skewed variables, such as assays, are
compared in logarithm. A variable's floor stands in for its values of zero and less, and a floor of
0 means that no logarithm is taken.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask, group_quantiles, quantiles
from ..errors import InputError
from ..features.logarithm import logarithm_reason
from ..features.missing import number_missing_patterns
from ..feedback import Feedback
from ..formats.documents import (
    PROFILE_FORMAT,
    read_document,
    require,
    require_array,
    require_list,
    require_text,
    write_document,
)
from ..limits import MAX_CLUSTERS
from ..methods.centres import best_refined, distinct_cells, kmeans_search, ranked_starts
from ..model.class_names import level_name
from ..prototypes import group_members
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS, Choice, choose_clusters
from ..wording import quoted
from .casts import MAX_BINS, MAX_CAMPAIGNS, MAX_VALUES, BinLayout, ProfileSettings

# A state with fewer members borrows the limit of all states together.
_MIN_MEMBERS_FOR_LIMIT = 10
# Campaigns classified at once, which bounds the memory of their distances to the members
_CHUNK = 200
# Standard deviations within which a mean is only "medium"
_MEDIUM_WITHIN = 0.29
# Equal profiles can come out this far apart.
_ROUNDING = 1e-6

# The search for k stops where the average state would have fewer members.
_MEMBERS_PER_STATE = 3
# The starts of K-means see at least this many principal axes.
_START_AXES = 20

# The highest rank, and the number of iterations, of the PCA that fills gaps
_IMPUTE_RANK = 10
_IMPUTE_ROUNDS = 50


@dataclass(frozen=True)
class CampaignPredictions:
    """The state of each campaign, and how well it fits.

    An entry per campaign. `classes` counts from 1, with 0 and NaN for the unclassified. `distance`
    and `limit` are root mean squares, in standard deviations of the variables.
    """

    coverage: Floats
    classes: Integers
    silhouette: Floats
    distance: Floats
    limit: Floats

    @property
    def fits_none(self) -> Mask:
        """Whether each campaign lies beyond the limit of its nearest state."""
        return self.distance > self.limit


@dataclass(frozen=True)
class ProfileModel:
    """The states that campaigns fall into, with the campaigns that they were fitted to.

    `centroids` is (states, features) and `members` (campaigns, features) with NaN gaps, both in
    field units. `class_of` gives each member's state, from 0. `scales` has each variable's standard
    deviation, in log10 where its entry in `floors` is above 0. The members give a new campaign its
    silhouette and its limit.
    """

    layout: BinLayout
    floors: Floats
    scales: Floats
    centroids: Floats
    members: Floats
    class_of: Integers
    settings: dict[str, Any]

    def scaled(self, vectors: Floats) -> Floats:
        """Return (campaigns, features) in standard deviations from the mean, from field units."""
        floors = self.floors[self.layout.variable]
        centre = np.average(to_log(self.centroids, floors), axis=0, weights=self.sizes)
        return (to_log(vectors, floors) - centre) / self.scales[self.layout.variable]

    @cached_property
    def sizes(self) -> Integers:
        """The number of members of each state."""
        return np.bincount(self.class_of, minlength=len(self.centroids))

    @cached_property
    def means(self) -> Floats:
        """The centroids' means over all stations and depths, as (states, variables)."""
        return self._by_variable(self.centroids)

    def _by_variable(self, vectors: Floats) -> Floats:
        membership = self.layout.variable == np.arange(len(self.scales))[:, None]
        return vectors @ membership.T / membership.sum(axis=1)

    @cached_property
    def characters(self) -> tuple[str, ...]:
        """Each state's name, such as "high temp, low sal", from its means against those of all."""
        scores = self._by_variable(self.scaled(self.centroids))

        def words(means: Floats) -> str:
            # The legend's levels are in ranks, which a normal distribution ties to scores.
            levels = [level_name(offset) for offset in np.tanh(0.85 * means) / 2]
            telling = sorted(np.argsort(-np.abs(means))[:3])
            return ", ".join(f"{levels[index]} {self.layout.variables[index]}" for index in telling)

        plain = list(map(words, scores))
        return tuple(
            text
            if plain.count(text) == 1 and abs(means).max() > _MEDIUM_WITHIN
            else self._name_by_peak(state)
            for state, (text, means) in enumerate(zip(plain, scores, strict=True))
        )

    def _name_by_peak(self, state: int) -> str:
        """Such as "high density at 30–130", for a state that its means do not tell apart."""
        layout = self.layout
        scores = self.scaled(self.centroids)[state]
        peak = int(abs(scores).argmax())
        same_profile = (layout.variable == layout.variable[peak]) & (
            layout.station == layout.station[peak]
        )
        # The run round the peak with the greatest sum, so that one weak bin does not end it
        gains = np.where(same_profile, scores * scores[peak] - scores[peak] ** 2 / 3, -np.inf)
        up, down = (int(side.cumsum().argmax()) for side in (gains[peak::-1], gains[peak:]))
        tops = layout.tops[peak - up : peak + down + 1]
        name, station = (
            layout.variables[layout.variable[peak]],
            layout.stations[layout.station[peak]],
        )
        text = f"{'high' if scores[peak] > 0 else 'low'} {name}"
        text += f" at {tops[0]:g}–{tops[-1] + layout.size:g}"
        return f"{text}, station {station}" if len(layout.stations) > 1 else text

    @cached_property
    def quartiles(self) -> Floats:
        """(states, 2, features): Q1 and Q3 of the members, or NaN where none has a value."""
        groups = group_members(self.class_of, len(self.centroids))
        return group_quantiles(self.members.T, groups, [0.25, 0.75]).transpose(2, 0, 1)

    def predict(
        self, vectors: Floats, least: float, feedback: Feedback, fitted: bool = False
    ) -> CampaignPredictions:
        """Classify the rows of (campaigns, features) that have at least the share `least` of them.

        `fitted` says that those rows are the members themselves.
        """
        coverage = np.isfinite(vectors).mean(axis=1)
        classes = np.zeros(len(vectors), int)
        silhouette, distance, limit = np.full((3, len(vectors)), np.nan)
        members, centroids = (
            MaskedVectors.from_nan(self.scaled(v)) for v in (self.members, self.centroids)
        )
        # Had a member been held out, its centroid would lie n / (n − 1) times as far away.
        sizes = self.sizes[self.class_of].astype(float)
        stretch = ratio(sizes, sizes - 1)
        errors = np.square(members.values - centroids.values[self.class_of])
        errors *= members.patterns[members.pattern]
        covered = np.flatnonzero(coverage >= least)
        for start in range(0, len(covered), _CHUNK):
            feedback.advance(start / len(covered))
            rows = covered[start : start + _CHUNK]
            batch = MaskedVectors.from_nan(self.scaled(vectors[rows]))
            to_centroids = batch.distances(centroids)
            states = to_centroids.argmin(axis=1)
            classes[rows], distance[rows] = states + 1, to_centroids.min(axis=1)
            pairs = batch.distances(members)
            if fitted:
                pairs[np.arange(len(rows)), start + np.arange(len(rows))] = np.nan
            silhouette[rows] = self._silhouettes(pairs, states)
            # On each campaign's own bins, since a few bins stray further than many.
            held_out = stretch * np.sqrt(ratio(batch.patterns @ errors.T, batch.shared(members)))
            (pattern, state), case = np.unique([batch.pattern, states], axis=1, return_inverse=True)
            limit[rows] = self._limits(held_out[pattern], state)[case.ravel()]
        return CampaignPredictions(coverage, classes, silhouette, distance, limit)

    def _silhouettes(self, pairs: Floats, states: Integers) -> Floats:
        """Exact, from distances to the members. It is 0 for a campaign alone in its state."""
        belongs = (self.class_of[:, None] == np.arange(len(self.centroids))).astype(float)
        known = np.isfinite(pairs)
        means = ratio(np.where(known, pairs, 0) @ belongs, known @ belongs)
        means[means < _ROUNDING] = 0
        rows = np.arange(len(states))
        within = means[rows, states]
        means[rows, states] = np.nan
        beyond = np.fmin.reduce(means, axis=1)
        return np.nan_to_num(ratio(beyond - within, np.maximum(within, beyond)))

    def _limits(self, held_out: Floats, states: Integers) -> Floats:
        """Tukey's far fence, which an odd campaign among the members cannot stretch. `held_out`
        is (campaigns, members)."""
        known = np.isfinite(held_out)
        in_state = known & (self.class_of == states[:, None])
        usual = np.where(
            in_state.sum(axis=1, keepdims=True) >= _MIN_MEMBERS_FOR_LIMIT, in_state, known
        )
        low, high = quantiles(np.where(usual, held_out, np.nan), [0.25, 0.75])
        # The quartiles of a handful can lie close together by chance.
        return np.asarray(np.maximum(high + 3 * (high - low), 1.5 * high).clip(_ROUNDING))


def fit_states(
    members: Floats,
    layout: BinLayout,
    settings: ProfileSettings,
    noun: str,
    workers: Workers,
    feedback: Feedback,
) -> tuple[ProfileModel, Choice | None]:
    """Fit a model to (campaigns, features) in field units. Return it, and any choice of k.

    Each variable has one scale for all its bins. Sphering would put campaigns that are fewer than
    their features all equally far apart.
    """
    least = max(settings.clusters, 2)
    if len(members) <= least:
        raise InputError(
            f"{least} states need more than {least} {noun}s, and only {len(members)} can be used. "
            "Ask for fewer states, or lower the least coverage (min_coverage)."
        )
    columns = [layout.variable == variable for variable in range(len(layout.variables))]
    floors = np.array(
        [
            log_floor(members[:, in_variable]) if settings.log_skewed else 0.0
            for in_variable in columns
        ]
    )
    if skewed := [name for name, floor in zip(layout.variables, floors, strict=True) if floor]:
        feedback.note(
            f"{quoted(skewed)}: skewed, so compared in logarithm, and centroids are geometric "
            "means. To use values as they are, turn off the logarithm (log_skewed)."
        )
    values = to_log(members, floors[layout.variable])
    scales = np.array([_spread(values[:, in_variable]) for in_variable in columns])
    centre = np.nanmean(values, axis=0)
    scaled = (values - centre) / scales[layout.variable]
    complete = impute_pca(scaled, feedback)
    complete = complete[np.random.default_rng(settings.seed).permutation(len(complete))]
    distinct = distinct_cells(complete.T.round(9), max(least, MOST_CLUSTERS))
    if distinct < least:
        raise InputError(
            f"{least} states are wanted, but the {noun}s have only {distinct} different "
            "profiles. Ask for fewer, or add variables."
        )

    choice = None
    if not settings.clusters:
        most = min(MOST_CLUSTERS, distinct, max(len(members) // _MEMBERS_PER_STATE, 2))
        search = kmeans_search(_compact(complete), settings.seed, feedback)
        numbers = range(2, most + 1)
        choice = choose_clusters(
            search, numbers, settings.seed, workers, feedback.stage(0, 0.5), for_map=False
        )
    count = choice.clusters if choice else settings.clusters
    centres = _fit_centres(complete, count, settings, workers, feedback.stage(0.5, 1))
    centres = centres[np.argsort(centres.sum(axis=1))]
    # Only measured values decide a campaign's state, here as when the model is applied.
    to_centres = MaskedVectors.from_nan(scaled).distances(MaskedVectors.from_nan(centres))
    used, class_of = np.unique(to_centres.argmin(axis=1), return_inverse=True)
    if len(used) < count:
        raise InputError(
            f"Only {len(used)} of the {count} states can be told apart. Ask for fewer."
        )
    centroids = from_log(centre + centres * scales[layout.variable], floors[layout.variable])
    model = ProfileModel(layout, floors, scales, centroids, members, class_of, asdict(settings))
    return model, choice


def _spread(values: Floats) -> float:
    """The standard deviation, or 1 for a constant, whose rounding errors must stay small."""
    values = values[np.isfinite(values)]
    spread = float(values.std()) if len(values) else 0.0
    return spread if spread and spread > 1e-9 * np.abs(values).max() else 1.0


def _compact(complete: Floats) -> Floats:
    """(axes, campaigns) with the same distances, on no more axes than campaigns."""
    return np.ascontiguousarray(np.linalg.qr(complete.T, "r"), np.float32)


def _fit_centres(
    complete: Floats, count: int, settings: ProfileSettings, workers: Workers, feedback: Feedback
) -> Floats:
    """(states, features). The many starts see only the leading principal axes, which is quicker
    and keeps noise from trapping them. The best are finished on all the features."""
    from sklearn.utils.extmath import randomized_svd

    axes = randomized_svd(complete, max(_START_AXES, 2 * count), random_state=settings.seed)[2]
    leading, features = (axes @ complete.T).astype(np.float32), complete.T.astype(np.float32)
    starts = ranked_starts(
        leading, count, settings.replicates, settings.seed, workers, feedback.stage(0, 0.8)
    )
    starts = [start @ axes for start in starts]
    return best_refined(features, starts, workers, feedback.stage(0.8, 1))[0]


@dataclass(frozen=True)
class MaskedVectors:
    """Vectors with missing values, prepared for measuring distances between them.

    `values` has 0 in the gaps. `patterns` has a row of ones and zeros for each set of features that
    some campaign has, and `pattern` gives each campaign's. Whatever depends only on which features
    are present is then worked out once for a pattern.
    """

    values: Floats
    squares: Floats
    patterns: Floats
    pattern: Integers

    @classmethod
    def from_nan(cls, vectors: Floats) -> MaskedVectors:
        """Prepare (campaigns, features) in which NaN is missing."""
        present = np.isfinite(vectors)
        patterns, pattern = number_missing_patterns(present)
        values = np.where(present, vectors, 0)
        return cls(values, np.square(values), patterns.astype(float), pattern)

    def shared(self, other: MaskedVectors) -> Floats:
        """Return how many features both have, as (patterns of these, campaigns of `other`)."""
        return (self.patterns @ other.patterns.T)[:, other.pattern]

    def distances(self, other: MaskedVectors) -> Floats:
        """Return root mean square differences, as (these campaigns, those of `other`).

        Only the features that both have count, so a gap neither adds to a distance nor takes from
        it. It is NaN where they share none.
        """
        sums = -2 * self.values @ other.values.T
        sums += (self.patterns @ other.squares.T)[self.pattern]
        sums += (self.squares @ other.patterns.T)[:, other.pattern]
        return np.sqrt(ratio(sums.clip(0), self.shared(other)[self.pattern]))


def ratio(above: Floats, below: Floats) -> Floats:
    """Return `above / below`, with NaN where `below` is not positive."""
    return above / np.where(below > 0, below, np.nan)


def impute_pca(vectors: Floats, feedback: Feedback) -> Floats:
    """Return centred vectors, with each gap predicted from the rest of its own campaign.

    This is regularised iterative PCA. Filling with the mean would draw campaigns with the same gaps
    together, and filling from a cluster would confirm whichever cluster was tried.
    """
    gaps = np.isnan(vectors)
    complete = np.where(gaps, 0, vectors)
    if not gaps.any():
        return complete
    rank = min(_IMPUTE_RANK, min(complete.shape) // 3 + 1)
    axes = np.random.default_rng(0).normal(size=(rank + 1, complete.shape[1]))
    for _ in range(_IMPUTE_ROUNDS):
        feedback.check()
        basis = np.linalg.qr(complete @ axes.T)[0]
        turn, sizes, axes = np.linalg.svd(basis.T @ complete, full_matrices=False)
        # The weakest axis stands for the noise, which is taken off the others.
        shrunk = sizes - sizes[-1] ** 2 / sizes.clip(1e-12)
        np.copyto(complete, (basis @ turn * shrunk) @ axes, where=gaps)
    return complete


def log_floor(values: Floats) -> float:
    """Return the floor for one variable's (campaigns, bins), or 0 if it needs no logarithm.

    It must be skewed within its bins too, or the long tail that a thermocline gives to temperature
    would count.
    """
    if not logarithm_reason(values):
        return 0.0
    floor = float(values[values > 0].min()) / 2
    return floor if logarithm_reason(values / np.nanmedian(values, axis=0).clip(floor)) else 0.0


def to_log(vectors: Floats, floors: Floats) -> Floats:
    """Return (campaigns, features) with log10 taken of each feature whose floor is above 0."""
    return np.log10(vectors.clip(floors), where=floors > 0, out=vectors.astype(float))


def from_log(vectors: Floats, floors: Floats) -> Floats:
    """Undo `to_log`."""
    return np.power(10.0, vectors, where=floors > 0, out=vectors.astype(float))


def write_profile_model(model: ProfileModel, path: Path) -> None:
    """Save a model as JSON."""
    members = np.where(np.isnan(model.members), None, model.members)  # type: ignore[call-overload]
    layout = model.layout
    content = {
        "layout": {
            "variables": layout.variables,
            "stations": layout.stations,
            "top": layout.top,
            "size": layout.size,
            "variable": layout.variable,
            "station": layout.station,
            "bin": layout.bin,
        },
        "floors": model.floors,
        "scales": model.scales,
        "centroids": model.centroids,
        "members": members,
        "class_of": model.class_of,
        "settings": model.settings,
    }
    write_document(PROFILE_FORMAT, content, path)


def read_profile_model(path: Path) -> ProfileModel:
    """Read a saved model. Raise `ModelError` if it is damaged, or of another kind."""
    return read_document(path, PROFILE_FORMAT, _parse_model)


def _parse_model(document: dict[str, Any]) -> ProfileModel:
    layout = _parse_layout(document["layout"])
    centroids = require_array(document, "centroids", (None, len(layout.bin)))
    require(2 <= len(centroids) <= MAX_CLUSTERS, "centroids")
    members = np.array(require_list(document, "members", MAX_CAMPAIGNS), float)
    require(members.shape[1:] == layout.bin.shape and not (abs(members) > 3e38).any(), "members")
    class_of = require_array(document, "class_of", (len(members),), 0, len(centroids) - 1)
    require(np.array_equal(np.unique(class_of), np.arange(len(centroids))), "class_of")
    seen = np.isfinite(members)
    require(bool(seen.any(axis=0).all() and seen.any(axis=1).all()), "members")
    floors = require_array(document, "floors", (len(layout.variables),), 0)
    require(isinstance(document["settings"], dict), "settings")
    scales = require_array(document, "scales", (len(layout.variables),), 1e-100)
    return ProfileModel(
        layout, floors, scales, centroids, members, class_of.astype(int), document["settings"]
    )


def _parse_layout(entry: dict[str, Any]) -> BinLayout:
    variables, stations = (
        tuple(require_text(name, key) for name in require_list(entry, key, MAX_VALUES))
        for key in ("variables", "stations")
    )
    bins = require_array(entry, "bin", (None,), 0, MAX_BINS - 1).astype(np.int64)
    variable = require_array(entry, "variable", bins.shape, 0, len(variables) - 1).astype(np.int64)
    station = require_array(entry, "station", bins.shape, 0, len(stations) - 1).astype(np.int64)
    require(len(np.unique(variable)) == len(set(variables)) == len(variables), "variables")
    keys = (variable * len(stations) + station) * MAX_BINS + bins
    require(bool((np.diff(keys) > 0).all()), "bin")
    top, size = (
        float(require_array(entry, "top", (), 0)),
        float(require_array(entry, "size", (), 1e-100)),
    )
    return BinLayout(variables, stations, top, size, variable, station, bins)
