"""Time whole processes beside their peers, and print a Markdown table. Linux only."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from .suite import Contender, Suite

# Each suite's name, and the module that holds its SUITE
SUITES = {
    "rasters": "contenders",
    "classify": "classify",
    "volumes": "volumes",
    "octree": "octree",
    "tables": "tables",
    "attributes": "attributes",
    "noise": "fingerprint_features",
    "scale": "scale",
    "dask": "dask_cluster",
}
# These take long, so they run only when named.
_ON_REQUEST = ("classify", "octree", "scale", "dask")
# Benchmarks with arguments of their own, and the module that holds each one's `main`
PROGRAMS = {
    "quality": "quality",
    "outcrops": "outcrops",
    "stroke": "stroke",
    "holes": "holes",
    "sweep": "sweep.race",
    "estimators": "estimators",
}

# Seconds and peak megabytes, for each repeat of each contender
Runs = dict[str, list[tuple[float, float]]]


def measure(contender: Contender, folder: Path) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the largest process."""
    variables = dict(os.environ)
    if contender.needs:  # a system program must not see this environment's GDAL
        variables = {"PATH": os.defpath, "HOME": str(folder), "LC_ALL": "C.UTF-8"}
    for stale in folder.glob("out.*"):
        stale.unlink()
    log = folder / "log.txt"
    with log.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-c", contender.script],
            cwd=folder,
            env=variables,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if status or not (folder / contender.output).exists():
        sys.exit(f"{contender.name} failed:\n{log.read_text()[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def available(contender: Contender) -> bool:
    if contender.needs and not shutil.which(contender.needs[0], path=os.defpath):
        print(f"Skipping {contender.name}: apt-get install {contender.needs[1]}", file=sys.stderr)
        return False
    return True


def race(suite: Suite, options: argparse.Namespace) -> Runs:
    names = options.only or [each.name for each in suite.contenders]
    chosen = [each for each in suite.contenders if each.name in names and available(each)]
    runs: Runs = {contender.name: [] for contender in chosen}
    if not chosen:
        return runs
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak memory starts from its parent's.
        arguments = [folder, str(options.side or suite.side), str(options.seed)]
        generator = f"{__package__}.{suite.generator}"
        subprocess.run([sys.executable, "-m", generator, *arguments], check=True)
        os.sync()
        # Taking turns spreads the machine's changing load over all contenders.
        for _ in range(options.repeats):
            for contender in chosen:
                runs[contender.name].append(measure(contender, Path(folder)))
                print(f"{contender.name}: {runs[contender.name][-1][0]:.2f} s", file=sys.stderr)
    return runs


def print_table(suite: Suite, runs: Runs) -> None:
    seconds = {name: statistics.median(run[0] for run in each) for name, each in runs.items()}
    pairs = [*((each.name, each.peer) for each in suite.contenders), *suite.further_ratios]
    print("| Run | Seconds | Peak MB | Speed against |\n|---|--:|--:|---|")
    for name, each in runs.items():
        peers = [peer for ours, peer in pairs if ours == name and peer in seconds]
        ratios = ", ".join(f"{seconds[peer] / seconds[name]:.2f}× {peer}" for peer in peers)
        print(f"| {name} | {seconds[name]:.2f} | {max(run[1] for run in each):.0f} | {ratios} |")


def main() -> None:
    # Each module is imported only when asked for: a child's peak memory starts from ours.
    if sys.argv[1:] and sys.argv[1] in PROGRAMS:
        import_module(f".{PROGRAMS[sys.argv[1]]}", __package__).main(sys.argv[2:])
        return
    usual = [name for name in SUITES if name not in _ON_REQUEST]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        default=usual,
        help=f"of {', '.join(SUITES)}; all but {', '.join(_ON_REQUEST)} by default. "
        f"Or one of {', '.join(PROGRAMS)}",
    )
    parser.add_argument("--side", type=int, help="cells along a side; each suite has its own")
    parser.add_argument("--seed", type=int, default=0, help="of the generated input")
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    parser.add_argument("--only", nargs="+", metavar="CONTENDER")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    suites = {name: import_module(f".{SUITES[name]}", __package__).SUITE for name in options.suites}
    names = [each.name for suite in suites.values() for each in suite.contenders]
    if set(options.only or ()) - set(names):
        parser.error(f"--only takes any of: {'; '.join(names)}")
    for name in suites:
        if runs := race(suites[name], options):
            print(f"\n## {name}\n")
            print_table(suites[name], runs)


if __name__ == "__main__":
    main()
