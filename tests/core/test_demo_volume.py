"""The demo's volcano: its files, and whether default settings find its bodies."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import lithocluster
from lithocluster.core.demo import generate_volume, write_models
from lithocluster.core.interpret.compare import compare_labels
from lithocluster.core.mesh import cell_at


@pytest.fixture(scope="module")
def volume():
    return generate_volume()


def test_the_seed_changes_the_noise_but_not_the_geology(volume):
    same, other = generate_volume(), generate_volume(1)
    assert np.array_equal(same.models["density"], volume.models["density"], equal_nan=True)
    assert not np.array_equal(other.models["density"], volume.models["density"], equal_nan=True)
    assert (other.truth == volume.truth).all()


def test_air_is_what_lies_above_the_dem(volume):
    grid, mesh = volume.dem_grid, volume.mesh
    column, row = np.linalg.solve(grid.matrix[:2, :2], mesh.plan() - grid.matrix[:2, 2:]).astype(
        int
    )
    above = mesh.centres[0][:, None, None] - volume.dem[row, column].reshape(mesh.shape[1:])
    clear = np.abs(above) > 60  # the DEM's cells are not the mesh's
    assert ((volume.truth == 0) == (above > 0))[clear].all()
    assert all((np.isnan(each) == (volume.truth == 0)).all() for each in volume.models.values())


def test_the_holes_log_the_units_that_they_pass_through(volume):
    _, east, north, up, _, logged = map(np.array, zip(*volume.holes.rows, strict=True))
    columns = volume.mesh.under(np.array([east, north]))
    truth = volume.truth.reshape(len(volume.truth), -1)[cell_at(volume.mesh.levels, up), columns]
    assert set(logged) == set(volume.units)
    assert (np.array(["air", *volume.units])[truth] == logged).mean() > 0.9


@pytest.mark.parametrize("seed", [0, 1])
def test_default_kmeans_leaves_out_air_and_padding_and_recovers_every_body(seed, tmp_path, figure):
    volume = generate_volume(seed)
    mesh, models = write_models(volume, tmp_path)
    classes = lithocluster.kmeans3d(models, mesh=mesh).classes
    core = np.pad(np.ones((38, 40, 48), bool), ((0, 3), (3, 3), (3, 3)))
    rock = (volume.truth > 0) & core
    assert ((classes > 0) == rock).all()
    assert figure(adjusted_rand_score(volume.truth[rock], classes[rock])) > 0.9
    assert compare_labels(classes[rock], volume.truth[rock]).unit_shares.max(axis=0).min() > 0.85
