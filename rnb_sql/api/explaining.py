"""Explaining one row."""

from typing import Any

from rnb_sql.api.opening import open_for_scoring
from rnb_sql.data.opening import DataOptions
from rnb_sql.evaluation.explain import Explanation, explain
from rnb_sql.scorecard.card import Scorecard


def explain_row(
    card: Scorecard,
    data: Any,
    row: object,
    id: str | None,
    options: DataOptions,
    recourse: bool = False,
) -> Explanation:
    """The balance of evidence of the row whose id is `row`, or of the only row."""
    with open_for_scoring(card, data, id, [], options) as table:
        return explain(card, table, id or card.spec.id, row, recourse)
