"""What a job is given and what it gives back, whatever the shape of its data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from ..cells import Labels, Source
from ..features.recipe import Recipe, TransformSettings
from ..feedback import Feedback
from ..formats.table import Table
from ..mesh import Mesh
from ..methods import Method
from ..methods.lvq import LVQ_OUTPUTS, Lvq
from ..model.classes import Legend
from ..model.model import Model
from ..model.summary import ClassRow
from ..report.data import ReportData
from ..settings import Settings, setting
from .blocks import Executor
from .provenance import Provenance

MODEL_OUTPUT = ("Model", "The fitted model as JSON, for classifying another area in the same way.")
SUMMARY_OUTPUT = ("Class table", "Each class's size, and its quartiles and level in every layer.")
REPORT_OUTPUT = ("Report", "One HTML page that works offline and prints well.")

Cells = TypeVar("Cells", bound=Source)
AnyJob = TypeVar("AnyJob", bound="Job")


def outputs_of(outputs: Collection[str], method: type[Method | Lvq] | None) -> list[str]:
    """Those of a source's outputs that a method can give; for None, that a saved model might."""
    lacks = (*method.lacks, *(() if method is Lvq else LVQ_OUTPUTS)) if method else ()
    return [name for name in outputs if name not in lacks]


@dataclass(frozen=True, kw_only=True)
class MatchSettings(Settings):
    """The settings of `apply_model`."""

    by_order: bool = setting(
        False,
        "Match layers by order instead of name",
        "For layers that are named differently in the new area. Give them in the model's order.",
    )


@dataclass(frozen=True, kw_only=True)
class NameSettings(Settings):
    names: str = setting(
        "",
        "Names for the layers, between commas",
        "In the order given, one for each band or property. For those whose own names say "
        "little, such as a model's temporary layers, which are all called OUTPUT.",
    )


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """`outputs` maps the names of per-cell results to paths. With `keep`, arrays are returned."""

    outputs: Mapping[str, Path] = field(default_factory=dict)
    model_path: Path | None = None
    summary_path: Path | None = None
    report_path: Path | None = None
    keep: bool = False
    threads: int = 0
    feedback: Feedback = field(default_factory=Feedback)
    notes: list[str] = field(default_factory=list)

    @abstractmethod
    def opened(self, other_inputs: Sequence[str] = ()) -> AbstractContextManager[Survey[Any]]:
        """Open the inputs and claim the outputs, which are delivered if the block succeeds."""

    def elsewhere(self, survey: Any, source: Any) -> Executor | None:
        """What classifies the blocks of one of its surveys' sources, if our threads do not."""
        return None

    @property
    def documents(self) -> list[Path]:
        """The files that are delivered together with the outputs."""
        return [path for path in (self.model_path, self.summary_path) if path]

    def recorded(self: AnyJob) -> AnyJob:
        """The job, keeping its notes and warnings for the report."""
        notes: list[str] = []
        return replace(self, feedback=self.feedback.keeping(notes), notes=notes)


@dataclass(frozen=True)
class Origin:
    """Where a source came from. `inputs` pairs each layer's name with its file's. `reading` is
    kept in the model, and `parameters` go in the report. `made` is kept beside a class raster."""

    inputs: tuple[tuple[str, str], ...]
    reading: dict[str, Any]
    parameters: dict[str, Any]
    made: Provenance | None = None


class Survey(Protocol[Cells]):
    """A job's open inputs. An `ambiguous` name is told from another's only by its order."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def ambiguous(self) -> Collection[str]: ...

    @property
    def files(self) -> Collection[str]:
        """Everything on disk that is read."""

    @property
    def drafts(self) -> Mapping[Path, Path]:
        """Where to write each output."""

    def source(self, preparation: TransformSettings) -> tuple[Cells, Recipe]:
        """The layers to fit on, and how they are to be transformed."""

    def source_like(self, model: Model, layers: Sequence[int]) -> Cells:
        """The layers at those indices into `names`, read as the model's own were."""

    def origin(self, source: Cells) -> Origin: ...

    def results(self, source: Cells, model: Model) -> Results: ...


class Results(ABC):
    """Takes labels back in the shape of their source. `arrays` holds any that are kept."""

    wants_silhouette: bool
    wants_distance: bool
    wants_probabilities = False
    wants_entropy = False
    arrays: dict[str, NDArray[Any]]
    mesh: Mesh | None = None

    def opened(self) -> AbstractContextManager[None]:
        """Surrounds the writing."""
        return nullcontext()

    @abstractmethod
    def write(self, place: Any, labels: Labels) -> None: ...

    def measured(self, rows: tuple[ClassRow, ...], legend: Legend) -> tuple[ClassRow, ...]:
        """The class table's rows, with anything that only this shape of data can tell."""
        return rows

    @abstractmethod
    def finish(self, legend: Legend, summary: Table | None = None) -> None:
        """Write whatever had to wait for the legend."""

    def pictured(self, evidence: ReportData) -> ReportData:
        """The evidence for a report, with a picture of the result."""
        return evidence


@dataclass(frozen=True)
class Result:
    """The arrays have the shape of the source, and are None unless they were kept.

    A 3D result has the `mesh` that they lie on. Only a Gaussian mixture has `margin`, `entropy`
    and `probabilities`, which is (classes, *shape). Only LVQ has `confidence` and `characters`.
    """

    model: Model
    legend: Legend
    summary: Table
    classes: NDArray[Any] | None = None
    opacity: NDArray[Any] | None = None
    silhouette: NDArray[Any] | None = None
    distance: NDArray[Any] | None = None
    used: NDArray[Any] | None = None
    mesh: Mesh | None = None
    margin: NDArray[Any] | None = None
    probabilities: NDArray[Any] | None = None
    entropy: NDArray[Any] | None = None
    confidence: NDArray[Any] | None = None
    characters: NDArray[Any] | None = None
