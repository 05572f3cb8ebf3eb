"""How each figure of a result is headed and written, wherever it is shown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rnb_sql.comparison.results import Comparison, Criterion
from rnb_sql.report.figures import Grid
from rnb_sql.report.text.tables import figure, text_table
from rnb_sql.scorecard.points_text import amount_text

_COUNT = ",.10g"  # a sum of weights, which may not be whole
_AMOUNT = "amount"  # in the outcome's own unit, which may be of any size


class Metric(NamedTuple):
    """A figure's heading, and the format of its values."""

    heading: str
    form: str = "z.4f"

    def text(self, value: float | None) -> str:
        """The value as a table shows it."""
        if self.form == _AMOUNT:
            return amount_text(value)
        if value and self.form == _COUNT:
            value = round(value, 1)
        return figure(value, self.form)


METRICS = {
    "rows": Metric("Rows", ","),
    "weight": Metric("Weight", _COUNT),
    "outcome_rate": Metric("Outcome rate"),
    "mean_probability": Metric("Mean probability"),
    "mean_score": Metric("Mean score", "z,.2f"),
    "brier": Metric("Brier"),
    "log_loss": Metric("Log loss"),
    "calibration_error": Metric("Calibration error"),
    "auc": Metric("AUC"),
    "auc_low": Metric("95% from"),
    "auc_high": Metric("to"),
    "gini": Metric("Gini"),
    "ks": Metric("KS"),
    "selection_rate": Metric("Selected"),
    "accuracy": Metric("Accuracy"),
    "precision": Metric("Precision"),
    "recall": Metric("Recall"),
    **{name: Metric(name.upper()) for name in ("f1", "tpr", "fpr")},
    **{name: Metric(name.upper(), _COUNT) for name in ("tp", "fp", "fn", "tn")},
    "fairness_penalty": Metric("Fairness penalty"),
    "fair_accuracy": Metric("Fair accuracy"),
    # Of a band
    "low_score": Metric("Scores from", "z,.1f"),
    "high_score": Metric("to", "z,.1f"),
    "mean": Metric("Mean probability"),
    "lift": Metric("Lift", ".2f"),
    "cumulative_share": Metric("Weight so far"),
    "captured": Metric("Outcomes so far"),
    # Of a cut-off
    "score": Metric("Score", "z,.1f"),
    "approval_rate": Metric("Approved"),
    "outcome_rate_selected": Metric("Outcome rate if selected"),
    "outcome_rate_others": Metric("If not"),
    # Of a grade
    "expected_rate": Metric("Expected rate"),
    "p_value": Metric("p-value"),
    # Of a part of a swap set
    "share": Metric("Share"),
    # Of those with a clean record
    "adverse": Metric("Adverse", _COUNT),
    "adverse_rate": Metric("Rate"),
    "share_of_adverse": Metric("Of all adverse"),
    # Of classes, counts, amounts and times to event
    "deviance_explained": Metric("Deviance explained"),
    "mean_deviance": Metric("Mean deviance", _AMOUNT),
    "exposure": Metric("Exposure", _COUNT),
    "mean_observed": Metric("Mean observed", _AMOUNT),
    "mean_predicted": Metric("Mean predicted", _AMOUNT),
    "observed_to_predicted": Metric("Observed / predicted"),
    "mae": Metric("MAE", _AMOUNT),
    "rmse": Metric("RMSE", _AMOUNT),
    "normalised_gini": Metric("Normalised Gini"),
    "balanced_accuracy": Metric("Balanced accuracy"),
    "predicted_share": Metric("Predicted share"),
    "predicted": Metric("Predicted", _AMOUNT),
    "observed": Metric("Observed", _AMOUNT),
    "events": Metric("Events", _COUNT),
    "predicted_events": Metric("Predicted events", ",.1f"),
    "concordance": Metric("Concordance"),
    "at_risk": Metric("At risk", _COUNT),
    "observed_hazard": Metric("Observed hazard"),
    "predicted_hazard": Metric("Predicted hazard"),
    "observed_cumulative": Metric("Observed so far"),
    "predicted_cumulative": Metric("Predicted so far"),
}


def figures_grid(
    title: str, fields: Sequence[str], lines: Iterable[tuple[str, object]], **headings: str
) -> Grid:
    """A line for each record and a column for each field. `headings` replace the usual ones."""
    rows = [
        (name, *(METRICS[field].text(getattr(record, field)) for field in fields))
        for name, record in lines
    ]
    return Grid((title, *(headings.get(field, METRICS[field].heading) for field in fields)), rows)


def figures_table(
    title: str, fields: Sequence[str], lines: Iterable[tuple[str, object]], **headings: str
) -> str:
    """`figures_grid` for a terminal."""
    return text_table(*figures_grid(title, fields, lines, **headings))


def all_criteria(comparison: Comparison) -> list[Criterion]:
    """The paper's criteria, then AUC and log loss, which need no threshold."""
    criteria = list(comparison.criteria)
    for name in ("auc", "log_loss"):
        values = tuple(getattr(entry.evaluation, name) for entry in comparison.entries)
        criteria.append(Criterion(name, "all", values, lower_is_better=name == "log_loss"))
    return criteria
