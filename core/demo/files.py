"""The demo survey as files, written with QGIS's GDAL."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..formats.driver import Layout, load_driver
from ..grid import Grid
from .survey import generate_survey


def write_survey(folder: Path) -> list[Path]:
    """One GeoTIFF per layer, and truth.tif with the units that they were made from."""
    survey = generate_survey()
    height, width = survey.truth.shape
    grid = Grid(height, width, survey.transform, survey.crs)
    folder.mkdir(parents=True, exist_ok=True)
    write_grid(folder / "truth.tif", grid, survey.truth, nodata=0)
    for name, values in survey.layers.items():
        write_grid(folder / f"{name}.tif", grid, values)
    return [folder / f"{name}.tif" for name in survey.layers]


def write_grid(path: Path, grid: Grid, values: NDArray[Any], nodata: float = float("nan")) -> None:
    layout = Layout(grid, values.dtype.name, (path.stem,), nodata, {})
    with closing(load_driver("gdal").create_raster(path, layout)) as writer:
        writer.write(1, grid.window, values)
