"""The GLCM entropy of greys.npy in windows of 11 by 7, by "ours" or by "scikit-image"."""

import sys

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.seismic.attributes.measures import entropy


def per_window(greys: Integers, half: int, step_out: int, levels: int) -> Floats:
    from skimage.feature import graycomatrix, graycoprops

    image, found = greys.astype(np.uint8), np.empty(greys.shape)
    for row, column in np.ndindex(greys.shape):
        rows = slice(max(row - half, 0), row + half + 1)
        columns = slice(max(column - step_out, 0), column + step_out + 1)
        matrix = graycomatrix(image[rows, columns], [1], [0], levels, symmetric=True)
        found[row, column] = graycoprops(matrix, "entropy")[0, 0]
    return found


if __name__ == "__main__":
    greys = np.load("greys.npy")
    ours = sys.argv[1] == "ours"
    np.save("out.npy", entropy(greys, 5, 3) if ours else per_window(greys, 5, 3, 32))
