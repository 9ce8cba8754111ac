"""Score maps with spatial context beside their rivals, and print Markdown tables."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from statistics import mean

import numpy as np

from . import quality_field
from .quality_geology import Geology, Layers, correlated_noise, elongated, thin_dykes, white_noise
from .quality_rivals import Method, Score, best, rivals, score, zscore_kmeans

VERBS = ("kmeans", "iwkmeans", "gmm")
FIELD_TARGET = 2 * 0.149  # twice the AMI of z-score K-means

# Whether our score on one seed meets a target, given the rivals' scores
Target = Callable[[Score, dict[str, Score]], bool]


def ours(verb: str, **options: object) -> Method:
    """A verb of the Python API with these options, as a method to score."""
    function = getattr(import_module("..api.rasters", __package__), verb)

    def method(layers: Layers, clusters: int) -> np.ndarray:
        return np.asarray(function(layers, clusters=clusters, **options).classes)

    return method


def halves_the_errors(own: Score, others: dict[str, Score]) -> bool:
    """at most half the wrong cells of the best majority filter, and ≥ 90% of dyke cells"""
    return own.wrong <= others["best majority filter"].wrong / 2 and own.dykes >= 0.9


def keeps_thin_dykes(own: Score, _others: dict[str, Score]) -> bool:
    """≥ 80% of dyke cells"""
    return own.dykes >= 0.8


def beats_the_best(own: Score, others: dict[str, Score]) -> bool:
    """fewer wrong cells than the best rival, and more dyke cells than it"""
    rival = best(list(others.values()))
    return own.wrong < rival.wrong and own.dykes > rival.dykes


CASES: dict[str, tuple[Callable[[int], Geology], Target]] = {
    "white": (white_noise, halves_the_errors),
    "thin": (thin_dykes, keeps_thin_dykes),
    "correlated": (correlated_noise, beats_the_best),
}


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _head(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    _row(*columns)
    _row(*["---"] * len(columns))


def _wrong(scores: Sequence[Score]) -> str:
    return f"{mean(s.wrong for s in scores):.2%} ({max(s.wrong for s in scores):.2%})"


def _found(scores: Sequence[Score]) -> str:
    return f"{mean(s.dykes for s in scores):.1%} ({min(s.dykes for s in scores):.1%})"


def print_dykes(case: str, methods: Mapping[str, Method], seeds: Sequence[int]) -> None:
    generate, target = CASES[case]
    surveys = [generate(seed) for seed in seeds]
    others = [rivals(survey) for survey in surveys]
    title = f"{generate.__doc__}\n\nTarget, on every seed: {target.__doc__}."
    _head(title, "Method", "Cells wrong (worst)", "Dyke cells found (worst)", "Target")
    for name in others[0]:
        scores = [each[name] for each in others]
        _row(name, _wrong(scores), _found(scores), "")
    for name, method in methods.items():
        scores = [score(method(each.layers, each.clusters), each) for each in surveys]
        missed = [
            str(seed)
            for seed, own, theirs in zip(seeds, scores, others, strict=True)
            if not target(own, theirs)
        ]
        verdict = f"missed on seeds {', '.join(missed)}" if missed else "met"
        _row(name, _wrong(scores), _found(scores), verdict)


def print_field(methods: Mapping[str, Method], seeds: Sequence[int]) -> None:
    if not quality_field.FOLDER.is_dir():
        print("\nSkipping Diamantina: ../shared/data is absent.")
        return
    survey = quality_field.diamantina()
    others: dict[str, Method] = {
        "z-score K-means": zscore_kmeans,
        "pre-blur, σ = 4": partial(zscore_kmeans, sigma=4),
    }
    title = f"Diamantina, 14 layers, k = 6\n\nTarget: {FIELD_TARGET} more than on white noise."
    _head(title, "Method", "AMI", "Less white noise (worst)", "Less smooth noise (worst)", "Target")
    for name, method in {**others, **methods}.items():
        ami = quality_field.agreement(method, survey, seeds)
        gains = [
            f"{ami.real - mean(noise):.3f} ({ami.real - max(noise):.3f})"
            for noise in (ami.white, ami.smooth)
        ]
        verdict = "met" if ami.real - mean(ami.white) >= FIELD_TARGET else "missed"
        _row(name, f"{ami.real:.3f}", *gains, verdict if name in methods else "")


def print_elongated(methods: Mapping[str, Method], seeds: Sequence[int]) -> None:
    surveys = [elongated(seed) for seed in seeds]
    _head("Elongated clusters", "Method", "Cells wrong (worst)")
    for name, method in {"z-score K-means": zscore_kmeans, **methods}.items():
        _row(name, _wrong([score(method(each.layers, each.clusters), each) for each in surveys]))


def main(arguments: Sequence[str] | None = None) -> None:
    cases = [*CASES, "diamantina", "elongated"]
    parser = argparse.ArgumentParser(prog="dev.py bench quality", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3])
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--only", nargs="+", choices=VERBS, default=VERBS)
    parser.add_argument("--spatial", type=float, default=1, help="0 labels each cell alone")
    options = parser.parse_args(arguments)
    plain = {verb: ours(verb, spatial=0) for verb in options.only}
    spatial = {
        f"{verb}, spatial={options.spatial:g}": ours(verb, spatial=options.spatial)
        for verb in options.only
        if options.spatial
    }
    for case in options.cases:
        if case in CASES:
            print_dykes(case, spatial or plain, options.seeds)
        elif case == "diamantina":
            print_field(spatial or plain, options.seeds)
        else:
            print_elongated(plain | spatial, options.seeds)
