"""The base of the tools that take layers: what is settled on the main thread, before any work."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProcessingContext, QgsProcessingFeedback

from ..core.errors import LithoClusterError, OutputError
from ..core.feedback import Feedback
from ..core.formats.output_checks import DOCUMENTS, GEOTIFF, refuse_clashes, require_ending
from ..core.formats.sidecars import raster_sidecars
from ..core.pipeline.run import Outputs, Run
from .inputs import layer_file, source_layer
from .loading import project_layers, release
from .sinks import Sink
from .tool import Parameters, Tool, scratch_context

_TABLES = ("SUMMARY", "TABLE")


class LayerTool(Tool):
    """`wanted` holds the outputs that were asked for, and `input_files` the paths of all inputs."""

    @abstractmethod
    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Layers belong to the main thread, so keep all that is needed of them as plain values."""

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._refusal: LithoClusterError | None = None
        self.input_files: list[str] = []
        try:
            self.copy_inputs(parameters, context)
            self._claim_outputs(parameters, context)
        except LithoClusterError as error:
            self._refusal = error
        return True

    @contextmanager
    def running(self, outputs: Outputs, feedback: Feedback) -> Iterator[Run]:
        """The run, whose files are put in place at the end of the block."""
        self.raise_refusal()
        with Run(outputs, feedback) as self.active:
            self.active.staging.protect(self.input_files)
            yield self.active

    def raise_refusal(self) -> None:
        """For `processAlgorithm`. Raised any earlier, a script only hears "there were errors"."""
        if self._refusal:
            raise self._refusal

    def _claim_outputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Have core judge the outputs against the inputs, before any work."""
        # A temporary output gets a new path each time that it is resolved.
        scratch = scratch_context(context)
        inputs = self._input_sources(parameters, context)
        self.input_files = list(inputs.values())
        self.wanted: set[str] = set()
        outputs: list[list[Path]] = []
        paths = []
        for output in self.destinationParameterDefinitions():
            name = output.name()
            target = self.parameterAsOutputLayer(parameters, name, scratch)
            if target:
                self.wanted.add(name)
            # One table of a GeoPackage, which leaves the others alone
            table = re.fullmatch(r"""ogr:dbname='(.+)' table="(.+?)".*""", target)
            if not target or (not table and re.match(r"\w{2,}:", target)):
                continue
            paths.append(path := Path(table[1] if table else target))
            if table:
                same = [file for source, file in inputs.items() if _is_table(source, table[2])]
                refuse_clashes([[path]], same)
            if output.type() == "sink":
                sink = self._checked_sink(name, path, parameters, scratch)
                outputs += [] if table else [[path, *sink.companions(path)]]
            elif output.type() == "rasterDestination":
                require_ending(path, GEOTIFF)
                outputs.append([path, *raster_sidecars(path)])
            else:
                outputs.append([path])
        refuse_clashes(outputs, self.input_files)
        for name, written in DOCUMENTS.items():
            if name.upper() in self.wanted - set(_TABLES):
                file = self.parameterAsFileOutput(parameters, name.upper(), scratch)
                require_ending(Path(file), written)
        if locked := release(map(str, paths), context):
            raise OutputError(locked)

    def _checked_sink(
        self, name: str, path: Path, parameters: Parameters, context: QgsProcessingContext
    ) -> Sink:
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise OutputError(
                f'"{path}" cannot be written. Check that its folder exists and is writable.'
            )
        sink = Sink(self, name, parameters, context)  # refuses an unknown format
        if name in _TABLES and sink.driver == "ESRI Shapefile":
            raise OutputError(
                f'"{path.name}" would cut the table\'s headings to ten letters. '
                "End its name in .gpkg, .csv, .xlsx or .ods."
            )
        return sink

    def _input_sources(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> dict[str, str]:
        """The file of each input, by its source."""
        layers: list[QgsMapLayer | None] = []
        files = []
        for definition in self.parameterDefinitions():
            kind, name = definition.type(), definition.name()
            given = parameters.get(name)
            if kind == "multilayer" and definition.layerType() == Qgis.ProcessingSourceType.File:
                # A script may give layers, or their ids, in place of files.
                for item in given if isinstance(given, list | tuple) else [given]:
                    if isinstance(item, QgsMapLayer):
                        layers.append(item)
                    else:
                        files += self.parameterAsFileList({name: item}, name, context)
                layers += [layer for layer in project_layers(context) if layer.id() in files]
            elif kind == "multilayer":
                layers += self.parameterAsLayerList(parameters, name, context)
            elif kind == "raster":
                layers.append(self.parameterAsRasterLayer(parameters, name, context))
            elif kind in ("source", "vector"):
                layers.append(source_layer(given, context))
            elif kind == "file":
                files.append(self.parameterAsFile(parameters, name, context))
        of_layers = {layer.source(): layer_file(layer) for layer in layers if layer is not None}
        return {file: file for file in files} | of_layers


def _is_table(source: str, table: str) -> bool:
    """A source that names no table could be any of its file's."""
    named = re.search(r"(?:\|layername=|^GPKG:.+:)([^|]+)", source)
    return not named or named[1].casefold() == table.casefold()
