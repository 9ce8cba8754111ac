"""Everything that a report is made from. Plain data: nothing here reads a file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from ..arrays import Floats, Integers
from ..mesh import Mesh
from ..model.classes import MapClass
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.summary import ClassRow
from ..validity.agreement import Agreement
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
# The page is in English, whatever the computer's locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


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
    says that the mesh is in longitude and latitude. `ground` is the level of the ground over each
    column, or one for them all.
    """

    mesh: Mesh
    classes: Integers
    depths: Floats
    volumes: Floats
    degrees: bool = False
    ground: Floats | float = 0.0


@dataclass(frozen=True)
class CandidateMap:
    """The map that one number of classes would give, and each class's share of it."""

    overview: Overview
    classes: tuple[MapClass, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True)
class KnownGeology:
    """How the classes agree with known units, in so many "cells", "points" or "rows"."""

    agreement: Agreement
    counted: str


@dataclass(frozen=True)
class HoleView:
    """A table of holes, each with its name and its `rows` from the top down.

    Each row has its depths in `unit`, its class or 0, and (fields, rows) of `values`. Soundings
    have `lines`, each with its holes in the order flown, and (3, holes) of `collars` on the ground.
    """

    names: Sequence[str]
    rows: Sequence[Integers]
    tops: Floats
    bases: Floats
    unit: str
    classes: Integers
    values: Floats
    lines: Mapping[str, Integers]
    collars: Floats


@dataclass(frozen=True)
class RunRecord:
    """Enough to repeat a run. `inputs` pairs each layer's name with its file's name."""

    title: str
    version: str
    inputs: tuple[tuple[str, str], ...]
    parameters: Mapping[str, Any]
    notes: tuple[str, ...]
    terms: Terms = GRID
    day: date = field(default_factory=date.today)

    @property
    def credits(self) -> str:
        """The date, any CRS, and the program, in one line."""
        day = f"{self.day.day} {_MONTHS[self.day.month - 1]} {self.day.year}"
        crs = self.parameters.get("CRS")
        return " · ".join(filter(None, [day, crs, f"LithoCluster {self.version}"]))


@dataclass(frozen=True)
class ReportData:
    """All that the report on a clustering shows.

    A search for k has only `run`, `choice` and `candidates`.
    A map has the rest, and `choice` if k was chosen.
    `rivals` holds, for IW k-means++, Davies-Bouldin of random K-means runs, measured on unweighted
    z-scores like the figures in the model's diagnostics.
    `row_classes` has the class of each row of a table. `title`, `credit` and `remarks` are the
    user's own words.
    """

    run: RunRecord
    choice: Choice | None = None
    model: Model | None = None
    labelled: LabelledSample | None = None
    rows: tuple[ClassRow, ...] = ()
    overview: Overview | None = None
    rivals: tuple[float, ...] = ()
    solid: VolumeView | None = None
    candidates: tuple[CandidateMap, ...] = ()
    row_classes: Integers | None = None
    geology: KnownGeology | None = None
    title: str = ""
    credit: str = ""
    remarks: str = ""
    holes: HoleView | None = None
