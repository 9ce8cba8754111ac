"""Small seismic lines, as SEG-Y and as rasters."""

import numpy as np
import rasterio
import segyio
from segyio import BinField as Bin
from segyio import TraceField as Field


def layers(dip=0.0, x=None, z=None, throw=0.0):
    """(samples, traces) of planar reflectors, by default on 2 m by 1 m."""
    x = 2.0 * np.arange(120) if x is None else x
    z = np.arange(160.0) if z is None else z
    depth = z[:, None] - x * np.tan(np.radians(dip)) - throw * (x >= 120)
    return sum(np.sin(2 * np.pi * depth / length + length) for length in (11, 14.3, 19.7))


def write_segy(path, values, fields=(), binary=(), text="", code=5, endian="big"):
    """1 ms, and 2 m between traces. `fields` gives one value, or one for each trace."""
    count = values.shape[1]
    spec = segyio.spec()
    spec.format, spec.endian, spec.tracecount = code, endian, count
    spec.samples = np.arange(len(values))
    headers = {
        Field.CDP_X: 50_000_000 + 120 * np.arange(count),
        Field.CDP_Y: 450_000_000 + 160 * np.arange(count),
        Field.SourceGroupScalar: -100,
    } | dict(fields)
    with segyio.create(str(path), spec) as file:
        file.text[0] = text.ljust(3200).encode()
        for trace in range(count):
            file.header[trace] = {
                key: int(np.broadcast_to(each, count)[trace]) for key, each in headers.items()
            }
            file.trace[trace] = np.ascontiguousarray(values[:, trace], file.dtype)
        file.bin.update({Bin.Interval: 1000} | dict(binary))
    return path


def write_raster(path, values, down=-1):
    place = rasterio.Affine(2, 0, -1, 0, down, -down / 2)
    height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, dtype=values.dtype, transform=place
    ) as raster:
        raster.write(values, 1)
    return path


STEPS = np.arange(120)
NOWHERE = {Field.CDP_X: 0, Field.CDP_Y: 0}
SECONDS = {
    Field.CoordinateUnits: 2,
    Field.SourceGroupScalar: -10_000,
    Field.CDP_X: 9 * 3600 * 10_000 + 915.72 * STEPS,  # 2 m at 45° N
    Field.CDP_Y: 45 * 3600 * 10_000,
}
