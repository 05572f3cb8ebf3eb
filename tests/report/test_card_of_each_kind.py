"""The card of classes, a count, an amount or a time to event, as text, as data and as a file."""

import math

import pandas as pd
import pytest
from scipy.special import expit

import rnb_sql
from rnb_sql import Model, RnbError
from tests import made_cards

ROWS = made_cards.new_rows()


def test_the_base_rate_times_a_rows_multipliers_is_its_rate(loan_model):
    model = Model(made_cards.count(loan_model.card))
    row, levels = model.score(ROWS[9:10]).iloc[0], model.levels
    points = row.filter(like="points_").tolist()
    multipliers = levels.multiplier[levels.points.isin(points)]
    base = model.to_dict()["base"]
    assert base * math.prod(multipliers) == pytest.approx(row.rate)
    assert f"The base rate is {base:#.4g}," in str(model)
    assert all(f" {each:.3f} " in str(model) for each in multipliers)


def test_a_periods_points_and_the_score_give_its_hazard(loan_model):
    model = Model(made_cards.time(loan_model.card, (1, 2)))
    row = model.score(ROWS[9:10]).iloc[0]
    periods = model.levels.query("feature == '(period)'").set_index("level")
    hazard = 1 - (1 - row.probability_by_2) / (1 - row.probability_by_1)
    assert expit((row.score + periods.points["2"]) / 100) == pytest.approx(hazard)
    baseline = expit((model.card.initial_score + periods.points["2"]) / 100)
    assert periods.baseline_hazard["2"] == pytest.approx(baseline)
    assert f"{baseline:.2%}" in str(model)


def test_each_class_has_a_column_of_points(loan_model):
    model = Model(made_cards.classes(loan_model.card, ("a", "b", "c")))
    points = model.levels.query("level == 'home'").points
    line = next(line for line in str(model).splitlines() if " home " in line)
    assert line.split()[-3:] == [f"{each:+.1f}" for each in points]
    assert model.features["class"].unique().tolist() == ["a", "b", "c"]
    assert 'outcome = "classes"' in model.to_spec()


@pytest.mark.parametrize("kind", made_cards.KINDS)
def test_a_card_file_can_be_read_but_is_never_taken_for_a_binary_one(loan_model, kind, tmp_path):
    model = Model(made_cards.KINDS[kind](loan_model.card))
    for path in (tmp_path / "card.xlsx", tmp_path / "card.csv"):
        model.save_card(path)
        with pytest.raises(RnbError, match="only one of a yes or no outcome can be imported"):
            rnb_sql.import_card(path)
    levels = pd.read_csv(path).query("feature != '(initial score)'")
    assert levels.points.tolist() == pytest.approx(model.levels.points.tolist())
    with pytest.raises(RnbError, match="PMML needs a model of a yes or no outcome"):
        model.save_card(tmp_path / "card.pmml")
