"""Evaluate a model of classes, a count, an amount or a time to event on a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from rnb_sql.data.mismatch import check_match
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import flattery_remarks
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, OutcomeOptions
from rnb_sql.evaluation.outcomes.measure import measure_outcome
from rnb_sql.evaluation.outcomes.paired import paired_deviance, require_comparable
from rnb_sql.evaluation.outcomes.predicted import predict
from rnb_sql.evaluation.outcomes.results import OutcomeEvaluation
from rnb_sql.evaluation.scored import without_unique_id
from rnb_sql.messages import progress
from rnb_sql.scorecard.card import Scorecard


def evaluate_outcome(
    card: Scorecard,
    table: Table,
    by: str | Sequence[str] | None = None,
    allow_mismatch: bool = False,
    other: Scorecard | None = None,
    **outcome: Unpack[OutcomeOptions],
) -> OutcomeEvaluation:
    """The model's figures on the rows, and its difference from any `other` model."""
    if other:
        require_comparable(card, other)
    definition = OutcomeDefinition.of(card, table, **outcome)
    rows, _ = definition.label(table)
    # Only the comparison has an interval, and so a use for the id.
    rows = without_unique_id(rows) if other else replace(rows, id=None)
    predicted = predict(card, rows, Grouping.of(rows.table, by), other)
    for each in filter(None, (card, other)):
        check_match(each, rows.table, allow_mismatch)

    progress.info("Scoring")
    with predicted.held() as held:
        evaluation = measure_outcome(held, remarks=definition.remarks)
        if other is None:
            return evaluation
        progress.info("Comparing")
        against = paired_deviance(held, other, evaluation.null_deviance)
    remarks = [*evaluation.remarks, *flattery_remarks(other, table)]
    if other.spec.target.casefold() != definition.spec.target.casefold():
        remarks.append(
            f"The other model predicts {other.spec.target}, and is measured against "
            f"{definition.spec.target}."
        )
    return replace(evaluation, against=against, remarks=tuple(remarks))
