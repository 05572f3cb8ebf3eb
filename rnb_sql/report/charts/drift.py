"""Charts of drift."""

from matplotlib.ticker import PercentFormatter

from rnb_sql.drift.expected import PREDICTED
from rnb_sql.drift.limits import WATCH_PSI
from rnb_sql.drift.measure import Drift
from rnb_sql.report.charts.canvas import BETTER, INK, MUTED, WORSE, Chart, label, new_chart, styled

_MAX_TICKS = 8


@styled
def score_shift_chart(drift: Drift) -> Chart:
    bands = drift.score.levels
    chart = new_chart()
    axes = chart.subplots()
    axes.bar(
        range(len(bands)), [band.actual for band in bands], 0.85, color=BETTER, label="These rows"
    )
    edges = [place - 0.5 for place in range(len(bands) + 1)]
    axes.stairs(
        [band.expected for band in bands],
        edges,
        baseline=None,
        color=INK,
        linewidth=1.6,
        label="Training",
    )
    if drift.score.feature == PREDICTED:
        names = [label(band.level, 14, 1) for band in bands]
        axes.set_xticks(range(len(bands)), names, rotation=35, ha="right")
        axes.set(title="Predicted classes, now and in training", ylabel="Share of rows")
    else:
        axes.set_xticks([0, len(bands) - 1], [bands[0].level, bands[-1].level])
        axes.set(title="Scores, now and in training", xlabel="Score band", ylabel="Share of rows")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    chart.legend(loc="outside lower center", ncols=2)
    return chart


@styled
def psi_by_period_chart(drift: Drift) -> Chart:
    periods = drift.periods
    chart = new_chart()
    axes = chart.subplots()
    axes.plot([each.score.psi for each in periods], "o-", color=BETTER, markersize=4, label="Score")
    highest = [max(shift.psi for shift in each.features) for each in periods]
    axes.plot(highest, "s--", color=WORSE, markersize=4, label="Highest feature")
    edges = [place - 0.5 for place in range(len(periods) + 1)]
    limits = [each.score.psi_limit for each in periods]
    axes.stairs(
        limits,
        edges,
        baseline=None,
        color=MUTED,
        linestyle=":",
        linewidth=1.2,
        label="Score's limit",
    )
    places = range(0, len(periods), -(-len(periods) // _MAX_TICKS))
    axes.set_xticks(
        places, [label(periods[place].period, 14, 1) for place in places], rotation=35, ha="right"
    )
    axes.set(title="Drift by period", ylabel="PSI", ylim=(0, max(axes.get_ylim()[1], WATCH_PSI)))
    axes.grid(axis="y")
    chart.legend(loc="outside lower center", ncols=3)
    return chart
