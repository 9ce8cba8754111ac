"""Everything that a report is made from. Plain data: nothing here reads a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..arrays import Floats, Integers
from ..examination import Examined
from ..mesh import Mesh
from ..model import Model
from ..summary import ClassRow
from ..validity.choice import Choice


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
class Solid:
    """A 3D result: `classes` in the shape of the mesh, with 0 for none.

    `volumes` is (depth bins, classes), in km³, between the `depths` below the ground. `degrees`
    says that the mesh is in longitude and latitude.
    """

    mesh: Mesh
    classes: Integers
    depths: Floats
    volumes: Floats
    degrees: bool = False


@dataclass(frozen=True)
class Run:
    """Enough to repeat a run. `inputs` pairs each layer's name with its file's name."""

    title: str
    version: str
    inputs: tuple[tuple[str, str], ...]
    parameters: Mapping[str, Any]
    notes: tuple[str, ...]
    terms: Terms = GRID


@dataclass(frozen=True)
class Evidence:
    """A search for k has only `run` and `choice`. A map has the rest, and `choice` if k was
    chosen. `rivals` holds, for IW k-means++, Davies-Bouldin of random K-means runs, measured on
    unweighted z-scores like the figures in the model's diagnostics."""

    run: Run
    choice: Choice | None = None
    model: Model | None = None
    examined: Examined | None = None
    rows: tuple[ClassRow, ...] = ()
    overview: Overview | None = None
    rivals: tuple[float, ...] = ()
    solid: Solid | None = None
