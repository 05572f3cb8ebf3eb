"""Speed and memory, each beside a peer in the same run: `python -m benchmarks.speed [PART ...]`.

All the parts take about 20 minutes on two cores, 12 GB of memory and 10 GB of disk.
"""

import argparse
import logging
import os
import platform
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd

import rnb_sql
from benchmarks.bench import PEERS, Bench
from benchmarks.commands import commands
from benchmarks.exploring import exploring
from benchmarks.measuring import measuring
from benchmarks.outcomes import outcomes
from benchmarks.peers import features_of, fit_peer
from benchmarks.postgres import postgres
from benchmarks.tables import write_table
from benchmarks.timing import RACE_COLUMNS, RNB, heading, outlasts, process, race, row, seconds
from benchmarks.words import words

_PATIENCE = 12  # times our own time


def fitting(bench):
    heading(
        f"Fitting {bench.rows:,} rows, as a whole process",
        "Tool",
        "Time, s",
        "Ratio",
        "Peak memory, MB",
        "Brier",
    )
    rows = pd.read_parquet(bench.head(500_000))
    for name, run in bench.fits.items():
        found = (
            bench.model.score(rows).probability
            if name == "rnb-sql"
            else bench.peer(name).predict_proba(features_of(rows))[:, 1]
        )
        row(
            name,
            run.seconds,
            run.seconds / bench.fits["rnb-sql"].seconds,
            round(run.megabytes),
            f"{((found - rows.bad) ** 2).mean():.5f}",
        )
    row("the true probability", "", "", "", f"{((rows.true_p - rows.bad) ** 2).mean():.5f}")


def scoring(bench):
    heading(f"Scoring {bench.rows:,} rows", *RACE_COLUMNS)
    with duckdb.connect(bench.database, read_only=True) as connection:
        ours, plain, everything = (
            seconds(lambda query=query: connection.sql(query).to_arrow_table(), 3)
            for query in (
                "SELECT probability FROM risk_scores",
                one_case_per_feature(bench.model),
                "FROM risk_scores",
            )
        )
    rows = features_of(pd.read_parquet(bench.data))
    for name in PEERS:
        peer = bench.peer(name)
        race(
            "probabilities from the view",
            ours,
            f"{name}'s predict",
            seconds(lambda peer=peer: peer.predict_proba(rows)),
        )
    race("probabilities from the view", ours, "one CASE per feature", plain)
    race("all of the view's columns", everything, "probabilities alone", ours)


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


def sources(bench):
    heading(f"Other sources and commands, {bench.rows:,} rows", *RACE_COLUMNS)
    csv = bench.head(bench.rows, ".csv")
    read_once = process(
        sys.executable,
        "-c",
        f"import duckdb; duckdb.sql(\"SELECT max(COLUMNS(*)) FROM '{csv}'\").fetchall()",
    )
    race(
        "`rnb fit` from CSV",
        bench.fit_command(csv).seconds,
        "DuckDB reading the file once",
        read_once.seconds,
    )
    csv.unlink()
    parquet = bench.fit_command(bench.data).seconds
    race(
        "`rnb fit` from a DuckDB table",
        bench.fit_command("loans", "--db", bench.database).seconds,
        "from Parquet",
        parquet,
    )
    frame = pd.read_parquet(bench.data)
    race(
        "`fit` from a pandas frame",
        seconds(lambda: rnb_sql.fit(frame, **bench.roles)),
        "from Parquet",
        parquet,
    )
    out = bench.folder / "scores.parquet"
    scored = process(RNB, "score", bench.model_file, bench.data, "-o", out)
    copied = process(
        sys.executable,
        "-c",
        f"import duckdb; duckdb.sql(\"COPY (FROM '{out}') TO '{out}.parquet'\")",
    )
    race("`rnb score` to Parquet", scored.seconds, "DuckDB copying that output", copied.seconds)


def small(bench):
    heading("Small inputs", *RACE_COLUMNS)
    for count in (1_000, 20_000):
        frame = pd.read_parquet(bench.head(count))
        rows, ours = (
            features_of(frame),
            seconds(lambda frame=frame: rnb_sql.fit(frame, **bench.roles), 5),
        )
        for name in PEERS:
            theirs = seconds(lambda name=name, rows=rows, y=frame.bad: fit_peer(name, rows, y), 3)
            race(f"fit on {count:,} rows, warm", ours, name, theirs)
    model, peers = (
        rnb_sql.fit(frame, **bench.roles),
        {name: fit_peer(name, rows, frame.bad) for name in PEERS},
    )
    for count in (1, 1_000, 20_000):
        some = rows[:count]
        ours = seconds(lambda some=frame[:count]: model.score(some), 21)
        for name, peer in peers.items():
            race(
                f"score {count:,}, warm",
                ours,
                f"{name}'s predict",
                seconds(lambda peer=peer, some=some: peer.predict_proba(some), 21),
            )
    model.save(path := bench.folder / "small.json")
    importing = process(sys.executable, "-c", "import duckdb", repeats=9).seconds
    for suffix in (".csv", ".parquet"):
        ours = process(RNB, "score", path, bench.head(100, suffix), repeats=9).seconds
        race(f"`rnb score` on 100 rows of {suffix}", ours, '`python -c "import duckdb"`', importing)


def shapes(bench):
    heading("Fitting other shapes, as a whole process", *RACE_COLUMNS)
    for title, rows, shape in (
        ("1,000,000 rows, 5 features", 1_000_000, {"features": 5}),
        ("1,000,000 rows, 30 features", 1_000_000, {}),
        ("200,000 rows, 300 features", 200_000, {"features": 300}),
        ("1,000,000 rows, a 10,000-level column", 1_000_000, {"long_column": 10_000}),
        ("1,000,000 rows, a 0.1% outcome", 1_000_000, {"intercept": -7.5}),
    ):
        data = write_table(bench.folder / f"{title}.parquet", rows, **shape, seed=1)
        race(
            title,
            bench.fit_command(data).seconds,
            "scikit-learn",
            bench.fit_process("scikit-learn", data).seconds,
        )


def per_bin(bench):
    heading("The per-bin method, as a whole process", *RACE_COLUMNS)
    data = bench.head(1_000_000)
    ours = bench.fit_command(data, "--method", "per-bin").seconds
    limit = _PATIENCE * ours
    theirs = outlasts(
        limit, sys.executable, "-m", "benchmarks.peers", "ebm", data, bench.folder / "other.pickle"
    )
    race(
        "fit on 1,000,000 rows",
        ours,
        "additive EBM" + ("" if theirs else ", stopped unfinished"),
        theirs or limit,
    )


def memory(bench):
    heading("Growth", "Table", "Fit, s", "Fit, MB", "Score, s", "Score, MB")
    for rows, features in (
        (bench.rows, 30),
        (10 * bench.rows, 30),
        (100_000, 100),
        (100_000, 1_000),
    ):
        data = write_table(bench.folder / f"table_{rows}_{features}.parquet", rows, features)
        fit = bench.fit_command(data)
        score = process(
            RNB, "score", bench.folder / "other.json", data, "-o", bench.folder / "scores.parquet"
        )
        row(
            f"{rows:,} rows, {features:,} features",
            fit.seconds,
            round(fit.megabytes),
            score.seconds,
            round(score.megabytes),
        )


PARTS = {
    part.__name__: part
    for part in (
        fitting,
        scoring,
        sources,
        small,
        shapes,
        per_bin,
        memory,
        commands,
        measuring,
        exploring,
        outcomes,
        words,
        postgres,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument(
        "--data", type=Path, help="a Parquet file to use, with id, features, true_p and bad"
    )
    parser.add_argument(
        "--folder", type=Path, help="where to keep the generated tables for the next run"
    )
    arguments = parser.parse_args()
    logging.getLogger("rnb_sql").setLevel(logging.ERROR)
    print(
        f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}, DuckDB "
        f"{duckdb.__version__}"
    )
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.folder or Path(folder), arguments.data, arguments.rows)
        for name in arguments.parts or PARTS:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
