"""The rows of a table as a source of cells."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..sources.source import Block, Box, Sample
from ..threads import Workers
from ..wording import quoted

_BLOCK_ROWS = 2**17


class Samples:
    """`values` is (layers, rows) in field units. A row needs `least` of them to be classified."""

    partial = True

    def __init__(self, names: tuple[str, ...], values: Floats, least: int) -> None:
        self.names, self.values, self.least = names, values, least
        self.used = np.isfinite(values).sum(axis=0)

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        rows = np.flatnonzero(self.used >= self.least)
        if not len(rows):
            raise InputError(
                f"None of the {len(self.used):,} rows has {self.least} or more values in "
                f"{quoted(self.names)}. Check the fields and the selection."
            )
        drawn = np.random.default_rng(seed).choice(rows, min(size, len(rows)), replace=False)
        values, nowhere = self.values.take(drawn, axis=1), np.empty((0, len(drawn)))
        alone = np.full_like(values, np.nan)
        return Sample(self.names, values, alone, nowhere, len(rows), nowhere.astype(int), self.read)

    def places(self) -> list[Box]:
        starts = range(0, len(self.used), _BLOCK_ROWS)
        return [(slice(start, start + _BLOCK_ROWS),) for start in starts]

    def read(self, place: Box) -> Block:
        used = self.used[place]
        gaps = bool((used < len(self.names)).any())
        values = self.values[:, place[0]]
        return Block(values, used >= self.least, gaps, lambda: np.empty((0, len(used))), np.nan)

    def box(self, place: Box) -> Box:
        return place

    def findings(self) -> list[str]:
        few = np.count_nonzero(self.used < self.least)
        lack = f"fewer than {self.least} values" if self.least > 1 else "no value"
        return [f"Rows left unclassified, with {lack}: {few:,}."] if few else []
