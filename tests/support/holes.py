"""Drill holes, well logs and soundings whose answers are known."""

from itertools import pairwise

import numpy as np
import pandas as pd

from lithocluster.tests.support.level_models import NORTH, WEST


def collars(*rows):
    return pd.DataFrame(rows or [("A", 1000, 2000, 300)], columns=["hole", "x", "y", "z"])


def surveys(*rows):
    return pd.DataFrame(rows, columns=["hole", "depth", "azimuth", "dip"])


def intervals(*rows):
    return pd.DataFrame(rows or [("A", 10, 30)], columns=["hole", "from", "to"])


def in_uneven_model():
    """Collars, surveys and logs of two holes in `level_models.uneven`, with a middle in each level.

    "down" is vertical in row 0 and column 0. "slant" dips east at 45°, along row 2.
    """
    tops = collars(("down", WEST + 10, NORTH - 10, 100), ("slant", WEST + 5, NORTH - 50, 100))
    angles = surveys(("down", 0, 0, -90), ("slant", 0, 90, -45))
    edges = {
        "down": np.array([0.0, 10, 30, 60, 110]),
        "slant": np.array([0, 10, 30, 60, 110]) * 2**0.5,
    }
    rows = [(hole, *at[i : i + 2]) for hole, at in edges.items() for i in range(4)]
    return tops, angles, intervals(*rows).assign(rock=["sand", "sand", "shale", "granite"] * 2)


def wells(count=4, rows=300, noise=0.7, seed=0):
    """Noisy logs every half metre through beds of three rocks, each bed 20 rows thick."""
    random = np.random.default_rng(seed)
    rocks = (random.integers(1, 3, (count, rows // 20)).cumsum(axis=1) % 3).repeat(20)
    values = np.array([[0, 0], [2, 0], [1, 2]])[rocks] + random.normal(0, noise, (len(rocks), 2))
    return pd.DataFrame(
        {
            "well": np.repeat([f"W{number}" for number in range(count)], rows),
            "depth": np.tile(100 + np.arange(rows) / 2, count),
            "gamma": 60 + 10 * values[:, 0],
            "sonic": 90 + 5 * values[:, 1],
            "rock": np.array(["sand", "shale", "lime"])[rocks],
        }
    )


def count_beds(logs, classes):
    """The runs of one class in a table that is in order down its wells."""
    pairs = list(zip(logs["well"], classes, strict=True))
    return 1 + sum(above != below for above, below in pairwise(pairs))


def bent_line():
    """Five soundings, 50 m apart, on a line that turns north. Each has 10 m and 20 m of cover
    over a half-space, and a resistivity of its own in each layer."""
    table = {"Line": 7, "X": [0, 50, 100, 100, 100], "Y": [0, 0, 0, 50, 100], "TOPO": 200.0}
    for layer in (1, 2, 3):
        table[f"RHO_{layer}"] = 10.0**layer + np.arange(5)
    return pd.DataFrame(table | {"THK_1": 10.0, "THK_2": 20.0})
