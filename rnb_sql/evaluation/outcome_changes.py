"""What a refit changed in a model of classes, a count, an amount or a time to event."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rnb_sql.engines.table import Table
from rnb_sql.evaluation.changes import (
    Change,
    Changes,
    crossings,
    feature_changes,
    scored_by_both,
)
from rnb_sql.evaluation.outcomes.results import OutcomeEvaluation
from rnb_sql.evaluation.scored import projected
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.readings import base_prediction, baselines, has_multipliers
from rnb_sql.scorecard.spec import OutcomeKind
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring.columns import can_score
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case

_OF_AMOUNTS = ("mean_predicted", "observed_to_predicted", "normalised_gini")
_FIGURES = {
    "classes": ("accuracy", "balanced_accuracy"),
    "count": _OF_AMOUNTS,
    "amount": _OF_AMOUNTS,
    "time": ("observed_to_predicted", "concordance"),
}
NOTABLE_MOVE = 0.1  # of a prediction or, where it can be negative, of the outcome's usual error


@dataclass(frozen=True, kw_only=True, repr=False)
class OutcomeChanges(Changes):
    """It has no threshold. With classes, each feature is listed for each class."""

    kind: OutcomeKind
    has_multipliers: bool  # whether points are 100 times the log of a multiplier
    # For a row whose features give no points: the prediction, or the hazard in each period
    base_predictions: tuple[Change, ...]
    # Rows whose prediction moved notably, or with classes those now given another class
    risen: int | None = None
    fallen: int | None = None
    reclassified: int | None = None
    notable_move: float | None = None  # in the amount's unit, where it can be negative


def outcome_changes(
    before: Scorecard,
    after: Scorecard,
    table: Table,
    frequency: str | None,
    figures: Sequence[OutcomeEvaluation | None],
) -> OutcomeChanges:
    """How the points and the table's predictions change, beside each model's `figures`."""
    kind, notable_move = after.outcome.kind, None
    if after.outcome.distribution == "normal":
        notable_move = float(f"{NOTABLE_MOVE * _usual_error(after):.2g}")
    rows = risen = fallen = reclassified = None
    if can_score(before, table) and can_score(after, table):
        rows, higher, lower = _moved_rows(before, after, table, frequency, notable_move)
        if kind == "classes":
            reclassified = higher + lower
        else:
            risen, fallen = higher, lower
    old, new = _base_predictions(before), _base_predictions(after)
    intercept, features = feature_changes(before, after)
    return OutcomeChanges(
        before=model_version(before),
        after=model_version(after),
        intercept=intercept,
        features=features,
        figures=tuple(
            Change(name, *(getattr(each, name, None) for each in figures))
            for name in ("mean_deviance", "deviance_explained", *_FIGURES[kind])
        ),
        threshold=None,
        rows=rows,
        newly_selected=None,
        no_longer_selected=None,
        steps=after.training.steps,
        kind=kind,
        has_multipliers=has_multipliers(after),
        base_predictions=tuple(Change(name, old[name], new[name]) for name in new),
        risen=risen,
        fallen=fallen,
        reclassified=reclassified,
        notable_move=notable_move,
    )


def _usual_error(card: Scorecard) -> float:
    """The standard deviation of the rate about its prediction, in a row of average exposure."""
    training = card.training
    mean_exposure = (training.exposure or 1) / (training.positives + training.negatives)
    return math.sqrt((training.dispersion or 0) / mean_exposure)


def _base_predictions(card: Scorecard) -> dict[str, float]:
    if card.outcome.distribution:
        return {"rate" if card.spec.exposure else "prediction": base_prediction(card)}
    return {f"hazard in period {each.period}": each.hazard for each in baselines(card)}


def _moved_rows(
    before: Scorecard,
    after: Scorecard,
    table: Table,
    frequency: str | None,
    notable_move: float | None,
) -> tuple[int, int, int]:
    """How many rows there are, and how many have a notably higher or a lower prediction."""
    if after.outcome.classes:
        column, margin = "predicted_index", Sql("0")
    else:
        column = Predictions.numbered(after).numbers[-1]  # a rate, or that by the last period
        margin = fill("{} * t.earlier", table.dialect.literal(NOTABLE_MOVE))
    if notable_move is not None:
        margin = table.dialect.literal(notable_move)
    both = scored_by_both(before, after, table, frequency, column)
    change = f"t.{column} - t.earlier"
    direction = case(
        [(f"{change} > {margin}", Sql("1")), (f"{change} < 0 - {margin}", Sql("-1"))], Sql("0")
    )
    columns = [(Sql("t.copies"), "copies"), (Sql("0"), "earlier"), (direction, "decision")]
    return crossings(projected(both, columns))
