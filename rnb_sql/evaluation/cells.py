"""Sums over small cells of the scored rows, which give every figure that needs no sorting."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from operator import attrgetter
from typing import Any, NamedTuple

from rnb_sql.data.ids import any_repeated
from rnb_sql.evaluation.design_effect import Squares, design_effect
from rnb_sql.evaluation.scored import Scored
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import first_passing

CUTOFFS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, *(step / 20 for step in range(1, 20)), 0.99)
_MAX_BARS = 50
CERTAIN = 2.0**-52  # log loss keeps probabilities this far from 0 and 1, as scikit-learn does
SIZE_DECIMALS = 7  # so that 30 rows with a weight of 0.1 are not a little under 30 observations


class Kind(NamedTuple):
    """All that a selection rate reads of a row."""

    y: int | None
    selected: int


# For two kinds of row, the sum of weight times weight over all ordered pairs of different rows
# that share an id
IdPairs = Mapping[tuple[Kind, Kind], float]


class Cell(NamedTuple):
    """The rows that share the first six fields, and their weighted sums."""

    code: int
    y: int | None
    selected: int
    marked: int
    cutoffs_passed: int
    bar: int  # the score, in bar widths, rounded down
    rows: float  # each counted as often as its frequency says
    weight: float
    squared_weight: float
    score: float
    probability: float
    squared_error: float
    log_loss: float


@dataclass(frozen=True)
class Cells:
    """Some of the scored rows, as cells that can be chosen from and added up."""

    cells: tuple[Cell, ...]
    bar_width: float
    id_pairs: Mapping[int, IdPairs] = field(default_factory=dict)  # by code; empty if no id repeats

    def among(self, cells: Iterable[Cell]) -> "Cells":
        """Only these cells."""
        return replace(self, cells=tuple(cells))

    def having(self, **values: int) -> "Cells":
        """The cells with these values, as in `having(y=1)`."""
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
        """The total of one of a cell's sums."""
        return math.fsum(map(attrgetter(name), self.cells))

    @property
    def weight(self) -> float:
        return self.sum("weight")

    @property
    def labelled(self) -> "Cells":
        """The cells whose outcome is known."""
        return self.among(cell for cell in self.cells if cell.y is not None)

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size, which takes the rows to be independent."""
        if not self.cells:
            return 0.0
        return round(self.weight**2 / self.sum("squared_weight"), SIZE_DECIMALS)

    @property
    def observations(self) -> float:
        """How many independent rows of equal weight would tell as much about the selection rate."""
        if not self.id_pairs or (rate := self.share(selected=1)) is None:
            return self.effective_rows
        residuals = self.squares(lambda kind: kind.selected - rate)
        weights = self.squares(lambda _: 1.0)
        effect = design_effect(residuals, weights, self.weight)
        return round(self.effective_rows / effect, SIZE_DECIMALS)

    def squares(self, term: Callable[[Kind], float]) -> Squares:
        """The sums of squares of each row's weight times its term.

        The cells must have been chosen by code, y and selected alone.
        """
        by_row = 0.0
        terms: dict[int, dict[Kind, float]] = {}
        for cell in self.cells:
            kind = Kind(cell.y, cell.selected)
            terms.setdefault(cell.code, {})[kind] = value = term(kind)
            by_row += cell.squared_weight * value**2
        between_rows = math.fsum(
            weight * term_of_kind.get(first, 0.0) * term_of_kind.get(second, 0.0)
            for code, term_of_kind in terms.items()
            for (first, second), weight in self.id_pairs.get(code, {}).items()
        )
        return Squares(by_row, by_row + between_rows)

    def mean(self, name: str) -> float | None:
        """The weighted mean of what a cell sums under this name."""
        return ratio(self.sum(name), self.weight)

    def share(self, **values: int) -> float | None:
        """The share of the weight that is in cells with these values."""
        return ratio(self.having(**values).weight, self.weight)


def ratio(part: float, whole: float) -> float | None:
    """None where the whole is 0."""
    return part / whole if whole else None


def count_cells(scored: Scored, bars: bool = True) -> Cells:
    """Without `bars`, the scores' distribution is left out, which saves a scan."""
    dialect = scored.table.dialect
    width = _bar_width(scored) if bars else 0.0
    tests = [f"s.probability <= {dialect.literal(cutoff)}" for cutoff in CUTOFFS]
    passed = first_passing(dialect, tests, [Sql(count) for count in range(len(CUTOFFS) + 1)])
    rows = scored.table.rows(
        "evaluate/cells", scored=scored, passed=passed, width=width, certain=CERTAIN
    )
    cells = tuple(map(_cell, rows))
    scored.grouping.require_known(cell.code for cell in cells)
    ids_repeat = scored.design.has_ids and any_repeated(scored.table, Sql("t.cluster_id"))
    return Cells(cells, width, _id_pairs(scored, cells) if ids_repeat else {})


def _cell(row: Sequence[Any]) -> Cell:
    first_sum = Cell._fields.index("rows")
    keys = [None if key is None else int(key) for key in row[:first_sum]]
    sums = [float(each or 0) for each in row[first_sum:]]
    return Cell._make([*keys, *sums])


def _id_pairs(scored: Scored, cells: Iterable[Cell]) -> dict[int, IdPairs]:
    kinds = sorted({Kind(cell.y, cell.selected) for cell in cells}, key=str)
    pairs = list(combinations_with_replacement(range(len(kinds)), 2))
    pairs_by_code: dict[int, IdPairs] = {}
    for code, *sums in scored.table.rows(
        "evaluate/id_pairs", scored=scored, kinds=kinds, pairs=pairs
    ):
        one_way = {
            (kinds[first], kinds[second]): float(total)
            for (first, second), total in zip(pairs, sums)
        }
        pairs_by_code[int(code)] = one_way | {
            (second, first): total for (first, second), total in one_way.items()
        }
    return pairs_by_code


def _bar_width(scored: Scored) -> float:
    """A round width that covers the scores in a bounded number of bars."""
    low, high = (float(end or 0) for end in scored.table.rows("evaluate/score_extent")[0])
    resolution = 1e-9 * max(abs(low), abs(high))
    needed = (high - low) / _MAX_BARS if high > low else 1
    least = max(needed, resolution)
    if low.is_integer() and high.is_integer() and high - low > 1:
        least = max(least, 1)
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
