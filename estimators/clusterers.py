"""The estimators that find classes without labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils import check_scalar

from ..core import methods
from ..core.arrays import Floats, Integers
from ..core.cells import Sample
from ..core.features.scaling import fit_scaling
from ..core.features.training import TrainingData
from ..core.feedback import Feedback
from ..core.interpret.group import GroupSettings, group_model
from ..core.interpret.revision import record_revision
from ..core.methods.base import Clustering, Fit, scaling_setting
from ..core.model.classes import class_colours, undescribed_classes
from ..core.model.model import Model
from ..core.tables.source import TableSource
from ..core.threads import Workers
from .base import PrototypeEstimator, RandomState
from .field_units import centres_in_field_units, prototypes_in_field_units

ClustererT = TypeVar("ClustererT", bound="Clusterer")


class Clusterer(ClusterMixin, PrototypeEstimator):
    """An estimator that gives each row the cluster of its nearest prototype."""

    labels_: Integers
    cluster_centers_: Floats
    inertia_: float
    n_clusters_: int

    def fit(self: ClustererT, X: ArrayLike, y: object = None) -> ClustererT:
        """Fit to a sample of the rows of `X`, label them all, and return the estimator.

        `y` is ignored.
        """
        source, self.labels_ = self._fit(self._validate_training(X))
        self.n_clusters_ = len(self.model_.classes)
        self.cluster_centers_ = self._by_column(centres_in_field_units(self.model_))
        self.inertia_ = self._inertia(source)
        return self

    def predict(self, X: ArrayLike) -> Integers:
        """Return each row's cluster from 0, or −1 if the row has too few values."""
        return self._classify(self._read(X))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return minus the inertia of `X`. `y` is ignored.

        It rises with the number of clusters, and depends on the scaling. To choose among those,
        give a search another scorer.
        """
        return -self._inertia(self._read(X))

    def _inertia(self, source: TableSource) -> float:
        def total(distances: Floats) -> Floats:
            return np.nansum(np.square(distances.min(axis=0), dtype=np.float64))

        return float(sum(self._map_distances(source, total)))


@dataclass(frozen=True, kw_only=True)
class _OneCluster(Clustering):
    """K-means with one cluster, the mean. It makes no map, but an elbow plot starts from it."""

    name = methods.KMeans.name
    title = methods.KMeans.title

    scaling: str = scaling_setting()

    def fit(self, training: TrainingData, workers: Workers, feedback: Feedback) -> Fit:
        scaling = fit_scaling(training, self.scaling, feedback)
        mean = scaling.apply(training.values).mean(axis=1, dtype=np.float64)
        return Fit(scaling, mean[None], class_colours(1))


class _KClusters(Clusterer):
    """A clusterer that is told how many clusters to find, and tries several starts."""

    n_clusters: int
    n_init: int

    def _make_method(self, settings: dict[str, Any]) -> methods.Method:
        check_scalar(self.n_init, "n_init", Integral, min_val=1)
        settings = settings | {"replicates": self.n_init}
        if self.n_clusters == 1:
            return _OneCluster.from_mapping({"scaling": "zscore"} | settings)
        return super()._make_method(settings | {"clusters": self.n_clusters})


class SpheredKMeans(_KClusters):
    """K-means on sphered (whitened) columns, so that neither units nor correlation count.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. 0 chooses it.
    scaling : {"sphere-all", "sphere", "zscore", "robust", "none"}, default="sphere-all"
        "sphere-all" is plain whitening. "sphere", which the tools use, damps weak directions
        that may be noise: try it on a small table, or one with many correlated columns. The others
        only rescale each column.
    n_init : int, default=20
        How many starts are tried. The best is kept.
    transforms : str, default=""
        Steps before scaling, such as ``"Res: log; K, Th, U: clr"``. An array's columns are x0, x1
        and so on. Skewed positive columns are taken in logarithm, unless this has ``"*: none"``.
    keep_spikes : bool, default=False
        By default far outliers are limited, so that they do not take a cluster.
    min_values : int, default=0
        A row with fewer values gets the label −1. 0 means a fifth of the columns, and at least two
        where there are three or more.
    sample_size : int, default=50000
        The most rows that are fitted on. All rows are labelled.
    threads : int, default=0
        0 uses every core. The result is the same with any number.
    random_state : int, RandomState or None, default=0
        Seeds the sample and the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 and from low values to high. Maps count from 1.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the units of X, so a geometric mean for a column in logarithm. Parts of a `clr` or `ilr`
        have their medians, and a column that is skipped or empty has NaN.
    inertia_ : float
        The sum over all rows of the squared distance, as in `transform`, to their centre.
    n_clusters_ : int
        The number of clusters that was given or chosen.
    model_ : lithocluster.Model
        The fitted model. ``model_.save(path)`` writes it for QGIS, the command and `apply`.
    notes_ : tuple of str
        The fit's log, which names any logarithm that was taken and any spike that was limited.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if it had any.

    Examples
    --------
    >>> X = [[0.4, 3], [0.6, 5], [0.5, 4], [3.0, 18], [3.2, 20], [3.1, 19]]
    >>> kmeans = SpheredKMeans(2).fit(X)
    >>> kmeans.cluster_centers_.round(1).tolist()
    [[0.5, 4.0], [3.1, 19.0]]
    >>> kmeans.predict([[0.7, 4], [float("nan"), 21]]).tolist()
    [0, 1]
    """

    _method = methods.KMeans

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        scaling: str = "sphere-all",
        n_init: int = methods.KMeans.replicates,
        transforms: str = "",
        keep_spikes: bool = False,
        min_values: int = 0,
        sample_size: int = methods.KMeans.sample_size,
        threads: int = 0,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.n_init = n_init
        self.transforms = transforms
        self.keep_spikes = keep_spikes
        self.min_values = min_values
        self.sample_size = sample_size
        self.threads = threads
        self.random_state = random_state


class IWKMeans(_KClusters):
    """IW k-means++: K-means on z-scores, which learns a weight for each column.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. 0 chooses it.
    variant : {"guarded", "published"}, default="guarded"
        "guarded" shares weight among correlated columns and ignores noise. "published" follows
        the paper, and can give one column all the weight.
    n_init, transforms, keep_spikes, min_values, sample_size, threads, random_state
        As in `SpheredKMeans`.

    Attributes
    ----------
    feature_weights_ : ndarray of shape (n_features,)
        What each column counts for in a squared distance. They sum to 1.
    labels_, cluster_centers_, inertia_, n_clusters_, model_, notes_
        As in `SpheredKMeans`. Each fit's inertia is under its own weights.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> X[200:, :2] += 8
    >>> IWKMeans(2).fit(X).feature_weights_.round(1).tolist()
    [0.5, 0.5, 0.0]
    """

    _method = methods.IWKMeans

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        variant: str = methods.IWKMeans.variant,
        n_init: int = methods.IWKMeans.replicates,
        transforms: str = "",
        keep_spikes: bool = False,
        min_values: int = 0,
        sample_size: int = methods.IWKMeans.sample_size,
        threads: int = 0,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.variant = variant
        self.n_init = n_init
        self.transforms = transforms
        self.keep_spikes = keep_spikes
        self.min_values = min_values
        self.sample_size = sample_size
        self.threads = threads
        self.random_state = random_state

    @property
    def feature_weights_(self) -> Floats:
        """What each column counts for in a squared distance. With one cluster, all count alike."""
        layers, learned = self.model_.layers, self.model_.diagnostics.get("weights")
        weights = np.array([learned[name] if learned else 1 / len(layers) for name in layers])
        return self._by_column(weights, unused=0)


class SOM(Clusterer):
    """A self-organising map on a hexagonal lattice. Its nodes are clusters, or are grouped.

    Parameters
    ----------
    columns, rows : int, default=0
        The size of the lattice. A side of 0 is derived from the data, and both for about 120 nodes.
    n_clusters : int or None, default=None
        With None, each node is a cluster. Otherwise Ward's method groups the nodes into this many,
        and 0 chooses the number.
    scaling : {"sphere", "sphere-all", "zscore", "robust", "none"}, default="sphere"
        As in `SpheredKMeans`.
    trainer : {"batch", "online"}, default="batch"
        "batch" moves all nodes at once, and is much faster.
    epochs : int, default=40
        Passes of the batch trainer, or rounds of 1,000 rows for the online one.
    start : {"plane", "random"}, default="plane"
        Nodes start on the plane of the first two principal components, or at random rows.
    winner_alone : bool, default=False
        Whether the neighbourhood shrinks until a row moves only its own node.
    transforms, keep_spikes, min_values, sample_size, threads, random_state
        As in `SpheredKMeans`.

    Attributes
    ----------
    nodes_ : ndarray of shape (rows, columns, n_features)
        The nodes in the units of X, from the bottom left. Ungrouped labels count them row by row.
    u_matrix_ : ndarray of shape (rows, columns)
        Each node's mean distance to its neighbours.
    labels_, cluster_centers_, inertia_, n_clusters_, model_, notes_
        As in `SpheredKMeans`. A group's centre is its medians, and distances are to nodes.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> X[300:] += 12
    >>> som = SOM(6, 4, n_clusters=2).fit(X)
    >>> som.nodes_.shape, np.bincount(som.labels_).tolist()
    ((4, 6, 3), [300, 100])
    """

    _method = methods.Som

    def __init__(
        self,
        columns: int = 0,
        rows: int = 0,
        *,
        n_clusters: int | None = None,
        scaling: str = methods.Som.scaling,
        trainer: str = methods.Som.trainer,
        epochs: int = methods.Som.epochs,
        start: str = methods.Som.start,
        winner_alone: bool = methods.Som.winner_alone,
        transforms: str = "",
        keep_spikes: bool = False,
        min_values: int = 0,
        sample_size: int = methods.Som.sample_size,
        threads: int = 0,
        random_state: RandomState = 0,
    ) -> None:
        self.columns = columns
        self.rows = rows
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.trainer = trainer
        self.epochs = epochs
        self.start = start
        self.winner_alone = winner_alone
        self.transforms = transforms
        self.keep_spikes = keep_spikes
        self.min_values = min_values
        self.sample_size = sample_size
        self.threads = threads
        self.random_state = random_state

    @property
    def nodes_(self) -> Floats:
        """The nodes in the units of X, as (rows, columns, n_features)."""
        nodes = self._by_column(prototypes_in_field_units(self.model_))
        return nodes.reshape(*self.u_matrix_.shape, -1)

    @property
    def u_matrix_(self) -> Floats:
        """Each node's mean distance to its neighbours, as (rows, columns)."""
        diagnostics = self.model_.diagnostics
        return np.reshape(diagnostics["u_matrix"], (diagnostics["rows"], diagnostics["columns"]))

    def _revise(self, model: Model, sample: Sample, pool: Workers, feedback: Feedback) -> Model:
        if self.n_clusters is None:
            return model
        if self.n_clusters == 1:
            classes = undescribed_classes(class_colours(1), len(model.layers))
            model = replace(model, class_of=np.zeros_like(model.class_of), classes=classes)
            return record_revision(model, tool="group")
        return group_model(GroupSettings(clusters=self.n_clusters), model, sample, pool, feedback)
