"""The sidecars that make a class raster open styled: class names, attribute table and style."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement  # nosec B405 # writing

import numpy as np

from ..arrays import Integers
from ..errors import ModelError
from ..formats.documents import parse_xml, read_xml
from ..formats.driver import Edits
from ..formats.sidecars import aux_xml_path, model_sidecar_path, qml_path
from ..formats.staging import writing
from ..formats.table import Table
from ..model.classes import Legend, MapClass, class_colours, name_from_label, with_legend
from ..model.storage import read_model
from .legend_rows import read_legend
from .qml import xml_bytes

# GDALRATFieldType and GDALRATFieldUsage
_INTEGER, _REAL, _TEXT = 0, 1, 2
_GENERIC, _COUNT, _NAME, _VALUE, _RED, _GREEN, _BLUE = 0, 1, 2, 5, 6, 7, 8
# Columns of the class table that the attribute table has in its own form
_BUILT_IN_COLUMNS = ("Value", "Class", "Character", "Cells", "Area km2", "Volume km3")
_COLOUR_COLUMNS = ("Colour", "Red", "Green", "Blue")
# Columns that are only there if the user has typed something, and their fields of a class
_TYPED_COLUMNS = {"Description": "description", "Note": "note"}


def band_statistics(codes: Integers) -> dict[str, float]:
    """Return gDAL's statistics of a band in which 0 is no data. All are 0 for an empty band.

    QGIS asks for them when it opens a raster without its style, as Processing does. Unless they are
    stored, GDAL reports an error for an empty band, such as a level that is all air.
    """
    counts = np.bincount(codes.ravel())
    counts[0] = 0
    values = np.flatnonzero(counts)
    low = high = mean = variance = 0.0
    if values.size:
        low, high = values[0], values[-1]
        mean = np.average(values, weights=counts[values])
        variance = np.average((values - mean) ** 2, weights=counts[values])
    return {
        "MINIMUM": low,
        "MAXIMUM": high,
        "MEAN": mean,
        "STDDEV": math.sqrt(variance),
        "VALID_PERCENT": 100 * counts.sum() / codes.size,
    }


def classes_aux_xml(
    legend: Legend, summary: Table | None = None, bands: Sequence[Mapping[str, float]] = ()
) -> bytes:
    """Return the .aux.xml of a class raster, with its class names and attribute table.

    The attribute table takes the statistics in `summary`, or else the legend's own medians. `bands`
    holds the `band_statistics` of each band.
    """
    root = Element("PAMDataset")
    if legend.fading:
        SubElement(SubElement(root, "Metadata"), "MDI", key="FADE").text = legend.fading
    band = SubElement(root, "PAMRasterBand", band="1")
    for number, band_values in enumerate(bands, 1):
        parent = band if number == 1 else SubElement(root, "PAMRasterBand", band=str(number))
        metadata = SubElement(parent, "Metadata")
        for key, statistic in band_values.items():
            SubElement(metadata, "MDI", key=f"STATISTICS_{key}").text = f"{statistic:.14g}"
    labels = legend.labels()
    categories = SubElement(band, "CategoryNames")
    for label in ["", *labels]:
        SubElement(categories, "Category").text = label

    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    fields = [
        ("Value", _INTEGER, _VALUE),
        ("Class", _TEXT, _NAME),
        ("Cells", _REAL, _COUNT),  # a count can pass the table's 32-bit integers
        *([("Area km2", _REAL, _GENERIC)] if legend.areas else []),
        *([("Volume km3", _REAL, _GENERIC)] if legend.volumes else []),
        ("Red", _INTEGER, _RED),
        ("Green", _INTEGER, _GREEN),
        ("Blue", _INTEGER, _BLUE),
    ]
    typed = {
        name: texts
        for name, attribute in _TYPED_COLUMNS.items()
        if any(texts := [getattr(map_class, attribute) for map_class in legend.classes])
    }
    summary = summary or Table(
        tuple((f"Median {name}", float) for name in legend.layers),
        tuple(map_class.medians for map_class in legend.classes),
    )
    extra = [
        index
        for index, (name, _) in enumerate(summary.columns)
        if name not in (*_BUILT_IN_COLUMNS, *_COLOUR_COLUMNS, *_TYPED_COLUMNS)
    ]
    fields += [
        (summary.columns[i][0], _TEXT if summary.columns[i][1] is str else _REAL, _GENERIC)
        for i in extra
    ]
    fields += [(name, _TEXT, _GENERIC) for name in typed]
    for index, field in enumerate(fields):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), field, strict=True):
            SubElement(definition, tag).text = str(text)
    for index, map_class in enumerate(legend.classes):
        statistics = [_cell_text(summary.rows[index][i], summary.columns[i][1]) for i in extra]
        statistics += [texts[index] for texts in typed.values()]
        size = [sizes[index] for sizes in (legend.cells, legend.areas, legend.volumes) if sizes]
        row = SubElement(table, "Row", index=str(index))
        for value in (index + 1, labels[index], *size, *map_class.colour, *statistics):
            SubElement(row, "F").text = str(value)
    return xml_bytes(root)


def renamed_aux_xml(path: Path, classes: Sequence[MapClass]) -> bytes | None:
    """Return a sidecar with the names, colours and notes of these classes, and all else as it is.
    Return None unless it has their attribute table."""
    table = read_attributes(path)
    columns = {name: [row[i] for row in table.rows] for i, (name, _) in enumerate(table.columns)}
    if len(table.rows) != len(classes) or ("Cells", float) not in table.columns:
        return None
    cells, areas, volumes = (
        np.nan_to_num(np.array(columns[name] if (name, float) in table.columns else (), float))
        for name in ("Cells", "Area km2", "Volume km3")
    )
    legend = Legend(
        (), tuple(classes), tuple(map(int, cells)), tuple(areas.tolist()), tuple(volumes.tolist())
    )
    root, (new_band,) = read_xml(path), parse_xml(classes_aux_xml(legend, table))
    for band in root.iterfind("PAMRasterBand[@band='1']"):
        band[:] = [*(part for part in band if new_band.find(part.tag) is None), *new_band]
    return xml_bytes(root)


def _cell_text(value: float | str | None, kind: type) -> str:
    if kind is str:
        return str(value or "")
    return "nan" if value is None else f"{value:.7g}"


def read_attributes(path: Path) -> Table:
    """Return the attribute table in a sidecar. It is empty if there is none, or a damaged one."""
    try:
        (table,) = read_xml(path).iterfind("PAMRasterBand[@band='1']/GDALRasterAttributeTable")
        columns = tuple(
            (field.findtext("Name", ""), str if field.findtext("Type") == str(_TEXT) else float)
            for field in table.iterfind("FieldDefn")
        )
        rows = [
            [kind(cell.text or "") for (_, kind), cell in zip(columns, row, strict=True)]
            for row in table.iterfind("Row")
        ]
    except (OSError, ValueError):
        return Table((), ())
    return Table(columns, rows)


def read_fading(files: Sequence[str]) -> str:
    """Return the `Legend.fading` in the sidecar of the raster in `files`, or "" if it has none."""
    try:
        return read_xml(aux_xml_path(files[0])).findtext("Metadata/MDI[@key='FADE']", "")
    except (IndexError, OSError, ValueError):
        return ""


def read_classes(path: Path) -> tuple[tuple[str, ...], tuple[MapClass, ...]]:
    """Return the layer names and classes in our sidecar, or none if it is foreign or damaged."""
    table = read_attributes(path)
    names = [name for name, _ in table.columns]
    layers = tuple(name.removeprefix("Median ") for name in names if name.startswith("Median "))
    classes = []
    try:
        for number, cells in enumerate(table.rows, 1):
            row: dict[str, Any] = dict(zip(names, cells, strict=True))
            if row["Value"] != number:
                return (), ()
            medians = [float(row[f"Median {name}"]) for name in layers]
            classes.append(
                MapClass(
                    (int(row["Red"]), int(row["Green"]), int(row["Blue"])),
                    name_from_label(str(row["Class"])),
                    tuple(None if math.isnan(median) else median for median in medians),
                    **{field: str(row.get(name, "")) for name, field in _TYPED_COLUMNS.items()},
                )
            )
    except (KeyError, ValueError, OverflowError):
        return (), ()
    return layers, tuple(classes)


def read_stored_classes(raster: Path) -> tuple[tuple[str, ...], tuple[MapClass, ...]]:
    """Return the layer names and classes of a result, or none for a raster of other software.

    Its model counts before its .aux.xml, which GDAL may write again from memory.
    """
    layers, classes = read_classes(aux_xml_path(raster))
    with suppress(ModelError):
        model = read_model(model_sidecar_path(raster))
        if not classes or (model.layers, len(model.classes)) == (layers, len(classes)):
            return model.layers, model.classes
    return layers, classes


def read_edited_classes(
    files: Sequence[str], count: int, edits: Edits
) -> tuple[tuple[str, ...], tuple[MapClass, ...]]:
    """Return the layer names and classes of the raster in `files`, with any names and colours
    that the user has changed in its style, and then with the `edits` of its layer in QGIS.

    There are at least `count` classes. Those that the sidecar lacks are called "class 1" and so on.
    """
    layers, known = read_stored_classes(Path(files[0])) if files else ((), ())
    colours = class_colours(count).tolist() if count > len(known) else []
    classes = list(known) + [
        MapClass(tuple(colours[index]), f"class {index + 1}", (None,) * len(layers))
        for index in range(len(known), count)
    ]
    style = read_legend(Path(files[0])) if files else {}
    return layers, with_legend(with_legend(classes, style), edits)


def write_qml(raster: Path, style: bytes) -> None:
    """Write a style beside a raster, where QGIS looks for it."""
    with writing(raster):
        qml_path(raster).write_bytes(style)


def write_class_style(
    raster: Path,
    style: bytes,
    legend: Legend,
    summary: Table | None = None,
    bands: Sequence[Mapping[str, float]] = (),
) -> None:
    """Write a class raster's .qml for QGIS, and its .aux.xml for any program that uses GDAL."""
    write_qml(raster, style)
    with writing(raster):
        aux_xml_path(raster).write_bytes(classes_aux_xml(legend, summary, bands))
