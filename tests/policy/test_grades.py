"""Rating grades: how they are made, read and back-tested."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportions_ztest

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.data.opening import open_table
from rnb_sql.evaluation.backtest import backtest
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.scored import Design, Scored
from rnb_sql.scorecard.card import Grade, Scale
from tests.people import FEATURES, people

ROWS = people(5000, 1)
SCALE = "grade,max_probability,expected_rate\n01,10%,5%\n02,0.4,0.25\n03,1,0.6\n"


@pytest.fixture(scope="module", params=[False, True], ids=["adverse", "favourable"])
def model(request):
    return rnb_sql.fit(people(3000), "y", id="id", features=FEATURES, favourable=request.param)


def graded(model, rows=ROWS):
    scores = model.score(rows)
    return scores.assign(y=rows.y, bad=rows.y != model.card.spec.favourable).groupby("grade")


def test_automatic_grades_are_ordered_distinct_and_well_sized(model):
    decided = model.policy(ROWS, grades=7)
    groups = graded(decided)
    sizes, bad = groups.size(), groups.bad.sum()
    assert list(sizes.index) == list("ABCDEFG")
    assert (sizes / len(ROWS)).between(0.25 / 7, 2 / 7).all()
    for first in range(6):
        pair = slice(first, first + 2)
        assert (
            proportions_ztest(bad.values[pair], sizes.values[pair], alternative="smaller")[1] < 0.06
        )
    lines = decided.choice.to_frame("grades")
    assert list(lines.share) == pytest.approx(list(sizes / len(ROWS)))
    assert list(lines.expected_rate) == pytest.approx(list(groups.probability.mean()))
    assert decided.card.spec.threshold is None


@pytest.mark.parametrize("favourable", [False, True])
def test_a_grade_lists_the_whole_scores_that_get_it(favourable):
    scale = {"points_to_double": 4, "base_score": 600, "base_odds": 9, "whole_points": True}
    coarse = rnb_sql.fit(people(3000), "y", features=FEATURES, favourable=favourable, scale=scale)
    decided = coarse.policy(ROWS, grades=4)
    lines, scores = decided.choice.to_frame("grades"), graded(decided).score
    assert list(lines.min_score[:-1]) == list(scores.min()[:-1])
    assert list(lines.max_score[1:]) == list(scores.max()[1:])
    second = f"{scores.min()['B']:.0f} to {scores.max()['B']:.0f}"
    assert second in str(decided.choice)
    assert second in str(decided)


def test_few_people_get_few_grades_however_often_they_repeat(model):
    rows = ROWS[:200]
    once = model.policy(rows, grades=12)
    copied = model.policy(rows.loc[rows.index.repeat(20)], grades=12)
    assert len(copied.card.grades) <= len(once.card.grades) + 1 < 10
    assert "can tell only" in str(once.choice)


def test_a_master_scale_is_in_bad_outcomes_and_is_tested_as_scipy_would(model, tmp_path):
    (path := tmp_path / "scale.csv").write_text(SCALE)
    decided, favourable = model.policy(ROWS, master_scale=path), model.card.spec.favourable
    scores = decided.score(ROWS)
    bad_chance = 1 - scores.probability if favourable else scores.probability
    expected = pd.cut(bad_chance, [0, 0.1, 0.4, 1], labels=["01", "02", "03"])
    assert list(scores.grade) == list(expected)
    groups = graded(decided)
    bad, good = groups.bad.sum(), groups.size() - groups.bad.sum()
    tests = decided.evaluate(ROWS).to_frame("grades").set_index("grade").loc[bad.index]
    rates = pd.Series({"01": 0.05, "02": 0.25, "03": 0.6})[bad.index]
    assert list(tests.p_value) == pytest.approx(
        list(stats.beta.cdf(rates, bad + 0.5, good + 0.5)), abs=1e-7
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("03,1,", "03,0.9,", "must have a max_probability of 1"),
        ("02,0.4", "02,40", "not a probability"),
        ("02,0.4", "02,", "not a probability"),
        ("02,", "01,", "listed twice"),
        ("0.25", "0.5", "outside its range"),
        ("0.4,0.25", "0.1,0.1", "is empty"),
        ("expected_rate", "pd", "lacks 'expected_rate'"),
    ],
)
def test_a_faulty_master_scale_is_refused(loan_model, tmp_path, old, new, message):
    (path := tmp_path / "scale.csv").write_text(SCALE.replace(old, new))
    with pytest.raises(RnbError, match=message):
        loan_model.policy("never read.csv", master_scale=path)


@pytest.mark.parametrize("design", ["plain", "weighted", "undersampled", "panel"])
def test_one_sound_grade_in_twenty_is_called_worse(design):
    """Each grade is one sample from a population whose outcome rate is as expected."""
    rng, count, verdicts = np.random.default_rng(0), 100, []
    grades = [Grade(str(place), (place + 1) / count, 0.1) for place in range(count)]
    for _ in range(6):
        ids = count * 400
        person = np.repeat(np.arange(ids), rng.integers(1, 6, ids) if design == "panel" else 1)
        rows = pd.DataFrame({"cluster_id": person, "y": (rng.random(ids) < 0.1)[person] * 1})
        rows = rows.assign(probability=(person % count + 0.5) / count, w=1.0)
        if design == "weighted":
            rows["w"] = rng.integers(50, 900, len(rows))
        if design == "undersampled":
            rows = rows[(rows.y == 1) | (rng.random(len(rows)) < 0.2)]
            rows["w"] = np.where(rows.y == 1, 1, 5)
        with open_table(rows.assign(score=0.0)) as table:
            layout = Design(weighted=True, has_ids=design == "panel")
            scale = Scale(100, 0, False)
            tests = backtest(Scored(table, Grouping(), 0.5, layout, scale), grades, False)
        verdicts += [test.verdict for test in tests]
    shares = pd.Series(verdicts).value_counts(normalize=True)
    assert (shares["worse"], shares["better"]) == pytest.approx((0.05, 0.05), abs=0.03)
