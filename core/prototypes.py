"""Distances from many cells to a few prototypes, as one matrix product.

‖x − p‖² = −2p·x + ‖x‖² + ‖p‖², which is the product of the row [−2p, 1, ‖p‖²] and the *lifted*
cell [x, ‖x‖², 1].
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .arrays import Floats, Integers

# Keeps float32 rounding from taking a squared distance below zero.
_MARGIN = 1 + 2.0**-20
# Up to this many prototypes, a row per prototype is the faster layout; beyond, a row per cell.
_FEW = 32
# Not powers of two, which would make the rows of a table compete for the same cache lines.
_CHUNK_VALUES = 500_000
_CHUNK_CELLS = 20_000


def append_norms(features: Floats) -> Floats:
    """(features, cells) → (features + 2, cells) in float32."""
    lifted = np.empty((len(features) + 2, features.shape[1]), np.float32)
    lifted[:-2] = features
    np.einsum("fc,fc->c", lifted[:-2], lifted[:-2], out=lifted[-2])
    lifted[-1] = 1
    return lifted


def distance_rows(prototypes: Floats, extra: Floats | float = 0.0) -> Floats:
    """(prototypes, features) → the rows that give squared distance plus `extra`."""
    squared = np.square(prototypes).sum(axis=1)
    columns = [-2 * prototypes, np.full(len(prototypes), _MARGIN), _MARGIN * squared + extra]
    return np.column_stack(columns).astype(np.float32)


def costs(rows: Floats, lifted: Floats) -> Floats:
    """(prototypes, cells): the cost of giving each cell to each prototype."""
    return rows @ lifted if len(rows) <= _FEW else (lifted.T @ rows.T).T


def argmin_rows(table: Floats) -> Integers:
    """The row of least cost in each column. Ties go to the first."""
    if len(table) > _FEW:
        return table.argmin(axis=0)
    # Several times faster than argmin down short columns.
    countdown = np.arange(len(table), dtype=np.uint8)[::-1, None]
    hits = (table == table.min(axis=0)).view(np.uint8)
    return (len(table) - 1) - (hits * countdown).max(axis=0).astype(np.intp)


def chunks(cells: int, rows: int) -> Iterator[slice]:
    """Runs of cells short enough for a table of `rows` rows to stay in cache."""
    step = max(64, min(_CHUNK_CELLS, _CHUNK_VALUES // rows))
    return (slice(start, start + step) for start in range(0, cells, step))


def nearest(prototypes: Floats, lifted: Floats) -> Integers:
    """The index of each lifted cell's nearest prototype."""
    rows = distance_rows(prototypes)
    runs = chunks(lifted.shape[1], len(rows))
    return np.concatenate([argmin_rows(costs(rows, lifted[:, run])) for run in runs])


def squared_distances(prototypes: Floats, features: Floats, winners: Integers) -> Floats:
    """Each cell's squared distance to its own prototype, free of the product's rounding."""
    offsets = features - prototypes.T.astype(np.float32).take(winners, axis=1)
    return np.einsum("fc,fc->c", offsets, offsets)


def group_sums(values: Floats, winners: Integers, count: int) -> Floats:
    """(count, rows of `values`): the sum over the cells that each prototype won."""
    return np.column_stack([np.bincount(winners, row, count) for row in values])


def group_members(winners: Integers, count: int) -> list[Integers]:
    """The indices of the cells that each prototype won, in their original order."""
    order = np.argsort(winners.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(winners, minlength=count))[:-1])
