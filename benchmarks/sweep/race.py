"""Time every tool through each interface, on generated inputs.

A large input is one at which a user would wait: its baseline takes three seconds or more, unless
no input that users bring gets it there. `--share` makes the large inputs smaller. On a small one
only our own warm time counts.

The command is a whole process, beside the peer's whole process. Processing and the API run warm in
this process, and so does the peer, unless it is a program. Linux only.
"""

from __future__ import annotations

import argparse
import gc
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
from collections.abc import Callable, Iterable, Iterator, Sequence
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
# Loaded beforehand, so that no warm run pays for them
_LIBRARIES = (
    "sklearn.cluster sklearn.mixture sklearn.neural_network scipy.cluster.hierarchy scipy.signal "
    "skimage.measure skimage.filters.rank rasterio.features obspy.signal.filter discretize minisom "
    "sklearn.ensemble pandas pyogrio shapely"
)

Run = Callable[[], object]
# Gives the seconds of a named run
Timer = Callable[[str, Run], float]
# Our seconds and the fastest peer's or NaN, by tool and interface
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


def seconds(name: str, run: Run, clock: Callable[[], float], enough: float) -> float:
    """Return the median of up to three runs, which stop once they have taken `enough` seconds."""
    taken: list[float] = []
    while len(taken) < 3 and sum(taken) <= enough:
        for stale in Path().glob("out.*"):
            stale.unlink()
        gc.collect()
        start = clock()
        run()
        taken.append(clock() - start)
        if not any(output.stat().st_size for output in Path().glob("out.*")):
            sys.exit(f"{name} wrote nothing.")
    return statistics.median(taken)


def warm_seconds(tool: Tool, interfaces: Sequence[str], timer: Timer) -> float:
    """Return our time through the slower of Processing and the API, on the working folder."""
    warm = [name for name in tool.interfaces if name in interfaces and name != "command"]
    return max((timer(tool.name, _OURS[name](tool)) for name in warm), default=math.nan)


def race(tools: Sequence[Tool], interfaces: Sequence[str], timer: Timer) -> Times:
    """Time the tools beside their peers, on the inputs in the working folder."""
    peer_seconds: dict[tuple[Peer, bool], float] = {}

    def of_peer(peer: Peer, whole: bool) -> float:
        key = peer, whole or isinstance(peer, Contender)
        if key not in peer_seconds:
            peer_seconds[key] = timer(str(peer), peer_run(*key))
        return peer_seconds[key]

    times: Times = {}
    for tool in tools:
        present = [each for each in tool.peers if isinstance(each, str) or available(each)]
        for interface in (each for each in tool.interfaces if each in interfaces):
            whole = interface == "command"
            peers = [tool.layer_peer] if tool.layer_peer and interface == "Processing" else present
            own = timer(tool.name, _OURS[interface](tool))
            best = min((of_peer(peer, whole) for peer in peers), default=math.nan)
            times[tool.name, interface] = own, best
            print(f"{tool.name}, {interface}: {own:.3f} s, peer {best:.3f}", file=sys.stderr)
    return times


def large_size(tool: Tool, share: float) -> int:
    """Return the size of an input with that share of the large one's cells or rows."""
    family = FAMILIES[tool.family]
    scale = math.sqrt(share) if family.unit.startswith("²") else share
    return max(family.small, round(scale * LARGE_SIZES.get(tool.name, family.large)))


def _each(numbers: Iterable[float], form: str) -> str:
    return " / ".join("–" if math.isnan(number) else form.format(number) for number in numbers)


def print_table(
    tools: Sequence[Tool], sizes: dict[str, int], small: dict[str, float], large: Times
) -> None:
    print("| Tool | Baseline | Large input | Its time over ours | Our seconds | Small, s |")
    print("|---|---|---|--:|--:|--:|")
    for tool in tools:
        pairs = [large.get((tool.name, each), (math.nan, math.nan)) for each in INTERFACES]
        cells = [
            tool.baseline or "None",
            f"{sizes[tool.name]:,}{FAMILIES[tool.family].unit}",
            _each((peer / own for own, peer in pairs), "{:.2f}"),
            _each((own for own, _ in pairs), "{:.2f}"),
            _each([small[tool.name]], "{:.2f}"),
        ]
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
    parser.add_argument("--share", type=float, default=1, help="of each large input, such as 0.25")
    parser.add_argument(
        "--enough", type=float, default=2, help="seconds after which a run is not repeated"
    )
    options = parser.parse_args(argv)
    tools = [tool for tool in TOOLS if not options.only or tool.name in options.only]
    clock = processor_seconds if options.cpu else time.perf_counter
    timer = partial(seconds, clock=clock, enough=options.enough)
    sizes = {tool.name: large_size(tool, options.share) for tool in tools}
    _running = start_qgis()
    for library in _LIBRARIES.split():
        import_module(library)
    warnings.simplefilter("ignore", DeprecationWarning)  # the peers' libraries would fill the log
    small: dict[str, float] = {}
    large: Times = {}
    for family in dict.fromkeys(tool.family for tool in tools):
        members = [tool for tool in tools if tool.family == family]
        with in_folder_of_inputs(family, FAMILIES[family].small, options.seed):
            small |= {tool.name: warm_seconds(tool, options.through, timer) for tool in members}
        for size in sorted({sizes[tool.name] for tool in members}):
            with in_folder_of_inputs(family, size, options.seed):
                large |= race([t for t in members if sizes[t.name] == size], options.through, timer)
    print(f"Seed {options.seed}. Entries are {' / '.join(INTERFACES)}. Above 1, we are faster.\n")
    print_table(tools, sizes, small, large)
