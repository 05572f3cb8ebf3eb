"""SQLite, where any column can hold any value and a date is text."""

import re
from collections.abc import Sequence

from rnb_sql.sql.dialect import Dialect, Sql, fill


class SQLite(Dialect):
    name = "sqlite"
    sqlglot_name = "sqlite"

    has_booleans = False
    typed_columns = False
    has_single_floats = False
    text_type = "TEXT"
    infinity = "9e999"
    bare_number_is_double = True
    has_regular_expressions = False
    rows_form = "unnamed"  # an alias cannot name the columns of VALUES
    renames_to_bare_name = True

    view_definition_query = "sqlite_view_definition"
    deletion_effects_query = "sqlite_deletion_effects"

    merges_steps = True
    window_is_cheap = True

    name_bytes = 10_000
    max_grouping_sets = 0
    max_columns = 2_000

    def to_double(self, value: object) -> Sql:
        return fill("CAST({} AS REAL)", value)

    def to_integer(self, value: object) -> Sql:
        return fill("CAST({} AS INTEGER)", value)

    def to_text(self, value: object) -> Sql:
        return fill("CAST({} AS TEXT)", value)

    def try_double(self, text: object) -> Sql:
        """The cast alone would make 0 of any text."""
        return fill("CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END", text)

    def finite(self, number: object) -> Sql:
        """It has no NaN."""
        return fill("NULLIF(NULLIF({}, 9e999), -9e999)", number)

    def row_hash(self, values: Sequence[str]) -> Sql:
        """It has no hash, so our engine defines this one while it is connected."""
        return fill("rnb_hash({})", ", ".join(values))

    def exact_text(self, text: object) -> Sql:
        """A column may have the collation NOCASE or RTRIM."""
        return fill("{} COLLATE BINARY", text)

    def like(self, text: object, pattern: str) -> Sql:
        return fill("{} GLOB {}", text, self.literal(pattern))

    def translated(self, text: object, old: str, new: str) -> Sql:
        """These change only a to z."""
        return fill("{}({})", "LOWER" if new.islower() else "UPPER", text)

    def is_like(self, text: object, pattern: str) -> Sql:
        """Its LIKE ignores case."""
        as_glob = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
        glob = re.sub(r"!.|[%_*?[]", lambda match: as_glob.get(match[0], match[0][-1]), pattern)
        return self.like(text, glob)

    def is_zoned(self, value: object) -> Sql:
        return self.like(value, "*:*[+-]*")

    def utc_date(self, value: object) -> Sql:
        return fill("DATE({})", value)

    def to_date(self, value: object) -> Sql:
        """DATE applies an offset. Text that is no date, which would sort like one, becomes NULL."""
        return self.utc_date(value)

    def epoch_seconds(self, value: object) -> Sql:
        """STRFTIME would also take a number, a time of day, or the word now."""
        is_date = self.like(value, "????-??-??*")
        return fill("CASE WHEN {} THEN CAST(STRFTIME('%s', {}) AS REAL) END", is_date, value)

    def date_of_day(self, days: object) -> Sql:
        return fill("DATE({} * 86400, 'unixepoch')", days)

    def date_part(self, part: str, day: object) -> Sql:
        return fill("STRFTIME('%{}', {})", {"year": "Y", "month": "m", "day": "d"}[part], day)

    def date_literal(self, quoted: object) -> Sql:
        return fill("{}", quoted)

    def timestamp_literal(self, quoted: object) -> Sql:
        return fill("{}", quoted)

    def replace_view(self, name: Sequence[str], query: object) -> list[Sql]:
        """It has no OR REPLACE."""
        view = ".".join(name)
        return [fill("DROP VIEW IF EXISTS {}", view), fill("CREATE VIEW {} AS\n{}", view, query)]


class SQLiteWithoutFunctions(SQLite):
    """Through a driver that cannot define a function."""

    def row_hash(self, values: Sequence[str]) -> Sql:
        """A polynomial hash of the values' text. No step of it passes 63 bits."""
        text = " || ',' || ".join(f"QUOTE({value})" for value in values)
        return fill(
            "(WITH RECURSIVE rnb_hash (rest, total) AS (SELECT {}, 0 UNION ALL "
            "SELECT SUBSTR(rest, 2), (total * 1000003 + UNICODE(rest)) % {} "
            "FROM rnb_hash WHERE rest <> '') SELECT total FROM rnb_hash WHERE rest = '')",
            text,
            2**43 - 57,
        )
