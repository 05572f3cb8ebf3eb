"""Observed against predicted in a drift check of classes, a count, an amount or a time."""

from collections.abc import Mapping

from rnb_sql.drift.experience import Comparison, Experience
from rnb_sql.report.figures import Grid
from rnb_sql.report.text.tables import figure
from rnb_sql.scorecard.points_text import amount_text
from rnb_sql.scorecard.spec import OutcomeKind

_HEADINGS = {
    "classes": ("Predicted share", "Observed share"),
    "count": ("Predicted", "Observed"),
    "amount": ("Mean predicted", "Mean observed"),
    "time": ("Events predicted", "Observed"),
}


def experience_grid(by_period: Mapping[str, Experience]) -> Grid:
    """A row for each period or, with classes, for each class in each period."""
    kind = next(iter(by_period.values())).kind
    rows = [
        (
            period,
            *([each.name] if kind == "classes" else []),
            f"{experience.rows:,}",
            *_predicted_and_observed(kind, each),
            figure(each.observed_to_predicted, ".3f"),
            figure(each.lift_achieved, "z.0%"),
            each.ranking,
            each.calibration or "",
        )
        for period, experience in by_period.items()
        for each in experience.comparisons
    ]
    names = ("Period", "Class") if kind == "classes" else ("Period",)
    figures = ("With an outcome", *_HEADINGS[kind], "Ratio", "Lift achieved")
    header = (*names, *figures, "Ranking", "Calibration")
    return Grid(header, rows, (*range(len(names)), len(header) - 2, len(header) - 1))


def lost_lift(experience: Experience) -> str:
    """The figure behind an alarm on the ranking."""
    failed = (each for each in experience.comparisons if each.ranking == "alarm")
    worst = min(failed, key=lambda each: each.lift_achieved or 0)
    subject = f"the class {worst.name}" if experience.kind == "classes" else "the outcome"
    return f"{subject} shows {figure(worst.lift_achieved, 'z.0%')} of the predicted lift."


def missed_level(experience: Experience) -> str:
    """The figures behind an alarm on the calibration."""
    first = next(each for each in experience.comparisons if each.calibration == "alarm")
    predicted, observed = _predicted_and_observed(experience.kind, first)
    subject = {
        "classes": f"a share of {predicted} was predicted for the class {first.name}",
        "count": f"a total of {predicted} was predicted",
        "amount": f"a mean of {predicted} was predicted",
        "time": f"{predicted} events were predicted",
    }
    return f"{subject[experience.kind]}, and {observed} observed."


def _predicted_and_observed(kind: OutcomeKind, each: Comparison) -> tuple[str, str]:
    if kind == "classes":
        return figure(each.mean_predicted, ".2%"), figure(each.mean_observed, ".2%")
    if kind == "amount":
        return amount_text(each.mean_predicted), amount_text(each.mean_observed)
    return amount_text(each.predicted_total), amount_text(each.observed_total)
