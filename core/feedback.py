"""How the engine reports notes and progress, and learns that it should stop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from .errors import Cancelled


@dataclass(frozen=True)
class Feedback:
    """Callbacks. `cancelled` is called from any thread, the others from the caller's.

    `warning` takes warnings and `log` takes the rows of tables. Both default to `note`.
    """

    note: Callable[[str], None] = lambda text: None
    progress: Callable[[float], None] = lambda fraction: None
    cancelled: Callable[[], bool] = lambda: False
    warning: Callable[[str], None] | None = None
    log: Callable[[str], None] | None = None

    def warn(self, text: str) -> None:
        """Give a note that must not be missed."""
        (self.warning or self.note)(text)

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
        return Feedback(cancelled=self.cancelled)

    def keeping(self, notes: list[str]) -> Feedback:
        """Return feedback that also adds its notes and warnings to that list, for a report."""

        def keep(forward: Callable[[str], None], text: str) -> None:
            notes.append(text)
            forward(text)

        return replace(
            self,
            note=partial(keep, self.note),
            warning=partial(keep, self.warn),
            log=self.log or self.note,
        )

    def stage(self, start: float, end: float) -> Feedback:
        """Return feedback for a part of the work, whose 0 to 1 is this one's `start` to `end`."""
        return replace(self, progress=lambda part: self.progress(start + part * (end - start)))
