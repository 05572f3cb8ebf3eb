"""Peak memory as the rows and the features grow, for whole processes."""

import duckdb

from benchmarks.jobs import jobs
from benchmarks.tables import write_table
from benchmarks.timing import RNB, heading, process, row


def memory(bench):
    """Commands read Parquet, but for those that need a database."""
    rows = 10 * bench.rows
    data = write_table(bench.folder / f"table_{rows}_30.parquet", rows)
    database = bench.folder / f"table_{rows}_30.duckdb"
    with duckdb.connect(database) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS loans AS FROM read_parquet(?)", [str(data)])
    heading(f"Every command on {rows:,} rows", "Job", "Time, s", "Peak memory, MB")
    for name, job in jobs(bench).items():
        run = job.run("loans", "--db", database) if job.needs_database else job.run(data)
        row(f"`{name}`", run.seconds, round(run.megabytes))


def width(bench):
    heading("Wide tables of 100,000 rows", "Features", "Fit, s", "Fit, MB", "Score, s", "Score, MB")
    model, scores = bench.folder / "other.json", bench.folder / "scores.parquet"
    for features in (100, 1_000):
        data = write_table(bench.folder / f"table_100000_{features}.parquet", 100_000, features)
        fit = bench.fit_command(data)
        score = process(RNB, "score", model, data, "-o", scores)
        row(
            f"{features:,}",
            fit.seconds,
            round(fit.megabytes),
            score.seconds,
            round(score.megabytes),
        )
