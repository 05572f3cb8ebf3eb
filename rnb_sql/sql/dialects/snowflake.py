"""Snowflake."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import ALL_DIGITS, Dialect, Sql, fill


class Snowflake(Dialect):
    name = "snowflake"
    sqlglot_name = "snowflake"

    has_single_floats = False
    boolean_casts_to_double = False
    infinity = "CAST('inf' AS DOUBLE)"
    exact_digits = ALL_DIGITS
    exact_text_note = "COLLATE with an empty name drops the collation."
    current_schema = "CURRENT_SCHEMA()"
    rows_form = "union"  # VALUES takes only the simplest expressions
    ampersand_is_active = True  # in SnowSQL
    folds_to = "upper"
    fold_names = True  # "age" would miss a column that was created as age

    reasons_form = "sorted keys"  # its manual promises no order among arrays or objects

    max_in_items = 16_000
    max_statement_bytes = 1_000_000

    def try_double(self, text: object) -> Sql:
        return fill("TRY_TO_DOUBLE({})", text)

    def double_literal(self, digits: str) -> Sql:
        """Even with an exponent, a bare number may be a decimal."""
        return self.to_double(digits.removesuffix(".0"))

    def row_hash(self, values: Sequence[str]) -> Sql:
        return fill("HASH({})", ", ".join(values))

    def exact_text(self, text: object) -> Sql:
        """A column may have a collation that ignores case, accents or blanks."""
        return self.case_sensitive(text)

    def case_sensitive(self, text: object) -> Sql:
        return fill("COLLATE({}, '')", text)

    def is_zoned(self, value: object) -> Sql:
        return fill("TYPEOF(TO_VARIANT({})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')", value)

    def utc_date(self, value: object) -> Sql:
        zoned = fill("CAST(TO_VARIANT({}) AS TIMESTAMP_TZ)", value)
        return fill("CAST(CONVERT_TIMEZONE('UTC', {}) AS DATE)", zoned)

    def iso_date(self, value: object) -> Sql:
        """A cast to text would follow DATE_OUTPUT_FORMAT or TIMESTAMP_OUTPUT_FORMAT."""
        variant = fill("TO_VARIANT({})", value)
        days = {self.is_zoned(value): self.utc_date(value)}
        for kind in ("DATE", "TIMESTAMP_NTZ"):
            days[fill("TYPEOF({}) = '{}'", variant, kind)] = fill("CAST({} AS {})", variant, kind)
        branches = [f"WHEN {test} THEN TO_CHAR({day}, 'YYYY-MM-DD')" for test, day in days.items()]
        return fill("CASE {} ELSE {} END", " ".join(branches), self.to_text(value))

    def epoch_seconds(self, value: object) -> Sql:
        return self.to_double(f"DATE_PART(EPOCH_SECOND, {value})")

    def date_of_day(self, days: object) -> Sql:
        return fill("DATEADD(DAY, {}, DATE '1970-01-01')", self.to_integer(days))

    def replace_view(self, name: Sequence[str], query: object) -> list[Sql]:
        """Replacing a view would otherwise drop its grants."""
        return [fill("CREATE OR REPLACE VIEW {} COPY GRANTS AS\n{}", ".".join(name), query)]

    def array(self, items: object) -> Sql:
        return fill("ARRAY_CONSTRUCT({})", items)

    def largest_items(self, array: object, count: int) -> Sql:
        return fill("ARRAY_SORT({}, FALSE)", array)

    def sorted_item(self, array: object, index: int) -> Sql:
        return fill("GET({}, {})", array, index)
