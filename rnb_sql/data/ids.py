"""Which rows belong to one id. A row whose id is missing belongs with no other."""

from rnb_sql.engines.table import Table
from rnb_sql.scorecard.values import NUMERIC
from rnb_sql.sql.dialect import Sql, fill

# Brings an integer of any width into 64 bits, which every copy of the rows holds exactly.
_PRIME = 2**61 - 1


def id_value(table: Table, id: str) -> Sql:
    """An expression over `t` that one id's rows share. It is NULL for NULL, NaN or empty text."""
    dialect, column, column_type = table.dialect, table.ref(id), table.column_type(id)
    if column_type == "integer" and dialect.typed_columns:
        return dialect.to_integer(dialect.modulo(column, _PRIME))
    if column_type in NUMERIC and dialect.typed_columns:
        return fill(
            "CASE WHEN ABS({}) < {} THEN {} END",
            dialect.to_double(column),
            dialect.literal(1e100),
            column,
        )
    return dialect.exact_text(fill("NULLIF({}, '')", dialect.to_text(column)))


def any_repeated(table: Table, value: Sql) -> bool:
    """Whether two rows share an id, given as an expression over `t`."""
    # Ids that only rise cannot repeat, and seeing that takes a tenth of the time and no memory.
    if table.dialect.streams_windows and not table.rows("evaluate/id_out_of_order", value=value):
        return False
    ((repeats,),) = table.rows("evaluate/repeated_ids", value=value)
    return bool(repeats)


def any_missing(table: Table, id: str) -> bool:
    """Whether a row has no id."""
    return bool(table.where(fill("{} IS NULL", id_value(table, id))).distinct(table.ref(id), 1))
