"""Results on a NetCDF model's own dimensions, in the classic format, which every program reads."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...mesh import Vertical
from ..delivery import writing
from ..driver import Variable
from .netcdf_axes import Axis
from .stored_order import StoredOrder

_DESCRIPTIVE = ("units", "axis", "standard_name", "long_name", "calendar")


@dataclass(frozen=True)
class NetcdfNative:
    """`model` is a property that was read, `mapping` its grid mapping; `axes` begin with Z."""

    model: Variable
    order: StoredOrder
    axes: Sequence[Axis]
    vertical: Vertical
    mapping: Variable | None
    crs: str
    suffix: str = ".nc"

    def companions(self, path: Path) -> list[Path]:
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        from scipy.io import netcdf_file

        stored = self.order.to_file(values).reshape(self.model.shape)
        stored = stored.astype(np.int16 if values.dtype.kind == "u" else np.float32, copy=False)
        attributes: dict[str, Any] = {"long_name": name}
        if values.dtype.kind == "u":
            classes = np.arange(1, max(int(values.max()), 1) + 1, dtype=np.int16)
            attributes["_FillValue"] = np.int16(0)
            attributes["flag_values"] = classes
            attributes["flag_meanings"] = " ".join(f"class_{number}" for number in classes)
        else:
            attributes["_FillValue"] = np.float32(np.nan)
        with writing(path), netcdf_file(path, "w", version=2) as file:
            file.Conventions = "CF-1.8"
            for axis in self.axes:
                self._add_axis(file, axis)
            if self.mapping:
                attributes["grid_mapping"] = "crs"
                wkt = {"crs_wkt": self.crs} if "[" in self.crs else {}
                _add(file, "crs", (), np.zeros((), np.int32), {**self.mapping.attributes, **wkt})
            word = re.sub(r"\W+", "_", name, flags=re.ASCII) or "values"
            while word in file.variables or word in self.model.dimensions:
                word += "_"
            _add(file, word, self.model.dimensions, stored, attributes)

    def _add_axis(self, file: Any, axis: Axis) -> None:
        dimensions = axis.variable.dimensions
        attributes = {k: v for k, v in axis.variable.attributes.items() if k in _DESCRIPTIVE}
        if axis is self.axes[0]:
            attributes["positive"] = "up" if self.vertical == "elevation" else "down"
            if self.vertical == "draped":
                attributes["long_name"] = "depth below the ground"
        if axis.bounds is not None:
            attributes["bounds"] = linked = str(axis.variable.attributes["bounds"])
            _add(file, linked, (*dimensions, "bounds_ends"), axis.bounds, {})
        _add(file, axis.name, dimensions, axis.nodes, attributes)


def _add(
    file: Any,
    name: str,
    dimensions: Sequence[str],
    values: NDArray[Any],
    attributes: Mapping[str, Any],
) -> None:
    sides = [_utf8(dimension) for dimension in dimensions]
    for side, size in zip(sides, values.shape, strict=True):
        if side not in file.dimensions:
            file.createDimension(side, size)
    variable = file.createVariable(_utf8(name), values.dtype, sides)
    variable.data[...] = values
    for key, value in attributes.items():
        if isinstance(value, str):
            value = value.encode(errors="replace")
        elif isinstance(value, tuple):
            value = np.array(value, np.float64)
        if name != "crs" or not (key.startswith("_") or hasattr(variable, key)):
            setattr(variable, _utf8(key), value)


def _utf8(name: str) -> str:
    """scipy writes names as Latin-1, where the format wants UTF-8."""
    return name.encode(errors="replace").decode("latin-1")
