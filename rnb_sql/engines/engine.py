"""What the rest of the package needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from rnb_sql.scorecard.values import Stored
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.names import TableName, view_statements
from rnb_sql.sql.templates import render, subquery

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[Any, ...]


class Engine(ABC):
    """A failed statement is raised as a `QueryError`."""

    dialect: Dialect
    transactional_ddl = True

    @abstractmethod
    def rows(self, sql: str) -> list[Row]:
        """Run a statement. One that is not a query gives no rows."""

    @abstractmethod
    def arrow(self, sql: str) -> "pa.Table": ...

    @abstractmethod
    def columns(self, relation: Sql) -> dict[str, Stored]: ...

    @abstractmethod
    def types(self, relation: Sql) -> dict[str, str]:
        """As exactly as the driver names them."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, as far as the database allows. It joins a transaction that the caller has open."""

    @abstractmethod
    def close(self) -> None:
        """Release what we opened, and leave a caller's connection as we found it."""

    def view_definition(self, name: TableName) -> str | None:
        """A view's SQL, or "" for a table or anything else that has the name, or None if the name is free."""
        found = self.rows(render(self.dialect, "view_definition", name=name))
        return str(found[0][0] or "") if found else None

    def replace_view(self, name: TableName, query: Sql) -> None:
        for statement in view_statements(name, query):
            self.rows(statement)

    @contextmanager
    def stream(self, sql: str) -> Iterator[Iterator["pa.Table"]]:
        """A result of any size, in parts whose types may differ."""
        yield iter([self.arrow(sql)])

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """A hint that the order of the rows does not matter inside the block."""
        yield

    @contextmanager
    def snapshot(self, query: Sql, width: int | None = None) -> Iterator[Sql]:
        """A relation for reading a query's result many times. By default it is computed again each time."""
        yield subquery(query)
