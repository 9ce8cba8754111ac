"""The filters of one grid. Those of potential fields follow Blakely (1995), chapter 12."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from .fill import fill_and_pad
from .spacing import Spacing

# Reduction to the pole is exact down to this inclination, in degrees. Nearer the equator, no wave
# gains more than it can here. See test_rtp_is_stable_at_low_latitudes.
STABLE_INCLINATION = 15
# A Gaussian window ends at this many standard deviations.
_WINDOW_RADIUS = 4
# From this share of the Nyquist wavenumber upwards, reduction to the pole fades out, or its phase
# would jump there. See test_rtp_does_not_ring_around_a_spike.
_FADE_FROM = 0.6
# The trend is fitted to the two ends of at most this many rows, and as many columns.
_EDGE_LINES = 256
# The rows that are worked on at once, so that they stay in the processor's cache
_STRIP = 32

# A filter's gain, from the wavenumbers along rows and down columns and their magnitude, in rad/m
Response = Callable[[Floats, Floats, Floats], NDArray[Any]]


class Field:
    """A grid with NaN for missing data, and its filters. Each gives NaN in the same cells.

    The plane through the edges of the data is taken out before filtering, and its own exact result
    is added afterwards. `native_cell` is the size in metres of any coarser cells that the grid was
    interpolated from. `threads` run the transforms.
    """

    def __init__(
        self, values: Floats, spacing: Spacing, native_cell: float = 0, threads: int = 1
    ) -> None:
        self.values = values
        self._spacing, self.native_cell, self._threads = spacing, native_cell, threads
        self._present = np.isfinite(values)

    def with_values(self, values: Floats) -> Field:
        """Return a field of other values on the same cells."""
        return Field(values, self._spacing, self.native_cell, self._threads)

    def reduced_to_pole(self, inclination: float, declination: float) -> Floats:
        """Return the anomaly that the same induced sources would give in a vertical field."""
        dip, azimuth = math.radians(inclination), math.radians(declination)
        horizontal = math.cos(dip) * np.array([math.sin(azimuth), math.cos(azimuth)])
        along_rows, down_columns = (self._spacing.axes @ horizontal).tolist()
        least_power = math.sin(math.radians(STABLE_INCLINATION)) ** 2

        def response(kx: Floats, ky: Floats, k: Floats) -> NDArray[Any]:
            along_field = (along_rows * kx + down_columns * ky) / np.where(k > 0, k, 1)
            power = math.sin(dip) ** 2 + along_field**2
            gain = (math.sin(dip) - 1j * along_field) ** 2
            gain *= 1 / (np.maximum(power, 1e-12) * np.maximum(power, least_power))
            gain[k == 0] = 1
            return gain - 1

        # Only the change is filtered, so that the shortest waves stay as they were measured.
        return self.values + self._filtered(response, fade=True)

    @cached_property
    def vertical_derivative(self) -> Floats:
        """The change per metre downwards."""
        return self._masked(self._filtered(lambda kx, ky, k: k))

    @cached_property
    def horizontal_derivative(self) -> Floats:
        """The steepest horizontal change per metre.

        It comes from differences of the fourth order, since a transform would ring around spikes.
        """
        height, width = self.values.shape
        padded = self._invert(self._spectrum.copy()) if self.native_cell else self._padded
        grid = padded.take(range(-2, height + 2), 0).take(range(-2, width + 2), 1)
        _, per_column, per_row = self._plane
        squares = np.zeros_like(self.values)
        for lines, out, slope, metres in (
            (grid[2:-2], squares, per_column, self._spacing.widths[:, None]),
            (grid[:, 2:-2].T, squares.T, per_row, self._spacing.heights),
        ):
            change = 8 * (lines[:, 3:-1] - lines[:, 1:-3]) - (lines[:, 4:] - lines[:, :-4])
            change += 12 * slope
            change /= (12 * metres).astype(change.dtype)
            out += np.square(change, out=change)
        return self._masked(np.sqrt(squares, out=squares))

    def tilt(self) -> Floats:
        """Return the dip of the gradient in radians, which is positive over a source."""
        return np.arctan2(self.vertical_derivative, self.horizontal_derivative)

    def analytic_signal(self) -> Floats:
        """Return the size of the whole gradient, per metre."""
        return np.hypot(self.vertical_derivative, self.horizontal_derivative)

    def continued_up(self, metres: float) -> Floats:
        """Return the field that would be measured so much higher."""
        return self._with_plane(self._filtered(lambda kx, ky, k: np.exp(-metres * k)))

    def residual(self, metres: float) -> Floats:
        """Return the field less its continuation upwards by that height."""
        return self._masked(self._filtered(lambda kx, ky, k: -np.expm1(-metres * k)))

    def smoothed(self, metres: float) -> Floats:
        """Return the mean in a Gaussian window of that standard deviation."""
        means = self._with_plane(self._local_mean(self._detrended(), metres))
        return means.clip(np.nanmin(self.values), np.nanmax(self.values))

    def texture(self, metres: float) -> Floats:
        """Return the root mean square, in a Gaussian window, of what smoothing by it removes."""
        detrended = self._detrended()
        detail = np.where(self._present, detrended - self._local_mean(detrended, metres), 0)
        return self._masked(np.sqrt(self._local_mean(detail**2, metres).clip(0)))

    @cached_property
    def _plane(self) -> tuple[float, float, float]:
        """The level, and slopes per column and row, of the best plane through the data's edges."""
        edges = np.zeros_like(self._present)
        for present, marks in ((self._present, edges), (self._present.T, edges.T)):
            lines = np.flatnonzero(present.any(axis=1))
            lines = lines[:: math.ceil(len(lines) / _EDGE_LINES)]
            marks[lines, present[lines].argmax(axis=1)] = True
            marks[lines, -1 - present[lines, ::-1].argmax(axis=1)] = True
        rows, columns = np.divmod(np.flatnonzero(edges), edges.shape[1])
        values = self.values[rows, columns].astype(float)
        places = np.column_stack([columns, rows])
        # Measured from one of the values, so that a constant grid leaves exactly nothing.
        rises, middle = values - values[0], places.mean(axis=0)
        slopes = np.linalg.lstsq(places - middle, rises, rcond=None)[0]
        level = values[0] + rises.mean() - slopes @ middle
        return float(level), float(slopes[0]), float(slopes[1])

    def _plane_terms(self) -> tuple[Floats, Floats]:
        """A row and a column whose sum is the plane."""
        level, per_column, per_row = self._plane
        height, width = self.values.shape
        across, down = per_column * np.arange(width), per_row * np.arange(height)[:, None]
        return level + across, down

    def _detrended(self) -> Floats:
        """The values less the plane, and 0 where they are missing."""
        across, down = self._plane_terms()
        detrended = np.zeros_like(self.values)
        # In double precision, since a level such as 50,000 nT would round the plane into steps.
        np.subtract(self.values, across, out=detrended, where=self._present)
        return np.subtract(detrended, down.astype(detrended.dtype), detrended, where=self._present)

    def _with_plane(self, values: Floats) -> Floats:
        across, down = self._plane_terms()
        values += down.astype(values.dtype)
        values += across
        return self._masked(values)

    def _masked(self, values: Floats) -> Floats:
        return np.where(self._present, values, np.nan)

    @cached_property
    def _padded(self) -> Floats:
        return fill_and_pad(self._detrended(), self._present)

    @cached_property
    def _spectrum(self) -> NDArray[Any]:
        from scipy import fft

        spectrum = fft.rfft2(self._padded, workers=self._threads)
        if self.native_cell:
            # Waves too short for the native cells come from the creases of interpolation, which
            # derivatives would draw as a mesh.
            nyquist = math.pi / self.native_cell
            cell = float(self._spacing.widths.mean()), float(self._spacing.heights.mean())
            spectrum = self._scaled(
                spectrum, lambda kx, ky, k: np.exp(-((k / nyquist) ** 6)), *cell
            )
        return spectrum

    def _scaled(
        self,
        spectrum: NDArray[Any],
        response: Response,
        width: float,
        height: float,
        fade: bool = False,
    ) -> NDArray[Any]:
        """The spectrum times a response, for cells of that size. It can `fade` out at Nyquist."""
        rows, columns = self._padded.shape
        kx = (2 * np.pi * np.fft.rfftfreq(columns, width)).astype(self.values.dtype)
        ky = (2 * np.pi * np.fft.fftfreq(rows, height)).astype(self.values.dtype)[:, None]
        scaled = np.empty_like(spectrum)
        for start in range(0, rows, _STRIP):
            strip = slice(start, start + _STRIP)
            gain = response(kx, ky[strip], np.sqrt(kx**2 + ky[strip] ** 2))
            if fade:
                gain *= _fade(kx, width) * _fade(ky[strip], height)
            np.multiply(spectrum[strip], gain, out=scaled[strip])
        return scaled

    def _invert(self, spectrum: NDArray[Any], rows: int | None = None) -> Floats:
        """The first `rows` of the padded grid with this spectrum, which is overwritten."""
        from scipy import fft

        lines = fft.ifft(spectrum, axis=0, overwrite_x=True, workers=self._threads)[:rows]
        return fft.irfft(lines, self._padded.shape[1], workers=self._threads)

    def _filtered(self, response: Response, fade: bool = False) -> Floats:
        rows, columns = self.values.shape

        def compute(width: float, height: float) -> Floats:
            spectrum = self._scaled(self._spectrum, response, width, height, fade)
            return self._invert(spectrum, rows)[:, :columns]

        return self._spacing.blend(compute)

    def _local_mean(self, values: Floats, metres: float) -> Floats:
        """The Gaussian mean of the cells with data. `values` must be 0 in the others."""

        def compute(width: float, height: float) -> Floats:
            sums, weights = (
                self._blur_rows(self._blur_rows(grid.T, metres / height).T, metres / width)
                for grid in (values, self._present)
            )
            return np.divide(sums, weights, out=np.zeros_like(values), where=self._present)

        return self._spacing.blend(compute)

    def _blur_rows(self, values: NDArray[Any], cells: float) -> Floats:
        """Convolve each row with a Gaussian, taking 0 beyond its ends."""
        from scipy import fft

        length = values.shape[1]
        radius = min(math.ceil(_WINDOW_RADIUS * cells), length)
        size = fft.next_fast_len(length + 2 * radius, real=True)
        window = fft.rfft(np.exp(-0.5 * (np.arange(-radius, radius + 1) / cells) ** 2), size)
        # In double precision, or the rounding of a strong anomaly would swamp quiet ground.
        blurred = np.empty(values.shape)
        for start in range(0, len(values), _STRIP):
            strip = slice(start, start + _STRIP)
            spectrum = fft.rfft(values[strip].astype(float), size, workers=self._threads) * window
            blurred[strip] = fft.irfft(spectrum, size, workers=self._threads)[:, radius:][
                :, :length
            ]
        return blurred


def _fade(wavenumbers: Floats, cell: float) -> Floats:
    """Return a weight that falls smoothly from 1 to 0 at the Nyquist wavenumber of such cells."""
    share = abs(wavenumbers) * float(cell / math.pi)
    return np.sin(math.pi / 2 * ((1 - share) / (1 - _FADE_FROM)).clip(0, 1)) ** 2
