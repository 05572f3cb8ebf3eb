"""Trino, and Amazon Athena, which is built on it."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import Dialect, Sql, fill


class Trino(Dialect):
    name = "trino"
    sqlglot_name = "trino"

    nested_casts_to_text = False
    exact_digits = 15
    has_arrays = True
    folds_to = "lower"

    reasons_form = "sorted rows"
    optimizer_barrier = "unnest"  # merged steps are too long to compile

    max_cases = 30  # an expression is compiled to one Java method, whose size is limited
    max_statement_bytes = 1_000_000

    def integer_literal(self, value: int) -> Sql:
        """Past 64 bits, a bare number is refused."""
        return Sql(value) if abs(value) < 2**63 else fill("DECIMAL '{}'", value)

    def row_hash(self, values: Sequence[str]) -> Sql:
        """Its hashes take bytes and return bytes."""
        as_bytes = fill("TO_UTF8(JSON_FORMAT(CAST(ROW({}) AS JSON)))", ", ".join(values))
        return fill("FROM_BIG_ENDIAN_64(XXHASH64({}))", as_bytes)

    def trimmed(self, text: object) -> Sql:
        """By default, it would remove any white space."""
        return fill("TRIM({}, ' ')", text)

    def is_zoned(self, value: object) -> Sql:
        return fill("TYPEOF({}) LIKE '%with time zone'", value)

    def utc_date(self, value: object) -> Sql:
        """Without its fraction of a second, which the cast could round up to the next day."""
        return super().utc_date(self.without_matches(self.to_text(value), "'[.][0-9]+'"))

    def epoch_seconds(self, value: object) -> Sql:
        """A cast would read a value without a zone in the session's."""
        zoned = f"CAST({value} AS TIMESTAMP(9) WITH TIME ZONE)"
        unzoned = f"WITH_TIMEZONE(CAST({value} AS TIMESTAMP(9)), 'UTC')"
        moment = f"IF({self.is_zoned(value)}, {zoned}, {unzoned})"
        return fill("TO_UNIXTIME(DATE_TRUNC('second', {}))", moment)

    def date_of_day(self, days: object) -> Sql:
        return fill("DATE_ADD('day', {}, DATE '1970-01-01')", self.to_integer(days))

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        """ARRAY takes at most 254 items, so several are joined."""
        array = " || ".join(f"ARRAY[{items}]" for items in lists)
        return fill("ELEMENT_AT({}, {} + 1)", array, index)

    def largest_items(self, array: object, count: int) -> Sql:
        return fill("REVERSE(ARRAY_SORT({}))", array)


class Athena(Trino):
    name = "athena"

    spelled_out = r"\\"  # its DDL follows Hive, where a backslash escapes
    replaced_in_aliases = r"\W"  # the underscore is its only special character
    max_statement_bytes = 262_144
