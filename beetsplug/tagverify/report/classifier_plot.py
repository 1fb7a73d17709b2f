"""Classifiers side by side: every measure, or average precision across features and frame sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from matplotlib import colormaps
from matplotlib.figure import Figure, SubFigure

from ..audio.cache import Recipe
from ..classifiers import NAMES
from ..evaluation.measures import MEASURES
from ..evaluation.ranking import Standing

MARKERS = "osD^v"


def classifier_figure(results: Mapping[str, Mapping[Recipe, Sequence[Standing]]]) -> Figure:
    """`results` is by field, and each field gets a band of panels."""
    figure = Figure(figsize=(14, 3.8 * len(results)), layout="constrained")
    bands = figure.subfigures(len(results), squeeze=False)[:, 0]
    for band, (field, by_recipe) in zip(bands, results.items(), strict=True):
        if len(by_recipe) > 1:
            band.suptitle(f"{field}: average precision on unseen artists")
            draw_recipes(band, by_recipe)
        else:
            [(recipe, standings)] = by_recipe.items()
            band.suptitle(
                f"{field}, {recipe.features} features, frame size {recipe.frame_size}: "
                "mean and standard deviation over folds, in total order"
            )
            draw_measures(band, standings)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure


def draw_measures(band: SubFigure, standings: Sequence[Standing]) -> None:
    names = [f"{standing.classifier} ({standing.score})" for standing in standings]
    panels = band.subplots(1, len(MEASURES), sharey=True)
    for panel, measure in zip(panels, MEASURES, strict=True):
        means = [standing.means[measure.name] for standing in standings]
        deviations = [standing.deviations[measure.name] for standing in standings]
        panel.errorbar(means, names, xerr=deviations, fmt="o", markersize=4, linewidth=1)
        panel.set_title(measure.title, fontsize="medium")
        panel.set_xlabel("higher is better" if measure.higher_is_better else "lower is better")
        panel.locator_params(axis="x", nbins=3)
    panels[0].set_ylim(len(names) - 0.5, -0.5)


def draw_recipes(band: SubFigure, by_recipe: Mapping[Recipe, Sequence[Standing]]) -> None:
    precision = {
        (standing.classifier, *recipe): standing.means["average_precision"]
        for recipe, standings in by_recipe.items()
        for standing in standings
    }
    classifiers, feature_sets, sizes = (list(dict.fromkeys(part)) for part in zip(*precision, strict=True))
    panels = band.subplots(1, len(feature_sets), sharey=True, squeeze=False)[0]
    for panel, features in zip(panels, feature_sets, strict=True):
        for place, name in enumerate(NAMES):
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
