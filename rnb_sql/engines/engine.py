"""What the rest of the package needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from rnb_sql.errors import QueryError
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.names import TableName, view_statements
from rnb_sql.sql.references import named_tables
from rnb_sql.sql.templates import render, subquery

if TYPE_CHECKING:
    import pyarrow as pa

    from rnb_sql.engines.duck import DuckEngine

T = TypeVar("T")
Row = tuple[Any, ...]
Route = Literal["csv", "arrow", "parquet", "arrow, then parquet"]  # how a result leaves an engine


class Engine(ABC):
    """A failed statement is raised as a `QueryError`."""

    dialect: Dialect
    transactional_ddl = True
    is_warm = False  # whether it stays open, for scoring a few rows at a time
    is_server = False  # whether `lock`, `reshape` and `added_columns` do their work
    has_cheap_snapshots = False  # whether `snapshot` keeps a local file, which is quick to read

    @abstractmethod
    def rows(self, sql: str) -> list[Row]:
        """Run a statement. One that is not a query gives no rows."""

    @abstractmethod
    def arrow(self, sql: str) -> "pa.Table": ...

    @abstractmethod
    def columns(self, relation: Sql) -> dict[str, ColumnType]: ...

    @abstractmethod
    def types(self, relation: Sql) -> dict[str, str]:
        """As exactly as the driver names them."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, as far as the database allows. It joins the caller's transaction."""

    @abstractmethod
    def close(self) -> None:
        """Release what we opened, and leave a caller's connection as we found it."""

    def view_definition(self, name: TableName) -> str | None:
        """A view's SQL, or "" for anything else that has the name, or None if the name is free."""
        rows = self.rows(render(self.dialect, "warehouse/view_definition", name=name))
        return str(rows[0][0] or "") if rows else None

    def current_schema(self) -> str:
        """Where a name without a schema is created."""
        return str(
            self.rows(f"SELECT {self.dialect.current_schema}{self.dialect.dummy_table}")[0][0]
        )

    def tables_read(self, query: str) -> set[TableName]:
        """Every table that a query may read, through any depth of views, found from their text."""
        tables: set[TableName] = set()
        seen: set[TableName] = set()
        waiting = named_tables(self.dialect, query)
        while waiting:
            name = waiting.pop()
            seen.add(name)
            definition = None
            with suppress(QueryError):  # a qualifier that is no catalog, as in parquet.`path`
                definition = self.view_definition(name)
            if definition:
                named = named_tables(self.dialect, definition)
                # In a view, a bare name may mean a table beside the view.
                beside = {
                    replace(each, parts=name.parts[:-1] + each.parts)
                    for each in named
                    if len(each.parts) == 1
                }
                waiting |= (named | beside) - seen
            elif definition is not None:
                tables.add(name)
        return tables

    def replace_view(self, name: TableName, query: Sql) -> None:
        for statement in view_statements(name, query):
            self.rows(statement)

    def rename_table(self, old: TableName, new: TableName) -> None:
        """Within one schema, which some databases need in the new name and others refuse."""
        is_bare = self.dialect.renames_to_bare_name
        target = self.dialect.exact_name(new.parts[-1]) if is_bare else new.sql
        self.rows(f"ALTER TABLE {old.sql} RENAME TO {target}")

    def lock(self, name: TableName) -> None:  # noqa: B027
        """On a server, keep other deployments off this name for this transaction."""

    def reshape(self, name: TableName, query: Sql) -> None:  # noqa: B027
        """On a server, give an empty table the query's columns, and keep all else about it."""

    def added_columns(self, name: TableName) -> list[str]:
        """The table's columns that `reshape` added, as against those that a user did."""
        return []

    def bound_memory(self, columns: int) -> None:  # noqa: B027
        """Limit the memory of a database in our own process, for a table of so many columns."""

    def lossless_casts(self, relation: Sql, route: Route) -> dict[str, str]:
        """For each column whose values would change on that route, a type that keeps them."""
        return {}

    def zoned_columns(self, relation: Sql) -> list[str]:
        """The timestamps with a zone, where the dialect cannot tell them in SQL."""
        return []

    def result(self, query: Sql, columns: Mapping[str, ColumnType]) -> "pa.Table":
        """A whole result whose columns are known. One that holds no values has its type too."""
        from rnb_sql.engines.batches import joined

        with self.result_parts(query, columns) as parts:
            return joined(parts, columns)

    @contextmanager
    def result_parts(
        self, query: Sql, columns: Mapping[str, ColumnType]
    ) -> Iterator[Iterator["pa.Table"]]:
        """Like `stream`, but under our names, which a database may have put in upper case."""
        with self.stream(query) as parts:
            yield (part.rename_columns(list(columns)) for part in parts)

    @contextmanager
    def result_in_duckdb(
        self, query: Sql, columns: Mapping[str, ColumnType]
    ) -> Iterator[tuple["DuckEngine", Sql]]:
        """A DuckDB, which can write files, and a query by which it reads this one's result."""
        from rnb_sql.engines.duck import spooled  # which builds on this module

        with spooled(self.result_parts(query, columns), columns) as local:
            yield local

    @contextmanager
    def stream(self, sql: str) -> Iterator[Iterator["pa.Table"]]:
        """A result of any size, in parts whose types may differ."""
        yield iter([self.arrow(sql)])

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """A hint that the order of the rows does not matter inside the block."""
        yield

    @contextmanager
    def meanwhile(self, job: Callable[["Engine"], T]) -> Iterator[Callable[[], T]]:
        """Yield what gives a job's result. An engine that can runs the job during the block."""
        yield lambda: job(self)

    @contextmanager
    def snapshot(self, query: Sql, width: int | None = None) -> Iterator[Sql]:
        """A relation for reading a query's result many times. By default it is not stored."""
        yield subquery(query)


def libraries_of(connection: object) -> set[str]:
    """The packages that define an object's class and its bases. This imports none of them."""
    return {base.__module__.partition(".")[0] for base in type(connection).__mro__}


def plan_nodes(plan: object, *keys: str) -> Iterator[tuple[str, ...]]:
    """The values under `keys` in every node that has them all, in a plan read from JSON."""
    waiting = [plan]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            waiting += node.values()
            if all(key in node for key in keys):
                yield tuple(node[key] for key in keys)
