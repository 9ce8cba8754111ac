"""Writing KML 2.2, zipped as a KMZ. Points are (n, 2) of longitude and latitude."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring  # nosec B405 # writing
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from ..arrays import Floats
from .staging import writing

_NAMESPACE = "http://www.opengis.net/kml/2.2"


class Kml:
    """A document. Add its styles, and then its folders: the schema asks for that order."""

    def __init__(self, name: str, html: str) -> None:
        self._root = Element("kml", xmlns=_NAMESPACE)
        self._document = SubElement(self._root, "Document")
        _add_texts(self._document, name=name, open="1", Snippet="", description=html)

    def add_style(
        self, key: str, colour: str, fill: float = 0, line: float = 0, pin: bool = False
    ) -> None:
        """Add a style in a colour, "#rrggbb". `fill` is an opacity to 1, and `line` is in pixels.

        A point shows only its name, unless it has a `pin`.
        """
        style = SubElement(self._document, "Style", id=key)
        _add_texts(SubElement(style, "IconStyle"), scale="0.8" if pin else "0")
        _add_texts(SubElement(style, "LabelStyle"), scale="0.8")
        _add_texts(SubElement(style, "LineStyle"), color=_colour(colour, 1), width=f"{line:g}")
        polygon = SubElement(style, "PolyStyle")
        _add_texts(polygon, color=_colour(colour, fill), fill=_flag(fill), outline=_flag(line))
        # Or a viewer would show the name and the fields as HTML.
        _add_texts(SubElement(style, "BalloonStyle"), text="$[description]")

    def add_folder(self, name: str, placemarks: Iterable[Element]) -> None:
        """Add a folder, which GDAL reads as a layer."""
        folder = SubElement(self._document, "Folder")
        _add_texts(folder, name=name)
        folder.extend(placemarks)

    def write(self, path: Path) -> None:
        """Write the KMZ."""
        with writing(path), ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as archive:
            archive.writestr("doc.kml", tostring(self._root, "UTF-8", xml_declaration=True))


def placemark(name: str, style: str, fields: Mapping[str, Any], shapes: list[Element]) -> Element:
    """Return a feature. Those of its fields that have values are also listed in its balloon."""
    texts = {
        field: f"{value:.7g}" if isinstance(value, float) and abs(value) < 1e6 else str(value)
        for field, value in fields.items()
        if value not in (None, "")
    }
    rows = "".join(
        f"<tr><td>{escape(field)}</td><td>{escape(text)}</td></tr>" for field, text in texts.items()
    )
    mark = Element("Placemark")
    html = f"<b>{escape(name)}</b><table>{rows}</table>"
    _add_texts(mark, name=name, Snippet="", description=html, styleUrl=f"#{style}")
    data = SubElement(mark, "ExtendedData")
    for field, text in texts.items():
        if field != "name":  # GDAL would take it for the placemark's
            _add_texts(SubElement(data, "Data", name=field), value=text)
    (mark if len(shapes) == 1 else SubElement(mark, "MultiGeometry")).extend(shapes)
    return mark


def point(place: Floats) -> Element:
    """Return a point."""
    return _add_texts(Element("Point"), coordinates=_coordinates(place.reshape(1, 2)))


def line(points: Floats) -> Element:
    """Return a line that follows the ground."""
    return _add_texts(Element("LineString"), tessellate="1", coordinates=_coordinates(points))


def polygon(rings: Sequence[Floats]) -> Element:
    """Return a polygon on the ground. The outer ring is first, and is written anticlockwise."""
    shape = _add_texts(Element("Polygon"), tessellate="1")
    for index, ring in enumerate(rings):
        east, north = np.unwrap(ring[:, 0], period=360) - ring[0, 0], ring[:, 1] - ring[0, 1]
        anticlockwise = east[:-1] @ north[1:] > east[1:] @ north[:-1]
        boundary = SubElement(shape, "innerBoundaryIs" if index else "outerBoundaryIs")
        points = ring[::-1] if anticlockwise == bool(index) else ring
        _add_texts(SubElement(boundary, "LinearRing"), coordinates=_coordinates(points))
    return shape


def _coordinates(points: Floats) -> str:
    """Seven decimals of a degree are a centimetre. Longitudes must lie within ±180°."""
    east = np.where(np.abs(points[:, 0]) > 180, (points[:, 0] + 180) % 360 - 180, points[:, 0])
    values = np.column_stack([east, points[:, 1]]).ravel().tolist()
    return ("%.7f,%.7f " * len(points) % tuple(values)).rstrip()


def _colour(colour: str, opacity: float) -> str:
    """KML's order is alpha, blue, green, red."""
    return bytes([round(255 * opacity), *bytes.fromhex(colour[1:])[::-1]]).hex()


def _flag(value: float) -> str:
    return "1" if value else "0"


def _add_texts(parent: Element, /, **children: str) -> Element:
    for tag, text in children.items():
        SubElement(parent, tag).text = text
    return parent
