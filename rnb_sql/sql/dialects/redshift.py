"""Amazon Redshift."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects.postgres import PostgresFamily


class Redshift(PostgresFamily):
    name = "redshift"
    sqlglot_name = "redshift"

    text_type = "VARCHAR(65535)"
    boolean_casts_to_text = False
    spelled_out = r"'\\\x01-\x1f"  # which would otherwise be written with a backslash
    exact_text_note = "A | is put after each text, because = would ignore trailing spaces."
    current_schema = "CURRENT_SCHEMA()"
    rows_form = "union"  # VALUES is only for INSERT

    reasons_form = "sorted keys"  # it refuses many kinds of correlated subquery
    merges_steps = True

    name_bytes = 127
    max_grouping_sets = 0
    max_statement_bytes = 16 << 20

    def to_text(self, value: object) -> Sql:
        """Without a length, text is cut at 256 bytes."""
        return fill("CAST({} AS VARCHAR(65535))", value)

    def truth_to_text(self, value: object) -> Sql:
        """A boolean cannot be cast to text, but it can be to SUPER, as numbers and text can."""
        as_json = fill("NULLIF(JSON_SERIALIZE(CAST({} AS SUPER)), 'null')", value)
        return fill("BTRIM({}, '\"')", as_json)

    def is_truth(self, value: object, truth: bool) -> Sql:
        """An integer is the one type that a boolean can be cast to."""
        return fill("CAST({} AS INTEGER) = {}", value, int(truth))

    def double_literal(self, digits: str) -> Sql:
        """Even with an exponent, a bare number may be a decimal."""
        return self.to_double(digits.removesuffix(".0"))

    def modulo(self, dividend: object, divisor: object) -> Sql:
        """If either is a 32-bit INTEGER, so is the result, which would overflow in a product."""
        return fill("MOD({}, {})", dividend, self.to_integer(divisor))

    def row_hash(self, values: Sequence[str]) -> Sql:
        """FNV_HASH takes one value of any type, and a NULL must not spread to the whole."""
        hashes = (self.to_text(f"COALESCE(FNV_HASH({value}), 0)") for value in values)
        return fill("FNV_HASH({})", " || '|' || ".join(hashes))

    def text_literal(self, quoted: object) -> Sql:
        """A bare one is of unknown type, and cannot be grouped or joined on."""
        return fill("{}::VARCHAR(65535)", quoted)

    def substring(self, text: object, start: object, length: object) -> Sql:
        """SUBSTR runs only on the leader node."""
        return fill("SUBSTRING({}, {}, {})", text, start, length)

    def exact_text(self, text: object) -> Sql:
        """A comparison ignores trailing blanks, so a mark is put after them."""
        return fill("({} || '|')", self.case_sensitive(text))

    def from_exact_text(self, text: object) -> Sql:
        return fill("LEFT({0}, LEN({0}) - 1)", text)

    def case_sensitive(self, text: object) -> Sql:
        return fill("COLLATE({}, 'case_sensitive')", text)

    def is_like(self, text: object, pattern: str) -> Sql:
        """With a mark after both, so that trailing blanks count."""
        return super().is_like(f"({text} || '|')", f"{pattern}|")

    def epoch_seconds(self, value: object) -> Sql:
        """Only EXTRACT takes a zone, and without one its result is a 32-bit INTEGER."""
        zoned = f"CAST({value} AS TIMESTAMPTZ)"
        unzoned = f"CAST({value} AS TIMESTAMP) AT TIME ZONE 'UTC'"
        return super().epoch_seconds(
            f"CASE WHEN {self.is_zoned(value)} THEN {zoned} ELSE {unzoned} END"
        )

    def array(self, items: object) -> Sql:
        return fill("ARRAY({})", items)

    def largest_items(self, array: object, count: int) -> Sql:
        return fill("ARRAY_SORT({}, FALSE)", array)

    def sorted_item(self, array: object, index: int) -> Sql:
        return fill("{}[{}]", array, index)
