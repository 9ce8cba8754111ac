"""The tool that lays out a map for print."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from qgis.core import (
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterRasterLayer,
    QgsProject,
)

from ...core.errors import SettingError
from ...core.feedback import SILENT
from ...core.formats.driver import Layer, load_driver
from ...core.formats.output_checks import FileFormat, require_ending
from ...core.formats.staging import writing
from ...core.interpret.sheet import SheetSettings, prepare_sheet
from ...core.interpret.stored import StoredResult
from ...core.pipeline.run import Run
from ..dialog import Dialog
from ..inputs import Arguments
from ..interpret import qgis_tracer
from ..interpret.mapping import add_min_area
from ..outputs import Results
from ..stored import read_required_result
from ..tool import Tool
from .layout import add_to_project, print_sheet
from .main_thread import on_main_thread
from .projection import choose_projection
from .sheet_layers import write_shapes

_PRINTED = FileFormat("a PDF or a PNG", (".pdf", ".png"))


class SheetInputs(NamedTuple):
    """A map, any DEM, the minimum area in km² if given, and any project that is to get a layout."""

    stored: StoredResult
    dem: Layer | None
    min_area: float | None
    settings: SheetSettings
    project: QgsProject | None


class MapSheet(Tool[SheetInputs]):
    """Makes a print layout, a PDF, or both."""

    tool_id = "mapsheet"
    title = "Map sheet"
    about = (
        "Lays out a map for print in one step, as a layout that you can edit or as a PDF.",
        "The sheet has labelled units on shaded relief, their contacts, a legend with your names "
        "and notes, a grid, a round scale, a north arrow, and a note of the data and method.",
        "The layout is under Project ▸ Layouts. Its layers are in a group of their own, and are "
        "saved inside the project. After changing the result, run this again for a new layout.",
    )
    section = "Delivery"
    tags = (*Tool.tags, "layout", "print", "pdf", "legend", "hillshade", "client")

    def define(self, dialog: Dialog) -> None:
        dialog.add(
            QgsProcessingParameterRasterLayer("RESULT", "Result"),
            "A map of classes, with the names and colours in its legend.",
        )
        dialog.add_settings(SheetSettings)
        dialog.add(
            QgsProcessingParameterRasterLayer("DEM", "DEM for shaded relief", optional=True),
            "By default, a DEM that the map was made with. Without one, the colours are flat.",
        )
        add_min_area(dialog, "to suit the paper")
        dialog.add(
            QgsProcessingParameterBoolean("ADD_LAYOUT", "Add a layout to the project", True),
            "It never replaces an earlier layout.",
        )
        kinds = "PDF files (*.pdf);;PNG files (*.png)"
        dialog.add_file("OUTPUT", "Sheet", "The sheet as a PDF, or as a PNG picture.", kinds)
        dialog.add_output(QgsProcessingOutputString("LAYOUT", "Name of the layout"))

    def read(self, arguments: Arguments) -> SheetInputs:
        project = arguments.context.project() if arguments.flag("ADD_LAYOUT") else None
        if project is None and not arguments.destination("OUTPUT"):
            raise SettingError("Give a file for the sheet (OUTPUT), as no project is to get it.")
        return SheetInputs(
            read_required_result(arguments),
            arguments.optional_raster("DEM"),
            arguments.optional_number("MIN_AREA"),
            arguments.settings(SheetSettings),
            project,
        )

    def run(self, inputs: SheetInputs, run: Run, results: Results) -> None:
        stored, dem, min_area, settings, project = inputs
        path, driver = run.outputs.paths.get("output"), load_driver("gdal")
        if path:
            require_ending(path, _PRINTED)
        draft = run.staging.reserve(path) if path else None
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder, stage = Path(scratch), run.stage(0, 0.6)
            sheet = prepare_sheet(
                stored, dem, min_area, settings, folder, driver, qgis_tracer, stage
            )
            # A CRS lasts only as long as the thread that made it, and the layout keeps these.
            projection = on_main_thread(partial(choose_projection, sheet.layers.units))
            write_shapes(sheet, projection)
            run.feedback.advance(0.7)
            if draft:
                with writing(draft):
                    on_main_thread(partial(print_sheet, sheet, projection, draft, run.feedback))
            run.feedback.advance(0.95)
            run.staging.commit()  # so that a run which fails leaves the project as it was
            if project is not None:
                log = SILENT if draft else run.feedback  # printing has said the same
                name = on_main_thread(partial(add_to_project, sheet, projection, project, log))
                results.values["LAYOUT"] = name
                run.feedback.note(f'The layout "{name}" is under Project ▸ Layouts.')


TOOLS = (MapSheet(),)
