"""The estimator that learns classes from labelled rows."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from ..core.arrays import Floats
from ..core.feedback import Feedback
from ..core.limits import MAX_LVQ_CLASSES
from ..core.methods import Lvq
from ..core.tables.source import labels_from_rows
from .base import EstimatorError, PrototypeEstimator, RandomState
from .field_units import prototypes_in_field_units


class LVQ(ClassifierMixin, PrototypeEstimator):
    """Learning vector quantisation: a classifier with several prototypes for each class.

    Every class is trained on equally often, whatever its size.

    Parameters
    ----------
    prototypes : int, default=8
        Prototypes for each class. Small classes get fewer.
    variant : {"lvq1", "olvq1", "lvq2.1", "lvq3"}, default="lvq1"
        The rule by which prototypes move.
    scaling : {"within", "zscore"}, default="within"
        "within" allows for the spread and correlation within classes.
    epochs : int, default=30
        How many times the rows are shown. An epoch shows up to 2,000.
    folds : int, default=5
        Folds of the fit's own cross-validation, whose accuracy is in `notes_`.
    min_values : int, default=0
        Rows with fewer values are not trained on, and 0 is as in `SpheredKMeans`. A new row is
        classified from whatever values it has.
    transforms, keep_spikes, sample_size, threads, random_state
        As in `SpheredKMeans`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct labels, sorted.
    prototypes_ : ndarray of shape (n_prototypes, n_features)
        The prototypes, in the units of X.
    prototype_labels_ : ndarray of shape (n_prototypes,)
        The class of each prototype.
    model_, notes_
        As in `SpheredKMeans`.

    Examples
    --------
    >>> X = [[1.1, 90], [1.3, 95], [1.2, 105], [2.9, 240], [3.1, 260], [3.2, 250]]
    >>> lvq = LVQ().fit(X, ["MORB", "MORB", "MORB", "OIB", "OIB", "OIB"])
    >>> lvq.predict([[1.0, 100], [float("nan"), 255]]).tolist()
    ['MORB', 'OIB']
    """

    _method = Lvq

    classes_: NDArray[np.generic]
    prototypes_: Floats
    prototype_labels_: NDArray[np.generic]

    def __init__(
        self,
        prototypes: int = Lvq.prototypes,
        *,
        variant: str = Lvq.variant,
        scaling: str = Lvq.scaling,
        epochs: int = Lvq.epochs,
        folds: int = Lvq.folds,
        transforms: str = "",
        keep_spikes: bool = False,
        min_values: int = 0,
        sample_size: int = Lvq.sample_size,
        threads: int = 0,
        random_state: RandomState = 0,
    ) -> None:
        self.prototypes = prototypes
        self.variant = variant
        self.scaling = scaling
        self.epochs = epochs
        self.folds = folds
        self.transforms = transforms
        self.keep_spikes = keep_spikes
        self.min_values = min_values
        self.sample_size = sample_size
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> LVQ:
        """Learn from the rows of `X` and their classes `y`, and return the estimator.

        A class whose rows all have too few values is left out of `classes_`, with a warning.
        """
        rows, labels = self._validate_training(X, y)
        check_classification_targets(labels)
        distinct, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(distinct) > MAX_LVQ_CLASSES:
            raise EstimatorError(
                f"y has {len(distinct):,} classes, and LVQ takes up to {MAX_LVQ_CLASSES}."
            )
        names = tuple(map(str, distinct))
        self._fit(rows, partial(labels_from_rows, names, codes))
        learned = [names.index(map_class.character) for map_class in self.model_.classes]
        self.classes_ = distinct[learned]
        self._commonest = int(sizes[learned].argmax())
        self.prototypes_ = self._by_column(prototypes_in_field_units(self.model_))
        self.prototype_labels_ = self.classes_[self.model_.class_of]
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """Return each row's class. A row with no values gets the commonest, with a warning."""
        classes = self._classify(self._read(X))
        if empty := np.count_nonzero(classes < 0):
            Feedback().warn(
                f"{empty:,} of {len(classes):,} rows have no values to be classified by, so they "
                f'are given the commonest class, "{self.classes_[self._commonest]}".'
            )
        return self.classes_[np.where(classes < 0, self._commonest, classes)]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return (rows, classes) of minus the distance to each class, or NaN for an empty row.

        With two classes it is one number for each row, which is positive for the second class.
        """
        closeness = -self._distances(X)
        return closeness[:, 1] - closeness[:, 0] if len(self.classes_) == 2 else closeness

    @property
    def _least_values(self) -> int:
        return 1
