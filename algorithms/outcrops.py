"""The training parameters of `classify` on grids: outcrops on a map, and logged points in 3D."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsProcessingFeatureSource,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterMultipleLayers,
)

from ..core.errors import InputError
from ..core.feedback import SILENT
from ..core.names import find_field
from ..core.rasters.outcrops import outcrop_shapes
from ..core.rasters.shapes import Shapes
from ..core.redaction import public_layer_name
from ..core.volumes.holes import HOLE_FIELDS, HOLE_INPUTS, LoggedPoints
from .dialog import ANY_TABLE, Dialog
from .inputs import Arguments, all_features, plain_value, wkt
from .tables.features import Features
from .tables.files import TableParameter
from .tables.points import read_placed_rows

_ANY_SHAPES = Qgis.ProcessingSourceType.VectorAnyGeometry


def add_outcrops(dialog: Dialog) -> None:
    """Add TRAINING, CLASS_FIELD and MORE_TRAINING."""
    dialog.add(
        QgsProcessingParameterFeatureSource("TRAINING", "Outcrops", [_ANY_SHAPES]),
        "Points, lines or polygons of known units, in any CRS. Where they overlap, the smaller "
        "one counts. A selection can be used.",
    )
    _add_class_field(dialog)
    dialog.add(
        QgsProcessingParameterMultipleLayers(
            "MORE_TRAINING", "More outcrops, or corrections", _ANY_SHAPES, optional=True
        ),
        "Further layers of any geometry, each with a class field of the same name.",
    )


def _add_class_field(dialog: Dialog) -> None:
    dialog.add(
        QgsProcessingParameterField("CLASS_FIELD", "Class field", None, "TRAINING"),
        "Names that differ only in case or spaces are one class. Blanks are left out.",
    )


def read_outcrops(arguments: Arguments) -> list[Shapes]:
    """Return the shapes of every training layer."""
    field = arguments.text("CLASS_FIELD")
    shapes = source_outcrops(arguments.source("TRAINING"), field)
    for layer in arguments.value(arguments.algorithm.parameterAsLayerList, "MORE_TRAINING"):
        try:
            source = replace(arguments, parameters={"TRAINING": layer}).source("TRAINING")
            shapes += source_outcrops(source, field)
        except InputError as error:
            name = public_layer_name(layer.name(), layer.source())
            raise InputError(f'In the layer "{name}": {error}') from error
    return shapes


def source_outcrops(source: QgsProcessingFeatureSource, class_field: str) -> list[Shapes]:
    """Return the points, lines and polygons of one layer, whose units are in `class_field`."""
    field = find_field(class_field, source.fields().names())
    return feature_outcrops(all_features(source), field, wkt(source.sourceCrs()))


def feature_outcrops(rows: Iterable[QgsFeature], field: str, crs: str) -> list[Shapes]:
    """Return the points, lines and polygons of features, whose units are in `field`."""
    features = []
    for feature in rows:
        if not (geometry := feature.geometry()).isEmpty():
            geometry.convertToStraightSegment()
            shape, unit = json.loads(geometry.asJson()), plain_value(feature[field])
            features.append({"type": "Feature", "geometry": shape, "properties": {field: unit}})
    return outcrop_shapes(features, field, crs)


def add_logs(dialog: Dialog) -> None:
    """Add TRAINING and the fields that describe its points."""
    label, help = HOLE_INPUTS["training"]
    dialog.add(TableParameter("TRAINING", label, [ANY_TABLE]), help)
    _add_class_field(dialog)
    for name in HOLE_FIELDS:
        label, help = HOLE_INPUTS[name]
        field = QgsProcessingParameterField(name.upper(), label, None, "TRAINING", optional=True)
        dialog.add(field, help)


def read_logs(arguments: Arguments) -> LoggedPoints:
    """Return the rows of TRAINING, with their places if they have geometries."""
    features = Features(arguments, "TRAINING")
    fields = {name: arguments.text(name.upper()) for name in ("class_field", *HOLE_FIELDS)}
    rows = read_placed_rows(features, SILENT)
    return LoggedPoints(rows.records, rows.geometry, rows.crs, **fields)
