"""Whether a vector file was written whole. Neither QGIS nor pyogrio says if closing one fails,
and on a full disk that is when a small file is cut short."""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# The bytes that may end each kind of text file that GDAL writes
_LAST_BYTES = {
    **dict.fromkeys((".csv", ".csvt", ".geojson", ".gml", ".xsd", ".mif", ".mid"), b"\n"),
    ".prj": b"]\n",
}
_MAPINFO_BLOCK = 512


def require_whole(draft: Path, count: int, count_features: Callable[[], int]) -> None:
    """Raise an `OSError` unless a draft and the files beside it are whole, with `count` features.

    `count_features` opens the draft with the caller's GDAL.
    """
    parts = [file for file in draft.parent.iterdir() if file.stem == draft.stem]
    with suppress(RuntimeError):
        if draft.suffix.lower() in (".shp", ".dbf"):
            whole = all(_is_closed(file) and _has_its_length(file, count) for file in parts)
        else:
            whole = all(map(_is_closed, parts)) and count_features() >= count
        if whole:
            return
    raise OSError("it came out incomplete")


def _is_closed(file: Path) -> bool:
    """Whether a file ends as its kind does."""
    ending, size = file.suffix.lower(), file.stat().st_size
    if size and ending in _LAST_BYTES:
        with file.open("rb") as text:
            text.seek(size - 1)
            return text.read() in _LAST_BYTES[ending]
    return ending != ".map" or size % _MAPINFO_BLOCK == 0


def _has_its_length(file: Path, count: int) -> bool:
    """Whether a part of a shapefile is as long as its header says."""
    with file.open("rb") as part:
        head = part.read(28).ljust(28, b"\xff")
    length = 1
    if file.suffix.lower() == ".dbf":
        start, width = struct.unpack_from("<HH", head, 8)
        if not start:  # GDAL blanks the header when the disk fills
            return False
        length = start + count * width
    elif file.suffix.lower() in (".shp", ".shx"):
        length = max(2 * int.from_bytes(head[24:], "big"), 100 + 8 * count)
    return file.stat().st_size >= length
