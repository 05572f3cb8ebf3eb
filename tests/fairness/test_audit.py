import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.metrics import precision_score
from statsmodels.stats.proportion import confint_proportions_2indep

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.fairness.intervals import Rate, difference, magnitude, mean, quotient
from tests.people import FEATURES, confusion, people
from tests.tables import outcomes


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(people(3000), "y", id="id", features=FEATURES)


def audited(rows, **options):
    return rnb_sql.audit(
        rows, "s", "g", **{"threshold": 0.5, "target": "y", "reference": "a", **options}
    )


def gaps(found, group="b"):
    return {gap.measure: gap for gap in found.gaps if gap.group == group}


def test_the_definitions_on_a_worked_example():
    found = gaps(audited(confusion(a=(8, 2, 2, 8), b=(5, 5, 4, 6))))
    assert [gap.value for gap in found.values()] == pytest.approx(
        [-0.05, -0.30, -0.05, 0.30, 0.55 / 0.5]
    )


def test_four_fifths_follows_the_favourable_decision_in_both_directions():
    rows = confusion(a=(100, 100, 100, 100), b=(78, 122, 78, 122))
    assert gaps(audited(rows, favourable=True))["four_fifths"].value == pytest.approx(0.78)
    assert gaps(audited(rows, favourable=True))["four_fifths"].verdict == "fail"
    assert gaps(audited(rows, favourable=True, reference="b"), "a")["four_fifths"].verdict == "fail"
    assert gaps(audited(rows))["four_fifths"].verdict == "pass"


@pytest.mark.parametrize("weighted", [False, True])
def test_values_equal_fairlearns(model, weighted):
    rows = people(2000, 1).assign(
        w=np.random.default_rng(0).exponential(size=2000) if weighted else 1.0
    )
    decided = (model.score(rows).probability > 0.4).astype(int)
    found = model.audit(rows, "race", threshold=0.4, weight="w")
    rates = {
        "selection_rate": fair.selection_rate,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
    }
    rates["precision"] = precision_score
    weights = {name: {"sample_weight": rows.w} for name in rates}
    theirs = fair.MetricFrame(
        metrics=rates,
        y_true=rows.y,
        y_pred=decided,
        sensitive_features=rows.race,
        sample_params=weights,
    )
    assert found.to_frame()[list(rates)].to_numpy() == pytest.approx(
        theirs.by_group.to_numpy(), abs=1e-9
    )
    for measure in ("demographic_parity", "equal_opportunity", "equalized_odds"):
        expected = getattr(fair, f"{measure}_difference")(
            rows.y, decided, sensitive_features=rows.race, sample_weight=rows.w
        )
        assert abs(gaps(found)[measure].value) == pytest.approx(expected, abs=1e-9)


def test_intervals_are_newcombes_and_count_frequencies_as_rows():
    rows = confusion(a=(80, 20, 25, 75), b=(30, 25, 4, 60))
    counted = rows.value_counts().reset_index()
    expected = confint_proportions_2indep(34, 119, 105, 200, method="newcomb")
    for found in (
        audited(rows),
        audited(counted, frequency="count"),
        audited(rows.assign(w=0.01), weight="w"),
    ):
        parity = gaps(found)["demographic_parity"]
        assert (parity.low, parity.high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimate", "truth"),
    [
        (lambda a, b, c, d: quotient(a, b), 0.3 / 0.5),
        (lambda a, b, c, d: mean([difference(a, b), difference(c, d)]), (-0.2 + 0.1) / 2),
        (lambda a, b, c, d: magnitude(difference(a, b)), 0.2),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(estimate, truth):
    sizes = np.array([60, 200, 90, 150])
    draws = np.random.default_rng(0).binomial(sizes, [0.3, 0.5, 0.2, 0.1], (2000, 4)) / sizes
    found = [estimate(*map(Rate, draw, sizes)) for draw in draws]
    assert np.mean([each.low <= truth <= each.high for each in found]) == pytest.approx(
        0.95, abs=0.015
    )


def test_chicagos_list(rnb, public_data):
    def shares(group, status):
        options = [
            "--score",
            "ssl_score",
            "--threshold",
            250,
            "--frequency",
            "count",
            "--group",
            group,
        ]
        found = rnb.json("audit", public_data / "ssl_counts.csv", *options, status=status)
        assert found["overall"]["rows"] == 398_531
        return {each["group"]: round(each["selection_rate"], 4) for each in found["groups"]}

    assert (
        shares("age", 3).items()
        >= {"<20": 0.9997, "20-30": 0.9993, "30-40": 0.8338, "40-50": 0.0388}.items()
    )
    assert shares("race", 0).items() >= {"Black": 0.7122, "White": 0.6712}.items()


def test_compas_has_propublicas_error_rates(rnb, public_data):
    options = [
        "--score",
        "decile_score",
        "--threshold",
        4,
        "--target",
        "two_year_recid",
        "--group",
        "race",
    ]
    found = rnb.json(
        "audit", public_data / "compas.csv", *options, "--reference", "Caucasian", status=3
    )
    rates = {
        each["group"]: (round(each["fpr"], 4), round(1 - each["tpr"], 4))
        for each in found["groups"]
    }
    assert (rates["African-American"], rates["Caucasian"]) == ((0.4485, 0.2799), (0.2345, 0.4772))
    assert [each["group"] for each in found["groups"] if each["small"]] == ["Native American"]


def test_a_missing_group_is_a_group():
    rows = confusion(a=(40, 40, 40, 40), b=(10, 30, 10, 30)).replace("b", None)
    assert gaps(audited(rows), "(missing)")["demographic_parity"].value == -0.25


def test_a_group_without_positives_has_no_true_positive_rate_and_does_not_pass():
    found = audited(confusion(a=(50, 50, 50, 50), b=(0, 0, 50, 50)))
    assert found.groups[1].tpr is None
    assert [gap.value for gap in found.gaps] == [0, None, None, None, 1]
    assert found.verdict == "not judged" and "equal_opportunity" in found.reasons[0]


def test_identical_groups_pass_with_intervals_that_cover_no_gap(rnb, tmp_path):
    confusion(a=(80, 20, 30, 70), b=(80, 20, 30, 70)).to_csv(
        data := tmp_path / "equal.csv", index=False
    )
    found = rnb.json(
        "audit", data, "--score", "s", "--threshold", 0, "--target", "y", "--group", "g"
    )
    assert all(
        gap["low"] <= (gap["measure"] == "four_fifths") < gap["high"] for gap in found["gaps"]
    )
    assert found["verdict"] == "pass"


def test_opposite_gaps_are_flagged_though_average_odds_is_zero():
    rows = confusion(a=(50, 50, 40, 60), b=(80, 20, 10, 90))
    found = audited(rows)
    assert gaps(found)["average_odds"].value == pytest.approx(0)
    assert (gaps(found)["equalized_odds"].verdict, found.verdict) == ("fail", "fail")
    assert audited(rows, gate="average_odds").passed and audited(rows, band=0.3).passed


def test_a_rare_outcome_does_not_pass_for_want_of_selections(rnb, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"g": rng.choice(["a", "b"], 20_000)})
    rows["flag"] = rng.random(20_000) < np.where(rows.g == "a", 0.008, 0.08)
    rows["y"] = outcomes(rng, -3.4 + 2 * rows.flag)
    rows.to_parquet(data := tmp_path / "rare.parquet")
    rnb("fit", data, "--target", "y", "--features", "flag", "-o", path := tmp_path / "m.json")
    command = ["audit", path, data, "--group", "g"]
    assert "--threshold" in rnb.error(*command)
    assert "Almost nobody is selected" in rnb(*command, "--threshold", 0.5, status=3).stdout
    assert rnb.json(*command, "--threshold", 0.05, status=3)["verdict"] == "fail"
    assert (
        "too wide"
        in rnb(*command, "--threshold", 0.05, "--gate", "demographic_parity", status=3).stdout
    )
    rnb(*command, "--threshold", 0.5, "--gate", "none")


def test_a_small_group_fails_the_gate_only_beyond_doubt():
    equal = {"a": (100, 100, 100, 100), "c": (100, 100, 100, 100)}
    doubtful, certain = (
        audited(confusion(**equal, b=(3, 2, 4, 1))),
        audited(confusion(**equal, b=(10, 0, 10, 0))),
    )
    assert doubtful.groups[1].small and doubtful.passed and "'b'" in doubtful.reasons[0]
    assert certain.verdict == "fail"
    assert certain.widest("demographic_parity").group == "c"


def test_the_text_names_the_decision_in_the_models_words():
    rows, names = people(800), {"above": "Decline", "below": "Approve"}
    named = rnb_sql.fit(rows, "y", features=FEATURES, threshold=0.5, decisions=names)
    assert '"Selected" means the decision "Decline", which is bad' in str(named.audit(rows, "sex"))


def test_rows_without_an_outcome_count_toward_selection():
    rows = confusion(a=(50, 50, 50, 50), b=(50, 50, 50, 50))
    refused = pd.DataFrame({"g": "b", "y": [np.nan] * 200, "s": 1})
    found = audited(pd.concat([rows, refused, refused.assign(s=np.nan)]))
    assert (found.groups[1].selection_rate, found.groups[1].tpr, found.verdict) == (
        0.75,
        0.5,
        "fail",
    )


def test_a_model_is_audited_on_selection_alone_where_there_is_no_outcome(model):
    rows = people(1000, 1).drop(columns="y")
    assert list(gaps(model.audit(rows, "race", threshold=0.4))) == [
        "demographic_parity",
        "four_fifths",
    ]
    with pytest.raises(RnbError, match="needs an outcome"):
        model.audit(rows, "race", threshold=0.4, gate="equalized_odds")


def test_the_gap_in_mean_score_is_split_exactly_and_shows_the_proxy(model):
    rows = people(2000, 1)
    means = model.score(rows).select_dtypes("number").groupby(rows.race).mean()
    expected = means.loc["b"] - means.loc["a"]
    (found,) = model.audit(rows, "race", threshold=0.4).score_gaps
    assert found.points == pytest.approx(expected.score, abs=1e-9)
    assert all(
        each.points == pytest.approx(expected[f"points_{each.feature}"], abs=1e-9)
        for each in found.features
    )
    assert found.features[0].feature == "district" and not any(
        each.is_group_column for each in found.features
    )


def test_a_group_column_that_is_a_predictor_is_named(model):
    found = model.audit(people(1000, 1), ["AGE:30", "sex"], threshold=0.4, reference=[">=30", "m"])
    assert found.reference == ">= 30 & m" and "reads the group column 'age'" in str(found)
    assert set(found.to_frame("score_gaps").query("is_group_column").feature) == {"age"}


def test_who_is_selected_with_a_clean_record(model):
    rows = people(2000, 1)
    selected, clean = model.score(rows).probability > 0.3, (rows.priors == 0) & (rows.job != "none")
    found = model.audit(rows, "race", threshold=0.3, clean=["priors", "job=part|full"]).to_frame()
    assert list(found.clean_weight) == list(clean.groupby(rows.race).sum())
    assert list(found.clean_adverse) == list((clean & selected).groupby(rows.race).sum())


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"g": "a"}, {}, "nothing to compare"),
        ({"s": "High"}, {}, "not numbers"),
        ({"w": -1}, {"weight": "w"}, "missing, negative or not a number"),
        ({}, {"reference": "z"}, "The choices are 'a', 'b'"),
        ({}, {"threshold": None}, "threshold="),
        ({}, {"threshold": float("nan")}, "finite"),
        ({}, {"band": 10}, "between 0 and 1"),
        ({}, {"gate": "parity"}, "no measure"),
        ({}, {"clean": "g"}, "which value is clean"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(RnbError, match=message):
        audited(confusion(a=(5, 5, 5, 5), b=(5, 5, 5, 5)).assign(**change), **options)


def test_data_that_does_not_match_the_model_is_refused(model):
    with pytest.raises(RnbError, match="does not match"):
        model.audit(people(300).assign(job="other"), "race", threshold=0.4)


def test_the_command_needs_a_model_or_a_score(rnb):
    assert "DATA with --score" in rnb("audit", "data.csv", "--group", "g", status=2).stderr


def test_groups_never_share_a_name(model):
    rows = people(800)
    rows = rows.assign(
        one=np.where(rows.sex == "f", "x", "x & y"), two=np.where(rows.race == "a", "z", "y & z")
    )
    rates = model.score(rows).probability > 0.5
    expected = (
        rates.groupby([rows.one, rows.two]).mean()
        - rates[(rows.sex == "f") & (rows.race == "a")].mean()
    )
    found = model.audit(rows, ["one", "two"], threshold=0.5, reference="'x' & 'z'")
    parity = [gap.value for gap in found.gaps if gap.measure == "demographic_parity"]
    assert sorted([0, *parity]) == pytest.approx(sorted(expected))
    picked = model.audit(
        rows.assign(one=rows.sex.replace("f", "(other)")), "one=(other)", threshold=0.5
    )
    assert len(picked.gaps) == 5


def test_outcomes_that_have_not_arrived_leave_the_selection_rates(model):
    rows = people(800)
    without = model.audit(rows.drop(columns="y"), "race", threshold=0.5)
    assert model.audit(rows.assign(y=np.nan), "race", threshold=0.5).gaps == without.gaps
    assert (
        model.report(rows.assign(y=None), group="race", threshold=0.5).findings.audit.gaps
        == without.gaps
    )
    with pytest.raises(RnbError, match="has a value in 'y'"):
        model.audit(rows.assign(y=np.nan), "race", threshold=0.5, target="y")


def test_weights_that_are_all_zero_are_named(model):
    with pytest.raises(RnbError, match="weight above 0 in 'w'"):
        model.audit(people(50).assign(w=0), "race", threshold=0.5, weight="w")
