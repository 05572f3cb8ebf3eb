"""Exploring classes, counts, amounts and times, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_tweedie_score, log_loss

import rnb_sql
from tests.tables import rare_events

OPTIONS = {"features": ["age", "zone", "turned", "noise"], "weight": "w", "period": "year"}


@pytest.fixture(scope="module")
def policies():
    """The effect of `turned` is upside down in the last year."""
    rng, size = np.random.default_rng(0), 4000
    rows = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, size),
            "zone": rng.choice(list("abcd"), size),
            "turned": rng.choice(["x", "y"], size),
            "noise": rng.normal(size=size),
            "year": rng.choice(["2021", "2022", "2023"], size),
            "years": rng.uniform(0.2, 1, size),
            "w": rng.choice([1.0, 2.5], size),
        }
    )
    turn = ((rows.turned == "x") ^ (rows.year == "2023")) - 0.5
    effect = (rows.age - 50) / 25 + 0.5 * (rows.zone == "a") + turn
    waited = rng.geometric(1 / (1 + np.exp(1.5 - effect)))
    claims = rng.poisson(rows.years * np.exp(effect))
    return rows.assign(
        claims=claims,
        cost=rng.gamma(claims, 500),
        size=rng.gamma(2, np.exp(effect)),
        profit=1000 * (effect + rng.normal(size=size)),
        tier=np.array(["low", "mid", "top"])[np.digitize(effect + rng.logistic(size=size), [0, 1])],
        lapsed=waited <= 3,
        seen=np.minimum(waited, 3),
    )


def assert_finds_the_truth(found):
    assert found.columns[0].name == "age" and not found["zone"].may_be_chance
    noise = found["noise"]
    assert (len(noise.bins) == 1 or noise.may_be_chance) and noise.deviance_explained < 0.002
    assert found["turned"].stability.order == "reversed"
    assert found["zone"].stability.order == "kept"
    assert "Explained" in str(found) and "IV" not in str(found)


@pytest.mark.parametrize(
    ("target", "options", "power"),
    [
        ("claims", {"outcome": "count", "exposure": "years"}, 1),
        ("cost", {"outcome": "amount", "exposure": "years"}, 1.5),
        ("size", {"outcome": "amount"}, 2),
        ("profit", {"outcome": "amount"}, 0),
    ],
)
def test_counts_and_amounts(policies, target, options, power):
    found = rnb_sql.explore(policies, target, **options, **OPTIONS)
    assert_finds_the_truth(found)
    years = policies.years if "exposure" in options else 1
    sums = pd.DataFrame({"total": policies[target] * policies.w, "exposure": years * policies.w})
    by_zone = sums.groupby(policies.zone).sum()
    means = by_zone.total / by_zone.exposure
    assert {each.label: each.mean for each in found["zone"].bins} == pytest.approx(means.to_dict())
    expected = d2_tweedie_score(
        policies[target] / years, policies.zone.map(means), sample_weight=sums.exposure, power=power
    )
    assert found["zone"].unshrunk_deviance_explained == pytest.approx(expected)


def explained(y, predicted, overall, weights):
    losses = [log_loss(y, each, sample_weight=weights) for each in (predicted, [overall] * len(y))]
    return 1 - losses[0] / losses[1]


def test_classes(policies):
    found = rnb_sql.explore(policies, "tier", outcome="classes", **OPTIONS)
    assert_finds_the_truth(found)
    table = policies.pivot_table("w", "zone", "tier", aggfunc="sum")
    shares, overall = table.div(table.sum(axis=1), axis=0), table.sum() / policies.w.sum()
    bins = found.to_frame("bins").query("name == 'zone'")
    np.testing.assert_allclose(bins[["share_low", "share_mid", "share_top"]], shares)
    expected = explained(policies.tier, shares.loc[policies.zone], overall.to_numpy(), policies.w)
    assert found["zone"].unshrunk_deviance_explained == pytest.approx(expected)


def test_time_to_event(policies):
    options = {"outcome": "time", "time": "seen", "protected": ["zone"]}
    features = {"features": ["age", "turned", "noise"]}
    found = rnb_sql.explore(policies, "lapsed", **options, **OPTIONS | features)
    assert_finds_the_truth(found)
    at_risk = policies.loc[policies.index.repeat(policies.seen)]
    event = at_risk.lapsed & ~at_risk.index.duplicated(keep="last")
    hazards = (event * at_risk.w).groupby(at_risk.zone).sum() / at_risk.groupby("zone").w.sum()
    assert [each.mean for each in found["zone"].bins] == pytest.approx(hazards.tolist())
    overall = np.average(event, weights=at_risk.w)
    expected = explained(event, at_risk.zone.map(hazards), overall, at_risk.w)
    assert found["zone"].unshrunk_deviance_explained == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "bad", "outcome": "time", "time": "years"},
        {"target": "fate", "outcome": "classes"},
    ],
    ids=["time", "classes"],
)
def test_thinning_the_common_outcome_does_not_hide_what_columns_explain(options):
    features = [f"x{number}" for number in range(6)]

    def explained(thinning):
        rows = rare_events(40_000, 0, thinning)
        columns = rnb_sql.explore(rows, weight="w", features=features, **options).columns
        return sum(each.deviance_explained for each in columns if each.name in features)

    assert 0.4 < explained(10) / explained(1) < 1.2
