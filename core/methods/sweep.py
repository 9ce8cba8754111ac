"""A search for the number of clusters on its own, without a map."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..cells import Sample, SampleSettings
from ..errors import SettingError
from ..features.recipe import Recipe
from ..feedback import Feedback
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS, Choice
from .base import Partition, scaling_setting
from .context import spatial_scale_setting, spatial_setting
from .gmm import Gmm
from .iwkmeans import IWKMeans, variant_setting
from .kmeans import KMeans

_LIMIT = 50
_METHODS: dict[str, type[Partition]] = {method.name: method for method in (KMeans, IWKMeans, Gmm)}


@dataclass(frozen=True, kw_only=True)
class Sweep(SampleSettings):
    """The settings of a search: a method, and the numbers of clusters to try."""

    title = "Choose the number of clusters"
    modules = Partition.modules

    method: str = setting(
        KMeans.name,
        "Method",
        "The method that the number is for. IW takes the variant, and the others the scaling.",
        choices={name: method.title for name, method in _METHODS.items()},
        advanced=False,
    )
    min_clusters: int = setting(
        2, "Fewest classes", "The first number to try.", low=2, high=_LIMIT, advanced=False
    )
    max_clusters: int = setting(
        MOST_CLUSTERS, "Most classes", "The last number to try.", low=2, high=_LIMIT, advanced=False
    )
    spatial: float = spatial_setting(axes=(2,))
    spatial_scale: float = spatial_scale_setting()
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
        return _METHODS[self.method].from_mapping(asdict(self))

    def choose(
        self, sample: Sample, recipe: Recipe, workers: Workers, feedback: Feedback
    ) -> Choice:
        """Search for the number of clusters, as a fit does when it is given none."""
        return self.partition.recommend(sample, recipe, self.numbers, workers, feedback)
