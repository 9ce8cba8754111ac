"""The class table: how large each class is, and what it is like in field units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .examination import Examined
from .model import Model
from .prototypes import members
from .style.legend import Legend, level_of, mean_direction, rank_offset

_QUARTILES = np.array([0.25, 0.5, 0.75])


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
    """Sizes are counted over the whole map; the rest comes from the sample."""
    groups = members(examined.classes - 1, len(legend.classes))
    periods = {step.rows[0]: step.numbers[0] for step in model.transforms.angles}
    ordered = [np.sort(values[np.isfinite(values)]) for values in examined.values]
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
            tuple(
                _spread(values[group], ordered[row], periods.get(row))
                for row, values in enumerate(examined.values)
            ),
        )
        for index, (each, group) in enumerate(zip(legend.classes, groups, strict=True))
    )


def _spread(own: Floats, ordered: Floats, period: float | None) -> Spread | None:
    own = own[np.isfinite(own)].astype(np.float64)
    if not len(own):
        return None
    if period:
        mean = mean_direction(own, period)[0]
        low, high = mean + np.percentile((own - mean + period / 2) % period - period / 2, [25, 75])
        return Spread(float(low), mean, float(high), "")
    # As np.percentile, whose overhead would add up over the nodes of a large SOM.
    places = _QUARTILES * (len(own) - 1)
    low, median, high = np.interp(places, np.arange(len(own)), np.sort(own)).tolist()
    return Spread(low, median, high, level_of(rank_offset(median, ordered)))
