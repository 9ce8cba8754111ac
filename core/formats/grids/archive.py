"""A grid's file on disk, or inside a .zip, for the readers that do not go through GDAL."""

from __future__ import annotations

import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ..driver import DriverError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

# GDAL's spelling, with or without braces, and rasterio's
_IN_ZIP = re.compile(r"(?:/vsizip/|zip://)\{?(.+?\.zip)\}?(?:[!/\\]+(.*))?", re.I)
_OPENING_BYTES = 2**16


class GridFile:
    """The file that a source names. One in a .zip is unpacked when needed, until `close`."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._in_zip = _IN_ZIP.fullmatch(source)
        self._folder: TemporaryDirectory[str] | None = None
        self._path = Path(source)

    @property
    def archive(self) -> str:
        """The path of the .zip that holds the file, or an empty text."""
        return self._in_zip[1] if self._in_zip else ""

    def opening(self) -> bytes:
        """Return the file's first bytes; none if it is remote, absent or unreadable."""
        try:
            if self._in_zip:
                with self._member() as (archive, member), archive.open(member) as file:
                    return file.read(_OPENING_BYTES)
            if self._path.is_file():
                with self._path.open("rb") as file:
                    return file.read(_OPENING_BYTES)
        except (OSError, ValueError, DriverError):
            pass  # GDAL may still open it, and else says why not
        return b""

    def path(self) -> Path:
        """Return a path on disk, with any .xml file of metadata beside it."""
        if self._in_zip and not self._folder:
            self._folder = TemporaryDirectory(prefix="lithocluster-")
            with self._member() as (archive, member):
                names = member.filename.lower(), f"{member.filename.lower()}.xml"
                wanted = [info for info in archive.infolist() if info.filename.lower() in names]
                if sum(i.file_size for i in wanted) > shutil.disk_usage(self._folder.name).free:
                    raise DriverError("the temporary folder has no room to unpack it")
                paths = {info: archive.extract(info, self._folder.name) for info in wanted}
                self._path = Path(paths[member])
        return self._path

    def close(self) -> None:
        """Remove what was unpacked."""
        if self._folder:
            self._folder.cleanup()

    @contextmanager
    def _member(self) -> Iterator[tuple[ZipFile, ZipInfo]]:
        """The open archive and the file in it. As in GDAL, a lone file need not be named."""
        from zipfile import BadZipFile, ZipFile

        name = ((self._in_zip and self._in_zip[2]) or "").replace("\\", "/")
        try:
            with ZipFile(self.archive) as archive:
                files = [info for info in archive.infolist() if not info.is_dir()]
                matches = [f for f in files if not name or f.filename.replace("\\", "/") == name]
                if len(matches) != 1:
                    listed = ", ".join(info.filename for info in files[:10])
                    raise DriverError(f"name one of the files in the archive, which has {listed}")
                yield archive, matches[0]
        # A password or an unknown compression is a RuntimeError.
        except (OSError, BadZipFile, EOFError, RuntimeError, zlib.error) as error:
            raise DriverError(f"the archive cannot be unpacked ({error})") from error
