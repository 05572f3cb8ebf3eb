"""Derived columns of an open table: new ones for a fit, and a model's own."""

from collections.abc import Iterable, Mapping

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.scorecard.derived import Derived, check_derived, raw_columns
from rnb_sql.scorecard.expression import (
    DATE_PARTS,
    Column,
    Expression,
    Operation,
    nodes,
    with_columns,
)
from rnb_sql.scorecard.values import NUMERIC, level_text
from rnb_sql.scoring.derived import fits_type, with_derived


def define_derived(table: Table, new: Mapping[str, Expression]) -> Table:
    """The table with new derived columns, whose raw columns take the types that they have here.

    To add one in the middle of a fit, build its tree with `operation`, call this, and put the
    table's `derived` in the spec, as `in_table_terms` does. The card then carries it.
    """
    for name in new:
        if table.find(name) is not None:
            raise RnbError(
                f"{table.name} already has a column {name!r}. Give the derived one another name."
            )
    spelled = {table.actual(name): name for name in table.names}
    dates = set() if table.dialect.typed_columns else _used_as_dates(new)

    def as_found(column: Column) -> Column:
        if column.name in new or column.name in table.derived:
            return Column(column.name)
        actual = table.actual(column.name)
        table.require_dates_in_order(column.name)
        column_type = table.column_type(column.name)
        if column_type == "text" and column.name in dates:  # SQLite holds a date as text
            column_type = "date"
        return Column(spelled[actual], column_type, table.units.get(actual))

    typed = {name: with_columns(expression, as_found) for name, expression in new.items()}
    check_derived({**table.derived, **typed})
    table = with_derived(table, typed)
    table.require(new)
    return table


def with_model_derived(table: Table, derived: Derived, only: Iterable[str] | None = None) -> Table:
    """The table with a model's derived columns. With `only`, no others need be readable."""
    retyped = [
        name
        for name, column in raw_columns(derived, derived).items()
        if table.find(name) is not None and not fits_type(column, table.column_type(name))
    ]
    # A frame gives any type to a column that is missing in all of its few rows.
    empty = [name for name in retyped if _is_empty(table, name)]
    return with_derived(table, derived, empty, only)


def _is_empty(table: Table, name: str) -> bool:
    if table.column_type(name) not in (*NUMERIC, "text", "boolean"):
        return False
    return all(level_text(value) is None for value in table.distinct(table.ref(name), 3))


def _used_as_dates(derived: Derived) -> set[str]:
    return {
        argument.name
        for expression in derived.values()
        for node in nodes(expression)
        if isinstance(node, Operation) and node.name in ("date_diff", "to_date", *DATE_PARTS)
        for argument in node.arguments
        if isinstance(argument, Column)
    }
