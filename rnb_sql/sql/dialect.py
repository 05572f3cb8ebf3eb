"""What a dialect may differ in, and how values and names become SQL in it."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.values import DECIMAL_PATTERN

if TYPE_CHECKING:
    import sqlglot

PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
ALL_DIGITS = 21  # the most that Python writes for a double without an exponent
# Text that any engine can cast to a double without an error.
NUMBER_PATTERN = f"^ *{DECIMAL_PATTERN}([eE][+-]?[0-9][0-9]?)? *$"
BEYOND_ASCII = r"\x80-\U0010ffff"  # for the inside of a regular expression's [set]
_SMALL_INTEGER = 2**31


class Sql(str):
    """Text that is already SQL. A template quotes any other text as a literal."""

    def __html__(self) -> str:
        return self


class ZonedColumn(Sql):
    """A column that is known to hold timestamps with a zone, where SQL cannot ask."""


class UnpaddedColumn(Sql):
    """A column of text that is known to have no value with a space at either end."""


def fill(pattern: str, *parts: object, **named: object) -> Sql:
    """Put pieces of SQL into a pattern of our own. Users' text needs `Dialect.literal` first."""
    return Sql(pattern.format(*parts, **named))


def utf16_units(code: int) -> list[int]:
    """The one or two 16-bit numbers that UTF-16 has for a code point."""
    encoded = chr(code).encode("utf-16-be")
    return [int.from_bytes(encoded[start : start + 2]) for start in range(0, len(encoded), 2)]


def with_backslashes(pattern: str) -> str:
    """A pattern of `Dialect.is_like`, for a LIKE whose escape is always a backslash."""
    escapes = {"!!": "!", "!%": r"\%", "!_": r"\_", "\\": r"\\"}
    return re.sub(r"!.|\\", lambda match: escapes[match[0]], pattern)


class Dialect:
    """Standard SQL. Each engine is a subclass in `dialects/` that overrides only what differs.

    A method says how something is spelled, and its arguments are SQL already, unless they are
    typed otherwise. An attribute is a limit, a keyword, or whether the engine has something.
    """

    name: str  # what users call it
    sqlglot_name: str  # sqlglot quotes its names and text, and reads users' own SQL

    # ---- Types and casts

    has_infinity = True  # and NaN
    typed_columns = True  # False where any column can hold any value
    empty_text_is_null = False
    nested_casts_to_text = True  # arrays, structs and bytes
    has_single_floats = True  # False where FLOAT and REAL have 64 bits
    text_type = "VARCHAR"  # of a stored column that takes any text of ours

    def plain_type(self, type_name: str) -> str | None:
        """sqlglot's name for a type, if that is known without parsing it."""
        return None

    def to_double(self, value: object) -> Sql:
        """A number as a 64-bit float."""
        return fill("CAST({} AS DOUBLE)", value)

    def to_integer(self, value: object) -> Sql:
        """A whole number as a 64-bit integer."""
        return fill("CAST({} AS BIGINT)", value)

    def try_integer(self, text: object) -> Sql:
        """Never an error, and right if the text spells one. For dialects that only have `like`."""
        return self.to_integer(text)

    def count_where(self, condition: object) -> Sql:
        """The number of rows that meet the condition. It may be NULL if none does."""
        return fill("COUNT(CASE WHEN {} THEN 1 END)", condition)

    def to_text(self, value: object) -> Sql:
        """Any value as text."""
        return fill("CAST({} AS VARCHAR)", value)

    def to_wide_text(self, value: object) -> Sql:
        """Text that sets no narrow limit on a column made from it, so that later text fits too."""
        return self.nullable(self.to_text(value))

    def nullable(self, value: object) -> Sql:
        """The value in a type that can also hold NULL, as a column made from it then can."""
        return fill("{}", value)

    def parse_double(self, text: object) -> Sql:
        """The number that the text is known to spell, with a point before any fraction."""
        return self.to_double(text)

    def try_double(self, text: object) -> Sql:
        """The number that the text spells, or NULL if it spells none."""
        return fill("TRY_CAST({} AS DOUBLE)", text)

    # ---- Booleans

    has_booleans = True
    boolean_casts_to_double = True
    boolean_casts_to_text = True
    # Whether `is_truth` also takes a column of 1 and 0. If not, an export, which cannot see the
    # column's type, reads it as text.
    is_truth_takes_numbers = False

    def truth_to_text(self, value: object) -> Sql:
        """As text, a word or a number for true or false, which may also be held as a boolean."""
        return self.to_text(value)

    def is_truth(self, value: object, truth: bool) -> Sql:
        """Whether a boolean is this truth. A bare WHEN would take any number but 0 for true."""
        return fill("{} = {}", value, "TRUE" if truth else "FALSE")

    # ---- Numbers

    infinity = "CAST('Infinity' AS DOUBLE)"
    logarithm = "LN"  # the function for the natural one
    bare_number_is_double = False  # on most engines, 0.1 is a decimal
    # Whether a look-up is quicker if it tests `is_not_finite` itself, than after `finite`.
    guards_in_lookups = False
    exact_digits = 0  # a decimal with at most this many digits is converted to the nearest double

    def integer_literal(self, value: int) -> Sql:
        """A whole number of any size."""
        return Sql(value)

    def double_literal(self, digits: str) -> Sql:
        """A double, from Python's spelling of it. The exponent keeps it from being a decimal."""
        if self.bare_number_is_double or "e" in digits:
            return Sql(digits)
        return fill("{}e0", digits.removesuffix(".0"))

    def finite(self, number: object) -> Sql:
        """The double, or NULL if it is NaN or infinite. On no engine is NaN less than infinity."""
        return fill("CASE WHEN ABS({0}) < {1} THEN {0} END", number, self.infinity)

    def is_not_finite(self, number: object) -> Sql:
        """Whether the double is NULL, NaN or infinite."""
        return fill("{} IS NULL", self.finite(number))

    def floor(self, number: object) -> Sql:
        """A double of any size, rounded down, as a double."""
        return fill("FLOOR({})", number)

    def natural_log(self, number: object) -> Sql:
        """The logarithm of a positive double, right to its last digit or two."""
        return fill("{}({})", self.logarithm, number)

    def modulo(self, dividend: object, divisor: object) -> Sql:
        """The remainder of two 64-bit integers, with the sign of the dividend."""
        return fill("({} % {})", dividend, divisor)

    def row_hash(self, values: Sequence[str]) -> Sql:
        """Any integer that depends on all of some values. Samples and splits use it."""
        raise NotImplementedError

    # ---- Text

    # Characters that the engine or its client would act on inside a literal, as the inside of a
    # regular expression's [set]. They are written with `character`.
    spelled_out = ""
    exact_text_note = ""  # a sentence for the SQL's reader, where `exact_text` would puzzle them

    def text_literal(self, quoted: object) -> Sql:
        """Text, from its spelling between quotes."""
        return fill("{}", quoted)

    def character(self, code: int) -> Sql:
        """The character that has this Unicode code point."""
        return fill("CHR({})", code)

    def concatenated(self, texts: Sequence[str]) -> Sql:
        """The texts end to end."""
        return fill("({})", " || ".join(texts))

    def substring(self, text: object, start: object, length: object) -> Sql:
        """Some characters of the text. The first is at 1."""
        return fill("SUBSTR({}, {}, {})", text, start, length)

    def text_length(self, text: object) -> Sql:
        """How many code points the text has, with any spaces at its end."""
        return fill("LENGTH({})", text)

    def characters(self, text: object, start: object, length: object) -> Sql:
        """As `substring`, for text that may hold any code point."""
        return self.substring(text, start, length)

    def translated(self, text: object, old: str, new: str) -> Sql:
        """The text with the letters a to z all put in one case. `old` and `new` list them."""
        return fill("TRANSLATE({}, {}, {})", text, self.literal(old), self.literal(new))

    def trimmed(self, text: object) -> Sql:
        """The text without spaces at its ends. Tabs and other white space stay."""
        return fill("TRIM({})", text)

    def exact_text(self, text: object) -> Sql:
        """Text that is then compared exactly, so that case, accents and blanks count."""
        return fill("{}", text)

    def from_exact_text(self, text: object) -> Sql:
        """The text again, where `exact_text` changed it."""
        return fill("{}", text)

    def exact_literal(self, text: str) -> Sql:
        """A constant to compare with a result of `exact_text`."""
        return self.exact_text(self.literal(text))

    # ---- Searching text

    has_regular_expressions = True  # a dialect without them defines `like`

    def case_sensitive(self, text: object) -> Sql:
        """Text that is then searched exactly, whatever its collation."""
        return fill("{}", text)

    def matches(self, text: object, pattern: object) -> Sql:
        """Whether the text matches a regular expression that is anchored at both ends."""
        return fill("REGEXP_LIKE({}, {})", text, pattern)

    def without_matches(self, text: object, pattern: object) -> Sql:
        """The text with every match of a regular expression removed."""
        return fill("REGEXP_REPLACE({}, {}, '')", text, pattern)

    def like(self, text: object, pattern: str) -> Sql:
        """Whether the text fits a plain pattern, where * is any text and [0-9] is any digit."""
        raise NotImplementedError

    def is_like(self, text: object, pattern: str) -> Sql:
        """Whether the text fits a pattern of LIKE exactly. ! comes before a plain %, _ or !."""
        return fill("{} LIKE {} ESCAPE '!'", self.case_sensitive(text), self.literal(pattern))

    # ---- Dates. A timestamp with a zone belongs to its day in UTC, whatever the session's zone.

    def is_zoned(self, value: object) -> Sql:
        """Whether a value of any type is a timestamp with a zone. Its text ends with an offset."""
        return self.matches(self.to_text(value), "'^.*:[0-9.]+[+-][0-9:]+$'")

    def utc_date(self, value: object) -> Sql:
        """The day of a value that `is_zoned`. It must compile for a value of any type."""
        zoned = fill("CAST({} AS TIMESTAMP WITH TIME ZONE)", self.to_text(value))
        return fill("CAST({} AT TIME ZONE 'UTC' AS DATE)", zoned)

    def to_date(self, value: object) -> Sql:
        """A date or any kind of timestamp, ready to compare with a date."""
        zoned, day = self.is_zoned(value), self.utc_date(value)
        return fill("CASE WHEN {} THEN {} ELSE CAST({} AS DATE) END", zoned, day, value)

    def iso_date(self, value: object) -> Sql:
        """A value of any type as text. That of a date or a timestamp begins like 2024-01-31."""
        zoned, day = self.is_zoned(value), self.to_text(self.utc_date(value))
        return fill("CASE WHEN {} THEN {} ELSE {} END", zoned, day, self.to_text(value))

    def epoch_seconds(self, value: object) -> Sql:
        """The whole seconds since 1970 of a date or any kind of timestamp, as a double."""
        return self.to_double(f"FLOOR(EXTRACT(EPOCH FROM {value}))")

    def date_of_day(self, days: object) -> Sql:
        """The date that is so many days, a whole double, after 1970 began."""
        return fill("(DATE '1970-01-01' + CAST({} AS INTEGER))", days)

    def date_part(self, part: str, day: object) -> Sql:
        """The "year", "month" or "day" of a date."""
        return fill("EXTRACT({} FROM {})", part.upper(), day)

    def date_literal(self, quoted: object) -> Sql:
        """A date, from '2024-01-31'."""
        return fill("DATE {}", quoted)

    def timestamp_literal(self, quoted: object) -> Sql:
        """A timestamp without a zone, from '2024-01-31 12:00:00.000000'."""
        return fill("TIMESTAMP {}", quoted)

    # ---- Look-ups that are quicker than a CASE. Each is optional: set its flag, and define it.

    has_arrays = False
    has_text_map = False
    has_text_numbers = False
    trims_slowly = False  # against a look-up in a `text_map`
    has_text_index = False
    has_text_hash = False
    has_range_index = False

    def array_item(self, lists: Sequence[str], index: object) -> Sql:
        """The constant at `index`, counted from 0. They come in lists of at most 250."""
        raise NotImplementedError

    def text_map(self, text: object, entries: object) -> Sql:
        """Of some (key, item) entries, the item whose key is the text, or NULL."""
        raise NotImplementedError

    def text_number(self, text: object, groups: Sequence[Sequence[str]]) -> Sql:
        """The place, from 1, of the text's group. They are not yet SQL, and none holds ''.

        The place after the last group is for NULL and '', and the next is for any other text.
        """
        raise NotImplementedError

    def text_index(self, text: object, integers: Mapping[str, Sql]) -> Sql:
        """The integer that the text has among very many keys, which are not yet SQL, or NULL."""
        raise NotImplementedError

    def text_hash(self, text: object, keys: object, integers: object) -> Sql:
        """The integer whose place the text has among the keys, or NULL."""
        raise NotImplementedError

    def range_index(self, number: object, bounds: object) -> Sql:
        """How many of some ascending bounds the number has reached."""
        raise NotImplementedError

    # ---- Reasons and optimizer barriers

    # How a row's reasons are sorted; see scoring/ranking.py. The subqueries need only `nth_row`.
    reasons_form: Literal[
        "subquery", "numbered subquery", "listagg", "array subquery", "sorted rows", "sorted keys"
    ] = "subquery"
    # Whether the first of the sorted keys is also found alone, for a query that reads no other.
    ranks_first_alone = False
    # What stops a planner from computing a column again at each use; see sql/steps.py.
    optimizer_barrier: Literal["", "lateral", "apply", "unnest", "hint"] = ""
    # Whether it merges steps and has no such barrier, so that a reused step needs a window.
    merges_steps: bool = False
    # Whether that window also repays a query that reads every column of every row's scores.
    window_is_cheap = False
    nests_steps: bool = False  # as subqueries, which are harder to read than CTEs

    def array(self, items: object) -> Sql:
        """An array of some expressions, which have commas between them."""
        return fill("ARRAY[{}]", items)

    def largest_items(self, array: object, count: int) -> Sql:
        """An array that begins with the `count` largest items of this one, largest first."""
        raise NotImplementedError

    def sorted_item(self, array: object, index: int) -> Sql:
        """An item of a sorted array, counted from 0. It is NULL if the array can be too short."""
        return fill("{}[{}]", array, index + 1)

    def row(self, fields: Mapping[str, object]) -> Sql:
        """Some named values as one, which sorts by the first, then the second, and so on."""
        return fill("ROW({})", ", ".join(map(str, fields.values())))

    def row_field(self, row: object, place: int, name: str) -> Sql:
        """The value of a `row` that has this name, and this place counted from 1."""
        return fill("{}[{}]", row, place)

    # ---- Queries

    table_alias = "AS "  # what comes between a table and its alias
    dummy_table = ""  # what follows a SELECT that reads no table
    current_schema = "CURRENT_SCHEMA"
    allows_nested_with = True  # in a subquery or in another WITH; see sql/hoisting.py
    with_precedes_insert = False
    # How constant rows are written; see macros/constants.sql.j2.
    rows_form: Literal["values", "unnamed", "union", "structs", "function"] = "values"
    # How each row becomes a row for each feature.
    long_form: Literal["cross join", "union"] = "cross join"
    # Whether a fit counts the values of several columns by grouping sets, in place of that.
    counts_by_grouping_sets = False

    def first_rows(self, count: object, is_ordered: bool = False) -> Sql:
        """What ends a query that should return at most this many rows, after any ORDER BY."""
        return fill("LIMIT {}", count)

    def nth_row(self, place: object) -> Sql:
        """What follows ORDER BY to return one row, counted from 0."""
        return fill("LIMIT 1 OFFSET {}", place)

    # ---- Views and scripts

    view_needs_schema = False
    has_comments = False  # whether COMMENT ON describes a view and its columns
    script_start = ""  # settings that a script needs
    statement_end = ";"
    ampersand_is_active = False  # whether its client takes &name for a variable, even in a comment
    add_column = "ADD COLUMN"
    renames_to_bare_name = False  # whether RENAME TO refuses a schema in the new name

    def replace_view(self, name: Sequence[str], query: object) -> list[Sql]:
        """The statements that create a view, or replace it and keep its grants if they can.

        The name comes as its quoted parts.
        """
        return [fill("CREATE OR REPLACE VIEW {} AS\n{}", ".".join(name), query)]

    def create_table(self, name: object, query: object) -> Sql:
        """The statement that stores a query's result as a new table."""
        return fill("CREATE TABLE {} AS\n{}", name, query)

    def view_comment(self, view: object, text: object) -> Sql:
        """The statement that describes a view."""
        return fill("COMMENT ON VIEW {} IS {}", view, text)

    def column_comment(self, relation: object, column: object, text: object) -> Sql:
        """The statement that describes a column of a view or a table."""
        return fill("COMMENT ON COLUMN {}.{} IS {}", relation, column, text)

    # ---- The catalog. Each of these names a query in sql_templates/catalog/. The file of the same
    # purpose in sql_templates/warehouse/ says what the query takes and gives.

    view_definition_query = "standard_view_definition"
    view_comment_query: str | None = None  # None where we write no comments
    deletion_effects_query: str | None = None  # None without triggers or enforced foreign keys

    # ---- Names

    folds_to: Literal["", "upper", "lower"] = ""  # what the engine does to an unquoted name
    fold_names = False  # whether plain names are taken to have been created unquoted
    replaced_in_aliases = ""  # a regular expression for what becomes _ in a column that we name
    refused_in_names = ""  # a regular expression for what no name may hold, even in quotes

    # ---- Limits

    name_bytes = 255
    flat_cuts = 1_000  # a CASE over more cuts than this branches in halves
    max_arguments = 100  # of a function
    max_cases = 10_000  # in one column's expression
    max_case_depth: int | None = None  # of one CASE inside another
    max_in_items = 1_000_000
    max_text_constants: int | None = None  # in one column's expression, `character`s included
    max_grouping_sets = 64  # 0 where there are none
    streams_windows = False  # whether OVER () runs on the rows as they are read, and keeps none
    max_columns = 10_000
    max_statement_bytes: int | None = None
    max_view_bytes: int | None = None
    max_line_bytes: int | None = None

    # ---- From Python to SQL. These are built on the above, and no dialect overrides them.

    def literal(self, value: object) -> Sql:
        """Any Python value as a constant. `Sql` is left as it is."""
        if isinstance(value, Sql):
            return value
        if hasattr(value, "__html__"):  # the output of a template's macro
            return Sql(value)
        if value is None:
            return Sql("NULL")
        if isinstance(value, int):
            return self.integer_literal(int(value))
        if isinstance(value, float):
            return self.double_literal(repr(float(value)))
        if isinstance(value, datetime):
            return self.timestamp_literal(f"'{value:%Y-%m-%d %H:%M:%S.%f}'")
        if isinstance(value, date):
            return self.date_literal(f"'{value.isoformat()}'")
        if isinstance(value, str):
            return self._text(value)
        raise TypeError(f"no SQL literal for {value!r}")

    def number(self, value: float) -> Sql:
        """A constant that is combined with a double. It is bare if it converts to one exactly."""
        digits = repr(float(value)).removesuffix(".0")
        if isinstance(value, int) or (value.is_integer() and abs(value) < _SMALL_INTEGER):
            return Sql(int(value))
        if "e" not in digits and sum(map(str.isdigit, digits)) <= self.exact_digits:
            return Sql(digits)
        return self.literal(value)

    def exact_name(self, name: str) -> Sql:
        """A name whose letter case is known, because the database reported it."""
        if self.refused_in_names and (refused := re.search(self.refused_in_names, name)):
            raise RnbError(
                f"On {self.name}, the name {name!r} cannot hold {refused[0]!r}. "
                f"Rename it, or use {option('rename')}."
            )
        return Sql(_quoted(self.sqlglot_name, name, is_name=True))

    def identifier(self, name: str) -> Sql:
        """A name of ours or a user's, in the letter case that the engine is taken to hold it in."""
        is_folded = self.fold_names and PLAIN_NAME.fullmatch(name)
        return self.exact_name(self.folded(name) if is_folded else name)

    def folded(self, name: str) -> str:
        """The name that the engine makes of one written without quotes."""
        return {"upper": name.upper(), "lower": name.lower(), "": name}[self.folds_to]

    def text_constants(self, text: str) -> int:
        """At most how many constants the text's literal is made of."""
        return 1 + 3 * len(re.findall(f"[{self.spelled_out}]", text)) if self.spelled_out else 1

    def _text(self, text: str) -> Sql:
        # Splitting on a group puts the characters that are spelled out at the odd places.
        parts = re.split(f"([{self.spelled_out}])", text) if self.spelled_out else [text]
        pieces = []
        for place, part in enumerate(parts):
            if place % 2:
                pieces.append(self.character(ord(part)))
            elif part or not text:
                pieces.append(self.text_literal(_quoted(self.sqlglot_name, part, is_name=False)))
        return pieces[0] if len(pieces) == 1 else self.concatenated(pieces)


@cache
def _generator(sqlglot_name: str) -> "sqlglot.Generator":
    import sqlglot

    return sqlglot.Dialect.get_or_raise(sqlglot_name).generator()


@lru_cache(maxsize=1 << 16)
def _quoted(sqlglot_name: str, text: str, is_name: bool) -> str:
    if "\0" in text:
        raise RnbError(
            f"The text {text!r} holds a NUL character, which SQL cannot carry. "
            "Remove it from the data."
        )
    if sqlglot_name == "duckdb":  # importing sqlglot would add a quarter to a small command's time
        quote = '"' if is_name else "'"
        return quote + text.replace(quote, 2 * quote) + quote
    from sqlglot import exp

    return _generator(sqlglot_name).sql(
        exp.to_identifier(text, quoted=True) if is_name else exp.Literal.string(text)
    )
