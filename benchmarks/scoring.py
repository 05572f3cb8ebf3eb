"""Scoring the main table, through its view and as a command."""

import sys
from functools import partial

import duckdb

from benchmarks.bench import PEERS
from benchmarks.peers import features_of, read
from benchmarks.timing import RACE_COLUMNS, RNB, heading, process, race, seconds


def scoring(bench):
    heading(f"Scoring {bench.rows:,} rows", *RACE_COLUMNS)
    with duckdb.connect(bench.database, read_only=True) as connection:
        ours = seconds(partial(_fetch, connection, "SELECT probability FROM risk_scores"), 5)
        everything = seconds(partial(_fetch, connection, "FROM risk_scores"), 3)
        plain = seconds(partial(_fetch, connection, one_case_per_feature(bench.model)), 3)
    job = "probabilities from the view"
    for name in PEERS:
        predict = partial(bench.peer(name).predict_proba, features_of(read(name, bench.data)))
        race(job, ours, f"{name}'s predict", seconds(predict, 5 if name == "Polars" else 1))
    race(job, ours, "one CASE per feature", plain)
    race("all of the view's columns", everything, "probabilities alone", ours)

    out = bench.folder / "scores.parquet"
    scored = process(RNB, "score", bench.model_file, bench.data, "-o", out, repeats=3).seconds
    copy = f"import duckdb; duckdb.sql(\"COPY (FROM '{out}') TO '{out}.parquet'\")"
    copied = process(sys.executable, "-c", copy, repeats=3).seconds
    race("`rnb score` to Parquet", scored, "DuckDB copying that output", copied)
    deployed = ("loans", "--db", bench.database, "--name", "risk")
    verified = process(RNB, "verify", bench.model_file, *deployed, repeats=3).seconds
    race("`rnb verify`", verified, "`rnb score` to Parquet", scored)


def _fetch(connection, query):
    return connection.sql(query).to_arrow_table()


def one_case_per_feature(model):
    """The same model, as exporters usually write a scorecard."""
    terms = []
    for feature in model.card.features:
        (binning,), points = (
            feature.binnings,
            [f"{value!r}::DOUBLE" for value in feature.bin_points()],
        )
        if binning.cuts is None:
            tests = [
                f"{binning.column} IN ({', '.join(map(repr, group))})" for group in binning.groups
            ]
        else:
            tests = [
                *(f"{binning.column} < {cut}" for cut in binning.cuts),
                f"{binning.column} IS NOT NULL",
            ]
        terms.append(
            f"CASE {' '.join(f'WHEN {test} THEN {value}' for test, value in zip(tests, points))} "
            f"ELSE {points[-2]} END"
        )
    return (
        f"SELECT 1 / (1 + exp(-({model.card.initial_score} + {' + '.join(terms)}) / "
        "100)) FROM loans"
    )
