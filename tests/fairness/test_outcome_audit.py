"""The audit of classes, counts, amounts and times to event."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.proportion import confint_proportions_2indep

from rnb_sql import RnbError
from tests.evaluation.outcome_cases import NEW, PLANS, hazards, model


def terms(case):
    """Each measure's top and bottom, for each row."""
    scores = model(case).score(NEW)
    if case == "classes":
        right = scores.filter(like="probability_").to_numpy()[NEW.id, NEW.plan.map(PLANS.index)]
        chosen = {f"predicted_{plan}": (scores.predicted == plan, 1) for plan in PLANS}
        errors = {"accuracy": (scores.predicted == NEW.plan, 1), "log_loss": (-np.log(right), 1)}
        return chosen | errors
    if case == "time":
        periods, month = np.arange(1, 5), NEW.month.to_numpy()[:, None]
        hazard = hazards(scores) * (periods <= month)
        happened = (periods == month) * NEW.left.to_numpy()[:, None]
        return {
            "prediction": (scores.probability_by_4, 1),
            "observed_to_predicted": (NEW.left, hazard.sum(axis=1)),
            "brier": (((hazard - happened) ** 2).sum(axis=1), NEW.month),
        }
    observed = NEW.claims if case == "count" else NEW.profit
    error = scores.prediction - observed
    ratio = {"observed_to_predicted": (observed, scores.prediction)} if case == "count" else {}
    prediction = {"prediction": (scores.get("rate", scores.prediction), 1)}
    return prediction | ratio | {"mean_error": (error, 1), "mae": (error.abs(), 1)}


@pytest.mark.parametrize("case", ["count", "normal", "classes", "time"])
def test_each_groups_measures_and_gaps(case):
    audit = model(case).audit(NEW, "race", weight="w")
    groups, gaps = (
        audit.to_frame().set_index("measure"),
        audit.to_frame("gaps").set_index("measure"),
    )
    expected = terms(case)
    assert audit.reference == "a" and list(gaps.index) == list(expected)
    for measure, (top, bottom) in expected.items():
        a, b = (NEW.w * top).groupby(NEW.race).sum() / (NEW.w * bottom).groupby(NEW.race).sum()
        assert groups.value[measure].tolist() == pytest.approx([a, b])
        assert gaps.value[measure] == pytest.approx(b - a)
        is_signed = measure == "mean_error" or (case, measure) == ("normal", "prediction")
        assert gaps.ratio[measure] == pytest.approx(np.nan if is_signed else b / a, nan_ok=True)
    if case != "classes":
        a, b = (NEW.w * model(case).score(NEW).score).groupby(NEW.race).sum() / (
            NEW.w.groupby(NEW.race).sum()
        )
        assert audit.score_gaps[0].points == pytest.approx(b - a)


def test_intervals_agree_with_statsmodels():
    rows = NEW.assign(person=NEW.groupby("race").cumcount() // 4 * 2 + (NEW.race == "b"))
    rows["claims"] += rows.person % 3  # so that a person's rows are alike
    gaps = {gap.measure: gap for gap in model("count").audit(rows, "race", id="person").gaps}
    predicted = model("count").score(rows).prediction
    design = sm.add_constant((rows.race == "b").astype(float))
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": rows.person}}
    errors = sm.OLS(predicted - rows.claims, design).fit(**clustered)
    gap = gaps["mean_error"]
    # Ours is a little wider, since it allows for there being few ids.
    assert 1 < (gap.high - gap.low) / (2 * 1.96 * errors.bse.race) < 1.06

    poisson = sm.GLM(rows.claims, design, sm.families.Poisson(), exposure=predicted)
    counts = poisson.fit(cov_type="HC1")
    gaps = {gap.measure: gap for gap in model("count").audit(rows, "race").gaps}
    gap = gaps["observed_to_predicted"]
    expected = np.exp(counts.conf_int().loc["race"]).tolist()
    assert [gap.ratio_low, gap.ratio_high] == pytest.approx(expected, rel=0.005)

    gap = {each.measure: each for each in model("classes").audit(NEW, "race").gaps}["accuracy"]
    right = (model("classes").score(NEW).predicted == NEW.plan).groupby(NEW.race)
    (a, b), (all_a, all_b) = right.sum(), right.size()
    expected = confint_proportions_2indep(b, all_b, a, all_a, method="newcomb")
    assert (gap.low, gap.high) == pytest.approx(expected)


def test_rows_without_an_outcome_count_toward_predictions_only():
    audited = model("time")
    whole = audited.audit(NEW, "race").to_frame()
    partial = audited.audit(NEW.assign(left=NEW.left.where(NEW.id < 50)), "race")
    found = partial.to_frame()
    pd.testing.assert_frame_equal(found[:2], whole[:2])
    known = audited.audit(NEW[:50], "race").to_frame()
    pd.testing.assert_frame_equal(found[2:], known[2:])
    assert found.small[found.rows < 30].tolist() == [True, True] and not found.small[:2].any()
    assert "350 rows have no outcome" in str(partial) and "b *" in str(partial)
    unknown = audited.audit(NEW.drop(columns=["left", "month"]), "race")
    pd.testing.assert_frame_equal(unknown.to_frame(), whole[:2])


def test_there_is_no_decision_to_gate(rnb, tmp_path):
    refused = {"threshold": 0.5, "top": 0.1, "gate": "four_fifths", "band": 0.2, "clean": "priors"}
    for name, value in refused.items():
        with pytest.raises(RnbError, match=f"{name}.* needs a model of a yes or no outcome"):
            model("gamma").audit(NEW, "race", **{name: value})
    model("gamma").save(saved := tmp_path / "model.json")
    NEW.to_csv(data := tmp_path / "new.csv", index=False)
    assert "No gate judges them" in rnb("audit", saved, data, "--group", "race").stdout
    found = rnb.json("audit", saved, data, "--group", "race", "--gate", "none")
    assert found["gaps"][0]["ratio_low"] > 1 and found["evaluation"]["kind"] == "amount"
