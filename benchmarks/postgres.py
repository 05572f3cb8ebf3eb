"""A million rows in PostgreSQL. It needs RNB_TEST_POSTGRES, and works in a schema of its own."""

import os
import secrets
from functools import partial

import duckdb
import sqlglot

from benchmarks.timing import RACE_COLUMNS, heading, race, seconds
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects import POSTGRES, DuckDB
from rnb_sql.sql.source import Source

_VIEWS = ("risk_scores", "translated")
_TYPES = {"DOUBLE": "FLOAT8", "TINYINT": "SMALLINT", "VARCHAR": "TEXT"}


def postgres(bench):
    if "RNB_TEST_POSTGRES" not in os.environ:
        print("\nPostgreSQL was skipped: set RNB_TEST_POSTGRES to a URL.")
        return
    import psycopg

    schema = f"bench_{secrets.token_hex(4)}"
    url = f"{os.environ['RNB_TEST_POSTGRES']}?options=-csearch_path%3D{schema}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        try:
            _load(bench, connection)
            _races(bench, connection, url)
        finally:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


def _load(bench, connection):
    rows = duckdb.read_parquet(str(bench.data))
    columns = ", ".join(
        f"{name} {_TYPES.get(str(kind), kind)}" for name, kind in zip(rows.columns, rows.types)
    )
    connection.execute(f"CREATE TABLE loans ({columns}, PRIMARY KEY (id))")
    with connection.cursor().copy("COPY loans FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(bench.head(1_000_000, ".csv").read_bytes())
    connection.execute("VACUUM ANALYZE loans")


def _races(bench, connection, url):
    heading("PostgreSQL, 1,000,000 rows", *RACE_COLUMNS)
    ours = bench.fit_command("loans", "--db", url, repeats=3).seconds
    for peer in ("Polars", "scikit-learn"):
        race(
            "`rnb fit` in place",
            ours,
            f"pulling the rows out for {peer}",
            bench.fit_process(peer, url).seconds,
        )
    bench.model.deploy("loans", db=url, name="risk")
    # The full view cannot be the baseline: translated straight, its reasons exhaust the planner's
    # memory.
    connection.execute(f"CREATE VIEW translated AS {straight_translation(bench.model)}")
    for title, columns in (
        ("probabilities", "SUM(probability)"),
        ("probabilities and scores", "SUM(probability + score)"),
    ):
        ours, theirs = (
            seconds(partial(connection.execute, f"SELECT {columns} FROM {view}")) for view in _VIEWS
        )
        race(f"{title} from the view", ours, "a straight translation", theirs)


class PortableDuckDB(DuckDB):
    has_arrays = has_text_map = has_text_numbers = has_text_index = False

    def to_text(self, value):
        return POSTGRES.to_text(value)

    def finite(self, number):
        return POSTGRES.finite(number)

    def is_not_finite(self, number):
        return POSTGRES.is_not_finite(number)

    def double_literal(self, digits):
        return self.to_double(super().double_literal(digits))


def straight_translation(model):
    """DuckDB's query with nothing done for PostgreSQL. Its maps have no translation, so they are
    CASEs.
    """
    query = brief_scores_query(
        model.card, Source(dialect=PortableDuckDB(), relation=Sql("loans"), name="loans")
    )
    return sqlglot.transpile(query, read="duckdb", write="postgres")[0]
