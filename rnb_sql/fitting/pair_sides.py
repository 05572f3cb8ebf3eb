"""The levels that a column has in a pair, which are coarser than its own."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.choosing import as_cuts, category_binning, manual_cuts
from rnb_sql.fitting.binning.cuts import even_starts, round_starts
from rnb_sql.fitting.binning.tally import Ints, summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.terms import Term, choice_for
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.spec import ColumnSpec, SideSpec, Spec


@dataclass(frozen=True)
class Side:
    """One column's levels in a pair, and each sampled row's bin."""

    binning: Binning
    bins: Ints


def coarse_side(term: Term, column: Column, spec: Spec, max_levels: int) -> Side:
    """The column on at most so many levels, and within its own limits on bins."""
    binning, tally, choice = term.binnings[0], column.tally, choice_for(column, spec)
    column_spec, max_levels = choice.column_spec, min(max_levels, choice.max_bins or max_levels)
    is_too_fine = column_spec.groups is None and max_levels < len(binning.groups)
    if binning.cuts is not None and column_spec.cuts is None:
        binning = _in_even_ranges(binning, column, max_levels, choice.min_share)
    elif binning.ordered_groups and is_too_fine:
        binning = _in_even_runs(binning, column, max_levels)
    elif binning.cuts is None and is_too_fine:
        coarse = ColumnSpec(
            special=column_spec.special, max_bins=max_levels, min_bin=choice.min_share
        )
        limited = replace(spec, columns={column.name: coarse})
        binning = category_binning(choice_for(column, limited), tally, column.listed)
    return Side(binning, column.bins(binning))


def _in_even_ranges(binning: Binning, column: Column, max_ranges: int, min_share: float) -> Binning:
    """With as many similarly filled ranges as leave each this share of all rows."""
    tally = column.tally
    ordinary = tally.bins(binning)[:-1] < binning.ranges
    values, counts = tally.values[ordinary].astype(np.float64), tally.counts[:-1][ordinary]
    shares = tally.shares[:-1][ordinary] / tally.shares.sum()
    for ranges in range(max_ranges, 0, -1):
        starts, cuts = round_starts(values, counts, ranges)
        if not cuts or np.add.reduceat(shares, starts).min() >= min_share:
            break
    return replace(binning, cuts=as_cuts(cuts, binning.column_type))


def _in_even_runs(binning: Binning, column: Column, max_runs: int) -> Binning:
    """With neighbouring ordered levels merged into similarly filled ones."""
    ordered, tally = binning.ordered_groups, column.tally
    counts = summed(tally.bins(binning), tally.counts, binning.bin_count)[:ordered]
    runs = [
        tuple(value for group in binning.groups[start:end] for value in group)
        for start, end in pairwise([*even_starts(counts, max_runs).tolist(), ordered])
    ]
    return replace(binning, groups=(*runs, *binning.groups[ordered:]), ordered_groups=len(runs))


def given_side(term: Term, column: Column, spec: Spec, side_spec: SideSpec) -> Side:
    """The column on the cuts or groups that the spec gives for this pair."""
    binning = term.binnings[0]
    key = "groups" if binning.cuts is None else "cuts"
    if getattr(side_spec, key) is None:
        raise RnbError(f"In a pair, {column.name!r} takes {key}, and its paired section has none.")
    column_spec = replace(
        spec.for_column(column.name), cuts=side_spec.cuts, groups=side_spec.groups
    )
    choice = choice_for(column, replace(spec, columns={column.name: column_spec}))
    if binning.cuts is None:
        binning = category_binning(choice, column.tally, column.listed)
    else:
        binning = replace(binning, cuts=manual_cuts(choice))
    return Side(binning, column.bins(binning))
