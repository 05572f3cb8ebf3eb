"""ClickHouse. Its CAST fails on NULL, so values are converted by its own functions."""

import math
from collections.abc import Mapping, Sequence

from rnb_sql.sql.dialect import Dialect, Sql, fill, with_backslashes


class ClickHouse(Dialect):
    name = "clickhouse"
    sqlglot_name = "clickhouse"

    text_type = "Nullable(String)"
    infinity = "toFloat64('inf')"
    bare_number_is_double = True
    has_arrays = True
    current_schema = "currentDatabase()"
    rows_form = "function"
    script_start = (  # a large model passes the default limits
        "SET max_query_size = 100000000, max_ast_elements = 10000000, "
        "max_expanded_ast_elements = 100000000;"
    )

    reasons_form = "sorted rows"

    max_grouping_sets = 0

    def to_double(self, value: object) -> Sql:
        return fill("toFloat64({})", value)

    def to_integer(self, value: object) -> Sql:
        return (
            Sql("CAST(NULL AS Nullable(Int64))") if value == "NULL" else fill("toInt64({})", value)
        )

    def to_text(self, value: object) -> Sql:
        """A function of a bare NULL has a type that no table can store."""
        if value == "NULL":
            return Sql("CAST(NULL AS Nullable(String))")
        return fill("toString({})", value)

    def nullable(self, value: object) -> Sql:
        """Any other type has 0 or empty text where there should be NULL."""
        return fill("toNullable({})", value)

    def try_double(self, text: object) -> Sql:
        return fill("toFloat64OrNull(trim({}))", text)

    def integer_literal(self, value: int) -> Sql:
        """Past 64 bits, a bare number would be rounded to a double."""
        return Sql(value) if -(2**63) <= value < 2**64 else fill("toInt256('{}')", value)

    def natural_log(self, number: object) -> Sql:
        """Its own is right to only about nine digits."""
        return fill("(log2({}) * {})", number, math.log(2))

    def row_hash(self, values: Sequence[str]) -> Sql:
        """The hash of a NULL would be NULL, so the row is hashed as text."""
        return fill("toInt64(cityHash64(toString(tuple({}))))", ", ".join(values))

    def text_length(self, text: object) -> Sql:
        return fill("toInt64(lengthUTF8({}))", text)

    def characters(self, text: object, start: object, length: object) -> Sql:
        return fill("substringUTF8({}, {}, {})", text, start, length)

    def translated(self, text: object, old: str, new: str) -> Sql:
        """These change only a to z."""
        return fill("{}({})", "lower" if new.islower() else "upper", text)

    def is_like(self, text: object, pattern: str) -> Sql:
        return fill("{} LIKE {}", text, self.literal(with_backslashes(pattern)))

    def matches(self, text: object, pattern: object) -> Sql:
        return fill("match({}, {})", text, pattern)

    def without_matches(self, text: object, pattern: object) -> Sql:
        return fill("replaceRegexpAll({}, {}, '')", text, pattern)

    def is_zoned(self, value: object) -> Sql:
        """Every DateTime has a zone, which is its column's or else the session's."""
        return fill("toTypeName({}) LIKE '%DateTime%'", value)

    def utc_date(self, value: object) -> Sql:
        return fill("toDate32(toDateTime64({}, 6, 'UTC'))", value)

    def to_date(self, value: object) -> Sql:
        zoned, day = self.is_zoned(value), self.utc_date(value)
        return fill("if({}, {}, toDate32({}))", zoned, day, value)

    def epoch_seconds(self, value: object) -> Sql:
        return fill("floor(toUnixTimestamp64Micro(toDateTime64({}, 6, 'UTC')) / 1e6)", value)

    def date_of_day(self, days: object) -> Sql:
        return fill("addDays(toDate32('1970-01-01'), toInt32({}))", days)

    def date_literal(self, quoted: object) -> Sql:
        """A plain Date begins in 1970."""
        return fill("toDate32({})", quoted)

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        return fill("[{}][{} + 1]", ", ".join(lists), index)

    def array(self, items: object) -> Sql:
        return fill("[{}]", items)

    def largest_items(self, array: object, count: int) -> Sql:
        return fill("arrayReverseSort({})", array)

    def row(self, fields: Mapping[str, object]) -> Sql:
        return fill("({})", ", ".join(map(str, fields.values())))

    def row_field(self, row: object, place: int, name: str) -> Sql:
        return fill("tupleElement({}, {})", row, place)
