"""Fits of a yes or no outcome, as whole processes unless they start from a frame."""

import sys

import pandas as pd

import rnb_sql
from benchmarks.bench import PEERS
from benchmarks.peers import features_of, read
from benchmarks.tables import write_table
from benchmarks.timing import RACE_COLUMNS, RNB, heading, outlasts, process, race, row, seconds

_PATIENCE = 12  # times our own time
_MEASURED_ROWS = 500_000
_PAIRS = ("--method", "per-bin", "--pairs", 10)
_SHAPES = {
    "1,000,000 rows, 5 features": {"rows": 1_000_000, "features": 5},
    "1,000,000 rows, 30 features": {"rows": 1_000_000},
    "200,000 rows, 300 features": {"rows": 200_000, "features": 300},
    "1,000,000 rows, a 10,000-level column": {"rows": 1_000_000, "long_column": 10_000},
    "1,000,000 rows, a 0.1% outcome": {"rows": 1_000_000, "intercept": -7.5},
}


def fitting(bench):
    heading(f"Fitting {bench.rows:,} rows", "Tool", "Time, s", "Ratio", "Peak memory, MB", "Brier")
    measured = bench.head(_MEASURED_ROWS)
    rows = pd.read_parquet(measured)

    def brier(probabilities):
        return f"{((probabilities - rows.bad) ** 2).mean():.5f}"

    ours = bench.fit_command(bench.data, repeats=5)
    scores = bench.model.score(rows)
    row("rnb-sql", ours.seconds, "", round(ours.megabytes), brier(scores.probability))
    for name in PEERS:
        run = bench.peer_fit(name)
        predicted = bench.peer(name).predict_proba(features_of(read(name, measured)))[:, -1]
        row(name, run.seconds, run.seconds / ours.seconds, round(run.megabytes), brier(predicted))
    row("the true probability", "", "", "", brier(rows.true_p))


def sources(bench):
    heading(f"Fitting {bench.rows:,} rows from other sources", *RACE_COLUMNS)
    csv = bench.head(bench.rows, ".csv")
    for name, path in (("CSV", csv), ("Parquet", bench.data)):
        scan = f"import duckdb; duckdb.sql(\"SELECT max(COLUMNS(*)) FROM '{path}'\").fetchall()"
        read_once = process(sys.executable, "-c", scan, repeats=3).seconds
        ours = bench.fit_command(path, repeats=3).seconds
        race(f"from {name}", ours, "DuckDB reading the file once", read_once)
    csv.unlink()

    from_parquet = ours
    from_table = bench.fit_command("loans", "--db", bench.database, repeats=3).seconds
    race("from a DuckDB table", from_table, "from Parquet", from_parquet)
    frame = pd.read_parquet(bench.data)
    from_frame = seconds(lambda: rnb_sql.fit(frame, **bench.roles), 3)
    race("from a pandas frame, in Python", from_frame, "from Parquet", from_parquet)


def shapes(bench):
    peers = ("Polars", "scikit-learn")
    heading("Fitting other shapes: our seconds, and theirs over ours", "Table", "rnb-sql", *peers)
    for title, shape in _SHAPES.items():
        data = write_table(bench.folder / f"{title}.parquet", **shape, seed=1)
        ours = bench.fit_command(data, repeats=3).seconds
        row(title, ours, *(bench.fit_process(peer, data).seconds / ours for peer in peers))


def per_bin(bench):
    heading("The per-bin method", *RACE_COLUMNS)
    with_pairs = bench.fit_command(bench.data, *_PAIRS, repeats=3).seconds
    boosted = bench.peer_fit("LightGBM").seconds
    race(f"{bench.rows:,} rows, with ten pairs", with_pairs, "LightGBM", boosted)

    data = bench.head(1_000_000)
    ours = bench.fit_command(data, "--method", "per-bin").seconds
    limit = _PATIENCE * ours
    command = (sys.executable, "-m", "benchmarks.peers", "EBM", data, bench.folder / "other.pickle")
    theirs = outlasts(limit, *command)
    peer = "additive EBM" if theirs else "additive EBM, stopped unfinished"
    race("1,000,000 rows", ours, peer, theirs or limit)


def refitting(bench):
    """The commands that fit again, or more than once."""
    heading(f"Fitting {bench.rows:,} rows again", *RACE_COLUMNS)
    given = (bench.model_file, bench.data, "-o", bench.folder / "other.json")
    by_group = ("--group", bench.group, "--threshold", 0.3)
    fit = bench.fit_command(bench.data, repeats=3).seconds
    for job, run in {
        "`refit`": process(RNB, "refit", *given, repeats=3),
        "`fit --folds 5`": bench.fit_command(bench.data, "--folds", 5, repeats=3),
        "`mitigate`": process(RNB, "mitigate", *given, *by_group, repeats=3),
    }.items():
        race(job, run.seconds, "`fit`", fit)
