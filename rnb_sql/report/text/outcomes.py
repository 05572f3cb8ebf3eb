"""The evaluation of classes, a count, an amount or a time to event, in tables."""

from collections.abc import Sequence

from rnb_sql.evaluation.outcomes.results import (
    AmountEvaluation,
    ClassesEvaluation,
    OutcomeAgainst,
    OutcomeEvaluation,
    TimeEvaluation,
)
from rnb_sql.report.figures import Grid
from rnb_sql.report.metrics import METRICS, figures_grid
from rnb_sql.report.text.tables import figure, text_table
from rnb_sql.scorecard.points_text import amount_text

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
_PROPER_NAMES = {"poisson": "Poisson", "tweedie": "Tweedie"}
_OMITTED_IF_UNDEFINED = ("exposure", "observed_to_predicted", "gini")
_CLASS = ("weight", "share", "mean_probability", "predicted_share", "precision", "recall", "auc")
_PERIOD = (
    "at_risk",
    "events",
    "observed_hazard",
    "predicted_hazard",
    "observed_cumulative",
    "predicted_cumulative",
    "brier",
)


def outcome_paragraphs(evaluation: OutcomeEvaluation, tables: bool) -> list[str | Sequence[str]]:
    """Tables, and lists of sentences. Without `tables`, only the main figures."""
    parts: list[str | Sequence[str]] = [evaluation.remarks, text_table(*groups_grid(evaluation))]
    if tables:
        parts += _details(evaluation)
    if evaluation.against:
        parts += [
            [f"Against {evaluation.against.name}, on the same rows:"],
            text_table(*against_grid(evaluation, evaluation.against)),
        ]
    return parts


def main_fields(evaluation: OutcomeEvaluation) -> list[str]:
    """The names of the figures that sum up this kind of outcome."""
    return [
        field
        for field in _FIGURES_OF_KIND[evaluation.kind]
        if field not in _OMITTED_IF_UNDEFINED or getattr(evaluation, field) is not None
    ]


def groups_grid(evaluation: OutcomeEvaluation) -> Grid:
    """The main figures of all the rows and of each group."""
    sizes = ["rows", "weight"] if evaluation.weighted else ["rows"]
    lines = [(each.group, each) for each in (evaluation, *evaluation.groups)]
    headings = {}
    if isinstance(evaluation, AmountEvaluation):
        name = _PROPER_NAMES.get(evaluation.distribution, evaluation.distribution)
        headings["mean_deviance"] = f"Mean {name} deviance"
    fields = [*sizes, *main_fields(evaluation)]
    return figures_grid(" & ".join(evaluation.by), fields, lines, **headings)


def _details(evaluation: OutcomeEvaluation) -> list[str | Sequence[str]]:
    if isinstance(evaluation, ClassesEvaluation):
        return [
            ["Each class against the rest:"],
            text_table(*each_class_grid(evaluation)),
            ["The actual classes, in rows, by the predicted ones:"],
            text_table(*confusion_grid(evaluation)),
        ]
    if isinstance(evaluation, TimeEvaluation):
        return [
            ["By period. The rate observed so far is the Kaplan-Meier estimate:"],
            text_table(*each_period_grid(evaluation)),
            [f"By the probability of the event by period {evaluation.periods[-1].period}:"],
            text_table(*bands_grid(evaluation)),
        ]
    assert isinstance(evaluation, AmountEvaluation)
    return [["By the prediction, highest first:"], text_table(*bands_grid(evaluation))]


def _size_heading(evaluation: OutcomeEvaluation) -> str:
    if isinstance(evaluation, AmountEvaluation) and evaluation.exposure is not None:
        return "Exposure"
    return "Weight" if evaluation.weighted else "Rows"


def each_class_grid(evaluation: ClassesEvaluation) -> Grid:
    """Each class against the rest."""
    classes = [(each.name, each) for each in evaluation.classes]
    return figures_grid("Class", _CLASS, classes, weight=_size_heading(evaluation))


def each_period_grid(evaluation: TimeEvaluation) -> Grid:
    """The observed and the predicted hazard of each period, and their running totals."""
    return figures_grid("Period", _PERIOD, [(each.period, each) for each in evaluation.periods])


def bands_grid(evaluation: AmountEvaluation | TimeEvaluation) -> Grid:
    """The lift table."""
    bands = evaluation.bands
    lines = [(f"{amount_text(band.low)} to {amount_text(band.high)}", band) for band in bands]
    fields = ["weight", "predicted", "observed"]
    if any(band.lift is not None for band in bands):
        fields += ["observed_to_predicted", "lift"]
    return figures_grid("Band", fields, lines, weight=_size_heading(evaluation))


def confusion_grid(evaluation: ClassesEvaluation) -> Grid:
    """A row for each actual class, and a column for each predicted one."""
    names = [each.name for each in evaluation.classes]
    rows = [
        (name, *map(METRICS["weight"].text, weights))
        for name, weights in zip(names, evaluation.confusion)
    ]
    return Grid(("Actual", *names), rows)


def interval_text(low: float | None, high: float | None, sign: str = "") -> str:
    """An interval of figures of any size, or a dash."""
    return "-" if low is None else f"{amount_text(low, sign)} to {amount_text(high, sign)}"


def against_grid(evaluation: OutcomeEvaluation, against: OutcomeAgainst) -> Grid:
    """Both models' deviance, and which is better."""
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
        *[""] * 3,
    )
    header = ("", "this model", against.name, "Difference", "95% interval", "Better")
    return Grid(header, [deviances, shares], (0, 5))
