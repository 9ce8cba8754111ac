"""A survey and a 3D model as xarray datasets, with their truth."""

import numpy as np


def survey_dataset():
    """Three units that no flip or transposition maps onto themselves. Northings rise."""
    import rioxarray  # noqa: F401  # it adds `rio` to xarray's objects
    import xarray as xr

    rows, columns = np.indices((40, 60))
    units = np.where(rows < 12, 0, np.where(columns < 20, 1, 2))
    coordinates = {"y": 7e6 + 30.1 * np.arange(40), "x": 5e5 + 30.1 * np.arange(60)}
    truth = xr.DataArray(units + 1, coordinates, ("y", "x"))
    layers = {"K": ("%", [1, 3, 2]), "Th": ("ppm", [5, 12, 20]), "Mag": ("nT", [90, 60, 10])}
    rng = np.random.default_rng(0)
    variables = {
        name: (truth.dims, rng.normal(np.take(means, units), np.ptp(means) / 40), {"units": unit})
        for name, (unit, means) in layers.items()
    }
    return xr.Dataset(variables, coordinates).rio.write_crs("EPSG:32754"), truth


def volume_dataset():
    """A dense, conductive block off the middle of the model, and the mask of its cells."""
    import rioxarray  # noqa: F401
    import xarray as xr

    coordinates = {
        "depth": ("depth", 25 + 50.0 * np.arange(10), {"units": "m", "positive": "down"}),
        "y": 7e6 + 100.0 * np.arange(12),
        "x": 5e5 + 100.0 * np.arange(16),
    }
    body = xr.DataArray(np.zeros((10, 12, 16), bool), coordinates, tuple(coordinates))
    body[1:6, 1:7, 2:10] = True
    noise = np.random.default_rng(0).normal(0, 0.02, (2, *body.shape)).astype(np.float32)
    density = (2650 + 300 * (body + noise[0])).assign_attrs(units="kg/m3")
    volume = xr.Dataset({"density": density, "resistivity": 3 - (body + noise[1])})
    return volume.rio.write_crs("EPSG:32754"), body
