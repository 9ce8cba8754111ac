"""Cells of a 2D NetCDF grid outside CF's valid range are missing."""

import netCDF4
import numpy as np
import pytest

STORED = np.tile([-5, 1, 2, 3, 100, 120], (4, 1))


@pytest.mark.filterwarnings("ignore:Setting the shape")
@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "f4", "f8"])
@pytest.mark.parametrize(
    "limits",
    [
        {"valid_range": [1, 100]},
        {"valid_min": 2},
        {"valid_max": 100},
        {"valid_min": 1, "valid_max": 3},
    ],
    ids=str,
)
def test_cells_are_missing_where_netcdf4_masks_them(tmp_path, prepared, kind, limits):
    # Cells lie exactly on limits of many digits. GDAL itself rounds those of `valid_range`.
    long = kind[0] == "f" and "valid_range" not in limits
    path, factor = tmp_path / "grid.nc", 1.0123456789012345 if long else 1
    with netCDF4.Dataset(path, "w") as file:
        for name, size in zip("yx", STORED.shape, strict=True):
            file.createDimension(name, size)
            axis = file.createVariable(name, "f8", (name,))
            axis[:], axis.axis = np.arange(size), name.upper()
        grid = file.createVariable("K", kind, ("y", "x"))
        grid[:] = (STORED * factor).astype(kind)
        grid.setncatts({key: np.multiply(end, factor).astype(kind) for key, end in limits.items()})
        grid.setncatts({"scale_factor": 0.5, "add_offset": 1000.0})
    with netCDF4.Dataset(path) as file:
        expected = file["K"][:].mask
    assert expected.any()
    np.testing.assert_array_equal(np.isnan(prepared(path)[0][0]), expected)
