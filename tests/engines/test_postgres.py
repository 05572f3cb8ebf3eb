"""What is particular to PostgreSQL: rights, redeploying, BI tools and faults."""

import secrets
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pandas as pd
import pytest

import rnb_sql
from rnb_sql.engines.connect import connect
from tests.engines.engines import Postgres, library

pytestmark = pytest.mark.xdist_group("postgres")


@pytest.fixture
def server(loan_book):
    server = Postgres()
    server.load("loans", loan_book)
    server.reader = f"reader_{secrets.token_hex(4)}"
    server.run(
        f"CREATE ROLE {server.reader} LOGIN; "
        f"GRANT USAGE ON SCHEMA {server.schema} TO {server.reader}"
    )
    server.reader_url = server.url.replace("rnb@", f"{server.reader}:s3cret@")
    yield server
    server.run(f"DROP OWNED BY {server.reader}; DROP ROLE {server.reader}")
    server.close()


@pytest.fixture
def model_file(loan_model, tmp_path):
    loan_model.save(path := tmp_path / "model.json")
    return path


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_numeric_columns_are_written_with_every_digit(
    suffix, server, loan_model, loan_book, tmp_path, monkeypatch
):
    monkeypatch.setattr("rnb_sql.engines.dbapi.BATCH_ROWS", 100)
    query = """SELECT *, id + 12345678901234567890123 AS account,
        CASE WHEN id < 200 THEN 5 ELSE 0.00000019 END AS fee,
        CASE WHEN id < 200 THEN 1.5 ELSE 'NaN' END AS ratio FROM loans ORDER BY id"""
    loan_model.score(
        query,
        path := tmp_path / f"scores{suffix}",
        db=server.url,
        id="account",
        keep=["fee", "ratio"],
    )
    found = (
        pd.read_parquet(path)
        if suffix == ".parquet"
        else pd.read_csv(path, dtype=str, keep_default_na=False)
    )
    assert list(map(str, found.account)) == [
        str(id + 12345678901234567890123) for id in loan_book.id.tolist()
    ]
    assert set(map(Decimal, found.fee)) == {5, Decimal("0.00000019")}
    assert set(found.ratio) == {"1.5", "NaN"}


@pytest.mark.parametrize(
    "values",
    [
        r"(U&'\FEFFa'), (''), (NULL), ('NULL'), (E'a,\"b\"\r\n'), (E'\\.'), (' é'), ('t')",
        "(REPEAT('long ', 500000))",
        "(0.1::FLOAT8 + 0.2), ('-Infinity'), ('5e-324'), (NULL)",
        "(9223372036854775807), (-1), (NULL)",
        "(TRUE), (FALSE), (NULL)",
        "(12345678901234567890.123), (NULL)",
        "(TIMESTAMP '2024-02-29 23:59:59.999999'), (NULL)",
    ],
)
def test_a_sample_holds_what_the_driver_reads(server, values):
    query = f"SELECT x FROM (VALUES {values}) AS v (x)"
    with closing(connect(server.url)) as engine:
        assert engine.arrow(query).column(0).to_pylist() == [x for (x,) in engine.rows(query)]
        assert engine.arrow(f"{query} LIMIT 0").shape == (0, 1)


def test_fitting_needs_only_select_and_keeps_the_password_out(rnb, server, loan_model, tmp_path):
    fit = [
        "fit",
        "loans",
        "--db",
        server.reader_url,
        "--target",
        "bad",
        "--id",
        "id",
        "--show-sql",
        "-o",
        path := tmp_path / "m.json",
    ]
    assert "permission denied for table loans" in (refusal := rnb.error(*fit))
    server.run(f"GRANT SELECT ON loans TO {server.reader}")
    printed = rnb(*fit).output
    assert rnb_sql.load(path).levels.equals(loan_model.levels)
    assert "s3cret" not in printed + refusal + path.read_text()
    assert "permission denied" in rnb.error("deploy", path, "loans", "--db", server.reader_url)


def test_a_bad_url_or_a_dead_server_is_a_plain_message_without_the_password(rnb, model_file):
    library("psycopg")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for url in (
            f"postgresql://u:s3cret@{address}/db",
            f"postgresql://u:s3cret%zz@{address}",
            f"postgresql://u:a@s3cret@{address}",
            f"postgresql://u:s3cret/a@{address}",
            f"mysql://u:s3cret@{address}",
            "host=127.0.0.1 password=s3cret",
        ):
            assert "s3cret" not in rnb.error("score", model_file, "loans", "--db", url)


def test_a_lost_connection_is_a_plain_message(rnb, server, model_file):
    message = rnb.error(
        "score",
        model_file,
        "loans",
        "--db",
        server.url,
        "--where",
        "id <> 5 OR pg_terminate_backend(pg_backend_pid())",
    )
    assert "connection to PostgreSQL was lost" in message


@pytest.mark.parametrize("in_transaction", [False, True])
def test_nothing_is_left_on_the_callers_connection(server, loan_model, in_transaction):
    with library("psycopg").connect(server.url) as connection:
        if in_transaction:
            connection.execute("DELETE FROM loans WHERE id >= 3000")
        before = connection.info.transaction_status
        assert rnb_sql.fit("loans", "bad", db=connection).card.training.rows == (
            3000 if in_transaction else 4000
        )
        with pytest.raises(rnb_sql.QueryError):
            loan_model.score("absent", db=connection)
        assert connection.info.transaction_status == before
        assert connection.execute(
            "SELECT current_setting('jit'), current_setting('transaction_read_only')"
        ).fetchall() == [("on", "off")]


def test_redeploying_keeps_grants_and_dependent_views_or_changes_nothing(
    server, loan_model, loan_book
):
    same_columns, fewer = (
        rnb_sql.fit(loan_book[:3000], "bad", id="id", exclude=exclude) for exclude in ([], ["late"])
    )
    where = dict(db=server.url, name="risk")
    loan_model.deploy("loans", **where)
    server.run(
        f"GRANT SELECT ON risk_scores TO {server.reader}; "
        "ALTER VIEW risk_scores SET (security_barrier = true)"
    )
    server.run("CREATE VIEW dashboard AS SELECT DISTINCT model_version FROM risk_scores")
    same_columns.deploy("loans", **where)
    with pytest.raises(rnb_sql.RnbError, match=r"(?s)Nothing was changed.*dashboard"):
        fewer.deploy("loans", **where)
    assert server.run("SELECT * FROM dashboard").model_version.tolist() == [same_columns.version]
    server.run("DROP VIEW dashboard; GRANT SELECT (score, points_late) ON risk_scores TO PUBLIC")
    fewer.deploy("loans", **where)
    assert fewer.verify("loans", **where)
    may_read = f"has_table_privilege('{server.reader}', oid, 'SELECT')"
    kept = f"SELECT {may_read}, reloptions FROM pg_class WHERE oid = 'risk_scores'::regclass"
    assert server.run(kept).iloc[0].tolist() == [True, ["security_barrier=true"]]
    assert server.run(
        "SELECT has_column_privilege('public', 'risk_scores', 'score', 'SELECT')"
    ).iloc[0, 0]


def test_stored_scores_keep_their_grants_index_and_readers_when_the_columns_change(
    server, loan_model, loan_book
):
    fewer = rnb_sql.fit(loan_book, "bad", id="id", exclude=["late"], threshold=0.3)
    where = dict(db=server.url, name="risk", materialize="latest")
    loan_model.deploy("loans", **where)
    server.run(f"GRANT SELECT ON latest TO {server.reader}; CREATE INDEX by_id ON latest (id)")
    server.run("CREATE VIEW dashboard AS SELECT DISTINCT model_version FROM latest")
    server.run("CREATE VIEW lateness AS SELECT points_late FROM latest")
    with pytest.raises(rnb_sql.RnbError, match=r"(?s)Nothing was changed.*lateness.*materialize="):
        fewer.deploy("loans", **where)
    assert server.run("SELECT * FROM dashboard").model_version.tolist() == [loan_model.version]
    server.run("DROP VIEW lateness")
    fewer.deploy("loans", **where)
    assert server.run("SELECT * FROM dashboard").model_version.tolist() == [fewer.version]
    kept = (
        f"SELECT has_table_privilege('{server.reader}', 'latest', 'SELECT'), "
        "to_regclass('by_id') IS NOT NULL"
    )
    assert server.run(kept).iloc[0].tolist() == [True, True]


def test_the_views_stay_readable_while_scores_are_stored(server, loan_model):
    where = dict(db=server.url, name="risk", materialize="latest")
    loan_model.deploy("loans", **where)
    server.run("""
        CREATE FUNCTION note_locks() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          CREATE TABLE held AS SELECT mode FROM pg_locks WHERE relation = 'risk_scores'::regclass;
          RETURN NULL;
        END $$;
        CREATE TRIGGER note_locks AFTER INSERT ON latest EXECUTE FUNCTION note_locks()""")
    loan_model.deploy("loans", **where)
    assert "AccessExclusiveLock" not in server.run("SELECT * FROM held")["mode"].tolist()


def test_runs_at_once_take_turns(server, loan_model, loan_book):
    def run(_):
        return loan_model.deploy(
            "loans", db=server.url, name="risk", materialize="latest", history="past"
        )[-1].rows

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, range(3))) == [0, 0, len(loan_book)]
    assert server.run("SELECT COUNT(*) FROM latest").iloc[0, 0] == len(loan_book)


def test_a_lock_timeout_says_what_to_do(server, loan_model):
    loan_model.deploy("loans", db=server.url, name="risk")
    with server.connection.transaction():
        server.run("SELECT * FROM risk_card")
        with pytest.raises(rnb_sql.RnbError, match="Another session is using it"):
            impatient = f"{server.url}%20-clock_timeout%3D50"
            loan_model.deploy("loans", db=impatient, name="risk", keep=["bad"])


def test_a_look_up_by_id_uses_the_index(server, loan_model):
    loan_model.deploy("loans", db=server.url, name="risk")
    server.run("CREATE UNIQUE INDEX by_id ON loans (id); ANALYZE loans")
    for view in ("risk_scores", "risk_evidence"):
        plan = "\n".join(server.run(f"EXPLAIN SELECT * FROM {view} WHERE id = 7").iloc[:, 0])
        assert "by_id" in plan and "Seq Scan" not in plan


def test_bi_tools_see_typed_and_described_columns(server, loan_model, loan_book):
    sqlalchemy = library("sqlalchemy")
    loan_model.deploy("loans", db=server.url, name="risk")
    engine = sqlalchemy.create_engine(server.url.replace("postgresql:", "postgresql+psycopg:"))
    for view in ("risk_scores", "risk_evidence", "risk_card"):
        columns = sqlalchemy.inspect(engine).get_columns(view)
        assert all(
            column["comment"] and column["type"].python_type in (int, float, str)
            for column in columns
        )
    engine.dispose()
    printed = subprocess.check_output(
        ["psql", "-XAt", server.url, "-c", "SELECT probability FROM risk_scores WHERE id = 3"]
    )
    assert float(printed) == pytest.approx(loan_model.explain(loan_book, 3).probability, abs=1e-12)
