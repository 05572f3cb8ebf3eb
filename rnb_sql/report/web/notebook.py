"""How a model, an explanation and drift show themselves in a notebook."""

from rnb_sql.drift.measure import Drift
from rnb_sql.evaluation.explain import Explanation
from rnb_sql.report.charts.drift import psi_by_period_chart, score_shift_chart
from rnb_sql.report.charts.model import waterfall_chart, weights_chart
from rnb_sql.report.figures import Grid, largest_levels
from rnb_sql.report.segments import segments_grid
from rnb_sql.report.text.balance import reasons_text, result_grids
from rnb_sql.report.text.drift import drift_grids, drift_verdict
from rnb_sql.report.text.model import (
    size_heading,
    size_text,
    summary_text,
)
from rnb_sql.report.text.results import recourse_lines, verdict_text
from rnb_sql.report.text.tables import figure
from rnb_sql.report.web.html import render_html
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import points_text
from rnb_sql.scorecard.segments import SegmentedCard, all_features

_MAX_LEVELS = 40  # of one feature


def model_html(card: Scorecard) -> str:
    features = all_features(card)
    rows = [
        (
            "" if place else feature.name,
            name,
            size_text(card, level.rows),
            figure(level.outcome_rate, ".1%"),
            points_text(card, level.points),
        )
        for feature in features
        for place, (name, level) in enumerate(largest_levels(feature, _MAX_LEVELS))
    ]
    lines = summary_text(card).splitlines()
    if any(len(feature.levels) > _MAX_LEVELS for feature in features):
        lines.append(
            f"The table has at most {_MAX_LEVELS} levels of each feature, and .levels has them all."
        )
    grid = Grid(("Feature", "Level", size_heading(card), "Outcome rate", "Points"), rows, (0, 1))
    charts = [] if card.method == "imported" else [weights_chart(card)]
    grids = [segments_grid(card), grid] if isinstance(card, SegmentedCard) else [grid]
    return render_html("notebook", lines=lines, charts=charts, grids=grids)


def balance_html(card: Scorecard, balance: Explanation) -> str:
    lines = [verdict_text(card, balance), *recourse_lines(card, balance)]
    if balance.reasons:
        lines.append(reasons_text(card, balance))
    rows = [(line.label, points_text(card, line.points)) for line in balance.evidence]
    grids = [*result_grids(card, balance), Grid(("Evidence", "Points"), rows)]
    return render_html(
        "notebook", lines=lines, charts=[waterfall_chart(card, balance)], grids=grids
    )


def drift_html(drift: Drift) -> str:
    charts = [score_shift_chart(drift), *([psi_by_period_chart(drift)] if drift.periods else [])]
    return render_html(
        "notebook", lines=[drift_verdict(drift)], charts=charts, grids=drift_grids(drift)
    )
