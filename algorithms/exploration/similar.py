"""The tool that maps the cells most like chosen points or polygons."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterRasterDestination,
)

from ...core.features.recipe import TransformSettings
from ...core.interpret.similarity import (
    SIMILARITY_OUTPUTS,
    SimilaritySettings,
    map_similarity,
    targets_in,
)
from ...core.rasters.source import RasterDataset
from ..inputs import plain_shapes, wkt
from ..raster_tool import RasterTool
from ..tool import Parameters


class FindSimilar(RasterTool):
    tool_id = "similar"
    title = "Find similar cells"
    section = "Interpretation"
    output_label, output_help = SIMILARITY_OUTPUTS["output"]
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

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input("The grids to compare, with any cell size, extent or CRS.")
        kinds = [Qgis.ProcessingSourceType.VectorPoint, Qgis.ProcessingSourceType.VectorPolygon]
        self.add(
            QgsProcessingParameterFeatureSource("TARGETS", "Targets", kinds),
            "Points or polygons on what you want more of, in any CRS. A selection can be used.",
        )
        self.add_settings(TransformSettings)
        self.add_reading()
        self.add_settings(SimilaritySettings)
        self.add_rasters(["output"])
        label, help = SIMILARITY_OUTPUTS["distance"]
        self.add(
            QgsProcessingParameterRasterDestination(
                "DISTANCE", label, optional=True, createByDefault=False
            ),
            help,
        )

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        super().copy_inputs(parameters, context)
        source = self.parameterAsSource(parameters, "TARGETS", context)
        self._shapes = [] if source is None else plain_shapes(source)
        self._crs = "" if source is None else wkt(source.sourceCrs())

    def run_job(
        self, job: RasterDataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        map_similarity(
            job,
            targets_in(self._shapes, self._crs),
            self.settings(SimilaritySettings, parameters, context),
            self.settings(TransformSettings, parameters, context),
            self.active,
        )
        return {}
