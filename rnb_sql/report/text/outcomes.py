"""The evaluation of classes, a count, an amount or a time to event, for a terminal."""

from collections.abc import Sequence

from rnb_sql.evaluation.outcomes.results import (
    AmountEvaluation,
    ClassesEvaluation,
    OutcomeAgainst,
    OutcomeEvaluation,
    PredictionBand,
    TimeEvaluation,
)
from rnb_sql.report.metrics import METRICS, amount_text, figures_table
from rnb_sql.report.text.tables import figure, text_table

_AMOUNTS = (
    "exposure",
    "mean_observed",
    "mean_predicted",
    "observed_to_predicted",
    "deviance_explained",
    "mean_deviance",
    "mae",
    "rmse",
    "gini",
    "normalised_gini",
)
_FIGURES_OF_KIND = {
    "count": _AMOUNTS,
    "amount": _AMOUNTS,
    "classes": ("deviance_explained", "log_loss", "accuracy", "balanced_accuracy"),
    "time": (
        "events",
        "predicted_events",
        "observed_to_predicted",
        "deviance_explained",
        "concordance",
    ),
}
_OMITTED_IF_UNDEFINED = ("exposure", "observed_to_predicted", "gini")
_CLASS = ("weight", "share", "mean_probability", "predicted_share", "precision", "recall", "auc")
_PERIOD = (
    "at_risk",
    "events",
    "observed_hazard",
    "predicted_hazard",
    "observed_cumulative",
    "predicted_cumulative",
)


def outcome_paragraphs(evaluation: OutcomeEvaluation, tables: bool) -> list[str | Sequence[str]]:
    """Tables, and lists of sentences. Without `tables`, only the main figures."""
    parts: list[str | Sequence[str]] = [evaluation.remarks, groups_table(evaluation)]
    if tables:
        parts += _details(evaluation)
    if evaluation.against:
        parts += [
            [f"Against {evaluation.against.name}, on the same rows:"],
            _against(evaluation, evaluation.against),
        ]
    return parts


def groups_table(evaluation: OutcomeEvaluation) -> str:
    """The main figures of all the rows and of each group."""
    fields = ["rows", "weight"] if evaluation.weighted else ["rows"]
    for field in _FIGURES_OF_KIND[evaluation.kind]:
        if field not in _OMITTED_IF_UNDEFINED or getattr(evaluation, field) is not None:
            fields.append(field)
    lines = [(each.group, each) for each in (evaluation, *evaluation.groups)]
    headings = {}
    if isinstance(evaluation, AmountEvaluation):
        headings["mean_deviance"] = f"Mean {evaluation.distribution} deviance"
    return figures_table(" & ".join(evaluation.by), fields, lines, **headings)


def _details(evaluation: OutcomeEvaluation) -> list[str | Sequence[str]]:
    size = "Weight" if evaluation.weighted else "Rows"
    if isinstance(evaluation, ClassesEvaluation):
        classes = [(each.name, each) for each in evaluation.classes]
        return [
            ["Each class against the rest:"],
            figures_table("Class", _CLASS, classes, weight=size),
            ["The actual classes, in rows, by the predicted ones:"],
            _confusion(evaluation),
        ]
    if isinstance(evaluation, TimeEvaluation):
        periods = [(each.period, each) for each in evaluation.periods]
        return [
            ["By period. The rate observed so far is the Kaplan-Meier estimate:"],
            figures_table("Period", _PERIOD, periods),
            [f"By the probability of the event by period {evaluation.periods[-1].period}:"],
            _bands(evaluation.bands, size),
        ]
    assert isinstance(evaluation, AmountEvaluation)
    return [
        ["By the prediction, highest first:"],
        _bands(evaluation.bands, size if evaluation.exposure is None else "Exposure"),
    ]


def _bands(bands: Sequence[PredictionBand], size: str) -> str:
    lines = [(f"{amount_text(band.low)} to {amount_text(band.high)}", band) for band in bands]
    fields = ["weight", "predicted", "observed"]
    if any(band.lift is not None for band in bands):
        fields.append("lift")
    return figures_table("Band", fields, lines, weight=size)


def _confusion(evaluation: ClassesEvaluation) -> str:
    names = [each.name for each in evaluation.classes]
    rows = [
        (name, *map(METRICS["weight"].text, weights))
        for name, weights in zip(names, evaluation.confusion)
    ]
    return text_table(("Actual", *names), rows)


def interval_text(low: float | None, high: float | None, sign: str = "") -> str:
    """An interval of figures of any size, or a dash."""
    return "-" if low is None else f"{amount_text(low, sign)} to {amount_text(high, sign)}"


def _against(evaluation: OutcomeEvaluation, against: OutcomeAgainst) -> str:
    better = "cannot tell"
    if against.high is not None and against.high < 0:
        better = "this model"
    elif against.low is not None and against.low > 0:
        better = against.name
    deviances = (
        METRICS["mean_deviance"].heading,
        amount_text(evaluation.mean_deviance),
        amount_text(against.mean_deviance),
        amount_text(against.deviance_difference, "+"),
        interval_text(against.low, against.high, "+"),
        better,
    )
    shares = (
        METRICS["deviance_explained"].heading,
        figure(evaluation.deviance_explained),
        figure(against.deviance_explained),
    )
    header = ("", "this model", against.name, "Difference", "95% interval", "Better")
    return text_table(header, [deviances, shares], (0, 5))
