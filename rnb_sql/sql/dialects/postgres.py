"""PostgreSQL."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import ALL_DIGITS, NUMBER_PATTERN, Dialect, Sql, fill


class PostgresFamily(Dialect):
    """What Redshift has kept of PostgreSQL."""

    boolean_casts_to_double = False
    infinity = "CAST('Infinity' AS FLOAT8)"
    exact_digits = ALL_DIGITS
    renames_to_bare_name = True
    folds_to = "lower"
    max_columns = 1_600

    def to_double(self, value: object) -> Sql:
        return fill("CAST({} AS FLOAT8)", value)

    def try_double(self, text: object) -> Sql:
        """A cast that fails is an error, so the text is tested first."""
        is_number = self.matches(text, f"'{NUMBER_PATTERN}'")
        return fill("CASE WHEN {} THEN {} END", is_number, self.to_double(text))

    def matches(self, text: object, pattern: object) -> Sql:
        return fill("{} ~ {}", text, pattern)


class Postgres(PostgresFamily):
    name = "postgres"
    sqlglot_name = "postgres"

    text_type = "TEXT"
    spelled_out = r"\\"  # its meaning depends on standard_conforming_strings
    has_arrays = True
    has_text_hash = True
    has_range_index = True
    counts_by_grouping_sets = True  # which is a third of the work
    has_comments = True

    view_definition_query = "postgres_view_definition"
    view_comment_query = "postgres_view_comment"
    deletion_effects_query = "postgres_deletion_effects"

    reasons_form = "sorted keys"  # sorting a table of VALUES slows the whole query by a fifth
    optimizer_barrier = "lateral"

    name_bytes = 63
    max_arguments = 1_000
    max_grouping_sets = 1_000

    def to_text(self, value: object) -> Sql:
        return fill("CAST({} AS TEXT)", value)

    def trimmed(self, text: object) -> Sql:
        """TRIM is slow here, so a value without any space skips it."""
        has_space = fill("{} LIKE '% %'", self.case_sensitive(text))
        return fill("CASE WHEN {0} THEN TRIM({1}) ELSE {1} END", has_space, text)

    def to_date(self, value: object) -> Sql:
        """The time since 1970 does not depend on the session's zone."""
        return fill("(TO_TIMESTAMP(FLOOR(EXTRACT(EPOCH FROM {}))) AT TIME ZONE 'UTC')", value)

    def iso_date(self, value: object) -> Sql:
        """A cast to text would follow the session's DateStyle, but JSON is always in ISO form."""
        text = fill("(TO_JSON({}) #>> '{{}}')", value)
        is_zoned = fill("PG_TYPEOF({}) = 'timestamptz'::REGTYPE", value)
        day = fill("TO_CHAR(CAST({} AS TIMESTAMPTZ) AT TIME ZONE 'UTC', 'YYYY-MM-DD')", text)
        return fill("CASE WHEN {} THEN {} ELSE {} END", is_zoned, day, text)

    def double_literal(self, digits: str) -> Sql:
        """Even with an exponent, a bare number is a decimal."""
        return fill("'{}'::FLOAT8", digits.removesuffix(".0"))

    def finite(self, number: object) -> Sql:
        """NaN equals itself here, so the number need be written only once."""
        return fill("NULLIF(NULLIF(NULLIF({}, 'NaN'), 'Infinity'), '-Infinity')", number)

    def modulo(self, dividend: object, divisor: object) -> Sql:
        return fill("MOD({}, {})", dividend, divisor)

    def row_hash(self, values: Sequence[str]) -> Sql:
        return fill("hash_record_extended(ROW({}), 0)", ", ".join(values))

    def exact_text(self, text: object) -> Sql:
        """A column may have a collation that ignores case or accents."""
        return self.case_sensitive(text)

    def case_sensitive(self, text: object) -> Sql:
        return fill('{} COLLATE "C"', text)

    def without_matches(self, text: object, pattern: object) -> Sql:
        """Without the g, only the first match would go."""
        return fill("REGEXP_REPLACE({}, {}, '', 'g')", text, pattern)

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        return fill("(ARRAY[{}])[{} + 1]", ", ".join(lists), index)

    def text_hash(self, text: object, keys: object, integers: object) -> Sql:
        """A JSONB object is built once, and its keys are searched by halves."""
        by_key = fill("JSONB_OBJECT(ARRAY[{}], CAST(ARRAY[{}] AS TEXT[]))", keys, integers)
        return fill("CAST({} ->> {} AS INTEGER)", by_key, text)

    def range_index(self, number: object, bounds: object) -> Sql:
        return fill("WIDTH_BUCKET({}, ARRAY[{}]::FLOAT8[])", number, bounds)

    def largest_items(self, array: object, count: int) -> Sql:
        return fill("ARRAY(SELECT UNNEST({}) ORDER BY 1 DESC LIMIT {})", array, count)
