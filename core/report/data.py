"""Everything that a report is made from. Plain data: nothing here reads a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..arrays import Floats, Integers
from ..mesh import Mesh
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.summary import ClassRow
from ..validity.choose_k import Choice


@dataclass(frozen=True)
class Terms:
    """What the page calls one sample, one of its measurements, and all the samples together."""

    cell: str
    layer: str
    whole: str
    units: str = "their own units"


GRID = Terms("cell", "layer", "map", "field units")
TABLE = Terms("row", "field", "table")


@dataclass(frozen=True)
class Overview:
    """The map, thinned to at most about 1,000 cells a side, with the first row at the top.

    `bounds` is (west, south, east, north) in `unit`.
    """

    classes: Integers
    opacity: Integers
    bounds: tuple[float, float, float, float]
    unit: str


@dataclass(frozen=True)
class VolumeView:
    """A 3D result, whose `classes` have the shape of the mesh, with 0 for none.

    `volumes` is (depth bins, classes), in km³, between the `depths` below the ground. `degrees`
    says that the mesh is in longitude and latitude.
    """

    mesh: Mesh
    classes: Integers
    depths: Floats
    volumes: Floats
    degrees: bool = False


@dataclass(frozen=True)
class RunRecord:
    """Enough to repeat a run. `inputs` pairs each layer's name with its file's name."""

    title: str
    version: str
    inputs: tuple[tuple[str, str], ...]
    parameters: Mapping[str, Any]
    notes: tuple[str, ...]
    terms: Terms = GRID


@dataclass(frozen=True)
class ReportData:
    """All that the report on a clustering shows.

    A search for k has only `run` and `choice`. A map has the rest, and `choice` if k was chosen.
    `rivals` holds, for IW k-means++, Davies-Bouldin of random K-means runs, measured on unweighted
    z-scores like the figures in the model's diagnostics.
    """

    run: RunRecord
    choice: Choice | None = None
    model: Model | None = None
    labelled: LabelledSample | None = None
    rows: tuple[ClassRow, ...] = ()
    overview: Overview | None = None
    rivals: tuple[float, ...] = ()
    solid: VolumeView | None = None
