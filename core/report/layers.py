"""Which layers repeat each other: correlations and principal components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..wording import listed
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

# A layer is flagged as redundant from this |r| with another, or this R² from all the others.
_REDUNDANT_R = 0.9
_REDUNDANT_R2 = 0.95
_MOST_LAYERS = 100
# Up to this many layers, the two charts stand side by side.
_FEW_LAYERS = 8
# Arrows of the circle that are labelled
_MOST_LABELS = 16
_ARROWHEAD = {"size": [0, 10], "symbol": "arrow", "angleref": "previous", "opacity": 1}
_DIVERGING = [[0, "#4585b8"], [0.5, "#ffffff"], [1, "#d6604d"]]

# Principal components are measured on this many cells, and R² needs this many complete cells per
# layer.
_MOST_CELLS = 20_000
_CELLS_PER_LAYER = 3


@dataclass(frozen=True)
class PrincipalComponents:
    """The principal components of the layers' correlation matrix.

    `loadings` is (layers, components): the correlation of each with each. `scores` is (up to 3
    components, cells), and `shares` each component's part of the variance. `joint` is the
    correlation over the cells that have every layer, or None if they are too few.
    """

    correlation: Floats
    shares: Floats
    loadings: Floats
    scores: Floats
    joint: Floats | None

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
    as the layer's mean. A constant correlates with nothing.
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
    pairs = (both @ both.T).clip(1)
    means = scores @ both.T / pairs
    spreads = np.sqrt((np.square(scores) @ both.T / pairs - means**2).clip(0))
    covariance = scores @ scores.T / pairs - means * means.T
    correlation = (covariance / (spreads * spreads.T).clip(1e-9)).clip(-1, 1)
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
        correlation, shares, axes * np.sqrt(variances), axes[:, :3].T @ scores, joint
    )


def redundancy_section(
    names: Sequence[str], components: PrincipalComponents, terms: Terms
) -> Section:
    """Return the section on the layers' correlations, which flags the redundant layers."""
    word = terms.layer
    others = components.correlation - np.diag(np.diag(components.correlation))
    closest = np.abs(others).argmax(axis=1).tolist()
    cos2, predictable = components.cos2, components.predictable
    lines, flagged = [], []
    for layer, other in enumerate(closest):
        r, flag = others[layer, other], ""
        if abs(r) >= _REDUNDANT_R:
            flag = f"repeats {names[other]}"
        elif predictable[layer] >= _REDUNDANT_R2:
            flag = "a mix of the others"
        if flag:
            flagged.append(layer)
        figures = (
            "–" if np.isnan(figure) else f"{figure:.2f}".replace("-", "−")
            for figure in (r, predictable[layer], cos2[layer])
        )
        texts = (names[layer], names[other] if r else "–", *figures)
        lines.append([*map(HtmlCell, texts), HtmlCell(flag, tone="flag")])
    verdict = f"No {word} is redundant."
    if flagged:
        verdict = (
            f"Redundant: {listed([names[layer] for layer in flagged], 6)}. Leaving out one {word} "
            "of each such group loses little."
        )
    head = (word.capitalize(), "Most like", "r", "R² from the others", "cos²", "Redundant?")
    test = (
        f"A {word} is flagged at |r| ≥ {_REDUNDANT_R} with another, "
        f"or R² ≥ {_REDUNDANT_R2} from all."
    )
    if components.joint is None:
        test += f" Too few {terms.cell}s have every {word} for R² to be measured."
    reading = (
        f"Of the {word}s after their transforms. In the circle, arrows that lie along one line "
        "carry the same information, provided that they are long: cos², the squared length, is "
        f"the share of a {word} that these two components show. Orange marks redundant {word}s."
    )
    charts = [
        _correlation_matrix(names, components),
        _correlation_circle(names, components, flagged),
    ]
    return Section(
        f"What the {word}s share",
        [
            Passage("Correlations", reading, charts),
            Passage(f"Redundant {word}s", f"{verdict} {test}", [HtmlTable(head, lines)]),
        ],
    )


def _correlation_matrix(names: Sequence[str], components: PrincipalComponents) -> Chart:
    title = "Correlation"
    if len(names) > _MOST_LAYERS:
        title += f", of the first {_MOST_LAYERS}"
    names = names[:_MOST_LAYERS]
    table = components.correlation[: len(names), : len(names)].round(2) + 0.0
    trace = {
        "type": "heatmap",
        "z": table.tolist(),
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
    return Chart("correlations", [trace], layout, *size, title)


def _correlation_circle(
    names: Sequence[str], components: PrincipalComponents, flagged: Sequence[int]
) -> Chart:
    tips, cos2 = components.loadings[:, :2], components.cos2
    traces: list[Plotly] = []
    labels: list[Plotly] = []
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
        # Redundant layers point the same way, so their labels must step aside.
        side = "left" if x >= 0 else "right"
        taken = [
            earlier["y"]
            for earlier in labels
            if abs(earlier["x"] - x) < 0.7 and earlier["xanchor"] == side
        ]
        places = (y + 0.09 * step for step in (0, 1, -1, 2, -2, 3, -3))
        free = [at for at in places if all(abs(at - other) > 0.085 for other in taken)]
        if free and len(labels) < _MOST_LABELS:
            label = {"text": literal(names[layer], 16), "x": x, "y": free[0], "xanchor": side}
            labels.append(label | {"showarrow": False, "font": {"color": colour, "size": 11}})
    ring = {"type": "circle", "x0": -1, "y0": -1, "x1": 1, "y1": 1}
    frame = {"zeroline": True, "zerolinecolor": "#d5dae0", "showgrid": False, "dtick": 0.5}
    layout = {
        "xaxis": axis(components.title(0), range=[-1.55, 1.55], **frame),
        "yaxis": axis(components.title(1), range=[-1.2, 1.2], scaleanchor="x", **frame),
        "shapes": [ring | {"line": {"color": GREY, "width": 1}}],
        "annotations": labels,
    }
    size = (HALF, 420) if len(names) <= _FEW_LAYERS else (WIDTH, 500)
    return Chart("circle", traces, layout, *size, "Correlation circle")
