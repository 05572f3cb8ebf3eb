"""Every command, run on one table in place and on the same rows in DuckDB.

Each check takes the key or None, and `source`, the keywords that name a table of `ROWS`.
This module imports nothing of pytest, since fakesnow's Python runs it too.
"""

import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import rnb_sql
from rnb_sql.data.opening import open_table
from tests import oracle
from tests.people import FEATURES, figures_in, people

KEYS = {"integer key": "id", "text key": "ref", "no key": None}
ROWS = people(900).assign(
    ref=lambda rows: "P-" + rows.id.astype(str),
    age=lambda rows: rows.age.where(rows.id % 40 > 0) + 0.5,
    w=lambda rows: 0.5 + rows.id % 3,
    opened=lambda rows: rows.id.mod(2).map({0: "2024-01-31", 1: "2024-02-01"}),
    owner=lambda rows: (rows.id % (3 + 3 * rows.y) == 0).astype(int),
)
OPTIONS = {"target": "y", "features": [*FEATURES, "owner"], "threshold": 0.4}
RULES = [{"name": "young", "action": "override", "to": 0, "when": [{"column": "age", "below": 20}]}]


@cache
def model_for(key):
    return rnb_sql.fit(ROWS, id=key, **OPTIONS)


@cache
def incumbent(key):
    """It has no threshold, and so no decisions."""
    return rnb_sql.fit(ROWS, "y", id=key, features=["age", "job"])


def assert_same_figures(command, source):
    found, expected = (figures_in(command(**each)) for each in (source, {"data": ROWS}))
    pd.testing.assert_series_equal(found, expected, rtol=1e-6, atol=1e-6)


def assert_same_card(model, reference):
    counted = ["positives", "negatives"]
    assert list(model.levels.feature.str.lower()) == list(reference.levels.feature)
    np.testing.assert_allclose(model.levels[counted], reference.levels[counted])
    np.testing.assert_allclose(model.levels.points, reference.levels.points, atol=0.5)


def fit(key, source):
    assert_same_card(rnb_sql.fit(id=key, **OPTIONS, **source), model_for(key))


def fit_past_the_sample(key, source):
    """Each engine hashes text in its own way, so the bins are fixed and the samples may differ."""
    sizes = {"MAX_ROWS": 600, "_MIN_ROWS": 600}
    options = {**OPTIONS, "id": key, "weight": "w", "features": ["age", "district"]}
    options["columns"] = {"age": {"cuts": [35, 50]}}
    with mock.patch.multiple("rnb_sql.fitting.sampler", **sizes):
        model, reference = (rnb_sql.fit(**options, **each) for each in (source, {"data": ROWS}))
    counted = ["positives", "negatives"]
    np.testing.assert_allclose(model.levels[counted], reference.levels[counted])
    gaps = (model.features.weight - reference.features.weight).abs()
    assert (gaps < 0.3 * reference.features.std_error).all()


def hold_out(key, source):
    model = rnb_sql.fit(id=key, holdout=0.3, **OPTIONS, **source)
    assert model.card.training.rows + model.validation.rows == len(ROWS)
    assert 200 < model.validation.rows < 340 and model.validation.auc > 0.6
    if key == "id":  # which has the same hash bucket on every engine
        expected = rnb_sql.fit(ROWS, id=key, holdout=0.3, **OPTIONS).validation
        np.testing.assert_allclose(model.validation.brier, expected.brier, rtol=1e-6)


def folds(key, source):
    found, expected = (
        rnb_sql.fit(id=key, folds=2, **OPTIONS, **each).validation
        for each in (source, {"data": ROWS})
    )
    assert found.rows == len(ROWS)
    np.testing.assert_allclose(found.brier, expected.brier, rtol=1e-6 if key == "id" else 0.06)


def score_and_explain(key, source):
    model = model_for(key)
    scores = model.score(keep=[] if key == "id" else ["id"], **source)
    scores = scores.rename(columns=str.lower).sort_values("id")
    oracle.assert_scores_match(model.card, ROWS, scores[model.score(ROWS).columns])
    row = {"row": ROWS[key or "id"][17], "id": key or "id"}
    assert model.explain(**row, **source).evidence == model.explain(ROWS, **row).evidence


def evaluate(key, source):
    def command(**data):
        return model_for(key).evaluate(by="sex", against=incumbent(key), weight="w", **data)

    assert_same_figures(command, source)


def policy(key, source):
    def command(**data):
        return model_for(key).policy(gain=1, loss=2, grades=3, **data).choice

    assert_same_figures(command, source)


def audit(key, source):
    assert_same_figures(lambda **data: model_for(key).audit(group="race", top=0.2, **data), source)


def mitigate(key, source):
    """Only an integer key draws the same rows on every engine."""

    def command(**data):
        remedies = {"spec": {"rules": RULES}, "balance": key == "id", "reweigh": True}
        held_out = {"holdout": 0.3} if key == "id" else {"test_where": "id >= 600"}
        return model_for(key).mitigate(group="race", **remedies, **held_out, **data).mitigation

    assert_same_figures(command, source)


def compare(key, source):
    def command(**data):
        held_out = {"holdout": 0.3} if key == "id" else {"test_where": "id >= 600"}
        methods = ["naive", "logistic"]
        return rnb_sql.compare(id=key, methods=methods, **OPTIONS, **held_out, **data).criteria

    assert_same_figures(command, source)


def drift(key, source):
    def command(**data):
        return model_for(key).drift(period="opened", outcomes=True, **data)

    assert_same_figures(command, source)


def refit(key, source):
    model = model_for(key)
    assert_same_card(model.refit(**source), model)
    assert_same_figures(lambda **data: model.refit(base_rate=0.5, **data).changes, source)


def report(key, source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        model_for(key).report(output=path, group="race", **source)
        assert f"{model_for(key).evaluate(ROWS).auc:.3f}" in path.read_text(encoding="utf-8")


def deploy_and_verify(key, source):
    """Stored scores need a key, so a model without one is given it here."""
    database = {name: value for name, value in source.items() if name != "data"}
    stem = f"every_{key or 'none'}"
    named = {"table": source["data"], "name": stem, "id": key or "ref", **database}
    stored = {"materialize": f"{stem}_latest", "history": f"{stem}_past"}
    for model in (incumbent(key), model_for(key)):
        model.deploy(**named, **stored)
    assert model_for(key).verify(**named) and not incumbent(key).verify(**named)
    expected = model_for(key).score(ROWS).probability.sum()
    earlier = incumbent(key).score(ROWS).probability.sum()
    for name, copies, total in (("latest", 1, expected), ("past", 2, expected + earlier)):
        with open_table(f"{stem}_{name}", **database) as table:
            query = f"SELECT COUNT(*) AS n, SUM(probability) AS total FROM {table.relation}"
            ((rows, found),) = table.engine.rows(query)
        assert rows == copies * len(ROWS)
        np.testing.assert_allclose(found, total)


CHECKS = [
    *(fit, fit_past_the_sample, hold_out, folds, score_and_explain, evaluate, policy, audit),
    *(mitigate, compare, drift, refit, report, deploy_and_verify),
]
