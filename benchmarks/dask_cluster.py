"""The Dask suite: the raster stack on threads, and on a cluster with a process for each core.

The cluster is on loopback and shares the machine with the client, so this shows what Dask costs,
not what more machines gain. Every run on it includes starting it, which is also timed alone.
"""

from __future__ import annotations

import sys

from .contenders import FILES
from .suite import Contender, Suite

_WITH_CLUSTER = "python -m lithocluster.benchmarks.dask_cluster"
_RUNS = {"kmeans": "kmeans --clusters 8 --spatial 0", "spatial": "kmeans --clusters 8 --spatial 1"}


def _pair(name: str, options: str) -> tuple[Contender, Contender]:
    command = f"lithocluster {options} {FILES} --output out.tif"
    return (
        Contender(f"{name} on threads", command),
        Contender(f"{name} on Dask", f"{_WITH_CLUSTER} {command}", peer=f"{name} on threads"),
    )


SUITE = Suite(
    [
        Contender("Dask start-up", f"{_WITH_CLUSTER} && touch out.tif"),
        *(contender for run in _RUNS.items() for contender in _pair(*run)),
    ],
    generator="stack",
    side=4096,
)


def run_with_cluster(command: list[str]) -> None:
    """Start a cluster, and run any command with its address."""
    import subprocess

    from distributed import LocalCluster

    from ..core.threads import core_count

    with LocalCluster(
        n_workers=core_count(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard a scheduler serves its health over HTTP.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        if command:
            subprocess.run([*command, "--scheduler", cluster.scheduler_address], check=True)


if __name__ == "__main__":
    run_with_cluster(sys.argv[1:])
