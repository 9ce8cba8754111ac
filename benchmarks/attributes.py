"""The attribute suite: a square raster section. Each run is a whole process, so "attributes" also
pays for its start-up, the other three attributes and its GeoTIFF."""

from .suite import Contender, Suite

_RUN = "python -m lithocluster.benchmarks.attributes_run"
_PEER = "scikit-image per window"

SUITE = Suite(
    [
        Contender(_PEER, f"{_RUN} scikit-image", output="out.npy"),
        Contender("GLCM entropy", f"{_RUN} ours", peer=_PEER, output="out.npy"),
        Contender("attributes", "lithocluster attributes line.tif --output out.tif", peer=_PEER),
    ],
    generator="attributes_input",
    side=700,
)
