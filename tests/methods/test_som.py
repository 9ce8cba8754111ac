import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from minisom import MiniSom
from scipy.spatial.distance import cdist

import lithocluster
from lithocluster.core.methods.som import Lattice
from lithocluster.tests.support.surveys import DIAMANTINA, cells, features, load, read, real, units


def minisom_positions(columns, rows):
    x, y = MiniSom(columns, rows, 1, topology="hexagonal").get_euclidean_coordinates()
    return np.column_stack([x.T.ravel(), y.T.ravel()])


def som_errors(table, nodes, positions):
    distances = cdist(table, nodes)
    first, second = distances.argsort(axis=1)[:, :2].T
    apart = np.linalg.norm(positions[first] - positions[second], axis=1)
    return distances.min(axis=1).mean(), (apart > 1.01).mean()


def test_both_errors_on_mississippi_are_no_worse_than_minisoms(figure):
    layers = load(real("mississippi"))
    result = lithocluster.som(layers, columns=12, rows=10, spatial=0)
    table = features(result.model, cells(layers, result.classes > 0))
    table = np.random.default_rng(0).permutation(table)
    peer = MiniSom(12, 10, 6, sigma=3, learning_rate=0.5, topology="hexagonal", random_seed=0)
    peer.pca_weights_init(table)
    peer.train(table, 50_000)
    positions = minisom_positions(12, 10)
    theirs = som_errors(table, peer.get_weights().transpose(1, 0, 2).reshape(120, 6), positions)
    ours = som_errors(table, result.model.prototypes, positions)
    assert figure(ours[0], "quantisation") <= figure(theirs[0], "MiniSom's quantisation")
    assert figure(ours[1], "topographic") <= figure(theirs[1], "MiniSom's topographic")


@pytest.mark.parametrize("trainer", ["batch", "online"])
def test_each_trainer_orders_the_map_and_reports_its_true_errors(trainer):
    layers = {"a": np.random.default_rng(0).random((50, 50)), "b": np.indices((50, 50))[0] / 1}
    result = lithocluster.som(
        layers, columns=8, rows=7, trainer=trainer, epochs=15, scaling="sphere-all", spatial=0
    )
    table = features(result.model, cells(layers, result.classes > 0))
    quantisation, topographic = som_errors(table, result.model.prototypes, minisom_positions(8, 7))
    reported = result.model.diagnostics
    assert reported["quantisation_error"] == pytest.approx(quantisation, 1e-3)
    assert reported["topographic_error"] == pytest.approx(topographic, abs=0.002)
    # 56 nodes spread evenly over a square of side √12 would leave 0.18.
    assert quantisation < 0.25
    assert topographic < 0.1
    assert len(reported["training_curve"]) == 15
    assert (result.opacity == 255).all()


@pytest.mark.parametrize(
    ("columns", "rows", "ratio", "expected"),
    [
        (0, 0, 1.19, (12, 10)),  # Bernardinetti and Bruno's three maps
        (0, 5, 1.19, (6, 5)),
        (8, 0, 1.19, (8, 7)),
        (0, 0, 4.05, (16, 8)),
        (3, 20, 1.19, (3, 20)),
    ],
)
def test_the_lattice_follows_the_ratio_of_principal_variances(columns, rows, ratio, expected):
    assert Lattice.sized(columns, rows, np.array([ratio, 1, 0.5])) == Lattice(*expected)


def test_the_ratio_is_taken_before_sphering():
    first, second = np.random.default_rng(0).normal(size=(2, 200, 200))
    # A correlation of 0.25 gives principal variances 1.25 and 0.75.
    result = lithocluster.som({"a": first, "b": 0.25 * first + 0.968 * second}, rows=6)
    assert result.model.diagnostics["columns"] == 10


@given(st.integers(1, 9), st.integers(1, 9), st.floats(0.5, 4))
def test_u_matrix_and_neighbourhood_match_brute_force(columns, rows, width):
    columns += columns * rows == 1
    lattice = Lattice(columns, rows)
    nodes = np.random.default_rng(0).normal(size=(columns * rows, 3))
    apart = cdist(*[minisom_positions(columns, rows)] * 2)
    beside = np.isclose(apart, 1)
    expected = (cdist(nodes, nodes) * beside).sum(axis=1) / beside.sum(axis=1)
    np.testing.assert_allclose(lattice.u_matrix(nodes), expected)
    gaussian = np.exp(-(apart**2) / (2 * width**2))
    np.testing.assert_allclose(lattice.smoothed(nodes, width), gaussian @ nodes, atol=1e-9)


def test_colours_are_position_and_u_matrix_and_the_rgb_raster_shows_them(tmp_path, survey, driver):
    rgb = tmp_path / "rgb.tif"
    result = lithocluster.som(survey, columns=6, rows=5, rgb=rgb, driver=driver)
    channels = np.column_stack([minisom_positions(6, 5), result.model.diagnostics["u_matrix"]])
    expected = 255 * (channels - channels.min(axis=0)) / np.ptp(channels, axis=0)
    colours = np.array([each.colour for each in result.model.classes])
    assert np.abs(colours - expected).max() <= 0.51
    np.testing.assert_array_equal(np.dstack(read(rgb, [1, 2, 3])), colours[result.classes - 1])


@pytest.mark.parametrize("trainer", ["batch", "online"])
def test_another_seed_or_layer_order_neither_mirrors_nor_turns_the_map(trainer):
    def picture(paths, **options):
        result = lithocluster.som(paths, sample_size=5000, **options)
        colours = np.array([each.colour for each in result.model.classes])
        return colours[result.classes[result.classes > 0] - 1].T

    paths = real("diamantina", *DIAMANTINA)
    first, second = picture(paths, trainer=trainer), picture(paths[::-1], seed=2, trainer=trainer)
    (red, red_green), (green_red, green) = np.corrcoef(first[:2], second[:2])[:2, 2:]
    assert min(red, green) > max(0.5, abs(red_green), abs(green_red))


def test_more_than_255_nodes_are_written_in_a_wider_type(tmp_path, survey, driver):
    options = {"columns": 20, "rows": 20, "output": tmp_path / "o.tif", "driver": driver}
    in_context = lithocluster.apply(survey, lithocluster.som(survey, **options).model).classes
    assert in_context.max() > 255
    np.testing.assert_array_equal(read(tmp_path / "o.tif"), in_context)
    result = lithocluster.som(survey, spatial=0, **options)
    table = features(result.model, cells(units()[0], np.ones((60, 90), bool)))
    expected = cdist(table, result.model.prototypes).argmin(axis=1) + 1
    assert expected.max() == 400
    assert (read(tmp_path / "o.tif").ravel() == expected).mean() > 0.999


def test_a_single_layer_is_mapped_in_order():
    values = np.linspace(0, 1, 2000).reshape(40, 50)
    classes = lithocluster.som(values, columns=10, rows=1, spatial=0).classes.ravel()
    assert set(np.diff(classes)) == {0, 1}
    # Context averages each cell with those around it, so the order holds down each column.
    in_context = lithocluster.som(values, columns=10, rows=1).classes
    assert set(np.diff(in_context, axis=0).ravel()) == {0, 1}


def square_map(**settings):
    """A 6 × 5 map of an evenly filled square, and the square's features."""
    layers = dict(zip("ab", np.random.default_rng(0).random((2, 40, 40)), strict=True))
    result = lithocluster.som(
        layers, columns=6, rows=5, epochs=10, scaling="zscore", spatial=0, **settings
    )
    return result.model.prototypes, features(result.model, cells(layers, result.classes > 0))


@pytest.mark.parametrize("trainer", ["batch", "online"])
def test_a_random_start_ends_ordered_and_the_seed_decides_which_way_round(trainer):
    maps = [square_map(trainer=trainer, start="random", seed=seed) for seed in (0, 1, 2, 3, 0)]
    for nodes, table in maps:
        assert som_errors(table, nodes, minisom_positions(6, 5))[1] < 0.1
    assert len({tuple(np.sign(nodes[0])) for nodes, _ in maps}) > 1
    assert np.array_equal(maps[0][0], maps[-1][0])


@pytest.mark.parametrize("trainer", ["batch", "online"])
def test_with_the_winner_alone_nodes_settle_at_the_means_of_their_own_cells(trainer):
    def offset(**settings):
        nodes, table = square_map(trainer=trainer, **settings)
        won = cdist(table, nodes).argmin(axis=1)
        means = [table[won == node].mean(axis=0) for node in range(len(nodes))]
        return np.linalg.norm(nodes - means, axis=1).mean()

    # Nodes are about 0.6 apart. Neighbours pull those at the edge inwards.
    assert offset(winner_alone=True) < 0.06 < 0.12 < offset()
