"""Name a spec's columns as a table does, with each pattern such as `prior_*` written out."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from glob import escape
from typing import Any

import msgspec
from msgspec.structs import replace

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, did_you_mean, listing
from rnb_sql.fitting.derived import with_table_derived
from rnb_sql.scorecard.spec import WILDCARD, ColumnSpec, Spec, make_spec


def in_table_terms(spec: Spec, table: Table) -> Spec:
    """The spec with every column named as the table names it. An unknown name is an error."""
    names = _Names(table)
    spec = replace(
        spec,
        target=names.one(spec.target),
        id=spec.id and names.one(spec.id),
        weight=spec.weight and names.one(spec.weight),
        frequency=spec.frequency and names.one(spec.frequency),
        exposure=spec.exposure and names.one(spec.exposure),
        time=spec.time and names.one(spec.time),
    )
    roles = spec.roles
    by_name = {names.one(name) for name in spec.features if not names.is_pattern(name)}
    exclude, protected = names.each(spec.exclude, roles), names.each(spec.protected, roles)
    spec = with_table_derived(replace(spec, protected=protected), table)
    barred = {*roles, *exclude, *spec.protected}
    features = names.each(spec.features, barred)
    pairs = tuple((names.one(first), names.one(second)) for first, second in spec.named_pairs)
    spec = replace(spec, features=features, exclude=exclude, pairs=pairs or spec.pairs)
    return replace(spec, columns=_sections(spec, names, barred, by_name))


class _Names:
    """A table's columns, by the names that the user calls them."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._by_actual = {table.actual(name): name for name in table.names}

    def is_pattern(self, name: str) -> bool:
        """A column whose name holds the wildcard means itself."""
        return WILDCARD in name and self._table.find(name) is None

    def one(self, name: str) -> str:
        return self._by_actual[self._table.actual(name)]

    def known(self, name: str) -> str:
        """As `one`, but a name that the table lacks stays as it is."""
        return self.one(name) if self._table.find(name) else name

    def each(self, names: Iterable[str], barred: Collection[str | None]) -> tuple[str, ...]:
        """The columns that the names and patterns stand for. No pattern takes a barred one."""
        columns = []
        for name in names:
            columns += self._matching(name, barred) if self.is_pattern(name) else [self.one(name)]
        return tuple(dict.fromkeys(columns))

    def _matching(self, pattern: str, barred: Collection[str | None]) -> list[str]:
        # Brackets and question marks are common in headings, so they stay literal.
        glob = WILDCARD.join(map(escape, pattern.strip().casefold().split(WILDCARD)))
        columns = list(self._by_actual.values())
        matches = [name for name in columns if fnmatchcase(name.strip().casefold(), glob)]
        if not matches:
            raise RnbError(
                f"The pattern {pattern!r} matches no column of {self._table.name}. "
                f"{did_you_mean(pattern, columns)}"
            )
        if all(name in barred for name in matches):
            raise RnbError(
                f"The pattern {pattern!r} matches only columns that have another role, or are "
                f"excluded or protected: {listing(matches)}."
            )
        return [name for name in matches if name not in barred]


def _sections(
    spec: Spec, names: _Names, barred: Collection[str | None], listed_by_name: Collection[str]
) -> dict[str, ColumnSpec]:
    """A column's own keys win over those of a pattern, and a later pattern's over an earlier's."""
    keys: dict[str, dict[str, Any]] = {}
    for pattern in filter(names.is_pattern, spec.columns):
        for name in names.each([pattern], barred):
            keys.setdefault(name, {}).update(msgspec.to_builtins(spec.columns[pattern]))
    sections = {
        names.one(name): section
        for name, section in spec.columns.items()
        if not names.is_pattern(name)
    }
    # Nobody has looked at a column that only a pattern names, so it may be a key or a leak.
    for name in dict.fromkeys([*keys, *spec.features]):
        if name not in sections and name not in listed_by_name:
            keys.setdefault(name, {}).setdefault("screened", True)
    for name, section in sections.items():
        paired = {names.known(other): side for other, side in section.paired.items()}
        keys.setdefault(name, {}).update(msgspec.to_builtins(replace(section, paired=paired)))
    return make_spec(target=spec.target, columns=keys).columns
