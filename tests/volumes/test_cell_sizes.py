"""A whole-mantle model in degrees, against the volumes of spherical shells."""

import netCDF4
import numpy as np
import pytest

import lithocluster
from lithocluster.core.features.recipe import TransformSettings
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.pipeline.run import Run
from lithocluster.core.threads import workers
from lithocluster.core.volumes.opening import VolumeFiles
from lithocluster.core.volumes.source import VolumeDataset

CENTRES = np.arange(-75, 90, 30), np.arange(-165, 180, 30)
NODES = np.arange(-90, 91, 30), np.arange(-180, 181, 30)


def shell(top, base):
    return 4 / 3 * np.pi * ((6371 - top) ** 3 - (6371 - base) ** 3)


def mantle(path, latitudes, longitudes):
    """Levels of 700 km down to 2,800 km. The lower half is the faster."""
    axes = {
        "depth": (np.arange(350, 2800, 700), "km"),
        "latitude": (latitudes, "degrees_north"),
        "longitude": (longitudes, "degrees_east"),
    }
    with netCDF4.Dataset(path, "w") as file:
        for name, (nodes, units) in axes.items():
            file.createDimension(name, len(nodes))
            file.createVariable(name, "f8", (name,))[:] = nodes
            file[name].units = units
        speed = file.createVariable("vs", "f4", tuple(axes))
        speed[:] = np.random.default_rng(0).normal([[[5]], [[5]], [[7]], [[7]]], 0.01, speed.shape)
    return str(path)


@pytest.mark.parametrize("plan", [CENTRES, NODES])
def test_classes_and_bodies_have_the_volumes_of_their_shells(processing, tmp_path, plan):
    output = tmp_path / "classes.tif"
    result = lithocluster.kmeans3d(mantle(tmp_path / "m.nc", *plan), clusters=2, output=output)
    assert sorted(result.legend.volumes) == pytest.approx([shell(1400, 2800), shell(0, 1400)])
    for number, volume in enumerate(result.legend.volumes, 1):
        given = {"INPUT": str(output), "CLASSES": str(number), "TOP": "TEMPORARY_OUTPUT"}
        assert processing.run("lithocluster:body3d", given)["VOLUME"] == pytest.approx(volume)


def test_the_fit_draws_fewer_of_the_deep_cells(tmp_path):
    job = VolumeDataset(
        VolumeFiles([Layer(mantle(tmp_path / "m.nc", *CENTRES))]), load_driver("gdal")
    )
    with job.open(Run()) as survey, workers(1) as pool:
        volume, _ = survey.source(TransformSettings())
        speeds = volume.sample(1000, 0, pool, Feedback()).values
    assert (speeds > 6).mean() == pytest.approx(shell(1400, 2800) / shell(0, 2800), abs=0.002)
