"""The attributes of a block of a sheet's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..grid import TILE, Window
from . import measures
from .gain import Gain
from .settings import Windows
from .sheet import Panel, Sheet

BANDS = ("Energy", "Similarity", "Dip", "Entropy")


@dataclass(frozen=True)
class Blocks:
    """`gains` has one for each of the sheet's panels."""

    sheet: Sheet
    gains: Sequence[Gain]
    windows: Windows
    feedback: Feedback

    def measure(self, block: Window) -> Floats:
        """(bands, rows, columns) of a block of the sheet's full height."""
        bands = np.full((len(BANDS), *block.shape), np.nan, np.float32)
        for panel, gain in zip(self.sheet.panels, self.gains, strict=True):
            columns = np.arange(block.width) + block.column - panel.start
            columns = columns[(columns >= 0) & (columns < len(panel.shown))]
            columns = columns[panel.shown[columns] >= 0]
            if len(columns):
                found = self._of_traces(panel, gain, panel.shown[columns])
                bands[:, :, columns + panel.start - block.column] = found
        return bands

    def _of_traces(self, panel: Panel, gain: Gain, wanted: Integers) -> Floats:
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
            found = self._of_strip(amplitudes[first : row + height + halo], gain, steps)
            kept = found[:, row - first : row - first + height]
            bands[:, row : row + height] = kept[:, :, wanted - near.start]
        return bands

    def _of_strip(self, amplitudes: Floats, gain: Gain, steps: Floats) -> Floats:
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
