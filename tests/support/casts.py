"""Casts of temperature and salinity in three known states."""

import csv

import numpy as np


def casts(count=45, seed=0):
    """Weekly casts at three stations, in three states that take turns: (columns, truth)."""
    random = np.random.default_rng(seed)
    week, station, depth = np.indices((count, 3, 12)).reshape(3, -1)
    state = week % 3
    temp, sal = random.normal(0, 0.3, (2, count))[:, week] + random.normal(0, 0.3, (2, len(week)))
    return {
        "date": (np.datetime64("2020-01-01") + 7 * week).astype(str),
        "stn": np.array(["A", "B", "<b>C"])[station],
        "depth": depth + 0.5,
        "temp": temp + np.array([12, 12, 18])[state] - 0.2 * depth * (state == 2),
        "sal": sal + np.array([24, 32, 32])[state] - 6 * station,
    }, np.arange(count) % 3


def save(table, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])
    return str(path)
