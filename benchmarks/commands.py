"""Every command on a DuckDB table of each size: as a whole process, in a warm Python process, and
through the views.
"""

from functools import partial

import duckdb

from benchmarks.jobs import jobs
from benchmarks.timing import heading, row, seconds

_SIZES = (1, 1_000, 20_000, 1_000_000)  # and the main table
_VIEW_QUERIES = {
    "mean probability": "SELECT avg(probability) FROM {}_scores",
    "first reasons": "SELECT reason_1, count(*) FROM {}_scores GROUP BY 1",
    "mean points by feature": "SELECT feature, avg(points) FROM {}_evidence GROUP BY 1",
    "one id's scores": "FROM {}_scores WHERE id = 0",
    "one id's evidence": "FROM {}_evidence WHERE id = 0",
}


def commands(bench):
    sizes = sorted({*(size for size in _SIZES if size < bench.rows), bench.rows})
    tables = [f"loans_{size}" for size in sizes]
    with duckdb.connect(bench.database) as connection:
        for size, table in zip(sizes, tables):
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table} AS FROM loans LIMIT {size}")
    headings = [f"{size:,}" for size in sizes]

    heading("Seconds by command, and in Python, by rows", "Job", *headings)
    timed = jobs(bench)
    del timed["compare"]  # whose time is that of scikit-learn's methods
    for name, job in timed.items():
        cells = []
        for size, table in zip(sizes, tables):
            if size == 1 and job.needs_outcomes:
                cells.append("")
                continue
            as_command = job.run(table, "--db", bench.database).seconds
            in_python = seconds(partial(job.call, table, db=bench.database))
            cells.append(f"{as_command:.2g}, {in_python:.2g}")
        row(f"`{name}`", *cells)

    heading("Seconds through the views, by rows", "Query", *headings)
    with duckdb.connect(bench.database, read_only=True) as connection:
        for name, query in _VIEW_QUERIES.items():
            runs = (partial(_fetch, connection, query.format(table)) for table in tables)
            row(name, *(f"{seconds(run):.2g}" for run in runs))


def _fetch(connection, query):
    return connection.execute(query).fetchall()
