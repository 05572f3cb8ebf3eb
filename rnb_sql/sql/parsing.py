"""From an expression in DuckDB's SQL to our own tree. Whatever is not listed here is refused."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.derived import MAX_TERMS, about, check_structure, too_large
from rnb_sql.scorecard.expression import (
    DATE_PARTS,
    Column,
    Constant,
    Day,
    Expression,
    Operation,
    as_text,
    nodes,
    operation,
    with_columns,
)
from rnb_sql.scorecard.expression_types import MAX_TEXT, ExpressionError

MAX_LENGTH = 20_000  # characters of one expression
_MAX_BRACKETS = 20
# sqlglot first tries a call such as year(x) as a type, so each one inside another doubles its time.
_MAX_TYPE_CALLS = 4
# sqlglot drops any further argument of these functions, where it refuses those of others.
_MAX_ARGUMENTS = {
    "mod": 2,
    "dayofweek": 1,
    "day_of_week": 1,
    "weekday": 1,
    "date_diff": 3,
    "datediff": 3,
}
# By sqlglot's key for a node: our operation, and the node's arguments in our order
_ONE, _TWO, _MANY = ("this",), ("this", "expression"), ("this", "expressions")
_DIRECT: dict[str, tuple[str, tuple[str, ...]]] = {
    **{key: (key, _ONE) for key in ("abs", "floor", "ceil", "ln", "sqrt", "not", "length")},
    **{key: (key, _ONE) for key in ("lower", "upper", "trim", *DATE_PARTS)},
    **{key: (key, _TWO) for key in ("nullif", "left", "right", "contains")},
    **{key: (key, _MANY) for key in ("coalesce", "least", "greatest", "in")},
    **{
        key: (name, _TWO)
        for key, name in zip(
            "add sub mul div mod pow eq neq lt lte gt gte startswith endswith".split(),  # noqa: SIM905
            "+ - * / % power = <> < <= > >= starts_with ends_with".split(),  # noqa: SIM905
        )
    },
    "dayofmonth": ("day", _ONE),
    "dayofweekiso": ("isodow", _ONE),
    "concat": ("concat", ("expressions",)),
}
_CHAINS = {"and": "and", "or": "or", "dpipe": "||"}
# How sqlglot records what DuckDB's functions always do
_IMPLIED = {"safe", "typed", "ignore_nulls", "coalesce", "zero_based", "is_nvl", "is_null"}
_PART_SYNONYMS = {"dow": "dayofweek", "weekday": "dayofweek", "dayofmonth": "day"}
_CASTS = {"DOUBLE": "to_number", "TEXT": "to_text", "VARCHAR": "to_text", "DATE": "to_date"}
_HINTS = {
    "intdiv": " Write floor(a / b).",
    "log": " Write ln(x).",
    "interval": " Use date_diff.",
    "currentdate": " A row's score must not change with the day on which it is scored.",
}


def parse_derived(given: Mapping[str, str | Expression]) -> dict[str, Expression]:
    """A spec's derived columns as trees, whose raw columns have no types yet."""
    spelled: dict[str, str] = {}
    for name in given:
        if not name.strip():
            raise RnbError("A derived column needs a name.")
        if (first := spelled.setdefault(name.strip().casefold(), name)) != name:
            raise RnbError(f"The derived columns {first!r} and {name!r} need different names.")

    def respelled(column: Column) -> Column:
        return Column(spelled.get(column.name.strip().casefold(), column.name))

    derived = {}
    for name, each in given.items():
        with about(name):
            derived[name] = with_columns(parse(each) if isinstance(each, str) else each, respelled)
    check_structure(derived)
    return derived


def parse(text: str) -> Expression:
    """One expression.

    >>> parse("loan / 12")
    Operation(name='/', arguments=(Column(name='loan', ...), Constant(value=12.0)))
    """
    if not text.strip():
        raise ExpressionError("It must be one expression.")
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"It is over the limit of {MAX_LENGTH:,} characters.")
    try:
        _check_tokens(text)
        # Without brackets, a first word such as `show` or `if` would begin a statement.
        return _tree(sqlglot.parse_one(f"({text}\n)", dialect="duckdb").unnest())
    except RecursionError:
        raise too_large() from None
    except sqlglot.errors.ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else text
        raise ExpressionError(f"It is not valid SQL, at or near {near!r}.") from None
    except sqlglot.errors.SqlglotError:
        raise ExpressionError("It is not valid SQL. Check its quotes.") from None
    except ValueError as error:
        raise ExpressionError(f"It is not valid: {error}.") from None
    except (AttributeError, IndexError, TypeError):  # sqlglot's, at some calls that it knows
        raise ExpressionError("It calls a function that a model cannot carry.") from None


def spec_text(expression: Expression) -> str:
    """Text that `parse` reads back, with quotes round any name that is also a word of SQL."""
    return as_text(expression, _is_bare)


@cache
def _is_bare(name: str) -> bool:
    if not (name.isascii() and name.isidentifier()):
        return False
    (token,) = sqlglot.tokenize(name, dialect="duckdb")
    is_function = name.upper() in sqlglot.Dialect.get_or_raise("duckdb").parser_class.FUNCTIONS
    return token.token_type == TokenType.VAR and not is_function and name.upper() != "IF"


@dataclass
class _Bracket:
    """One that is still open."""

    after: Token  # the name of the function, if it opens a call
    arguments: int = 1


def _check_tokens(text: str) -> None:
    """Refuse what the parser would take long over, or would pass over in silence."""
    brackets: list[_Bracket] = []
    for previous, token in pairwise(sqlglot.tokenize(f"({text}\n)", dialect="duckdb")[:-1]):
        kind = token.token_type
        if kind == TokenType.SEMICOLON or (kind == TokenType.R_PAREN and not brackets):
            raise ExpressionError("It must be one expression, whose brackets match.")
        if kind in (TokenType.SELECT, TokenType.L_BRACKET, TokenType.L_BRACE):
            what = "A subquery" if kind == TokenType.SELECT else "A list or a struct"
            raise ExpressionError(f"{what} is not allowed: an expression reads one row's values.")
        if kind == TokenType.L_PAREN:
            brackets.append(_Bracket(previous))
            _check_depth(brackets)
        elif kind == TokenType.COMMA and brackets:
            brackets[-1].arguments += 1
        elif kind == TokenType.R_PAREN:
            closed = brackets.pop()
            if closed.arguments > _MAX_ARGUMENTS.get(closed.after.text.lower(), math.inf):
                raise ExpressionError(f"{closed.after.text} is given too many arguments.")


def _check_depth(brackets: list[_Bracket]) -> None:
    if len(brackets) > _MAX_BRACKETS:
        raise ExpressionError(f"Its brackets are over the limit of {_MAX_BRACKETS} deep.")
    types = sqlglot.Dialect.get_or_raise("duckdb").parser_class.TYPE_TOKENS
    type_calls = [each.after.text for each in brackets if each.after.token_type in types]
    if len(type_calls) > _MAX_TYPE_CALLS:
        raise ExpressionError(
            f"Its calls of {type_calls[-1]} are over the limit of {_MAX_TYPE_CALLS} deep."
        )


def _tree(node: exp.Expr) -> Expression:
    if node.key in _DIRECT:
        name, keys = _DIRECT[node.key]
        return Operation(name, tuple(_arguments(node, *keys)))
    if node.key in _CHAINS:
        parts = node.flatten(unnest=False)
        return Operation(_CHAINS[node.key], tuple(map(_tree, parts)))
    match node:
        case exp.Paren():
            return _tree(node.this)
        case exp.Column() if not node.table and isinstance(node.this, exp.Identifier):
            return Column(node.name)
        case exp.Literal():
            return Constant(node.this if node.is_string else float(node.this))
        case exp.Boolean():
            return Constant(node.this)
        case exp.Null():
            return Constant(None)
        case exp.Neg() if node.this.is_number and isinstance(node.this, exp.Literal):
            return Constant(0.0 - float(node.this.this))
        case exp.Neg():
            return operation("negate", _tree(node.this))
        case exp.Cast():
            return _cast(node)
        case exp.Case() | exp.If():
            return _case(node)
        case exp.Is() | exp.Like() | exp.ILike():
            test = _null_test(node) if isinstance(node, exp.Is) else _like(node)
            return operation("not", test) if node.args.get("negate") else test
    return _function(node)


def _function(node: exp.Expr) -> Expression:
    """The functions whose arguments differ from those of our operations."""
    match node:
        case exp.Between():
            value, low, high = _arguments(node, "this", "low", "high")
            _check_copies(value, 2)
            return operation("and", operation(">=", value, low), operation("<=", value, high))
        case exp.Exp():
            return operation("power", math.e, *_arguments(node, "this"))
        case exp.Round():
            value, *decimals = _arguments(node, "this", "decimals")
            return operation("round", value, *(decimals or [Constant(0.0)]))
        case exp.Substring() if node.args.get("start"):
            text, start, *length = _arguments(node, "this", "start", "length")
            return operation("substring", text, start, *(length or [Constant(float(MAX_TEXT))]))
        case exp.DateDiff() if node.args.get("unit") and node.expression:
            unit = node.args["unit"].name.lower().removesuffix("s")
            return operation("date_diff", unit, _tree(node.expression), _tree(node.this))
        case exp.Extract():
            return _date_part(node.this.name, node.expression)
        case exp.Anonymous() if node.name.lower() in ("date_part", "datepart"):
            if len(node.expressions) == 2 and node.expressions[0].is_string:
                return _date_part(node.expressions[0].name, node.expressions[1])
    raise _refusal(node)


def _arguments(node: exp.Expr, *keys: str) -> list[Expression]:
    """The trees of these arguments. Any other argument would change the meaning."""
    if any(value for key, value in node.args.items() if key not in (*keys, *_IMPLIED)):
        raise _refusal(node)
    values = [node.args[key] for key in keys if node.args.get(key) is not None]
    return [
        _tree(each) for value in values for each in (value if isinstance(value, list) else [value])
    ]


def _date_part(part: str, value: exp.Expr) -> Expression:
    name = part.lower().removesuffix("s")
    name = _PART_SYNONYMS.get(name, name)
    if name not in DATE_PARTS:
        raise ExpressionError(f"The date part {part!r} is not one of {', '.join(DATE_PARTS)}.")
    return operation(name, _tree(value))


def _cast(node: exp.Cast) -> Expression:
    value, target = _tree(node.this), node.to.this.name
    if target == "DATE" and isinstance(value, Constant) and isinstance(value.value, str):
        return Day(date.fromisoformat(value.value))
    if target in ("INT", "BIGINT"):  # which rounds
        return operation("round", operation("to_number", value), 0)
    if target not in _CASTS or node.to.expressions:
        raise _refusal(node, " Cast to DOUBLE, INTEGER, VARCHAR or DATE.")
    return operation(_CASTS[target], value)


def _case(node: exp.Case | exp.If) -> Expression:
    is_case = isinstance(node, exp.Case)
    branches = node.args["ifs"] if is_case else [node]
    subject = _tree(node.this) if is_case and node.this else None  # as in CASE x WHEN 1
    if subject:
        _check_copies(subject, len(branches))
    arguments = []
    for branch in branches:
        test = _tree(branch.this)
        if subject:
            test = operation("=", subject, test)
        arguments += [test, _tree(branch.args["true"])]
    otherwise = node.args.get("default" if is_case else "false")
    return operation("case", *arguments, _tree(otherwise) if otherwise else None)


def _check_copies(part: Expression, copies: int) -> None:
    """Copies within copies multiply, so they cannot wait for the check of the whole tree."""
    if copies * sum(1 for _ in nodes(part)) > MAX_TERMS:
        raise too_large()


def _null_test(node: exp.Is) -> Expression:
    value = _tree(node.this)
    if isinstance(node.expression, exp.Null):
        return operation("is_null", value)
    if isinstance(node.expression, exp.Boolean):
        return operation("coalesce", operation("=", value, node.expression.this), False)
    raise _refusal(node)


def _like(node: exp.Like | exp.ILike) -> Expression:
    text, pattern = _tree(node.this), _tree(node.expression)
    if isinstance(node, exp.Like) or not isinstance(pattern, Constant):
        return operation("like", text, pattern)
    if not isinstance(pattern.value, str) or any(
        not letter.isascii() and letter.lower() != letter.upper() for letter in pattern.value
    ):
        raise _refusal(node, " Only the letters A to Z have the same cases on every engine.")
    return operation("like", operation("lower", text), pattern.value.lower())


def _refusal(node: exp.Expr, hint: str = "") -> ExpressionError:
    text = node.sql(dialect="duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE)
    shown = text if len(text) <= 60 else f"{text[:57]}..."
    hint = hint or _HINTS.get(node.key, "")
    return ExpressionError(f"{shown} is not among the operations that a model can carry.{hint}")
