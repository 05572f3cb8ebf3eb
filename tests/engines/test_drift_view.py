import datetime

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from tests.drift.outcome_kinds import model_of, policies
from tests.engines.conftest import on_engines, variation
from tests.engines.engines import ZetaSQL, statements
from tests.populations import long_tailed
from tests.tables import loans

FIGURES = ["rows", "psi", "psi_limit", "points_shift", "missing", "training_missing", "unseen"]


@pytest.mark.parametrize(
    "options",
    [
        variation({}),
        {"period": "opened", "every": "quarter"},
        variation({"period": "purpose", "every": "value"}),
    ],
)
def test_the_drift_view_gives_the_commands_figures(warehouse, loan_model, options):
    rows = loans(200, seed=3).drop(columns="bad")
    rows["opened"] = [None, *(datetime.date(2024, 1 + row % 12, 28) for row in range(199))]
    rows.loc[:20, "purpose"] = "boat"
    assert_view_matches(warehouse, loan_model, rows, options)


def test_the_drift_view_follows_weights_frequencies_ids_and_rare_values(warehouse):
    def design(rows):
        place = rows.index
        return rows.assign(
            person=place // 2,
            w=1.5 + place % 5,
            n=1 + place % 2,
            opened=20240115 + 100 * (place % 3),
        )

    training = design(long_tailed(3000, seed=0))
    model = rnb_sql.fit(
        training, "bad", id="person", weight="w", frequency="n", features=["trade", "x"]
    )
    rows = design(long_tailed(200, seed=1)).drop(columns="bad")
    rows.loc[:20, "w"] = np.nan
    assert_view_matches(warehouse, model, rows, {"period": "opened", "id": "person"})


def test_the_drift_view_gives_the_mix_of_predicted_classes(warehouse):
    rows = policies(200, seed=1)[["a", "b", "c"]].query("a < 'v3'")
    assert_view_matches(warehouse, model_of("kind"), rows, {})


@pytest.mark.parametrize("name", on_engines("sqlite", "postgres", "mysql"))
def test_other_outcomes_are_watched_and_refitted_in_place(engines, name):
    warehouse, rows = engines(name), policies(400, seed=1)
    warehouse.load("policies", rows)
    table, db = f"{warehouse.prefix}policies", warehouse.connection
    for model in map(model_of, ("cost", "kind", "event")):
        found = model.drift(table, period="c", db=db).to_frame("outcomes")
        pd.testing.assert_frame_equal(found, model.drift(rows, period="c").to_frame("outcomes"))
    moved = model.refit(table, intercept_only=True, db=db)
    assert moved.version == model.refit(rows, intercept_only=True).version


def assert_view_matches(warehouse, model, rows, options):
    warehouse.load("recent", rows)
    if isinstance(warehouse, ZetaSQL):  # which runs only queries
        (create,) = statements(
            model.drift_sql(warehouse.table, "bigquery", name="a.b", **options), "bigquery"
        )
        view = warehouse.run(create[create.index("WITH rnb_") :])
    else:
        warehouse.run_script(
            model.drift_sql(f"{warehouse.prefix}recent", warehouse.dialect, **options)
        )
        view = warehouse.run(f"SELECT * FROM {warehouse.prefix}recent_drift")
        warehouse.run(f"DROP VIEW {warehouse.prefix}recent_drift")
    expected = model.drift(rows, **options).to_frame().set_index(["period", "feature"]).sort_index()
    view = view.set_index(["period", "feature"]).sort_index()
    assert list(view["status"].items()) == list(expected["status"].items())
    np.testing.assert_allclose(
        view[FIGURES].astype(float), expected[FIGURES].astype(float), rtol=1e-9, atol=1e-12
    )
