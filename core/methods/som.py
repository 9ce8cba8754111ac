"""The self-organising map (Bernardinetti and Bruno, 2019, Eq. 5–8), on a hexagonal lattice."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError, SettingError
from ..features.scaling import Scaling, fit_scaling
from ..features.training import TrainingData
from ..feedback import Feedback
from ..limits import MAX_SOM_SIDE
from ..prototypes import (
    append_norms,
    argmin_rows,
    chunks,
    costs,
    distance_rows,
    group_sums,
    nearest,
    squared_distances,
)
from ..settings import setting
from ..threads import Workers
from .base import Clustering, DomainPlan, Fit, scaling_setting
from .centres import distinct_cells
from .context import ContextSettings, spatial_scale_setting, spatial_setting
from .domains import DomainCells

TRAINERS = {"batch": "Batch", "online": "Online (MiniSom)"}
STARTS = {"plane": "On the principal plane", "random": "At random"}

# Width of the Gaussian neighbourhood at the end of training, in node spacings.
_FINAL_WIDTH = 0.85
# With `winner_alone`, the shares of training between which the neighbourhood closes
_CLOSING = (0.5, 0.8)
# A width at which the Gaussian is exactly 0 at every node but the winner
_WINNER_WIDTH = 0.02
# Cells for each node in all but the last epochs of the batch trainer
_CELLS_PER_NODE = 100
# Distances that a thread computes at a time
_PIECE_WORK = 2**19
# Cells in an epoch of the online trainer
_ONLINE_STEPS = 1000
_ONLINE_RATE = 0.05  # the paper's

DEFAULT_NODES = 120
# The sphered cloud is round, so a longer lattice would only fold.
_LONGEST_RATIO = 2.0


@dataclass(frozen=True)
class Lattice:
    """A planar hexagonal lattice.

    Nodes are numbered along each row, from the bottom left. Neighbours are 1 apart.
    """

    columns: int
    rows: int

    @classmethod
    def sized(cls, columns: int, rows: int, variances: Floats) -> Lattice:
        """Fill in a side given as 0, so that columns / rows is the ratio of the first two
        principal variances (Eq. 8)."""
        first, second = np.append(variances, 0)[:2]
        ratio = _LONGEST_RATIO if first >= _LONGEST_RATIO * second else first / second

        def side(length: float) -> int:
            return int(np.clip(round(length), 2, MAX_SOM_SIDE))

        rows = rows or side(columns / ratio if columns else np.sqrt(DEFAULT_NODES / ratio))
        return cls(columns or side(min(rows * ratio, rows * _LONGEST_RATIO)), rows)

    @cached_property
    def positions(self) -> Floats:
        """(nodes, 2) of x and y. The top row and every second one below lie half a step left,
        as in MiniSom."""
        row, column = np.divmod(np.arange(self.columns * self.rows), self.columns)
        return np.column_stack([column - 0.5 * ((self.rows - row) % 2), row * np.sqrt(3) / 2])

    def adjacent(self, first: Integers, second: Integers) -> Mask:
        """Return whether each pair of nodes are neighbours."""
        squared = np.square(self.positions[first] - self.positions[second]).sum(axis=-1)
        return (squared > 0.5) & (squared < 1.5)

    def smoothed(self, values: Floats, width: float) -> Floats:
        """Return (nodes, n) summed over each node's Gaussian neighbourhood.

        The Gaussian is applied along rows and then across them, which avoids a nodes² table.
        """
        x, y = self.positions.T.reshape(2, self.rows, self.columns)
        table = values.reshape(self.rows, self.columns, -1)
        result = np.zeros_like(table)

        def gaussian(to: Floats, of: Floats) -> Floats:
            return np.exp(-np.square(to[:, None] - of) / (2 * width**2))

        parities = [slice(start, None, 2) for start in range(min(2, self.rows))]
        for to in parities:
            for of in parities:
                along = gaussian(x[to][0], x[of][0]) @ table[of]
                result[to] += np.tensordot(gaussian(y[to, 0], y[of, 0]), along, 1)
        return result.reshape(values.shape)

    def u_matrix(self, prototypes: Floats) -> Floats:
        """Return each node's mean distance, in feature space, to its neighbours on the lattice."""
        nodes = np.arange(len(prototypes))
        steps = {1, self.columns - 1, self.columns, self.columns + 1}
        total, count = np.zeros((2, len(nodes)))
        for step in sorted(steps):
            first = nodes[: max(len(nodes) - step, 0)]
            first = first[self.adjacent(first, first + step)]
            distance = np.linalg.norm(prototypes[first] - prototypes[first + step], axis=1)
            for end in (first, first + step):
                total[end] += distance
                count[end] += 1
        return total / count

    def colours(self, u_matrix: Floats) -> Integers:
        """Return (nodes, 3): red from x, green from y and blue from the U-matrix, each over
        0–255."""
        channels = np.column_stack([self.positions, u_matrix])
        channels -= channels.min(axis=0)
        return np.rint(255 * channels / channels.max(axis=0).clip(1e-12)).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class Som(Clustering):
    """A self-organising map, each of whose nodes is a class."""

    name = "som"
    title = "Self-organising map"

    columns: int = setting(
        0,
        "Columns of nodes (0 derives it)",
        f"With both sides at 0 the map has about {DEFAULT_NODES} nodes, shaped by the ratio of "
        "the first two principal variances.",
        low=0,
        high=MAX_SOM_SIDE,
        advanced=False,
    )
    rows: int = setting(
        0,
        "Rows of nodes (0 derives it)",
        "With only one side at 0, it follows from the other by the same ratio.",
        low=0,
        high=MAX_SOM_SIDE,
        advanced=False,
    )
    spatial: float = spatial_setting(axes=(2,))
    spatial_scale: float = spatial_scale_setting()
    scaling: str = scaling_setting()
    trainer: str = setting(
        "batch",
        "Trainer",
        "Batch moves all nodes at once and is much faster. Online presents one cell at a time.",
        choices=TRAINERS,
    )
    epochs: int = setting(
        40,
        "Training epochs",
        f"Passes of the batch trainer, or rounds of {_ONLINE_STEPS:,} cells for the online one.",
        low=1,
        high=10_000,
    )
    start: str = setting(
        "plane",
        "Start of the nodes",
        "The principal plane gives like colours on every run. From a random start, each seed turns "
        "or mirrors the map and its colours.",
        choices=STARTS,
    )
    winner_alone: bool = setting(
        False,
        "Shrink the neighbourhood to the winner alone",
        "In the last fifth of training a cell moves only its own node. Nodes fit the cells more "
        "closely, and the map is less smooth.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns == self.rows == 1:
            raise SettingError("One node makes no map. Ask for more columns or rows.")

    @property
    def context(self) -> ContextSettings:
        return ContextSettings(self.spatial, self.spatial_scale, sharp=False)

    def plan_domains(
        self, training: TrainingData, cells: DomainCells, workers: Workers, feedback: Feedback
    ) -> DomainPlan:
        return DomainPlan(replace(self, scaling="none"), training.weights, self.scaling)

    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        scaling = fit_scaling(training, self.scaling, feedback)
        augmented = append_norms(scaling.apply(training.values))
        if distinct_cells(augmented, 2) < 2:
            raise InputError("Every valid cell has the same values, so there is nothing to map.")
        variances, directions = _principal_directions(scaling, self.scaling != "none")
        lattice = Lattice.sized(self.columns, self.rows, variances)
        train = self._train_batch if self.trainer == "batch" else self._train_online
        if self.start == "random":
            start = _random_cells(lattice, augmented, self.seed)
        else:
            start = _principal_plane(lattice, directions[:2])
        prototypes, curve = train(augmented, lattice, start, workers, feedback.stage(0, 0.9))

        ranked = workers.map(
            lambda piece: _two_nearest(prototypes, piece),
            _split_cells(augmented, len(prototypes)),
            feedback.stage(0.9, 1),
        )
        first, second = np.hstack(ranked)
        quantisation = _quantisation_error(prototypes, augmented, first)
        topographic = 1 - float(lattice.adjacent(first, second).mean())
        feedback.note(
            f"{lattice.columns} × {lattice.rows} nodes: quantisation error {quantisation:.3f}, "
            f"topographic error {topographic:.3f}."
        )
        u_matrix = lattice.u_matrix(prototypes)
        diagnostics = {
            "columns": lattice.columns,
            "rows": lattice.rows,
            "quantisation_error": quantisation,
            "topographic_error": topographic,
            "training_curve": curve,
            "u_matrix": u_matrix.tolist(),
            "hits": np.bincount(first, minlength=len(prototypes)).tolist(),
        }
        return Fit(scaling, prototypes, lattice.colours(u_matrix), diagnostics=diagnostics)

    def _narrowed(self, width: float, done: float) -> float:
        """Return the neighbourhood's width once the share `done` of the training has passed."""
        if not self.winner_alone:
            return width
        return max(width * float(np.interp(done, _CLOSING, (1, 0))), _WINNER_WIDTH)

    def _train_batch(
        self,
        augmented: Floats,
        lattice: Lattice,
        nodes: Floats,
        workers: Workers,
        feedback: Feedback,
    ) -> tuple[Floats, list[float]]:
        """Move each node to the mean of the cells won by its neighbourhood, which shrinks."""
        widths = np.geomspace(_FINAL_WIDTH, _neighbourhood_width(lattice, 1 / 4), self.epochs)[::-1]
        curve = []
        for epoch, width in enumerate(widths):
            # A few cells per node order the map; only the last epochs need them all.
            last = epoch >= self.epochs - 3
            cells = augmented if last else augmented[:, : _CELLS_PER_NODE * len(nodes)]
            stage = feedback.stage(epoch / self.epochs, (epoch + 1) / self.epochs)
            winners = _best_matching_nodes(nodes, cells, workers, stage)
            curve.append(_quantisation_error(nodes, cells, winners))
            # The last augmented row is all ones, so its total counts the cells.
            reach = self._narrowed(width, (epoch + 1) / self.epochs)
            sums = lattice.smoothed(group_sums(cells, winners, len(nodes)), reach)
            reached = sums[:, -1:] > 1e-9
            nodes = np.divide(sums[:, :-2], sums[:, -1:], out=nodes.copy(), where=reached)
        return nodes, curve

    def _train_online(
        self,
        augmented: Floats,
        lattice: Lattice,
        nodes: Floats,
        workers: Workers,
        feedback: Feedback,
    ) -> tuple[Floats, list[float]]:
        """Eq. 7 through MiniSom, whose own `train` can be neither watched nor cancelled."""
        from minisom import MiniSom

        som = MiniSom(
            lattice.columns,
            lattice.rows,
            nodes.shape[1],
            # On the plane the map starts ordered. Any wider, and noisy single steps would turn it.
            sigma=_neighbourhood_width(lattice, 1 / 10 if self.start == "plane" else 1 / 2),
            learning_rate=_ONLINE_RATE,
            decay_function="linear_decay_to_zero",
            sigma_decay_function="inverse_decay_to_one",
            topology="hexagonal",
        )
        by_row = som.get_weights().transpose(1, 0, 2)  # a view of MiniSom's own array
        by_row[:] = nodes.reshape(by_row.shape)
        steps = self.epochs * _ONLINE_STEPS
        # MiniSom's own widths end at 1. This reads the `step` of the loop below.
        gaussian, step = som.neighborhood, 0
        som.neighborhood = lambda node, width: gaussian(node, self._narrowed(width, step / steps))
        probes = augmented[:, :2000]
        curve = []
        for step in range(steps):
            if step % _ONLINE_STEPS == 0:
                nodes = by_row.reshape(nodes.shape)
                curve.append(_quantisation_error(nodes, probes, nearest(nodes, probes)))
            if step % 100 == 0:
                feedback.advance(step / steps)
            cell = augmented[:-2, step % augmented.shape[1]]
            som.update(cell, som.winner(cell), step, steps)
        return by_row.reshape(nodes.shape), curve


def _neighbourhood_width(lattice: Lattice, share: float) -> float:
    return max(share * max(lattice.columns, lattice.rows), 1.0)


def _principal_directions(scaling: Scaling, standardise: bool) -> tuple[Floats, Floats]:
    """Return the principal components' variances, and a deviation of each in features, as rows."""
    variances, axes = scaling.principal_axes(standardise)
    spread = np.sqrt(np.diag(scaling.covariance))[:, None] if standardise else 1
    return variances, (scaling.matrix @ (spread * axes * np.sqrt(variances))).T


def _principal_plane(lattice: Lattice, directions: Floats) -> Floats:
    """Nodes laid over the first two principal components, which fixes the map's orientation."""
    offsets = lattice.positions - lattice.positions.mean(axis=0)
    offsets /= offsets.std(axis=0).clip(1e-12)
    if lattice.rows > lattice.columns:
        offsets = offsets[:, ::-1]
    return offsets[:, : len(directions)] @ directions


def _random_cells(lattice: Lattice, augmented: Floats, seed: int) -> Floats:
    """Nodes at the features of cells drawn at random, so that they lie where the data do."""
    nodes, cells = len(lattice.positions), augmented.shape[1]
    drawn = np.random.default_rng(seed).choice(cells, nodes, replace=nodes > cells)
    return augmented[:-2, drawn].T.astype(np.float64)


def _split_cells(augmented: Floats, nodes: int) -> list[Floats]:
    step = max(_PIECE_WORK // nodes, 1)
    return [augmented[:, start : start + step] for start in range(0, augmented.shape[1], step)]


def _best_matching_nodes(
    nodes: Floats, augmented: Floats, workers: Workers, feedback: Feedback
) -> Integers:
    pieces = _split_cells(augmented, len(nodes))
    return np.concatenate(workers.map(lambda piece: nearest(nodes, piece), pieces, feedback))


def _two_nearest(nodes: Floats, augmented: Floats) -> Integers:
    rows = distance_rows(nodes)
    pairs = []
    for run in chunks(augmented.shape[1], len(nodes)):
        table = costs(rows, augmented[:, run])
        first = argmin_rows(table)
        table[first, np.arange(len(first))] = np.inf
        pairs.append([first, argmin_rows(table)])
    return np.hstack(pairs)


def _quantisation_error(nodes: Floats, augmented: Floats, winners: Integers) -> float:
    return float(np.sqrt(squared_distances(nodes, augmented[:-2], winners)).mean())
