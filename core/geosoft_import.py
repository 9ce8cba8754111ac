"""A Geosoft grid as a styled GeoTIFF, which any GIS can open."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from .arrays import Floats
from .errors import InputError, SettingError
from .feedback import Feedback
from .formats.delivery import deliver
from .formats.driver import Driver, DriverError, Layout, Writer, float_type
from .formats.geosoft import GeosoftReader, is_geosoft
from .formats.geotiff import created, measurements
from .formats.text import one_line
from .grid import TILE, crs_name
from .style.qml import stretch_qml
from .style.sidecars import write_qml

_BLOCK_WIDTH = 64 * TILE
_RAMP_SAMPLE = 200_000


def import_geosoft(
    source: Path, output: Path, driver: Driver, feedback: Feedback, crs: str = ""
) -> None:
    """Write the grid in real units, on its own nodes. `crs` replaces the one in its .xml."""
    with driver.session(), closing(_open(source)) as reader:
        raster = reader.describe()
        _note_grid(source.name, reader, feedback)
        grid = replace(raster.grid, crs=_choose_crs(reader, crs, driver, feedback))
        layout = measurements(grid, [one_line(source.stem)], float_type(raster.bands).name)
        with deliver([output], [], raster.files) as drafts:
            with created(drafts[output], layout, driver, feedback, threads=0) as writer:
                try:
                    sample = _copy(reader, writer, layout, feedback)
                except DriverError as error:
                    raise _unreadable(source, error) from error
            if not sample.size:
                feedback.note(f'"{source.name}" holds only dummies, so the layer is empty.')
            write_qml(drafts[output], stretch_qml(sample))


def _open(source: Path) -> GeosoftReader:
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


def _copy(reader: GeosoftReader, writer: Writer, layout: Layout, feedback: Feedback) -> Floats:
    """Gives a sample of the values, with some from every block that has any."""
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
        found = values[valid]
        samples.append(np.random.default_rng(done).choice(found, math.ceil(found.size / step)))
        feedback.advance(done / len(windows))
    return np.concatenate(samples)
