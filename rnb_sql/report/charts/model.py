"""Charts that need only the model: its weights, one feature's points, and one row's waterfall."""

from itertools import accumulate

from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.evaluation.explain import Explanation
from rnb_sql.report.charts.canvas import (
    BETTER,
    INK,
    MUTED,
    WORSE,
    Chart,
    label,
    list_height,
    name_rows,
    new_chart,
    styled,
)
from rnb_sql.report.charts.classes import class_points_chart, class_weights_chart
from rnb_sql.report.charts.one_way import one_way_chart
from rnb_sql.report.figures import WATERFALL_STEPS, largest_levels, weight_lines, with_sides_named
from rnb_sql.report.segments import side_by_side
from rnb_sql.report.text.results import evidence_words, prediction_text
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.points_text import points_text

_MAX_ROWS = 40


@styled
def weights_chart(card: Scorecard) -> Chart:
    """The standardized and raw weights of the strongest features."""
    if card.method == "imported":
        raise RnbError("An imported card has points but no weights. Name a feature to draw.")
    if isinstance(card, ClassesCard):
        return class_weights_chart(card, _MAX_ROWS)
    card = side_by_side(card)
    lines = weight_lines(card)[:_MAX_ROWS]
    names = [label(line.feature.name) for line in lines]
    chart = new_chart(8.5, list_height(names))
    panels = chart.subplots(1, 2, sharey=True)
    estimates = {
        "Standardized weight": [line.standardized for line in lines],
        "Raw weight": [line.raw for line in lines],
    }
    for axes, (title, panel_estimates), colour in zip(
        panels, estimates.items(), (BETTER, "#9fb0c3")
    ):
        axes.barh(
            range(len(panel_estimates)),
            [each.value for each in panel_estimates],
            0.62,
            color=colour,
        )
        axes.hlines(
            range(len(panel_estimates)),
            [each.low for each in panel_estimates],
            [each.high for each in panel_estimates],
            INK,
            linewidth=1,
        )
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.set_title(title)
        name_rows(axes, names)
    notes = []
    if any(line.feature.std_error for line in lines):
        notes.append("Lines are 95% intervals.")
    if len(lines) < len(card.features):
        notes.append(f"The strongest {len(lines)} of {len(card.features):,} features.")
    chart.supxlabel(" ".join(notes), color=MUTED, fontsize=9)
    return chart


@styled
def feature_chart(card: Scorecard, name: str) -> Chart:
    """The points of one feature's commonest levels."""
    listed = card.first if isinstance(card, ClassesCard) else side_by_side(card)
    features = {feature.name: feature for feature in listed.features}
    if name not in features:
        raise RnbError(f"The model has no feature {name!r}. {did_you_mean(str(name), features)}")
    if isinstance(card, ClassesCard):
        return class_points_chart(card, name, _MAX_ROWS)
    if card.outcome.kind != "binary":
        return one_way_chart(card, features[name])
    levels = with_sides_named(features[name], largest_levels(features[name], _MAX_ROWS))
    names, points = [label(text) for text, _ in levels], [level.points for _, level in levels]
    chart = new_chart(7, list_height(names))
    axes = chart.subplots()
    bars = axes.barh(
        range(len(points)), points, 0.62, color=[_colour(card, each) for each in points]
    )
    axes.bar_label(bars, [points_text(card, each) for each in points], padding=3)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.margins(x=0.15)
    all_levels = len(features[name].levels)
    cut = (
        f" (the {len(levels)} commonest of {all_levels:,} levels)"
        if len(levels) < all_levels
        else ""
    )
    axes.set(title=label(name, 50), xlabel=f"Points{cut}")
    name_rows(axes, names)
    return chart


@styled
def waterfall_chart(card: Scorecard, balance: Explanation) -> Chart:
    """From the initial score, through the strongest evidence, to the final score."""
    steps = [(line.label, line.points) for line in balance.evidence if line.points]
    if len(steps) > WATERFALL_STEPS + 1:
        steps, rest = steps[:WATERFALL_STEPS], steps[WATERFALL_STEPS:]
        steps.append((f"{len(rest):,} other features", sum(points for _, points in rest)))
    points = [each for _, each in steps]
    reached = list(accumulate(points, initial=balance.initial_score))
    names = ["Initial score", *(label(text, 46) for text, _ in steps), "Final score"]
    chart = new_chart(8, list_height(names) + 0.3)
    axes = chart.subplots()
    axes.use_sticky_edges = False
    colours = [_colour(card, each) for each in points]
    bars = axes.barh(range(1, len(reached)), points, 0.62, left=reached[:-1], color=colours)
    axes.bar_label(bars, [points_text(card, each) for each in points], padding=3)
    axes.vlines(
        reached, range(len(reached)), range(1, len(reached) + 1), MUTED, linewidth=0.6, zorder=0.9
    )
    for row, score in ((0, balance.initial_score), (len(reached), balance.score)):
        axes.plot(score, row, "D", color=INK, markersize=6)
        shown = points_text(card, score, "")
        axes.annotate(
            shown, (score, row), (7, 0), textcoords="offset points", va="center", weight="bold"
        )
    name_rows(axes, names)
    for end in (0, -1):
        axes.get_yticklabels()[end].set_fontweight("bold")
    axes.margins(x=0.14)
    axes.set_xlabel(evidence_words(card).axis)
    title = prediction_text(card, balance)
    if balance.id:
        title = f"Row {balance.id}. {title}"
    chart.suptitle(label(title, 80), x=0.01, ha="left", weight="bold", fontsize=11)
    return chart


def _colour(card: Scorecard, points: float) -> str:
    return WORSE if points * card.harm_sign > 0 else BETTER
