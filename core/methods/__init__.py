"""One module per method. A method turns a sample into a model."""

from .base import Method
from .classify.method import Classify
from .gmm import Gmm
from .iwkmeans import IWKMeans
from .kmeans import KMeans
from .lvq import Lvq
from .som import Som

# Every method by its name, in the order in which the interfaces list them
METHODS: dict[str, type[Method]] = {
    method.name: method for method in (KMeans, IWKMeans, Gmm, Som, Classify, Lvq)
}

__all__ = ["METHODS", "Classify", "Gmm", "IWKMeans", "KMeans", "Lvq", "Method", "Som"]
