"""Outputs that appear whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import TracebackType

from ..errors import OutputError
from .drafts import clear_abandoned, commit_drafts, hidden_folder
from .driver import DriverError
from .output_checks import GEOTIFF, refuse_clashes, require_ending
from .sidecars import file_identity, raster_sidecars

# Returns the files that are written or removed together with an output.
Companions = Callable[[Path], Sequence[Path]]


class Staging:
    """The files that one run writes.

    Each output is written as a draft, in a hidden folder beside its destination. On leaving the
    `with` block, all drafts replace their destinations together; after an error, none does.
    Outputs are checked against the inputs and each other whenever one of either is added.

        with Staging() as staging:
            staging.protect(["K.tif"])
            staging.reserve(Path("table.csv")).write_text("...")
    """

    def __init__(self) -> None:
        self._inputs: set[str] = set()
        self._companions: dict[Path, Companions] = {}
        self._folders: dict[Path, Path] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Staging:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._cleanup:
            if error is None:
                self.commit()

    def protect(self, inputs: Iterable[str]) -> None:
        """Refuse any output that would replace a file of these paths or GDAL sources."""
        self._inputs.update(inputs)
        self.check()

    def claim(self, path: Path, companions: Companions = lambda path: ()) -> None:
        """Add an output to the checks. It is only written if its `draft` is asked for.

        `companions` is called again before the commit, as writing may settle which there are.
        """
        refuse_clashes([*self._claimed_files().values(), [path, *companions(path)]], self._inputs)
        self._companions[path] = companions

    def draft(self, path: Path) -> Path:
        """Return the path at which to write a claimed output. Its companions go beside it."""
        if path not in self._folders:
            clear_abandoned(path.parent)
            with writing(path):
                self._folders[path] = self._cleanup.enter_context(hidden_folder(path))
        return self._folders[path] / "draft" / path.name

    def reserve(self, path: Path, companions: Companions = lambda path: ()) -> Path:
        """Claim an output and return its draft, so that an unwritable folder is found early."""
        self.claim(path, companions)
        return self.draft(path)

    def reserve_raster(self, path: Path) -> Path:
        """Reserve a GeoTIFF together with its sidecars."""
        require_ending(path, GEOTIFF)
        return self.reserve(path, raster_sidecars)

    def discard(self, path: Path) -> None:
        """Give up one output, and leave its destination as it is."""
        self._companions.pop(path, None)
        self._folders.pop(path, None)

    def holds(self, path: Path) -> bool:
        """Return whether a draft is waiting to replace that file."""
        return file_identity(path) in map(file_identity, self._folders)

    def check(self) -> None:
        """Raise an `OutputError` if a claimed file is an input, or is claimed twice."""
        if self._companions:
            refuse_clashes(list(self._claimed_files().values()), self._inputs)

    def commit(self) -> None:
        """Put the drafts in place now. Leaving the `with` block does this."""
        self.check()
        files = self._claimed_files()
        if self._folders:
            commit_drafts({folder: files[path] for path, folder in self._folders.items()}, writing)
        for path in list(self._folders):
            self.discard(path)

    def _claimed_files(self) -> dict[Path, list[Path]]:
        return {path: [path, *companions(path)] for path, companions in self._companions.items()}


def destination_folder(draft: Path) -> Path:
    """Return the folder in which a draft from `Staging` will end up."""
    return draft.parents[2].resolve()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names the output."""
    try:
        yield
    except (OSError, DriverError) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise OutputError(
            f'"{path.name}" cannot be written: {reason}. Check that its folder exists and is '
            "writable, that the disk has room, and that no program has the file open."
        ) from error
