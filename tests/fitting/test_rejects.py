"""Reject inference equals a plain implementation, and its made-up outcomes are no evidence."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import rnb_sql
from examples.reject_inference import FEATURES, REJECTS, applicants, with_outcomes_hidden
from rnb_sql import RnbError

KNOWN = applicants(5_000, "private", seed=1)
ROWS = with_outcomes_hidden(KNOWN)
COARSE = ROWS.assign(**{name: ROWS[name].round().clip(-1, 1) for name in FEATURES[:3]})
FIT = {"target": "bad", "features": FEATURES, "rejects": REJECTS}


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(ROWS, **FIT, reject_odds=3)


def probabilities(model, rows=ROWS):
    return model.score(rows).probability.to_numpy()


def regression(rows):
    """Logistic regression on weights of evidence, as a function from rows to probabilities."""
    risks = {}
    for name in FEATURES:
        sums = rows.groupby([name, "bad"]).w.sum().unstack()
        risks[name] = np.log(sums[1] / sums[1].sum() / (sums[0] / sums[0].sum()))

    def design(frame):
        return sm.add_constant(pd.DataFrame({name: frame[name].map(risks[name]) for name in risks}))

    fitted = sm.GLM(rows.bad, design(rows), sm.families.Binomial(), var_weights=rows.w).fit()
    return lambda frame: fitted.predict(design(frame)).to_numpy()


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("infer", ["fuzzy", "parcel"])
def test_it_equals_pandas_and_statsmodels(infer, weight):
    rows = COARSE.assign(w=1.0 + (COARSE.index % 3 if weight else 0))
    accepted, rejects = rows[rows.status == "accepted"], rows[rows.status == "declined"]
    choices = {"features": FEATURES, "plain": True, "weight": weight}
    first = regression(accepted)
    rate = first(rejects)
    if infer == "parcel":
        cuts = np.array(rnb_sql.fit(accepted, "bad", **choices).card.training.scores.cuts)
        cuts = 1 / (1 + np.exp(-cuts / 100))
        sums = accepted.assign(bads=accepted.bad * accepted.w)[["bads", "w"]]
        sums = sums.groupby(np.digitize(first(accepted), cuts)).sum()
        rate = (sums.bads / sums.w)[np.digitize(rate, cuts)].to_numpy()
    rate = 2 * rate / (2 * rate + 1 - rate)
    halves = [rejects.assign(bad=y, w=rejects.w * part) for y, part in enumerate((1 - rate, rate))]
    both = pd.concat([accepted, *halves], ignore_index=True)

    found = rnb_sql.fit(rows, "bad", rejects=REJECTS, infer=infer, reject_odds=2, **choices)
    assert probabilities(found, rows) == pytest.approx(regression(both)(rows), rel=1e-5)
    inferred_rate = np.average(rate, weights=rejects.w)
    assert found.card.training.history.inference.inferred_rate == pytest.approx(inferred_rate, 1e-4)


@pytest.mark.parametrize("junk", [0, "declined"])
def test_what_rejects_hold_in_the_target_is_ignored(model, junk, caplog):
    rows = KNOWN.assign(bad=KNOWN.bad.astype(str).where(KNOWN.status == "accepted", str(junk)))
    assert rnb_sql.fit(rows[::-1], **FIT, reject_odds=3).version == model.version
    assert "1,500 rows are rejects. Whatever they hold in bad is ignored." in caplog.text


def test_the_evidence_is_that_of_the_accepted_rows(model):
    observed = rnb_sql.fit(ROWS, "bad", features=FEATURES).card
    assert model.card.training.observations == observed.training.observations == 3_500
    assert model.card.training.rows == 5_000
    for ours, theirs in zip(model.card.features, observed.features):
        assert ours.p_value == theirs.p_value


def test_noise_that_the_old_policy_used_is_significant_one_time_in_twenty():
    p_values, noise = [], [f"noise_{place}" for place in range(40)]
    for seed in range(5):
        random = np.random.default_rng(seed)
        rows = applicants(6_000, "known", seed)
        rows[noise] = random.integers(0, 3, (len(rows), len(noise)))
        judged = rows[noise[:10]].sum(axis=1) + random.normal(size=len(rows))
        rows["status"] = np.where(judged > 10, "declined", "accepted")
        found = rnb_sql.fit(rows, "bad", features=["debt", *noise], rejects=REJECTS, reject_odds=4)
        p_values += [each.p_value for each in found.card.features[1:]]
    assert 0.015 < np.mean(np.array(p_values) < 0.05) < 0.09


@pytest.mark.parametrize(("policy", "right", "wrong"), [("known", 1, 4), ("private", 4, 1)])
def test_only_the_right_multiplier_recovers_the_hidden_rate(policy, right, wrong):
    known = applicants(20_000, policy, seed=3)
    declined, errors = known[known.status == "declined"], {}
    for odds in (right, wrong):
        found = rnb_sql.fit(with_outcomes_hidden(known), **FIT, reject_odds=odds)
        errors[odds] = abs(
            found.card.training.history.inference.inferred_rate - declined.bad.mean()
        )
    assert errors[right] < 0.06
    assert errors[wrong] > 0.15


@pytest.mark.parametrize("infer", ["fuzzy", "parcel"])
def test_frequencies_equal_their_rows(infer):
    counts = COARSE.groupby(list(COARSE), dropna=False).size().reset_index(name="n")
    choices = {**FIT, "infer": infer, "reject_odds": 2}
    found, expected = rnb_sql.fit(counts, **choices, frequency="n"), rnb_sql.fit(COARSE, **choices)
    assert probabilities(found, COARSE) == pytest.approx(probabilities(expected, COARSE), rel=1e-5)
    assert found.card.training.rows == 5_000


@pytest.mark.parametrize(
    ("plan", "measured", "inferred"),
    [
        ({"holdout": 0.3}, 1_050, 1_050),
        ({"folds": 2}, 3_500, 1_500),
        (
            {"test_where": "id >= 4000"},
            ROWS[4_000:].bad.count(),
            ROWS[:4_000].bad.isna().sum(),
        ),
    ],
)
def test_only_observed_outcomes_are_held_out(plan, measured, inferred):
    found = rnb_sql.fit(KNOWN.assign(id=KNOWN.index), **FIT, id="id", **plan)
    assert found.validation.rows == pytest.approx(measured, rel=0.08)
    assert found.validation.outcome_rate == pytest.approx(ROWS.bad.mean(), abs=0.02)
    assert found.card.training.history.inference.rows == inferred


def test_pairs_and_repeated_ids_are_kept():
    random = np.random.default_rng(0)
    first, second = random.integers(0, 2, (2, 4_000))
    rows = pd.DataFrame({"first": first, "second": second, "id": np.arange(4_000) // 2})
    rows["bad"] = (random.random(4_000) < 0.1 + 0.5 * (first != second)).astype(int)
    found = rnb_sql.fit(rows, "bad", id="id", pairs=1, rejects="id % 3 = 0")
    assert probabilities(found, rows) == pytest.approx(0.1 + 0.5 * (first != second), abs=0.05)
    assert found.card.training.id_observations == pytest.approx(1_333, abs=1)


def test_a_reject_is_one_person_when_rare_values_are_held_back():
    rows = ROWS.copy()
    rows.loc[rows.index[rows.status == "declined"][:3], "home"] = "lighthouse"
    found = rnb_sql.fit(rows, "bad", rejects=REJECTS)
    assert "home" in found.card.binnings()
    assert "lighthouse" not in json.dumps(found.to_dict())


def test_a_column_that_only_accepted_rows_have_is_named(caplog):
    rnb_sql.fit(ROWS.assign(debt=ROWS.debt.where(ROWS.status == "accepted")), **FIT)
    assert "debt is missing for 100% of the rejects" in caplog.text


def test_a_refit_needs_the_condition_again_and_keeps_the_method(model):
    with pytest.raises(RnbError, match="give that condition again"):
        model.refit(ROWS)
    again = model.refit(ROWS, rejects=REJECTS)
    assert probabilities(again) == pytest.approx(probabilities(model), rel=0.02)
    assert again.card.training.history.inference.odds == 3
    # The earlier model has seen the held-out rows, so it may well beat the new one on them.
    held_out = model.refit(ROWS, rejects=REJECTS, holdout=0.3, allow_worse=True)
    assert held_out.card.training.history.inference.rows == 1_050
    with pytest.raises(RnbError, match="undo the multiplier"):
        model.refit(ROWS, rejects=REJECTS, intercept_only=True)
    moved = model.refit(ROWS, base_rate=0.3).refit(ROWS, rejects=REJECTS)
    assert probabilities(moved).mean() == pytest.approx(0.3)


def test_the_model_file_holds_the_condition_only_for_the_reader(rnb, tmp_path):
    ROWS.to_csv(data := tmp_path / "applicants.csv", index=False)
    path = tmp_path / "model.json"
    rnb("fit", data, "--target", "bad", "--rejects", REJECTS, "--infer", "parcel", "-o", path)
    card = rnb_sql.load(path).card
    assert (card.spec.rejects, card.spec.infer) == (None, "parcel")
    assert f"parcelling for 1,500 rejects, where {REJECTS}" in card.training.steps[0]
    with pytest.raises(RnbError, match="needs rejects"):
        rnb_sql.fit(ROWS, spec=card.spec)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"rejects": " "}, "is empty"),
        ({"rejects": "status = 'withdrawn'"}, "No row"),
        ({"rejects": "debt < 100"}, "Every row"),
        ({"rejects": "state = 1"}, "not a valid condition"),
        ({"rejects": "1 = 1) OR (1 = 1"}, "balanced"),
        ({"rejects": REJECTS, "base_rate": 0.1}, "share of all applicants"),
        ({"rejects": REJECTS, "reject_odds": 0}, "reject_odds"),
        ({"infer": "parcel"}, "needs rejects"),
    ],
)
def test_bad_choices_are_refused(choices, message):
    with pytest.raises(RnbError, match=message):
        rnb_sql.fit(ROWS, "bad", **choices)


def test_what_would_lose_the_inference_is_refused(model):
    with pytest.raises(RnbError, match="cannot be mitigated"):
        model.mitigate(ROWS, "home", threshold=0.2)
    with pytest.raises(RnbError, match="observed outcomes only"):
        rnb_sql.compare(ROWS, spec=FIT)


def test_a_shaped_card_keeps_its_shape():
    rows = ROWS.assign(years=ROWS.years.where(ROWS.index % 10 > 0))
    shape = {"scale": {"range": [300, 850]}, "missing": "riskiest", "pairs": [["debt", "home"]]}
    found = rnb_sql.fit(rows, **FIT, **shape)
    points = {each.name: each.bin_points() for each in found.card.features}
    assert "debt x home" in points
    best = found.card.initial_score + sum(map(max, points.values()))
    assert best == pytest.approx(850)
    years = found.card.binnings()["years"]
    assert points["years"][years.missing_bin] == min(points["years"])


def _with_postcodes(rows, seed):
    """Risk has a weak effect of 100 postcodes, and a weak product of two numbers."""
    random = np.random.default_rng(seed)
    postcode, (debt, age) = random.integers(100, size=rows), random.normal(size=(2, rows))
    log_odds = debt + age / 2 + 0.3 * debt * age + 0.4 * np.sin(postcode) - 1.5
    frame = pd.DataFrame({"debt": debt, "age": age, "postcode": [f"P{n}" for n in postcode]})
    bad = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    is_declined = debt + random.normal(size=rows) > 0
    return frame.assign(bad=bad.astype(int), status=np.where(is_declined, "declined", "accepted"))


@pytest.mark.parametrize(
    ("choices", "names"),
    [
        ({"pairs": [["debt", "age"]]}, ["postcode", "debt x age"]),
        ({"method": "per-bin"}, ["postcode"]),
    ],
)
def test_inferred_outcomes_do_not_dilute_a_postcode_or_a_pair(choices, names):
    rows = _with_postcodes(12_000, seed=1)
    choices = {"features": ["debt", "age", "postcode"], **choices}
    accepted = rnb_sql.fit(rows[rows.status == "accepted"], "bad", **choices)
    everyone = rnb_sql.fit(rows, "bad", rejects=REJECTS, **choices)
    before, after = ({each.name: each for each in m.card.features} for m in (accepted, everyone))
    for name in names:
        assert np.ptp(before[name].bin_points()) > 20
        assert after[name].bin_points() == pytest.approx(before[name].bin_points(), abs=0.01)
        assert after[name].rows == pytest.approx(len(rows))
    training = everyone.card.training
    assert probabilities(everyone, rows).sum() == pytest.approx(training.positives)
    expected = sum(level.expected_rate * level.rows for level in after["postcode"].levels)
    assert expected == pytest.approx(training.positives, rel=0.02)
