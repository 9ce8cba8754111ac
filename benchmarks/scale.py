"""The scale suite: larger and more awkward jobs, each beside the usual run of the raster suite.

Ten times the cells should run at 1/11 = 0.09× the usual speed or better, in at most 1.25× the
memory. The awkward inputs hold as many values as the usual stack.
"""

from __future__ import annotations

from .suite import Contender, Suite

_KMEANS = "kmeans --clusters 8 --spatial 0"
_METHODS = {
    "kmeans": _KMEANS,
    "som": "som --columns 12 --rows 10 --spatial 0",
    "sharp contacts": "kmeans --clusters 8",
    "domains": "kmeans --clusters 8 --spatial-scale 200",
}


def _run(name: str, command: str, stack: str, peer: str = "") -> Contender:
    return Contender(name, f"lithocluster {command} --output out.tif -- {stack}/*.tif", peer=peer)


SUITE = Suite(
    [
        *(
            run
            for name, command in _METHODS.items()
            for run in (
                _run(f"usual {name}", command, "usual"),
                _run(f"{name}, ten times the cells", command, "tenfold", f"usual {name}"),
            )
        ),
        _run("100 bands", _KMEANS, "bands", "usual kmeans"),
        _run("k = 100", "kmeans --clusters 100", "usual", "usual kmeans"),
        _run("40 × 40 SOM", "som --columns 40 --rows 40", "usual", "usual som"),
        _run("compressed tiles", _KMEANS, "compressed", "usual kmeans"),
        _run("wide strips", _KMEANS, "strips", "usual kmeans"),
        _run("wide compressed strips", _KMEANS, "compressed-strips", "usual kmeans"),
        _run("one compressed strip", _KMEANS, "one-strip", "usual kmeans"),
        _run("2% of the extent", _KMEANS, "sparse", "usual kmeans"),
    ],
    generator="scale_input",
    side=4096,
)
