"""Awkward rows, expressions over them, and what docs/derived.md says that each gives."""

import math
import operator
import random
import re
import string
from datetime import date, datetime, time
from fractions import Fraction

import pandas as pd

from rnb_sql.scorecard.expression import Column, Constant, Day, with_columns
from rnb_sql.sql.parsing import parse

NUMBERS = [None, 0.0, 1.0, -1.0, 2.5, -2.5, 0.5, 7.0, 1234.567, -0.3, 1e29, -3e-29, 1e300, 5e-324]
TEXTS = [None, "", " ", "Ab", "ab", "ab ", " a b c", "ÉéßΣ", "a😀b", "50%_!", "a\\b", "12.5", "[a*"]
DAYS = [(1969, 12, 31), (1970, 1, 1), (1904, 2, 29), (2023, 12, 31), (2024, 1, 1), (2024, 2, 29)]
DATES = [None, *(date(*day) for day in [*DAYS, (2024, 3, 31), (2024, 4, 1), (2100, 3, 1)])]
VALUES = {
    **dict.fromkeys("xy", (*NUMBERS, math.inf)),
    **dict.fromkeys("ij", (None, 0, 1, 2, 3, 7, -7, 2**31, 2**62)),
    **dict.fromkeys("su", TEXTS),
    **dict.fromkeys("de", DATES),
    "b": [None, True, False],
}
_NAMES = {"number": "xy", "integer": "ij", "text": "su", "date": "de", "boolean": "b"}
TYPES = {name: column_type for column_type, names in _NAMES.items() for name in names}

EXPRESSIONS = [
    *("x + y", "x - -1", "x * y * j", "x / y", "i / j", "i * j", "i % j", "-x", "abs(x)"),
    *("floor(x) / 7", "ceil(x)", "round(x)", "round(x, 1)", "round(x, -2)", "ln(x)", "sqrt(x)"),
    *("power(x, y)", "exp(x)", "least(x, y, i)", "greatest(x, 1)", "coalesce(x, i, 0)"),
    *("nullif(i, j)", "x < y OR b", "NOT (i >= j AND b)", "i NOT IN (1, 7)", "x BETWEEN 0 AND y"),
    *("b IS TRUE", "CAST(b AS INTEGER)", "CASE i WHEN 1 THEN s WHEN 7 THEN 'it''s' END"),
    *("s IS NULL", "s = u", "s IN ('ab', 'ÉéßΣ')", "nullif(s, 'ab')", "lower(s)", "upper(s)"),
    *("length(s)", "left(s, 2)", "right(s, 2)", "substring(s, 2, 1)", "trim(substring(s, 2, 2))"),
    *("left(s, 2) = 'a'", "length(left(s, 2))", "s || '-' || u", "concat(s, u)", "s LIKE 'a%'"),
    *("s LIKE 'a_b'", "contains(s, '%_!')", "starts_with(s, '[a*')", "ends_with(s, '\\b')"),
    *("TRY_CAST(s AS DOUBLE)", "CAST(i AS VARCHAR)", "d < e", "year(greatest(d, e))"),
    *("d >= DATE '2024-01-01'", "quarter(d)", "month(d)", "day(d)", "dayofweek(d)", "isodow(d)"),
    "hour(d)",
    " + ".join(["i - j"] * 20),
    *(f"date_diff('{unit}', d, e)" for unit in ("hour", "day", "week", "month", "quarter", "year")),
]


def rows(count=120):
    """Each value, among random others."""
    rng = random.Random(0)
    cells = {name: rng.choices(values, k=count) for name, values in VALUES.items()}
    return pd.DataFrame({"id": range(count), **cells}, dtype=object)


def typed(text, types=TYPES):
    return with_columns(parse(text), lambda column: Column(column.name, types[column.name]))


def random_expressions(count, seed=0):
    """Nested ones, of operations that every engine works out to the last digit."""
    rng = random.Random(seed)
    forms = {
        "N": [
            *("(N + N)", "(N - N)", "(N * N)", "(N / N)", "floor(N)", "sqrt(N)", "least(N, N)"),
            *("coalesce(N, N)", "length(T)", "if(B, N, N)", "date_diff('day', D, D)", "month(D)"),
        ],
        "B": ["(N < N)", "(T = T)", "(B AND B)", "(NOT B)", "(N IS NULL)", "contains(T, 'b')"],
        "T": ["concat(T, T)", "(T || T)", "substring(T, 2, 3)", "if(B, T, T)", "coalesce(T, T)"],
        "D": ["coalesce(D, D)", "greatest(D, D)"],
    }
    leaves = {"N": "xyij", "B": "b", "T": "su", "D": "de"}

    def grown(kind, depth):
        if not depth:
            return rng.choice(leaves[kind])
        form = rng.choice(forms[kind])
        return re.sub(r"\b[NBTD]\b", lambda hole: grown(hole[0], depth - 1), form)

    return [grown(rng.choice("NNBT"), rng.choice([2, 3])) for _ in range(count)]


def expected(node, row):
    """The value of a tree for a row of Python values."""
    if isinstance(node, Column):
        return _read(row[node.name])
    if isinstance(node, Constant | Day):
        return _read(node.value) if isinstance(node, Day) else node.value
    values = [expected(argument, row) for argument in node.arguments]
    if node.name in _WITH_MISSING:
        result = _WITH_MISSING[node.name](*values)
    else:
        result = None if None in values else _STRICT[node.name](*values)
    return None if result == "" else result


def agrees(found, wanted):
    if wanted is None or found is None:
        return found is wanted
    if isinstance(wanted, str):
        return found == wanted
    return math.isclose(float(found), wanted, rel_tol=1e-13)


def _read(value):
    if isinstance(value, str):
        return value.strip(" ") or None
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    if value is None or isinstance(value, bool):
        return value
    return 0.0 if abs(value) < 1e-30 else float(value) if abs(value) < 1e30 else None


def _power(base, exponent):
    if base == 0:
        return None if exponent < 0 else float(exponent == 0)
    if base < 0 and exponent % 1:
        return None
    size = exponent * math.log(abs(base))
    return None if size >= 69 else 0.0 if size <= -69 else base**exponent


def _rounded(number, decimals):
    scale = Fraction(10) ** int(decimals)
    return math.copysign(math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale, number)


def _date_diff(unit, start, end):
    days, years = (end.date() - start.date()).days, end.year - start.year
    hours = 24 * days + end.hour - start.hour
    return {
        "minute": 60 * hours + end.minute - start.minute,
        "hour": hours,
        "day": days,
        "week": int(days / 7),
        "month": 12 * years + end.month - start.month,
        "quarter": 4 * years + (end.month - 1) // 3 - (start.month - 1) // 3,
        "year": years,
    }[unit]


def _to_number(value):
    if isinstance(value, str):
        return float(value) if re.fullmatch(r"[0-9.]+", value) else None
    return float(value)


def _like(text, pattern):
    expression = "".join({"%": ".*", "_": "."}.get(each, re.escape(each)) for each in pattern)
    return bool(re.fullmatch(expression, text))


def _case(*values):
    chosen = (result for test, result in zip(values[::2], values[1::2]) if test)
    return next(chosen, values[-1])


def _present(values):
    return [value for value in values if value is not None]


_UPPER, _LOWER = string.ascii_uppercase, string.ascii_lowercase
_WITH_MISSING = {
    "is_null": lambda value: value is None,
    "and": lambda *tests: False if False in tests else None if None in tests else True,
    "or": lambda *tests: True if True in tests else None if None in tests else False,
    "case": _case,
    "coalesce": lambda *values: next(iter(_present(values)), None),
    "nullif": lambda value, other: None if value == other else value,
    "least": lambda *values: min(_present(values), default=None),
    "greatest": lambda *values: max(_present(values), default=None),
    "concat": lambda *texts: "".join(_present(texts)),
}
_STRICT = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "negate": operator.neg},
    **{"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge, "not": operator.not_, "abs": abs},
    **{part: operator.attrgetter(part) for part in ("year", "month", "day", "hour", "minute")},
    "/": lambda top, bottom: top / bottom if bottom else None,
    "%": lambda top, bottom: math.fmod(top, bottom) if bottom and abs(top) < 1e15 else None,
    "floor": lambda number: float(math.floor(number)),
    "ceil": lambda number: float(math.ceil(number)),
    "ln": lambda number: math.log(number) if number > 0 else None,
    "sqrt": lambda number: math.sqrt(number) if number >= 0 else None,
    "power": _power,
    "round": _rounded,
    "in": lambda value, *options: value in options,
    "date_diff": _date_diff,
    "quarter": lambda moment: (moment.month - 1) // 3 + 1,
    "dayofweek": lambda moment: int(moment.strftime("%w")),
    "isodow": datetime.isoweekday,
    "lower": lambda text: text.translate(str.maketrans(_UPPER, _LOWER)),
    "upper": lambda text: text.translate(str.maketrans(_LOWER, _UPPER)),
    "trim": lambda text: text.strip(" "),
    "length": len,
    "left": lambda text, count: text[: int(count)],
    "right": lambda text, count: text[-int(count) :],
    "substring": lambda text, start, count: text[int(start) - 1 :][: int(count)],
    "||": lambda *texts: "".join(texts),
    "like": _like,
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "to_number": _to_number,
    "to_text": lambda number: str(int(number)) if abs(number) < 1e15 else None,
}
