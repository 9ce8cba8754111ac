"""A result layer's whole style: as it was made, and in the .qml beside its raster."""

from __future__ import annotations

from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import QIODevice, QSaveFile
from qgis.PyQt.QtXml import QDomDocument

from ...core.explore.result import Explored
from ...core.formats.delivery import qml_beside
from ...core.style.legend import Legend, MapClass
from ...core.style.qml import classes_qml
from ...core.volumes.level_style import levels_qml


def reset_style(layer: QgsRasterLayer, result: Explored) -> None:
    rows = result.rows
    classes = tuple(MapClass(row.colour, row.character, ()) for row in rows)
    legend = Legend((), classes, tuple(r.cells for r in rows), tuple(r.share for r in rows))
    document = QDomDocument()
    document.setContent(levels_qml(result.levels, legend) if result.levels else classes_qml(legend))
    layer.importNamedStyle(document)


def write_style(layer: QgsRasterLayer, result: Explored) -> None:
    """Whole or not at all. Where it cannot be written, the edits last in the project alone."""
    document = QDomDocument()
    layer.exportNamedStyle(document)
    renderer = document.elementsByTagName("rasterrenderer").at(0).toElement()
    if renderer.isNull() or not result.path.is_file():
        return
    if result.levels:  # the file opens on its top rock cells, whichever level is in view
        renderer.setAttribute("band", str(result.levels.top))
    file = QSaveFile(str(qml_beside(result.path)))
    if file.open(QIODevice.OpenModeFlag.WriteOnly):
        file.write(document.toByteArray(2))
        file.commit()
