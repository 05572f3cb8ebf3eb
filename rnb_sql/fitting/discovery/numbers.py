"""Propose the ratio, the sum and the difference of each two numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.discovery.proposals import Proposal, Ranges, ranges_of
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard import expression
from rnb_sql.scorecard.expression import LARGEST, SMALLEST, Expression, operation
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scorecard.values import NUMERIC, parse_number

_MIN_VALUES = 3
_LIKE_SPREADS = 10  # beyond this ratio, a sum or a difference is only the wider column again
_MUCH_LARGER = 1.25
_WORDS = {"/": "per", "+": "plus", "-": "minus"}


@dataclass(frozen=True)
class Operand:
    """A number in which any special code is missing."""

    name: str
    expression: Expression
    values: Floats
    typical: Floats

    @cached_property
    def ranges(self) -> Ranges:
        return ranges_of(self.values, self.typical)

    @cached_property
    def spread(self) -> float:
        low, high = np.nanquantile(self.typical, [0.02, 0.98])
        return float(high - low)

    @cached_property
    def median(self) -> float:
        return float(np.nanmedian(self.typical))

    @cached_property
    def share_above_0(self) -> float:
        return round(float((self.typical > 0).sum() / np.isfinite(self.typical).sum()), 2)

    def is_better_divisor(self, other: "Operand") -> bool:
        """It is if it is less often 0 or below, or else much larger, as a whole is than a part."""
        if self.share_above_0 != other.share_above_0:
            return self.share_above_0 > other.share_above_0
        return self.median > _MUCH_LARGER * other.median


def operand_of(term: Term, column: Column, spec: Spec, typical_rows: Ints) -> Operand | None:
    """The column, if it may be an operand.

    A derived column could undo a direction or a rule for missing values, or give points to a level
    that identifies a protected group.
    """
    binning, tally = term.binnings[0], column.tally
    if column.column_type not in NUMERIC or binning.cuts is None:
        return None
    if term.trend != "free" or term.proxy_bins or spec.missing_rule(binning) != spec.missing:
        return None
    numbers = tally.values.astype(np.float64)
    sizes = np.abs(numbers[numbers != 0])
    if ((sizes < SMALLEST) | (sizes >= LARGEST)).any():  # an expression reads these otherwise
        return None

    # A 32-bit column holds a code inexactly, so the values that matched it are listed too.
    listed = (parse_number(text) for text in binning.bin_of_value())
    matched = numbers[tally.bins(binning)[:-1] >= binning.ranges].tolist()
    codes = sorted({*matched, *(float(code) for code in listed if code is not None)})
    values = np.append(np.where(np.isin(numbers, codes), np.nan, numbers), np.nan)[column.codes]
    typical = values[typical_rows]
    if len(np.unique(typical[np.isfinite(typical)])) < _MIN_VALUES:
        return None
    return Operand(column.name, _without(codes, expression.Column(column.name)), values, typical)


def _without(codes: Sequence[float], column: Expression) -> Expression:
    if len(codes) > 1:
        return operation("case", operation("in", column, *codes), None, column)
    return operation("nullif", column, *codes) if codes else column


def proposals_of_numbers(operands: Sequence[Operand]) -> Iterator[Proposal]:
    """A ratio and its inverse order the rows alike, so only one is proposed."""
    for first, second in combinations(operands, 2):
        part, whole = (second, first) if first.is_better_divisor(second) else (first, second)
        yield _proposal(part, "/", whole)
        narrow, wide = sorted((first.spread, second.spread))
        if wide <= _LIKE_SPREADS * narrow:
            yield _proposal(first, "+", second)
            yield _proposal(first, "-", second)


def _proposal(left: Operand, sign: str, right: Operand) -> Proposal:
    return Proposal(
        f"{left.name}_{_WORDS[sign]}_{right.name}",
        operation(sign, left.expression, right.expression),
        (left.name, right.name),
        partial(_worked_out, left.values, sign, right.values),
        (left.ranges, right.ranges),
    )


def _worked_out(left: Floats, sign: str, right: Floats) -> Floats:
    """Every engine rounds these operations on doubles as numpy does."""
    if sign == "/":
        return left / np.where(right == 0, np.nan, right)
    return left + right if sign == "+" else left - right
