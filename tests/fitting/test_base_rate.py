"""A fit on an enriched sample gives the population's probabilities."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import rnb_sql
from rnb_sql import RnbError


def population(rows, seed, intercept=-4.0):
    random = np.random.default_rng(seed)
    debt, late = random.integers(0, 5, rows), random.random(rows) < 0.05
    chance = 1 / (1 + np.exp(-(intercept + 0.7 * (debt - 2) + 2.5 * late)))
    frame = pd.DataFrame({"debt": debt, "late": np.where(late, None, "no"), "chance": chance})
    return frame.assign(bad=(random.random(rows) < chance).astype(int))


def enriched(everyone, share=0.05):
    goods = everyone[everyone.bad == 0]
    return pd.concat([everyone[everyone.bad == 1], goods.iloc[: round(share * len(goods))]])


EVERYONE, NEW = population(100_000, 1), population(30_000, 2)
SAMPLE, RATE = enriched(EVERYONE), float(EVERYONE.bad.mean())
FIT = {"target": "bad", "features": ["debt", "late"], "base_rate": RATE}


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(SAMPLE, **FIT)


def log_odds_error(model):
    """The root mean square, against the true chances."""
    found = model.score(NEW).probability.to_numpy()
    errors = np.log(found / (1 - found)) - np.log(NEW.chance / (1 - NEW.chance))
    return math.sqrt((errors**2).mean())


def test_probabilities_are_the_true_ones(model):
    assert log_odds_error(model) < 0.1
    assert model.score(EVERYONE).probability.mean() == pytest.approx(RATE, rel=0.03)


def test_matching_the_mean_on_the_sample_would_be_wrong():
    plain = rnb_sql.fit(SAMPLE, "bad", features=FIT["features"])
    assert log_odds_error(plain.refit(SAMPLE, base_rate=RATE)) > 0.5


def test_it_is_king_and_zengs_prior_correction(model):
    plain, own = rnb_sql.fit(SAMPLE, "bad", features=FIT["features"]), SAMPLE.bad.mean()
    correction = math.log(RATE / (1 - RATE)) - math.log(own / (1 - own))
    assert model.card.intercept - plain.card.intercept == pytest.approx(correction, abs=0.02)
    for ours, theirs in zip(model.card.features, plain.card.features):
        assert ours.bin_points() == pytest.approx(theirs.bin_points(), abs=1)
        assert ours.std_error == pytest.approx(theirs.std_error, rel=0.02)
    regression = smf.logit("bad ~ C(debt) + late", SAMPLE.fillna("yes")).fit(disp=0)
    expected = regression.predict(NEW.fillna("yes"), which="linear") + correction
    assert np.abs(model.score(NEW).score.to_numpy() / 100 - expected).mean() < 0.06


def test_frequencies_and_weights_give_the_same_model(model):
    counts = SAMPLE.groupby(["debt", "late", "bad"], dropna=False).size().reset_index(name="n")
    expected = model.score(NEW[:200]).probability.to_numpy()
    for other in (
        rnb_sql.fit(counts, **FIT, frequency="n"),
        rnb_sql.fit(SAMPLE.assign(w=1 + 6 * SAMPLE.bad), **FIT, weight="w"),
    ):
        assert other.score(NEW[:200]).probability.to_numpy() == pytest.approx(expected, rel=1e-5)


def test_held_out_figures_are_the_populations(model):
    held_out = rnb_sql.fit(SAMPLE, **FIT, holdout=0.4, pairs=1).validation
    assert held_out.outcome_rate == pytest.approx(RATE, rel=0.1)
    assert held_out.brier == pytest.approx(model.evaluate(NEW).brier, rel=0.12)
    assert "base rate" in " ".join(held_out.remarks)


@pytest.mark.parametrize("rows", [SAMPLE, enriched(NEW), NEW], ids=["own", "alike", "population"])
def test_neither_a_sample_nor_the_population_raises_an_alarm(model, rows, rnb, tmp_path, caplog):
    found = model.evaluate(rows)
    assert found.mean_probability == pytest.approx(found.outcome_rate, rel=0.08)
    assert any("weighted to" in remark for remark in found.remarks) == (rows is not NEW)
    caplog.clear()
    model.score(rows)
    assert not caplog.records
    model.save(tmp_path / "model.json")
    rows.to_parquet(tmp_path / "rows.parquet", index=False)
    rnb("drift", tmp_path / "model.json", tmp_path / "rows.parquet")


def test_a_real_rise_in_the_outcome_rate_is_not_weighted_away(model, rnb, tmp_path):
    worse = population(30_000, 3, intercept=-3.0)
    assert model.evaluate(worse).outcome_rate == pytest.approx(worse.bad.mean())
    model.save(tmp_path / "model.json")
    worse.to_parquet(tmp_path / "rows.parquet")
    rnb("drift", tmp_path / "model.json", tmp_path / "rows.parquet", status=3)


def test_a_policy_chosen_on_the_sample_holds_in_the_population(model):
    decided = model.policy(SAMPLE, approve=0.8)
    approved = (decided.score(NEW).decision == 0).mean()
    assert approved == pytest.approx(decided.choice.chosen.approval_rate, abs=0.02)


@pytest.mark.parametrize("choices", [{}, {"new_bins": True}, {"intercept_only": True}])
def test_a_refit_on_another_enrichment_keeps_it(model, choices):
    newer = model.refit(enriched(EVERYONE, share=0.12), **choices)
    assert log_odds_error(newer) < 0.1
    for change in newer.changes.figures:
        assert change.before == pytest.approx(change.after, rel=0.05)


def test_a_refit_can_move_it_on_the_sample(model):
    moved = model.refit(SAMPLE, base_rate=2 * RATE)
    shift = math.log(2 * (1 - RATE) / (1 - 2 * RATE))
    assert moved.card.intercept - model.card.intercept == pytest.approx(shift, abs=0.02)
    assert moved.refit(SAMPLE).card.intercept == pytest.approx(moved.card.intercept, abs=0.02)


def test_a_mitigation_keeps_it(model):
    rows = SAMPLE.assign(sex=np.arange(len(SAMPLE)) % 2)
    assert log_odds_error(model.mitigate(rows, "sex", reweigh=True, threshold=0.1)) < 0.1


@pytest.mark.parametrize("rate", [0, 1, 5, float("nan")])
def test_it_must_be_a_probability(rate):
    with pytest.raises(RnbError, match="base_rate"):
        rnb_sql.fit(SAMPLE, "bad", base_rate=rate)


def test_a_part_of_the_sample_is_not_passed_off_as_the_population(model, caplog):
    model.evaluate(NEW)
    assert not caplog.records
    part = SAMPLE[SAMPLE.debt > 1]
    assert model.evaluate(part).outcome_rate == pytest.approx(part.bad.mean())
    assert f"outcome rate of {part.bad.mean():.2%}, which is nearer to" in caplog.text
    caplog.clear()
    model.drift(part, outcomes=True)  # which reads the outcome twice
    assert caplog.text.count("which is nearer to") == 1


def test_an_audit_of_the_sample_gives_the_populations_rates(model):
    rows = SAMPLE.assign(sex=np.where(np.arange(len(SAMPLE)) % 7 < SAMPLE.debt, "f", "m"))
    is_selected = model.score(rows).probability.to_numpy() > 0.05
    weights = np.where(rows.bad, RATE / rows.bad.mean(), (1 - RATE) / (1 - rows.bad.mean()))
    found = model.audit(rows, "sex", threshold=0.05).to_frame().set_index("group")
    for sex in "fm":
        own = (rows.sex == sex).to_numpy()
        expected = [np.average(each[own], weights=weights[own]) for each in (is_selected, rows.bad)]
        assert list(found.loc[sex, ["selection_rate", "outcome_rate"]]) == pytest.approx(expected)
