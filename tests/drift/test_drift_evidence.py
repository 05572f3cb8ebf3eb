"""Drift's limits follow how much evidence the rows hold: their weights, frequencies, ids and rare
values.
"""

import duckdb
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.stats import chi2

import rnb_sql
from tests import populations
from tests.tables import loans

DESIGNS = {
    "plain": (loans, {}),
    "weighted": (populations.weighted, {"weight": "w"}),
    "undersampled": (populations.undersampled, {"weight": "w"}),
    "panel": (populations.panel, {}),
}


def figures(found):
    return found.to_frame().set_index(["period", "feature"]).sort_index()


def view_of(model, rows, **options):
    with duckdb.connect() as connection:
        connection.from_df(rows).create("recent")
        connection.execute(model.drift_sql("recent", **options))
        return (
            connection.sql("FROM recent_drift").df().set_index(["period", "feature"]).sort_index()
        )


def assert_same(first, second):
    columns = ["rows", "psi", "psi_limit", "points_shift", "unseen", "status"]
    pd.testing.assert_frame_equal(
        first[columns], second[columns], check_dtype=False, check_index_type=False
    )


@pytest.fixture(scope="module")
def models():
    return {
        name: rnb_sql.fit(draw(6000, 0), "bad", id="id", **options)
        for name, (draw, options) in DESIGNS.items()
    }


@pytest.mark.parametrize("design", DESIGNS)
def test_false_alarms_are_rare_and_real_shifts_alarm(models, design):
    draw = DESIGNS[design][0]
    rows = draw(40_000, 1)
    rows["batch"] = np.arange(len(rows)) * 200 // len(rows)
    found = models[design].drift(rows, period="batch")
    assert sum(each.status == "alarm" for each in found.periods) <= 1
    if design != "plain":  # where the usual fixed limit would often have raised an alarm
        assert sum(each.score.psi > 0.25 for each in found.periods) > 10
    shifted = draw(3000, 2).assign(income=lambda rows: rows.income * 0.6)
    assert models[design].drift(shifted, outcomes=False).features[0].status == "alarm"


def test_the_limit_is_chi_squared_over_the_effective_sizes(models):
    card = models["panel"].card
    card = replace(card, spec=replace(card.spec, weight="w"))
    rows = populations.panel(60, 3).assign(w=np.arange(60) % 7 + 1.0)
    rows["id"] = rows.id.mask(rows.id == 0)
    by_rows = rows.w.sum() ** 2 / (rows.w**2).sum()
    units = pd.concat([rows.groupby("id").w.sum(), rows.w[rows.id.isna()]])
    by_ids = units.sum() ** 2 / (units**2).sum()
    limits = figures(rnb_sql.Model(card).drift(rows, outcomes=False)).psi_limit["(all)"]
    for feature in card.features:
        r, training = feature.id_correlation, card.training
        noise = (1 - r) * (1 / by_rows + 1 / training.observations) + r * (
            1 / by_ids + 1 / training.id_observations
        )
        assert limits[feature.name] == pytest.approx(
            chi2.isf(1e-4, len(feature.levels) - 1) * noise, rel=0.08
        )


@pytest.mark.parametrize("scale", [0.001, 10.01])
def test_the_scale_of_a_weight_never_matters(models, scale):
    rows = populations.weighted(80, 4).assign(w=lambda rows: rows.w.mask(rows.id < 9))
    first, second = (
        models["weighted"].drift(each) for each in (rows, rows.assign(w=rows.w * scale))
    )
    assert_same(figures(first), figures(second))
    assert vars(first.outcomes) == pytest.approx(vars(second.outcomes))


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_frequency_is_repeated_rows(weight):
    counted = populations.weighted(2000, 5).assign(
        n=lambda rows: rows.id % 4, batch=lambda rows: rows.id % 3
    )
    model = rnb_sql.fit(counted.drop(columns="batch"), "bad", id="id", frequency="n", weight=weight)
    rows = counted[:60]
    expanded = rows.loc[rows.index.repeat(rows.n)].drop(columns=["n", "id"])
    first, second = (model.drift(each, period="batch") for each in (rows, expanded))
    assert_same(figures(first), figures(second))
    assert_same(view_of(model, rows, period="batch", every="value"), figures(second))
    assert vars(first.outcomes) == pytest.approx(vars(second.outcomes))


def test_a_table_of_a_few_counts_can_alarm():
    grades = pd.DataFrame({"grade": list("AABBCC"), "bad": [0, 1] * 3})
    model = rnb_sql.fit(grades.assign(n=[950, 50, 600, 100, 70, 30]), "bad", frequency="n")
    found = model.drift(grades.assign(n=[190, 10, 90, 15, 490, 210]))
    assert (found.rows, found.status, found.features[0].psi_limit) == (1005, "alarm", 0.25)


def test_the_view_reads_ids_if_they_are_named_and_else_takes_them_to_repeat_as_in_training(models):
    model, rows = models["panel"], populations.panel(200, 6)
    assert_same(view_of(model, rows[:195], id="id"), figures(model.drift(rows[:195])))
    assert_same(view_of(model, rows.drop(columns="id")), figures(model.drift(rows)))
    assert_same(figures(model.drift(rows.drop(columns="id"))), figures(model.drift(rows)))


def test_rows_without_a_weight_are_counted_and_said(models, caplog):
    model, rows = models["weighted"], populations.weighted(3000, 7)
    rows.loc[300:, "income"] *= 0.5
    rows.loc[300:, "w"] = np.nan
    rows.loc[:9, "w"] = 0
    found = model.drift(rows)
    assert (found.rows, found.rows_without_weight, found.rows_with_zero_weight) == (2990, 2700, 10)
    assert (found.status, found.outcomes.rows) == ("alarm", 2990)
    assert (
        "2,700 rows have no usable weight" in caplog.text
        and "2,700 of the rows have no weight" in repr(found)
    )
    assert_same(figures(found), figures(model.drift(rows.fillna({"w": rows.w[10:].mean()}))))
    assert_same(view_of(model, rows), figures(found))
    assert_same(
        figures(model.drift(rows.assign(w=np.nan))), figures(model.drift(rows, weighted=False))
    )


@pytest.mark.parametrize("options", [{}, {"columns": {"trade": {"min_people": 1}}}, {"pairs": 1}])
def test_a_long_tail_of_values_is_no_drift(options):
    training, fresh = (populations.long_tailed(3000, seed) for seed in (0, 1))
    model = rnb_sql.fit(training, "bad", **options)
    assert model.drift(training).to_frame().psi[1:].max() < 0.01
    found = model.drift(fresh.assign(batch=fresh.index // 50), period="batch")
    assert found.passed and max(shift.unseen for shift in found.features) > 0.05
    assert_same(view_of(model, fresh), figures(model.drift(fresh)))
    assert not model.drift(fresh.assign(trade=fresh.trade.mask(fresh.index < 600, "new"))).passed


def test_another_third_of_compas_raises_no_alarm(public_data):
    rows = pd.read_csv(public_data / "compas.csv")
    model = rnb_sql.fit(
        rows[rows.id % 3 == 0], "two_year_recid", id="id", features=["age", "c_charge_desc"]
    )
    assert model.drift(rows[rows.id % 3 == 1]).status == "stable"


@pytest.mark.parametrize(("new", "status"), [(2, "stable"), (4, "stable"), (12, "alarm")])
def test_a_few_new_values_in_a_small_period_are_no_alarm(loan_model, new, status):
    rows = loans(40, seed=8).assign(purpose=lambda rows: rows.purpose.mask(rows.id < new, "boat"))
    assert loan_model.drift(rows).status == status
    assert not loan_model.drift(rows, max_unseen=0).passed
