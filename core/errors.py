"""Errors whose messages are written for the user: what is wrong, where, and what to do."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .redaction import redact

# Name for pip and for import: oldest version. A test keeps this in step with pyproject.toml.
EXTRAS = {"segyio": "1.9", "obspy": "1.4", "torch": "2.2", "distributed": "2024.8"}
EXTRAS |= {"lasio": "0.31", "h5py": "3.8"}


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


class LithoClusterWarning(UserWarning):
    """A run went on, but its result may not be what was meant."""


def import_extra(name: str) -> Any:
    """Import an extra, or say how to get it."""
    try:
        return import_module(name)
    except (ImportError, OSError) as error:  # the second, if a library of its own fails to load
        raise PackageError(
            f'This needs the Python package {name}: {error}. Add it with "pip install {name}".'
        ) from error


def import_table_package(name: str) -> Any:
    """Import pandas or openpyxl, which only the tools that read or write tables need."""
    try:
        return import_module(name)
    except ImportError as error:
        raise PackageError(
            f'Tables need the Python package {name}. In QGIS, run "Install required packages" '
            f'under LithoCluster in the toolbox; elsewhere, "pip install {name}".'
        ) from error
