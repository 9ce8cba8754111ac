import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from lithocluster.core.model.classes import class_colours

# Machado, Oliveira and Fernandes (2009), severity 1. The matrices act on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
    "tritanopia": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.303900],
    ],
}
RGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)


def cielab(colours, vision="normal"):
    srgb = np.asarray(colours) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    seen = np.clip(linear @ np.transpose(VISION[vision]), 0, 1)
    xyz = seen @ RGB_TO_XYZ.T / RGB_TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_the_yardstick_gives_the_known_cielab_of_white_and_red():
    expected = [[100, 0, 0], [53.24, 80.09, 67.20]]
    np.testing.assert_allclose(cielab([[255, 255, 255], [255, 0, 0]]), expected, atol=0.05)


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize(("count", "least"), [(8, 20), (12, 15)])
def test_the_first_colours_stay_apart_for_every_kind_of_vision(vision, count, least):
    # A difference of about 2 is just noticeable.
    assert pdist(cielab(class_colours(count), vision)).min() > least


@pytest.mark.parametrize("opacity", [0.25, 0.4, 0.55, 0.7, 0.85])
def test_a_faded_colour_does_not_pass_for_another_class(opacity):
    colours = class_colours(12)
    faded = opacity * colours + (1 - opacity) * 255
    differences = cdist(cielab(faded), cielab(colours))
    assert differences[~np.eye(12, dtype=bool)].min() > 20


def test_no_colour_is_near_white_pale_grey_or_black():
    neutrals = [[level] * 3 for level in (0, 192, 224, 255)]
    assert cdist(cielab(class_colours(1000)), cielab(neutrals)).min() > 20


@pytest.mark.parametrize("count", [0, 1, 12, 13, 200])
def test_a_class_keeps_its_colour_whatever_the_count(count):
    np.testing.assert_array_equal(class_colours(count), class_colours(300)[:count])


def test_the_first_three_thousand_colours_all_differ():
    assert len(np.unique(class_colours(3000), axis=0)) == 3000


@pytest.mark.parametrize("count", [0, 5, 40, 6000])
def test_every_class_gets_three_bytes(count):
    colours = class_colours(count)
    assert colours.shape == (count, 3)
    assert colours.dtype == np.uint8
