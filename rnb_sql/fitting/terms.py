"""A feature on its way to being fitted."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from rnb_sql.fitting.binning.choosing import (
    Choice,
    candidate_count,
    category_binning,
    number_binning,
)
from rnb_sql.fitting.binning.tally import Ints, Tally
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.family import BINOMIAL, Family
from rnb_sql.fitting.grouping import Grouping, grouping_of
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sample_size import design_effect, id_correlation
from rnb_sql.fitting.words.choices import as_number
from rnb_sql.scorecard.binning import MANY_VALUES, Binning
from rnb_sql.scorecard.card import Feature, bin_count
from rnb_sql.scorecard.spec import Spec

_TEST_CELLS = 10
# A number that moves slowly within an id has its largest design effect between wide ranges
_COARSE_CELLS = 4
_PERCENTILES = (0.01, 0.25, 0.5, 0.75, 0.99)


@dataclass(frozen=True)
class Term:
    """The bins of one column or of a pair, and the bin of each sampled row."""

    name: str
    binnings: tuple[Binning, ...]
    bins: Ints  # of each sampled row
    cells: Ints  # a partition of the sampled rows that was chosen without the outcome, for testing
    searched: int  # the cells that the levels were chosen from
    # How many of the table's observations are worth one independent one, for this term
    design_effect: float
    id_correlation: float
    grouping: Grouping | None = None
    trend: str = "free"
    percentiles: tuple[float, ...] = ()
    proxy_bins: tuple[int, ...] = ()
    # An earlier model's feature on these bins, whose evidence and weight the fit leaves as they are
    offset: Feature | None = None
    # With the dispersion of the outcome about its overall mean, which is the noise in a bin's mean
    family: Family = BINOMIAL
    is_baseline: bool = False  # the periods of a time to event, each with a free effect
    codes: Ints | None = None  # of one column: the place of each sampled row's value, in order
    # Whether it is a number with more values than ranges, whose cuts could have gone elsewhere
    has_chosen_cuts: bool = False

    @property
    def size(self) -> int:
        return bin_count(self.binnings)

    @property
    def leave_one_out_bins(self) -> Ints:
        """The bins that show how the term does on new rows."""
        return self.grouping.held_out_bins if self.grouping else self.bins


def choice_for(column: Column, spec: Spec) -> Choice:
    """What decides the column's bins, with any special codes that were found in it."""
    column_spec = spec.for_column(column.name)
    if column.words:
        column_spec = as_number(column_spec, spec, column.tally)
    return Choice(
        column.name,
        column.column_type,
        replace(column_spec, special=column.special) if column.special else column_spec,
        spec,
    )


def independent_tally(column: Column, is_category: bool, sample: Sample) -> Tally:
    """The column's counts, in independent observations."""
    effect = _design_effect(column, is_category, sample)
    return column.tally.deflated(sample.on_table(effect) if column.complete else effect)


def binned_term(
    column: Column, is_category: bool, sample: Sample, spec: Spec, smooth_cells: int
) -> Term:
    """The column's term, on bins chosen from its counts."""
    choice, tally = choice_for(column, spec), independent_tally(column, is_category, sample)
    if is_category:
        binning = category_binning(choice, tally, column.listed)
    else:
        binning = replace(number_binning(choice, tally, smooth_cells), unit=column.unit)
    if learned := column.words:
        binning = replace(binning, words=learned.vocabulary, column_type=learned.column_type)
    return term_of(column, binning, sample, spec)


def term_of(column: Column, binning: Binning, sample: Sample, spec: Spec) -> Term:
    """The column's term, on these bins."""
    tally, choice, is_category = column.tally, choice_for(column, spec), binning.cuts is None
    bin_of_entry = tally.bins(binning)
    bins = bin_of_entry[column.codes]
    effect = sample.on_table(_design_effect(column, is_category, sample))
    has_own_groups = choice.column_spec.groups is not None and len(binning.groups) <= MANY_VALUES
    grouping = None
    if choice.column_spec.cuts is not None or has_own_groups:
        cells, searched = bins, len(np.unique(bin_of_entry[tally.counts > 0]))
    elif is_category:
        cells, searched = column.cells(None), int(np.count_nonzero(tally.counts))
        if column.listed.sum() > MANY_VALUES and not (spec.plain or binning.ordered_groups):
            grouping = grouping_of(column, binning, sample, effect)
    else:
        cells = column.cells(_TEST_CELLS)
        searched = min(len(tally.values), candidate_count(tally.counts.sum())) + bool(
            tally.counts[-1]
        )
    is_in_range = bin_of_entry[:-1] < binning.ranges
    return Term(
        name=column.name,
        binnings=(binning,),
        bins=bins,
        cells=cells,
        searched=searched,
        design_effect=effect,
        id_correlation=id_correlation(bins, sample),
        grouping=grouping,
        codes=column.codes,
        family=tally.family,
        trend=choice.direction if binning.ordered_levels else "free",
        percentiles=() if is_category else percentiles_of(tally, is_in_range),
        has_chosen_cuts=not is_category and int(is_in_range.sum()) > binning.ranges,
    )


def crossed_term(binnings: Sequence[Binning], bins_of_each: Sequence[Ints], sample: Sample) -> Term:
    """A pair's term, with a bin for each combination of the two columns' bins."""
    first, second = binnings
    bins = bins_of_each[0] * np.int32(second.bin_count) + bins_of_each[1]
    return Term(
        name=f"{first.column} x {second.column}",
        binnings=(first, second),
        bins=bins,
        cells=bins,
        searched=int(np.count_nonzero(np.bincount(bins))),
        design_effect=sample.on_table(design_effect(bins, sample)),
        id_correlation=id_correlation(bins, sample),
        family=sample.marginal_family,
    )


def _design_effect(column: Column, is_category: bool, sample: Sample) -> float:
    """Screening, binning and the term all ask for it, so it is worked out once for each
    partition."""
    if sample.is_simple:
        return 1.0
    cells = column.cells(None if is_category else _COARSE_CELLS)
    partition = hashlib.sha256(cells.tobytes()).digest()
    if partition not in sample.design_effects:
        sample.design_effects[partition] = design_effect(cells, sample)
    return sample.design_effects[partition]


def percentiles_of(tally: Tally, is_ordinary: np.ndarray) -> tuple[float, ...]:
    """Zeros are left out, because they stay the same when a column's unit changes."""
    counted = is_ordinary & (tally.values != 0)
    reached = np.cumsum(tally.shares[:-1][counted])
    if not len(reached):
        return ()
    places = np.searchsorted(np.round(reached / reached[-1], 9), _PERCENTILES)
    return tuple(float(f"{value:.5g}") for value in tally.values[counted][places].tolist())
