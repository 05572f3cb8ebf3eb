"""A history that several deployments share, and what `verify` makes of stored scores."""

import re
from pathlib import Path

import pytest

import rnb_sql
from tests import oracle
from tests.warehouse.conftest import on

TESTS = Path(__file__).parents[1]


def added(deployment):
    return next(change.rows for change in deployment if change.name == "past")


def test_two_deployments_share_a_history_without_repeating_rows(bank, lineup):
    def night():
        return [
            added(bank.deploy(lineup.first, history="past")),
            added(bank.deploy(lineup.second, history="past", challenger=True)),
        ]

    assert (night(), night()) == ([300, 300], [0, 0])
    assert bank.query("SELECT DISTINCT deployment, model_version FROM past ORDER BY 1") == [
        ("risk", lineup.first.version),
        ("risk_challenger", lineup.second.version),
    ]


@on("duckdb")
def test_what_the_earlier_release_wrote_keeps_its_rows_and_is_guarded(bank):
    rows = TESTS / "models" / "format_1" / "rows.parquet"
    bank.query(f"CREATE OR REPLACE TABLE loans AS FROM '{rows}'")
    bank.query(f"CREATE TABLE past AS FROM '{TESTS / 'deployed' / 'past.parquet'}'")
    bank.query((TESTS / "deployed" / "views.sql").read_text("utf-8"))
    before = bank.query("FROM past")
    model = rnb_sql.load(TESTS / "models" / "format_1" / "credit_scale.json")
    assert bank.verify(model, id="id", history="past")
    deployment = bank.deploy(model, id="id", history="past", registry="models")
    assert (deployment.shift.new.rows, deployment.shift.problems, added(deployment)) == (60, (), 0)
    assert bank.query("FROM past") == [(*row, None, None, None) for row in before]


@on("duckdb", "postgres", "sqlite")
def test_an_earlier_history_with_a_users_grade_keeps_it(bank, lineup, graded):
    bank.deploy(lineup.first, history="past")
    for column in ("grade", "segment", "deployment"):
        bank.query(f"ALTER TABLE past DROP COLUMN {column}")
    bank.query("ALTER TABLE past ADD COLUMN grade TEXT")
    bank.query("UPDATE past SET grade = 'mine'")
    assert [added(bank.deploy(graded, history="past")) for _ in range(2)] == [300, 0]
    found = set(bank.query("SELECT grade, rnb_grade, rnb_deployment FROM past"))
    assert found == {("mine", None, None), (None, "A", "risk"), (None, "B", "risk")}


def test_stored_scores_carry_the_models_grade_and_never_the_sources(bank, lineup, graded):
    stored = {"materialize": "latest", "history": "past"}
    source = "SELECT *, 'theirs' AS grade FROM loans"
    bank.deploy(lineup.first, source, keep=["grade"], **stored)
    assert bank.column("SELECT DISTINCT grade FROM past") == [None]
    bank.deploy(graded, **stored)
    probability = oracle.score(graded.card, bank.rows)[0].probability
    wanted = ["A" if each <= 0.25 else "B" for each in probability]
    for table in ("latest", "past"):
        rows = f"{table} WHERE model_version = '{graded.version}'"
        assert bank.column(f"SELECT grade FROM {rows} ORDER BY id") == wanted
    bank.deploy(lineup.second)  # the views move on, and the table stays behind
    bank.deploy(lineup.second, **stored)
    assert bank.model_in("latest") == lineup.second.version


def test_stored_scores_carry_the_models_segment_and_never_the_sources(bank, lineup, loan_book):
    stored = {"materialize": "latest", "history": "past", "allow_shift": True}
    rows = loan_book.assign(side=(loan_book.id % 2).map({0: "even", 1: "odd"}))
    segmented = rnb_sql.fit(rows, "bad", id="id", features=["late"], segment="side")
    source = """SELECT *, 'theirs' AS segment,
        CASE WHEN id % 2 = 0 THEN 'even' ELSE 'odd' END AS side FROM loans"""
    bank.deploy(segmented, source, stable_view=True, **stored)
    for table in ("latest", "past", "risk_stable"):
        assert bank.column(f"SELECT segment FROM {table} ORDER BY id") == list(rows.side[:300])
    bank.deploy(lineup.first, allow_shift=True)  # the views move on, and the table stays behind
    bank.deploy(lineup.first, **stored)
    bank.deploy(lineup.second, source, keep=["segment"], **stored)
    for table in ("past", "risk_stable"):
        latest = f"{table} WHERE model_version = '{lineup.second.version}'"
        assert bank.column(f"SELECT DISTINCT segment FROM {latest}") == [None]


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ("UPDATE latest SET score = score + 0.001 WHERE id = 7", "latest differs .* id is '7'"),
        ("DELETE FROM latest WHERE id = 7", "latest differs .* id is '7'"),
        ("UPDATE past SET decision = 1 - decision WHERE id < 3", "past lacks .* 3 of the rows"),
        ("DROP TABLE past", "past is not a table of stored scores"),
    ],
)
def test_verify_checks_stored_scores(bank, lineup, edit, problem):
    stored = {"materialize": "latest", "history": "past"}
    bank.deploy(lineup.first, **stored)
    assert bank.verify(lineup.first, **stored)
    bank.query(edit)
    (found,) = bank.verify(lineup.first, **stored).problems
    assert re.match(problem, found)


@on("postgres")
def test_verify_is_not_misled_by_the_checksum_of_a_view_that_was_edited(bank, lineup):
    bank.deploy(lineup.first)
    (definition,) = bank.column("SELECT pg_get_viewdef('risk_scores')")
    edited = definition.replace("FROM loans t", "FROM (SELECT * FROM loans WHERE id <> 7) t")
    bank.query(f"CREATE OR REPLACE VIEW risk_scores AS {edited}")
    assert "Checksum" in bank.column("SELECT obj_description('risk_scores'::regclass)")[0]
    assert "risk_scores differs from the model where id is '7'" in str(bank.verify(lineup.first))


@on("duckdb")
def test_verify_notices_that_a_view_reads_a_namesake_of_the_table(bank, lineup):
    bank.query("CREATE SCHEMA bi")
    bank.deploy(lineup.first, name="bi.risk")
    assert bank.verify(lineup.first, name="bi.risk")
    bank.query("CREATE TABLE bi.loans AS FROM loans WHERE id <> 7")
    assert "where id is '7'" in str(bank.verify(lineup.first, name="bi.risk"))


def test_verify_compares_no_rows_of_views_that_are_as_deployed(bank, lineup, caplog):
    bank.deploy(lineup.first)
    caplog.set_level("DEBUG", "rnb_sql")
    assert bank.verify(lineup.first) and "both_sides" not in caplog.text
    assert not bank.verify(lineup.first, where="id > 0") and "both_sides" in caplog.text
