"""The demo's geology as ideal instruments would see it, so that its units can be recovered."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter

from lithocluster.core.demo import generate_survey

# K, Th, U, Mag, Gravity and Resistivity over each unit, and then their noise
READINGS = {
    "Basalt": (0.7, 3.0, 0.8, 240, 10.0, 2.6),
    "Sandstone": (1.1, 6.0, 1.5, -50, -4.0, 3.2),
    "Black shale": (2.5, 11.0, 5.8, -20, 0.0, 1.4),
    "Rhyolite": (4.0, 12.0, 2.6, 90, -1.0, 2.9),
    "Granite": (4.1, 27.0, 6.2, -30, -8.0, 3.8),
    "Dolerite": (0.9, 4.0, 1.0, 700, 2.0, 3.3),
    "Alluvium": (1.4, 15.0, 2.0, 20, -3.0, 1.2),
}
NOISE = (0.33, 1.8, 0.55, 36.0, 1.2, 0.23)
# The blur across contacts, in map heights
FOOTPRINTS = (0.003, 0.003, 0.003, 0.0035, 0.009, 0.004)


def clear_survey(shape=(480, 640)):
    """Each layer is its unit's reading, blurred at contacts, plus correlated noise."""
    survey, random = generate_survey(shape), np.random.default_rng(0)
    outside = survey.truth == 0
    nearest = distance_transform_edt(outside, return_distances=False, return_indices=True)
    readings = np.array([READINGS[unit] for unit in survey.units]).T[
        :, survey.truth[tuple(nearest)] - 1
    ]
    layers = {}
    for name, values, deviation, blur in zip(
        survey.layers, readings, NOISE, FOOTPRINTS, strict=True
    ):
        smooth = gaussian_filter(random.normal(size=shape), 0.005 * shape[0])
        noise = 0.95 * smooth / smooth.std() + 0.3 * random.normal(size=shape)
        values = gaussian_filter(values, blur * shape[0]) + deviation * noise
        layers[name] = np.where(outside, np.nan, values).astype("float32")
    return replace(survey, layers=layers, cover=np.zeros(shape))
