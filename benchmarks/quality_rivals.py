"""What users do today, from scikit-learn and SciPy, and how a map is scored against the truth."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

from .quality_geology import DYKE, Geology, Layers

WINDOWS = (3, 5, 7, 9)
SIGMAS = (0.5, 0.75, 1, 1.5, 2, 3, 4)

# Layers and the number of classes give a map of classes from 1, with 0 where data are missing
Method = Callable[[Layers, int], np.ndarray]


@dataclass(frozen=True)
class Score:
    """The shares of all cells that are wrong, and of dyke cells that are found."""

    wrong: float
    dykes: float


def score(classes: np.ndarray, geology: Geology) -> Score:
    """Classes are paired with the truth by the Hungarian method."""
    table = np.zeros((geology.clusters, max(int(classes.max()) + 1, geology.clusters)))
    np.add.at(table, (geology.truth, classes), 1)
    right = table[linear_sum_assignment(-table)]
    found = right[DYKE] / table[DYKE].sum() if geology.clusters > DYKE else np.nan
    return Score(float(1 - right.sum() / table.sum()), float(found))


def zscore_kmeans(layers: Layers, clusters: int, sigma: float = 0) -> np.ndarray:
    """K-means on z-scores, after a blur of `sigma` cells that leaves missing cells out."""
    stack = np.array(list(layers.values()), float)
    valid = np.isfinite(stack).all(axis=0)
    blurred = gaussian_filter(np.where(valid, stack, 0), (0, sigma, sigma))[:, valid]
    table = (blurred / gaussian_filter(valid.astype(float), sigma)[valid]).T
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    classes = np.zeros(valid.shape, int)
    classes[valid] = KMeans(clusters, n_init=10, random_state=0).fit_predict(table) + 1
    return classes


def majority(classes: np.ndarray, window: int) -> np.ndarray:
    """The commonest class in a square; a tie goes to the cell's own."""
    members = (classes == np.arange(classes.max() + 1)[:, None, None]).astype(float)
    votes = uniform_filter(members, (1, window, window), mode="constant") * window**2
    return (votes.round() + members / 2).argmax(axis=0)


def rivals(geology: Geology, blur: bool = True) -> dict[str, Score]:
    """Plain K-means, and the majority filter and pre-blur that leave the fewest cells wrong."""
    plain = zscore_kmeans(geology.layers, geology.clusters)
    filtered = [score(majority(plain, window), geology) for window in WINDOWS]
    scores = {"z-score K-means": score(plain, geology), "best majority filter": best(filtered)}
    if blur:
        maps = (zscore_kmeans(geology.layers, geology.clusters, sigma) for sigma in SIGMAS)
        scores["best pre-blur"] = best([score(each, geology) for each in maps])
    return scores


def best(scores: list[Score]) -> Score:
    return min(scores, key=lambda each: each.wrong)
