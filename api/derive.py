"""The verb that derives grids from rasters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.derive.run import DeriveSettings, derive_grids
from ..core.errors import SettingError
from ..core.rasters.source import RasterDataset
from .common import File, new_run, read_outputs, read_spacing
from .labelled import is_labelled
from .rasters import KIND, Rasters, is_placed, like_input, raster_dataset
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
) -> dict[str, Any] | tuple[str, ...]:
    """Filter grids, and return them by name. With `output`, write them and return the names.

    `layers` are as in `kmeans`. `filters` is text such as "rtp, rtp then vd, up 200", or a list of
    such lines. `rtp` needs the `inclination` and `declination`, in degrees. Plain arrays have
    north at the top, and `spacing` is the size of their cells in metres: one number, or width and
    height. From xarray, each grid is a `DataArray` with coordinates and any `units`.

    >>> derive({"Th": np.array([[8.0, 9.0]]), "K": np.array([[2.0, 3.0]])}, "Th/K")
    {'Th/K': array([[4., 3.]])}
    """
    dataset = raster_dataset(layers, options)
    text = filters if isinstance(filters, str) else "\n".join(filters)
    settings = DeriveSettings(text, inclination, declination, _read_spacing(spacing, dataset))
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        units, grids, grid = derive_grids(dataset, settings, run)
    if output:
        return tuple(units)
    derived = like_input(dict(zip(units, grids, strict=True)), grid, dataset)
    for name, array in derived.items():
        if units[name] and is_labelled(array):
            array.attrs["units"] = units[name]
    return derived


def _read_spacing(spacing: Any, dataset: RasterDataset) -> tuple[float, float] | None:
    arrays = not any(isinstance(layer.source, str) or is_placed(layer) for layer in dataset.layers)
    if arrays and dataset.alignment.cell_size:
        raise SettingError("Give the size of an array's cells as spacing, and not as cell_size.")
    if spacing is None:
        return None
    if not arrays:
        raise SettingError(
            "spacing is for arrays without coordinates. Other cells have their own size."
        )
    width, height = read_spacing(spacing, 2)
    return width, height
