"""What the scorecard says of classes, a count, an amount or a time, in each field's words."""

from collections.abc import Callable
from typing import NamedTuple

from rnb_sql.report.figures import Grid
from rnb_sql.report.text.tables import figure
from rnb_sql.scorecard.card import VARIANCE_POWER, Level, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.points_text import amount_text, points_text
from rnb_sql.scorecard.readings import base_prediction, baselines, has_multipliers, multiplier

_MODELS = {
    "poisson": "a Poisson model",
    "gamma": "a gamma model with a log link",
    "tweedie": f"a Tweedie model with a log link and a power of {VARIANCE_POWER['tweedie']}",
    "normal": "a least squares model",
}


class LevelColumn(NamedTuple):
    """One column of the table of levels."""

    heading: str
    text: Callable[[Level], str]


def prediction_text(card: Scorecard) -> str:
    """What follows "predicts" for classes, a count or an amount."""
    spec = card.spec
    if card.outcome.classes:
        return f"the class of {spec.target}"
    return f"the {spec.outcome} {spec.target}" + (
        f", as a rate per unit of {spec.exposure}" if spec.exposure else ""
    )


def outcome_in_rows(card: Scorecard) -> str:
    """What the training rows held, to follow "with"."""
    training = card.training
    if isinstance(card, ClassesCard):
        return f"{len(card.cards)} classes"
    total, exposure = training.total or 0.0, training.exposure or 1.0
    if card.outcome.kind == "time":
        return f"{amount_text(total)} events in {amount_text(exposure)} periods at risk"
    if card.spec.exposure:
        return (
            f"a total of {amount_text(total)} on an exposure of {amount_text(exposure)}, which is "
            f"a rate of {amount_text(total / exposure)}"
        )
    return f"a mean of {amount_text(total / exposure)}"


def scoring_sentences(card: Scorecard) -> list[str]:
    """How points become a prediction."""
    if card.outcome.classes:
        return [
            "Each class has its own points, and the class with the highest score is predicted. "
            f"A lead of {card.scale.factor:g} points adds 1 to its log odds against another."
        ]
    direction = f"A higher score is {'worse' if card.harm_sign > 0 else 'better'}."
    initial = f"The initial score is {points_text(card, card.initial_score, '')}"
    if card.outcome.distribution is None:
        return [
            f"{initial}. In each period, the log odds of the hazard are the score plus the "
            f"period's points, over {card.scale.factor:g}. {direction}"
        ]
    model = f"It is {_MODELS[card.outcome.distribution]}"
    if (dispersion := card.training.dispersion) is not None:
        if has_multipliers(card):
            model += f", and its dispersion is {amount_text(dispersion)}"
        else:
            model += (
                f", and its residuals have a standard deviation of {amount_text(dispersion**0.5)}"
            )
    what = "rate" if card.spec.exposure else "prediction"
    if not has_multipliers(card):
        return [f"{model}.", f"{initial}, and each level adds its points to give the {what}."]
    return [
        f"{model}.",
        f"The base {what} is {amount_text(base_prediction(card))}, and each level multiplies it. "
        f"{initial}, and points are {card.scale.factor:g} times the log of a multiplier. "
        f"{direction}",
    ]


def level_columns(card: Scorecard) -> list[LevelColumn]:
    """The figures between a level's size and its points, on a single card."""
    if card.outcome.kind == "binary" or card.outcome.classes:
        return [
            LevelColumn("Outcome rate", lambda level: figure(level.outcome_rate, ".1%")),
            LevelColumn(
                "Weight of evidence",
                lambda level: figure(level.log_relative_risk if card.has_counts else None, "+z.4f"),
            ),
        ]
    if card.outcome.kind == "time":
        return [
            LevelColumn("Events", lambda level: amount_text(level.total)),
            LevelColumn("Periods at risk", lambda level: amount_text(level.exposure)),
            LevelColumn("Hazard", lambda level: figure(level.outcome_rate, ".2%")),
        ]
    columns = []
    if card.spec.exposure:
        columns.append(LevelColumn("Exposure", lambda level: amount_text(level.exposure)))
        columns.append(LevelColumn("Total", lambda level: amount_text(level.total)))
    observed = "Observed rate" if card.spec.exposure else "Observed mean"
    columns.append(LevelColumn(observed, lambda level: amount_text(level.outcome_rate)))
    if has_multipliers(card):
        columns.append(
            LevelColumn("Multiplier", lambda level: figure(multiplier(card, level.points), ".3f"))
        )
    return columns


def classes_grid(card: ClassesCard) -> Grid:
    """Each class's share of the training rows, and its initial score."""
    rows = []
    for name, each in card.cards.items():
        share = each.training.positives / (each.training.positives + each.training.negatives)
        rows.append((name, f"{share:.1%}", points_text(each, each.initial_score, "")))
    return Grid(("Class", "Share of rows", "Initial score"), rows)


def periods_grid(card: Scorecard) -> Grid:
    """The baseline of each period, which is that of a row whose features give no points."""
    rows, survival = [], 1.0
    for period, points, hazard in baselines(card):
        survival *= 1 - hazard
        rows.append((period, points_text(card, points), f"{hazard:.2%}", f"{1 - survival:.2%}"))
    return Grid((f"Period ({card.spec.time})", "Points", "Baseline hazard", "Cumulative"), rows)
