"""MySQL and MariaDB."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import ALL_DIGITS, NUMBER_PATTERN, Dialect, Sql, ZonedColumn, fill


class MySQL(Dialect):
    name = "mysql"
    sqlglot_name = "mysql"

    has_booleans = False  # BOOLEAN is a small integer
    has_infinity = False
    text_type = "TEXT CHARACTER SET utf8mb4"
    exact_digits = ALL_DIGITS
    spelled_out = r"\\\x01-\x1f"  # a backslash's meaning depends on sql_mode
    exact_text_note = "As BINARY, it is compared byte by byte."
    current_schema = "DATABASE()"
    rows_form = "union"  # MySQL and MariaDB spell VALUES differently
    script_start = "SET NAMES utf8mb4;"

    deletion_effects_query = "mysql_deletion_effects"

    reasons_form = "numbered subquery"  # on MariaDB, a derived table cannot refer to the row
    merges_steps = True

    name_bytes = 64
    max_grouping_sets = 0
    max_columns = 4_096

    def to_integer(self, value: object) -> Sql:
        return fill("CAST({} AS SIGNED)", value)

    def to_text(self, value: object) -> Sql:
        """A column may be in any character set."""
        return fill("CONVERT({} USING utf8mb4)", value)

    def to_wide_text(self, value: object) -> Sql:
        """Without a length, the column would be only as wide as this value."""
        return fill("CAST({} AS CHAR(4000) CHARACTER SET utf8mb4)", value)

    def try_double(self, text: object) -> Sql:
        """The cast alone would make 0 of any text."""
        is_number = fill("{} REGEXP '{}'", text, NUMBER_PATTERN)
        return fill("CASE WHEN {} THEN {} END", is_number, self.to_double(text))

    def floor(self, number: object) -> Sql:
        """MariaDB's may be an integer, whose quotients keep only four decimals."""
        return self.to_double(super().floor(number))

    def modulo(self, dividend: object, divisor: object) -> Sql:
        return fill("MOD({}, {})", dividend, divisor)

    def row_hash(self, values: Sequence[str]) -> Sql:
        return fill("CRC32(JSON_ARRAY({}))", ", ".join(values))

    def character(self, code: int) -> Sql:
        """A view would forget a USING inside CHAR."""
        return self.to_text(f"CHAR({code})")

    def concatenated(self, texts: Sequence[str]) -> Sql:
        """|| means OR."""
        return fill("CONCAT({})", ", ".join(texts))

    def text_length(self, text: object) -> Sql:
        return fill("CHAR_LENGTH({})", text)

    def translated(self, text: object, old: str, new: str) -> Sql:
        """It has no TRANSLATE. REPLACE heeds case, whatever the collation."""
        for before, after in zip(old, new):
            text = f"REPLACE({text}, '{before}', '{after}')"
        return Sql(text)

    def is_like(self, text: object, pattern: str) -> Sql:
        """As BINARY, a _ would stand for one byte."""
        return super().is_like(f"{self.to_text(text)} COLLATE utf8mb4_bin", pattern)

    def exact_text(self, text: object) -> Sql:
        """The usual collations ignore case, accents and trailing blanks, so bytes are compared."""
        return fill("CAST({} AS BINARY)", text)

    def from_exact_text(self, text: object) -> Sql:
        return self.to_text(text)

    def matches(self, text: object, pattern: object) -> Sql:
        """Without the flag, the collation would ignore case."""
        return fill("{} REGEXP CONCAT('(?-i)', {})", text, pattern)

    def without_matches(self, text: object, pattern: object) -> Sql:
        return fill("REGEXP_REPLACE({}, CONCAT('(?-i)', {}), '')", text, pattern)

    def to_date(self, value: object) -> Sql:
        """A TIMESTAMP is read in the session's zone, but its time since 1970 is not."""
        if not isinstance(value, ZonedColumn):
            return fill("{}", value)
        return fill("(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({}) SECOND)", value)

    def epoch_seconds(self, value: object) -> Sql:
        """TO_SECONDS counts from the year 0."""
        return self.to_double(f"TO_SECONDS({self.to_date(value)}) - 62167219200")

    def date_of_day(self, days: object) -> Sql:
        return fill("(DATE '1970-01-01' + INTERVAL {} DAY)", self.to_integer(days))

    def iso_date(self, value: object) -> Sql:
        return self.to_text(self.to_date(value))
