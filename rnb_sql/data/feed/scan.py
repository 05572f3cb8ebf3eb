"""The one scan of a batch: a few counts for each column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from rnb_sql.data.feed.usual import Usual, typical_size, usual_columns
from rnb_sql.engines.table import Table
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.values import EPOCH, MISSING_WORDS, NUMERIC, ColumnType, parse_code
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import chunks, listed
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render

_COLUMNS_PER_QUERY = 120
_WORDS_FOR_UNKNOWN = {*MISSING_WORDS, "unknown", "missing"} - {"none"}
_EARLIEST_DAY = (date(1901, 1, 1) - EPOCH).days
# A spreadsheet's serial numbers, read as days since 1970, come later than this.
_LATEST_DAY = (date(2070, 1, 1) - EPOCH).days
PLAUSIBLE_DATE_CUTS = (_EARLIEST_DAY, 0, 1, _LATEST_DAY)  # which set 1970-01-01 apart too
_PLAUSIBLE_FUTURE = 30 * 365  # days after the last cut
_ROUNDING = 1e-4  # the percentiles have five digits
_NEAR_ZERO = 0.125  # of the typical size
_NO_LIMIT = 1e300


class Default(NamedTuple):
    """Values that a broken feed might fill a column with."""

    words: str  # that name it in a message
    bin_index: int  # in the model


@dataclass(frozen=True)
class Counts:
    """One column in the batch."""

    usual: Usual
    rows: int
    missing: int
    unseen: int
    defaults: dict[Default, int]
    below: int  # numbers under the usual range, other than 0 and special codes
    above: int
    near_zero: int  # of a number that takes both signs, where shrinking leaves it in its range
    single_value: float | None  # the number, or the category's bin, if there is just one

    @property
    def present(self) -> int:
        """The rows whose value is neither missing nor unseen."""
        return self.rows - self.missing - self.unseen


@dataclass(frozen=True)
class ColumnCheck:
    """Bins that tell a column's suspect values from the rest."""

    usual: Usual
    binning: Binning
    defaults: dict[int, Default]  # by their bin in `binning`
    may_be_unseen: bool = True  # not in a column of numbers that is typed as such

    @property
    def _tails(self) -> list[int]:
        """Of a number: the ranges under the usual one, over it and, if there is one, around 0."""
        ranges = self.binning.ranges
        if not self.usual.is_number:
            return []
        return [0, ranges - 1, 2] if ranges > 3 else [0, ranges - 1]

    @property
    def counted_bins(self) -> list[int]:
        """The bins whose rows the scan counts, in the order of its columns."""
        return [*self._tails, *self.defaults, *[self.binning.unseen_bin] * self.may_be_unseen]

    def counts(self, rows: int, figures: Sequence[float | None]) -> Counts:
        """From this column's part of the query's row."""
        not_missing, *sums, lowest, highest = figures
        in_bin = {bin_index: int(count or 0) for bin_index, count in zip(self.counted_bins, sums)}
        missing, unseen = rows - int(not_missing or 0), in_bin.get(self.binning.unseen_bin, 0)
        below, above, near_zero = [*(in_bin[bin_index] for bin_index in self._tails), 0, 0, 0][:3]
        single_value = float(lowest) if lowest is not None and lowest == highest else None
        by_default = {default: in_bin[bin_index] for bin_index, default in self.defaults.items()}
        return Counts(
            self.usual, rows, missing, unseen, by_default, below, above, near_zero, single_value
        )


@dataclass(frozen=True, eq=False)
class _CardIdentity:
    """A key for the cache, since hashing a whole card would cost more than scoring a few rows."""

    card: Scorecard

    def __hash__(self) -> int:
        return id(self.card)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _CardIdentity) and other.card is self.card


def count_columns(card: Scorecard, table: Table) -> list[Counts]:
    """The counts of each column that the model reads."""
    table.require(card.binnings())
    layout = (tuple(table.columns.items()), tuple(table.renamed.items()))
    counts = []
    queries = _queries(_CardIdentity(card), table.dialect, table.relation, table.name, *layout)
    for checks, query in queries:
        ((rows, *figures),) = table.engine.rows(query)
        remaining = iter(figures)
        for check in checks:
            # Besides its bins, a column has a count of its values, its least and its greatest.
            column_figures = [next(remaining) for _ in range(len(check.counted_bins) + 3)]
            counts.append(check.counts(int(rows), column_figures))
    return counts


def filtered_columns(card: Scorecard, source: Source, where: str | None) -> set[str]:
    """The columns that the user's condition names, which are meant to look different."""
    if not where:
        return set()
    filtered = set()
    for column in [*card.binnings(), *as_raw(card.derived, card.binnings())]:
        names = "|".join(re.escape(name) for name in (column, source.actual(column)))
        if re.search(rf"(?<!\w)({names})(?!\w)", where, re.IGNORECASE):
            filtered.add(column)
    return filtered


def usual_range(usual: Usual) -> tuple[float, float]:
    """A number's 1st and 99th percentiles or, in a model that has none, its first and last cuts."""
    ends = usual.percentiles or usual.binning.cuts or (-_NO_LIMIT, _NO_LIMIT)
    return ends[0], ends[-1]


def number_bins(usual: Usual, more_cuts: Sequence[float] = ()) -> Binning:
    """Ranges under, in and over the usual one, and near 0 if that is in it.

    0 and special codes are in none of them.
    """
    low, high = usual_range(usual)
    margin = _ROUNDING * (max(abs(low), abs(high)) or 1)
    groups = usual.binning.groups
    zero = () if 0 in usual.binning.value_of_code() else (("0",),)
    cuts = [low - margin, high + margin]
    if usual.percentiles and low < 0 < high:
        small = _NEAR_ZERO * typical_size(usual.percentiles[1:4])
        cuts[1:1] = [max(-small, low), min(small, high)]
    return replace(usual.binning, cuts=tuple(sorted([*cuts, *more_cuts])), groups=(*groups, *zero))


@lru_cache(maxsize=32)  # enough for every card of a model with segments
def _queries(
    key: _CardIdentity,
    dialect: Dialect,
    relation: Sql,
    name: str,
    columns: tuple[tuple[str, ColumnType], ...],
    renamed: tuple[tuple[str, str], ...],
) -> list[tuple[Sequence[ColumnCheck], Sql]]:
    """Kept, because a service scores many small frames of one layout."""
    source = Source(
        dialect=dialect, relation=relation, name=name, columns=dict(columns), renamed=dict(renamed)
    )
    checks = [column_check(usual, source) for usual in usual_columns(key.card)]
    return [(batch, _query(source, batch)) for batch in chunks(checks, _COLUMNS_PER_QUERY)]


def _query(source: Source, checks: Sequence[ColumnCheck]) -> Sql:
    inputs = Inputs(source, Aliases(source.dialect))
    columns = []
    for check in checks:
        binning, number = check.binning, None
        if check.usual.is_number:
            number = inputs.read(LevelRule(source, binning).prepared, binning.column)
            bin_index = inputs.bin_index([binning])  # never NULL, which is quicker to count
        else:
            bin_index = _bin_or_null(inputs, binning)
        columns.append((bin_index, number, binning.missing_bin, check.counted_bins))
    return render(
        source.dialect,
        "data/mismatch_counts",
        source=source,
        inputs=inputs.columns,
        columns=columns,
    )


def _bin_or_null(inputs: Inputs, binning: Binning) -> Sql:
    """A row's bin, or NULL where its value is missing."""
    source, dialect = inputs.source, inputs.source.dialect
    bins = [None if each == binning.missing_bin else each for each in range(binning.bin_count)]
    if not (dialect.trims_slowly and _is_plain_category(source, binning)):
        return inputs.lookup([binning], bins)
    # Nearly every text is a level as it stands, so only the others go through the level rule.
    levels = binning.bin_of_value()
    texts = [dialect.exact_literal(text) for text in levels]
    indexes = [dialect.literal(bin_index) for bin_index in levels.values()]
    entries = listed(dialect, indexes, texts)
    as_written = dialect.text_map(dialect.to_text(source.ref(binning.column)), entries)
    by_rule = LevelRule(source, binning, only_for_lookups=True).direct(bins)
    return inputs.read(fill("COALESCE({}, {})", as_written, by_rule), binning.column)


def _is_plain_category(source: Source, binning: Binning) -> bool:
    """Whether the column is of text, now as in training, with a short list of levels."""
    column = binning.column
    is_text = binning.column_type == source.column_type(column, binning.exported_type) == "text"
    is_listed = binning.cuts is None and bool(binning.groups) and not binning.has_many_values
    return is_text and is_listed and not binning.unit and not source.has_stray_text(column)


def column_check(usual: Usual, source: Source, more_cuts: Sequence[float] = ()) -> ColumnCheck:
    """The bins to count a column in. `more_cuts` divide a number's ranges further."""
    if usual.is_date:
        return _date_check(usual)
    if usual.binning.words:  # only missing texts are counted, which takes no search for words
        return ColumnCheck(usual, replace(usual.binning, cuts=()), {}, may_be_unseen=False)
    if usual.is_number:
        bins = number_bins(usual, more_cuts)
        codes = {bin_index: group[0] for bin_index, group in enumerate(bins.groups, bins.ranges)}
        defaults = {
            bin_index: Default(code, usual.bin_of(parse_code(code) or 0))
            for bin_index, code in codes.items()
        }
        column_type = source.column_type(usual.column, usual.binning.exported_type)
        is_typed = source.dialect.typed_columns and column_type in NUMERIC
        return ColumnCheck(usual, bins, defaults, may_be_unseen=not is_typed)
    groups = enumerate(usual.binning.groups, usual.binning.ranges)
    unknown = {
        bin_index: group[0]
        for bin_index, group in groups
        if {text.lower() for text in group} <= _WORDS_FOR_UNKNOWN
    }
    return ColumnCheck(
        usual,
        usual.binning,
        {bin_index: Default(repr(text), bin_index) for bin_index, text in unknown.items()},
    )


def _date_check(usual: Usual) -> ColumnCheck:
    latest: float = _LATEST_DAY
    if usual.binning.cuts:
        latest = max(latest, usual.binning.cuts[-1] + _PLAUSIBLE_FUTURE)
    bins = replace(usual.binning, cuts=(*PLAUSIBLE_DATE_CUTS[:-1], latest), groups=())
    defaults = {
        0: Default("a date before 1901", usual.bin_of(_EARLIEST_DAY - 1)),
        2: Default("1970-01-01", usual.bin_of(0)),
        4: Default("a date far in the future", usual.bin_of(latest)),
    }
    return ColumnCheck(usual, bins, defaults)
