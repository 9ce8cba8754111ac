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
from ..features.scaling import SCALINGS, Scaling
from ..features.training import TrainingData, fit_transforms
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..limits import MAX_CLUSTERS
from ..model.classes import Fade, class_colours, class_order, undescribed_classes
from ..model.measures import DISTANCE, SILHOUETTE, Measure
from ..model.mixture import Mixture, assign_components
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.silhouette import METRICS, Silhouette, fit_silhouette
from ..model.spatial import MOST_STRENGTH
from ..prototypes import append_norms
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS, Choice, Search, choose_clusters
from ..wording import counted
from .centres import distinct_cells
from .spatial import RefitSettings, add_spatial_context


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


@dataclass(frozen=True)
class Figure:
    """One value of a fitted model that a script or a later step may want, such as its accuracy.

    `name` is that of its Processing output, and `kind` is `float` or `str`.
    """

    name: str
    label: str
    kind: type
    read: Callable[[Model], Any]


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
        cells = min(training.values.shape[1], sample.population)
        cell, layer = sample.nouns
        feedback.note(f"Fitting on {cells:,} {cell}s of {len(sample.names)} {layer}(s).")
        fit = self.fit(training, workers, feedback)
        augmented = append_norms(fit.scaling.apply(training.values))
        winners = assign_components(fit.prototypes, fit.mixture, augmented)
        model = Model(
            method=self.name,
            layers=sample.names,
            transforms=transforms,
            scaling=fit.scaling,
            prototypes=fit.prototypes,
            class_of=np.arange(len(fit.prototypes)),
            classes=undescribed_classes(fit.colours, len(sample.names)),
            silhouette=fit.silhouette,
            fade=fit.fade,
            usual_distances=np.zeros(3),
            settings=asdict(self),
            diagnostics=fit.diagnostics,
            mixture=fit.mixture,
        ).with_balanced_distance(augmented, winners)
        return model.with_usual_distances(augmented, winners, training.values)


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
    spatial: float = setting(
        0.0,
        "Spatial context (0 for none, 1 recommended)",
        "Lets neighbours inform each cell's class. It removes speckle, but keeps contacts sharp "
        "and thin bodies that have real contrast. 2 and 4 generalise further.",
        low=0,
        high=MOST_STRENGTH,
        advanced=False,
        gridded=True,
    )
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
        "and is what Bernardinetti and Bruno (2019) used.",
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
        Fade.solid_from,
        "Silhouette from which cells are solid",
        "The scale is fixed, not stretched to the data, so that maps can be compared.",
        low=0.01,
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
    def class_covariance(self) -> str:
        """The kind of covariance that its classes have, as in a Gaussian mixture."""
        return "tied"

    def fit_model(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: TrainingLabels | None,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        if not self.spatial:
            return super().fit_model(sample, recipe, labels, workers, feedback)
        model = super().fit_model(sample, recipe, labels, workers, feedback.stage(0, 0.6))
        settings = RefitSettings(self.spatial, self.class_covariance, self.metric, self.seed)
        return add_spatial_context(model, sample, settings, workers, feedback.stage(0.6, 1))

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
            Fade(self.min_opacity, self.solid_from),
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
