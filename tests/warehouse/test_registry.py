"""The registry, `versions` and `rollback`."""

import re
from hashlib import sha256

import pandas as pd
import pytest
from msgspec.structs import replace

import rnb_sql
from tests import oracle
from tests.engines.engines import ENGINES
from tests.warehouse.conftest import on

STORED = {"registry": "models", "materialize": "latest", "history": "past"}


@on("duckdb", "postgres", "sqlite")
def test_each_rollback_goes_one_model_further_back(bank, lineup):
    models = [lineup.first, lineup.second, lineup.third]
    for model in (*models, lineup.third):
        bank.deploy(model, **STORED)
    assert bank.column("SELECT entry FROM models ORDER BY 1") == [1, 2, 3]
    for model in (lineup.second, lineup.first):
        assert bank.versions().previous == model.version
        bank.rollback()
        assert bank.model_in() == bank.model_in("latest") == bank.versions().live == model.version
        wanted = oracle.score(model.card, bank.rows)[0].probability.tolist()
        newest = "past WHERE scored_at = (SELECT MAX(scored_at) FROM past)"
        for relation in ("risk_scores", "latest", newest):
            found = bank.column(f"SELECT probability FROM {relation} ORDER BY id")
            assert found == pytest.approx(wanted)
    with pytest.raises(rnb_sql.RnbError, match="nothing from before"):
        bank.rollback()
    bank.rollback(lineup.third.version[:6])
    assert bank.verify(lineup.third).checked[-2:] == ("latest", "past")
    assert bank.verify(lineup.third) and bank.versions()


@on("duckdb")
def test_a_withdrawn_model_comes_back_neither_by_a_rollback_nor_by_the_next_job(bank, lineup):
    bank.deploy(lineup.first, registry="models")
    bank.deploy(lineup.second)
    bank.rollback()
    with pytest.raises(rnb_sql.ShiftError, match="withdrawn by a rollback"):
        bank.deploy(lineup.second)
    bank.deploy(lineup.third)
    bank.deploy(lineup.third, materialize="latest")  # another entry, but the same views
    bank.deploy(lineup.third)
    assert bank.rollback().model_version == bank.model_in("latest") == lineup.first.version


def test_the_commands(bank, lineup, rnb, saved, tmp_path):
    there = ["--db", bank.db, "--name", "risk", "--registry", "models"]
    assert "not recorded" in rnb.error("versions", *there)
    rnb("deploy", saved(lineup.first), "loans", *there, "--keep", "purpose")
    rnb("deploy", saved(lineup.junk), "loans", *there, "--allow-shift")
    first, junk = rnb.json("versions", *there)["entries"]
    assert (first["status"], junk["status"], first["source"]) == ("previous", "live", "loans")
    assert first["options"]["keep"] == ["purpose"] and junk["options"]["allow_shift"]
    assert abs(pd.Timestamp(junk["deployed_at"]) - pd.Timestamp.now("UTC")) < pd.Timedelta("1h")
    if "postgres" in str(bank.db).partition(":")[0]:
        assert [first["deployed_by"]] == bank.column("SELECT session_user")
    rnb("versions", *there, "--version", lineup.first.version, "-o", back := tmp_path / "back.json")
    assert back.read_bytes() == saved(lineup.first).read_bytes()
    assert lineup.first.version in rnb.error("rollback", *there, "--version", "0123456789ab")
    assert rnb.json("rollback", *there)[0]["model_version"] == lineup.first.version
    assert len(bank.column("SELECT purpose FROM risk_scores")) == len(bank.rows)
    assert re.search(rf"3 +{lineup.first.version} +live +rollback", rnb("versions", *there).stdout)


def test_a_select_a_condition_and_a_rename_are_restored(bank, lineup):
    source = "SELECT id, income, late AS arrears, purpose FROM loans -- it's a comment\n"
    options = {"where": "purpose <> 'car'", "rename": {"arrears": "late"}}
    bank.deploy(lineup.first, source, registry="models", **options)
    before = bank.query("SELECT * FROM risk_scores ORDER BY id")
    bank.deploy(lineup.second)
    bank.rollback()
    assert bank.query("SELECT * FROM risk_scores ORDER BY id") == before


def test_an_entry_that_was_edited_is_never_used(bank, lineup, saved, caplog):
    bank.deploy(lineup.first, where="id < 250", **STORED)
    bank.deploy(lineup.second, **STORED)
    bank.query("CREATE TABLE original AS SELECT * FROM models")
    other = saved(lineup.third).read_text()
    quoted = "'" + other.replace("'", "''") + "'"
    caplog.set_level("DEBUG", "rnb_sql")
    for edit in (
        "source = 'SELECT * FROM planted'",
        "options = replace(options, 'id < 250', 'id IN (SELECT id FROM planted)')",
        "options = replace(options, 'latest', 'planted')",
        "options = 'not JSON'",
        f"model = {quoted}",
        f"model = {quoted}, model_checksum = '{sha256(other.encode()).hexdigest()}', "
        f"model_version = '{lineup.third.version}'",
    ):
        bank.query(f"UPDATE models SET {edit} WHERE entry = 1")
        for attempt in (bank.rollback, lambda: rnb_sql.load_version("risk", 1, db=bank.db)):
            with pytest.raises(rnb_sql.RnbError, match=r"Entry 1 .* was edited"):
                attempt()
        listed = bank.versions()
        assert not listed and [entry.status for entry in listed.entries] == ["damaged", "live"]
        bank.query("DELETE FROM models; INSERT INTO models SELECT * FROM original")
    assert "SELECT" in caplog.text and "planted" not in caplog.text
    assert bank.model_in() == lineup.second.version
    bank.query("DELETE FROM models WHERE entry = 2")  # the bad model's own entry is not needed
    bank.rollback()
    assert bank.model_in("latest") == lineup.first.version


@on("duckdb")
def test_a_password_in_the_source_is_not_kept(bank, lineup):
    bank.deploy(lineup.first, where="purpose <> 'host=h password=s3cret'", registry="models")
    bank.deploy(lineup.second)
    assert "s3cret" not in str(
        [bank.query(f"FROM {each}") for each in ("models", "risk_deployments")]
    )
    with pytest.raises(rnb_sql.RnbError, match="held a password"):
        bank.rollback()


def test_the_registry_follows_a_deploy_without_it_and_admits_to_a_script(bank, lineup, rnb):
    bank.deploy(lineup.first, registry="models")
    bank.deploy(lineup.second)
    assert bank.column("SELECT model_version FROM models ORDER BY entry")[-1] == bank.model_in()
    with pytest.raises(rnb_sql.RnbError, match="is recorded in models, not others"):
        bank.deploy(lineup.third, registry="others")
    bank.query("DROP VIEW risk_scores")
    bank.query(
        "CREATE VIEW risk_scores AS\n"
        + lineup.third.to_sql(
            "loans", "postgres" if isinstance(bank.db, str) else "duckdb", query="scores"
        )
    )
    listed = rnb.json("versions", "--db", bank.db, "--name", "risk", status=3)
    assert listed["live"] is None and "by other means" in listed["problems"][0]
    assert bank.rollback().model_version == lineup.second.version


def test_one_deployment_however_its_names_are_spelled(bank, lineup):
    (schema,) = bank.column("SELECT current_schema()")
    bank.deploy(lineup.first, **STORED)
    qualified = {
        key: f"{schema}.{name.upper()}" for key, name in {**STORED, "name": "risk"}.items()
    }
    bank.deploy(lineup.first, **qualified)
    assert bank.query("SELECT deployment, COUNT(*) FROM past GROUP BY 1") == [("risk", 300)]
    assert bank.column("SELECT DISTINCT deployment FROM models") == ["risk"]


def test_a_users_table_is_not_taken_for_a_registry(bank, lineup):
    for taken in ({"registry": "loans"}, {"registry": "past", "history": "past"}):
        with pytest.raises(rnb_sql.RnbError, match="nothing was changed"):
            bank.deploy(lineup.first, **taken)


def test_a_model_full_of_quotes_and_backslashes_comes_back_whole(bank, lineup):
    sentences = ['it\'s \\ "%s" {{ é }} ' * 100] * 60
    model = rnb_sql.Model(lineup.first.card.with_steps(*sentences))
    bank.deploy(model, registry="models")
    assert rnb_sql.load_version("risk", db=bank.db).card == model.card


@on("duckdb")
def test_a_table_that_another_deployment_has_taken_over_is_not_restored(bank, lineup):
    bank.deploy(lineup.first, **STORED)
    bank.deploy(lineup.second)
    bank.deploy(lineup.third, name="other", materialize="latest", registry="models")
    bank.rollback()
    assert bank.model_in("latest") == bank.versions("other").live == lineup.third.version


@pytest.mark.xdist_group("mariadb")
def test_a_database_without_transactional_ddl_refuses_a_registry(lineup, loan_book):
    server = ENGINES["mariadb"]()
    try:
        server.load("loans", loan_book[:100])
        there = {"db": server.connection, "dialect": "mysql"}
        with pytest.raises(rnb_sql.RnbError, match="in one transaction"):
            lineup.first.deploy("loans", registry="models", **there)
        assert len(server.run("SHOW TABLES")) == 1
        lineup.first.deploy("loans", stable_view=True, history="past", **there)
        server.run("ALTER TABLE past DROP COLUMN grade, DROP COLUMN deployment")
        lineup.second.deploy("loans", challenger=True, history="past", **there)
        assert lineup.first.verify("loans", **there)
        with pytest.raises(rnb_sql.ShiftError):
            lineup.junk.deploy("loans", **there)
    finally:
        server.close()


@on("duckdb")
def test_stored_scores_that_a_deployment_left_behind_fail_verify(bank, lineup, rnb, saved):
    bank.deploy(lineup.first, registry="models", materialize="latest")
    printed = rnb("deploy", saved(lineup.second), "loans", "--db", bank.db, "--name", "risk")
    stale = f"latest still holds the scores of model {lineup.first.version}"
    assert stale in " ".join(printed.stderr.split()) and stale in str(bank.verify(lineup.second))
    bank.query("DROP TABLE latest")
    assert bank.verify(lineup.second)


@on("duckdb")
def test_verify_says_when_it_was_asked_about_other_rows_than_were_deployed(bank, lineup):
    bank.deploy(lineup.first, registry="models", where="id < 200")
    assert "differ in their where" in str(bank.verify(lineup.first))
    assert bank.verify(lineup.first, where="id < 200")


def test_a_model_without_a_key_is_restored_under_the_present_key(bank, lineup):
    card = lineup.first.card
    keyless = rnb_sql.Model(replace(card, spec=replace(card.spec, id=None)))
    bank.deploy(keyless, registry="models")
    before = sorted(bank.query("SELECT probability, late FROM risk_scores"), key=str)
    bank.deploy(lineup.second, history="past", stable_view=True)
    bank.rollback()
    assert sorted(bank.query("SELECT probability, late FROM risk_scores"), key=str) == before
    assert bank.model_in("risk_stable") == keyless.version
    assert bank.verify(keyless, id="id")


def test_a_query_from_a_file_is_restored_as_it_was_deployed(bank, lineup, tmp_path):
    file = tmp_path / "recent.sql"
    file.write_text("-- the first rows\nSELECT * FROM loans WHERE id < 200; -- only\n")
    bank.deploy(lineup.first, str(file), registry="models")
    file.write_text("SELECT * FROM loans WHERE id < 250")
    bank.deploy(lineup.second, str(file))
    bank.rollback()
    assert bank.model_in() == lineup.first.version
    assert bank.column("SELECT COUNT(*) FROM risk_scores") == [200]


def test_a_rollback_follows_a_renamed_column_but_not_a_wrong_mapping(bank, lineup):
    bank.deploy(lineup.first, registry="models")
    scores = "SELECT id, score FROM risk_scores ORDER BY id"
    before = bank.query(scores)
    bank.query("ALTER TABLE loans RENAME late TO arrears")
    bank.query("ALTER TABLE loans ADD COLUMN doubled FLOAT8")
    bank.query("UPDATE loans SET doubled = 2 * income")
    mapping = {"arrears": "late", "doubled": "income"}
    bank.deploy(lineup.first, rename=mapping, allow_mismatch=True, allow_shift=True)
    assert bank.query(scores) != before
    bank.rollback()
    assert bank.query(scores) == before


@on("duckdb")
def test_a_rollback_that_lacks_a_column_says_how_to_go_back(bank, lineup):
    bank.deploy(lineup.second, registry="models")
    bank.deploy(lineup.first)
    bank.query("ALTER TABLE loans RENAME usage TO utilization")
    with pytest.raises(rnb_sql.RnbError, match=f"(?s)usage.*rnb versions.*{lineup.second.version}"):
        bank.rollback()


@on("duckdb")
def test_a_rollback_on_a_day_without_rows_says_how_to_go_back(bank, lineup):
    bank.deploy(lineup.first, registry="models", materialize="latest")
    bank.deploy(lineup.second, materialize="latest")
    bank.query("DELETE FROM loans")
    with pytest.raises(rnb_sql.RnbError, match=f"no rows to refill .*{lineup.first.version}"):
        bank.rollback()
    assert bank.model_in("latest") == lineup.second.version
    bank.deploy(rnb_sql.load_version("risk", lineup.first.version, db=bank.db))
    assert bank.versions().live == lineup.first.version
