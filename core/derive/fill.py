"""Extending a grid smoothly into its holes and beyond its edges, so that it can be transformed."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..limits import require_memory

# The weight of slope against curvature, which keeps the surface from overshooting (Smith and
# Wessel, 1990). See test_holes_and_ragged_edges_change_little.
_TENSION = 0.1
# At each scale, the missing cells this near to data are solved for, in at most so many steps.
_REACH = 6
_ITERATIONS = 40
_BYTES_PER_UNKNOWN = 400
# The Laplacian's weights for a cell and its four neighbours
_LAPLACIAN = np.array([-4.0, 1, 1, 1, 1])
# A padded side is one of these times a power of two, which halves evenly and transforms fast.
_COARSEST_SIDES = (8, 9, 10, 12, 15)


def padded_length(length: int) -> int:
    """Return a side with its padding: at least a quarter more, and twice as long if it is short."""
    least = length + max(length // 4, min(length, 512), 16)
    return min(side << ((least - 1) // side).bit_length() for side in _COARSEST_SIDES)


def fill_and_pad(values: Floats, present: Mask) -> Floats:
    """Return a larger, periodic grid with the `present` values unchanged in its top left corner.

    The other cells hold a surface of least curvature. `values` must be 0 where data are missing.
    """
    padding = [(0, padded_length(side) - side) for side in values.shape]
    return _fill(np.pad(values, padding), np.pad(present, padding))


def _fill(values: Floats, present: Mask) -> Floats:
    """Fill in place: interpolate the same grid at half the resolution, then refine near data."""
    if min(values.shape) > max(_COARSEST_SIDES):
        counts = _block_sums(present.view(np.uint8))
        coarse = _fill(_block_sums(values) / np.maximum(counts, 1), counts > 0)
        np.copyto(values, _doubled(_doubled(coarse, 1), 0), where=~present)
    unknown = np.flatnonzero(_near(present) & ~present)
    if len(unknown):
        _minimise_curvature(values, unknown)
    return values


def _block_sums(values: np.ndarray) -> np.ndarray:
    rows = values[::2] + values[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def _doubled(values: Floats, axis: int) -> Floats:
    """Interpolate a periodic grid to twice as many cells along an axis."""
    shape = list(values.shape)
    shape[axis] *= 2
    doubled = np.empty(shape, values.dtype)
    near, far = 0.75 * values, 0.25 * values
    for first, shift in ((0, 1), (1, -1)):
        half = doubled[:, first::2] if axis else doubled[first::2]
        np.add(near, np.roll(far, shift, axis), out=half)
    return doubled


def _near(mask: Mask) -> Mask:
    """Return the cells of a periodic grid that are within `_REACH` of the mask."""
    for axis in (0, 1):
        for shift in (1, 2, _REACH - 3):
            mask = mask | np.roll(mask, shift, axis) | np.roll(mask, -shift, axis)
    return mask


def _stencils(cells: Integers, shape: tuple[int, ...]) -> Integers:
    """Return (cells, 5) flat indices of each cell and its four neighbours on a periodic grid."""
    width, size = shape[1], shape[0] * shape[1]
    column = cells % width
    sideways = [cells - column + (column + step) % width for step in (-1, 1)]
    return np.column_stack([cells, (cells - width) % size, (cells + width) % size, *sideways])


def _minimise_curvature(values: Floats, unknown: Integers) -> None:
    """Adjust the cells at these flat indices, by conjugate gradients."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.linalg import LinearOperator, cg

    count, flat = len(unknown), values.reshape(-1)
    require_memory("filling the holes in the grid", count * _BYTES_PER_UNKNOWN)
    affected, columns = np.unique(_stencils(unknown, values.shape).ravel(), return_inverse=True)
    # How each unknown changes the Laplacian at the affected cells
    effect = csr_matrix((np.tile(_LAPLACIAN, count), columns, np.arange(count + 1) * 5))
    transposed, centres = effect.T, columns[::5]

    def gradient(laplacian: Floats) -> Floats:
        return effect @ laplacian - _TENSION * laplacian[centres]

    system = LinearOperator((count, count), lambda step: gradient(transposed @ step), dtype=float)
    laplacian = flat[_stencils(affected, values.shape)] @ _LAPLACIAN
    flat[unknown] -= cg(system, gradient(laplacian), maxiter=_ITERATIONS, atol=0)[0]
