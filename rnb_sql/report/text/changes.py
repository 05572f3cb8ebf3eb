"""What a refit changed, for a terminal."""

import math

from rnb_sql.evaluation.changes import Change, Changes, FeatureChange
from rnb_sql.evaluation.outcome_changes import NOTABLE_MOVE, OutcomeChanges
from rnb_sql.evaluation.outcomes.results import OutcomeAgainst
from rnb_sql.evaluation.results import Against
from rnb_sql.report.metrics import METRICS
from rnb_sql.report.text.outcomes import interval_text
from rnb_sql.report.text.tables import figure, printable, text_table
from rnb_sql.scorecard.points_text import amount_text


def changes_text(changes: Changes) -> str:
    """What `rnb refit` prints: the weights, the figures and the decisions, before and after."""
    summary = [f"Model {changes.before} became {changes.after}.", *changes.steps]
    if changes.problems:
        summary = [
            f"Model {changes.after} is surely worse than {changes.before}.",
            *changes.problems,
        ]
    parts = ["\n".join(map(printable, summary)), _weights_text(changes)]
    if isinstance(changes, OutcomeChanges) and changes.base_predictions:
        rows = [
            (each.name, amount_text(each.before), amount_text(each.after))
            for each in changes.base_predictions
        ]
        parts.append(text_table(("Without any points", "Before", "After"), rows))
    if changes.figures:
        parts.append(_figures_text(changes))
    return "\n\n".join([*parts, _rows_sentence(changes)])


def _weights_text(changes: Changes) -> str:
    rows = [
        (*_cells(feature.weight), *_largest_move(feature, changes)) for feature in changes.features
    ]
    # The intercept of a count, an amount or a time is shown as the prediction that it gives.
    if not (isinstance(changes, OutcomeChanges) and changes.base_predictions):
        rows.insert(0, (*_cells(changes.intercept), "", "", ""))
    moved = "multiplier" if _has_multipliers(changes) else "points"
    header = ("Weight", "Before", "After", f"Level whose {moved} moved most", "Before", "After")
    return text_table(header, rows, (0, 3))


def _has_multipliers(changes: Changes) -> bool:
    return isinstance(changes, OutcomeChanges) and changes.has_multipliers


def _rows_sentence(changes: Changes) -> str:
    """How many rows the new model treats differently."""
    if changes.rows is None:
        results = "predictions" if isinstance(changes, OutcomeChanges) else "decisions"
        return (
            "The rows lack a column that the earlier model needs, "
            f"so its {results} cannot be compared."
        )
    if not isinstance(changes, OutcomeChanges):
        return (
            f"At a threshold of {changes.threshold:g}, of {changes.rows:,} rows, "
            f"{changes.newly_selected:,} are newly "
            f"selected and {changes.no_longer_selected:,} no longer are."
        )
    if changes.kind == "classes":
        return f"The predicted class changes in {changes.reclassified:,} of {changes.rows:,} rows."
    subject = "probability by the last period" if changes.kind == "time" else "prediction"
    move = amount_text(changes.notable_move) if changes.notable_move else f"{NOTABLE_MOVE:.0%}"
    return (
        f"Of {changes.rows:,} rows, the {subject} rises by over {move} in {changes.risen:,}, "
        f"and falls by as much in {changes.fallen:,}."
    )


def _figures_text(changes: Changes) -> str:
    rows = []
    for each in changes.figures:
        metric = METRICS[each.name]
        rows.append((metric.heading, metric.text(each.before), metric.text(each.after)))
    if changes.held_out is None:
        table = text_table(("On these rows", "Before", "After"), rows)
        return f"{table}\nThe new model was fitted on these rows, which flatters it."
    intervals = _intervals(changes.against) if changes.against else {}
    rows_with_intervals = [
        (*row, intervals.get(each.name, "")) for row, each in zip(rows, changes.figures)
    ]
    header = ("On held-out rows", "Before", "After", "95% interval of the change")
    sentences = map(printable, [f"{changes.held_out}.", *changes.remarks])
    return "\n".join([text_table(header, rows_with_intervals), *sentences])


def _intervals(against: Against | OutcomeAgainst) -> dict[str, str]:
    if isinstance(against, OutcomeAgainst):
        return {"mean_deviance": interval_text(against.low, against.high, "+")}
    ends = {
        "auc": (against.low, against.high),
        "brier": (against.brier_low, against.brier_high),
        "log_loss": (against.log_loss_low, against.log_loss_high),
    }
    return {
        name: f"{low:+z.4f} to {high:+z.4f}"
        for name, (low, high) in ends.items()
        if low is not None
    }


def _cells(change: Change) -> tuple[str, str, str]:
    return change.name, figure(change.before, ".4f"), figure(change.after, ".4f")


def _largest_move(feature: FeatureChange, changes: Changes) -> tuple[str, str, str]:
    def move(change: Change) -> float:
        return abs((change.after or 0) - (change.before or 0))

    largest = max(feature.points, key=move, default=Change("", None, None))
    if not move(largest):
        return "", "", ""
    return largest.name, _level_text(largest.before, changes), _level_text(largest.after, changes)


def _level_text(points: float | None, changes: Changes) -> str:
    if points is not None and isinstance(changes, OutcomeChanges):
        if changes.has_multipliers:
            return f"{math.exp(points / 100):.3f}"
        if changes.kind == "amount":  # whose points are in its own unit
            return amount_text(points, "+")
    return figure(points, "+z.1f")
