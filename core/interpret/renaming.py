"""A styled copy of a class raster, with new names for its classes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, ModelError
from ..feedback import Feedback
from ..formats.delivery import aux_beside, writing
from ..formats.driver import Driver
from ..formats.geotiff import OPACITY, class_layout, created
from ..formats.provenance import read_provenance, write_provenance
from ..formats.text import one_line
from ..sources.class_raster import ClassRaster
from ..sources.coordinates import Coordinates
from ..style.aux_xml import band_statistics, read_attributes
from ..style.legend import Legend, MapClass
from ..style.qml import classes_qml
from ..style.sidecars import write_class_style
from ..table import Table
from ..volumes.level_raster import LevelRaster, level_layout
from ..volumes.level_style import levels_qml


def write_renamed(
    raster: ClassRaster, names: Sequence[str], path: Path, driver: Driver, feedback: Feedback
) -> None:
    """Numbers, colours, fade and medians are kept, and so is a name whose new one is empty."""
    classes = tuple(
        replace(each, character=one_line(name) or each.character)
        for each, name in zip(raster.classes, names, strict=True)
    )
    if raster.layer.files:
        _carry_model(Path(raster.layer.files[0]), classes, path)
    if raster.solid:
        _copy_levels(replace(raster.solid, classes=classes), path, feedback)
        return
    heading = raster.layer.bands[1].description or "Class"
    layout = class_layout(raster.grid, heading, [each.colour for each in classes])
    kind, slots = layout.dtype, len(classes) + 1
    row_areas = Coordinates(driver).cell_areas(raster.grid)
    cells, areas = np.zeros(slots, np.int64), np.zeros(slots)
    places = raster.places()
    second = raster.layer.second_band
    faded = second is not None and (second.colour == "alpha" or second.description == OPACITY)
    with created(path, layout, driver, feedback) as out:
        for done, place in enumerate(places):
            feedback.advance(done / len(places))
            values = raster.read(place)
            opacity = raster.layer.read_opacity(place) if faded else 255
            out.write(1, place, values.astype(kind))
            out.write(2, place, ((values > 0) * opacity).astype(kind))
            cells += np.bincount(values.ravel(), minlength=len(cells))
            if isinstance(row_areas, np.ndarray):
                weights = row_areas[place.slices[0]].repeat(place.width)
                areas += np.bincount(values.ravel(), weights, len(areas))
    sizes = (areas if isinstance(row_areas, np.ndarray) else cells * row_areas)[1:]
    known = tuple(sizes.tolist()) if np.isfinite(sizes).all() else ()
    legend = Legend(raster.layers, classes, tuple(cells[1:].tolist()), known)
    summary = _attributes(raster.layer.files, len(classes)) if raster.layers else None
    write_class_style(path, classes_qml(legend), legend, summary)


def _carry_model(original: Path, classes: tuple[MapClass, ...], path: Path) -> None:
    with suppress(ModelError):
        model, made = read_provenance(original)
        if len(model.classes) == len(classes):
            with writing(path):
                write_provenance(path, replace(model, classes=classes), made)


def _copy_levels(model: LevelRaster, path: Path, feedback: Feedback) -> None:
    """Volumes were measured on the original mesh, so they come from the attribute table."""
    summary = _attributes(model.layer.files, len(model.classes))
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
        model.layers, model.classes, tuple(map(int, cells)), (), tuple(volumes.tolist())
    )
    bands, window = model.bands, model.grid.window
    values = np.empty((1, *window.shape), np.float32)
    statistics = []
    with created(path, level_layout(model.grid, bands), model.driver, feedback) as out:
        for number in model.layer.bands:
            feedback.advance(number / bands.top)
            model.layer.read([number], window, values)
            codes = np.nan_to_num(values[0]).astype(bands.dtype)
            out.write(number, window, codes)
            statistics.append(band_statistics(codes))
    write_class_style(path, levels_qml(bands, legend), legend, summary, statistics)


def _attributes(files: Sequence[str], classes: int) -> Table | None:
    table = read_attributes(aux_beside(files[0]))
    return table if len(table.rows) == classes and ("Cells", float) in table.columns else None
