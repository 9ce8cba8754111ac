"""A finished result opened for the dock, and single cells of it classified again."""

from __future__ import annotations

import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..cells import Block, Box, grow_box
from ..errors import InputError, LithoClusterError, ModelError
from ..feedback import SILENT, Feedback
from ..formats.driver import Driver, DriverError, Layer
from ..formats.geotiff import OPACITY
from ..formats.sidecars import aux_xml_path, model_sidecar_path
from ..grid import Grid, Window
from ..methods.som import Lattice
from ..model.characters import min_by_class
from ..model.class_names import level_name, rank_offsets
from ..model.classes import Fade, MapClass
from ..model.halo import label_with_halo, statistics_around
from ..model.measures import PROBABILITIES
from ..model.model import Model
from ..model.predict import Labeller, scaled_features
from ..model.summary import ClassRow, Quartiles
from ..names import find_layers
from ..pipeline.dataset import OpenDataset
from ..pipeline.provenance import Provenance, read_provenance
from ..pipeline.run import Run
from ..prototypes import append_norms, costs, distance_rows
from ..rasters.stack import RasterStack
from ..style.aux_xml import read_attributes, read_classes, read_fading, read_stored_classes
from ..volumes.levels import LevelBands, parse_level_bands
from ..volumes.volume import Volume
from .stored import StoredResult

# The fade and its measure, as the sidecar has them, or in format version 1 the class band's name
_CAPTION = re.compile(r"(\d+(?:\.\d+)?)–100% opaque at ([a-z ]+) 0–(\d+(?:\.\d+)?)")

_NO_MODEL = "This layer has no model beside it, so no values."
_CHANGED = "The inputs have changed since this map was made, so their values are not shown."
# A stored opacity, out of 255, may differ by this much from one that is worked out again.
_OPACITY_ROUNDING = 3


@dataclass(frozen=True, eq=False)
class OpenResult:
    """A class raster of ours, with what its sidecars say of it.

    The opacity was made by `fade` from the `measure`. An ungrouped SOM has a `lattice`, whose node
    n is `rows[n - 1]`. A slice or a section has no `model`.
    """

    path: Path
    grid: Grid
    layers: tuple[str, ...]
    rows: tuple[ClassRow, ...]
    fade: Fade | None = None
    measure: str = "silhouette"
    levels: LevelBands | None = None
    lattice: Lattice | None = None
    u_matrix: Floats | None = None
    model: Model | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def labels(self) -> tuple[str, ...]:
        """The layers' names, with any units that the model records."""
        return self.model.labels if self.model else self.layers

    @property
    def model_path(self) -> Path | None:
        """The file of the model that is saved beside the raster, if there is one."""
        return model_sidecar_path(self.path) if self.model else None

    def stored(self, others: Sequence[Layer] = ()) -> StoredResult:
        """Return it as a stored result, with the classes that it had when it was opened."""
        classes = self.model.classes if self.model else ()
        return StoredResult(self.path, self.layers, classes, self.model, self.provenance, others)

    @property
    def names(self) -> str:
        """The value of `NAMES` with which the inputs match the model."""
        return self.stored().naming.names


def open_result(path: Path, driver: Driver) -> OpenResult | None:
    """Open a class raster of ours. Return None for any other, or if its .aux.xml is missing."""
    sidecar = aux_xml_path(path)
    layers, classes = read_classes(sidecar)
    if not classes or not all(
        0 <= part <= 255 for map_class in classes for part in map_class.colour
    ):
        return None
    try:
        with driver.session(), closing(driver.open_raster(str(path))) as reader:
            raster = reader.describe()
    except DriverError:
        return None
    descriptions = [band.description for band in raster.bands]
    levels = parse_level_bands(descriptions)
    if not levels and descriptions[1:] != [OPACITY]:
        return None
    classes = read_stored_classes(path)[1]
    result = OpenResult(
        path, raster.grid, layers, _class_rows(sidecar, layers, classes), levels=levels
    )
    heading = levels.heading if levels else descriptions[0]
    if caption := _CAPTION.search(read_fading([str(path)]) or heading):
        fade = Fade(float(caption[1]), float(caption[3]))
        fades = fade.min_opacity < 100 and fade.solid_from > 0
        result = replace(result, fade=fade if fades else None, measure=caption[2])
    with suppress(ModelError):
        model, provenance = read_provenance(path)
        if len(model.classes) == len(classes) and model.layers == layers:
            result = _with_lattice(replace(result, model=model, provenance=provenance), model)
    return result


def _with_lattice(result: OpenResult, model: Model) -> OpenResult:
    columns, rows = (model.diagnostics.get(side) for side in ("columns", "rows"))
    nodes = len(model.prototypes)
    if not (isinstance(columns, int) and isinstance(rows, int) and 0 < rows <= columns * rows):
        return result
    if model.revised or not 1 < nodes == columns * rows == len(model.classes):
        return result
    lattice, nodes_of = Lattice(columns, rows), model.domains.model if model.domains else model
    return replace(result, lattice=lattice, u_matrix=lattice.u_matrix(nodes_of.prototypes))


def _class_rows(
    sidecar: Path, layers: tuple[str, ...], classes: tuple[MapClass, ...]
) -> tuple[ClassRow, ...]:
    """Return the class table, rebuilt from the raster's attribute table."""
    table = read_attributes(sidecar)
    names = [name for name, _ in table.columns]
    records = [dict(zip(names, row, strict=True)) for row in table.rows]
    size = next((name for name in ("Volume km3", "Area km2") if name in names), "Cells")
    sizes = np.nan_to_num([_finite_number(record, size) for record in records]).clip(0)
    shares = sizes / (sizes.sum() or 1)
    # Where the table has only medians, a class's level is its rank among the other classes' cells.
    medians = np.array([map_class.medians for map_class in classes], float).T
    cells = medians.repeat(np.ceil(1000 * shares.clip(0, 1)).astype(int), axis=-1)

    def spread(record: dict[str, Any], index: int, median: float | None) -> Quartiles | None:
        if median is None:
            return None
        name, known = layers[index], cells[index][np.isfinite(cells[index])]
        level = record.get(f"Level {name}")
        if not isinstance(level, str):
            level = level_name(rank_offsets(np.array([median]), known)[0]) if len(known) else ""
        return Quartiles(
            _finite_number(record, f"Q1 {name}"),
            median,
            _finite_number(record, f"Q3 {name}"),
            level,
        )

    return tuple(
        ClassRow(
            index + 1,
            map_class.character,
            map_class.colour,
            int(np.nan_to_num(_finite_number(record, "Cells"))),
            float(sizes[index]) if size == "Area km2" else None,
            float(shares[index]),
            None if math.isnan(score := _finite_number(record, "Silhouette")) else score,
            tuple(spread(record, *pair) for pair in enumerate(map_class.medians)),
        )
        for index, (map_class, record) in enumerate(zip(classes, records, strict=True))
    )


def _finite_number(record: dict[str, Any], name: str) -> float:
    value = record.get(name)
    return value if isinstance(value, float) and math.isfinite(value) else math.nan


@dataclass(frozen=True)
class InspectedCell:
    """What the dock shows of one cell, whose class is `number`.

    `certainty` is the result's measure. Unless it is `exact` it was read back from the opacity, so
    it stops at the ends of the fade. `note` says why there are no `values`.
    """

    number: int
    certainty: float | None
    exact: bool = False
    runner_up: int | None = None
    values: tuple[float, ...] = ()
    note: str = ""


class Inspector:
    """Reads single cells of a result, and classifies them again from its inputs.

    `others` are tried, by name, in place of inputs that have moved. A 3D model's inputs are read at
    the first question, and kept.
    """

    def __init__(
        self,
        result: OpenResult,
        driver: Driver,
        others: Sequence[Layer] = (),
        feedback: Feedback | None = None,
    ) -> None:
        self._result, self._driver = result, driver
        self._stored = result.stored(others)
        self._feedback = feedback or Feedback()
        self._volume: Volume | None = None
        self._lock = threading.Lock()

    def at(self, x: float, y: float, level: int | None = None) -> InspectedCell | None:
        """Return the cell at a point in the raster's coordinates, or None where it has no class.

        In 3D, `level` counts from the top, and None is the top rock cell.
        """
        result = self._result
        row, column = _cell_at(result.grid, x, y)
        if not (0 <= row < result.grid.height and 0 <= column < result.grid.width):
            return None
        window = Window(int(row), int(column), 1, 1)
        with self._lock, self._driver.session():
            number, opacity, level = self._read_stored(window, level)
            if not 0 < number <= len(result.rows):
                return None
            cell = InspectedCell(number, result.fade.certainty(opacity) if result.fade else None)
            if result.model is None:
                return replace(cell, note=_NO_MODEL)
            point = result.grid.centres(window, np.zeros(1, int))
            try:
                classified = _classify_again(
                    cell, result.model, self._read_block(result.model, point, level)
                )
            except LithoClusterError as error:
                return replace(cell, note=str(error))
            # Other values may still fall in the same class, but seldom with the same opacity.
            # In 3D it is too coarse to tell by, and with context it is a mean of the neighbours.
            if result.fade and classified.exact and not (result.levels or result.model.context):
                again = int(result.fade.opacity(np.array([classified.certainty]))[0])
                if abs(again - opacity) > _OPACITY_ROUNDING:
                    return replace(cell, note=_CHANGED)
            return classified

    def inputs(self, role: str = "input") -> list[Layer]:
        """Return the run's layers in one role. Raise `InputError` if any cannot be found."""
        layers = self._stored.inputs(role)
        if role == "input" and not layers:
            raise InputError("The model beside this layer names no inputs, so no values.")
        return layers

    @contextmanager
    def open_stack(self) -> Iterator[RasterStack]:
        """Open a 2D result's inputs as its model read them, within the driver's session."""
        if self._result.model is None:
            raise InputError(_NO_MODEL)
        with self._stored.dataset(self._driver).open(Run(feedback=self._feedback)) as data:
            yield _model_source(data, self._result.model)

    def _read_stored(self, window: Window, level: int | None) -> tuple[int, int, int]:
        """Return the class, opacity and level that the raster holds for one cell."""
        bands = self._result.levels
        numbers = [bands.display_band(index) for index in range(bands.count)] if bands else [1, 2]
        values = np.empty((len(numbers), 1, 1), np.float32)
        try:
            with closing(self._driver.open_raster(str(self._result.path))) as reader:
                reader.read(numbers, window, values)
        except DriverError as error:
            raise InputError(f'"{self._result.path.name}" cannot be read: {error}') from error
        codes = values.ravel().astype(int)
        if not bands:
            return int(codes[0]), int(codes[1]), 0
        level = int((codes > 0).argmax()) if level is None else level
        if not 0 <= level < bands.count:
            return 0, 0, level
        classes, opacity = bands.decode(codes)
        return int(classes[level]), int(opacity[level]), level

    def _read_block(self, model: Model, point: Floats, level: int) -> Block:
        """The cell, with the halo that its model needs."""
        if self._result.levels:
            self._volume = volume = self._volume or self._read_volume(model)
            row, column = divmod(int(volume.mesh.under(point)[0]), volume.mesh.shape[2])
            if row < 0 or level >= volume.mesh.shape[0]:
                raise InputError(_CHANGED)
            return volume.read(_halo_box(model, level, row, column))
        with self.open_stack() as stack:
            row, column = map(int, _cell_at(stack.grid, *point[:, 0]))
            return stack.read(Window.from_slices(_halo_box(model, row, column)))

    def _read_volume(self, model: Model) -> Volume:
        with self._stored.dataset(self._driver).open(Run(feedback=self._feedback)) as data:
            volume: Volume = _model_source(data, model)
        return volume


def _cell_at(grid: Grid, x: float, y: float) -> tuple[float, float]:
    """Its row and column: whole numbers, unless the point is not finite."""
    column, row = np.floor(grid.to_positions(np.array([[x], [y]]))[:, 0])
    return row, column


def _model_source(data: OpenDataset[Any], model: Model) -> Any:
    return data.source_like(model, find_layers(model.layers, data.names, (), False))


def _halo_box(model: Model, *indices: int) -> Box:
    halo = model.halo(len(indices))
    return grow_box(tuple(slice(index, index + 1) for index in indices), halo)


def _classify_again(cell: InspectedCell, model: Model, block: Block) -> InspectedCell:
    """Return the cell with its values and runner-up, if its inputs still give its class."""
    middle = block.part(tuple(slice(side // 2, side // 2 + 1) for side in block.mask.shape))
    if not middle.mask.all():
        raise InputError(_CHANGED)
    if model.classifier:
        return _with_probabilities(cell, model, block, middle.values)
    labeller = Labeller(model, [model.certainty.name] if model.certainty else [], SILENT)
    labels = label_with_halo(labeller, block)
    values = middle.values.reshape(-1, 1)
    if model.domains and block.mask.ndim == 2:
        judge, seen = model.domains.model, statistics_around(model, model.domains, block)
    else:
        judge, seen = model, model.transforms.apply(values, middle.locations)
    table = _class_costs(judge, append_norms(scaled_features(judge, seen.reshape(-1, 1))))
    # With gaps, the costs rest on guessed values, which could name the wrong runner-up.
    whole = bool(np.isfinite(values).all())
    order = [int(index) + 1 for index in table.argsort(kind="stable")] if whole else []
    # A cell on a boundary may round either way.
    tied = np.isclose(table[cell.number - 1], table.min(), rtol=1e-3, atol=1e-3)
    near = cell.number in order[:2] and (tied or model.splits)
    if labels.classes.item() != cell.number and not near:
        raise InputError(_CHANGED)
    certainty = float(labels.measures[model.certainty.name].item()) if model.certainty else None
    runner_up = next((number for number in order if number != cell.number), None)
    exact = certainty is not None and labels.classes.item() == cell.number
    certainty = certainty if exact else cell.certainty
    return InspectedCell(cell.number, certainty, exact, runner_up, tuple(values.ravel().tolist()))


def _with_probabilities(
    cell: InspectedCell, model: Model, block: Block, values: Floats
) -> InspectedCell:
    labels = label_with_halo(Labeller(model, [PROBABILITIES.name], SILENT), block)
    shares = labels.measures[PROBABILITIES.name].ravel()
    if not np.isclose(shares[cell.number - 1], shares.max(), atol=1e-3):
        raise InputError(_CHANGED)
    runner_up = next(n for n in (np.argsort(-shares) + 1).tolist() if n != cell.number)
    own = tuple(values.ravel().tolist())
    return InspectedCell(cell.number, float(shares.max()), True, runner_up, own)


def _class_costs(model: Model, with_norms: Floats) -> Floats:
    """One for each class, by what the cell's own features say."""
    if model.mixture:
        table = model.class_costs(with_norms, model.costs(with_norms))
    else:
        table = costs(distance_rows(model.all_prototypes), with_norms)
        for split in model.splits:
            table[split.parents] = np.inf
        table = min_by_class(table, model.all_class_of, len(model.classes))
    return table[:, 0]
