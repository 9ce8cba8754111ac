"""Small 3D models in NetCDF files."""

import netCDF4
import numpy as np

NODES = {"z": [1, 2, 6], "y": [10, 30, 40, 80], "x": [900, 700, 400, 200, 100], "time": [0]}
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]


def model(path, order="zyx", format="NETCDF4", nodes=NODES, **attributes):
    """Each cell of "vp" holds the sum of its coordinates."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name in order:
            file.createDimension(name, None if name == "time" else len(nodes[name]))
            file.createVariable(name, "f8", (name,))[:] = nodes[name]
            file[name].setncatts(attributes.get(name, {}))
        total = sum(np.meshgrid(*(nodes[name] for name in order), indexing="ij"))
        file.createVariable("vp", "f4", tuple(order))[:] = total
        if "crs" in attributes:
            file.createVariable("utm", "i4").setncatts(attributes["crs"])
            file["vp"].grid_mapping = "utm"
    return path
