"""LithoCluster's methods as scikit-learn estimators. They need scikit-learn 1.6 or later.

Each takes an array or a DataFrame with a row for each sample, and NaN where a value is missing.

>>> from sklearn.datasets import load_iris
>>> from sklearn.model_selection import cross_val_score
>>> from lithocluster.estimators import LVQ
>>> X, y = load_iris(return_X_y=True)
>>> bool(cross_val_score(LVQ(), X, y, cv=3).mean() > 0.9)
True
"""

from .base import EstimatorError
from .clusterers import SOM, IWKMeans, SpheredKMeans
from .lvq import LVQ

__all__ = ["LVQ", "SOM", "EstimatorError", "IWKMeans", "SpheredKMeans"]
