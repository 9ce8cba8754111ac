"""Results as styled layers: when they are loaded, and when their files are opened later."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.formats.sidecars import TABLE_ENDINGS, is_raster_style, layers_sharing_stem, qml_path
from .backdrops import show_backdrop
from .inputs import layer_file
from .raster_inputs import is_file

Style = Callable[[QgsMapLayer], None]

# Python would otherwise free a post-processor before it fires, and QGIS would not say so.
_WAITING: dict[str, _Styler] = {}
# Ends the styles that are written here. QGIS drops it when the user saves one of their own.
_MARK = b"<!-- Written by LithoCluster for a %s file -->\n"


class Signals(QObject):
    """`loaded` carries each styled result, once Processing has added it to the project."""

    loaded = pyqtSignal(QgsMapLayer)


signals = Signals()


@dataclass
class ResultLayers:
    """The sources of the layers that a run wrote. Each of `vectors` has its style.

    `replaced` holds the files of vector outputs that were there before the run.
    """

    rasters: list[str] = field(default_factory=list)
    vectors: dict[str, Style] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)
    replaced: set[Path] = field(default_factory=set)

    def show(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> None:
        """Style them, and refresh the project's layers whose files they replaced."""
        for path in self.rasters:
            # Processing ignores the .qml beside a raster.
            _restyle(path, _style_raster, _showing(path, context), context)
        for source, style in self.vectors.items():
            _show_vector(source, style, Path(source) in self.replaced, context, feedback)
            if (temporary := context.temporaryLayerStore().mapLayer(source)) is not None:
                style(temporary)
        for layer in _project_layers(context):
            if Path(layer_file(layer)) in map(Path, self.tables):
                layer.reload()
        # The first raster is the map, which lies over its measures. Vectors are written from the
        # bottom up, as units and then their contacts.
        for height, source in enumerate([*reversed(self.rasters), *self.vectors], 1):
            if context.willLoadLayerOnCompletion(source):
                context.layerToLoadOnCompletionDetails(source).layerSortKey = height


def name_after_files(algorithm: QgsProcessingAlgorithm, context: QgsProcessingContext) -> None:
    """Have each result that the user saved, and did not name, loaded under its file's name."""
    labels = {output.description() for output in algorithm.destinationParameterDefinitions()}
    for source in context.layersToLoadOnCompletion():
        details = context.layerToLoadOnCompletionDetails(source)
        file, _, table = source.partition("|layername=")
        temporary = Path(file).is_relative_to(QgsProcessingUtils.tempFolder(context))
        if details.name in labels and is_file(file) and not temporary:
            details.name, details.forceName = table or Path(file).stem, True


def release(paths: Iterable[str], context: QgsProcessingContext) -> None:
    """Prepare the layers that show these files for their replacement."""
    for path in paths:
        for layer in _showing(path, context):
            # Or it would write its statistics over the new .aux.xml when it closes.
            layer.reload()


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()
        signals.loaded.emit(layer)


def _restyle(
    source: str, style: Style, replaced: Iterable[QgsMapLayer], context: QgsProcessingContext
) -> None:
    """Have a new result styled when it is loaded, and in the layers whose data it `replaced`."""
    for layer in replaced:
        layer.reload()
        style(layer)
        layer.triggerRepaint()
    # Asking for the details of a source that is not listed would list it.
    if context.willLoadLayerOnCompletion(source):
        _WAITING[source] = _Styler(style)
        context.layerToLoadOnCompletionDetails(source).setPostProcessor(_WAITING[source])


def _project_layers(context: QgsProcessingContext) -> list[QgsMapLayer]:
    return list(context.project().mapLayers().values()) if context.project() else []


def _showing(path: str, context: QgsProcessingContext) -> list[QgsMapLayer]:
    return [layer for layer in _project_layers(context) if Path(layer.source()) == Path(path)]


def _style_raster(layer: QgsMapLayer) -> None:
    layer.loadNamedStyle(str(qml_path(Path(layer.source()))))
    show_backdrop(layer)


def _show_vector(
    source: str,
    style: Style,
    rerun: bool,
    context: QgsProcessingContext,
    feedback: QgsProcessingFeedback,
) -> None:
    """Style a new result in its file, once loaded, and wherever it replaced an earlier one."""
    path = Path(source.partition("|")[0])
    layers = _project_layers(context) if path.is_file() else []
    _restyle(source, style, [layer for layer in layers if _shows(layer, source)], context)
    if path.is_file() and (why_not := _save(source, path, style, rerun)):
        feedback.pushInfo(f'"{path.name}" will open unstyled later: {why_not}.')


def _shows(layer: QgsMapLayer, source: str) -> bool:
    def table(uri: str) -> tuple[Path, str]:
        file, _, rest = uri.partition("|")
        return Path(file), rest or f"layername={Path(file).stem}"

    return isinstance(layer, QgsVectorLayer) and table(layer.source()) == table(source)


def _save(source: str, path: Path, style: Style, rerun: bool) -> str:
    """Inside a GeoPackage, and beside any other file. Says why, if it is not saved."""
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer(source, path.stem, "ogr", options)
    if not layer.isSpatial():
        return "its format holds no geometry"
    style(layer)
    if path.suffix.lower() == ".gpkg":
        if hasattr(layer, "saveStyleToDatabaseV2"):  # QGIS 4
            return layer.saveStyleToDatabaseV2("LithoCluster", "", True, "")[1]
        return layer.saveStyleToDatabase("LithoCluster", "", True, "") or ""
    qml, mark = qml_path(path), _MARK % path.suffix.lower().encode()
    if owner := _other_owner(path, mark, rerun):
        return f'"{qml.name}" belongs to {owner}. Choose another name, or a GeoPackage'
    message, saved = layer.saveNamedStyle(str(qml))
    if saved:
        with qml.open("ab") as file:
            file.write(mark)
    return "" if saved else message


def _other_owner(path: Path, mark: bytes, rerun: bool) -> str:
    """The layer that has the .qml beside a result as its style, or would take it up. Most tables
    have no style, so one counts only if there is a .qml already. Unless this is a `rerun`, a .qml
    with no layer beside it styles one that lies elsewhere."""
    qml = qml_path(path)
    if is_raster_style(qml):
        return "a raster"
    if qml.is_file() and qml.read_bytes().endswith(mark):
        return ""
    for layer in layers_sharing_stem(path):
        if qml.is_file() or layer.suffix.lower() not in TABLE_ENDINGS:
            return f'"{layer.name}"'
    return "another layer" if qml.is_file() and not rerun else ""
