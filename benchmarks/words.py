"""Fitting and scoring a column of words, beside TF-IDF with logistic regression.

Each is a whole process on a Parquet file of synthetic messages. `python -m benchmarks.words DATA
OUT` runs scikit-learn's side.
"""

import sys

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.timing import RNB, heading, process, row

_MESSAGES = 1_000_000
_BATCH = 100_000
_WORDS = 30_000
_MEAN_WORDS = 16  # as in a text message


def words(bench):
    heading("Fitting and scoring messages", "Tool", "Rows", "Time, s", "Peak memory, MB", "Brier")
    spec, model, scores = (bench.folder / f"words.{end}" for end in ("toml", "json", "parquet"))
    spec.write_text('target = "spam"\nid = "id"\n[columns.message]\nkind = "words"\n')
    for rows in (_MESSAGES, 4 * _MESSAGES):
        data = write_messages(bench.folder / f"messages_{rows}.parquet", rows)
        fit = process(RNB, "fit", data, "--spec", spec, "-o", model)
        score = process(RNB, "score", model, data, "-o", scores)
        memory = round(max(fit.megabytes, score.megabytes))
        row("rnb-sql", f"{rows:,}", fit.seconds + score.seconds, memory, _brier(data, scores))
        if rows == _MESSAGES:
            peer = process(sys.executable, "-m", "benchmarks.words", data, scores)
            row("TF-IDF", f"{rows:,}", peer.seconds, round(peer.megabytes), _brier(data, scores))


def write_messages(path, rows):
    """Words follow Zipf's law, and a tenth of them are more or less common in spam."""
    if path.exists():
        return path
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    lengths = 2 + rng.poisson(np.log(np.arange(1, _WORDS + 1)) / 2.5)
    spelled = ["".join(rng.choice(letters, length)) for length in lengths]
    # Some are written with a capital, and some are followed by punctuation.
    forms = pa.array([*spelled, *map(str.title, spelled), *(f"{word}," for word in spelled)])
    usual = 1 / np.arange(3, _WORDS + 3)
    in_spam = usual * np.exp(rng.normal(0, 2, _WORDS) * (rng.random(_WORDS) < 0.1))
    schema = pa.schema({"id": pa.int64(), "spam": pa.int8(), "message": pa.string()})
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, rows, _BATCH):
            is_spam, sizes = rng.random(_BATCH) < 0.13, 1 + rng.poisson(_MEAN_WORDS - 1, _BATCH)
            drawn = [rng.choice(_WORDS, sizes.sum(), p=p / p.sum()) for p in (in_spam, usual)]
            form = rng.choice(3, sizes.sum(), p=[0.75, 0.12, 0.13])
            places = np.where(np.repeat(is_spam, sizes), *drawn) + _WORDS * form
            lists = pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), forms.take(places))
            columns = [
                start + np.arange(_BATCH),
                is_spam.astype(np.int8),
                pc.binary_join(lists, " "),
            ]
            writer.write_table(pa.table(columns, schema=schema))
    return path


def _brier(data, scores):
    both = "read_parquet(?) JOIN read_parquet(?) USING (id)"
    query = f"SELECT avg((probability - spam) ** 2) FROM {both}"
    return duckdb.sql(query, params=[str(data), str(scores)]).fetchall()[0][0]


def _tfidf(data, out):
    """With scikit-learn's defaults, and so without a search for the penalty."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    rows = pd.read_parquet(data)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(rows.message, rows.spam)
    rows[["id"]].assign(probability=pipeline.predict_proba(rows.message)[:, 1]).to_parquet(out)


if __name__ == "__main__":
    _tfidf(*sys.argv[1:])
