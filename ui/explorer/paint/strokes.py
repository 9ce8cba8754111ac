"""The strokes of a painting: an ordinary layer of polygons, whose legend lists the units."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFillSymbol,
    QgsGeometry,
    QgsMapLayer,
    QgsPointXY,
    QgsProject,
    QgsRendererCategory,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType
from qgis.PyQt.QtGui import QColor

from ....algorithms.inputs import plain_value
from ....algorithms.text import tr
from ....core.arrays import Floats
from ....core.errors import OutputError
from ....core.formats.categories import categories, class_key
from ....core.formats.sidecars import qml_path
from ....core.model.classes import class_colours

Colour = tuple[int, int, int]

# The custom property that marks a layer of strokes, and names its field of units
_FIELD = "lithocluster/paint_field"


def holds_strokes(layer: QgsMapLayer | None) -> bool:
    """Return whether a layer has been painted in before."""
    if not isinstance(layer, QgsVectorLayer) or not layer.isValid():
        return False
    return layer.customProperty(_FIELD) in layer.fields().names()


def unit_names(values: Iterable[object]) -> tuple[str, ...]:
    """Return the units that a field's values name, as `classify` reads them."""
    plain = [plain_value(value) for value in values]
    return categories(np.fromiter(plain, object, len(plain)))[1] if plain else ()


def field_units(layer: QgsVectorLayer, field: str, most: int = -1) -> tuple[str, ...]:
    """Return the units among `most` of the different values of a field, or among all."""
    return unit_names(layer.uniqueValues(layer.fields().lookupField(field), most))


def legend_colours(layer: QgsVectorLayer, field: str) -> dict[str, Colour]:
    """Return the colour of each unit, by name, in a layer that is categorised by that field."""
    renderer = layer.renderer()
    if not isinstance(renderer, QgsCategorizedSymbolRenderer):
        return {}
    if renderer.classAttribute().strip('"') != field:
        return {}
    return {
        name: row.symbol().color().getRgb()[:3]
        for row in renderer.categories()
        if row.symbol() is not None and not isinstance(row.value(), list)
        for name in unit_names([row.value()])
    }


class Strokes:
    """Edits a layer of strokes. A stroke cuts what it covers out of the others, so none overlap."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.layer, self.field = layer, str(layer.customProperty(_FIELD))

    @classmethod
    def new(cls, crs: QgsCoordinateReferenceSystem, field: str) -> Strokes:
        """Add an empty scratch layer to the top of the project."""
        layer = QgsVectorLayer("MultiPolygon?crs=EPSG:4326&index=yes", tr("Strokes"), "memory")
        layer.setCrs(crs)
        layer.dataProvider().addAttributes([QgsField(field, QMetaType.Type.QString)])
        layer.updateFields()
        layer.setCustomProperty(_FIELD, field)
        layer.setRenderer(QgsCategorizedSymbolRenderer(field, []))
        project = QgsProject.instance()
        project.addMapLayer(layer, False)
        project.layerTreeRoot().insertLayer(0, layer)
        return cls(layer)

    def show(self, shown: bool) -> None:
        """Switch the layer on or off in the Layers panel."""
        if (node := QgsProject.instance().layerTreeRoot().findLayer(self.layer)) is not None:
            node.setItemVisibilityChecked(shown)

    def units(self) -> dict[str, Colour]:
        """Return the units in the legend, with their colours."""
        return legend_colours(self.layer, self.field)

    def add_units(self, names: Iterable[str], colours: dict[str, Colour] | None = None) -> None:
        """Put in the legend those that are not yet there, in these colours or else in new ones."""
        units, given = self.units(), {class_key(n): c for n, c in (colours or {}).items()}
        known = set(map(class_key, units))
        new = [name for name in unit_names(names) if class_key(name) not in known]
        taken = {*units.values(), *given.values()}
        palette = map(tuple, class_colours(len(taken) + len(new)).tolist())
        spare = (colour for colour in palette if colour not in taken)
        self._extend_legend({name: given.get(class_key(name)) or next(spare) for name in new})

    def recolour(self, unit: str, colour: QColor) -> None:
        """Change a unit's colour, and nothing else of its symbol."""
        renderer = self.layer.renderer().clone()
        for index, row in enumerate(renderer.categories()):
            if class_key(row.value()) == class_key(unit):
                symbol = row.symbol().clone()
                symbol.setColor(colour)
                renderer.updateCategorySymbol(index, symbol)
        self._restyle(renderer)

    def sow(self, seeds: Sequence[tuple[str, Floats]]) -> None:
        """Add a polygon for each unit and ring, as one step to undo."""
        self._begin(tr("Start from the map"))
        for unit, ring in seeds:
            self._add(QgsGeometry.fromPolygonXY([[QgsPointXY(*at) for at in ring.tolist()]]), unit)
        self._end()

    def paint(self, shape: QgsGeometry, unit: str | None) -> None:
        """Give an area to a unit, or with None erase it, as one step to undo."""
        self._begin(tr("Erase") if unit is None else tr("Paint {}").format(unit))
        for feature in list(self.layer.getFeatures(QgsFeatureRequest(shape.boundingBox()))):
            if (old := feature.geometry().makeValid()).intersects(shape):
                left = old.difference(shape)
                left.convertGeometryCollectionToSubclass(Qgis.GeometryType.Polygon)
                if left.area() > 0:
                    left.convertToMultiType()
                    self.layer.changeGeometry(feature.id(), left)
                else:
                    self.layer.deleteFeature(feature.id())
        if unit is not None:
            self._add(QgsGeometry(shape), unit)
        self._end()

    def save_beside(self, path: Path) -> None:
        """Save the edits. A scratch layer becomes a new GeoPackage beside the map at `path`."""
        layer = self.layer
        if layer.isEditable() and not layer.commitChanges():
            raise OutputError(tr("The strokes cannot be saved: {}").format(layer.commitErrors()[0]))
        if layer.providerType() != "memory":
            return
        names = (f"{path.stem}_strokes{f'_{n}' if n > 1 else ''}.gpkg" for n in count(1))
        files = map(path.with_name, names)
        file = next(file for file in files if not (file.exists() or qml_path(file).exists()))
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = "GPKG"
        error, reason, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
            layer, str(file), layer.transformContext(), options
        )
        if error != QgsVectorFileWriter.WriterError.NoError:
            raise OutputError(tr("The strokes cannot be saved: {}").format(reason))
        layer.setDataSource(str(file), layer.name(), "ogr")
        layer.saveNamedStyle(str(qml_path(file)))

    def _extend_legend(self, units: dict[str, Colour]) -> None:
        if not units:
            return
        renderer = self.layer.renderer()
        if self.units():
            renderer = renderer.clone()
        else:
            renderer = QgsCategorizedSymbolRenderer(self.field, [])
        for name, colour in units.items():
            symbol = QgsFillSymbol.createSimple({"outline_color": "black", "outline_width": "0.3"})
            symbol.setColor(QColor(*colour))
            renderer.addCategory(QgsRendererCategory(name, symbol, name))
        self._restyle(renderer)

    def _restyle(self, renderer: QgsCategorizedSymbolRenderer) -> None:
        self.layer.setRenderer(renderer)
        self.layer.triggerRepaint()

    def _begin(self, title: str) -> None:
        if not (self.layer.isEditable() or self.layer.startEditing()):
            raise OutputError(tr('The layer "{}" cannot be edited.').format(self.layer.name()))
        self.layer.beginEditCommand(title)

    def _add(self, shape: QgsGeometry, unit: str) -> None:
        feature = QgsFeature(self.layer.fields())
        shape.convertToMultiType()
        feature.setGeometry(shape)
        feature[self.field] = unit
        self.layer.addFeature(feature)

    def _end(self) -> None:
        self.layer.endEditCommand()
        self.layer.triggerRepaint()
