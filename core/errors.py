"""Errors whose messages are written for the user: what is wrong, where, and what to do."""

from .redaction import redact


class LithoClusterError(Exception):
    """The root of every error that LithoCluster raises on purpose. Any address that the message
    quotes loses its secrets."""

    def __init__(self, message: str = "") -> None:
        super().__init__(redact(message))


class SettingError(LithoClusterError):
    """A parameter has a value that cannot be used."""


class InputError(LithoClusterError):
    """The layers cannot be read, or cannot be clustered as they are."""


class ModelError(LithoClusterError):
    """A saved model is damaged, too new, or does not match the layers."""


class OutputError(LithoClusterError):
    """A result cannot be written."""


class PackageError(LithoClusterError):
    """A Python package is missing, or could not be installed."""


class ClusterError(LithoClusterError):
    """A Dask scheduler or its workers cannot do the work."""


class Cancelled(LithoClusterError):
    """The user stopped the run."""

    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was written.")
