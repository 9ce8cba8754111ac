"""What the command shows while it runs: notes, warnings and, on a terminal, a progress bar."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ..core.feedback import Feedback

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


@contextmanager
def terminal_feedback(verb: str, quiet: bool, cancelled: Callable[[], bool]) -> Iterator[Feedback]:
    """Yield feedback on standard error. With `quiet` it gives only warnings."""
    with _progress_bar(verb, shown=sys.stderr.isatty() and not quiet) as (write, progress):
        yield Feedback(
            note=(lambda text: None) if quiet else write,
            progress=progress,
            cancelled=cancelled,
            warning=lambda text: write(f"lithocluster: warning: {text}"),
        )


@contextmanager
def _progress_bar(
    verb: str, shown: bool
) -> Iterator[tuple[Callable[[str], None], Callable[[float], None]]]:
    """Yield a function that writes a line above the bar, and one that moves the bar."""
    if not shown:
        yield partial(print, file=sys.stderr), lambda fraction: None
        return
    from tqdm import tqdm

    with tqdm(desc=verb, total=100, leave=False, bar_format=_BAR, miniters=0) as bar:

        def move(fraction: float) -> None:
            bar.update(max(int(100 * fraction) - bar.n, 0))

        yield partial(tqdm.write, file=sys.stderr), move
