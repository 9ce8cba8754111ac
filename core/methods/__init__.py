"""One module per clustering method. A method turns a sample into prototypes."""

from .base import Method
from .gmm import Gmm
from .iwkmeans import IWKMeans
from .kmeans import KMeans
from .som import Som

METHODS: tuple[type[Method], ...] = (KMeans, IWKMeans, Gmm, Som)

__all__ = ["METHODS", "Gmm", "IWKMeans", "KMeans", "Method", "Som"]
