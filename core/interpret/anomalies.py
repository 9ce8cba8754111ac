"""The places that fit their class worst, as ranked bodies."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..rasters.patches import find_patches
from ..settings import Settings, setting

SCORES = {
    "excess": "Strength and size: (mean distance − threshold) × area",
    "peak": "Peak distance",
    "mean": "Mean distance",
}


@dataclass(frozen=True, kw_only=True)
class AnomalySearch(Settings):
    """Which cells count as anomalous, and how the anomalies are ranked."""

    top_percent: float = setting(
        1.0,
        "Anomalous cells (top %)",
        "The share of the cells with data, farthest first, that count as anomalous.",
        low=0.0001,
        high=50,
        advanced=False,
    )
    min_cells: int = setting(
        4,
        "Minimum size (cells)",
        "Smaller anomalies are dropped. One or two cells are more often a spike than a body.",
        low=1,
        high=100_000_000,
        advanced=False,
    )
    max_count: int = setting(
        25,
        "Maximum number of anomalies",
        "Only this many are kept, from rank 1.",
        low=1,
        high=100_000,
        advanced=False,
    )
    score: str = setting(
        "excess",
        "Rank by",
        "The default puts a broad, strong body above a narrow spike. Peak and mean distance "
        "take no account of size.",
        choices=SCORES,
    )


@dataclass(frozen=True)
class Anomalies:
    """The ranked anomalies of a map of distances.

    `ranks` is (rows, columns), with 0 outside the anomalies. Item i of the other arrays is for rank
    i + 1, and `peak_cells` holds (row, column). `found` also counts those beyond `max_count`.
    """

    ranks: Integers
    threshold: float
    found: int
    scores: Floats
    peaks: Floats
    means: Floats
    areas: Floats
    cells: Integers
    peak_cells: Integers


def find_anomalies(
    distance: Floats, search: AnomalySearch | None = None, cell_areas: Floats | float = 1.0
) -> Anomalies:
    """Return the ranked bodies of high values in a (rows, columns) map of distances.

    Cells above the threshold that share a side or a corner make one anomaly, so that a narrow
    oblique dyke stays whole. NaN or a mask is no data. `cell_areas` is one area, or one per row.
    """
    search = search or AnomalySearch()
    if distance.ndim != 2:
        raise InputError("A map of distances has rows and columns.")
    if np.ma.isMaskedArray(distance):
        distance = np.where(np.ma.getmaskarray(distance), np.nan, distance)
    threshold = _threshold(distance, search.top_percent)
    above = (distance > threshold) & np.isfinite(distance)
    patches = find_patches(above.view(np.uint8), corners=above)
    # Few cells are anomalous, so they are measured apart from the map.
    count, anomalous = patches.count, np.flatnonzero(above)
    rows, columns = np.divmod(anomalous, distance.shape[1])
    owners, values = patches.at(anomalous), distance[rows, columns]
    weights = np.broadcast_to(cell_areas, len(distance))[rows]
    areas = np.bincount(owners, weights, count + 1)[1:].astype(float)
    means = np.bincount(owners, weights * values, count + 1)[1:] / areas
    cells = np.bincount(owners, minlength=count + 1)[1:]
    highest = np.lexsort((-values, owners))[cells.cumsum() - cells]
    peaks = values[highest].astype(float)
    scores = {"excess": (means - threshold) * areas, "peak": peaks, "mean": means}[search.score]

    large = np.flatnonzero(cells >= search.min_cells)
    kept = large[np.argsort(-scores[large], kind="stable")][: search.max_count]
    rank_of = np.zeros(count + 1, np.int32)
    rank_of[kept + 1] = np.arange(1, len(kept) + 1)
    ranks = replace(patches, owners=rank_of[patches.owners]).numbers
    measures = scores[kept], peaks[kept], means[kept], areas[kept]
    peak_cells = np.column_stack([rows, columns])[highest[kept]]
    return Anomalies(ranks, threshold, len(large), *measures, cells[kept], peak_cells)


def _threshold(distance: Floats, percent: float) -> float:
    """The highest value outside the top cells. Those that tie with it stay outside too."""
    values = distance[np.isfinite(distance)]
    if not values.size:
        raise InputError("The map of distances has no cells with data.")
    index = max(values.size - 1 - math.ceil(values.size * percent / 100 - 1e-9), 0)
    values.partition(index)
    return float(values[index])
