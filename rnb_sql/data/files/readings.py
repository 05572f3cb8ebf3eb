"""The ways to read a column of text.

Python picks a reading from some of the cells. Its SQL then gives NULL for any cell that disagrees.
DuckDB's own typed reader is not used. It takes `1_000` and `+-1` for numbers, and to take an empty
cell it must also take a row with a surplus field.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from rnb_sql.data.files.notation import BLANKS, CURRENCIES, Notation, currency_in
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import FLOAT_PATTERN, NUMERIC, ColumnType
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

CELL = Sql("\0")  # stands for the column in a reading's SQL
_CAST = Sql("\1")  # and for the result of its cast
_GAP = f"[{BLANKS}]*"
# Slow, since DuckDB makes a set of the blanks for each cell. So common readings try without it.
_TRIMMED = fill("trim({}, {})", CELL, DUCKDB.literal(BLANKS))
_DAY = r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}"
_TIME = r"(?:[ T][0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?(?:Z|[-+][0-9:]{2,5})?)?"
_ISO_DATE = fill("TRY_CAST({} AS DATE)", CELL)
# In UTC. A cast to TIMESTAMP drops an offset, and one to TIMESTAMPTZ would give the machine's zone
# to a time that has none.
_ISO_TIMESTAMP = fill(
    "CASE WHEN regexp_matches({0}, ':.*[-+]') "
    "THEN make_timestamp(epoch_us(TRY_CAST({0} AS TIMESTAMPTZ))) "
    "ELSE TRY_CAST({0} AS TIMESTAMP) END",
    CELL,
)
_INTEGER = "(?:0|-?[1-9][0-9]*)"
_PLAIN_NUMBER = f" *{FLOAT_PATTERN} *"
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_INFINITY = f"{_GAP}(?i:[-+]?inf(?:inity)?){_GAP}"
_LONG_DIGITS = f"{_GAP}[-+]?0*[1-9][0-9]{{15,}}{_GAP}"  # more than a double holds exactly
_PHONE = f"{_GAP}[+][0-9]{{8,}}{_GAP}"


@dataclass(frozen=True)
class Reading:
    """SQL that turns a cell of text into a value."""

    sql: Sql
    is_text: bool = False
    # Where the SQL takes any cell: a pattern for those that Python should still see, or "" for none
    noteworthy: str | None = None
    # Computed beforehand, because DuckDB would repeat it at each use inside a CASE
    cast: Sql | None = None
    # For dates that stay text: the formats that all fit, or the one that leaves the century open
    doubtful_formats: tuple[str, ...] = ()

    def trimmed(self) -> "Reading":
        """The same reading, of the cell without the blanks around it."""
        cast = self.cast and Sql(self.cast.replace(CELL, _TRIMMED))
        return replace(self, sql=Sql(self.sql.replace(CELL, _TRIMMED)), cast=cast)

    def cast_cell(self, place: int) -> Sql:
        """The cast of the column at this place, under the name that `value` reads."""
        return fill("{} AS cast{}", str(self.cast).replace(CELL, f"c{place}"), place)

    def value(self, place: int) -> Sql:
        """The value of the column at this place, in a query that has its `cast_cell`."""
        return Sql(self.sql.replace(CELL, f"c{place}").replace(_CAST, f"cast{place}"))

    def applied_to(self, text: Sql) -> Sql:
        """The value as one expression over `text`."""
        return Sql(self.sql.replace(_CAST, self.cast or "").replace(CELL, text))

    def doubt(self, place: int, missing: Sequence[str]) -> Sql | None:
        """A condition that holds for a cell which this reading may have got wrong.

        `missing` has some ways in which the column writes a missing value.
        """
        if self.noteworthy is None:
            unequal = [f"c{place} <> {DUCKDB.literal(cell)}" for cell in ("", *missing)]
            return fill("v{} IS NULL AND {}", place, " AND ".join(unequal))
        if self.noteworthy:
            return fill("regexp_matches(c{}, {})", place, DUCKDB.literal(self.noteworthy))
        return None


TEXT = Reading(fill("NULLIF({}, '')", CELL), is_text=True, noteworthy="")
NESTED = Reading(fill("TRY_CAST({} AS JSON)", CELL), noteworthy="")
# For a column that has held only words for missing so far
_NOTHING_YET = Reading(TEXT.sql, is_text=True, noteworthy=".")
BARE_INTEGER = Reading(
    fill("CASE WHEN strlen({1}) = 1 OR CAST({0} AS VARCHAR) = {1} THEN {0} END", _CAST, CELL),
    cast=fill("TRY_CAST({} AS BIGINT)", CELL),
)
# DuckDB would also cast inf, nan, more digits than a double holds, 1_000 and +-1.
_IS_BARE_NUMBER = "abs({0}) < 1e15 AND NOT contains({1}, '_') AND NOT contains({1}, '+-')"
_BARE_NUMBER = Reading(
    fill("CASE WHEN " + _IS_BARE_NUMBER + " THEN {0} END", _CAST, CELL),
    cast=fill("TRY_CAST({} AS DOUBLE)", CELL),
)
# With a decimal comma, beside which a point separates thousands
_BARE_COMMA_NUMBER = Reading(
    fill("CASE WHEN " + _IS_BARE_NUMBER + " AND NOT contains({1}, '.') THEN {0} END", _CAST, CELL),
    cast=fill("TRY_CAST(replace({}, ',', '.') AS DOUBLE)", CELL),
)
# DuckDB would also cast t, no and 1.
_BARE_BOOLEAN = Reading(fill("CASE WHEN strlen({0}) > 3 THEN TRY_CAST({0} AS BOOLEAN) END", CELL))


def readings(
    cells: Collection[str],
    expected: ColumnType | None,
    decimal: str,
    is_key: bool,
    unit: Unit | None = None,
) -> Iterator[Reading]:
    """Those that suit all of `cells`, which hold no words for missing. The narrowest come first."""
    is_number = expected in NUMERIC
    if expected in ("text", "other"):
        yield TEXT
    if not cells and expected is None:
        yield _NOTHING_YET
    may_be_integer = expected != "date" and (bool(cells) or expected != "boolean")
    if may_be_integer and _all_match(cells, "0|-?[1-9][0-9]{0,18}"):
        yield BARE_INTEGER
    notation = Notation(decimal, currency_in(cells))
    if is_key and expected is None:
        yield from _integer_keys(cells)
    elif is_number or expected is None:
        yield from _numbers(cells, notation, is_number)
    if expected in (None, "boolean") and not is_key:
        yield from _booleans(cells)
    if expected == "date" or (expected is None and not is_key):
        yield from _iso_dates(cells)
    if is_number:
        yield _numbers_among_strays(notation, unit)
    if expected != "date":
        yield TEXT


def dates_as(date_format: str, latest_year: int | None = None) -> Reading:
    """Dates in a `strptime` format, or timestamps if it has a time of day."""
    as_written = fill("try_strptime({}, {})", CELL, DUCKDB.literal(date_format))
    trimmed = fill("try_strptime({}, {})", _TRIMMED, DUCKDB.literal(date_format))
    parsed = fill("COALESCE({}, CASE WHEN {} <> '' THEN {} END)", as_written, CELL, trimmed)
    if not re.search("%[HIXc]", date_format):
        parsed = fill("CAST({} AS DATE)", parsed)
    # Under %Y, DuckDB would take 31/01/24 for a day in the year 24.
    is_sound = fill("(year({0}) > 999 OR contains({1}, printf('%04d', year({0}))))", _CAST, CELL)
    if latest_year:
        is_sound = fill("{} AND year({}) <= {}", is_sound, _CAST, latest_year)
    return Reading(fill("CASE WHEN {} THEN {} END", is_sound, _CAST), cast=parsed)


def dates_in_doubt(formats: Sequence[str]) -> Reading:
    """Text, while every format fits. A later date that rules one out shows up as an odd cell."""
    fits_all = " AND ".join(f"{dates_as(each).applied_to(CELL)} IS NOT NULL" for each in formats)
    text = fill("CASE WHEN {} THEN {} END", fits_all, CELL)
    return Reading(text, is_text=True, doubtful_formats=tuple(formats))


def _integer_keys(cells: Collection[str]) -> Iterator[Reading]:
    if _all_match(cells, f"{_GAP}{_INTEGER}{_GAP}"):
        yield BARE_INTEGER.trimmed()
    as_float = f"{_INTEGER}[.]0"  # how pandas saves whole numbers that have gaps
    if _all_match(cells, as_float):
        yield _where(as_float, fill("TRY_CAST({}[:-3] AS BIGINT)", CELL))


def _numbers(cells: Collection[str], notation: Notation, is_number: bool) -> Iterator[Reading]:
    """Unless the column is known to hold numbers, a leading zero or a dialling code means text."""
    plain = notation.plain(CELL)
    whole = notation.pattern(whole=True, zeros=is_number)
    phone = None if is_number else _PHONE
    if _all_match(cells, whole, but=phone):
        yield _where(whole, fill("TRY_CAST({} AS BIGINT)", plain), but=phone)
    if not is_number and _all_match(cells, notation.pattern(whole=True)):
        return
    if notation.decimal == "." and _all_match(cells, _PLAIN_NUMBER, but=_LONG_DIGITS):
        yield _BARE_NUMBER
    if notation.decimal == ",":
        with_points = [cell.translate(_SWAPPED_MARKS) for cell in cells]
        if _all_match(with_points, _PLAIN_NUMBER, but=_LONG_DIGITS):
            yield _BARE_COMMA_NUMBER
    number = notation.pattern(whole=False)
    if _all_match(cells, f"{number}|{_INFINITY}", but=_LONG_DIGITS):
        finite = _where(number, fill("TRY_CAST({} AS DOUBLE)", plain), but=_LONG_DIGITS)
        infinite = _where(_INFINITY, fill("TRY_CAST({} AS DOUBLE)", _TRIMMED))
        yield Reading(fill("COALESCE({}, {})", finite.sql, infinite.sql))


def _booleans(cells: Collection[str]) -> Iterator[Reading]:
    if _all_match(cells, "(?i:true|false)"):
        yield _BARE_BOOLEAN
    if _all_match(cells, f"{_GAP}(?i:true|false){_GAP}"):
        yield _BARE_BOOLEAN.trimmed()


def _iso_dates(cells: Collection[str]) -> Iterator[Reading]:
    for bare_pattern, value in ((_DAY, _ISO_DATE), (_DAY + _TIME, _ISO_TIMESTAMP)):
        pattern = _GAP + bare_pattern + _GAP
        if _all_match(cells, pattern):
            bare = _where(bare_pattern, value)
            padded = _where(pattern, Sql(value.replace(CELL, _TRIMMED)))
            yield Reading(fill("COALESCE({}, {})", bare.sql, padded.sql))


def _numbers_among_strays(notation: Notation, unit: Unit | None) -> Reading:
    """Text, in which a word will score as unseen, and a number is spelled as scoring reads it."""
    plain = notation.plain(CELL)
    if unit and unit.decimal == ",":
        # The model reads text by its unit, to which 1.234 is over a thousand.
        plain = fill("replace({}, '.', ',')", plain)
    number = _where(notation.pattern(whole=False), plain)
    # Under a decimal comma 1.5 is a stray, and quotes keep it from passing for a number.
    quoted = _where(f"{_GAP}[-+]?[0-9]*[.][-+0-9eE]+{_GAP}", fill("'\"' || {} || '\"'", CELL))
    sql = fill("COALESCE({}, {}, {})", number.sql, quoted.sql, TEXT.sql)
    return Reading(sql, is_text=True, noteworthy=f"[.,{CURRENCIES}]")


def _all_match(cells: Collection[str], pattern: str, but: str | None = None) -> bool:
    if not all(map(re.compile(pattern).fullmatch, cells)):
        return False
    return but is None or not any(map(re.compile(but).fullmatch, cells))


def _where(pattern: str, value: Sql, but: str | None = None) -> Reading:
    test = fill("regexp_full_match({}, {})", CELL, DUCKDB.literal(pattern))
    if but:
        test = fill("{} AND NOT regexp_full_match({}, {})", test, CELL, DUCKDB.literal(but))
    return Reading(fill("CASE WHEN {} THEN {} END", test, value))
