"""Units through a 3D grid, from logged points."""

import numpy as np
import pytest

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.tests.support.models3d import bodies, logged_holes, write_project


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """A function that classifies noisy models, their true units from 1, and a table of holes."""
    density, resistivity, truth = bodies()
    density += np.random.default_rng(1).normal(0, 0.1, truth.shape)
    folder = tmp_path_factory.mktemp("holes")
    files, mesh = write_project(folder, {"density": density, "resistivity": resistivity})
    holes = logged_holes(truth, lithocluster.kmeans3d(files, mesh=mesh, clusters=2).mesh)

    def run(training, verb=lithocluster.classify3d, **options):
        field = ["rock"] if verb is lithocluster.classify3d else []
        return verb(files, training, *field, mesh=mesh, **options)

    return run, truth + 1, holes


def test_holes_are_honoured_held_out_whole_and_saved(logged, tmp_path, log):
    run, truth, holes = logged
    holes = holes | {"rock": ["unit 2", *holes["rock"][1:]]}
    result = run(holes, model=tmp_path / "m.json", feedback=log.feedback)
    assert np.mean(result.classes == truth) > 0.98
    assert (truth[0, 1, 1], result.classes[0, 1, 1], result.confidence[0, 1, 1]) == (1, 3, 1)
    assert log.mentions("among the outcrops", 'by "hole"')
    again = run(tmp_path / "m.json", lithocluster.apply3d)
    np.testing.assert_array_equal(again.probabilities, result.probabilities)


def test_depths_and_the_z_of_points_give_the_same_cells_as_elevations(logged):
    run, _, holes = logged
    expected = run(holes).probabilities
    by_depth = {name: cells for name, cells in holes.items() if name != "z"}
    by_depth["down"] = 1000 - holes["z"]
    np.testing.assert_array_equal(run(by_depth, depth_field="down").probabilities, expected)
    points = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [x, y, z]},
            "properties": {"hole": hole, "rock": rock},
        }
        for hole, x, y, z, rock in zip(*holes.values(), strict=True)
    ]
    np.testing.assert_array_equal(run(points).probabilities, expected)


def test_a_cell_takes_the_commonest_unit_of_its_points(logged):
    run, _, holes = logged
    more = {name: [*cells, cells[0], cells[0]] for name, cells in holes.items()}
    more["rock"][-2:] = ["unit 1", "unit 1"]
    assert run(more).classes[0, 1, 1] == 2


def test_points_that_miss_the_model_or_have_no_place_are_refused(logged):
    run, _, holes = logged
    with pytest.raises(InputError, match="levels run from 1,000 to 500"):
        run(holes | {"z": holes["z"] - 2000})
    with pytest.raises(InputError, match="fields called x and y"):
        run({"rock": holes["rock"]})
