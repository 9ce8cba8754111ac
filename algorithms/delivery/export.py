"""The tool that writes a map as one styled file for the field."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsProcessingParameterFileDestination, QgsProcessingParameterRasterLayer

from ...core.formats.driver import load_driver
from ...core.interpret.export import OUTPUT_HELP, TITLE, ExportSettings, export_map
from ...core.interpret.stored import StoredResult
from ...core.pipeline.run import Run
from ..dialog import Dialog
from ..inputs import Arguments
from ..interpret import qgis_tracer
from ..interpret.mapping import add_min_area
from ..outputs import Results
from ..sinks import write_layer
from ..stored import read_required_result
from ..tool import Tool


class ExportInputs(NamedTuple):
    """A map, the minimum area in km² or None for the default, and the settings."""

    stored: StoredResult
    min_area: float | None
    settings: ExportSettings


class Export(Tool[ExportInputs]):
    """Writes a GeoPackage or a KMZ."""

    tool_id = "export"
    title = TITLE
    about = (
        "Writes a map's units, contacts and targets as one styled file, to take into the field.",
        "A GeoPackage holds its colours and labels, so it opens styled in QField or QGIS with no "
        "other file. A KMZ opens coloured in Google Earth. Both have your names and notes.",
        "Targets are the places that fit no class, each with its rank and reason. They need the "
        "layers that the map was made from, and are left out with a warning if those are gone.",
    )
    section = "Delivery"
    tags = (*Tool.tags, "qfield", "geopackage", "kmz", "kml", "google earth", "field")

    def define(self, dialog: Dialog) -> None:
        dialog.add(
            QgsProcessingParameterRasterLayer("RESULT", "Result"),
            "A map of classes, with the names and colours in its legend.",
        )
        add_min_area(dialog)
        dialog.add_settings(ExportSettings)
        kinds = "GeoPackage (*.gpkg);;KMZ for Google Earth (*.kmz)"
        dialog.add(QgsProcessingParameterFileDestination("OUTPUT", "Field map", kinds), OUTPUT_HELP)

    def read(self, arguments: Arguments) -> ExportInputs:
        return ExportInputs(
            read_required_result(arguments),
            arguments.optional_number("MIN_AREA"),
            arguments.settings(ExportSettings),
        )

    def run(self, inputs: ExportInputs, run: Run, results: Results) -> None:
        stored, min_area, settings = inputs
        path, driver = Path(results.paths["OUTPUT"]), load_driver("gdal")
        export_map(stored, path, min_area, settings, driver, qgis_tracer, write_layer, run)


TOOLS = (Export(),)
