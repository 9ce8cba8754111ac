"""The style that makes a raster of levels follow QGIS's elevation slider."""

from __future__ import annotations

from itertools import pairwise
from xml.etree.ElementTree import SubElement  # nosec B405 # only for writing

from ..style.colours import hex_colour
from ..style.legend import Legend
from ..style.qml import shaded_style, xml_bytes
from .level_bands import LevelBands


def levels_qml(bands: LevelBands, legend: Legend) -> bytes:
    """A legend row per class. A row spans its class's confidence steps, which the list of
    transparent values tells apart. With the slider off, the last band is drawn."""
    rows = enumerate(zip(legend.classes, legend.labels(), strict=True), 1)
    stops = [
        ((number + 1) * bands.steps - 0.5, hex_colour(each.colour), label)
        for number, (each, label) in rows
    ]
    root, renderer = shaded_style(stops, "DISCRETE", bands.top)
    faded = SubElement(SubElement(renderer, "rasterTransparency"), "singleValuePixelList")
    for step, opacity in enumerate(bands.opacities.tolist()):
        for number in range(1, bands.classes + 1) if opacity < 255 else ():
            code, clear = str(number * bands.steps + step), f"{100 - opacity / 2.55:.2f}"
            SubElement(faded, "pixelListEntry", min=code, max=code, percentTransparent=clear)

    root.set("styleCategories", "Symbology|Elevation")
    elevation = SubElement(
        root, "elevation", enabled="1", mode="FixedRangePerBand", zscale="1", zoffset="0"
    )
    ranges = SubElement(elevation, "ranges")
    for level, (top, base) in enumerate(pairwise(bands.levels.tolist())):
        # As in a slice, an elevation between two levels belongs to the lower.
        ends = {"includeUpper": "1", "includeLower": str(int(level == bands.count - 1))}
        SubElement(
            ranges, "range", ends, band=str(bands.shown(level)), lower=str(base), upper=str(top)
        )
    return xml_bytes(root)
