"""The report on classified noise: when each station stops sounding like itself."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..arrays import Integers
from ..feedback import Feedback
from ..style.colours import class_hex_colours
from ..waveforms.result import LASTING, Change, NoiseResult, Track, clock
from ..wording import counted, listed, number
from .content import (
    WARNING,
    Cell,
    Chart,
    Passage,
    Plotly,
    Section,
    Table,
    axis,
    literal,
    rule,
    series,
)
from .evidence import Run
from .noise_records import records
from .page import write_page

_MOST_CHARTS, _MOST_POINTS, _MOST_LISTED, _MOST_SHADED = 30, 900, 30, 100


def write_timeline_report(result: NoiseResult, run: Run, path: Path, feedback: Feedback) -> None:
    tracks = sorted(result.tracks, key=lambda each: (not each.changes, -each.unusual.mean()))
    first, last = min(each.starts[0] for each in tracks), max(each.starts[-1] for each in tracks)
    facts = [
        counted(len(tracks), "channel"),
        counted(result.windows, "window"),
        f"{clock(first)} to {clock(last)} UTC",
    ]
    sections = [
        Section("What changed", [_verdict(result, tracks), *_changes(result)]),
        Section("Timeline", _timelines(result, tracks)),
        Section("Each channel", [_channels(result)]),
        records(result.tallies),
    ]
    write_page(run, " · ".join(facts), sections, path, feedback)


def _verdict(result: NoiseResult, tracks: list[Track]) -> Passage:
    changed = [each.name for each in tracks if each.changes]
    title = f"Lasting change at {listed(changed, 3)}" if changed else "No lasting change"
    text = (
        f"{result.novel / result.windows:.1%} of the windows are novel: unlike any that the model "
        "learned from, so that their class means little. A change is a spell of at least "
        f"{LASTING} windows that are novel, or not of the channel's usual class. Weather, "
        "earthquakes and a failing sensor cause changes too."
    )
    return Passage(title, text, tone="verdict doubt" if changed else "verdict")


def _longest(changes: list[Change], most: int) -> list[Change]:
    return sorted(changes, key=lambda each: each.start - each.end)[:most]


def _changes(result: NoiseResult) -> list[Passage]:
    found = [(track, change) for track in result.tracks for change in track.changes]
    longest = sorted(found, key=lambda pair: pair[1].start - pair[1].end)[:_MOST_LISTED]
    rows = []
    for track, change in sorted(longest, key=lambda pair: pair[1].start):
        novel, odd = track.novel[change.rows], track.unusual[change.rows]
        like = result.names[np.bincount(track.classes[change.rows][odd]).argmax()]
        rows.append(
            [
                Cell(track.name, tone="strong"),
                Cell(clock(change.start)),
                Cell(number(float((change.end - change.start) / np.timedelta64(60, "s")))),
                Cell("nothing known" if 2 * novel.sum() >= odd.sum() else like),
                Cell(number(float(track.novelty[change.rows].max()))),
            ]
        )
    head = ("Channel", "From (UTC)", "Minutes", "Sounds like", "Highest novelty")
    text = f"The longest {len(rows)} of {len(found):,}." * (len(found) > len(rows))
    return [Passage("Changes", text, [Table(head, rows, "grid named")])] if rows else []


def _channels(result: NoiseResult) -> Passage:
    colours = class_hex_colours(len(result.names))
    rows = [
        [
            Cell(each.name, tone="strong"),
            Cell("none")
            if each.usual is None
            else Cell(result.names[each.usual], swatch=colours[each.usual]),
            *(
                Cell(f"{share.mean():.1%}")
                for share in (~each.unusual, each.unusual & ~each.novel, each.novel)
            ),
            Cell(f"{len(each.changes):,}"),
        ]
        for each in result.tracks
    ]
    head = ("Channel", "Usual class", "As usual", "Another class", "Novel", "Changes")
    text = (
        "The usual class is the one named after the station or, failing that, the commonest "
        "among its windows that are not novel."
    )
    return Passage("", text, [Table(head, rows, "grid named")])


def _timelines(result: NoiseResult, tracks: list[Track]) -> list[Passage]:
    text = (
        "Each dot is a window, coloured by its class. Crosses, above the dashed line, are novel, "
        "and changes are shaded. The most changed channels come first."
    )
    if any(len(each.starts) > _MOST_POINTS for each in tracks):
        text += " In long records a dot is the median window of its period."
    if len(tracks) > _MOST_CHARTS:
        text += f" These are the first {_MOST_CHARTS} of {len(tracks):,}."
    charts = [_timeline(result, *each) for each in enumerate(tracks[:_MOST_CHARTS])]
    return [Passage("", text * (not place), [chart]) for place, chart in enumerate(charts)]


def _shown(track: Track) -> Integers:
    """Every window, or the one of median novelty in each of many equal periods."""
    if len(track.starts) <= _MOST_POINTS:
        return np.arange(len(track.starts))
    share = (track.starts - track.starts[0]) / (track.starts[-1] - track.starts[0])
    periods = (share * (_MOST_POINTS - 1)).astype(int)
    _, firsts, sizes = np.unique(periods, return_index=True, return_counts=True)
    return np.asarray(np.lexsort((track.novelty, periods))[firsts + sizes // 2])


def _timeline(result: NoiseResult, place: int, track: Track) -> Chart:
    rows, colours = _shown(track), class_hex_colours(len(result.names))
    kinds = np.where(track.novel[rows], -1, track.classes[rows])
    traces = []
    for kind in np.unique(kinds).tolist():
        own = rows[kinds == kind]
        cross = {"symbol": "x-thin", "line": {"color": "#1f2933", "width": 1.3}}
        traces.append(
            {
                "x": list(map(clock, track.starts[own])),
                "y": series(track.novelty[own], 3),
                "name": "novel" if kind < 0 else literal(result.names[kind], 20),
                "mode": "markers",
                "marker": {"size": 5} | (cross if kind < 0 else {"color": colours[kind]}),
            }
        )
    shade: Plotly = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    shade |= {"fillcolor": WARNING, "opacity": 0.18, "line": {"color": WARNING, "width": 1}}
    spells = [
        shade | {"x0": clock(each.start), "x1": clock(each.end)}
        for each in _longest(track.changes, _MOST_SHADED)
    ]
    shown = np.log10(track.novelty[rows].clip(1e-3))
    reach = [min(float(shown.min()), -0.5) - 0.1, max(float(shown.max()), 0.3) + 0.1]
    ticks = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]
    layout = {
        "xaxis": axis(type="date"),
        "yaxis": axis("Novelty", type="log", range=reach, tickvals=ticks),
        "shapes": [*spells, rule("y", 1)],
        "showlegend": True,
        "margin": {"l": 55, "r": 170, "t": 5, "b": 40},
    }
    return Chart(f"timeline-{place}", traces, layout, height=170, title=track.name)
