"""The figures of classes, counts, amounts and times, against scikit-learn and brute force."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics

import rnb_sql
from rnb_sql import RnbError
from tests.evaluation.outcome_cases import NEW, OPTIONS, PLANS, TRAINING, cumulative, hazards, model
from tests.people import FEATURES, figures_in

POWERS = {"count": 1, "gamma": 2, "tweedie": 1.5, "normal": 0}


def parts(case):
    """Each set of figures with its rows and their scores."""
    evaluation = model(case).evaluate(NEW, by="sex", weight="w")
    scores = model(case).score(NEW)
    assert [group.group for group in evaluation.groups] == ["f", "m"]
    yield evaluation, NEW, scores
    for group in evaluation.groups:
        yield group, NEW[NEW.sex == group.group], scores[NEW.sex == group.group]


def lorenz_gini(order, outcome, exposure):
    curve = pd.DataFrame({"y": outcome, "x": exposure}).groupby(order).sum().cumsum()
    curve = curve / curve.iloc[-1]
    return 1 - 2 * metrics.auc([0, *curve.x], [0, *curve.y])


def deciles(order, size):
    """Each row's band, highest first. Tied rows go where their middle is."""
    tied = size.groupby(order).sum()
    return -order.map(np.floor((10 - 1e-9) * (tied.cumsum() - tied / 2) / tied.sum()))


@pytest.mark.parametrize("case", POWERS)
def test_counts_and_amounts(case):
    for found, rows, scores in parts(case):
        y, predicted, w = rows[OPTIONS[case]["target"]], scores.prediction, rows.w
        exposure = rows.years if "exposure" in OPTIONS[case] else 1.0
        rate, size = scores.get("rate", predicted), w * exposure
        rates = {"y_true": y / exposure, "y_pred": rate, "sample_weight": size}
        deviance = metrics.mean_tweedie_deviance(**rates, power=POWERS[case])
        gini = lorenz_gini(rate, w * y, size)
        is_signed = case == "normal"
        expected = {
            "deviance_explained": metrics.d2_tweedie_score(**rates, power=POWERS[case]),
            "mean_deviance": deviance * size.sum() / w.sum(),
            "mean_observed": np.average(y / exposure, weights=size),
            "mean_predicted": np.average(rate, weights=size),
            "observed_to_predicted": (w @ y) / (w @ predicted),
            "mae": metrics.mean_absolute_error(y, predicted, sample_weight=w),
            "rmse": metrics.mean_squared_error(y, predicted, sample_weight=w) ** 0.5,
            "gini": gini,
            "normalised_gini": gini / lorenz_gini(y / exposure, w * y, size),
        }
        if is_signed:
            del expected["gini"], expected["observed_to_predicted"]
            assert found.gini is found.observed_to_predicted is None
        assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, 1e-9)
        sums = pd.DataFrame({"size": size, "predicted": w * predicted, "observed": w * y})
        sums = sums.groupby(deciles(rate, size)).sum()
        bands = pd.DataFrame(map(vars, found.bands))
        np.testing.assert_allclose(bands.weight, sums["size"])
        for name in ("predicted", "observed"):
            np.testing.assert_allclose(bands[name], sums[name] / sums["size"])
        if not is_signed:
            np.testing.assert_allclose(bands.lift, bands.observed / expected["mean_observed"])


def test_classes():
    for found, rows, scores in parts("classes"):
        probabilities = scores[[f"probability_{plan}" for plan in PLANS]].to_numpy()
        weighted = {"sample_weight": rows.w}
        chosen = {"y_true": rows.plan, "y_pred": scores.predicted, **weighted}
        shares = rows.w.groupby(rows.plan).sum() / rows.w.sum()
        loss = metrics.log_loss(rows.plan, probabilities, **weighted)
        expected = {
            "log_loss": loss,
            "deviance_explained": 1 + loss / (shares @ np.log(shares)),
            "accuracy": metrics.accuracy_score(**chosen),
            "balanced_accuracy": metrics.balanced_accuracy_score(**chosen),
        }
        assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, 1e-9)
        np.testing.assert_allclose(found.confusion, metrics.confusion_matrix(**chosen))
        classes = pd.DataFrame(map(vars, found.classes)).astype({"precision": float})
        precision, recall, *_ = metrics.precision_recall_fscore_support(
            **chosen, zero_division=np.nan
        )
        aucs = [
            metrics.roc_auc_score(rows.plan == plan, column, **weighted)
            for plan, column in zip(PLANS, probabilities.T)
        ]
        np.testing.assert_allclose(
            classes[["precision", "recall", "auc", "share", "mean_probability"]].T,
            [precision, recall, aucs, shares, np.average(probabilities, 0, rows.w)],
        )


def kaplan_meier(rows):
    counts = rows.loc[rows.index.repeat((2 * rows.w).astype(int))]
    curve = sm.SurvfuncRight(counts.month, counts.left)
    return 1 - pd.Series(curve.surv_prob, curve.surv_times).reindex(range(1, 5)).ffill().fillna(1)


def test_time_to_event():
    for found, rows, scores in parts("time"):
        time, event, w = (rows[name].to_numpy() for name in ("month", "left", "w"))
        outlasts = (time > time[:, None]) | ((time == time[:, None]) & (event == 0))
        pairs = np.outer(w * event, w) * outlasts
        in_order = (np.sign(scores.score.to_numpy()[:, None] - scores.score.to_numpy()) + 1) / 2
        assert found.concordance == pytest.approx((pairs * in_order).sum() / pairs.sum())

        person, period = np.nonzero(np.arange(4) < time[:, None])
        happened, weight = event[person] * (period + 1 == time[person]), w[person]
        hazard = hazards(scores)[person, period]
        at_risk = np.bincount(period, weight)
        observed, predicted, brier = (
            np.bincount(period, weight * x) / at_risk
            for x in (happened, hazard, (happened - hazard) ** 2)
        )
        loss, baseline = (
            metrics.log_loss(happened, each, sample_weight=weight)
            for each in (hazard, observed[period])
        )
        assert found.deviance_explained == pytest.approx(1 - loss / baseline)
        assert found.observed_to_predicted == pytest.approx((w @ event) / (weight @ hazard))
        mean_cumulative = np.average(cumulative(scores), 0, w)
        periods = pd.DataFrame(map(vars, found.periods))
        np.testing.assert_allclose(periods.brier, brier)
        np.testing.assert_allclose(
            periods.drop(columns=["period", "brier"]).T,
            [at_risk, at_risk * observed, observed, predicted, kaplan_meier(rows), mean_cumulative],
        )
        for band, (_, members) in zip(
            found.bands, rows.groupby(deciles(scores.score, rows.w)), strict=True
        ):
            by_last = scores.probability_by_4[members.index]
            assert band.predicted == pytest.approx(np.average(by_last, weights=members.w))
            is_unknown = members.month.max() < 4 and kaplan_meier(members)[4] < 1
            assert band.observed == (
                None if is_unknown else pytest.approx(kaplan_meier(members)[4])
            )


def test_an_unfinished_period_cannot_have_events_without_its_survivors(caplog):
    fitted, on_time = model("time"), model("time").evaluate(NEW).observed_to_predicted
    early = NEW.assign(month=NEW.month - 0.5 * NEW.left)
    assert fitted.evaluate(early).observed_to_predicted == pytest.approx(on_time)
    assert "part of the way" not in caplog.text

    is_known = (NEW.left == 1) & (NEW.month <= 2)
    young = NEW.assign(left=is_known * 1, month=early.month.where(is_known, 1.6))
    for measure in (fitted.evaluate, fitted.refit):
        with pytest.raises(RnbError, match=f"{(~is_known).sum():,} rows .* part of the way"):
            measure(young)
    fitted.evaluate(pd.concat([NEW, young[~is_known].head(3)]))
    assert "3 rows without the event" in caplog.text


@pytest.mark.parametrize("case", ["count", "classes", "time"])
def test_a_frequency_counts_as_its_rows(case):
    options = {"by": "race", "weight": "w", "against": model(case, ("priors",))}
    found = model(case).evaluate(NEW, frequency="n", **options)
    expanded = model(case).evaluate(NEW.loc[NEW.index.repeat(NEW.n)], **options)
    pd.testing.assert_series_equal(figures_in(found), figures_in(expanded), rtol=1e-9)


def test_the_paired_interval_is_that_of_a_regression_on_a_constant():
    new, old = model("count"), model("count", ("priors",))
    family = sm.families.Poisson()
    own, others = (
        family.resid_dev(NEW.claims.to_numpy(), each.score(NEW).prediction.to_numpy()) ** 2
        for each in (new, old)
    )
    fitted = sm.WLS(own - others, np.ones(len(NEW)), NEW.w.to_numpy()).fit(cov_type="HC1")
    against = new.evaluate(NEW, against=old, weight="w").against
    assert against.deviance_difference == pytest.approx(fitted.params[0])
    assert against.high - against.low == pytest.approx(2 * 1.96 * fitted.bse[0], rel=2e-3)
    assert against.deviance_explained == pytest.approx(
        old.evaluate(NEW, weight="w").deviance_explained
    )
    copied = new.evaluate(pd.concat([NEW] * 5), against=old, weight="w", id="id").against
    assert (copied.low, copied.high) == pytest.approx((against.low, against.high))
    itself = new.evaluate(NEW, against=new).against
    assert itself.low == itself.deviance_difference == itself.high == 0


@pytest.mark.parametrize("case", POWERS)
def test_a_column_of_predictions_is_an_incumbent(case):
    options = OPTIONS[case]
    exposure = NEW[options["exposure"]] if "exposure" in options else 1 + 0 * NEW.w
    rows = NEW.assign(exposed=exposure, tariff=exposure * (1 + NEW.priors).mask(NEW.id % 9 == 0))
    found = model(case).evaluate(rows, against_score="tariff", weight="w")
    rows = rows[rows.tariff.notna() & (rows.exposed > 0)]
    observed, weights = rows[options["target"]] / rows.exposed, rows.w * rows.exposed
    deviance = metrics.mean_tweedie_deviance(
        observed, rows.tariff / rows.exposed, sample_weight=weights, power=POWERS[case]
    )
    assert found.rows == len(rows) and found.against.name == "tariff"
    assert found.against.mean_deviance == pytest.approx(deviance * weights.sum() / rows.w.sum())
    assert "tariff is read as each row's predicted" in str(found)


@pytest.mark.parametrize("case, value", [("gamma", 0), ("tweedie", -1)])
def test_an_impossible_outcome_leaves_the_deviance_undefined(case, value):
    target = OPTIONS[case]["target"]
    rows = NEW.assign(**{target: NEW[target].mask((NEW.id < 40) & (NEW.sex == "f"), value)})
    found = model(case).evaluate(rows, by="sex")
    assert found.deviance_explained is found.mean_deviance is None and found.mae > 0
    assert [group.deviance_explained is None for group in found.groups] == [True, False]
    assert "so the deviance is undefined" in str(found)
    with pytest.raises(RnbError, match="deviance is undefined"):
        model(case).evaluate(rows, against=model(case))


@pytest.mark.parametrize(
    "case, constant",
    [
        ("count", {"claims": 0}),
        ("gamma", {"cost": 0.1}),
        ("normal", {"profit": 1e9}),
        ("classes", {"plan": "top"}),
        ("time", {"left": 0, "month": 1}),
    ],
)
def test_rows_with_one_outcome_have_no_deviance_to_explain(case, constant):
    found = model(case).evaluate(NEW.assign(**constant))
    assert found.deviance_explained is None and found.mean_deviance > 0
    assert getattr(found, "normalised_gini", None) is getattr(found, "concordance", None) is None
    assert "Deviance explained" in str(found)


@pytest.mark.parametrize("case", ["count", "normal", "classes", "time"])
def test_the_training_rows_are_recognised(case):
    assert model(case).evaluate(TRAINING).basis == "training"
    assert model(case).evaluate(TRAINING.assign(priors=TRAINING.priors // 2)).basis != "training"


def test_held_out_rows_are_measured_as_new_ones():
    options = {"features": FEATURES, "by": "sex", **OPTIONS["count"]}
    fitted = rnb_sql.fit(TRAINING, test_where="id >= 600", **options)
    alone = fitted.evaluate(TRAINING[600:], by="sex")
    pd.testing.assert_series_equal(figures_in(fitted.validation), figures_in(alone))
    assert f"300 rows, {alone.deviance_explained:.2%} of the" in fitted.card.training.steps[-1]


@pytest.mark.parametrize("case", ["classes", "time"])
def test_folds_flatter_less_than_the_training_rows(case):
    folded = rnb_sql.fit(TRAINING, folds=2, id="id", features=FEATURES, **OPTIONS[case])
    flattered = folded.evaluate(TRAINING).deviance_explained
    assert folded.validation.rows == 900 and 0 < folded.validation.deviance_explained < flattered


@pytest.mark.parametrize(
    "case, table, heading",
    [
        ("count", "bands", "Lift"),
        ("classes", "confusion", "Recall"),
        ("time", "periods", "At risk"),
    ],
)
def test_text_json_and_frames_agree(rnb, tmp_path, case, table, heading):
    model(case).save(saved := tmp_path / "model.json")
    NEW.to_csv(data := tmp_path / "new.csv", index=False)
    command = ("evaluate", saved, data, "--by", "sex", "--against", saved)
    evaluation = model(case).evaluate(NEW, by="sex")
    found, frame = rnb.json(*command), evaluation.to_frame()
    explained = [each["deviance_explained"] for each in (found, *found["groups"])]
    assert frame.deviance_explained.tolist() == pytest.approx(explained)
    assert frame.notna().all().all() and len(evaluation.to_frame(table)) > 3
    text = rnb(*command).stdout
    assert heading in text and f"{explained[1]:.4f}" in text and "cannot tell" in text


def test_what_needs_a_yes_or_no_outcome_is_refused(loan_model):
    for name, value in {"threshold": 0.5, "above": 1}.items():
        with pytest.raises(RnbError, match=f"{name}.* needs a model of a yes or no outcome"):
            model("count").evaluate(NEW, **{name: value})
    with pytest.raises(RnbError, match=r"approve.* needs a model of a yes or no outcome"):
        model("time").evaluate(NEW, against=model("time"), approve=0.5)
    with pytest.raises(RnbError, match="One column cannot predict"):
        model("classes").evaluate(NEW, against_score="age")
    for first, second in [(loan_model, model("classes")), (model("count"), model("gamma"))]:
        with pytest.raises(RnbError, match="cannot be compared"):
            first.evaluate(NEW, against=second)
    shorter = rnb_sql.fit(TRAINING[TRAINING.month < 4], features=["priors"], **OPTIONS["time"])
    with pytest.raises(RnbError, match=r"periods are .* cannot be compared"):
        model("time").evaluate(NEW, against=shorter)
