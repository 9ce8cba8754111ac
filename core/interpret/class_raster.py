"""A finished class raster: opening it again, and copying it with new names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError, ModelError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.geotiff import OPACITY, class_layout, create_geotiff
from ..formats.sidecars import aux_xml_path
from ..formats.staging import writing
from ..formats.table import Table
from ..grid import TILE, Grid, Window
from ..limits import MAX_SOM_SIDE
from ..model.classes import Legend, MapClass, former_classes
from ..names import one_line
from ..pipeline.provenance import read_provenance, write_provenance
from ..rasters.coordinates import Coordinates
from ..rasters.layer import OpenLayer
from ..style.aux_xml import (
    band_statistics,
    read_attributes,
    read_edited_classes,
    read_fading,
    write_class_style,
)
from ..style.qml import classes_qml
from ..volumes.levels import LevelRaster, find_levels, level_layout, levels_qml, read_level_bands


@dataclass(frozen=True)
class ClassRaster:
    """An open raster of class numbers, with what is known of its classes.

    `classes[i]` describes value i + 1, with medians in the order of `layers`. A raster from other
    software has no layers, and classes called "class 1" and so on. If it is 3D, `solid` has its
    levels.
    """

    layer: OpenLayer
    layers: tuple[str, ...]
    classes: tuple[MapClass, ...]
    solid: LevelRaster | None = None

    @property
    def grid(self) -> Grid:
        """The raster's grid."""
        return self.layer.grid

    def places(self) -> list[Window]:
        """Return windows that cover the raster, each small enough to read at once."""
        return list(self.grid.window.split(TILE, 16 * TILE))

    def read(self, window: Window) -> Integers:
        """Return (rows, columns) of classes, with 0 for none. In 3D, the top rock cells'."""
        if self.solid:
            return self.solid.top(window)[0].astype(np.uint16)
        values = np.empty((1, *window.shape), self.layer.dtype)
        self.layer.read([1], window, values)
        np.copyto(values, 0, where=np.isnan(values))
        with np.errstate(invalid="ignore"):
            classes = values[0].astype(np.uint16)
        if (classes != values).any() or classes.max() > MAX_SOM_SIDE**2:
            raise InputError(
                f'"{self.layer.name}" is not a map of classes, whose first band holds whole '
                f"numbers from 1 to {MAX_SOM_SIDE**2:,}."
            )
        return classes

    def at(self, points: Floats, crs: str, driver: Driver, feedback: Feedback) -> Integers:
        """Return the class under each of (2, n) eastings and northings, or 0 for none."""
        column, row = np.floor(Coordinates(driver).on_grid(points, crs, self.grid))
        classes = np.zeros(len(row), np.intp)
        windows = self.places()
        for done, window in enumerate(windows):
            feedback.advance(done / len(windows))
            down, across = row - window.row, column - window.column
            here = (down >= 0) & (down < window.height) & (across >= 0) & (across < window.width)
            if here.any():
                classes[here] = self.read(window)[down[here].astype(int), across[here].astype(int)]
        return classes


@contextmanager
def open_classes(
    layer: Layer, driver: Driver, feedback: Feedback, allow_3d: bool = False
) -> Iterator[ClassRaster]:
    """Open a class raster, within the driver's session. A 3D one is refused unless `allow_3d`."""
    with closing(OpenLayer(layer, driver, feedback)) as open_layer:
        if allow_3d and (model := find_levels(open_layer, driver)):
            yield ClassRaster(open_layer, model.layers, model.classes, model)
            return
        require_flat(open_layer)
        raster = ClassRaster(open_layer, (), ())
        count = max(int(raster.read(window).max()) for window in raster.places())
        yield ClassRaster(
            open_layer, *read_edited_classes(open_layer.files, count, open_layer.edits)
        )


def require_flat(layer: OpenLayer) -> None:
    """Raise `InputError` for a 3D model, whose band 1 is only its highest level, mostly air."""
    if read_level_bands(layer):
        raise InputError(
            f'"{layer.name}" is a 3D model, and this tool takes a map. Slice it '
            "first, at an elevation or a depth, and give the slice."
        )


def write_renamed(
    raster: ClassRaster, names: Sequence[str], path: Path, driver: Driver, feedback: Feedback
) -> None:
    """Copy a class raster to `path`, with a new name for each class.

    Numbers, colours, fade and medians are kept, and so is a name whose new one is empty.
    """
    classes = tuple(
        map_class.renamed(name) if one_line(name) else map_class
        for map_class, name in zip(raster.classes, names, strict=True)
    )
    if raster.layer.files:
        _copy_model(Path(raster.layer.files[0]), raster.classes, classes, path)
    if raster.solid:
        _copy_levels(replace(raster.solid, classes=classes), path, feedback)
        return
    heading = raster.layer.bands[1].description or "Class"
    layout = class_layout(raster.grid, heading, [map_class.colour for map_class in classes])
    kind, slots = layout.dtype, len(classes) + 1
    row_areas = Coordinates(driver).cell_areas(raster.grid)
    cells, areas = np.zeros(slots, np.int64), np.zeros(slots)
    windows = raster.places()
    second = raster.layer.second_band
    has_opacity = second is not None and (second.colour == "alpha" or second.description == OPACITY)
    with create_geotiff(path, layout, driver, feedback) as out:
        for done, window in enumerate(windows):
            feedback.advance(done / len(windows))
            values = raster.read(window)
            opacity = raster.layer.read_opacity(window) if has_opacity else 255
            out.write(1, window, values.astype(kind))
            out.write(2, window, ((values > 0) * opacity).astype(kind))
            cells += np.bincount(values.ravel(), minlength=len(cells))
            if isinstance(row_areas, np.ndarray):
                weights = row_areas[window.slices[0]].repeat(window.width)
                areas += np.bincount(values.ravel(), weights, len(areas))
    sizes = (areas if isinstance(row_areas, np.ndarray) else cells * row_areas)[1:]
    known = tuple(sizes.tolist()) if np.isfinite(sizes).all() else ()
    fading = read_fading(raster.layer.files)
    legend = Legend(raster.layers, classes, tuple(cells[1:].tolist()), known, fading=fading)
    summary = _class_summary(raster.layer.files, len(classes)) if raster.layers else None
    write_class_style(path, classes_qml(legend), legend, summary)


def _copy_model(
    original: Path, before: tuple[MapClass, ...], classes: tuple[MapClass, ...], path: Path
) -> None:
    """Save the original's model, if it has one, beside the copy and with the new names."""
    with suppress(ModelError):
        model, provenance = read_provenance(original)
        if len(model.classes) == len(classes):
            former = former_classes(replace(model, classes=before).interpretation, classes)
            with writing(path):
                write_provenance(path, replace(model, classes=classes, former=former), provenance)


def _copy_levels(model: LevelRaster, path: Path, feedback: Feedback) -> None:
    """Volumes were measured on the original mesh, so they come from the attribute table."""
    summary = _class_summary(model.layer.files, len(model.classes))
    if summary is None:
        raise InputError(
            f'The classes of "{model.layer.name}" cannot be renamed, as its .aux.xml file is '
            "missing or damaged. Put it back, or apply the saved model to make the raster again."
        )
    sizes = dict(
        zip((name for name, _ in summary.columns), zip(*summary.rows, strict=True), strict=True)
    )
    cells, volumes = (np.array(sizes.get(name, ()), float) for name in ("Cells", "Volume km3"))
    legend = Legend(
        model.layers,
        model.classes,
        tuple(map(int, cells)),
        volumes=tuple(volumes.tolist()),
        fading=read_fading(model.layer.files),
    )
    bands, window = model.bands, model.grid.window
    values = np.empty((1, *window.shape), np.float32)
    statistics = []
    with create_geotiff(path, level_layout(model.grid, bands), model.driver, feedback) as out:
        for number in model.layer.bands:
            feedback.advance(number / bands.top)
            model.layer.read([number], window, values)
            codes = np.nan_to_num(values[0]).astype(bands.dtype)
            out.write(number, window, codes)
            statistics.append(band_statistics(codes))
    write_class_style(path, levels_qml(bands, legend), legend, summary, statistics)


def _class_summary(files: Sequence[str], classes: int) -> Table | None:
    table = read_attributes(aux_xml_path(files[0]))
    return table if len(table.rows) == classes and ("Cells", float) in table.columns else None
