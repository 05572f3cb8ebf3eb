"""Works out a derived column's tree for one row, as sql/derived.py and report/web/derived.js do.

A value is None, a number (1 or 0 for true or false, and seconds since 1970 for a date) or text that
is not empty.
"""

import math
import operator
import re
import string
from collections.abc import Callable, Mapping
from datetime import date

from rnb_sql.scorecard.expression import (
    LARGEST,
    SECONDS_IN,
    SMALLEST,
    Column,
    Constant,
    Day,
    Expression,
)
from rnb_sql.scorecard.values import EPOCH, FLOAT_PATTERN, day

Worked = float | str | None
_DAY = SECONDS_IN["day"]
_LARGEST_LOG = 69
_LARGEST_WHOLE = 1e15
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TO_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


def worked_out(node: Expression, row: Mapping[str, Worked]) -> Worked:
    """The value of an expression over raw columns."""
    value = _value(node, row)
    if isinstance(value, str):
        return value or None
    return None if value is None else float(value)


def _value(node: Expression, row: Mapping[str, Worked]) -> Worked:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Day):
        return (node.value - EPOCH).days * _DAY
    if isinstance(node, Column):
        cell = row[node.name]
        if isinstance(cell, str):
            return cell.strip(" ")
        return None if cell is None else _bounded(cell)
    values = [worked_out(argument, row) for argument in node.arguments]
    if node.name in _WITH_MISSING:
        return _WITH_MISSING[node.name](*values)
    return None if None in values else _STRICT[node.name](*values)


def _bounded(number: float) -> float | None:
    if abs(number) < SMALLEST:
        return 0.0
    return number if abs(number) < LARGEST else None


def _first_present(*values: Worked) -> Worked:
    return next((value for value in values if value is not None), None)


def _joined(*texts: str | None) -> str:
    return "".join(filter(None, texts))


def _extreme(choose: Callable[..., Worked]) -> Callable[..., Worked]:
    def extreme(*values: Worked) -> Worked:
        return choose((value for value in values if value is not None), default=None)

    return extreme


def _connective(decisive: int) -> Callable[..., Worked]:
    """AND, which one false test decides, or OR, which one true test does."""

    def connect(*tests: Worked) -> Worked:
        if decisive in tests:
            return decisive
        return None if None in tests else 1 - decisive

    return connect


def _first_met(*values: Worked) -> Worked:
    met = (result for test, result in zip(values[::2], values[1::2]) if test == 1)
    return next(met, values[-1])


def _remainder(left: float, right: float) -> float | None:
    is_defined = right and abs(left) < _LARGEST_WHOLE
    return left - right * math.trunc(left / right) if is_defined else None


def _power(base: float, exponent: float) -> float | None:
    if base == 0:
        return None if exponent < 0 else float(exponent == 0)
    if base < 0 and not exponent.is_integer():
        return None
    log_size = exponent * math.log(abs(base))
    if log_size <= -_LARGEST_LOG:
        return 0.0
    return math.pow(base, exponent) if log_size < _LARGEST_LOG else None


def _round(number: float, decimals: float) -> float:
    size, scale = abs(number), float(f"1e{abs(int(decimals))}")
    if decimals > 0:
        return math.copysign(math.floor(size * scale + 0.5) / scale, number)
    return math.copysign(math.floor(size / scale + 0.5) * scale, number)


def _date(seconds: float) -> date:
    return day(seconds // _DAY)


def _date_diff(unit: str, start: float, end: float) -> float:
    if unit == "week":
        return math.trunc(_date_diff("day", start, end) / 7)
    if unit in SECONDS_IN:
        return end // SECONDS_IN[unit] - start // SECONDS_IN[unit]
    months_in_unit = {"month": 1, "quarter": 3, "year": 12}[unit]
    first, last = (12 * each.year + each.month - 1 for each in (_date(start), _date(end)))
    return last // months_in_unit - first // months_in_unit


def _like(text: str, pattern: str) -> bool:
    parts = ({"%": ".*", "_": "."}.get(each, re.escape(each)) for each in pattern)
    return re.fullmatch("".join(parts), text, re.DOTALL) is not None


def _to_number(value: float | str) -> float | None:
    if not isinstance(value, str):
        return value
    return _bounded(float(value)) if re.fullmatch(FLOAT_PATTERN, value.strip(" ")) else None


def _to_text(value: float | str) -> str | None:
    if isinstance(value, str):
        return value
    return str(int(value)) if value.is_integer() and abs(value) < _LARGEST_WHOLE else None


# These can give a value when an argument is missing. All the others then give None.
_WITH_MISSING: dict[str, Callable[..., Worked]] = {
    "is_null": lambda value: value is None,
    "and": _connective(0),
    "or": _connective(1),
    "case": _first_met,
    "coalesce": _first_present,
    "nullif": lambda value, other: None if value == other else value,
    "least": _extreme(min),
    "greatest": _extreme(max),
    "concat": _joined,
}
_STRICT: dict[str, Callable[..., Worked]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / right if right else None,
    "%": _remainder,
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "||": _joined,
    "in": lambda value, *options: value in options,
    "not": operator.not_,
    "negate": operator.neg,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "ln": lambda number: math.log(number) if number > 0 else None,
    "sqrt": lambda number: math.sqrt(number) if number >= 0 else None,
    "power": _power,
    "round": _round,
    "date_diff": _date_diff,
    "year": lambda seconds: _date(seconds).year,
    "quarter": lambda seconds: (_date(seconds).month + 2) // 3,
    "month": lambda seconds: _date(seconds).month,
    "day": lambda seconds: _date(seconds).day,
    "dayofweek": lambda seconds: _date(seconds).isoweekday() % 7,
    "isodow": lambda seconds: _date(seconds).isoweekday(),
    "hour": lambda seconds: seconds % _DAY // SECONDS_IN["hour"],
    "minute": lambda seconds: seconds % SECONDS_IN["hour"] // SECONDS_IN["minute"],
    "lower": lambda text: text.translate(_TO_LOWER),
    "upper": lambda text: text.translate(_TO_UPPER),
    "trim": lambda text: text.strip(" "),
    "length": len,
    "left": lambda text, count: text[: int(count)],
    "right": lambda text, count: text[-int(count) :],
    "substring": lambda text, start, count: text[int(start) - 1 :][: int(count)],
    "like": _like,
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "to_number": _to_number,
    "to_text": _to_text,
    "to_date": lambda seconds: seconds // _DAY * _DAY,
}
