"""What the pipeline asks of a method, and what the methods that find k classes share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Sample, SampleSettings
from ..errors import InputError, SettingError
from ..features.labels import TrainingLabels
from ..features.missing import impute_nearest
from ..features.recipe import Recipe
from ..features.scaling import SCALINGS, Scaling, fit_scaling
from ..features.training import TrainingData, fit_transforms
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..limits import MAX_CLUSTERS
from ..model.classes import Fade, class_colours, class_order, undescribed_classes
from ..model.measures import DISTANCE, SILHOUETTE, Measure
from ..model.mixture import Mixture, assign_components
from ..model.model import Model
from ..model.neighbourhood import KINDS
from ..model.predict import LabelledSample
from ..model.silhouette import METRICS, Silhouette, fit_silhouette
from ..prototypes import append_norms
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS, Choice, Search, choose_clusters
from ..wording import counted
from .centres import distinct_cells, kmeans_search
from .context import ContextSettings, domain_cells, is_noise, spatial_scale_setting, spatial_setting
from .domains import DomainCells, fit_domain_scaling, with_domains
from .small_bodies import hidden_bodies
from .spatial import RefitSettings, add_spatial_context

# Below this silhouette, Kaufman and Rousseeuw (1990) find no substantial structure.
_SOLID_WITH_CONTEXT = 0.25
_LEAST_SOLID = 0.05


@dataclass(frozen=True)
class Fit:
    """`prototypes` is (classes, features) in the space of `scaling`; `colours` is (classes, 3)."""

    scaling: Scaling
    prototypes: Floats
    colours: Integers
    silhouette: Silhouette | None = None
    fade: Fade = field(default_factory=Fade)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    mixture: Mixture | None = None

    def renumbered(self, order: Integers) -> Fit:
        """Return the fit with its classes in that order. The colours stay in theirs."""
        mixture = self.mixture
        return replace(
            self,
            prototypes=self.prototypes[order],
            silhouette=self.silhouette and self.silhouette.renumbered(order),
            mixture=mixture and Mixture(mixture.covariances[order], mixture.weights[order]),
        )


@dataclass(frozen=True)
class DomainPlan:
    """How a method finds domains: the `method` that clusters features which need no scaling, the
    `weights` of the rows, one of `SCALINGS`, and what it has learned on the way."""

    method: Clustering
    weights: Floats
    scaling: str
    diagnostics: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Figure:
    """One value of a fitted model that a script or a later step may want, such as its accuracy.

    `name` is that of its Processing output, and `kind` is `float` or `str`.
    """

    name: str
    label: str
    kind: type
    read: Callable[[Model], Any]


def _accuracy(model: Model) -> float | None:
    return (model.diagnostics.get("validation") or {}).get("accuracy")


ACCURACY = Figure("ACCURACY", "Cross-validated accuracy, 0 to 1", float, _accuracy)


@dataclass(frozen=True, kw_only=True)
class Method(SampleSettings, ABC):
    """A way to make a model from a sample. Its fields are its settings.

    `name` is its id in every interface, `title` its name in dialogs and reports, and `measures`
    are those that its models give for each cell. A `supervised` method needs training labels.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    measures: ClassVar[tuple[Measure, ...]] = (DISTANCE,)
    figures: ClassVar[tuple[Figure, ...]] = ()
    supervised: ClassVar[bool] = False
    # Whether, on a grid, those are `Outcrops`: shapes of every kind, from several layers
    takes_outcrops: ClassVar[bool] = False
    # The kinds of data that it is offered for, by their axes
    axes: ClassVar[tuple[int, ...]] = (0, 2, 3)

    @abstractmethod
    def fit_model(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: TrainingLabels | None,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        """Fit the recipe's transforms and a model to a sample in field units."""

    @classmethod
    def rival_scores(
        cls, model: Model, sample: LabelledSample, threads: int, feedback: Feedback
    ) -> tuple[float, ...]:
        """Return the scores of rival clusterings, if the method's report compares it with any."""
        return ()


@dataclass(frozen=True, kw_only=True)
class Clustering(Method):
    """An unsupervised method, which only has to find prototypes among transformed cells."""

    @abstractmethod
    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        """Find a scaling and one prototype for each class."""

    @property
    def context(self) -> ContextSettings:
        """The spatial context that is asked for."""
        return ContextSettings(0, 0)

    def plan_domains(
        self, training: TrainingData, cells: DomainCells, workers: Workers, feedback: Feedback
    ) -> DomainPlan:
        """Return how to cluster the ground around cells. A method with context must have this."""
        raise NotImplementedError

    def fit_model(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: TrainingLabels | None,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        transforms, training = prepare_training(sample, recipe, feedback)
        # A large cell may have been drawn many times.
        count = min(training.values.shape[1], sample.population)
        cell, layer = sample.nouns
        feedback.note(f"Fitting on {count:,} {cell}s of {counted(len(sample.names), layer)}.")
        stage, feedback = feedback.stage(0, 0.2), feedback.stage(0.2, 1)
        if cells := domain_cells(self.context, sample, transforms, training, workers, stage):
            return self._fit_domains(sample, transforms, training, cells, workers, feedback)
        return self.fit_cells(sample, transforms, training, workers, feedback)

    def fit_cells(
        self,
        sample: Sample,
        transforms: Transforms,
        training: TrainingData,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        """Return a model of the cells' own values."""
        fit = self.fit(training, workers, feedback)
        if sample.axes == 3:
            fit = self.with_small_bodies(fit, training, workers, feedback.stage(1, 1))
        augmented = append_norms(fit.scaling.apply(training.values))
        winners = assign_components(fit.prototypes, fit.mixture, augmented)
        model = self._model(fit, sample.names, transforms)
        model = model.with_balanced_distance(augmented, winners)
        return model.with_usual_distances(augmented, winners, training.values)

    def with_small_bodies(
        self, fit: Fit, training: TrainingData, workers: Workers, feedback: Feedback
    ) -> Fit:
        """Return the fit of a 3D model, with classes for any bodies left in its background."""
        return fit

    def fit_smoothed(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        """Find one prototype for each class, among the features of the ground around cells."""
        return self.fit(training, workers, feedback)

    def _fit_domains(
        self,
        sample: Sample,
        transforms: Transforms,
        training: TrainingData,
        cells: DomainCells,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        """Return a model of the ground around the cells."""
        plan = self.plan_domains(training, cells, workers, feedback.stage(0, 0.2))
        scaling = fit_domain_scaling(cells, plan.weights, plan.scaling, feedback)
        features = scaling.apply(cells.statistics)
        fit = plan.method.fit_smoothed(cells.training(features), workers, feedback.stage(0.2, 0.9))
        fit = replace(fit, scaling=scaling, prototypes=fit.prototypes + fit.scaling.centre)
        own = fit_scaling(training, plan.scaling, feedback.quiet())
        if fit.silhouette:
            classes = assign_components(fit.prototypes, fit.mixture, append_norms(features))
            fit = fit.renumbered(class_order(cells.values, classes, own))
        names = tuple(f"{kind} {row + 1}" for kind in KINDS for row in range(len(cells.values)))
        inner = replace(self._model(fit, names, Transforms(())), settings={})
        augmented = append_norms(features)
        inner = inner.with_usual_distances(augmented, inner.winners(augmented), cells.statistics)
        fit = replace(fit, scaling=own, diagnostics=fit.diagnostics | plan.diagnostics)
        outer = self._model(fit, sample.names, transforms)
        return with_domains(outer, inner, cells, workers, feedback.stage(0.9, 1), balance=True)

    def _model(self, fit: Fit, layers: tuple[str, ...], transforms: Transforms) -> Model:
        return Model(
            method=self.name,
            layers=layers,
            transforms=transforms,
            scaling=fit.scaling,
            prototypes=fit.prototypes,
            class_of=np.arange(len(fit.prototypes)),
            classes=undescribed_classes(fit.colours, len(layers)),
            silhouette=fit.silhouette,
            fade=fit.fade,
            usual_distances=np.zeros(3),
            settings=asdict(self),
            diagnostics=fit.diagnostics,
            mixture=fit.mixture,
        )


def scaling_setting() -> Any:
    """The choice of scaling, for the methods that leave it to the user."""
    return setting(
        "sphere",
        "Scaling",
        "Sphering removes the layers' units and the correlation between them, so that "
        "near-duplicate layers do not count twice. The others only rescale each layer.",
        choices=SCALINGS,
    )


@dataclass(frozen=True, kw_only=True)
class Partition(Clustering):
    """A method that splits cells into k classes, with a silhouette and optional spatial context."""

    measures: ClassVar[tuple[Measure, ...]] = (SILHOUETTE, DISTANCE)
    modules: ClassVar[tuple[str, ...]] = ("sklearn.cluster",)

    clusters: int = setting(
        0,
        "Number of classes (0 chooses it)",
        f"With 0, every number from 2 to {MOST_CLUSTERS} is tried and the best stable one used.",
        low=0,
        high=MAX_CLUSTERS,
        advanced=False,
    )
    spatial: float = spatial_setting()
    spatial_scale: float = spatial_scale_setting()
    replicates: int = setting(
        20,
        "Replicates",
        "How many different starts are tried. The best is kept.",
        low=1,
        high=1000,
    )
    metric: str = setting(
        "euclidean",
        "Distance for the silhouette",
        "Euclidean is the usual definition. Squared Euclidean gives larger values, "
        "and is MATLAB's default.",
        choices=METRICS,
    )
    min_opacity: float = setting(
        Fade.min_opacity,
        "Opacity of doubtful cells (%)",
        "How opaque a cell is at silhouette 0 and below. 100 turns the fade off.",
        low=0,
        high=100,
    )
    solid_from: float = setting(
        0.0,
        "Silhouette from which cells are solid (0 for the usual)",
        f"That is {_SOLID_WITH_CONTEXT} with spatial context (less in strong speckle), and "
        f"{Fade.solid_from} without. Give the same number to maps that are to be compared.",
        low=0,
        high=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clusters == 1:
            raise SettingError("One class makes no map. Ask for 2 or more, or 0 to have it chosen.")

    @property
    def numbers(self) -> range:
        """The numbers of clusters that a fit may end with."""
        return range(self.clusters or 2, (self.clusters or MOST_CLUSTERS) + 1)

    @property
    def fade(self) -> Fade:
        """How its doubtful cells fade."""
        usual = _SOLID_WITH_CONTEXT if self.spatial else Fade.solid_from
        return Fade(self.min_opacity, max(self.solid_from or usual, 0.01))

    @property
    def class_covariance(self) -> str:
        """The kind of covariance that its classes have, as in a Gaussian mixture."""
        return "tied"

    @property
    def context(self) -> ContextSettings:
        own_spreads = self.class_covariance != "tied"
        return ContextSettings(self.spatial, self.spatial_scale, own_spreads=own_spreads)

    def fit_cells(
        self,
        sample: Sample,
        transforms: Transforms,
        training: TrainingData,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        if sample.axes and is_noise(training):
            feedback.warn(
                "The layers look like pure noise: no cell resembles its neighbours, and the "
                "values fall into no groups. The classes mean nothing, so the map is drawn pale."
            )
            model = super().fit_cells(sample, transforms, training, workers, feedback)
            return replace(model, fade=Fade(self.min_opacity, self.solid_from or 1))
        if not self.spatial:
            return super().fit_cells(sample, transforms, training, workers, feedback)
        model = super().fit_cells(sample, transforms, training, workers, feedback.stage(0, 0.6))
        weighted = bool(np.ptp(training.weights))
        settings = RefitSettings(
            self.spatial, self.class_covariance, self.metric, self.seed, weighted
        )
        model, mean = add_spatial_context(model, sample, settings, workers, feedback.stage(0.6, 1))
        # In strong white noise every cell's silhouette is low, though its neighbours make it sure.
        usual = round(float(np.clip(mean / 2, _LEAST_SOLID, _SOLID_WITH_CONTEXT)), 2)
        return replace(
            model, fade=replace(model.fade, solid_from=max(self.solid_from or usual, 0.01))
        )

    def with_small_bodies(
        self, fit: Fit, training: TrainingData, workers: Workers, feedback: Feedback
    ) -> Fit:
        if self.clusters:
            return fit
        features, neighbours = map(fit.scaling.apply, (training.values, training.neighbours))
        if not (bodies := hidden_bodies(features, neighbours, fit.prototypes)):
            return fit
        centres, mixture = self.add_classes(fit, bodies, training, feedback)
        winners = assign_components(centres, mixture, append_norms(features))
        if not len(fit.prototypes) < len(np.unique(winners)) == len(centres):
            return fit
        note = f"Small bodies that stand far out of the background make it {len(centres)} classes."
        feedback.note(note)
        choice = fit.diagnostics["choice"]
        diagnostics = fit.diagnostics | {
            "choice": choice | {"reason": f"{choice['reason']} {note}"}
        }
        return self.finish_fit(
            training, fit.scaling, centres, diagnostics, workers, feedback, mixture
        )

    def add_classes(
        self, fit: Fit, bodies: list[Integers], training: TrainingData, feedback: Feedback
    ) -> tuple[Floats, Mixture | None]:
        """Return the fit's centres and mixture, with a class for each list of training cells."""
        means = [fit.scaling.apply(training.values[:, body]).mean(axis=1) for body in bodies]
        return np.vstack([fit.prototypes, *means]), None

    def recommend(
        self, sample: Sample, recipe: Recipe, numbers: range, workers: Workers, feedback: Feedback
    ) -> Choice:
        """Search among those numbers of clusters, as a fit does when it is given none."""
        transforms, training = prepare_training(sample, recipe, feedback)
        stage, feedback = feedback.stage(0, 0.2), feedback.stage(0.2, 1)
        if cells := domain_cells(self.context, sample, transforms, training, workers, stage):
            plan = self.plan_domains(training, cells, workers, feedback.stage(0, 0))
            scaling = fit_domain_scaling(cells, plan.weights, plan.scaling, feedback)
            search = self._smoothed_search(scaling.apply(cells.statistics), feedback)
        else:
            search = self.search(training, numbers, workers, feedback)
        return self.choose(search, numbers, workers, feedback)

    def fit_smoothed(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        search = self._smoothed_search(training.values, feedback)
        clusters, diagnostics = self.settle_clusters(search, workers, feedback.stage(0, 0.5))
        fit = replace(self, clusters=clusters).fit(training, workers, feedback.stage(0.5, 1))
        return replace(fit, diagnostics=diagnostics | fit.diagnostics)

    def _smoothed_search(self, features: Floats, feedback: Feedback) -> Search:
        """Domains are round in their features, so K-means counts them for every method."""
        return replace(kmeans_search(features, self.seed, feedback.quiet()), smoothed=True)

    @abstractmethod
    def search(
        self, training: TrainingData, numbers: range, workers: Workers, feedback: Feedback
    ) -> Search:
        """Return how this method looks for the number of clusters."""

    def choose(
        self, search: Search, numbers: range, workers: Workers, feedback: Feedback
    ) -> Choice:
        """Return the best of those numbers of clusters that the cells allow."""
        distinct = _require_distinct(search.features, numbers[0], numbers[-1])
        return choose_clusters(
            search, range(numbers[0], min(numbers[-1], distinct) + 1), self.seed, workers, feedback
        )

    def settle_clusters(
        self, search: Search, workers: Workers, feedback: Feedback
    ) -> tuple[int, dict[str, Any]]:
        """Return the number of clusters to fit, and diagnostics of the search if there was one."""
        if self.clusters:
            _require_distinct(search.features, self.clusters, self.clusters)
            return self.clusters, {}
        choice = self.choose(search, self.numbers, workers, feedback)
        return choice.clusters, {"choice": choice.to_json()}

    def finish_fit(
        self,
        training: TrainingData,
        scaling: Scaling,
        centres: Floats,
        diagnostics: dict[str, Any],
        workers: Workers,
        feedback: Feedback,
        mixture: Mixture | None = None,
    ) -> Fit:
        """Number the classes from low to high, and fit their silhouette."""
        features = scaling.apply(training.values)
        classes = assign_components(centres, mixture, append_norms(features))
        sizes = np.bincount(classes, minlength=len(centres))
        used = np.flatnonzero(sizes)
        if len(used) < len(centres):
            raise InputError(
                f"Only {len(used)} of the {len(centres)} classes could be told apart. Ask for "
                "fewer classes: the layers that carry the weight have too few distinct values."
            )
        order = class_order(training.values, classes, scaling)
        classes = np.argsort(order)[classes]
        return Fit(
            scaling,
            centres[order],
            class_colours(len(centres)),
            fit_silhouette(features, classes, training.population, self.metric, workers, feedback),
            self.fade,
            diagnostics,
            mixture and Mixture(mixture.covariances[order], mixture.weights[order]),
        )


def _require_distinct(features: Floats, least: int, enough: int) -> int:
    distinct = distinct_cells(features, enough)
    if distinct < least:
        raise InputError(
            f"{least} classes are wanted, but the {features.shape[1]:,} valid cells sampled hold "
            f"only {counted(distinct, 'distinct value')}. Ask for fewer, or add layers."
        )
    return distinct


def prepare_training(
    sample: Sample, recipe: Recipe, feedback: Feedback
) -> tuple[Transforms, TrainingData]:
    """Fit the transforms to a sample. Return them, and the sample transformed and imputed."""
    transforms, training = fit_transforms(sample, recipe, feedback)
    values = impute_nearest(training.values, transforms.compositions, feedback)
    return transforms, replace(training, values=values)
