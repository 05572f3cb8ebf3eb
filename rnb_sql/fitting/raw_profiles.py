"""Profile the raw columns behind a card's derived ones, so that a broken feed of one is noticed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from rnb_sql.data.feed.scan import PLAUSIBLE_DATE_CUTS
from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.fitting.binning.tally import summed
from rnb_sql.fitting.columns import Column as SampledColumn
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sampler import Sampler
from rnb_sql.fitting.terms import Term, percentiles_of
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.derived import raw_columns
from rnb_sql.scorecard.expression import Column, Expression, operation
from rnb_sql.scorecard.expression_types import value_type
from rnb_sql.scorecard.raw_profile import RawProfile
from rnb_sql.scoring.derived import with_derived
from rnb_sql.sql.names import Aliases

_DECIMALS = 8  # of a share


def raw_profiles(rows: Labelled, totals: Totals, terms: Sequence[Term]) -> tuple[RawProfile, ...]:
    """Of the columns that these terms are derived from. If there are any, it draws a sample."""
    table, columns = rows.table, [binning.column for term in terms for binning in term.binnings]
    # Rows with inferred outcomes carry only the derived columns themselves.
    raw = [each for name, each in raw_columns(table.derived, columns).items() if table.find(name)]
    if not raw:
        return ()
    # Each is sampled as an expression reads it, however this table holds it.
    aliases = Aliases(table.dialect, [*table.columns, *table.names])
    readings = {aliases.claim("rnb_profiled"): _reading(column) for column in raw}
    rows = replace(rows, table=with_derived(table, readings))
    sample = Sampler(rows, totals, list(readings), plain=False).draw(rows.id)
    return tuple(
        _profile(column, sample.columns[name], sample, is_weighted=rows.weight is not None)
        for column, name in zip(raw, readings)
    )


def _reading(column: Column) -> Expression:
    """Text may be private, and only its presence is wanted."""
    return operation("length", column) if column.column_type == "text" else column


def _profile(
    column: Column, sampled: SampledColumn, sample: Sample, is_weighted: bool
) -> RawProfile:
    tally, is_number = sampled.tally, value_type(column) == "number"
    percentiles = percentiles_of(tally, np.ones(len(tally.values), bool)) if is_number else ()
    # A sample cannot show that the table has no missing value.
    has_missing = bool(tally.counts[-1]) or not sample.is_whole
    binning = with_fields(_binning(column, percentiles), has_missing=has_missing)
    bins = tally.bins(binning)
    shares = highest = summed(bins, tally.shares, binning.bin_count)
    for stratum in np.unique(sample.strata) if is_weighted else ():
        codes = sampled.codes[sample.strata == stratum]
        counts = np.bincount(bins[codes], minlength=binning.bin_count)
        highest = np.maximum(highest, counts / len(codes))
    return RawProfile(
        binning,
        tuple(shares.round(_DECIMALS).tolist()),
        tuple(highest.round(_DECIMALS).tolist()),
        percentiles,
        sampled_rows=len(sampled.codes),
    )


def _binning(column: Column, percentiles: tuple[float, ...]) -> Binning:
    """Bins that keep apart the values which a broken feed fills a column with."""
    match value_type(column):
        case "number":
            quartiles = tuple(sorted(set(percentiles[1:-1])))
            return with_fields(column.binning, cuts=quartiles, groups=(("0",),))
        case "date":
            return with_fields(column.binning, cuts=PLAUSIBLE_DATE_CUTS)
        case "boolean":
            return with_fields(column.binning, groups=(("false",), ("true",)))
    return column.binning
