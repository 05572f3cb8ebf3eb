"""Microsoft SQL Server, whose scripts are run by sqlcmd."""

import re
from collections.abc import Sequence

from rnb_sql.errors import RnbError
from rnb_sql.sql.dialect import BEYOND_ASCII, Dialect, Sql, fill, utf16_units

_WHOLE_CHARACTERS = "Latin1_General_100_CS_AS_SC"  # under most collations, an emoji counts as two


class SQLServer(Dialect):
    name = "tsql"
    sqlglot_name = "tsql"

    has_booleans = False
    has_infinity = False
    text_type = "NVARCHAR(4000)"
    logarithm = "LOG"
    # sqlcmd replaces $(name), ends a batch at a line that says GO, and reads a script in the
    # machine's code page.
    spelled_out = rf"$\r\n{BEYOND_ASCII}"
    exact_text_note = "A | is put after each text, because = would ignore trailing spaces."
    has_regular_expressions = False
    current_schema = "SCHEMA_NAME()"
    allows_nested_with = False
    with_precedes_insert = True
    statement_end = ";\nGO"  # a view must be created in a batch of its own
    add_column = "ADD"
    refused_in_names = r"\$\(|[\r\n]"

    optimizer_barrier = "apply"

    name_bytes = 128
    max_cases = 25  # so that their levels stay under the next limit
    max_case_depth = 10
    max_text_constants = 60_000  # of 65,535 constants and names in an expression
    max_grouping_sets = 0
    max_columns = 1_024

    def to_double(self, value: object) -> Sql:
        return fill("CAST({} AS FLOAT)", value)

    def try_integer(self, text: object) -> Sql:
        return fill("TRY_CAST({} AS BIGINT)", text)

    def to_text(self, value: object) -> Sql:
        """Without a length, text is cut at 30 characters."""
        return fill("CAST({} AS NVARCHAR(4000))", value)

    def try_double(self, text: object) -> Sql:
        """The cast alone would make 0 of empty text."""
        return fill("TRY_CAST(NULLIF(TRIM({}), N'') AS FLOAT)", text)

    def row_hash(self, values: Sequence[str]) -> Sql:
        """Of the values' bytes, since a number's text has only six digits. CHECKSUM collides."""
        cells = (f"ISNULL(CAST({value} AS VARBINARY(8000)), 0x00)" for value in values)
        digest = fill("HASHBYTES('SHA2_256', {})", " + 0x1F + ".join(cells))
        return self.to_integer(self.substring(digest, 1, 7))

    def text_literal(self, quoted: object) -> Sql:
        """Without the N, it is in the database's code page."""
        return fill("N{}", quoted)

    def character(self, code: int) -> Sql:
        """Under most collations, NCHAR makes only one UTF-16 unit."""
        return Sql(" + ".join(f"NCHAR({unit})" for unit in utf16_units(code)))

    def concatenated(self, texts: Sequence[str]) -> Sql:
        return fill("({})", " + ".join(texts))

    def substring(self, text: object, start: object, length: object) -> Sql:
        return fill("SUBSTRING({}, {}, {})", text, start, length)

    def text_length(self, text: object) -> Sql:
        """LEN ignores trailing blanks, so a mark is put after them."""
        return fill("(LEN(({} + N'|') COLLATE {}) - 1)", text, _WHOLE_CHARACTERS)

    def characters(self, text: object, start: object, length: object) -> Sql:
        whole = f"({text}) COLLATE {_WHOLE_CHARACTERS}"
        return fill("({})", self.case_sensitive(self.substring(whole, start, length)))

    def exact_text(self, text: object) -> Sql:
        """A comparison ignores trailing blanks, so a mark is put after them."""
        return self.case_sensitive(f"({text} + N'|')")

    def exact_literal(self, text: str) -> Sql:
        """With the mark inside it, which halves the number of constants."""
        return self.case_sensitive(self.literal(f"{text}|"))

    def from_exact_text(self, text: object) -> Sql:
        return fill("LEFT({0}, LEN({0}) - 1)", text)

    def case_sensitive(self, text: object) -> Sql:
        return fill("{} COLLATE Latin1_General_BIN2", text)

    def like(self, text: object, pattern: str) -> Sql:
        return fill("{} LIKE {}", text, self.literal(pattern.replace("*", "%")))

    def is_like(self, text: object, pattern: str) -> Sql:
        """With a mark after both, so that trailing blanks count. A [ would begin a set."""
        if "_" in re.sub("!.", "", pattern):
            raise RnbError(
                f"On {self.name}, a derived column cannot use _ in a pattern of LIKE, since it may "
                "match half of a character. Use contains, starts_with or substring."
            )
        return super().is_like(f"({text} + N'|')", pattern.replace("[", "![") + "|")

    def to_date(self, value: object) -> Sql:
        """The inner cast gives the offset +00:00 to a value that has none."""
        return fill("CAST(SWITCHOFFSET(CAST({} AS DATETIMEOFFSET), '+00:00') AS DATE)", value)

    def iso_date(self, value: object) -> Sql:
        """Style 127 is ISO 8601 in UTC."""
        return fill("CONVERT(NVARCHAR(40), {}, 127)", value)

    def epoch_seconds(self, value: object) -> Sql:
        """The cast gives the offset +00:00 to a value that has none."""
        start, moment = (f"CAST({each} AS DATETIMEOFFSET)" for each in ("'1970-01-01'", value))
        return self.to_double(f"DATEDIFF_BIG(SECOND, {start}, SWITCHOFFSET({moment}, '+00:00'))")

    def date_of_day(self, days: object) -> Sql:
        return fill("DATEADD(DAY, CAST({} AS INTEGER), CAST('1970-01-01' AS DATE))", days)

    def date_part(self, part: str, day: object) -> Sql:
        return fill("{}({})", part.upper(), day)

    def date_literal(self, quoted: object) -> Sql:
        return fill("CAST({} AS DATE)", quoted)

    def timestamp_literal(self, quoted: object) -> Sql:
        return fill("CAST({} AS DATETIME2)", quoted)

    def first_rows(self, count: object, is_ordered: bool = False) -> Sql:
        """FETCH needs an order and an offset."""
        order = "" if is_ordered else "ORDER BY 1 "
        return fill("{}OFFSET 0 ROWS FETCH NEXT {} ROWS ONLY", order, count)

    def nth_row(self, place: object) -> Sql:
        return fill("OFFSET {} ROWS FETCH NEXT 1 ROWS ONLY", place)

    def create_table(self, name: object, query: object) -> Sql:
        return fill("SELECT * INTO {} FROM (\n{}\n) AS s", name, query)

    def replace_view(self, name: Sequence[str], query: object) -> list[Sql]:
        """A view is created in the current database, and its name cannot say which that is."""
        database, schema_and_view = name[:-2], ".".join(name[-2:])
        if len(database) > 1:
            raise RnbError(
                f"On {self.name}, a view cannot be created on a linked server: {'.'.join(name)}. "
                "Name it as database.schema.view, and run the script on that server."
            )
        return [
            *(fill("USE {}", each) for each in database),
            fill("CREATE OR ALTER VIEW {} AS\n{}", schema_and_view, query),
        ]
