"""Columns and levels that stand in for a protected column."""

from typing import Any

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.loading import sparse
from rnb_sql.fitting.sample import Sample

_MAX_GROUPS = 32  # a protected number with more values is a quantity, such as age
_QUANTITY_GROUPS = 3  # the groups of such a quantity are its lowest, middle and highest thirds
_RANGES = 128  # of such a quantity
_MAX_CELLS = 4_000_000
_ROWS_PER_GROUP = 5  # with fewer, any column can be guessed from the protected one
_COPY = 0.9  # of the errors in guessing a column, which knowing the protected one removes
_SAME_ORDER = 0.98  # the rank correlation of two quantities
_MAX_OTHERS = 0.05  # of a level's rows, outside the group that it identifies
_MOST_OF_USUAL = 0.1  # likewise, as a share of how common the others are among all rows
# Others in the level, so that chance would leave it without them once in a thousand times
_MIN_EXPECTED = 7


def is_copy(column: Column, protected: Column, sample: Sample) -> bool:
    """Whether the column says next to nothing but what the protected one says, in whatever
    coding."""
    both = column.has_value & protected.has_value
    if both.sum() < 20 or len(column.tally.values) < 2:
        return False
    if _is_quantity(column) and _is_quantity(protected):
        ranks = np.array(
            [np.cumsum(each.tally.shares)[each.codes[both]] for each in (column, protected)]
        )
        return bool(np.ptp(ranks, axis=1).min() > 0 and abs(np.corrcoef(ranks)[0, 1]) > _SAME_ORDER)
    cells, groups = (_cells(each)[both] for each in (column, protected))
    is_too_large = (int(cells.max()) + 1) * (int(groups.max()) + 1) > _MAX_CELLS
    if is_too_large or sample.frequencies.sum() < _ROWS_PER_GROUP * len(np.unique(groups)):
        return False
    table = _crossed(groups, cells, sample.observations[both])
    errors_before = table.sum() - table.sum(axis=0).max()
    errors_after = table.sum() - table.max(axis=1).sum()
    return bool(errors_before >= 5 and errors_after <= (1 - _COPY) * errors_before)


def identifying_bins(bins: Ints, protected: Column, sample: Sample) -> list[int]:
    """The levels whose rows are nearly all of one protected group.

    The other levels are compared only with each other. So once the level that holds all the women
    gives no points, those that hold only men say nothing about sex, and are kept.
    """
    known = protected.has_value
    groups = _groups(protected)
    if not known.any() or (int(bins.max()) + 1) * (int(groups.max()) + 1) > _MAX_CELLS:
        return []
    table = _crossed(bins[known], groups[known], sample.observations[known])
    identifying: list[int] = []
    while table.any():
        group, identifies = table.argmax(axis=1), _identifies(table, table.sum(axis=0))
        if not identifies.any():
            break
        # The level that holds most of its group goes first, since the others may stand out only
        # against it.
        share_of_group = table.max(axis=1) / np.maximum(table.sum(axis=0)[group], 1e-300)
        identifying.append(int(np.argmax(np.round(share_of_group, 9) * identifies)))
        table[identifying[-1]] = 0
    return identifying


def identifying_words(presence: Any, protected: Column, sample: Sample) -> np.ndarray:
    """Whether the rows that hold each word of a sparse matrix are nearly all of one group."""
    known, groups = np.flatnonzero(protected.has_value), _groups(protected)
    if not len(known) or presence.shape[1] * (int(groups.max()) + 1) > _MAX_CELLS:
        return np.zeros(presence.shape[1], dtype=bool)
    members = sparse.csr_array(
        (sample.observations[known], (known, groups[known])), (len(groups), groups.max() + 1)
    )
    return _identifies((presence.T @ members).toarray(), members.sum(axis=0))


def _identifies(table: Floats, group_sizes: Floats) -> np.ndarray:
    """Whether each line of a table of counts by group is nearly all of one group."""
    rows = table.sum(axis=1)
    others = 1 - table.max(axis=1) / np.maximum(rows, 1e-300)
    usual_others = 1 - group_sizes[table.argmax(axis=1)] / group_sizes.sum()
    identifies = (others <= _MAX_OTHERS) & (others <= _MOST_OF_USUAL * usual_others)
    return np.asarray(identifies & (rows * usual_others >= _MIN_EXPECTED))


def _groups(protected: Column) -> Ints:
    return protected.cells(_QUANTITY_GROUPS) if _is_quantity(protected) else protected.codes


def _is_quantity(column: Column) -> bool:
    return column.tally.is_numeric and len(column.tally.values) > _MAX_GROUPS


def _cells(column: Column) -> Ints:
    return column.cells(_RANGES) if column.tally.is_numeric else column.codes


def _crossed(first: Ints, second: Ints, weights: Floats) -> Floats:
    height, width = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.int64) * width + second
    return summed(cells, weights, height * width).reshape(height, width)
