"""Spark: the caller's session, or a Spark Connect URL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC
from itertools import islice
from typing import Any

import pyarrow as pa

from rnb_sql.engines.batches import parts_of
from rnb_sql.engines.dbapi import BATCH_ROWS
from rnb_sql.engines.engine import Engine, Row
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.messages import queries
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects import SPARK
from rnb_sql.sql.names import TableName
from rnb_sql.sql.types import column_type

_RETRIES = 3  # the client's own 15 take ten minutes to report a wrong address
_SECRET = re.compile(r";[^;=]+=([^;]{4,})|//[^/]*?:([^/]+)@")  # a parameter's value, or a password


class SparkEngine(Engine):
    dialect = SPARK
    transactional_ddl = False

    def __init__(self, db: Any) -> None:
        self._owned = isinstance(db, str)
        matches = _SECRET.findall(db) if self._owned else []
        self._secrets = [secret for match in matches for secret in match if secret]
        self._session = _connect(db) if self._owned else db

    def rows(self, sql: str) -> list[Row]:
        with self._frame(sql) as frame:
            return [tuple(row) for row in frame.collect()]

    def arrow(self, sql: str) -> pa.Table:
        with self._frame(sql) as frame:
            return frame.toArrow()

    def result(self, query: Sql, columns: Mapping[str, ColumnType]) -> pa.Table:
        return self.arrow(query)

    @contextmanager
    def stream(self, sql: str) -> Iterator[Iterator[pa.Table]]:
        with self._frame(sql) as frame:
            rows = frame.toLocalIterator()
            if any(zoned := [kind == "timestamp" for _, kind in frame.dtypes]):
                rows = (_in_utc(row, zoned) for row in rows)
            yield parts_of(iter(lambda: list(islice(rows, BATCH_ROWS)), []), frame.columns)

    def columns(self, relation: Sql) -> dict[str, ColumnType]:
        return {name: column_type(SPARK, kind) for name, kind in self.types(relation).items()}

    def types(self, relation: Sql) -> dict[str, str]:
        with self._frame(f"SELECT * FROM {relation} AS t") as frame:
            return dict(frame.dtypes)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        yield

    def view_definition(self, name: TableName) -> str | None:
        describe = f"DESCRIBE EXTENDED {name.sql}"
        with self._reporting_errors(describe):
            # PySpark would log a DESCRIBE that fails, with a page of stack trace.
            if not self._session.catalog.tableExists(name.sql):
                return None
        described = self.rows(describe)
        return next(
            (str(value) for key, value, *_ in reversed(described) if key == "View Text"), ""
        )

    def current_schema(self) -> str:
        return str(self._session.catalog.currentDatabase())

    def close(self) -> None:
        if self._owned:
            self._session.stop()

    @contextmanager
    def _frame(self, sql: str) -> Iterator[Any]:
        queries.debug("%s", sql)
        with self._reporting_errors(sql):
            yield self._session.sql(sql)

    @contextmanager
    def _reporting_errors(self, sql: str) -> Iterator[None]:
        try:
            yield
        except (RnbError, BrokenPipeError):
            raise
        except Exception as error:  # Py4J, gRPC and Spark share no base class
            message = re.split(r"\n'?\w+ \[|\n\tat |\n== SQL|\n\nJVM stacktrace", str(error))[0]
            for secret in self._secrets:
                message = message.replace(secret, "***")
            raise QueryError(message.strip(), sql) from None if self._secrets else error


def _in_utc(row: Row, zoned: Sequence[bool]) -> Row:
    """PySpark gives a timestamp in this machine's zone, and does not say so."""
    cells = zip(row, zoned)
    return tuple(cell.astimezone(UTC) if is_zoned and cell else cell for cell, is_zoned in cells)


def _connect(url: str) -> Any:
    try:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession
    except ImportError as error:
        raise RnbError("A Spark Connect URL needs rnb-sql's [spark] extra.") from error
    try:
        session = SparkSession(connection=url)
    except Exception:  # its message quotes the URL, which may hold a token
        raise RnbError(
            "The Spark Connect URL is not valid. Write it as sc://host:port/;token=..."
        ) from None
    session.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
    return session
