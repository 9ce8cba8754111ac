"""The settings of spatial context, and the choice between its two kinds.

Units that are uniform but for noise have sharp contacts and thin bodies, which `spatial` keeps.
Textured ground, as nearly every real survey is, falls into `domains`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..cells import Sample
from ..errors import SettingError
from ..features.scaling import coherence, fit_scaling, is_multimodal
from ..features.training import TrainingData
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..model.neighbourhood import WIDEST
from ..model.spatial import MOST_STRENGTH
from ..settings import setting
from ..threads import Workers
from ..validity.choose_k import choose_clusters
from .centres import distinct_cells, kmeans_search
from .domains import DomainCells, draw_domain_cells, first_neighbourhood
from .squares import Grain, adjacent_cells, cell_side, measure_grain, read_some_squares

# A map shows units down to about this share of its side, whatever its scale.
_SHARE_OF_SIDE = 1 / 70
# The widest neighbourhood that is chosen unasked, in cells
_USUAL_WIDEST = 8.0
# Each row doubles into a level and a texture, and the fit's time grows with their square.
_MOST_ROWS = 100
# Cells alone show units if there are this many, this share of them have a gap all round, and this
# share of adjacent cells are in the same one. See test_units_with_gaps_keep_their_dykes.
_FEWEST_UNITS, _LEAST_PARTED, _LEAST_SAME = 4, 0.4, 0.85
_MOST_UNITS, _JUDGED_CELLS = 9, 8000
# Layers whose neighbours correlate less than this, beyond chance, show nothing on a map.
_NOISE = 0.02
_FEWEST_PAIRS = 400


def spatial_setting(axes: tuple[int, ...] = (2, 3)) -> Any:
    """Declare the strength of spatial context, which is on by default for maps."""
    return setting(
        0.0,
        "Spatial context (0 for none)",
        "Classifies each cell with the ground around it, which gives units instead of speckle. "
        "0.5 keeps more detail, and 2 generalises further. 0 takes each cell alone, as the "
        "papers do.",
        low=0,
        high=MOST_STRENGTH,
        advanced=False,
        axes=axes,
        on_maps=1.0,
    )


def spatial_scale_setting() -> Any:
    """Declare the size of the neighbourhood, for those who do not want it chosen."""
    return setting(
        0.0,
        "Scale of the context, in map units (0 chooses it)",
        "The radius over which each layer's level and texture are measured. Bodies much "
        "narrower than twice this merge into their surroundings.",
        low=0,
        high=1e9,
        axes=(2,),
    )


@dataclass(frozen=True)
class ContextSettings:
    """The `strength` of context, and its `scale` in map units or 0.

    A method that cannot keep contacts `sharp` is given the narrowest domains instead, unless the
    cells need no help. One whose classes have their `own_spreads` needs no domains to tell loud
    white noise from quiet.
    """

    strength: float
    scale: float
    sharp: bool = True
    own_spreads: bool = False


def domain_cells(
    settings: ContextSettings,
    sample: Sample,
    transforms: Transforms,
    training: TrainingData,
    workers: Workers,
    feedback: Feedback,
) -> DomainCells | None:
    """Return the cells to fit domains on, or None if the data are not to have any."""
    if not _may_have_domains(settings, sample, training):
        return None
    squares = read_some_squares(sample, transforms, workers, feedback.stage(0, 0.3))
    cell = cell_side(sample)
    if settings.scale:
        width = width_in_cells(settings.scale, cell)
    elif not (width := _choose_width(settings, squares, training, workers, feedback.quiet())):
        return None
    feedback.note(
        "Spatial context: each cell is classified by the level and the texture of the layers "
        f"around it, at a scale of {width * cell:.4g} map units ({width:.2g} cells)."
    )
    training.note_constant_layers(feedback)
    neighbourhood = first_neighbourhood(squares, training.values, width, cell)
    return draw_domain_cells(sample, transforms, neighbourhood, workers, feedback.stage(0.3, 1))


def _may_have_domains(settings: ContextSettings, sample: Sample, training: TrainingData) -> bool:
    if not settings.strength:
        return False
    if not sample.axes:
        raise SettingError("Spatial context needs a grid. Leave it out for a table.")
    possible = sample.axes == 2 and len(training.values) <= _MOST_ROWS
    if settings.scale and not possible:
        raise SettingError(f"A scale of context needs a map of at most {_MOST_ROWS} layers.")
    return possible and bool(settings.scale or not is_noise(training))


def _choose_width(
    settings: ContextSettings,
    squares: Floats,
    training: TrainingData,
    workers: Workers,
    feedback: Feedback,
) -> float:
    """Return the neighbourhood's width in cells, or 0 if the map's units have sharp contacts."""
    grain = measure_grain(squares, workers, feedback)
    textured = grain.textured and not (grain.white and settings.own_spreads)
    if settings.sharp and not textured:
        return 0.0
    if _has_units(squares, grain, training, workers, feedback):
        return 0.0
    if not textured:
        return max(settings.strength, 1)
    width = min(_SHARE_OF_SIDE * np.sqrt(training.population), grain.length / 2, _USUAL_WIDEST)
    if not settings.sharp:  # many small classes can show more detail than a few large ones
        width /= 2
    return max(round(float(settings.strength * max(width, 1)), 1), 0.7)


def width_in_cells(scale: float, cell: float) -> float:
    """Return a scale that the user gave in map units as a width in cells."""
    if scale > WIDEST * cell:
        raise SettingError(
            f"The scale of the context, {scale:g}, is {scale / cell:,.0f} cells of {cell:g} map "
            f"units, and at most {WIDEST:g} are allowed. Give it in the units of the grid's CRS, "
            "or set a larger cell size."
        )
    return max(scale / cell, 0.7)


def _has_units(
    squares: Floats, grain: Grain, training: TrainingData, workers: Workers, feedback: Feedback
) -> bool:
    """Return whether cells taken alone fall into units, so that averaging could only blur them.

    The bands of one textured domain have gaps between them too, but are few and narrow.
    """
    values, neighbours = adjacent_cells(squares, _JUDGED_CELLS)
    if values.shape[1] < _FEWEST_PAIRS:
        return False
    scaling = fit_scaling(
        replace(training, values=values, neighbours=neighbours), "sphere", feedback
    )
    features = scaling.apply(values)
    if (most := min(distinct_cells(features, _MOST_UNITS), _MOST_UNITS)) < 2:
        return False
    search = kmeans_search(features, 0, feedback)
    best = choose_clusters(search, range(2, most + 1), 0, workers, feedback).recommended
    if grain.white and best.separation == 1:
        return True
    if best.clusters < _FEWEST_UNITS or best.separation < _LEAST_PARTED:
        return False
    pairs = np.hstack([features, scaling.apply(neighbours)])
    here, there = search.cluster([features], pairs, best.clusters)[0].reshape(2, -1)
    return bool(np.mean(here == there) >= _LEAST_SAME)


def is_noise(training: TrainingData) -> bool:
    """Return whether a grid's layers hold neither a pattern in space nor groups of values."""
    paired = np.isfinite(training.neighbours).all(axis=0).sum()
    if paired < _FEWEST_PAIRS:
        return False
    if _shows_structure(training.values, training.neighbours):
        return False
    # Units that differ in a contrast of noisy layers show only in the principal components.
    standard = fit_scaling(training, "zscore", Feedback().quiet())
    axes = standard.principal_axes()[1].T
    cells, neighbours = (axes @ standard.apply(v) for v in (training.values, training.neighbours))
    return not _shows_structure(cells, neighbours)


def _shows_structure(values: Floats, neighbours: Floats) -> bool:
    return any(
        coherence(row, beside) >= _NOISE or is_multimodal(row)
        for row, beside in zip(values, neighbours, strict=True)
    )
