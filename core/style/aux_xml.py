"""GDAL's sidecar (.aux.xml) for a class raster: class names and the attribute table."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, parse

from ..table import Table
from .colours import class_colours
from .legend import Legend, MapClass
from .qml import xml_bytes

# GDALRATFieldType and GDALRATFieldUsage
_INTEGER, _REAL, _TEXT = 0, 1, 2
_GENERIC, _COUNT, _NAME, _VALUE, _RED, _GREEN, _BLUE = 0, 1, 2, 5, 6, 7, 8
# Columns of the class table that the attribute table has in its own form
_OWN = ("Class", "Character", "Colour", "Cells", "Area km2", "Volume km3")


def classes_aux_xml(legend: Legend, summary: Table | None = None) -> bytes:
    """The attribute table takes the statistics in `summary`, or else the legend's own medians."""
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    labels = legend.labels()
    categories = SubElement(band, "CategoryNames")
    for label in ["", *labels]:
        SubElement(categories, "Category").text = label

    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    fields = [
        ("Value", _INTEGER, _VALUE),
        ("Class", _TEXT, _NAME),
        ("Cells", _REAL, _COUNT),  # a count can pass the table's 32-bit integers
        *[("Area km2", _REAL, _GENERIC)] * bool(legend.areas),
        *[("Volume km3", _REAL, _GENERIC)] * bool(legend.volumes),
        ("Red", _INTEGER, _RED),
        ("Green", _INTEGER, _GREEN),
        ("Blue", _INTEGER, _BLUE),
    ]
    summary = summary or Table(
        tuple((f"Median {name}", float) for name in legend.layers),
        tuple(each.medians for each in legend.classes),
    )
    extra = [index for index, (name, _) in enumerate(summary.columns) if name not in _OWN]
    fields += [
        (summary.columns[i][0], _TEXT if summary.columns[i][1] is str else _REAL, _GENERIC)
        for i in extra
    ]
    for index, field in enumerate(fields):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), field, strict=True):
            SubElement(definition, tag).text = str(text)
    for index, each in enumerate(legend.classes):
        statistics = [_text(summary.rows[index][i], summary.columns[i][1]) for i in extra]
        size = [sizes[index] for sizes in (legend.cells, legend.areas, legend.volumes) if sizes]
        row = SubElement(table, "Row", index=str(index))
        for value in (index + 1, labels[index], *size, *each.colour, *statistics):
            SubElement(row, "F").text = str(value)
    return xml_bytes(root)


def _text(value: float | str | None, kind: type) -> str:
    if kind is str:
        return str(value or "")
    return "nan" if value is None else f"{value:.7g}"


def read_classes(path: Path) -> tuple[tuple[str, ...], tuple[MapClass, ...]]:
    """The layers and classes in a sidecar that we wrote; none for any other, or a damaged one."""
    try:
        (table,) = parse(path).iterfind("PAMRasterBand[@band='1']/GDALRasterAttributeTable")
        names = [name.text or "" for name in table.iterfind("FieldDefn/Name")]
        layers = tuple(name.removeprefix("Median ") for name in names if name.startswith("Median "))
        classes = []
        for number, cells in enumerate(table.iterfind("Row"), 1):
            row = dict(zip(names, (cell.text or "" for cell in cells), strict=True))
            if int(row["Value"]) != number:
                return (), ()
            label = re.fullmatch(r"\d+ · (.*) · <?[\d.]+%", row["Class"])
            medians = [float(row[f"Median {name}"]) for name in layers]
            classes.append(
                MapClass(
                    (int(row["Red"]), int(row["Green"]), int(row["Blue"])),
                    label[1] if label else row["Class"],
                    tuple(None if math.isnan(median) else median for median in medians),
                )
            )
    except (OSError, ParseError, KeyError, ValueError):
        return (), ()
    return layers, tuple(classes)


def described_classes(
    files: Sequence[str], count: int
) -> tuple[tuple[str, ...], tuple[MapClass, ...]]:
    """The layers and at least `count` classes of the raster in `files`. Those that its sidecar
    lacks are called "class 1" and so on."""
    layers, classes = read_classes(Path(f"{files[0]}.aux.xml")) if files else ((), ())
    colours = class_colours(count).tolist() if count > len(classes) else []
    return layers, classes + tuple(
        MapClass(tuple(colours[index]), f"class {index + 1}", (None,) * len(layers))
        for index in range(len(classes), count)
    )
