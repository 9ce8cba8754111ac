"""Maps from a 3D result: a slice, or the top, base, thickness and surface of a body."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.geotiff import class_layout, create_geotiff, float_layout
from ..formats.output_checks import SURFACE, require_ending
from ..formats.triangles import Surface, material_files, write_surface
from ..grid import Grid
from ..lengths import length_unit_name
from ..mesh import Mesh, cell_at
from ..model.classes import Legend
from ..pipeline.run import Run
from ..rasters.coordinates import Coordinates
from ..rasters.patches import Patches
from ..settings import setting
from ..style.aux_xml import read_fading, write_class_style, write_qml
from ..style.qml import classes_qml, span_qml
from ..volumes.ground import DemSettings, ground_heights, ground_map, input_files
from ..volumes.levels import Faded, LevelRaster, open_levels
from ..volumes.surface import closed_surface
from ..volumes.volume import column_areas, level_volumes
from .group import read_spans

# The label and help of each output
BODY_OUTPUTS = {
    "top": ("Top", "The elevation of the top of the body's highest cell in each column."),
    "base": ("Base", "The elevation of the base of its lowest cell."),
    "thickness": ("Thickness", "The summed thickness of its cells, without any rock between them."),
    "surface": ("Closed surface", "The faces of its cells as triangles, in an .obj or .dxf file."),
}
# A surface is named after this many of its classes at most.
_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class SliceSettings(DemSettings):
    """Where a 3D result is sliced."""

    measure: str = setting(
        "depth",
        "Slice by",
        "A depth follows the ground: the DEM if one is given, or else the top of the model's rock. "
        "An elevation is level.",
        choices={"depth": "Depth below the ground", "elevation": "Elevation"},
        advanced=False,
    )
    at: float = setting(
        0.0,
        "Depth or elevation",
        "In the model's vertical unit, which its band names give. Depth is positive downward. "
        "Elevation is negative below sea level.",
        low=-1e7,
        high=1e7,
        advanced=False,
    )


def slice_model(
    levels: Layer,
    settings: SliceSettings,
    dem: Layer | None,
    driver: Driver,
    run: Run,
) -> Legend:
    """Write the map as a styled class raster on the grid of the raster of `levels`."""
    feedback = run.feedback
    with driver.session(), open_levels(levels, driver, feedback) as model:
        drafts = run.reserve_rasters(input_files(model, dem))
        surface = _at_depth if settings.measure == "depth" else _at_elevation
        classes, opacity = _cut_at(model, surface(model, settings, dem, feedback))
        place = f"at {settings.measure} {settings.at:.10g} {length_unit_name(model.unit)}"
        if not classes.any():
            text = f'"{model.layer.name}" has no rock {place}. Its levels span {model.bands.span}.'
            if settings.measure == "depth" and settings.at < 0:
                text += " Depth is positive downward."
            raise InputError(text)
        legend = Cut(model.grid, classes, opacity, place).write(drafts["output"], model)
        feedback.advance(1)
    for line in (f"Classes {place}:", *legend.summary()):
        feedback.note(line)
    return legend


def _cut_at(model: LevelRaster, elevations: Floats) -> Faded:
    """Return class and opacity at `elevations`, which is a map or one value for all of it."""
    if not elevations.ndim and (level := int(cell_at(model.levels, elevations))) >= 0:
        return model.read(level)
    columns = np.arange(model.grid.height * model.grid.width).reshape(model.grid.window.shape)
    return model.read_at(columns, elevations)


def _at_depth(
    model: LevelRaster, settings: SliceSettings, dem: Layer | None, feedback: Feedback
) -> Floats:
    """Where each column is cut, on the model's vertical axis."""
    if model.draped:
        if dem is not None:
            feedback.note("The model's levels are depths already, so the DEM is not needed.")
        return np.array(-settings.at)
    tops = model.top_elevations()
    if dem is None:
        feedback.note("With no DEM, depth is measured from the top rock cell of each column.")
        return tops - settings.at
    elevations = ground_map(model, dem, settings, feedback) - settings.at
    # The mesh follows the ground in steps, so just below the ground there may still be a cell of
    # air. That would riddle a shallow map with holes.
    above = np.maximum(cell_at(model.levels, tops) - 1, 0)
    in_step = (elevations > tops) & (elevations < tops - np.diff(model.levels)[above])
    return np.where(in_step & (settings.at >= 0), tops, elevations)


def _at_elevation(
    model: LevelRaster, settings: SliceSettings, dem: Layer | None, feedback: Feedback
) -> Floats:
    """Return where each column is cut, on the model's vertical axis, or NaN above the ground."""
    if dem is None:
        if model.draped:
            raise InputError(
                f'The levels of "{model.layer.name}" are depths below the ground. Give a DEM to '
                "slice it at an elevation, or slice it by depth."
            )
        return np.array(settings.at)
    ground = ground_map(model, dem, settings, feedback)
    if model.draped:
        return settings.at - ground
    return np.where(settings.at > ground, np.nan, settings.at)


@dataclass(frozen=True)
class Cut:
    """A slice or a section through a 3D result.

    `classes` and `opacity` have the grid's shape. `place` says where the model was cut.
    """

    grid: Grid
    classes: Integers
    opacity: Integers
    place: str

    def write(self, path: Path, model: LevelRaster) -> Legend:
        """Write it as a styled class raster, and return its legend.

        Classes keep the model's numbers and colours, and their shares are those within the cut.
        """
        colours = [map_class.colour for map_class in model.classes]
        layout = class_layout(self.grid, f"{model.bands.heading}, {self.place}", colours)
        with create_geotiff(path, layout, model.driver, threads=0) as file:
            for band, values in enumerate((self.classes, self.opacity), 1):
                file.write(band, self.grid.window, values.astype(layout.dtype, copy=False))
        legend = self._legend(model)
        write_class_style(path, classes_qml(legend), legend)
        return legend

    def _legend(self, model: LevelRaster) -> Legend:
        count = len(model.classes)
        cell_areas = Coordinates(model.driver).cell_areas(self.grid)
        patches = replace(Patches.from_numbers(self.classes), count=count)
        cells = patches.areas()[:count].astype(int).tolist()
        areas = replace(patches, cell_areas=cell_areas).areas()[:count].tolist()
        known = tuple(areas) if self.grid.crs else ()
        fading = read_fading(model.layer.files)
        return Legend(model.layers, model.classes, tuple(cells), known, fading=fading)


@dataclass(frozen=True, kw_only=True)
class BodySettings(DemSettings):
    """Which classes make up the body."""

    classes: str = setting(
        "",
        "Classes",
        'The number of a class, or several that make one body, such as "3, 5" or "3-5".',
        advanced=False,
    )


def map_body(
    levels: Layer,
    settings: BodySettings,
    dem: Layer | None,
    driver: Driver,
    run: Run,
) -> float:
    """Write those of `BODY_OUTPUTS` that the run asks for, and return the volume in km³.

    Only draped levels need the DEM. Without one, their top and base are depths.
    """
    feedback = run.feedback
    with driver.session(), open_levels(levels, driver, feedback) as model:
        run.protect(input_files(model, dem))
        rasters = dict(run.outputs.paths)
        if surface := rasters.pop("surface", None):
            require_ending(surface, SURFACE)
            run.staging.reserve(surface, material_files)
        drafts = {key: run.staging.reserve_raster(path) for key, path in rasters.items()}
        chosen = _class_mask(settings.classes, len(model.classes))
        numbers = np.flatnonzero(chosen)
        name = ("class " if len(numbers) == 1 else "classes ") + ", ".join(map(str, numbers))
        (top, base, thickness), volume = _measure_body(model, chosen, feedback.stage(0, 0.9))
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
        unit = length_unit_name(model.unit)
        maps = {
            "top": (top, f"{measure} of the top"),
            "base": (base, f"{measure} of the base"),
            "thickness": (thickness, "Thickness"),
        }
        for key, draft in drafts.items():
            values, title = maps[key]
            layout = float_layout(model.grid, [f"{title} of {name} ({unit})"])
            with create_geotiff(draft, layout, driver, threads=0) as file:
                file.write(1, model.grid.window, values.astype(np.float32))
            write_qml(draft, span_qml(values, unit))
        if surface:
            closed = _body_surface(model, chosen, settings, dem, feedback)
            run.write(surface, lambda draft: write_surface(draft, closed, feedback))
        feedback.advance(1)
    feedback.note(
        f"The body of {name} holds {volume:,.6g} km³, and is up to "
        f"{np.nanmax(thickness):,.6g} {unit} thick."
    )
    return volume


def _body_surface(
    model: LevelRaster, chosen: Mask, settings: DemSettings, dem: Layer | None, feedback: Feedback
) -> Surface:
    """Return triangles that face outward, with the classes' names and the first one's colour."""
    body = np.empty((model.bands.count, *model.grid.window.shape), bool)
    for inside, classes in zip(body, model.iter_levels(), strict=True):
        feedback.check()
        inside[:] = chosen.take(classes, mode="clip")
    vertices, triangles = closed_surface(body)
    levels, rows, columns = vertices.T
    west, across, _, north, _, down = model.grid.transform
    plan = np.array([west + across * columns, north + down * rows])
    heights = np.interp(levels, np.arange(len(model.levels)), model.levels)
    if model.draped and dem is not None:
        heights += ground_heights(model, dem, settings, plan, feedback.quiet())
        if np.isnan(heights).any():
            raise InputError("The DEM does not cover all of the body, so its surface cannot close.")
    numbers = np.flatnonzero(chosen)
    name = " ".join(f"{n} {model.classes[n - 1].character}" for n in numbers[:_MOST_NAMED])
    colour = model.classes[numbers[0] - 1].colour
    # Down, south and east are left-handed axes.
    return Surface(name, colour, np.column_stack([*plan, heights]), triangles[:, ::-1])


def _class_mask(text: str, count: int) -> Mask:
    """Return a mask by class number, whose first entry is for no class."""
    chosen = np.zeros(count + 1, bool)
    for first, last in map(sorted, read_spans(text.replace(";", ",")) or [(0, 0)]):
        if first < 1 or last > count:
            raise SettingError(
                f'Classes (classes) must be numbers from 1 to {count}, such as "1" or "1, 2", '
                f'not "{text[:80]}".'
            )
        chosen[first : last + 1] = True
    return chosen


def _measure_body(model: LevelRaster, chosen: Mask, feedback: Feedback) -> tuple[Floats, float]:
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
    for level, classes in enumerate(model.iter_levels()):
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
    return column_areas(mesh, driver), level_volumes(mesh, driver)
