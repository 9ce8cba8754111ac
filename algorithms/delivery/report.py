"""The tool that writes a report on a stored result."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import Qgis, QgsProcessingParameterFileDestination, QgsProcessingParameterMapLayer

from ...core.formats.driver import load_driver
from ...core.interpret.compare import Known
from ...core.interpret.reporting import TITLE, ReportSettings, report_result
from ...core.interpret.stored import StoredResult
from ...core.pipeline.run import REPORT_OUTPUT, Run
from ..dialog import ANY_TABLE, HTML, Dialog
from ..inputs import Arguments
from ..interpret.geology import add_known, read_known
from ..outputs import Results
from ..stored import read_required_result
from ..tool import Tool


class ReportInputs(NamedTuple):
    """A result, any known geology, and the user's words."""

    stored: StoredResult
    known: Known | None
    settings: ReportSettings


class Report(Tool[ReportInputs]):
    """Writes the page that a clustering's REPORT gives, at any later time."""

    tool_id = "report"
    title = TITLE
    about = (
        "Writes one HTML page on a map, a 3D model or a table, with your names, colours and notes.",
        "It opens with what a client needs: your title and remarks, the date, the CRS, any doubt, "
        "the map and its legend. The technical detail follows. The page works offline and on a "
        "phone. For a PDF, print it from a browser.",
        "Give known geology to add how well the classes agree with it.",
        "The result's layers are read again, so they must be where they were, or in the project "
        "under the same names.",
    )
    section = "Delivery"
    tags = ("report", "html", "pdf", "client", "print", "geology")

    def define(self, dialog: Dialog) -> None:
        kinds = [Qgis.ProcessingSourceType.Raster, ANY_TABLE]
        dialog.add(
            QgsProcessingParameterMapLayer("RESULT", "Result", types=kinds),
            "A map, 3D model or table made by LithoCluster, with the legend that it has now.",
        )
        dialog.add_settings(ReportSettings)
        add_known(dialog)
        label, help = REPORT_OUTPUT
        dialog.add(QgsProcessingParameterFileDestination("REPORT", label, HTML), help)

    def read(self, arguments: Arguments) -> ReportInputs:
        compared = any(arguments.parameters.get(name) for name in ("KNOWN", "KNOWN_RASTER"))
        known = read_known(arguments) if compared else None
        return ReportInputs(
            read_required_result(arguments), known, arguments.settings(ReportSettings)
        )

    def run(self, inputs: ReportInputs, run: Run, results: Results) -> None:
        report_result(*inputs, load_driver("gdal"), run)


TOOLS = [Report()]
