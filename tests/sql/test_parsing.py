"""Expressions are read as DuckDB reads them, or refused by name."""

from datetime import datetime

import duckdb
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rnb_sql import RnbError
from rnb_sql.scorecard.derived import check_derived
from rnb_sql.scorecard.expression import Column, Operation, nodes, operation
from rnb_sql.scoring.derived import with_derived
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects import get_dialect
from rnb_sql.sql.parsing import parse, parse_derived, spec_text
from rnb_sql.sql.source import Source
from tests import expressions

PRECEDENCE = [
    "x - (y - i)",
    "x - y - i",
    "-x ^ 2",
    "2 ^ i ^ 2",
    "(x < y) = b",
    "- (-x)",
    "x / y * i",
]
SYNONYMS = ["date_part('dow', d)", "extract(hour FROM e)", "s ILIKE 'AB%'", "s NOT LIKE 'A%'"]
TEXTS = [*expressions.EXPRESSIONS, *PRECEDENCE, *SYNONYMS, *expressions.random_expressions(40, 1)]


def test_the_meaning_is_duckdbs_on_ordinary_values():
    row = {"x": 2.5, "y": 4.0, "i": 7, "j": 2, "s": "Ab c", "u": "ab", "b": True}
    row |= {"d": datetime(2023, 12, 31, 23, 30), "e": datetime(2024, 4, 6, 1, 10)}
    texts = [*expressions.EXPRESSIONS, *PRECEDENCE, *SYNONYMS]
    columns = ", ".join(f"${name} AS {name}" for name in row)
    with duckdb.connect() as connection:
        query = f"SELECT {', '.join(texts)} FROM (SELECT {columns})"
        found = connection.execute(query, row).fetchone()
    wanted = [expressions.expected(parse(text), row) for text in texts]
    assert [
        text for text, *values in zip(texts, found, wanted) if not expressions.agrees(*values)
    ] == []


OPERANDS = ["x", "y", "i", "2", "-3", "- x", ".5", "1e1", "b", "NOT b", "x IS NULL", "i IN (7)"]
OPERATORS = ["+", "-", "*", "/", "%", "^", "=", "<", ">=", "AND", "OR", "BETWEEN 1 AND", ",", ""]


def has_extreme_power(tree, row):
    """Whether a power has no answer or passes a limit in docs/derived.md, which DuckDB lacks."""
    powers = [each for each in nodes(tree) if isinstance(each, Operation) and each.name == "power"]
    values = [expressions.expected(power, row) for power in powers]
    return any(value is None or not 0 < abs(value) < 1e15 for value in values)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(OPERATORS), st.sampled_from(OPERANDS)), max_size=3))
def test_any_run_of_operators_is_refused_or_binds_as_in_duckdb(parts):
    text = " ".join(["j", *(word for part in parts for word in part)])
    row = {"x": 2.0, "y": 4.0, "i": 7.0, "j": 1.5, "b": True}
    columns = ", ".join(f"${name} AS {name}" for name in row)
    try:
        check_derived({"a": expressions.typed(text)})
        query = f"SELECT ({text}) FROM (SELECT {columns})"
        ((found,),) = duckdb.sql(query, params=row).fetchall()
    except (RnbError, duckdb.ParserException):  # DuckDB takes no chain such as a < b = c
        return
    tree = parse(text)
    assume(not has_extreme_power(tree, row))
    assert expressions.agrees(found, expressions.expected(tree, row))


def test_a_tree_is_printed_as_text_that_gives_it_again():
    trees = [*map(parse, TEXTS), *map(Column, ["select", "current_date", 'a "b"', "true", "if"])]
    assert [parse(spec_text(tree)) for tree in trees] == trees


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(SELECT 1) + x", "A subquery"),
        ("read_text('notes.txt')", "(?i)read_text.* is not among"),
        ("date_diff('day', d, current_date)", "CURRENT_DATE is not among"),
        ("sum(x) OVER ()", "is not among"),
        ("ltrim(s)", "LTRIM"),
        ("s ILIKE 'é'", "A to Z"),
        ("x; y", "one expression"),
        ("x +", "not valid SQL"),
        ("'x", "quotes"),
        ("1 + 2", "reads no column"),
        ("a + 1", "'a' uses 'a'"),
        ("(" * 500 + "x" + ")" * 500, "20 deep"),
        ("x + " * 3000 + "x", "100 operations deep"),
        ("round(" * 10 + "x" + ")" * 10, "3,000 terms"),
        ("x + " * 9000, "20,000 characters"),
        (" * ".join("x" * 11), "could overflow"),
        ("CASE " * 18 + "x" + " WHEN 1 THEN 2 WHEN 2 THEN 3 END" * 18, "3,000 terms"),
        ("x" + " BETWEEN 1 AND 2" * 30, "3,000 terms"),
        ("date(" * 19 + "d" + ")" * 19, "calls of date are over the limit of 4"),
        ("mod(x, y, i)", "mod is given too many arguments"),
        ("date_diff('day', d, e, 'UTC')", "too many arguments"),
        ("datetime(d)", "cannot carry"),
        ("s < u", "puts text in order"),
        ("s = ''", "Empty text is missing"),
        ("d - e", "date_diff"),
        ("left(s, i)", "must be a constant"),
        ("left(s, -1)", "from 1 to"),
        ("CAST(x AS VARCHAR)", "Only a whole number"),
        ("date_diff('decade', d, e)", "no unit 'decade'"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(RnbError, match=message):
        parse_derived({"a": text})
        check_derived({"a": expressions.typed(text)})


def test_a_dialect_refuses_what_it_would_do_differently():
    source = Source(dialect=get_dialect("tsql"), relation=Sql("loans"), name="loans")
    source = with_derived(source, {"a": expressions.typed("s LIKE 'a_'")})
    with pytest.raises(RnbError, match="On tsql, a derived column cannot use _"):
        source.require(["a"])


def test_a_first_word_does_not_begin_a_statement(caplog):
    assert parse("show / call") == operation("/", Column("show"), Column("call"))
    for text in ("if x > 1", "x) + (y", "x /* y"):
        with pytest.raises(RnbError):
            parse(text)
    assert not caplog.text
