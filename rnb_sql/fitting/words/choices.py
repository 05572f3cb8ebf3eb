"""How a word score is binned."""

import math

import numpy as np
from msgspec.structs import replace

from rnb_sql.fitting.binning.tally import Tally
from rnb_sql.scorecard.spec import ColumnSpec, Spec

_RANGES = 24
_MIN_OBSERVATIONS = 30  # in a range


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
    step = max(math.ceil((high - low) / _RANGES), 1)
    cuts, below_last = [], 0.0
    for cut in range(math.ceil(low / step) * step, int(high) + 1, step):
        below = counts[values < cut].sum()
        if min(below - below_last, total - below) >= _MIN_OBSERVATIONS:
            cuts.append(float(cut))
            below_last = below
    return tuple(cuts)
