"""Whole jobs that learn from labelled shapes or rows. Every interface calls these."""

from __future__ import annotations

from ..features.recipe import Preparation
from ..feedback import Feedback
from ..interpret.known_shapes import KnownPoints, KnownPolygons
from ..job import Result
from ..raster_job import RasterJob
from ..sources.raster_stack import RasterStack
from ..tables.job import TableJob
from ..tables.records import Records
from ..tables.samples import Samples
from .from_shapes import from_shapes
from .from_table import from_table, trained_by
from .job import classify
from .labelled import Labelled
from .method import Lvq


def classify_rasters(
    job: RasterJob, known: KnownPoints | KnownPolygons, method: Lvq, preparation: Preparation
) -> Result:
    def labelled(stack: RasterStack, feedback: Feedback) -> Labelled:
        return from_shapes(known, stack, job.driver, method.seed, feedback)

    return classify(job, method, preparation, labelled)


def classify_table(
    job: TableJob, training: Records, class_field: str, method: Lvq, preparation: Preparation
) -> Result:
    """`training` may be the job's own records."""

    def labelled(samples: Samples, feedback: Feedback) -> Labelled:
        return from_table(training, class_field, samples, feedback, training is job.records)

    return classify(trained_by(job, training, class_field), method, preparation, labelled)
