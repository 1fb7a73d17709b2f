"""A simulation's four rates against confidence and against support."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..evaluation.simulations import RATES, Grid, Series

MARKERS = "osD^"


def simulation_figure(title: str, grid: Grid, results: Sequence[Series]) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    figure.suptitle(title)
    support, confidence = grid.configured
    panels = figure.subplots(2, len(RATES), sharey=True)
    for (top, bottom), (name, flag) in zip(panels.T, RATES.items(), strict=True):
        for place, series in enumerate(results):
            style = {"marker": MARKERS[place % len(MARKERS)], "markersize": 3, "label": series.name}
            top.plot(grid.confidences, series.rates[support, :, flag], **style)
            bottom.plot(grid.supports, series.rates[:, confidence, flag], **style)
        top.set_title(f"{name.upper()}: {flag.meaning}")
        top.set_xlabel(f"confidence, at {grid.settings.min_support * 100:g}% support")
        bottom.set_xlabel(f"support, at {grid.settings.min_confidence * 100:g}% confidence")
    for panel in panels.flat:
        panel.set(xlim=(0, 1), ylim=(-0.03, 1.03))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    for panel in panels[:, 0]:
        panel.set_ylabel("share of tracks")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(results))
    return figure
