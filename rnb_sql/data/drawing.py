"""Draw shares of the rows at random.

An id's rows stay together, and a frequency is split as its rows would be.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rnb_sql.data.copies import columns_in, find_copies
from rnb_sql.data.hash_buckets import (
    BUCKETS,
    HashBuckets,
    Purpose,
    buckets_by_id,
    loose_content_hash,
    row_hash,
)
from rnb_sql.data.ids import any_missing, any_repeated, id_value
from rnb_sql.data.outcome import Labelled
from rnb_sql.engines.table import Table
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.templates import render, subquery

Range = tuple[float, float]  # of shares of the rows, from 0 to 1
# Up to this many equal rows are drawn one at a time, and more are scaled up from as many draws
_DRAWS = 8


@dataclass(frozen=True)
class Split:
    training: Labelled
    test: Labelled
    # If the two are parts of one table: that table, and the condition that the test rows meet
    whole: tuple[Table, Sql] | None = None

    @classmethod
    def where(cls, rows: Labelled, is_test: Sql) -> "Split":
        """The condition must never be NULL."""
        training, test = part(rows.table, fill("NOT ({})", is_test)), part(rows.table, is_test)
        return cls(replace(rows, table=training), replace(rows, table=test), (rows.table, is_test))


@dataclass(frozen=True)
class _Numbering:
    """How to split rows that are equal. The expressions are integers over `t`."""

    content: Sql  # rows with the same content are numbered, to be split one by one
    tie_break: Sql  # their order, which must not depend on the table's
    set_key: Sql  # rows with the same key stay together instead, unless it is NULL
    max_together: float | None  # or unless there are more of them than this


@contextmanager
def drawn_splits(
    rows: Labelled, id: str | None, purpose: Purpose, ranges: Sequence[Range]
) -> Iterator[list[Split]]:
    """For each range, its rows against the others. They can be read inside the block."""
    table = rows.table
    if id and rows.frequency and not any_repeated(table, id_value(table, id)):
        id = None  # it only numbers the rows of a table of counts
    if id and not any_missing(table, id):
        yield _by_buckets(rows, buckets_by_id(table, id), purpose, ranges)
        return
    tie_break = loose_content_hash(table, table.raw_names)
    if id:
        frequency = columns_in(table, rows.frequency)
        content = loose_content_hash(
            table, [name for name in table.raw_names if name not in frequency]
        )
        id_key = case(
            [(f"{id_value(table, id)} IS NOT NULL", buckets_by_id(table, id).key)], Sql("NULL")
        )
        numbering = _Numbering(content, tie_break, id_key, max_together=None)
    else:
        copies, rows = find_copies(rows), replace(rows, id=None)
        if not copies.any_equal:
            with _kept_buckets(table, copies.inputs) as buckets:
                yield _by_buckets(rows, buckets, purpose, ranges)
            return
        content = row_hash(table.dialect, [copies.inputs, table.dialect.to_integer(rows.y)])
        numbering = _Numbering(content, tie_break, copies.set_key, copies.max_together)
    with _by_counts(rows, numbering, purpose, ranges) as splits:
        yield splits


@contextmanager
def kept(table: Table) -> Iterator[Table]:
    """The rows, computed once for every query in the block if a copy can hold them."""
    # A copy cannot hold every type, such as a negative interval, and a column that changed type
    # could change levels.
    if "other" in table.columns.values():
        yield table
        return
    with table.snapshot() as copy:
        is_faithful = table.engine.columns(copy.relation) == table.engine.columns(table.relation)
        yield copy if is_faithful else table


def part(table: Table, condition: Sql) -> Table:
    """The rows that meet the condition, without any column that was added to draw hash buckets."""
    return _projected(table, _own_columns(table), condition=condition)


def _by_buckets(
    rows: Labelled, buckets: HashBuckets, purpose: Purpose, ranges: Sequence[Range]
) -> list[Split]:
    return [
        Split.where(replace(rows, table=buckets.table), buckets.between(purpose, *each))
        for each in ranges
    ]


@contextmanager
def _kept_buckets(table: Table, key: Sql) -> Iterator[HashBuckets]:
    alias = table.dialect.identifier(Aliases(table.dialect, table.columns).claim("rnb_bucket"))
    with kept(_projected(table, [*_own_columns(table), (key, alias)])) as keyed:
        yield HashBuckets(keyed, fill("t.{}", alias))


@contextmanager
def _by_counts(
    rows: Labelled, numbering: _Numbering, purpose: Purpose, ranges: Sequence[Range]
) -> Iterator[list[Split]]:
    table, dialect = rows.table, rows.table.dialect
    edges = sorted({share for each in ranges for share in each} - {0, 1})
    content = dialect.modulo("content", BUCKETS)
    *buckets, rounding_bucket = (
        HashBuckets(table, fill("({} + {})", content, draw)).bucket(purpose)
        for draw in range(_DRAWS + 1)
    )
    query = render(
        dialect,
        "data/shares",
        source=table,
        columns=[name for _, name in _own_columns(table)],
        frequency=rows.frequency or Sql("1"),
        numbering=numbering,
        buckets=buckets,
        rounding_bucket=rounding_bucket,
        set_bucket=HashBuckets(table, Sql("set_key")).bucket(purpose),
        max_buckets=BUCKETS,
        edges=[(share, round(share * BUCKETS)) for share in edges],
    )
    below = {0: "0", 1: "t.f", **{share: f"t.below_{place}" for place, share in enumerate(edges)}}
    with kept(replace(table, relation=subquery(query))) as counted:
        inside = [fill("({} - {})", below[high], below[low]) for low, high in ranges]
        yield [
            Split(_side(rows, counted, fill("(t.f - {})", count)), _side(rows, counted, count))
            for count in inside
        ]


def _side(rows: Labelled, counted: Table, count: Sql) -> Labelled:
    """The rows that have copies on this side.

    Their frequency column says how many, so `rows` reads it as before.
    """
    table, dialect = rows.table, rows.table.dialect
    values = {name: fill("t.column_{}", place) for place, name in enumerate(table.columns)}
    for name in columns_in(table, rows.frequency):
        whole = dialect.to_integer(count)
        if table.column_type(name) != "boolean":  # which can only be 1 on either side
            values[table.actual(name)] = (
                dialect.to_text(whole) if table.column_type(name) == "text" else whole
            )
    columns = [(value, dialect.exact_name(name)) for name, value in values.items()]
    return replace(rows, table=_projected(counted, columns, condition=fill("{} > 0", count)))


def _own_columns(table: Table) -> list[tuple[Sql, Sql]]:
    return [(fill("t.{}", name), name) for name in map(table.dialect.exact_name, table.columns)]


def _projected(table: Table, columns: Sequence[tuple[Sql, Sql]], **condition: Sql) -> Table:
    query = render(table.dialect, "data/projection", source=table, columns=columns, **condition)
    return replace(table, relation=subquery(query))
