"""Repeatable random draws.

Each row gets a hash bucket that depends on its content alone, never on its position.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rnb_sql.engines.table import Table
from rnb_sql.scorecard.values import NUMERIC, ColumnType
from rnb_sql.scoring.comparison_types import comparison_type, read_as
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, chunks, commas
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.templates import render, subquery

BUCKETS = 2**31 - 1  # a prime whose square fits a 64-bit integer
_MULTIPLIERS = (1_583_458_089, 1_343_714_438)
# A fit's sample, a hold-out or fold, and leaving rows out beforehand. Each may draw from the rows
# that another left.
Purpose = Literal["sample", "split", "thinning"]
_SALTS: dict[Purpose, int] = {
    "sample": 271_828_183,
    "split": 1_414_213_562,
    "thinning": 577_215_665,
}
_EXACT_IN_SINGLE = 2.0**24  # every whole number below this
_LARGEST_INTEGER = 9e18  # about the most that 64 bits hold
_WHOLE_NUMBER = "^-?[0-8]?[0-9]{1,18}([.]0*)?$"  # below that
_MISSING_TO_PANDAS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "NULL", "null")
_SPLITTER = 2.0**29 + 1  # Veltkamp's, which rounds a double to the 24 bits of a single


@dataclass(frozen=True)
class HashBuckets:
    """Queries must read `table`, over which `key` is an integer."""

    table: Table
    key: Sql
    is_random: bool = False  # whether the key is a hash already, and is drawn from for one purpose

    def bucket(self, purpose: Purpose) -> Sql:
        """From 0 to BUCKETS - 1, and independent between purposes.

        An integer id has the same one on every engine.
        """
        dialect = self.table.dialect

        def wrapped(value: str) -> Sql:
            return dialect.modulo(f"({value})", BUCKETS)

        spread = wrapped(f"ABS({wrapped(self.key)}) * {_MULTIPLIERS[0]} + {_SALTS[purpose]}")
        if self.is_random:  # to square it, an engine would work the key out twice
            return spread
        squared = wrapped(f"{spread} * {spread}")  # or consecutive keys would be evenly spaced
        return wrapped(f"{squared} * {_MULTIPLIERS[1]}")

    def between(self, purpose: Purpose, low: float, high: float) -> Sql:
        """A condition that holds for the share of the rows from `low` up to `high`."""
        return fill(
            "{} BETWEEN {} AND {}",
            self.bucket(purpose),
            round(low * BUCKETS),
            round(high * BUCKETS) - 1,
        )


def buckets_by_id(table: Table, id: str) -> HashBuckets:
    """The rows of one id share a hash bucket, which is the same whether the id is held as 7, 7.0 or
    '7'."""
    dialect, column, column_type = table.dialect, table.ref(id), table.column_type(id)
    whole = column if column_type == "integer" else _as_integer(dialect, column, column_type)
    key = dialect.to_integer(dialect.modulo(whole, BUCKETS))
    # Any other id is hashed as text, since long decimals would collide as doubles.
    otherwise = (
        Sql("0") if column_type == "integer" else row_hash(dialect, [dialect.to_text(column)])
    )
    return HashBuckets(table, fill("COALESCE({}, {})", key, otherwise))


def buckets_by_content(table: Table, columns: Sequence[str], copies_apart: bool) -> HashBuckets:
    """For a fit's sample.

    Equal rows share a hash bucket, unless `copies_apart`, which numbers them at the cost of a sort.
    """
    content = content_hash(table, columns)
    if not copies_apart:
        return HashBuckets(table, content, is_random=True)
    alias = table.dialect.identifier(Aliases(table.dialect, table.columns).claim("rnb_bucket"))
    query = render(
        table.dialect,
        "data/numbered_copies",
        source=table,
        content=content,
        modulus=BUCKETS,
        alias=alias,
    )
    return HashBuckets(replace(table, relation=subquery(query)), fill("t.{}", alias))


def content_hash(table: Table, columns: Sequence[str]) -> Sql:
    """A hash of the columns that is the same whether they were read from a CSV, a Parquet file or a
    frame."""
    values = [_content_value(table, name) for name in sorted(columns, key=str.casefold)]
    return row_hash(table.dialect, values or [Sql("0")])


def loose_content_hash(table: Table, columns: Sequence[str]) -> Sql:
    """A slower hash, which also allows for pandas reading 02134 as 2134 and 'None' as missing, and
    keeping blanks."""
    dialect, hashes = table.dialect, []
    for name in sorted(columns, key=str.casefold):
        value = _content_value(table, name)
        branches = []
        if table.column_type(name) == "text":
            text = dialect.to_text(table.ref(name))
            number = _as_integer(dialect, table.ref(name), "text")
            may_be_digits = f"{text} < ':'"  # spares most text the regular expression
            number_hash = row_hash(dialect, [dialect.to_double(number)])
            branches = [(f"{may_be_digits} AND {number} IS NOT NULL", number_hash)]
            is_present = f"{text} NOT IN ({commas(dialect, _MISSING_TO_PANDAS)})"
            value = case([(is_present, fill("NULLIF(TRIM({}), '')", text))], Sql("NULL"))
        hashes.append(case(branches, row_hash(dialect, [value])))
    return row_hash(dialect, hashes or [Sql("0")])


def row_hash(dialect: Dialect, values: Sequence[Sql]) -> Sql:
    """An integer that depends on all the values."""
    hashes = [dialect.row_hash(chunk) for chunk in chunks(values, dialect.max_arguments)]
    return hashes[0] if len(hashes) == 1 else dialect.row_hash(hashes)


def _content_value(table: Table, name: str) -> Sql:
    dialect, column_type = table.dialect, table.column_type(name)
    if column_type == "other" and not dialect.nested_casts_to_text:
        return Sql("0")  # such a column is never a feature there
    if column_type == "text":  # a plain TRIM may take other blanks too, but is much quicker
        return fill("COALESCE(TRIM({}), '')", dialect.to_text(table.ref(name)))
    value = read_as(
        dialect, table.ref(name), column_type, comparison_type(dialect, column_type, column_type)
    )
    if column_type not in ("number", "single"):
        return value
    # Readers differ in a fraction's last digits, and in whether a missing number is NULL or NaN.
    scaled = fill("{} * {}", value, dialect.literal(_SPLITTER))
    branches = [
        (
            f"ABS({value}) < {dialect.literal(_EXACT_IN_SINGLE)}",
            fill("{0} - ({0} - {1})", scaled, value),
        ),
        (f"ABS({value}) < {dialect.literal(1e100)}", fill("FLOOR({})", value)),
    ]
    return case(branches, Sql("NULL"))


def _as_integer(dialect: Dialect, column: Sql, column_type: ColumnType) -> Sql:
    """The whole number that a cell holds or spells, or else NULL."""
    text = dialect.to_text(column)
    if column_type in NUMERIC:
        fits = f"ABS({dialect.to_double(column)}) < {dialect.literal(_LARGEST_INTEGER)}"
        branches = [(f"{fits} AND {column} = FLOOR({column})", dialect.to_integer(column))]
    elif not dialect.has_regular_expressions:  # it must spell what it is cast to
        number = dialect.try_integer(text)
        branches = [(f"{dialect.to_text(number)} = {text}", number)]
    else:
        digits = dialect.without_matches(text, dialect.literal("[.]0*$"))
        is_plain = fill("{} NOT LIKE '%.%'", text)  # which is quicker to cast as it is
        number = dialect.to_integer(case([(is_plain, text)], digits))
        branches = [(dialect.matches(text, dialect.literal(_WHOLE_NUMBER)), number)]
    return case(branches, Sql("NULL"))
