"""Score the noise fingerprint on real records, and print a Markdown table.

The folder holds `gareloi`, `st-helens` and `redoubt`. With the CNN it takes several minutes.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Mask
from ..core.feedback import Feedback
from ..core.seismic.noise.model import train_fingerprint
from ..core.seismic.noise.settings import NETWORKS, FingerprintSettings
from ..core.seismic.noise.training_set import LabelledWindows
from ..core.seismic.noise.windows import read_windows

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "waveforms"
VOLCANOES = ("gareloi", "st-helens")


def volcanoes(folder: Path) -> LabelledWindows:
    """A class for each volcano."""
    found = [
        (number, windows)
        for number, name in enumerate(VOLCANOES)
        for windows in read_windows([folder / name], Feedback())
    ]
    numbers, batches = zip(*found, strict=True)
    sizes = [len(each) for each in batches]
    return LabelledWindows(
        np.concatenate([each.samples for each in batches]),
        np.repeat(numbers, sizes),
        VOLCANOES,
        np.repeat([each.channel for each in batches], sizes),
        np.concatenate([each.starts for each in batches]),
        np.repeat([each.rate for each in batches], sizes),
    )


def by_station(examples: LabelledWindows) -> LabelledWindows:
    return replace(examples, classes=examples.sites, names=tuple(np.unique(examples.stations)))


def only(examples: LabelledWindows, rows: Mask) -> LabelledWindows:
    arrays = ("samples", "classes", "stations", "starts", "rates")
    return replace(examples, **{name: getattr(examples, name)[rows] for name in arrays})


def novel_shares(
    examples: LabelledWindows, tremor: Path, folds: Sequence[int]
) -> tuple[float, float]:
    """The shares of held-out windows and of the tremor's that are novel. Each of `folds` is a
    fifth of the hour, kept from the whole of training, the setting of the threshold included."""
    seconds = examples.seconds
    for each in np.unique(examples.stations):
        seconds[examples.stations == each] -= seconds[examples.stations == each].min()
    strange = np.concatenate([each.samples for each in read_windows([tremor], Feedback())])
    known, unknown = [], []
    for fold in folds:
        start, end = 720 * fold, 720 * (fold + 1)
        seen = only(examples, (seconds <= start - 24) | (seconds >= end + 24))
        # Novelty does not depend on the network.
        model = train_fingerprint(seen, FingerprintSettings(epochs=1, folds=2), 1, Feedback())
        held = examples.samples[(seconds >= start) & (seconds < end)]
        known.append(model.classify(held, float(examples.rates.min()), Feedback()).novel)
        unknown.append(model.classify(strange, 100, Feedback()).novel)
    return float(np.concatenate(known).mean()), float(np.concatenate(unknown).mean())


def _rows(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], str]]]:
    two = volcanoes(options.folder)

    def accuracy(examples: LabelledWindows, network: str, folds_by: str) -> Callable[[], str]:
        def measure() -> str:
            settings = FingerprintSettings(network=network, folds_by=folds_by, seed=options.seed)
            score = train_fingerprint(
                examples, settings, options.threads, Feedback()
            ).validation.accuracy
            return f"{score.value:.2%} ± {score.spread:.1%}"

        return measure

    def novelty() -> str:
        shares = novel_shares(two, options.folder / "redoubt", range(5))
        return " and ".join(f"{each:.1%}" for each in shares)

    yield "Novel: held-out windows, and the Redoubt tremor", novelty
    for network in options.networks:
        name = network.upper()
        yield f"{name}, two volcanoes, folds by station", accuracy(two, network, "station")
        yield f"{name}, 13 stations, folds by time", accuracy(by_station(two), network, "time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print("| Case | Result | Seconds |\n|---|--:|--:|")
    for name, measure in _rows(options):
        start = time.perf_counter()
        print(f"| {name} | {measure()} | {time.perf_counter() - start:.0f} |", flush=True)


if __name__ == "__main__":
    main()
