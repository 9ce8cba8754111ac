"""Compare with known geology."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterRasterLayer,
)

from ...core.errors import SettingError
from ...core.feedback import Feedback
from ...core.formats.driver import Driver
from ...core.interpret.class_raster import ClassRaster
from ...core.interpret.compare import (
    KnownPoints,
    KnownPolygons,
    KnownRaster,
    confusion_lines,
    confusion_table,
)
from .. import packages
from ..inputs import optional_source
from ..tool import Parameters
from .evidence import known_raster, known_shapes
from .naming_tool import Findings, NamingTool


class Compare(NamingTool):
    tool_id = "compare"
    title = "Compare with known geology"
    about = (
        "Measures how well a map of classes agrees with mapped units, outcrops or another map.",
        "Give the known geology as polygons or points with a field that names the unit, or as a "
        "raster of units. Any CRS or grid will do. Each cell takes the unit at its centre, and "
        "each point counts once. Names that differ only in case or spaces are one unit.",
        "The classes may be a 3D model. A surface map is then compared with the top rock cell of "
        "each column, and drill-hole points that have a Z or an elevation field with the cells "
        "that hold them. That field is among the advanced parameters.",
        "The table and the log give the confusion matrix, as counts and as shares, and the "
        "pairing of one class with one unit that gets the most right, with its accuracy.",
        "The adjusted Rand index and adjusted mutual information need no pairing. Both are 1 for "
        "the same map and about 0 for chance. Disagreement is not always error: it may show "
        "where the geological map deserves another look.",
        "Ask for the renamed classes to get a copy of the map whose legend names each class "
        "after its commonest unit.",
    )

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.add_classes(
            "A raster of classes numbered from 1, made here or by other software, or a 3D model."
        )
        kinds = [Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorPoint]
        self.add(
            QgsProcessingParameterFeatureSource("KNOWN", "Known geology", kinds, optional=True),
            "Polygons or points. Where polygons overlap, the smaller one counts.",
        )
        self.add(
            QgsProcessingParameterField("CLASS_FIELD", "Unit field", None, "KNOWN", optional=True),
            "The field that names each feature's unit. Features with a blank are left out.",
        )
        self.add(
            QgsProcessingParameterRasterLayer(
                "KNOWN_RASTER", "Or known geology as a raster", optional=True
            ),
            "Whole numbers on any grid, named as in its legend. It is never interpolated.",
        )
        self.add(
            QgsProcessingParameterField(
                "ELEVATION_FIELD", "Elevation field, for a 3D model", None, "KNOWN", optional=True
            ),
            "Each point's elevation, in place of its Z. In metres, or in feet if the model is.",
            advanced=True,
        )
        self.add(
            QgsProcessingParameterField(
                "DEPTH_FIELD", "Or depth field, for depth slices", None, "KNOWN", optional=True
            ),
            "Each point's depth, for a 3D model whose levels are depths below the ground.",
            advanced=True,
        )
        self.add_results(
            "Confusion matrix",
            "A row per class, with its count and shares in every unit.",
            "A copy of the classes, each named after its commonest unit.",
        )
        self.addOutput(QgsProcessingOutputNumber("ACCURACY", "Accuracy of the best match, 0 to 1"))
        self.addOutput(QgsProcessingOutputNumber("ARI", "Adjusted Rand index"))
        self.addOutput(QgsProcessingOutputNumber("AMI", "Adjusted mutual information"))

    def gather(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        shapes = optional_source(self, "KNOWN", parameters, context)
        grid = self.parameterAsRasterLayer(parameters, "KNOWN_RASTER", context)
        if (shapes is None) == (grid is None):
            raise SettingError(
                "Give the known geology once: either as polygons or points (KNOWN), "
                "or as a raster (KNOWN_RASTER)."
            )
        vertical = [
            self.parameterAsString(parameters, name, context)
            for name in ("ELEVATION_FIELD", "DEPTH_FIELD")
        ]
        if all(vertical):
            raise SettingError("Name an elevation field or a depth field, but not both.")
        self._known: KnownPoints | KnownPolygons | KnownRaster
        if grid is None:
            field = self.parameterAsString(parameters, "CLASS_FIELD", context)
            self._known = known_shapes(shapes, field, *vertical)
        else:
            self._known = known_raster(grid)

    def interpret(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Findings:
        packages.require()
        agreement = self._known.compare(raster, driver, feedback)
        for line in confusion_lines(agreement, self._known.counted):
            feedback.note(line)
        return Findings(
            confusion_table(agreement, [each.character for each in raster.classes]),
            agreement.dominant,
            {"ACCURACY": agreement.accuracy, "ARI": agreement.ari, "AMI": agreement.ami},
        )
