"""Named samples side by side."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rnb_sql.drift.measure import Drift
from rnb_sql.evaluation.outcomes.results import OutcomeEvaluation
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.report.figures import Grid, share_text
from rnb_sql.report.findings import Sample
from rnb_sql.report.metrics import METRICS
from rnb_sql.report.text.outcomes import main_fields
from rnb_sql.report.text.tables import figure

_TRAINING_ROWS = {"training": "yes", "same source": "maybe some"}


def samples_grid(samples: Sequence[Sample], has_threshold: bool, has_classes: bool) -> Grid:
    """A column for each sample, and a row for each figure that any of them has."""
    of_outcomes: dict[str, Callable[[Any], str]] = {
        "Rows with an outcome": lambda found: f"{found.rows:,}",
        "Training rows": lambda found: _TRAINING_ROWS.get(found.basis, "none known"),
    }
    for evaluation in (each.evaluation for each in samples):
        if isinstance(evaluation, OutcomeEvaluation):
            for field in main_fields(evaluation):
                of_outcomes[METRICS[field].heading] = partial(_field_text, field)
        elif evaluation:
            of_outcomes |= _binary_figures(has_threshold)
    score_psi = "PSI of the predicted class" if has_classes else "Score PSI"
    of_inputs: dict[str, Callable[[Drift], str]] = {
        "All rows": lambda drift: f"{drift.rows:,}",
        score_psi: lambda drift: figure(drift.score.psi, ".3f"),
        "Highest PSI of a feature": lambda drift: figure(
            max(shift.psi for shift in drift.features), ".3f"
        ),
    }
    rows = [
        (heading, *(text(each.evaluation) if each.evaluation else "-" for each in samples))
        for heading, text in of_outcomes.items()
    ]
    rows += [
        (heading, *(text(each.drift) if each.drift else "-" for each in samples))
        for heading, text in of_inputs.items()
    ]
    header = ("Measure", *(str(each.name) for each in samples))
    return Grid(header, [row for row in rows if set(row[1:]) != {"-"}])


def _binary_figures(has_threshold: bool) -> dict[str, Callable[[Evaluation], str]]:
    figures: dict[str, Callable[[Evaluation], str]] = {
        "Outcome rate": lambda found: _share(found.outcome_rate),
        "Predicted": lambda found: _share(found.mean_probability),
        "AUC": lambda found: figure(found.auc, ".3f"),
        "Its 95% interval": _auc_interval,
        "Gini": lambda found: figure(found.gini, "z.3f"),
        "KS": lambda found: figure(found.ks, ".3f"),
        "Brier score": lambda found: figure(found.brier),
        "Calibration error": lambda found: figure(found.calibration_error),
    }
    if has_threshold:
        figures |= {
            "Selected": lambda found: _share(found.selection_rate),
            "True positive rate": lambda found: _share(found.tpr),
            "False positive rate": lambda found: _share(found.fpr),
        }
    return figures


def _field_text(field: str, found: OutcomeEvaluation) -> str:
    return METRICS[field].text(getattr(found, field))


def _share(share: float | None) -> str:
    return "-" if share is None else share_text(share)


def _auc_interval(found: Evaluation) -> str:
    return "-" if found.auc_low is None else f"{found.auc_low:.3f} to {found.auc_high:.3f}"
