"""The count of what reading met."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..feedback import Feedback
from ..wording import counted, listed


@dataclass
class Tally:
    """`windows` were kept, and `dead` and `clipped` ones were not. `short` counts stretches."""

    windows: int = 0
    dead: int = 0
    clipped: int = 0
    gaps: int = 0
    overlaps: int = 0
    short: int = 0
    rates: set[float] = field(default_factory=set)


def log_tallies(tallies: dict[str, Tally], feedback: Feedback) -> None:
    def total(name: str) -> int:
        return sum(getattr(each, name) for each in tallies.values())

    rates = [f"{r:g}" for r in sorted({r for each in tallies.values() for r in each.rates})]
    feedback.note(
        f"Read {counted(total('windows'), 'window')} from {counted(len(tallies), 'channel')} at "
        f"{listed(rates)} Hz, with {counted(total('gaps'), 'gap')} and "
        f"{counted(total('overlaps'), 'overlap')}. Left out: {total('dead'):,} dead and "
        f"{total('clipped'):,} clipped windows, and "
        f"{counted(total('short'), 'stretch', 'stretches')} shorter than a window."
    )
    if poor := [name for name, each in tallies.items() if each.dead + each.clipped > each.windows]:
        feedback.warn(f"Mostly dead or clipped: {listed(poor, 8)}.")
