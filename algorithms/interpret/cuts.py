"""The tools that cut a 3D model of classes: a slice, a section, and a body's top and base."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from qgis.core import (
    Qgis,
    QgsProcessingFeatureSource,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ...core.errors import InputError
from ...core.formats.driver import Layer, load_driver
from ...core.interpret.hole_traces import HOLES_HELP, TRACES, UNIT_HELP, SectionHoles, unit_colours
from ...core.interpret.sections import SectionSettings, section_model
from ...core.interpret.slices import (
    BODY_OUTPUTS,
    BodySettings,
    SliceSettings,
    map_body,
    slice_model,
)
from ...core.pipeline.run import Run
from ...core.settings import Settings
from ..dialog import ANY_TABLE, Dialog
from ..inputs import Arguments, geometries, wkt
from ..outputs import Results, axes_shapes, styled_shapes
from ..stored import add_map, read_map
from ..styles import style_hole_traces
from ..tables.features import Features
from ..tables.files import TableParameter
from ..tables.points import read_placed_rows
from ..tool import Tool


class CutInputs(NamedTuple):
    """A raster of levels, the settings of the cut, and any DEM."""

    model: Layer
    settings: Any
    dem: Layer | None


class SliceModel(Tool[CutInputs]):
    """Maps a 3D model at a depth or an elevation."""

    tool_id = "slice3d"
    title = "Slice a 3D model"
    about = (
        "Maps the classes of a 3D model at a depth below the ground, or at an elevation.",
        "Depth 0 with no DEM gives the top rock cell of each column: the model's own geological "
        "map. If the model was cut off below the ground, give a DEM to get true depths.",
        "The result is an ordinary class raster, which can be compared with known geology or "
        "turned into polygons.",
    )
    section = "3D grids"

    def define(self, dialog: Dialog) -> None:
        _add_model(dialog)
        dialog.add_settings(SliceSettings)
        _add_dem(
            dialog, "The ground, in any CRS. Depth is measured from it; rock above it is left out."
        )
        dialog.add(
            QgsProcessingParameterRasterDestination("OUTPUT", "Slice"),
            "The classes in band 1, and their opacity in band 2.",
        )

    def read(self, arguments: Arguments) -> CutInputs:
        return _read_cut(arguments, SliceSettings)

    def run(self, inputs: CutInputs, run: Run, results: Results) -> None:
        slice_model(*inputs, load_driver("gdal"), run)


class SectionInputs(NamedTuple):
    """What every cut has, and the x and y of a line's vertices, with their CRS as WKT.

    Any `holes` are coloured by their `unit_field`.
    """

    cut: CutInputs
    line: list[tuple[float, float]]
    crs: str
    holes: Features | None
    unit_field: str


class SectionModel(Tool[SectionInputs]):
    """Draws a vertical section along a line."""

    tool_id = "section3d"
    title = "Section through a 3D model"
    about = (
        "Draws a vertical section through a 3D model, along a line that may bend.",
        "Its x is the distance along the ground from the line's start, A, and its y is elevation. "
        "It has no CRS, so it does not lie on the map: use Zoom to Layer on the axes, or give it "
        "a map view or a layout map of its own.",
    )
    section = "3D grids"

    def define(self, dialog: Dialog) -> None:
        lines = Qgis.ProcessingSourceType.VectorLine
        _add_model(dialog)
        dialog.add(
            QgsProcessingParameterFeatureSource("LINE", "Line", [lines]),
            "One line, in any CRS. From a layer of several, use a selection, or iterate over the "
            "layer to get a section for each.",
        )
        dialog.add(TableParameter("HOLES", "Drill holes", [ANY_TABLE], optional=True), HOLES_HELP)
        dialog.add(
            QgsProcessingParameterField("CLASS_FIELD", "Unit field", None, "HOLES", optional=True),
            UNIT_HELP,
        )
        dialog.add_settings(SectionSettings)
        _add_dem(
            dialog, "The ground, in any CRS. Depth slices hang from it; rock above it is left out."
        )
        dialog.add(
            QgsProcessingParameterRasterDestination("OUTPUT", "Section"),
            "The classes in band 1, and their opacity in band 2.",
        )
        dialog.add(
            QgsProcessingParameterFeatureSink("AXES", "Section axes", lines, optional=True),
            "A frame labelled with distance, elevation and the line's bends, and the ground.",
        )
        dialog.add(
            QgsProcessingParameterFeatureSink("TRACES", TRACES[0], lines, optional=True), TRACES[1]
        )
        dialog.add_output(QgsProcessingOutputNumber("LENGTH", "Length of the line"))

    def read(self, arguments: Arguments) -> SectionInputs:
        cut, source = _read_cut(arguments, SectionSettings), arguments.source("LINE")
        holes = Features(arguments, "HOLES") if arguments.parameters.get("HOLES") else None
        line, crs = _only_line(source), wkt(source.sourceCrs())
        return SectionInputs(cut, line, crs, holes, arguments.text("CLASS_FIELD"))

    def run(self, inputs: SectionInputs, run: Run, results: Results) -> None:
        model, settings, dem = inputs.cut
        holes, driver = None, load_driver("gdal")
        if inputs.holes:
            rows = read_placed_rows(inputs.holes, run.feedback.stage(0, 0))
            holes = SectionHoles(rows, inputs.unit_field)
        section = section_model(
            model, inputs.line, inputs.crs, settings, dem, driver, run.stage(0, 0.9), holes
        )
        if section.traces and results.wants("TRACES"):
            colours = unit_colours(section.traces.values("unit"), section.legend.classes)
            style = partial(style_hole_traces, colours)
            results.write_shapes("TRACES", styled_shapes(section.traces, style), run)
        results.values["LENGTH"] = section.length
        if results.wants("AXES"):
            results.write_shapes("AXES", axes_shapes(section.axes), run)


class MapBody(Tool[CutInputs]):
    """Maps the top, base and thickness of a class."""

    tool_id = "body3d"
    title = "Top, base and thickness of a class"
    about = (
        "Maps the top, base and thickness of one class of a 3D model, and gives its volume.",
        "Several classes can be taken as one body, such as a granite and its altered rim.",
        "Its closed surface can go to a modelling program, as OBJ or DXF.",
        "Thickness counts the body's own cells, so where other rock lies between its top and "
        "base, it is less than their difference.",
    )
    section = "3D grids"

    def define(self, dialog: Dialog) -> None:
        _add_model(dialog)
        dialog.add_settings(BodySettings)
        _add_dem(
            dialog, "Only for a model of depth slices, whose top and base are otherwise depths."
        )
        for name, (label, help) in BODY_OUTPUTS.items():
            if name == "surface":
                dialog.add_file("SURFACE", label, help, "OBJ files (*.obj);;DXF files (*.dxf)")
            else:
                raster = QgsProcessingParameterRasterDestination(name.upper(), label, optional=True)
                dialog.add(raster, help)
        dialog.add_output(QgsProcessingOutputNumber("VOLUME", "Volume in km³"))

    def read(self, arguments: Arguments) -> CutInputs:
        return _read_cut(arguments, BodySettings)

    def run(self, inputs: CutInputs, run: Run, results: Results) -> None:
        results.values["VOLUME"] = map_body(*inputs, load_driver("gdal"), run)


def _add_model(dialog: Dialog) -> None:
    add_map(
        dialog,
        "3D model of classes",
        "The raster of levels that one of the 3D clustering tools wrote.",
    )


def _add_dem(dialog: Dialog, help: str) -> None:
    dialog.add(QgsProcessingParameterRasterLayer("DEM", "DEM", optional=True), help)


def _read_cut(arguments: Arguments, group: type[Settings]) -> CutInputs:
    return CutInputs(
        read_map(arguments), arguments.settings(group), arguments.optional_raster("DEM")
    )


def _only_line(source: QgsProcessingFeatureSource) -> list[tuple[float, float]]:
    lines = geometries(source)
    line = next(lines, None)
    if line is None or line.type() != Qgis.GeometryType.Line:
        raise InputError("The layer has no line, or none is selected. Draw or select one.")
    if next(lines, None) is not None:
        raise InputError(
            'The layer has several lines. Select one and tick "Selected features only", or '
            "iterate over the layer to get a section for each."
        )
    if line.constGet().partCount() > 1:
        line = line.mergeLines()
    if line.constGet().partCount() > 1:
        raise InputError("The line is in separate parts. Join them, or keep one.")
    return [(vertex.x(), vertex.y()) for vertex in line.vertices()]


TOOLS = (SliceModel(), SectionModel(), MapBody())
