"""Charts of how classes, counts, amounts and times to event were predicted."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rnb_sql.evaluation.outcomes.results import (
    AmountEvaluation,
    ClassesEvaluation,
    PredictionBand,
    TimeEvaluation,
)
from rnb_sql.fairness.outcome_results import GroupMeasure, OutcomeAudit
from rnb_sql.report.charts.canvas import (
    BETTER,
    INK,
    MARKERS,
    MUTED,
    SERIES,
    Chart,
    label,
    legend_below,
    list_height,
    name_rows,
    new_chart,
    square,
    styled,
)
from rnb_sql.report.outcome_concerns import error_measure
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.readings import baselines

_MAX_MARKED = 24  # periods, beyond which a line has no dots
_MAX_GROUPS = 12
# Each measure's title, and the value that is free of error
_GROUP_MEASURES = {
    "prediction": ("Mean prediction", None),
    "observed_to_predicted": ("Observed / predicted", 1.0),
    "mean_error": ("Mean error", 0.0),
    "accuracy": ("Accuracy", None),
}


def chart_makers(
    card: Scorecard, evaluation: object, audit: object, samples: Sequence[tuple[str, Any]]
) -> dict[str, Callable[[], Chart]]:
    """A function for each chart that the results allow, by name. Any result may be None."""
    makers: dict[str, Callable[[], Chart]] = {}
    if card.outcome.periods:
        makers["baseline"] = partial(baseline_chart, card)
    if isinstance(evaluation, AmountEvaluation):
        makers["lift"] = partial(lift_chart, evaluation)
        if evaluation.gini is not None:
            makers["lorenz"] = partial(lorenz_chart, evaluation)
            makers["observed_to_predicted"] = partial(ratio_chart, evaluation)
    if isinstance(evaluation, ClassesEvaluation):
        makers["calibration"] = partial(class_calibration_chart, evaluation)
    if isinstance(evaluation, TimeEvaluation):
        makers["cumulative"] = partial(cumulative_chart, card, evaluation)
        makers["hazard"] = partial(hazard_chart, card, evaluation)
        if any(band.observed is not None for band in evaluation.bands):
            makers["lift"] = partial(lift_chart, evaluation)
    if isinstance(audit, OutcomeAudit):
        measures = {"group_predictions": "prediction", "group_errors": error_measure(audit)}
        for name, measure in measures.items():
            if groups := [g for g in audit.groups if g.measure == measure and not g.small]:
                makers[name] = partial(groups_chart, groups)
    if samples and not card.outcome.classes:
        makers["sample_calibration"] = partial(samples_chart, samples)
    return makers


@styled
def lift_chart(evaluation: AmountEvaluation | TimeEvaluation) -> Chart:
    """The predicted and the observed mean of each band."""
    chart = new_chart()
    axes = chart.subplots()
    bands = evaluation.bands[::-1]
    predicted, observed = [band.predicted for band in bands], [band.observed for band in bands]
    _predicted_and_observed(chart, axes, _number_bands(axes, bands), predicted, observed)
    if isinstance(evaluation, TimeEvaluation):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        mean = f"Share by period {evaluation.periods[-1].period}"
    else:
        mean = "Mean" if evaluation.exposure is None else "Rate"
    axes.set(title="Lift", ylabel=mean)
    return chart


@styled
def ratio_chart(evaluation: AmountEvaluation) -> Chart:
    """Actual over expected in each band."""
    chart = new_chart()
    axes = chart.subplots()
    bands = evaluation.bands[::-1]
    ratios = _with_gaps([band.observed_to_predicted for band in bands])
    axes.plot(_number_bands(axes, bands), ratios, "o", color=BETTER, markersize=5)
    axes.axhline(1, color=MUTED, linestyle=":", linewidth=1)
    low, high = axes.get_ylim()
    axes.set(title="Actual over expected", ylabel="Observed / predicted")
    axes.set_ylim(min(low, 0.75), max(high, 1.25))  # so that a small miss looks small
    axes.grid(axis="y")
    return chart


@styled
def lorenz_chart(evaluation: AmountEvaluation) -> Chart:
    """The ordered Lorenz curve, drawn through the edges of the bands."""
    chart = new_chart()
    axes = chart.subplots()
    bands = evaluation.bands[::-1]
    sizes = _running_shares([band.weight for band in bands])
    outcomes = _running_shares([band.weight * (band.observed or 0.0) for band in bands])
    axes.plot(sizes, outcomes, color=BETTER, linewidth=1.8, clip_on=False)
    axes.fill_between(sizes, outcomes, sizes, color=BETTER, alpha=0.08, linewidth=0)
    square(axes, 1.0)
    size = "rows" if evaluation.exposure is None else "exposure"
    axes.set(
        title=f"Lorenz curve, Gini {evaluation.gini:z.3f}",
        xlabel=f"Share of {size}, lowest prediction first",
        ylabel="Share of the outcome",
    )
    return chart


@styled
def class_calibration_chart(evaluation: ClassesEvaluation) -> Chart:
    """A small panel for each class, on its own scale."""
    classes = evaluation.classes
    columns = 2 if len(classes) in (2, 4) else 3
    rows = math.ceil(len(classes) / columns)
    chart = new_chart(5, 0.7 + rows * 4.4 / columns)
    for place, each in enumerate(classes, 1):
        axes = chart.add_subplot(rows, columns, place)
        predicted = [band.predicted for band in each.bands]
        observed = [band.observed or 0.0 for band in each.bands]
        axes.plot(predicted, observed, "o-", color=BETTER, markersize=3, clip_on=False)
        square(axes, min(1.0, 1.1 * max(*predicted, *observed)) or 1.0)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(2))
        axes.set_title(label(each.name, 48 // columns), fontsize=9, weight="normal")
    chart.suptitle("Calibration by class", x=0.02, ha="left", fontsize=10, weight="bold")
    chart.supxlabel("Predicted probability", color=MUTED, fontsize=9)
    chart.supylabel("Observed share", color=MUTED, fontsize=9)
    return chart


@styled
def baseline_chart(card: Scorecard) -> Chart:
    """The hazard of a row whose features give no points."""
    chart = new_chart()
    axes = chart.subplots()
    hazards = [baseline.hazard for baseline in baselines(card)]
    marker = "o" if len(hazards) <= _MAX_MARKED else ""
    axes.plot(card.outcome.periods, hazards, color=BETTER, marker=marker, markersize=4.5)
    _by_period(axes, card, "Baseline hazard", "Hazard")
    return chart


@styled
def cumulative_chart(card: Scorecard, evaluation: TimeEvaluation) -> Chart:
    """The mean prediction by each period, against Kaplan and Meier's estimate."""
    chart = new_chart()
    axes = chart.subplots()
    predicted = [each.predicted_cumulative for each in evaluation.periods]
    observed = [each.observed_cumulative for each in evaluation.periods]
    _predicted_and_observed(chart, axes, card.outcome.periods, predicted, observed, "Kaplan-Meier")
    _by_period(axes, card, "Events so far", "Share of rows")
    return chart


@styled
def hazard_chart(card: Scorecard, evaluation: TimeEvaluation) -> Chart:
    """The predicted and the observed hazard of those at risk in each period."""
    chart = new_chart()
    axes = chart.subplots()
    predicted = [each.predicted_hazard for each in evaluation.periods]
    observed = [each.observed_hazard for each in evaluation.periods]
    _predicted_and_observed(chart, axes, card.outcome.periods, predicted, observed)
    _by_period(axes, card, "Hazard by period", "Share of those at risk")
    return chart


@styled
def groups_chart(groups: Sequence[GroupMeasure]) -> Chart:
    """One measure of the largest groups, with 95% intervals."""
    shown = sorted(groups, key=lambda group: -group.rows)[:_MAX_GROUPS]
    names = [label(group.group, 18) for group in shown]
    chart = new_chart(height=list_height(names))
    axes = chart.subplots()
    places = range(len(shown))
    lows, highs = [group.low for group in shown], [group.high for group in shown]
    axes.hlines(places, _with_gaps(lows), _with_gaps(highs), INK, linewidth=1)
    axes.plot([group.value for group in shown], places, "o", color=BETTER)
    title, without_error = _GROUP_MEASURES[shown[0].measure]
    if without_error is not None:
        axes.axvline(without_error, color=MUTED, linestyle=":", linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    name_rows(axes, names)
    cut = f": the {len(shown)} largest" * (len(shown) < len(groups))
    chart.suptitle(f"{title} by group{cut}", x=0.02, ha="left", fontsize=10, weight="bold")
    return chart


@styled
def samples_chart(samples: Sequence[tuple[str, AmountEvaluation | TimeEvaluation]]) -> Chart:
    """Observed against predicted in each band, with a line for each sample."""
    chart = new_chart()
    axes = chart.subplots()
    lines = []
    for (_, evaluation), colour, marker in zip(samples, SERIES, MARKERS):
        predicted = [band.predicted for band in evaluation.bands]
        observed = _with_gaps([band.observed for band in evaluation.bands])
        lines += axes.plot(predicted, observed, color=colour, marker=marker, markersize=4.5)
    reach = axes.get_xlim()
    axes.plot(reach, reach, color=MUTED, linestyle=":", linewidth=1, zorder=1)
    axes.set(title="Calibration by sample", xlabel="Predicted", ylabel="Observed")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid()
    legend_below(chart, lines, [name for name, _ in samples])
    return chart


def _predicted_and_observed(
    chart: Chart,
    axes: Axes,
    places: Sequence[float],
    predicted: Sequence[float | None],
    observed: Sequence[float | None],
    observed_name: str = "Observed",
) -> None:
    is_crowded = len(places) > _MAX_MARKED
    style, size = ("-", 2.5) if is_crowded else ("o-", 5)
    axes.plot(places, _with_gaps(predicted), style, color=BETTER, markersize=4, label="Predicted")
    axes.plot(places, _with_gaps(observed), "x", color=INK, markersize=size, label=observed_name)
    axes.grid(axis="y")
    chart.legend(loc="outside lower center", ncols=2)


def _number_bands(axes: Axes, bands: Sequence[PredictionBand]) -> range:
    places = range(1, len(bands) + 1)
    axes.set_xticks(places)
    axes.set_xlabel("Band, lowest prediction first")
    return places


def _by_period(axes: Axes, card: Scorecard, title: str, share: str) -> None:
    periods = card.outcome.periods
    every = math.ceil(len(periods) / 6)
    axes.set_xticks(periods[::every], card.outcome.period_names[::every])
    axes.set(title=title, xlabel=label(f"Period ({card.spec.time})", 40, 1), ylabel=share)
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(True, axis="y")


def _running_shares(parts: Sequence[float]) -> list[float]:
    whole = sum(parts)
    return [so_far / whole for so_far in accumulate(parts, initial=0.0)]


def _with_gaps(values: Sequence[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]
