"""Intervals in scores, views and explanations, and the models that have none."""

from pathlib import Path

import duckdb
import numpy as np
import pytest
from msgspec.structs import replace

import rnb_sql
from tests import made_cards
from tests.tables import loans

ENDS = ["probability_low", "probability_high"]
ROWS = loans(1500)
_OLD_MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(ROWS, "bad", id="id", threshold=0.3)


@pytest.fixture
def bank():
    with duckdb.connect() as connection:
        connection.from_df(ROWS).create("loans")
        yield connection


def _with_doubled_variances(model):
    features = tuple(
        replace(each, variances=tuple(2 * variance for variance in each.variances))
        for each in model.card.features
    )
    return rnb_sql.Model(replace(model.card, features=features))


def test_the_interval_only_adds_two_columns(model):
    rows = ROWS.assign(probability_low=7)
    with_interval = model.score(rows, interval=True, keep=["probability_low"])
    assert with_interval.drop(columns=[*ENDS, "input_probability_low"]).equals(model.score(rows))
    assert with_interval.probability.between(*(with_interval[end] for end in ENDS)).all()
    assert _with_doubled_variances(model).version == model.version


def test_a_scale_changes_no_interval(model):
    scaled = rnb_sql.fit(ROWS, "bad", id="id", scale={"range": [300, 850]})
    expected = model.score(ROWS, interval=True)[ENDS]
    np.testing.assert_allclose(scaled.score(ROWS, interval=True)[ENDS], expected, atol=1e-3)


def test_a_segment_has_the_interval_of_its_own_card():
    rows = loans(4000)
    segmented = rnb_sql.fit(rows, "bad", id="id", segment="owner", method="naive")
    scores = segmented.score(rows, interval=True)
    assert scores.segment.nunique() == 2
    for name, its_scores in scores.groupby("segment"):
        alone = rnb_sql.Model(segmented.card.cards[name])
        expected = alone.score(rows.loc[its_scores.index], interval=True, allow_mismatch=True)
        np.testing.assert_allclose(its_scores[ENDS], expected[ENDS], rtol=1e-12)


def test_deploy_verify_and_rollback_keep_the_interval(model, bank):
    options = {"db": bank, "name": "risk", "materialize": "stored"}
    model.deploy("loans", interval=True, registry="registry", history="past", **options)
    assert model.verify("loans", **options)
    assert not _with_doubled_variances(model).verify("loans", **options)

    model.deploy("loans", history="past", **options)
    assert "probability_low" not in bank.table("stored").columns
    assert model.verify("loans", **options)
    rnb_sql.rollback(db=bank, name="risk")
    restored = bank.table("stored").order("id").df()
    np.testing.assert_allclose(restored[ENDS], model.score(ROWS, interval=True)[ENDS])


def test_the_self_check_covers_the_interval(model, bank):
    check = model.to_sql("loans", query="self-check", interval=True)
    assert not bank.execute(check).fetchall()
    assert bank.execute(
        check.replace("1.96e0 * SQRT", "SQRT").replace("1.96 * SQRT", "SQRT")
    ).fetchall()


def test_explain_says_when_the_interval_spans_the_threshold(model):
    scores = model.score(ROWS, interval=True)
    near = (scores.probability - 0.3).abs().idxmin()
    for row, spans in ((near, True), (scores.probability.idxmin(), False)):
        explanation = model.explain(ROWS, row)
        assert explanation.probability_low == pytest.approx(scores.probability_low[row])
        assert explanation.spans_threshold is spans
        assert "95% interval" in str(explanation)
        assert ("spans the threshold" in str(explanation)) is spans


def test_a_refit_measures_the_interval_again(model):
    fewer = loans(500, seed=1)
    refitted = model.refit(fewer, allow_worse=True)
    before, after = (
        each.score(ROWS, interval=True).eval("probability_high - probability_low").mean()
        for each in (model, refitted)
    )
    assert after > 1.2 * before


def _imported(model, folder):
    model.save_card(folder / "card.csv")
    return rnb_sql.import_card(folder / "card.csv")


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        (lambda model, _: rnb_sql.load(min(_OLD_MODELS.rglob("*.json"))), "needs a refit"),
        (_imported, "needs a refit"),
        (lambda model, _: model.refit(ROWS, base_rate=0.1), "intercept was moved"),
        (lambda model, _: model.mitigate(ROWS, "owner", balance=True), "mitigated"),
        (lambda *_: rnb_sql.fit(ROWS, "bad", rejects="late > 2"), "inferred rejects"),
        (lambda model, _: rnb_sql.Model(made_cards.time(model.card)), "time to event"),
    ],
)
def test_a_model_without_a_true_interval_says_why(model, tmp_path, changed, reason):
    with pytest.raises(rnb_sql.RnbError, match=reason):
        changed(model, tmp_path).to_sql("loans", id="id", interval=True)
