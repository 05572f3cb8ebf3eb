"""Small inputs, where fixed costs decide."""

import sys
from functools import partial

import pandas as pd

import rnb_sql
from benchmarks.bench import PEERS
from benchmarks.peers import features_of, fit_peer, read
from benchmarks.timing import RACE_COLUMNS, RNB, heading, process, race, row, seconds

_TRAINING_ROWS = 20_000


def small(bench):
    heading("On a frame in a warm process: our ms, and ours over theirs", "Job", "rnb-sql", *PEERS)
    frame = pd.read_parquet(bench.head(_TRAINING_ROWS))
    frames = {name: read(name, bench.head(_TRAINING_ROWS)) for name in PEERS}

    def fit(name, count):
        rows = frames[name][:count]
        return partial(fit_peer, name, features_of(rows), rows["bad"])

    for count in (1_000, _TRAINING_ROWS):
        ours = seconds(partial(rnb_sql.fit, frame[:count], **bench.roles), 9)
        ratios = [ours / seconds(fit(name, count), 5) for name in PEERS]
        row(f"fit {count:,} rows", 1000 * ours, *ratios)

    model = rnb_sql.fit(frame, **bench.roles)
    peers = {name: fit(name, _TRAINING_ROWS)() for name in PEERS}
    for count in (1, 1_000, _TRAINING_ROWS):
        ours = seconds(partial(model.score, frame[:count]), 21)
        ratios = [
            ours / seconds(partial(peer.predict_proba, features_of(frames[name][:count])), 21)
            for name, peer in peers.items()
        ]
        row(f"score {count:,}", 1000 * ours, *ratios)
    _as_commands(bench, model)


def _as_commands(bench, model):
    heading("Small inputs, as whole processes", *RACE_COLUMNS)
    data = bench.head(_TRAINING_ROWS)
    ours = bench.fit_command(data, repeats=5).seconds
    for name in ("Polars", "scikit-learn"):
        theirs = bench.fit_process(name, data).seconds
        race(f"`rnb fit` on {_TRAINING_ROWS:,} rows", ours, name, theirs)

    path = bench.folder / "small.json"
    model.save(path)
    importing = process(sys.executable, "-c", "import duckdb", repeats=9).seconds
    for suffix in (".csv", ".parquet"):
        ours = process(RNB, "score", path, bench.head(100, suffix), repeats=9).seconds
        race(f"`rnb score` on 100 rows of {suffix}", ours, '`python -c "import duckdb"`', importing)
