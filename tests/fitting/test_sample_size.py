"""How much evidence a table holds, by simulation on weighted, undersampled and panel data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

import rnb_sql
from rnb_sql.fitting import sampler
from tests import designs

METHODS = [{}, {"plain": True}, {"method": "per-bin"}, {"method": "naive"}]
each_design = pytest.mark.parametrize("design", designs.DESIGNS, ids=lambda design: design.__name__)


def fit_all(frame, **options):
    return rnb_sql.fit(
        frame, "y", id="id", features=list(frame.columns.difference(["id", "y", "w"])), **options
    )


@pytest.fixture(scope="module")
def fresh():
    return designs.population(np.random.default_rng(99), 20_000)


def fresh_auc(model, fresh):
    return roc_auc_score(fresh.y, model.score(fresh, allow_mismatch=True).probability)


@each_design
@pytest.mark.parametrize("method", METHODS, ids=["relaxed", "plain", "per-bin", "naive"])
def test_noise_is_significant_about_one_time_in_twenty(design, method):
    noise = []
    for seed in range(20):
        frame, options = design(np.random.default_rng(seed), 6)
        p_values = fit_all(frame, **options, **method).features.set_index("name").p_value
        assert p_values["x"] < 0.05 or method.get("plain")
        noise += list(p_values.drop(designs.REAL))
    assert (
        0.015 <= np.mean(np.array(noise) < 0.05) <= 0.095
    )  # 240 columns: three standard errors are 0.04


@each_design
@pytest.mark.parametrize("method", METHODS[:3], ids=["relaxed", "plain", "per-bin"])
def test_a_weights_interval_covers(design, method):
    """With two levels, a weight's interval is one for the log odds ratio, whose true value the mean
    stands for."""
    estimates = []
    for seed in range(60):
        frame, options = design(np.random.default_rng(seed), 0)
        feature = fit_all(frame.assign(x=frame.x > 0), **options, **method).card.features[1]
        low, high = (level.log_relative_risk for level in feature.levels)
        estimates.append(np.array([feature.weight, feature.std_error]) * (high - low))
    ratios, errors = np.array(estimates).T
    assert (
        np.mean(np.abs(ratios - ratios.mean()) < 1.96 * errors) >= 0.865
    )  # three standard errors below 0.95
    assert errors.mean() < 1.3 * ratios.std()


@pytest.mark.parametrize("design", [designs.weighted, designs.undersampled, designs.repeated])
@pytest.mark.parametrize("method", ["relaxed", "per-bin"])
def test_accuracy_is_that_of_the_rows_counted_once(design, method, fresh):
    frame, options = design(np.random.default_rng(1))
    once = frame.drop_duplicates("id").drop(columns="w", errors="ignore")
    expected = fresh_auc(rnb_sql.fit(once, "y", id="id", method=method), fresh)
    assert (
        fresh_auc(rnb_sql.fit(frame, "y", id="id", method=method, **options), fresh)
        > expected - 0.015
    )


@each_design
def test_selection_takes_no_noise(design):
    frame, options = design(np.random.default_rng(2), 6)
    assert set(rnb_sql.fit(frame, "y", id="id", select=8, **options).features.name) == set(
        designs.REAL
    )


@pytest.mark.parametrize("method", METHODS)
def test_neither_the_scale_nor_the_roundness_of_weights_matters(method):
    frame, _ = designs.undersampled(np.random.default_rng(0))
    whole, tiny, unround = (
        fit_all(frame.assign(w=w), weight="w", **method)
        for w in (frame.w, frame.w * 1e-7, frame.w.replace(20, 20.02))
    )
    np.testing.assert_allclose(tiny.levels.points, whole.levels.points, atol=1e-5)
    np.testing.assert_allclose(unround.levels.points, whole.levels.points, atol=0.5)
    assert tiny.version == whole.version


@pytest.mark.parametrize("max_rows", [sampler.MAX_ROWS, 20_000])
@pytest.mark.parametrize("method", ["relaxed", "per-bin"])
def test_the_mean_probability_is_the_weighted_outcome_rate(max_rows, method, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ROWS", max_rows)
    frame = designs.population(np.random.default_rng(0), 50_000, 1)
    frame["w"] = np.where(frame.y, 1, 7) * np.where(frame.x > 1, 1, 2)
    model = rnb_sql.fit(frame, "y", id="id", weight="w", method=method)
    mean = np.average(model.score(frame).probability, weights=frame.w)
    assert mean == pytest.approx(np.average(frame.y, weights=frame.w), rel=1e-3)
    assert model.card.training.observations == pytest.approx(
        frame.w.sum() ** 2 / (frame.w**2).sum()
    )


def test_a_plain_weighted_fit_is_the_weighted_regression():
    frame, _ = designs.undersampled(np.random.default_rng(0))
    model = rnb_sql.fit(frame, "y", weight="w", features=["grade", "kind_0"], plain=True)
    evidence = model.score(frame).filter(like="points_").to_numpy() / (
        100 * model.features.weight.to_numpy()
    )
    exact = sm.GLM(
        frame.y, sm.add_constant(evidence), sm.families.Binomial(), var_weights=frame.w
    ).fit()
    np.testing.assert_allclose([model.intercept, *model.features.weight], exact.params, atol=1e-5)


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize("method", ["relaxed", "per-bin"])
def test_identical_rows_of_one_id_count_once(key, method):
    frame = designs.population(np.random.default_rng(0), 1500)
    once = rnb_sql.fit(frame, "y", id="id", method=method)
    six_times = rnb_sql.fit(frame.loc[frame.index.repeat(6)], "y", id=key, method=method)
    np.testing.assert_allclose(
        six_times.score(frame).probability, once.score(frame).probability, atol=0.005
    )
    assert six_times.card.training.id_observations == 1500
    lows = [
        once.evaluate(frame).auc_low,
        six_times.evaluate(frame.loc[frame.index.repeat(6)]).auc_low,
    ]
    assert lows[0] == pytest.approx(lows[1], abs=0.003)
    assert {feature.id_correlation for feature in six_times.card.features} == {1}


@pytest.mark.parametrize("rows_per_id", [6, 600])
def test_rows_that_vary_within_an_id_still_count(rows_per_id):
    frame = designs.population(np.random.default_rng(0), 6000)
    apart, together = fit_all(frame), fit_all(frame.assign(id=frame.id // rows_per_id))
    real = together.features.name.isin(designs.REAL)
    assert (together.features.std_error / apart.features.std_error)[real].max() < 1.35
    assert together.features.p_value[real].max() < 1e-4
    assert (
        max(feature.id_correlation for feature in together.card.features if len(feature.levels) > 1)
        < 0.03
    )


def test_rows_without_an_id_are_independent():
    frame = designs.population(np.random.default_rng(0), 2000)
    assert fit_all(frame.assign(id=frame.id.mask(frame.id > 500))).version == fit_all(frame).version


@pytest.mark.parametrize("visits", [5, 60])
def test_a_large_panel_is_judged_by_all_of_its_rows(visits, monkeypatch):
    """The sample holds only some rows of each id when the ids are large."""
    monkeypatch.setattr(sampler, "MAX_ROWS", 20_000)
    frame = designs.population(np.random.default_rng(0), 120_000 // visits, 1)
    once, panel = fit_all(frame), fit_all(frame.loc[frame.index.repeat(visits)])
    real = once.features.name.isin(designs.REAL)
    np.testing.assert_allclose(
        panel.features.std_error[real], once.features.std_error[real], rtol=0.15
    )
    assert panel.card.training.id_observations == len(frame)


def test_the_card_says_how_the_rows_were_counted():
    frame, options = designs.undersampled(np.random.default_rng(0))
    card = str(rnb_sql.fit(frame, "y", id="id", **options))
    assert "Weighted by w" in card and "Sum of w" in card and " Rows " not in card


@pytest.mark.parametrize("bad", [0.5, -1, np.nan])
def test_a_frequency_must_be_a_count(bad):
    with pytest.raises(rnb_sql.RnbError, match="not a whole number"):
        rnb_sql.fit(
            pd.DataFrame({"x": list("abab"), "y": [0, 0, 1, 1], "n": [9, 9, 9, bad]}),
            "y",
            frequency="n",
        )


def rare_claims(rows, seed, thinning=1):
    """3% have a claim. Only one in `thinning` of the others is kept, with that weight."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x")
    rate = np.exp(-3.8 + 0.4 * frame.sum(axis=1))
    claims = rng.poisson(rate)
    costs = np.where(claims > 0, rng.gamma(2 * np.maximum(claims, 1), 0.5), 0)
    frame = frame.assign(rate=rate, count=claims, amount=costs, w=np.where(claims, 1, thinning))
    return frame[(claims > 0) | (frame.index % thinning == 0)]


@pytest.mark.parametrize("outcome", ["count", "amount"])
def test_thinning_the_zeros_does_not_flatten_the_predictions(outcome):
    features = [f"x{number}" for number in range(4)]
    rows, new = rare_claims(40_000, 0, thinning=40), rare_claims(5_000, 1)
    model = rnb_sql.fit(rows, outcome, outcome=outcome, weight="w", features=features)
    predicted = model.score(new, allow_mismatch=True).prediction
    calibration_slope, _ = np.polyfit(np.log(predicted), np.log(new.rate), 1)
    assert 0.75 < calibration_slope < 1.15
    assert predicted.mean() == pytest.approx(new.rate.mean(), rel=0.15)
