"""The verb that derives grids from rasters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.derive.run import DeriveSettings, derive_grids
from ..core.errors import SettingError
from ..core.rasters.source import RasterDataset
from .common import File, new_run, read_outputs
from .rasters import KIND, Rasters, raster_dataset
from .signatures import verb


@verb(*KIND.read_options)
def derive(
    layers: Rasters,
    filters: str | Sequence[str],
    output: File | None = None,
    *,
    inclination: float | None = None,
    declination: float | None = None,
    spacing: float | tuple[float, float] | None = None,
    **options: Any,
) -> dict[str, Floats] | tuple[str, ...]:
    """Filter grids, and return them by name. With `output`, write them and return the names.

    `layers` are as in `kmeans`. `filters` is text such as "rtp, rtp then vd, up 200", or a list of
    such lines. `rtp` needs the `inclination` and `declination`, in degrees. Arrays have north at
    the top, and `spacing` is the size of their cells in metres: one number, or width and height.

    >>> derive({"Th": np.array([[8.0, 9.0]]), "K": np.array([[2.0, 3.0]])}, "Th/K")
    {'Th/K': array([[4., 3.]])}
    """
    dataset = raster_dataset(layers, options)
    text = filters if isinstance(filters, str) else "\n".join(filters)
    settings = DeriveSettings(text, inclination, declination, _read_spacing(spacing, dataset))
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        names, grids = derive_grids(dataset, settings, run)
    return names if output else dict(zip(names, grids, strict=True))


def _read_spacing(spacing: Any, dataset: RasterDataset) -> tuple[float, float] | None:
    arrays = not any(isinstance(layer.source, str) for layer in dataset.layers)
    if arrays and dataset.alignment.cell_size:
        raise SettingError("Give the size of an array's cells as spacing, and not as cell_size.")
    if spacing is None:
        return None
    if not arrays:
        raise SettingError("spacing is for arrays. A file's cells have their own size.")
    sides = np.ravel(spacing)
    numeric = sides.dtype.kind in "iuf" and sides.size in (1, 2)
    if not (numeric and np.isfinite(sides).all() and sides.min() > 0):
        raise SettingError(f"spacing must be one or two positive numbers, not {spacing!r}.")
    return float(sides[0]), float(sides[-1])
