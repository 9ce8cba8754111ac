"""From seismic lines to one styled raster of attributes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...arrays import Floats, Integers
from ...errors import InputError
from ...feedback import Feedback
from ...formats.driver import Driver, Layer
from ...formats.geotiff import create_geotiff, float_layout
from ...grid import TILE, Window
from ...pipeline.run import Run
from ...style.aux_xml import write_qml
from ...style.axes import AxisLine
from ...style.qml import span_qml
from ...threads import workers
from . import measures
from .lines import Gain, GeometrySettings, Line, LineOpener, MapTrace, WindowSettings, measure_gain
from .sheet import Panel, Sheet, lay_out, sheet_axes, sheet_title

# About this many energies set the ends of the colour ramp.
_STYLE_SAMPLE = 200_000

BANDS = ("Energy", "Similarity", "Dip", "Entropy")


@dataclass(frozen=True)
class AttributeSection:
    """A raster of attributes that was written.

    `origins` is the x of each line's first trace. `traces` has the lines with coordinates.
    """

    origins: list[float]
    axes: list[AxisLine]
    traces: list[MapTrace]


def attribute_section(
    layers: Sequence[Layer],
    windows: WindowSettings,
    geometry: GeometrySettings,
    crs: str,
    driver: Driver,
    run: Run,
) -> AttributeSection:
    """Write the four `BANDS` with no CRS. `crs` is that of the traces' coordinates, or empty."""
    feedback = run.feedback
    if not layers:
        raise InputError("There are no lines. Choose a SEG-Y file or a raster section.")
    with driver.session(), ExitStack() as stack:
        opener = LineOpener(geometry, crs, driver, feedback, stack)
        lines = [opener.open(layer) for layer in layers]
        sheet = lay_out(lines, geometry, windows.step_out)
        _log_sheet(sheet, windows, feedback)
        draft = run.reserve_rasters(file for line in lines for file in line.files)["output"]
        blocks = AttributeBlocks(sheet, [measure_gain(line) for line in lines], windows, feedback)
        energies = _write_attributes(blocks, draft, driver, run.threads)
        ends = np.quantile(energies, [0.02, 0.98]).astype(float).round()
        write_qml(draft, span_qml(ends, "dB"))
    origins = [panel.start * sheet.spacing for panel in sheet.panels]
    return AttributeSection(origins, sheet_axes(sheet), _courses(lines, feedback))


def _write_attributes(blocks: AttributeBlocks, path: Path, driver: Driver, threads: int) -> Floats:
    """Write the raster, and return a sample of its energies."""
    grid = blocks.sheet.grid
    windows = list(grid.window.split(grid.height, TILE))
    stride, sample = grid.height * grid.width // _STYLE_SAMPLE + 1, []
    with (
        create_geotiff(path, float_layout(grid, BANDS), driver, blocks.feedback, threads) as writer,
        workers(threads) as pool,
        pool.stream(blocks.measure, windows, blocks.feedback) as answers,
    ):
        for window, bands in zip(windows, answers, strict=True):
            for number, band in enumerate(bands, 1):
                writer.write(number, window, band)
            sample.append(bands[0][np.isfinite(bands[0])][::stride].copy())
    if not (energies := np.concatenate(sample)).size:
        raise InputError("No three live traces lie side by side, so there is nothing to measure.")
    return energies


def _log_sheet(sheet: Sheet, windows: WindowSettings, feedback: Feedback) -> None:
    unit = "ms" if sheet.timed else "m"
    for line in (panel.line for panel in sheet.panels):
        feedback.note(
            f'"{line.name}": {len(line.distances):,} traces {line.spacing:.4g} m apart, of '
            f"{line.samples:,} samples at {line.interval:.4g} {unit}."
        )
    tall, wide = windows.gate // 2 * 2 * sheet.interval, 2 * windows.step_out * sheet.spacing
    feedback.note(f"{sheet_title(sheet)}. The window spans {tall:.4g} {unit} by {wide:.4g} m.")


def _courses(lines: Sequence[Line], feedback: Feedback) -> list[MapTrace]:
    """Return the lines' courses on the map, as far as they share a CRS."""
    courses = [line.course for line in lines if line.course]
    if len({course.crs for course in courses}) > 1:
        feedback.warn("Only the lines in longitude and latitude are mapped. Give the others' CRS.")
        return [course for course in courses if course.crs]
    return courses


@dataclass(frozen=True)
class AttributeBlocks:
    """Measures the attributes of a sheet by blocks. `gains` has one for each panel."""

    sheet: Sheet
    gains: Sequence[Gain]
    windows: WindowSettings
    feedback: Feedback

    def measure(self, block: Window) -> Floats:
        """Return (bands, rows, columns) of a block of the sheet's full height."""
        bands = np.full((len(BANDS), *block.shape), np.nan, np.float32)
        for panel, gain in zip(self.sheet.panels, self.gains, strict=True):
            columns = np.arange(block.width) + block.column - panel.start
            columns = columns[(columns >= 0) & (columns < len(panel.shown))]
            columns = columns[panel.shown[columns] >= 0]
            if len(columns):
                attributes = self._measure_traces(panel, gain, panel.shown[columns])
                bands[:, :, columns + panel.start - block.column] = attributes
        return bands

    def _measure_traces(self, panel: Panel, gain: Gain, wanted: Integers) -> Floats:
        half, reach = self.windows.gate // 2, self.windows.step_out + 1
        near = slice(max(wanted[0] - reach, 0), wanted[-1] + reach + 1)
        amplitudes = self._amplitudes(panel, gain, panel.traces[near])
        steps = (panel.steps[near] / self.sheet.spacing).astype(np.float32)
        bands = np.empty((len(BANDS), self.sheet.rows, len(wanted)), np.float32)
        # Similarity sums over a gate of slopes, each of which has a gate of its own.
        halo, height = 2 * half + 2, max(2 * TILE, 8 * half)
        for row in range(0, self.sheet.rows, height):
            self.feedback.check()
            first = max(row - halo, 0)
            attributes = self._measure_strip(amplitudes[first : row + height + halo], gain, steps)
            kept = attributes[:, row - first : row - first + height]
            bands[:, row : row + height] = kept[:, :, wanted - near.start]
        return bands

    def _measure_strip(self, amplitudes: Floats, gain: Gain, steps: Floats) -> Floats:
        half, step_out = self.windows.gate // 2, self.windows.step_out
        slopes = measures.slope(amplitudes, steps, half, step_out)
        aspect = self.sheet.interval * self.sheet.metres / self.sheet.spacing
        dip = np.degrees(np.arctan(slopes * aspect))
        greys = measures.grey(amplitudes, gain.limit, self.windows.grey_levels)
        bands = np.array(
            [
                measures.energy(amplitudes, half),
                measures.similarity(amplitudes, slopes * steps, half),
                dip if self.windows.signed_dip else np.abs(dip),
                measures.entropy(greys, half, step_out),
            ],
            np.float32,
        )
        bands[:, np.isnan(amplitudes) | np.isnan(bands).any(axis=0)] = np.nan
        return bands

    def _amplitudes(self, panel: Panel, gain: Gain, traces: Integers) -> Floats:
        """(rows, traces) on the sheet's rows, each trace hung from its own delay."""
        line, sheet = panel.line, self.sheet
        amplitudes = np.full((sheet.rows, len(traces)), np.nan, np.float32)
        columns = np.flatnonzero(traces >= 0)
        levels = sheet.top + sheet.interval * np.arange(sheet.rows)
        samples = np.arange(line.samples)
        for column, values in zip(columns, gain.remove(line.read(traces[columns])).T, strict=True):
            # Rounded, so that a row on a sample takes that sample alone.
            places = ((levels - line.tops[traces[column]]) / line.interval).round(6)
            amplitudes[:, column] = np.interp(places, samples, values, np.nan, np.nan)
        return amplitudes
