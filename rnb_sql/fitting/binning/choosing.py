"""Choose a column's levels, by the spec where it says how, and by the counts elsewhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from rnb_sql.errors import RnbError, did_you_mean, listing
from rnb_sql.fitting.binning.cuts import even_starts, round_starts
from rnb_sql.fitting.binning.merging import (
    FREE_CUT_COST,
    Cells,
    MinimumBin,
    cut_cost,
    merge,
    partition,
)
from rnb_sql.fitting.binning.shrinkage import prior_rows, shrunken
from rnb_sql.fitting.binning.tally import Floats, Ints, Tally, summed, summed_rows
from rnb_sql.scorecard.binning import MANY_VALUES, MISSING_LABEL, Binning
from rnb_sql.scorecard.rules import Value
from rnb_sql.scorecard.spec import ColumnSpec, Spec
from rnb_sql.scorecard.values import EPOCH, ColumnType, level_text, parse_boolean, parse_number

_GROUPS = 16
_GROUP_COST = 0.5
_BINS = 24
_MIN_CANDIDATES, _CANDIDATES = 16, 128
_ROWS_PER_CANDIDATE = 20
# An automatic bin holds at least this share of the observations, kept within these two numbers of
# them.
_SMALL_SHARE = 0.02
_SMALLEST_BIN = (20, 30)
_SMALLEST_FLAG = 5


@dataclass(frozen=True)
class Choice:
    """What decides a column's bins: its own spec, filled in from the spec's general choices."""

    column: str
    column_type: ColumnType
    column_spec: ColumnSpec
    spec: Spec

    @property
    def direction(self) -> str:
        return self.column_spec.direction or self.spec.direction

    @property
    def max_bins(self) -> int | None:
        return self.column_spec.max_bins or self.spec.max_bins

    @property
    def min_share(self) -> float:
        return self.spec.min_bin if self.column_spec.min_bin is None else self.column_spec.min_bin

    @property
    def special(self) -> Sequence[Value] | None:
        """The codes of a number, or None if the fit is to look for them."""
        if self.column_spec.special is not None or self.column_type == "date":
            return self.column_spec.special
        return self.spec.special

    @property
    def is_constrained(self) -> bool:
        return self.direction != "free" or self.max_bins is not None or self.min_share > 0


def number_binning(choice: Choice, tally: Tally, smooth_cells: int = 0) -> Binning:
    """`smooth_cells` adds evenly filled bins, for a method that smooths across them."""
    specials = _special_codes(choice, choice.special)
    ordinary = np.ones(len(tally.values), dtype=bool)
    for code in specials:
        ordinary &= ~tally.matches(code, choice.column_type)
    groups = tuple((code,) for code in specials)
    if choice.column_spec.cuts is not None:
        return Binning(choice.column, choice.column_type, manual_cuts(choice), groups)
    if not ordinary.any():
        return Binning(choice.column, choice.column_type, None, groups)
    values = tally.values[ordinary].astype(np.float64)
    cells = Cells(
        np.compress(ordinary, tally.sums[:-1], axis=0), tally.shares[:-1][ordinary], tally.family
    )
    counts = cells.sizes
    starts, cuts = round_starts(values, counts, candidate_count(counts.sum()))
    cells = cells.merged(starts)
    smallest = MinimumBin(choice.min_share, _min_observations(counts))
    chosen = merge(cells, choice.direction, choice.max_bins or _BINS, smallest)
    if smooth_cells and not choice.is_constrained:
        surprising = partition(cells, cut_cost(cells, FREE_CUT_COST), 2 * _BINS, smallest)
        chosen = _with_even_cuts(surprising, cells.sizes, smooth_cells, smallest.observations)
    return Binning(
        choice.column,
        choice.column_type,
        as_cuts([cuts[start - 1] for start in chosen[1:]], choice.column_type),
        groups,
    )


def _min_observations(counts: Floats) -> float:
    """The smallest automatic bin.

    A flag has no cut to choose, so like a category it keeps a rare value apart.
    """
    if len(counts) <= 2:
        return _SMALLEST_FLAG
    total = float(counts.sum())
    return min(float(np.clip(_SMALL_SHARE * total, *_SMALLEST_BIN)), total / 5)


def _with_even_cuts(starts: Ints, counts: Floats, cells: int, min_observations: float) -> Ints:
    """The starts of evenly filled cells are added wherever they leave no bin too small."""
    before = np.append(0, np.cumsum(counts))
    chosen = [*starts.tolist(), len(counts)]
    for start in even_starts(
        counts, min(cells, max(1, int(before[-1] / min_observations)))
    ).tolist():
        if np.abs(before[chosen] - before[start]).min() >= min_observations - 1e-6:
            chosen.append(start)
    return np.array(sorted(chosen)[:-1])


def as_cuts(numbers: Sequence[float], column_type: ColumnType) -> tuple[float, ...]:
    """A date is cut only between days."""
    return tuple(
        float(math.ceil(number)) if column_type == "date" else number for number in numbers
    )


def candidate_count(rows: float) -> int:
    """How many cells a number of so many rows is cut into, before they are merged."""
    return max(_MIN_CANDIDATES, min(round(rows) // _ROWS_PER_CANDIDATE, _CANDIDATES))


def category_binning(choice: Choice, tally: Tally, listed: np.ndarray) -> Binning:
    """A value that is not `listed`, and that the spec does not name, is in no level."""
    specials = [(code,) for code in _special_codes(choice, choice.column_spec.special, tally)]
    if choice.column_spec.order:
        return _ordered_binning(choice, tally, specials)
    fixed = [*_manual_groups(choice, tally), *specials]
    taken = {value for group in fixed for value in group}
    if len(taken) < sum(map(len, fixed)):
        raise RnbError(f"In the spec for {choice.column!r}, a value is listed twice.")
    free = np.array(
        [index for index, text in enumerate(tally.texts) if listed[index] and text not in taken],
        dtype=int,
    )
    max_groups = choice.max_bins or (_GROUPS if len(free) > MANY_VALUES else len(free))
    too_fine = len(free) > max_groups or (
        len(free) > 0 and tally.shares[free].min() < choice.min_share
    )
    if too_fine and choice.column_spec.groups is None and not choice.spec.plain:
        groups = _grouped_by_risk(tally, free, max_groups, choice.min_share)
    else:
        groups = [(tally.texts[index],) for index in free]
    return _of_groups(choice, [*fixed, *groups], len(fixed))


def _of_groups(
    choice: Choice, groups: Sequence[tuple[str, ...]], from_spec: int, ordered: int = 0
) -> Binning:
    """Only the first groups, which are `from_spec`, can take in missing values."""
    with_missing = (place for place in range(from_spec) if MISSING_LABEL in groups[place])
    return Binning(
        choice.column,
        choice.column_type,
        groups=tuple(groups),
        missing_group=next(with_missing, None),
        ordered_groups=ordered,
    )


def _ordered_binning(choice: Choice, tally: Tally, specials: Sequence[tuple[str]]) -> Binning:
    """Runs of neighbouring values, in order, and then the special codes, which have no place."""
    order = [_spelled_as_data(choice, value, tally) for value in choice.column_spec.order or ()]
    if MISSING_LABEL in order:
        raise RnbError(
            f"The order of {choice.column!r} lists a missing value. To give it a place, write "
            "missing = { like = VALUE }."
        )
    each_value = [*((text,) for text in order), *specials]
    if len(set(each_value)) < len(each_value):
        raise RnbError(f"In the spec for {choice.column!r}, a value is listed twice.")
    unmerged = _of_groups(choice, each_value, len(each_value), len(order))
    require_in_order(unmerged, tally)
    if choice.column_spec.groups is None:
        starts = _run_starts(choice, tally, unmerged)
        runs = [tuple(order[start:end]) for start, end in pairwise([*starts, len(order)])]
    else:
        runs = _manual_runs(choice, tally, order)
    return _of_groups(choice, [*runs, *specials], len(runs) + len(specials), len(runs))


def require_in_order(binning: Binning, tally: Tally) -> None:
    """A value that an order does not list has no neighbours, so the fit cannot place it."""
    is_stray = (tally.bins(binning) == binning.unseen_bin) & (tally.counts > 0)
    if strays := [tally.texts[index] for index in np.flatnonzero(is_stray)]:
        raise RnbError(
            f"{binning.column!r} holds {listing(strays)}, which its order does not list. Add each "
            "to order, or to special if it has no place there."
        )


def _run_starts(choice: Choice, tally: Tally, unmerged: Binning) -> list[int]:
    """Values merge only to meet a limit or a direction. One with no rows joins a neighbour."""
    bins = tally.bins(unmerged)
    sums = summed_rows(bins, tally.sums, unmerged.bin_count)[: unmerged.ordered_groups]
    shares = summed(bins, tally.shares, unmerged.bin_count)[: unmerged.ordered_groups]
    cells = Cells(sums, shares, tally.family)
    starts = np.append(0, np.flatnonzero(cells.sizes > 0)[1:])
    if choice.is_constrained:
        cells = cells.merged(starts)
        max_bins = choice.max_bins or len(cells)
        starts = starts[merge(cells, choice.direction, max_bins, MinimumBin(choice.min_share))]
    return [int(start) for start in starts]


def _manual_runs(choice: Choice, tally: Tally, order: Sequence[str]) -> list[tuple[str, ...]]:
    """The spec's groups, and a level for each other value, in order."""
    place_of = {text: place for place, text in enumerate(order)}
    ungrouped = set(range(len(order)))
    merged: dict[int, tuple[str, ...]] = {}
    for group in _manual_groups(choice, tally):
        values = [text for text in group if text != MISSING_LABEL]
        for text in set(values).difference(order):
            raise RnbError(
                f"A group of {choice.column!r} lists {text!r}, which its order does not. "
                f"{did_you_mean(text, order)}"
            )
        places = sorted(place_of[text] for text in values)
        if not places or places != list(range(places[0], places[-1] + 1)):
            raise RnbError(
                f"{choice.column!r} has an order, so a group must be of neighbours in it, and "
                f"{listing(group)} is not."
            )
        if not ungrouped.issuperset(places):
            raise RnbError(f"In the spec for {choice.column!r}, a value is listed twice.")
        ungrouped.difference_update(places)
        with_missing = [MISSING_LABEL] if MISSING_LABEL in group else []
        merged[places[0]] = (*(order[place] for place in places), *with_missing)
    merged |= {place: (order[place],) for place in ungrouped}
    return [merged[place] for place in sorted(merged)]


def _grouped_by_risk(
    tally: Tally, free: np.ndarray, max_groups: int, min_share: float
) -> list[tuple[str, ...]]:
    """Values are ranked and merged on their shrunken rates, so that luck in a rare value counts for
    little."""
    family, counts = tally.family, tally.counts[free]
    prior = prior_rows(tally.sums[:-1], family)
    of_one_row = shrunken(tally.sums, family, prior)[free] / (counts + prior)[:, None]
    rates = np.round(of_one_row @ family.risk_axis(tally.sums[:-1]), 10)
    distinct, rank = np.unique(rates, return_inverse=True)
    sums = summed_rows(rank, of_one_row * counts[:, None], 0)
    cells = Cells(sums, summed(rank, tally.shares[free], 0), family)
    starts = even_starts(cells.shares, _CANDIDATES)
    if len(distinct) > _CANDIDATES:  # the extremes are few rows, but may be strong
        starts = np.union1d(
            starts, np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], 32)[:-1])
        )
    starts = starts[partition(cells.merged(starts), _GROUP_COST, max_groups, MinimumBin(min_share))]
    group = np.searchsorted(starts, rank, side="right") - 1
    by_size = np.argsort(-np.round(counts, 7), kind="stable")  # a label shows the first few
    return [
        tuple(tally.texts[index] for index in free[by_size][group[by_size] == each])
        for each in range(len(starts))
    ]


def manual_cuts(choice: Choice) -> tuple[float, ...]:
    """The spec's own cuts, with dates as days since 1970."""
    cuts = choice.column_spec.cuts or ()
    if any(isinstance(cut, date) != (choice.column_type == "date") for cut in cuts):
        kind = "dates, such as 2024-01-31" if choice.column_type == "date" else "numbers"
        raise RnbError(f"The cuts for {choice.column!r} must be {kind}.")
    return tuple(float((cut - EPOCH).days) if isinstance(cut, date) else cut for cut in cuts)


def _manual_groups(choice: Choice, tally: Tally) -> list[tuple[str, ...]]:
    return [
        tuple(_spelled_as_data(choice, value, tally) for value in group)
        for group in choice.column_spec.groups or ()
    ]


def _special_codes(
    choice: Choice, codes: Sequence[Value] | None, tally: Tally | None = None
) -> list[str]:
    if codes and choice.column_type == "date":
        raise RnbError(f"{choice.column!r} is a date, which takes cuts but no special codes.")
    return list(dict.fromkeys(_spelled_as_data(choice, code, tally) for code in codes or ()))


def _spelled_as_data(choice: Choice, value: object, tally: Tally | None) -> str:
    text = level_text(value.strip(" ") if isinstance(value, str) else value)
    if tally is not None and text in (None, MISSING_LABEL):
        return MISSING_LABEL
    if text is not None and choice.column_type == "boolean":
        text = level_text(parse_boolean(text))
    elif text is not None and (tally is None or tally.is_numeric):
        text = level_text(parse_number(text))
    if text is None:
        raise RnbError(
            f"The spec for {choice.column!r} lists {value!r}, which that column cannot hold."
        )
    return text
