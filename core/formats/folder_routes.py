"""Routes from a result to its inputs' folders that do not name those folders.

A result is passed on, and a folder may be named after another user or client. So each step down
is a short digest of the folder's name, which is matched against the folders that are there.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

# Not a network share: its name may say too much, and a result must not make us contact one.
_ROOT = re.compile(r"/|[A-Za-z]:\\")


def routes_to(file: Path, start: Path) -> list[list[str]]:
    """The route from `start` to the file's folder. For a file outside `start`, which may be left
    behind when that moves, also the route from the root. Both paths are resolved."""
    ways = []
    with suppress(ValueError):  # on Windows, no way leads from one drive to another
        ways.append(Path(os.path.relpath(file.parent, start)))
    if not file.is_relative_to(start) and _ROOT.fullmatch(file.anchor):
        ways.append(file.parent)
    return [
        [part if part in ("..", way.anchor) else _digest(part, file.name) for part in way.parts]
        for way in ways
    ]


def follow_routes(routes: Sequence[Sequence[str]], name: str, start: Path) -> Iterator[Path]:
    """The folders that may hold the file of that name, the likeliest first."""
    for route in routes:
        folders = {start}
        for step in route:
            if step == "..":
                folders = {folder.parent for folder in folders}
            elif _ROOT.fullmatch(step):
                folders = {Path(step)}
            else:
                folders = {
                    folder / child
                    for folder in folders
                    for child in _children(folder, start)
                    if _digest(child, name) == step
                }
        yield from sorted(folders)


def _children(folder: Path, start: Path) -> set[str]:
    try:
        return {child.name for child in folder.iterdir()}
    except PermissionError:  # such as /home on a server, which can be passed but not listed
        return {*start.parts[1:], *Path.home().parts[1:]}
    except OSError:
        return set()


def _digest(folder: str, file: str) -> str:
    """Long enough to tell neighbours apart, and so short that countless names share each."""
    text = unicodedata.normalize("NFC", f"{folder}/{file}")
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:4]
