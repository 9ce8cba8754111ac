"""Time every tool through each interface, on generated inputs.

A large input is one at which a user would wait: its baseline takes three seconds or more, unless
no input that users bring gets it there. On a small one only our own warm time counts.

The command is a whole process, beside the peer's whole process. Processing and the API run warm in
this process, and so does the peer, unless it is a program. Linux only.
"""

from __future__ import annotations

import argparse
import gc
import json
import math
import os
import resource
import secrets
import shlex
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ...scripts.headless import start_qgis
from ..speed import available, measure
from ..suite import Contender
from .inputs import FAMILIES, LARGE_SIZES, section_line
from .tools import TOOLS, Peer, Tool

INTERFACES = ("Processing", "command", "API")
# Runs are repeated, up to three times, until they have taken this many seconds.
_ENOUGH = 2.0
# Loaded beforehand, so that no warm run pays for them
_LIBRARIES = (
    "sklearn.cluster sklearn.mixture sklearn.neural_network scipy.cluster.hierarchy scipy.signal "
    "skimage.measure skimage.filters.rank rasterio.features obspy.signal.filter discretize minisom"
)

Run = Callable[[], object]
# Our seconds and the fastest peer's, by tool and interface
Times = dict[tuple[str, str], tuple[float, float]]


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def through_processing(tool: Tool) -> Run:
    import processing

    def placed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(placed, value))
        is_file = isinstance(value, str) and (value.startswith("out.") or Path(value).exists())
        return str(Path(value).resolve()) if is_file else value

    parameters = {name: placed(value) for name, value in tool.parameters.items()}
    return lambda: processing.run(f"lithocluster:{tool.name}", dict(parameters))


def through_api(tool: Tool) -> Run:
    options = dict(tool.options)
    if "line" in options:
        options["line"] = section_line()
    if "targets" in options:
        options["targets"] = json.loads(Path(options["targets"]).read_text())
    return partial(getattr(import_module("...", __package__), tool.name), **options)


def through_command(tool: Tool) -> Run:
    words = ["lithocluster", tool.name]
    for number, (name, value) in enumerate(tool.options.items()):
        if name == "line":
            words += [str(word) for point in section_line() for word in ("--through", *point)]
        else:
            words += [f"--{name.replace('_', '-')}"] if number else []
            words += value if isinstance(value, list) else [str(value)]
    return _process(tool.name, words)


_OURS = {"Processing": through_processing, "command": through_command, "API": through_api}


def peer_run(peer: Peer, whole: bool) -> Run:
    if isinstance(peer, Contender):
        return partial(measure, peer, Path.cwd())
    name, *arguments = peer.split()
    module, function = f"{__package__}.{name}".rsplit(".", 1)
    if not whole:
        return partial(getattr(import_module(module), function), *arguments)
    code = f"from {module} import {function}; {function}(*{arguments})"
    return _process(peer, [sys.executable, "-c", code])


def _process(name: str, words: Sequence[str]) -> Run:
    # `seconds` looks for the output.
    return partial(measure, Contender(name, shlex.join(words), output="."), Path.cwd())


def seconds(name: str, run: Run, clock: Callable[[], float]) -> float:
    taken: list[float] = []
    while len(taken) < 3 and sum(taken) < _ENOUGH:
        for stale in Path().glob("out.*"):
            stale.unlink()
        gc.collect()
        start = clock()
        run()
        taken.append(clock() - start)
        if not any(output.stat().st_size for output in Path().glob("out.*")):
            sys.exit(f"{name} wrote nothing.")
    return statistics.median(taken)


def warm_seconds(tool: Tool, interfaces: Sequence[str], clock: Callable[[], float]) -> float:
    """Return our time through the slower of Processing and the API, on the working folder."""
    warm = [name for name in tool.interfaces if name in interfaces and name != "command"]
    return max((seconds(tool.name, _OURS[name](tool), clock) for name in warm), default=math.nan)


def race(tools: Sequence[Tool], interfaces: Sequence[str], clock: Callable[[], float]) -> Times:
    """Time the tools beside their peers, on the inputs in the working folder."""
    peer_seconds: dict[tuple[Peer, bool], float] = {}

    def of_peer(peer: Peer, whole: bool) -> float:
        key = peer, whole or isinstance(peer, Contender)
        if key not in peer_seconds:
            peer_seconds[key] = seconds(str(peer), peer_run(*key), clock)
        return peer_seconds[key]

    times: Times = {}
    for tool in tools:
        present = [each for each in tool.peers if isinstance(each, str) or available(each)]
        for interface in (each for each in tool.interfaces if present and each in interfaces):
            whole = interface == "command"
            peers = [tool.layer_peer] if tool.layer_peer and interface == "Processing" else present
            own = seconds(tool.name, _OURS[interface](tool), clock)
            best = min(of_peer(peer, whole) for peer in peers)
            times[tool.name, interface] = own, best
            print(f"{tool.name}, {interface}: {own:.3f} s, peer {best:.3f}", file=sys.stderr)
    return times


def large_size(tool: Tool) -> int:
    return LARGE_SIZES.get(tool.name, FAMILIES[tool.family].large)


def print_table(tools: Sequence[Tool], small: dict[str, float], large: Times) -> None:
    print(f"| Tool | Baseline | Large input | Its seconds | {' | '.join(INTERFACES)} | Small, s |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for tool in tools:
        pairs = [large.get((tool.name, interface)) for interface in INTERFACES]
        ratios = [f"{pair[1] / pair[0]:.1f}×" if pair else "–" for pair in pairs]
        baseline = min((pair[1] for pair in pairs if pair), default=math.nan)
        size = f"{large_size(tool):,}{FAMILIES[tool.family].unit}"
        cells = [tool.baseline, size, f"{baseline:.1f}", *ratios, f"{small[tool.name]:.2f}"]
        print(f"| `{tool.name}` | {' | '.join(cells)} |")


@contextmanager
def in_folder_of_inputs(family: str, size: int, seed: int) -> Iterator[None]:
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        FAMILIES[family].write(size, seed)
        os.sync()
        yield
        os.chdir(home)


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="dev.py bench sweep", description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="TOOL", choices=[each.name for each in TOOLS])
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new each run")
    parser.add_argument("--cpu", action="store_true", help="processor seconds, for a busy machine")
    options = parser.parse_args(argv)
    tools = [tool for tool in TOOLS if not options.only or tool.name in options.only]
    clock = processor_seconds if options.cpu else time.perf_counter
    warnings.simplefilter("ignore", DeprecationWarning)  # the peers' libraries would fill the log
    _running = start_qgis()
    for library in _LIBRARIES.split():
        import_module(library)
    small: dict[str, float] = {}
    large: Times = {}
    for family in dict.fromkeys(tool.family for tool in tools):
        members = [tool for tool in tools if tool.family == family]
        with in_folder_of_inputs(family, FAMILIES[family].small, options.seed):
            small |= {tool.name: warm_seconds(tool, options.through, clock) for tool in members}
        for size in sorted(set(map(large_size, members))):
            with in_folder_of_inputs(family, size, options.seed):
                large |= race([t for t in members if large_size(t) == size], options.through, clock)
    print(f"Seed {options.seed}. Above 1×, we are faster.\n")
    print_table(tools, small, large)
