"""The tools that we are measured against.

`python -m benchmarks.peers NAME DATA OUT` fits one as a whole process. Libraries are imported where
they are used, so that no peer waits for another's.
"""

import io
import pickle
import sys
import warnings
from pathlib import Path

NOT_FEATURES = ("id", "true_p", "bad")


def features_of(frame):
    """Of a pandas or a Polars frame."""
    return frame[[name for name in frame.columns if name not in NOT_FEATURES]]


def polars_scorecard(rows):
    from benchmarks.polars_scorecard import PolarsScorecard

    return PolarsScorecard()


def lightgbm(rows):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1)


def optbinning_scorecard(rows):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    categories = [name for name in rows if rows[name].dtype.kind not in "ifb"]
    return Scorecard(
        BinningProcess(list(rows), categorical_variables=categories), LogisticRegression()
    )


def sklearn_pipeline(rows):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import KBinsDiscretizer, TargetEncoder

    # Set up to be quick. One array of objects for all the columns, a median, or lbfgs would each be
    # much slower.
    numbers = make_pipeline(
        SimpleImputer(), KBinsDiscretizer(10, encode="ordinal"), TargetEncoder()
    )
    prepared = make_column_transformer(
        (numbers, list(rows.select_dtypes("number"))),
        ("passthrough", list(rows.select_dtypes("bool"))),
        remainder=TargetEncoder(),
    )
    return make_pipeline(prepared, LogisticRegression(solver="newton-cholesky"))


def additive_ebm(rows):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(interactions=0, outer_bags=4)


PEERS = {
    "Polars": polars_scorecard,
    "scikit-learn": sklearn_pipeline,
    "LightGBM": lightgbm,
    "optbinning": optbinning_scorecard,
    "EBM": additive_ebm,
}


def fit_peer(name, rows, y):
    settings = {"metric_missing": "empirical"} if name == "optbinning" else {}
    with warnings.catch_warnings(action="ignore"):
        return PEERS[name](rows).fit(rows, y, **settings)


def read(name, data):
    """A Parquet file, or the table `loans` at a PostgreSQL URL, in the frame that a peer takes."""
    from_postgres = str(data).startswith("postgres")
    if name == "Polars":
        import polars as pl

        return pl.from_arrow(_pulled_out(data)) if from_postgres else pl.read_parquet(data)
    import pyarrow.parquet

    table = _pulled_out(data) if from_postgres else pyarrow.parquet.read_table(data)
    return table.to_pandas(strings_to_categorical=name == "LightGBM")


def _pulled_out(url):
    """The quick way: COPY into Arrow."""
    import psycopg
    import pyarrow.csv

    with (
        psycopg.connect(url) as connection,
        connection.cursor().copy("COPY loans TO STDOUT (FORMAT csv, HEADER)") as copy,
    ):
        text = io.BytesIO(b"".join(copy))
    options = pyarrow.csv.ConvertOptions(true_values=["t"], false_values=["f"])
    return pyarrow.csv.read_csv(text, convert_options=options)


if __name__ == "__main__":
    peer, source, out = sys.argv[1:]
    frame = read(peer, source)
    Path(out).write_bytes(pickle.dumps(fit_peer(peer, features_of(frame), frame["bad"])))
