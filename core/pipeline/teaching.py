"""Whole jobs that learn from labelled shapes or rows. Every interface calls these."""

from __future__ import annotations

from ..features.labels import TrainingLabels
from ..features.recipe import TransformSettings
from ..feedback import Feedback
from ..methods.lvq import Lvq
from ..rasters.shapes import LabelledPoints, LabelledPolygons
from ..rasters.source import RasterJob
from ..rasters.stack import RasterStack
from ..rasters.training import labels_from_shapes
from ..tables.records import Records
from ..tables.source import TableJob, TableSource, labels_from_table, trained_by
from .dataset import Result
from .run import classify_with_labels


def classify_rasters(
    job: RasterJob,
    known: LabelledPoints | LabelledPolygons,
    method: Lvq,
    preparation: TransformSettings,
) -> Result:
    def labelled(stack: RasterStack, feedback: Feedback) -> TrainingLabels:
        return labels_from_shapes(known, stack, job.driver, method.seed, feedback)

    return classify_with_labels(job, method, preparation, labelled)


def classify_table(
    job: TableJob, training: Records, class_field: str, method: Lvq, preparation: TransformSettings
) -> Result:
    """`training` may be the job's own records."""

    def labelled(samples: TableSource, feedback: Feedback) -> TrainingLabels:
        return labels_from_table(training, class_field, samples, feedback, training is job.records)

    return classify_with_labels(
        trained_by(job, training, class_field), method, preparation, labelled
    )
