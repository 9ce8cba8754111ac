"""The tally of cells that each layer lacks or could not transform, for the log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .features.transforms import Transforms
from .sources.source import Block


@dataclass
class Coverage:
    """Cells by layer: `lacking` those that another layer has, `alone` those that all have."""

    lacking: Counter[int] = field(default_factory=Counter)
    alone: Counter[int] = field(default_factory=Counter)
    floored: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, block: Block) -> Coverage:
        coverage = cls()
        if block.gaps or not block.mask.all():
            absent = np.isnan(block.values)
            missing = absent.sum(axis=0, dtype=np.uint16)
            some, only = missing < len(absent), missing == 1
            for row, cells in enumerate(absent):
                coverage.lacking[row] = int(np.count_nonzero(cells & some))
                coverage.alone[row] = int(np.count_nonzero(cells & some & only))
        return coverage

    def count_floored(self, block: Block, transforms: Transforms) -> None:
        """For a block that was transformed together with its halo, which must not count."""
        if any(step.kind in ("log", "clr") for step in transforms.steps):
            values = np.where(block.mask, block.values, np.nan).reshape(len(block.values), -1)
            transforms.apply(values, block.locations, self.floored)

    def add(self, other: Coverage) -> None:
        for name, counts in vars(other).items():
            getattr(self, name).update(counts)

    def notes(self, names: Sequence[str], partial: bool, noun: str = "cell") -> list[str]:
        notes = [
            f'"{names[row]}" lacks {cells:,} cells that other layers have; '
            f"{self.alone[row]:,} of them lack nothing else."
            for row, cells in sorted((+self.lacking).items())
        ]
        if notes and not partial:
            notes.append(
                'Those cells are left out, unless "Classify cells that lack some layers" is on.'
            )
        return notes + [
            f'"{names[row]}" is zero or negative in {cells:,} {noun}s, which a logarithm cannot '
            "take. They are kept, at half its least positive value. If their sign matters, use "
            f'the transform "{names[row]}: asinh".'
            for row, cells in sorted((+self.floored).items())
        ]
