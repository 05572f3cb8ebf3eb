"""How a word score is binned."""

import math

import numpy as np
from msgspec.structs import replace

from rnb_sql.fitting.binning.tally import Tally
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.scorecard.spec import ColumnSpec, Spec

_RANGES = 24
_MIN_OBSERVATIONS = 30  # in a range
_FEW = 2  # observations of one class, which may lie beyond the last cut
_ENOUGH_TO_NARROW = 200 * _RANGES  # observations. With fewer, narrow ranges only add noise.


def as_number(column_spec: ColumnSpec, spec: Spec, tally: Tally) -> ColumnSpec:
    """It rises with the outcome, and has even ranges unless the spec limits its bins."""
    number = replace(column_spec, kind="number", separator=None, direction="rising", special=())
    if column_spec.max_bins or column_spec.min_bin or spec.max_bins or spec.min_bin:
        return number
    return replace(number, cuts=_even_cuts(tally))


def _even_cuts(tally: Tally) -> tuple[float, ...]:
    """The score is already linear in the evidence, so even steps lose least of it."""
    values, counts = tally.values, tally.counts[:-1]
    total = counts.sum()
    if total < 2 * _MIN_OBSERVATIONS:
        return ()
    tail = max(_MIN_OBSERVATIONS, total / 200)
    low, high = values[np.searchsorted(np.cumsum(counts), [tail, total - tail])]
    if tally.family is BINOMIAL:
        low, high = _where_classes_overlap(tally, low, high)
    step = max(math.ceil((high - low) / _RANGES), 1)
    cuts, below_last = [], 0.0
    for cut in range(math.ceil(low / step) * step, int(high) + 1, step):
        below = counts[values < cut].sum()
        if min(below - below_last, total - below) >= _MIN_OBSERVATIONS:
            cuts.append(float(cut))
            below_last = below
    return tuple(cuts)


def _where_classes_overlap(tally: Tally, low: float, high: float) -> tuple[float, float]:
    """Strong words leave a long tail of one class, whose ranges would all get the same points."""
    negatives, positives = tally.sums[:-1].T
    positives_below, negatives_above = np.cumsum(positives), np.cumsum(negatives[::-1])[::-1]
    is_mixed = (positives_below > _FEW) & (negatives_above > _FEW)
    is_mixed &= (low <= tally.values) & (tally.values <= high)
    mixed = tally.values[is_mixed]
    if len(mixed) < _RANGES or tally.counts[:-1][is_mixed].sum() < _ENOUGH_TO_NARROW:
        return low, high
    return mixed[0], mixed[-1]
