"""What the estimators share: from scikit-learn's rows and parameters to a core model, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from ..api.model import Model, as_model
from ..core.arrays import Floats, Integers
from ..core.cells import Box, Labels, Sample, draw_sample
from ..core.errors import InputError, LithoClusterError
from ..core.features.labels import TrainingLabels
from ..core.features.recipe import Recipe, TransformSettings, read_recipe
from ..core.features.usable import EMPTY, unusable_layers
from ..core.feedback import SILENT, Feedback
from ..core.formats.nodata import HUGE
from ..core.methods import Method
from ..core.model import model as core
from ..core.model.characters import min_by_class
from ..core.model.predict import Labeller, scaled_features
from ..core.names import unique_names
from ..core.pipeline.blocks import BlockTask, label_blocks
from ..core.prototypes import chunks
from ..core.tables.source import RowSettings, TableSource
from ..core.threads import ThreadSettings, Workers, workers

try:
    from sklearn.utils import Tags, TransformerTags
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "lithocluster.estimators needs scikit-learn 1.6 or later. "
        'Upgrade it with "pip install --upgrade scikit-learn".'
    ) from error

RandomState = int | np.random.RandomState | None

# The core's seeds are below this.
_SEEDS = 2**31
# For `validate_data`. Infinity is refused.
_VALUE_CHECKS: dict[str, Any] = {
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": "allow-nan",
}


class EstimatorError(LithoClusterError, ValueError):
    """A parameter or the data cannot be used. scikit-learn expects that to be a `ValueError`."""


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except LithoClusterError as error:
        raise EstimatorError(str(error)) from error


class PrototypeEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An estimator whose fitted state is a `Model`.

    Its parameters have the names of the `_method`'s settings, unless `_settings` maps them.
    """

    _method: ClassVar[type[Method]]

    min_values: int
    threads: int
    random_state: RandomState

    model_: Model
    notes_: tuple[str, ...]

    def transform(self, X: ArrayLike) -> Floats:
        """Return (rows, classes) of float32: the distance to each class's nearest prototype.

        Distances are measured after the transforms and the scaling, over the values that a row
        has. They are NaN for a row that has too few.
        """
        return self._distances(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _n_features_out(self) -> int:
        return len(self.model_.classes)

    def _settings(self) -> dict[str, Any]:
        """Return the parameters under the names of the core's settings."""
        seed, generator = self.random_state, check_random_state(self.random_state)
        if not isinstance(seed, int | np.integer):
            seed = int(generator.randint(_SEEDS - 1))
        return self.get_params() | {"seed": int(seed) % _SEEDS}

    def _validate_training(self, X: ArrayLike, y: object = "no_validation") -> Any:
        """Record the columns of `X`, and return it as an array, in a pair with `y` if given."""
        # A fit that fails must not leave the last model under the new columns' names.
        if hasattr(self, "model_"):
            del self.model_
        return validate_data(self, X, y, ensure_min_samples=2, **_VALUE_CHECKS)

    def _fit(
        self,
        rows: Floats,
        read_labels: Callable[[TableSource, Feedback], TrainingLabels] | None = None,
    ) -> tuple[TableSource, Integers]:
        """Fit `model_` to validated rows. Return them as a source, and their classes from 0."""
        notes: list[str] = []
        feedback = Feedback().keeping(notes)
        with _as_value_errors():
            settings = self._settings()
            method = self._make_method(settings)
            transforms = TransformSettings.from_mapping(settings)
            threads = ThreadSettings.from_mapping(settings).threads
            source, recipe = self._training_source(rows, transforms, feedback)
            sample = draw_sample(source, method, threads, feedback)
            labels = read_labels(source, feedback) if read_labels else None
            with workers(threads, method.modules) as pool:
                model = method.fit_model(sample, recipe, labels, pool, feedback)
                model = self._revise(model, sample, pool, feedback)
            classes = np.empty(len(rows), np.intp)

            def keep(place: Box, labels: Labels) -> None:
                classes[place] = labels.classes

            legend, _ = label_blocks(source, sample, model, (), keep, threads, feedback)
        model = replace(
            model,
            classes=legend.classes,
            settings=model.settings | asdict(transforms),
            reading={"min_values": source.least, "unit": ""},
        )
        self.model_ = as_model(model)
        self.notes_ = tuple(notes)
        return source, classes - 1

    def _make_method(self, settings: dict[str, Any]) -> Method:
        return self._method.for_data(0, settings)

    def _revise(
        self, model: core.Model, sample: Sample, pool: Workers, feedback: Feedback
    ) -> core.Model:
        """Return the model with any change to its classes that follows the method's own fit."""
        return model

    def _training_source(
        self, rows: Floats, transforms: TransformSettings, feedback: Feedback
    ) -> tuple[TableSource, Recipe]:
        """Choose the columns to use, which are those that are neither skipped nor empty."""
        count = rows.shape[1]
        given = getattr(self, "feature_names_in_", [f"x{column}" for column in range(count)])
        names = unique_names([[name] for name in given], range(count))[0]
        recipe = read_recipe(transforms, names)
        values = dict(zip(names, _as_layers(rows, list(range(count))), strict=True))
        faults = {
            name: EMPTY if np.isnan(values[name]).all() else ""
            for name in recipe.layers_to_use(names)
        }
        if all(faults.values()):
            raise InputError("Every value of X is missing, in the columns that are to be used.")
        recipe = recipe.without(unusable_layers(names, faults, (), feedback))
        kept = [name for name in names if name not in recipe.left_out]
        self._columns = [names.index(name) for name in kept]
        least = RowSettings(min_values=self.min_values).least(len(kept))
        source = TableSource(tuple(kept), np.stack([values[name] for name in kept]), least)
        return source, recipe

    def _read(self, X: ArrayLike) -> TableSource:
        """Return new rows as a source of the fitted model's layers."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **_VALUE_CHECKS)
        return TableSource(self.model_.layers, _as_layers(rows, self._columns), self._least_values)

    @property
    def _least_values(self) -> int:
        """The fewest values with which a new row is classified."""
        return self.model_.reading["min_values"]

    def _classify(self, source: TableSource) -> Integers:
        """Return each row's index into the model's classes, or −1."""
        classify = BlockTask(self.model_, 0, ()).function(source, source.read, SILENT)
        with workers(self.threads) as pool:
            blocks = pool.map(classify, source.places(), SILENT)
        return np.concatenate([block.labels.classes for block in blocks]).astype(np.intp) - 1

    def _distances(self, X: ArrayLike) -> Floats:
        """Return what `transform` does, but always as an array, whatever `set_output` says."""
        return np.vstack(self._map_distances(self._read(X), np.transpose))

    def _map_distances(
        self, source: TableSource, reduce: Callable[[Floats], NDArray[Any]]
    ) -> list[NDArray[Any]]:
        """Return `reduce` of (classes, rows) of distances, for each run of rows in turn."""
        model = self.model_
        labeller, count = Labeller(model, (), SILENT), len(model.classes)

        def measure(run: slice) -> NDArray[Any]:
            block = source.read((run,))
            values = model.transforms.apply(block.values, block.locations)
            features = scaled_features(model, values, labeller.marginal)
            table = np.full((count, len(block.mask)), np.nan, np.float32)
            for marginal, cells in labeller.groups(values):
                distances = cdist(marginal.prototypes, features[:, cells].T)
                table[:, cells] = min_by_class(distances, model.class_of, count)
            table[:, ~block.mask] = np.nan
            return reduce(table)

        with workers(self.threads) as pool:
            runs = list(chunks(len(source.used), len(model.prototypes)))
            return pool.map(measure, runs, SILENT)

    def _by_column(self, table: Floats, unused: float = np.nan) -> Floats:
        """Spread (..., layers of the model) over the columns of X."""
        whole = np.full((*table.shape[:-1], self.n_features_in_), unused, np.float64)
        whole[..., self._columns] = table
        return whole


def _as_layers(rows: Floats, columns: list[int]) -> Floats:
    """Return a copy of those columns as (layers, rows), with NaN for the huge values of fills."""
    layers = np.empty((len(columns), len(rows)), rows.dtype)
    for layer, column in zip(layers, columns, strict=True):
        layer[:] = rows[:, column]
        layer[np.abs(layer) >= HUGE] = np.nan
    return layers
