"""The class table: how large each class is, and what it is like in field units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, group_quantiles, quantiles
from ..formats.table import Table
from ..prototypes import group_members
from .class_names import level_name, rank_offsets
from .classes import Legend, hex_colour
from .model import Model
from .predict import LabelledSample

_QUARTILES = (0.25, 0.75)
_VERTICAL_RANGES = ("Min depth", "Max depth", "Min elevation", "Max elevation")


@dataclass(frozen=True)
class Quartiles:
    """A class in one layer: its quartiles, and its `level` from "very low" to "very high".

    For an angle, `median` is the mean direction, the quartiles lie either side of it and may pass
    0° or the period, and there is no level.
    """

    low: float
    median: float
    high: float
    level: str


@dataclass(frozen=True)
class Body:
    """A class in 3D: its km³, and the least and greatest depth and elevation that its cells reach.

    A class with no cells has no ranges, and slices with no DEM have no elevations.
    """

    volume: float
    depths: tuple[float, float] | None
    elevations: tuple[float, float] | None


@dataclass(frozen=True)
class ClassRow:
    """One class in the class table.

    `share` is of the area or volume, 0 to 1. `layers` is None where the sample had no value, and
    `counts` says how many values it had in each.
    """

    number: int
    character: str
    colour: tuple[int, int, int]
    cells: int
    area: float | None
    share: float
    silhouette: float | None
    layers: tuple[Quartiles | None, ...]
    body: Body | None = None
    note: str = ""
    counts: tuple[int, ...] = ()


def summarise(labelled: LabelledSample, model: Model, legend: Legend) -> tuple[ClassRow, ...]:
    """Return a row for each class, with sizes and medians from the legend."""
    groups = group_members(labelled.classes - 1, len(legend.classes))
    periods, silhouette = model.transforms.periods, labelled.measures.get("silhouette")
    quartiles = group_quantiles(labelled.values, groups, _QUARTILES)
    medians = np.array([map_class.medians for map_class in legend.classes], float).T
    layers = [
        [
            _angle_quartiles(values[group], mean, periods[row])
            for group, mean in zip(groups, medians[row].tolist(), strict=True)
        ]
        if row in periods
        else _layer_quartiles(medians[row], quartiles[:, row], values)
        for row, values in enumerate(labelled.values)
    ]
    return tuple(
        ClassRow(
            index + 1,
            map_class.character,
            map_class.colour,
            legend.cells[index],
            legend.areas[index] if legend.areas else None,
            legend.shares[index],
            None if silhouette is None or not len(group) else float(silhouette[group].mean()),
            tuple(layer[index] for layer in layers),
            note=map_class.note,
            counts=tuple(np.isfinite(labelled.values[:, group]).sum(axis=1).tolist()),
        )
        for index, (map_class, group) in enumerate(zip(legend.classes, groups, strict=True))
    )


def _layer_quartiles(medians: Floats, quartiles: Floats, values: Floats) -> list[Quartiles | None]:
    """From a layer's medians and (2, classes) of quartiles, and all its values."""
    return [
        None if np.isnan(median) else Quartiles(low, median, high, level_name(offset))
        for median, low, high, offset in zip(
            medians.tolist(), *quartiles.tolist(), rank_offsets(medians, values), strict=True
        )
    ]


def _angle_quartiles(angles: Floats, mean: float, period: float) -> Quartiles | None:
    if np.isnan(mean):
        return None
    turns = (angles.astype(np.float64) - mean + period / 2) % period - period / 2
    low, high = mean + quantiles(turns, _QUARTILES)
    return Quartiles(float(low), mean, float(high), "")


def class_table(
    rows: Sequence[ClassRow], layers: Sequence[str], units: Sequence[str] = ()
) -> Table:
    """Return the rows as a table, with a median, quartiles and a level for each layer, and its
    unit if that is known."""
    columns: list[tuple[str, type]] = [("Class", int), ("Character", str), ("Colour", str)]
    in_3d = any(row.body for row in rows)
    size = "Volume km3" if in_3d else "Area km2"
    columns += [(name, float) for name in ("Cells", size, "Percent", "Silhouette")]
    if in_3d:
        columns += [(name, float) for name in _VERTICAL_RANGES]
    units = units or [""] * len(layers)
    for layer, unit in zip(layers, units, strict=True):
        columns += [(f"{name} {layer}", float) for name in ("Median", "Q1", "Q3")]
        columns.append((f"Level {layer}", str))
        columns += [(f"Unit {layer}", str)] if unit else []
    has_notes = any(row.note for row in rows)
    columns += [("Note", str)] if has_notes else []

    def line(row: ClassRow) -> tuple[Any, ...]:
        colour = hex_colour(row.colour)
        values = [row.number, row.character, colour, row.cells]
        values += [row.body.volume if row.body else row.area, 100 * row.share, row.silhouette]
        for span in (row.body.depths, row.body.elevations) if row.body else ():
            values += span or [None] * 2
        for quartiles, unit in zip(row.layers, units, strict=True):
            values += (
                [quartiles.median, quartiles.low, quartiles.high, quartiles.level]
                if quartiles
                else [None] * 4
            )
            values += [unit] if unit else []
        values += [row.note] if has_notes else []
        return tuple(float(f"{v:.7g}") if isinstance(v, float) else v for v in values)

    return Table(tuple(columns), tuple(map(line, rows)))
