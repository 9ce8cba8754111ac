"""The form that says what a painting starts from."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.gui import QgsFieldComboBox, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from ....algorithms.backdrops import is_backdrop
from ....algorithms.inputs import layer_file, legend_edits, plain_layer
from ....algorithms.text import tr
from ....core.errors import InputError, LithoClusterError
from ....core.formats.categories import class_key
from ....core.formats.driver import load_driver
from ....core.formats.sidecars import model_sidecar_path
from ....core.interpret.painted import Ground, named_units
from ....core.interpret.stored import StoredResult, open_stored
from ....core.limits import MAX_LVQ_CLASSES
from ....core.rasters.source import RasterDataset
from ..widgets import label
from .strokes import field_units, holds_strokes

_ID = Qt.ItemDataRole.UserRole


@dataclass(frozen=True)
class Start:
    """What a painting starts from. If `seeded`, the ground's map gives the first strokes."""

    ground: Ground
    crs: QgsCoordinateReferenceSystem
    seeded: bool
    outcrops: QgsVectorLayer | None
    field: str
    strokes: QgsVectorLayer | None


class StartForm(QWidget):
    """Chooses a map or else some grids, any outcrops, and any strokes to go on with."""

    def __init__(self) -> None:
        super().__init__()
        # The `class_key` of each unit of the chosen map
        self._units: set[str] = set()
        self.map = _layer_chooser(Qgis.LayerFilter.RasterLayer, tr("None: choose the layers"))
        self.map.setToolTip(tr("Its layers, masks and transforms are used."))
        self.grids, self.seeded = QListWidget(), QCheckBox(tr("Start from its named classes"))
        self.outcrops = _layer_chooser(Qgis.LayerFilter.HasGeometry, tr("None"))
        self.field = _narrow(QgsFieldComboBox())
        self.strokes = _layer_chooser(Qgis.LayerFilter.PolygonLayer, tr("A new layer"))
        self.starter, self.status = QPushButton(tr("Start Painting")), label(wrap=True)
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(tr("Map"), self.map)
        form.addRow("", self.seeded)
        form.addRow(tr("Layers"), self.grids)
        form.addRow(tr("Outcrops"), self.outcrops)
        form.addRow(tr("Unit field"), self.field)
        form.addRow(tr("Strokes"), self.strokes)
        form.addRow(self.starter)
        form.addRow(self.status)
        self.map.layerChanged.connect(self._map_chosen)
        self.outcrops.layerChanged.connect(self._outcrops_chosen)
        self.strokes.layerChanged.connect(self._suggest_seeds)

    def offer(self, active: QgsMapLayer | None) -> None:
        """List the project's layers, and choose what suits the active one."""
        layers = QgsProject.instance().layerTreeRoot().layerOrder()
        painted = list(filter(holds_strokes, layers))
        self.map.setExceptedLayerList([layer for layer in layers if not _is_map(layer)])
        self.outcrops.setExceptedLayerList(painted)
        self.strokes.setExceptedLayerList([layer for layer in layers if layer not in painted])
        for chooser in (self.map, self.outcrops, self.strokes):
            chooser.setCurrentIndex(0)
        for layer in filter(_is_grid, layers):
            item = QListWidgetItem(layer.name(), self.grids)
            item.setData(_ID, layer.id())
            item.setCheckState(
                Qt.CheckState.Checked if layer is active else Qt.CheckState.Unchecked
            )
        if _is_map(active):
            self.map.setLayer(active)
        self._map_chosen()
        if active in painted:
            self.strokes.setLayer(active)

    def read(self) -> Start:
        """Return what is chosen, or raise an error that says what is lacking."""
        driver, base, stored = load_driver("gdal"), self.map.currentLayer(), self._stored()
        if stored is not None:
            ground, crs = Ground(stored.dataset(driver), stored), base.crs()
        elif grids := self._ticked():
            ground, crs = (
                Ground(RasterDataset(list(map(plain_layer, grids)), driver)),
                grids[0].crs(),
            )
        else:
            raise InputError(tr("Choose a map, or tick the layers to paint on."))
        outcrops, field = self.outcrops.currentLayer(), self.field.currentField()
        if outcrops is not None:
            if not field:
                raise InputError(tr("Choose the field that names each outcrop's unit."))
            if len(field_units(outcrops, field, 10 * MAX_LVQ_CLASSES)) > MAX_LVQ_CLASSES:
                raise InputError(tr('"{}" has too many values to be a unit.').format(field))
        seeded = self.seeded.isEnabled() and self.seeded.isChecked()
        return Start(ground, crs, seeded, outcrops, field, self.strokes.currentLayer())

    def _ticked(self) -> list[QgsRasterLayer]:
        items = map(self.grids.item, range(self.grids.count()))
        ids = [item.data(_ID) for item in items if item.checkState() == Qt.CheckState.Checked]
        return [layer for layer in map(QgsProject.instance().mapLayer, ids) if layer is not None]

    def _stored(self) -> StoredResult | None:
        if (layer := self.map.currentLayer()) is None:
            return None
        stored = open_stored(layer_file(layer), legend_edits(layer))
        stored.require("map")
        grids = filter(_is_grid, QgsProject.instance().mapLayers().values())
        return replace(stored, others=list(map(plain_layer, grids)))

    def _map_chosen(self) -> None:
        self._units = set()
        supervised = False
        with suppress(LithoClusterError):  # `read` says what is wrong
            if stored := self._stored():
                self._units = {class_key(unit.character) for unit in named_units(stored).values()}
                supervised = stored.model.supervised
        chosen = self.map.currentLayer() is not None
        self.seeded.setVisible(chosen)
        for widget in (self.grids, self._form.labelForField(self.grids)):
            widget.setVisible(not chosen)
        self.status.clear()
        if supervised:
            self._find_training()
        self._outcrops_chosen()

    def _find_training(self) -> None:
        """Choose the layers that a map was most likely learned from: those that name its units."""
        for chooser in (self.outcrops, self.strokes):
            layers = [chooser.layer(index) for index in range(chooser.count())]
            fitting = (layer for layer in layers if layer is not None and self._unit_field(layer))
            if chooser.currentLayer() is None and (found := next(fitting, None)) is not None:
                chooser.setLayer(found)

    def _unit_field(self, layer: QgsVectorLayer) -> str:
        """Return a field most of whose values are units of the map, if there is one."""
        if not self._units or not isinstance(layer, QgsVectorLayer) or not layer.isValid():
            return ""
        if layer.providerType() not in ("ogr", "memory", "delimitedtext"):
            return ""  # a server may be slow to answer
        for field in layer.fields().names():
            keys = set(map(class_key, field_units(layer, field, 2 * len(self._units))))
            if len(keys & self._units) > len(keys) / 2:
                return str(field)
        return ""

    def _outcrops_chosen(self) -> None:
        layer = self.outcrops.currentLayer()
        if layer is not self.field.layer():
            self.field.setLayer(layer)
            self.field.setField("" if layer is None else self._unit_field(layer))
        self.field.setEnabled(layer is not None)
        self._suggest_seeds()

    def _suggest_seeds(self) -> None:
        fresh = self.strokes.currentLayer() is None
        self.seeded.setEnabled(bool(self._units) and fresh)
        self.seeded.setChecked(self.seeded.isEnabled() and self.outcrops.currentLayer() is None)
        self.seeded.setToolTip("" if self._units else tr("Rename some of its classes first."))


def _layer_chooser(kind: Qgis.LayerFilter, nothing: str) -> QgsMapLayerComboBox:
    chooser = QgsMapLayerComboBox()
    chooser.setFilters(kind)
    chooser.setAllowEmptyLayer(True, nothing)
    chooser.setCurrentIndex(0)
    return _narrow(chooser)


def _narrow(chooser: QComboBox) -> QComboBox:
    """A long name must not widen the dock."""
    chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    chooser.setMinimumContentsLength(8)
    return chooser


def _is_on_disk(layer: QgsMapLayer | None) -> bool:
    return isinstance(layer, QgsRasterLayer) and layer.isValid() and layer.providerType() == "gdal"


def _is_map(layer: QgsMapLayer | None) -> bool:
    file = layer_file(layer) if _is_on_disk(layer) else ""
    return bool(file) and model_sidecar_path(Path(file)).is_file()


def _is_grid(layer: QgsMapLayer) -> bool:
    return _is_on_disk(layer) and not _is_map(layer) and not is_backdrop(layer)
