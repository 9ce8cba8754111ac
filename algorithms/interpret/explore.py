"""The tools that group or subdivide a model's classes, and that search for similar cells."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import Qgis, QgsProcessingParameterFeatureSource, QgsProcessingParameterNumber

from ...core.features.recipe import TransformSettings
from ...core.interpret.group import GroupSettings, group_classes
from ...core.interpret.similarity import (
    SIMILARITY_OUTPUTS,
    SimilaritySettings,
    map_similarity,
    targets_in,
)
from ...core.interpret.subdivide import PartSettings, SubdivideSettings, subdivide_class
from ...core.pipeline.clustering import MatchSettings
from ...core.pipeline.run import Run
from ...core.rasters.source import RasterDataset
from ...core.settings import Settings
from ..dialog import JSON, Dialog
from ..inputs import Arguments
from ..outputs import Results
from ..rasters import RasterData
from ..tool import Tool

_RASTERS = RasterData()


class RevisionInputs(NamedTuple):
    """Rasters, the model that was fitted on them, and the settings of the change."""

    dataset: RasterDataset
    model: Path
    matching: MatchSettings
    settings: Any


class GroupClasses(Tool[RevisionInputs]):
    """Merges the classes of a saved model."""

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
    section = "Interpretation"

    def define(self, dialog: Dialog) -> None:
        _add_saved_model(dialog)
        dialog.add_settings(GroupSettings)
        _add_new_model(dialog, "Grouped classes")

    def read(self, arguments: Arguments) -> RevisionInputs:
        return _read_revision(arguments, arguments.settings(GroupSettings))

    def run(self, inputs: RevisionInputs, run: Run, results: Results) -> None:
        results.write_table("SUMMARY", group_classes(*inputs, run).summary, run)


class SubdivideClass(Tool[RevisionInputs]):
    """Splits one class of a saved model."""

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
    section = "Interpretation"

    def define(self, dialog: Dialog) -> None:
        _add_saved_model(dialog)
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
        _add_new_model(dialog, "Subdivided classes")

    def read(self, arguments: Arguments) -> RevisionInputs:
        parts = asdict(arguments.settings(PartSettings))
        settings = SubdivideSettings(class_number=arguments.integer("CLASS"), **parts)
        return _read_revision(arguments, settings)

    def run(self, inputs: RevisionInputs, run: Run, results: Results) -> None:
        results.write_table("SUMMARY", subdivide_class(*inputs, run).summary, run)


class SimilarityInputs(NamedTuple):
    """Rasters, the targets as GeoJSON geometries with their CRS, and the settings."""

    dataset: RasterDataset
    targets: tuple[list[Any], str]
    settings: SimilaritySettings
    transforms: TransformSettings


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
        return SimilarityInputs(
            _RASTERS.read(arguments),
            arguments.shapes("TARGETS"),
            arguments.settings(SimilaritySettings),
            arguments.settings(TransformSettings),
        )

    def run(self, inputs: SimilarityInputs, run: Run, results: Results) -> None:
        targets = targets_in(*inputs.targets)
        map_similarity(inputs.dataset, targets, inputs.settings, inputs.transforms, run)


def _add_saved_model(dialog: Dialog) -> None:
    _RASTERS.add_input(dialog, "The grids that the model was fitted on, under the same names.")
    dialog.add_model_input(
        "A model saved by a clustering tool, or by an earlier grouping or subdivision."
    )


def _add_new_model(dialog: Dialog, label: str) -> None:
    dialog.add_settings(MatchSettings)
    _RASTERS.add_reading(dialog)
    _RASTERS.add_results(dialog, None, label)
    dialog.add_file(
        "OUTPUT_MODEL",
        "New model",
        'The model with its new classes, for "Reuse a saved model" or a further revision.',
        JSON,
    )
    dialog.add_summary()
    dialog.add_report()


def _read_revision(arguments: Arguments, settings: Settings) -> RevisionInputs:
    return RevisionInputs(
        _RASTERS.read(arguments),
        arguments.path("MODEL"),
        arguments.settings(MatchSettings),
        settings,
    )


TOOLS = (GroupClasses(), SubdivideClass(), FindSimilar())
