"""Import a Geosoft grid."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFile,
    QgsProcessingParameterRasterDestination,
    QgsProcessingUtils,
)

from ..core.errors import OutputError
from ..core.formats.driver import load_driver
from ..core.pipeline.run import Outputs, Run
from ..core.rasters.export import import_geosoft
from .inputs import wkt
from .loading import release, show
from .tool import Parameters, Tool, core_feedback, plain_errors, scratch_context


class ImportGeosoft(Tool):
    tool_id = "importgeosoft"
    title = "Import Geosoft grid"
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

    def tags(self) -> list[str]:
        return ["geosoft", "oasis", "montaj", "grd", "grid", "import", "convert", "geophysics"]

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.add(
            QgsProcessingParameterFile(
                "INPUT", "Geosoft grid", fileFilter="Geosoft grids (*.grd *.GRD);;All files (*.*)"
            ),
            "The .grd file. Surfer and netCDF grids with that ending open in QGIS as they are.",
        )
        self.add(
            QgsProcessingParameterCrs("CRS", "CRS, if not that of the .grd.xml", optional=True),
            "The CRS that the grid's coordinates are in, for when the .grd.xml file is missing or "
            "wrong. It is assigned: the grid is not reprojected.",
        )
        self.add(
            QgsProcessingParameterRasterDestination("OUTPUT", "Imported grid"),
            "A GeoTIFF, with a colour ramp in a .qml file beside it.",
        )

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Layers belong to the main thread, so one that shows the output is released here."""
        scratch = scratch_context(context)
        path = self.parameterAsOutputLayer(parameters, "OUTPUT", scratch)
        self._locked = release([path], context)
        return True

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        source = Path(self.parameterAsFile(parameters, "INPUT", context))
        crs = self.parameterAsCrs(parameters, "CRS", context)
        self._path = self._destination(source.stem, parameters, context)
        with plain_errors():
            if self._locked:
                raise OutputError(self._locked)
            driver = load_driver("gdal")
            with Run(Outputs({"output": Path(self._path)}), core_feedback(feedback)) as run:
                import_geosoft(source, wkt(crs), driver, run)
        return {"OUTPUT": self._path}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        show(self._path, context)
        return {}

    def _destination(self, name: str, parameters: Parameters, context: QgsProcessingContext) -> str:
        """The output's path. Its layer takes the name, and so does a temporary file, because the
        next step of a model knows a layer only by its file."""
        asked = path = self.parameterAsOutputLayer(parameters, "OUTPUT", context)
        temporary = Path(asked).is_relative_to(QgsProcessingUtils.tempFolder(context))
        if temporary and Path(asked).stem == "OUTPUT":
            path = Path(asked).with_name(f"{name}.tif").as_posix()
        listed = context.layersToLoadOnCompletion()
        if asked in listed:
            listed[path] = details = listed.pop(asked)
            details.name, details.forceName = name, True
            context.setLayersToLoadOnCompletion(listed)
        return path
