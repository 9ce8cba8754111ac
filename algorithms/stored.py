"""The parameter RESULT: a result of ours, in place of what it was made from."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterRasterLayer,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..core.errors import InputError, SettingError
from ..core.formats.driver import Edits, Layer
from ..core.formats.sidecars import model_sidecar_path
from ..core.interpret.rerun import replaced_result
from ..core.interpret.stored import StoredResult, open_stored, raster_at
from ..core.model.classes import name_from_label
from ..core.model.model import Model
from ..core.names import name_key, one_line
from ..core.pipeline.provenance import Provenance, write_provenance
from ..core.redaction import public_layer_name
from ..core.style.legend_rows import is_numbered
from .dialog import ANY_TABLE, Dialog
from .inputs import Arguments, layer_file, legend_edits, plain_layer
from .raster_inputs import is_file

# The custom property in which a table without a file of its own holds its model
_HELD_MODEL = "lithocluster/model"


def add_result(
    dialog: Dialog, help: str, label: str = "Result", table: bool = False, advanced: bool = False
) -> None:
    """Add RESULT, as a raster or else a `table`.

    It is not checked against the outputs as other inputs are, since a re-run may replace it.
    """
    kind = ANY_TABLE if table else Qgis.ProcessingSourceType.Raster
    dialog.add(QgsProcessingParameterMapLayer("RESULT", label, None, True, [kind]), help, advanced)


def read_result(arguments: Arguments, instead_of: str = "INPUT") -> StoredResult | None:
    """Return RESULT, with the names and colours in its legend. It may only be left blank if the
    parameter that it stands `instead_of` is not."""
    if not arguments.parameters.get("RESULT"):
        if not arguments.parameters.get(instead_of):
            label = arguments.algorithm.parameterDefinition(instead_of).description()
            raise SettingError(f'Give "{label}" ({instead_of}), or a result (RESULT).')
        return None
    return read_required_result(arguments)


def read_required_result(arguments: Arguments) -> StoredResult:
    """Return RESULT, with the names and colours in its legend."""
    given, layer = arguments.parameters.get("RESULT"), result_layer(arguments)
    path = given if is_file(given) else _held_result(layer) or layer_file(layer)
    if not path:
        name = public_layer_name(layer.name(), layer.source())
        raise InputError(
            f'"{name}" has no model stored with it. Give the output of a clustering tool, '
            "and not a copy of it."
        )
    # A layer that was loaded for this run alone has a default legend, and not the user's.
    shown = layer is given or layer.project() is not None
    stored = open_stored(path, _edits(layer) if shown else None)
    lost = {
        name_key(item.name)
        for role in stored.provenance.files.values()
        for item in role
        if not item.source
    }
    return replace(stored, others=_project_rasters(arguments, lost))


def result_layer(arguments: Arguments) -> QgsMapLayer:
    """Return QGIS's layer for RESULT, or raise `InputError`."""
    layer = arguments.value(arguments.algorithm.parameterAsLayer, "RESULT")
    if layer is None:
        raise InputError("The result (RESULT) cannot be opened as a layer. Check that it is there.")
    return layer


def model_text(model: Model, provenance: Provenance) -> str:
    """Return what the sidecar of a table's result would hold."""
    with TemporaryDirectory() as folder:
        write_provenance(path := Path(folder, "table"), model, provenance)
        return model_sidecar_path(path).read_text(encoding="utf-8")


def hold_model(layer: QgsMapLayer, text: str) -> None:
    """Keep a `model_text` in a table's layer, and so in its project and style. "" removes it."""
    if text:
        layer.setCustomProperty(_HELD_MODEL, text)
    else:
        layer.removeCustomProperty(_HELD_MODEL)


def read_saved(arguments: Arguments, stored: StoredResult | None) -> Model | Path:
    """Return the result's model, or else the path in MODEL."""
    path = arguments.optional_path("MODEL")
    if stored and not path:
        return stored.model
    if stored or not path:
        raise SettingError("Give either a result (RESULT) or a saved model (MODEL).")
    return path


def read_replaced(arguments: Arguments) -> StoredResult | None:
    """Return the result that OUTPUT would replace, with the legend that it has in the project."""
    output = arguments.destination("OUTPUT")
    if not is_file(output):
        return None
    showing = [
        layer for layer in _project_layers(arguments) if Path(layer_file(layer)) == Path(output)
    ]
    return replaced_result(Path(output), _edits(showing[0]) if showing else None)


def add_map(dialog: Dialog, label: str, help: str, or_table: bool = False) -> None:
    """Add RESULT for a tool that needs only the classes, and INPUT as a raster's other name."""
    if or_table:
        kinds = [Qgis.ProcessingSourceType.Raster, ANY_TABLE]
        dialog.add(QgsProcessingParameterMapLayer("RESULT", label, None, True, kinds), help)
    else:
        dialog.add(QgsProcessingParameterRasterLayer("RESULT", label, optional=True), help)
    dialog.add(
        QgsProcessingParameterRasterLayer(
            "INPUT", f"{label} (in place of the result)", optional=True
        ),
        "Another name for RESULT, for scripts and models.",
        advanced=True,
    )


def read_map(arguments: Arguments) -> Layer:
    """Return the raster of `add_map`."""
    name = _map_parameter(arguments)
    if is_file(path := arguments.parameters[name]):
        raster_at(path)
    return arguments.raster(name)


def read_map_or_table(arguments: Arguments) -> Layer | StoredResult:
    """Return the raster of `add_map`, or the result if that is a table."""
    if _map_parameter(arguments) == "RESULT":
        layer = arguments.value(arguments.algorithm.parameterAsLayer, "RESULT")
        if isinstance(layer, QgsVectorLayer):
            return read_required_result(arguments)
    return read_map(arguments)


def _map_parameter(arguments: Arguments) -> str:
    given = [name for name in ("RESULT", "INPUT") if arguments.parameters.get(name)]
    if len(given) != 1:
        raise SettingError("Give the classes once: as RESULT, or as INPUT.")
    return given[0]


def _held_result(layer: QgsMapLayer) -> str:
    """Return a temporary stand-in for a table that holds its own model, or "" for any other."""
    text = layer.customProperty(_HELD_MODEL)
    if not text and layer.providerType() == "ogr" and layer.project() is None:
        # Processing opens a source without its style.
        text = QgsVectorLayer(layer.source(), "", "ogr").customProperty(_HELD_MODEL)
    if not text:
        return ""
    name = re.sub(r"\W+", "_", public_layer_name(layer.name(), layer.source()))[:40]
    path = Path(QgsProcessingUtils.generateTempFilename(f"{name}.table"))
    path.touch()
    model_sidecar_path(path).write_text(str(text), encoding="utf-8")
    return str(path)


def _project_layers(arguments: Arguments) -> list[QgsMapLayer]:
    project = arguments.context.project()
    return list(project.mapLayers().values()) if project else []


def _project_rasters(arguments: Arguments, names: set[str]) -> list[Layer]:
    """Return the project's grids that have these name keys, and are alone in that."""
    named = [
        layer
        for layer in _project_layers(arguments)
        if isinstance(layer, QgsRasterLayer) and layer.isValid() and name_key(layer.name()) in names
    ]
    keys, rasters = [name_key(layer.name()) for layer in named], []
    for layer, key in zip(named, keys, strict=True):
        with suppress(InputError):  # such as a web map
            rasters += [plain_layer(layer)] if keys.count(key) == 1 else []
    return rasters


def _edits(layer: QgsMapLayer) -> Edits:
    """Return the names and colours in the legend of a raster, or of a table's classes."""
    if isinstance(layer, QgsRasterLayer):
        return legend_edits(layer)
    renderer = layer.renderer()
    if renderer is None or renderer.type() != "categorizedSymbol":
        return {}
    rows = renderer.categories()
    if not is_numbered([row.label() for row in rows]):
        return {}
    return {
        int(row.value()): (
            one_line(name_from_label(row.label())),
            row.symbol().color().getRgb()[:3],
        )
        for row in rows
        if str(row.value()).isdecimal()
    }
