"""One painting: it follows the strokes and the outcrops, and keeps their map on the canvas."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from qgis.core import QgsVectorLayer, QgsVectorLayerFeatureSource
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer, pyqtBoundSignal, pyqtSignal

from ....algorithms.backdrops import make_backdrop
from ....algorithms.inputs import wkt
from ....algorithms.outcrops import feature_outcrops
from ....algorithms.text import tr
from ....core.feedback import Feedback
from ....core.formats.categories import class_key
from ....core.interpret.painted import Colours, Painting, named_units, seed_strokes
from ....core.model.model import Model
from ....core.rasters.shapes import Shapes
from ....core.wording import listed, percent
from ...task import Reader
from ..preview import LivePreview
from .start import Start
from .strokes import Strokes, field_units, legend_colours

# Gives the shapes that some layers had when it was made, on any thread
Snapshot = Callable[[], list[Shapes]]


class Session(QObject):
    """Maps the `strokes` and the outcrops again whenever they are edited, by whatever tool.

    `told` gives what to tell the user. `ended` says that one of the layers is being removed.
    """

    told = pyqtSignal(str)
    units_changed = pyqtSignal()
    ended = pyqtSignal()

    def __init__(self, start: Start, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._start, self._opacity = start, 1.0
        if start.strokes is None:
            self.strokes = Strokes.new(start.crs, start.field or "unit")
        else:
            self.strokes = Strokes(start.strokes)
            self.strokes.show(True)
        self._sources = [(self.strokes.layer, self.strokes.field)]
        if start.outcrops is not None:
            self._sources.insert(0, (start.outcrops, start.field))
        self._snapshots: dict[str, Snapshot] = {}
        self._shapes: Snapshot = list
        self._stopped = threading.Event()
        self._painting = Painting(start.ground, self._stopped.is_set)
        self.preview = LivePreview(canvas, start.crs)
        self.preview.drawn.connect(self._drawn)
        self.preview.failed.connect(self._failed)
        self.preview.prepare(self._painting.prepare)
        # One edit sends many signals.
        self._edited = QTimer(self)
        self._edited.setSingleShot(True)
        self._edited.timeout.connect(self._refit)
        self._connections = list(self._layer_connections())
        for signal, slot in self._connections:
            signal.connect(slot)
        self._seeder = Reader(self)
        self._seeder.answered.connect(self.strokes.sow)
        self._seeder.failed.connect(self.told)
        self._take_units_of_base()
        self._edited.start()

    @property
    def mappable(self) -> bool:
        """Whether two or more units have been given a place."""
        return len(set(map(class_key, self._placed_units()))) > 1

    def set_opacity(self, opacity: float) -> None:
        """Let the layers under the map show through it, from 0 to 1."""
        self._opacity = opacity
        if (layer := self.preview.layer) is not None:
            layer.setOpacity(opacity)
            layer.triggerRepaint()

    def map_writer(self, path: Path) -> Callable[[Feedback], None]:
        """Return work for a task, which writes the whole map as it is now."""
        ground, shapes, colours = self._start.ground, self._snapshot(self._sources), self._colours()

        def write(feedback: Feedback) -> None:
            ground.write_map(shapes(), colours, path, feedback)
            make_backdrop(path, None, feedback)

        return write

    def close(self) -> None:
        """Stop, and take the map off the canvas. The strokes stay."""
        self._stopped.set()
        self._edited.stop()
        if not any(sip.isdeleted(layer) for layer, _ in self._sources):
            for signal, slot in self._connections:
                signal.disconnect(slot)
        self._seeder.close()
        self.preview.close()
        self._painting.close()

    def _layer_connections(self) -> Iterator[tuple[pyqtBoundSignal, Callable[..., None]]]:
        yield self.strokes.layer.rendererChanged, self._restyled
        for layer, _ in self._sources:
            yield layer.willBeDeleted, self._removed
            changed = partial(self._changed, layer.id())
            edits = layer.layerModified, layer.afterRollBack, layer.dataChanged, layer.crsChanged
            for signal in (*edits, layer.subsetStringChanged, layer.updatedFields):
                yield signal, changed

    def _take_units_of_base(self) -> None:
        start, stored = self._start, self._start.ground.base
        colours = {} if start.outcrops is None else legend_colours(start.outcrops, start.field)
        if stored is not None:
            named = {unit.character: unit.colour for unit in named_units(stored).values()}
            self.strokes.add_units(named, named)
        self.strokes.add_units(self._placed_units(), colours)
        if stored is not None and start.seeded:
            feedback = Feedback(cancelled=self._stopped.is_set).quiet()
            self._seeder.ask(partial(seed_strokes, stored, start.ground.dataset.driver, feedback))

    def _placed_units(self) -> list[str]:
        return [unit for layer, field in self._sources for unit in field_units(layer, field)]

    def _colours(self) -> Colours:
        return {class_key(unit): colour for unit, colour in self.strokes.units().items()}

    def _removed(self) -> None:
        self.ended.emit()

    def _changed(self, layer_id: str) -> None:
        self._snapshots.pop(layer_id, None)
        self._edited.start()

    def _restyled(self) -> None:
        self.units_changed.emit()
        if not self._edited.isActive():
            self._show()

    def _refit(self) -> None:
        for layer, field in self._sources:
            if layer.fields().lookupField(field) < 0:
                self._failed(tr('"{}" has lost its field "{}".').format(layer.name(), field))
                return
        self._shapes = self._snapshot(self._sources)
        self.strokes.add_units(self._placed_units())
        self._show()

    def _snapshot(self, sources: Iterable[tuple[QgsVectorLayer, str]]) -> Snapshot:
        """A layer that has not changed is not read again."""
        parts = []
        for layer, field in sources:
            if layer.id() not in self._snapshots:
                self._snapshots[layer.id()] = _layer_snapshot(layer, field)
            parts.append(self._snapshots[layer.id()])
        return cache(lambda: [shapes for part in parts for shapes in part()])

    def _show(self) -> None:
        if not self.mappable:
            self._failed(tr("Pick a unit, then click or draw on the map. A map needs two units."))
            return
        painting, shapes, colours = self._painting, self._shapes, self._colours()
        self.told.emit(tr("Mapping…"))
        self.preview.show(painting, lambda feedback: painting.models(shapes(), colours, feedback))

    def _drawn(self, model: Model) -> None:
        self.set_opacity(self._opacity)
        self.told.emit(_accuracy(model))

    def _failed(self, problem: str) -> None:
        self.preview.clear()
        self.told.emit(problem)


def _layer_snapshot(layer: QgsVectorLayer, field: str) -> Snapshot:
    source, crs, lock = QgsVectorLayerFeatureSource(layer), wkt(layer.crs()), threading.Lock()
    read = cache(lambda: feature_outcrops(source.getFeatures(), field, crs))

    def shapes() -> list[Shapes]:
        with lock:  # the map may be saved while the view is drawn
            return read()

    return shapes


def _accuracy(model: Model) -> str:
    if not (near := model.diagnostics.get("validation")):
        return tr("Not yet tested.")
    if few := near["quartered"]:
        return tr("To test the map, paint these in more places: {}.").format(listed(few))
    text = tr("Agrees with {} of the strokes and outcrops when they are held out.")
    text = text.format(percent(near["accuracy"]))
    for far in near["others"]:
        text += " " + tr("Far from the rest: {}.").format(percent(far["accuracy"]))
    return text
