"""A Gaussian mixture, whose classes each have their own size, shape and orientation."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..features.scaling import Scaling, fit_scaling
from ..features.training import TrainingData
from ..feedback import Feedback
from ..model.measures import DISTANCE, ENTROPY, MARGIN, PROBABILITIES, SILHOUETTE
from ..model.mixture import THINNEST, Mixture, assign_components, shrink_covariances, whitening
from ..prototypes import append_norms, argmin_rows, group_members, nearest
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import Search
from .base import DomainPlan, Fit, Partition, scaling_setting
from .centres import best_of_resamples, distinct_cells, lloyd, spread_seeds, without_checks
from .domains import DomainCells
from .kmeans import KMeans

# The least number of cells, and the EM steps, for each start
_START_CELLS = 2000
_START_STEPS = 10
# The best starts go on, with more cells and steps.
_FINALISTS = 2
_FINALIST_CELLS = 6000
_FINALIST_STEPS = 60
# EM steps of the winner on all the cells
_FINAL_STEPS = 20
# EM steps from the classes of K-means, for domains
_SHAPING_STEPS = 2
# A value that this share of the cells hold exactly is a limit or a fill, and not a measurement. See
# test_no_class_collapses_onto_a_detection_limit.
_TIED_SHARE = 0.01

# scikit-learn's default: the gain in log likelihood per cell at which EM stops
_EM_TOLERANCE = 1e-3
# A merged start has twice the clusters wanted, and this many more.
_SURPLUS = 10
# How often its clusters are found again, in the space that the last ones suggest
_RESHAPINGS = 3
# With more clusters than this, merged starts are not tried.
_MOST_MERGED = 50
# Multiply-adds that scikit-learn may do between two looks at the cancel button.
_ROUND_WORK = 2e8

# Rounds end before convergence on purpose. A filter within a block would not be thread-safe.
warnings.filterwarnings("ignore", "(Best performing i|I)nitialization.* did not converge")


@dataclass(frozen=True, kw_only=True)
class Gmm(Partition):
    """A Gaussian mixture, fitted by expectation-maximisation (EM) from several starts."""

    name = "gmm"
    title = "Gaussian mixture"
    measures = (SILHOUETTE, DISTANCE, PROBABILITIES, ENTROPY, MARGIN)
    modules = ("sklearn.cluster", "sklearn.mixture")

    replicates: int = setting(
        9, "Replicates", "How many different starts are tried. The best is kept.", low=1, high=1000
    )
    solid_from: float = setting(
        Partition.solid_from,
        "Certainty from which cells are solid (0 for the usual)",
        "With spatial context it is the silhouette, usually 0.25. Without, it is the probability "
        "of a cell's class less that of the next most likely, usually 0.5.",
        low=0,
        high=1,
    )
    min_opacity: float = setting(
        Partition.min_opacity,
        "Opacity of doubtful cells (%)",
        "How opaque a cell is where two classes are equally likely. 100 turns the fade off.",
        low=0,
        high=100,
    )
    scaling: str = scaling_setting()
    covariance: str = setting(
        "full",
        "Shape of the classes",
        "The simpler shapes need fewer cells. The last two refer to the layers after scaling.",
        choices={
            "full": "Each its own shape and orientation",
            "tied": "One shape for all",
            "diag": "Each its own shape, along the layers",
            "spherical": "Round, each its own size",
        },
    )

    @property
    def class_covariance(self) -> str:
        return self.covariance

    def search(
        self, training: TrainingData, numbers: range, workers: Workers, feedback: Feedback
    ) -> Search:
        scaling = fit_scaling(training, self.scaling, feedback)
        return self._search(
            self._fitting_cells(training, scaling, numbers[-1], feedback)[0], feedback
        )

    def plan_domains(
        self, training: TrainingData, cells: DomainCells, workers: Workers, feedback: Feedback
    ) -> DomainPlan:
        return DomainPlan(replace(self, scaling="none"), training.weights, self.scaling)

    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        scaling = fit_scaling(training, self.scaling, feedback)
        cells, back = self._fitting_cells(training, scaling, self.numbers[-1], feedback)
        clusters, diagnostics = self.settle_clusters(
            self._search(cells, feedback), workers, feedback.stage(0, 0.4)
        )
        best = self._best_mixture(cells, clusters, workers, feedback.stage(0.4, 0.9))
        diagnostics["log_likelihood"] = best.score(cells)[1]
        centres, mixture = best.transformed(back)
        return self.finish_fit(
            training, scaling, centres, diagnostics, workers, feedback.stage(0.9, 1), mixture
        )

    def add_classes(
        self, fit: Fit, bodies: list[Integers], training: TrainingData, feedback: Feedback
    ) -> tuple[Floats, Mixture | None]:
        """Go on with EM, so that a class which had stretched to cover a body lets go of it."""
        features = fit.scaling.apply(training.values)
        classes = assign_components(fit.prototypes, fit.mixture, append_norms(features))
        for number, body in enumerate(bodies, len(fit.prototypes)):
            classes[body] = number
        cells, back = self._fitting_cells(training, fit.scaling, self.numbers[-1], feedback)
        start = Components.from_classes(cells, classes)
        return run_em(start, cells, self.covariance, _FINAL_STEPS, feedback).transformed(back)

    def fit_smoothed(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        """Give K-means' classes their own shapes, by a few steps of EM.

        Smoothed cells lie along thin trails, which a free mixture follows wherever its start leads.
        """
        kmeans = KMeans.from_mapping(asdict(self) | {"replicates": KMeans.replicates})
        first = kmeans.fit_smoothed(training, workers, feedback.stage(0, 0.8))
        cells = first.scaling.apply(training.values)
        classes = nearest(first.prototypes, append_norms(cells))
        cells = cells.astype(np.float64)
        start = Components.from_classes(cells, classes)
        best = run_em(start, cells, self.covariance, _SHAPING_STEPS, feedback)
        diagnostics = first.diagnostics | {"log_likelihood": best.score(cells)[1]}
        stage = feedback.stage(0.8, 1)
        return self.finish_fit(
            training, first.scaling, best.means, diagnostics, workers, stage, best.mixture
        )

    def _fitting_cells(
        self, training: TrainingData, scaling: Scaling, clusters: int, feedback: Feedback
    ) -> tuple[Floats, Floats]:
        """Return the (rank, cells) to fit on, with unit variance, and the matrix back to
        features."""
        covariance = scaling.matrix @ scaling.covariance @ scaling.matrix.T
        onto = whitening(covariance)
        if not len(onto):
            return np.zeros((1, training.values.shape[1])), np.zeros((len(covariance), 1))
        back = covariance @ onto.T
        if self.covariance in ("diag", "spherical"):
            spread = np.sqrt(np.diag(covariance))
            used = spread > 0
            spread = spread if self.covariance == "diag" else np.full_like(spread, spread.max())
            back = np.diag(spread)[:, used]
            onto = back.T / spread[used, None] ** 2
        fitting = replace(scaling, matrix=onto @ scaling.matrix)
        values = _jitter_ties(training.values, fitting, clusters, self.seed, feedback)
        return fitting.apply(values).astype(np.float64), back

    def _best_mixture(
        self, cells: Floats, clusters: int, workers: Workers, feedback: Feedback
    ) -> Components:
        """Run EM briefly from every start, longer from the best few, and return the winner."""
        count = cells.shape[1]
        size = min(count, max(_START_CELLS, 10 * clusters * len(cells)))
        some = cells[:, : max(size, _FINALIST_CELLS)]

        def start(replicate: int) -> Components:
            rng = np.random.default_rng([self.seed, replicate])
            part = cells.take(rng.choice(count, size, replace=False), axis=1)
            part = part if distinct_cells(part, clusters) >= clusters else cells
            first = initialise(part, clusters, replicate, int(rng.integers(2**31)), feedback)
            return run_em(first, part, self.covariance, _START_STEPS, feedback)

        starts = workers.map(start, range(self.replicates), feedback.stage(0, 0.5))
        finalists = workers.map(
            lambda first: run_em(first, some, self.covariance, _FINALIST_STEPS, feedback),
            sorted(starts, key=_loss_on(some))[:_FINALISTS],
            feedback.stage(0.5, 0.8),
        )
        best = min(finalists, key=_loss_on(cells))
        return run_em(best, cells, self.covariance, _FINAL_STEPS, feedback)

    def _search(self, cells: Floats, feedback: Feedback) -> Search:
        def cluster(parts: list[Floats], probes: Floats, clusters: int) -> list[Integers]:
            parts = [part[:, :_START_CELLS] for part in parts]

            def refit(first: Components, part: Floats) -> Components:
                return run_em(first, part, self.covariance, _START_STEPS, feedback)

            fits = [
                [
                    refit(initialise(part, clusters, kind, self.seed, feedback), part)
                    for kind in (0, 1)
                ]
                for part in parts
            ]
            winners = best_of_resamples(parts, fits, refit, _loss_on)
            return [winner.predict(probes) for winner in winners]

        return Search(cells, cluster, "icl")


@dataclass(frozen=True)
class Components:
    """A mixture while it is being fitted. `means` is (components, features)."""

    means: Floats
    mixture: Mixture

    @classmethod
    def from_classes(cls, cells: Floats, classes: Integers) -> Components:
        """Fit a component to each class that has cells. Small ones borrow the pooled shape."""
        groups = [
            cells[:, members]
            for members in group_members(classes, classes.max() + 1)
            if len(members)
        ]
        sizes = np.array([group.shape[1] for group in groups])[:, None, None]
        scatters = sizes * np.array([np.atleast_2d(np.cov(group, ddof=0)) for group in groups])
        borrowed = len(cells) + 1
        shapes = shrink_covariances(
            scatters, sizes, borrowed * scatters.sum(axis=0) / sizes.sum(), borrowed
        )
        mixture = Mixture(shapes + THINNEST * np.eye(len(cells)), sizes.ravel() / sizes.sum())
        return cls(np.array([group.mean(axis=1) for group in groups]), mixture)

    def transformed(self, matrix: Floats) -> tuple[Floats, Mixture]:
        """Return the means and the mixture in the space that a matrix takes the cells to."""
        covariances = matrix @ self.mixture.covariances @ matrix.T
        return self.means @ matrix.T, Mixture(covariances, self.mixture.weights)

    def _costs(self, cells: Floats) -> Floats:
        return self.mixture.costs(self.mixture.rows(self.means), append_norms(cells))

    def predict(self, cells: Floats) -> Integers:
        """Return the likeliest component of each of (features, cells)."""
        return argmin_rows(self._costs(cells))

    def score(self, cells: Floats) -> tuple[int, float]:
        """Return how many components win a cell, which counts first, and the mean log
        likelihood."""
        table, mixture = self._costs(cells), self.mixture
        least = table.min(axis=0)
        logs = np.log(np.exp(np.maximum(least - table, -120) / 2).sum(axis=0)) - least / 2
        peaks = np.log(mixture.weights) - np.linalg.slogdet(2 * np.pi * mixture.covariances)[1] / 2
        used = np.count_nonzero(np.bincount(argmin_rows(table)))
        return int(used), float(logs.mean(dtype=np.float64) + peaks.max())


def _loss_on(cells: Floats) -> Callable[[Components], tuple[int, float]]:
    """Return the key that sorts mixtures by their score on these cells, best first."""

    def loss(components: Components) -> tuple[int, float]:
        used, log_likelihood = components.score(cells)
        return -used, -log_likelihood

    return loss


def _jitter_ties(
    values: Floats, scaling: Scaling, clusters: int, seed: int, feedback: Feedback
) -> Floats:
    """Scatter values that many cells share exactly, as widely as the values next to them.

    Otherwise a class could gain any likelihood by shrinking onto a detection limit. The scatter is
    held to that within K-means' classes, so that units which really are uniform stay apart.
    """
    count, random = values.shape[1], np.random.default_rng(seed)
    result, within = values.copy(), None
    for index, row in enumerate(values):
        ordered = np.sort(row)
        levels, firsts, sizes = np.unique(ordered, return_index=True, return_counts=True)
        for tie in np.flatnonzero((sizes >= max(_TIED_SHARE * count, 5)) & (sizes < count)):
            if within is None:
                within = _spread_within(values[:, :_START_CELLS], scaling, clusters, seed, feedback)
            size, first = sizes[tie], firsts[tie]
            beside = ordered.take([first - size, first + 2 * size - 1], mode="clip")
            width = min(np.abs(beside - levels[tie]).max() / 2, within[index])
            result[index, row == levels[tie]] += random.normal(0, width, size)
    return result


def _spread_within(
    values: Floats, scaling: Scaling, clusters: int, seed: int, feedback: Feedback
) -> Floats:
    """Return each row's pooled standard deviation within rough K-means classes."""
    classes = rough_classes(scaling.apply(values), clusters, seed, feedback)
    squares = sum(
        values[:, classes == index].var(axis=1, dtype=np.float64) * np.mean(classes == index)
        for index in np.unique(classes)
    )
    return np.sqrt(squares)


def run_em(
    start: Components, cells: Floats, kind: str, steps: int, feedback: Feedback
) -> Components:
    """Expectation-maximisation with scikit-learn's `kind` of covariance, in rounds short enough
    to cancel. It stops before a round that would leave a component with no cell."""
    from sklearn.mixture import GaussianMixture

    (count, width), weights = start.means.shape, start.mixture.weights
    if cells.shape[1] < 2:
        return start
    shapes = start.mixture.covariances
    variances = np.diagonal(shapes, axis1=1, axis2=2)
    precisions = {
        "full": np.linalg.inv(shapes),
        "tied": np.linalg.inv(np.average(shapes, axis=0, weights=weights)),
        "diag": 1 / variances,
        "spherical": 1 / variances.mean(axis=1),
    }
    step = int(np.clip(_ROUND_WORK / (cells.size * count * (width + 20)), 1, min(steps, 10)))
    run = GaussianMixture(
        count, covariance_type=kind, tol=_EM_TOLERANCE, reg_covar=THINNEST, max_iter=step,
        init_params="random_from_data", weights_init=weights / weights.sum(),
        means_init=start.means, precisions_init=precisions[kind], random_state=0, warm_start=True,
    )  # fmt: skip
    best, rows = start, np.ascontiguousarray(cells.T)
    for _ in range(0, steps, step):
        feedback.check()
        with without_checks():
            classes = run.fit_predict(rows)
        if np.count_nonzero(np.bincount(classes)) < count:
            break
        covariances = run.covariances_
        if kind in ("diag", "spherical"):
            covariances = covariances.reshape(count, -1, 1) * np.eye(width)
        best = Components(
            run.means_, Mixture(np.broadcast_to(covariances, shapes.shape), run.weights_)
        )
        if run.converged_:
            break
    return best


def initialise(
    cells: Floats, clusters: int, kind: int, seed: int, feedback: Feedback
) -> Components:
    """Return a start for EM on (features, cells).

    By `kind` modulo 3, it is small clusters merged by likelihood, K-means, or its seeds alone. The
    first follows clusters that lie side by side, which K-means would cut across.
    """
    if kind % 3 or clusters > _MOST_MERGED:
        return Components.from_classes(
            cells, rough_classes(cells, clusters, seed, feedback, kind % 3 < 2)
        )
    seen = cells
    for _ in range(_RESHAPINGS):
        classes = rough_classes(seen, 2 * clusters + _SURPLUS, seed, feedback)
        pieces = run_em(Components.from_classes(cells, classes), cells, "full", 4, feedback)
        # Stretch the directions in which the pieces are thin, so that fewer straddle a gap.
        precisions = np.linalg.inv(pieces.mixture.covariances)
        precision = np.average(precisions, axis=0, weights=pieces.mixture.weights)
        seen = whitening(np.linalg.inv(precision)) @ cells
    return _merge_components(pieces, clusters, feedback)


def rough_classes(
    cells: Floats, clusters: int, seed: int, feedback: Feedback, settle: bool = True
) -> Integers:
    """Return classes of (features, cells) by K-means or, unless `settle`, by its seeds alone."""
    centres = spread_seeds(cells.T, min(clusters, distinct_cells(cells, clusters)), seed)
    return nearest(
        lloyd(cells.T, centres, feedback, 1e-3) if settle else centres, append_norms(cells)
    )


def _merge_components(pieces: Components, clusters: int, feedback: Feedback) -> Components:
    """Join the pair that loses least likelihood (Runnalls, 2007), until few enough are left."""
    means, weights = pieces.means.copy(), pieces.mixture.weights.copy()
    shapes = pieces.mixture.covariances.copy()

    def join(one: int) -> tuple[Floats, Floats]:
        """Its covariance together with each of the others, and what that would lose."""
        total, apart = weights[one] + weights, means - means[one]
        share = (weights / total)[:, None, None]
        between = share * (1 - share) * apart[:, :, None] * apart[:, None]
        both = share * shapes + (1 - share) * shapes[one] + between
        log_volumes = weights * np.linalg.slogdet(shapes)[1]
        return both, total * np.linalg.slogdet(both)[1] - log_volumes - log_volumes[one]

    left = np.ones(len(means), bool)
    losses = np.array([join(one)[1] for one in range(len(means))])
    while left.sum() > clusters:
        feedback.check()
        allowed = np.triu(np.outer(left, left), 1)
        one, other = divmod(int(np.where(allowed, losses, np.inf).argmin()), len(means))
        shapes[one] = join(one)[0][other]
        means[one] = np.average(means[[one, other]], axis=0, weights=weights[[one, other]])
        weights[one] += weights[other]
        left[other] = False
        losses[one] = losses[:, one] = join(one)[1]
    return Components(means[left], Mixture(shapes[left], weights[left]))
