"""An expression over one row, as a tree from a closed list of operations.

docs/derived.md says what each operation means.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import Literal, NamedTuple

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.record import Record, require
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import NUMERIC, ColumnType, number_text

ValueType = Literal["number", "text", "boolean", "date"]
# Within an expression, a larger number is missing and a smaller one is 0. That leaves room to
# multiply and divide without an overflow, which some engines answer with an error.
MAGNITUDE = 30
LARGEST, SMALLEST = 1e30, 1e-30
SECONDS_IN = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400}
DATE_UNITS = (*SECONDS_IN, "week", "month", "quarter", "year")
DATE_PARTS = ("year", "quarter", "month", "day", "dayofweek", "isodow", "hour", "minute")


class Signature(NamedTuple):
    """Arguments that are "alike" share one type, and so does such a result."""

    arguments: tuple[str, ...]
    result: str
    repeats: bool = False  # whether the last argument may come any number of times
    constants: tuple[int, ...] = ()  # the places of the arguments that must be constants


_NUMBER, _NUMBERS, _ALIKE = ("number",), ("number", "number"), ("alike", "alike")
OPERATIONS: dict[str, Signature] = {
    **dict.fromkeys(("+", "-", "*", "/", "%", "power"), Signature(_NUMBERS, "number")),
    **dict.fromkeys(("negate", "abs", "floor", "ceil", "ln", "sqrt"), Signature(_NUMBER, "number")),
    "round": Signature(_NUMBERS, "number", constants=(1,)),
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">="), Signature(_ALIKE, "boolean")),
    "in": Signature(_ALIKE, "boolean", repeats=True),
    "is_null": Signature(("alike",), "boolean"),
    **dict.fromkeys(("and", "or"), Signature(("boolean", "boolean"), "boolean", repeats=True)),
    "not": Signature(("boolean",), "boolean"),
    # A condition and its result, any number of times, and then the result of ELSE
    "case": Signature(("boolean", "alike", "alike"), "alike", repeats=True),
    **dict.fromkeys(("coalesce", "least", "greatest"), Signature(_ALIKE, "alike", repeats=True)),
    "nullif": Signature(_ALIKE, "alike"),
    "date_diff": Signature(("text", "date", "date"), "number", constants=(0,)),
    **dict.fromkeys(DATE_PARTS, Signature(("date",), "number")),
    **dict.fromkeys(("lower", "upper", "trim"), Signature(("text",), "text")),
    "length": Signature(("text",), "number"),
    **dict.fromkeys(("left", "right"), Signature(("text", "number"), "text", constants=(1,))),
    "substring": Signature(("text", *_NUMBERS), "text", constants=(1, 2)),
    **dict.fromkeys(("||", "concat"), Signature(("text", "text"), "text", repeats=True)),
    **dict.fromkeys(
        ("like", "contains", "starts_with", "ends_with"),
        Signature(("text", "text"), "boolean", constants=(1,)),
    ),
    "to_number": Signature(("alike",), "number"),
    "to_text": Signature(("alike",), "text"),
    "to_date": Signature(("date",), "date"),
}


class Column(Record, frozen=True, tag_field="node", tag="column"):
    """A raw column, with how training found it, or another derived column, which has no type."""

    name: str
    column_type: ColumnType | None = None
    unit: Unit | None = None

    @property
    def binning(self) -> Binning:
        """One without levels, which says how to read the raw column."""
        assert self.column_type is not None
        is_ranged = self.column_type in (*NUMERIC, "date")
        return Binning(self.name, self.column_type, () if is_ranged else None, unit=self.unit)


class Constant(Record, frozen=True, tag_field="node", tag="constant"):
    """A number, text, true or false, or NULL."""

    value: bool | float | str | None


class Day(Record, frozen=True, tag_field="node", tag="day"):
    """A constant date."""

    value: date


class Operation(Record, frozen=True, tag_field="node", tag="operation"):
    """One of `OPERATIONS`, with its arguments."""

    name: str
    arguments: "tuple[Column | Constant | Day | Operation, ...]"

    def __post_init__(self) -> None:
        require(self.name in OPERATIONS, f"there is no operation {self.name!r}")
        signature, count = OPERATIONS[self.name], len(self.arguments)
        least = len(signature.arguments)
        require(
            count >= least if signature.repeats else count == least,
            f"{self.name} takes {'at least ' if signature.repeats else ''}{least} arguments",
        )
        require(self.name != "case" or count % 2, "a condition of case has no result")


Expression = Column | Constant | Day | Operation


def operation(name: str, *arguments: Expression | bool | float | str | None) -> Operation:
    """An operation whose plain arguments are constants.

    >>> as_text(operation("date_diff", "day", Column("opened"), Column("applied")))
    "date_diff('day', opened, applied)"
    """
    return Operation(name, tuple(map(_as_node, arguments)))


def _as_node(value: Expression | bool | float | str | None) -> Expression:
    if isinstance(value, Expression):
        return value
    return Constant(float(value) if type(value) is int else value)


def is_sum(expression: Expression) -> bool:
    """Whether its last step adds or subtracts."""
    return isinstance(expression, Operation) and expression.name in ("+", "-")


def nodes(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is inside it."""
    yield expression
    if isinstance(expression, Operation):
        for argument in expression.arguments:
            yield from nodes(argument)


def columns_in(expression: Expression) -> dict[str, Column]:
    """The columns that the expression names, in order."""
    return {node.name: node for node in nodes(expression) if isinstance(node, Column)}


def with_columns(expression: Expression, change: Callable[[Column], Expression]) -> Expression:
    """The expression with something else in place of each column."""
    if isinstance(expression, Operation):
        arguments = (with_columns(argument, change) for argument in expression.arguments)
        return Operation(expression.name, tuple(arguments))
    return change(expression) if isinstance(expression, Column) else expression


# ---- Back to text

# Operators, from those that bind least. Anything else binds more than all of them.
_PRECEDENCE = {
    name: rank
    for rank, names in enumerate(
        ["or", "and", "not", "= <> < <= > >= in is_null like", "||", "+ -", "* / %", "negate"]
    )
    for name in names.split()
}
_CASTS = {
    "to_number": "TRY_CAST({} AS DOUBLE)",
    "to_text": "CAST({} AS VARCHAR)",
    "to_date": "CAST({} AS DATE)",
}


def as_text(expression: Expression, is_bare: Callable[[str], bool] = str.isidentifier) -> str:
    """The expression in DuckDB's SQL. `is_bare` says whether a name can do without quotes."""

    def operand(node: Expression, least: int) -> str:
        rank = _PRECEDENCE.get(node.name) if isinstance(node, Operation) else None
        text = as_text(node, is_bare)
        return f"({text})" if rank is not None and rank < least else text

    if isinstance(expression, Column):
        name = expression.name
        return name if is_bare(name) else '"' + name.replace('"', '""') + '"'
    if not isinstance(expression, Operation):
        return _constant_text(expression.value)
    name, (first, *others) = expression.name, expression.arguments
    if name not in _PRECEDENCE:
        return _call_text(name, [as_text(each, is_bare) for each in expression.arguments])
    rank = _PRECEDENCE[name]
    chains = name in ("+", "-", "*", "/", "%")
    left = operand(first, rank if chains else rank + 1)
    right = [operand(each, rank + 1) for each in others]
    match name:
        case "not":
            return f"NOT {left}"
        case "negate":
            return f"-({left})" if re.match("[-0-9]", left) else f"-{left}"
        case "is_null":
            return f"{left} IS NULL"
        case "in":
            return f"{left} IN ({', '.join(right)})"
    return f" {name.upper()} ".join([left, *right])


def _call_text(name: str, arguments: list[str]) -> str:
    if name in _CASTS:
        return _CASTS[name].format(*arguments)
    if name != "case":
        return f"{name}({', '.join(arguments)})"
    parts = [f"WHEN {test} THEN {then}" for test, then in zip(arguments[::2], arguments[1::2])]
    if arguments[-1] != "NULL":
        parts.append(f"ELSE {arguments[-1]}")
    return f"CASE {' '.join(parts)} END"


def _constant_text(value: bool | float | str | date | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date):
        return f"DATE '{value.isoformat()}'"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else number_text(value)
