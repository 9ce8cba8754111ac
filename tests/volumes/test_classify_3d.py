"""Units through a 3D grid, from logged points."""

import numpy as np
import pytest

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.tests.support.holes import collars, intervals, surveys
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


def test_a_long_interval_labels_every_cell_that_it_passes_through(logged):
    run, _, holes = logged
    # Down row 1 and column 1, and east at 45° along row 4. Cells are 100 wide and 50 thick.
    x, y = holes["x"][0], holes["y"][0]
    tops = collars(("down", x, y, 1000), ("slant", x - 50, y - 300, 1000))
    angles = surveys(("down", 0, 0, -90), ("slant", 0, 90, -45))
    logs = intervals(
        *[("down", *ends) for ends in ((0, 350), (350, 500))],
        *[("slant", *(2**0.5 * np.array(ends))) for ends in ((0, 200), (200, 500))],
    ).assign(rock=["a", "b", "b", "a"])
    result = run(lithocluster.desurvey(tops, angles, logs).to_frame())
    down, slant = np.s_[:, 1, 1], np.s_[np.arange(10), 4, 1 + np.arange(10) // 2]
    assert result.classes[down].tolist() == [1] * 7 + [2] * 3
    assert result.classes[slant].tolist() == [2] * 4 + [1] * 6
    assert (result.confidence[down] == 1).all() and (result.confidence[slant] == 1).all()


def test_a_cell_takes_the_unit_of_most_length_and_not_that_of_most_rows(logged):
    run, _, holes = logged
    tops = collars(*((name, holes["x"][at], holes["y"][at], 1000) for at, name in enumerate("AB")))
    edges = [("A", 0, 1), ("A", 1, 2), ("A", 2, 3), ("A", 3, 10), ("B", 0, 99), ("B", 99, 200)]
    logs = intervals(*edges).assign(rock=["dyke"] * 3 + ["granite", "dyke", "granite"])
    assert run(lithocluster.desurvey(tops, None, logs).to_frame()).classes[0, 1, 1] == 2
