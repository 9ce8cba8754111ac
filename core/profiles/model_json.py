"""Profile models as versioned JSON. The format is described in docs/profiles.md."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ..formats.model_document import (
    PROFILE_FORMAT,
    checked_text,
    list_at,
    numbers_at,
    read_document,
    require,
    write_document,
)
from ..limits import MAX_CLUSTERS
from .bins import MAX_BINS, MAX_VALUES, Layout
from .casts import MAX_CAMPAIGNS
from .model import ProfileModel


def write_profile_model(model: ProfileModel, path: Path) -> None:
    members = np.where(np.isnan(model.members), None, model.members)  # type: ignore[call-overload]
    layout = model.layout
    content = {
        "layout": {
            "variables": layout.variables,
            "stations": layout.stations,
            "top": layout.top,
            "size": layout.size,
            "variable": layout.variable,
            "station": layout.station,
            "bin": layout.bin,
        },
        "floors": model.floors,
        "scales": model.scales,
        "centroids": model.centroids,
        "members": members,
        "class_of": model.class_of,
        "settings": model.settings,
    }
    write_document(PROFILE_FORMAT, content, path)


def read_profile_model(path: Path) -> ProfileModel:
    return read_document(path, PROFILE_FORMAT, _model)


def _model(document: dict[str, Any]) -> ProfileModel:
    layout = _layout(document["layout"])
    centroids = numbers_at(document, "centroids", (None, len(layout.bin)))
    require(2 <= len(centroids) <= MAX_CLUSTERS, "centroids")
    members = np.array(list_at(document, "members", MAX_CAMPAIGNS), float)
    require(members.shape[1:] == layout.bin.shape and not (abs(members) > 3e38).any(), "members")
    class_of = numbers_at(document, "class_of", (len(members),), 0, len(centroids) - 1)
    require(np.array_equal(np.unique(class_of), np.arange(len(centroids))), "class_of")
    seen = np.isfinite(members)
    require(bool(seen.any(axis=0).all() and seen.any(axis=1).all()), "members")
    floors = numbers_at(document, "floors", (len(layout.variables),), 0)
    require(isinstance(document["settings"], dict), "settings")
    scales = numbers_at(document, "scales", (len(layout.variables),), 1e-100)
    return ProfileModel(
        layout, floors, scales, centroids, members, class_of.astype(int), document["settings"]
    )


def _layout(entry: dict[str, Any]) -> Layout:
    variables, stations = (
        tuple(checked_text(name, key) for name in list_at(entry, key, MAX_VALUES))
        for key in ("variables", "stations")
    )
    bins = numbers_at(entry, "bin", (None,), 0, MAX_BINS - 1).astype(np.int64)
    variable = numbers_at(entry, "variable", bins.shape, 0, len(variables) - 1).astype(np.int64)
    station = numbers_at(entry, "station", bins.shape, 0, len(stations) - 1).astype(np.int64)
    require(len(np.unique(variable)) == len(set(variables)) == len(variables), "variables")
    keys = (variable * len(stations) + station) * MAX_BINS + bins
    require(bool((np.diff(keys) > 0).all()), "bin")
    top, size = float(numbers_at(entry, "top", (), 0)), float(numbers_at(entry, "size", (), 1e-100))
    return Layout(variables, stations, top, size, variable, station, bins)
