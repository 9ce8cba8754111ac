import numpy as np
import pytest

import lithocluster
from lithocluster.tests.support.surveys import agreement, load, real, units, write_all

SHAPE = (200, 240)


def with_spikes(layers, count, height):
    random = np.random.default_rng(count)
    spikes = np.zeros(SHAPE, bool)
    spikes.flat[random.choice(spikes.size, count, replace=False)] = True
    layers["K"][spikes] += random.choice([-1, 1, 1], count) * height * random.uniform(1, 2, count)
    return spikes


@pytest.mark.parametrize(("count", "height"), [(1, 2e19), (5, 1e6), (40, 50), (900, 1e3)])
@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_spikes_take_no_class_flatten_nothing_and_stand_out(
    tmp_path, driver, log, verb, count, height
):
    layers, truth = units(4, layers=2, shape=SHAPE)
    spikes = with_spikes(layers, count, height)
    options = {"clusters": 4, "driver": driver, "feedback": log.feedback}
    result = getattr(lithocluster, verb)(write_all(tmp_path, layers), **options)
    assert agreement(result.classes[~spikes], truth[~spikes]) > 0.999
    assert result.classes.all()
    assert np.isfinite(result.silhouette).all()
    assert result.distance[spikes].min() > 10 * result.distance[~spikes].max()
    assert log.mentions('"K" has a spike' if count == 1 else '"K" has spikes')


def test_spikes_can_be_left_alone():
    layers, truth = units(4, layers=2, shape=SHAPE)
    with_spikes(layers, 5, 1e6)
    result = lithocluster.kmeans(layers, clusters=4, keep_spikes=True, spatial=0)
    assert agreement(result.classes, truth) < 0.8


def test_one_spike_that_the_sample_missed_still_gets_a_class():
    layers = units(4, layers=2, shape=SHAPE)[0]
    model = lithocluster.kmeans(layers, clusters=4).model
    layers["K"][0, 0] = 9e19
    result = lithocluster.apply(layers, model)
    assert result.classes[0, 0]
    assert result.distance.argmax() == 0
    assert np.isfinite(result.silhouette).all()


@pytest.mark.parametrize("contrast", [20, 100])
@pytest.mark.parametrize("spikes", [0, 20])
@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_a_pipe_of_a_thousandth_of_the_cells_gets_its_own_class(
    tmp_path, driver, verb, contrast, spikes
):
    layers, truth = units(3, shape=SHAPE)
    row, column = np.indices(SHAPE)
    pipe = np.hypot(row - 90, column - 120) < 4
    assert pipe.mean() == pytest.approx(0.001, abs=1e-4)
    layers["K"][pipe] += contrast * layers["K"].std()
    clean = ~with_spikes(layers, spikes, 1e5)
    classes = getattr(lithocluster, verb)(
        write_all(tmp_path, layers), clusters=4, driver=driver
    ).classes
    np.testing.assert_array_equal((classes == classes[90, 120])[clean], pipe[clean])
    assert agreement(classes[clean], np.where(pipe, 9, truth)[clean]) > 0.999


@pytest.mark.parametrize("side", [130, 700])
@pytest.mark.parametrize("form", ["dome", "bell", "mottled"])
def test_a_pipe_need_not_be_flat(side, form):
    layers = units(3, shape=(side, side), noise=0.3)[0]
    reach = np.hypot(*(np.indices((side, side)) - side // 2)) / (side * np.sqrt(0.001 / np.pi))
    layers["K"] += {
        "dome": 40 * np.sqrt((1 - reach**2).clip(0)),
        "bell": 150 * np.exp(-2 * reach**2),
        "mottled": 40 * (reach < 1) * np.random.default_rng(0).lognormal(0, 0.3, reach.shape),
    }[form].astype("float32")
    classes = lithocluster.kmeans(layers, clusters=4).classes
    own = classes == classes[side // 2, side // 2]
    assert own[reach < 0.6].mean() > 0.9
    assert not own[reach > 1.2].any()


@pytest.mark.parametrize("size", [(2, 2), (3, 3), (1, 12)])
@pytest.mark.parametrize("clusters", [3, 6])
def test_scattered_glitches_of_several_cells_take_no_class(size, clusters):
    layers = units(3, shape=SHAPE, noise=0.3)[0]
    for corner in range(20, 200, 30):
        layers["K"][corner : corner + size[0], corner : corner + size[1]] = 300
    assert min(lithocluster.kmeans(layers, clusters=clusters, spatial=0).legend.cells) > 2000
    classes = lithocluster.kmeans(layers, clusters=clusters).classes
    assert np.isin(classes, classes[layers["K"] == 300]).sum() > 2000


@pytest.mark.parametrize("clusters", [0, 6, 8, 12])
@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_mississippis_spikes_take_no_class_and_head_the_distance_map(verb, clusters):
    paths = real("mississippi")
    result = getattr(lithocluster, verb)(paths, clusters=clusters)
    spikes = (np.abs(load(paths)["mag_aligned"]) > 4000) & (result.classes > 0)
    shares = np.array(result.legend.cells) / sum(result.legend.cells)
    assert shares.min() > 0.005  # the spikes are a thousandth of the cells
    assert result.distance[spikes].min() > np.nanquantile(result.distance, 0.999)
    assert any("mag_aligned" in each.character for each in result.model.classes) or not clusters


@pytest.mark.parametrize("height", [100, 2000, 1e6])
@pytest.mark.parametrize("form", ["lens", "dyke"])
def test_a_coherent_body_gets_a_class_however_strong(form, height):
    layers = units(3, shape=SHAPE)[0]
    row, column = np.indices(SHAPE)
    body = np.hypot(row - 100, column - 100) < 7
    if form == "dyke":
        body = column - row == 20
    layers["K"] += (height * body).astype("float32")
    classes = lithocluster.kmeans(layers, clusters=4, spatial=0).classes
    np.testing.assert_array_equal(classes == classes[body][0], body)


@pytest.mark.parametrize("contrast", [1.6, 500])
def test_a_group_of_like_samples_gets_a_class_however_strong(contrast):
    noise = np.random.default_rng(1).normal(size=(3, 400))
    ore = np.arange(400) < 6
    density = 2.7 + 0.03 * noise[0] + ore * contrast * (1 + 0.03 * noise[1])
    table = {"density": density, "Vp": 5.8 + 0.2 * noise[2]}
    classes = lithocluster.kmeanstable(table, clusters=2).classes
    np.testing.assert_array_equal(classes == classes[0], ore)
