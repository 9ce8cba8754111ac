"""The tally of cells that each layer lacks or could not transform, for the log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .arrays import Integers
from .features.transforms import Transforms
from .sources.source import Block


@dataclass
class Coverage:
    """Cells by layer: `lacking` those that another layer has, `alone` those that all have.

    `outcomes` counts cells by what became of them: "gaps" were classified from only some layers,
    and "unusable" had values but got no class.
    """

    lacking: Counter[int] = field(default_factory=Counter)
    alone: Counter[int] = field(default_factory=Counter)
    floored: Counter[int] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)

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

    def count_outcomes(self, block: Block, classes: Integers) -> None:
        if block.gaps:
            classified, gaps = classes > 0, np.isnan(block.values).any(axis=0)
            self.outcomes["gaps"] += int(np.count_nonzero(classified & gaps))
            self.outcomes["unusable"] += int(np.count_nonzero(block.mask & ~classified))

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
        outcomes = {
            "gaps": "with gaps, classified from the values that they have",
            "unusable": "left unclassified, with too few of the parts that clr needs",
        }
        notes += [
            f"{noun.capitalize()}s {words}: {self.outcomes[key]:,}."
            for key, words in outcomes.items()
            if self.outcomes[key]
        ]
        return notes + [
            f'"{names[row]}" is zero or negative in {cells:,} {noun}s, which a logarithm cannot '
            "take. They are kept, at half its least positive value. If their sign matters, use "
            f'the transform "{names[row]}: asinh".'
            for row, cells in sorted((+self.floored).items())
        ]
