"""A stack of rasters as a kind of data, and the tools that only rasters have."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsProcessingParameterCrs,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ..core.features.recipe import TransformSettings
from ..core.formats.driver import load_driver
from ..core.formats.geojson import mask_polygons
from ..core.methods import Method
from ..core.model.model import Model
from ..core.pipeline.dataset import Dataset, NameSettings
from ..core.pipeline.run import Run
from ..core.rasters.alignment import REGION, AlignmentSettings, Region
from ..core.rasters.export import StackSettings, import_geosoft, prepare_stack
from ..core.rasters.source import RASTER_OUTPUTS, RasterDataset
from ..core.redaction import public_layer_name
from .clustering import Data, clustering_tools
from .dialog import Dialog
from .inputs import Arguments, known_shapes
from .outcrops import add_outcrops, read_outcrops
from .outputs import Results
from .raster_inputs import RasterParameter, RastersParameter
from .tool import Tool

_LEGEND = (
    "Each legend row gives a class's character and share. Its medians in field units are in the "
    "log, and in the layer's raster attribute table."
)
_FADE = (
    "Cells fade where their silhouette is low: they lie between classes, so their class is in "
    "doubt. Cells that lack data are left clear."
)
_ABOUT = {
    "kmeans": (
        "Groups the cells of several grids into classes with a similar signature.",
        "Start here: choose the layers and run. Sphering puts them on one scale and removes their "
        "correlation, so their units do not matter. With 0 classes, the number is chosen from "
        "gaps in the data and the mean silhouette.",
        _FADE,
        _LEGEND,
    ),
    "iwkmeans": (
        "Groups cells into classes, and learns how much each layer helps to separate them.",
        "Use it when some layers may be noise or may repeat others. The log gives each layer's "
        "weight, and compares the result with plain K-means. With 0 classes, the number is chosen "
        "from gaps in the data and the Davies-Bouldin index.",
        _FADE,
        _LEGEND,
    ),
    "gmm": (
        "Groups cells into classes that each have their own spread, and gives their probabilities.",
        "Use it when cross-plots show elongated clouds, or tight ones beside broad ones, which "
        "K-means would cut in two. It can also map each class's probability, and the entropy, "
        "which is high where several classes are likely.",
        "Cells fade where another class is nearly as likely as their own. Cells that lack data "
        "are left clear.",
        _LEGEND,
    ),
    "som": (
        "Gives each cell one of many nodes, coloured so that similar cells look alike.",
        "Use it to see gradual change and fine detail that a few classes would hide. The nodes lie "
        "on a hexagonal lattice: red rises across it and green up it. Blue is the U-matrix, which "
        "is high where neighbouring nodes differ most, as at contacts and anomalies.",
        "Each legend row gives a node's character and share. Its medians in field units are in "
        "the layer's raster attribute table.",
    ),
    "classify": (
        "Makes a geological map from a few outcrops of each unit.",
        "Give points, lines or polygons with a field that names the unit. Near them the map "
        "follows them, and farther off it trusts the level and the texture of the layers. To "
        "correct the map, draw a polygon of the right unit and run again.",
        "Cells fade as the probability of their unit falls. Those unlike any outcrop are "
        "faintest, and the novelty output maps them.",
        "The log and the report give the accuracy among the outcrops and far from them, beside "
        'that of taking the nearest outcrop, and say which layers mattered. "Suggest places to '
        'visit" then finds where one more outcrop would help most.',
    ),
    "lvq": (
        "Learns classes from labelled points or polygons, and maps them over the whole survey.",
        "Give outcrops, mapped units or areas that you have drawn, with a field that names the "
        "class. Several polygons of each class, far apart, teach more than one large one.",
        "The log and the report give the accuracy on whole polygons or blocks that were held out "
        "of training. Neighbouring cells are alike, so testing on them would flatter the map.",
        "Cells fade where another class is nearly as close. Every cell gets one of your classes, "
        "even where the rock is none of them: the distance output shows such places.",
    ),
}


class RasterData(Data[RasterDataset]):
    """Grids on any cells and in any CRS, which give styled rasters."""

    section = "Rasters"
    trainable = True
    advice = (_LEGEND,)
    about = _ABOUT

    def add_input(self, dialog: Dialog, help: str = "") -> None:
        help = help or "Grids with any cell size, extent or CRS. Every band is used."
        kind = Qgis.ProcessingSourceType.Raster
        dialog.add(RastersParameter("INPUT", "Layers", kind), help)

    def add_training(self, dialog: Dialog, method: type[Method]) -> None:
        if method.takes_outcrops:
            add_outcrops(dialog)
            return
        kinds = [Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorPoint]
        dialog.add(
            QgsProcessingParameterFeatureSource("TRAINING", "Labelled points or polygons", kinds),
            "In any CRS. Where polygons overlap, the smaller one counts. A selection can be used.",
        )
        dialog.add(
            QgsProcessingParameterField("CLASS_FIELD", "Class field", None, "TRAINING"),
            "Names that differ only in case or spaces are one class. Blanks are left out.",
        )

    def add_reading(self, dialog: Dialog) -> None:
        dialog.add_settings(AlignmentSettings)
        polygons = [Qgis.ProcessingSourceType.VectorPolygon]
        kinds = {
            "reference": RasterParameter,
            "extent": QgsProcessingParameterExtent,
            "mask": partial(QgsProcessingParameterFeatureSource, types=polygons),
            "exclude": partial(QgsProcessingParameterFeatureSource, types=polygons),
            "mask_raster": RasterParameter,
            "exclude_raster": RasterParameter,
        }
        for name, (label, help) in REGION.items():
            dialog.add(kinds[name](name.upper(), label, optional=True), help, advanced=True)
        dialog.add_settings(NameSettings)

    def add_results(self, dialog: Dialog, method: type[Method] | None, label: str) -> None:
        dialog.add(
            QgsProcessingParameterRasterLayer("DEM", "DEM for the backdrop", optional=True),
            "Only for display: the map is loaded over its hillshade. Left blank, it is any of the "
            "layers that is marked or named as elevation. With none, the backdrop is white.",
            advanced=True,
        )
        for name in RasterDataset.output_names(method):
            if name == "output":
                dialog.add_raster("OUTPUT", label, RASTER_OUTPUTS[name][1])
            else:
                dialog.add_raster(name.upper(), *RASTER_OUTPUTS[name], optional=True)

    def read(self, arguments: Arguments) -> RasterDataset:
        layers = arguments.rasters("INPUT")
        mask, mask_crs = arguments.shapes("MASK")
        exclude, exclude_crs = arguments.shapes("EXCLUDE")
        region = Region(
            arguments.optional_raster("REFERENCE"),
            *arguments.extent("EXTENT"),
            mask_polygons(mask) if mask else [],
            mask_crs,
            exclude=mask_polygons(exclude) if exclude else [],
            exclude_crs=exclude_crs,
            mask_raster=arguments.optional_raster("MASK_RASTER"),
            exclude_raster=arguments.optional_raster("EXCLUDE_RASTER"),
        )
        return RasterDataset(
            layers,
            load_driver("gdal"),
            arguments.settings(AlignmentSettings),
            region,
            arguments.settings(NameSettings),
        )

    def read_training(self, arguments: Arguments, method: type[Method]) -> RasterDataset:
        dataset = self.read(arguments)
        if method.takes_outcrops:
            return replace(dataset, outcrops=read_outcrops(arguments))
        source, field = arguments.source("TRAINING"), arguments.text("CLASS_FIELD")
        layer = arguments.vector_layer("TRAINING")
        name = public_layer_name(source.sourceName(), "" if layer is None else layer.source())
        known = known_shapes(source, field, "", "")
        return replace(dataset, training=known, training_name=name, class_field=field)

    def dataset(
        self, inputs: RasterDataset, run: Run, model: Model | Path | None = None
    ) -> Dataset:
        return inputs


class PrepareInputs(NamedTuple):
    """The layers, and how they are to be scaled and transformed."""

    dataset: RasterDataset
    stack: StackSettings
    transforms: TransformSettings


class PrepareStack(Tool[PrepareInputs]):
    """Writes the aligned, transformed layers as one raster."""

    tool_id = "prepare"
    title = "Prepare stack to check or export"
    section = "Preparation"
    about = (
        "Writes the layers as one raster, aligned and transformed as they would be clustered.",
        "Use it to check what a transform or the sphering does, or to hand a clean stack to "
        "another tool. The clustering tools do all of this themselves, so they do not need it.",
    )
    data = RasterData()

    def define(self, dialog: Dialog) -> None:
        self.data.add_input(dialog, "The grids to prepare. Every band is used.")
        dialog.add_settings(StackSettings)
        dialog.add_settings(TransformSettings)
        self.data.add_reading(dialog)
        dialog.add_layer_table()
        dialog.add_raster(
            "OUTPUT",
            "Prepared stack",
            "A named band per layer, and a cosine and a sine band per angle.",
        )

    def read(self, arguments: Arguments) -> PrepareInputs:
        return PrepareInputs(
            self.data.read(arguments),
            arguments.settings(StackSettings),
            arguments.settings(TransformSettings),
        )

    def run(self, inputs: PrepareInputs, run: Run, results: Results) -> None:
        prepare_stack(inputs.dataset, inputs.stack, inputs.transforms, run)


class GeosoftInputs(NamedTuple):
    """A .grd file, and any CRS to assign to it as WKT."""

    source: str
    crs: str


class ImportGeosoft(Tool[GeosoftInputs]):
    """Converts a Geosoft grid to a GeoTIFF."""

    tool_id = "importgeosoft"
    title = "Import Geosoft grid"
    section = "Preparation"
    about = (
        "Turns a Geosoft (Oasis montaj) .grd file, which QGIS cannot open, into a raster layer.",
        "The result is a GeoTIFF in the grid's real units, with dummies as no data. Nothing is "
        "resampled: each cell is centred on its node, and a rotated grid stays rotated. Plain and "
        "compressed grids of every number type are read. Colour grids are pictures, and are not.",
        "Keep the .grd.xml file beside the grid, since the CRS is read from it. The log says which "
        "CRS was found, or why there is none.",
        "The layer is named after the grid, and that name appears in the legends of maps made "
        "from it. To import a whole delivery, use Run as Batch Process.",
    )
    tags = ("geosoft", "oasis", "montaj", "grd", "grid", "import", "convert", "geophysics")

    def define(self, dialog: Dialog) -> None:
        dialog.add(
            QgsProcessingParameterFile(
                "INPUT", "Geosoft grid", fileFilter="Geosoft grids (*.grd *.GRD);;All files (*.*)"
            ),
            "The .grd file. Surfer and netCDF grids with that ending open in QGIS as they are.",
        )
        dialog.add(
            QgsProcessingParameterCrs("CRS", "CRS, if not that of the .grd.xml", optional=True),
            "The CRS that the grid's coordinates are in, for when the .grd.xml file is missing or "
            "wrong. It is assigned: the grid is not reprojected.",
        )
        dialog.add(
            QgsProcessingParameterRasterDestination("OUTPUT", "Imported grid"),
            "A GeoTIFF, with a colour ramp in a .qml file beside it.",
        )

    def read(self, arguments: Arguments) -> GeosoftInputs:
        source = arguments.value(arguments.algorithm.parameterAsFile, "INPUT")
        return GeosoftInputs(source, arguments.crs("CRS"))

    def name_outputs(self, inputs: GeosoftInputs, results: Results) -> None:
        results.name_raster("OUTPUT", Path(inputs.source).stem)

    def run(self, inputs: GeosoftInputs, run: Run, results: Results) -> None:
        import_geosoft(inputs.source, inputs.crs, load_driver("gdal"), run)


TOOLS = (*clustering_tools(RasterData()), PrepareStack(), ImportGeosoft())
