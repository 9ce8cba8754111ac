"""Applying a model to blocks of cells, and to a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..cells import Block, Box, Labels, Sample
from ..features.missing import missing_patterns
from ..feedback import Feedback
from ..prototypes import append_norms, argmin_rows, chunks
from ..threads import one_core
from .characters import confidence, min_by_class
from .classifier import Classifier
from .classifier_labels import classifier_labels
from .measures import CHARACTERS, CONFIDENCE, DISTANCE, MARGIN, NOVELTY, SILHOUETTE, Measure
from .mixture import entropy, margin, probabilities
from .model import Model

# The measures that are taken of a sample, for summaries, reports and warnings
SAMPLE_MEASURES = [m.name for m in (SILHOUETTE, DISTANCE, MARGIN, CONFIDENCE, NOVELTY, CHARACTERS)]
# Features past this would overflow float32 when squared.
_LARGEST = 1e12


# Flattened: the augmented features and the probabilities of a `SpatialPosterior`
_Spatial = tuple[Floats, Floats] | None
_Marginal = Callable[[tuple[bool, ...]], Model]


@dataclass(frozen=True)
class SpatialPosterior:
    """What spatial context has found for the cells of a block.

    `augmented` holds their smoothed features, and `posteriors` is (prototypes, cells). `average`
    averages a measure, in the block's shape, over each cell and those that touch it.
    """

    augmented: Floats
    posteriors: Floats
    average: Callable[[Floats], Floats]


class Labeller:
    """Applies a model to blocks of cells. Any number of threads may share one.

    It gives each cell a class, an opacity, and those of the named `measures` that the model has.
    The opacity shows the model's own measure of `certainty`, unless another is given.
    """

    def __init__(
        self,
        model: Model,
        measures: Collection[str],
        feedback: Feedback,
        certainty: Measure | None = None,
    ) -> None:
        self.model = model
        self.wanted = [measure.name for measure in model.measures if measure.name in measures]
        self._certainty = certainty or model.certainty
        self._needed = [m for m in model.measures if m.name in measures or m is self._certainty]
        self._feedback = feedback
        self.marginal = lru_cache(256)(lambda present: model.marginal(np.array(present)))
        # For a model with domains: the labeller of the statistics around cells
        self.of_domains: Labeller | None = None
        if model.domains:
            inner = replace(model.domains.model, fade=model.fade)
            others = [name for name in self.wanted if name != DISTANCE.name]
            self.of_domains = Labeller(inner, others, feedback, self._certainty)
        # For a model with a classifier: the labeller that measures the distance
        self._of_prototypes: Labeller | None = None
        if model.classifier and DISTANCE.name in measures:
            self._of_prototypes = Labeller(replace(model, classifier=None), measures, feedback)

    def groups(self, values: Floats) -> Iterator[tuple[Model, Integers]]:
        """Yield each group of cells that have the same rows, with the model for those rows."""
        return _pattern_groups(self.model, values, self.marginal)

    def label(
        self, block: Block, floored: Counter[int], posterior: SpatialPosterior | None = None
    ) -> Labels:
        """Label a block's cells, each alone or with the `posterior` from their neighbours.

        `floored` is updated with the count, by row, of cells that a logarithm could not take.
        """
        model, all_present = self.model, bool(block.mask.all())
        if model.classifier:
            return self.label_by_classifier(model.classifier, block, 0, floored)

        def flatten(values: Floats) -> Floats:
            values = values.reshape(len(values), -1)
            return values if all_present else values.compress(block.mask.ravel(), axis=1)

        def unflatten(results: NDArray[Any]) -> NDArray[Any]:
            shape = results.shape[:-1] + block.mask.shape
            if all_present:
                return results.reshape(shape)
            full = np.full(shape, _no_value(results.dtype), results.dtype)
            full[(slice(None),) * (results.ndim - 1) + (block.mask,)] = results
            return full

        values = model.transforms.apply(
            flatten(block.values), lambda: flatten(block.locations()), floored
        )
        spatial = (
            (flatten(posterior.augmented), flatten(posterior.posteriors)) if posterior else None
        )
        if block.gaps:
            flat = self._label_with_gaps(values, spatial)
        else:
            flat = self._label_complete(model, values, spatial)
        results = {name: unflatten(array) for name, array in flat.items()}
        classes, some_unclassified = results["classes"], block.gaps or not all_present
        if self._certainty:
            certainty = results[self._certainty.name]
            if some_unclassified or model.supervised:
                certainty = np.nan_to_num(certainty)
            opacity = model.fade.opacity(posterior.average(certainty) if posterior else certainty)
        else:
            opacity = np.full(classes.shape, 255, np.uint8)
        if some_unclassified:
            opacity *= classes > 0
        return Labels(classes, opacity, {name: results[name] for name in self.wanted})

    def label_by_classifier(
        self, classifier: Classifier, block: Block, halo: int, floored: Counter[int]
    ) -> Labels:
        """Label all but a block's halo with the model's classifier."""
        labels = classifier_labels(self.model, classifier, block, halo, floored, self._feedback)
        measures = dict(labels.measures)
        if self._of_prototypes:
            core = block.part(tuple(slice(halo, side - halo) for side in block.mask.shape))
            measures |= self._of_prototypes.label(core, Counter()).measures
        return replace(labels, measures={name: measures[name] for name in self.wanted})

    def _empty_results(self, count: int) -> dict[str, NDArray[Any]]:
        """Return uninitialised arrays for the classes and the measures of so many cells."""
        model = self.model
        results: dict[str, NDArray[Any]] = {"classes": np.empty(count, model.class_type)}
        for measure in self._needed:
            shape = (len(model.classes), count) if measure.per_class else (count,)
            if measure is CHARACTERS and model.characters:
                results[measure.name] = np.empty(shape, model.characters.code_type)
            else:
                results[measure.name] = np.empty(shape, np.float32)
        return results

    def _label_with_gaps(self, values: Floats, spatial: _Spatial) -> dict[str, NDArray[Any]]:
        results = self._empty_results(values.shape[1])
        for array in results.values():
            array.fill(_no_value(array.dtype))
        for model, cells in self.groups(values):
            part = spatial and (spatial[0][:, cells], spatial[1][:, cells])
            complete = _fill_with_centre(model, values[:, cells])
            for name, array in self._label_complete(model, complete, part).items():
                results[name][..., cells] = array
        return results

    def _label_complete(
        self, model: Model, values: Floats, spatial: _Spatial
    ) -> dict[str, NDArray[Any]]:
        """Label (rows, cells) with no gaps. Every measure is taken in one pass over chunks that
        fit in the processor's cache, which is where the speed comes from."""
        count = values.shape[1]
        results = self._empty_results(count)
        parts = model.silhouette.weights.size if model.silhouette else 0
        # With prototypes in order of class, a tie among classes falls as it does among prototypes.
        in_order = not model.splits and bool((model.class_of[:-1] <= model.class_of[1:]).all())
        for run in chunks(count, max(len(model.all_prototypes), parts, len(values))):
            self._feedback.check()
            out = {name: array[..., run] for name, array in results.items()}
            if spatial:
                augmented, table = spatial[0][:, run], -2 * np.log(spatial[1][:, run].clip(1e-30))
            else:
                augmented = _augmented_features(model, model.transforms.clip_spikes(values[:, run]))
                table = model.costs(augmented)
            if model.characters:
                squared = min_by_class(table, model.class_of, len(model.classes))
                out["confidence"][:] = confidence(squared)
                if "characters" in out:
                    used = int(model.scaling.matrix.any(axis=0).sum())
                    out["characters"][:] = model.characters.codes(squared, used) if used else 1
            if model.characters and in_order and "distance" not in out:
                classes = argmin_rows(squared)
            else:
                winners = model.winners(augmented, table)
                classes = model.all_class_of.take(winners)
            out["classes"][:] = classes
            if model.mixture:
                _fill_probabilities(model.class_costs(augmented, table), classes, out)
            if model.silhouette and "silhouette" in out:
                out["silhouette"][:] = model.silhouette.scores(augmented, classes)
            if "distance" in out:
                if model.transforms.spike_limits or spatial:
                    augmented = _augmented_features(model, values[:, run])
                out["distance"][:] = model.distances(augmented, winners, values[:, run])
        results["classes"] += 1
        return results


def _no_value(dtype: np.dtype[Any]) -> float:
    return np.nan if dtype.kind == "f" else 0


def _fill_probabilities(table: Floats, classes: Integers, out: Mapping[str, NDArray[Any]]) -> None:
    """Fill in the measures that follow from (classes, cells) of −2 log probability."""
    shares = probabilities(table)
    if "margin" in out:
        out["margin"][:] = margin(shares, classes)
    if "probabilities" in out:
        out["probabilities"][:] = shares
    if "entropy" in out:
        out["entropy"][:] = entropy(shares)


def scaled_features(model: Model, values: Floats, marginal: _Marginal | None = None) -> Floats:
    """Return (features, cells) from transformed values with gaps. An empty cell gets zeros."""
    values = model.transforms.clip_spikes(values)
    present = np.isfinite(values)
    features = _augmented_features(
        model, values if present.all() else _fill_with_centre(model, values)
    )[:-2]
    some = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
    marginal = marginal or (lambda rows: model.marginal(np.array(rows)))
    for group_model, which in _pattern_groups(model, values[:, some], marginal):
        cells = some[which]
        features[:, cells] = _augmented_features(
            group_model, _fill_with_centre(model, values[:, cells])
        )[:-2]
    return features


def _pattern_groups(
    model: Model, values: Floats, marginal: _Marginal
) -> Iterator[tuple[Model, Integers]]:
    """Yield the model and the cells for each pattern of missing rows."""
    for present, which in missing_patterns(values):
        if present.any():
            yield model if present.all() else marginal(tuple(present)), which


def _fill_with_centre(model: Model, values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, model.scaling.centre[:, None].astype(values.dtype))


def _augmented_features(model: Model, values: Floats) -> Floats:
    """Scale and augment transformed values, keeping absurd ones finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        augmented = append_norms(model.scaling.apply(values))
        if augmented[-2].max() < _LARGEST**2:
            return augmented
    return append_norms(np.nan_to_num(augmented[:-2], nan=_LARGEST).clip(-_LARGEST, _LARGEST))


@dataclass(frozen=True)
class LabelledSample:
    """Sampled cells in random order, so that any leading part is a sample too.

    `values` is (layers, cells) in field units. `transformed` is (features, cells) after the
    transforms and before scaling, and `features` after both; `names` names their rows. All three
    are NaN where a layer is missing. `classes` counts from 1, and `measures` has those of
    `SAMPLE_MEASURES` that the model gives.
    """

    names: tuple[str, ...]
    values: Floats
    transformed: Floats
    features: Floats
    classes: Integers
    measures: Mapping[str, NDArray[Any]]


class SampleRecorder:
    """Collects the sampled cells' labels from the blocks of a map, where neighbours had a say."""

    # The measures that spatial context changes, and that summaries and reports show
    measures = (SILHOUETTE.name, MARGIN.name, CONFIDENCE.name, NOVELTY.name)

    def __init__(self, sample: Sample) -> None:
        self._cells = sample.cells if sample.rows is None else sample.rows[None]
        self.arrays: dict[str, NDArray[Any]] = {}

    def record(self, box: Box, labels: Labels) -> None:
        """Keep the labels of the sampled cells that lie in a block."""
        starts, stops = np.array([(run.start, run.stop) for run in box]).T[:, :, None]
        inside = np.flatnonzero(((self._cells >= starts) & (self._cells < stops)).all(axis=0))
        for name, values in labels.arrays.items():
            if name == "classes" or name in self.measures:
                kept = self.arrays.setdefault(name, np.zeros(self._cells.shape[1], values.dtype))
                kept[inside] = values[tuple(self._cells[:, inside] - starts)]


@one_core()
def label_sample(
    sample: Sample,
    model: Model,
    feedback: Feedback,
    on_map: Mapping[str, NDArray[Any]] | None = None,
) -> LabelledSample:
    """Label each sampled cell alone. `on_map` holds arrays of a `SampleRecorder`, which prevail."""
    gaps = not np.isfinite(sample.values).all()
    everywhere = np.ones(sample.values.shape[1], bool)
    block = Block(sample.values, everywhere, gaps, lambda: sample.locations, np.nan)
    labels = Labeller(model, SAMPLE_MEASURES, feedback).label(block, Counter())
    labels = Labels.from_arrays({**labels.arrays, **(on_map or {})})
    kept = labels.classes > 0

    def classified(array: NDArray[Any]) -> NDArray[Any]:
        return array if kept.all() else array.compress(kept, axis=-1)

    transforms = model.transforms
    transformed = classified(
        transforms.clip_spikes(transforms.apply(sample.values, block.locations))
    )
    return LabelledSample(
        transforms.row_names(model.layers),
        classified(sample.values),
        transformed,
        model.scaling.apply(transformed),
        classified(labels.classes),
        {name: classified(array) for name, array in labels.measures.items()},
    )
