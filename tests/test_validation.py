import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.engines.opening import open_table
from rnb_sql.evaluation.splits import Plan
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.outcome import label
from tests.people import FEATURES, people


def held_out(rows, plan, id):
    with open_table(rows) as table, plan.splits(label(table, Spec("y"))[0], id) as splits:
        return [table.engine.arrow(f"SELECT * FROM {split.test.table.relation}").to_pandas() for split in splits]


@pytest.mark.parametrize("plan", [{"holdout": 0.3}, {"folds": 3}])
def test_figures_equal_those_of_separate_fits(plan):
    rows, options = people(1500), {"id": "id", "features": FEATURES}
    model = rnb_sql.fit(rows, "y", **options, **plan)
    tests = held_out(rows, Plan(**plan), "id")
    fits = [rnb_sql.fit(rows[~rows.id.isin(test.id)], "y", **options) for test in tests]
    y, p = pd.concat(tests).y, pd.concat(fit.score(test) for fit, test in zip(fits, tests)).probability
    assert model.validation.rows == len(y) == (1500 if "folds" in plan else pytest.approx(450, abs=60))
    assert model.validation.brier == pytest.approx(brier_score_loss(y, p), abs=1e-9)
    assert model.validation.auc == pytest.approx(roc_auc_score(y, p), abs=1e-9)
    assert model.card.training.rows == (1500 if "folds" in plan else 1500 - len(y))


@pytest.mark.parametrize("id", ["id", "key", None])
def test_folds_part_the_rows_whatever_their_order(id):
    rows = people(600).assign(row=lambda rows: rows.id, id=lambda rows: rows.id // 3)
    rows["key"] = "k" + rows.id.astype(str)
    first, second = (held_out(each, Plan(folds=4), id) for each in (rows, rows.sample(frac=1, random_state=1)))
    assert [set(fold.row) for fold in first] == [set(fold.row) for fold in second]
    assert sorted(pd.concat(first).row) == list(range(600))
    assert id is None or sum(fold[id].nunique() for fold in first) == 200


def test_cross_validation_sees_through_noise_that_the_training_rows_flatter():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({f"x{place}": rng.integers(0, 25, 600) for place in range(8)}).assign(y=rng.integers(0, 2, 600))
    model = rnb_sql.fit(rows, "y", plain=True, folds=3)
    assert model.evaluate(rows).auc > 0.75
    assert model.validation.auc == pytest.approx(0.5, abs=0.07)


def test_the_command_prints_and_records_the_figures(rnb, tmp_path):
    people(1000).to_csv(data := tmp_path / "people.csv", index=False)
    options = ["--target", "y", "--id", "id", "--test-where", "id % 4 = 0", "--by", "sex", "-o", tmp_path / "m.json"]
    found = rnb.json("fit", data, *options)["validation"]
    assert (found["rows"], found["basis"], len(found["groups"])) == (250, "held out", 2)
    assert f"Brier {found['brier']:.4f}" in rnb("show", tmp_path / "m.json").stdout
    again = rnb.json("evaluate", tmp_path / "m.json", data, "--where", "id % 4 = 0")
    assert again["brier"] == pytest.approx(found["brier"], abs=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 30}, "between 0 and 1"),
        ({"folds": 1}, "from 2 to"),
        ({"folds": 3, "holdout": 0.3}, "only one"),
        ({"test_where": "id < 0"}, "No row is held out"),
        ({"test_where": "id >= 0"}, "Every row is held out"),
        ({"test_where": "idd > 5"}, "--test-where is not a valid condition"),
        ({"by": "sex"}, "needs --holdout"),
    ],
)
def test_bad_plans_are_refused(options, message):
    with pytest.raises(RnbError, match=message):
        rnb_sql.fit(people(200), "y", id="id", **options)


def test_a_split_without_an_id_sorts_once(caplog):
    with caplog.at_level("DEBUG", "rnb_sql.queries"):
        rnb_sql.fit(people(600).drop(columns="id"), "y", features=FEATURES, folds=3)
    sorts = [text for text in caplog.messages if "rnb_lot" in text and "ROW_NUMBER" in text and "DESCRIBE" not in text]
    assert len(sorts) == 1


@pytest.mark.parametrize(
    "columns",
    ["CAST(priors AS HUGEINT) + 9007199254740992 AS code", "priors + 9007199254740992 AS code, to_days(-1) AS span"],
)
def test_a_split_without_an_id_takes_types_that_a_copy_cannot_hold(columns):
    with duckdb.connect() as db:
        db.from_df(people(1500)).create("people")
        spec = {"features": ["code"], "columns": {"code": {"kind": "category"}}}
        model = rnb_sql.fit(f"SELECT y, age, {columns} FROM people", "y", db=db, spec=spec, holdout=0.3)
    assert "9007199254740993" in model.card.binnings()["code"].slot_of_value()
