"""The run that reads rasters, derives grids from them, and writes or returns those."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver
from ..formats.geotiff import create_geotiff, float_layout
from ..grid import TILE, Grid
from ..limits import MAX_DERIVED_CELLS, require_memory, within_memory
from ..pipeline.run import Run
from ..rasters.coordinates import Coordinates
from ..rasters.source import RasterDataset
from ..rasters.stack import RasterStack
from ..style.aux_xml import write_qml
from ..style.qml import stretch_qml
from ..threads import core_count, one_core
from ..wording import counted
from .field import STABLE_INCLINATION, Field
from .fill import padded_length
from .filters import Derivation, Step, read_filters
from .spacing import even_spacing, ground_spacing

TITLE = "Derive grids"
# name: (label, help)
PARAMETERS = {
    "filters": (
        "Filters (such as  rtp, up 200, vd)",
        "A band for each of: rtp, vd, thd, tilt, as, up N, residual N, smooth N, texture N, keep, "
        "and ratios such as Th/K. N is in metres. Each acts on the original layer, unless chained "
        'as in "rtp then vd". Name the layer as in "TMI: rtp, vd; Gravity: residual 5000".',
    ),
    "inclination": (
        "Inclination, for rtp",
        "Of the Earth's field when the survey was flown, in degrees. It is positive downwards, "
        "so negative south of the magnetic equator.",
    ),
    "declination": (
        "Declination, for rtp",
        "Of the Earth's field when the survey was flown, in degrees east of grid north.",
    ),
    "output": ("Derived grids", "A named band for each filter, in order."),
}
# The greatest size of each angle, in degrees
ANGLES = {"inclination": 90, "declination": 360}

# A ratio's denominator counts as at least this share of the median of its positive values.
# See test_a_ratio_stays_finite_and_positive_where_its_denominator_vanishes.
_LEAST_DENOMINATOR = 0.02
# A layer with a greater share of negative cells than this is signed, and not merely noisy.
_MOST_NEGATIVE = 0.25
# A layer counts as interpolated if its cells are this many times as wide as the result's.
_COARSER = 1.25
# The padded grids that filtering a layer holds at once
_WORKING_GRIDS = 12
# About this many values set the colour ramp.
_RAMP_SAMPLE = 200_000


@dataclass(frozen=True)
class DeriveSettings:
    """The filters as text, and the direction of the Earth's field in degrees.

    `spacing` is the width and height of the cells in metres, for layers without coordinates.
    """

    filters: str
    inclination: float | None = None
    declination: float | None = None
    spacing: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, limit in ANGLES.items():
            angle = getattr(self, name)
            if angle is not None and not (isinstance(angle, Real) and abs(float(angle)) <= limit):
                raise SettingError(
                    f"The {name} must be from -{limit} to {limit} degrees, not {angle!r}."
                )

    def direction(self) -> tuple[float, float]:
        """Return the inclination and declination, or say how to find them."""
        if self.inclination is None or self.declination is None:
            raise SettingError(
                "rtp needs the inclination and the declination of the Earth's field. Take them "
                "from the survey's report, or from an IGRF calculator for its place and date."
            )
        return self.inclination, self.declination


def derive_grids(
    dataset: RasterDataset, settings: DeriveSettings, run: Run
) -> tuple[dict[str, str], list[Floats], Grid]:
    """Write the run's "output". Return the bands' units by name, their values if it has no output,
    and the grid that they lie on."""
    feedback, driver = run.feedback, dataset.driver
    with dataset.open(run) as data, within_memory(), one_core(["scipy.sparse.linalg"]):
        bands = read_filters(settings.filters, data.names)
        units = {band.name: band.unit(data.units) for band in bands}
        if any(band.needs_direction for band in bands):
            _note_direction(*settings.direction(), feedback)
        stack = data.stack_of({layer for band in bands for layer in band.layers})
        path = data.drafts.get("output")
        _require_room(stack, 0 if path else len(bands))
        fields = _read_fields(stack, bands, settings, driver, run.stage(0, 0.2))
        grids = _derive(bands, fields, settings, feedback.stage(0.2, 1))
        if not path:
            return units, list(grids), stack.grid
        _write(path, units, grids, stack, driver, run)
    feedback.check()
    return units, [], stack.grid


def _note_direction(inclination: float, declination: float, feedback: Feedback) -> None:
    feedback.note(f"rtp is for an inclination of {inclination:g}°, declination {declination:g}°.")
    if abs(inclination) < STABLE_INCLINATION:
        feedback.note(
            "So near the magnetic equator, bodies that strike north give little signal, and rtp "
            'leaves them too weak. Compare it with the analytic signal, "as".'
        )


def _require_room(stack: RasterStack, kept_bands: int) -> None:
    height, width = stack.grid.window.shape
    if height * width > MAX_DERIVED_CELLS:
        raise InputError(
            f"The grid has {height * width:,} cells, and filters take at most "
            f"{MAX_DERIVED_CELLS:,}. Choose a larger cell size or a smaller extent."
        )
    working = _WORKING_GRIDS * padded_length(height) * padded_length(width)
    cells = height * width * (len(stack.names) + kept_bands) + working
    require_memory("filtering the whole grid", cells * stack.dtype.itemsize)


def _read_fields(
    stack: RasterStack,
    bands: Sequence[Derivation],
    settings: DeriveSettings,
    driver: Driver,
    run: Run,
) -> dict[str, Field]:
    """Read each layer whole."""
    grid, feedback, coordinates = stack.grid, run.feedback, Coordinates(driver)
    layers = np.empty((len(stack.names), *grid.window.shape), stack.dtype)
    places = stack.places()
    for done, place in enumerate(places, 1):
        layers[(slice(None), *place.slices)] = stack.read(place).values
        feedback.advance(done / len(places))
    for finding in stack.findings():
        feedback.note(finding)

    if settings.spacing:
        spacing = even_spacing(grid, *settings.spacing)
    else:
        has_steps = any(band.steps for band in bands)  # ratios need no distances
        spacing = ground_spacing(grid, coordinates, feedback if has_steps else feedback.quiet())
    cell = math.sqrt(spacing.widths.mean() * spacing.heights.mean())
    fields = {}
    for band, values in zip(stack.bands, layers, strict=True):
        if not np.isfinite(values).any():
            raise InputError(f'"{band.name}" has no data in the area.')
        native_cell = cell * stack.coarseness[band.name]
        interpolated = stack.coarseness[band.name] > _COARSER
        threads = run.threads or core_count()
        fields[band.name] = Field(values, spacing, native_cell if interpolated else 0, threads)
    return fields


def _derive(
    bands: Sequence[Derivation],
    layers: dict[str, Field],
    settings: DeriveSettings,
    feedback: Feedback,
) -> Iterator[Floats]:
    """Yield each band. A stage that several share is computed once, and freed after the last."""
    stages = {Derivation((name,)): layers.pop(name) for name in list(layers)}
    originals = {stage.name: field.values for stage, field in stages.items()}
    # The cells for ratios, without values that would keep a layer's transforms in memory
    template = min(stages.values(), key=lambda field: field.native_cell).with_values(np.empty(0))
    for done, band in enumerate(bands, 1):
        stage = Derivation(band.layers)
        if stage not in stages:
            stages[stage] = template.with_values(_ratio(band.layers, originals, feedback))
        for step in band.steps:
            field, stage = stages[stage], Derivation(band.layers, (*stage.steps, step))
            if stage not in stages:
                stages[stage] = field.with_values(_apply(step, field, settings))
            feedback.check()
        feedback.note(f"Band {done}: {band.name}")
        yield stages[stage].values
        stages = {
            stage: field
            for stage, field in stages.items()
            if any(later.starts_with(stage) for later in bands[done:])
        }
        feedback.advance(done / len(bands))


def _apply(step: Step, field: Field, settings: DeriveSettings) -> Floats:
    return {
        "rtp": lambda: field.reduced_to_pole(*settings.direction()),
        "vd": lambda: field.vertical_derivative,
        "thd": lambda: field.horizontal_derivative,
        "tilt": field.tilt,
        "as": field.analytic_signal,
        "up": lambda: field.continued_up(step.metres),
        "residual": lambda: field.residual(step.metres),
        "smooth": lambda: field.smoothed(step.metres),
        "texture": lambda: field.texture(step.metres),
    }[step.word]()


def _ratio(names: Sequence[str], layers: Mapping[str, Floats], feedback: Feedback) -> Floats:
    """Divide two layers, with a floor under the denominator so that the map keeps every cell."""
    name, (numerator, denominator) = "/".join(names), (layers[layer] for layer in names)
    positive = denominator[denominator > 0]
    negative = np.count_nonzero(denominator < 0)
    if not positive.size or negative > _MOST_NEGATIVE * (negative + positive.size):
        raise InputError(
            f'{name} needs a positive denominator, but much of "{names[1]}" is zero or negative.'
        )
    floor = _LEAST_DENOMINATOR * float(np.median(positive))
    if raised := np.count_nonzero(denominator < floor):
        cells = counted(int(raised), "lower cell")
        feedback.note(f'{name}: "{names[1]}" is taken as {floor:.3g} in {cells}.')
    ratio = numerator / np.maximum(denominator, floor)
    if not np.isfinite(ratio).any():
        raise InputError(f'No cell has both "{names[0]}" and "{names[1]}".')
    return ratio


def _write(
    path: Path,
    units: Mapping[str, str],
    grids: Iterator[Floats],
    stack: RasterStack,
    driver: Driver,
    run: Run,
) -> None:
    """Write the grids as bands with these names and units, and a style that shows the first."""
    layout = float_layout(stack.grid, list(units), stack.dtype.name, list(units.values()))
    with create_geotiff(path, layout, driver, run.feedback, run.threads) as writer:
        for number, values in enumerate(grids, 1):
            if number == 1:
                present = values[np.isfinite(values)]
                if present.size > _RAMP_SAMPLE:
                    present = np.random.default_rng(0).choice(present, _RAMP_SAMPLE)
                style = stretch_qml(present)
            for window in stack.grid.window.split(TILE, stack.grid.width):
                writer.write(number, window, values[window.slices])
                run.feedback.check()
    write_qml(path, style)
