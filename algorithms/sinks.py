"""Vector outputs. A plain file appears whole or not at all; QGIS opens any other destination."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsVectorFileWriter,
    QgsWkbTypes,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QMetaType

from ..core.errors import OutputError
from ..core.feedback import Feedback
from ..core.formats.staging import Staging, writing
from ..core.formats.table import spreadsheet_safe
from ..core.formats.vector import COMPANIONS, GEOPACKAGE_VERSION, Features, layer_name
from ..core.formats.vector_checks import require_whole
from ..core.tables.records import free_names
from .inputs import Arguments

_BATCH = 2000
_CRS_CALLS = itertools.count(1)
_FIELD_TYPES = {
    int: QMetaType.Type.LongLong,
    float: QMetaType.Type.Double,
    str: QMetaType.Type.QString,
    datetime: QMetaType.Type.QDateTime,
}


class Sink:
    """A feature sink parameter. `target` is empty if it was not asked for, and `path` is None
    unless it is a plain file. `driver` is GDAL's name for the format, if it has one."""

    def __init__(self, arguments: Arguments, name: str, staging: Staging) -> None:
        self._arguments, self._name, self._staging = arguments, name, staging
        self._context = context = arguments.context
        # In the real context, resolving it would list it for loading before it is written.
        scratch = arguments.scratch()
        self.target: str = scratch.value(arguments.algorithm.parameterAsOutputLayer, name)
        self._loading = scratch.context.layersToLoadOnCompletion().get(self.target)
        given = arguments.parameters.get(name)
        appends = isinstance(given, QgsProcessingOutputLayerDefinition) and given.useRemapping()
        self._written: set[str] = set()
        self.path: Path | None = None
        self.driver = "GPKG" if re.match(r"ogr:.*\.gpkg'", self.target, re.IGNORECASE) else ""
        if self.target and not appends and not re.match(r"\w{2,}:|/vsi", self.target):
            self.path = Path(self.target)
            if not self.path.suffix:
                self.path = self.path.with_suffix("." + context.preferredVectorFormat())
            self.target = str(self.path)
            self.driver = QgsVectorFileWriter.driverForExtension(self.path.suffix.lower())
            if self.path.suffix.lower() == ".mif":
                self.driver = "MapInfo MIF"  # QGIS names the driver that writes a .tab
            if not self.driver:
                raise OutputError(
                    f'"{self.path.name}" is not in a format that QGIS writes. End it in .gpkg, '
                    ".csv or .xlsx, for example."
                )

    def write(
        self,
        fields: QgsFields,
        batches: Iterable[list[QgsFeature]],
        kind: Qgis.WkbType = Qgis.WkbType.NoGeometry,
        crs: QgsCoordinateReferenceSystem | None = None,
        key: str = "",
        feedback: Feedback | None = None,
    ) -> str:
        """Write the features, and return the layer's source.

        `key` is a field of unique integers that may serve as the features' ids.
        """
        if kind == Qgis.WkbType.Unknown and self.target.startswith("memory:"):
            batches = list(batches)
            kind = _shared_geometry_type(batches)
        layout = fields, kind, crs or QgsCoordinateReferenceSystem()
        options = self._layer_options(fields, kind, key)
        feedback = feedback or Feedback()
        feedback.check()
        staging = self._staging
        if self.path is None:
            table = re.match(r"ogr:dbname='(.+)' table=", self.target)
            if table and staging.holds(Path(table[1])):
                # Its GeoPackage is another output of this run, which would replace it.
                staging.commit()
            sink, source = self._opened_by_qgis(layout, options)
            # A table in a database cannot be taken back, so once begun it is finished.
            whole = not self.target.startswith("memory:")
            try:
                _fill(sink, batches, Feedback() if whole else feedback)
            except OSError as error:
                raise OutputError(f'"{source}" cannot be written: {error}') from error
            return source
        draft = staging.reserve(self.path, self.companions)
        with writing(self.path):
            self._write_file(draft, layout, options, batches, feedback)
        self._written = {file.name for file in draft.parent.iterdir()}
        feedback.check()
        if self._loading:
            self._context.addLayerToLoadOnCompletion(self.target, self._loading)
        return self.target

    def _opened_by_qgis(self, layout: tuple[Any, ...], options: list[str]) -> Any:
        parameters, name, context = self._arguments.parameters, self._name, self._context
        creation = {"layerOptions": options} if options else {}
        # The dialog's value has options of its own, which would replace these.
        if isinstance(given := parameters.get(name), QgsProcessingOutputLayerDefinition):
            given = QgsProcessingOutputLayerDefinition(given)
            given.createOptions = given.createOptions | creation
            parameters = parameters | {name: given}
        flags = QgsFeatureSink.SinkFlags()
        open_sink = self._arguments.algorithm.parameterAsSink
        if self.driver == "GPKG":
            # While a GeoPackage is open by its path alone, QGIS adds a table and then fails to
            # load it. The second attempt succeeds.
            with suppress(QgsProcessingException):
                return open_sink(parameters, name, context, *layout, flags, creation)
        return open_sink(parameters, name, context, *layout, flags, creation)

    def _layer_options(self, fields: QgsFields, kind: Qgis.WkbType, key: str) -> list[str]:
        names = [name for name in fields.names() if name != key]
        if self.driver == "GPKG":
            fid, geometry = free_names([key or "fid", "geom"], names)
            return [f"FID={fid}", f"GEOMETRY_NAME={geometry}"]
        if self.driver == "CSV":
            shapes = ["GEOMETRY=AS_WKT", "CREATE_CSVT=YES"]
            shapes.append(f"GEOMETRY_NAME={free_names(['WKT'], names)[0]}")
            # Without the mark, Excel garbles accents.
            return ["WRITE_BOM=YES", *([] if kind == Qgis.WkbType.NoGeometry else shapes)]
        return QgsVectorFileWriter.defaultLayerOptions(self.driver) if self.path else []

    def _write_file(
        self,
        draft: Path,
        layout: tuple[Any, ...],
        layer_options: list[str],
        batches: Iterable[list[QgsFeature]],
        feedback: Feedback,
    ) -> None:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.fileEncoding = self.driver, "UTF-8"
        options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(self.driver)
        options.layerOptions = layer_options
        options.layerName = layer_name(draft)
        transforms = self._context.transformContext()
        writer = QgsVectorFileWriter.create(str(draft), *layout, transforms, options)
        try:
            if writer.hasError():
                raise OSError(writer.errorMessage())
            count = _fill_file(writer, batches, feedback)
        finally:
            sip.delete(writer)  # which is what closes the file
        require_whole(draft, count, partial(_count_features, draft))

    def companions(self, path: Path) -> list[Path]:
        """Return the files written or removed with it. Some are known only once it is drafted."""
        names = {path.stem + ending for ending in COMPANIONS.get(self.driver, ())} | self._written
        return [path.with_name(name) for name in sorted(names - {path.name})]


def write_layer(path: Path, features: Features, name: str) -> None:
    """Add core's features to a GeoPackage, which need not exist, as a layer of that name."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName, options.fileEncoding = "GPKG", name, "UTF-8"
    options.datasourceOptions = [f"VERSION={GEOPACKAGE_VERSION}"]
    if path.exists():
        existing = QgsVectorFileWriter.ActionOnExistingFile
        options.actionOnExistingFile = existing.CreateOrOverwriteLayer
    fields = make_fields((field, kind) for field, (kind, _) in features.columns.items())

    def feature(wkb: bytes, *values: Any) -> QgsFeature:
        made = QgsFeature(fields)
        made.setAttributes(list(values))
        made.setGeometry(from_wkb(wkb))
        return made

    rows = map(feature, features.geometries, *map(features.values, features.columns))
    shape = getattr(Qgis.WkbType, features.kind), unshared_crs(features.crs)
    transforms = QgsCoordinateTransformContext()
    writer = QgsVectorFileWriter.create(str(path), fields, *shape, transforms, options)
    try:
        if writer.hasError():
            raise OSError(writer.errorMessage())
        count = _fill(writer, in_batches(rows), Feedback())
    finally:
        sip.delete(writer)  # which is what closes the file
    require_whole(path, count, partial(_count_features, path, name))


def unshared_crs(wkt: str) -> QgsCoordinateReferenceSystem:
    """Return a CRS for this thread alone to use.

    QGIS caches a CRS by its text. If another thread uses the cached one, and the thread that made
    it then ends, it stays in the cache, valid but empty. So each call adds spaces of its own.
    """
    return QgsCoordinateReferenceSystem.fromWkt(wkt and wkt + " " * next(_CRS_CALLS))


def from_wkb(wkb: bytes) -> QgsGeometry:
    """Return QGIS's geometry for WKB."""
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def in_batches(features: Iterator[QgsFeature]) -> Iterator[list[QgsFeature]]:
    """Yield the features in lists of a size that a sink writes quickly."""
    while batch := list(itertools.islice(features, _BATCH)):
        yield batch


def make_fields(columns: Iterable[tuple[str, type]]) -> QgsFields:
    """Return QGIS's fields for pairs of a name and a Python type."""
    fields = QgsFields()
    for name, kind in columns:
        fields.append(QgsField(name, _FIELD_TYPES[kind]))
    return fields


def feature_batches(
    rows: Iterable[tuple[QgsGeometry | None, Iterable[Any]]], fields: QgsFields, sink: Sink
) -> Iterator[list[QgsFeature]]:
    """Yield lists of features for a sink, given the geometry and the values of each."""

    def feature(geometry: QgsGeometry | None, values: Iterable[Any]) -> QgsFeature:
        made = QgsFeature(fields)
        made.setAttributes(list(map(spreadsheet_safe, values) if sink.driver == "CSV" else values))
        if geometry is not None:
            made.setGeometry(geometry)
        return made

    return in_batches(feature(*row) for row in rows)


def _shared_geometry_type(batches: list[list[QgsFeature]]) -> Qgis.WkbType:
    """A temporary layer needs a type of geometry, which a virtual layer may not state."""
    kinds = {row.geometry().wkbType() for batch in batches for row in batch if row.hasGeometry()}
    if len(kinds) > 1:
        kinds = set(map(QgsWkbTypes.multiType, kinds))
    if len(kinds) > 1:
        raise OutputError(
            "A temporary layer cannot hold several types of geometry. Save it as a GeoPackage."
        )
    return kinds.pop() if kinds else Qgis.WkbType.NoGeometry


def _fill(sink: QgsFeatureSink, batches: Iterable[list[QgsFeature]], feedback: Feedback) -> int:
    count = 0
    for batch in batches:
        feedback.check()
        count += _add(sink, batch)
    if not sink.flushBuffer():
        raise OSError(sink.lastError())
    return count


def _fill_file(
    sink: QgsFeatureSink, batches: Iterable[list[QgsFeature]], feedback: Feedback
) -> int:
    """Each batch is written while the next is made."""
    count, pending = 0, None
    with ThreadPoolExecutor(1) as thread:
        for batch in batches:
            feedback.check()
            count += pending.result() if pending else 0
            pending = thread.submit(_add, sink, batch)
    return count + (pending.result() if pending else 0) + _fill(sink, [], feedback)


def _add(sink: QgsFeatureSink, batch: list[QgsFeature]) -> int:
    if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
        raise OSError(sink.lastError())
    return len(batch)


def _count_features(draft: Path, name: str = "") -> int:
    """Count the features in a file's named layer, or in all. Return -1 if it cannot be opened."""
    written = gdal.OpenEx(str(draft), gdal.OF_VECTOR)
    if not written:
        return -1
    layers = map(written.GetLayer, range(written.GetLayerCount()))
    # A FlatGeobuf's header has the count, whatever follows it.
    by_reading = draft.suffix.lower() == ".fgb"
    return sum(
        sum(1 for _ in layer) if by_reading else layer.GetFeatureCount()
        for layer in layers
        if name in ("", layer.GetName())
    )
