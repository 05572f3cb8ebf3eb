"""PostgreSQL, through psycopg."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.types.string import TextLoader

from rnb_sql.engines.batches import joined
from rnb_sql.engines.dbapi import DbApiEngine
from rnb_sql.engines.engine import plan_nodes
from rnb_sql.engines.postgres_copy import copied
from rnb_sql.engines.postgres_views import change_columns, replace_keeping_rights
from rnb_sql.errors import RnbError
from rnb_sql.messages import queries
from rnb_sql.options import option
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects import POSTGRES
from rnb_sql.sql.names import TableName
from rnb_sql.sql.templates import render, subquery

_DEFAULTS = {"connect_timeout": 15, "fallback_application_name": "rnb-sql"}
_REDSHIFT_PORT = 5439
# Compiling our long expressions takes longer than it saves, and sorting longer than hashing.
_TUNING = "SET LOCAL jit = off; SET LOCAL work_mem = '32MB'; SET LOCAL extra_float_digits = 3"
_NATIVE = re.compile(r"int[248]|float[48]|numeric|oid|bool|date|timestamp(tz)?|bytea")
# As Python objects, JSON would lose digits and an interval its months.
_READ_AS_TEXT = [
    *(kind.oid for kind in psycopg.postgres.types if not _NATIVE.fullmatch(kind.name)),
    *(kind.array_oid for kind in psycopg.postgres.types),
]
# A column's comment. Tables that are already deployed rely on these words.
_ADDED = "Added by rnb-sql."
# By SQLSTATE, in place of the server's hint.
_HINTS = {
    "42501": "Ask its owner to grant it.",
    "55P03": "Another session is using it. Run this again when that has finished.",
    "2BP01": None,  # it would be CASCADE
}


class PostgresEngine(DbApiEngine):
    """Reading is one transaction that is rolled back, so every query sees the same rows."""

    transactional_ddl = True
    is_server = True
    has_transactions = False  # for the base class to end: psycopg's own blocks do that

    def __init__(self, connection: Any, write: bool) -> None:
        super().__init__(connection, POSTGRES)
        self._stack = ExitStack()
        if connection.closed:
            raise RnbError("The PostgreSQL connection is closed.")
        if not write:
            is_idle = self._is_idle()
            try:
                self._stack.enter_context(connection.transaction(force_rollback=True))
                if is_idle:
                    connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                connection.execute(_TUNING)
            except psycopg.Error as error:
                self.close()
                raise RnbError(self._explained(error)) from error

    def arrow(self, sql: str) -> pa.Table:
        description = self._description(subquery(Sql(sql)))
        queries.debug("%s", sql)
        with self._reporting(sql), self._cursor(streaming=False) as cursor:
            return joined([copied(cursor, sql, description)])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        is_idle = self._is_idle()
        try:
            with self.connection.transaction():
                if is_idle:  # otherwise it would last to the end of the caller's transaction
                    self.connection.execute(_TUNING)
                yield
        except psycopg.Error as error:
            raise RnbError(self._explained(error)) from error

    def lock(self, name: TableName) -> None:
        # By the last part alone, since a table can be named with its schema or without.
        table = POSTGRES.literal(name.parts[-1])
        self.rows(f"SELECT pg_advisory_xact_lock(hashtext('rnb-sql'), hashtext({table}))")

    def reshape(self, name: TableName, query: Sql) -> None:
        held, wanted = map(self._exact_columns, (name.sql, subquery(query)))
        ((statement,),) = self.rows(
            render(POSTGRES, "warehouse/postgres_reshape", name=name, held=held, wanted=wanted)
        )
        if statement:
            change_columns(self, name, statement, f"Choose another {option('materialize')}")
        for column in {column for column, *_ in wanted} - {column for column, *_ in held}:
            quoted = POSTGRES.exact_name(column)
            self.rows(POSTGRES.column_comment(name.sql, quoted, POSTGRES.literal(_ADDED)))

    def added_columns(self, name: TableName) -> list[str]:
        return [
            column
            for (column,) in self.rows(
                render(POSTGRES, "warehouse/postgres_commented", name=name, comment=_ADDED)
            )
        ]

    def tables_read(self, query: str) -> set[TableName]:
        """From the plan, which follows the search path and sees through simple functions."""
        ((plan,),) = self.rows(f"EXPLAIN (VERBOSE, FORMAT JSON) {query}")
        return {
            TableName(POSTGRES, parts)
            for parts in plan_nodes(json.loads(plan), "Schema", "Relation Name")
        }

    def replace_view(self, name: TableName, query: Sql) -> None:
        replace_keeping_rights(self, name, query)

    def close(self) -> None:
        with suppress(psycopg.Error):  # a lost connection has been reported already
            self._stack.close()
        super().close()

    def _is_idle(self) -> bool:
        return bool(self.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE)

    def _exact_columns(self, relation: Sql) -> list[tuple[str, int, int]]:
        with self._executed(f"SELECT * FROM {relation} AS t WHERE 1 = 0") as cursor:
            return [
                (column.name, column.type_code, cursor.pgresult.fmod(place))
                for place, column in enumerate(cursor.description)
            ]

    def _type_name(self, column: Sequence[Any]) -> str:
        described: Any = column
        is_builtin = self.connection.adapters.types.get(described.type_code) is not None
        return str(described.type_display) if is_builtin else "text"

    @contextmanager
    def _cursor(self, streaming: bool) -> Iterator[Any]:
        # In a savepoint, so that a failed statement does not spoil the transaction around it.
        name = {"name": "rnb_stream"} if streaming else {}
        with (
            self.connection.transaction(),
            self.connection.cursor(row_factory=psycopg.rows.tuple_row, **name) as cursor,
        ):
            for oid in _READ_AS_TEXT:
                cursor.adapters.register_loader(oid, TextLoader)
            yield cursor

    def _explained(self, error: Exception) -> str:
        if self.connection.closed:
            return f"The connection to PostgreSQL was lost: {str(error).splitlines()[0]}"
        diagnosis: Any = getattr(error, "diag", None)
        if diagnosis is None or not diagnosis.message_primary:
            return str(error)
        hint = _HINTS.get(diagnosis.sqlstate, diagnosis.message_hint)
        return "\n".join(filter(None, [diagnosis.message_primary, diagnosis.message_detail, hint]))


def open_connection(url: str, on_redshift: bool = False) -> Any:
    """No message may hold the password, so errors that could quote the URL are not passed on."""
    product = "Redshift" if on_redshift else "PostgreSQL"
    defaults = {**_DEFAULTS, "port": _REDSHIFT_PORT} if on_redshift else _DEFAULTS
    try:
        settings = psycopg.conninfo.conninfo_to_dict(f"postgresql://{url.partition('://')[2]}")
    except (psycopg.Error, ValueError):
        settings = None
    # A password with a bare @ or / in it spills into the host or the database's name.
    if (
        settings is None
        or "@" in f"{settings.get('host')}{settings.get('dbname')}"
        or url.partition("?")[0].count("@") > 1
        or not re.fullmatch(r"[\d,]*", str(settings.get("port", "")))
    ):
        raise RnbError(
            f"The {product} URL is not valid. Percent-encode any @, /, ?, % or space in its "
            "password, and use only the parameters that libpq has."
        )
    try:
        # A pooler such as PgBouncer may not keep a prepared statement.
        settings = {**defaults, **settings, "client_encoding": "utf8"}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
    except psycopg.Error as error:
        reason = str(error).splitlines()[0]
    raise RnbError(f"Cannot connect to {product}: {reason}")
