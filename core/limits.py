"""The largest jobs that are accepted. Each is well above real use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError

MAX_LAYERS = 500
MAX_CELLS = 50_000_000_000
MAX_CELL_SIZE = 1e7
MAX_DERIVED_CELLS = 500_000_000
MAX_CLUSTERS = 1000
MAX_SOM_SIDE = 100
MAX_SAMPLE = 5_000_000
MAX_MODEL_BYTES = 256 * 2**20
MAX_VOXELS = 500_000_000
MAX_LEVELS = 5000
MAX_SURFACE_FACES = 5_000_000
MAX_OCTREE_CELLS = 100_000_000
MAX_OCTREE_SIDE = 2**20

_USE_LESS = (
    "3D models, and results that are kept as arrays, are held whole. Cut out the part that you "
    "need, use fewer layers or larger cells, or close other programs."
)

# Combinations must fit in 64 bits, and in a raster 32.
MAX_LVQ_CLASSES = 63


def require_memory(what: str, size: int) -> None:
    """Refuse to take `size` more bytes than there are. Call it before a large allocation."""
    if size > (free := _free_memory()):
        raise InputError(
            f"There is not enough memory for {what}: {size / 1e9:.1f} GB is needed, and "
            f"{free / 1e9:.1f} GB is free. {_USE_LESS}"
        )


def _free_memory() -> float:
    """In bytes, with swap. Only Linux grants more than it has, and then kills the program."""
    with suppress(OSError):
        text = Path("/proc/meminfo").read_text()
        if len(sizes := re.findall(r"(?:MemAvailable|SwapFree): *(\d+) kB", text)) == 2:
            return 1024 * sum(map(int, sizes))
    return float("inf")


@contextmanager
def within_memory() -> Iterator[None]:
    """Turn a failure to allocate into a message."""
    try:
        yield
    except MemoryError as error:
        raise InputError(f"There is not enough memory for this run. {_USE_LESS}") from error
