"""The benchmark stack with 500 outcrops: `classify` against a random forest on all cores."""

from .contenders import FILES
from .suite import Contender, Suite

_FOREST = "random forest"
_TRAINING = "--training outcrops.geojson --class-field unit"

SUITE = Suite(
    [
        Contender(_FOREST, f"python -m lithocluster.benchmarks.classify_forest {FILES}"),
        Contender(
            "classify", f"lithocluster classify {FILES} {_TRAINING} --output out.tif", peer=_FOREST
        ),
    ],
    generator="classify_input",
    side=4096,
)
