"""Sums over small cells of the scored rows. Every figure that needs no sorting is a ratio of these."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from rnb_sql.evaluation.scored import Scored
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import first_passing

CUTOFFS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, *(step / 20 for step in range(1, 20)), 0.99)
_MOST_BARS = 50
_CERTAIN = 2.0**-52  # log loss keeps probabilities this far from 0 and 1, as scikit-learn does


class Cell(NamedTuple):
    code: int
    y: int | None
    selected: int
    marked: int
    cutoffs_passed: int
    bar: int  # the score, in bar widths, rounded down
    rows: float
    weight: float
    squared_weight: float
    fractional_weights: float
    score: float
    probability: float
    squared_error: float
    log_loss: float


@dataclass(frozen=True)
class Cells:
    cells: tuple[Cell, ...]
    bar_width: float
    whole_weights: bool

    def among(self, cells: Iterable[Cell]) -> "Cells":
        return Cells(tuple(cells), self.bar_width, self.whole_weights)

    def having(self, **values: int) -> "Cells":
        cells: Iterable[Cell] = self.cells
        for key, value in values.items():
            place = Cell._fields.index(key)
            cells = [cell for cell in cells if cell[place] == value]
        return self.among(cells)

    def split(self, key: str, stride: int = 1) -> dict[int, "Cells"]:
        """By the value of `key`, rounded down to a multiple of `stride`, in rising order."""
        parts: dict[int, list[Cell]] = {}
        for cell in self.cells:
            parts.setdefault(getattr(cell, key) // stride * stride, []).append(cell)
        return {value: self.among(parts[value]) for value in sorted(parts)}

    def sum(self, name: str) -> float:
        return math.fsum(map(attrgetter(name), self.cells))

    @property
    def weight(self) -> float:
        return self.sum("weight")

    @property
    def labelled(self) -> "Cells":
        return self.among(cell for cell in self.cells if cell.y is not None)

    @property
    def observations(self) -> float:
        """Whole weights count as repeated rows. Others count as their effective sample size."""
        return self.weight if self.whole_weights or not self.cells else self.weight**2 / self.sum("squared_weight")

    def mean(self, name: str) -> float | None:
        return ratio(self.sum(name), self.weight)

    def share(self, **values: int) -> float | None:
        return ratio(self.having(**values).weight, self.weight)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def count_cells(scored: Scored, bars: bool = True) -> Cells:
    """Without `bars`, the scores' distribution is left out, which saves a scan."""
    dialect = scored.table.dialect
    width = _bar_width(scored) if bars else 0.0
    tests = [f"s.probability <= {dialect.literal(cutoff)}" for cutoff in CUTOFFS]
    passed = first_passing(dialect, tests, [Sql(count) for count in range(len(CUTOFFS) + 1)])
    found = scored.table.rows("evaluation_cells", scored=scored, passed=passed, width=width, certain=_CERTAIN)
    cells = tuple(
        Cell._make([*(None if key is None else int(key) for key in row[:6]), *(float(each or 0) for each in row[6:])])
        for row in found
    )
    scored.grouping.require_known(cell.code for cell in cells)
    return Cells(cells, width, not any(cell.fractional_weights for cell in cells))


def _bar_width(scored: Scored) -> float:
    """A round width that covers the scores in a bounded number of bars."""
    low, high = (float(end or 0) for end in scored.table.rows("score_extent")[0])
    least = max((high - low) / _MOST_BARS, 1e-9 * max(abs(low), abs(high))) if high > low else max(1, 1e-9 * abs(low))
    if low.is_integer() and high.is_integer() and high - low > 1:
        least = max(least, 1)
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
