"""Time `SpheredKMeans.fit_predict`, with its defaults, beside scikit-learn's whitening and K-means.

Both run in this process on the same array, after a small run that loads their modules.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from ..core.arrays import Floats, Integers
from ..estimators import SpheredKMeans

CLUSTERS = 8
COLUMNS = 6
_WARM_UP_ROWS = 5000


def generate(rows: int, seed: int) -> Floats:
    """Return rows from overlapping units of unequal size, in correlated columns of unlike units."""
    random = np.random.default_rng(seed)
    units = random.choice(CLUSTERS, rows, p=random.dirichlet(np.full(CLUSTERS, 4)))
    values = random.normal(0, 2, (CLUSTERS, COLUMNS))[units] + random.normal(size=(rows, COLUMNS))
    mixing = np.eye(COLUMNS) + random.normal(0, 0.4, (COLUMNS, COLUMNS))
    return values @ mixing * np.geomspace(0.1, 1000, COLUMNS)


def inertia(whitened: Floats, labels: Integers) -> float:
    """Return the sum of squared distances from the rows to the means of their clusters."""
    members = (whitened[labels == label] for label in np.unique(labels))
    return float(sum(len(rows) * rows.var(axis=0).sum() for rows in members))


def _time(estimator: Any, values: Floats, whitened: Floats) -> tuple[float, float, float]:
    """Return the seconds, the CPU seconds and the inertia of one `fit_predict`."""
    estimator.fit_predict(values[:_WARM_UP_ROWS])
    start, cpu_start = time.perf_counter(), time.process_time()
    labels = estimator.fit_predict(values)
    return time.perf_counter() - start, time.process_time() - cpu_start, inertia(whitened, labels)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="dev.py bench estimators", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--seed", type=int, default=0, help="of the generated input")
    options = parser.parse_args(arguments)
    values = generate(options.rows, options.seed)
    whitened = PCA(whiten=True).fit_transform(values)
    plain = make_pipeline(PCA(whiten=True), KMeans(CLUSTERS, n_init=10, random_state=0))
    peer, ours = (_time(each, values, whitened) for each in (plain, SpheredKMeans(CLUSTERS)))
    print("| Run | Seconds | CPU seconds | Inertia |\n|---|--:|--:|--:|")
    for name, run in (("Whitening `PCA`, `KMeans(n_init=10)`", peer), ("`SpheredKMeans`", ours)):
        print(f"| {name} | {run[0]:.2f} | {run[1]:.2f} | {run[2]:,.0f} |")
    print(
        f"| Against the peer | {peer[0] / ours[0]:.1f}× | {peer[1] / ours[1]:.1f}× "
        f"| {ours[2] / peer[2] - 1:+.3%} |"
    )
