"""What a kind of data must provide in order to be clustered, and the result that it gets back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..cells import Labels, Source
from ..features.labels import TrainingLabels
from ..features.recipe import Recipe, TransformSettings
from ..feedback import Feedback
from ..formats.table import Table
from ..formats.voxels.netcdf import NetcdfAxis
from ..grid import Grid
from ..mesh import Mesh
from ..methods import Method
from ..model.classes import Legend
from ..model.measures import MEASURES
from ..model.model import Model
from ..model.summary import ClassRow
from ..report.data import Overview, ReportData
from ..settings import Settings, setting
from .blocks import Executor
from .provenance import Provenance
from .run import Run

SourceT = TypeVar("SourceT", bound=Source)


@dataclass(frozen=True, kw_only=True)
class NameSettings(Settings):
    """The user's names for the layers of a dataset."""

    names: str = setting(
        "",
        "Names for the layers, between commas",
        "In the order given, one for each band or property. For those whose own names say "
        "little, such as a model's temporary layers, which are all called OUTPUT.",
    )


class Dataset(ABC):
    """Input data of one kind, as the user gave them: where they are and how to read them."""

    # The files that it can write with a value for each cell, as name: (label, help)
    outputs: ClassVar[Mapping[str, tuple[str, str]]]
    # What its results are called
    result_kind: ClassVar[str] = "result of another kind"

    @classmethod
    def output_names(cls, method: type[Method] | None) -> list[str]:
        """Return the `outputs` that a method can fill. None stands for any saved model."""
        if method is None:
            return list(cls.outputs)
        return [
            name
            for name in cls.outputs
            if name not in MEASURES or MEASURES[name] in method.measures
        ]

    @abstractmethod
    def open(self, run: Run) -> AbstractContextManager[OpenDataset[Any]]:
        """Open the inputs, protect them from the run's outputs, and reserve those outputs."""

    def training_labels(self, source: Any, seed: int, feedback: Feedback) -> TrainingLabels | None:
        """Return samples of the source's layers whose class is known, if the dataset has any."""
        return None

    def training_record(self) -> dict[str, str]:
        """Return the name of the "training" data and its "class_field", if the dataset has any."""
        return {}


class OpenDataset(ABC, Generic[SourceT]):
    """A dataset whose files are open.

    `names` has a name for each layer. Those in `ambiguous` are told apart only by their order.
    `units` has the unit of each layer that states one, by name.
    """

    names: Sequence[str]
    ambiguous: Collection[str] = ()
    units: Mapping[str, str] = MappingProxyType({})

    def origins(self) -> Sequence[object]:
        """Return for each layer what identifies it, whichever others are given with it."""
        return self.names

    @abstractmethod
    def source(self, transforms: TransformSettings) -> tuple[SourceT, Recipe]:
        """Return the layers to fit on, and the recipe by which they are to be transformed."""

    @abstractmethod
    def source_like(self, model: Model, layers: Sequence[int]) -> SourceT:
        """Return the layers at those indices into `names`, read as the model's own were."""

    @abstractmethod
    def provenance(self, source: SourceT) -> Provenance:
        """Return the record of where a source came from."""

    @abstractmethod
    def writer(self, source: SourceT, model: Model) -> Writer:
        """Return the writer that takes a source's labels."""

    def executor(self, source: SourceT) -> Executor | None:
        """Return the Dask executor, or None to use threads."""
        return None


class Writer(ABC):
    """Takes labels block by block, and writes or keeps them in the shape of their source.

    `measures` names those that it needs; it gets the ones that the model has. `arrays` holds what
    it keeps for the `Result`, by name. The rest are passed on to the `Result` too.
    """

    measures: Collection[str]
    arrays: dict[str, NDArray[Any]]
    mesh: Mesh | None = None
    grid: Grid | None = None
    axes: Sequence[NetcdfAxis] = ()
    overview: NDArray[Any] = np.empty(0)

    def open(self) -> AbstractContextManager[None]:
        """Return the context within which `write` is called."""
        return nullcontext()

    @abstractmethod
    def write(self, place: Any, labels: Labels) -> None:
        """Take the labels of the block at one of the source's places."""

    @abstractmethod
    def finish(self, legend: Legend, summary: Table) -> None:
        """Write whatever had to wait for the legend and the class table."""

    def add_to_summary(self, rows: tuple[ClassRow, ...], legend: Legend) -> tuple[ClassRow, ...]:
        """Return the class table's rows, with anything that only this kind of data can tell."""
        return rows

    def add_to_provenance(self, provenance: Provenance) -> Provenance:
        """Return what is stored beside the output, with anything that only the writer knows."""
        return provenance

    def thinned_map(self) -> Overview:
        """Return the map at the size of a picture. Only the writer of a map has one."""
        raise NotImplementedError

    def add_to_report(self, report: ReportData) -> ReportData:
        """Return the report's data, with a picture of the result if there is one."""
        return report


@dataclass(frozen=True)
class Result:
    """A model, the legend and class table of its map, and that map's arrays if they were kept.

    The arrays have the shape of the source. One that was not kept, or that the model does not
    give, is None. A 3D result has the `mesh` that they lie on, and a map its `grid`. `axes` are the
    input's own coordinates of those cells, if it was labelled. A map's `overview` holds its classes
    and opacity, thinned.
    """

    model: Model
    legend: Legend
    summary: Table
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    mesh: Mesh | None = None
    grid: Grid | None = None
    axes: Sequence[NetcdfAxis] = ()
    overview: NDArray[Any] = field(default_factory=lambda: np.empty(0))

    @property
    def classes(self) -> NDArray[Any] | None:
        """Each cell's class from 1, or 0 for no data."""
        return self.arrays.get("classes")

    @property
    def opacity(self) -> NDArray[Any] | None:
        """The fade, from 0 (no data) to 255 (solid)."""
        return self.arrays.get("opacity")

    @property
    def silhouette(self) -> NDArray[Any] | None:
        """How well each cell fits its class, from −1 to 1."""
        return self.arrays.get("silhouette")

    @property
    def distance(self) -> NDArray[Any] | None:
        """How far each cell is from its prototype."""
        return self.arrays.get("distance")

    @property
    def probabilities(self) -> NDArray[Any] | None:
        """The probability of each class, as (classes, *shape)."""
        return self.arrays.get("probabilities")

    @property
    def entropy(self) -> NDArray[Any] | None:
        """A Gaussian mixture's doubt, from 0 (none) to 1 (any class)."""
        return self.arrays.get("entropy")

    @property
    def margin(self) -> NDArray[Any] | None:
        """A Gaussian mixture's probability of each cell's class, less that of the next."""
        return self.arrays.get("margin")

    @property
    def confidence(self) -> NDArray[Any] | None:
        """From 0 to 1: the probability of each cell's class, or LVQ's lead over the next."""
        return self.arrays.get("confidence")

    @property
    def novelty(self) -> NDArray[Any] | None:
        """How far each cell is from the most similar training sample. Over 1, it is unlike any."""
        return self.arrays.get("novelty")

    @property
    def characters(self) -> NDArray[Any] | None:
        """The LVQ classes that accept each cell, as 1 plus 2^c for each class c from 0."""
        return self.arrays.get("characters")

    @property
    def used(self) -> NDArray[Any] | None:
        """How many values each row of a table has."""
        return self.arrays.get("used")
