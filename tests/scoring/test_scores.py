"""The shape of the scores query in every dialect."""

import re
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import rnb_sql
from rnb_sql.sql.dialects import DIALECTS
from tests import oracle, tables

NAMES = sorted({dialect.name for dialect in DIALECTS.values()})


@cache
def model_of(features):
    """Every feature has two levels, and can be a reason."""
    rng = np.random.default_rng(0)
    outcome = np.arange(400) % 2
    columns = {
        f"x{n}": np.where(rng.random(400) < 0.3 + 0.4 * outcome, "p", "q") for n in range(features)
    }
    rows = pd.DataFrame({"id": range(400), "y": outcome, **columns})
    return rnb_sql.fit(rows, "y", id="id", features=list(columns), method="naive")


def inlined_terms(query, dialect, column):
    """How many terms a column of the result has once each step's column is put in for its name."""
    tree = sqlglot.parse_one(query, dialect=DIALECTS[dialect].sqlglot_name)
    definitions = {
        alias.alias: alias.this
        for cte in tree.ctes
        for alias in cte.find_all(exp.Alias)
        if alias.this.name != alias.alias
    }

    @cache
    def terms_of_column(name):
        return terms(definitions[name]) if name in definitions else 1

    def terms(expression):
        return sum(
            terms_of_column(node.name) if isinstance(node, exp.Column) and node.table == "s" else 1
            for node in expression.walk()
        )

    return terms(next(each for each in tree.selects if each.alias.lower() == column))


@pytest.mark.parametrize("dialect", NAMES)
def test_the_last_reason_grows_linearly_when_every_step_is_inlined(dialect):
    at_10, at_20, at_40 = (
        inlined_terms(model_of(n).to_sql("shop.t", dialect, query="scores"), dialect, "reason_4")
        for n in (10, 20, 40)
    )
    assert at_20 - at_10 > 10 * 15  # each further feature's CASE was counted
    assert at_40 - at_20 == pytest.approx(2 * (at_20 - at_10), rel=0.05)


def test_the_count_of_terms_multiplies_through_steps():
    query = """
        WITH one AS (SELECT t.x + t.x AS a FROM t), two AS (SELECT s.a + s.a AS b FROM one AS s)
        SELECT s.b + s.b AS c FROM two AS s
    """
    by_hand = "SELECT t.x + t.x + t.x + t.x + t.x + t.x + t.x + t.x AS c FROM t"
    assert inlined_terms(query, "duckdb", "c") >= inlined_terms(by_hand, "duckdb", "c")


@pytest.mark.parametrize(
    ("dialect", "name"),
    [
        ("databricks", "points_größe_x_b"),
        ("athena", "points_größe_x_b"),
        ("duckdb", "points_größe x b"),
        ("postgres", "points_größe x b"),
    ],
)
def test_a_pairs_column_has_spaces_only_where_they_are_allowed(dialect, name):
    ids = np.arange(640)
    rows = pd.DataFrame({"id": ids, "größe": ids % 2 == 0, "b": ids % 4 < 2})
    rows["y"] = (rows["größe"] & rows.b) ^ (ids % 7 == 0)
    model = rnb_sql.fit(rows, "y", id="id", features=["größe", "b"], pairs=1)
    query = model.to_sql("t", dialect, query="scores")
    names = sqlglot.parse_one(query, dialect=DIALECTS[dialect].sqlglot_name).named_selects
    assert name in names
    assert " " in name or not re.search(r"AS [`\"]\w* ", query)


def test_a_frame_too_large_for_the_warm_engine_is_trimmed_alike(loan_model, monkeypatch):
    monkeypatch.setattr("rnb_sql.engines.warm._MAX_ROWS", 0)
    homes = ["own", " own", "own  ", "\town", " ", None, "rent"]
    rows = tables.loans(len(homes), seed=3).assign(home=homes)
    oracle.assert_scores_match(loan_model.card, rows, loan_model.score(rows, allow_mismatch=True))


def test_sqlite_scores_whole_tables_in_their_own_order(loan_model):
    rows = tables.loans(40, seed=3)[::-1].reset_index(drop=True)
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("loans", connection, index=False)
        scores = loan_model.score("loans", db=connection, allow_mismatch=True)
    assert list(scores["id"]) == list(rows["id"])
    oracle.assert_scores_match(loan_model.card, rows, scores)
