"""The step that adds derived columns to a source. After it, each is a column like any other."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import Derived, about, as_raw, expanded
from rnb_sql.scorecard.expression import Column, Expression, as_text, columns_in
from rnb_sql.scorecard.expression_types import ExpressionError, value_type
from rnb_sql.scorecard.values import FALSE_WORDS, MISSING_WORDS, NUMERIC, TRUE_WORDS, ColumnType
from rnb_sql.scoring.comparison_types import UNREADABLE, read_as
from rnb_sql.sql.derived import Writer, bounded, in_calendar, not_empty
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case, commas
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.steps import titled
from rnb_sql.sql.templates import render, subquery

S = TypeVar("S", bound=Source)


def for_card(source: S, card: Scorecard) -> S:
    """The source with the derived columns that the card scores by.

    A source that was opened for this card has them already. One that was opened for another model
    may give a name another meaning.
    """
    wanted = card.used_derived
    foreign = source.derived.keys() & set(card.columns_read()) - card.derived.keys()
    if not foreign and all(source.derived.get(name) == each for name, each in wanted.items()):
        return source
    return with_derived(_without(source, source.derived), wanted)


def with_derived(
    source: S, derived: Derived, empty: Collection[str] = (), only: Iterable[str] | None = None
) -> S:
    """The source with these derived columns, whose raw columns have their types from training.

    One that cannot be worked out here is an error only when something asks for it.

    Args:
        empty: Raw columns that hold no value, so that their type says nothing.
        only: With it, the relation passes on only these columns and the expressions' raw ones.
            A view then depends on no others, which stay free to be dropped or altered.
    """
    source = _without(source, derived)
    known = {**source.derived, **derived}
    step, problems = _Step(source, empty), dict(source.underived)
    for name in derived:
        expression = expanded(known, name)
        if absent := [raw for raw in columns_in(expression) if source.find(raw) is None]:
            problems[name] = f"{source.name} lacks {absent[0]!r}, which {name!r} is derived from."
            continue
        try:
            with about(name):
                step.add(name, expression, as_text(derived[name]))
        except RnbError as error:
            problems[name] = str(error)
    source = replace(source, derived=known, underived=problems)
    return step.applied_to(source, only) if step.results else source


class _Step:
    """Two SELECTs. The inner one reads the raw columns, and the outer one works on those."""

    def __init__(self, source: Source, empty: Collection[str]) -> None:
        self._source, self._empty = source, empty
        self._aliases = Aliases(source.dialect, source.columns)
        self._inputs: dict[Column, Sql] = {}
        self._stray_tests: dict[Column, Sql] = {}
        self._readings: list[tuple[Sql, Sql]] = []
        self.results: list[tuple[Sql, Sql]] = []
        self._types: dict[str, ColumnType] = {}  # of the results, by their aliases
        self._read_types: dict[str, ColumnType] = {}  # and of the readings
        self._renamed: dict[str, str] = {}
        self._stray_flags: dict[str, str] = {}

    def add(self, name: str, expression: Expression, text: str) -> None:
        """Work out an expression over raw columns. `text` is how the spec has it."""
        dialect, raw = self._source.dialect, columns_in(expression).values()
        for column in raw:
            if column not in self._inputs:
                self._read(column)
        # Unreadable text is not missing, so COALESCE must not fill it in.
        is_stray = " OR ".join(filter(None, map(self._stray_tests.get, raw)))
        value = Writer(dialect, self._inputs).column(expression, unless=is_stray)
        if is_stray:
            flag = case([(is_stray, Sql("1"))], Sql("0"))
            self._stray_flags[name] = self._result(flag, f"rnb_stray_{name}", "integer")
        title = f"{name}: {text}".replace("'", "")  # a comment holds no quotes
        value = titled(dialect, title, value)
        self._renamed[name] = self._result(value, f"rnb_derived_{name}", value_type(expression))

    def applied_to(self, source: S, only: Iterable[str] | None) -> S:
        """The source, with this step on top of its relation."""
        passed = (
            ["t.*"]
            if only is None
            else self._passed(as_raw(source.derived, [*only, *self._renamed]))
        )
        query = render(
            source.dialect,
            "score/derived",
            source=source,
            inputs=self._readings,
            columns=self.results,
            passed=passed,
        )
        added = {**self._types, **(self._read_types if only is None else {})}
        return replace(
            source,
            relation=subquery(query),
            columns={**source.columns, **added} if source.columns else {},
            renamed={**source.renamed, **self._renamed},
            stray_flags={**source.stray_flags, **self._stray_flags},
            added={*source.added, *added},
        )

    def _passed(self, names: Iterable[str]) -> list[Sql]:
        """Each column once. An export may know one by names that differ in case."""
        source = self._source
        refs = [source.ref(name) for name in names if source.find(name) is not None]
        return list({ref if source.columns else ref.casefold(): ref for ref in refs}.values())

    def _read(self, column: Column) -> None:
        source, is_empty = self._source, column.name in self._empty
        reading = _read(source, column, is_empty)
        self._inputs[column] = self._reading(reading, f"rnb_raw_{column.name}", _held_as(column))
        if not is_empty and (is_stray := _is_stray(source, column)):
            flag = case([(is_stray, Sql("1"))], Sql("0"))
            held = self._reading(flag, f"rnb_raw_stray_{column.name}", "integer")
            self._stray_tests[column] = fill("{} = 1", held)

    def _reading(self, value: Sql, name: str, column_type: ColumnType) -> Sql:
        alias = self._aliases.claim(name)
        self._readings.append((value, self._source.spelled(alias)))
        self._read_types[alias] = column_type
        return fill("t.{}", self._source.spelled(alias))

    def _result(self, value: Sql, name: str, column_type: ColumnType) -> str:
        alias = self._aliases.claim(name)
        self.results.append((value, self._source.spelled(alias)))
        self._types[alias] = column_type
        return alias


def fits_type(column: Column, actual: ColumnType) -> bool:
    """Whether a raw column of this type can be read as training found it.

    A number has lost any zeros that its text began with, and a cast of text to a date would lose
    the time.
    """
    if value_type(column) in ("number", "boolean"):
        return actual in (*NUMERIC, "text", "boolean")
    return actual == column.column_type


def _without(source: S, names: Collection[str]) -> S:
    """The source, in which these names no longer stand for derived columns."""
    gone = source.derived.keys() & set(names)
    return replace(
        source,
        derived={name: each for name, each in source.derived.items() if name not in gone},
        renamed={name: each for name, each in source.renamed.items() if name not in gone},
        underived={name: each for name, each in source.underived.items() if name not in gone},
        stray_flags={name: each for name, each in source.stray_flags.items() if name not in gone},
    )


def _held_as(column: Column) -> ColumnType:
    return "text" if column.column_type == "text" else "number"


def _is_stray(source: Source, column: Column) -> Sql | None:
    """Whether a raw number, or true or false, is something else. It is None if it cannot be."""
    dialect, value, wanted = source.dialect, source.ref(column.name), value_type(column)
    actual = source.column_type(column.name, column.binning.exported_type)
    if wanted == "number" and (actual == "text" or not dialect.typed_columns):
        number = read_as(dialect, value, actual, "number", column.unit)
        return fill("{} = {}", number, dialect.literal(UNREADABLE))
    if wanted != "boolean" or (source.columns and actual == "boolean" and dialect.has_booleans):
        return None
    if actual in NUMERIC and dialect.typed_columns:
        return fill("{} NOT IN (0, 1)", value)
    known = [*TRUE_WORDS, *FALSE_WORDS, *MISSING_WORDS]
    words = commas(dialect, (word for word in known if word or not dialect.empty_text_is_null))
    return fill("LOWER(TRIM({})) NOT IN ({})", dialect.truth_to_text(value), words)


def _read(source: Source, column: Column, is_empty: bool) -> Sql:
    """A raw column in the form that sql/derived.py takes."""
    dialect, value, wanted = source.dialect, source.ref(column.name), value_type(column)
    actual = source.column_type(column.name, column.binning.exported_type)
    if is_empty:
        return dialect.to_text("NULL") if wanted == "text" else dialect.to_double("NULL")
    if dialect.typed_columns and not fits_type(column, actual):
        raise ExpressionError(
            f"It reads {column.name!r} as type {wanted}, but in {source.name} that is of type "
            f"{actual}. Convert the column."
        )
    if wanted == "text":
        return not_empty(dialect, dialect.case_sensitive(read_as(dialect, value, actual, "text")))
    if wanted == "date":
        return in_calendar(dialect.epoch_seconds(value))
    if wanted == "number":
        number = read_as(dialect, value, actual, "number", column.unit)
        is_integer = source.columns and dialect.typed_columns and actual == "integer"
        return number if is_integer else bounded(dialect, number)
    one, zero = dialect.literal(1.0), dialect.literal(0.0)
    if actual in NUMERIC and dialect.typed_columns:
        return case([("1", one), ("0", zero)], Sql("NULL"), subject=value)
    word = f"LOWER(TRIM({dialect.truth_to_text(value)}))"
    tests = [f"{word} IN ({commas(dialect, words)})" for words in (TRUE_WORDS, FALSE_WORDS)]
    return case(list(zip(tests, (one, zero))), Sql("NULL"))
