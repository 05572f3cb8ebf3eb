"""A model with derived columns does all that one does whose table holds those columns already."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.scorecard.expression import Column, operation
from tests.tables import outcomes

DERIVED = {
    "ratio": "loan / Value",
    "days_open": "date_diff('day', opened, applied)",
    "at_night": "hour(applied) < 6",
    "area": "left(zip, 2)",
    "is_new": "days_open < 200",
    "unused": "spare * 2",
}
FEATURES = ["ratio", "days_open", "at_night", "area", "loan"]
OPTIONS = {"id": "id", "features": FEATURES, "threshold": 0.4}


@pytest.fixture(scope="module")
def raw():
    rng, size = np.random.default_rng(0), 2000
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=size), "D")
    rows = pd.DataFrame(
        {
            "id": range(size),
            "loan": rng.integers(1, 90, size) * 1000,
            "value": rng.integers(0, 60, size) * 2000.0,
            "opened": opened,
            "applied": opened + pd.to_timedelta(rng.integers(24 * 700, size=size), "h"),
            "zip": rng.choice(["02134", "02999", "10001", "94110"], size),
            "sex": rng.choice(["f", "m"], size),
            "spare": rng.normal(size=size),
        }
    )
    known = by_pandas(rows)
    log_odds = known.ratio.fillna(1).clip(0, 2) - known.days_open / 300 + known.at_night
    return rows.assign(bad=outcomes(rng, (log_odds - (known.area == "02")).to_numpy(float)))


def by_pandas(rows):
    days = (rows.applied.dt.normalize() - rows.opened).dt.days
    return rows.assign(
        ratio=rows.loan / rows.value.replace(0, np.nan),
        days_open=days.astype(float),
        at_night=rows.applied.dt.hour < 6,
        area=rows.zip.str[:2],
        is_new=days < 200,
    )


@pytest.fixture(scope="module")
def model(raw):
    return rnb_sql.fit(raw, "bad", derived=DERIVED, **OPTIONS)


@pytest.fixture(scope="module")
def twin(raw):
    return rnb_sql.fit(by_pandas(raw), "bad", **OPTIONS)


@pytest.fixture(scope="module")
def scores(twin, raw):
    return twin.score(by_pandas(raw)).drop(columns="model_version")


def test_it_scores_as_its_twin_from_the_raw_columns_alone(model, raw, scores, tmp_path):
    model.save(tmp_path / "model.json")
    needed = raw.drop(columns=["spare", "sex", "bad"]).assign(ratio=0)  # which must not be read
    needed.rename(columns={"value": "worth"}).to_csv(tmp_path / "new.csv", index=False)
    loaded = rnb_sql.load(tmp_path / "model.json")
    found = loaded.score(tmp_path / "new.csv", rename={"worth": "value"})
    pd.testing.assert_frame_equal(found[scores.columns], scores, check_dtype=False)
    pd.testing.assert_frame_equal(
        model.derived_columns(raw), by_pandas(raw)[FEATURES[:4]], check_dtype=False
    )
    with pytest.raises(RnbError, match="needs: 'value'"):
        model.score(raw.drop(columns="value"))


def test_a_file_is_read_as_in_training(raw, tmp_path):
    written = raw.assign(value=[f"${each:,.0f}" for each in raw.value])
    written.to_csv(tmp_path / "all.csv", index=False)
    model = rnb_sql.fit(tmp_path / "all.csv", "bad", derived=DERIVED, **OPTIONS)
    few = written[written.zip == "10001"].head(3)  # whose codes would be read as numbers
    few.to_csv(tmp_path / "few.csv", index=False)
    found = model.derived_columns(tmp_path / "few.csv")
    assert list(found.area) == ["10"] * 3
    assert list(found.ratio) == list(by_pandas(raw).ratio[few.index])


def test_a_column_of_another_type_is_refused_unless_it_is_empty(model, raw):
    with pytest.raises(RnbError, match="reads 'zip' as type text"):
        model.score(raw.assign(zip=raw.zip.astype(int)))
    found = model.derived_columns(raw.head(1).assign(zip=np.nan, opened=None))
    assert found.isna().iloc[0].tolist() == [False, True, False, True]


FILLED = {
    "filled": "coalesce(loan, 0) / value",
    "is_large": "coalesce(loan, 0) > 45000",
    "days_open": "coalesce(date_diff('day', opened, applied), 0)",
    "area": "coalesce(left(zip, 2), '10')",
}


@pytest.fixture(scope="module")
def filling(raw):
    return rnb_sql.fit(raw, "bad", derived=FILLED, features=list(FILLED), id="id", method="naive")


def test_stray_text_in_a_raw_number_is_unseen_and_not_filled_in(filling, raw, caplog):
    rows = raw.head(3).assign(loan=["refused", "NA", None], value=1000.0)
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("loans", connection)
        exported = pd.read_sql(filling.to_sql("loans", "sqlite", query="scores"), connection)
    for found in (filling.score(rows), exported):
        assert list(found.unseen) == [2, 0, 0]
        for points in (found.points_filled, found.points_is_large):
            assert points[0] == 0 != points[1] == points[2]
    assert "'refused' (not a number)" in caplog.text


@pytest.mark.parametrize(
    ("column", "broken", "message"),
    [
        ("zip", lambda rows: rows.zip.where(rows.id % 5 == 0), "zip is missing in 1,600"),
        ("opened", lambda rows: rows.opened.where(rows.id % 2 == 0), "opened is missing in 1,000"),
        ("opened", lambda rows: pd.Timestamp(0), "opened is 1970-01-01"),
        ("loan", lambda rows: rows.loan * 100, "loan is about 100 times"),
        ("loan", lambda rows: 80_000, "loan is 80000 in all"),
    ],
)
def test_a_broken_raw_column_stops_a_run(filling, raw, column, broken, message):
    with pytest.raises(RnbError, match=message):
        filling.score(raw.assign(**{column: broken}))


def test_the_exported_feed_check_covers_raw_columns(filling, raw):
    def faults(rows):
        with duckdb.connect() as connection:
            found = connection.register("loans", rows).sql(query).df()
        return set(zip(found.feature, found.fault, found.verdict))

    query = filling.to_sql("loans", "duckdb", query="feed-check")
    assert faults(raw) == set()
    assert ("zip", "missing", "stop") in faults(raw.assign(zip=raw.zip.where(raw.id % 5 == 0)))
    assert "94110" not in query + str(filling.card.training.raw_profiles)


def test_sql_server_refuses_what_it_could_not_compile(model):
    nested = Column("loan", "integer")
    for limit in range(11):
        nested = operation("case", operation("<", Column("loan", "integer"), limit), limit, nested)
    spec = replace(model.card.spec, derived={**model.card.derived, "ratio": nested})
    assert "CASE" in model.to_sql("loans", "tsql")
    with pytest.raises(RnbError, match="nest CASE more than 10 deep"):
        rnb_sql.Model(replace(model.card, spec=spec)).to_sql("loans", "tsql")


def test_it_is_measured_and_refitted_as_its_twin(model, twin, raw):
    def figures(model, rows):
        refitted = model.refit(rows.head(1500), allow_worse=True)
        return [
            model.evaluate(rows, by="is_new").to_frame(),
            model.drift(rows.tail(900)).to_frame(),
            model.explain(rows, 7).to_frame(),
            refitted.score(rows.head(5))[["score"]],
        ]

    for found, wanted in zip(figures(model, raw), figures(twin, by_pandas(raw))):
        pd.testing.assert_frame_equal(found, wanted, rtol=1e-9)


@pytest.mark.parametrize(
    ("column", "gone"), [("loan", {"loan", "ratio"}), ("applied", {"days_open", "at_night"})]
)
def test_dropping_a_column_drops_what_is_derived_from_it(model, raw, column, gone):
    without = raw.drop(columns=column)
    refitted = model.refit(without, drop=column)
    assert set(FEATURES) - set(refitted.card.binnings()) == gone
    assert len(refitted.score(without)) == len(raw)


def test_an_incumbent_keeps_its_own_meaning_of_a_name(model, raw):
    derived = {"ratio": "spare / loan"}
    other = rnb_sql.fit(raw, "bad", derived=derived, features=["ratio", "value"], id="id")
    assert model.evaluate(raw, against=other).against.auc == pytest.approx(other.evaluate(raw).auc)


def test_its_spec_gives_the_model_again(model, raw):
    spec = tomllib.loads(model.to_spec())
    assert spec["derived"]["days_open"] == DERIVED["days_open"]
    again = rnb_sql.fit(raw.drop(columns="spare"), spec=spec)
    assert list(again.score(raw).score) == pytest.approx(list(model.score(raw).score))


def test_the_version_follows_the_expressions_that_score(model):
    def version(**changes):
        spec = replace(model.card.spec, derived={**model.card.derived, **changes})
        return rnb_sql.Model(replace(model.card, spec=spec)).version

    other = operation("abs", Column("loan", "integer"))
    assert version(unused=other) == model.version != version(ratio=other)


def test_deployed_and_exported_views_need_only_raw_columns(model, raw, scores, tmp_path):
    rows = raw.drop(columns="spare")
    with duckdb.connect(tmp_path / "bank.duckdb") as connection:
        connection.from_df(rows).create("loans")
        model.deploy("loans", db=connection, name="risk")
        assert model.verify("loans", db=connection, name="risk").passed
        found = connection.sql("SELECT score FROM risk_scores ORDER BY id").df()
    assert list(found.score) == pytest.approx(list(scores.score))
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("loans", connection)
        connection.executescript(model.to_sql("loans", "sqlite", name="risk"))
        found = pd.read_sql("SELECT score FROM risk_scores ORDER BY id", connection)
        check = model.to_sql("loans", "sqlite", query="self-check")
        assert connection.execute(check).fetchall() == []
        assert connection.execute(check.replace(" / NULLIF(", " * NULLIF(")).fetchall()
    assert list(found.score) == pytest.approx(list(scores.score))


def test_segments_rules_and_pairs_take_derived_columns(raw):
    rule = {"name": "night", "action": "override", "to": 1}
    rule["when"] = [{"column": "at_night", "one_of": [True]}]
    options = {**OPTIONS, "features": ["ratio", "area"], "pairs": [["ratio", "area"]]}
    options |= {"segment": "is_new", "rules": [rule]}
    found = rnb_sql.fit(raw, "bad", derived=DERIVED, **options).score(raw)
    wanted = rnb_sql.fit(by_pandas(raw), "bad", **options).score(by_pandas(raw))
    pd.testing.assert_frame_equal(*(each.drop(columns="model_version") for each in (found, wanted)))


def test_protection_is_inherited_and_exclusion_is_not(raw):
    derived = {"is_f": "sex = 'f'", "hidden": "if(is_f, loan, 0)", "ratio": "loan / value"}
    found = rnb_sql.explore(raw, "bad", derived=derived, protected="sex", exclude="value")
    assert [found[name].left_out for name in derived] == ["protected", "protected", None]


def test_a_mitigation_bars_all_that_shares_a_raw_column_with_the_group(model, raw):
    assert list(model.mitigate(raw, group="is_new").card.binnings()) == ["ratio", "area", "loan"]


@pytest.mark.parametrize(
    ("derived", "options", "message"),
    [
        ({"a": "bad + 1", "b": "a"}, {}, "'a' reads 'bad', which is the outcome"),
        ({"a": "spare * 2"}, {"weight": "spare"}, "which is the weight"),
        ({"a": "loan + 1"}, {"weight": "a"}, "cannot be the weight"),
        ({"LOAN": "value"}, {}, "already has a column 'LOAN'"),
        ({"a": "laon"}, {}, "Did you mean 'loan'"),
        ({"a": "zip + 1"}, {}, "zip is text, where a number is needed"),
        ({"a": 3}, {}, "an expression in quotes"),
    ],
)
def test_a_faulty_column_is_refused(raw, derived, options, message):
    with pytest.raises(RnbError, match=message):
        rnb_sql.fit(raw, "bad", derived=derived, **options)


def test_a_model_file_holds_trees_and_pmml_refuses_them(model, tmp_path):
    model.save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())
    assert stored["scorecard"]["spec"]["derived"]["ratio"]["name"] == "/"
    with pytest.raises(ValueError, match="holds no SQL"):
        replace(model.card, spec=replace(model.card.spec, derived=DERIVED))
    with pytest.raises(RnbError, match="cannot carry the derived columns 'ratio'"):
        model.save_card(tmp_path / "card.pmml")


def test_a_workbook_carries_the_expressions(model, raw, scores, tmp_path):
    model.save_card(tmp_path / "card.xlsx")
    imported = rnb_sql.import_card(tmp_path / "card.xlsx", raw)
    assert imported.version == model.version
    pd.testing.assert_frame_equal(imported.score(raw)[scores.columns], scores, check_dtype=False)
    assert imported.card.training.raw_profiles == model.card.training.raw_profiles


@pytest.mark.parametrize("edit", [('""/""', '""*""'), (r".*,derived,.*\n", "")])
def test_a_card_whose_expression_was_changed_or_lost_is_refused(model, tmp_path, edit):
    model.save_card(path := tmp_path / "card.csv")
    path.write_text(re.sub(*edit, path.read_text("utf-8")), "utf-8")
    with pytest.raises(RnbError, match="its setting derived was changed"):
        rnb_sql.import_card(path)
