"""The reports on training a noise fingerprint, and on classified records."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...arrays import Integers
from ...feedback import Feedback
from ...model.classes import class_hex_colours
from ...report.content import (
    WARNING,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Plotly,
    Section,
    axis,
    band,
    literal,
    rule,
    series,
)
from ...report.data import RunRecord
from ...report.methods import confusion_passage
from ...report.page import write_page
from ...validity.agreement import Score
from ...wording import counted, listed, number
from .files import channel_name
from .model import Fingerprint
from .result import LASTING, Change, NoiseResult, Track, clock
from .windows import SECONDS, STEP, ReadStats

# What each kind of folds shows
_FOLD_NOTES = {
    "time": "That tests it on other times at the same stations, not at a new site.",
    "station": "That tests it at stations that it has never heard.",
    "shuffled": "These scores are optimistic: each test window overlaps others that the network "
    "learned from. Use folds by time block or by station for a fair figure.",
}
# The spectra of more classes are drawn without their quartiles.
_MOST_BANDS = 6

_MOST_CHARTS, _MOST_POINTS, _MOST_LISTED, _MOST_SHADED = 30, 900, 30, 100


def write_training_report(
    model: Fingerprint,
    read_stats: Mapping[str, ReadStats],
    run: RunRecord,
    path: Path,
    feedback: Feedback,
) -> None:
    """Write the HTML report on a fingerprint's accuracy, spectra and records."""
    counts = model.validation.confusion
    facts = [
        counted(len(model.names), "class", "classes"),
        counted(int(counts.sum()), "window"),
        model.settings.network.upper(),
        f"{model.lowest_frequency:g}–{model.band:g} Hz",
    ]
    confusion = confusion_passage(counts, model.names, "window")
    sections = [
        Section(
            "How often it is right",
            [_training_verdict(model), _accuracy_by_class(model), confusion],
        ),
        Section("What each class sounds like", [_spectra_chart(model)]),
        records_section(read_stats),
    ]
    write_page(run, " · ".join(facts), sections, path, feedback)


def _score_text(score: Score) -> str:
    return f"{100 * score.value:.1f} ± {score.spread:.1%}"


def _training_verdict(model: Fingerprint) -> Passage:
    tested = model.validation
    sizes = tested.confusion.sum(axis=1)
    commonest, shuffled = sizes.max() / sizes.sum(), tested.folds_by == "shuffled"
    text = (
        f"The windows were split into {tested.folds} folds {tested.kind}, and each fold was "
        f"classified by a network that had not seen it. {_FOLD_NOTES[tested.folds_by]} "
        f"Always naming the largest class gets {commonest:.1%}. Where classes were recorded with "
        "different instruments, the network may be telling the instruments apart."
    )
    title = f"{_score_text(tested.accuracy)} of held-out windows are right"
    if shuffled:
        title += " (optimistic)"
    doubt = shuffled or tested.accuracy.value <= commonest
    return Passage(title, text, tone="verdict doubt" if doubt else "verdict")


def _accuracy_by_class(model: Fingerprint) -> Passage:
    tested = model.validation
    scores = zip(tested.precision, tested.recall, tested.f1, strict=True)
    rows = [
        [
            HtmlCell(name, swatch=colour, tone="strong"),
            HtmlCell(f"{size:,}"),
            *map(HtmlCell, map(_score_text, class_scores)),
        ]
        for name, colour, size, class_scores in zip(
            model.names,
            class_hex_colours(len(model.names)),
            tested.confusion.sum(axis=1),
            scores,
            strict=True,
        )
    ]
    text = (
        "Precision is the share of the windows given a class that belong to it, recall the share "
        "of its own windows that were found, and F1 their harmonic mean. After each ± is the "
        "standard deviation over the folds."
    )
    head = ("Class", "Windows", "Precision", "Recall", "F1")
    return Passage("Each class", text, [HtmlTable(head, rows, "grid named")])


def _spectra_chart(model: Fingerprint) -> Passage:
    frequencies = model.spectra.frequencies
    heard = (frequencies >= model.lowest_frequency) & (frequencies <= model.band)
    across, bands, lines = frequencies[heard], [], []
    for name, colour, (low, middle, high) in zip(
        model.names,
        class_hex_colours(len(model.names)),
        model.spectra.quartiles[:, :, heard],
        strict=True,
    ):
        outline = {
            "x": series(np.append(across, across[::-1])),
            "y": series(np.append(low, high[::-1]), 4),
        }
        bands.append(band(outline, colour))
        line = {"mode": "lines", "line": {"color": colour, "width": 2}, "name": literal(name)}
        lines.append({"x": series(across), "y": series(middle, 4)} | line)
    layout = {
        "xaxis": axis(
            "Frequency (Hz)", type="log", tickvals=[0.2, 0.4, 0.7, 1, 2, 3, 5, 7, 10, 15, 20, 30]
        ),
        "yaxis": axis("Share of power per Hz (dB)"),
        "showlegend": True,
    }
    text, traces = "Lines are the median spectra", lines
    if len(lines) <= _MOST_BANDS:
        text += ", and bands the middle half of the windows"
        traces = bands + lines
    text += ". Loudness is taken out; the instrument's response is not."
    return Passage("", text, [Chart("spectra", traces, layout, height=420)])


def write_timeline_report(
    result: NoiseResult, run: RunRecord, path: Path, feedback: Feedback
) -> None:
    """Write the HTML report on classified records, with the most changed channels first."""
    tracks = sorted(result.tracks, key=lambda track: (not track.changes, -track.unusual.mean()))
    first, last = (
        min(track.starts[0] for track in tracks),
        max(track.starts[-1] for track in tracks),
    )
    facts = [
        counted(len(tracks), "channel"),
        counted(result.windows, "window"),
        f"{clock(first)} to {clock(last)} UTC",
    ]
    sections = [
        Section("What changed", [_timeline_verdict(result, tracks), *_change_table(result)]),
        Section("Timeline", _timelines(result, tracks)),
        Section("Each channel", [_channel_table(result)]),
        records_section(result.read_stats),
    ]
    write_page(run, " · ".join(facts), sections, path, feedback)


def _timeline_verdict(result: NoiseResult, tracks: list[Track]) -> Passage:
    changed = [track.name for track in tracks if track.changes]
    title = f"Lasting change at {listed(changed, 3)}" if changed else "No lasting change"
    text = (
        f"{result.novel / result.windows:.1%} of the windows are novel: unlike any that the model "
        "learned from, so that their class means little. A change is a spell of at least "
        f"{LASTING} windows that are novel, or not of the channel's usual class. Weather, "
        "earthquakes and a failing sensor cause changes too."
    )
    return Passage(title, text, tone="verdict doubt" if changed else "verdict")


def _longest(changes: list[Change], most: int) -> list[Change]:
    return sorted(changes, key=lambda change: change.start - change.end)[:most]


def _change_table(result: NoiseResult) -> list[Passage]:
    changes = [(track, change) for track in result.tracks for change in track.changes]
    longest = sorted(changes, key=lambda pair: pair[1].start - pair[1].end)[:_MOST_LISTED]
    rows = []
    for track, change in sorted(longest, key=lambda pair: pair[1].start):
        novel, odd = track.novel[change.rows], track.unusual[change.rows]
        like = result.names[np.bincount(track.classes[change.rows][odd]).argmax()]
        rows.append(
            [
                HtmlCell(track.name, tone="strong"),
                HtmlCell(clock(change.start)),
                HtmlCell(number(float((change.end - change.start) / np.timedelta64(60, "s")))),
                HtmlCell("nothing known" if 2 * novel.sum() >= odd.sum() else like),
                HtmlCell(number(float(track.novelty[change.rows].max()))),
            ]
        )
    head = ("Channel", "From (UTC)", "Minutes", "Sounds like", "Highest novelty")
    text = f"The longest {len(rows)} of {len(changes):,}." if len(changes) > len(rows) else ""
    return [Passage("Changes", text, [HtmlTable(head, rows, "grid named")])] if rows else []


def _channel_table(result: NoiseResult) -> Passage:
    colours = class_hex_colours(len(result.names))
    rows = [
        [
            HtmlCell(track.name, tone="strong"),
            HtmlCell("none")
            if track.usual is None
            else HtmlCell(result.names[track.usual], swatch=colours[track.usual]),
            *(
                HtmlCell(f"{share.mean():.1%}")
                for share in (~track.unusual, track.unusual & ~track.novel, track.novel)
            ),
            HtmlCell(f"{len(track.changes):,}"),
        ]
        for track in result.tracks
    ]
    head = ("Channel", "Usual class", "As usual", "Another class", "Novel", "Changes")
    text = (
        "The usual class is the one named after the station or, failing that, the commonest "
        "among its windows that are not novel."
    )
    return Passage("", text, [HtmlTable(head, rows, "grid named")])


def _timelines(result: NoiseResult, tracks: list[Track]) -> list[Passage]:
    text = (
        "Each dot is a window, coloured by its class. Crosses, above the dashed line, are novel, "
        "and changes are shaded. The most changed channels come first."
    )
    if any(len(track.starts) > _MOST_POINTS for track in tracks):
        text += " In long records a dot is the median window of its period."
    if len(tracks) > _MOST_CHARTS:
        text += f" These are the first {_MOST_CHARTS} of {len(tracks):,}."
    charts = [_timeline_chart(result, *numbered) for numbered in enumerate(tracks[:_MOST_CHARTS])]
    return [Passage("", "" if index else text, [chart]) for index, chart in enumerate(charts)]


def _plotted_windows(track: Track) -> Integers:
    """Every window, or the one of median novelty in each of many equal periods."""
    if len(track.starts) <= _MOST_POINTS:
        return np.arange(len(track.starts))
    share = (track.starts - track.starts[0]) / (track.starts[-1] - track.starts[0])
    periods = (share * (_MOST_POINTS - 1)).astype(int)
    _, firsts, sizes = np.unique(periods, return_index=True, return_counts=True)
    return np.asarray(np.lexsort((track.novelty, periods))[firsts + sizes // 2])


def _timeline_chart(result: NoiseResult, index: int, track: Track) -> Chart:
    rows, colours = _plotted_windows(track), class_hex_colours(len(result.names))
    kinds = np.where(track.novel[rows], -1, track.classes[rows])
    traces = []
    for kind in np.unique(kinds).tolist():
        of_kind = rows[kinds == kind]
        cross = {"symbol": "x-thin", "line": {"color": "#1f2933", "width": 1.3}}
        traces.append(
            {
                "x": list(map(clock, track.starts[of_kind])),
                "y": series(track.novelty[of_kind], 3),
                "name": "novel" if kind < 0 else literal(result.names[kind], 20),
                "mode": "markers",
                "marker": {"size": 5} | (cross if kind < 0 else {"color": colours[kind]}),
            }
        )
    shade: Plotly = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    shade |= {"fillcolor": WARNING, "opacity": 0.18, "line": {"color": WARNING, "width": 1}}
    spells = [
        shade | {"x0": clock(change.start), "x1": clock(change.end)}
        for change in _longest(track.changes, _MOST_SHADED)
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
    return Chart(f"timeline-{index}", traces, layout, height=170, title=track.name)


def records_section(read_stats: Mapping[str, ReadStats]) -> Section:
    """Return the section that counts each channel's windows, and what was left out."""
    rows = [
        [
            HtmlCell(channel_name(channel), tone="strong"),
            HtmlCell(listed([f"{rate:g}" for rate in sorted(stats.rates)])),
            *(
                HtmlCell(f"{count:,}")
                for count in (
                    *(stats.windows, stats.dead, stats.clipped),
                    *(stats.gaps, stats.overlaps, stats.short),
                )
            ),
        ]
        for channel, stats in read_stats.items()
    ]
    head = ("Channel", "Rate (Hz)", "Windows", "Dead", "Clipped", "Gaps", "Overlaps", "Too short")
    text = (
        f"Windows last {SECONDS} s and start every {STEP} s. Dead and clipped ones are left out, "
        "and so are stretches too short for one. No window spans a gap, and overlapping data "
        "count once."
    )
    return Section("The records", [Passage("", text, [HtmlTable(head, rows, "grid named")])])
