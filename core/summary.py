"""The class table: how large each class is, and what it is like in field units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .examination import Examined
from .model import Model
from .prototypes import members
from .quantiles import by_group, quantiles
from .style.legend import Legend, level_of, rank_offsets

_QUARTILES = (0.25, 0.75)


@dataclass(frozen=True)
class Spread:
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
    """`share` is of the area or volume, 0 to 1. `layers` is None where the sample had no value."""

    number: int
    character: str
    colour: tuple[int, int, int]
    cells: int
    area: float | None
    share: float
    silhouette: float | None
    layers: tuple[Spread | None, ...]
    body: Body | None = None


def summarise(examined: Examined, model: Model, legend: Legend) -> tuple[ClassRow, ...]:
    """Sizes are counted over the whole map, and medians are the legend's. The rest comes from the
    sample."""
    groups = members(examined.classes - 1, len(legend.classes))
    periods = model.transforms.periods
    quartiles = by_group(examined.values, groups, _QUARTILES)
    medians = np.array([each.medians for each in legend.classes], float).T
    layers = [
        [
            _directions(values[group], mean, periods[row])
            for group, mean in zip(groups, medians[row].tolist(), strict=True)
        ]
        if row in periods
        else _spreads(medians[row], quartiles[:, row], values)
        for row, values in enumerate(examined.values)
    ]
    return tuple(
        ClassRow(
            index + 1,
            each.character,
            each.colour,
            legend.cells[index],
            legend.areas[index] if legend.areas else None,
            legend.shares[index],
            None
            if examined.silhouette is None or not len(group)
            else float(examined.silhouette[group].mean()),
            tuple(layer[index] for layer in layers),
        )
        for index, (each, group) in enumerate(zip(legend.classes, groups, strict=True))
    )


def _spreads(medians: Floats, quartiles: Floats, values: Floats) -> list[Spread | None]:
    """From a layer's medians and (2, classes) of quartiles, and all its values."""
    return [
        None if np.isnan(median) else Spread(low, median, high, level_of(offset))
        for median, low, high, offset in zip(
            medians.tolist(), *quartiles.tolist(), rank_offsets(medians, values), strict=True
        )
    ]


def _directions(angles: Floats, mean: float, period: float) -> Spread | None:
    if np.isnan(mean):
        return None
    turns = (angles.astype(np.float64) - mean + period / 2) % period - period / 2
    low, high = mean + quantiles(turns, _QUARTILES)
    return Spread(float(low), mean, float(high), "")
