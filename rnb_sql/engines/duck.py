"""DuckDB: in memory, on a file, or on the caller's own connection."""

import glob
import json
import os
import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import duckdb

from rnb_sql.atomic import StrPath
from rnb_sql.engines.engine import Engine, Route, Row, plan_nodes
from rnb_sql.engines.scratch import NO_ROOM, Scratch, file_problem
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.messages import queries
from rnb_sql.options import option
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.names import TableName
from rnb_sql.sql.types import column_type

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
_SETTINGS = {"enable_external_file_cache": False, "autoinstall_known_extensions": False}
_LOSSY: dict[Route, str] = {  # types that are rounded, wrapped around, or left as bytes
    "arrow": "UHUGEINT|BIGNUM",
    "parquet": "U?HUGEINT|BIGNUM|INTERVAL",
    "arrow, then parquet": "UHUGEINT|BIGNUM|INTERVAL",
}
_PARQUET = (
    "FORMAT parquet, DICTIONARY_SIZE_LIMIT 2048"  # trying for a larger one can double the time
)
_MAX_CACHED_MEGABYTES = 2_000
_ROW_GROUP_CELLS = 4_000_000  # what a thread holds while it writes Parquet


class DuckEngine(Engine):
    dialect = DUCKDB
    has_cheap_snapshots = True

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, owned: bool = False, caches_blocks: bool = True
    ) -> None:
        self.connection = connection
        self._owned, self._caches_blocks = owned, caches_blocks
        self._megabytes = 0
        self.scratch = Scratch()

    @classmethod
    def open(cls, path: StrPath | None = None, write: bool = False) -> "DuckEngine":
        if path is not None and not os.path.isfile(path):  # noqa: PTH113 (Path raises for a very long name)
            raise RnbError(
                f"There is no database file {path}. "
                f"Give {option('db')} an existing DuckDB file or a URL."
            )
        try:
            connection = duckdb.connect(config={**_SETTINGS})
            if path is not None:
                # Attached, because a process can open a file only once, with one set of settings.
                mode = "" if write else ", READ_ONLY"
                connection.execute(
                    f"ATTACH {_path_literal(Path(path).resolve())} (TYPE duckdb{mode})"
                )
                (name,) = connection.execute(
                    "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"
                ).fetchall()[0]
                connection.execute(f"USE {DUCKDB.exact_name(name)}")
        except duckdb.Error as error:
            if re.search(
                r"\block\b|already attached|file handle conflict",
                str(error).replace(str(path), ""),
                re.IGNORECASE,
            ):
                raise RnbError(
                    f"{path} is locked: another connection has it open. Close that connection, "
                    "or from Python pass the connection itself as db."
                ) from error
            raise RnbError(f"Cannot open {path} as a DuckDB database: {error}") from error
        connection.execute(
            "SET enable_progress_bar = false; SET python_enable_replacements = false"
        )
        return cls(connection, owned=True, caches_blocks=path is not None)

    def rows(self, sql: str) -> list[Row]:
        with self._running(sql):
            return self._interruptibly(lambda: self.connection.execute(sql).fetchall())

    def arrow(self, sql: str) -> "pa.Table":
        with self._running(sql):
            return self._interruptibly(lambda: self.connection.sql(sql).to_arrow_table())

    def columns(self, relation: Sql) -> dict[str, ColumnType]:
        return {name: column_type(DUCKDB, kind) for name, kind in self.types(relation).items()}

    def types(self, relation: Sql) -> dict[str, str]:
        return {
            name: type_name
            for name, type_name, *_ in self.rows(f"DESCRIBE SELECT * FROM {relation} AS t")
        }

    def lossless_casts(self, relation: Sql, route: Route) -> dict[str, str]:
        return lossless_types(self.types(relation), route) if route in _LOSSY else {}

    def result(self, query: Sql, columns: Mapping[str, ColumnType]) -> "pa.Table":
        return self.arrow(query)

    @contextmanager
    def result_in_duckdb(
        self, query: Sql, columns: Mapping[str, ColumnType]
    ) -> Iterator[tuple["DuckEngine", Sql]]:
        yield self, query

    def tables_read(self, query: str) -> set[TableName]:
        """From the plan, which sees through macros. The optimizer would drop an empty table."""
        ((plan,),) = self.rows(
            f"SELECT json_serialize_plan({DUCKDB.literal(str(query))}, optimize := false)"
        )
        scans = plan_nodes(json.loads(plan), "catalog", "schema", "table")
        return {TableName(DUCKDB, parts) for parts in scans} or super().tables_read(query)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.rows("SELECT txid_current()") == self.rows("SELECT txid_current()"):
            yield  # outside a transaction, each statement has an id of its own
            return
        self.rows("BEGIN")
        try:
            yield
        except BaseException:
            self.rows("ROLLBACK")
            raise
        self.rows("COMMIT")

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Otherwise a LIMIT runs on one thread. A caller's settings are left alone."""
        with self._set("preserve_insertion_order", False, True) if self._owned else nullcontext():
            yield

    @contextmanager
    def snapshot(self, query: Sql, width: int | None = None) -> Iterator[Sql]:
        path = self.scratch.path(".parquet")
        try:
            with self.in_any_order():
                relation = self.spool(query, path, width)
            yield relation
        finally:
            path.unlink(missing_ok=True)

    def spool(self, query: Sql, path: Path, width: int | None = None) -> Sql:
        """Keep a result on disk, so that memory stays flat, and return a relation over it."""
        self.write_parquet(query, path, "COMPRESSION uncompressed, WRITE_BLOOM_FILTER false", width)
        return parquet_relation(path)

    def write_parquet(
        self, query: Sql, path: Path, options: str = "COMPRESSION snappy", width: int | None = None
    ) -> None:
        width = width or len(self.columns(fill("({}\n)", query)))
        group = max(2048, min(122_880, _ROW_GROUP_CELLS // width))
        self.copy(query, path, f"{_PARQUET}, ROW_GROUP_SIZE {group}, {options}", width)

    def copy(self, query: Sql, path: Path, options: str, width: int) -> None:
        """A full disk is an OSError, for the caller to name the file, unless it is scratch."""
        try:
            with self._room_to_write(width):
                self.rows(f"COPY ({query}\n) TO {_path_literal(path)} ({options})")
        except QueryError as error:
            codes = [
                code
                for code in NO_ROOM
                if os.strerror(code) in str(error) and path.name in str(error)
            ]
            if not codes:
                raise
            no_room = OSError(codes[0], os.strerror(codes[0]))
            if self.scratch.holds(path):
                raise RnbError(file_problem(no_room)) from error
            raise no_room from error

    def register(self, frame: object) -> Sql:
        """Let our own in-memory database read a frame in place."""
        name = f"frame_{secrets.token_hex(4)}"
        with self._running(f"-- read a {type(frame).__name__} as {name}"):
            self.connection.register(name, frame)
        return Sql(name)

    def bound_memory(self, columns: int) -> None:
        """Left alone, DuckDB fills most of the machine with cached blocks. Now it spills."""
        if self._owned:
            self._megabytes = 192 + self._threads * (64 + 2 * columns)
            spill = _path_literal(self.scratch.path())
            self.connection.execute(
                f"SET memory_limit = '{self._megabytes}MB'; SET temp_directory = {spill}"
            )

    def close(self) -> None:
        try:
            if self._owned:
                self.connection.close()
        finally:
            self.scratch.remove()

    @cached_property
    def _threads(self) -> int:
        return int(self.connection.execute("SELECT current_setting('threads')").fetchall()[0][0])

    def _room_to_write(self, width: int) -> AbstractContextManager[None]:
        """To write rows in order, DuckDB wants 16 MiB of the limit for each column on each thread
        but the first, so the limit is lifted meanwhile. It is lifted no further, since rows that
        wait for their turn fill a quarter of it, and a database's cached blocks fill the rest."""
        if not self._megabytes:
            return nullcontext()
        wanted = 17 * width * (self._threads - 1)
        limit = self._megabytes + wanted
        if self._caches_blocks:
            limit = max(self._megabytes, min(32 + wanted, _MAX_CACHED_MEGABYTES))
        return self._set("memory_limit", f"{limit}MB", f"{self._megabytes}MB")

    @contextmanager
    def _set(self, setting: str, meanwhile: object, afterwards: object) -> Iterator[None]:
        self.connection.execute(f"SET {setting} = '{meanwhile}'")
        try:
            yield
        finally:
            self.connection.execute(f"SET {setting} = '{afterwards}'")

    @contextmanager
    def _running(self, sql: str) -> Iterator[None]:
        queries.debug("%s", sql)
        try:
            yield
        except duckdb.Error as error:
            raise QueryError(re.split(r"\n+LINE \d+:", str(error))[0].strip(), sql) from error

    def _interruptibly(self, run: Callable[[], T]) -> T:
        """DuckDB may not look for Ctrl-C until a query ends, so the query runs in a thread."""
        with ThreadPoolExecutor(1) as worker:
            result = worker.submit(run)
            try:
                return result.result()
            finally:
                while not result.done():
                    self.connection.interrupt()
                    wait([result], timeout=0.05)


@contextmanager
def spooled(
    result: AbstractContextManager[Iterator["pa.Table"]], columns: Mapping[str, ColumnType]
) -> Iterator[tuple[DuckEngine, Sql]]:
    """Another engine's result in a DuckDB of our own, and the query that reads it.

    It goes through a file, because DuckDB would pull the parts from threads of its own, where some
    drivers refuse to run and Ctrl-C cannot reach.
    """
    from rnb_sql.engines.batches import write_joined

    with closing(DuckEngine.open()) as duck:
        path = duck.scratch.path(".parquet")
        try:
            with result as parts:
                write_joined(parts, columns, path)
        except OSError as error:
            raise RnbError(f"Cannot keep the scores: {file_problem(error)}") from error
        duck.bound_memory(len(columns))
        yield duck, fill("SELECT * FROM {}", parquet_relation(path))


def lossless_types(types: Mapping[str, str], route: Route) -> dict[str, str]:
    """For each column whose type would not survive the route, one that does."""
    return {
        name: "DECIMAL(38, 0)" if kind == "HUGEINT" else "VARCHAR"
        for name, kind in types.items()
        if re.search(rf"\b({_LOSSY[route]})\b", kind)
    }


def parquet_relation(path: Path) -> Sql:
    return fill("read_parquet({}, hive_partitioning = false)", exact_path(path))


def exact_path(path: Path) -> Sql:
    """A path for DuckDB's readers, which take brackets and stars for a pattern."""
    return _path_literal(Path(glob.escape(os.fspath(path))))


def _path_literal(path: Path) -> Sql:
    try:
        return DUCKDB.literal(os.fsencode(path).decode())
    except UnicodeError as error:
        raise RnbError(
            f"The path {os.fspath(path)!a} is not UTF-8, which DuckDB needs. Rename it."
        ) from error
