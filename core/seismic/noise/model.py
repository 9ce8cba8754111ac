"""The noise fingerprint: training it, predicting with it, and its JSON."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Floats, Integers, Mask
from ...errors import InputError, import_extra
from ...feedback import Feedback
from ...formats.documents import (
    FINGERPRINT_FORMAT,
    read_document,
    require,
    require_array,
    require_list,
    require_text,
    write_document,
)
from ...threads import workers
from ...validity.agreement import Scores, confusion_matrices
from .features import (
    FEATURES,
    STEP,
    NoveltyModel,
    Spectra,
    band_edges,
    band_levels,
    fit_novelty,
    spectral_densities,
    window_batches,
)
from .networks import (
    BLOCKS,
    UNITS,
    Network,
    NetworkLayer,
    augmented_features,
    copies_needed,
    train_cnn,
    train_mlp,
)
from .settings import (
    FOLDS,
    HIGH_PASS,
    HIGHEST_BAND,
    LOWEST_BAND,
    MAX_FOLDS,
    USABLE,
    FingerprintSettings,
)
from .training_set import (
    MAX_NOISE_CLASSES,
    MAX_SOURCES,
    Fold,
    LabelledWindows,
    TrainingSet,
    make_folds,
    site_effect,
)
from .windows import band_limit, check_windows, common_band, highest_usable_frequency

_FOLD_WORDS = {
    "time": "by time block",
    "station": "by station",
    "shuffled": "shuffled (optimistic)",
}

# Far above any trained value, and low enough that running a network cannot overflow
_MAX_WEIGHT = {"mlp": 1e8, "cnn": 1e4}


@dataclass(frozen=True)
class WindowPredictions:
    """The class and novelty of each window.

    `classes` (n,) index the model's names, and `probabilities` are (classes, n). A window is
    `novel` where its `novelty` is over 1.
    """

    classes: Integers
    probabilities: Floats
    novelty: Floats
    novel: Mask


@dataclass(frozen=True)
class Validation(Scores):
    """The scores of cross-validation. `folds_by` is the setting that made its folds."""

    folds_by: str

    @property
    def kind(self) -> str:
        """The kind of folds, in words."""
        return _FOLD_WORDS[self.folds_by]


@dataclass(frozen=True)
class Fingerprint:
    """A trained model of seismic noise. `band` is the highest frequency that it uses, in Hz."""

    names: tuple[str, ...]
    band: float
    settings: FingerprintSettings
    network: Network
    novelty_model: NoveltyModel
    validation: Validation
    spectra: Spectra

    @property
    def lowest_frequency(self) -> float:
        """The bottom of the band that the network hears, in Hz."""
        return HIGH_PASS if self.settings.high_pass else 0

    def covers(self, rate: float) -> bool:
        """Return whether a record sampled at `rate` Hz has the whole band."""
        return highest_usable_frequency(rate) >= self.band

    def classify(self, samples: Floats, rate: float, feedback: Feedback) -> WindowPredictions:
        """Classify windows (n, 2400) at 100 Hz, from a record that was sampled at `rate` Hz."""
        if not self.covers(rate):
            raise InputError(
                f"A record sampled at {rate:g} Hz lacks part of the model's band, which reaches "
                f"{self.band:g} Hz. Use records of {self.band / USABLE:g} Hz or more, or train "
                "again with a highest frequency (highest_frequency) of "
                f"{highest_usable_frequency(rate):g} Hz."
            )
        check_windows(samples)
        probabilities, novelty = np.empty((len(self.names), len(samples))), np.empty(len(samples))
        for rows in window_batches(len(samples)):
            feedback.advance(rows.start / len(samples))
            waves = band_limit(samples[rows], self.band)
            probabilities[:, rows] = self.network.probabilities(waves)
            novelty[rows] = self.novelty_model.novelty(band_levels(spectral_densities(waves)))
        return WindowPredictions(probabilities.argmax(axis=0), probabilities, novelty, novelty > 1)


def train_fingerprint(
    examples: LabelledWindows, settings: FingerprintSettings, threads: int, feedback: Feedback
) -> Fingerprint:
    """Train and cross-validate a fingerprint.

    A network is trained for each fold to score it, and one on all windows to keep. Each has a
    thread of its own, so `threads` (0 for every core) cannot change the result.
    """
    examples.check()
    band = common_band(examples.rates, settings.highest_frequency)
    folds = make_folds(examples, settings)
    if settings.network == "cnn":
        import_extra("torch")
    feedback.note(f"Listening up to {band:g} Hz, which every record has, and ignoring loudness.")
    classes, sources = examples.classes, examples.sources
    everything = Fold(np.ones(len(classes), bool), np.zeros(len(classes), bool))
    epochs = settings.epochs

    def fit(number: int) -> tuple[Network, Integers]:
        fold = [everything, *folds][number]
        rng = np.random.default_rng([settings.seed, number])
        effect = site_effect(levels[fold.seen], classes[fold.seen], sources[fold.seen])
        training = TrainingSet(waves[fold.seen], classes[fold.seen], effect)
        if settings.network == "cnn":
            network = train_cnn(training, epochs, rng, feedback)
        elif shared is None:
            count = copies_needed(len(training.classes), epochs)
            copies = augmented_features(training, count, rng, feedback)
            network = train_mlp(training, copies, epochs, rng, feedback)
        else:
            network = train_mlp(training, shared[:, fold.seen], epochs, rng, feedback)
        return network, _predict_classes(network, waves[fold.held], feedback)

    def unfiltered_copies(rows: slice) -> Floats:
        rng = np.random.default_rng([settings.seed, len(folds) + 1, rows.start])
        training = TrainingSet(waves[rows], classes[rows], 0)
        return augmented_features(training, copies_needed(len(classes), epochs), rng, feedback)

    with workers(threads, ["scipy.fft", "sklearn.neural_network"]) as pool:
        parts = pool.map(
            lambda rows: band_limit(examples.samples[rows], band),
            window_batches(len(classes)),
            feedback.stage(0, 0.02),
        )
        densities = np.concatenate(pool.map(spectral_densities, parts, feedback.stage(0.02, 0.04)))
        waves = np.concatenate(parts)
        parts.clear()
        levels = band_levels(densities)
        novelty_model = fit_novelty(levels, examples, feedback)
        # A filter's strength is measured on a fold's own stations, so only unfiltered copies can
        # be shared: each of those owes nothing to any other window.
        shared = None
        if settings.network == "mlp" and not site_effect(levels, classes, sources):
            shared = np.hstack(
                pool.map(unfiltered_copies, window_batches(len(classes)), feedback.stage(0.04, 0.1))
            )
        (network, _), *tested = pool.map(fit, range(len(folds) + 1), feedback.stage(0.1, 1))
    pairs = [(classes[fold.held], given) for fold, (_, given) in zip(folds, tested, strict=True)]
    validation = Validation(confusion_matrices(pairs, len(examples.names)), settings.folds_by)
    spectra = Spectra.by_class(densities, classes)
    return Fingerprint(
        tuple(examples.names), band, settings, network, novelty_model, validation, spectra
    )


def _predict_classes(network: Network, waves: Floats, feedback: Feedback) -> Integers:
    classes = np.empty(len(waves), np.intp)
    for rows in window_batches(len(waves)):
        feedback.check()
        classes[rows] = network.probabilities(waves[rows]).argmax(axis=0)
    return classes


def write_fingerprint(model: Fingerprint, path: Path) -> None:
    """Save a fingerprint as JSON."""
    layers = [{"weights": layer.weights, "biases": layer.biases} for layer in model.network.layers]
    validation, spectra = model.validation, model.spectra
    content = {
        "names": model.names,
        "band": model.band,
        "settings": asdict(model.settings),
        "network": {"kind": model.network.kind, "layers": layers},
        "familiar": {
            "centres": model.novelty_model.centres,
            "whiteners": model.novelty_model.whiteners,
        },
        "validation": {"confusions": validation.confusions, "folds_by": validation.folds_by},
        "spectra": {"frequencies": spectra.frequencies, "quartiles": spectra.quartiles},
    }
    write_document(FINGERPRINT_FORMAT, content, path)


def read_fingerprint(path: Path) -> Fingerprint:
    """Read a saved fingerprint. Raise `ModelError` if it is damaged, or of another kind."""
    return read_document(path, FINGERPRINT_FORMAT, _parse_model)


def _parse_model(document: dict[str, Any]) -> Fingerprint:
    names = tuple(
        require_text(name, "names") for name in require_list(document, "names", MAX_NOISE_CLASSES)
    )
    require(len(set(names)) == len(names) > 1, "names")
    band = float(require_array(document, "band", (), LOWEST_BAND, HIGHEST_BAND))
    require((2 * band).is_integer(), "band")
    require(isinstance(document["settings"], dict), "settings")
    settings = FingerprintSettings.from_mapping(document["settings"])
    return Fingerprint(
        names,
        band,
        settings,
        _parse_network(document["network"], settings.network, len(names)),
        _parse_novelty(document["familiar"], len(band_edges(band)) - 1),
        _parse_validation(document["validation"], len(names)),
        _parse_spectra(document["spectra"], len(names), round(band / STEP)),
    )


def _parse_network(entry: dict[str, Any], kind: str, classes: int) -> Network:
    require(entry["kind"] == kind, "kind")
    shapes: list[tuple[int, ...]] = [(UNITS, FEATURES)]
    if kind == "cnn":
        inputs = [1, *(block[0] for block in BLOCKS)]
        shapes = [(filters, inputs[i], kernel) for i, (filters, kernel, _) in enumerate(BLOCKS)]
    shapes.append((classes, shapes[-1][0]))
    stored = require_list(entry, "layers", len(shapes))
    require(len(stored) == len(shapes), "layers")
    limits = -_MAX_WEIGHT[kind], _MAX_WEIGHT[kind]
    layers = (
        NetworkLayer(
            require_array(layer, "weights", shape, *limits),
            require_array(layer, "biases", shape[:1], *limits),
        ).to_float32()
        for layer, shape in zip(stored, shapes, strict=True)
    )
    return Network(kind, tuple(layers))


def _parse_novelty(entry: dict[str, Any], bands: int) -> NoveltyModel:
    centres = require_array(entry, "centres", (None, bands))
    require(len(centres) <= MAX_SOURCES, "centres")
    return NoveltyModel(centres, require_array(entry, "whiteners", (len(centres), bands, bands)))


def _parse_validation(entry: dict[str, Any], classes: int) -> Validation:
    confusions = require_array(entry, "confusions", (None, classes, classes), 0, 1e12)
    require(len(confusions) <= MAX_FOLDS and not (confusions % 1).any(), "confusions")
    require(entry["folds_by"] in FOLDS, "folds_by")
    return Validation(confusions.astype(np.int64), entry["folds_by"])


def _parse_spectra(entry: dict[str, Any], classes: int, steps: int) -> Spectra:
    return Spectra(
        require_array(entry, "frequencies", (steps,), 0, HIGHEST_BAND),
        require_array(entry, "quartiles", (classes, 3, steps), -200, 200),
    )
