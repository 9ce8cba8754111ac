"""The map of the cells that are most like chosen points or polygons."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..features.recipe import Preparation, Recipe
from ..features.scaling import fit_scaling
from ..features.transforms import Transforms
from ..formats.geotiff import created, measurements
from ..grid import Window
from ..methods import KMeans
from ..methods.method import scaling_setting
from ..pipeline import draw, measure, training_cells
from ..raster_job import RasterJob
from ..sources.raster_stack import RasterStack
from ..sources.source import Sampling, require_room_to_keep
from ..style.qml import Stop, ramp_qml
from ..style.sidecars import write_qml
from ..threads import workers
from .likeness import Likeness, signatures_of
from .targets import Targets, pick_cells

# name: (label, help)
SIMILARITY_OUTPUTS = {
    "output": (
        "Similarity",
        "From 0 to 100: a cell at 99 is more like the targets than 99% of the area is.",
    ),
    "distance": (
        "Distance to the targets",
        "How far each cell is from the target that it is most like, in standard deviations.",
    ),
}
_STOPS = (
    (50, "#f5f5f0", "the less alike half"),
    (80, "#fee391", "most alike 20%"),
    (95, "#fe9929", "most alike 5%"),
    (99, "#cc2a1e", "most alike 1%"),
    (99.9, "#49006a", "most alike 0.1%"),
)


@dataclass(frozen=True, kw_only=True)
class Similarity(Sampling):
    scaling: str = scaling_setting()


@dataclass(frozen=True)
class Similar:
    """The (rows, columns) arrays are None unless they were kept."""

    similarity: Floats | None = None
    distance: Floats | None = None


def map_similarity(
    job: RasterJob, targets: Targets, settings: Similarity, preparation: Preparation
) -> Similar:
    """Rank every cell by its distance to the nearest of the targets' signatures."""
    with job.opened() as survey:
        stack, recipe = survey.source(preparation)
        if job.keep:
            require_room_to_keep(stack, cell_bytes=2 * 4)
        transforms, likeness = _fitted(job, stack, targets, settings, recipe)
        result = _mapped(job, stack, transforms, likeness, survey.paths)
        for name, path in survey.paths.items():
            write_qml(path, ramp_qml(_stops(name, likeness)))
        return result


def _fitted(
    job: RasterJob, stack: RasterStack, targets: Targets, settings: Similarity, recipe: Recipe
) -> tuple[Transforms, Likeness]:
    def note(text: str) -> None:
        # Here spikes are limited in the distance too, so that one extreme can match another.
        job.feedback.note(text.replace(", except in the distance output", ""))

    feedback = replace(job.feedback.stage(0, 0.3), note=note)
    picked = pick_cells(targets, stack, job.driver, feedback)
    sample = draw(stack, settings, job.threads, feedback)
    with workers(job.threads, KMeans.modules) as pool:
        transforms, training = training_cells(sample, recipe, feedback)
        scaling = fit_scaling(training, settings.scaling, feedback)
        features = [
            scaling.apply(transforms.tame(transforms.apply(each.values, each.locations.copy)))
            for each in picked
        ]
        signatures = signatures_of(features, pool, job.feedback.stage(0.3, 0.4))
        likeness = Likeness(scaling, signatures, training.values, transforms.compositions)
    feedback.note(f"{len(picked):,} target(s) give {len(signatures):,} signature(s).")
    return transforms, likeness


def _mapped(
    job: RasterJob,
    stack: RasterStack,
    transforms: Transforms,
    likeness: Likeness,
    paths: Mapping[str, Path],
) -> Similar:
    kept = np.empty((2, *stack.grid.window.shape), np.float32) if job.keep else None
    with ExitStack() as cleanup:
        writers = {
            band: cleanup.enter_context(
                created(
                    paths[name],
                    measurements(stack.grid, [label]),
                    job.driver,
                    job.feedback,
                    job.threads,
                )
            )
            for band, (name, (label, _)) in enumerate(SIMILARITY_OUTPUTS.items())
            if name in paths
        }

        def write(place: Window, bands: Floats) -> None:
            for band, writer in writers.items():
                writer.write(1, place, bands[band])
            if kept is not None:
                kept[:, place.slices[0], place.slices[1]] = bands

        measure(stack, transforms, likeness.of, write, job.threads, job.feedback.stage(0.4, 1))
    return Similar() if kept is None else Similar(*kept)


def _stops(name: str, likeness: Likeness) -> list[Stop]:
    """Both rasters look the same, and each legend gives the other's values."""
    stops: list[Stop] = []
    for index, (level, colour, words) in enumerate(reversed(_STOPS)):
        distance = likeness.distance_at(level)
        if name == "output":
            reach = "over" if level == _STOPS[0][0] else "under"
            stops.append((level, colour, f"{level:g} · {words} (distance {reach} {distance:.2g})"))
        else:
            stops.append((distance + index * 1e-6, colour, f"{distance:.3g} · {words}"))
    return sorted(stops)
