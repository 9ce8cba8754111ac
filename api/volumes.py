"""The verbs for 3D grids."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.formats.driver import Layer
from ..core.formats.voxels.base import VoxelSettings
from ..core.methods import Gmm, IWKMeans, KMeans, Som
from ..core.model.model import Model
from ..core.pipeline.dataset import NameSettings, Result
from ..core.validity.choose_k import Choice
from ..core.volumes.opening import VolumeFiles
from ..core.volumes.selection import Bounds, SelectionSettings
from ..core.volumes.source import VolumeDataset
from .options import File, Options
from .verbs import Verbs

Models = File | Sequence[File] | Mapping[str, File]


def kmeans3d(files: Models, **options: Any) -> Result:
    """Sphered K-means on 3D grids.

    `files` is a path, a list of them, or a dict of them by name. `options` are the settings and
    outputs of `lithocluster kmeans3d --help`. Without `output`, the result holds arrays of
    (levels, rows, columns), which start at the top north-west corner of its `mesh`.
    """
    return _VERBS.fit(KMeans, files, options)


def iwkmeans3d(files: Models, **options: Any) -> Result:
    """IW k-means++, called like `kmeans3d`."""
    return _VERBS.fit(IWKMeans, files, options)


def gmm3d(files: Models, **options: Any) -> Result:
    """A Gaussian mixture, called like `kmeans3d`."""
    return _VERBS.fit(Gmm, files, options)


def som3d(files: Models, **options: Any) -> Result:
    """A self-organising map, called like `kmeans3d`."""
    return _VERBS.fit(Som, files, options)


def choosek3d(files: Models, **options: Any) -> Choice:
    """Recommend a number of classes for 3D grids."""
    return _VERBS.choose(files, options)


def apply3d(files: Models, model: Model | File, **options: Any) -> Result:
    """Classify 3D grids with a model, or the path of a saved one."""
    return _VERBS.apply(files, model, options)


def _job(files: Models, options: Options) -> VolumeDataset:
    if isinstance(files, Mapping):
        layers = [Layer(os.fspath(path), str(name)) for name, path in files.items()]
    else:
        paths = [files] if isinstance(files, str | os.PathLike) else files
        layers = [Layer(os.fspath(path)) for path in paths]
    mesh = options.path("mesh")
    return VolumeDataset(
        VolumeFiles(layers, [mesh] if mesh else [], str(options.pop("crs", None) or "")),
        options.driver(),
        options.take(VoxelSettings),
        options.take(SelectionSettings),
        Bounds(options.layer("dem"), options.path("sensitivity"), options.extent()),
        options.take(NameSettings),
    )


_VERBS = Verbs(_job)
