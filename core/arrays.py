"""Array types, and quantiles. Layers and features are rows, and cells are columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def asinh(scores: Floats) -> Floats:
    """Return the inverse hyperbolic sine of values whose squares do not overflow.

    Without AVX-512, numpy's own is seven times slower. Near 0 this keeps fewer digits.
    """
    sizes = np.abs(scores)
    results = np.square(sizes)
    results += 1
    np.sqrt(results, out=results)
    results += sizes
    return np.copysign(np.log(results, out=results), scores, out=results)


def quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Return (shares, *rows) quantiles of the finite values along the last axis, or NaN if none."""
    finite = np.isfinite(values)
    if not values.shape[-1]:
        return np.full((len(shares), *values.shape[:-1]), np.nan)
    rows = np.sort(values if finite.all() else np.where(finite, values, np.nan))
    places = np.multiply.outer((np.count_nonzero(finite, axis=-1) - 1).clip(0), shares)
    low, high = (
        np.take_along_axis(rows, end(places).astype(np.intp), -1).astype(np.float64)
        for end in (np.floor, np.ceil)
    )
    return np.moveaxis(low + (high - low) * (places % 1), -1, 0)


def group_quantiles(values: Floats, groups: Sequence[Integers], shares: Sequence[float]) -> Floats:
    """Return (shares, layers, groups) quantiles from (layers, cells) and each group's cells."""
    return np.stack(
        [quantiles(values.take(members, axis=1), shares) for members in groups], axis=-1
    )
