"""A result as the API returns it. Each package that it can be handed to is imported on use."""

from __future__ import annotations

import base64
import html
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import SettingError, import_extra, import_table_package
from ..core.feedback import SILENT
from ..core.formats.driver import load_driver
from ..core.model.classes import hex_colour
from ..core.model.measures import MEASURES
from ..core.pipeline import dataset as core
from ..core.wording import percent
from . import plotting
from .common import DRIVER, Keywords, is_frame, read_paths
from .labelled import is_labelled
from .model import Model, as_model
from .placement import Placement
from .written import WrittenRaster

if TYPE_CHECKING:
    import pandas
    import xarray
    from matplotlib.axes import Axes

    from ..core.tables.records import Records

# The classes that the repr lists
_MOST_LISTED = 12


@dataclass(frozen=True, repr=False)
class Result(core.Result):
    """The classes of a map, a 3D grid or a table, with the `model`, `legend` and `summary`.

    `classes` counts from 1, with 0 for none, and `opacity` runs from 0 to 255. The measures are
    `silhouette`, `distance`, `probabilities`, `entropy`, `margin`, `confidence`, `novelty` and
    `characters`; one that the method does not give is None.

    These are plain arrays, which start at the top
    north-west corner whatever the input's order. Those of a map that was written to a file are
    None. `summary.to_frame()` is the class table. In Jupyter, a result shows as a picture and a
    table.
    """

    model: Model
    _driver: str = DRIVER.default
    _written: Sequence[WrittenRaster] = ()
    # A table's columns as they were read, those that the model uses, and their DataFrame
    _records: Records | None = None
    _fields: Sequence[str] = ()
    _frame: Any = None

    def to_xarray(self) -> xarray.Dataset:
        """Return `classes`, `opacity` and the measures as a dataset, with coordinates and CRS.

        Where its cells are those of a labelled input, it has that input's coordinates, so the two
        can be joined. A result that was written to files is read back, and has the measures that
        were written. A table gives a dataset along its index.
        """
        arrays = self._all_arrays()
        if self._records is None:
            dataset = self._placement().dataset(arrays)
        else:
            index = self._own_frame().index
            side = "row" if index.name is None else index.name
            levels = index.to_frame(index=False).items()
            # An index of several levels becomes a coordinate for each.
            labels = {
                side if index.nlevels == 1 else str(name): (side, level.to_numpy())
                for name, level in levels
            }
            dataset = import_extra("xarray").Dataset(
                {name: (("cluster", side)[-a.ndim :], a) for name, a in arrays.items()},
                labels,
            )
        numbers = np.arange(1, len(self.legend.classes) + 1, dtype=arrays["classes"].dtype)
        names = [re.sub(r"[^\w.+-]+", "_", item.character) for item in self.legend.classes]
        dataset["classes"].attrs.update(
            long_name="Class", _FillValue=0, flag_values=numbers, flag_meanings=" ".join(names)
        )
        dataset["opacity"].attrs["long_name"] = "Opacity"
        for name in arrays.keys() & MEASURES.keys():
            dataset[name].attrs["long_name"] = MEASURES[name].label
        return dataset.assign_coords(cluster=numbers) if "cluster" in dataset.dims else dataset

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with the columns that `kmeanstable` writes, such as `cluster`.

        A table comes back as a copy with those added, and keeps its index and any geometry. A map
        or a 3D grid gives a row for each classified cell, with its coordinates. As in the files,
        `opacity` is in percent here.
        """
        from ..core.tables.source import added_columns
        from .frames import with_columns

        if self._records is not None:
            return with_columns(self._own_frame(), added_columns(self))
        arrays = self._all_arrays()
        cells = np.nonzero(arrays["classes"])
        rows = replace(self, arrays={name: a[(..., *cells)] for name, a in arrays.items()})
        frame = import_table_package("pandas").DataFrame(self._placement().columns(cells))
        return with_columns(frame, added_columns(rows))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        level: int | None = None,
        fields: Sequence[str] = (),
        fade: bool = True,
        legend: bool = True,
    ) -> Axes:
        """Draw the classes with matplotlib, in the map's coordinates, and return the axes.

        Doubtful cells `fade`, and the `legend` lists up to 24 classes. A larger SOM has its lattice
        as a key. A 3D grid shows one `level`, counted from 0 at the top, and by default the middle
        one. A table with geometries is drawn as a map. Any other is plotted by two `fields`, by
        default the first two of the model.
        """
        if level is not None and self.mesh is None:
            raise SettingError("level is for the result of a 3D grid.")
        if fields and (self._records is None or len(fields) != 2):
            raise SettingError("fields are the names of two fields of a table.")
        cells = self._drawn_level(level) if self.mesh else self._drawn_cells()
        arrays = self.arrays or dict(zip(("classes", "opacity"), self.overview, strict=True))
        opacity = arrays["opacity"][cells] if fade else 255
        colours = plotting.cell_colours(self.legend, arrays["classes"][cells], opacity)
        if ax is None:
            ax = import_extra("matplotlib.pyplot").subplots(**plotting.FIGURE)[1]
        if self._records is not None:
            self._draw_table(ax, colours, self._records, fields)
        elif self.mesh:
            plotting.draw_level(ax, colours, self._placement(), cells)
        else:
            plotting.draw_map(ax, colours, self._placement())
        if legend and len(self.legend.classes) > plotting.MOST_IN_LEGEND:
            plotting.draw_lattice(ax, self.legend, self.model)
        elif legend:
            fading = fade and self.model.certainty
            plotting.draw_legend(ax, self.legend, self.model.heading if fading else "Class")
        return ax

    def file(self, output: str = "output") -> Path:
        """Return the path of the map or table that the run wrote, or of a map's measure by name."""
        for raster in self._written:
            if raster.name == output:
                return raster.unchanged_path()
        kind, ending = ("map", "tif") if self._records is None else ("table", "csv")
        raise SettingError(
            f'This needs a {kind} on disk. Make the result with {output}="{output}.{ending}", or '
            "give the path of such a file."
        )

    def __repr__(self) -> str:
        labels = self.legend.labels()
        more = [f"and {len(labels) - _MOST_LISTED} more"] * (len(labels) > _MOST_LISTED)
        return "\n  ".join([f"<Result: {self._title()}>", *labels[:_MOST_LISTED], *more])

    def _repr_html_(self) -> str:
        """Return what Jupyter shows: a picture, if there is matplotlib, and the classes."""
        layers = "".join(f"<th>{html.escape(name)}</th>" for name in self.model.labels)
        rows = [
            f'<tr><td style="background:{hex_colour(item.colour)}"></td><td>{number}</td>'
            f'<td style="text-align:left">{html.escape(item.character)}</td>'
            f"<td>{html.escape(percent(share))}</td>"
            + "".join("<td></td>" if m is None else f"<td>{m:.5g}</td>" for m in item.medians)
            + "</tr>"
            for number, (item, share) in enumerate(
                zip(self.legend.classes, self.legend.shares, strict=True), 1
            )
        ]
        return (
            f"<p>{html.escape(self._title())}. The table gives medians.</p>"
            + (self._picture() if find_spec("matplotlib") else "")
            + '<div style="max-height:30em;overflow:auto"><table>'
            + f"<tr><th></th><th>Class</th><th>Character</th><th>Share</th>{layers}</tr>"
            + f"{''.join(rows)}</table></div>"
        )

    def _picture(self) -> str:
        # Not by pyplot, which would show the figure a second time.
        figure = import_extra("matplotlib.figure").Figure(figsize=(5.5, 4.5), layout="constrained")
        self.plot(figure.subplots(), legend=False)
        figure.savefig(png := io.BytesIO(), format="png", dpi=100, bbox_inches="tight")
        data = base64.b64encode(png.getvalue()).decode()
        return f'<img alt="The classes" src="data:image/png;base64,{data}">'

    def _title(self) -> str:
        if self.grid:
            size = f"{self.grid.width} × {self.grid.height} cells"
        else:
            size = str(self.mesh or f"{len(self.arrays['classes']):,} rows")
        return f"{self.model.method}, {len(self.legend.classes)} classes on {size}"

    def _all_arrays(self) -> Mapping[str, NDArray[Any]]:
        if self.arrays:
            return self.arrays
        driver = load_driver(self._driver)
        return {name: a for raster in self._written for name, a in raster.read(driver).items()}

    def _placement(self) -> Placement:
        driver = load_driver(self._driver)
        if self.grid:
            return Placement.of_grid(self.grid, self.axes, driver)
        if self.mesh:
            return Placement.of_mesh(self.mesh, self.axes, driver)
        raise SettingError("This result has no grid.")

    def _own_frame(self) -> pandas.DataFrame:
        from .frames import records_frame

        if self._frame is None and self._records is not None:
            return records_frame(self._records, self._fields)
        return self._frame

    def _drawn_level(self, level: int | None) -> Any:
        used = self.arrays["classes"].any(axis=(1, 2))
        if level is None:
            return int(np.flatnonzero(used)[used.sum() // 2])
        if not 0 <= level < len(used):
            raise SettingError(f"level must be from 0 to {len(used) - 1}, not {level}.")
        return level

    def _drawn_cells(self) -> Any:
        """Return the index of a table's rows, or of a map's cells once it is thinned."""
        if not (self.grid and self.arrays):
            return ...
        step = math.ceil(max(self.grid.window.shape) / plotting.MOST_DRAWN)
        return np.s_[::step, ::step]

    def _draw_table(
        self, ax: Axes, colours: NDArray[np.uint8], records: Records, names: Sequence[str]
    ) -> None:
        from ..core.tables.records import field_values

        if not names and getattr(self._frame, "active_geometry_name", None):
            plotting.draw_geometries(ax, colours, self._frame.geometry)
        else:
            names = names or self._fields[:2]
            values = field_values(records, names, SILENT)
            plotting.draw_samples(ax, colours, dict(zip(names, values, strict=True)))


def as_result(result: core.Result, data: Any, dataset: core.Dataset, options: Keywords) -> Result:
    """Return core's result as the API's, given the verb's inputs. The run must have ended."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    values["model"] = as_model(result.model)
    records = getattr(dataset, "records", None)
    if records is not None and is_labelled(data):
        data = data.to_dataframe()
    paths = read_paths(options, ["output", *MEASURES]) if result.grid else {}
    if records is not None:
        paths = read_paths(options, ["output"])
    return Result(
        **values,
        _driver=options.get("driver", DRIVER.default),
        _written=[WrittenRaster.at(name, path) for name, path in paths.items()],
        _records=records,
        _fields=(options.get("by_order") and getattr(dataset, "fields", ())) or result.model.layers,
        # A copy, so that sorting the user's table later cannot misplace the classes
        _frame=data.copy() if is_frame(data) else None,
    )
