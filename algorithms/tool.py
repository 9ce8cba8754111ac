"""What all tools share: identity, parameters made from core's settings, help and errors."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)
from qgis.PyQt.QtGui import QIcon

from ..core.errors import LithoClusterError
from ..core.feedback import Feedback
from ..core.pipeline.run import REPORT_OUTPUT
from ..core.redaction import redact, redact_source
from ..core.settings import Setting, Settings, SettingsT
from .manual import help_url
from .text import tr

Parameters = dict[str, Any]
JSON = "JSON files (*.json)"


class Tool(QgsProcessingAlgorithm):
    """`about` is the help text, in paragraphs; the first is the tool's one-line summary.

    Subclasses give all their text in English, and it is translated here.
    """

    tool_id: ClassVar[str]
    title: ClassVar[str]
    about: ClassVar[tuple[str, ...]]
    section: ClassVar[str] = "Rasters"
    icon_name: ClassVar[str] = ""
    # Whether the data's cells have neighbours, which some settings need.
    gridded: ClassVar[bool] = True

    def name(self) -> str:
        return self.tool_id

    def displayName(self) -> str:
        return tr(self.title)

    def group(self) -> str:
        return tr(self.section)

    def groupId(self) -> str:
        return self.section.lower().replace("-", "").replace(" ", "")

    def icon(self) -> QIcon:
        return load_icon(self.icon_name or self.tool_id)

    def tags(self) -> list[str]:
        return ["cluster", "unsupervised", "classification", "lithology", "geology", "geophysics"]

    def shortDescription(self) -> str:
        return tr(self.about[0])

    def shortHelpString(self) -> str:
        return "\n".join(escape(tr(paragraph), quote=False) for paragraph in self.about)

    def helpUrl(self) -> str:
        return help_url(self.tool_id)

    def createInstance(self) -> Tool:
        return type(self)()

    def checkParameterValues(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """QGIS's message quotes any source that it cannot load, with its secrets."""
        valid, message = super().checkParameterValues(parameters, context)
        for value in parameters.values():
            if isinstance(value, str) and value in message:
                message = redact_source(message, value)
        return valid, redact(message)

    def addParameter(
        self, parameter: QgsProcessingParameterDefinition, createOutput: bool = True
    ) -> bool:
        parameter.setDescription(tr(parameter.description()))
        parameter.setHelp(tr(parameter.help()))
        # A choice is passed by its number, unless its text is its value.
        if isinstance(parameter, QgsProcessingParameterEnum) and not parameter.usesStaticStrings():
            parameter.setOptions([tr(option) for option in parameter.options()])
        return bool(super().addParameter(parameter, createOutput))

    def addOutput(self, output: QgsProcessingOutputDefinition) -> bool:
        output.setDescription(tr(output.description()))
        return bool(super().addOutput(output))

    def add(
        self, parameter: QgsProcessingParameterDefinition, help: str, advanced: bool = False
    ) -> None:
        parameter.setHelp(help)
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(parameter)

    def add_file(self, name: str, label: str, help: str, kinds: str) -> None:
        """An optional output that is not a layer."""
        self.add(QgsProcessingParameterFileDestination(name, label, kinds, None, True, False), help)

    def add_report(self, by_default: bool = False) -> None:
        self.add_file("REPORT", *REPORT_OUTPUT, "HTML files (*.html)")
        self.parameterDefinition("REPORT").setCreateByDefault(by_default)

    def output_file(
        self, name: str, parameters: Parameters, context: QgsProcessingContext
    ) -> Path | None:
        """None unless the tool has that output and it was asked for. Call it once, as a temporary
        output gets a new path each time."""
        path = self.parameterDefinition(name) and self.parameterAsFileOutput(
            parameters, name, context
        )
        return Path(path) if path else None

    def add_model_input(self, help: str) -> None:
        self.add(QgsProcessingParameterFile("MODEL", "Model", fileFilter=JSON), help)

    def add_settings(self, group: type[Settings]) -> None:
        for setting in self._offered(group):
            self.add(_parameter(setting), setting.help, setting.advanced)

    def settings(
        self, group: type[SettingsT], parameters: Parameters, context: QgsProcessingContext
    ) -> SettingsT:
        values = {}
        for setting in self._offered(group):
            asked = (parameters, setting.name.upper(), context)
            if setting.choices:
                values[setting.name] = list(setting.choices)[self.parameterAsEnum(*asked)]
            else:
                read = {
                    bool: self.parameterAsBoolean,
                    int: self.parameterAsInt,
                    float: self.parameterAsDouble,
                    str: self.parameterAsString,
                }
                values[setting.name] = read[type(setting.default)](*asked)
        return group(**values)

    def _offered(self, group: type[Settings]) -> list[Setting]:
        return [each for each in group.declared() if self.gridded or not each.gridded]


def load_icon(name: str) -> QIcon:
    return QIcon(str(Path(__file__).parent.parent / "ui" / "icons" / f"{name}.svg"))


def report_result(path: Path | None) -> Parameters:
    """Its entry in the results. A run goes on without a report that fails."""
    return {"REPORT": str(path)} if path and path.is_file() else {}


def scratch_context(context: QgsProcessingContext) -> QgsProcessingContext:
    """For resolving an output, which in the real context would list it for loading too soon."""
    scratch = QgsProcessingContext()
    scratch.copyThreadSafeSettings(context)
    return scratch


def core_feedback(feedback: QgsProcessingFeedback) -> Feedback:
    return Feedback(
        note=feedback.pushInfo,
        progress=lambda fraction: feedback.setProgress(100 * fraction),
        cancelled=feedback.isCanceled,
        warning=feedback.pushWarning,
    )


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show core's errors as their message alone, with no traceback."""
    try:
        yield
    except LithoClusterError as error:
        raise QgsProcessingException(str(error)) from None


def _parameter(setting: Setting) -> QgsProcessingParameterDefinition:
    name, label, default = setting.name.upper(), setting.label, setting.default
    if setting.choices:
        index = list(setting.choices).index(default)
        return QgsProcessingParameterEnum(name, label, list(setting.choices.values()), False, index)
    if isinstance(default, bool):
        return QgsProcessingParameterBoolean(name, label, default)
    if isinstance(default, str):
        return QgsProcessingParameterString(name, label, multiLine=setting.multiline, optional=True)
    kinds = Qgis.ProcessingNumberParameterType
    kind = kinds.Integer if isinstance(default, int) else kinds.Double
    low, high = setting.low, setting.high
    number = QgsProcessingParameterNumber(name, label, kind, default, False, low, high)
    coarse = low is not None and high is not None and low == round(low, 3) and high <= 100
    if isinstance(default, float) and coarse:
        number.setMetadata({"widget_wrapper": {"decimals": 3}})  # QGIS would show six
    return number
