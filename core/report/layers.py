"""Which layers repeat each other: correlations and principal components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .content import (
    ACCENT,
    GREY,
    HALF,
    WARNING,
    WIDTH,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Plotly,
    Section,
    axis,
    literal,
    named_ticks,
    series,
)
from .data import Terms
from .redundancy import REDUNDANT_R, REDUNDANT_R2, Group, redundant_groups

_MOST_LAYERS = 100
# Up to this many layers, the two charts stand side by side.
_FEW_LAYERS = 8
# Arrows that are labelled on each side of the circle
_MOST_LABELS = 16
# The distance of labels from the centre of the circle, and from each other
_LABEL_RING, _LABEL_GAP = 1.1, 0.14
_ARROWHEAD = {"size": [0, 10], "symbol": "arrow", "angleref": "previous", "opacity": 1}
_DIVERGING = [[0, "#4585b8"], [0.5, "#ffffff"], [1, "#d6604d"]]

# Principal components are measured on this many cells, and R² needs this many complete cells per
# layer.
_MOST_CELLS = 20_000
_CELLS_PER_LAYER = 3
# Unrelated layers reach |r| ≥ 0.9 on three cells 29% of the time, and on ten 0.04%.
_LEAST_SHARED = 10
# A layer can stand in for another only if it has this share of that one's cells.
_LEAST_COVER = 0.9


@dataclass(frozen=True)
class PrincipalComponents:
    """The principal components of the layers' correlation matrix.

    `loadings` is (layers, components): the correlation of each with each. `scores` is (up to 3
    components, cells), and `shares` each component's part of the variance. `joint` is the
    correlation over the cells that have every layer, or None if they are too few. `shared` counts
    the cells that have both of each pair, and is 0 where they are too few to correlate.
    """

    correlation: Floats
    shares: Floats
    loadings: Floats
    scores: Floats
    joint: Floats | None
    shared: Floats

    @property
    def likeness(self) -> Floats:
        """|r| of each layer (row) with each other that has enough cells to replace it, else 0."""
        covers = self.shared >= _LEAST_COVER * np.diag(self.shared)[:, None]
        return np.abs(self.correlation) * covers * ~np.eye(len(covers), dtype=bool)

    @property
    def cos2(self) -> Floats:
        """The share of each layer's variance that the first two components hold."""
        return np.square(self.loadings[:, :2]).sum(axis=1).clip(0, 1)

    @property
    def predictable(self) -> Floats:
        """R² of each layer's regression on all the others, or NaN. Pairs that were correlated over
        different cells need not fit together, and would make every layer seem predictable."""
        if self.joint is None:
            return np.full(len(self.correlation), np.nan)
        variances, axes = np.linalg.eigh(self.joint)
        return (1 - 1 / (np.square(axes) / variances.clip(1e-9)).sum(axis=1)).clip(0, 1)

    def title(self, index: int) -> str:
        """Return the title of a component's axis, such as "PC1 (62%)"."""
        return f"PC{index + 1} ({self.shares[index]:.0%})"


def principal_components(values: Floats) -> PrincipalComponents:
    """Return the principal components of (layers, cells), in which NaN is missing.

    Each pair is correlated over the cells that have both, and in the scores a missing value counts
    as the layer's mean. A constant correlates with nothing, and nor do layers that seldom meet.
    """
    values = values[:, :_MOST_CELLS].astype(np.float64)
    present = np.isfinite(values)
    counts = present.sum(axis=1, keepdims=True).clip(1)
    mean = np.where(present, values, 0).sum(axis=1, keepdims=True) / counts
    scores = np.where(present, values - mean, 0)
    spread = np.sqrt(np.square(scores).sum(axis=1, keepdims=True) / counts)
    varies = spread > 1e-12 * np.abs(mean)
    scores = np.divide(scores, spread, out=np.zeros_like(scores), where=varies)

    both = present.astype(np.float64)
    shared = both @ both.T
    pairs = shared.clip(1)
    means = scores @ both.T / pairs
    spreads = np.sqrt((np.square(scores) @ both.T / pairs - means**2).clip(0))
    covariance = scores @ scores.T / pairs - means * means.T
    correlation = (covariance / (spreads * spreads.T).clip(1e-9)).clip(-1, 1)
    seldom = shared < min(_LEAST_SHARED, shared.max() / 2)
    correlation[seldom] = shared[seldom] = 0
    np.fill_diagonal(correlation, varies.ravel())

    variances, axes = np.linalg.eigh(correlation)
    variances, axes = variances[::-1].clip(0), axes[:, ::-1]
    axes = axes * np.where(axes.sum(axis=0) < 0, -1, 1)
    shares = variances / (variances.sum() or 1)
    complete, joint = present.all(axis=0), None
    if np.count_nonzero(complete) >= _CELLS_PER_LAYER * len(values):
        joint = (
            correlation if complete.all() else principal_components(values[:, complete]).correlation
        )
    return PrincipalComponents(
        correlation, shares, axes * np.sqrt(variances), axes[:, :3].T @ scores, joint, shared
    )


def redundancy_section(
    names: Sequence[str], components: PrincipalComponents, terms: Terms
) -> Section:
    """Return the section on the layers' correlations, and the groups that repeat each other."""
    word = terms.layer
    groups = redundant_groups(components.likeness, components.joint)
    spare = sorted(layer for group in groups for layer in group.spare)
    reading = (
        f"Of the {word}s after their transforms. In the circle, arrows that lie along one line "
        "carry the same information, provided that they are long: cos², the squared length, is "
        f"the share of a {word} that these two components show."
    )
    if not components.shared.all():
        reading += f" A pair is blank if too few {terms.cell}s have both."
    if spare:
        reading += f" Orange marks the {word}s that could be left out."
    charts = [_correlation_matrix(names, components), _correlation_circle(names, components, spare)]
    return Section(
        f"What the {word}s share",
        [
            _groups_passage(names, groups, components, terms),
            Passage("Correlations", reading, charts),
            Passage(f"Each {word}", "", [_likeness_table(names, components, word)]),
        ],
    )


def _groups_passage(
    names: Sequence[str], groups: Sequence[Group], components: PrincipalComponents, terms: Terms
) -> Passage:
    word = terms.layer
    test = (
        f"A {word} adds little at |r| ≥ {REDUNDANT_R} with another, or at R² ≥ {REDUNDANT_R2} "
        "from several."
    )
    if components.joint is None:
        test += f" Too few {terms.cell}s have every {word} for R² to be measured."
    if not groups:
        return Passage(f"Redundant {word}s", f"No {word} is redundant. {test}")
    lines = [
        [
            HtmlCell(", ".join(names[layer] for layer in group.kept)),
            HtmlCell(", ".join(names[layer] for layer in group.spare), tone="flag"),
            HtmlCell(f"{group.explained:.0%}"),
        ]
        for group in groups
    ]
    table = HtmlTable(("Keep", "Could be left out", "Share of it that is repeated"), lines)
    return Passage(
        f"Redundant {word}s", f"Each row is a group that repeats itself. {test}", [table]
    )


def _likeness_table(names: Sequence[str], components: PrincipalComponents, word: str) -> HtmlTable:
    others = components.correlation - np.diag(np.diag(components.correlation))
    cos2, predictable = components.cos2, components.predictable
    lines = []
    for layer, other in enumerate(np.abs(others).argmax(axis=1).tolist()):
        r = others[layer, other]
        figures = (
            "–" if np.isnan(figure) else f"{figure:.2f}".replace("-", "−")
            for figure in (r, predictable[layer], cos2[layer])
        )
        lines.append(list(map(HtmlCell, (names[layer], names[other] if r else "–", *figures))))
    return HtmlTable(
        (word.capitalize(), "Most like", "r", "R² from the others", "cos²"), lines, "pairs"
    )


def _correlation_matrix(names: Sequence[str], components: PrincipalComponents) -> Chart:
    title = "Correlation"
    if len(names) > _MOST_LAYERS:
        title += f", of the first {_MOST_LAYERS}"
    names = names[:_MOST_LAYERS]
    table = components.correlation[: len(names), : len(names)].round(2) + 0.0
    table[components.shared[: len(names), : len(names)] == 0] = np.nan
    trace = {
        "type": "heatmap",
        "z": list(map(series, table)),
        "zmin": -1,
        "zmax": 1,
        "colorscale": _DIVERGING,
        "colorbar": {"thickness": 10, "len": 0.6, "outlinewidth": 0},
        "hovertemplate": "%{x}<br>%{y}<br>r = %{z}<extra></extra>",
        "texttemplate": "%{z:.2f}" if len(names) <= 16 else "",
        "textfont": {"size": 11},
    }
    layout = {
        "xaxis": named_ticks(names, showline=False, constrain="domain"),
        "yaxis": named_ticks(names, showline=False, autorange="reversed"),
    }
    size = (HALF, 420) if len(names) <= _FEW_LAYERS else (WIDTH, 620 if len(names) <= 40 else 900)
    least_width = min(140 + 34 * len(names), size[0]) if len(names) <= 16 else 600
    return Chart("correlations", [trace], layout, *size, title, least_width)


def _correlation_circle(
    names: Sequence[str], components: PrincipalComponents, flagged: Sequence[int]
) -> Chart:
    tips, cos2 = components.loadings[:, :2], components.cos2
    traces: list[Plotly] = []
    for layer in np.argsort(-cos2)[:_MOST_LAYERS].tolist():
        x, y = tips[layer].tolist()
        colour = WARNING if layer in flagged else ACCENT
        traces.append(
            {
                "x": series([0, x], 3),
                "y": series([0, y], 3),
                "mode": "lines+markers",
                "line": {"color": colour, "width": 1.5},
                "marker": _ARROWHEAD | {"color": colour, "line": {"width": 0}},
                "text": f"{literal(names[layer], 80)}<br>cos² {cos2[layer]:.2f}",
                "hoverinfo": "text",
            }
        )
    labels = _arrow_labels(names, tips, np.argsort(-cos2)[:_MOST_LAYERS].tolist(), flagged)
    ring = {"type": "circle", "x0": -1, "y0": -1, "x1": 1, "y1": 1}
    frame = {
        "zeroline": True,
        "zerolinecolor": "#d5dae0",
        "showgrid": False,
        "tickvals": [-1, 0, 1],
    }
    layout = {
        "xaxis": axis(components.title(0), range=[-2, 2], constrain="domain", **frame),
        "yaxis": axis(
            components.title(1), range=[-1.3, 1.3], scaleanchor="x", constrain="domain", **frame
        ),
        "shapes": [ring | {"line": {"color": GREY, "width": 1}}],
        "annotations": labels,
    }
    size = (HALF, 420) if len(names) <= _FEW_LAYERS else (WIDTH, 500)
    return Chart("circle", traces, layout, *size, "Correlation circle", extras={"shape": 0.65})


def _arrow_labels(
    names: Sequence[str], tips: Floats, layers: Sequence[int], flagged: Sequence[int]
) -> list[Plotly]:
    """Names outside the circle, in the order of their arrows, each with a line to its own tip.

    On a side with no room for all, the first of the `layers` are named.
    """
    directions = tips / np.hypot(*tips.T).clip(1e-9)[:, None]
    labels = []
    for side, anchor in ((1, "left"), (-1, "right")):
        own = [layer for layer in layers if (tips[layer, 0] >= 0) == (side > 0)][:_MOST_LABELS]
        own.sort(key=lambda layer: directions[layer, 1])
        heights = _spread_out(_LABEL_RING * directions[own, 1])
        for layer, y in zip(own, heights.tolist(), strict=True):
            x = side * max(_LABEL_RING**2 - y**2, 0.04) ** 0.5
            colour = WARNING if layer in flagged else ACCENT
            tip = dict(zip("xy", series(tips[layer], 3), strict=True))
            place = {"ax": round(x, 3), "ay": round(y, 3), "axref": "x", "ayref": "y"}
            line = {"arrowhead": 0, "arrowwidth": 0.6, "arrowcolor": GREY, "xanchor": anchor}
            text = {"text": literal(names[layer], 16), "font": {"color": colour, "size": 11}}
            labels.append(tip | place | line | text)
    return labels


def _spread_out(heights: Floats) -> Floats:
    """Return rising heights, moved until they are a label apart and within the chart."""
    steps = _LABEL_GAP * np.arange(len(heights))
    lowest = heights - steps
    pushed_up, pushed_down = (
        np.maximum.accumulate(lowest),
        np.minimum.accumulate(lowest[::-1])[::-1],
    )
    return ((pushed_up + pushed_down) / 2).clip(-1.22, 1.22 - steps.max(initial=0)) + steps
