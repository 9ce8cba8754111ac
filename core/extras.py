"""Packages that only some tools need. Each is an extra of the wheel, under its own name."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .errors import PackageError

# Name for pip and for import: oldest version. A test keeps this in step with pyproject.toml.
EXTRAS = {"segyio": "1.9", "obspy": "1.4", "torch": "2.2", "distributed": "2024.8"}


def need(name: str) -> Any:
    """Import an extra, or say how to get it."""
    try:
        return import_module(name)
    except (ImportError, OSError) as error:  # the second, if a library of its own fails to load
        raise PackageError(
            f'This needs the Python package {name}: {error}. Add it with "pip install {name}".'
        ) from error
