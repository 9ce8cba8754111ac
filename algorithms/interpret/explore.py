"""The tools that group or subdivide a model's classes, and that search for similar cells."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

from qgis.core import Qgis, QgsProcessingParameterFeatureSource, QgsProcessingParameterNumber

from ...core.errors import SettingError
from ...core.features.recipe import TransformSettings
from ...core.formats.driver import load_driver
from ...core.interpret.group import GroupSettings, group_classes
from ...core.interpret.similarity import (
    SIMILARITY_OUTPUTS,
    SimilaritySettings,
    map_similarity,
    targets_in,
)
from ...core.interpret.stored import StoredResult
from ...core.interpret.subdivide import PartSettings, SubdivideSettings, subdivide_class
from ...core.pipeline.clustering import MatchSettings
from ...core.pipeline.dataset import Result
from ...core.pipeline.run import Run
from ...core.rasters.source import RasterDataset
from ...core.settings import Settings
from ..clustering import ApplyInputs, Data, read_saved_inputs
from ..dialog import JSON, Dialog
from ..inputs import Arguments
from ..outputs import Results
from ..rasters import RasterData
from ..stored import add_result, read_result
from ..tables.data import TableData
from ..tool import Tool

_RASTERS = RasterData()


class RevisionInputs(NamedTuple):
    """The data with the model that was fitted on them, and the settings of the change."""

    saved: ApplyInputs
    settings: Any


class ReviseTool(Tool[RevisionInputs]):
    """Changes the classes of a result. The tool for rasters also takes a 3D model."""

    section = "Interpretation"
    # The function of core that makes the change
    revise: Callable[..., Result]

    def __init__(self, data: Data[Any]) -> None:
        self.data, self.axes, self.icon_name = data, data.axes, self.tool_id
        self.tool_id += data.id_suffix
        self.title += data.title_suffix

    def add_inputs(self, dialog: Dialog) -> None:
        """Add the result, and the data and model that may be given in its place."""
        what = "A map or a 3D model" if self.axes else "The output of a tool for tables"
        add_result(dialog, f"{what}. Nothing else is needed.", table=not self.axes)
        self.data.add_input(dialog, "Only without a result, or if its own cannot be found.")
        dialog.make_optional("INPUT")
        dialog.add_model_input(
            "In place of a result: a saved model, fitted on those data.", advanced=True
        )

    def add_outputs(self, dialog: Dialog, label: str) -> None:
        """Add the settings for reading the data, and the outputs."""
        dialog.add_settings(MatchSettings)
        self.data.add_reading(dialog)
        self.data.add_results(dialog, None, label)
        dialog.add_file(
            "OUTPUT_MODEL",
            "New model",
            'The model with its new classes, for "Reuse a saved model" or a further revision.',
            JSON,
        )
        dialog.add_summary()
        dialog.add_report()

    def read_with(self, arguments: Arguments, settings: Settings) -> RevisionInputs:
        """Return what `add_inputs` added, with the settings of the change."""
        return RevisionInputs(read_saved_inputs(self.data, arguments, other_area=False), settings)

    def run(self, inputs: RevisionInputs, run: Run, results: Results) -> None:
        data, model, matching, sources, follow = inputs.saved
        run.staging.protect(sources)
        dataset = self.data.dataset(data, run, None if matching.by_order else model)
        stage = run.stage(*self.data.stage)
        result = self.revise(dataset, model, matching, inputs.settings, stage, follow)
        self.data.write(data, result, run, results)
        results.write_table("SUMMARY", result.summary, run)


class _MapOrModel(RasterData):
    """Rasters, or the inputs of a 3D result, whose OUTPUT is a raster too."""

    def read_like(self, arguments: Arguments, stored: StoredResult | None) -> Any:
        if stored is None or stored.kind != "3D model":
            return super().read_like(arguments, stored)
        if arguments.parameters.get("INPUT") or arguments.destination("RGB"):
            raise SettingError("A 3D result takes no layers (INPUT), and gives no RGB picture.")
        return stored.dataset(load_driver("gdal"))


class GroupClasses(ReviseTool):
    """Merges the classes of a result."""

    revise = staticmethod(group_classes)
    tool_id = "group"
    title = "Group classes"
    about = (
        "Groups the nodes of a self-organising map into facies, or merges classes.",
        'List the groups by the numbers in the legend, one per line: "1-4, 13-16: fluid". The '
        "name is optional. Listed groups are numbered in the order given; classes that you leave "
        "out follow, each as a class of its own.",
        "With no list, the most alike are merged by Ward's method. The log gives the result as a "
        "list, which you can copy, name, adjust and run again.",
        "No boundary moves: a group is exactly the cells of its members. Cells fade where they "
        "lie between groups.",
    )

    def define(self, dialog: Dialog) -> None:
        self.add_inputs(dialog)
        dialog.add_settings(GroupSettings)
        self.add_outputs(dialog, "Grouped classes")

    def read(self, arguments: Arguments) -> RevisionInputs:
        return self.read_with(arguments, arguments.settings(GroupSettings))


class SubdivideClass(ReviseTool):
    """Splits one class of a result."""

    revise = staticmethod(subdivide_class)
    tool_id = "subdivide"
    title = "Subdivide a class"
    about = (
        "Splits one class into parts, and leaves the rest of the map as it is.",
        "Use it to look for phases or alteration within one unit, which asking for more classes "
        "would not do without redrawing the others. No cell enters or leaves the class.",
        "The largest part keeps the class's number and colour, and the others are added at the "
        "end of the legend. Each is named for how it differs from the rest of the class. Parts "
        "that are pale all over are a gradation, not separate rocks.",
    )

    def define(self, dialog: Dialog) -> None:
        self.add_inputs(dialog)
        # Its parameter is CLASS, which a field cannot be called in Python.
        number = next(s for s in SubdivideSettings.declared() if s.name == "class_number")
        whole = Qgis.ProcessingNumberParameterType.Integer
        dialog.add(
            QgsProcessingParameterNumber(
                "CLASS", number.label, whole, number.default, False, number.low, number.high
            ),
            number.help,
        )
        dialog.add_settings(PartSettings)
        self.add_outputs(dialog, "Subdivided classes")

    def read(self, arguments: Arguments) -> RevisionInputs:
        parts = asdict(arguments.settings(PartSettings))
        settings = SubdivideSettings(class_number=arguments.integer("CLASS"), **parts)
        return self.read_with(arguments, settings)


class SimilarityInputs(NamedTuple):
    """Rasters, the targets as GeoJSON geometries with their CRS, and the settings."""

    dataset: RasterDataset
    targets: tuple[list[Any], str]
    settings: SimilaritySettings
    transforms: TransformSettings
    # The path of any result that gave the layers
    sources: list[str]


class FindSimilar(Tool[SimilarityInputs]):
    """Maps how like some targets each cell is."""

    tool_id = "similar"
    title = "Find similar cells"
    section = "Interpretation"
    about = (
        "Maps how like chosen points or polygons, such as a known deposit, every cell is.",
        "A cell at 99 is more like the targets than 99% of the area is. Some cells always rank "
        "highest, so read the distances in the legend too: they are in standard deviations, and "
        "the nearer 0, the closer the match.",
        "Targets may be of several kinds: each cell is compared with the one that it is most "
        "like. A polygon stands for the main signatures inside it, so it averages out noise, and "
        "a thin rim of host rock does not count.",
        "Choose only layers that bear on what you seek, or weight them in the transforms.",
    )

    def define(self, dialog: Dialog) -> None:
        _RASTERS.add_input(dialog, "The grids to compare, with any cell size, extent or CRS.")
        dialog.make_optional("INPUT")
        add_result(dialog, "A map, in place of its layers, masks and transforms.", "Or a result")
        kinds = [Qgis.ProcessingSourceType.VectorPoint, Qgis.ProcessingSourceType.VectorPolygon]
        dialog.add(
            QgsProcessingParameterFeatureSource("TARGETS", "Targets", kinds),
            "Points or polygons on what you want more of, in any CRS. A selection can be used.",
        )
        dialog.add_settings(TransformSettings)
        _RASTERS.add_reading(dialog)
        dialog.add_settings(SimilaritySettings)
        dialog.add_raster("OUTPUT", *SIMILARITY_OUTPUTS["output"])
        dialog.add_raster("DISTANCE", *SIMILARITY_OUTPUTS["distance"], optional=True)

    def read(self, arguments: Arguments) -> SimilarityInputs:
        stored, transforms = read_result(arguments), arguments.settings(TransformSettings)
        return SimilarityInputs(
            _RASTERS.read_like(arguments, stored),
            arguments.shapes("TARGETS"),
            arguments.settings(SimilaritySettings),
            stored.transforms(transforms) if stored else transforms,
            [str(stored.path)] if stored else [],
        )

    def run(self, inputs: SimilarityInputs, run: Run, results: Results) -> None:
        run.staging.protect(inputs.sources)
        targets = targets_in(*inputs.targets)
        map_similarity(inputs.dataset, targets, inputs.settings, inputs.transforms, run)


TOOLS = (
    *(
        tool(data)
        for data in (_MapOrModel(), TableData())
        for tool in (GroupClasses, SubdivideClass)
    ),
    FindSimilar(),
)
