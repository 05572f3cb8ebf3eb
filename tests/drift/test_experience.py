"""Drift of classes, counts, amounts and times to event, against their scores and known truths."""

import numpy as np
import pytest

import rnb_sql
from tests.drift.outcome_kinds import OPTIONS, TRAINING, model_of, policies, shuffled
from tests.fitting.test_other_outcomes import FEATURES

NEW = policies(18_000, seed=1)


def raised(rows, target):
    """With an outcome that is much larger or likelier than the model predicts."""
    if target in ("claims", "cost"):
        return policies(len(rows), seed=2, level=1.7)
    rows, some = rows.copy(), np.arange(len(rows)) % 5 == 0
    if target == "kind":
        rows.loc[some, "kind"] = "z"
    elif target == "event":
        rows.loc[some, ["event", "year"]] = [True, 1]
    else:
        rows[target] += 500
    return rows


@pytest.mark.parametrize("target", OPTIONS)
def test_stable_periods_pass_and_real_shifts_alarm(target):
    model = model_of(target)
    # From periods of a few rows to one of thousands
    periods = np.floor(np.log(np.arange(len(NEW)) + 100) * 12)
    assert model.drift(NEW.assign(p=periods), period="p").status != "alarm"
    higher, noise = (model.drift(change(NEW, target)) for change in (raised, shuffled))
    assert higher.outcomes.calibration == "alarm" and "predictions are far off" in repr(higher)
    assert (noise.outcomes.ranking, noise.outcomes.calibration) == ("alarm", "stable")
    assert not higher.passed and "of the predicted lift" in repr(noise)


def test_the_figures_are_those_of_the_weighted_scores():
    model = rnb_sql.fit(TRAINING, "claims", features=FEATURES, weight="w", **OPTIONS["claims"])
    rows = NEW[:3000].assign(half=np.arange(3000) % 2)
    found = model.drift(rows, period="half").to_frame("outcomes").set_index("period").loc["1"]
    rows = rows[rows["half"] == 1]
    scores, weights = model.score(rows), rows["w"].to_numpy()
    observed, predicted = weights * rows["claims"].to_numpy(), weights * scores["prediction"]
    exposure = weights * rows["years"].to_numpy()
    score = scores["score"] - np.average(scores["score"], weights=exposure)
    lift = np.average(score, weights=observed) / np.average(score, weights=predicted)
    names = ["exposure", "observed_total", "predicted_total", "lift_achieved"]
    assert found[names].tolist() == pytest.approx(
        [exposure.sum(), observed.sum(), predicted.sum(), lift]
    )


def test_one_huge_claim_is_no_alarm():
    rows = NEW[:2000].copy()
    rows.loc[0, "cost"] = 10 * rows["cost"].sum()
    assert model_of("cost").drift(rows).passed


@pytest.mark.parametrize("rounded", [np.floor, np.ceil])
def test_young_cohorts_do_not_alarm_however_their_last_period_is_counted(rounded):
    rng = np.random.default_rng(0)
    age = rng.choice([0.2, 0.9, 1.1, 1.9], len(NEW))
    is_known = NEW["event"] & (NEW["year"] - rng.random(len(NEW)) <= age)
    year = np.where(is_known, NEW["year"], rounded(np.minimum(age, NEW["year"])))
    found = model_of("event").drift(NEW.assign(event=is_known, year=year, age=age), period="age")
    assert set(found.to_frame("outcomes")["calibration"]) == {"stable"}


def test_claims_that_are_still_to_be_reported_are_too_early():
    quarter = np.arange(len(NEW)) % 4
    claims = np.random.default_rng(0).binomial(NEW["claims"], np.array([1, 1, 1, 0.4])[quarter])
    found = model_of("claims").drift(NEW.assign(claims=claims, q=quarter), period="q")
    assert found.passed and found.periods[-1].outcomes.calibration == "too early"


def test_classes_are_watched_by_the_mix_of_predictions():
    model, rows = model_of("kind"), NEW[NEW["b"] > "v1"].query("a < 'v2'")
    found = model.drift(rows, outcomes=False)
    before, now = (
        model.score(each)["predicted"].value_counts(normalize=True) for each in (TRAINING, rows)
    )
    assert {each.level: (each.expected, each.actual) for each in found.score.levels} == {
        name: pytest.approx((before[name], now[name])) for name in before.index
    }
    assert sorted(each.feature for each in found.features) == FEATURES
    assert "the predicted class (" in repr(found) and "shift" not in repr(found)
