"""Evaluate a model of classes, a count, an amount or a time to event on a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from rnb_sql.data.mismatch import check_match
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.columns import having_score
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Incumbent, flattery_remarks
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, OutcomeOptions
from rnb_sql.evaluation.outcomes.measure import measure_outcome
from rnb_sql.evaluation.outcomes.paired import paired_deviance
from rnb_sql.evaluation.outcomes.predicted import OTHER_PREDICTION, Predicted, predict
from rnb_sql.evaluation.outcomes.results import OutcomeEvaluation
from rnb_sql.evaluation.outcomes.totals import add_up
from rnb_sql.evaluation.scored import without_unique_id
from rnb_sql.messages import progress
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import amount_text
from rnb_sql.sql.dialect import Sql, fill


def evaluate_outcome(
    card: Scorecard,
    table: Table,
    by: str | Sequence[str] | None = None,
    allow_mismatch: bool = False,
    incumbent: Incumbent | None = None,
    **outcome: Unpack[OutcomeOptions],
) -> OutcomeEvaluation:
    """The model's figures on the rows, and its difference from any incumbent that suits it."""
    incumbent = incumbent or Incumbent()
    other = incumbent.card or incumbent.column
    definition = OutcomeDefinition.of(card, table, **outcome)
    spec, remarks = definition.spec, list(definition.remarks)
    if incumbent.column:
        table, unscored = having_score(table, incumbent.column, spec.frequency)
        remarks += unscored
    rows, _ = definition.label(table)
    # Only the comparison has an interval, and so a use for the id.
    rows = without_unique_id(rows) if other else replace(rows, id=None)
    predicted = predict(card, rows, Grouping.of(rows.table, by), other)
    for each in filter(None, (card, incumbent.card)):
        check_match(each, rows.table, allow_mismatch)

    progress.info("Scoring")
    with predicted.held() as held:
        evaluation = measure_outcome(held, remarks=remarks)
        if not other:
            return evaluation
        progress.info("Comparing")
        against = paired_deviance(held, other, evaluation.null_deviance)
        if isinstance(other, str):
            of_other = [_column_remark(held, other, spec.target)]
        else:
            of_other = _model_remarks(other, table, spec.target)
    return replace(evaluation, against=against, remarks=(*evaluation.remarks, *of_other))


def _column_remark(predicted: Predicted, column: str, target: str) -> str:
    """The totals show up a column that is a rate, or a price with loadings."""
    sums = add_up(predicted, (), {"other": fill("s.{}", OTHER_PREDICTION), "y": Sql("s.y")})
    exposure = predicted.card.spec.exposure
    extent = f", over all of its {exposure}" if exposure else ""
    return (
        f"{column} is read as each row's predicted {target}{extent}. It adds up to "
        f"{amount_text(sums['other'])}, where {amount_text(sums['y'])} was observed."
    )


def _model_remarks(other: Scorecard, table: Table, target: str) -> list[str]:
    remarks = flattery_remarks(other, table)
    if other.spec.target.casefold() != target.casefold():
        remarks.append(
            f"The other model predicts {other.spec.target}, and is measured against {target}."
        )
    return remarks
