"""Name classes from rock properties."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsProcessingContext, QgsProcessingParameterFeatureSource

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.delimited import read_rows
from ...core.formats.driver import Driver
from ...core.interpret.class_raster import ClassRaster
from ...core.interpret.rock_properties import rank_units, ranking_lines, ranking_table
from ...core.interpret.rock_table import read_rock_units
from ..inputs import required_source, source_layer
from ..tool import Parameters
from .evidence import table_rows, whole_text_file
from .naming_tool import Findings, NamingTool


class NameClasses(NamingTool):
    tool_id = "nameclasses"
    title = "Name classes from rock properties"
    about = (
        "Ranks the units that each class could be, from a table of their ranges of density, "
        "resistivity or any other layer of the map.",
        "The table has a row per unit: its name, then a column per layer, headed by the layer's "
        "name. Case and units in brackets are ignored, and values are not converted. Write a range "
        'as 2.61–2.69 or >100, or use two columns such as "density min" and "density max". A blank '
        "allows any value. The log shows each range as it was read.",
        "A unit fits if the class's median lies in every range given for it. Units that fit tie "
        "for first place. The others follow by how far outside they are, in logarithm where the "
        'ranges span decades. If none fits, the verdict is "no unit fits".',
        "Ask for the renamed classes to get a copy of the map with the verdicts in its legend.",
    )

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.add_classes(
            "A map or 3D model made by LithoCluster, whose attribute table holds the medians."
        )
        self.add(
            QgsProcessingParameterFeatureSource(
                "UNITS", "Units and their ranges", [Qgis.ProcessingSourceType.Vector]
            ),
            "A CSV file, spreadsheet or other table, with a row per unit and a column per layer.",
        )
        self.add_results(
            "Candidate units",
            "A row per class and unit, best first, with the properties that do not fit.",
            "A copy of the classes, each named after the units that fit it.",
        )

    def gather(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        layer = source_layer(parameters["UNITS"], context)
        self._table = whole_text_file(layer, parameters["UNITS"]) or table_rows(
            required_source(self, "UNITS", parameters, context)
        )

    def interpret(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Findings:
        if not raster.layers:
            raise InputError(
                f'"{raster.layer.name}" has no medians for its classes. Use a map made by '
                "LithoCluster, and keep its .aux.xml file beside it."
            )
        table, layers = self._table, raster.layers
        rows = read_rows(table) if isinstance(table, Path) else table
        units = read_rock_units(rows, layers, feedback)
        medians = np.array([each.medians for each in raster.classes], float)
        rankings = rank_units(medians, layers, units, feedback)
        for line in ranking_lines(units, rankings):
            feedback.note(line)
        return Findings(
            ranking_table(rankings, [each.character for each in raster.classes]),
            [each.verdict if each.candidates else "" for each in rankings],
        )
