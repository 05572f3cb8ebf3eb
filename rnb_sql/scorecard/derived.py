"""A model's derived columns: named expressions, each of which may use the others."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from graphlib import CycleError, TopologicalSorter

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.expression import (
    Column,
    Expression,
    Operation,
    columns_in,
    with_columns,
)
from rnb_sql.scorecard.expression_types import ExpressionError, magnitudes, value_type

Derived = Mapping[str, Expression]

MAX_COLUMNS = 500
MAX_DEPTH = 100
MAX_TERMS = 3_000  # of one column's SQL
# To guard against errors and missing values, SQL writes these operations' arguments several times.
_COPIES = {
    **dict.fromkeys(("ln", "sqrt", "nullif", "floor", "ceil", "||", "concat", "trim"), 2),
    **dict.fromkeys(("left", "substring", "date_diff", "dayofweek", "isodow", "hour", "minute"), 2),
    **dict.fromkeys(("round", "right", "least", "greatest", "to_text", "to_number"), 4),
    **dict.fromkeys(("%", "power"), 7),
}


@contextmanager
def about(name: str) -> Iterator[None]:
    """Name the derived column in any error about its expression."""
    try:
        yield
    except ExpressionError as error:
        raise RnbError(f"The derived column {name!r} cannot be worked out. {error}") from None


def check_structure(derived: Derived) -> None:
    """Refuse cycles, and whatever is too large, before anything is written out in full."""
    if len(derived) > MAX_COLUMNS:
        raise RnbError(f"{len(derived):,} derived columns are over the limit of {MAX_COLUMNS}.")
    sizes: dict[str, tuple[int, int]] = {}
    for name in _in_order(derived):
        with about(name):
            terms, depth = sizes[name] = _size(derived[name], sizes)
            if not columns_in(derived[name]):
                raise ExpressionError("It reads no column.")
            if depth > MAX_DEPTH or terms > MAX_TERMS:
                raise too_large()


def too_large() -> ExpressionError:
    """The refusal of an expression that is past the limits."""
    return ExpressionError(
        f"With the derived columns that it uses, it may be {MAX_DEPTH} operations deep, and its "
        f"SQL may have {MAX_TERMS:,} terms. Simplify it, or compute a part of it in the table."
    )


def check_derived(derived: Derived) -> None:
    """All checks, for expressions whose raw columns have their types."""
    check_structure(derived)
    for name in _in_order(derived):
        with about(name):
            expression = expanded(derived, name)
            value_type(expression)
            magnitudes(expression)


def expanded(derived: Derived, name: str) -> Expression:
    """The column's expression over raw columns alone."""

    @cache
    def in_full(column: Column) -> Expression:
        return with_columns(derived[column.name], in_full) if column.name in derived else column

    return in_full(Column(name))


def used_by(derived: Derived, names: Iterable[str]) -> dict[str, Expression]:
    """The derived columns among `names`, and those that they use."""
    used, waiting = set(), [name for name in names if name in derived]
    while waiting:
        if (name := waiting.pop()) not in used:
            used.add(name)
            waiting += [each for each in columns_in(derived[name]) if each in derived]
    return {name: expression for name, expression in derived.items() if name in used}


def raw_columns(derived: Derived, names: Iterable[str]) -> dict[str, Column]:
    """The raw columns that the derived columns among `names` are worked out from."""
    return {
        name: column
        for expression in used_by(derived, names).values()
        for name, column in columns_in(expression).items()
        if name not in derived
    }


def as_raw(derived: Derived, names: Iterable[str]) -> list[str]:
    """The names, with raw columns in place of each derived one."""
    names = list(names)
    raw = [name for name in names if name not in derived]
    return list(dict.fromkeys([*raw, *raw_columns(derived, names)]))


def sources_of(derived: Derived, name: str) -> set[str]:
    """The column itself and every column, raw or derived, that it is worked out from."""
    return {name, *used_by(derived, [name]), *raw_columns(derived, [name])}


def _in_order(derived: Derived) -> list[str]:
    """Each column after those that it uses."""
    uses = {name: columns_in(each).keys() & derived.keys() for name, each in derived.items()}
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise RnbError(
            f"A derived column cannot be worked out from itself: {' uses '.join(map(repr, cycle))}"
            ". Give it a name that no column of the data has."
        ) from None


def _size(expression: Expression, known: Mapping[str, tuple[int, int]]) -> tuple[int, int]:
    """About how many terms its SQL has, and its depth."""
    if isinstance(expression, Operation):
        terms, depths = zip(*(_size(argument, known) for argument in expression.arguments))
        copies = _COPIES.get(expression.name, 1)
        if expression.name in ("least", "greatest"):
            copies = max(copies, 2 * len(terms))
        return 1 + copies * sum(terms), 1 + max(depths)
    if isinstance(expression, Column) and expression.name in known:
        size, depth = known[expression.name]
        return size, depth + 1
    return 1, 1
