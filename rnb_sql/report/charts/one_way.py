"""The actuary's chart of one feature: what was observed and what is charged, over its exposure."""

import math

from rnb_sql.report.charts.canvas import BETTER, INK, MUTED, RULE, Chart, label, new_chart
from rnb_sql.report.figures import largest_levels, with_sides_named
from rnb_sql.scorecard.card import Feature, Level, Scorecard
from rnb_sql.scorecard.readings import multiplier

_MAX_LEVELS = 20
_BARS_REACH = 0.3  # of the chart's height


def one_way_chart(card: Scorecard, feature: Feature) -> Chart:
    """Of a count, an amount or a time to event."""
    labelled = with_sides_named(feature, largest_levels(feature, _MAX_LEVELS))
    is_pair = len(feature.binnings) > 1
    levels, places = [level for _, level in labelled], range(len(labelled))
    chart = new_chart(4.4, 5.4 if is_pair else 3.5)
    behind = chart.subplots()
    exposures = [level.exposure or 0.0 for level in levels]
    bars = behind.bar(places, exposures, 0.8, color=RULE)
    behind.set(ylim=(0, (max(exposures) or 1) / _BARS_REACH))
    # A pair's long names stand upright, since at a slant they would push the axes aside.
    longest, angle = (54, 90) if is_pair else (20, 40)
    names = [label(name, longest, 1) for name, _ in labelled]
    size = 7 if is_pair or len(names) > 10 else 9
    side = "center" if is_pair else "top"
    behind.set_xticks(
        places, names, rotation=angle, ha="right", va=side, rotation_mode="anchor", size=size
    )

    axes = behind.twinx()
    axes.yaxis.tick_left()
    axes.yaxis.set_label_position("left")
    behind.set_yticks([])
    fitted = [_fitted(card, level) for level in levels]
    observed = [_observed(card, level) for level in levels]
    (model_dots,) = axes.plot(places, fitted, "o", color=BETTER, markersize=5)
    (observed_dots,) = axes.plot(places, observed, "x", color=INK, markersize=5)
    if not is_pair:  # a line joins only the levels that have an order
        ordered = feature.levels[: feature.binnings[0].ordered_levels]
        joined = sum(any(level is each for each in ordered) for level in levels)
        axes.plot(fitted[:joined], color=BETTER)
    is_additive = card.outcome.distribution == "normal"
    axes.axhline(0 if is_additive else 1, color=MUTED, linestyle=":", linewidth=1)
    low, high = axes.get_ylim()
    if not is_additive:  # so that a slight effect looks slight
        low, high = min(low, 0.9), max(high, 1.1)
    room_for_bars = low - (high - low) * _BARS_REACH
    axes.set_ylim(room_for_bars if is_additive else max(room_for_bars, 0), high)

    scale, size_name = "Multiplier", "Exposure" if card.spec.exposure else "Rows"
    if card.outcome.periods:
        scale, size_name = "Odds ratio of the hazard", "Periods at risk"
    axes.set_ylabel("Difference from the mean" if is_additive else scale)
    cut = f"\nThe {len(levels)} commonest levels" * (len(levels) < len(feature.levels))
    axes.set_title(label(feature.name, 34) + cut)
    chart.legend(
        [model_dots, observed_dots, bars[0]],
        ["Model", "Observed alone", size_name],
        loc="outside lower center",
        ncols=3,
        columnspacing=1,
        handlelength=1.2,
    )
    return chart


def _fitted(card: Scorecard, level: Level) -> float:
    if card.outcome.periods:
        return math.exp(level.points / card.scale.factor)
    return multiplier(card, level.points) or level.points


def _observed(card: Scorecard, level: Level) -> float:
    """The level's own rate against that of all the training rows, or NaN if it has none."""
    rate, overall = level.outcome_rate, (card.training.total or 0) / (card.training.exposure or 1)
    if rate is None:
        return math.nan
    if card.outcome.distribution == "normal":
        return rate - overall
    if card.outcome.periods:
        return rate * (1 - overall) / (overall * (1 - rate)) if rate < 1 else math.nan
    return rate / overall
