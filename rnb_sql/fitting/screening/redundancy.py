"""Columns that have nothing to add: constants, copies, and categories of scattered values."""

import hashlib

import numpy as np

from rnb_sql.fitting.binning.shrinkage import levels_differ
from rnb_sql.fitting.binning.tally import Tally
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.sample import Sample
from rnb_sql.scorecard.binning import MANY_VALUES

_SPARSE_ROWS = 20  # for each value
_EXAMINED_ROWS = 2_000
_MOSTLY_RARE = 0.9  # of the rows


def uninformative(column: Column) -> str | None:
    """Why the column cannot tell any two rows apart, if it cannot."""
    if column.complete and np.count_nonzero(column.tally.counts) < 2:
        return "constant" if len(column.tally.values) else "empty"
    return None


def scattered(column: Column, independent: Tally) -> str | None:
    """A category whose many rare values say nothing would only put those values into the model."""
    values = len(column.tally.values)
    if independent.shares[:-1][~column.listed].sum() > _MOSTLY_RARE:
        return (
            f"fewer than {column.min_people} people hold most of its values, as with names or keys"
        )
    is_sparse = values > MANY_VALUES and independent.counts[:-1].sum() < _SPARSE_ROWS * values
    if is_sparse and not levels_differ(independent.sums, independent.family):
        return "many rare values, with no evidence in them"
    return None


def copied_share(sample: Sample) -> float:
    """The share of the rows that repeat another with no id to say so, where chance could not have
    made them equal."""
    combinations = sum(
        -np.log((column.tally.shares**2).sum()) for column in sample.columns.values()
    )
    if sample.ids is not None or combinations < 3 * np.log(len(sample.y)):
        return 0.0
    # The sample is sorted by content, so equal rows are neighbours.
    first_rows = np.array([column.codes[:_EXAMINED_ROWS] for column in sample.columns.values()])
    return float((np.diff(first_rows) == 0).all(axis=0).mean())


def fingerprint(column: Column, is_category: bool) -> bytes:
    """Equal for two columns that sort the rows into the same values, whatever those are called."""
    codes, counts = column.codes, column.tally.counts
    # Any two columns whose values never repeat would sort the rows alike
    repeats = len(counts) <= len(codes)
    if (is_category and repeats) or len(counts) <= 3:
        codes = column.first_rows()
    digest = hashlib.sha256(codes.astype(np.int32).data)
    digest.update(np.sort(counts[counts > 0]).data)
    return digest.digest()
