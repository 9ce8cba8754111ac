"""Locks that the system lets go of when their process dies, however it dies."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_TURN = threading.Lock()
# Seconds. A turn is a few renames, so whoever keeps a folder for longer is another program.
_PATIENCE = 5


def lock(descriptor: int) -> None:
    """Hold an open file until it is closed. Raises `OSError` if it is held, or cannot be."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def turn_in(folders: Iterable[Path]) -> Iterator[None]:
    """Keep other threads waiting, and other processes too where a folder can be locked."""
    with _TURN, ExitStack() as held:
        deadline = time.monotonic() + _PATIENCE
        for folder in sorted({os.path.realpath(each) for each in folders}):
            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                while _is_taken(descriptor) and time.monotonic() < deadline:
                    time.sleep(0.005)
        yield


def _is_taken(descriptor: int) -> bool:
    try:
        lock(descriptor)
    except BlockingIOError:
        return True
    return False
