"""Fingerprints as versioned JSON. The format is described in docs/noise-method.md."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.model_document import (
    FINGERPRINT_FORMAT,
    checked_text,
    list_at,
    numbers_at,
    read_document,
    require,
    write_document,
)
from .band import HIGHEST_BAND, LOWEST_BAND
from .examples import MAX_CLASSES, MAX_SOURCES
from .features import FEATURES
from .mlp import UNITS
from .model import Fingerprint
from .network import BLOCKS, Layer, Network
from .novelty import Familiar, band_edges
from .settings import FOLDS, MAX_FOLDS, Fingerprinting
from .spectra import STEP, Spectra
from .validation import Validation

# Far above any trained value, and low enough that running a network cannot overflow
_LARGEST = {"mlp": 1e8, "cnn": 1e4}


def write_fingerprint(model: Fingerprint, path: Path) -> None:
    layers = [{"weights": layer.weights, "biases": layer.biases} for layer in model.network.layers]
    validation, spectra = model.validation, model.spectra
    content = {
        "names": model.names,
        "band": model.band,
        "settings": asdict(model.settings),
        "network": {"kind": model.network.kind, "layers": layers},
        "familiar": {"centres": model.familiar.centres, "whiteners": model.familiar.whiteners},
        "validation": {"confusions": validation.confusions, "folds_by": validation.folds_by},
        "spectra": {"frequencies": spectra.frequencies, "quartiles": spectra.quartiles},
    }
    write_document(FINGERPRINT_FORMAT, content, path)


def read_fingerprint(path: Path) -> Fingerprint:
    return read_document(path, FINGERPRINT_FORMAT, _model)


def _model(document: dict[str, Any]) -> Fingerprint:
    names = tuple(checked_text(name, "names") for name in list_at(document, "names", MAX_CLASSES))
    require(len(set(names)) == len(names) > 1, "names")
    band = float(numbers_at(document, "band", (), LOWEST_BAND, HIGHEST_BAND))
    require((2 * band).is_integer(), "band")
    require(isinstance(document["settings"], dict), "settings")
    settings = Fingerprinting.within(document["settings"])
    return Fingerprint(
        names,
        band,
        settings,
        _network(document["network"], settings.network, len(names)),
        _familiar(document["familiar"], len(band_edges(band)) - 1),
        _validation(document["validation"], len(names)),
        _spectra(document["spectra"], len(names), round(band / STEP)),
    )


def _network(entry: dict[str, Any], kind: str, classes: int) -> Network:
    require(entry["kind"] == kind, "kind")
    shapes: list[tuple[int, ...]] = [(UNITS, FEATURES)]
    if kind == "cnn":
        inputs = [1, *(block[0] for block in BLOCKS)]
        shapes = [(filters, inputs[i], kernel) for i, (filters, kernel, _) in enumerate(BLOCKS)]
    shapes.append((classes, shapes[-1][0]))
    stored = list_at(entry, "layers", len(shapes))
    require(len(stored) == len(shapes), "layers")
    limits = -_LARGEST[kind], _LARGEST[kind]
    layers = (
        Layer(
            numbers_at(each, "weights", shape, *limits),
            numbers_at(each, "biases", shape[:1], *limits),
        ).single()
        for each, shape in zip(stored, shapes, strict=True)
    )
    return Network(kind, tuple(layers))


def _familiar(entry: dict[str, Any], bands: int) -> Familiar:
    centres = numbers_at(entry, "centres", (None, bands))
    require(len(centres) <= MAX_SOURCES, "centres")
    return Familiar(centres, numbers_at(entry, "whiteners", (len(centres), bands, bands)))


def _validation(entry: dict[str, Any], classes: int) -> Validation:
    confusions = numbers_at(entry, "confusions", (None, classes, classes), 0, 1e12)
    require(len(confusions) <= MAX_FOLDS and not (confusions % 1).any(), "confusions")
    require(entry["folds_by"] in FOLDS, "folds_by")
    return Validation(confusions.astype(np.int64), entry["folds_by"])


def _spectra(entry: dict[str, Any], classes: int, steps: int) -> Spectra:
    return Spectra(
        numbers_at(entry, "frequencies", (steps,), 0, HIGHEST_BAND),
        numbers_at(entry, "quartiles", (classes, 3, steps), -200, 200),
    )
