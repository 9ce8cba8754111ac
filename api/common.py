"""What all verbs share: describing and reading their options."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ..core.errors import SettingError
from ..core.feedback import Feedback
from ..core.formats.driver import Driver, Layer, load_driver
from ..core.formats.vector import Vector, read_vector
from ..core.pipeline.run import MODEL_OUTPUT, REPORT_OUTPUT, SUMMARY_OUTPUT, Outputs, Run
from ..core.settings import Settings
from ..core.threads import ThreadSettings


class Array(Protocol):
    """An array of numpy or xarray."""

    def __array__(self) -> NDArray[Any]: ...


File = str | os.PathLike[str]
Files = File | Sequence[File]
Raster = File | Array
# A verb's keyword arguments
Keywords = Mapping[str, Any]


@dataclass(frozen=True)
class Argument:
    """An argument that is not a setting, such as a file.

    `metavar` to `type` are argparse's. `annotation` and `default` are for Python, and the
    annotation may use only names that this module has.
    """

    name: str
    help: str
    metavar: str | tuple[str, ...] = "FILE"
    required: bool = False
    nargs: int | str | None = None
    type: Callable[[str], Any] = str
    annotation: str = "File | None"
    default: Any = None


# What a verb takes by keyword: one argument, or a whole group of settings
Option = Argument | type[Settings]

DRIVER: Argument = Argument(
    "driver",
    'The library that reads and writes rasters. Inside QGIS, give "gdal".',
    annotation="Literal['rasterio', 'gdal']",
    default="rasterio",
)
MODEL: Argument = Argument("model", MODEL_OUTPUT[1])
SUMMARY: Argument = Argument("summary", f"{SUMMARY_OUTPUT[1]} As CSV.")
REPORT: Argument = Argument("report", REPORT_OUTPUT[1])

# For a verb whose first argument is a finished map
THE_MAP: Argument = Argument("result", "Another name for the first argument.")


def file_arguments(outputs: Mapping[str, tuple[str, str]]) -> list[Argument]:
    """Describe files that are declared as name: (label, help)."""
    return [
        Argument(name, f"{label}, as a file. {help}") for name, (label, help) in outputs.items()
    ]


def crs_argument(help: str, name: str = "crs", metavar: str = "EPSG:N") -> Argument:
    """Describe an option that takes a CRS. In Python, it may be any object that prints as one."""
    return Argument(name, help, metavar, annotation="object")


def new_run(options: Keywords, outputs: Outputs) -> Run:
    """Return a run that writes these outputs, with the options' `feedback` and `threads`."""
    return Run(outputs, read_feedback(options), ThreadSettings.from_mapping(options).threads)


def read_outputs(options: Keywords, names: Collection[str], model: str = "model") -> Outputs:
    """Return the files asked for: any of `names`, the option named `model`, summary and report.

    Without an `output`, the results are kept as arrays.
    """
    paths = read_paths(options, names)
    return Outputs(
        paths,
        model=read_path(options, model),
        summary=read_path(options, "summary"),
        report=read_path(options, "report"),
        keep="output" not in paths,
    )


def read_path(options: Keywords, name: str) -> Path | None:
    """Return an option as a path, or None if it is absent or empty."""
    return Path(options[name]) if options.get(name) else None


def read_paths(options: Keywords, names: Collection[str]) -> dict[str, Path]:
    """Return the paths of those of the named options that were given."""
    return {name: path for name in names if (path := read_path(options, name))}


def read_layer(options: Keywords, name: str) -> Layer | None:
    """Return the raster that an option names, or None."""
    return Layer(os.fspath(options[name])) if options.get(name) else None


def read_crs(options: Keywords) -> str:
    """Return the option `crs` as text, which is empty if there is none."""
    return str(options.get("crs") or "")


def read_driver(options: Keywords) -> Driver:
    """Return the raster library that the option `driver` names: "rasterio" or "gdal"."""
    return load_driver(options.get("driver", DRIVER.default))


def read_shapes(source: Any, options: Keywords) -> Vector:
    """Read a vector file, a GeoDataFrame or GeoJSON-like shapes, as the option `driver` allows."""
    return read_vector(source, in_qgis=options.get("driver") == "gdal")


def read_feedback(options: Keywords) -> Feedback:
    """Return the option `feedback`, or the default one."""
    return options.get("feedback") or Feedback()


def read_extent(options: Keywords) -> tuple[float, float, float, float] | None:
    """Return the option `extent` as (west, south, east, north), or None."""
    extent = options.get("extent")
    if extent is None:
        return None
    if len(extent) != 4 or not (extent[0] < extent[2] and extent[1] < extent[3]):
        raise SettingError(f"The extent must be west, south, east and north, not {extent}.")
    return extent[0], extent[1], extent[2], extent[3]


def is_file(value: object) -> TypeGuard[File]:
    """Return whether something is a path, as opposed to data."""
    return isinstance(value, str | os.PathLike)


def is_frame(value: object) -> bool:
    """Return whether something is a `DataFrame`. Whoever has one has imported pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def read_spacing(spacing: Any, axes: int) -> tuple[float, ...]:
    """Return a cell's size along each axis, from one number or one for each."""
    sides = np.ravel(spacing)
    numeric = sides.dtype.kind in "iuf" and sides.size in (1, axes)
    if not (numeric and np.isfinite(sides).all() and sides.min() > 0):
        most = "two" if axes == 2 else "three"
        raise SettingError(f"spacing must be one or {most} positive numbers, not {spacing!r}.")
    return tuple(map(float, np.broadcast_to(sides, axes)))


def file_list(files: Files) -> list[str]:
    """Return one path, or several, as a list."""
    paths = [files] if isinstance(files, str | os.PathLike) else files
    return [os.fspath(path) for path in paths]
