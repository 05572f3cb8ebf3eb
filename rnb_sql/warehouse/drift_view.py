"""Drift as a view, for a dashboard or a test in the warehouse."""

from rnb_sql.drift.expected import PREDICTED, SCORE
from rnb_sql.drift.periods import ALL_ROWS
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.version import model_version
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import TableName
from rnb_sql.warehouse.views import View

_COLUMNS = {
    "period": f"The period, or {ALL_ROWS}.",
    "feature": f"The feature, or {SCORE}.",
    "rows": "The rows in the period, each counted as often as its frequency says.",
    "psi": "The population stability index against the training rows.",
    "psi_limit": "The PSI above which there is an alarm.",
    "points_shift": "The mean points, less those of training.",
    "missing": "The share of rows with a missing value.",
    "training_missing": "That share in training.",
    "unseen": "The share of rows with a value that training never saw.",
    "status": "stable, watch or alarm.",
    "model_version": "The hash of the model.",
}
_OF_CLASSES = {
    "feature": f"The feature, or {PREDICTED} for the mix of predicted classes.",
    "points_shift": "Empty, since each class has points of its own.",
}


def drift_view(card: Scorecard, stem: TableName, query: Sql) -> View:
    """`N_drift`, with what each of its columns means."""
    description = (
        f"How the rows differ from those that rnb-sql model {model_version(card)} was fitted on."
    )
    columns = _COLUMNS | _OF_CLASSES if card.outcome.classes else _COLUMNS
    return View("drift", stem.suffixed("_drift"), query, description, columns)
