"""A finished result opened for the dock, and single cells of it classified again."""

from __future__ import annotations

import math
import re
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..cells import Block, Box, grow_box
from ..errors import InputError, LithoClusterError, ModelError
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError, Layer
from ..formats.geotiff import OPACITY
from ..formats.sidecars import aux_xml_path, model_sidecar_path
from ..formats.voxels.base import VoxelSettings
from ..grid import Grid, Window
from ..methods.som import Lattice
from ..model.characters import min_by_class
from ..model.classes import Fade, MapClass, level_name, rank_offsets
from ..model.model import Model
from ..model.predict import Labeller, label_with_halo, scaled_features
from ..model.summary import ClassRow, Quartiles
from ..names import find_layers, name_key
from ..pipeline.dataset import NameSettings, OpenDataset
from ..pipeline.provenance import Provenance, read_provenance
from ..pipeline.run import Run
from ..prototypes import append_norms, costs, distance_rows
from ..rasters.alignment import AlignmentSettings, Region
from ..rasters.source import RasterDataset
from ..style.aux_xml import read_attributes, read_classes
from ..volumes.levels import LevelBands, parse_level_bands
from ..volumes.opening import VolumeFiles
from ..volumes.selection import Bounds, SelectionSettings
from ..volumes.source import VolumeDataset
from ..volumes.volume import Volume
from ..wording import quoted

_CAPTION = re.compile(r"(\d+(?:\.\d+)?)–100% opaque at ([a-z ]+) 0–(\d+(?:\.\d+)?)")

_CHANGED = "The inputs have changed since this map was made, so their values are not shown."
_OPACITY_ROUNDING = 3


@dataclass(frozen=True, eq=False)
class OpenResult:
    """The opacity was made by `fade` from the `measure`. An ungrouped SOM has a `lattice`, whose
    node n is `rows[n - 1]`. A slice or a section has no `model`."""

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
    def model_path(self) -> Path | None:
        return model_sidecar_path(self.path) if self.model else None

    @property
    def alignment(self) -> AlignmentSettings:
        """What the run asked for, beyond its model's own. The grid gives the cell size."""
        asked = self.provenance.options
        return AlignmentSettings(
            smooth=asked.get("smooth") is True, partial=asked.get("partial") is True
        )

    @property
    def names(self) -> str:
        """The value of `NAMES` with which the inputs match the model."""
        return ", ".join(f'"{name}"' if "," in name else name for name in self.provenance.names)


def open_result(path: Path, driver: Driver) -> OpenResult | None:
    """None unless it is a class raster of ours, with its .aux.xml."""
    sidecar = aux_xml_path(path)
    layers, classes = read_classes(sidecar)
    if not classes or not all(0 <= part <= 255 for each in classes for part in each.colour):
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
    result = OpenResult(path, raster.grid, layers, _rows(sidecar, layers, classes), levels=levels)
    if caption := _CAPTION.search(levels.heading if levels else descriptions[0]):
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
    lattice = Lattice(columns, rows)
    return replace(result, lattice=lattice, u_matrix=lattice.u_matrix(model.prototypes))


def _rows(
    sidecar: Path, layers: tuple[str, ...], classes: tuple[MapClass, ...]
) -> tuple[ClassRow, ...]:
    table = read_attributes(sidecar)
    names = [name for name, _ in table.columns]
    records = [dict(zip(names, row, strict=True)) for row in table.rows]
    size = next((name for name in ("Volume km3", "Area km2") if name in names), "Cells")
    sizes = np.nan_to_num([_number(each, size) for each in records]).clip(0)
    shares = sizes / (sizes.sum() or 1)
    # Where the table has only medians, a class's level is its rank among the other classes' cells.
    medians = np.array([each.medians for each in classes], float).T
    cells = medians.repeat(np.ceil(1000 * shares.clip(0, 1)).astype(int), axis=-1)

    def spread(record: dict[str, Any], index: int, median: float | None) -> Quartiles | None:
        if median is None:
            return None
        name, known = layers[index], cells[index][np.isfinite(cells[index])]
        level = record.get(f"Level {name}")
        if not isinstance(level, str):
            level = level_name(rank_offsets(np.array([median]), known)[0]) if len(known) else ""
        return Quartiles(
            _number(record, f"Q1 {name}"), median, _number(record, f"Q3 {name}"), level
        )

    return tuple(
        ClassRow(
            index + 1,
            each.character,
            each.colour,
            int(np.nan_to_num(_number(record, "Cells"))),
            float(sizes[index]) if size == "Area km2" else None,
            float(shares[index]),
            None if math.isnan(score := _number(record, "Silhouette")) else score,
            tuple(spread(record, *pair) for pair in enumerate(each.medians)),
        )
        for index, (each, record) in enumerate(zip(classes, records, strict=True))
    )


def _number(record: dict[str, Any], name: str) -> float:
    value = record.get(name)
    return value if isinstance(value, float) and math.isfinite(value) else math.nan


@dataclass(frozen=True)
class InspectedCell:
    """`certainty` is the result's measure. Unless it is `exact` it was read back from the opacity,
    so it stops at the ends of the fade. `note` says why there are no `values`."""

    number: int
    certainty: float | None
    exact: bool = False
    runner_up: int | None = None
    values: tuple[float, ...] = ()
    note: str = ""


class Inspector:
    """`others` are tried, by name, in place of inputs that have moved. A 3D model's inputs are
    read at the first question, and kept."""

    def __init__(
        self,
        result: OpenResult,
        driver: Driver,
        others: Sequence[Layer] = (),
        feedback: Feedback | None = None,
    ) -> None:
        self._result, self._driver = result, driver
        self._others = {name_key(each.name): each for each in others}
        self._feedback = feedback or Feedback()
        self._volume: Volume | None = None
        self._lock = threading.Lock()

    def at(self, x: float, y: float, level: int | None = None) -> InspectedCell | None:
        """In the raster's coordinates. In 3D, `level` counts from the top, and None is the top
        rock cell. None where there is no class."""
        result = self._result
        row, column = _cell_at(result.grid, x, y)
        if not (0 <= row < result.grid.height and 0 <= column < result.grid.width):
            return None
        place = Window(int(row), int(column), 1, 1)
        with self._lock, self._driver.session():
            number, opacity, level = self._stored(place, level)
            if not 0 < number <= len(result.rows):
                return None
            cell = InspectedCell(number, result.fade.certainty(opacity) if result.fade else None)
            if result.model is None:
                return replace(cell, note="This layer has no model beside it, so no values.")
            point = result.grid.centres(place, np.zeros(1, int))
            try:
                found = _classified(cell, result.model, self._block(result.model, point, level))
            except LithoClusterError as error:
                return replace(cell, note=str(error))
            # Other values may still fall in the same class, but seldom with the same opacity.
            # In 3D it is too coarse to tell by, and with context it is a mean of the neighbours.
            if result.fade and found.exact and not (result.levels or result.model.context):
                again = int(result.fade.opacity(np.array([found.certainty]))[0])
                if abs(again - opacity) > _OPACITY_ROUNDING:
                    return replace(cell, note=_CHANGED)
            return found

    def inputs(self, role: str = "input") -> list[Layer]:
        """Where they are now."""
        layers = [
            each if each.source else self._others.get(name_key(each.name), each)
            for each in self._result.provenance.files.get(role, ())
        ]
        if role == "input" and not layers:
            raise InputError("The model beside this layer names no inputs, so no values.")
        if lost := [each.name or "an input" for each in layers if not each.source]:
            remedy = "Put it back" if self._result.levels else "Add it to the project"
            raise InputError(f"{quoted(lost)} cannot be found. {remedy} to see the values.")
        return layers

    def _stored(self, place: Window, level: int | None) -> tuple[int, int, int]:
        """Class, opacity and level."""
        bands = self._result.levels
        numbers = [bands.display_band(each) for each in range(bands.count)] if bands else [1, 2]
        values = np.empty((len(numbers), 1, 1), np.float32)
        try:
            with closing(self._driver.open_raster(str(self._result.path))) as reader:
                reader.read(numbers, place, values)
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

    def _block(self, model: Model, point: Floats, level: int) -> Block:
        """The cell, with the halo that its model needs."""
        if self._result.levels:
            self._volume = volume = self._volume or self._read_volume(model)
            row, column = divmod(int(volume.mesh.under(point)[0]), volume.mesh.shape[2])
            if row < 0 or level >= volume.mesh.shape[0]:
                raise InputError(_CHANGED)
            return volume.read(_box(model, level, row, column))
        provenance, reference = self._result.provenance, Layer(str(self._result.path))
        dataset = RasterDataset(
            self.inputs(),
            self._driver,
            self._result.alignment,
            Region(reference, polygons=provenance.mask, polygons_crs=provenance.mask_crs),
            naming=NameSettings(names=self._result.names),
        )
        with dataset.open(Run(feedback=self._feedback)) as data:
            stack = _source(data, model)
            row, column = map(int, _cell_at(stack.grid, *point[:, 0]))
            return stack.read(Window.from_slices(_box(model, row, column)))

    def _read_volume(self, model: Model) -> Volume:
        options = self._result.provenance.options
        meshes, sensitivity = (
            [Path(str(each.source)) for each in self.inputs(role)]
            for role in ("mesh", "sensitivity")
        )
        dataset = VolumeDataset(
            VolumeFiles(self.inputs(), meshes, str(options.get("crs", ""))),
            self._driver,
            VoxelSettings.from_mapping(options),
            SelectionSettings.from_mapping(options),
            Bounds(next(iter(self.inputs("dem")), None), next(iter(sensitivity), None)),
            NameSettings(names=self._result.names),
        )
        with dataset.open(Run(feedback=self._feedback)) as data:
            volume: Volume = _source(data, model)
        return volume


def _cell_at(grid: Grid, x: float, y: float) -> tuple[float, float]:
    """Its row and column: whole numbers, unless the point is not finite."""
    column, row = np.floor(grid.to_positions(np.array([[x], [y]]))[:, 0])
    return row, column


def _source(data: OpenDataset[Any], model: Model) -> Any:
    return data.source_like(model, find_layers(model.layers, data.names, (), False))


def _box(model: Model, *indices: int) -> Box:
    halo = model.context.reach(len(indices)) if model.context else 0
    return grow_box(tuple(slice(index, index + 1) for index in indices), halo)


def _classified(cell: InspectedCell, model: Model, block: Block) -> InspectedCell:
    middle = block.part(tuple(slice(side // 2, side // 2 + 1) for side in block.mask.shape))
    if not middle.mask.all():
        raise InputError(_CHANGED)
    labeller = Labeller(model, [model.certainty.name] if model.certainty else [], Feedback())
    if model.context:
        labels = label_with_halo(labeller, model.context, block)
    else:
        labels = labeller.label(block, Counter())
    values = middle.values.reshape(-1, 1)
    transformed = model.transforms.apply(values, middle.locations)
    table = _class_costs(model, append_norms(scaled_features(model, transformed)))
    # With gaps, the costs rest on guessed values, which could name the wrong runner-up.
    whole = bool(np.isfinite(values).all())
    order = [int(index) + 1 for index in table.argsort(kind="stable")] if whole else []
    # A cell on a boundary may round either way. One that its neighbours placed can be anywhere.
    tied = np.isclose(table[cell.number - 1], table.min(), rtol=1e-3, atol=1e-3)
    near = cell.number in order[:2] and (tied or model.context or model.splits)
    if labels.classes.item() != cell.number and not near:
        raise InputError(_CHANGED)
    certainty = float(labels.measures[model.certainty.name].item()) if model.certainty else None
    runner_up = next((number for number in order if number != cell.number), None)
    exact = certainty is not None and labels.classes.item() == cell.number
    certainty = certainty if exact else cell.certainty
    return InspectedCell(cell.number, certainty, exact, runner_up, tuple(values.ravel().tolist()))


def _class_costs(model: Model, lifted: Floats) -> Floats:
    """One for each class, by what the cell's own values say."""
    if model.mixture:
        table = model.class_costs(lifted, model.costs(lifted))
    else:
        table = costs(distance_rows(model.all_prototypes), lifted)
        for split in model.splits:
            table[split.parents] = np.inf
        table = min_by_class(table, model.all_class_of, len(model.classes))
    return table[:, 0]
