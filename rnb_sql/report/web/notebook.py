"""How a model, an explanation and drift show themselves in a notebook."""

from rnb_sql.drift.measure import Drift
from rnb_sql.evaluation.explain import Explanation
from rnb_sql.report.charts.drift import psi_by_period_chart, score_shift_chart
from rnb_sql.report.charts.model import waterfall_chart, weights_chart
from rnb_sql.report.classes import with_class_points
from rnb_sql.report.figures import Grid, largest_levels
from rnb_sql.report.segments import segments_grid
from rnb_sql.report.text.balance import reasons_text, result_grids
from rnb_sql.report.text.drift import drift_grids, drift_verdict
from rnb_sql.report.text.model import (
    size_heading,
    size_text,
    summary_text,
)
from rnb_sql.report.text.outcome_kinds import classes_grid, level_columns, periods_grid
from rnb_sql.report.text.results import interval_lines, recourse_lines, verdict_text
from rnb_sql.report.web.html import render_html
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.points_text import points_text
from rnb_sql.scorecard.segments import SegmentedCard, all_features

_MAX_LEVELS = 40  # of one feature


def model_html(card: Scorecard) -> str:
    lines = summary_text(card).splitlines()
    if any(len(feature.levels) > _MAX_LEVELS for feature in all_features(card)):
        lines.append(
            f"The table has at most {_MAX_LEVELS} levels of each feature, and .levels has them all."
        )
    charts = [] if card.method == "imported" else [weights_chart(card)]
    if isinstance(card, ClassesCard):
        lines.append("Under each class are its points.")
        grids = [classes_grid(card), _class_levels_grid(card)]
    elif isinstance(card, SegmentedCard):
        grids = [segments_grid(card), _levels_grid(card)]
    else:
        grids = [_levels_grid(card), *([periods_grid(card)] if card.outcome.periods else [])]
    return render_html("notebook", lines=lines, charts=charts, grids=grids)


def _levels_grid(card: Scorecard) -> Grid:
    columns = level_columns(card)
    if card.outcome.kind == "binary":
        columns = columns[:1]  # the outcome rate, without the weight of evidence
    rows = [
        (
            "" if place else feature.name,
            name,
            size_text(card, level.rows),
            *(column.text(level) for column in columns),
            points_text(card, level.points),
        )
        for feature in all_features(card)
        for place, (name, level) in enumerate(largest_levels(feature, _MAX_LEVELS))
    ]
    headings = (column.heading for column in columns)
    return Grid(("Feature", "Level", size_heading(card), *headings, "Points"), rows, (0, 1))


def _class_levels_grid(card: ClassesCard) -> Grid:
    rows = [
        (
            "" if place else feature.name,
            name,
            size_text(card, level.rows),
            *(points_text(card, each) for each in points),
        )
        for feature in card.first.features
        for place, (name, level, points) in enumerate(
            with_class_points(card, feature, largest_levels(feature, _MAX_LEVELS))
        )
    ]
    return Grid(("Feature", "Level", size_heading(card), *card.cards), rows, (0, 1))


def balance_html(card: Scorecard, balance: Explanation) -> str:
    lines = [
        verdict_text(card, balance),
        *interval_lines(card, balance),
        *recourse_lines(card, balance),
    ]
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
