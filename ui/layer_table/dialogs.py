"""Tables in open dialogs: they follow its parameters, and read the layers in the background.

QGIS's own text boxes, among the advanced parameters, keep the values. Its registry of widgets is
no use here: it loses the Python half of a wrapper that a plugin's factory returns.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, cast

from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingException, QgsProject
from qgis.gui import QgsAbstractProcessingParameterWidgetWrapper, QgsProcessingParametersWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEvent, QObject, QSize, Qt, QTimer
from qgis.PyQt.QtWidgets import QWidget

from ...algorithms import packages
from ...algorithms.clustering import FitTool
from ...algorithms.dialog import TABLE_FOLLOWS, signals
from ...algorithms.inputs import Arguments, Parameters
from ...algorithms.raster_inputs import VIRTUAL, RastersParameter
from ...algorithms.stored import read_result
from ...algorithms.text import tr
from ...algorithms.tool import Algorithm
from ...core.cells import SampleSettings
from ...core.errors import InputError, LithoClusterError
from ...core.features.recipe import TransformSettings, read_recipe
from ...core.feedback import Feedback
from ...core.formats.gdal_driver import quiet_gdal
from ...core.names import chosen_names
from ...core.pipeline.preview import LayerPreview, list_layers, preview_layers
from ...core.pipeline.run import Run
from ..task import Task
from .table import LayerTable

Wrapper: TypeAlias = QgsAbstractProcessingParameterWidgetWrapper
# Milliseconds without a change before the layers are read again
_PAUSE = 300
# The room that the parameters need with a table among them
_LETTERS, _LINES = 115, 36
_SAMPLING = ("SEED", "SAMPLE_SIZE")


class LayerTables(QObject):
    """Gives the window's dialogs their tables. It owns the reads, which can outlast a dialog."""

    def __init__(self, window: QWidget) -> None:
        super().__init__()
        self._window = window
        # Each read, and the context whose layers it uses
        self._reads: dict[Task, QgsProcessingContext] = {}
        # Python would otherwise free its half of a table whose dialog is still open.
        self._followers: list[_Follower] = []
        signals.opening.connect(self._add_tables, Qt.ConnectionType.QueuedConnection)
        QgsProject.instance().layersWillBeRemoved.connect(self._stop_reads)

    def start(self, task: Task, context: QgsProcessingContext) -> None:
        """Run a read, and keep its context until it has ended."""
        self._reads[task] = context
        for ended in (task.taskCompleted, task.taskTerminated):
            ended.connect(partial(self._reads.pop, task, None))
        QgsApplication.taskManager().addTask(task)

    def close(self) -> None:
        """Stop the reads, and leave any open dialog with its text boxes."""
        signals.opening.disconnect(self._add_tables)
        QgsProject.instance().layersWillBeRemoved.disconnect(self._stop_reads)
        for follower in self._followers:
            if not sip.isdeleted(follower):
                follower.remove()
        self._stop_reads()

    def _add_tables(self) -> None:
        self._followers = [each for each in self._followers if not sip.isdeleted(each)]
        for panel in self._window.findChildren(QgsProcessingParametersWidget):
            algorithm = panel.algorithm()
            if isinstance(algorithm, Algorithm) and panel.findChild(LayerTable) is None:
                for parameter in algorithm.parameterDefinitions():
                    if TABLE_FOLLOWS in parameter.metadata():
                        follower = _Follower(algorithm, panel.wrappers, parameter.name(), self)
                        self._followers.append(follower)
                        _make_room(panel)

    def _stop_reads(self, *_: object) -> None:
        for task in list(self._reads):
            if not sip.isdeleted(task):
                task.stop()


class _Follower(QObject):
    """Puts a table under a dialog's input, and keeps it in step with the other parameters.

    It is deleted with the table.
    """

    def __init__(
        self, algorithm: Algorithm, wrappers: Mapping[str, Wrapper], shown: str, tables: LayerTables
    ) -> None:
        table = LayerTable(can_transform=shown == "TRANSFORMS", can_rename="NAMES" in wrappers)
        super().__init__(table)
        self._algorithm, self._table, self._tables = algorithm, table, tables
        follows = algorithm.parameterDefinition(shown).metadata()[TABLE_FOLLOWS]
        self._others = {name: wrappers[name] for name in (*follows, *_SAMPLING) if name in wrappers}
        self._task: Task | None = None
        self._answer: Callable[[Any], None] = table.show_previews
        self._listed = self._interrupted = False
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._refresh)

        above = wrappers.get("FIELDS", wrappers["INPUT"]).wrappedWidget()
        layout = above.parentWidget().layout()
        layout.insertWidget(layout.indexOf(above) + 1, table)
        table.show()
        for name, wrapper in self._others.items():
            wrapper.widgetValueHasChanged.connect(self._other_changed)
            if name in ("TRANSFORMS", "NAMES"):
                self._other_changed(wrapper)
        table.edited.connect(self._edited)
        table.installEventFilter(self)
        algorithm.check_names = self._check_names
        self.refresh_soon(0)

    def remove(self) -> None:
        sip.delete(self._table)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Stop reading when the dialog closes, and go on if it is shown again."""
        if event.type() == QEvent.Type.Hide and not self._table.window().isVisible():
            self._interrupted = self._timer.isActive() or self._task is not None
            self._timer.stop()
            self._cancel()
        elif event.type() == QEvent.Type.Show and self._interrupted:
            self._interrupted = False
            self.refresh_soon(0)
        return False

    def refresh_soon(self, pause: int = _PAUSE) -> None:
        self._cancel()
        self._timer.start(pause)

    def _check_names(self, parameters: Parameters) -> str:
        """Return why the names or transforms do not suit the listed layers, so that Run refuses."""
        if sip.isdeleted(self) or not (self._listed and self._table.choices.layers):
            return ""
        own = [name for _, name in self._table.choices.layers]
        try:
            names = chosen_names(own, parameters.get("NAMES") or "") or own
            read_recipe(TransformSettings(transforms=parameters.get("TRANSFORMS") or ""), names)
        except LithoClusterError as error:
            return str(error)
        return ""

    def _cancel(self) -> None:
        task, self._task = self._task, None
        if task is not None and not sip.isdeleted(task):
            task.cancel()

    def _other_changed(self, wrapper: Wrapper) -> None:
        name, choices = wrapper.parameterDefinition().name(), self._table.choices
        if name == "NAMES":
            choices.names = wrapper.parameterValue() or ""
            self._table.show_choices()
        elif name == "TRANSFORMS":
            choices.replace_transforms(wrapper.parameterValue() or "")
            self._table.show_choices()
        elif name == "INPUT":
            choices.leave_selection()
            self._write_texts()
            self._table.show_previews({})
            self._table.say(tr("Reading…"))
        self._listed &= name in ("NAMES", "TRANSFORMS", "KEEP_SPIKES", *_SAMPLING)
        self.refresh_soon(0 if name == "INPUT" else _PAUSE)

    def _edited(self) -> None:
        self._write_texts()
        self.refresh_soon()

    def _write_texts(self) -> None:
        """Put the table's choices in QGIS's boxes, without hearing of it as the user's change."""
        choices = self._table.choices
        for name, text in (("TRANSFORMS", choices.transforms), ("NAMES", choices.names)):
            box = self._others.get(name)
            if box is not None and (box.parameterValue() or "") != text:
                box.widgetValueHasChanged.disconnect(self._other_changed)
                box.setParameterValue(text, QgsProcessingContext())
                box.widgetValueHasChanged.connect(self._other_changed)

    def _refresh(self) -> None:
        """List the layers if they may have changed, and otherwise find what a run would do."""
        if self._listed and not (self._table.can_transform and self._table.choices.layers):
            self._previewed({})
            return
        table, context = self._table, QgsProcessingContext()
        context.setProject(QgsProject.instance())
        values = {name: wrapper.parameterValue() for name, wrapper in self._others.items()}
        if not values.get("INPUT"):
            table.say(tr("Choose the data above to see each layer here."))
            return
        if not self._listed:
            values["NAMES"] = ""
        try:
            with quiet_gdal():
                work = self._work(Arguments(self._algorithm, values, context))
        except (LithoClusterError, QgsProcessingException) as error:
            self._fail(str(error))
            return
        table.say(tr("Reading…"))
        self._answer = self._previewed if self._listed else self._selected
        self._task = Task(tr("Reading layers"), work, expendable=True, hidden=True)
        self._task.taskCompleted.connect(self._ended)
        self._task.taskTerminated.connect(self._ended)
        self._tables.start(self._task, context)

    def _work(self, arguments: Arguments) -> Callable[[Feedback], Any]:
        """Read the parameters here, on the main thread, and return the rest of the work."""
        packages.require()
        _refuse_virtual_rasters(arguments)
        tool = cast(FitTool, self._algorithm.tool)
        data = tool.data
        stored = read_result(arguments) if arguments.parameters.get("RESULT") else None
        job: Callable[..., Any] = list_layers
        if self._listed:
            transforms = arguments.settings(TransformSettings)
            read_recipe(transforms, self._table.choices.layer_names())  # finds a typo at once
            transforms = stored.transforms(transforms) if stored else transforms
            sampling = SampleSettings.from_mapping(
                {n.lower(): arguments.integer(n) for n in _SAMPLING if n in self._others}
            )
            job = partial(preview_layers, transforms=transforms, sampling=sampling)
        # A table's class field is not one of its measurements.
        training = not data.axes and bool(arguments.parameters.get("CLASS_FIELD"))
        inputs = data.read_training(arguments, tool.method) if training else data.read(arguments)
        if stored and data.axes:
            # Only a fit takes the result's masks too: a saved model may be for another area.
            fits = self._table.can_transform
            inputs = data.read_like(arguments, stored) if fits else stored.with_names(inputs)

        def work(feedback: Feedback) -> Any:
            with Run(feedback=feedback) as run:
                return job(data.dataset(inputs, run), run=run)

        return work

    def _ended(self) -> None:
        task = self._task
        if task is None or self.sender() is not task:
            return
        self._task = None
        if task.error is not None:
            self._fail(str(task.error))
        elif task.result is None:  # stopped, as a layer was removed from the project
            self.refresh_soon()
        else:
            self._answer(task.result)

    def _selected(self, layers: list[tuple[object, str]]) -> None:
        self._listed = True
        self._table.choices.select(layers)
        self._table.show_choices()
        self._write_texts()
        self.refresh_soon(0)

    def _previewed(self, previews: dict[str, LayerPreview]) -> None:
        self._table.show_previews(previews)
        self._table.say(tr("Double-click a cell to change it."))

    def _fail(self, problem: str) -> None:
        self._table.say(problem, problem=True)
        if self._table.choices.transforms and not self._table.choices.layers:
            self._table.as_text.setChecked(True)


def _make_room(panel: QWidget) -> None:
    """Enlarge a dialog that is too small for the table, as far as the screen allows."""
    dialog, metrics = panel.window(), panel.fontMetrics()
    wanted = QSize(_LETTERS * metrics.averageCharWidth(), _LINES * metrics.height())
    size = dialog.size() + (wanted - panel.size()).expandedTo(QSize(0, 0))
    dialog.resize(size.boundedTo(dialog.screen().availableSize() * 0.9).expandedTo(dialog.size()))


def _refuse_virtual_rasters(arguments: Arguments) -> None:
    """One would have to be calculated in full on the main thread."""
    algorithm = arguments.algorithm
    if isinstance(algorithm.parameterDefinition("INPUT"), RastersParameter):
        layers = arguments.value(algorithm.parameterAsLayerList, "INPUT")
        if any(layer.providerType() == VIRTUAL for layer in layers):
            raise InputError(
                tr("Virtual rasters are not previewed. The tool runs, with any transforms as text.")
            )
