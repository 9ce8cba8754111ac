"""Learning a model from labelled samples, and learning it again quickly when they change."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...arrays import Floats
from ...cells import Block, Sample
from ...errors import InputError
from ...features.labels import TrainingLabels
from ...features.outcrops import Outcrops
from ...features.recipe import Recipe
from ...features.scaling import fit_scaling
from ...feedback import Feedback
from ...model.classes import Fade, class_colours, undescribed_classes
from ...model.classifier import Area, Calibration, Classifier
from ...model.classifier_labels import MeasuredCells, measure_block
from ...model.model import Model
from ...prototypes import append_norms, group_sums
from ...threads import Workers
from ..base import prepare_training
from .accuracy import Trial, log_importance, log_validation, validation
from .folds import block_folds, calibrate, group_folds, hold_out, shuffled_errors, tune
from .kriging import Sites, Tuning, fit_scores, position_reach
from .sites import StatisticsReader, complete, fit_surroundings, thin_outcrops

# Every cell is compared with each landmark, so they set the speed of a map.
_GRID_LANDMARKS, _TABLE_LANDMARKS = 192, 400
# A grid of more cells takes the fewest of these that cost no more than this much accuracy.
_MANY_CELLS, _FEWER_LANDMARKS, _SLIGHT_LOSS = 4_000_000, (48, 96), 0.005
# The cells by which a model recognises its own area, and those that set its usual distances
_MARKS, _USUAL_CELLS = 300, 10_000
# Before any tuning, as for the first strokes on an empty map
_FIRST_CALIBRATION = Calibration(near=6.0, far=3.0, guess=0.3, familiar=0.5)


class Learner:
    """Fits classifiers to one source, whose `sample` sets the transforms and the statistics.

    `scale` is the width of the wider neighbourhood in map units, or 0. Without `use_position`,
    the models go by the layers alone.
    """

    def __init__(
        self,
        sample: Sample,
        recipe: Recipe,
        scale: float,
        use_position: bool,
        seed: int,
        feedback: Feedback,
    ) -> None:
        self._sample, self._seed = sample, seed
        self._use_position = use_position and sample.axes > 0
        self._transforms, self._training = prepare_training(sample, recipe, feedback)
        self._surroundings = fit_surroundings(sample, self._training, scale)
        self._reader = StatisticsReader(sample, self._transforms, self._surroundings)
        self._scaling = fit_scaling(self._training, "zscore", feedback)
        self._tuning, self._calibration = Tuning(), _FIRST_CALIBRATION
        self._most_landmarks = _GRID_LANDMARKS if sample.axes else _TABLE_LANDMARKS
        self._landmarks = self._most_landmarks

    def fit(self, labelled: TrainingLabels, workers: Workers, feedback: Feedback) -> Model:
        """Tune, test and calibrate a classifier. `labelled` is as `draw_usable` leaves it."""
        labelled = self._thinned(labelled)
        sites, covariance = self._sites(labelled, workers, feedback.stage(0, 0.2))
        feedback.note(f"Training on {len(sites.classes):,} samples of {sites.count} classes.")
        self._landmarks = self._enough_landmarks(self._as_fitted(sites), workers, feedback.quiet())
        sites = replace(sites, landmarks=self._landmarks)
        self._tuning = tune(self._as_fitted(sites), workers, feedback.stage(0.2, 0.7))
        trials = self._trials(sites, labelled, workers, feedback.stage(0.7, 0.95))
        # A table's rows at random flatter the model, if they come in groups.
        honest = trials if self._sample.axes else trials[:1]
        self._calibration = calibrate(self._as_fitted(sites), [trial.held for trial in honest])
        shown = [trial for trial in trials if trial.where]
        scores = validation(sites, shown, labelled.names, self._sample.axes > 0)
        scores["quartered"] = list(labelled.quartered)
        importance = self._importance(sites, trials[0], workers, feedback.stage(0.95, 1))
        log_validation(scores, feedback)
        log_importance(importance, self._sample.nouns[1], feedback)
        diagnostics = {"validation": scores, "importance": importance}
        return self._model(labelled, sites, covariance, diagnostics)

    def refit(self, labelled: TrainingLabels, workers: Workers, feedback: Feedback) -> Model:
        """Fit other samples with the tuning and the calibration of the last `fit`, untested.

        Only cells that are new are read.
        """
        labelled = self._thinned(labelled)
        return self._model(labelled, *self._sites(labelled, workers, feedback), {})

    @property
    def halo(self) -> int:
        """The margin of cells that `measure` needs."""
        return self._surroundings.reach

    def measure(self, block: Block) -> MeasuredCells:
        """Return what all of its models see of the cells inside a block's halo."""
        return measure_block(self._transforms, self._surroundings, block, self.halo, Counter())

    @property
    def statistic_count(self) -> int:
        """How many statistics a cell has."""
        return len(self._surroundings.rings)

    def _thinned(self, labelled: TrainingLabels) -> TrainingLabels:
        if isinstance(labelled, Outcrops):
            return thin_outcrops(labelled, self._surroundings, self._seed)
        return labelled

    def _transformed(self, values: Floats, locations: Floats) -> Floats:
        return self._transforms.clip_spikes(self._transforms.apply(values, lambda: locations))

    def _sites(
        self, labelled: TrainingLabels, workers: Workers, feedback: Feedback
    ) -> tuple[Sites, Floats]:
        """Return the sites, and the covariance of their statistics."""
        count = len(labelled.classes)
        groups = np.arange(count) if labelled.groups is None else labelled.groups
        weights: Floats = np.ones(count)
        if isinstance(labelled, Outcrops):
            statistics = self._reader.read(labelled.cells, workers, feedback)
            _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            weights = sizes[which] ** -0.5
        else:
            values = self._transformed(labelled.values, labelled.locations)
            statistics = self._surroundings.alone(values)
        statistics, covariance = complete(statistics)
        if not (self._use_position or np.ptp(statistics, axis=1).any()):
            raise InputError("The training samples all have the same values. Choose others.")
        sites = Sites(
            statistics,
            labelled.classes,
            labelled.locations,
            groups,
            weights,
            len(labelled.names),
            rings=self._surroundings.rings,
            layer_weights=np.resize(self._training.weights, len(statistics)),
            landmarks=self._landmarks,
        )
        return sites, covariance

    def _as_fitted(self, sites: Sites) -> Sites:
        return sites if self._use_position else replace(sites, locations=sites.locations[:0])

    def _enough_landmarks(self, sites: Sites, workers: Workers, feedback: Feedback) -> int:
        if not self._sample.axes or self._sample.population <= _MANY_CELLS:
            return self._most_landmarks

        def accuracy(landmarks: int) -> float:
            trial, folds = replace(sites, landmarks=landmarks), group_folds(sites.groups)
            scores = hold_out(trial, folds, Tuning(), workers, feedback).scores
            return float(np.mean(scores.argmax(axis=0) == sites.classes))

        least = accuracy(self._most_landmarks) - _SLIGHT_LOSS
        fewer = (n for n in _FEWER_LANDMARKS if n >= 4 * sites.count and accuracy(n) >= least)
        return next(fewer, self._most_landmarks)

    def _trials(
        self, sites: Sites, labelled: TrainingLabels, workers: Workers, feedback: Feedback
    ) -> list[Trial]:
        """Hold the sites out in each way. One with no `where` serves only the calibration."""
        by_group, noun = group_folds(sites.groups), labelled.grouping
        if len(np.unique(by_group)) < 2:
            raise InputError(
                f"All the training samples lie in one {noun}, so none can be held out to test the "
                "result. Add samples from elsewhere."
            )
        if self._sample.axes:
            ways = [("among the outcrops", f"by {noun}", by_group)]
            quarters = block_folds(sites.locations, 2)
            if quarters.any():
                ways.append(("far from the outcrops", "by quarter of their area", quarters))
                ways.append(("", "", block_folds(sites.locations, 4) % 7))
        elif labelled.groups is None:
            ways = [("on new rows", "at random", by_group)]
        else:
            ways = [(f"on a new {noun}", f"by {noun}", by_group)]
            if len(np.unique(sites.groups)) < len(by_group) / 2:
                rows = group_folds(np.arange(len(by_group)))
                ways.append(("among the training rows", "at random", rows))
        fitted, trials = self._as_fitted(sites), []
        for done, (where, kind, folds) in enumerate(ways):
            stage = feedback.stage(done / len(ways), (done + 1) / len(ways))
            trials.append(Trial(where, kind, hold_out(fitted, folds, self._tuning, workers, stage)))
        return trials

    def _importance(
        self, sites: Sites, trial: Trial, workers: Workers, feedback: Feedback
    ) -> dict[str, float]:
        """Return each layer's share of the error that shuffling the layers adds."""
        layers = self._sample.names
        layer_of = np.resize(
            [layers.index(name) for name in self._training.names], len(sites.rings)
        )
        errors = shuffled_errors(sites, trial.held, layer_of, workers, feedback)
        return dict(zip(layers, (errors / (errors.sum() or 1)).round(4).tolist(), strict=True))

    def _model(
        self,
        labelled: TrainingLabels,
        sites: Sites,
        covariance: Floats,
        diagnostics: dict[str, Any],
    ) -> Model:
        fitted, tuning, sample = self._as_fitted(sites), self._tuning, self._sample
        likeness, position = fit_scores(fitted, tuning, position_reach(fitted, tuning))
        likeness = replace(likeness, scaling=replace(likeness.scaling, covariance=covariance))
        area = None
        if position and isinstance(labelled, Outcrops):
            marks = sample.locations[:, :_MARKS]
            values = self._transformed(sample.values[:, :_MARKS], marks)
            scores = np.nan_to_num(self._surroundings.own_scores(values))
            area = Area(position, labelled.known, marks, scores.astype(np.float64).round(3))

        # The prototypes are the classes' mean values, for the distance and the report.
        values = self._transformed(labelled.values, labelled.locations)
        values = np.where(np.isnan(values), self._scaling.centre[:, None], values)
        sums = group_sums(self._scaling.apply(values), labelled.classes, sites.count)
        model = Model(
            method="classify",
            layers=sample.names,
            transforms=self._transforms,
            scaling=self._scaling,
            prototypes=sums / np.bincount(labelled.classes)[:, None],
            class_of=np.arange(sites.count),
            classes=undescribed_classes(
                class_colours(sites.count), len(sample.names), labelled.names
            ),
            silhouette=None,
            fade=Fade(solid_from=1),
            usual_distances=np.zeros(3),
            settings={},
            diagnostics=diagnostics | {"tuning": asdict(tuning)},
            classifier=Classifier(self._surroundings, likeness, self._calibration, area),
        )
        usual = self._training.values[:, :_USUAL_CELLS]
        augmented = append_norms(self._scaling.apply(usual))
        return model.with_usual_distances(augmented, model.winners(augmented), usual)
