"""What a benchmark declares. A suite's module imports nothing heavy at the top, since a timed
process's peak memory starts from that of the process that times it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Contender:
    """`script` is for bash, and must write `output`, whose name starts with "out.". `needs` is a
    system program and the Debian package that has it."""

    name: str
    script: str
    needs: tuple[str, str] | None = None
    peer: str = ""
    output: str = "out.tif"


@dataclass(frozen=True)
class Suite:
    """`generator` is the module that writes the input, when run with a folder, a side and a seed.
    `further_ratios` are pairs to report besides each contender and its own peer."""

    contenders: Sequence[Contender]
    generator: str
    side: int
    further_ratios: Sequence[tuple[str, str]] = ()
