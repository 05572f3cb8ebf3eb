"""Fits of classes, counts, amounts and times to event, beside a binary fit, glum and optbinning.

`python -m benchmarks.outcomes PEER KIND DATA` fits one peer as a whole process.
"""

import sys
import warnings

import duckdb
import pandas as pd

from benchmarks.timing import RNB, heading, outlasts, process, row

_PATIENCE = 20  # times our own time
_FLAGS = {
    "binary": (),
    "count": ("--outcome", "count", "--exposure", "years"),
    "amount": ("--outcome", "amount"),
    "time": ("--outcome", "time", "--time", "year"),
    "classes": ("--outcome", "classes"),
}
_PEERS = {"count": ("glum",), "amount": ("glum", "optbinning"), "classes": ("optbinning",)}
_OUTCOMES = ("binary", "count", "years", "amount", "time", "year", "classes")
# Each outcome follows the table's true log odds. The noise is a hash of the key, so it is
# repeatable.
_WITH_OUTCOMES = """
WITH drawn AS (
  SELECT *, ln(true_p / (1 - true_p)) AS risk,
    [(hash(id * 8 + n) % 999983 + 0.5) / 999983 FOR n IN range(5)] AS u
  FROM read_parquet($data)
), timed AS (
  SELECT *, 0.2 + 0.8 * u[1] AS years, ceil(ln(u[4]) / ln(1 - true_p)) AS first_event FROM drawn
)
SELECT * EXCLUDE (true_p, bad, risk, u, first_event),
  bad AS binary,
  floor(ln(u[2]) / -ln(1 + 1 / (years * exp(risk / 2))))::INT AS count,
  round(1 - 500 * exp(risk / 2) * ln(u[3] * u[5]), 2) AS amount,
  (first_event <= 3)::TINYINT AS time,
  least(first_event, 3)::INT AS year,
  CASE WHEN bad = 1 THEN 'lost' WHEN u[5] < 2 * true_p THEN 'late' ELSE 'paid' END AS classes
FROM timed
"""


def outcomes(bench):
    data = bench.folder / f"outcomes_{bench.rows}.parquet"
    if not data.exists():
        duckdb.sql(_WITH_OUTCOMES, params={"data": str(bench.data)}).write_parquet(str(data))
    heading(
        f"Fitting other outcomes on {bench.rows:,} rows, as a whole process",
        *("Outcome", "Time, s", "Against binary", "Peak memory, MB", "Peers' times over ours"),
    )
    runs = {}
    for kind, flags in _FLAGS.items():
        others = ",".join(name for name in _OUTCOMES if name != kind and name not in flags[2:])
        roles = ("--target", kind, "--id", "id", "--exclude", others)
        output = bench.folder / f"{kind}.json"
        runs[kind] = run = process(RNB, "fit", data, *roles, *flags, "-o", output, repeats=3)
        peers = [_against(peer, kind, data, run.seconds) for peer in _PEERS.get(kind, ())]
        ratio = run.seconds / runs["binary"].seconds
        row(kind, run.seconds, ratio, round(run.megabytes), ", ".join(peers))


def _against(peer, kind, data, ours):
    command = (sys.executable, "-m", "benchmarks.outcomes", peer, kind, data)
    theirs = outlasts(_PATIENCE * ours, *command)
    return f"{peer} {theirs / ours:.3g}" if theirs else f"{peer} over {_PATIENCE}"


def fit_glum(kind, rows, frame):
    """A GLM on deciles and categories, which glum keeps as codes."""
    from glum import GeneralizedLinearRegressor

    def levels(column):
        if column.dtype.kind == "f":
            column = pd.qcut(column, 10, labels=False, duplicates="drop").fillna(-1)
        return column.astype("category")

    exposure = frame.years if kind == "count" else None
    model = GeneralizedLinearRegressor(family="poisson" if kind == "count" else "gamma", alpha=1e-6)
    rate = frame[kind] if exposure is None else frame[kind] / exposure
    return model.fit(rows.apply(levels), rate, sample_weight=exposure)


def fit_optbinning(kind, rows, frame):
    """Its scorecard of an amount. For classes it only bins, and only numbers."""
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LinearRegression

    categories = [name for name in rows if rows[name].dtype.kind not in "ifb"]
    if kind == "classes":
        numbers = rows.drop(columns=categories).astype(float)
        return BinningProcess(list(numbers)).fit(numbers, frame[kind].factorize()[0])
    binning = BinningProcess(list(rows), categorical_variables=categories)
    return Scorecard(binning, LinearRegression()).fit(rows, frame[kind])


if __name__ == "__main__":
    name, outcome, path = sys.argv[1:]
    table = pd.read_parquet(path)
    with warnings.catch_warnings(action="ignore"):
        fit_peer = fit_glum if name == "glum" else fit_optbinning
        fit_peer(outcome, table.drop(columns=["id", *_OUTCOMES]), table)
