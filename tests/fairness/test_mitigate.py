import numpy as np
import pytest

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.data.opening import open_table
from rnb_sql.data.outcome import label
from rnb_sql.fairness.resampling import undersampled
from rnb_sql.fitting import sampler
from tests.people import FEATURES, people

ROWS = people(4000)
RULE = {
    "name": "clean",
    "action": "relabel",
    "to": 0,
    "band": [250, 350],
    "when": [{"column": "priors", "equals": 0}],
}


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(ROWS, "y", id="id", features=FEATURES, threshold=0.5)


def gap_of(model, rows, outcome=None):
    rates = (
        model.score(rows)
        .decision[rows.y.isin([0, 1] if outcome is None else [outcome])]
        .groupby(rows.race)
        .mean()
    )
    return abs(rates["b"] - rates["a"])


def test_relabelling_fits_the_new_labels_and_reports_against_both():
    rows = ROWS.assign(risk=500 - 6 * ROWS.age + 20 * ROWS.priors + ROWS.id % 60).drop(columns="y")
    old = rows.risk > 250
    new = old & ~((rows.risk <= 350) & (rows.priors == 0))
    first = rnb_sql.fit(rows, "risk", above=250, id="id", features=FEATURES, threshold=0.5)
    fairer = first.mitigate(rows, "age:30", spec={"rules": [RULE]})
    direct = rnb_sql.fit(rows.assign(new=new), "new", id="id", features=FEATURES)
    assert fairer.score(rows).probability.to_numpy() == pytest.approx(
        direct.score(rows).probability, abs=1e-8
    )
    found = fairer.mitigation
    audits = [found.before, found.before_relabelled, found.after, found.after_relabelled]
    expected = [
        (each.score(rows).decision == labels).mean()
        for each in (first, fairer)
        for labels in (old, new)
    ]
    assert [audit.overall.accuracy for audit in audits] == pytest.approx(expected)
    assert [
        fairer.evaluate(rows, relabelled=flag).accuracy for flag in (False, True)
    ] == pytest.approx(expected[2:])
    assert f"{(old != new).sum()} training rows were relabelled" in str(found)


def test_balancing_decides_as_the_balanced_model_does_and_stays_calibrated(model):
    fairer = model.mitigate(ROWS, "race", balance=True)
    spec = model.card.spec
    with open_table(ROWS) as table, undersampled(label(table, spec)[0], spec) as kept:
        balanced = table.engine.arrow(f"SELECT * FROM {kept.rows.table.relation}").to_pandas()
    assert balanced.y.sum() == ROWS.y.sum() and balanced.y.mean() == pytest.approx(0.5, abs=0.02)
    papers, scores = (
        rnb_sql.fit(balanced, "y", id="id", features=FEATURES).score(ROWS),
        fairer.score(ROWS),
    )
    assert list(scores.decision) == list(papers.probability > 0.5)
    assert scores.probability.mean() == pytest.approx(ROWS.y.mean(), abs=0.01)
    assert model.mitigate(ROWS[::-1], "race", balance=True).version == fairer.version


def test_reweighing_equals_a_fit_with_kamiran_and_calders_weights(model):
    by_group, by_outcome, by_both = (
        ROWS.groupby(keys).id.transform("size") for keys in ("race", "y", ["race", "y"])
    )
    weighed = ROWS.assign(w=by_group * by_outcome / by_both / len(ROWS))
    expected = (
        rnb_sql.fit(weighed, "y", id="id", features=FEATURES, weight="w").score(ROWS).probability
    )
    assert model.mitigate(ROWS, "race", reweigh=True).score(
        ROWS
    ).probability.to_numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("remedy", ["balance", "reweigh"])
def test_a_resampled_model_describes_the_real_rows(model, remedy):
    fairer = model.mitigate(ROWS, "race", **{remedy: True})
    jobs, scores = fairer.levels.query("feature == 'job'").set_index("level"), fairer.score(ROWS)
    assert jobs.negatives["none"] == pytest.approx(((ROWS.job == "none") & (ROWS.y == 0)).sum())
    assert all(
        each.baseline == pytest.approx(scores[f"points_{each.name}"].mean())
        for each in fairer.card.features
    )
    bands = fairer.card.training.scores
    assert np.bincount(np.digitize(scores.score, bands.cuts)) / len(ROWS) == pytest.approx(
        bands.shares
    )
    assert fairer.evaluate(ROWS).basis == "training"


@pytest.mark.parametrize(
    ("gap", "outcomes", "method"),
    [
        ("demographic_parity", [None], "relaxed"),
        ("equal_opportunity", [1], "per-bin"),
        ("equalized_odds", [0, 1], None),
    ],
)
def test_the_search_narrows_the_gap_and_keeps_most_of_the_accuracy(model, gap, outcomes, method):
    fairer = model.mitigate(ROWS, "race", gap=gap, max_gap=0.04, method=method)
    (chosen,) = [point.training for point in fairer.mitigation.frontier if point.chosen]
    assert max(gap_of(model, ROWS, outcome) for outcome in outcomes) > 0.15
    assert max(gap_of(fairer, ROWS, outcome) for outcome in outcomes) == pytest.approx(chosen.gap)
    assert chosen.gap <= 0.04 and chosen.accuracy > model.evaluate(ROWS).accuracy - 0.04
    assert fairer.score(ROWS).probability.mean() == pytest.approx(ROWS.y.mean(), abs=0.01)


def test_the_search_drops_the_group_column_and_keeps_the_constraints(rnb, tmp_path):
    ROWS.to_csv(data := tmp_path / "people.csv", index=False)
    first, second, split = tmp_path / "first.json", tmp_path / "second.json", ["--holdout", 0.25]
    rnb("fit", data, "--target", "y", "--id", "id", "--non-negative", *split, "-o", first)
    command = ["mitigate", first, data, "--group", "race", "-o", second, *split]
    assert "--threshold" in rnb.error(*command)
    found = rnb.json(*command, "--threshold", 0.5, "--pick", 7)
    fairer = rnb_sql.load(second)
    assert "race" in set(rnb_sql.load(first).features.name)
    assert (
        len(fairer.score(ROWS.drop(columns="race"))) == len(ROWS)
        and fairer.features.weight.min() >= 0
    )
    assert fairer.features.p_value.isna().all()
    assert [point["number"] for point in found["frontier"] if point["chosen"]] == [7]
    assert found["frontier"][6]["held_out"]["accuracy"] == found["after"]["overall"]["accuracy"]
    assert (found["after"]["basis"], found["after"]["overall"]["rows"]) == (
        "held out",
        4000 - fairer.card.training.rows,
    )


def test_the_search_works_from_a_sample_of_a_large_table(model, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ROWS", 20_000)
    rows = people(45_000, 3)
    fairer = model.mitigate(rows, "race", max_gap=0.05)
    assert gap_of(fairer, rows) <= 0.05 and fairer.card.training.rows == 45_000


def test_a_goal_out_of_reach_exits_3(rnb, model, tmp_path):
    ROWS.to_parquet(data := tmp_path / "people.parquet")
    model.save(path := tmp_path / "m.json")
    found = rnb(
        "mitigate",
        path,
        data,
        "--group",
        "race",
        "--max-gap",
        1e-9,
        "-o",
        tmp_path / "out.json",
        status=3,
    )
    assert "also an input" in rnb.error("mitigate", path, data, "--group", "race", "-o", path)
    assert "this is the nearest" in found.stdout and "training rows, which flatters" in found.stdout


def test_adult_reaches_parity_on_held_out_rows(public_data):
    data, split = public_data / "folds" / "adult.parquet", {"test_where": "fold = 0"}
    first = rnb_sql.fit(data, "y", exclude=["fold", "sex"], threshold=0.5, **split)
    after = first.mitigate(data, "sex", max_gap=0.01, method="per-bin", **split).mitigation.after
    assert abs(after.widest("demographic_parity").value) <= 0.02 and after.overall.accuracy > 0.835


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gap": "four_fifths"}, "no measure"),
        ({"gap": "equalized_odds", "balance": True}, "does not go with"),
        ({"max_gap": 2}, "between 0 and 1"),
        ({"spec": {"target": "sex"}}, "would not compare"),
        ({"spec": {}}, "nothing to do"),
        (
            {"spec": {"rules": [{**RULE, "when": [{"column": "prior", "equals": 0}]}]}},
            "Did you mean 'priors'",
        ),
        (
            {"spec": {"rules": [{**RULE, "when": [{"column": "priors", "sql": "1 = 1"}]}]}},
            "there is no key 'sql'",
        ),
        (
            {
                "pick": 1,
                "spec": {
                    "rules": [
                        {**RULE, "action": "override", "when": [{"column": "race", "equals": "b"}]}
                    ]
                },
            },
            "reads the group",
        ),
        ({"where": "id < 40"}, "too few rows"),
    ],
)
def test_bad_requests_are_refused(model, options, message):
    with pytest.raises(RnbError, match=message):
        model.mitigate(ROWS, "race", **options)


def test_the_rows_need_neither_the_key_nor_a_protected_column():
    model = rnb_sql.fit(ROWS, "y", id="id", features=FEATURES, protected="sex", threshold=0.5)
    fairer = model.mitigate(ROWS.drop(columns=["id", "sex"]), "race", holdout=0.3)
    assert (fairer.card.spec.id, set(fairer.card.spec.protected)) == ("id", {"sex", "race"})
    assert gap_of(fairer, ROWS) < gap_of(model, ROWS) / 2


def test_the_outcome_is_no_group(model):
    with pytest.raises(RnbError, match="is the outcome"):
        model.mitigate(ROWS, "Y")


@pytest.mark.parametrize(("threshold", "blamed"), [(0.15, False), (0.5, True)])
def test_lost_accuracy_is_laid_at_the_search_only_if_it_was_lost_there(threshold, blamed):
    rows = ROWS.assign(race=np.where((ROWS.y == 1) ^ (ROWS.id % 200 == 0), "a", "b"))
    model = rnb_sql.fit(rows, "y", id="id", features=FEATURES, threshold=threshold)
    found, guess = (
        model.mitigate(rows, "race", max_gap=1e-6).mitigation,
        max(rows.y.mean(), 1 - rows.y.mean()),
    )
    assert (
        found.after.overall.accuracy <= guess and (found.before.overall.accuracy > guess) == blamed
    )
    assert ("no more accurate" in str(found)) == blamed
