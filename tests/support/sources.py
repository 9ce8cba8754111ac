"""The same layers as rasters, as a block model and as a table."""

import numpy as np
from scipy import ndimage

import lithocluster

SOURCES = ["raster", "block model", "table"]


def smooth(shape, width, seed=0):
    """A smooth random field of standard scores."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), width)
    return (field - field.mean()) / field.std()


def cluster(source, layers, folder, **options):
    """The result of k-means on (rows, columns) layers, and its classes in that shape.

    In the block model they are an upright section, two blocks thick.
    """
    shape = next(iter(layers.values())).shape
    if source == "raster":
        result = lithocluster.kmeans(layers, spatial=0, **options)
        return result, result.classes
    if source == "table":
        columns = {name: values.ravel() for name, values in layers.items()}
        result = lithocluster.kmeanstable(columns, fields=list(columns), **options)
        return result, result.classes.reshape(shape)
    level, north, east = np.indices((shape[0], 2, shape[1]))
    columns = [25 * east, 25 * north, -10 * level, *(v[level, east] for v in layers.values())]
    table = np.reshape(columns, (len(columns), -1)).T
    header = ",".join(["X", "Y", "Z", *layers])
    np.savetxt(folder / "blocks.csv", table, "%.12g", ",", header=header, comments="")
    result = lithocluster.kmeans3d(folder / "blocks.csv", spatial=0, **options)
    return result, result.classes[:, 0]
