"""Tell rows that were copied from rows that are equal by chance.

A copy that is held out while its original is fitted on flatters the model. But rows that are equal
by chance are separate people, and a table of a few discrete columns has too few different rows to
be split by them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rnb_sql.data.hash_buckets import HashBuckets, loose_content_hash
from rnb_sql.data.outcome import Labelled
from rnb_sql.engines.table import Table
from rnb_sql.sql.dialect import Sql, fill

_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 500_000  # in which each column's values are counted
_MIN_SETS = 20  # of equal rows, for a split to be made of whole sets
# Of what the outcome rate predicts. Strong predictors leave fewer sets with both outcomes.
_MIXED_BY_CHANCE = 1 / 3
_SURPLUS_BY_CHANCE = 1.25  # times what evenly spread values predict
# A set is too large for one side if it is over this share of the rows, and this many times the
# usual set.
_LARGEST_SHARE, _LARGEST_MULTIPLE = 0.02, 5


@dataclass(frozen=True)
class Copies:
    """A table's equal rows.

    The hashes are expressions over `t`, and leave out the outcome and the frequency.
    """

    inputs: Sql  # a hash of a row, without any column that merely numbers the rows
    any_equal: bool  # in that hash
    set_key: Sql  # a hash that is the same for a row and its copies
    # A set of up to this many rows stays on one side; 0 if chance explains the sets
    max_together: float


class _EqualSets(NamedTuple):
    """Of rows that are equal in some columns. A row that equals no other is a set of one."""

    columns: Sequence[str]
    key: Sql
    rows: float
    sets: float
    mixed: float  # sets with both outcomes
    expected_mixed: float  # if their rows were independent


class _SetsOfSize(NamedTuple):
    size: float
    sets: float
    positives: float
    mixed: float


def find_copies(rows: Labelled) -> Copies:
    """The answer is the same for a table of frequencies as for its expanded rows."""
    table = rows.table
    roles = [*columns_in(table, rows.y), *columns_in(table, rows.frequency)]
    whole = _equal_sets(rows, [name for name in table.raw_names if name not in roles])
    distinct, keys = _count_values(rows, whole)
    # Rows that were copied are often numbered afterwards.
    keyless = (
        _equal_sets(rows, [name for name in whole.columns if name not in keys]) if keys else whole
    )
    # A key that only numbers the cells of a table of counts does not make people of them.
    keys_name_people = whole.sets > keyless.sets + keyless.mixed
    numbered = keyless if whole.rows == whole.sets else whole
    for equal in (keyless, whole) if keys_name_people else (keyless,):
        if not _is_chance(equal, combinations=math.prod(distinct[name] for name in equal.columns)):
            largest = equal.rows * max(_LARGEST_SHARE, _LARGEST_MULTIPLE / equal.sets)
            return Copies(numbered.key, True, equal.key, max_together=largest)
    return Copies(numbered.key, numbered.rows > numbered.sets, numbered.key, max_together=0)


def columns_in(table: Table, expression: Sql | None) -> list[str]:
    """The columns that an expression over `t` reads."""
    return [name for name in table.raw_names if expression and table.ref(name) in expression]


def _is_chance(equal: _EqualSets, combinations: int) -> bool:
    """Separate people with equal inputs often differ in outcome.

    If they do not, the inputs must be few.
    """
    if equal.sets < _MIN_SETS or equal.sets == equal.rows:
        return True
    if equal.mixed > _MIXED_BY_CHANCE * equal.expected_mixed:
        return True
    possible = min(combinations, equal.rows**3)  # past this, no two rows are expected to be equal
    expected_sets = -possible * math.expm1(-equal.rows / possible)
    return equal.rows - equal.sets <= _SURPLUS_BY_CHANCE * (equal.rows - expected_sets)


def _equal_sets(rows: Labelled, columns: Sequence[str]) -> _EqualSets:
    key = loose_content_hash(rows.table, columns)
    by_size = [
        _SetsOfSize._make(map(float, row))
        for row in rows.table.rows("data/equal_sets", rows=rows, key=key)
    ]
    total = sum(each.size * each.sets for each in by_size)
    rate = sum(each.positives for each in by_size) / total
    expected_mixed = math.fsum(
        each.sets * (1 - rate**each.size - (1 - rate) ** each.size)
        for each in by_size
        if each.size > 1
    )
    sets, mixed = sum(each.sets for each in by_size), sum(each.mixed for each in by_size)
    return _EqualSets(columns, key, total, sets, mixed, expected_mixed)


def _count_values(rows: Labelled, equal: _EqualSets) -> tuple[dict[str, int], list[str]]:
    """In a sample of the sets: how many values each column has, and the keys, which have another
    value in each set."""
    table, columns = rows.table, equal.columns
    if not columns:
        return {}, []
    share = min(_SAMPLE_ROWS, _SAMPLE_CELLS / len(columns)) / equal.sets
    is_drawn = HashBuckets(table, equal.key).between("sample", 0, min(share, 1))
    numbers = [name for name in columns if table.column_type(name) in ("number", "single")]
    values = [
        table.dialect.to_double(table.ref(name))
        if name in numbers
        else loose_content_hash(table, [name])
        for name in columns
    ]
    aliased = [(value, fill("value_{}", place)) for place, value in enumerate(values)]
    sample = table.arrow("data/projection", columns=aliased, condition=is_drawn, distinct=True)
    cells = {name: column.unique().to_pylist() for name, column in zip(columns, sample.columns)}
    # A fraction is a measurement, even if no two are equal.
    measured = [name for name in numbers if any(cell and cell % 1 > 0 for cell in cells[name])]
    keys = [name for name in columns if len(cells[name]) == len(sample) and name not in measured]
    return {name: max(len(cells[name]), 1) for name in columns}, keys
