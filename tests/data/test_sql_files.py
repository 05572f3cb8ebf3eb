"""A query in a .sql file, and URLs that name a file."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from rnb_sql import RnbError

QUERY = "/* Zoë's rows; */\n-- the first\nSELECT *, 'é\n' AS note\nFROM loans\nWHERE id < 40"


@pytest.fixture
def folder(loan_book, loan_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loan_model.save("model.json")
    with duckdb.connect("bank.duckdb") as connection:
        connection.from_df(loan_book[:100]).create("loans")
    with closing(sqlite3.connect("my bank#1.db")) as connection:
        loan_book[:100].to_sql("loans", connection, index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("ending", "encoding", "line_end"),
    [
        ("", "utf-8", "\n"),
        (";\n\n", "utf-8-sig", "\r\n"),
        ("; -- done;\n/* really */\n", "utf-8", "\r\n"),
        (" -- no semicolon", "utf-8", "\r"),
    ],
)
def test_a_file_as_people_save_it(ending, encoding, line_end, folder, loan_model):
    path = folder / "Rows.SQL"
    path.write_text(QUERY + ending, encoding, newline=line_end)
    scores = loan_model.score(path, db="bank.duckdb", keep="note")
    assert sorted(scores.id) == list(range(40))
    assert set(scores.note) == {"é\n"}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b" \n", "is empty"),
        (b"-- SELECT 1\n", "no SELECT"),
        (b"DELETE FROM loans", "no SELECT"),
        (b"SELECT * FROM loans; DROP TABLE loans;", "one piece of SQL"),
        (b"SELECT '\xe9' FROM loans", "Save it as UTF-8"),
        ("SELECT * FROM loans".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused(content, problem, rnb, folder):
    (folder / "rows.sql").write_bytes(content)
    assert problem in rnb.error("score", "model.json", "rows.sql", "--db", "bank.duckdb")


def test_views_over_a_file_need_a_name(rnb, folder):
    (folder / "rows.sql").write_text("SELECT * FROM loans;")
    deploy = ["deploy", "model.json", "rows.sql", "--db", "bank.duckdb"]
    assert "--name" in rnb.error(*deploy)
    assert "risk_scores" in rnb(*deploy, "--name", "risk").output


def test_a_file_needs_to_exist_and_to_have_a_database(rnb, folder):
    assert "Cannot read no.sql" in rnb.error("score", "model.json", "no.sql", "--db", "bank.duckdb")
    assert "--db" in rnb.error("score", "model.json", "no.sql")


@pytest.mark.parametrize("url", ["duckdb:///bank.duckdb", "sqlite:///my bank#1.db"])
def test_a_url_opens_a_file(url, rnb, folder):
    assert len(rnb("score", "model.json", "loans", "--db", url).stdout.splitlines()) == 101
    rnb("deploy", "model.json", "loans", "--db", url)
    rnb("verify", "model.json", "loans", "--db", url)


@pytest.mark.parametrize("url", ["sqlite:///no.db", "duckdb:///no.db", "sqlite://", "sqlite://a"])
def test_a_url_never_creates_a_file(url, folder, loan_model):
    before = set(folder.iterdir())
    for use in (loan_model.score, loan_model.deploy):
        with pytest.raises(RnbError, match="no database file"):
            use("loans", db=url)
    assert set(folder.iterdir()) == before


def test_the_output_cannot_replace_the_database_in_a_url(rnb, folder):
    fit = ["fit", "loans", "--target", "bad", "--db", "duckdb:///bank.duckdb"]
    assert "would be lost" in rnb.error(*fit, "-o", "bank.duckdb")
