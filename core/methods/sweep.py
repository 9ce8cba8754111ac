"""A search for the number of clusters on its own, without a map."""

from __future__ import annotations

from dataclasses import dataclass

from ..cells import Sample, SampleSettings
from ..errors import SettingError
from ..features.recipe import Recipe
from ..feedback import Feedback
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS, Choice
from .base import Partition, prepare_training, scaling_setting
from .gmm import Gmm
from .iwkmeans import IWKMeans, variant_setting
from .kmeans import KMeans

_LIMIT = 50


@dataclass(frozen=True, kw_only=True)
class Sweep(SampleSettings):
    """The settings of a search: a method, and the numbers of clusters to try."""

    title = "Choose the number of clusters"
    modules = Partition.modules

    method: str = setting(
        KMeans.name,
        "Method",
        "The method that the number is for. IW takes the variant, and the others the scaling.",
        choices={method.name: method.title for method in (KMeans, IWKMeans, Gmm)},
        advanced=False,
    )
    min_clusters: int = setting(
        2, "Fewest classes", "The first number to try.", low=2, high=_LIMIT, advanced=False
    )
    max_clusters: int = setting(
        MOST_CLUSTERS, "Most classes", "The last number to try.", low=2, high=_LIMIT, advanced=False
    )
    scaling: str = scaling_setting()
    variant: str = variant_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_clusters > self.max_clusters:
            raise SettingError(
                f"The fewest classes ({self.min_clusters}) is more than the most "
                f"({self.max_clusters}). Swap them."
            )

    @property
    def numbers(self) -> range:
        """The numbers of clusters to try."""
        return range(self.min_clusters, self.max_clusters + 1)

    @property
    def partition(self) -> Partition:
        """The method that the search is for, with its settings."""
        if self.method == KMeans.name:
            return KMeans(seed=self.seed, scaling=self.scaling)
        if self.method == Gmm.name:
            return Gmm(seed=self.seed, scaling=self.scaling)
        return IWKMeans(seed=self.seed, variant=self.variant)

    def choose(
        self, sample: Sample, recipe: Recipe, workers: Workers, feedback: Feedback
    ) -> Choice:
        """Search for the number of clusters, as a fit does when it is given none."""
        method = self.partition
        _, training = prepare_training(sample, recipe, feedback)
        search = method.search(training, self.numbers, workers, feedback)
        return method.choose(search, self.numbers, workers, feedback)
