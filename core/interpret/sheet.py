"""What a map sheet shows: its layers, the rows of its legend, and its notes."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ... import __version__
from ..arrays import Floats, Integers, Mask
from ..errors import InputError, SettingError
from ..feedback import SILENT, Feedback
from ..formats.driver import Driver, Layer, RasterLayout
from ..formats.geotiff import CREATION_OPTIONS, create_geotiff
from ..formats.sidecars import backdrop_path
from ..formats.tracer import Tracer
from ..grid import Grid
from ..methods import METHODS
from ..model.classes import unit_numbers
from ..names import one_line
from ..pipeline.run import Run
from ..rasters.backdrop import WHITE, hillshade, is_dem_name, relief_grid
from ..rasters.bands import SHADING
from ..rasters.coordinates import Coordinates
from ..settings import Settings, setting
from ..validity.choose_k import is_continuum
from ..volumes.ground import sample_dem
from ..wording import counted, listed, percent, tick_label
from .export import MapLayers, trace_result
from .paper import PAPERS
from .shapes import DEFAULT_MIN_CELLS
from .stored import StoredResult
from .tracing import Ground, open_whole, read_class_map, read_opacity

MAX_TITLE, MAX_CREDIT = 150, 400
# The side in mm of the smallest patch that can be read in print
_LEAST_PATCH = 1.5
# Ground that is lighter than this is not shaded. Flat ground is 218, so it nearly has the colour in
# the legend, and nothing but doubt makes a unit paler.
_UNSHADED = 232
_MOST_LAYERS_NAMED = 16
# In characters. A row of the legend must fit in one column.
_LONGEST_ROW = 1000
_CLUSTERED = (
    "A unit is ground that is alike in the data. It need not be one rock type, so check it in the "
    "field."
)
_GRADUAL = "The data show no clear clusters, so contacts may be gradual."
_PREDICTED = (
    "Units are predicted from places where the rock is known. Away from those they are less "
    "certain, so check them in the field."
)


@dataclass(frozen=True, kw_only=True)
class SheetSettings(Settings):
    """The words, paper and look of a map sheet."""

    title: str = setting("", "Title", "By default, the name of the result.", advanced=False)
    credit: str = setting(
        "",
        "Credit",
        "Added to the notes: who made the map, for whom, and who owns the data.",
        advanced=False,
    )
    paper: str = setting(
        "A3",
        "Paper",
        "It is turned whichever way shows the map larger.",
        choices={name: name for name in PAPERS},
        advanced=False,
    )
    fade: bool = setting(
        True,
        "Show doubt as pale colour",
        "Otherwise every unit is solid, as on a geological map.",
        advanced=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, most in (("title", MAX_TITLE), ("credit", MAX_CREDIT)):
            if len(getattr(self, name)) > most:
                raise SettingError(f"The {name} may have at most {most} characters.")


@dataclass(frozen=True)
class LegendRow:
    """A unit's number, its words, its colour, and its share of the map."""

    number: int
    text: str
    colour: tuple[int, int, int]
    share: float


@dataclass(frozen=True)
class Sheet:
    """The content of a sheet.

    `shapes` is the path for a GeoPackage of its `layers`, once those are projected. `doubt` and
    `shadow` are rasters of how much white and black to lay over the units, from 0 to 255.
    `most_doubt` is how far the palest cell has faded, from 0 to 1.
    """

    paper: str
    title: str
    subtitle: str
    rows: list[LegendRow]
    notes: list[str]
    credit: str
    layers: MapLayers
    shapes: Path
    doubt: Path | None
    most_doubt: float
    shadow: Path | None


def prepare_sheet(
    stored: StoredResult,
    dem: Layer | None,
    min_area: float | None,
    settings: SheetSettings,
    folder: Path,
    driver: Driver,
    tracer: Tracer,
    run: Run,
) -> Sheet:
    """Trace a map, and write its rasters into a scratch folder. `min_area` is in km², if given."""
    stored.require("map", "3D model")  # which opening refuses, with advice
    with driver.session(), open_whole(Layer(str(stored.path)), driver, SILENT) as opened:
        ground = Ground(opened.grid, driver)
        coarse = relief_grid(ground.grid)
        step = round(coarse.cell_size[0] / ground.grid.cell_size[0])
        classes = read_class_map(opened)
        mapped = classes > 0
        cover = _block_sums(mapped, step)
        opacity = read_opacity(opened) if settings.fade else None
    if opacity is not None and _has_joined_classes(stored):
        opacity = None
        run.feedback.note(
            "The units are solid, as the map's doubt is between classes, and some of those are "
            "joined by name. Merge them with Group classes to show the doubt between units."
        )
    doubt, most_doubt, shadow = None, 0.0, None
    if opacity is not None and (paleness := (255 - np.nan_to_num(opacity)) * mapped).any():
        means = _block_sums(paleness, step) / cover.clip(1)
        doubt = _write_tones(folder / "doubt.tif", means, coarse, driver)
        most_doubt = float(paleness.max()) / 255
        _warn_of_pale_groups(
            stored, classes[::step, ::step], paleness[::step, ::step], run.feedback
        )
    with driver.session():
        greys, relief = _relief(stored, dem, relief_grid(opened.grid), driver, run.feedback)
    if greys is not None:
        darkness = 255 * (1 - greys / _UNSHADED).clip(0) * (cover > 0)
        shadow = _write_tones(folder / "relief.tif", darkness, coarse, driver)
    if min_area is None:
        min_area = _least_printable_area(mapped, ground, settings.paper)
    del classes, mapped, opacity

    layers = trace_result(stored, min_area, driver, tracer, run.stage(0.15, 0.9))
    supervised = stored.saved_model is not None and stored.saved_model.supervised
    caution = _PREDICTED if supervised else _CLUSTERED
    if stored.saved_model and is_continuum(stored.saved_model.diagnostics):
        caution += f" {_GRADUAL}"
    return Sheet(
        settings.paper,
        one_line(settings.title) or one_line(stored.path.stem.replace("_", " ")),
        f"Units {'predicted' if supervised else 'interpreted'} from survey data",
        _legend_rows(layers, ground.area_field),
        [caution, *_method_notes(stored, ground, driver), relief],
        one_line(settings.credit),
        layers,
        folder / "units.gpkg",
        doubt,
        most_doubt,
        shadow,
    )


def _has_joined_classes(stored: StoredResult) -> bool:
    units = unit_numbers(stored.classes)
    return len(set(units)) < len(units)


def _warn_of_pale_groups(
    stored: StoredResult, classes: Integers, paleness: Floats, feedback: Feedback
) -> None:
    """Warn of units that are mostly pale after a merge, as ground that was solid can then be."""
    if not stored.saved_model or all(step.tool != "group" for step in stored.steps):
        return
    pale = np.bincount(classes.ravel(), paleness.ravel() > paleness.max() / 2)
    numbers = np.flatnonzero(2 * pale > np.bincount(classes.ravel()))
    if len(numbers):
        feedback.warn(
            f"Mostly pale on the sheet: {listed([f'unit {number}' for number in numbers])}. A "
            "merge of unlike classes fades ground that is far from their common middle. For "
            'solid units, untick "Show doubt as pale colour" (FADE).'
        )


def _block_sums(values: Floats | Mask, step: int) -> Floats:
    """Return the sums of squares of `step` cells a side, from the top left."""
    rows, columns = (np.arange(0, length, step) for length in values.shape)
    return np.add.reduceat(np.add.reduceat(values, columns, 1, np.float32), rows, 0)


def _write_tones(path: Path, tones: Floats, grid: Grid, driver: Driver) -> Path:
    layout = RasterLayout(grid, "uint8", (SHADING,), None, CREATION_OPTIONS)
    with driver.session(), create_geotiff(path, layout, driver, SILENT) as writer:
        writer.write(1, grid.window, np.rint(tones).astype(np.uint8))
    return path


def _relief(
    stored: StoredResult, given: Layer | None, grid: Grid, driver: Driver, feedback: Feedback
) -> tuple[Floats | Integers | None, str]:
    """Return a hillshade's greys and a note of their source, or None if there is no DEM.

    It is the one `given`, or else one of the result's layers, or else that of its backdrop.
    """

    def sample(layer: Layer) -> Floats:
        points = grid.centres(grid.window, np.arange(grid.height * grid.width))
        return sample_dem(layer, points, grid.crs, driver, SILENT).reshape(grid.window.shape)

    inputs = (*stored.provenance.files.get("input", ()), *stored.others)
    dems = sorted(
        (layer for layer in inputs if is_dem_name(layer.name)), key=lambda layer: not layer.source
    )
    dem = given or next(iter(dems), None)
    reason = "There is no DEM among its layers. Give one (DEM) to shade it."
    if dem and not dem.source:
        reason = f'"{dem.name}" cannot be found. Give it as the DEM.'
    elif dem:
        try:
            heights = sample(dem)
            note = f"Relief: {one_line(dem.name)}, lit from the upper left."
            return hillshade(heights, Ground(grid, driver).grid), note
        except InputError as error:
            if given:
                raise
            reason = str(error)
    if (backdrop := backdrop_path(stored.path)).is_file():
        with suppress(InputError):
            greys = sample(Layer(str(backdrop)))
            if np.nanmin(greys) < WHITE - 1:
                return np.nan_to_num(greys, nan=WHITE), "Relief: lit from the upper left."
    (feedback.warn if dem else feedback.note)(f"The map has no shaded relief. {reason}")
    return None, ""


def _least_printable_area(mapped: Mask, ground: Ground, paper: str) -> float | None:
    """Return the area of a patch that can just be read, or None if the default is larger."""
    if not mapped.any():
        return None
    short, long = sorted(np.ptp(np.flatnonzero(mapped.any(axis))) + 1 for axis in (0, 1))
    # The map takes up about three quarters of each side of the paper.
    cells_per_mm = max(short / PAPERS[paper][0], long / PAPERS[paper][1]) / 0.75
    cells = round((_LEAST_PATCH * cells_per_mm) ** 2)
    return cells * float(np.mean(ground.cell_areas)) if cells > DEFAULT_MIN_CELLS else None


def _legend_rows(layers: MapLayers, area_field: str) -> list[LegendRow]:
    areas: dict[int, float] = defaultdict(float)
    for unit, area in zip(*map(layers.units.values, ("class", area_field)), strict=True):
        areas[unit] += area
    rows, whole = [], sum(areas.values())
    for key, unit in layers.legend.items():
        share = areas[key] / whole
        text = f"{unit.character or 'unnamed'} ({percent(share)})"
        text += f". {unit.note}" if unit.note else ""
        text = text if len(text) <= _LONGEST_ROW else f"{text[:_LONGEST_ROW]}…"
        rows.append(LegendRow(key, text, unit.colour, share))
    return rows


def _method_notes(stored: StoredResult, ground: Ground, driver: Driver) -> list[str]:
    model = stored.saved_model
    names = listed(model.labels if model else stored.layers, _MOST_LAYERS_NAMED)
    cell = Coordinates(driver).resolution(ground.grid)
    cells = f"{tick_label(float(f'{cell:.3g}'))} {'m' if ground.grid.crs else '(in map units)'}"
    data = f"Data: {names}, in cells of {cells}." if names else f"Cells are {cells} across."
    steps = []
    if model:
        method = METHODS.get(model.method)
        steps = [method.title if method else one_line(model.method)]
        later = {"group": "then grouped", "subdivide": "then subdivided"}
        steps += dict.fromkeys(later.get(step.tool, "then revised") for step in stored.steps[1:])
    classes = counted(len(stored.classes), "class", "classes")
    if _has_joined_classes(stored):
        classes += f" in {counted(len(set(unit_numbers(stored.classes))), 'unit')}"
    steps.append(classes)
    return [
        data,
        f"Method: {', '.join(steps)}, by LithoCluster {__version__}. Contacts are smoothed, and "
        "the smallest patches are merged.",
    ]
