"""Google BigQuery."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import Dialect, Sql, fill, with_backslashes


class BigQuery(Dialect):
    name = "bigquery"
    sqlglot_name = "bigquery"

    nested_casts_to_text = False
    has_single_floats = False
    text_type = "STRING"
    boolean_casts_to_double = False
    infinity = "CAST('inf' AS FLOAT64)"
    bare_number_is_double = True
    exact_text_note = "The cast to BYTES and back is what drops the collation."
    has_arrays = True
    rows_form = "structs"
    view_needs_schema = True
    renames_to_bare_name = True
    replaced_in_aliases = r"^(?=[0-9])|[^A-Za-z0-9_]"
    refused_in_names = r"[\\`\r\n]"

    reasons_form = "array subquery"

    name_bytes = 300
    max_grouping_sets = 0
    max_statement_bytes = 1_024_000
    max_view_bytes = 256_000

    def to_double(self, value: object) -> Sql:
        return fill("CAST({} AS FLOAT64)", value)

    def to_integer(self, value: object) -> Sql:
        return fill("CAST({} AS INT64)", value)

    def to_text(self, value: object) -> Sql:
        return fill("CAST({} AS STRING)", value)

    def try_double(self, text: object) -> Sql:
        return fill("SAFE_CAST({} AS FLOAT64)", text)

    def modulo(self, dividend: object, divisor: object) -> Sql:
        return fill("MOD({}, {})", dividend, divisor)

    def row_hash(self, values: Sequence[str]) -> Sql:
        return fill("FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({})))", ", ".join(values))

    def trimmed(self, text: object) -> Sql:
        """By default, it would remove any white space."""
        return fill("TRIM({}, ' ')", text)

    def exact_text(self, text: object) -> Sql:
        """A column, or a whole dataset, may have a collation that ignores case."""
        return self.case_sensitive(text)

    def exact_literal(self, text: str) -> Sql:
        """A constant has no collation."""
        return self.literal(text)

    def case_sensitive(self, text: object) -> Sql:
        """Bytes have no collation. COLLATE would do too, but ZetaSQL cannot run it."""
        return fill("CAST(CAST({} AS BYTES) AS STRING)", text)

    def matches(self, text: object, pattern: object) -> Sql:
        return fill("REGEXP_CONTAINS({}, {})", text, pattern)

    def utc_date(self, value: object) -> Sql:
        """Without the zone, it would take the project's default."""
        return fill("DATE(CAST({} AS TIMESTAMP), 'UTC')", self.to_text(value))

    def is_like(self, text: object, pattern: str) -> Sql:
        return fill("{} LIKE {}", text, self.literal(with_backslashes(pattern)))

    def epoch_seconds(self, value: object) -> Sql:
        """TIMESTAMP takes a zone only for text that has none."""
        return fill(
            "CAST(UNIX_SECONDS(IF({0}, CAST({1} AS TIMESTAMP), TIMESTAMP({1}, 'UTC'))) AS FLOAT64)",
            self.is_zoned(value),
            self.to_text(value),
        )

    def date_of_day(self, days: object) -> Sql:
        return fill("DATE_FROM_UNIX_DATE({})", self.to_integer(days))

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        return fill("[{}][OFFSET({})]", ", ".join(lists), index)

    def sorted_item(self, array: object, index: int) -> Sql:
        return fill("{}[SAFE_OFFSET({})]", array, index)
