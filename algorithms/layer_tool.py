"""The base of the tools that take layers: what is settled on the main thread, before any work."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProcessingContext, QgsProcessingFeedback

from ..core.errors import LithoClusterError, OutputError
from ..core.formats.delivery import file_identity
from .inputs import layer_file, source_layer
from .loading import release
from .sinks import Sink
from .tool import Parameters, Tool, scratch_context

_TABLES = ("SUMMARY", "TABLE")


class LayerTool(Tool):
    """`wanted` holds the outputs that were asked for."""

    @abstractmethod
    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Layers belong to the main thread, so keep all that is needed of them as plain values."""

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._refusal: LithoClusterError | None = None
        try:
            self.copy_inputs(parameters, context)
            self._claim_outputs(parameters, context)
        except LithoClusterError as error:
            self._refusal = error
        return True

    def raise_refusal(self) -> None:
        """For `processAlgorithm`. Raised any earlier, a script only hears "there were errors"."""
        if self._refusal:
            raise self._refusal

    def _claim_outputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        """QGIS replaces a vector output's whole file, even a GeoPackage that holds an input."""
        # A temporary output gets a new path each time that it is resolved.
        scratch = scratch_context(context)
        inputs = self._input_layers(parameters, context)
        self.wanted: set[str] = set()
        claimed: dict[object, str] = {}
        for output in self.destinationParameterDefinitions():
            target = self.parameterAsOutputLayer(parameters, output.name(), scratch)
            if target:
                self.wanted.add(output.name())
            # One table of a GeoPackage, which leaves the others alone
            table = re.fullmatch(r"""ogr:dbname='(.+)' table="(.+?)".*""", target)
            if not target or (not table and re.match(r"\w{2,}:", target)):
                continue
            path = Path(table[1] if table else target)
            identity = file_identity(path)
            for layer in inputs:
                if file_identity(Path(layer_file(layer))) == identity and (
                    not table or _is_table(layer, table[2])
                ):
                    raise OutputError(
                        f'Writing "{path}" would overwrite the input "{layer.name()}". '
                        "Choose another name."
                    )
            if not table and claimed.setdefault(identity, output.name()) != output.name():
                raise OutputError(f'Two outputs would both write "{path}". Rename one of them.')
            if output.type() == "sink" and (path.is_dir() or not os.access(path.parent, os.W_OK)):
                raise OutputError(
                    f'"{path}" cannot be written. Check that its folder exists and is writable.'
                )
            if output.type() == "sink":
                sink = Sink(self, output.name(), parameters, scratch)  # refuses an unknown format
                if output.name() in _TABLES and sink.driver == "ESRI Shapefile":
                    raise OutputError(
                        f'"{path.name}" would cut the table\'s headings to ten letters. '
                        "End its name in .gpkg, .csv, .xlsx or .ods."
                    )
            if locked := release([str(path)], context):
                raise OutputError(locked)

    def _input_layers(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> list[QgsMapLayer]:
        layers = []
        for each in self.parameterDefinitions():
            if each.type() == "multilayer" and each.layerType() != Qgis.ProcessingSourceType.File:
                layers += self.parameterAsLayerList(parameters, each.name(), context)
            elif each.type() == "raster":
                layers.append(self.parameterAsRasterLayer(parameters, each.name(), context))
            elif each.type() in ("source", "vector"):
                layers.append(source_layer(parameters.get(each.name()), context))
        return [layer for layer in layers if layer is not None and layer_file(layer)]


def _is_table(layer: QgsMapLayer, table: str) -> bool:
    """A source that names no table could be any of its file's."""
    named = re.search(r"(?:\|layername=|^GPKG:.+:)([^|]+)", layer.source())
    return not named or named[1].casefold() == table.casefold()
