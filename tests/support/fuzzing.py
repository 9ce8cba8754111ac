"""Damaged copies of a file, for showing that a reader answers only with a result or a message."""

import random
import re
from collections.abc import Iterator

HOSTILE_TOKENS = (
    b"0",
    b"-1",
    b"99999999999",
    b"9" * 400,
    b"1e39",
    b"1e308",
    b"-1e999",
    b"1e-320",
    b"nan",
    b"inf",
    b"1,5",
    b"*",
    b"99999999999*1",
    b"granite",
    b"",
)


def mutations(data: bytes, count: int, seed: int) -> Iterator[bytes]:
    """`count` copies of `data`, each damaged in one way; the same ones for the same seed."""
    chance = random.Random(seed)
    lines = data.splitlines(keepends=True)
    tokens = [match.span() for match in re.finditer(rb"\S+", data)]

    def position(length: int) -> int:
        # A header is a small part of a file and most of what a reader has to interpret.
        return int(length * chance.random() ** chance.choice((1, 4)))

    for _ in range(count):
        damage = chance.choice(("cut", "flip", "delete", "duplicate", "swap", "swap"))
        if damage == "cut":
            yield data[: position(len(data))]
        elif damage == "flip":
            at = position(len(data))
            yield data[:at] + bytes([chance.randrange(256)]) + data[at + 1 :]
        elif damage == "swap":
            start, end = tokens[position(len(tokens))]
            yield data[:start] + chance.choice(HOSTILE_TOKENS) + data[end:]
        else:
            at = position(len(lines))
            copies = 0 if damage == "delete" else 2
            yield b"".join([*lines[:at], lines[at] * copies, *lines[at + 1 :]])
