"""A column that might be derived, and the ranges of it that are tested."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.columns import Column, distinct_numbers
from rnb_sql.fitting.rare_values import with_periods_at_risk
from rnb_sql.fitting.sample import Sample, tally_of
from rnb_sql.scorecard.expression import Expression

# Where a number is cut. The ends are finer, since that is where a ratio tends to tell.
_QUANTILES = np.array([0.02, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.98])
_QUANTILE_ROWS = 2_000
_FEW_VALUES = 24  # each of which is then a range


@dataclass(frozen=True, eq=False)
class Ranges:
    """A partition of rows that ignores the outcome. The last cell is for missing."""

    cells: Ints
    size: int

    def of_rows(self, rows: Ints | slice) -> "Ranges":
        """The same ranges, for these rows."""
        return Ranges(np.ascontiguousarray(self.cells[rows]), self.size)


@dataclass(frozen=True, eq=False)
class Proposal:
    name: str
    expression: Expression
    sources: tuple[str, ...]  # the columns that it reads
    # What its SQL gives each of the sample's people, with NaN for missing
    values: Callable[[], Floats]
    # It gets no credit for what these could explain by themselves.
    controls: tuple[Ranges, ...] = ()

    def column(self, people: Sample) -> Column:
        """As if it had been sampled."""
        return column_of(self.name, self.values(), people)


def column_of(name: str, numbers: Floats, people: Sample) -> Column:
    """The column that has these numbers in the sample's rows."""
    values, codes = distinct_numbers(numbers)
    tally = tally_of(values, codes, people, people.expansion * people.observation_weight)
    column = Column(name, "number", tally, codes, people.is_whole)
    return with_periods_at_risk(column, people) if people.is_whole else column


def typical_rows(people: Sample) -> Ints:
    """Enough rows to take quantiles from, each as often as its frequency warrants."""
    ends = np.cumsum(people.frequencies)
    places = (np.arange(_QUANTILE_ROWS) + 0.5) * ends[-1] / _QUANTILE_ROWS
    return np.asarray(np.searchsorted(ends, places))


def ranges_of(numbers: Floats, typical: Floats) -> Ranges:
    """The numbers, cut at the quantiles of the `typical` ones."""
    present = np.sort(typical[np.isfinite(typical)])
    cuts = np.unique(present)[1:]
    if len(cuts) >= _FEW_VALUES:
        cuts = np.unique(present[(_QUANTILES * len(present)).astype(int)])
    cells = np.zeros(len(numbers), dtype=np.int8)
    for cut in cuts:  # quicker than a binary search among so few
        cells += numbers >= cut
    cells[~np.isfinite(numbers)] = len(cuts) + 1
    return Ranges(cells, len(cuts) + 2)
