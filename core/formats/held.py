"""Labelled arrays in memory, which are read by the same rules as a NetCDF file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .driver import Variable

# What stands for a file's name in messages and reports
HELD_NAME = "array"


@dataclass(frozen=True, eq=False)
class HeldVariables:
    """`Variables` whose `values` are anything that numpy can copy, by name."""

    variables: Mapping[str, Variable]
    values: Mapping[str, Any]

    def describe(self) -> dict[str, Variable]:
        """Return every variable's description, by name."""
        return dict(self.variables)

    def read(self, name: str) -> NDArray[Any]:
        """Return a copy of the numbers, since readers blank values in place."""
        return np.asarray(self.values[name]).copy()

    def close(self) -> None:
        """Do nothing, as no file is open."""
