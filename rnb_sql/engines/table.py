"""A source that can be queried."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rnb_sql.engines.engine import Engine, Row
from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.units import Unit
from rnb_sql.sql.dialect import Sql, UnpaddedColumn
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, kw_only=True)
class Table(Source):
    engine: Engine
    filter_text: str | None = None  # the user's --where, for the record
    # How a file wrote the columns that it read as numbers
    units: Mapping[str, Unit] = field(default_factory=dict)
    # Columns that the reader knows to be no predictors, and why
    not_predictors: Mapping[str, str] = field(default_factory=dict)
    # Columns of dates such as 06-03-22, each with the message about it
    unordered_dates: Mapping[str, str] = field(default_factory=dict)
    # The (relation, column) pairs that `note_unpadded` was told of. Tables that are made from this
    # one share the set, and the relation keeps them from trusting it for other rows.
    _unpadded: set[tuple[Sql, Sql]] = field(default_factory=set, compare=False, repr=False)

    def note_unpadded(self, name: str) -> None:
        """A scan found no value with a space at either end, so later queries need not trim them."""
        self._unpadded.add((self.relation, super().ref(name)))

    def ref(self, name: str) -> Sql:
        column = super().ref(name)
        return UnpaddedColumn(column) if (self.relation, column) in self._unpadded else column

    def actual(self, name: str) -> str:
        """The column's name in the data. Where names were made up, the error says how they go."""
        is_absent = self.find(name) is None and name not in self.underived
        if is_absent and (names := self._raw_columns) == list(map(placeholder, range(len(names)))):
            raise RnbError(
                f"{self.name} has no column {self.renamed.get(name, name)!r}. It has no header, "
                f"so its columns are {names[0]} to {names[-1]}. Use those names, or give one its "
                f"own, as in {option('rename', {names[-1]: name})}."
            )
        return super().actual(name)

    def require_dates_in_order(self, *names: str) -> None:
        """Stop if any of these columns holds dates that could be read in more than one way."""
        for name in names if self.unordered_dates else ():
            if problem := self.unordered_dates.get(self.find(name) or name):
                raise RnbError(problem)

    def rows(self, template: str, /, **context: object) -> list[Row]:
        """Run a template, which knows this table as `source`."""
        return self.engine.rows(render(self.dialect, template, source=self, **context))

    def arrow(self, template: str, /, **context: object) -> "pa.Table":
        return self.engine.arrow(render(self.dialect, template, source=self, **context))

    @contextmanager
    def snapshot(self) -> Iterator["Table"]:
        """The same rows, computed once for the whole block where the engine can keep them."""
        with self.engine.snapshot(
            render(self.dialect, "data/stacked", relations=[self.relation])
        ) as relation:
            yield replace(self, relation=relation)

    def distinct(self, value: Sql, max_values: int, exact_text: bool = False) -> list[Any]:
        """Up to `max_values` of an expression over `t`. `exact_text` ignores the collation."""
        exactly = self.dialect.exact_text(value) if exact_text else None
        rows = self.rows("data/distinct_values", value=value, exactly=exactly, most=max_values)
        return [row[0] for row in rows]


def placeholder(place: int) -> str:
    return f"column{place + 1}"


def words_in(condition: str) -> list[str]:
    """Whatever in a condition could be the name of a column."""
    tokens = re.findall(r"""'[^']*'|"((?:[^"]|"")*)"|(\w+)""", condition)
    return [quoted.replace('""', '"') or bare for quoted, bare in tokens if quoted or bare]
