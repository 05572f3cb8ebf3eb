"""The rows of a named sample."""

from rnb_sql.data.overlap import described_as
from rnb_sql.engines.table import Table, words_in
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.options import option
from rnb_sql.passwords import hidden_in_sql
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import enclosed


def sample_rows(table: Table, name: str, condition: str) -> Table:
    """Those that meet the user's condition. It is an error if there are none."""
    what = f"The sample {name!r}"
    if table.find(name) and not any(map(table.find, words_in(condition))):
        # "fold=1" would be read as a sample named fold, with a condition that all rows meet.
        example = option("sample", {"hold-out": f"{name} = {condition}"})
        raise RnbError(f"{what} reads no column. Give it a name and a condition, as in {example}.")
    table.require_dates_in_order(*words_in(condition))
    rows = table.where(enclosed(table.dialect, condition, what))
    try:
        has_rows = rows.distinct(Sql("1"), 1)
    except QueryError as error:
        raise RnbError(f"{what} is not a valid condition on {table.name}. {error}") from error
    rows = described_as(rows, hidden_in_sql(condition))
    if not has_rows:
        raise RnbError(f"{what} is empty: {table.name} has no rows where {rows.filter_text}.")
    return rows
