"""Skill on tables with fixed folds: `python -m benchmarks.accuracy FOLDER [SETTING ...]`.

Each Parquet file in the folder has the outcome `y`, `fold` from 0 to 4, and features. Each fold is
predicted from the other four, and the predictions are pooled. The settings are the same for every
table.

A file whose name starts with `classes_`, `count_` or `amount_` has that kind of outcome, and its
skill is the share of the deviance that is explained. Any other's is the Brier skill.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import d2_log_loss_score, d2_tweedie_score, r2_score

import rnb_sql
from benchmarks.peers import fit_peer
from benchmarks.timing import heading, row

SETTINGS = {
    "default": {},
    "per-bin": {"method": "per-bin"},
    "pairs": {"method": "per-bin", "pairs": 10},
    "derive": {"method": "per-bin", "pairs": 10, "derive": 5},
}
PEERS = ("optbinning", "scikit-learn", "EBM")
_POWERS = {"count": 1, "amount": 2}  # of the Tweedie deviance: Poisson's and the gamma's


def kind_of(path):
    prefix = path.stem.partition("_")[0]
    return prefix if prefix in ("classes", *_POWERS) else "binary"


def predict(setting, kind, training, test):
    """A column of probabilities or of means. With classes, one for each, in sorted order."""
    if setting in PEERS:
        peer = fit_peer(setting, training.drop(columns="y"), training.y)
        return pd.Series(peer.predict_proba(test.drop(columns="y"))[:, 1], test.index)
    model = rnb_sql.fit(training, "y", outcome=kind, **SETTINGS[setting])
    scores = model.score(test, allow_mismatch=True)
    if kind == "classes":
        by_class = scores.filter(regex="^probability_")
        return by_class.set_axis(model.card.outcome.classes, axis=1).sort_index(axis=1)
    return scores.probability if kind == "binary" else scores.prediction


def skill(setting, kind, table):
    rows = table.drop(columns="fold")
    predicted = pd.concat(
        predict(setting, kind, rows[table.fold != fold], rows[table.fold == fold])
        for fold in table.fold.unique()
    ).loc[rows.index]
    if kind == "classes":
        return 100 * d2_log_loss_score(rows.y.astype(str), predicted)
    if kind == "binary":
        return 100 * r2_score(rows.y, predicted)
    return 100 * d2_tweedie_score(rows.y, predicted, power=_POWERS[kind])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "settings", nargs="*", metavar="SETTING", help=", ".join([*SETTINGS, *PEERS])
    )
    parser.add_argument("--tables", default="*", help="a pattern for the names of the files")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob(f"{arguments.tables}.parquet"))
    is_binary = all(kind_of(path) == "binary" for path in paths)
    settings = arguments.settings or [*SETTINGS, *(["optbinning"] if is_binary else [])]
    if not is_binary and not SETTINGS.keys() >= set(settings):
        parser.error("the peers take only a yes or no outcome")
    logging.getLogger("rnb_sql").setLevel(logging.ERROR)
    heading("Skill", "Table", *settings)
    skills = []
    for path in paths:
        skills.append([skill(each, kind_of(path), pd.read_parquet(path)) for each in settings])
        row(path.stem, *(f"{each:.2f}" for each in skills[-1]))
    row("mean", *(f"{each:.2f}" for each in np.mean(skills, axis=0)))


if __name__ == "__main__":
    main()
