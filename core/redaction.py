"""What may be shown of a source. An address or a connection string can hold a secret anywhere,
so only the parts that are known to be safe are kept: the name of its file, grid or table."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import parse_qs, unquote

# GDAL's way to name one grid of a file: driver, file and variable
SUBDATASET = re.compile(r'(\w{2,}):"?(.+?)"?:(/*[^:"]+)')
_QUOTED_SUBDATASET = re.compile(r'(\w{2,}):"([^"]+)":(/*[\w ./+-]+)')
_NOT_A_PATH = re.compile(r"[?=@<]|\w\w:")
_ADDRESS = re.compile(r"/vsi\w+[/?]|\b\w[\w+]+:/")
_USER = re.compile(r"(\w\w:/+).*@")
_FILE_NAME = re.compile(r'[^?=&@:<>"]+\.\w{1,8}')
_PAIR = r"""(\w+)\s*=\s*((?:'(?:\\.|[^'\\])*'|"[^"\s]*"|[^\s"])*)"""
# As GDAL writes one, and as QGIS does, with quoted values
_CONNECTION = re.compile(rf"""(?:\b\w\w+:"?(?=\w+=[^="]*=)|\b(?=\w+='))(?:{_PAIR} ?)+""")
_KEY = re.compile(r"(?<![^\s?&;:])\w+=(?![=@])")
# QGIS's options that choose a table of a file, as in a.gpkg|layername=b
_TABLE_OPTION = re.compile(r"\|(?:layername|layerid|geometrytype)=[^|]*")
_UNNAMED = "remote source"


def file_on_disk(source: str) -> str | None:
    """Return the part of a source that names a file: all of it, or as in NETCDF:"file":grid and
    /vsizip/file/member."""
    inner = re.sub(r"^(/vsi\w+/)+", "", source)
    archives = [inner[: slash.start()] for slash in re.finditer("/", inner)]
    on_drives = re.findall(r"\b[A-Za-z]:[\\/][^:]+", source)  # as in NETCDF:C:/a.nc:K
    for part in (source, inner, *archives, *source.split('"'), *on_drives, *source.split(":")):
        if os.path.isfile(part):  # noqa: PTH113 (Path raises if the text is too long for a name)
            return part
    return source if os.path.isdir(source) else None  # noqa: PTH112


def may_hold_secret(source: str) -> bool:
    """Return whether it is anything but a path, or a part of a file on disk."""
    if not _NOT_A_PATH.search(_TABLE_OPTION.sub("", source)):
        return False
    return bool(_CONNECTION.match(source)) or not file_on_disk(source)


def is_address(source: str) -> bool:
    """Return whether a source is a URL or a virtual path, and not a file on disk."""
    return bool(_ADDRESS.match(source)) and may_hold_secret(source)


def public_path(source: str) -> str:
    """Return a path as it is, an address without its user and query, or else a stand-in for a
    path."""
    if not may_hold_secret(source):
        return source
    if subdataset := _QUOTED_SUBDATASET.fullmatch(source):
        return public_path(subdataset[2])
    if is_address(source):
        address = _bare_address(source)
        if _FILE_NAME.fullmatch(PurePath(address).name):
            return address
    table = dict(re.findall(_PAIR, source)).get("table", "")
    name = table.rpartition(".")[2].strip("'\"")
    return f"(remote)/{name if name.isidentifier() else _UNNAMED}"


def file_name(source: str) -> str:
    """Return the name of a source's file or table, without its folder."""
    return PurePath(public_path(_file_and_grid(source)[0])).name


def default_names(source: str) -> tuple[str, str]:
    """Return the file's name without its ending, and the grid's: its variable, or else the same."""
    stem = PurePath(file_name(source)).stem
    return stem, _file_and_grid(source)[1] or stem


def public_layer_name(name: str, source: str) -> str:
    """Return the name, unless QGIS made it from more of the source than its file's name."""
    source = source.partition("|")[0]  # QGIS's options follow
    if may_hold_secret(source):
        # QGIS takes what follows the last slash, up to its first or its last point.
        last = PurePath(source).name
        pieces = (source, last, last.partition(".")[0], last.rpartition(".")[0])
        safe = _letters(file_name(source))
        if any(_letters(name).startswith(p) for p in map(_letters, pieces) if p not in safe):
            return default_names(source)[1]
    return redact(name)


def redact(text: str) -> str:
    """Return the text without connection strings, and without the users and queries of
    addresses."""
    text = re.sub(rf'(?:{_ADDRESS.pattern})[^\s"]*', lambda match: _bare_address(match[0]), text)
    text = re.sub(r'\?[\w-]+=[^\s"]*', "", text)
    return _CONNECTION.sub(lambda match: "… " if match[0].endswith(" ") else "…", text)


def redact_source(text: str, source: str, options: Iterable[str] = ()) -> str:
    """Remove any piece of a source, or of its options, from a library's message about it."""
    secrets = list(options)
    if may_hold_secret(source):
        text = text.replace(source, file_name(source))
        secrets += [_KEY.sub(" ", form) for form in (source, unquote(source))]
    words = set(re.findall(r"\w{3,}", " ".join(secrets)))
    words -= set(re.findall(r"\w+", public_path(source)))
    return re.sub(r"\w+", lambda word: "…" if word[0] in words else word[0], redact(text))


def redact_arguments(text: str, arguments: Iterable[object]) -> str:
    """Remove the secrets of any of a run's arguments from a message that may quote them."""
    for argument in arguments:
        if isinstance(argument, str) and argument in text:
            text = redact_source(text, argument)
    return redact(text)


def _file_and_grid(source: str) -> tuple[str, str]:
    """Addresses and connection strings have colons too, so there only quotes tell the parts."""
    pattern = _QUOTED_SUBDATASET if may_hold_secret(source) else SUBDATASET
    if not (subdataset := pattern.fullmatch(source)):
        return source, ""
    if subdataset[3] == file_on_disk(source):  # as in GTIFF_DIR:2:file
        return subdataset[3], ""
    return subdataset[2], subdataset[3].lstrip("/")


def _bare_address(address: str) -> str:
    if options := re.match(r"(?:/vsi\w+/)*/vsi\w+\?(.*)", address):
        address = parse_qs(options[1]).get("url", [""])[0]
    # In /vsizip/{address}/member, the address ends at the brace.
    address = re.sub(r"[?#;|][^}]*(?:}(?!/)[^}]*)*", "", _without_user(address))
    return re.sub(r"[^/]*=[^/]*", "…", address)


def _without_user(address: str) -> str:
    """A password may hold any character, but an @ that follows ?key= belongs to the query."""
    start, *query = re.split(r"(\?[\w-]+=)", address, maxsplit=1)
    return _USER.sub(r"\1", start) + "".join(query)


def _letters(text: str) -> str:
    """QGIS may change the case and the punctuation of a name that it makes."""
    return re.sub(r"[\W_]", "", unquote(text)).casefold()
