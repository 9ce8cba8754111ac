"""A model's classifier as JSON. The format is described in docs/reference/formats.md."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..features.outcrops import KnownRuns, KnownVoxels
from ..features.scaling import Scaling
from ..formats.documents import require, require_array
from .classifier import Area, Calibration, Classifier, Likeness, Position
from .neighbourhood import WIDEST, Neighbourhood
from .surroundings import Surroundings

# Bounds on what a fit can give, so that a damaged file cannot overflow or exhaust the memory
_LARGEST, _MOST_LANDMARKS, _MOST_WIDTHS = 1e12, 10_000, 4


def neighbourhood_to_json(neighbourhood: Neighbourhood) -> dict[str, Any]:
    """Return a neighbourhood's entries in the file format."""
    return {
        "limits": neighbourhood.limits,
        "centre": neighbourhood.centre,
        "spread": neighbourhood.spread,
        "floor": neighbourhood.floor,
        "width": neighbourhood.width,
        "lag": neighbourhood.lag,
        "cell": neighbourhood.cell,
    }


def read_neighbourhood(entry: dict[str, Any], rows: int) -> Neighbourhood:
    """Build the neighbourhood of so many rows from its entries."""
    return Neighbourhood(
        require_array(entry, "limits", (rows, 2), -1e300, 1e300),
        require_array(entry, "centre", (rows,), -1e300, 1e300),
        require_array(entry, "spread", (rows,), 1e-300, 1e300),
        require_array(entry, "floor", (rows,), 1e-30),
        float(require_array(entry, "width", (), 0, WIDEST)),
        float(require_array(entry, "lag", (), 0, WIDEST)),
        float(require_array(entry, "cell", (), 1e-300)),
    )


def classifier_to_json(classifier: Classifier) -> dict[str, Any]:
    """Return a classifier's entries in the file format."""
    likeness, calibration = classifier.likeness, classifier.calibration
    return {
        "neighbourhood": neighbourhood_to_json(classifier.surroundings.neighbourhood),
        "widths": classifier.surroundings.widths,
        "centre": likeness.scaling.centre,
        "matrix": likeness.scaling.matrix,
        "covariance": likeness.scaling.covariance,
        "landmarks": likeness.landmarks,
        "weights": likeness.weights,
        "near": calibration.near,
        "far": calibration.far,
        "guess": calibration.guess,
        "familiar": calibration.familiar,
        "area": classifier.area and _area_to_json(classifier.area),
    }


def _area_to_json(area: Area) -> dict[str, Any]:
    known = area.known
    return {
        "sites": area.position.sites,
        "reach": area.position.reach,
        "weights": area.position.weights,
        "known": {"matrix": known.matrix, "runs": known.runs}
        if isinstance(known, KnownRuns)
        else {"locations": known.locations, "classes": known.classes},
        "marks": area.marks,
        "mark_scores": area.mark_scores,
    }


def read_classifier(entry: dict[str, Any] | None, rows: int, classes: int) -> Classifier | None:
    """Build the classifier of so many transformed rows and classes, checking every shape."""
    if entry is None:
        return None
    widths = require_array(entry, "widths", (None,), 0, WIDEST).tolist() if entry["widths"] else []
    require(len(widths) <= _MOST_WIDTHS, "widths")
    surroundings = Surroundings(read_neighbourhood(entry["neighbourhood"], rows), tuple(widths))
    count = len(surroundings.rings)
    covariance = require_array(entry, "covariance", (count, count), -_LARGEST, _LARGEST)
    symmetric = np.allclose(covariance, covariance.T)
    require(symmetric and np.linalg.eigvalsh(covariance)[0] > 0, "covariance")
    scaling = Scaling(
        require_array(entry, "centre", (count,), -_LARGEST, _LARGEST),
        require_array(entry, "matrix", (count, count), -_LARGEST, _LARGEST),
        covariance,
    )
    landmarks = require_array(entry, "landmarks", (None, count), -_LARGEST, _LARGEST)
    require(len(landmarks) <= _MOST_LANDMARKS, "landmarks")
    weights = require_array(entry, "weights", (classes, len(landmarks)), -_LARGEST, _LARGEST)
    near, far, familiar = (
        float(require_array(entry, key, (), 1e-3, 1e3)) for key in ("near", "far", "familiar")
    )
    return Classifier(
        surroundings,
        Likeness(scaling, landmarks, weights),
        Calibration(near, far, float(require_array(entry, "guess", (), 0, 0.99)), familiar),
        _read_area(entry["area"], rows, classes),
    )


def _read_area(entry: dict[str, Any] | None, rows: int, classes: int) -> Area | None:
    if entry is None:
        return None
    sites = require_array(entry, "sites", (None, None), -_LARGEST, _LARGEST)
    axes, count = sites.shape
    require(axes in (2, 3), "sites")
    position = Position(
        sites,
        require_array(entry, "reach", (axes,), 1e-12),
        require_array(entry, "weights", (classes, count), -_LARGEST, _LARGEST),
    )
    marks = require_array(entry, "marks", (axes, None), -_LARGEST, _LARGEST)
    scores = require_array(entry, "mark_scores", (rows, marks.shape[1]))
    return Area(position, _read_known(entry["known"], axes, classes), marks, scores)


def _read_known(entry: dict[str, Any], axes: int, classes: int) -> KnownRuns | KnownVoxels:
    if axes == 3:
        locations = require_array(entry, "locations", (3, None))
        known = require_array(entry, "classes", (locations.shape[1],), 0, classes - 1)
        return KnownVoxels(locations, known.astype(np.intp))
    runs = require_array(entry, "runs", (None, 4), 0, 2**31 - 1).astype(np.int64)
    require(int(runs[:, 3].max()) < classes, "runs")
    return KnownRuns(require_array(entry, "matrix", (2, 3), -1e18, 1e18), runs)
