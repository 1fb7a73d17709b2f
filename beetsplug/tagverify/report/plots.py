"""The plots of `beet tageval`: planted errors and tagging, a simulation's rates, and classifiers side by side."""

from collections.abc import Mapping, Sequence

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import PercentFormatter

from ..audio import Recipe
from ..config import CLASSIFIERS
from ..evaluation import Detection, TaggingAccuracy
from ..papers.measures import MEASURES, RankedClassifier
from ..papers.simulations import RATES, Grid, Series
from ..text import printable

MOST_TAGS = 20
LONGEST_LABEL = 48
MARKERS = "osD^v"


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
        label(panel, f"{accuracy.field} by sound: AUC on held-out artists", [tag.tag for tag in tags])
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


def classifier_figure(results: Mapping[str, Mapping[Recipe, Sequence[RankedClassifier]]]) -> Figure:
    """`results` is by field, and each field gets a band of panels."""
    figure = Figure(figsize=(14, 3.8 * len(results)), layout="constrained")
    bands = figure.subfigures(len(results), squeeze=False)[:, 0]
    for band, (field, by_recipe) in zip(bands, results.items(), strict=True):
        if len(by_recipe) > 1:
            band.suptitle(f"{field}: average precision on unseen artists")
            draw_recipes(band, by_recipe)
        else:
            [(recipe, ranking)] = by_recipe.items()
            band.suptitle(
                f"{field}, {recipe.features} features, frame size {recipe.frame_size}: "
                "mean and standard deviation over folds, in total order"
            )
            draw_measures(band, ranking)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure


def draw_measures(band: SubFigure, ranking: Sequence[RankedClassifier]) -> None:
    names = [f"{ranked.classifier} ({ranked.score})" for ranked in ranking]
    panels = band.subplots(1, len(MEASURES), sharey=True)
    for panel, measure in zip(panels, MEASURES, strict=True):
        means = [ranked.means[measure.name] for ranked in ranking]
        deviations = [ranked.deviations[measure.name] for ranked in ranking]
        panel.errorbar(means, names, xerr=deviations, fmt="o", markersize=4, linewidth=1)
        panel.set_title(measure.title, fontsize="medium")
        panel.set_xlabel("higher is better" if measure.higher_is_better else "lower is better")
        panel.locator_params(axis="x", nbins=3)
    panels[0].set_ylim(len(names) - 0.5, -0.5)


def draw_recipes(band: SubFigure, by_recipe: Mapping[Recipe, Sequence[RankedClassifier]]) -> None:
    precision = {
        (ranked.classifier, *recipe): ranked.means["average_precision"]
        for recipe, ranking in by_recipe.items()
        for ranked in ranking
    }
    classifiers, feature_sets, sizes = (list(dict.fromkeys(part)) for part in zip(*precision, strict=True))
    panels = band.subplots(1, len(feature_sets), sharey=True, squeeze=False)[0]
    for panel, features in zip(panels, feature_sets, strict=True):
        for place, name in enumerate(CLASSIFIERS):
            if name in classifiers:
                panel.plot(
                    list(map(str, sizes)),
                    [precision[name, features, size] for size in sizes],
                    color=("black", *colormaps["tab10"](range(10)))[place],
                    marker=MARKERS[place % len(MARKERS)],
                    label=name,
                )
        panel.set(title=features, xlabel="frame size")
    panels[0].set_ylabel("average precision")
    panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
