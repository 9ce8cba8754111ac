"""The tool that suggests where to look for the next outcrops."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterRasterLayer,
)

from ...core.errors import InputError
from ...core.formats.driver import Layer, load_driver
from ...core.formats.geojson import mask_polygons
from ...core.interpret.visits import AREA, VisitArea, VisitSettings, suggest_visits
from ...core.pipeline.run import Run
from ..dialog import Dialog
from ..inputs import Arguments
from ..outputs import Results, styled_shapes
from ..styles import style_visits
from ..tool import Tool


class VisitInputs(NamedTuple):
    """A map made from outcrops, the area that can be reached, and the settings."""

    classes: Layer
    area: VisitArea
    settings: VisitSettings


class SuggestVisits(Tool[VisitInputs]):
    """Ranks the places where an outcrop would mend most of a map."""

    tool_id = "visits"
    title = "Suggest places to visit"
    about = (
        "Ranks the places where one more outcrop would improve a map most.",
        'Give the result of "Map known units (Kriging classifier)". A place ranks high if '
        "the map is in doubt there and all around, and no outcrop or higher rank is near.",
        "Each point has its rank, the unit now mapped there, and its doubt: the chance that this "
        "is wrong. The tool does not know where rock is exposed, so use the area for that.",
    )
    section = "Interpretation"
    tags = ("field", "outcrop", "sampling", "traverse", "active", "learning", "geology")

    def define(self, dialog: Dialog) -> None:
        kinds = Qgis.ProcessingSourceType
        dialog.add(
            QgsProcessingParameterRasterLayer("RESULT", "Mapped units"),
            "A map made from outcrops, with its .model.json file beside it.",
        )
        area = QgsProcessingParameterFeatureSource(
            "AREA", AREA[0], [kinds.VectorPolygon], optional=True
        )
        dialog.add(area, AREA[1])
        dialog.add_settings(VisitSettings)
        dialog.add(
            QgsProcessingParameterFeatureSink("OUTPUT", "Places to visit", kinds.VectorPoint),
            "Points labelled by rank.",
        )

    def read(self, arguments: Arguments) -> VisitInputs:
        shapes, crs = arguments.shapes("AREA")
        if not shapes and arguments.unchecked_source("AREA") is not None:
            raise InputError("The area to visit has no polygons. Check any filter or selection.")
        area = VisitArea(mask_polygons(shapes) if shapes else [], crs)
        return VisitInputs(arguments.raster("RESULT"), area, arguments.settings(VisitSettings))

    def run(self, inputs: VisitInputs, run: Run, results: Results) -> None:
        places = suggest_visits(*inputs, load_driver("gdal"), run)
        results.write_shapes("OUTPUT", styled_shapes(places, style_visits), run)


TOOLS = (SuggestVisits(),)
