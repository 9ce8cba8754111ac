"""The tool that splits one class."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from qgis.core import Qgis, QgsProcessingContext, QgsProcessingParameterNumber

from ...core.interpret.subdivide import PartSettings, SubdivideSettings, subdivide_class
from ...core.pipeline.clustering import MatchSettings
from ...core.pipeline.dataset import Dataset, Result
from ..tool import Parameters
from .revision_tool import RevisionTool


class SubdivideClass(RevisionTool):
    tool_id = "subdivide"
    title = "Subdivide a class"
    output_label = "Subdivided classes"
    about = (
        "Splits one class into parts, and leaves the rest of the map as it is.",
        "Use it to look for phases or alteration within one unit, which asking for more classes "
        "would not do without redrawing the others. No cell enters or leaves the class.",
        "The largest part keeps the class's number and colour, and the others are added at the "
        "end of the legend. Each is named for how it differs from the rest of the class. Parts "
        "that are pale all over are a gradation, not separate rocks.",
    )

    def add_revision(self) -> None:
        (number,) = (each for each in SubdivideSettings.declared() if each.name == "class_number")
        whole = Qgis.ProcessingNumberParameterType.Integer
        self.add(
            QgsProcessingParameterNumber(
                "CLASS", number.label, whole, number.default, False, number.low, number.high
            ),
            number.help,
        )
        self.add_settings(PartSettings)

    def revise(
        self,
        job: Dataset,
        model: Path,
        matching: MatchSettings,
        parameters: Parameters,
        context: QgsProcessingContext,
    ) -> Result:
        settings = SubdivideSettings(
            class_number=self.parameterAsInt(parameters, "CLASS", context),
            **asdict(self.settings(PartSettings, parameters, context)),
        )
        return subdivide_class(job, model, matching, settings, self.active)
