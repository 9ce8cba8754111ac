"""The layers that a sheet draws: units, the doubt and relief that lie over them, and contacts."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import (
    QgsBilinearRasterResampler,
    QgsColorRampShader,
    QgsMapLayer,
    QgsPalLayerSettings,
    QgsProject,
    QgsRasterLayer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from ...core.errors import OutputError
from ...core.formats.geopackage import write_geopackage
from ...core.formats.staging import writing
from ...core.interpret.sheet import Sheet
from ..sinks import write_layer
from ..text import tr
from .lettering import Lettering
from .projection import Projection

# In mm² on A3: the least polygon that is labelled by number, and by name
_NUMBERED, _NAMED = 25, 900
# In mm on A3: the radius of a circle that holds a name
_NAME_RADIUS = 11


@dataclass(frozen=True)
class SheetLayers:
    """The units, their contacts, and the rasters between them, the top one first."""

    units: QgsVectorLayer
    contacts: QgsVectorLayer
    tones: list[QgsRasterLayer]

    def stack(self) -> list[QgsMapLayer]:
        """Return them all, the top one first."""
        return [self.contacts, *self.tones, self.units]


def write_shapes(sheet: Sheet, projection: Projection) -> None:
    """Write the GeoPackage of a sheet's units and contacts."""
    layers = [
        layer._replace(features=projection.project(layer.features))
        for layer in sheet.layers.styled()
    ]
    write_geopackage(sheet.shapes, layers, write_layer)


def attached(sheet: Sheet, project: QgsProject) -> Sheet:
    """Return the sheet with copies of its files that are saved inside the project."""

    def attach(path: Path) -> Path:
        copy = Path(project.createAttachedFile(path.name))
        with writing(path):
            shutil.copyfile(path, copy)
        return copy

    doubt, shadow = (path and attach(path) for path in (sheet.doubt, sheet.shadow))
    return replace(sheet, shapes=attach(sheet.shapes), doubt=doubt, shadow=shadow)


def load_layers(sheet: Sheet) -> SheetLayers:
    """Open a sheet's files as styled layers, which are in no project yet."""
    options = QgsVectorLayer.LayerOptions()
    options.skipCrsValidation = True
    units, contacts = (
        QgsVectorLayer(f"{sheet.shapes.as_posix()}|layername={table}", name, "ogr", options)
        for table, name in (("units", tr("Units")), ("contacts", tr("Contacts")))
    )
    tones = [
        _tone_layer(path, name, grey)
        for path, name, grey in ((sheet.shadow, tr("Relief"), 0), (sheet.doubt, tr("Doubt"), 255))
        if path
    ]
    layers = SheetLayers(units, contacts, tones)
    if not all(layer.isValid() for layer in layers.stack()):
        raise OutputError("QGIS cannot open the sheet's layers. Check that the disk has room.")
    return layers


def label_for_print(units: QgsVectorLayer, per_mm: float, size: float) -> None:
    """Name the polygons that are large and wide on paper, and number the rest that have room.

    `per_mm` is the length in map units that a millimetre shows.
    """
    labels = QgsPalLayerSettings(units.labeling().settings())
    mm = size * per_mm
    middle = f"pole_of_inaccessibility($geometry, {2 * mm:.6g})"
    is_wide = f"distance({middle}, boundary($geometry)) > {_NAME_RADIUS * mm:.6g}"
    labels.isExpression = True
    labels.fieldName = (
        f'CASE WHEN area($geometry) > {_NAMED * mm**2:.6g} AND "label" <> "class" AND {is_wide} '
        f'THEN "label" WHEN area($geometry) > {_NUMBERED * mm**2:.6g} THEN "class" END'
    )
    text = Lettering(8 * size, bold=True).format()
    text.buffer().setEnabled(True)
    text.buffer().setSize(0.6 * size)
    labels.setFormat(text)
    units.setLabeling(QgsVectorLayerSimpleLabeling(labels))


def widen_for_print(contacts: QgsVectorLayer, size: float) -> None:
    """Make the lines `size` times as wide as on A3, as the text is."""
    symbol = contacts.renderer().symbol()
    symbol.setWidth(size * symbol.width())


def _tone_layer(path: Path, name: str, grey: int) -> QgsRasterLayer:
    """Return a layer of one grey, whose opacity is the raster's value.

    A mode of blending would do as well, but would turn a PDF's lines and text into pixels.
    """
    options = QgsRasterLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsRasterLayer(path.as_posix(), name, "gdal", options)
    if not layer.isValid():
        return layer
    layer.reload()  # or GDAL would save its statistics on closing, when the folder may be gone
    ramp = QgsColorRampShader(0, 255)
    ramp.setColorRampItemList(
        [QgsColorRampShader.ColorRampItem(n, QColor(grey, grey, grey, n), str(n)) for n in (0, 255)]
    )
    shader = QgsRasterShader(0, 255)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(255)
    layer.setRenderer(renderer)
    layer.resampleFilter().setZoomedInResampler(QgsBilinearRasterResampler())
    return layer
