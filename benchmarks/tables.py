"""The table suite: points with ten fields. A side of 1,000 is a million. Each is a whole process,
with QGIS's start-up; those in memory also load the points into a memory layer first."""

from .suite import Contender, Suite

_RUN = "python -m lithocluster.benchmarks.tables_run"

SUITE = Suite(
    [
        Contender("copy loop", f"{_RUN} copy file", output="out.gpkg"),
        Contender("kmeanstable", f"{_RUN} cluster file", peer="copy loop", output="out.gpkg"),
        Contender("copy loop in memory", f"{_RUN} copy memory", output="out.txt"),
        Contender(
            "kmeanstable in memory",
            f"{_RUN} cluster memory",
            peer="copy loop in memory",
            output="out.txt",
        ),
    ],
    generator="tables_input",
    side=1000,
)
