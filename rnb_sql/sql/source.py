"""Rows that a query reads, whether or not there is a database to ask about them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from rnb_sql.errors import RnbError, did_you_mean, listing, nearest
from rnb_sql.options import option
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.derived import Derived, raw_columns, sources_of
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.bin_copy import BinCopies, BinCopy
from rnb_sql.sql.dialect import Dialect, Sql, ZonedColumn, fill
from rnb_sql.sql.templates import render, subquery


@dataclass(frozen=True, kw_only=True)
class Source:
    """Templates read `relation` under the alias `t`."""

    dialect: Dialect
    relation: Sql
    name: str  # for messages
    # Empty when nothing is known, as for an export.
    columns: Mapping[str, ColumnType] = field(default_factory=dict)
    # From the name that we use to the name in the data.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # Timestamps with a zone, where the dialect cannot tell them in SQL.
    zoned: Collection[str] = ()
    # scoring/derived.py adds these to the relation, and each to `renamed`.
    derived: Derived = field(default_factory=dict)
    underived: Mapping[str, str] = field(default_factory=dict)  # those that it could not, and why
    # For a derived column, the one that is 1 where text stands in place of one of its raw numbers
    stray_flags: Mapping[str, str] = field(default_factory=dict)
    added: Collection[str] = ()  # the names in the relation of all the columns that it added
    # Of this source and of related ones, where a command keeps any
    bin_copies: BinCopies | None = field(default=None, compare=False)
    copy: BinCopy | None = None  # the one that `relation` is, after `on_copy`

    @property
    def names(self) -> list[str]:
        """The columns as the user calls them, the derived ones last."""
        derived = [name for name in self.derived if self.find(name)]
        return [*(name for name in self.raw_names if name not in self.derived), *derived]

    @property
    def raw_names(self) -> list[str]:
        """Those of the data itself, which are what tells one row from another."""
        ours = {self.actual(name): name for name in self.renamed}
        return [ours.get(name, name) for name in self._raw_columns]

    @property
    def _raw_columns(self) -> list[str]:
        return [column for column in self.columns if column not in self.added]

    def reads(self, name: str) -> set[str]:
        """The names in the data of a column, and of all that it is derived from."""
        return set(filter(None, map(self.find, sources_of(self.derived, name))))

    def find(self, name: str) -> str | None:
        """The column's name in the data, which may differ in letter case and surrounding spaces."""
        name = self._as_derived(name)
        if name in self.underived:
            return None
        name = self.renamed.get(name, name)
        if name in self.columns or not self.columns:
            return name
        alike = [
            column
            for column in self.columns
            if column.strip().casefold() == name.strip().casefold()
        ]
        return alike[0] if len(alike) == 1 else None

    def _as_derived(self, name: str) -> str:
        """The spelling of the derived column that has this name, if there is one."""
        if not self.derived or name in self.derived or name in self.columns:
            return name
        folded = name.strip().casefold()
        return next((each for each in self.derived if each.strip().casefold() == folded), name)

    def actual(self, name: str) -> str:
        """Like `find`, for a column that must be there."""
        column = self.find(name)
        if column is None:
            wanted, known = self.renamed.get(name, name), [*self._raw_columns, *self.derived]
            raise RnbError(
                self.underived.get(self._as_derived(name))
                or f"{self.name} has no column {wanted!r}. {did_you_mean(wanted, known)}"
            )
        return column

    def require(self, names: Iterable[str]) -> None:
        """Name all the columns that a model needs and the data lacks."""
        actual_names = {name: self.find(name) for name in names}
        absent = [name for name, actual in actual_names.items() if actual is None]
        if not absent:
            self._require_distinct(actual_names)
            return
        raw = {name: self.find(name) for name in raw_columns(self.derived, actual_names)}
        lacking = [name for name, actual in (actual_names | raw).items() if actual is None]
        if self.underived.keys() >= set(lacking):
            raise RnbError(self.underived[absent[0]])
        absent = [name for name in lacking if name not in self.underived]
        used = {*actual_names.values(), *raw.values()}
        spare = [column for column in self._raw_columns if column not in used]
        guess = nearest(absent[0], spare) or "THEIRS"
        raise RnbError(
            f"{self.name} lacks columns that the model needs: {listing(absent, 20)}. "
            + (
                f"Its columns that the model does not use are {listing(spare, 20)}. "
                if spare
                else ""
            )
            + f"If one has another name, map it, as in {option('rename', {guess: absent[0]})}."
        )

    def _require_distinct(self, actual_names: Mapping[str, str | None]) -> None:
        """PostgreSQL cuts a long name short without a word, and would read one column for both."""
        owners: dict[bytes, str] = {}
        for name, actual in actual_names.items():
            shortened = str(actual).encode()[: self.dialect.name_bytes]
            if (owner := owners.setdefault(shortened, name)) != name:
                raise RnbError(
                    f"{owner!r} and {name!r} would be one column on {self.dialect.name}. "
                    f"Map them with {option('rename')}."
                )

    def spelled(self, actual: str) -> Sql:
        """A column's name in the relation, as SQL."""
        return self.dialect.exact_name(actual) if self.columns else self.dialect.identifier(actual)

    def ref(self, name: str) -> Sql:
        """The column, as an expression over `t`."""
        column = fill("t.{}", self.spelled(self.actual(name)))
        return ZonedColumn(column) if self.actual(name) in self.zoned else column

    def has_stray_text(self, name: str) -> Sql | None:
        """Over `t`, whether a derived column lacks a value because a raw number is unreadable."""
        flag = self.stray_flags.get(self._as_derived(name))
        return fill("t.{} = 1", self.spelled(flag)) if flag else None

    def column_type(self, name: str, assumed: ColumnType = "text") -> ColumnType:
        """The column's type, or the `assumed` one where no column is known."""
        return self.columns[self.actual(name)] if self.columns else assumed

    def columns_in(self, expressions: Iterable[Sql]) -> set[str]:
        """The names in the relation of the columns that our own expressions over `t` read."""
        text = " ".join(expressions)
        return {name for name in self.columns if f"t.{self.spelled(name)}" in text}

    def on_copy(self, binnings: Collection[Binning], expressions: Collection[Sql]) -> Self:
        """The source for a query that reads only these bins and these expressions over `t`.

        That is a copy if one has them all, and otherwise this source itself.
        """
        for copy in self.bin_copies.made if self.bin_copies else ():
            if (
                copy.original == self.relation
                and copy.renamed == self.renamed
                and all(map(copy.column_for, binnings))
                and self.columns_in(expressions).issubset(copy.unbinned)
            ):
                return replace(self, relation=copy.relation, copy=copy)
        return self

    def where(self, condition: Sql) -> Self:
        """The rows that meet a condition over `t`."""
        query = render(self.dialect, "data/filter", source=self, condition=condition)
        return replace(self, relation=subquery(query))
