"""What a query sums over a cell of rows, and how that gives the sums of the outcome's family."""

from collections.abc import Sequence

import numpy as np

from rnb_sql.data.outcome import Labelled
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.sql.dialect import Sql, fill


def amounts_to_sum(rows: Labelled) -> list[Sql]:
    """Expressions over the outcome `y`, and `e`, which is the exposure or the periods at risk."""
    if classes := rows.outcome.classes:
        return [is_class(place) for place in range(1, len(classes))]
    return [Sql("y"), *([Sql("e")] if rows.exposure or rows.periods_at_risk else [])]


def is_class(place: int) -> Sql:
    """1 for a row of the class at this place, and otherwise 0."""
    return indicator(f"y = {place}")


def indicator(condition: str) -> Sql:
    """1 where a condition of our own holds, and otherwise 0."""
    return fill("CASE WHEN {} THEN 1 ELSE 0 END", condition)


def family_sums(rows: Labelled, weights: Floats, amounts: Sequence[Floats]) -> Floats:
    """From each cell's row weight, and its weighted sums of the `amounts_to_sum`."""
    if rows.outcome.distribution:
        return np.column_stack([amounts[1] if rows.exposure else weights, amounts[0]])
    later_classes = amounts if rows.outcome.classes else amounts[:1]
    return np.column_stack([np.maximum(weights - sum(later_classes), 0), *later_classes])


def in_observations(sums: Floats, observation_weight: Floats) -> Floats:
    """Without the last digits, which for fractional weights differ from run to run."""
    return np.round(sums / observation_weight, 6)
