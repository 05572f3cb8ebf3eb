"""Complete a sampled column with the values that the sample missed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rnb_sql.data.ids import id_value
from rnb_sql.data.outcome import Labelled
from rnb_sql.fitting.binning.tally import Floats, Tally, summed
from rnb_sql.fitting.columns import Column, encode
from rnb_sql.fitting.outcome_sums import family_sums, in_observations
from rnb_sql.fitting.sample import Sample, changed
from rnb_sql.fitting.scans import COLUMNS_PER_SCAN
from rnb_sql.fitting.value_counts import value_counts
from rnb_sql.scorecard import limits
from rnb_sql.sql.expressions import chunks

_FEW_NUMBERS = 4  # a number with no more values than this in the sample may be a rare flag
_COMMON_ROWS = 100  # of each of a flag's two values, for the sample's counts to do


def count_values(
    rows: Labelled, sample: Sample, columns: Sequence[Column], categories: set[str]
) -> list[Column]:
    """Count every value of the discrete columns on the whole table, and the people who hold it."""
    if sample.is_whole:
        return [_from_whole_sample(each, sample, each.name in categories) for each in columns]
    rows = sample.units.applied_to(rows)
    columns = [
        replace(column, complete=True) if _is_common_boolean(column) else column
        for column in columns
    ]
    key = id_value(rows.table, rows.id) if rows.id and sample.ids is not None else None
    wanted = [
        column
        for column in columns
        if not (column.complete or column.words)
        and (column.name in categories or len(column.tally.values) <= _FEW_NUMBERS)
    ]
    counted = {}
    for batch in chunks(wanted, COLUMNS_PER_SCAN):
        sample.budget.spend()
        for column, counts in zip(batch, value_counts(rows, batch, key)):
            counted[column.name] = _completed(column, counts, sample.observation_weight, rows)
    return [counted.get(column.name, column) for column in columns]


def with_periods_at_risk(column: Column, sample: Sample) -> Column:
    """A column of a table that is its own sample, with `at_risk` if the outcome has periods."""
    if sample.periods_at_risk is None:
        return column
    weights = sample.row_weights * sample.periods_at_risk
    return replace(column, at_risk=summed(column.codes, weights, len(column.tally.counts)))


def _from_whole_sample(column: Column, sample: Sample, is_category: bool) -> Column:
    column = with_periods_at_risk(column, sample)
    return replace(column, people=_people(column, sample)) if is_category else column


def _people(column: Column, sample: Sample) -> Floats:
    """A person is an id or, where no id repeats, a row."""
    entries = len(column.tally.counts)
    if sample.ids is None:
        return summed(column.codes, sample.frequencies, entries)
    holdings = np.unique(sample.ids * entries + column.codes)
    return np.bincount(holdings % entries, minlength=entries).astype(np.float64)


def _is_common_boolean(column: Column) -> bool:
    return (
        column.column_type == "boolean"
        and len(column.tally.values) == 2
        and column.tally.counts[:2].min() >= _COMMON_ROWS
    )


def _completed(
    column: Column, counts: pa.Table, observation_weight: Floats, rows: Labelled
) -> Column:
    """With the whole table's `value_counts`, unless it has too many values."""
    if len(counts) > limits.VALUES + 1:
        return column
    values, places = encode(counts.column(0), column.column_type)
    total, people, *amounts = (
        summed(places, part.cast(pa.float64()).to_numpy(), len(values) + 1)
        for part in counts.columns[1:]
    )
    sums = in_observations(family_sums(rows, total, amounts), observation_weight)
    tally = Tally(values, sums, column.tally.family, observation_weight)
    at_risk = amounts[-1] if rows.periods_at_risk else None
    moved = np.searchsorted(values, column.tally.values)
    if (moved >= len(values)).any() or (values[moved] != column.tally.values).any():
        raise changed(rows)
    codes = np.append(moved, len(values)).astype(np.int32)[column.codes]
    return replace(column, tally=tally, codes=codes, complete=True, people=people, at_risk=at_risk)
