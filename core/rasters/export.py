"""Input layers written out as GeoTIFFs: a prepared stack, or an imported Geosoft grid."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..cells import SampleSettings, draw_sample
from ..errors import InputError, SettingError
from ..features.recipe import Recipe, TransformSettings
from ..features.scaling import SCALINGS, fit_scaling
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError, RasterLayout, RasterWriter, float_type
from ..formats.geosoft import GeosoftReader, is_geosoft
from ..formats.geotiff import create_geotiff, float_layout
from ..formats.grids.archive import GridFile
from ..formats.units import DIMENSIONLESS
from ..grid import TILE, Window, crs_name
from ..methods.base import prepare_training
from ..names import one_line
from ..pipeline.blocks import map_blocks
from ..pipeline.run import Run
from ..settings import setting
from ..style.aux_xml import write_qml
from ..style.qml import stretch_qml
from .source import RasterDataset
from .stack import RasterStack

_BLOCK_WIDTH = 64 * TILE
# About this many values set the ends of an imported grid's colour ramp.
_RAMP_SAMPLE = 200_000


@dataclass(frozen=True, kw_only=True)
class StackSettings(SampleSettings):
    """The settings of a prepared stack."""

    scaling: str = setting(
        "keep",
        "Scaling",
        "Keep leaves each layer in its own units. The others give the features that the "
        "clustering tools would measure distance in, weights included.",
        choices={**SCALINGS, "keep": "Keep each layer's units"},
        advanced=False,
    )


def prepare_stack(
    dataset: RasterDataset, settings: StackSettings, transforms: TransformSettings, run: Run
) -> tuple[str, ...]:
    """Write the run's "output", with a band per layer and two per angle. Return their names."""
    with dataset.open(run) as data:
        stack, recipe = data.source(transforms)
        names = _write_stack(stack, recipe, settings, data.drafts["output"], dataset.driver, run)
    run.feedback.check()
    return names


def _write_stack(
    stack: RasterStack,
    recipe: Recipe,
    settings: StackSettings,
    path: Path,
    driver: Driver,
    run: Run,
) -> tuple[str, ...]:
    threads, feedback = run.threads, run.feedback
    sample = draw_sample(stack, settings, threads, feedback.stage(0, 0.3))
    transforms, training = prepare_training(sample, recipe, feedback)
    scaling = (
        None if settings.scaling == "keep" else fit_scaling(training, settings.scaling, feedback)
    )
    names = transforms.row_names(stack.names)
    dtype = "float32" if scaling else stack.dtype.name

    def scaled(values: Floats) -> Floats:
        return scaling.apply(values) if scaling else values

    units = transforms.row_units([band.unit for band in stack.bands])
    if scaling:
        units = (DIMENSIONLESS,) * len(names)
    layout = float_layout(stack.grid, names, dtype, units)
    with create_geotiff(path, layout, driver, feedback, threads) as writer:

        def write(place: Window, bands: Floats) -> None:
            for number, band in enumerate(bands, 1):
                writer.write(number, place, band)

        map_blocks(stack, transforms, scaled, write, threads, feedback.stage(0.3, 1))
    write_qml(path, stretch_qml(scaled(training.values)[0]))
    return names


def import_geosoft(source: str | Path, crs: str, driver: Driver, run: Run) -> None:
    """Write a Geosoft grid to the run's "output", in real units and on its own nodes.

    `source` is a path, or GDAL's name for a file in a .zip. A `crs` that is not empty replaces
    the one in the grid's .xml file.
    """
    feedback, path = run.feedback, Path(source)
    with driver.session(), _open_geosoft(str(source)) as reader:
        raster = reader.describe()
        _note_grid(path.name, reader, feedback)
        grid = replace(raster.grid, crs=_choose_crs(reader, crs, driver, feedback))
        dtype, units = float_type(raster.bands).name, [reader.sidecar.unit]
        layout = float_layout(grid, [one_line(path.stem)], dtype, units)
        draft = run.reserve_rasters(raster.files)["output"]
        with create_geotiff(draft, layout, driver, feedback, run.threads) as writer:
            try:
                sample = _copy_grid(reader, writer, layout, feedback)
            except DriverError as error:
                raise _unreadable(path, error) from error
        if not sample.size:
            feedback.note(f'"{path.name}" holds only dummies, so the layer is empty.')
        write_qml(draft, stretch_qml(sample))


@contextmanager
def _open_geosoft(source: str) -> Iterator[GeosoftReader]:
    with closing(GridFile(source)) as file:
        try:
            path = file.path()
        except DriverError as error:
            raise _unreadable(Path(source), error) from error
        with closing(_geosoft_reader(path)) as reader:
            yield reader


def _geosoft_reader(source: Path) -> GeosoftReader:
    try:
        return GeosoftReader(str(source))
    except DriverError as error:
        if isinstance(error.__cause__, OSError) or is_geosoft(str(source)):
            raise _unreadable(source, error) from error
        raise InputError(
            f'"{source.name}" is not a Geosoft grid. Surfer and netCDF grids, which can also end '
            "in .grd, need no import: add them as raster layers."
        ) from error


def _unreadable(source: Path, error: DriverError) -> InputError:
    return InputError(f'"{source.name}" cannot be read: {error}.')


def _note_grid(name: str, reader: GeosoftReader, feedback: Feedback) -> None:
    angle = reader.header.rotation
    sense = "anticlockwise" if angle > 0 else "clockwise"
    rotation = f"rotated {abs(angle):g}° {sense}" if angle else "not rotated"
    feedback.note(f'"{name}" has {reader.header.grid}, {rotation}.')


def _choose_crs(reader: GeosoftReader, chosen: str, driver: Driver, feedback: Feedback) -> str:
    sidecar = reader.sidecar
    crs, problem = chosen or sidecar.crs, sidecar.problem
    if not sidecar.on_map:
        if chosen:
            raise SettingError(f"The grid cannot take a CRS: {problem}. Leave the CRS empty.")
        feedback.warn(f"It has no CRS: {problem}.")
        return ""
    if crs:
        name = crs_name(crs)
        origin = "as chosen" if chosen or not sidecar.path else f'from "{sidecar.path.name}"'
        try:
            driver.crs_unit(crs)
        except DriverError as error:
            if chosen:
                raise SettingError(f'"{name}" is not a known CRS. Give an EPSG code.') from error
            problem = f"{name}, {origin}, is not a known one"
        else:
            feedback.note(f"Its CRS is {name}, {origin}.")
            return crs
    feedback.note(f"It has no CRS: {problem}. Find it in the survey's report, and set it.")
    return ""


def _copy_grid(
    reader: GeosoftReader, writer: RasterWriter, layout: RasterLayout, feedback: Feedback
) -> Floats:
    """Copy the grid in field units. Return a sample of its values, with some from every block."""
    band, grid = reader.header.band, layout.grid
    step = math.ceil(grid.height * grid.width / _RAMP_SAMPLE)
    windows = list(grid.window.split(TILE, _BLOCK_WIDTH))
    samples = []
    feedback.check()
    for done, window in enumerate(windows, 1):
        values = np.empty(window.shape, layout.dtype)
        reader.read([1], window, values[None])
        with np.errstate(over="ignore", invalid="ignore"):
            values[values == band.nodata] = np.nan
            values *= band.scale
            values += band.offset
        valid = np.isfinite(values)
        values[~valid] = np.nan
        writer.write(1, window, values)
        # At random, since a regular step could follow one column.
        present = values[valid]
        samples.append(np.random.default_rng(done).choice(present, math.ceil(present.size / step)))
        feedback.advance(done / len(windows))
    return np.concatenate(samples)
