"""The query that counts every value of some columns, in one scan."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from rnb_sql.data.outcome import Labelled
from rnb_sql.fitting.columns import Column, value_sql
from rnb_sql.fitting.loading import while_loading_libraries
from rnb_sql.fitting.outcome_sums import amounts_to_sum
from rnb_sql.scorecard import limits
from rnb_sql.sql.dialect import Sql, fill


def value_counts(rows: Labelled, columns: Sequence[Column], key: Sql | None) -> list[pa.Table]:
    """For each column: a value, the weight of its rows, its people, and the `amounts_to_sum`.

    A value may have several rows, to be added up. A column with more values than the limit has one
    too many. A person is a `key` if that is given, and otherwise a row.
    """
    table = rows.table
    form = "union" if table.dialect.long_form == "union" else "cross_join"
    if table.dialect.counts_by_grouping_sets and not key:  # counting keys would sort for each set
        form = "grouping_sets"
    # It is quicker to trim the few values than all the rows, but people could not be added up, and
    # other engines may group texts that differ in their padding.
    trims_later = form != "cross_join" and not key
    values = [
        table.dialect.to_text(table.ref(column.name))
        if trims_later and column.column_type == "text"
        else value_sql(table, column.name)
        for column in columns
    ]
    types = list(dict.fromkeys(column.column_type for column in columns))
    sums = _sums(rows, key)
    with while_loading_libraries(everything=table.engine.is_server):  # our cores are idle then
        result = table.arrow(
            f"fit/value_counts/{form}",
            values=[(value, column.column_type) for value, column in zip(values, columns)],
            types=types,
            columns=_summed_columns(rows, key),
            sums=sums,
            max_rows=limits.VALUES + 2,
        )

    numbers, sum_places = result.column(0).to_numpy(), range(1, 1 + len(sums))
    by_column = []
    for number, column in enumerate(columns, 1):
        value_place = sum_places.stop + types.index(column.column_type)
        counts = result.select([value_place, *sum_places]).filter(numbers == number)
        if trims_later and column.column_type == "text":
            texts = counts.column(0).cast(pa.string())
            trimmed = pc.utf8_trim(texts, " ")
            if trimmed.equals(texts) and len(counts) <= limits.VALUES:
                table.note_unpadded(column.name)
            counts = counts.set_column(0, "found", trimmed)
        by_column.append(counts)
    return by_column


def _summed_columns(rows: Labelled, key: Sql | None) -> list[tuple[Sql, Sql]]:
    """What the sums read: an expression over `t`, and its alias."""
    columns = {
        "y": rows.y,
        "w": rows.weight,
        "e": rows.exposure or rows.periods_at_risk,
        "person": key or rows.frequency,
    }
    return [(expression, Sql(alias)) for alias, expression in columns.items() if expression]


def _sums(rows: Labelled, key: Sql | None) -> list[tuple[Sql, Sql]]:
    people = "SUM(person)" if rows.frequency else "COUNT(*)"
    if key:  # a row without one is a person of its own
        people = "COUNT(DISTINCT person) + COUNT(*) - COUNT(person)"
    sums = {"total": "SUM(w)" if rows.weight else "COUNT(*)", "people": people}
    for number, amount in enumerate(amounts_to_sum(rows), 1):
        sums[f"sum_{number}"] = fill("SUM({} * w)" if rows.weight else "SUM({})", amount)
    return [(rows.table.dialect.to_double(total), Sql(alias)) for alias, total in sums.items()]
