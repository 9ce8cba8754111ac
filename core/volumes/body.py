"""The body that one or more classes make, as maps of its top, base and thickness."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Mask
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.delivery import deliver
from ..formats.driver import Driver
from ..formats.geotiff import created, measurements
from ..interpret.group_list import read_spans
from ..mesh import Mesh
from ..settings import setting
from ..sources.coordinates import Coordinates
from ..sources.raster_layer import Layer
from ..style.qml import span_qml
from ..style.sidecars import write_qml
from .cell_sizes import footprints, level_volumes
from .ground import DemSettings, ground_map, input_files
from .level_bands import unit_name
from .level_raster import LevelRaster, open_levels

# The label and help of each output
BODY_OUTPUTS = {
    "top": ("Top", "The elevation of the top of the body's highest cell in each column."),
    "base": ("Base", "The elevation of the base of its lowest cell."),
    "thickness": ("Thickness", "The summed thickness of its cells, without any rock between them."),
}


@dataclass(frozen=True, kw_only=True)
class BodySettings(DemSettings):
    classes: str = setting(
        "",
        "Classes",
        'The number of a class, or several that make one body, such as "3, 5" or "3-5".',
        advanced=False,
    )


def map_body(
    levels: Layer,
    outputs: Mapping[str, Path],
    settings: BodySettings,
    dem: Layer | None,
    driver: Driver,
    feedback: Feedback,
) -> float:
    """Write those of `BODY_OUTPUTS` that `outputs` names, and return the volume in km³.

    Only draped levels need the DEM. Without one, their top and base are depths.
    """
    with (
        driver.session(),
        open_levels(levels, driver, feedback) as model,
        deliver(list(outputs.values()), [], input_files(model, dem)) as drafts,
    ):
        chosen = _chosen(settings.classes, len(model.classes))
        numbers = np.flatnonzero(chosen)
        name = ("class " if len(numbers) == 1 else "classes ") + ", ".join(map(str, numbers))
        (top, base, thickness), volume = _measure(model, chosen, feedback.stage(0, 0.9))
        if np.isnan(top).all():
            raise InputError(f'"{model.layer.name}" has no cells of {name}.')
        measure = "Elevation"
        if model.draped and dem is not None:
            ground = ground_map(model, dem, settings, feedback)
            top, base = top + ground, base + ground
        elif model.draped:
            measure, top, base = "Depth", 0 - top, 0 - base
            feedback.note("With no DEM, the top and base are depths below the ground.")
        elif dem is not None:
            feedback.note("The model's levels are elevations already, so the DEM is not needed.")
        unit = unit_name(model.unit)
        maps = {
            "top": (top, f"{measure} of the top"),
            "base": (base, f"{measure} of the base"),
            "thickness": (thickness, "Thickness"),
        }
        for key, path in outputs.items():
            values, title = maps[key]
            layout = measurements(model.grid, [f"{title} of {name} ({unit})"])
            with created(drafts[path], layout, driver, threads=0) as file:
                file.write(1, model.grid.window, values.astype(np.float32))
            write_qml(drafts[path], span_qml(values, unit))
        feedback.advance(1)
    feedback.note(
        f"The body of {name} holds {volume:,.6g} km³, and is up to "
        f"{np.nanmax(thickness):,.6g} {unit} thick."
    )
    return volume


def _chosen(text: str, count: int) -> Mask:
    """By class number, so that the first entry is for no class."""
    chosen = np.zeros(count + 1, bool)
    for first, last in map(sorted, read_spans(text.replace(";", ",")) or [(0, 0)]):
        if first < 1 or last > count:
            raise SettingError(
                f'Classes (classes) must be numbers from 1 to {count}, such as "1" or "1, 2", '
                f'not "{text[:80]}".'
            )
        chosen[first : last + 1] = True
    return chosen


def _measure(model: LevelRaster, chosen: Mask, feedback: Feedback) -> tuple[Floats, float]:
    """(3, height, width) of top, base and thickness, NaN where the body is absent; and its km³."""
    shape, widths = model.grid.window.shape, -np.diff(model.levels)
    spans = np.flatnonzero(np.diff(chosen, append=False)).reshape(-1, 2).tolist()
    areas, volumes = _cell_sizes(model)
    # Small integers are many times quicker than lengths, so levels of one size are counted first.
    sizes = np.array([widths, volumes])
    same = np.isclose(sizes[:, 1:], sizes[:, :-1], rtol=1e-9, atol=0).all(axis=0)
    changes = np.append(~same, True)
    from_first, last, alike = np.zeros((3, *shape), np.min_scalar_type(len(widths)))
    thickness, volume = np.zeros(shape), 0.0
    for level, classes in enumerate(model.each_level()):
        feedback.advance(level / len(widths))
        inside = np.zeros(shape, bool)
        for before, end in spans:
            inside |= (classes > before) & (classes <= end)
        np.maximum(last, inside * last.dtype.type(level + 1), out=last)
        from_first += last > 0
        alike += inside
        if changes[level]:
            thickness += alike * widths[level]
            volume += volumes[level] * np.einsum("ij,ij", alike, areas)
            alike[:] = 0
    maps = np.array([model.levels[::-1][from_first], model.levels[last], thickness])
    return np.where(last > 0, maps, np.nan), float(volume)


def _cell_sizes(model: LevelRaster) -> tuple[Floats, Floats]:
    """(height, width) of footprints in m², and each level's km³ per m² of them."""
    grid, driver = model.grid, model.driver
    west, across, _, north, _, down = grid.transform
    rows, columns = np.arange(grid.height + 1.0), np.arange(grid.width + 1.0)
    mesh = Mesh(
        model.levels, north + down * rows, west + across * columns, crs=grid.crs, unit=model.unit
    )
    if grid.crs and not driver.crs_unit(grid.crs).angular:
        row_areas = np.reshape(Coordinates(driver).cell_areas(grid), (-1, 1))
        return np.broadcast_to(1e6 * row_areas, grid.window.shape), level_volumes(mesh, driver)
    return footprints(mesh, driver), level_volumes(mesh, driver)
