"""How the engine reports notes and progress, and learns that it should stop."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from .errors import Cancelled, LithoClusterWarning


def _ignore(text: str) -> None:
    """Say nothing."""


def _warn_in_python(text: str) -> None:
    """Issue a Python warning at the line of the program that called LithoCluster."""
    between = (__name__.partition(".")[0], "contextlib")
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in between:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, LithoClusterWarning, stacklevel=level)


class Caution(str):
    """A warning, among the notes that are kept for a report."""


class Aside(str):
    """A note or warning for whoever runs the tool, which is not kept for a report."""


@dataclass(frozen=True)
class Feedback:
    """Callbacks. `cancelled` is called from any thread, the others from the caller's.

    `warning` takes warnings and `log` takes the rows of tables. Both default to `note`.
    With neither `warning` nor `note`, a warning is a Python warning, `LithoClusterWarning`.
    """

    note: Callable[[str], None] = _ignore
    progress: Callable[[float], None] = lambda fraction: None
    cancelled: Callable[[], bool] = lambda: False
    warning: Callable[[str], None] | None = None
    log: Callable[[str], None] | None = None

    def warn(self, text: str) -> None:
        """Give a note that must not be missed."""
        (self.warning or (_warn_in_python if self.note is _ignore else self.note))(text)

    def table_row(self, text: str) -> None:
        """Log one row of a table, indented. Reports draw their own tables, so it is not kept."""
        (self.log or self.note)(f"  {text}")

    def check(self) -> None:
        """Raise `Cancelled` if the user has asked to stop."""
        if self.cancelled():
            raise Cancelled

    def advance(self, fraction: float) -> None:
        """Report progress, 0 to 1, and stop here if asked to."""
        self.progress(fraction)
        self.check()

    def quiet(self) -> Feedback:
        """Return feedback that says nothing, but can still be cancelled."""
        return replace(SILENT, cancelled=self.cancelled)

    def keeping(self, notes: list[str]) -> Feedback:
        """Return feedback that also adds its notes and warnings to that list, for a report."""

        def keep(forward: Callable[[str], None], text: str) -> None:
            if not isinstance(text, Aside):
                notes.append(text)
            forward(text)

        def keep_warning(text: str) -> None:
            keep(self.warn, text if isinstance(text, Aside) else Caution(text))

        return replace(
            self,
            note=partial(keep, self.note),
            warning=keep_warning,
            log=self.log or self.note,
        )

    def stage(self, start: float, end: float) -> Feedback:
        """Return feedback for a part of the work, whose 0 to 1 is this one's `start` to `end`."""
        return replace(self, progress=lambda part: self.progress(start + part * (end - start)))


# For work whose notes and warnings have been given already, or concern nobody
SILENT = Feedback(warning=_ignore)
