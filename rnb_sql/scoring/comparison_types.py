"""The form in which a column is compared with a model's levels, and the SQL that reads it so."""

from collections.abc import Sequence
from typing import Literal

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import INFINITY_WORDS, MISSING_WORDS, NUMERIC, ColumnType
from rnb_sql.scoring.unit_text import number_in
from rnb_sql.sql.dialect import Dialect, Sql, UnpaddedColumn, fill
from rnb_sql.sql.expressions import case, commas

# A word is text that stands for true or false.
ComparisonType = Literal["number", "text", "word", "boolean", "date"]
# Stands for text where a number should be, which is unseen and not missing.
UNREADABLE = -1.234567e99
_NULL = Sql("NULL")


def comparison_type(
    dialect: Dialect, trained: ColumnType, actual: ColumnType, ranged: bool = False
) -> ComparisonType:
    """The form, from how training found the column and how this table holds it."""
    if ranged:
        return "date" if trained == "date" else "number"
    if actual == "boolean":
        return "boolean" if dialect.has_booleans else "word"
    if trained == "boolean" and (actual not in NUMERIC or not dialect.typed_columns):
        return "word"
    if trained in NUMERIC:
        return "number"
    return "number" if actual in NUMERIC and dialect.typed_columns else "text"


def read_as(
    dialect: Dialect,
    column: Sql,
    actual: ColumnType,
    form: ComparisonType,
    unit: Unit | None = None,
) -> Sql:
    """The column in that form. `unit` says how text writes a number."""
    match form:
        case "text":
            return _as_text(dialect, column, actual)
        case "word":
            return _as_word(dialect, column)
        case "date":
            return _as_date(dialect, column, actual)
        case "number":
            return _as_number(dialect, column, actual, unit)
        case "boolean":
            return column


def number_or_truth(dialect: Dialect, column: Sql) -> Sql:
    """As a double, a column that may be of numbers or boolean. True is 1 and false is 0."""
    if dialect.boolean_casts_to_double:
        return dialect.to_double(column)
    text = dialect.truth_to_text(column)
    truths = [("'true'", Sql("1")), ("'false'", Sql("0"))]
    return case(truths, dialect.to_double(text), subject=text)


def _as_text(dialect: Dialect, column: Sql, actual: ColumnType) -> Sql:
    if actual == "other" and not dialect.nested_casts_to_text:
        raise RnbError(
            f"On {dialect.name}, the type of the column {column.removeprefix('t.')} cannot be "
            "read as text. Convert it in a SELECT."
        )
    if actual == "boolean" and not dialect.boolean_casts_to_text:
        return _by_truth(dialect, column, "true", "false")
    if isinstance(column, UnpaddedColumn):
        return dialect.to_text(column)
    return dialect.trimmed(dialect.to_text(column))  # a CHAR column is padded with spaces


def _as_word(dialect: Dialect, column: Sql) -> Sql:
    return fill("LOWER(TRIM({}))", dialect.to_text(column))


def _as_date(dialect: Dialect, column: Sql, actual: ColumnType) -> Sql:
    if actual == "date" or not dialect.typed_columns:
        return dialect.to_date(column)
    is_missing = f"{_as_word(dialect, column)} IN ({_listed(dialect, MISSING_WORDS)})"
    return case([(is_missing, _NULL)], fill("CAST({} AS DATE)", dialect.to_text(column)))


def _as_number(dialect: Dialect, column: Sql, actual: ColumnType, unit: Unit | None) -> Sql:
    if actual == "boolean" and dialect.has_booleans:
        if dialect.boolean_casts_to_double:
            return dialect.to_double(column)
        return _by_truth(dialect, column, 1.0, 0.0)
    if actual in NUMERIC and dialect.typed_columns:
        return dialect.to_double(column)
    no_number = MISSING_WORDS if unit is None else MISSING_WORDS + INFINITY_WORDS
    is_stray = f"{_as_word(dialect, column)} NOT IN ({_listed(dialect, no_number)})"
    unparsed = case([(is_stray, dialect.literal(UNREADABLE))], _NULL)
    return fill("COALESCE({}, {})", _parsed(dialect, column, unit), unparsed)


def _parsed(dialect: Dialect, column: Sql, unit: Unit | None) -> Sql:
    """The number that a cell spells, or NULL. A cell of an untyped column may be one already."""
    text = dialect.to_text(column)
    if unit is None:
        return dialect.try_double(text if dialect.typed_columns else column)
    number = number_in(dialect, text, unit)
    if dialect.typed_columns:
        return number
    return case([(f"TYPEOF({column}) = 'text'", number)], dialect.to_double(column))


def _by_truth(dialect: Dialect, column: Sql, if_true: object, if_false: object) -> Sql:
    branches = [
        (dialect.is_truth(column, True), dialect.literal(if_true)),
        (dialect.is_truth(column, False), dialect.literal(if_false)),
    ]
    return case(branches, _NULL)


def _listed(dialect: Dialect, words: Sequence[str]) -> Sql:
    """Where '' is NULL it is left out, since nothing is NOT IN a list that holds a NULL."""
    return commas(dialect, (word for word in words if word or not dialect.empty_text_is_null))
