"""A tool's parameters and outputs, many of them made from core's settings."""

from __future__ import annotations

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingOutputDefinition,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterString,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.pipeline.run import REPORT_OUTPUT, SUMMARY_OUTPUT
from ..core.settings import Setting, Settings
from .text import tr

JSON = "JSON files (*.json)"
HTML = "HTML files (*.html)"
# The source type of any vector layer or table
ANY_TABLE = Qgis.ProcessingSourceType.Vector
# In the metadata of the parameter that the desktop shows as a table: those that the table follows
TABLE_FOLLOWS = "layer_table_follows"


class Signals(QObject):
    """`opening` is emitted just before QGIS builds a tool's dialog."""

    opening = pyqtSignal()


signals = Signals()


class Dialog:
    """Adds parameters and outputs to an algorithm, and translates their texts.

    It offers the settings that data with so many `axes` have.
    """

    def __init__(self, algorithm: QgsProcessingAlgorithm, axes: int) -> None:
        self._algorithm = algorithm
        self._axes = axes

    def add(
        self, parameter: QgsProcessingParameterDefinition, help: str, advanced: bool = False
    ) -> None:
        """Add a parameter, with its help."""
        parameter.setDescription(tr(parameter.description()))
        parameter.setHelp(tr(help))
        # A choice is passed by its number, unless its text is its value.
        if isinstance(parameter, QgsProcessingParameterEnum) and not parameter.usesStaticStrings():
            parameter.setOptions([tr(option) for option in parameter.options()])
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self._algorithm.addParameter(parameter)

    def make_optional(self, name: str) -> None:
        """Let a parameter that has been added be left blank."""
        parameter = self._algorithm.parameterDefinition(name)
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)

    def add_output(self, output: QgsProcessingOutputDefinition) -> None:
        """Add a result that has no parameter, such as a number."""
        output.setDescription(tr(output.description()))
        self._algorithm.addOutput(output)

    def add_settings(self, group: type[Settings]) -> None:
        """Add a parameter for each setting of a group, under its name in capitals."""
        for setting in group.offered(self._axes):
            self.add(_parameter(setting), setting.help, setting.advanced)

    def add_layer_table(self) -> None:
        """Show TRANSFORMS, or else NAMES, as a table of the layers of the tool's `data`.

        The table follows the parameters that have been added so far.
        """
        added = {each.name(): each for each in self._algorithm.parameterDefinitions()}
        if shown := added.get("TRANSFORMS") or added.get("NAMES"):
            shown.setMetadata({TABLE_FOLLOWS: list(added)})

    def add_model_input(self, help: str, advanced: bool = False) -> None:
        """Add MODEL, a saved model to read in place of a result's."""
        self.add(
            QgsProcessingParameterFile("MODEL", "Model", optional=True, fileFilter=JSON),
            help,
            advanced,
        )

    def add_raster(self, name: str, label: str, help: str, optional: bool = False) -> None:
        """Add a raster output. An optional one is only written if it is asked for."""
        self.add(
            QgsProcessingParameterRasterDestination(
                name, label, optional=optional, createByDefault=not optional
            ),
            help,
        )

    def add_file(
        self, name: str, label: str, help: str, kinds: str, by_default: bool = False
    ) -> None:
        """Add an optional output that is not a layer. `kinds` is its file filter."""
        self.add(
            QgsProcessingParameterFileDestination(name, label, kinds, None, True, by_default), help
        )

    def add_summary(self, label: str = SUMMARY_OUTPUT[0], help: str = SUMMARY_OUTPUT[1]) -> None:
        """Add SUMMARY, an optional table."""
        self.add(
            QgsProcessingParameterFeatureSink("SUMMARY", label, ANY_TABLE, None, True, False), help
        )

    def add_report(self, by_default: bool = False) -> None:
        """Add REPORT, an optional HTML page."""
        self.add_file("REPORT", *REPORT_OUTPUT, HTML, by_default)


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
