"""The tool that derives grids from rasters."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from qgis.core import Qgis, QgsProcessingParameterNumber, QgsProcessingParameterString

from ..core.derive.filters import read_filters
from ..core.derive.run import ANGLES, PARAMETERS, TITLE, DeriveSettings, derive_grids
from ..core.errors import SettingError
from ..core.names import given_names
from ..core.pipeline.run import Run
from ..core.rasters.source import RasterDataset
from .dialog import Dialog
from .inputs import Arguments
from .outputs import Results
from .rasters import RasterData
from .tool import Tool


class DeriveInputs(NamedTuple):
    """The layers, and the filters to apply to them."""

    dataset: RasterDataset
    settings: DeriveSettings


class DeriveGrids(Tool[DeriveInputs]):
    """Writes filtered grids and ratios as the bands of one raster."""

    tool_id = "derive"
    title = f"{TITLE} that follow the rocks"
    section = "Preparation"
    about = (
        "Makes the grids that are worth clustering from magnetics, gravity and radiometrics.",
        "rtp reduces to the pole, which puts magnetic anomalies over their sources. vd is the "
        "vertical derivative, thd the total horizontal derivative, tilt the tilt angle, and as the "
        "analytic signal. up N continues upwards by N metres, and residual N is what that removes.",
        "smooth N and texture N give the local mean and roughness of any layer, and Th/K divides "
        "two layers. keep copies a layer as it is.",
        "Each filter gives one band, and acts on the original layer. To filter a filter's result, "
        'write "rtp then vd". Holes and ragged edges need no preparation.',
    )
    tags = ("rtp", "pole", "derivative", "tilt", "continuation", "magnetic", "gravity", "ratio")
    data = RasterData()

    def define(self, dialog: Dialog) -> None:
        self.data.add_input(dialog, "The grids to filter. Every band is a layer.")
        label, help = PARAMETERS["filters"]
        dialog.add(QgsProcessingParameterString("FILTERS", label, multiLine=True), help)
        kind = Qgis.ProcessingNumberParameterType.Double
        for name, limit in ANGLES.items():
            label, help = PARAMETERS[name]
            angle = QgsProcessingParameterNumber(
                name.upper(), label, kind, None, True, -limit, limit
            )
            dialog.add(angle, help)
        self.data.add_reading(dialog)
        dialog.add_raster("OUTPUT", *PARAMETERS["output"])

    def read(self, arguments: Arguments) -> DeriveInputs:
        angles = [
            arguments.value(arguments.algorithm.parameterAsDouble, name)
            if arguments.text(name)
            else None
            for name in ("INCLINATION", "DECLINATION")
        ]
        settings = DeriveSettings(arguments.text("FILTERS"), angles[0], angles[1])
        return DeriveInputs(self.data.read(arguments), settings)

    def name_outputs(self, inputs: DeriveInputs, results: Results) -> None:
        """Other tools know a lone band by its layer's name, so the layer takes the band's."""
        dataset = inputs.dataset
        with suppress(SettingError):  # the run knows every band's name, and reports any mistake
            names = given_names(dataset.naming.names) or [layer.name for layer in dataset.layers]
            bands = read_filters(inputs.settings.filters, names)
            if len(bands) == 1:
                results.name_raster("OUTPUT", re.sub(r"[^\w .-]", "_", bands[0].name)[:60])

    def run(self, inputs: DeriveInputs, run: Run, results: Results) -> None:
        derive_grids(inputs.dataset, inputs.settings, run)


TOOLS = (DeriveGrids(),)
