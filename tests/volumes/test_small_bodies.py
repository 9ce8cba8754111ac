"""With default settings, a small body of either sign is not lost in an inversion's background."""

import numpy as np
import pytest
from scipy import ndimage

import lithocluster

SHAPE = (40, 100, 100)


def ball(middle, radius, shape=SHAPE):
    """A body of contrast 1, blurred as an inversion blurs it."""
    distances = np.linalg.norm(np.indices(shape).T - np.array(middle), axis=-1).T
    return ndimage.gaussian_filter(1.0 * (distances < radius), 1.5)


def ripples(shape=SHAPE):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 3)
    return 0.004 * field / field.std()


def share_found(classes, body):
    """The share of the body that is in classes of which it makes a good part."""
    inside = np.bincount(classes[body > 0.5], minlength=classes.max() + 1)
    return inside[inside > 0.2 * np.bincount(classes.ravel())].sum() / inside.sum()


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("verb", ["kmeans3d", "iwkmeans3d"])
def test_a_weak_body_of_a_thousand_cells_is_found_beside_a_strong_one(verb, sign):
    small, large = ball((16, 30, 30), 6.3), ball((16, 65, 65), 11)
    result = getattr(lithocluster, verb)(sign * (0.1 * small - 0.5 * large) + ripples())
    assert share_found(result.classes, small) > 0.9
    assert share_found(result.classes, large) > 0.9


# A mixture gives the body's core a class, and its rim to the broad class that holds other rims.
@pytest.mark.parametrize(("verb", "share"), [("kmeans3d", 0.9), ("gmm3d", 0.5)])
def test_it_is_no_spike_in_a_model_of_millions_of_cells(verb, share):
    shape = (60, 200, 200)
    small, large = ball((24, 60, 60), 6.3, shape), ball((24, 130, 130), 20, shape)
    result = getattr(lithocluster, verb)(0.5 * large - 0.15 * small + ripples(shape))
    assert share_found(result.classes, small) > share


def test_ripples_lone_spikes_and_the_rim_of_a_body_get_no_class():
    model = 0.5 * ball((16, 65, 65), 11) + ripples()
    model.flat[np.random.default_rng(0).choice(model.size, 200)] = -0.3
    result = lithocluster.kmeans3d(model)
    assert len(result.legend.classes) == result.model.diagnostics["choice"]["clusters"]


def test_a_number_of_classes_that_is_asked_for_is_kept():
    model = 0.5 * ball((16, 65, 65), 11) - 0.1 * ball((16, 30, 30), 6.3) + ripples()
    assert lithocluster.kmeans3d(model, clusters=2).classes.max() == 2
