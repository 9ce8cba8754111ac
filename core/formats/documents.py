"""Checked reading of stored documents: the versioned JSON of models, and the XML of sidecars."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree  # nosec B405 # see `_Builder`

import numpy as np

from ..arrays import Floats
from ..errors import ModelError, SettingError
from ..limits import MAX_MODEL_BYTES
from ..names import one_line
from ..redaction import file_name, is_address
from .text import read_text

FORMAT = "lithocluster-model"
PROFILE_FORMAT = "lithocluster-profile-model"
FINGERPRINT_FORMAT = "lithocluster-fingerprint"
# Version 2 added a model's "domains", so a file of version 1 reads as it is.
VERSION = 2
_USES = {
    FORMAT: 'cells or samples. Use "Reuse a saved model" (apply, apply3d or applytable)',
    PROFILE_FORMAT: 'depth profiles. Use "Apply a saved model to profiles" (applyprofiles)',
    FINGERPRINT_FORMAT: 'seismic noise. Use "Classify seismic noise" (classifynoise)',
}
Built = TypeVar("Built")


def write_document(kind: str, content: dict[str, Any], path: Path) -> None:
    """Write a model as JSON, with a line per top-level key. Numbers read back exactly."""
    document = {"format": kind, "version": VERSION, **content}
    lines = [
        f' "{key}": '
        + json.dumps(value, default=np.ndarray.tolist, ensure_ascii=False, allow_nan=False)
        for key, value in document.items()
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_document(path: Path, kind: str, build: Callable[[dict[str, Any]], Built]) -> Built:
    """Read a model of the format `kind`, and return what `build` makes of its JSON.

    Raises `ModelError`, also for any missing or wrong value that `build` meets.
    """
    if is_address(str(path)):
        raise ModelError(f'The model "{file_name(str(path))}" is not on disk. Download it first.')
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f'"{path.name}" is over {MAX_MODEL_BYTES >> 20} MB: not a model.')
        document = json.loads(read_text(path))
    except OSError as error:
        raise ModelError(f'The model "{path}" cannot be read: {error.strerror}.') from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f'"{path.name}" is not a model, as it is not JSON: {error}.') from error
    if not isinstance(document, dict) or str(document.get("format")) not in _USES:
        raise ModelError(f'"{path.name}" is not a LithoCluster model.')
    if document["format"] != kind:
        raise ModelError(f'"{path.name}" is a model of {_USES[document["format"]]}.')
    if document.get("version") not in range(1, VERSION + 1):
        raise ModelError(
            f'"{path.name}" has format version {document.get("version")!r}, and this LithoCluster '
            f"reads up to version {VERSION}. Update LithoCluster."
        )
    try:
        return build(document)
    except KeyError as error:
        raise ModelError(f'"{path.name}" is damaged: {error} is missing.') from error
    except (TypeError, ValueError, OverflowError, SettingError) as error:
        raise ModelError(f'"{path.name}" is damaged: {str(error).rstrip(".")}.') from error


def require_array(
    parent: dict[str, Any],
    key: str,
    shape: tuple[int | None, ...],
    low: float = -3e38,
    high: float = 3e38,
) -> Floats:
    """Return `parent[key]` as floats from `low` to `high`, or raise `ValueError`.

    Its shape must match `shape` wherever that is not None.
    """
    try:
        array = np.array(parent[key])
    except ValueError:
        array = np.empty(0)
    require(array.dtype.kind in "if" and array.size > 0 and array.ndim == len(shape), key)
    require(all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)), key)
    require(bool(np.all((array >= low) & (array <= high))), key)
    return array.astype(np.float64)


def require_list(parent: dict[str, Any], key: str, longest: int) -> list[Any]:
    """Return `parent[key]` if it is a list of 1 to `longest` items, or raise `ValueError`."""
    require(isinstance(parent[key], list) and 0 < len(parent[key]) <= longest, key)
    return list(parent[key])


def require_text(value: Any, key: str) -> str:
    """Return text on one line, or raise `ValueError` about `key` if the value is not text."""
    require(isinstance(value, str), key)
    return one_line(value)


def require(holds: bool, key: str) -> None:
    """Raise `ValueError` about `key` unless a condition holds."""
    if not holds:
        raise ValueError(f"'{key}' has the wrong size, type or range")


class _Builder(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        """Neither GDAL nor Geosoft writes one, and entities can only be declared in one."""
        raise ValueError("it has a DOCTYPE")


def read_xml(path: Path) -> ElementTree.Element:
    """Return the root of an XML file. Raises `OSError`, or `ValueError` if it is not plain XML."""
    return parse_xml(path.read_bytes())


def parse_xml(text: bytes) -> ElementTree.Element:
    """Return the root of an XML text. Raises `ValueError` if it is not plain XML."""
    parser = ElementTree.XMLParser(target=_Builder())  # nosec B314 # a DOCTYPE is refused
    try:
        parser.feed(text)
        return parser.close()
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from error
