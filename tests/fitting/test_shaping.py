"""Orders, missing values, required features, pairs, patterns and ranges."""

import itertools
import tomllib

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import rnb_sql
from rnb_sql import RnbError
from tests import oracle, tables

ARRESTS = ["none", "one", "two", "several", "10 or more"]
METHODS = ["relaxed", "per-bin"]


def people(rows, seed=0):
    """Risk zigzags upward with arrests, and age matters only in some regions."""
    rng = np.random.default_rng(seed)
    arrests = rng.integers(0, 5, rows)
    age, income = rng.integers(18, 70, rows), np.round(rng.normal(50, 10, rows))
    region = rng.choice(list("abcdefgh"), rows)
    log_odds = np.array([-1.5, -0.3, -0.9, 0.2, 0.9])[arrests] - 0.05 * (income - 50)
    log_odds += np.where(region < "d", 0.06, -0.03) * (age - 44)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "arrests": np.array(ARRESTS)[arrests],
            "age": age,
            "income": np.where(rng.random(rows) < 0.15, np.nan, income),
            "region": region,
            "sex": rng.choice(["f", "m"], rows, p=[0.5, 0.5]),
            "bad": tables.outcomes(rng, log_odds),
        }
    )


@pytest.fixture(scope="module")
def frame():
    return people(3000)


def fit(frame, **choices):
    return rnb_sql.fit(frame, "bad", id="id", **{"exclude": ["sex"], **choices})


def points_of(model, name):
    return model.levels.query("feature == @name").set_index("level").points


def names_of(model):
    return [feature.name for feature in model.card.features]


def assert_survives(model, frame, tmp_path):
    """The file, the SQL and the shown spec all give the same card."""
    model.save(tmp_path / "model.json")
    assert rnb_sql.load(tmp_path / "model.json").card == model.card
    oracle.assert_scores_match(model.card, frame[:200], model.score(frame[:200]))
    again = rnb_sql.fit(frame, spec=tomllib.loads(model.to_spec()))
    assert again.levels.level.tolist() == model.levels.level.tolist()
    np.testing.assert_allclose(again.levels.points, model.levels.points, atol=1e-4)


# ---- Ordered text


def test_an_order_is_kept_and_a_value_without_rows_joins_its_neighbour(frame):
    model = fit(frame, columns={"arrests": {"order": [*ARRESTS, "100 or more"]}})
    levels = model.levels.query("feature == 'arrests'")
    assert levels.level.tolist() == [*ARRESTS[:-1], "10 or more, 100 or more"]
    assert levels.positives.tolist() == frame.groupby("arrests").bad.sum()[ARRESTS].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_a_direction_merges_only_neighbours(frame, method, tmp_path):
    columns = {"arrests": {"order": ARRESTS, "direction": "rising"}}
    model = fit(frame, columns=columns, method=method, features=["arrests", "income"])
    points = points_of(model, "arrests")
    assert points.index.tolist() == ["none", "one, two", "several", "10 or more"]
    assert points.is_monotonic_increasing
    assert points_of(model.refit(people(400, seed=1)), "arrests").is_monotonic_increasing
    assert_survives(model, frame, tmp_path)


def test_a_value_outside_the_order_is_named(frame):
    with pytest.raises(RnbError, match="'arrests' holds 'none', which its order does not list"):
        fit(frame, columns={"arrests": {"order": ARRESTS[1:]}})
    model = fit(frame, columns={"arrests": {"order": ARRESTS[1:], "special": ["none"]}})
    assert points_of(model, "arrests").index.tolist() == [*ARRESTS[1:], "none"]
    with pytest.raises(RnbError, match="holds 'eleven'"):
        model.refit(frame.replace({"arrests": {"two": "eleven"}}))
    with pytest.raises(RnbError, match="must be of neighbours"):
        fit(frame, columns={"arrests": {"order": ARRESTS, "groups": [["none", "two"]]}})


def test_the_card_and_its_page_show_the_order_and_the_rule(frame):
    model = fit(frame, columns={"arrests": {"order": ARRESTS, "missing": {"like": "two"}}})
    for shown in (str(model), model._repr_html_()):
        assert shown.index("none") < shown.index("several") < shown.index("10 or more")
    assert "A missing arrests scores like 'two'." in str(model)


# ---- Missing values


@pytest.mark.parametrize("method", [*METHODS, "naive"])
def test_missing_like_a_value_is_the_fit_with_that_value_filled_in(frame, method):
    gaps = frame.assign(region=frame.region.mask(frame.id % 7 == 0))
    rules = {
        "income": {"cuts": [40, 50, 60], "missing": {"like": 45}},
        "region": {"missing": {"like": "c"}},
    }
    model = fit(gaps, columns=rules, method=method)
    filled = gaps.fillna({"income": 45, "region": "c"})
    reference = fit(filled, columns={"income": {"cuts": [40, 50, 60]}, "region": {}}, method=method)
    np.testing.assert_allclose(model.score(gaps).score, reference.score(filled).score, atol=1e-3)
    missing = model.levels.query("feature == 'income' and level == '(missing)'").iloc[0]
    assert missing.positives + missing.negatives == frame.income.isna().sum()


def test_joined_evidence_agrees_with_statsmodels(frame):
    columns = {"income": {"kind": "number", "cuts": [45, 55], "missing": {"like": 60}}}
    model = fit(frame, plain=True, features=["income", "arrests"], columns=columns)
    evidence = []
    for levels in (np.digitize(frame.income.fillna(60), [45, 55]), frame.arrests):
        shares = pd.crosstab(levels, frame.bad, normalize="columns")
        evidence.append(np.log(shares[1] / shares[0]).loc[levels].to_numpy())
    expected = sm.Logit(frame.bad, sm.add_constant(np.column_stack(evidence))).fit(disp=0).predict()
    np.testing.assert_allclose(model.score(frame).probability, expected, atol=1e-6)


@pytest.mark.parametrize("favourable", [False, True])
@pytest.mark.parametrize("scale", [{}, {"range": [300, 850]}])
def test_riskiest_is_worst_for_the_person_even_under_a_negative_weight(favourable, scale):
    rng = np.random.default_rng(3)
    cause = rng.normal(size=4000)
    echo = cause + 0.6 * rng.normal(size=4000)
    y = tables.outcomes(rng, 2 * cause - 0.8 * echo)
    rows = pd.DataFrame({"cause": cause, "echo": np.where(rng.random(4000) < 0.05, np.nan, echo)})
    model = rnb_sql.fit(
        rows.assign(y=y), "y", missing="riskiest", favourable=favourable, scale=scale
    )
    assert model.card.features[1].weight < 0
    for column in rows:  # training had no missing cause
        trials = pd.DataFrame(
            {"cause": 0.0, "echo": 0.0, column: [np.nan, *np.arange(-4, 4, 0.05)]}
        )
        scores = model.score(trials, allow_mismatch=True)
        harm = -scores.probability if favourable else scores.probability
        assert harm[0] == pytest.approx(harm[1:].max())
        assert not scores.unseen.any()


def test_a_rule_for_one_column_overrides_the_general_one(frame, tmp_path):
    columns = {"income": {"missing": "no-evidence"}, "age": {"missing": {"like": 30}}}
    model = fit(frame, missing="riskiest", columns=columns, pairs=[["age", "region"]])
    assert points_of(model, "income")["(missing)"] == 0
    assert points_of(model, "arrests")["(missing)"] == points_of(model, "arrests")["10 or more"]
    ages = model.score(frame[:50].assign(age=np.nan), allow_mismatch=True)
    assert ages.score.equals(model.score(frame[:50].assign(age=30), allow_mismatch=True).score)
    assert_survives(model, frame, tmp_path)


def test_a_refit_without_the_riskiest_level_still_gives_missing_its_points(frame):
    model = fit(frame, missing="riskiest", scale={"range": [0, 100], "whole_points": True})
    refitted = model.refit(frame.query("arrests != '10 or more'"), allow_mismatch=True)
    points = points_of(refitted, "arrests")
    assert points["(missing)"] == points["10 or more"] == points.min()
    assert extreme_scores(refitted) == (0, 100)


def test_a_feed_that_lost_a_column_is_still_stopped(frame):
    model = fit(frame, columns={"arrests": {"missing": {"like": "none"}}})
    with pytest.raises(RnbError, match="arrests is missing in 3,000"):
        model.score(frame.assign(arrests=None))


# ---- Special codes, required features and selection


def test_general_special_codes_apply_to_every_number_without_its_own(frame, tmp_path):
    coded = frame.assign(income=frame.income.fillna(50), age=frame.age.mask(frame.id < 99, 50))
    model = fit(coded, special=[50], features=["income", "age", "arrests"], columns={"age": {}})
    for name in ("income", "age"):
        level = model.levels.query("feature == @name and level == '50'").iloc[0]
        assert level.positives == coded.bad[coded[name] == 50].sum()
    exempt = fit(coded, special=[50], columns={"age": {"special": []}})
    assert "50" not in points_of(exempt, "age")
    assert_survives(model, coded, tmp_path)


def test_required_features_outlast_selection_and_redundancy(frame):
    wide = frame.assign(copy=frame.arrests, constant=1, empty=np.nan)
    required = {name: {"required": True} for name in ("copy", "constant", "empty")}
    model = fit(wide, columns=required, select=4)
    assert names_of(model) == ["income", "copy", "constant", "empty"]
    with pytest.raises(RnbError, match="no room for the 3 columns"):
        fit(wide, columns=required, select=2)
    with pytest.raises(RnbError, match="'sex' is excluded"):
        fit(frame, columns={"sex": {"required": True}})


def test_select_passes_over_a_feature_that_would_get_no_weight():
    rng = np.random.default_rng(0)
    cause, weak = rng.normal(size=(2, 5000))
    echo = cause + 0.6 * rng.normal(size=5000)
    y = tables.outcomes(rng, 2.5 * cause - 1.2 * echo + 0.3 * weak)
    rows = pd.DataFrame({"cause": cause, "echo": echo, "weak": weak, "y": y})
    assert names_of(rnb_sql.fit(rows, "y", select=2)) == ["cause", "echo"]
    assert names_of(rnb_sql.fit(rows, "y", select=2, non_negative=True)) == ["cause", "weak"]


# ---- Pairs


@pytest.mark.parametrize("pairs", [2, [["region", "age"], ["arrests", "age"]]])
def test_the_shown_spec_pins_pairs(frame, pairs, tmp_path):
    columns = {"arrests": {"order": ARRESTS}, "age": {}, "region": {}}
    model = fit(frame, pairs=pairs, columns=columns)
    shown = tomllib.loads(model.to_spec())["pairs"]
    assert sorted(shown[0]) == ["age", "region"]
    assert pairs in (2, shown)
    assert_survives(model, frame, tmp_path)


def test_a_named_pair_goes_with_a_dropped_column(frame):
    model = fit(frame, pairs=[["age", "region"]])
    assert "age x region" in names_of(model.refit(frame, new_bins=True))
    assert "age x region" not in names_of(model.refit(frame, new_bins=True, drop="region"))
    with pytest.raises(RnbError, match="could undo the direction of age"):
        fit(frame, pairs=[["age", "region"]], direction="monotone")


# ---- Patterns


def test_patterns_never_take_a_role_and_a_real_name_means_itself(frame):
    wide = frame.rename(columns={"income": "x*", "age": "x_age", "arrests": "bad_before"})
    assert fit(wide, exclude=["BAD*", "s*"]).card.spec.exclude == ("bad_before", "sex")
    assert fit(wide, exclude=[], protected="*e*").card.spec.protected == (
        "bad_before",
        "x_age",
        "region",
        "sex",
    )
    assert fit(wide, exclude="x*").card.spec.exclude == ("x*",)
    for pattern, problem in (("y*", "matches no column"), ("i*d", "another role")):
        with pytest.raises(RnbError, match=problem):
            fit(wide, exclude=pattern)


def test_a_section_wins_over_a_pattern_and_neither_lets_a_leak_in(frame):
    leaky = frame.assign(recovered=frame.bad * (1 + frame.id % 9))
    columns = {"income": {"max_bins": 3}, "*": {"max_bins": 2, "missing": "no-evidence"}}
    model = fit(leaky, columns=columns)
    assert "recovered" not in names_of(model)
    assert len(points_of(model, "arrests")) == 2
    assert points_of(model, "income").ne(0).tolist() == [True, True, True, False]


def test_patterns_and_pairs_reach_the_columns_of_a_file(frame, tmp_path):
    frame.to_csv(path := tmp_path / "people.csv", index=False)
    assert names_of(rnb_sql.fit(path, "bad", features="a*")) == ["arrests", "age"]
    model = rnb_sql.fit(path, "bad", features="income", pairs=[["age", "region"]])
    assert names_of(model) == ["income", "age", "region", "age x region"]
    assert names_of(model.refit(frame.drop(columns="age"), drop="age")) == ["income", "region"]


def test_a_mitigation_takes_patterns(frame):
    mitigated = fit(frame).mitigate(frame, "sex", threshold=0.5, spec={"protected": ["inc*"]})
    assert "income" not in names_of(mitigated)


def test_a_search_keeps_the_order_the_riskiest_points_and_the_range(frame):
    grouped = frame.assign(sex=np.where(frame.income.fillna(50) + frame.id % 40 < 70, "f", "m"))
    model = fit(
        grouped,
        threshold=0.5,
        missing="riskiest",
        columns={"arrests": {"order": ARRESTS, "direction": "rising"}},
        scale={"range": [300, 850], "whole_points": True},
    )
    mitigated = model.mitigate(grouped, "sex", gap="demographic_parity", max_gap=0.05)
    assert mitigated.version != model.version
    assert extreme_scores(mitigated) == (300, 850)
    assert points_of(mitigated, "arrests").is_monotonic_decreasing
    assert points_of(mitigated, "income")["(missing)"] == points_of(mitigated, "income").min()


# ---- A range of scores


def extreme_scores(model):
    """By scoring every combination of values."""
    values = {
        "arrests": [*ARRESTS, "new", None],
        "age": [*range(17, 72), None],
        "income": [*range(20, 90), None],
        "region": [*"abcdefghz", None],
    }
    for name, binning in model.card.binnings().items():
        if binning.cuts is not None:
            sides = [each for feature in model.card.features for each in feature.binnings]
            cuts = {cut for side in sides if side.column == name for cut in side.cuts}
            values[name] = [0, *cuts, None]
    grid = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    scores = model.score(grid.assign(id=grid.index), allow_mismatch=True).score
    return scores.min(), scores.max()


@pytest.mark.parametrize("whole_points", [False, True])
@pytest.mark.parametrize("pairs", [0, [["age", "region"], ["income", "age"], ["region", "income"]]])
def test_the_possible_scores_span_the_range(frame, whole_points, pairs, tmp_path):
    choices = {"pairs": pairs, "features": ["arrests", "age", "income", "region"]}
    model = fit(frame, scale={"range": [300, 850], "whole_points": whole_points}, **choices)
    assert extreme_scores(model) == pytest.approx((300, 850), abs=1e-9)
    scores, usual = model.score(frame), fit(frame, **choices).score(frame)
    np.testing.assert_allclose(
        scores.probability, usual.probability, atol=0.01 if whole_points else 1e-9
    )
    assert scores.score.corr(usual.score) < -0.999
    assert (scores.score % 1 == 0).all() == whole_points
    assert_survives(model, frame, tmp_path)


def test_whole_points_meet_an_odd_range_when_the_effects_are_symmetric():
    rows = pd.DataFrame({"x": ["a"] * 100 + ["b"] * 100, "y": [1] * 30 + [0] * 100 + [1] * 70})
    model = rnb_sql.fit(rows, "y", scale={"range": [0, 101], "whole_points": True})
    assert sorted(set(model.score(rows).score)) == [0, 101]


def test_a_new_base_rate_keeps_the_scores_on_their_range(frame):
    model = fit(frame, scale={"range": [300, 850], "whole_points": True})
    scores = model.refit(frame, base_rate=0.05).score(frame)
    assert scores.score.equals(model.score(frame).score)
    assert scores.probability.mean() == pytest.approx(0.05)


# ---- Mistakes


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (
            {"columns": {"age": {"direction": "increasing"}}},
            r"\[columns.age\].*'monotone' or 'rising'",
        ),
        ({"columns": {"age": {"max_bin": 3}}}, r"\[columns.age\].*Did you mean 'max_bins'"),
        ({"columns": {"age": {"min_bin": 5}}}, r"\[columns.age\].*at most 0.5, not 5"),
        ({"columns": {"age": {"cuts": 30}}}, r"\[columns.age\], cuts must be a list"),
        ({"columns": {"age": {"cuts": [40, 30]}}}, r"\[columns.age\], cuts must rise"),
        ({"columns": {"age": {"missing": "worst"}}}, r"'riskiest' or \{ like = \.\.\. \}"),
        ({"columns": {"age": {"missing": {"as": 3}}}}, r"\[columns.age.missing\].*'like'"),
        ({"columns": {"age": {"missing": {"like": "old"}}}}, r"\[columns.age\].*not a number"),
        ({"columns": {"region": {"missing": {"like": "q"}}}}, r"\[columns.region\].*'a', 'b'"),
        ({"columns": {"age": {"threshold": 0.3}}}, r"\[columns.age\].*a general key"),
        ({"columns": {"age": [30, 40]}}, r"\[columns.age\] must be a table"),
        ({"columns": {"region": {"groups": ["a", "b"]}}}, r"\[columns.region\].*each is a list"),
        ({"cuts": [30]}, r"\[columns.NAME\]"),
        ({"method": "per_bin"}, "'naive', 'per-bin' or 'relaxed'"),
        ({"pairs": ["age", "income"]}, r"each is \[text, text\]"),
        ({"pairs": [["age", "incom"]]}, "Did you mean 'income'"),
        ({"scale": {"range": [850, 300]}}, r"\[scale\], range is \[lowest, highest\]"),
        ({"rules": [{"name": "a", "action": "flip", "to": 1}]}, "'override' or 'relabel'"),
    ],
)
def test_a_mistake_names_its_place_and_the_choices(frame, choices, message):
    with pytest.raises(RnbError, match=message):
        fit(frame[:300], **choices)


@pytest.mark.parametrize("pairs", [1, [["age", "income"]]], ids=["found", "named"])
@pytest.mark.parametrize("limit", [{"max_bins": 2}, {"min_bin": 0.35}], ids=str)
def test_a_pair_keeps_to_the_limits_on_bins(pairs, limit):
    rng = np.random.default_rng(0)
    age, income = rng.normal(size=(2, 3000))
    rows = pd.DataFrame({"age": age, "income": income})
    rows["bad"] = tables.outcomes(rng, age + income + 2 * age * income)
    pair = rnb_sql.fit(rows, "bad", pairs=pairs, **limit).card.features[-1]
    assert [len(binning.cuts) for binning in pair.binnings] == [1, 1]


def test_bins_for_a_pair_that_is_not_named_are_refused(frame):
    columns = {"age": {"paired": {"incom": {"cuts": [30]}}}}
    with pytest.raises(RnbError, match=r"columns.age.paired.incom\] gives bins for a pair"):
        fit(frame, pairs=[["age", "income"]], columns=columns)


def test_select_fills_every_place_on_a_table_that_is_larger_than_its_sample(monkeypatch):
    """`flag` lowers the risk given `cause`, and on all rows raises it by a hair alone."""
    monkeypatch.setattr("rnb_sql.fitting.sampler.MAX_ROWS", 3000)
    monkeypatch.setattr("rnb_sql.fitting.sampler._MIN_ROWS", 3000)
    cells = [(0, 0, 4000, 0.40), (0, 1, 1000, 0.15), (1, 0, 1000, 0.85), (1, 1, 4000, 0.59)]
    rows = pd.DataFrame(
        [(c, f, int(n < size * rate)) for c, f, size, rate in cells for n in range(size)],
        columns=["cause", "flag", "y"],
    )
    for seed in range(8):
        rng = np.random.default_rng(seed)
        drawn = rows.assign(weak=rng.random(len(rows)) < 0.4 + 0.12 * rows.y)
        drawn = drawn.assign(id=rng.permutation(len(rows)))
        model = rnb_sql.fit(drawn, "y", id="id", select=2, non_negative=True)
        assert names_of(model) == ["cause", "weak"]


@pytest.mark.parametrize(
    "choices", [{}, {"method": "per-bin"}, {"segment": "sex", "exclude": []}], ids=str
)
def test_moving_the_intercept_does_not_offset_the_riskiest_points(frame, choices):
    model = fit(frame, missing="riskiest", **choices)
    before = model.score(frame).probability
    assert before.mean() > frame.bad.mean() + 0.015  # far more than the refit may move it
    after = model.refit(frame, intercept_only=True).score(frame).probability
    assert after.to_numpy() == pytest.approx(before.to_numpy(), abs=0.002)


@pytest.mark.parametrize("choices", [{}, {"method": "per-bin", "infer": "parcel"}], ids=str)
def test_the_riskiest_points_are_not_taken_for_the_rejects_outcomes(frame, choices):
    choices = {"rejects": "id % 3 = 0", **choices}
    plain, cautious = fit(frame, **choices), fit(frame, missing="riskiest", **choices)
    rates = [each.card.training.history.inference.inferred_rate for each in (plain, cautious)]
    assert rates[1] == pytest.approx(rates[0], abs=0.002)
    complete = frame[frame.income.notna()]
    expected = plain.score(complete).probability.to_numpy()
    assert cautious.score(complete).probability.to_numpy() == pytest.approx(expected, abs=0.01)
