"""The columns that are the same for every model of an outcome, whatever its features and policy."""

from rnb_sql.scoring.columns import POINT_TOTALS
from rnb_sql.scoring.predictions import PREDICTED
from rnb_sql.scoring.reasons import REASON_COLUMNS
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.templates import render
from rnb_sql.warehouse.views import LABELS, View

_OTHERS = [*POINT_TOTALS, *REASON_COLUMNS, "unseen", "decision", "rule", "model_version", *LABELS]
_TEXT = {*REASON_COLUMNS, "rule", *LABELS, PREDICTED}


def fixed_columns(scores: View) -> list[str]:
    """The predictions, and then the columns that are the same for every kind of outcome."""
    return [*scores.predictions.columns, *_OTHERS]


def fixed_value(scores: View, name: str) -> Sql:
    """One of the `fixed_columns` from the scores `s`, or NULL if the model has no such column."""
    dialect = scores.name.dialect
    is_given = name in (scores.labels if name in LABELS else scores.columns)
    value = fill("s.{}", dialect.identifier(name)) if is_given else Sql("NULL")
    return typed(dialect, name, value)


def typed(dialect: Dialect, name: str, value: Sql) -> Sql:
    """The value of one of the `fixed_columns`, with the same type under every model."""
    if name in _TEXT:
        return render(dialect, "warehouse/any_text", value=value)
    if name in ("unseen", "decision"):
        return dialect.nullable(dialect.to_integer(value))
    if name in ("probability", *POINT_TOTALS):
        return dialect.to_double(value)
    # A later model may lack a class, a period or a rate.
    return value if name == "model_version" else dialect.nullable(dialect.to_double(value))
