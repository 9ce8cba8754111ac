"""LVQ for a stack of rasters."""

from __future__ import annotations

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
from ...core.rasters.source import RasterDataset
from ..geology.evidence import known_shapes
from ..inputs import required_source
from ..raster_tool import RasterTool
from ..tool import Parameters
from .learning import Learning


class LvqTool(Learning, RasterTool):
    tool_id, title = "lvq", Lvq.title
    output_label = "LVQ classes"
    about = (
        "Learns classes from labelled points or polygons, and maps them over the whole survey.",
        "Give outcrops, mapped units or areas that you have drawn, with a field that names the "
        "class. Several polygons of each class, far apart, teach more than one large one.",
        "The log and the report give the accuracy on whole polygons or blocks that were held out "
        "of training. Neighbouring cells are alike, so testing on them would flatter the map.",
        "Cells fade where another class is nearly as close. Every cell gets one of your classes, "
        "even where the rock is none of them: the distance output shows such places.",
    )

    def add_training(self) -> None:
        kinds = [Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorPoint]
        self.add(
            QgsProcessingParameterFeatureSource("TRAINING", "Labelled points or polygons", kinds),
            "In any CRS. Where polygons overlap, the smaller one counts. A selection can be used.",
        )
        self.add(
            QgsProcessingParameterField("CLASS_FIELD", "Class field", None, "TRAINING"),
            "Names that differ only in case or spaces are one class. Blanks are left out.",
        )

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        super().copy_inputs(parameters, context)
        source = required_source(self, "TRAINING", parameters, context)
        field = self.parameterAsString(parameters, "CLASS_FIELD", context)
        self._known = known_shapes(source, field, "", "")

    def classify(self, job: RasterDataset, method: Lvq, preparation: TransformSettings) -> Result:
        return cluster(replace(job, training=self._known), method, preparation, self.active)
