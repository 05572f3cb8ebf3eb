"""An expression as SQL that gives the same result on every engine, and never an error.

Inside an expression every number is a double, true and false are 1 and 0, a date is its seconds
since 1970 in UTC, and text is never empty. So most operations need nothing from the dialect.
"""

import math
import re
import string
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import accumulate

from rnb_sql.scorecard.expression import (
    DATE_PARTS,
    LARGEST,
    OPERATIONS,
    SECONDS_IN,
    SMALLEST,
    Column,
    Constant,
    Day,
    Expression,
    Operation,
    is_sum,
)
from rnb_sql.scorecard.expression_types import ExpressionError, value_type
from rnb_sql.scorecard.values import EPOCH
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, is_among

_DAY = SECONDS_IN["day"]
_FIRST_SECOND = (date.min - EPOCH).days * _DAY
_LAST_SECOND = (date.max - EPOCH).days * _DAY + _DAY - 1
_LARGEST_WHOLE = 1e15  # a double holds every whole number up to here
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_AROUND = {"contains": "%{}%", "starts_with": "{}%", "ends_with": "%{}"}


def bounded(dialect: Dialect, number: Sql) -> Sql:
    """The double, if its size is one that expressions take. NaN fails both tests."""
    is_tiny, fits = (f"ABS({number}) < {dialect.literal(size)}" for size in (SMALLEST, LARGEST))
    return case([(is_tiny, dialect.literal(0.0)), (fits, number)], Sql("NULL"))


def in_calendar(seconds: Sql) -> Sql:
    """The time, if it is in the years 1 to 9999."""
    return fill(
        "CASE WHEN {0} BETWEEN {1} AND {2} THEN {0} END", seconds, _FIRST_SECOND, _LAST_SECOND
    )


def not_empty(dialect: Dialect, text: Sql) -> Sql:
    """The text, or NULL if it is empty. Some engines' NULLIF would take a space for that."""
    if dialect.empty_text_is_null:
        return text
    return fill("CASE WHEN {} > 0 THEN {} END", dialect.text_length(text), text)


class Writer:
    """Writes expressions over raw columns, which `inputs` has in the forms above."""

    def __init__(self, dialect: Dialect, inputs: Mapping[Column, Sql]) -> None:
        self._dialect = dialect
        self._inputs = inputs

    def column(self, expression: Expression, unless: str = "") -> Sql:
        """The result as a table would hold it, or NULL where the condition `unless` holds."""
        result, limit = self._result(expression), self._dialect.max_case_depth
        if unless:
            result = _case([(unless, "NULL")], result)
        if limit and _case_depth(result) > limit:
            raise ExpressionError(
                f"Its SQL would nest CASE more than {limit} deep, which {self._dialect.name} "
                "refuses. Simplify it, or compute a part of it in the table."
            )
        return result

    def _result(self, expression: Expression) -> Sql:
        dialect = self._dialect
        match value_type(expression):
            case "boolean" if dialect.has_booleans:
                return self._condition(expression)
            case "boolean":
                return fill(
                    "CASE WHEN {0} THEN 1 WHEN NOT {0} THEN 0 END", self._condition(expression)
                )
            case "date":
                return dialect.date_of_day(self._whole("day", self._value(expression)))
        return self._value(expression)

    def _value(self, expression: Expression) -> Sql:
        match expression:
            case Column():
                return self._inputs[expression]
            case Day(day):
                return self._double((day - EPOCH).days * _DAY)
            case Constant(None | str() as value):
                return self._dialect.literal(value)
            case Constant(value):
                return self._double(float(value or 0))
        assert isinstance(expression, Operation)
        name, result = expression.name, OPERATIONS[expression.name].result
        if result == "boolean":
            test, truths = self._condition(expression), map(self._double, (1, 0))
            return fill("CASE WHEN {0} THEN {1} WHEN NOT {0} THEN {2} END", test, *truths)
        if result == "alike":
            return self._choice(expression)
        if name in ("to_number", "to_text", "to_date"):
            return self._cast(name, expression.arguments[0])
        values = [self._value(argument) for argument in expression.arguments]
        constants = [_constant(expression, place) for place in OPERATIONS[name].constants]
        if is_sum(expression) and is_sum(expression.arguments[0]):
            values[0] = Sql(values[0][1:-1])  # a long sum needs only its outer brackets
        if name == "date_diff":
            return self._date_diff(constants[0], *values[1:])
        if name in DATE_PARTS:
            return self._date_part(name, values[0])
        if OPERATIONS[name].arguments[0] == "text":
            return self._of_text(name, values, [int(float(each)) for each in constants])
        if name == "round":
            return self._rounded(values[0], int(float(constants[0])))
        return self._of_numbers(name, *values)

    def _double(self, number: float) -> Sql:
        literal = self._dialect.literal(float(number))
        return fill("({})", literal) if number < 0 else literal

    # ---- Conditions and choices

    def _condition(self, expression: Expression) -> Sql:
        if not isinstance(expression, Operation) or OPERATIONS[expression.name].result != "boolean":
            return fill("({} = 1)", self._value(expression))
        name, arguments = expression.name, expression.arguments
        match name:
            case "and" | "or":
                return fill("({})", f" {name.upper()} ".join(map(self._condition, arguments)))
            case "not":
                return fill("(NOT {})", self._condition(arguments[0]))
            case "is_null":
                return fill("({} IS NULL)", self._value(arguments[0]))
            case "in":
                value, *options = map(self._comparable, arguments)
                return fill("({})", is_among(self._dialect, value, options))
            case "like" | "contains" | "starts_with" | "ends_with":
                special = "!" if name == "like" else "[!%_]"
                escaped = re.sub(special, r"!\g<0>", _constant(expression, 1))
                pattern = _AROUND.get(name, "{}").format(escaped)
                return fill("({})", self._dialect.is_like(self._value(arguments[0]), pattern))
        return fill("({1} {0} {2})", name, *map(self._comparable, arguments))

    def _comparable(self, expression: Expression) -> Sql:
        if isinstance(expression, Constant) and isinstance(expression.value, str):
            return self._dialect.exact_literal(expression.value)
        value = self._value(expression)
        return self._dialect.exact_text(value) if value_type(expression) == "text" else value

    def _choice(self, expression: Operation) -> Sql:
        """The operations whose result is one of their arguments."""
        name, arguments = expression.name, expression.arguments
        if name == "case":
            tests, results = map(self._condition, arguments[:-1:2]), arguments[1::2]
            return _case(list(zip(tests, map(self._value, results))), self._value(arguments[-1]))
        values = [self._value(argument) for argument in arguments]
        if name == "coalesce":
            return fill("COALESCE({})", ", ".join(values))
        if name == "nullif":
            return _case([(self._condition(Operation("=", arguments)), "NULL")], values[0])
        # Some engines' LEAST skips a NULL and others' returns it. This skips it.
        sign, branches = "<=" if name == "least" else ">=", []
        for place, value in enumerate(values[:-1], 1):
            beats = (f"{value} {sign} COALESCE({other}, {value})" for other in values[place:])
            branches.append((" AND ".join(beats), value))
        return _case(branches, values[-1])

    def _cast(self, name: str, argument: Expression) -> Sql:
        dialect, value = self._dialect, self._value(argument)
        match name, value_type(argument):
            case "to_date", _:
                return fill("({} * {})", self._whole("day", value), self._double(_DAY))
            case "to_number", "text":
                return bounded(dialect, dialect.try_double(value))
            case "to_text", "number":
                fits = f"ABS({value}) < {self._double(_LARGEST_WHOLE)}"
                whole = _case([(f"{fits} AND {value} = {dialect.floor(value)}", value)])
                return dialect.to_text(dialect.to_integer(whole))
        return value

    # ---- Numbers. An argument is made NULL before a function can fail on it, since not every
    # engine skips the branches of a CASE that a row does not take.

    def _of_numbers(self, name: str, first: Sql, second: Sql | None = None) -> Sql:
        dialect = self._dialect
        match name:
            case "negate":
                return fill("(0 - {})", first)
            case "abs":
                return fill("ABS({})", first)
            case "floor":
                return dialect.floor(first)
            case "ceil":
                return fill("(0 - {})", dialect.floor(f"(0 - {first})"))
            case "ln":
                return dialect.natural_log(_case([(f"{first} > 0", first)]))
            case "sqrt":
                return fill("SQRT({})", _case([(f"{first} >= 0", first)]))
            case "/":
                return fill("({} / NULLIF({}, 0))", first, second)
            case "%":
                exact = _case([(f"ABS({first}) < {self._double(_LARGEST_WHOLE)}", first)])
                quotient = self._truncated(self._of_numbers("/", exact, second))
                return fill("({} - {} * {})", first, second, quotient)
            case "power":
                return self._power(first, Sql(second))
        return fill("({} {} {})", first, name, second)

    def _truncated(self, number: Sql) -> Sql:
        return fill("(SIGN({}) * {})", number, self._dialect.floor(f"ABS({number})"))

    def _rounded(self, number: Sql, decimals: int) -> Sql:
        """Halves go away from 0, where some engines' ROUND takes them to the even number."""
        size = f"ABS({number})"
        scale, (up, down) = self._double(10 ** abs(decimals)), "*/" if decimals > 0 else "/*"
        scaled = f"{size} {up} {scale}" if decimals else size
        whole = self._dialect.floor(f"{scaled} + {self._double(0.5)}")
        rounded = f"{whole} {down} {scale}" if decimals else whole
        return fill("(SIGN({}) * {} + 0)", number, rounded)  # adding 0 clears a -0

    def _power(self, base: Sql, exponent: Sql) -> Sql:
        dialect, limit = self._dialect, self._double(math.floor(math.log(LARGEST)))
        log_size = f"{exponent} * {dialect.natural_log(f'NULLIF(ABS({base}), 0)')}"
        safe_base = _case([(f"ABS({log_size}) < {limit}", base)])
        is_fraction = f"{exponent} <> {dialect.floor(exponent)}"
        branches = [
            (f"{base} < 0 AND {is_fraction}", Sql("NULL")),
            (f"{base} = 0 AND {exponent} = 0", self._double(1)),
            (f"({base} = 0 AND {exponent} > 0) OR {log_size} <= 0 - {limit}", self._double(0)),
        ]
        return _case(branches, fill("POWER({}, {})", safe_base, exponent))

    # ---- Dates

    def _whole(self, unit: str, seconds: Sql) -> Sql:
        """The number of whole days, hours or minutes since 1970."""
        if unit == "second":
            return seconds
        return self._dialect.floor(f"{seconds} / {self._double(SECONDS_IN[unit])}")

    def _cycle(self, count: str, length: int) -> Sql:
        """The place of a whole number in a cycle. Unlike a remainder, it is never negative."""
        turns = self._dialect.floor(f"{count} / {self._double(length)}")
        return fill("({} - {} * {})", count, length, turns)

    def _date_part(self, part: str, seconds: Sql) -> Sql:
        dialect, days = self._dialect, self._whole("day", seconds)
        match part:
            case "hour" | "minute":
                return self._cycle(self._whole(part, seconds), 24 if part == "hour" else 60)
            case "dayofweek":  # 1970 began on a Thursday
                return self._cycle(f"({days} + 4)", 7)
            case "isodow":
                return fill("({} + 1)", self._cycle(f"({days} + 3)", 7))
            case "quarter":
                return dialect.floor(f"({self._date_part('month', seconds)} + 2) / 3")
        return dialect.to_double(dialect.date_part(part, dialect.date_of_day(days)))

    def _date_diff(self, unit: str, start: Sql, end: Sql) -> Sql:
        """As in DuckDB: the boundaries that are crossed, except that weeks are whole ones."""
        if unit == "week":
            return self._truncated(fill("({} / 7)", self._date_diff("day", start, end)))
        if unit in SECONDS_IN:
            return fill("({} - {})", self._whole(unit, end), self._whole(unit, start))

        def difference(part: str) -> Sql:
            return fill("({} - {})", self._date_part(part, end), self._date_part(part, start))

        if unit == "year":
            return difference("year")
        return fill("({} * {} + {})", 12 // _MONTHS_IN[unit], difference("year"), difference(unit))

    # ---- Text

    def _of_text(self, name: str, texts: Sequence[Sql], places: Sequence[int]) -> Sql:
        dialect, text = self._dialect, texts[0]
        match name:
            case "length":
                return dialect.to_double(dialect.text_length(text))
            case "lower":
                return dialect.translated(text, string.ascii_uppercase, string.ascii_lowercase)
            case "upper":
                return dialect.translated(text, string.ascii_lowercase, string.ascii_uppercase)
            case "trim":
                return not_empty(dialect, dialect.trimmed(text))
            case "left":
                return dialect.characters(text, 1, places[0])
            case "right":
                length, count = dialect.text_length(text), places[0]
                start = _case([(f"{length} > {count}", f"{length} - {count - 1}")], "1")
                return dialect.characters(text, start, count)
            case "substring":
                return not_empty(dialect, dialect.characters(text, *places))
            case "concat":
                empty = dialect.literal("")
                present = [f"COALESCE({each}, {empty})" for each in texts]
                return not_empty(dialect, dialect.concatenated(present))
        if not dialect.empty_text_is_null:
            return dialect.concatenated(texts)
        all_present = " AND ".join(f"{each} IS NOT NULL" for each in texts)
        return _case([(all_present, dialect.concatenated(texts))])


def _constant(expression: Operation, place: int) -> str:
    argument = expression.arguments[place]
    assert isinstance(argument, Constant)
    return str(argument.value)


def _case_depth(sql: Sql) -> int:
    """How deeply it nests CASE, outside quotes and [names]."""
    tokens = re.findall(r"'[^']*'|\[(?:[^]]|]])*]|\w+", sql)
    steps = [int(token == "CASE") - int(token == "END") for token in tokens]
    return max(accumulate(steps))


def _case(branches: Sequence[tuple[str, str]], otherwise: str = "NULL") -> Sql:
    """A CASE on one line, since it may be deep inside an expression."""
    parts = [f"WHEN {test} THEN {result}" for test, result in branches]
    if otherwise != "NULL":
        parts.append(f"ELSE {otherwise}")
    return fill("CASE {} END", " ".join(parts))
