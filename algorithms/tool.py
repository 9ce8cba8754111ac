"""What a tool is, and the one Processing algorithm that runs any tool."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any, Generic, TypeVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ..core.errors import LithoClusterError
from ..core.feedback import Feedback
from ..core.formats.driver import Layer
from ..core.formats.gdal_driver import quiet_gdal
from ..core.formats.sidecars import backdrop_path
from ..core.pipeline.run import Run
from ..core.redaction import redact_arguments
from . import packages
from .backdrops import find_dem, make_backdrop
from .dialog import Dialog, signals
from .inputs import Arguments, Parameters
from .loading import ResultLayers, name_after_files
from .manual import help_url
from .outputs import Results, check_outputs
from .text import tr

InputsT = TypeVar("InputsT")
# The toolbox's heading for each section. It sorts them, so they are numbered in order of use.
HEADINGS = {
    "Preparation": "1. Prepare rasters (optional)",
    "Rasters": "2. Cluster rasters",
    "Interpretation": "3. Interpret the map",
    "Delivery": "4. Share the map",
    "3D grids": "5. Models in 3D",
    "Tables": "6. Samples and drillholes",
    "Seismic": "7. Seismic",
    "Set-up": "Set-up",
}


class Tool(ABC, Generic[InputsT]):
    """One entry of the toolbox: `define` its dialog, `read` its inputs, then `run`.

    A tool keeps nothing from a run. Its texts are in English, and are translated when shown.
    """

    tool_id: str
    title: str
    # The help, in paragraphs. The first is the one-line summary.
    about: tuple[str, ...]
    # A key of HEADINGS
    section = "Rasters"
    tags: tuple[str, ...] = (
        "cluster",
        "unsupervised",
        "classification",
        "lithology",
        "geology",
        "geophysics",
    )
    # A file of ui/icons, if not the one named after the tool
    icon_name = ""
    # The axes of the data's grid, or 0 for a table, on which some settings depend
    axes = 2

    @abstractmethod
    def define(self, dialog: Dialog) -> None:
        """Add the parameters and outputs, in the order of the dialog."""

    @abstractmethod
    def read(self, arguments: Arguments) -> InputsT:
        """Return all that `run` needs. This is on the main thread, to which layers belong."""

    def extras(self, inputs: InputsT) -> Sequence[str]:
        """Return extras to offer before the run. Others are offered when it imports them."""
        return ()

    def name_outputs(self, inputs: InputsT, results: Results) -> None:
        """Change any of `results.paths` that should be named after an input."""

    @abstractmethod
    def run(self, inputs: InputsT, run: Run, results: Results) -> None:
        """Call core, and add to `results` what is not a file of `run.outputs`."""

    def help_text(self) -> str:
        """Return the translated help, as HTML."""
        return "\n".join(escape(tr(paragraph), quote=False) for paragraph in self.about)


class Algorithm(QgsProcessingAlgorithm):
    """A tool as Processing sees it. QGIS makes a new instance for each run."""

    def __init__(self, tool: Tool[Any]) -> None:
        super().__init__()
        self.tool = tool
        # What each step of a run hands to the next
        self._inputs: Any = None
        self._input_files: list[str] = []
        self._dem: Layer | None = None
        self._refusal: str | None = None
        self._layers = ResultLayers()
        # Set by a dialog that knows the layers' names. It returns what is wrong, or "".
        self.check_names: Callable[[Parameters], str] = lambda parameters: ""

    def createInstance(self) -> Algorithm:
        return Algorithm(self.tool)

    def name(self) -> str:
        return self.tool.tool_id

    def displayName(self) -> str:
        return tr(self.tool.title)

    def group(self) -> str:
        return tr(HEADINGS[self.tool.section])

    def groupId(self) -> str:
        return self.tool.section.lower().replace("-", "").replace(" ", "")

    def icon(self) -> QIcon:
        return load_icon(self.tool.icon_name or self.tool.tool_id)

    def tags(self) -> list[str]:
        return list(self.tool.tags)

    def shortDescription(self) -> str:
        return tr(self.tool.about[0])

    def shortHelpString(self) -> str:
        return self.tool.help_text()

    def helpUrl(self) -> str:
        return help_url(self.tool.tool_id)

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.tool.define(Dialog(self, self.tool.axes))

    def createCustomParametersWidget(self, parent: Any = None) -> None:
        """QGIS builds its usual dialog, to which the desktop then adds the table of layers."""
        signals.opening.emit()

    def checkParameterValues(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """QGIS's message quotes any source that it cannot load, with its secrets."""
        with quiet_gdal():
            valid, message = super().checkParameterValues(parameters, context)
        if valid and (message := self.check_names(parameters)):
            valid = False
        return valid, redact_arguments(message, parameters.values())

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """On the main thread: read the inputs, and check the outputs against them."""
        arguments = Arguments(self, parameters, context)
        try:
            # QGIS loads here any layer that was given as a source.
            with packages.offering(), quiet_gdal():
                self._inputs = self.tool.read(arguments)
                self._dem = find_dem(arguments)
                files = arguments.input_files()
            self._input_files = list(files.values())
            check_outputs(arguments, files)
        except LithoClusterError as error:
            # Raised here, a script would only hear "there were errors". Only the message is
            # kept, as the error's traceback holds the context and so its open layers.
            self._refusal = str(error)
        return True

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        """On any thread: run the tool. Core's errors are shown as their message alone."""
        try:
            with packages.offering():
                return self._run_tool(Arguments(self, parameters, context), feedback)
        except LithoClusterError as error:
            message = str(error)
        finally:
            self._inputs = None
        # QGIS never frees an exception that it catches, so this one must not hold core's.
        raise QgsProcessingException(message)

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        """On the main thread: style the results."""
        self._layers.show(context, feedback)
        name_after_files(self, context)
        return {}

    def _run_tool(self, arguments: Arguments, feedback: QgsProcessingFeedback) -> Parameters:
        if self._refusal is not None:
            raise LithoClusterError(self._refusal)
        needed = list(self.tool.extras(self._inputs))
        if arguments.destination("REPORT"):  # it comes last, so do not wait to find out
            needed += packages.FOR_REPORTS
        packages.require(needed)
        results = Results(arguments, feedback, self._layers)
        self.tool.name_outputs(self._inputs, results)
        # Only a map that will be loaded, or that replaces one which was, needs a backdrop.
        shown = [
            path
            for path in results.rasters()
            if arguments.context.willLoadLayerOnCompletion(path)
            or backdrop_path(Path(path)).exists()
        ]
        with Run(results.core_outputs(), _core_feedback(feedback)) as run:
            run.staging.protect(self._input_files)
            self.tool.run(self._inputs, run, results)
        for path in shown:
            make_backdrop(Path(path), self._dem, _core_feedback(feedback))
        feedback.setProgress(100)
        return results.finish()


def load_icon(name: str) -> QIcon:
    """Return the icon of that name in ui/icons, or else the plugin's own."""
    path = Path(__file__).parent.parent / "ui" / "icons" / f"{name}.svg"
    return QIcon(str(path if path.is_file() else path.with_name("lithocluster.svg")))


def _core_feedback(feedback: QgsProcessingFeedback) -> Feedback:
    return Feedback(
        note=feedback.pushInfo,
        progress=lambda fraction: feedback.setProgress(100 * fraction),
        cancelled=feedback.isCanceled,
        warning=feedback.pushWarning,
    )
