"""Distances from many cells to a few prototypes, as one matrix product.

‖x − p‖² = −2p·x + ‖x‖² + ‖p‖², which is the product of the row [−2p, 1, ‖p‖²] and the *augmented*
cell [x, ‖x‖², 1].
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .arrays import Floats, Integers

# Keeps float32 rounding from taking a squared distance below zero.
_ROUNDING_MARGIN = 1 + 2.0**-20
# Up to this many prototypes, a row per prototype is the faster layout; beyond, a row per cell.
_FEW_PROTOTYPES = 32
# Not powers of two, which would make the rows of a table compete for the same cache lines.
_CHUNK_VALUES = 500_000
_CHUNK_CELLS = 20_000


def append_norms(features: Floats) -> Floats:
    """Augment (features, cells) with a row of squared norms and one of ones, in float32."""
    augmented = np.empty((len(features) + 2, features.shape[1]), np.float32)
    augmented[:-2] = features
    np.einsum("fc,fc->c", augmented[:-2], augmented[:-2], out=augmented[-2])
    augmented[-1] = 1
    return augmented


def distance_rows(prototypes: Floats, extra: Floats | float = 0.0) -> Floats:
    """Return the rows that take augmented cells to squared distance plus `extra`.

    `prototypes` is (prototypes, features), and the result has two more columns.
    """
    squared = np.square(prototypes).sum(axis=1)
    columns = [
        -2 * prototypes,
        np.full(len(prototypes), _ROUNDING_MARGIN),
        _ROUNDING_MARGIN * squared + extra,
    ]
    return np.column_stack(columns).astype(np.float32)


def costs(rows: Floats, augmented: Floats) -> Floats:
    """Return (prototypes, cells): the cost of giving each cell to each prototype."""
    return rows @ augmented if len(rows) <= _FEW_PROTOTYPES else (augmented.T @ rows.T).T


def argmin_rows(table: Floats) -> Integers:
    """Return the row of least cost in each column. Ties go to the first."""
    if len(table) > _FEW_PROTOTYPES:
        return table.argmin(axis=0)
    # Several times faster than argmin down short columns.
    countdown = np.arange(len(table), dtype=np.uint8)[::-1, None]
    hits = (table == table.min(axis=0)).view(np.uint8)
    return (len(table) - 1) - (hits * countdown).max(axis=0).astype(np.intp)


def chunks(cells: int, rows: int) -> Iterator[slice]:
    """Return slices of cells short enough for a table of `rows` rows to stay in cache."""
    step = max(64, min(_CHUNK_CELLS, _CHUNK_VALUES // rows))
    return (slice(start, start + step) for start in range(0, cells, step))


def nearest(prototypes: Floats, augmented: Floats) -> Integers:
    """Return the index of each augmented cell's nearest prototype."""
    rows = distance_rows(prototypes)
    runs = chunks(augmented.shape[1], len(rows))
    return np.concatenate([argmin_rows(costs(rows, augmented[:, run])) for run in runs])


def squared_distances(prototypes: Floats, features: Floats, winners: Integers) -> Floats:
    """Return each cell's squared distance to its own prototype, free of the product's rounding."""
    offsets = features - prototypes.T.astype(np.float32).take(winners, axis=1)
    return np.einsum("fc,fc->c", offsets, offsets)


def group_sums(values: Floats, winners: Integers, count: int) -> Floats:
    """Return (count, rows of `values`): the sum over the cells that each prototype won."""
    return np.column_stack([np.bincount(winners, row, count) for row in values])


def group_members(winners: Integers, count: int) -> list[Integers]:
    """Return the indices of the cells that each prototype won, in their original order."""
    order = np.argsort(winners.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(winners, minlength=count))[:-1])
