"""The planted errors that each method found, and how well the sound predicts each tag."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..evaluation.planted import Detection
    from ..evaluation.tagging import TaggingAccuracy

MOST_TAGS = 20
LONGEST_LABEL = 48


def trust_figure(detections: Sequence[Detection], accuracies: Sequence[TaggingAccuracy]) -> Figure:
    tried = [detection for detection in detections if detection.runs]
    bars = [len(each.errors) + 1 for each in tried] + [len(each.tags[:MOST_TAGS]) for each in accuracies]
    heights = [0.9 + 0.25 * count for count in bars]
    figure = Figure(figsize=(9, sum(heights) + 0.4), layout="constrained")
    panels = list(figure.subplots(len(heights), squeeze=False, height_ratios=heights).flat)
    for panel, detection in zip(panels, tried, strict=False):
        draw_detection(panel, detection)
    for panel, accuracy in zip(panels[len(tried) :], accuracies, strict=True):
        tags = accuracy.tags[:MOST_TAGS]
        panel.barh(range(len(tags)), [tag.auc for tag in tags], color="#2b8a7e")
        panel.axvline(0.5, color="black", linestyle=":")
        label(panel, f"{accuracy.field} by sound: AUC on unheard artists", [tag.tag for tag in tags])
    if tried:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def draw_detection(panel: Axes, detection: Detection) -> None:
    counts = {
        f"{field}: {kind.value}": (found.planted, found.pta, found.gta)
        for (field, kind), found in detection.errors.items()
    }
    counts = dict(sorted(counts.items()))
    counts["untouched albums"] = detection.unspoiled, detection.false_pta, detection.false_gta
    pta, gta = ([row[place] / max(row[0], 1) for row in counts.values()] for place in (1, 2))
    panel.barh(range(len(counts)), pta, color="#c2362f", label="probably wrong")
    panel.barh(range(len(counts)), gta, left=pta, color="#d99a1c", label="worth a look")
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    label(panel, f"Planted errors, method: {detection.method}", list(counts))


def label(panel: Axes, title: str, names: Sequence[str]) -> None:
    # Between two dollar signs, matplotlib would read a tag as a formula.
    panel.set_title(printable(title), loc="left", parse_math=False)
    panel.set_yticks(range(len(names)), [printable(name)[:LONGEST_LABEL] for name in names], parse_math=False)
    panel.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
    panel.spines[["top", "right"]].set_visible(False)
