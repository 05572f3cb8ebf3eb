"""Charts of how scores met outcomes, for all rows and by group."""

from collections.abc import Sequence

from matplotlib.ticker import PercentFormatter

from rnb_sql.evaluation.results import Bar, Figures, Group
from rnb_sql.fairness.results import Mitigation
from rnb_sql.report.charts.canvas import (
    BETTER,
    INK,
    MARKERS,
    MUTED,
    SERIES,
    WORSE,
    Chart,
    label,
    legend_below,
    new_chart,
    square,
    styled,
)
from rnb_sql.scorecard.card import Scorecard


@styled
def calibration_chart(figures: Figures, groups: Sequence[Group] = ()) -> Chart:
    """Of all the rows, or with `groups` of the largest of them."""
    if not groups:
        return _calibration([("", figures)], [BETTER], "Calibration")
    series = [(group.group, group) for group in _largest(groups)]
    return _calibration(series, SERIES, "Calibration by group")


@styled
def samples_calibration_chart(samples: Sequence[tuple[str, Figures]]) -> Chart:
    """A line for each named sample."""
    return _calibration(samples, SERIES, "Calibration by sample")


@styled
def samples_roc_chart(samples: Sequence[tuple[str, Figures]]) -> Chart:
    """A curve for each named sample that has both outcomes."""
    chart = new_chart()
    axes = chart.subplots()
    lines, names = [], []
    for (name, figures), colour, marker in zip(samples, SERIES, MARKERS):
        if figures.roc:
            false, true = zip(*figures.roc)
            lines += axes.plot(
                false, true, color=colour, marker=marker, markevery=0.2, markersize=4.5
            )
            names.append(name)
    square(axes, 1.0)
    axes.set(title="ROC by sample", xlabel="False positive rate", ylabel="True positive rate")
    legend_below(chart, lines, names)
    return chart


def _calibration(
    series: Sequence[tuple[str, Figures]], colours: Sequence[str], title: str
) -> Chart:
    chart = new_chart()
    axes = chart.subplots()
    lines = []
    for (_, curve), colour, marker in zip(series, colours, MARKERS):
        predicted = [band.mean for band in curve.bands]
        observed = [band.outcome_rate for band in curve.bands]
        lines += axes.plot(
            predicted, observed, marker=marker, color=colour, markersize=4.5, clip_on=False
        )
    bands = [band for _, curve in series for band in curve.bands]
    highest = max(max(band.mean, band.outcome_rate) for band in bands)
    reach = min(1.0, 1.1 * highest)
    square(axes, reach)
    axes.set(title=title, xlabel="Predicted probability", ylabel="Observed rate")
    if series[0][0]:
        legend_below(chart, lines, [name for name, _ in series])
    return chart


@styled
def roc_chart(figures: Figures) -> Chart:
    chart = new_chart()
    axes = chart.subplots()
    false, true = zip(*figures.roc)
    axes.plot(false, true, color=BETTER, linewidth=1.8, clip_on=False)
    axes.fill_between(false, true, color=BETTER, alpha=0.08, linewidth=0)
    square(axes, 1.0)
    axes.set(
        title=f"ROC curve, AUC {figures.auc:.3f}",
        xlabel="False positive rate",
        ylabel="True positive rate",
    )
    return chart


@styled
def scores_chart(card: Scorecard, figures: Figures) -> Chart:
    chart = new_chart()
    axes = chart.subplots()
    with_outcome, without = (BETTER, WORSE) if card.spec.favourable else (WORSE, BETTER)
    negatives, positives = (
        _shares(figures.distribution, side) for side in ("negatives", "positives")
    )
    axes.stairs(*negatives, fill=True, color=without, alpha=0.3, label="Without the outcome")
    axes.stairs(*positives, color=with_outcome, linewidth=1.6, label="With the outcome")
    axes.set(title="Scores by outcome", xlabel="Score", ylabel="Share of each kind")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    chart.legend(loc="outside lower center", ncols=2)
    return chart


@styled
def group_scores_chart(groups: Sequence[Group], cutoff: float | None) -> Chart:
    """A histogram for each group, on one axis. `cutoff` is the score at the threshold."""
    shown = _largest(groups)
    chart = new_chart(height=max(3.1, 0.9 + 0.65 * len(shown)))
    panels = chart.subplots(len(shown), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, group, colour in zip(panels, shown, SERIES):
        axes.stairs(*_shares(group.distribution, "weight"), fill=True, color=colour, alpha=0.75)
        axes.set_title(
            f"{label(group.group, 26, 2)} ({group.rows:,} rows)", fontsize=9, weight="normal", pad=2
        )
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        if cutoff is not None:
            axes.axvline(cutoff, color=INK, linestyle="--", linewidth=1)
    panels[-1].set_xlabel("Score" + " (the dashed line is the threshold)" * (cutoff is not None))
    cut = f": the {len(shown)} largest" if len(shown) < len(groups) else ""
    chart.suptitle(f"Scores by group{cut}", x=0.02, ha="left", fontsize=10, weight="bold")
    return chart


@styled
def frontier_chart(mitigation: Mitigation) -> Chart:
    chart = new_chart()
    axes = chart.subplots()
    for rows, colour, style in (("training", BETTER, "o-"), ("held_out", WORSE, "s--")):
        points = [point for point in mitigation.frontier if getattr(point, rows)]
        if points:
            gaps = [getattr(point, rows).gap for point in points]
            errors = [getattr(point, rows).brier for point in points]
            axes.plot(
                gaps,
                errors,
                style,
                color=colour,
                markersize=4,
                label=rows.replace("_", " ").capitalize(),
            )
        for figures in (getattr(point, rows) for point in points if point.chosen):
            name = "Chosen" if rows == "training" else None
            axes.plot(
                figures.gap,
                figures.brier,
                "o",
                markersize=11,
                fillstyle="none",
                color=INK,
                label=name,
            )
    if mitigation.max_gap is not None:
        axes.axvline(mitigation.max_gap, color=MUTED, linestyle=":", label="Aim")
    gap = str(mitigation.gap).replace("_", " ")
    axes.set(
        title="What a smaller gap costs",
        xlabel=f"Widest gap in {gap}",
        ylabel="Brier score (lower is better)",
    )
    axes.set_xlim(left=0)
    axes.ticklabel_format(useOffset=False)
    axes.grid()
    chart.legend(loc="outside lower center", ncols=4, columnspacing=1, handlelength=1.6)
    return chart


def _largest(groups: Sequence[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: -group.weight)[: len(SERIES)]


def _shares(bars: Sequence[Bar], part: str) -> tuple[list[float], list[float]]:
    """Heights that add up to 1, and their edges, with a height of 0 across each gap."""
    whole = sum(getattr(bar, part) for bar in bars) or 1.0
    heights, edges = [], [bars[0].low]
    for bar in bars:
        if bar.low - edges[-1] > (bar.high - bar.low) / 2:
            heights.append(0.0)
            edges.append(bar.low)
        heights.append(getattr(bar, part) / whole)
        edges.append(bar.high)
    return heights, edges
