"""Outcrops as GeoJSON features on the grid of `surveys`, and a survey that needs them."""

import numpy as np

from lithocluster.tests.support import surveys


def place(row, column, transform=surveys.TRANSFORM):
    """The middle of a cell."""
    return transform @ (column + 0.5, row + 0.5)


def box(top, left, bottom, right):
    """A polygon along the edges of cells."""
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return {"type": "Polygon", "coordinates": [[surveys.TRANSFORM @ at for at in corners]]}


def feature(geometry, unit):
    return {"type": "Feature", "geometry": geometry, "properties": {"unit": str(unit)}}


def outcrops(truth, count=15, transform=surveys.TRANSFORM, seed=0):
    """So many points at random in each unit above 0."""
    random = np.random.default_rng(seed)
    return [
        feature({"type": "Point", "coordinates": place(*cell, transform)}, unit)
        for unit in range(1, truth.max() + 1)
        for cell in random.choice(np.argwhere(truth == unit), count, replace=False).tolist()
    ]


def twins(shape=(60, 90), seed=0):
    """Three stripes, of which the outer two have the same values: (layers, truth from 1)."""
    truth = surveys.units(shape=shape)[1]
    noise = np.random.default_rng(seed).normal(0, 0.4, (3, *shape))
    grids = (5 + (truth == 2) * np.array([1, -1, 2])[:, None, None] + noise).astype("float32")
    return dict(zip(("K", "Th", "U"), grids, strict=True)), truth


def wells(heading="Well Name"):
    """Each bed has its own values and a class at random, so nothing carries over between wells."""
    random = np.random.default_rng(0)
    beds = np.repeat(np.arange(48), 8)
    values = random.normal(size=(4, 48))[:, beds] + random.normal(0, 0.02, (4, len(beds)))
    rock = np.array(["sand", "shale", "lime"])[random.integers(3, size=48)][beds]
    logs = dict(zip(("GR", "PE", "RHOB", "DT"), values, strict=True))
    return {heading: [f"W{bed // 8}" for bed in beds], **logs, "rock": rock}
