"""Fitting, scoring and deploying where the table lies."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql.scorecard.segments import cards_of
from tests import oracle, tables
from tests.engines.conftest import on_engines, variation
from tests.fitting.test_other_outcomes import FEATURES, fit, population

pytestmark = pytest.mark.parametrize(
    "warehouse",
    on_engines("duckdb", "sqlite", "postgres", "mysql", "mariadb", "trino", "spark"),
    indirect=True,
)


@pytest.fixture
def db(warehouse):
    return {"db": warehouse.connection, "dialect": warehouse.dialect}


@pytest.fixture
def small_sample(monkeypatch):
    """Makes a few thousand rows a large table."""
    for name in ("MAX_ROWS", "_MIN_ROWS"):
        monkeypatch.setattr(f"rnb_sql.fitting.sampler.{name}", 3000)


def assert_same_model(model, reference):
    counted = ["feature", "level", "positives", "negatives"]
    pd.testing.assert_frame_equal(model.levels[counted], reference.levels[counted])
    ours, theirs = (
        each.features[["weight", "std_error"]].astype(float).fillna(0)
        for each in (model, reference)
    )
    assert ((ours.weight - theirs.weight).abs() <= 0.1 * theirs.std_error).all()


@pytest.mark.parametrize("options", [variation({}), {"method": "per-bin", "pairs": 1}])
def test_an_awkward_table_gives_duckdbs_model(warehouse, db, options):
    frame, spec = tables.awkward()
    frame = frame.rename(columns=dict(zip(tables.LONG_NAMES, "uv")))
    if warehouse.dialect == "sqlite":  # which has no dates or booleans
        frame, _ = frame.drop(columns=["opened", "default"]), spec["columns"].pop("opened")
    if warehouse.dialect == "mysql":  # whose booleans are integers
        frame = frame.drop(columns="default")
    warehouse.load("awkward", frame)
    model = rnb_sql.fit("awkward", spec=spec, **db, **options)
    assert_same_model(model, rnb_sql.fit(frame, spec=spec, **options))
    oracle.assert_scores_match(
        model.card, frame, model.score("awkward", **db).sort_values("input_score")
    )


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("target", [variation("tweedie"), variation("kind"), "event"])
def test_other_outcomes_are_finished_in_the_engine(warehouse, db, target):
    frame = population(5000)[[*FEATURES, target, "years", "year"]]
    warehouse.load("book", frame.astype({"event": int} if target == "event" else {}))
    options = {"exposure": "years"} if target == "tweedie" else {}
    found, expected = (
        cards_of(fit(target, rows, plain=True, **options, **where))
        for rows, where in (("book", db), (frame, {}))
    )
    for card, reference in zip(found, expected, strict=True):
        assert_same_model(rnb_sql.Model(card), rnb_sql.Model(reference))


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("key", [variation("id"), None])
def test_a_large_table_is_finished_in_the_engine(warehouse, db, key):
    frame = tables.loans(12_000).drop(columns="owner").assign(w=lambda d: 1 + d.id % 3)
    warehouse.load("loans", frame)
    model = rnb_sql.fit("loans", "bad", id=key, weight="w", **db)
    assert_same_model(
        model, rnb_sql.fit(frame, "bad", id=key, weight="w") if key else model.refit(frame)
    )


@pytest.mark.usefixtures("small_sample")
def test_values_that_differ_only_in_case_stay_apart_whatever_the_collation(warehouse, db):
    frame = tables.loans(6000)[["id", "income", "bad"]]
    frame["kind"] = np.resize(np.array(["a", "A", "a ", "b", None], dtype=object), len(frame))
    frame["bad"] = np.where(frame.bad, np.where(frame.id % 2, "Yes", "yes"), "no")
    warehouse.load("cased", frame)
    options = dict(target="bad", id="id", features=["income", "kind"])
    model = rnb_sql.fit("cased", **options, **db)
    assert_same_model(model, rnb_sql.fit(frame, **options))
    groups = model.evaluate("cased", by="kind", **db).groups
    assert {each.group: each.rows for each in groups} == frame.kind.str.strip().fillna(
        "(missing)"
    ).value_counts().to_dict()


@pytest.mark.usefixtures("small_sample")
def test_padded_values_of_a_large_table_are_counted_in_their_levels(warehouse, db):
    frame = tables.loans(6000)[["id", "bad"]]
    frame["clean"] = np.resize(["x y", "z"], len(frame))
    frame["kind"] = np.resize(["a", "b", "c"], len(frame))
    frame.loc[:5, "kind"] = [" a", "b ", " c ", " ", "", None]
    warehouse.load("padded", frame)
    model = rnb_sql.fit("padded", "bad", id="id", features=["kind", "clean"], plain=True, **db)
    levels = model.levels[model.levels.feature == "kind"]
    positives = frame.groupby(frame.kind.str.strip()).bad.sum()
    counted = dict(zip(levels.level, levels.positives))
    assert [counted[level] for level in "abc"] == positives[["a", "b", "c"]].tolist()


def test_scoring_explaining_and_refitting(warehouse, db, loan_book, loan_model, tmp_path):
    warehouse.load("loans", loan_book)
    for name, read in (("scores.parquet", pd.read_parquet), ("scores.csv", pd.read_csv)):
        loan_model.score("loans", tmp_path / name, keep=["purpose"], **db)
        oracle.assert_scores_match(
            loan_model.card, loan_book, read(tmp_path / name).sort_values("id")
        )
    assert (
        loan_model.explain("loans", 17, **db).evidence == loan_model.explain(loan_book, 17).evidence
    )
    assert loan_model.score("loans", where="id < 0", **db).empty
    moved = loan_model.refit("loans", base_rate=0.5, **db)
    assert (
        moved.changes.newly_selected
        == loan_model.refit(loan_book, base_rate=0.5).changes.newly_selected
    )
    np.testing.assert_allclose(
        loan_model.refit("loans", **db).levels.points, loan_model.levels.points, atol=1e-6
    )
    with pytest.raises(rnb_sql.RnbError, match="absent"):
        loan_model.score("absent", **db)


@pytest.mark.variation  # of a check in every_command.py
def test_deploying_with_a_table_and_a_history(warehouse, db, loan_book, loan_model):
    warehouse.load("book", loan_book[:200])
    other = rnb_sql.fit(loan_book, "bad", id="id", exclude=["late"], threshold=0.3)
    options = dict(name="live", materialize="latest", history="past", **db)

    def history_rows():
        return warehouse.run("SELECT COUNT(*) FROM past").iloc[0, 0]

    for model, rows in ((loan_model, 200), (loan_model, 200), (other, 400), (loan_model, 600)):
        model.deploy("book", allow_shift=True, **options)
        assert history_rows() == rows
        latest = warehouse.run("SELECT * FROM latest ORDER BY id").drop(columns="materialized_at")
        columns = list(warehouse.run("SELECT * FROM live_scores WHERE 1 = 0").columns)
        assert sorted(latest.columns) == sorted(columns)
        oracle.assert_scores_match(model.card, loan_book[:200], latest[columns])
    assert loan_model.verify("book", name="live", **db) and not other.verify(
        "book", name="live", **db
    )
    for theirs in (
        {"materialize": "book"},
        {"materialize": "past", "history": None},
        {"history": "book"},
    ):
        with pytest.raises(rnb_sql.RnbError, match="nothing was changed"):
            other.deploy("book", **options | theirs)
    warehouse.run("CREATE VIEW theirs_card AS SELECT 1 AS x")
    with pytest.raises(rnb_sql.RnbError, match="not made by rnb-sql"):
        other.deploy("book", name="theirs", **db)
    assert loan_model.verify("book", name="live", **db) and history_rows() == 600
