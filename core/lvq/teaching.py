"""Whole jobs that learn from labelled shapes or rows. Every interface calls these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..clustering import fit_and_label
from ..features.recipe import Preparation, Recipe
from ..feedback import Feedback
from ..interpret.known_shapes import KnownPoints, KnownPolygons
from ..job import Job, Result
from ..model import Model
from ..raster_job import RasterJob
from ..sources.raster_stack import RasterStack
from ..sources.source import Sample, Source
from ..tables.job import TableJob
from ..tables.records import Records
from ..tables.samples import Samples
from ..threads import workers
from .from_shapes import from_shapes
from .from_table import from_table, trained_by
from .job import train
from .labelled import Labelled
from .method import Lvq


def classify_rasters(
    job: RasterJob, known: KnownPoints | KnownPolygons, method: Lvq, preparation: Preparation
) -> Result:
    def labelled(stack: RasterStack, feedback: Feedback) -> Labelled:
        return from_shapes(known, stack, job.driver, method.seed, feedback)

    return _classify(job, method, preparation, labelled)


def classify_table(
    job: TableJob, training: Records, class_field: str, method: Lvq, preparation: Preparation
) -> Result:
    """`training` may be the job's own records."""

    def labelled(samples: Samples, feedback: Feedback) -> Labelled:
        return from_table(training, class_field, samples, feedback)

    return _classify(trained_by(job, training, class_field), method, preparation, labelled)


def _classify(
    job: Job, method: Lvq, preparation: Preparation, labelled: Callable[[Any, Feedback], Labelled]
) -> Result:
    """`labelled` is given the fit's own feedback, whose notes are kept for the report."""

    def fit(source: Source, sample: Sample, recipe: Recipe, feedback: Feedback) -> Model:
        with workers(job.threads, method.modules):
            return train(labelled(source, feedback), sample, method, recipe, feedback)

    return fit_and_label(job, method, preparation, fit)
