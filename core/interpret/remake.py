"""Making a result again from its recorded steps, or from only the first of them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Sample, Source
from ..errors import InputError, SettingError
from ..formats.driver import Driver
from ..methods import METHODS, KMeans
from ..model.classes import former_classes
from ..model.model import Model
from ..model.storage import class_from_json
from ..pipeline.clustering import cluster
from ..pipeline.dataset import Result
from ..pipeline.run import Run
from ..threads import workers
from .group import GroupSettings, group_model
from .rerun import renumbered
from .stored import StoredResult
from .subdivide import SubdivideSettings, subdivide_model


def remake(stored: StoredResult, driver: Driver, run: Run, steps: int | None = None) -> Result:
    """Fit the result's method to its data again, and repeat its merges and splits.

    With `steps`, only so many are taken, the fit being the first: the classes then have the names
    that they had before the next step.
    """
    model, recorded = stored.model, len(stored.steps)
    steps = recorded if steps is None else steps
    if not 1 <= steps <= recorded:
        raise SettingError(f'"{stored.path.name}" has steps 1 to {recorded}, and not {steps}.')
    if model.supervised or model.method not in METHODS:
        raise InputError(
            f'The training data of "{stored.path.name}" are not stored with it. Apply it instead.'
        )
    run.staging.protect([str(stored.path)])
    method = METHODS[model.method].from_mapping(model.settings)
    replay = partial(_replay, stored, steps)
    return cluster(stored.dataset(driver), method, stored.transforms(), run, replay)


def _replay(
    stored: StoredResult, steps: int, model: Model, source: Source, sample: Sample, run: Run
) -> Model:
    old = stored.model
    order = _earlier_order(_fitted(model), _fitted(old))
    if order is None:
        raise InputError(
            f'The fit of "{stored.path.name}" does not repeat: its layers have changed, or its '
            "model was fitted on other data or by another version. Apply it instead."
        )
    model = renumbered(model, order)
    # The classes as they were after each step
    revisions = old.diagnostics.get("revisions", [])
    looks = [
        tuple(class_from_json(entry, len(old.layers)) for entry in revision.get("before", ()))
        for revision in revisions
    ] + [old.classes]
    model = replace(model, classes=looks[0] or model.classes)
    with workers(run.threads, KMeans.modules) as pool:
        for step, classes in zip(stored.steps[1:steps], looks[1:], strict=False):
            if step.tool == "group":
                change = partial(group_model, GroupSettings.from_mapping(step.settings))
            else:
                change = partial(subdivide_model, SubdivideSettings.from_mapping(step.settings))
            model = change(model, sample, pool, run.feedback)
            model = replace(model, classes=classes or model.classes)
    return replace(model, former=former_classes(old.interpretation, model.classes))


def _earlier_order(new: Floats, old: Floats) -> Integers | None:
    """Return which of the new prototypes each old one is, as a re-run may have renumbered them.
    Return None if they are not the same."""
    if new.shape != old.shape:
        return None
    order = np.empty(len(old), np.intp)
    order[np.argsort(old[:, 0], kind="stable")] = np.argsort(new[:, 0], kind="stable")
    same = (
        found for found in (np.arange(len(old)), order) if np.allclose(new[found], old, atol=1e-4)
    )
    return next(same, None)


def _fitted(model: Model) -> Floats:
    """Return the prototypes that the fit found, which no later step changes."""
    return np.asarray((model.domains.model if model.domains else model).prototypes, np.float64)
