"""A model applied to blocks of cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Floats, Integers
from .features.gaps import patterns
from .feedback import Feedback
from .lvq.characters import by_class, confidence
from .mixture import entropy, margin, probabilities
from .model import Model
from .prototypes import cheapest, chunks, lift
from .sources.source import Block, Labels

# Features past this would overflow float32 when squared.
_LARGEST = 1e12


@dataclass(frozen=True)
class _Cells:
    """Results in a flat run. `classes` counts from 1, and 0 is none. `probabilities` is
    (classes, cells), with no rows unless it is wanted. LVQ's confidence is its `margin`."""

    classes: Any
    characters: Any
    probabilities: Floats
    silhouette: Floats
    distance: Floats
    margin: Floats
    entropy: Floats


@dataclass(frozen=True)
class Informed:
    """What spatial context has found of every cell in a block: its `lifted` smoothed features and
    its (prototypes, cells) of `beliefs`. `even` evens out a measure in the block's shape."""

    lifted: Floats
    beliefs: Floats
    even: Callable[[Floats], Floats]


_Known = tuple[Floats, Floats] | None
_Marginal = Callable[[tuple[bool, ...]], Model]


class Labeller:
    """Gives classes and opacity, and on request the silhouette and the distance, and a mixture's
    probabilities and entropy. A mixture's margin comes with its silhouette. An LVQ model always
    gives confidence and characters."""

    def __init__(
        self,
        model: Model,
        silhouette: bool,
        distance: bool,
        feedback: Feedback,
        probabilities: bool = False,
        entropy: bool = False,
    ) -> None:
        self._bands = len(model.classes) if probabilities and model.mixture else 0
        self._entropy = entropy and model.mixture is not None
        self.model = model
        self._silhouette = silhouette and model.silhouette is not None
        self._distance = distance
        self._feedback = feedback
        self.marginal = lru_cache(256)(lambda present: model.marginal(np.array(present)))

    def groups(self, values: Floats) -> Iterator[tuple[Model, Integers]]:
        return _groups(self.model, values, self.marginal)

    def label(
        self, block: Block, floored: Counter[int], informed: Informed | None = None
    ) -> Labels:
        """`floored` counts, by row, the cells that a logarithm could not take."""
        model, whole = self.model, bool(block.mask.all())

        def chosen(values: Floats) -> Floats:
            values = values.reshape(len(values), -1)
            return values if whole else values.compress(block.mask.ravel(), axis=1)

        def spread(results: Any, missing: float) -> Any:
            shape = results.shape[:-1] + block.mask.shape
            if whole:
                return results.reshape(shape)
            full = np.full(shape, missing, results.dtype)
            full[(slice(None),) * (results.ndim - 1) + (block.mask,)] = results
            return full

        values = model.transforms.apply(
            chosen(block.values), lambda: chosen(block.locations()), floored
        )
        known = (chosen(informed.lifted), chosen(informed.beliefs)) if informed else None
        cells = (
            self._with_gaps(values, known) if block.gaps else self._complete(model, values, known)
        )
        classes = spread(cells.classes, 0)
        sureness = spread(cells.margin, np.nan) if model.characters else None
        if sureness is not None:
            opacity = model.fade.opacity(np.nan_to_num(sureness))
        elif not model.silhouette:
            opacity = np.full(classes.shape, 255, np.uint8)
        else:
            certainty = spread(cells.margin if model.mixture else cells.silhouette, 0)
            certainty = np.nan_to_num(certainty) if block.gaps else certainty
            opacity = model.fade.opacity(informed.even(certainty) if informed else certainty)
        if block.gaps or not whole:
            opacity *= classes > 0
        return Labels(
            classes,
            opacity,
            spread(cells.silhouette, np.nan) if self._silhouette else None,
            spread(cells.distance, np.nan) if self._distance else None,
            spread(cells.margin, np.nan) if self._silhouette and model.mixture else None,
            spread(cells.probabilities, np.nan) if self._bands else None,
            spread(cells.entropy, np.nan) if self._entropy else None,
            sureness,
            spread(cells.characters, 0) if model.characters else None,
        )

    def _cells(self, blank: Floats) -> _Cells:
        model, count = self.model, blank.shape[1]
        codes = np.zeros(count, model.characters.code_type if model.characters else np.uint8)
        return _Cells(np.zeros(count, model.class_type), codes, blank[4:], *blank[:4])

    def _with_gaps(self, values: Floats, known: _Known) -> _Cells:
        count = values.shape[1]
        blank = np.full((4 + self._bands, count), np.nan, np.float32)
        cells = self._cells(blank)
        for model, which in self.groups(values):
            theirs = known and (known[0][:, which], known[1][:, which])
            found = self._complete(model, _centred_gaps(model, values[:, which]), theirs)
            for name, results in vars(found).items():
                getattr(cells, name)[..., which] = results
        return cells

    def _complete(self, model: Model, values: Floats, known: _Known) -> _Cells:
        count = values.shape[1]
        blank = np.empty((4 + self._bands, count), np.float32)
        cells = self._cells(blank)
        parts = model.silhouette.weights.size if model.silhouette else 0
        # With prototypes in order of class, a tie among classes falls as it does among prototypes.
        in_order = not model.splits and bool((model.class_of[:-1] <= model.class_of[1:]).all())
        for run in chunks(count, max(len(model.all_prototypes), parts, len(values))):
            self._feedback.check()
            if known:
                lifted, table = known[0][:, run], -2 * np.log(known[1][:, run].clip(1e-30))
            else:
                lifted = _lifted(model, model.transforms.tame(values[:, run]))
                table = model.costs(lifted)
            if model.characters:
                squared = by_class(table, model.class_of, len(model.classes))
                used = int(model.scaling.matrix.any(axis=0).sum())
                cells.margin[run] = confidence(squared)
                cells.characters[run] = model.characters.codes(squared, used) if used else 1
            if model.characters and in_order and not self._distance:
                own = cheapest(squared)
            else:
                winners = model.winners(lifted, table)
                own = model.all_class_of.take(winners)
            cells.classes[run] = own
            if model.mixture:
                self._weigh(model.class_costs(lifted, table), own, cells, run)
            if model.silhouette and (self._silhouette or not model.mixture):
                cells.silhouette[run] = model.silhouette.of(lifted, own)
            if self._distance:
                if model.transforms.spike_limits or known:
                    lifted = _lifted(model, values[:, run])
                cells.distance[run] = model.distances(lifted, winners, values[:, run])
        np.add(cells.classes, 1, out=cells.classes)
        return cells

    def _weigh(self, table: Floats, own: Integers, cells: _Cells, run: slice) -> None:
        """Fill in all that follows from (classes, cells) of −2 log probability."""
        shares = probabilities(table)
        cells.margin[run] = margin(shares, own)
        if self._bands:
            cells.probabilities[:, run] = shares
        if self._entropy:
            cells.entropy[run] = entropy(shares)


def features_of(model: Model, values: Floats, marginal: _Marginal | None = None) -> Floats:
    """From transformed values, which may have gaps. A cell with no value at all gets zeros."""
    values = model.transforms.tame(values)
    present = np.isfinite(values)
    features = _lifted(model, values if present.all() else _centred_gaps(model, values))[:-2]
    some = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
    marginal = marginal or (lambda rows: model.marginal(np.array(rows)))
    for each, which in _groups(model, values[:, some], marginal):
        cells = some[which]
        features[:, cells] = _lifted(each, _centred_gaps(model, values[:, cells]))[:-2]
    return features


def _groups(model: Model, values: Floats, marginal: _Marginal) -> Iterator[tuple[Model, Integers]]:
    """The cells that have the same rows, and the model for them."""
    for present, which in patterns(values):
        if present.any():
            yield model if present.all() else marginal(tuple(present)), which


def _centred_gaps(model: Model, values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, model.scaling.centre[:, None].astype(values.dtype))


def _lifted(model: Model, values: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        lifted = lift(model.scaling.apply(values))
        if lifted[-2].max() < _LARGEST**2:
            return lifted
    return lift(np.nan_to_num(lifted[:-2], nan=_LARGEST).clip(-_LARGEST, _LARGEST))
