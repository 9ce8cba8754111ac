"""A fitted model: plain data that turns layer values into classes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, Mask, quantiles
from ..features.missing import marginal
from ..features.scaling import Scaling
from ..features.transforms import Transforms
from ..formats.units import labelled
from ..prototypes import argmin_rows, costs, distance_rows, squared_distances
from .characters import Characters, classes_in
from .classes import Fade, FormerClass, MapClass
from .classifier import Classifier
from .measures import (
    CHARACTERS,
    CONFIDENCE,
    DISTANCE,
    ENTROPY,
    MARGIN,
    NOVELTY,
    PROBABILITIES,
    SILHOUETTE,
    Measure,
)
from .mixture import IMPOSSIBLE, Mixture, squared_mahalanobis
from .neighbourhood import Neighbourhood
from .silhouette import Silhouette
from .spatial import SpatialContext

USUAL_SHARES = (0.5, 0.9, 0.99)
# Of the features' whole variance: uniform classes must not silence the left-out directions.
_LEAST_SCATTER = 1e-4


@dataclass(frozen=True)
class Split:
    """A second choice: cells won by any of `parents` go on to the nearest of these prototypes.

    Prototypes are numbered from 0, the model's first and then those of each split in turn.
    """

    parents: Integers
    prototypes: Floats
    class_of: Integers

    @cached_property
    def _rows(self) -> Floats:
        return distance_rows(self.prototypes)

    def winners(self, augmented: Floats) -> Integers:
        """Return the index of each augmented cell's nearest prototype in this split."""
        return argmin_rows(costs(self._rows, augmented))


@dataclass(frozen=True)
class Domains:
    """Classes of the ground around each cell. The layers of `model` are the statistics of the
    `neighbourhood`, and its prototypes and classes are numbered as the outer model's are."""

    neighbourhood: Neighbourhood
    model: Model


@dataclass(frozen=True)
class Model:
    """A fitted model, which turns layer values into classes.

    `prototypes` is (prototypes, features), and `class_of` gives each one's class, from 0.

    `usual_distances` are those within which the `USUAL_SHARES` of the fitted sample lie.
    `settings` and `diagnostics` record the fit; labelling does not depend on them. `reading` holds
    the settings with which the source was read, for reading the next one alike. `splits` subdivide
    classes; were their prototypes to compete with the rest, they would move the outer boundaries.
    With a `mixture`, the prototypes are the means of its components. With a `context`, cells on a
    grid are classified with their neighbours. With `domains`, those classify the cells of a map,
    and the prototypes serve only for cells seen alone. LVQ's classes have `characters`. A
    `classifier` gives the classes in place of the prototypes, which then serve only the distance.
    `units` has each layer's unit or "", and is empty in a model that records none. `former`
    keeps what the user typed for classes that have since been merged, split or lost in a re-run.
    """

    method: str
    layers: tuple[str, ...]
    transforms: Transforms
    scaling: Scaling
    prototypes: Floats
    class_of: Integers
    classes: tuple[MapClass, ...]
    silhouette: Silhouette | None
    fade: Fade
    usual_distances: Floats
    settings: dict[str, Any]
    diagnostics: dict[str, Any]
    reading: dict[str, Any] = field(default_factory=dict)
    splits: tuple[Split, ...] = ()
    mixture: Mixture | None = None
    context: SpatialContext | None = None
    characters: Characters | None = None
    domains: Domains | None = None
    units: tuple[str, ...] = ()
    former: tuple[FormerClass, ...] = ()
    classifier: Classifier | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The layers' names with their units, such as "Mag (nT)"."""
        return tuple(map(labelled, self.layers, self.units)) or self.layers

    @property
    def interpretation(self) -> tuple[FormerClass, ...]:
        """Its former classes, and then its own that have a typed name or note."""
        own = (FormerClass(self.layers, item) for item in self.classes if item.interpreted)
        return (*self.former, *own)

    def halo(self, axes: int) -> int:
        """Return how many cells away a cell's labels can come from, on a grid with so many axes."""
        if self.classifier and axes:
            return self.classifier.surroundings.reach
        if self.domains and axes == 2:
            return self.domains.neighbourhood.reach
        return self.context.reach(axes) if self.context and axes else 0

    @property
    def class_type(self) -> type[np.unsignedinteger[Any]]:
        """The smallest integer type that holds its class numbers."""
        return np.uint8 if len(self.classes) < 256 else np.uint16

    @property
    def revised(self) -> bool:
        """Whether its classes were grouped or subdivided after the fit."""
        return "revisions" in self.diagnostics

    @property
    def supervised(self) -> bool:
        """Whether its classes were learned from labelled samples, and so have the user's names."""
        return bool(self.characters or self.classifier)

    @property
    def on_lattice(self) -> bool:
        """Whether its prototypes are the nodes of a lattice, as a self-organising map's are."""
        return "u_matrix" in self.diagnostics

    @property
    def measures(self) -> tuple[Measure, ...]:
        """The measures that its parts can give."""
        measures = [SILHOUETTE, DISTANCE] if self.silhouette else [DISTANCE]
        if self.mixture:
            measures += [PROBABILITIES, ENTROPY, MARGIN]
        if self.characters:
            measures += [CONFIDENCE, CHARACTERS]
        if self.classifier:
            measures += [PROBABILITIES, CONFIDENCE, NOVELTY]
        return tuple(measures)

    @property
    def certainty(self) -> Measure | None:
        """The measure that the fade shows, or None if the map does not fade."""
        if self.supervised:
            return CONFIDENCE
        if not self.silhouette:
            return None
        # A silhouette would fade the ends of a mixture's long classes. But with the evidence of
        # their neighbours, nearly all cells have the full margin.
        return MARGIN if self.mixture and not (self.context or self.domains) else SILHOUETTE

    @property
    def heading(self) -> str:
        """The name of the class band, which QGIS shows above the legend."""
        if not self.certainty:
            return "Node"
        return "Class (paler is less certain)" if self.fades else "Class"

    @property
    def fades(self) -> bool:
        """Whether its doubtful cells are drawn paler."""
        return bool(self.certainty) and self.fade.min_opacity < 100

    @property
    def fading(self) -> str:
        """The fade exactly, such as "25–100% opaque at silhouette 0–0.5", or "" with no measure."""
        return self.fade.caption(self.certainty.label.lower()) if self.certainty else ""

    @cached_property
    def _rows(self) -> Floats:
        return (self.mixture.rows if self.mixture else distance_rows)(self.prototypes)

    @cached_property
    def all_prototypes(self) -> Floats:
        """The model's own, then those of each split."""
        return np.vstack([self.prototypes, *(split.prototypes for split in self.splits)])

    @cached_property
    def all_class_of(self) -> Integers:
        """The class, counted from 0, of each of `all_prototypes`."""
        return np.concatenate([self.class_of, *(split.class_of for split in self.splits)])

    def class_prototypes(self, index: int) -> Integers:
        """Return which of `all_prototypes` a cell of that class, counted from 0, can end at."""
        reachable = self.all_class_of == index
        for split in self.splits:
            reachable[split.parents] = False
        return np.flatnonzero(reachable)

    def winners(self, augmented: Floats, table: Floats | None = None) -> Integers:
        """Return each augmented cell's index into `all_prototypes`. `table` stands in for its
        `costs`."""
        winners = argmin_rows(self.costs(augmented) if table is None else table)
        first = len(self.prototypes)
        for split in self.splits:
            cells = np.flatnonzero(np.isin(winners, split.parents))
            winners[cells] = first + split.winners(augmented.take(cells, axis=1))
            first += len(split.prototypes)
        return winners

    def costs(self, augmented: Floats) -> Floats:
        """Return (prototypes, cells): what it costs to give each augmented cell to each of
        `prototypes`."""
        return (self.mixture.costs if self.mixture else costs)(self._rows, augmented)

    def class_costs(self, augmented: Floats, table: Floats) -> Floats:
        """Return (classes, cells) from a mixture's `costs`. A group has the sum of its members'
        probabilities, and a subdivided class passes all of its own to the nearest part."""
        if not self.splits and np.array_equal(self.class_of, np.arange(len(self.classes))):
            return table
        cells, first = np.arange(table.shape[1]), len(table)
        ends = np.repeat(np.arange(first)[:, None], len(cells), axis=1)
        for split in self.splits:
            ends = np.where(np.isin(ends, split.parents), first + split.winners(augmented), ends)
            first += len(split.prototypes)
        logs = np.full((len(self.classes), len(cells)), -IMPOSSIBLE, np.float32)
        for classes, row in zip(self.all_class_of[ends], table, strict=True):
            logs[classes, cells] = np.logaddexp(logs[classes, cells], row / -2)
        return -2 * logs

    def distances(self, augmented: Floats, winners: Integers, values: Floats) -> Floats:
        """Return each cell's distance to its prototype, the left-out directions included.

        `values` are the same cells before scaling.
        """
        squares = self._squared_distances(augmented, winners)
        return np.sqrt(squares + self.scaling.left_out_squares(values))

    def _squared_distances(self, augmented: Floats, winners: Integers) -> Floats:
        """In a mixture, the Mahalanobis distance to the cell's component, which subdividing does
        not change."""
        if not self.mixture:
            return squared_distances(self.all_prototypes, augmented[:-2], winners)
        table = squared_mahalanobis(self._rows, augmented)
        if self.splits:
            likeliest = argmin_rows(table + self.mixture.offsets[:, None])
            winners = np.where(winners < len(table), winners, likeliest)
        return np.take_along_axis(table, winners[None], axis=0)[0]

    def with_balanced_distance(self, augmented: Floats, winners: Integers) -> Model:
        """Return the model with each left-out direction scaled to add as much to these cells'
        distances as an average kept one. At full size, its noise would drown other misfits."""
        scaling = self.scaling
        if scaling.left_out is None:
            return self
        whole = scaling.matrix @ scaling.covariance @ scaling.matrix.T
        scatter = max(
            self._squared_distances(augmented, winners).mean(), _LEAST_SCATTER * whole.trace()
        )
        kept = max(np.linalg.matrix_rank(whole, _LEAST_SCATTER * whole.max()), 1)
        left_out = scaling.left_out * np.sqrt(scatter / kept)
        return replace(self, scaling=replace(scaling, left_out=left_out))

    def with_usual_distances(self, augmented: Floats, winners: Integers, values: Floats) -> Model:
        """Return the model with `usual_distances` measured on these cells."""
        usual = quantiles(self.distances(augmented, winners, values), USUAL_SHARES)
        return replace(self, usual_distances=usual)

    def marginal(self, present: Mask) -> Model:
        """Return the model for cells that have only some of the transformed rows."""
        sphered = (self.characters or self.scaling).covariance
        parts = self.transforms.compositions
        matrix, projection = marginal(replace(self.scaling, covariance=sphered), present, parts)
        left_out = self.scaling.left_out
        if left_out is not None:
            left_out = marginal(replace(self.scaling, matrix=left_out), present, parts)[0]
        silhouette = self.silhouette
        if silhouette:
            before, after = (
                np.sum((m @ self.scaling.covariance) * m) for m in (self.scaling.matrix, matrix)
            )
            silhouette = replace(
                silhouette,
                centres=silhouette.centres @ projection.T,
                spreads=silhouette.spreads * after / before,
            )
        # What scaling left out of the features still disturbs the rows that are present.
        unseen = matrix - projection @ self.scaling.matrix
        noise = unseen @ self.scaling.covariance @ unseen.T
        return replace(
            self,
            mixture=self.mixture and self.mixture.project(projection, noise),
            context=self.context and self.context.project(projection, noise),
            scaling=replace(self.scaling, matrix=matrix, left_out=left_out),
            prototypes=self.prototypes @ projection.T,
            silhouette=silhouette,
            splits=tuple(replace(s, prototypes=s.prototypes @ projection.T) for s in self.splits),
        )


def character_name(code: int, model: Model) -> str:
    """Return a combination's name, such as "MORB + OIB" or "none"; empty if unclassified."""
    if not code:
        return ""
    return " + ".join(model.classes[index].character for index in classes_in(code)) or "none"


def character_names(codes: Integers, model: Model) -> NDArray[np.object_]:
    """Return the name of each combination, in the shape of `codes`."""
    distinct, which = np.unique(codes, return_inverse=True)
    names = np.array([character_name(code, model) for code in distinct.tolist()], object)
    return names[which].reshape(codes.shape)


def character_shares(codes: Integers, model: Model) -> list[tuple[str, float]]:
    """Return each combination's name and its share of the classified samples, commonest first."""
    distinct, counts = np.unique(codes[codes > 0], return_counts=True)
    return [
        (character_name(int(distinct[index]), model), float(counts[index] / counts.sum()))
        for index in np.argsort(-counts, kind="stable")
    ]
