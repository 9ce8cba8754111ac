"""The rows of the legend in a class raster's .qml, which the user may have edited in QGIS."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element  # nosec B405 # only the type

from ..formats.documents import parse_xml
from ..formats.driver import Edits
from ..formats.sidecars import layers_sharing_stem, qml_path
from ..model.classes import MapClass, hex_colour, name_from_label, relabelled
from ..names import one_line
from .qml import xml_bytes

# How a style that QGIS saved begins. It declares no entities.
_DOCTYPE = re.compile(rb"(?:<\?xml[^>]*>\s*)?<!DOCTYPE qgis[^\[>]*>\s*")
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


def read_legend(raster: Path) -> Edits:
    """Return the name and colour of each class in the style beside a raster, if it has one."""
    rows = _read_style(raster)[2]
    return {number: _name_and_colour(row) for number, row in rows.items()}


def restyled(raster: Path, classes: Sequence[MapClass]) -> bytes | None:
    """Return the raster's style with the names and colours of these classes, and all else as it
    is. Return None if it has no style, or if that needs no change."""
    doctype, root, rows = _read_style(raster)
    changed = False
    for number, map_class in enumerate(classes, 1):
        row = rows.get(number)
        if row is not None and _name_and_colour(row) != (map_class.character, map_class.colour):
            row.set("label", relabelled(row.get("label", ""), number, map_class.character))
            row.set("color", hex_colour(map_class.colour))
            changed = True
    return doctype + xml_bytes(root) if changed else None


def is_numbered(labels: Sequence[str]) -> bool:
    """Return whether these are the rows of one of our legends, in which some keep their number."""
    return any(label.startswith(f"{number} · ") for number, label in enumerate(labels, 1))


def _read_style(raster: Path) -> tuple[bytes, Element, dict[int, Element]]:
    """Return a style's DOCTYPE, its root, and its rows by class. One that is missing, damaged or
    another layer's has no rows."""
    try:
        text = qml_path(raster).read_bytes()
        doctype = match[0] if (match := _DOCTYPE.match(text)) else b""
        root = parse_xml(text.removeprefix(doctype))
    except (OSError, ValueError):
        return b"", Element("qgis"), {}
    palette = root.findall("pipe/rasterrenderer/colorPalette/paletteEntry")
    # A 3D model's rows each span several values, and come in the order of the classes.
    ranges = root.findall("pipe/rasterrenderer/rastershader/colorrampshader/item")
    rows = {int(row.get("value", "")): row for row in palette if row.get("value", "").isdecimal()}
    rows = rows or dict(enumerate(ranges, 1))
    if not is_numbered([row.get("label", "") for row in rows.values()]) and (
        ranges or layers_sharing_stem(raster)
    ):
        rows = {}
    return doctype, root, {n: r for n, r in rows.items() if _COLOUR.fullmatch(r.get("color", ""))}


def _name_and_colour(row: Element) -> tuple[str, tuple[int, int, int]]:
    red, green, blue = bytes.fromhex(row.get("color", "")[1:])
    return one_line(name_from_label(row.get("label", ""))), (red, green, blue)
