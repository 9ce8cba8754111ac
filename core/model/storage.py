"""Models as versioned JSON. The format is described in docs/reference/formats.md."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..features.scaling import Scaling
from ..features.transforms import Step, Transforms
from ..formats.documents import (
    FORMAT,
    read_document,
    require,
    require_array,
    require_list,
    require_text,
    write_document,
)
from ..limits import MAX_CELL_SIZE, MAX_CLUSTERS, MAX_LAYERS, MAX_LVQ_CLASSES, MAX_SOM_SIDE
from . import characters
from .classes import Fade, FormerClass, MapClass
from .classifier_storage import (
    classifier_to_json,
    neighbourhood_to_json,
    read_classifier,
    read_neighbourhood,
)
from .mixture import Mixture
from .model import Domains, Model, Split
from .silhouette import METRICS, Silhouette
from .spatial import MOST_ROUNDS, MOST_STRENGTH, Smoothing, SpatialContext

MAX_CLASSES = MAX_SOM_SIDE**2


def write_model(model: Model, path: Path) -> None:
    """Save a model as a JSON file."""
    write_document(FORMAT, model_to_json(model), path)


def read_model(path: Path) -> Model:
    """Load a model from a JSON file, or raise a `ModelError` that says what is wrong."""
    return read_document(path, FORMAT, model_from_json)


def model_to_json(model: Model) -> dict[str, Any]:
    """Return the model's entries in the file format, whose keys must never change."""
    scaling, silhouette, mixture = model.scaling, model.silhouette, model.mixture
    context, acceptance, domains = model.context, model.characters, model.domains
    return {
        "method": model.method,
        "layers": model.layers,
        "units": model.units,
        "transforms": {
            "steps": [
                {
                    "kind": step.kind,
                    "rows": step.rows,
                    "numbers": step.numbers,
                    "typical": step.typical,
                }
                for step in model.transforms.steps
            ],
            "spike_limits": model.transforms.spike_limits,
        },
        "scaling": {
            "centre": scaling.centre,
            "matrix": scaling.matrix,
            "covariance": scaling.covariance,
            "left_out": scaling.left_out,
        },
        "prototypes": model.prototypes,
        "class_of": model.class_of,
        "classes": list(map(class_to_json, model.classes)),
        "former": list(map(former_to_json, model.former)),
        "silhouette": silhouette
        and {
            "metric": silhouette.metric,
            "centres": silhouette.centres,
            "spreads": silhouette.spreads,
            "weights": silhouette.weights,
            "sizes": silhouette.sizes,
        },
        "fade": {"min_opacity": model.fade.min_opacity, "solid_from": model.fade.solid_from},
        "usual_distances": model.usual_distances,
        "settings": model.settings,
        "diagnostics": model.diagnostics,
        "reading": model.reading,
        "splits": [
            {"parents": split.parents, "prototypes": split.prototypes, "class_of": split.class_of}
            for split in model.splits
        ],
        "mixture": mixture and {"covariances": mixture.covariances, "weights": mixture.weights},
        "context": context
        and {
            "strength": context.strength,
            "smoothing": {
                "basis": context.smoothing.basis,
                "rounds": context.smoothing.rounds,
                "contact": context.smoothing.contact,
            },
            "own": context.own,
            "smoothed": context.smoothed,
        },
        "characters": acceptance
        and {
            "limits": acceptance.limits,
            "reaches": acceptance.reaches,
            "covariance": acceptance.covariance,
        },
        "domains": domains
        and neighbourhood_to_json(domains.neighbourhood) | {"model": model_to_json(domains.model)},
        "classifier": model.classifier and classifier_to_json(model.classifier),
    }


def class_to_json(map_class: MapClass) -> dict[str, Any]:
    """Return a class's entries. Those of its interpretation are left out while they are empty."""
    entries = {
        "colour": map_class.colour,
        "character": map_class.character,
        "medians": map_class.medians,
    }
    typed = {"description": map_class.description, "note": map_class.note}
    return entries | {key: text for key, text in typed.items() if text}


def model_from_json(document: dict[str, Any]) -> Model:
    """Build a model from the entries of its file, checking every shape and range."""
    model = _read_parts(document)
    require(len(model.scaling.matrix) == len(model.scaling.centre), "matrix")
    rows, count = len(model.scaling.centre), len(model.classes)
    if classifier := read_classifier(document.get("classifier"), rows, count):
        parts = ("silhouette", "splits", "mixture", "context", "characters", "domains")
        require(not any(map(document.get, parts)) and count <= MAX_LVQ_CLASSES, "classifier")
        return replace(model, classifier=classifier)
    return replace(model, domains=_read_domains(document.get("domains"), model))


def _read_parts(document: dict[str, Any]) -> Model:
    """Read all but the domains. The scaling may give fewer features than it takes rows."""
    layers = tuple(
        require_text(name, "layers") for name in require_list(document, "layers", MAX_LAYERS)
    )
    require(len(set(layers)) == len(layers), "layers")
    units = document.get("units", [])
    require(isinstance(units, list | tuple) and len(units) in (0, len(layers)), "units")
    transforms = _read_transforms(document["transforms"], len(layers))
    rows = len(layers) + len(transforms.angles)
    matrix = require_array(document["scaling"], "matrix", (None, rows))
    width = len(matrix)
    classes = tuple(
        class_from_json(entry, len(layers))
        for entry in require_list(document, "classes", MAX_CLASSES)
    )
    prototypes = require_array(document, "prototypes", (None, width))
    class_of = require_array(document, "class_of", (len(prototypes),), 0, len(classes) - 1)
    scaling, fade = document["scaling"], document["fade"]
    return Model(
        method=require_text(document["method"], "method"),
        layers=layers,
        transforms=transforms,
        scaling=Scaling(
            require_array(scaling, "centre", (rows,)),
            matrix,
            require_array(scaling, "covariance", (rows, rows), -1e300, 1e300),
            require_array(scaling, "left_out", (rows, rows)) if scaling.get("left_out") else None,
        ),
        prototypes=prototypes,
        class_of=class_of.astype(np.intp),
        classes=classes,
        silhouette=_read_silhouette(document["silhouette"], len(classes), width),
        fade=Fade(
            float(require_array(fade, "min_opacity", (), 0, 100)),
            float(require_array(fade, "solid_from", (), 0.01, 1)),
        ),
        usual_distances=require_array(document, "usual_distances", (3,), 0),
        settings=_read_record(document, "settings"),
        diagnostics=_read_record(document, "diagnostics"),
        reading=_read_source_settings(_read_record(document, "reading")),
        splits=_read_splits(document["splits"], len(prototypes), len(classes), width),
        mixture=_read_mixture(document.get("mixture"), len(prototypes), width),
        context=_read_context(document.get("context"), len(prototypes), width),
        characters=_read_characters(document, class_of, width),
        units=tuple(require_text(unit, "units") for unit in units),
        former=tuple(map(_read_former, document.get("former", ()))),
    )


def _read_transforms(entry: dict[str, Any], layers: int) -> Transforms:
    steps = tuple(_read_step(step, layers) for step in entry["steps"])
    limits = (
        require_array(entry, "spike_limits", (None, 3)).tolist() if entry["spike_limits"] else []
    )
    require(all(0 <= row < layers and low <= high for row, low, high in limits), "spike_limits")
    return Transforms(steps, tuple((int(row), low, high) for row, low, high in limits))


def _read_step(entry: dict[str, Any], layers: int) -> Step:
    rows = require_array(entry, "rows", (None,), 0, layers - 1).astype(int).tolist()
    numbers = require_array(entry, "numbers", (None,))
    typical = require_array(entry, "typical", (None,)).tolist() if entry.get("typical") else []
    step = Step(entry["kind"], tuple(rows), tuple(numbers.tolist()), tuple(typical))
    require(step.is_sound(), "steps")
    return step


def class_from_json(entry: dict[str, Any], width: int) -> MapClass:
    """Build a class that has `width` medians, or raise `ValueError`."""
    red, green, blue = require_array(entry, "colour", (3,), 0, 255).astype(int).tolist()
    medians = [None if median is None else float(median) for median in entry["medians"]]
    finite = all(median is None or np.isfinite(median) for median in medians)
    require(finite and len(medians) == width, "medians")
    return MapClass(
        (red, green, blue),
        require_text(entry["character"], "character"),
        tuple(medians),
        require_text(entry.get("description", ""), "description"),
        require_text(entry.get("note", ""), "note"),
    )


def former_to_json(former: FormerClass) -> dict[str, Any]:
    """Return a former class as it is stored."""
    return {"layers": former.layers, **class_to_json(former.map_class)}


def _read_former(entry: dict[str, Any]) -> FormerClass:
    layers = tuple(require_text(name, "layers") for name in entry["layers"])
    return FormerClass(layers, class_from_json(entry, len(layers)))


def _read_silhouette(entry: dict[str, Any] | None, classes: int, width: int) -> Silhouette | None:
    if entry is None:
        return None
    require(entry["metric"] in METRICS and classes > 1, "silhouette")
    centres = require_array(entry, "centres", (classes, None, width))
    return Silhouette(
        entry["metric"],
        centres,
        require_array(entry, "spreads", centres.shape[:2], 0),
        require_array(entry, "weights", centres.shape[:2], 0),
        require_array(entry, "sizes", (classes,), 0),
    )


def _read_record(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """Free in form, but it is written again beside each result, which NaN cannot be."""
    require(isinstance(parent[key], dict), key)
    try:
        json.dumps(parent[key], ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        require(False, key)
    return dict(parent[key])


def _read_source_settings(entry: dict[str, Any]) -> dict[str, Any]:
    for name in ("unit", "hole_field", "depth_field"):
        require_text(entry.get(name, ""), name)
    if "cell_size" in entry:
        require_array(entry, "cell_size", (), 0, MAX_CELL_SIZE)
    for switch in ("smooth", "partial"):
        require(isinstance(entry.get(switch, False), bool), switch)
    return entry


def _read_splits(entries: Any, earlier: int, classes: int, width: int) -> tuple[Split, ...]:
    require(isinstance(entries, list) and len(entries) <= MAX_CLUSTERS, "splits")
    splits = []
    for entry in entries:
        parents = require_array(entry, "parents", (None,), 0, earlier - 1)
        prototypes = require_array(entry, "prototypes", (None, width))
        class_of = require_array(entry, "class_of", (len(prototypes),), 0, classes - 1)
        splits.append(Split(parents.astype(np.intp), prototypes, class_of.astype(np.intp)))
        earlier += len(prototypes)
    return tuple(splits)


def _read_mixture(entry: dict[str, Any] | None, count: int, width: int) -> Mixture | None:
    if entry is None:
        return None
    covariances = require_array(entry, "covariances", (count, width, width))
    mixture = Mixture(covariances, require_array(entry, "weights", (count,), 1e-300, 1))
    require(mixture.is_sound(), "covariances")
    return mixture


def _read_context(entry: dict[str, Any] | None, count: int, width: int) -> SpatialContext | None:
    if entry is None:
        return None
    raw, smoothed = (require_array(entry, key, (None, width, width)) for key in ("own", "smoothed"))
    for covariances in (raw, smoothed):
        require(
            len(covariances) in (1, count)
            and Mixture(covariances, np.ones(len(covariances))).is_sound(),
            "context",
        )
    stored = entry["smoothing"]
    rounds = require_array(stored, "rounds", (width,), 0, MOST_ROUNDS).astype(int)
    require(bool((np.diff(rounds) <= 0).all()), "rounds")
    smoothing = Smoothing(
        require_array(stored, "basis", (width, width)),
        rounds,
        float(require_array(stored, "contact", (), 1)),
    )
    return SpatialContext(
        float(require_array(entry, "strength", (), 0, MOST_STRENGTH)), smoothing, raw, smoothed
    )


def _read_domains(entry: dict[str, Any] | None, outer: Model) -> Domains | None:
    if entry is None:
        return None
    rows, inner = len(outer.scaling.centre), _read_parts(entry["model"])
    plain = not (outer.context or outer.characters or inner.context or inner.transforms.steps)
    same_classes = len(inner.classes) == len(outer.classes) and inner.measures == outer.measures
    require(plain and same_classes and len(inner.layers) == 2 * rows, "domains")
    return Domains(read_neighbourhood(entry, rows), inner)


def _read_characters(
    document: dict[str, Any], class_of: Floats, width: int
) -> characters.Characters | None:
    if (entry := document.get("characters")) is None:
        return None
    count = len(document["classes"])
    alone = not any(document.get(key) for key in ("splits", "mixture", "context"))
    require(alone and 1 < count == len(set(class_of)) <= MAX_LVQ_CLASSES, "characters")
    covariance = require_array(entry, "covariance", (width, width), -1e300, 1e300)
    require(bool((covariance.diagonal() >= 0).all()), "covariance")
    limits, reaches = (
        require_array(entry, key, (count,), 0, 1e300) for key in ("limits", "reaches")
    )
    return characters.Characters(limits, reaches, covariance)
