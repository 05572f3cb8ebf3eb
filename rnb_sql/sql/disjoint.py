"""Whether two conditions can never hold for one row, judged from their text alone."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rnb_sql.sql.dialect import Dialect

if TYPE_CHECKING:
    from sqlglot.expressions import Expr

# Dates and periods such as 2025-01-31 and 2025-Q1, whose order is that of their digits
_DATE = re.compile(r"\d{4}-[-\d :TQ]+")
_NEGATED = {"eq": "neq", "neq": "eq", "lt": "gte", "lte": "gt", "gt": "lte", "gte": "lt"}
_MIRRORED = {"eq": "eq", "neq": "neq", "lt": "gt", "lte": "gte", "gt": "lt", "gte": "lte"}
# An expression with one of these may have another value for the same row tomorrow.
_UNSTEADY = re.compile(r"rand|current|local|now|uuid|anonymous|select|window|parameter")


@dataclass(frozen=True)
class _Test:
    """An expression compared with a constant. One that is only true or false is compared with 1."""

    subject: str
    operator: str
    kind: str  # constants of different kinds cannot be compared
    value: float | str


@dataclass(frozen=True)
class _Joined:
    """Tests that must all hold, or of which one must. With none, `all` is true of any row."""

    needs_all: bool
    parts: tuple["_Test | _Joined", ...] = ()


_UNKNOWN = _Joined(needs_all=True)


def are_disjoint(dialect: Dialect, first: str, second: str) -> bool:
    """True only where comparisons with constants prove it, as for `x < 5` and `x IN (5, 6)`."""
    import sqlglot

    try:
        trees = [sqlglot.parse_one(text, dialect=dialect.sqlglot_name) for text in (first, second)]
        return _exclude(*map(_condition, trees))
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False


def _condition(node: "Expr", negated: bool = False) -> _Test | _Joined:
    """The condition with each NOT moved onto its comparisons."""
    node = node.unnest()
    if node.key == "not":
        return _condition(node.this, not negated)
    if node.key in ("and", "or"):
        parts = tuple(_condition(part, negated) for part in node.flatten())
        return _Joined((node.key == "and") != negated, parts)
    if node.key == "between" and not node.args.get("symmetric"):
        ends = (("gte", node.args["low"]), ("lte", node.args["high"]))
        return _Joined(not negated, tuple(_compared(node.this, *end, negated) for end in ends))
    if node.key == "in" and node.expressions:
        tests = tuple(_compared(node.this, "eq", each, negated) for each in node.expressions)
        return _Joined(negated, tests)
    if node.key in _NEGATED and _constant(node.expression):
        return _compared(node.this, node.key, node.expression, negated)
    if node.key in _NEGATED and _constant(node.this):
        return _compared(node.expression, _MIRRORED[node.key], node.this, negated)
    subject = _subject(node)
    return _Test(subject, "neq" if negated else "eq", "truth", 1) if subject else _UNKNOWN


def _compared(node: "Expr", operator: str, other: "Expr", negated: bool) -> _Test | _Joined:
    subject, constant = _subject(node), _constant(other)
    if subject is None or constant is None:
        return _UNKNOWN
    return _Test(subject, _NEGATED[operator] if negated else operator, *constant)


def _subject(node: "Expr") -> str | None:
    """The expression in a standard spelling, if its value depends on the row alone."""
    keys = [part.key for part in node.walk()]
    if "column" not in keys or any(map(_UNSTEADY.match, keys)):
        return None
    return node.unnest().sql(normalize=True, comments=False)


def _constant(node: "Expr") -> tuple[str, float | str] | None:
    """The kind and the value of a number, a date or text."""
    if node.is_number:
        return "number", float(node.to_py())
    if node.key == "cast" and node.this.is_string and _DATE.fullmatch(node.this.name):
        # Such as DATE '2025-01-31'. A cast that could drop the time is not followed.
        node = node if ":" in node.this.name else node.this
    if not node.is_string:
        return None
    if _DATE.fullmatch(node.name):
        return re.sub(r"\d", "9", node.name), float(re.sub(r"\D", "", node.name))
    # A collation may ignore case, padding and accents, and an engine may read '01' as a number.
    is_word = node.name.isascii() and re.search("[A-Za-z]", node.name)
    return ("text", node.name.strip().casefold()) if is_word else None


def _exclude(first: _Test | _Joined, second: _Test | _Joined) -> bool:
    sides = ((first, second), (second, first))
    for one, other in sides:
        if isinstance(one, _Joined) and not one.needs_all:
            return all(_exclude(part, other) for part in one.parts)
    for one, other in sides:
        if isinstance(one, _Joined):
            return any(_exclude(part, other) for part in one.parts)
    assert isinstance(first, _Test) and isinstance(second, _Test)
    return (first.subject, first.kind) == (second.subject, second.kind) and _clash(first, second)


def _clash(first: _Test, second: _Test) -> bool:
    """Whether no value passes both tests."""
    operators = {first.operator, second.operator}
    if first.value == second.value and _NEGATED[first.operator] == second.operator:
        return True
    if operators == {"eq"}:
        return first.value != second.value
    if "neq" in operators or first.kind == "text":  # only the engine knows the order of text
        return False
    (first_low, first_high), (second_low, second_high) = _range(first), _range(second)
    return first_high < second_low or second_high < first_low


def _range(test: _Test) -> tuple[float, float]:
    """The least and the greatest value that pass."""
    value = float(test.value)
    below, above = math.nextafter(value, -math.inf), math.nextafter(value, math.inf)
    low = {"eq": value, "gte": value, "gt": above}.get(test.operator, -math.inf)
    high = {"eq": value, "lte": value, "lt": below}.get(test.operator, math.inf)
    return low, high
