"""The step that adds derived columns to a source. After it, each is a column like any other."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import Derived, about, expanded, used_by
from rnb_sql.scorecard.expression import Column, as_text, columns_in
from rnb_sql.scorecard.expression_types import ExpressionError, value_type
from rnb_sql.scorecard.values import FALSE_WORDS, NUMERIC, TRUE_WORDS, ColumnType
from rnb_sql.scoring.comparison_types import read_as
from rnb_sql.sql.derived import Writer, bounded, in_calendar, not_empty
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case, commas
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.steps import titled
from rnb_sql.sql.templates import render, subquery

S = TypeVar("S", bound=Source)


def for_card(source: S, card: Scorecard, also: Iterable[str] = ()) -> S:
    """The source with the card's own derived columns: those that it scores by, and any in `also`.

    A source that was opened for this card has them already. One that was opened for another model
    may give a name another meaning.
    """
    derived, read = card.derived, card.columns_read()
    wanted = used_by(derived, [*read, *also])
    foreign = source.derived.keys() & set(read) - derived.keys()
    if not foreign and all(source.derived.get(name) == each for name, each in wanted.items()):
        return source
    return with_derived(_without(source, source.derived), wanted)


def with_derived(source: S, derived: Derived, empty: Collection[str] = ()) -> S:
    """The source with these derived columns, whose raw columns have their types from training.

    One that cannot be worked out here is an error only when something asks for it. `empty` names
    raw columns that hold no value, so that their type says nothing.
    """
    source = _without(source, derived)
    derived = {**source.derived, **derived}
    dialect, aliases = source.dialect, Aliases(source.dialect, source.columns)
    spell = dialect.exact_name if source.columns else dialect.identifier
    inputs: dict[Column, Sql] = {}
    readings, results, problems = [], [], dict(source.underived)
    renamed, added = dict(source.renamed), {}
    for name in [name for name in derived if name not in source.derived]:
        expression = expanded(derived, name)
        raw = columns_in(expression).values()
        if absent := [column.name for column in raw if source.find(column.name) is None]:
            problems[name] = f"{source.name} lacks {absent[0]!r}, which {name!r} is derived from."
            continue
        try:
            with about(name):
                for column in [column for column in raw if column not in inputs]:
                    reading = _read(source, column, column.name in empty)
                    alias = aliases.claim(f"rnb_raw_{column.name}")
                    readings.append((reading, spell(alias)))
                    inputs[column], added[alias] = fill("t.{}", spell(alias)), _held_as(column)
                value = Writer(dialect, inputs).column(expression)
        except RnbError as error:
            problems[name] = str(error)
            continue
        alias = renamed[name] = aliases.claim(f"rnb_derived_{name}")
        title = f"{name}: {as_text(derived[name])}".replace("'", "")  # a comment holds no quotes
        results.append((titled(dialect, title, value), spell(alias)))
        added[alias] = value_type(expression)
    if not results:
        return replace(source, derived=derived, underived=problems)
    query = render(
        dialect, "score/derived", source=source, inputs=readings, columns=results, passed=["t.*"]
    )
    return replace(
        source,
        relation=subquery(query),
        columns={**source.columns, **added} if source.columns else {},
        renamed=renamed,
        derived=derived,
        underived=problems,
        added={*source.added, *added},
    )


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
    )


def _held_as(column: Column) -> ColumnType:
    return "text" if column.column_type == "text" else "number"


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
