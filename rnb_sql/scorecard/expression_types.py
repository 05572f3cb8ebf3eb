"""The type of an expression, and the checks that let every engine work it out alike.

Each function takes an expression over raw columns, which have their types.
"""

import math
from collections.abc import Sequence

from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.scorecard.expression import (
    DATE_PARTS,
    DATE_UNITS,
    LARGEST,
    MAGNITUDE,
    OPERATIONS,
    SMALLEST,
    Column,
    Constant,
    Day,
    Expression,
    Operation,
    ValueType,
    as_text,
    is_sum,
)
from rnb_sql.scorecard.values import NUMERIC

MAX_TEXT = 4_000  # characters of a constant, and the furthest place in a text
_MAX_DECIMALS = 15
_DOUBLE_MAGNITUDE = 300
_DOUBLE_DIGITS = 17
_NULL = Constant(None)
_ORDERED = ("<", "<=", ">", ">=", "least", "greatest")
_WHOLE = ("floor", "ceil", "length", "date_diff", *DATE_PARTS)
_IN_WORDS = {"number": "a number", "text": "text", "boolean": "true or false", "date": "a date"}
# By the type that was found and the type that is needed
_REMEDIES = {
    ("text", "number"): " TRY_CAST(x AS DOUBLE) reads the numbers in text.",
    ("boolean", "number"): " CAST(x AS INTEGER) gives 1 or 0.",
    ("date", "number"): " date_diff('day', earlier, later) gives the time between two dates.",
    ("number", "text"): " CAST(x AS VARCHAR) spells a whole number.",
    ("text", "date"): " Write a constant as DATE '2024-01-31', and hold a column as dates.",
}


class ExpressionError(RnbError):
    """What is wrong with an expression, in a sentence that does not name its column."""


def value_type(expression: Expression) -> ValueType:
    """The type of the result. An argument of the wrong type is an error."""
    match expression:
        case Column(name, None | "other"):
            raise ExpressionError(f"{name!r} is not a number, text, a date, or true or false.")
        case Column(_, column_type):
            return "number" if column_type in NUMERIC else column_type  # type: ignore[return-value]
        case Day():
            return "date"
        case Constant(value):
            return _constant_type(value)
        case Operation():
            return _result_type(expression)


def _constant_type(value: bool | float | str | None) -> ValueType:
    if value is None:
        raise ExpressionError("NULL can only be a result of CASE. Test for it with IS NULL.")
    if isinstance(value, bool):
        return "boolean"
    if not isinstance(value, str):
        if value and not SMALLEST <= abs(value) < LARGEST:
            raise ExpressionError(f"{value} is not between {SMALLEST} and {LARGEST} in size.")
        return "number"
    if not value:
        raise ExpressionError(
            "Empty text is missing, so '' cannot be a constant. Use IS NULL, or concat, which "
            "skips missing text."
        )
    if len(value) > MAX_TEXT:
        raise ExpressionError(f"A constant is over the limit of {MAX_TEXT:,} characters.")
    return "text"


def _result_type(operation: Operation) -> ValueType:
    shared: ValueType | None = None
    for argument, wanted in zip(operation.arguments, _argument_types(operation)):
        if operation.name == "case" and wanted == "alike" and argument == _NULL:
            continue
        found = value_type(argument)
        if wanted == "alike":
            wanted = shared = shared or found
        if found != wanted:
            raise ExpressionError(
                f"In {as_text(operation)}, {as_text(argument)} is {_IN_WORDS[found]}, where "
                f"{_IN_WORDS[wanted]} is needed.{_REMEDIES.get((found, wanted), '')}"
            )
    _check_constants(operation)
    _check_shared_type(operation, shared)
    result = OPERATIONS[operation.name].result
    return (shared or _constant_type(None)) if result == "alike" else result  # type: ignore[return-value]


def _argument_types(operation: Operation) -> Sequence[str]:
    count, types = len(operation.arguments), OPERATIONS[operation.name].arguments
    if operation.name == "case":
        return [*(["boolean", "alike"] * (count // 2)), "alike"]
    return [*types, *([types[-1]] * (count - len(types)))]


def _check_constants(operation: Operation) -> None:
    name, arguments = operation.name, operation.arguments
    for place in range(1, len(arguments)) if name == "in" else OPERATIONS[name].constants:
        argument = arguments[place]
        if not isinstance(argument, Constant | Day):
            raise ExpressionError(
                f"In {as_text(operation)}, {as_text(argument)} must be a constant."
            )
        value = argument.value
        if name == "date_diff" and value not in DATE_UNITS:
            hint = did_you_mean(str(value), DATE_UNITS)
            raise ExpressionError(f"date_diff has no unit {value!r}. {hint}")
        low, high = (-_MAX_DECIMALS, _MAX_DECIMALS) if name == "round" else (1, MAX_TEXT)
        if name != "in" and isinstance(value, float) and value not in range(low, high + 1):
            raise ExpressionError(
                f"In {as_text(operation)}, {as_text(argument)} must be a whole number from {low} "
                f"to {high:,}."
            )


def _check_shared_type(operation: Operation, shared: ValueType | None) -> None:
    name, first = operation.name, operation.arguments[0]
    if name in _ORDERED and shared == "text":
        raise ExpressionError(
            f"{as_text(operation)} puts text in order, which engines do differently. Use = or IN."
        )
    if name == "to_number" and shared == "date":
        raise ExpressionError(f"A date is no number.{_REMEDIES['date', 'number']}")
    if name == "to_text" and shared != "text" and not _is_whole(first):
        raise ExpressionError(
            f"Engines spell {as_text(first)} differently. Only a whole number, such as floor(x), "
            "can be cast to text."
        )


def _is_whole(expression: Expression) -> bool:
    if isinstance(expression, Column):
        return expression.column_type == "integer"
    return isinstance(expression, Operation) and expression.name in _WHOLE


def magnitudes(expression: Expression) -> tuple[float, float]:
    """The powers of ten between which the size of a result other than 0 must lie.

    It is an error if a double might not hold some step, whatever the row.
    """
    if isinstance(expression, Constant) and type(expression.value) is float and expression.value:
        return (math.log10(abs(expression.value)),) * 2
    if not isinstance(expression, Operation):
        return (-MAGNITUDE, MAGNITUDE) if isinstance(expression, Column) else (0, 0)
    lows, highs = zip(*map(magnitudes, expression.arguments))
    low, high = min(lows), max(highs)
    steps = []
    match expression.name:
        case "*":
            low, high = sum(lows), sum(highs)
        case "/":
            low, high = lows[0] - highs[1], highs[0] - lows[1]
        case "+" | "-":  # a difference may keep only its terms' last digit
            terms = zip(lows, expression.arguments)
            low = min(each if is_sum(term) else each - _DOUBLE_DIGITS for each, term in terms)
            high = math.log10(sum(10**each for each in highs))
        case "%":
            steps = [lows[0] - highs[1], highs[0] - lows[1]]
            low, high = low - _DOUBLE_DIGITS, high + 1
        case "round":
            steps = [low - _MAX_DECIMALS, high + _MAX_DECIMALS]
            low, high = -_MAX_DECIMALS, max(high + 1, _MAX_DECIMALS)
        case "power":
            steps = [lows[1] - _DOUBLE_DIGITS, highs[1] + 3]  # the exponent times a logarithm
            low, high = -MAGNITUDE, MAGNITUDE
        case "ln":
            low, high = -_DOUBLE_DIGITS, 3
        case "sqrt":
            low, high = low / 2, high / 2
        case "floor" | "ceil":
            low, high = 0, max(high, 0) + 1
        case "to_number":
            low, high = min(low, -MAGNITUDE), max(high, MAGNITUDE)
        case name if name in _WHOLE or OPERATIONS[name].result == "boolean":
            low, high = 0, 12
    if max(map(abs, [low, high, *steps])) > _DOUBLE_MAGNITUDE:
        raise ExpressionError(
            "It multiplies or divides so many numbers that it could overflow. Use fewer, or add "
            "their logarithms."
        )
    return low, high
