"""Oracle Database, whose scripts are run by SQL*Plus."""

from collections.abc import Sequence

from rnb_sql.sql.dialect import ALL_DIGITS, BEYOND_ASCII, Dialect, Sql, fill, utf16_units

_NUMBER_RANGE = (1e-130, 1e125)  # the sizes that a literal of type NUMBER can have
_DECIMAL_MARK = "SUBSTR(TO_CHAR(1.5), 2, 1)"  # the session's, from NLS_NUMERIC_CHARACTERS


class Oracle(Dialect):
    name = "oracle"
    sqlglot_name = "oracle"

    has_booleans = False
    empty_text_is_null = True
    text_type = "VARCHAR2(4000)"
    infinity = "BINARY_DOUBLE_INFINITY"
    exact_digits = ALL_DIGITS
    # SQL*Plus ends a statement at an empty line, and reads a script in NLS_LANG's character set.
    spelled_out = rf"\r\n{BEYOND_ASCII}"
    table_alias = ""
    dummy_table = " FROM dual"
    current_schema = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
    allows_nested_with = False
    rows_form = "union"
    script_start = "SET DEFINE OFF"  # or SQL*Plus would ask for the value of each &name
    ampersand_is_active = True
    add_column = "ADD"
    renames_to_bare_name = True
    folds_to = "upper"
    fold_names = True  # "age" would miss a column that was created as age
    refused_in_names = r'["\r\n]'

    # OFFSET and ROW_NUMBER would both read the row from inside an inline view. The manual promises
    # that only of a nested subquery.
    reasons_form = "listagg"
    optimizer_barrier = "hint"

    name_bytes = 128
    max_in_items = 1_000
    max_grouping_sets = 0
    max_columns = 1_000
    max_line_bytes = 2_400  # SQL*Plus skips a longer line and carries on

    def to_double(self, value: object) -> Sql:
        """Its DOUBLE PRECISION is a decimal."""
        return fill("CAST({} AS BINARY_DOUBLE)", value)

    def to_integer(self, value: object) -> Sql:
        return fill("CAST({} AS NUMBER(19))", value)

    def to_text(self, value: object) -> Sql:
        return fill("TO_CHAR({})", value)

    def to_wide_text(self, value: object) -> Sql:
        return fill("CAST({} AS {})", value, self.text_type)

    def parse_double(self, text: object) -> Sql:
        return self.to_double(_in_session_notation(text))

    def try_double(self, text: object) -> Sql:
        number = _in_session_notation(text)
        return fill("TO_BINARY_DOUBLE({} DEFAULT NULL ON CONVERSION ERROR)", number)

    def double_literal(self, digits: str) -> Sql:
        """Even with an exponent, a bare number is a NUMBER, whose range is narrower."""
        smallest, largest = _NUMBER_RANGE
        if float(digits) and not smallest <= abs(float(digits)) <= largest:
            return fill("{}d", digits)
        return self.to_double(digits.removesuffix(".0"))

    def modulo(self, dividend: object, divisor: object) -> Sql:
        return fill("(MOD({}, {}))", dividend, divisor)

    def row_hash(self, values: Sequence[str]) -> Sql:
        """Each value is hashed first, since joined text may have only 4,000 bytes."""
        joined = " || '|' || ".join(f"ORA_HASH({value})" for value in values)
        digits = self.substring(f"RAWTOHEX(STANDARD_HASH({joined} || '|', 'SHA256'))", 1, 14)
        return fill("TO_NUMBER({}, '{}')", digits, 14 * "X")

    def character(self, code: int) -> Sql:
        """CHR counts in the database's own character set. A CASE cannot mix that with UNISTR's."""
        if chr(code).isascii():
            return super().character(code)
        escapes = "".join(f"\\{unit:04X}" for unit in utf16_units(code))
        return self.to_text(f"UNISTR('{escapes}')")

    def matches(self, text: object, pattern: object) -> Sql:
        """Without the c, the session's NLS_SORT could ignore case."""
        return fill("REGEXP_LIKE({}, {}, 'c')", text, pattern)

    def is_zoned(self, value: object) -> Sql:
        """Only DUMP tells a value's type. These are the codes of timestamps with a zone."""
        return fill("SUBSTR(DUMP({}), 1, 7) IN ('Typ=181', 'Typ=188', 'Typ=231')", value)

    def utc_date(self, value: object) -> Sql:
        return fill("CAST(SYS_EXTRACT_UTC(CAST({} AS TIMESTAMP WITH TIME ZONE)) AS DATE)", value)

    def iso_date(self, value: object) -> Sql:
        """Of a date or a timestamp only. Without a format, it would follow NLS_DATE_FORMAT."""
        return fill("TO_CHAR({}, 'YYYY-MM-DD')", self.to_date(value))

    def epoch_seconds(self, value: object) -> Sql:
        """From the Julian day and the seconds since midnight. Its DATE has a time of day."""
        moment = self.to_date(value)
        day, seconds = (self.to_integer(f"TO_CHAR({moment}, '{part}')") for part in ("J", "SSSSS"))
        return self.to_double(f"({day} - 2440588) * 86400 + {seconds}")

    def first_rows(self, count: object, is_ordered: bool = False) -> Sql:
        return fill("FETCH FIRST {} ROWS ONLY", count)


def _in_session_notation(text: object) -> Sql:
    """A point becomes the session's decimal mark, and any other use of that mark is spoilt.

    Where the mark is a point, TRANSLATE takes the first of its two meanings.
    """
    return fill("TRANSLATE({0}, '.' || {1}, {1} || 'x')", text, _DECIMAL_MARK)
