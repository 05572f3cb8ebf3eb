"""The first step of every query over a model: each column read once, under an alias."""

from collections.abc import Sequence

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import pick, typed
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source


class Inputs:
    """Takes expressions over the source, `t`, and returns ones over the step with them, `s`."""

    def __init__(self, source: Source, aliases: Aliases, cleans: bool = False) -> None:
        self.source = source
        self._cleans = cleans
        self._aliases = aliases
        self._alias_of: dict[Sql, Sql] = {}
        self._rules: dict[int, LevelRule] = {}

    @property
    def columns(self) -> list[tuple[Sql, Sql]]:
        """What the step selects: each expression that was read, with its alias."""
        return list(self._alias_of.items()) or [(Sql("1"), Sql("one"))]

    def expect(self, binnings: Sequence[Binning], rows: Sequence[float]) -> None:
        """Say how many rows are likely in each of a feature's bins, before any look-up of it."""
        if len(binnings) == 1:
            self._rules[id(binnings[0])] = self._new_rule(binnings[0], rows)

    def read(self, expression: Sql, name: str) -> Sql:
        """Have the step compute an expression, under an alias like `name`, unless it does."""
        if expression not in self._alias_of:
            self._alias_of[expression] = self.source.dialect.identifier(self._aliases.claim(name))
        return fill("s.{}", self._alias_of[expression])

    def lookup(self, binnings: Sequence[Binning], by_bin: Sequence[object]) -> Sql:
        """What `by_bin` has for the row's bin of one column or of a crossed pair."""
        if len(binnings) > 1:
            return pick(self.source.dialect, self.bin_index(binnings), by_bin)
        if copied := self._copied(binnings[0]):
            column, bins = copied
            return pick(self.source.dialect, column, [by_bin[each] for each in bins])
        rule = self._rule(binnings[0])
        return typed(rule.lookup(self._value(rule), by_bin))

    def bin_index(self, binnings: Sequence[Binning]) -> Sql:
        """The row's bin in the crossing of any number of columns, the last running fastest."""
        terms: list[Sql] = []
        stride = 1
        for binning in reversed(binnings):
            terms.insert(0, self._strided(binning, stride))
            stride *= binning.bin_count
        return terms[0] if len(terms) == 1 else fill("({})", " + ".join(terms))

    def _strided(self, binning: Binning, stride: int) -> Sql:
        """The row's bin, times the stride."""
        if copied := self._copied(binning):
            bin_index = pick(self.source.dialect, *copied)
            return bin_index if stride == 1 else fill("{} * {}", bin_index, stride)
        rule = self._rule(binning)
        return rule.bin_index(self._value(rule), stride)

    def _copied(self, binning: Binning) -> tuple[Sql, list[int]] | None:
        """If the source is a copy of bins: its column for this binning, and each value's bin."""
        column = self.source.copy.column_for(binning) if self.source.copy else None
        if column is None:
            return None
        value = self.read(fill("t.{}", self.source.spelled(column.name)), binning.column)
        return value, column.bins_in(binning)

    def _rule(self, binning: Binning) -> LevelRule:
        return self._rules.setdefault(id(binning), self._new_rule(binning))

    def _new_rule(self, binning: Binning, rows: Sequence[float] = ()) -> LevelRule:
        cleans = self._cleans
        return LevelRule(self.source, binning, rows, cleans=cleans, only_for_lookups=cleans)

    def _value(self, rule: LevelRule) -> Sql:
        return self.read(rule.prepared, rule.binning.column)
