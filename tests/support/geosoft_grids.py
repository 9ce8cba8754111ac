"""Small Geosoft grids."""

import struct
import zlib

import numpy as np

RAMP = np.arange(23 * 17, dtype="float32").reshape(23, 17)


def grd(path, values, order=1, block=0, rotation=0, base=0, factor=1, pack=zlib.compress):
    """North-up values on nodes 50 by 20 apart, from (500000, 7000000) in the south-west.
    `block` is the number of vectors in a compressed block."""
    vectors, spacing = (values[::-1], (50, 20)) if order == 1 else (values[::-1].T, (20, 50))
    size, sign = values.itemsize + (1024 if block else 0), "uif".index(values.dtype.kind)
    header = struct.pack("<5i", size, sign, *vectors.shape[::-1], order)
    header += struct.pack("<7d", *spacing, 500_000, 7_000_000, rotation, base, factor)
    body = vectors.tobytes()
    if block:
        parts = [vectors[n : n + block].tobytes() for n in range(0, len(vectors), block)]
        parts = [bytes(16) + pack(part) for part in parts]
        sizes = np.array([len(part) for part in parts], "<i4")
        offsets = 528 + 12 * len(parts) + sizes.cumsum(dtype="<i8") - sizes
        body = struct.pack("<I3i", 0xF8E7D8C7, 2, len(parts), block)
        body += offsets.tobytes() + sizes.tobytes() + b"".join(parts)
    path.write_bytes(header.ljust(512, b"\0") + body)
    return path
