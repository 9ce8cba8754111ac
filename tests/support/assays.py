"""Assays of three known rocks."""

import numpy as np

TRUTH = np.arange(600) % 3
MEANS = {"Zr": (60, 120, 240), "Nb": (30, 3, 12), "Sr": (100, 700, 300), "Y": (40, 20, 10)}


def assays(missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    table = {"sample_id": np.arange(600.0), "Easting": random.uniform(0, 1e5, 600)}
    for name, means in MEANS.items():
        values = np.array(means)[TRUTH] * random.normal(1, 0.04, 600)
        table[name] = np.where(random.random(600) < missing, np.nan, values)
    return table
