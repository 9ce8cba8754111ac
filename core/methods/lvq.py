"""Learning vector quantisation: training on labelled samples, with cross-validation."""

from __future__ import annotations

import math
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Sample
from ..errors import InputError
from ..features.labels import TrainingLabels, draw_balanced, draw_usable, sample_to_fit
from ..features.missing import number_missing_patterns
from ..features.recipe import Recipe
from ..features.training import fit_transforms
from ..feedback import Feedback
from ..model.characters import Characters, min_by_class, misfits
from ..model.classes import Fade, class_colours, undescribed_classes
from ..model.measures import CHARACTERS, CONFIDENCE, DISTANCE
from ..model.model import USUAL_SHARES, Model
from ..prototypes import chunks
from ..settings import setting
from ..threads import Workers
from ..validity.agreement import confusion_scores
from ..wording import quoted
from .base import ACCURACY, Method
from .codebook import FIRST_RATE, Codebook, Metric, fit_metric, mean_present
from .iwkmeans import farthest_seeds, iterate

LVQ_VARIANTS = {
    "lvq1": "LVQ1 (moves the nearest prototype)",
    "olvq1": "OLVQ1 (a learning rate for each prototype)",
    "lvq2.1": "LVQ2.1 (then sharpens the boundaries)",
    "lvq3": "LVQ3 (then sharpens the boundaries, and keeps prototypes in their classes)",
}
LVQ_SCALINGS = {
    "within": "Allow for the spread and correlation within classes",
    "zscore": "Z-score (every layer counts alike)",
}

# A class reaches this share of its samples. Not all, or one mistyped value would let it accept
# anything. See test_a_class_accepts_99_percent_of_new_samples_and_no_stranger.
_REACH = 0.99

# The most samples in an epoch, in a step, and in all the training
_EPOCH_SAMPLES = 2000
_BATCH_SAMPLES = 32
_MOST_SAMPLES = 10_000
# The most numbers in the inverse correlations, of which each pattern of gaps has one
_MOST_PRECISIONS = 10_000_000
# A class gets no more than one prototype for this many distinct samples.
_SAMPLES_PER_PROTOTYPE = 5
# The first learning rate of LVQ1, and that of LVQ2.1 and LVQ3. Both fall evenly to 0.
_RATE = 0.03
_FINE_RATE = 0.01

# A class with fewer held-out samples accepts at least as far as all the classes together do.
_FEW_HELD_OUT = 19

# A class may have fewer samples than there are folds. A filter within a block would not be
# thread-safe.
warnings.filterwarnings("ignore", "The least populated class in y", module="sklearn")


@dataclass(frozen=True, kw_only=True)
class Lvq(Method):
    """Learning vector quantisation: several prototypes for each class of the training labels."""

    name = "lvq"
    title = "Learning vector quantisation"
    measures = (DISTANCE, CONFIDENCE, CHARACTERS)
    figures = (ACCURACY,)
    supervised = True
    axes = (0, 2)
    modules = ("sklearn.model_selection",)

    variant: str = setting(
        "lvq1",
        "Variant",
        "The rule by which prototypes move. Compare them by the cross-validated accuracy.",
        choices=LVQ_VARIANTS,
        advanced=False,
    )
    prototypes: int = setting(
        8,
        "Prototypes per class",
        "More follow a class of complex shape, and need more samples. Small classes get fewer.",
        low=1,
        high=100,
    )
    epochs: int = setting(
        30,
        "Epochs",
        "How many times the training samples are shown. An epoch shows up to 2,000.",
        low=1,
        high=1000,
    )
    scaling: str = setting(
        "within",
        "Scaling",
        "By default, a difference counts for more where samples of one class agree closely.",
        choices=LVQ_SCALINGS,
    )
    folds: int = setting(
        5,
        "Folds for cross-validation",
        "Each fold is held out in turn, to measure accuracy and to set the limits of characters.",
        low=2,
        high=20,
    )
    acceptance: float = setting(
        95.0,
        "Share of its own samples that a class accepts (%)",
        "A sample shows a further character if it fits as well as this share of that class's own.",
        low=50,
        high=100,
    )
    min_opacity: float = setting(
        Fade.min_opacity,
        "Opacity of doubtful samples (%)",
        "How opaque a sample or cell is at confidence 0. 100 turns the fade off.",
        low=0,
        high=100,
    )
    solid_from: float = setting(
        Fade.solid_from,
        "Confidence from which samples are solid",
        "The scale is fixed, so that maps can be compared.",
        low=0.01,
        high=1,
    )

    def fit_model(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: TrainingLabels | None,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        if labels is None:
            raise InputError("LVQ learns from labelled samples, and none were given.")
        return _train(labels, sample, self, recipe, feedback)


def _train(
    labelled: TrainingLabels, sample: Sample, method: Lvq, recipe: Recipe, feedback: Feedback
) -> Model:
    """Fit the transforms and the prototypes, and cross-validate them."""
    labelled = draw_usable(labelled, method.sample_size, method.seed, feedback)
    sample, classes = sample_to_fit(sample, labelled), labelled.classes
    transforms, training = fit_transforms(sample, recipe, feedback)
    values = transforms.clip_spikes(transforms.apply(labelled.values, lambda: labelled.locations))
    feedback.note(f"Training on {len(classes):,} samples of {len(labelled.names)} classes.")
    learned = fit_codebook(values, classes, training.weights, method, feedback)
    metric, book = learned.metric, learned.codebook
    if not metric.factor.any():
        raise InputError("The training samples all have the same values. Choose others that vary.")
    held = hold_out(values, labelled, training.weights, method, feedback)
    scores = validation_scores(held, labelled)
    log_scores(scores, "sample" if labelled.groups is None else labelled.grouping, feedback)
    colours = class_colours(len(labelled.names))
    nearest = learned.squared_distances(values, len(colours), feedback).min(axis=0)
    return Model(
        method=method.name,
        layers=sample.names,
        transforms=transforms,
        scaling=metric.scaling(values),
        prototypes=book.prototypes @ metric.root,
        class_of=book.class_of,
        classes=undescribed_classes(colours, len(sample.names), labelled.names),
        silhouette=None,
        fade=Fade(method.min_opacity, method.solid_from),
        usual_distances=np.quantile(np.sqrt(nearest.clip(0)), USUAL_SHARES),
        settings=asdict(method),
        diagnostics={"validation": scores},
        characters=Characters(
            class_limits(held.misfit, classes, method.acceptance / 100),
            class_limits(held.distance, classes, max(_REACH, method.acceptance / 100)),
            metric.covariance,
        ),
    )


@dataclass(frozen=True)
class FittedCodebook:
    """Trained prototypes, and the metric in which they lie."""

    metric: Metric
    codebook: Codebook

    def squared_distances(self, values: Floats, count: int, feedback: Feedback) -> Floats:
        """Return (classes, samples) of squared distances from (rows, samples) of transformed
        values."""
        samples, book = self.metric.standardise(values), self.codebook
        tables = []
        for run in chunks(len(samples), book.prototypes.size + len(values) ** 2):
            feedback.check()
            precisions, which = self.metric.precisions(np.isfinite(samples[run]))
            table = book.squared_distances(samples[run], _sample_precisions(precisions, which))
            tables.append(min_by_class(table.T, book.class_of, count))
        return np.hstack(tables)


def fit_centroids(values: Floats, classes: Integers, weights: Floats) -> FittedCodebook:
    """Fit the baseline: each class's mean, in z-scores."""
    metric, shown = fit_metric(values, classes, weights, "zscore"), np.unique(classes)
    means = [mean_present(metric.standardise(values[:, classes == index]).T) for index in shown]
    return FittedCodebook(metric, Codebook(np.array(means), shown, np.zeros(len(shown))))


def fit_codebook(
    values: Floats, classes: Integers, weights: Floats, method: Lvq, feedback: Feedback
) -> FittedCodebook:
    """Train prototypes on (rows, samples) of transformed values in random order.

    Every class is shown equally often, so that a small one is not pushed aside.
    """
    most = _MOST_SAMPLES
    if not (present := np.isfinite(values.T)).all():
        room = _MOST_PRECISIONS // len(values) ** 2
        if len(number_missing_patterns(present)[0]) > room:
            most = min(most, max(room, 2 * len(np.unique(classes))))
    metric = fit_metric(values, classes, weights, method.scaling)
    chosen = draw_balanced(classes, most)
    samples, classes = metric.standardise(values[:, chosen]), classes[chosen]
    precisions, which = metric.precisions(np.isfinite(samples))
    book = _initial_codebook(samples, classes, metric, method, feedback)
    random = np.random.default_rng(method.seed)
    groups = [np.flatnonzero(classes == index) for index in np.unique(classes)]
    per_class = -(-min(len(classes), _EPOCH_SAMPLES) // len(groups))
    # Kohonen's LVQ2.1 and LVQ3 only refine boundaries, so they follow LVQ1.
    phases = [(method.variant, _RATE)]
    if method.variant in ("lvq2.1", "lvq3"):
        phases = [("lvq1", _RATE), (method.variant, _FINE_RATE)][: len(groups)]
    for variant, first_rate in phases:
        for epoch in range(method.epochs):
            rate = first_rate * (1 - epoch / method.epochs)
            shown = np.concatenate([np.resize(random.permutation(g), per_class) for g in groups])
            for batch in np.array_split(
                random.permutation(shown), -(-len(shown) // _BATCH_SAMPLES)
            ):
                feedback.check()
                squared = book.squared_distances(
                    samples[batch], _sample_precisions(precisions, which[batch])
                )
                book.step(variant, samples[batch], classes[batch], squared, rate)
    return FittedCodebook(metric, book)


def _sample_precisions(precisions: Floats, which: Integers) -> Floats:
    return precisions if len(precisions) == 1 else precisions[which]


def _initial_codebook(
    samples: Floats, classes: Integers, metric: Metric, method: Lvq, feedback: Feedback
) -> Codebook:
    """K-means within each class. For this alone, gaps take their expected values in the class."""
    root, parts, shown = metric.root, [], np.unique(classes)
    for index in shown:
        members = samples[classes == index][:_EPOCH_SAMPLES]
        mean = mean_present(members.T)
        precisions, which = metric.precisions(np.isfinite(members))
        pulls = _sample_precisions(precisions, which) @ np.nan_to_num(members - mean)[:, :, None]
        features = (mean + pulls[:, :, 0] @ metric.correlation) @ root
        parts.append(_class_centres(features, method.prototypes, feedback))
    class_of = shown.repeat([len(part) for part in parts])
    prototypes = np.linalg.solve(root, np.vstack(parts).T).T.copy()
    return Codebook(prototypes, class_of, np.full(len(class_of), FIRST_RATE))


def _class_centres(features: Floats, most: int, feedback: Feedback) -> Floats:
    """Run K-means on (samples, rows) in random order, as IW k-means with equal weights."""
    distinct = np.sort(np.unique(features.round(4), axis=0, return_index=True)[1])
    count = max(1, min(most, len(distinct) // _SAMPLES_PER_PROTOTYPE))
    # Among all the samples, the farthest would be outliers.
    seeds = farthest_seeds(features[distinct[: count * _SAMPLES_PER_PROTOTYPE]].T, count)
    equal = np.full(features.shape[1], 1 / features.shape[1])
    return iterate(features.T, seeds, equal, lambda _: equal, feedback).centres


@dataclass(frozen=True)
class HeldOut:
    """Each sample's results from the fit that did not see it.

    `predicted` is its class by LVQ and `baseline` by the nearest centroid. `distance` is its
    squared distance per value from its true class, and `misfit` its misfit there. Both are infinite
    if that fit lacked the class.
    """

    folds: int
    predicted: Integers
    baseline: Integers
    distance: Floats
    misfit: Floats


def assign_folds(labelled: TrainingLabels, count: int) -> Integers:
    """Return each shuffled sample's fold, from 0, stratified by class and splitting no group.

    There are fewer than `count` folds if the groups or the samples are too few.
    """
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    classes = labelled.classes
    groups = np.arange(len(classes)) if labelled.groups is None else labelled.groups
    group_count = len(np.unique(groups))
    if group_count < 2:
        raise InputError(
            f"All the training samples lie in one {labelled.grouping}, so none can be held out "
            "to test the result. Add samples from elsewhere."
        )
    if np.unique([classes, groups], axis=1).shape[1] == len(np.unique(classes)):
        # Every class lies in one group, so there is nothing to stratify.
        classes = np.zeros_like(classes)
    count = min(count, group_count, int(np.bincount(classes).max()))
    if labelled.groups is None:
        splits = StratifiedKFold(count).split(classes, classes)
    else:
        splits = StratifiedGroupKFold(count).split(classes, classes, groups)
    folds = np.empty(len(classes), np.intp)
    # StratifiedGroupKFold can leave a fold empty.
    for fold, held_out in enumerate(test for _, test in splits if len(test)):
        folds[held_out] = fold
    return folds


def hold_out(
    values: Floats, labelled: TrainingLabels, weights: Floats, method: Lvq, feedback: Feedback
) -> HeldOut:
    """Cross-validate on transformed `values`, fitting scaling and prototypes anew for each fold."""
    classes, count = labelled.classes, len(labelled.names)
    folds = assign_folds(labelled, method.folds)
    held = HeldOut(
        int(folds.max()) + 1, *np.empty((2, len(classes)), np.intp), *np.empty((2, len(classes)))
    )
    for fold in range(held.folds):
        out = folds == fold
        seen, unseen = (values[:, ~out], classes[~out], weights), values[:, out]
        learned = fit_codebook(*seen, method, feedback)
        squared = learned.squared_distances(unseen, count, feedback)
        used = np.isfinite(learned.metric.standardise(unseen)).sum(axis=1)
        held.predicted[out] = squared.argmin(axis=0)
        per_value, true_class = squared / used.clip(1), (classes[out], np.arange(len(used)))
        held.distance[out], held.misfit[out] = per_value[true_class], misfits(per_value)[true_class]
        held.baseline[out] = (
            fit_centroids(*seen).squared_distances(unseen, count, feedback).argmin(axis=0)
        )
        feedback.advance((fold + 1) / held.folds)
    return held


def class_limits(held_out: Floats, classes: Integers, share: float) -> Floats:
    """Return each class's limit: the held-out value that a `share` of new samples keeps within."""

    def limit(distances: Floats) -> float:
        rank = min(math.ceil(share * (len(distances) + 1)), len(distances))
        return float(np.sort(distances)[rank - 1]) if rank else 0.0

    known = np.isfinite(held_out)
    # With nothing held out, a class reaches two standard deviations in each value.
    pooled = limit(held_out[known]) if known.any() else 4.0
    by_class = [held_out[known & (classes == index)] for index in range(classes.max() + 1)]
    limits = [
        max(limit(members), pooled if len(members) < _FEW_HELD_OUT else 0) for members in by_class
    ]
    # Where samples repeat exactly, rounding alone must not reject them.
    return np.maximum(limits, 1e-3)


def validation_scores(held: HeldOut, labelled: TrainingLabels) -> dict[str, Any]:
    """Return the scores as plain data, as described in docs/reference/formats.md."""
    classes, count = labelled.classes, len(labelled.names)
    tested = np.bincount(classes, np.isfinite(held.distance), count)
    return {
        "folds": held.folds,
        "kind": "at random within each class"
        if labelled.groups is None
        else f"by {labelled.grouping}",
        "classes": list(labelled.names),
        "samples": np.bincount(classes).tolist(),
        "untested": [name for name, n in zip(labelled.names, tested, strict=True) if not n],
        **confusion_scores(classes, held.predicted, count),
        "baseline": confusion_scores(classes, held.baseline, count),
    }


def log_scores(scores: dict[str, Any], grouping: str, feedback: Feedback) -> None:
    """Log the accuracy and each class's scores, and warn of classes that were not tested."""
    baseline = scores["baseline"]
    feedback.note(
        f"Cross-validated accuracy is {scores['accuracy']:.1%}, in {scores['folds']} folds "
        f"{scores['kind']}; the nearest centroid gets {baseline['accuracy']:.1%}. With every class "
        f"counting alike, they get {scores['balanced_accuracy']:.1%} and "
        f"{baseline['balanced_accuracy']:.1%}."
    )
    names = scores["classes"]
    for index, name in enumerate(names):
        taken = zip(scores["confusion"][index], names, strict=True)
        feedback.table_row(
            f"{name}: precision {scores['precision'][index]:.0%}, recall "
            f"{scores['recall'][index]:.0%}, F1 {scores['f1'][index]:.2f}; classified as "
            + ", ".join(f"{other} {count:,}" for count, other in taken if count)
        )
    if scores["untested"]:
        feedback.warn(
            f"{quoted(scores['untested'])} cannot be tested, and counts as wrong in the accuracy: "
            f"holding out one fold leaves nothing to learn it from. Label another {grouping} of it."
        )
