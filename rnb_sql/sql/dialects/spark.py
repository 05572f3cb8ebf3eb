"""Spark SQL, and Databricks, which is built on it."""

from collections.abc import Mapping, Sequence

from rnb_sql.sql.dialect import Dialect, Sql, fill


class Spark(Dialect):
    name = "spark"
    sqlglot_name = "spark"

    nested_casts_to_text = False  # bytes that are not UTF-8 would be spoilt
    text_type = "STRING"
    exact_digits = 15
    spelled_out = "$"  # ${name} is replaced even inside a literal
    has_arrays = True
    current_schema = "CURRENT_SCHEMA()"
    refused_in_names = r"\$\{"

    reasons_form = "sorted rows"

    max_arguments = 1_000

    def to_text(self, value: object) -> Sql:
        return fill("CAST({} AS STRING)", value)

    def floor(self, number: object) -> Sql:
        """FLOOR gives a 64-bit integer, which a large double does not fit. Those are whole."""
        return fill("CASE WHEN ABS({0}) < 1e18 THEN DOUBLE(FLOOR({0})) ELSE {0} END", number)

    def row_hash(self, values: Sequence[str]) -> Sql:
        return fill("XXHASH64({})", ", ".join(values))

    def is_zoned(self, value: object) -> Sql:
        """The one without a zone is timestamp_ntz."""
        return fill("TYPEOF({}) = 'timestamp'", value)

    def utc_date(self, value: object) -> Sql:
        days = fill("FLOOR(UNIX_SECONDS(CAST({} AS TIMESTAMP)) / 86400)", value)
        return self.date_of_day(days)

    def epoch_seconds(self, value: object) -> Sql:
        """UNIX_SECONDS would read a value without a zone in the session's."""
        return fill(
            "DOUBLE(CASE WHEN {0} THEN UNIX_SECONDS(CAST({1} AS TIMESTAMP)) "
            "ELSE BIGINT(UNIX_DATE(CAST({1} AS DATE))) * 86400 "
            "+ HOUR({2}) * 3600 + MINUTE({2}) * 60 + SECOND({2}) END)",
            self.is_zoned(value),
            value,
            f"CAST({value} AS TIMESTAMP_NTZ)",
        )

    def date_of_day(self, days: object) -> Sql:
        return fill("DATE_FROM_UNIX_DATE(CAST({} AS INT))", days)

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        return fill("ELEMENT_AT(ARRAY({}), CAST({} AS INT) + 1)", ", ".join(lists), index)

    def array(self, items: object) -> Sql:
        return fill("ARRAY({})", items)

    def largest_items(self, array: object, count: int) -> Sql:
        return fill("SORT_ARRAY({}, FALSE)", array)

    def sorted_item(self, array: object, index: int) -> Sql:
        return fill("{}[{}]", array, index)

    def row(self, fields: Mapping[str, object]) -> Sql:
        return fill("STRUCT({})", ", ".join(f"{value} AS {name}" for name, value in fields.items()))

    def row_field(self, row: object, place: int, name: str) -> Sql:
        return fill("{}.{}", row, name)


class Databricks(Spark):
    name = "databricks"
    sqlglot_name = "databricks"

    replaced_in_aliases = r"[ ,;{}()\n\t=]"  # which a Delta table refuses

    def exact_text(self, text: object) -> Sql:
        """A column, or a whole schema, may have a collation that ignores case."""
        return self.case_sensitive(text)

    def case_sensitive(self, text: object) -> Sql:
        return fill("{} COLLATE UTF8_BINARY", text)

    def replace_view(self, name: Sequence[str], query: object) -> list[Sql]:
        """OR REPLACE would drop the view's grants. ALTER keeps them, but needs a view to exist."""
        view = ".".join(name)
        return [
            fill("CREATE VIEW IF NOT EXISTS {} AS SELECT 1 AS not_defined_yet LIMIT 0", view),
            fill("ALTER VIEW {} AS\n{}", view, query),
        ]
