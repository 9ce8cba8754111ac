"""One grid of 6 rows by 8 columns, written by hand in the formats that contractors send."""

import netCDF4
import numpy as np

# North row first, in cells of 50 by 20, and the centres of the columns and the rows
VALUES = np.arange(48.0).reshape(6, 8) + 0.5
EAST, NORTH = 500_025 + 50.0 * np.arange(8), 6_999_990 - 20.0 * np.arange(6)
TRANSFORM = (500_000, 50, 0, 7_000_000, 0, -20)


def lines(rows, form="{}", separator=" "):
    return "".join(separator.join(map(form.format, row)) + "\n" for row in rows)


def gxf(path, rows=VALUES[::-1], body=None, quote="", **objects):
    header = {"POINTS": rows.shape[1], "ROWS": len(rows), "PTSEPARATION": 50, "RWSEPARATION": 20}
    header |= {"XORIGIN": EAST[0], "YORIGIN": NORTH[-1]} | objects
    text = "".join(f"#{label}\n{quote}{value}{quote}\n" for label, value in header.items())
    path.write_text(f"A survey\n{text}#GRID\n{body or lines(rows)}")
    return path


def zmap(path, body=None, fields="15, 1.0E+30, , 4, 1", limits=None, comment="! A survey"):
    limits = limits or (EAST[0], EAST[-1], NORTH[-1], NORTH[0])
    header = f"{comment}\n@grid, GRID, 6\n{fields}\n6, 8, {lines([limits], separator=', ')}"
    path.write_text(f"{header}0.0, 0.0, 0.0\n@\n{body or lines(VALUES.T, '{:15.4f}', '')}")
    return path


def ers(path, point="MetersX = 500000\nMetersY = 7000000", cell=(0, 0), rotation="0:0:0.0"):
    def block(name, *entries):
        return "\n".join([f"{name} Begin", *entries, f"{name} End"])

    VALUES.astype("<f4").tofile(path.with_suffix(""))
    space = f'Datum = "GDA94"\nProjection = "MGA55"\nCoordinateType = EN\nRotation = {rotation}'
    raster = block(
        "RasterInfo",
        "CellType = IEEE4ByteReal\nNrOfLines = 6\nNrOfCellsPerLine = 8\nNrOfBands = 1",
        f"RegistrationCellX = {cell[0]}\nRegistrationCellY = {cell[1]}",
        block("CellInfo", "Xdimension = 50", "Ydimension = 20"),
        block("RegistrationCoord", point),
    )
    kind = "DataSetType = ERStorage\nDataType = Raster\nByteOrder = LSBFirst"
    path.write_text(block("DatasetHeader", kind, block("CoordinateSpace", space), raster) + "\n")
    return path


def netcdf(path, values=VALUES, axes=None, marked=(), **attributes):
    """`marked` holds the CF axis of each dimension."""
    axes = axes or {"northing": NORTH, "easting": EAST}
    with netCDF4.Dataset(path, "w") as file:
        for name, nodes in axes.items():
            file.createDimension(name, len(nodes))
            file.createVariable(name, "f8", (name,))[:] = nodes
        for name, axis in zip(axes, marked, strict=False):
            file[name].axis = axis
            file[name].standard_name = f"projection_{axis.lower()}_coordinate"
        fill = attributes.pop("fill", None)
        file.createVariable("tmi", "f4", tuple(axes), fill_value=fill)[:] = values
        file["tmi"].setncatts(attributes)
    return path


def nodes():
    """(48, 3) of easting, northing and value, in no order."""
    table = np.column_stack([a.ravel() for a in (*np.meshgrid(EAST, NORTH), VALUES)])
    return np.random.default_rng(0).permutation(table)


def xyz(path, rows=None, heading="", separator=" "):
    path.write_text(heading + lines(nodes() if rows is None else rows, separator=separator))
    return path
