"""Evaluate a model on a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from rnb_sql.data.mismatch import check_match
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.backtest import backtest
from rnb_sql.evaluation.columns import having_score, mixes_versions
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Incumbent, score_beside
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, OutcomeOptions, with_basis
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, without_unique_id
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard


def evaluate(
    card: Scorecard,
    table: Table,
    by: str | Sequence[str] | None = None,
    threshold: float | None = None,
    allow_mismatch: bool = False,
    incumbent: Incumbent | None = None,
    **outcome: Unpack[OutcomeOptions],
) -> Evaluation:
    """The model's figures on the rows. `threshold` defaults to the model's, and then to 0.5."""
    card.require_binary("This evaluation")
    incumbent = incumbent or Incumbent()
    if threshold is None:
        threshold = card.spec.threshold
    definition = OutcomeDefinition.of(card, table, **outcome)
    remarks = list(definition.remarks)
    if incumbent.column:
        table, unscored = having_score(table, incumbent.column, definition.spec.frequency)
        remarks += unscored
    rows, _ = definition.label(table)
    if incumbent.column and mixes_versions(rows.table, incumbent.column):
        remarks.append(
            f"The values of {incumbent.column} come from several models, and are compared as one "
            f"score. To compare with one model, give {option('where')}."
        )
    grouping = Grouping.of(rows.table, by)
    deciding = USUAL_THRESHOLD if threshold is None else threshold
    scored = score_beside(card, without_unique_id(rows), grouping, deciding, incumbent)
    for each in filter(None, (card, incumbent.card)):
        check_match(each, rows.table, allow_mismatch)

    favourable = card.spec.favourable
    progress.info("Scoring")
    with scored.held() as held:
        evaluation = measure(held, favourable, "other", remarks)
        if card.grades:
            evaluation = replace(evaluation, grades=backtest(held, card.grades, favourable))
        if incumbent:
            progress.info("Comparing")
            against, more = incumbent.compared(held, card, favourable, threshold)
            evaluation = replace(evaluation, against=against, remarks=(*evaluation.remarks, *more))
    return with_basis(evaluation, card, table)
