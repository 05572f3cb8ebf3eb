"""Intervals against a known truth and a regression. benchmarks/intervals.py goes further."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import logit

import rnb_sql
from tests.fitting.known_truth import coverage, table
from tests.fitting.test_other_outcomes import population


@pytest.mark.parametrize(
    ("truth", "method"),
    [("smooth", "per-bin"), ("correlated", "relaxed"), ("correlated", "naive"), ("panel", "plain")],
)
def test_intervals_hold_the_truth_about_as_often_as_they_say(truth, method):
    assert 0.9 <= np.mean([coverage(truth, 2000, method, seed) for seed in range(4)]) <= 0.985


def _margins(model, rows):
    scores = model.score(rows, interval=True, allow_mismatch=True)
    return (logit(scores.probability_high) - logit(scores.probability_low)) / 2


def test_margins_are_those_of_a_regression_on_the_levels():
    rows = table("categories", 20_000, seed=0)[["a", "b", "d", "y"]]
    regression = smf.logit("y ~ a + b + d", rows).fit(disp=False)
    errors = regression.get_prediction(rows, which="linear").se
    ratios = _margins(rnb_sql.fit(rows, "y", method="per-bin"), rows) / (1.96 * errors)
    assert 0.85 < ratios.quantile(0.05) < ratios.quantile(0.95) < 1.25


def test_frequencies_are_evidence_and_weights_are_not():
    rows = table("categories", 2000, seed=0)[["b", "d", "y"]].assign(n=9)
    plain, weighted, repeated = (
        _margins(rnb_sql.fit(rows, "y", features=["b", "d"], **options), rows).mean()
        for options in ({}, {"weight": "n"}, {"frequency": "n"})
    )
    assert weighted == pytest.approx(plain)
    assert repeated == pytest.approx(plain / 3, rel=0.2)


def test_an_unseen_value_is_less_sure_than_any_level():
    rows = table("categories", 2000, seed=0)[["b", "d", "y"]]
    model = rnb_sql.fit(rows, "y")
    asked = pd.DataFrame({"b": ["new", *rows.b.unique()], "d": "v2"})
    assert _margins(model, asked).idxmax() == 0


@pytest.mark.parametrize("target", ["poisson", "gamma", "normal"])
def test_the_interval_of_a_count_or_an_amount_holds_its_mean(target):
    held = []
    for seed in range(3):
        rows = population(4000, seed)
        a, b, c = (rows[name].str[1].astype(int) for name in "abc")
        effect = 0.25 * a - 0.15 * b + np.array([0, 0.4, -0.6])[c]
        means = {
            "poisson": 0.03 * rows.years * np.exp(effect),
            "gamma": 800 * np.exp(effect),
            "normal": 1000 * effect,
        }
        kind = {"outcome": "count", "exposure": "years"} if target == "poisson" else {}
        model = rnb_sql.fit(rows, target, features=list("abc"), **kind or {"outcome": "amount"})
        scores = model.score(rows, interval=True)
        held.append(means[target].between(scores.prediction_low, scores.prediction_high).mean())
        half_widths = (scores.prediction_high - scores.prediction_low) / 2
        assert half_widths.mean() < 6 * (scores.prediction - means[target]).abs().mean()
    assert np.mean(held) > 0.88


def test_the_interval_of_an_amount_allows_for_its_off_balance_correction():
    """A few rows hold most of the total, so balancing it moves every prediction by their noise."""
    gamma = sm.families.Gamma(sm.families.links.Log())
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({name: rng.random(2000) < 0.1 for name in "abc"})
        rows["cost"] = rng.gamma(1, 100 * np.exp(2.5 * rows.sum(axis=1)))
        likeliest = smf.glm("cost ~ a + b + c", rows, family=gamma).fit().fittedvalues
        scores = rnb_sql.fit(rows, "cost", outcome="amount").score(rows, interval=True)
        assert likeliest.between(scores.prediction_low, scores.prediction_high).all()
