"""LVQ for a table of samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)

from ...core.features.recipe import TransformSettings
from ...core.methods.lvq import Lvq
from ...core.pipeline.clustering import cluster
from ...core.pipeline.dataset import Result
from ...core.tables.records import Records
from ...core.tables.source import TableDataset, TrainingTable
from ..samples.features import Features, read_records
from ..samples.table_tool import TableTool
from ..tool import Parameters
from .learning import Learning


class LvqTable(Learning, TableTool):
    tool_id, title = "lvqtable", f"{Lvq.title} (table)"
    output_label = "LVQ classes of samples"
    about = (
        "Learns classes from labelled samples, and gives one to every row of a table.",
        "The labelled samples are another table with the same fields, in the same units, or the "
        "rows of the input that already have a class: for those, choose the input again. For "
        "basalts, a preset in the advanced parameters has the usual elements and ratios.",
        "Each row also gets its characters: every class whose own samples it resembles. It may "
        "have one, several, as a mixture does, or none.",
        "The log and the report give the accuracy on samples that were held out of training. A "
        "row with gaps is classified from the values that it has.",
    )

    def add_training(self) -> None:
        kinds = [Qgis.ProcessingSourceType.Vector]
        self.add(
            QgsProcessingParameterFeatureSource(
                "TRAINING", "Labelled samples (may be the input itself)", kinds, optional=True
            ),
            "Its fields are matched to the input's by name. To learn from the rows of the input "
            "that have a class, choose the input again; a script can leave it out.",
        )
        self.add(
            QgsProcessingParameterField(
                "CLASS_FIELD", "Class field (choose the labelled samples first)", None, "TRAINING"
            ),
            "The field of the labelled samples, or else of the input, that names the class. Names "
            "that differ only in case or spaces are one class.",
        )

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        super().copy_inputs(parameters, context)
        given = parameters.get("TRAINING")
        self._training = Features(self, "TRAINING", parameters, context) if given else None
        self._class_field = self.parameterAsString(parameters, "CLASS_FIELD", context)

    def records(self, fields: Sequence[str]) -> Records:
        own_labels = fields and self._training is None
        return super().records([*fields, self._class_field] if own_labels else fields)

    def classify(self, job: TableDataset, method: Lvq, preparation: TransformSettings) -> Result:
        training = job.records
        if self._training:
            names = self._training.fields.names()
            training = read_records(self._training, names, self.feedback.stage(0, 0))
        dataset = replace(job, training=TrainingTable(training, self._class_field))
        return cluster(dataset, method, preparation, self.active)
