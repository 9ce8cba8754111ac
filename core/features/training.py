"""From a sample in field units to the cells that a method is fitted on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Floats
from ..cells import Sample
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..wording import quoted
from .decisions import log_decisions
from .logarithm import logarithm_reason
from .outliers import find_spikes
from .recipe import Instruction, Recipe
from .transforms import KINDS, LOG_RATIOS, Step, Transforms, fit_step, share_of_depth

# If depth explains more of a layer's variance than this, a warning says so.
_MOST_DEPTH_SHARE = 0.5


@dataclass(frozen=True)
class TrainingData:
    """Transformed cells in random order, without spikes. `values` and `neighbours` are
    (rows, cells); `field_values` is the same cells as they were read.

    `names` gives each row's layer, and `weights` what it counts for in a squared distance.
    `circles` pairs the two rows of each angle, and `spare` are the rows that ilr leaves at 0.
    """

    names: tuple[str, ...]
    values: Floats
    neighbours: Floats
    field_values: Floats
    population: int
    weights: Floats
    circles: tuple[tuple[int, int], ...] = ()
    spare: tuple[int, ...] = ()

    def note_constant_layers(self, feedback: Feedback) -> None:
        """Say which layers do not vary. One with a spare row, or an angle, acts in other rows."""
        elsewhere = {*self.spare, *(row for pair in self.circles for row in pair)}
        for row in np.flatnonzero(self.values.min(axis=1) == self.values.max(axis=1)):
            if row not in elsewhere:
                feedback.note(f'"{self.names[row]}" is constant, so it has no influence.')


def fit_transforms(
    sample: Sample, recipe: Recipe, feedback: Feedback
) -> tuple[Transforms, TrainingData]:
    """Fit the transforms that were asked for and the automatic ones, and apply them."""
    logarithms = automatic_logarithms(sample, recipe)
    instructions = [*(Instruction("log", (), (name,)) for name in logarithms), *recipe.instructions]
    _log_recipe(sample, recipe, logarithms, feedback)
    steps: list[Step] = []
    values, neighbours = sample.values.copy(), sample.neighbours.copy()
    for instruction in (instruction for instruction in instructions if instruction.word in KINDS):
        rows = tuple(sample.names.index(name) for name in instruction.layers)
        _check_instruction(instruction, rows, steps, values, sample.locations)
        for group in [rows] if instruction.word in LOG_RATIOS else [(row,) for row in rows]:
            steps.append(
                fit_step(instruction.word, instruction.numbers, group, values, sample.locations)
            )
            values, neighbours = (
                steps[-1].apply(cells, lambda: sample.locations, Counter())
                for cells in (values, neighbours)
            )
    transforms = Transforms(tuple(steps))
    circles = tuple((row, len(sample.names) + i) for i, row in enumerate(transforms.periods))
    names = sample.names + tuple(sample.names[row] for row, _ in circles)

    kept = np.isfinite(values).any(axis=0)
    untouched = recipe.layers_with("none", "angle", "normal")
    for row, name in enumerate(names):
        if recipe.keep_spikes or name in untouched:
            continue
        patches = partial(_read_patch, sample, Transforms(transforms.steps), row)
        spikes = find_spikes(
            values[row], neighbours[row], sample.locations, sample.population, patches
        )
        if spikes:
            limit = (row, spikes.low, spikes.high)
            transforms = replace(transforms, spike_limits=(*transforms.spike_limits, limit))
            kept &= ~spikes.cells
            count = round(sample.population * spikes.cells.mean())
            what = (
                f"spikes in about {count:,} {sample.nouns[0]}s"
                if count > 1
                else "a spike"
                if count
                else "values that stand far out"
            )
            after = " after its transforms" if any(row in step.rows for step in steps) else ""
            feedback.note(
                f'"{name}" has {what}. It is limited to {spikes.low:.6g} … {spikes.high:.6g}'
                f"{after}, except in the distance output."
            )
    if kept.mean() < 0.5:  # with very many layers, most cells can be a spike in one of them
        kept = np.isfinite(values).any(axis=0)
    values = transforms.clip_spikes(values.compress(kept, axis=1))
    if len(sample.locations) == 3:
        _warn_if_depth_dominates(sample.names, values, sample.locations[2, kept], feedback)
    return transforms, TrainingData(
        names,
        values,
        transforms.clip_spikes(neighbours.compress(kept, axis=1)),
        sample.values.compress(kept, axis=1),
        sample.population,
        _weights(recipe, names),
        circles,
        tuple(step.rows[-1] for step in steps if step.kind == "ilr"),
    )


def _read_patch(
    sample: Sample, transforms: Transforms, row: int, index: int, radius: int
) -> tuple[Floats, Floats]:
    block = sample.patch(index, radius)
    values = transforms.apply(block.values.reshape(len(block.values), -1), block.locations)
    return values[row].reshape(block.mask.shape), block.locations().reshape(-1, *block.mask.shape)


def automatic_logarithms(sample: Sample, recipe: Recipe) -> dict[str, str]:
    """Return the reason for each layer that needs a logarithm which the user did not ask for."""
    decided = recipe.layers_with("none", "log", "asinh", "normal", "angle", "detrend", *LOG_RATIOS)
    alone = np.isnan(sample.neighbours).all()
    return {
        name: reason
        for name, values, beside in zip(sample.names, sample.values, sample.neighbours, strict=True)
        if name not in decided
        and (
            reason := logarithm_reason(
                values, None if alone else beside, recipe.units.get(name, "")
            )
        )
    }


def describe_steps(recipe: Recipe, logarithms: Mapping[str, str]) -> dict[str, list[str]]:
    """Return in words the steps of each layer that has any, given the `automatic_logarithms`."""
    steps = {name: [f"in logarithm, as it {reason}"] for name, reason in logarithms.items()}
    for instruction in recipe.instructions:
        for name in instruction.layers if instruction.word not in ("none", "use", "skip") else ():
            steps.setdefault(name, []).append(str(instruction))
    return steps


def _log_recipe(
    sample: Sample, recipe: Recipe, logarithms: Mapping[str, str], feedback: Feedback
) -> None:
    steps = describe_steps(recipe, logarithms)
    log_decisions(sample, recipe.units, steps, recipe.left_out, feedback)
    if logarithms:
        name = next(iter(logarithms))
        feedback.note(f'To do without a logarithm, add a transform such as "{name}: none".')


def _warn_if_depth_dominates(
    names: Sequence[str], values: Floats, depths: Floats, feedback: Feedback
) -> None:
    shares = [share_of_depth(row, depths) for row in values[: len(names)]]
    led = [
        f'{s:.0%} in "{name}"'
        for name, s in zip(names, shares, strict=True)
        if s > _MOST_DEPTH_SHARE
    ]
    if led:
        feedback.warn(
            f"A trend with depth dominates: its share of the variance is {', '.join(led)}. Classes "
            'will tend to be flat layers. To see bodies, turn on "Remove the trend with depth".'
        )


def _check_instruction(
    asked: Instruction, rows: tuple[int, ...], earlier: list[Step], values: Floats, where: Floats
) -> None:
    if asked.word == "depth" and len(where) < 3:
        raise SettingError('The step "depth" is for 3D grids. For a regional trend, use "detrend".')
    if asked.word == "detrend" and len(where) < 2:
        raise SettingError('The step "detrend" is for grids, whose cells have positions.')
    if asked.word in LOG_RATIOS and len(rows) < 2:
        raise SettingError(
            f"{asked.word} needs two or more layers, but has only {quoted(asked.layers)}."
        )
    for name, row in zip(asked.layers, rows, strict=True):
        if any(step.kind == "angle" and row in step.rows for step in earlier):
            raise SettingError(f'"{name}" is an angle, so it cannot take "{asked.word}" as well.')
        if any(step.kind == asked.word and row in step.rows for step in earlier):
            raise SettingError(f'The transforms give "{name}" the step "{asked.word}" twice.')
        if asked.word in ("log", *LOG_RATIOS) and not (values[row] > 0).any():
            raise InputError(
                f'"{name}" has no positive value to take "{asked.word}" of. Use asinh.'
            )


def _weights(recipe: Recipe, names: tuple[str, ...]) -> Floats:
    """Return each row's weight. The layers of a group share one."""
    weights = dict.fromkeys(names, 1.0)
    for instruction in recipe.instructions:
        if instruction.word in ("weight", "group"):
            share = len(instruction.layers) if instruction.word == "group" else 1
            for name in instruction.layers:
                weights[name] *= (*instruction.numbers, 1)[0] / share or 1
    return np.array([weights[name] for name in names])
