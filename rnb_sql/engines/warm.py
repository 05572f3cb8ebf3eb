"""A DuckDB that stays open, for small frames.

Opening a database and planning a model's query cost a hundred times what one row does. So each
thread keeps a connection with the query prepared, over a source whose rows are swapped.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.engine import Engine, Row
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects.duck import DuckDBOverFrames

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
_MAX_ROWS = 100_000
_MAX_KEPT = 64  # sources and statements, after which the thread starts afresh
_LONG_QUERY = 500  # characters, from which a query is worth preparing
_threads = threading.local()


def is_frame(data: Any) -> bool:
    """Whether the data is a pandas, Arrow or Polars frame in memory."""
    return any(hasattr(data, name) for name in ("iloc", "to_batches", "height"))


def is_small_frame(data: Any) -> bool:
    """Whether the data is a frame that one thread scores quickest."""
    return is_frame(data) and len(data) <= _MAX_ROWS


class _PreparedDuckDB(DuckDBOverFrames):
    """The SQL that DuckDB runs quickest on a frame, without its optimizer."""

    nests_steps = True  # each CTE would be stored
    ranks_first_alone = False  # no column is skipped


class _FrameSource:
    """The current frame of one schema. DuckDB asks for its rows anew at each scan."""

    def __init__(self, name: Sql, schema: "pa.Schema") -> None:
        self.name = name
        self.rows = self._no_rows = schema.empty_table()

    def clear(self) -> None:
        self.rows = self._no_rows

    def __arrow_c_schema__(self) -> object:
        return self.rows.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows.__arrow_c_stream__(requested_schema)


class WarmEngine(DuckEngine):
    """An engine for one thread. Closing it only lets go of the frame."""

    dialect = _PreparedDuckDB()
    is_warm = True

    def __init__(self, connection: duckdb.DuckDBPyConnection | None = None) -> None:
        # DuckDB starts no threads. A forked process inherits the database without them, and
        # closing it would wait for ever.
        super().__init__(connection or duckdb.connect(config={"threads": 1, "async_threads": 0}))
        # With the optimizer, a prepared query would be planned again at each run.
        self.connection.execute("SET enable_progress_bar = false; PRAGMA disable_optimizer")
        self._process = os.getpid()
        self._sources: dict[pa.Schema, _FrameSource] = {}
        self._columns: dict[Sql, dict[str, ColumnType]] = {}
        self._prepared: dict[str, str] = {}
        self._twin: WarmEngine | None = None
        # Its thread starts with the first job and is kept, since a new one has no memory at hand.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="rnb_sql")

    @classmethod
    def of_this_thread(cls) -> "WarmEngine":
        """The thread's engine, which is opened if it has none."""
        engine: WarmEngine | None = getattr(_threads, "engine", None)
        if engine is None or engine._process != os.getpid() or engine._kept() > _MAX_KEPT:
            engine = _threads.engine = cls()
        return engine

    @contextmanager
    def meanwhile(self, job: Callable[[Engine], T]) -> Iterator[Callable[[], T]]:
        """Run a job during the block, on another thread and a second connection to the frames.

        What is yielded gives the job's result, or raises its error.
        """
        try:
            running = self._worker.submit(copy_context().run, job, self._twin_engine())
        except RuntimeError:  # Python gives no work to a pool once the main thread has ended
            self._worker.shutdown(wait=False, cancel_futures=True)
            yield partial(job, self)
            return
        try:
            yield running.result
        finally:
            wait([running])

    def register(self, frame: Any) -> Sql:
        """An Arrow table takes the place, and the name, of the last one that had its schema."""
        schema = frame.schema
        source = self._sources.get(schema)
        if source is None:
            source = _FrameSource(Sql(f"frame_{len(self._sources)}"), schema)
            self._add_source(schema, source)
        source.rows = frame
        return source.name

    def columns(self, relation: Sql) -> dict[str, ColumnType]:
        return self._columns.get(relation) or super().columns(relation)

    def rows(self, sql: str) -> list[Row]:
        with self._running(sql):
            return self.connection.execute(self._statement(sql)).fetchall()

    def arrow(self, sql: str) -> "pa.Table":
        with self._running(sql):
            return self.connection.sql(self._statement(sql)).to_arrow_table()

    def close(self) -> None:
        for source in self._sources.values():
            source.clear()

    def _add_source(self, schema: "pa.Schema", source: _FrameSource) -> None:
        with self._running("-- read a frame"):
            self.connection.register(source.name, source)
        self._columns[source.name] = super().columns(source.name)
        self._sources[schema] = source
        # DuckDB would plan a statement from before this change again at every run.
        self._prepared.clear()

    def _twin_engine(self) -> "WarmEngine":
        """A second connection, which has every source of this one."""
        if self._twin is None:
            self._twin = WarmEngine(self.connection.cursor())
        for schema, source in self._sources.items():
            if schema not in self._twin._sources:
                self._twin._add_source(schema, source)
        return self._twin

    def _kept(self) -> int:
        on_twin = len(self._twin._prepared) if self._twin else 0
        return len(self._sources) + len(self._prepared) + on_twin

    def _statement(self, sql: str) -> str:
        if len(sql) < _LONG_QUERY or not sql.startswith(("WITH", "SELECT")):
            return sql
        if sql not in self._prepared:
            name = f"query_{len(self._prepared)}"
            self.connection.execute(f"PREPARE {name} AS {sql}")
            self._prepared[sql] = f"EXECUTE {name}"
        return self._prepared[sql]
