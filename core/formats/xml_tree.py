"""Reading the XML of a sidecar, which may come from anyone."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree  # nosec B405 # see `_Builder`


class _Builder(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        """Neither GDAL nor Geosoft writes one, and entities can only be declared in one."""
        raise ValueError("it has a DOCTYPE")


def read_xml(path: Path) -> ElementTree.Element:
    """The root. Raises OSError, or ValueError for what is not plain XML."""
    parser = ElementTree.XMLParser(target=_Builder())  # nosec B314 # a DOCTYPE is refused
    try:
        parser.feed(path.read_bytes())
        return parser.close()
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from error
