"""With outcomes, drift alarms when a model is surely much worse than it was."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rnb_sql
from tests.tables import loans, rare_events


@pytest.fixture(scope="module")
def year():
    return loans(12_000, seed=1).assign(month=lambda rows: rows.id % 12 + 1)


def chance(rows):
    return np.random.default_rng(0).random(len(rows))


def verdicts(found):
    return found.outcomes.ranking, found.outcomes.calibration


def test_a_sound_model_is_expected_to_do_about_as_it_does(loan_model, year):
    found = loan_model.drift(year, period="month")
    assert found.status == "stable"
    auc = roc_auc_score(year.bad, loan_model.score(year).probability)
    assert found.outcomes.expected_auc == pytest.approx(auc, abs=0.025)


def test_a_dead_model_alarms_in_text_json_and_the_report(rnb, loan_model, year, tmp_path):
    loan_model.save(model := tmp_path / "model.json")
    (dead := year.assign(bad=1 - year.bad)).to_csv(data := tmp_path / "dead.csv", index=False)
    text = rnb("drift", model, data, status=3).stdout
    assert "Alarm: the model ranks much worse" in text and "The probabilities are far off" in text
    found = rnb.json("drift", model, data, status=3)
    assert (found["status"], found["outcomes"]["ranking"], found["outcomes"]["calibration"]) == (
        "alarm",
    ) * 3
    assert "Stable" in rnb("drift", model, data, "--no-outcomes").stdout
    loan_model.report(dead).save(page := tmp_path / "report.html")
    assert "ranks much worse" in page.read_text()


def test_ranking_and_calibration_are_judged_apart(loan_model, year):
    shuffled = year.assign(bad=year.bad.sample(frac=1, random_state=0).to_numpy())
    assert verdicts(loan_model.drift(shuffled)) == ("alarm", "stable")
    assert verdicts(loan_model.drift(loans(4000, seed=2, intercept=0.3))) == ("stable", "alarm")
    assert verdicts(loan_model.drift(loans(4000, seed=2, intercept=-2.7))) == ("stable", "alarm")
    assert verdicts(loan_model.drift(loans(20_000, seed=2, intercept=-0.9))) == ("stable", "stable")


def test_one_bad_period_is_named(loan_model, year):
    found = loan_model.drift(
        year.assign(bad=year.bad.mask(year.month == 7, 1 - year.bad)), period="month"
    )
    assert [each.period for each in found.periods if each.status == "alarm"] == ["7"]
    assert "than in training in 7:" in repr(found)


@pytest.mark.parametrize(
    "arrived",
    [
        lambda rows: rows.bad.where((rows.bad == 1) | (rows.month < 7)),  # bad outcomes come first
        lambda rows: rows.bad.where((rows.bad == 0) | (rows.month < 7)),
        lambda rows: rows.bad.where((rows.bad == 1) | (chance(rows) < 0.1)),
        lambda rows: rows.bad * (rows.month < 9),  # 0 until a loan goes bad
        lambda rows: rows.bad * ((rows.month < 10) | (chance(rows) < 0.2)),
        lambda rows: rows.bad * (chance(rows) < 1 - rows.month / 12),
        lambda rows: rows.bad * 0,
    ],
)
def test_outcomes_that_are_not_in_yet_raise_no_alarm(loan_model, year, arrived):
    assert loan_model.drift(year.assign(bad=arrived), period="month").passed


def test_a_lasting_fall_in_the_rate_is_not_taken_for_late_outcomes(loan_model, year):
    found = loan_model.drift(
        year.assign(bad=loans(12_000, seed=1, intercept=-3).bad), period="month"
    )
    assert (found.outcomes.calibration, found.periods[-1].outcomes.calibration) == (
        "alarm",
        "too early",
    )


def test_small_periods_raise_no_alarm_by_chance(loan_model, year):
    found = loan_model.drift(year.assign(batch=year.id // 25), period="batch")
    assert all(each.outcomes.passed for each in found.periods)


def test_a_model_that_was_never_calibrated_is_held_to_what_it_did():
    def echoed(rows, seed):
        """Eight columns tell of one weak signal, and naive Bayes counts it eight times."""
        rng = np.random.default_rng(seed)
        signal = rng.normal(size=rows)
        columns = {f"x{k}": signal + 0.3 * rng.normal(size=rows) for k in range(8)}
        return pd.DataFrame(
            {**columns, "bad": rng.random(rows) < 1 / (1 + np.exp(3 - 0.5 * signal))}
        )

    model, fresh = rnb_sql.fit(echoed(20_000, 0), "bad", method="naive"), echoed(40_000, 1)
    found = model.drift(fresh)
    assert found.passed and found.outcomes.mean_probability > 2 * found.outcomes.outcome_rate
    assert model.drift(fresh.assign(bad=fresh.bad.to_numpy()[::-1])).outcomes.ranking == "alarm"


def test_an_overfitted_model_is_not_held_to_its_training_figures():
    def noisy(rows, seed):
        noise = np.random.default_rng(seed).integers(0, 5, (rows, 25)).astype(str)
        return loans(rows, seed)[["owner", "bad"]].join(
            pd.DataFrame(noise).add_prefix("noise_").radd("n")
        )

    assert (
        rnb_sql.fit(noisy(400, 0), "bad", plain=True).drift(noisy(20_000, 1)).outcomes.ranking
        == "stable"
    )


@pytest.mark.parametrize("method", ["relaxed", "per-bin"])
@pytest.mark.parametrize("segment", [None, "owner"])
def test_weights_and_a_base_rate_do_not_lower_what_is_expected(year, method, segment):
    rows = loans(6_000, seed=2)
    rows["w"] = np.random.default_rng(0).lognormal(0, 0.5, len(rows))
    options = dict(id="id", weight="w", base_rate=0.02, method=method, segment=segment)
    model = rnb_sql.fit(rows, "bad", **options)
    auc = roc_auc_score(year.bad, model.score(year).probability)
    assert model.drift(year).outcomes.expected_auc == pytest.approx(auc, abs=0.04)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "bad"},
        {"target": "bad", "outcome": "count"},
        {"target": "bad", "outcome": "time", "time": "years"},
        {"target": "fate", "outcome": "classes"},
    ],
    ids=["binary", "count", "time", "classes"],
)
def test_a_lost_ranking_alarms_though_the_negatives_were_thinned(options):
    features = [f"x{number}" for number in range(6)]
    rows = rare_events(40_000, 0, thinning=10)
    model = rnb_sql.fit(rows, weight="w", features=features, **options)
    if "time" not in options:  # so many plain rows would give a log odds ratio the same variance
        rate, training = np.average(rows.bad, weights=rows.w), model.card.training
        plain_rows = 1 / (rate * (1 - rate) * (1 / rows.bad.value_counts()).sum())
        size = training.observations * training.sampling_efficiency
        assert size == pytest.approx(plain_rows, rel=0.05)
    for thinning in (1, 10):
        sound = rare_events(60_000, 1, thinning)
        dead = sound.assign(**sound[features].sample(frac=1, random_state=0).set_axis(sound.index))
        outcomes = model.drift(sound).outcomes
        assert outcomes.ranking == "stable"
        assert model.drift(dead).outcomes.ranking == "alarm"
        if "outcome" not in options:
            auc = roc_auc_score(sound.bad, model.score(sound).probability)
            assert outcomes.expected_auc == pytest.approx(auc, abs=0.04)


def test_a_refit_on_thinned_rows_that_rank_backwards_is_refused():
    rows, features = rare_events(15_000, 0, 40), [f"x{number}" for number in range(6)]
    model = rnb_sql.fit(rows, "bad", weight="w", features=features)
    reversed_rows = rows.assign(**-rows[features])
    with pytest.raises(rnb_sql.RnbError, match="ranks these rows backwards"):
        model.refit(reversed_rows)
