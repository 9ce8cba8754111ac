"""Models as versioned JSON. The format is described in docs/formats.md."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats
from ..context.context import Context
from ..context.smoothing import MOST_ROUNDS, MOST_STRENGTH, Smoothing
from ..errors import ModelError, SettingError
from ..features.scaling import Scaling
from ..features.transforms import Step, Transforms
from ..limits import MAX_CLUSTERS, MAX_LAYERS, MAX_MODEL_BYTES, MAX_SOM_SIDE
from ..lvq import characters
from ..mixture import Mixture
from ..model import Model, Split
from ..sources.target_grid import Alignment
from ..style.fade import Fade
from ..style.legend import MapClass
from ..validity.silhouette import METRICS, Silhouette
from .text import one_line, read_text

FORMAT = "lithocluster-model"
PROFILE_FORMAT = "lithocluster-profile-model"
FINGERPRINT_FORMAT = "lithocluster-fingerprint"
VERSION = 1
MAX_CLASSES = MAX_SOM_SIDE**2
_USES = {
    FORMAT: 'cells or samples. Use "Apply a saved model" (apply, apply3d or applytable)',
    PROFILE_FORMAT: 'depth profiles. Use "Apply a saved model to profiles" (applyprofiles)',
    FINGERPRINT_FORMAT: 'seismic noise. Use "Classify seismic noise" (classifynoise)',
}

Built = TypeVar("Built")


def write_model(model: Model, path: Path) -> None:
    write_document(FORMAT, asdict(model), path)


def read_model(path: Path) -> Model:
    return read_document(path, FORMAT, model_from)


def write_document(kind: str, content: dict[str, Any], path: Path) -> None:
    """One line per top-level key. Numbers are written in full, so they read back exactly."""
    document = {"format": kind, "version": VERSION, **content}
    lines = [
        f' "{key}": '
        + json.dumps(value, default=np.ndarray.tolist, ensure_ascii=False, allow_nan=False)
        for key, value in document.items()
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_document(path: Path, kind: str, build: Callable[[dict[str, Any]], Built]) -> Built:
    """A model in the format `kind`. Whatever `build` trips over is reported as damage."""
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f'"{path.name}" is over {MAX_MODEL_BYTES >> 20} MB: not a model.')
        document = json.loads(read_text(path))
    except OSError as error:
        raise ModelError(f'The model "{path}" cannot be read: {error.strerror}.') from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f'"{path.name}" is not a model, as it is not JSON: {error}.') from error
    if not isinstance(document, dict) or str(document.get("format")) not in _USES:
        raise ModelError(f'"{path.name}" is not a LithoCluster model.')
    if document["format"] != kind:
        raise ModelError(f'"{path.name}" is a model of {_USES[document["format"]]}.')
    if document.get("version") != VERSION:
        raise ModelError(
            f'"{path.name}" has format version {document.get("version")!r}, and this LithoCluster '
            f"reads version {VERSION}. Update LithoCluster."
        )
    try:
        return build(document)
    except KeyError as error:
        raise ModelError(f'"{path.name}" is damaged: {error} is missing.') from error
    except (TypeError, ValueError, OverflowError, SettingError) as error:
        raise ModelError(f'"{path.name}" is damaged: {str(error).rstrip(".")}.') from error


def model_from(document: dict[str, Any]) -> Model:
    layers = tuple(_text(name, "layers") for name in _list(document, "layers", MAX_LAYERS))
    _require(len(set(layers)) == len(layers), "layers")
    transforms = _transforms(document["transforms"], len(layers))
    width = len(layers) + len(transforms.angles)
    classes = tuple(_class(each, len(layers)) for each in _list(document, "classes", MAX_CLASSES))
    prototypes = _numbers(document, "prototypes", (None, width))
    class_of = _numbers(document, "class_of", (len(prototypes),), 0, len(classes) - 1)
    scaling, fade = document["scaling"], document["fade"]
    return Model(
        method=_text(document["method"], "method"),
        layers=layers,
        transforms=transforms,
        scaling=Scaling(
            _numbers(scaling, "centre", (width,)),
            _numbers(scaling, "matrix", (width, width)),
            _numbers(scaling, "covariance", (width, width), -1e300, 1e300),
        ),
        prototypes=prototypes,
        class_of=class_of.astype(np.intp),
        classes=classes,
        silhouette=_silhouette(document["silhouette"], len(classes), width),
        fade=Fade(
            float(_numbers(fade, "min_opacity", (), 0, 100)),
            float(_numbers(fade, "solid_from", (), 0.01, 1)),
        ),
        usual_distances=_numbers(document, "usual_distances", (3,), 0),
        settings=_record(document, "settings"),
        diagnostics=_record(document, "diagnostics"),
        reading=_reading(_record(document, "reading")),
        splits=_splits(document["splits"], len(prototypes), len(classes), width),
        mixture=_mixture(document.get("mixture"), len(prototypes), width),
        context=_context(document.get("context"), len(prototypes), width),
        characters=_characters(document, class_of, width),
    )


def _characters(
    document: dict[str, Any], class_of: Floats, width: int
) -> characters.Characters | None:
    if (entry := document.get("characters")) is None:
        return None
    count = len(document["classes"])
    alone = not any(document.get(key) for key in ("splits", "mixture", "context"))
    _require(alone and 1 < count == len(set(class_of)) <= characters.MAX_CLASSES, "characters")
    covariance = _numbers(entry, "covariance", (width, width), -1e300, 1e300)
    _require(bool((covariance.diagonal() >= 0).all()), "covariance")
    limits, reaches = (_numbers(entry, key, (count,), 0, 1e300) for key in ("limits", "reaches"))
    return characters.Characters(limits, reaches, covariance)


def _context(entry: dict[str, Any] | None, count: int, width: int) -> Context | None:
    if entry is None:
        return None
    own, smoothed = (_numbers(entry, key, (None, width, width)) for key in ("own", "smoothed"))
    for each in (own, smoothed):
        _require(
            len(each) in (1, count) and Mixture(each, np.ones(len(each))).is_sound(), "context"
        )
    stored = entry["smoothing"]
    rounds = _numbers(stored, "rounds", (width,), 0, MOST_ROUNDS).astype(int)
    _require(bool((np.diff(rounds) <= 0).all()), "rounds")
    smoothing = Smoothing(
        _numbers(stored, "basis", (width, width)), rounds, float(_numbers(stored, "contact", (), 1))
    )
    return Context(
        float(_numbers(entry, "strength", (), 0, MOST_STRENGTH)), smoothing, own, smoothed
    )


def _mixture(entry: dict[str, Any] | None, count: int, width: int) -> Mixture | None:
    if entry is None:
        return None
    covariances = _numbers(entry, "covariances", (count, width, width))
    mixture = Mixture(covariances, _numbers(entry, "weights", (count,), 1e-300, 1))
    _require(mixture.is_sound(), "covariances")
    return mixture


def _splits(entries: Any, earlier: int, classes: int, width: int) -> tuple[Split, ...]:
    _require(isinstance(entries, list) and len(entries) <= MAX_CLUSTERS, "splits")
    splits = []
    for entry in entries:
        parents = _numbers(entry, "parents", (None,), 0, earlier - 1)
        prototypes = _numbers(entry, "prototypes", (None, width))
        class_of = _numbers(entry, "class_of", (len(prototypes),), 0, classes - 1)
        splits.append(Split(parents.astype(np.intp), prototypes, class_of.astype(np.intp)))
        earlier += len(prototypes)
    return tuple(splits)


def _reading(entry: dict[str, Any]) -> dict[str, Any]:
    _text(entry["unit"], "unit")
    Alignment.within(entry)
    return entry


def _record(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """Free in form, but it is written again beside each result, which NaN cannot be."""
    _require(isinstance(parent[key], dict), key)
    try:
        json.dumps(parent[key], ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        _require(False, key)
    return dict(parent[key])


def _transforms(entry: dict[str, Any], layers: int) -> Transforms:
    steps = tuple(_step(each, layers) for each in entry["steps"])
    limits = _numbers(entry, "spike_limits", (None, 3)).tolist() if entry["spike_limits"] else []
    _require(all(0 <= row < layers and low <= high for row, low, high in limits), "spike_limits")
    return Transforms(steps, tuple((int(row), low, high) for row, low, high in limits))


def _step(entry: dict[str, Any], layers: int) -> Step:
    rows = _numbers(entry, "rows", (None,), 0, layers - 1).astype(int).tolist()
    numbers = _numbers(entry, "numbers", (None,))
    step = Step(entry["kind"], tuple(rows), tuple(numbers.tolist()))
    _require(step.is_sound(), "steps")
    return step


def _class(entry: dict[str, Any], width: int) -> MapClass:
    red, green, blue = _numbers(entry, "colour", (3,), 0, 255).astype(int).tolist()
    medians = [None if each is None else float(each) for each in entry["medians"]]
    finite = all(each is None or np.isfinite(each) for each in medians)
    _require(finite and len(medians) == width, "medians")
    return MapClass((red, green, blue), _text(entry["character"], "character"), tuple(medians))


def _silhouette(entry: dict[str, Any] | None, classes: int, width: int) -> Silhouette | None:
    if entry is None:
        return None
    _require(entry["metric"] in METRICS and classes > 1, "silhouette")
    centres = _numbers(entry, "centres", (classes, None, width))
    return Silhouette(
        entry["metric"],
        centres,
        _numbers(entry, "spreads", centres.shape[:2], 0),
        _numbers(entry, "weights", centres.shape[:2], 0),
        _numbers(entry, "sizes", (classes,), 0),
    )


def _numbers(
    parent: dict[str, Any],
    key: str,
    shape: tuple[int | None, ...],
    low: float = -3e38,
    high: float = 3e38,
) -> Floats:
    """An array within bounds, whose shape must match wherever that is not None."""
    try:
        array = np.array(parent[key])
    except ValueError:
        array = np.empty(0)
    _require(array.dtype.kind in "if" and array.size > 0 and array.ndim == len(shape), key)
    _require(all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)), key)
    _require(bool(np.all((array >= low) & (array <= high))), key)
    return array.astype(np.float64)


def _list(parent: dict[str, Any], key: str, longest: int) -> list[Any]:
    _require(isinstance(parent[key], list) and 0 < len(parent[key]) <= longest, key)
    return list(parent[key])


def _text(value: Any, key: str) -> str:
    _require(isinstance(value, str), key)
    return one_line(value)


def _require(holds: bool, key: str) -> None:
    if not holds:
        raise ValueError(f"'{key}' has the wrong size, type or range")
