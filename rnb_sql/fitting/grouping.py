"""A category with many values is grouped by its outcomes, so its groups' own counts look better
than they are."""

from dataclasses import dataclass

import numpy as np

from rnb_sql.fitting.binning.shrinkage import prior_rows, shrunken
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.family import Outcomes
from rnb_sql.fitting.sample import Sample
from rnb_sql.scorecard.binning import Binning


@dataclass(frozen=True)
class Grouping:
    prior: Floats  # for each bin, the independent observations at the base rate that its values add
    # Where each sampled row would be, had the outcomes of its id not been counted
    held_out_bins: Ints
    expected_rates: Floats  # for each bin, and any class, the mean outcome to expect of new rows


def grouping_of(column: Column, binning: Binning, sample: Sample, design_effect: float) -> Grouping:
    tally, codes = column.tally, column.codes
    bin_of_entry = tally.bins(binning)
    family, axis = tally.family, tally.family.risk_axis(tally.sums[:-1])
    prior = prior_rows(tally.deflated(design_effect).sums[:-1], family)
    sums = shrunken(tally.sums, family, design_effect * prior)
    totals, counts = sums @ axis, family.sizes(sums)

    def by_bin(amounts: Floats) -> Floats:
        return summed(bin_of_entry, amounts, binning.bin_count)

    groups = np.unique(bin_of_entry[bin_of_entry < binning.missing_bin])
    rates = by_bin(totals)[groups] / by_bin(counts)[groups]
    order = np.argsort(rates)
    midpoints = (rates[order][1:] + rates[order][:-1]) / 2
    own_totals, own_counts = _own_observations(column, sample, family.along(axis, sample.y))
    rate_without = (totals[codes] - own_totals) / np.maximum(counts[codes] - own_counts, 1e-9)
    held_out = groups[order][np.searchsorted(midpoints, rate_without)]
    held_out[tally.counts[codes] - own_counts < 1e-6] = binning.unseen_bin
    held_out = np.where(bin_of_entry[codes] < binning.missing_bin, held_out, bin_of_entry[codes])

    # Each value's shrunken rate is a posterior mean, which being grouped by it does not bias.
    weighted = sums * tally.weight_per_count
    rate = family.totals(weighted) / family.sizes(weighted)
    in_bins = np.apply_along_axis(by_bin, -1, rate * tally.shares)
    return Grouping(
        prior=prior * np.maximum(np.bincount(bin_of_entry, minlength=binning.bin_count), 1),
        held_out_bins=held_out.astype(np.int32),
        expected_rates=in_bins / np.maximum(by_bin(tally.shares), 1e-300),
    )


def _own_observations(column: Column, sample: Sample, y: Outcomes) -> tuple[Floats, Floats]:
    """For each row, the outcomes and all the observations that its person adds to its value's
    counts."""
    weights = sample.observations
    if sample.ids is None:
        # A fraction of a row is a reject's inferred outcome, which there is no need to hold out.
        one_copy = weights / sample.frequencies * (sample.frequencies >= 1)
        return one_copy * y, one_copy
    _, holding = np.unique(
        sample.ids * len(column.tally.counts) + column.codes, return_inverse=True
    )
    return summed(holding, weights * y, 0)[holding], summed(holding, weights, 0)[holding]
