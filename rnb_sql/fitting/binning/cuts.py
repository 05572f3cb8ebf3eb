"""Where a number may be cut: at evenly filled places, on round values."""

import math

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.scorecard.binning import bound

_ON_THE_EDGE = 5e-10  # in cells: a value this close below an edge is there but for rounding


def even_starts(counts: Floats, cells: int) -> Ints:
    """Where up to `cells` similarly filled cells start.

    A heavy value gets one cell, and swallows no others.
    """
    if len(counts) <= cells:
        return np.arange(len(counts))
    capped = _capped(counts, cells)
    middles = np.cumsum(capped) - capped / 2
    edges = (np.arange(cells + 1) - _ON_THE_EDGE) * (capped.sum() / cells)
    starts = np.unique(np.searchsorted(middles, edges))
    return starts[starts < len(counts)]


def _capped(counts: Floats, cells: int) -> Floats:
    """With no value heavier than a cell of the others."""
    share = counts.sum() / cells
    if counts.max() <= share:
        return counts
    for _ in range(4):
        heavy = counts > share
        share = counts[~heavy].sum() / max(cells - heavy.sum(), 1) or share
    return np.asarray(np.minimum(counts, share))


def round_starts(values: Floats, counts: Floats, cells: int) -> tuple[Ints, list[float]]:
    """Even cells, each moved a little so that it starts at a round cut; and those cuts."""
    starts = even_starts(counts, cells)
    edges = np.append(starts, len(values))
    lowest = starts[1:] - 1 - (starts[1:] - edges[:-2] - 1) // 2
    highest = starts[1:] + (edges[2:] - starts[1:] - 1) // 2
    cuts = [
        roundest(low, high) for low, high in zip(values[lowest].tolist(), values[highest].tolist())
    ]
    at_cuts = np.searchsorted(values, [bound(cut) for cut in cuts])
    moved, first = np.unique(at_cuts, return_index=True)
    inside = (moved > 0) & (moved < len(values))
    return np.append(0, moved[inside]), [cuts[index] for index in first[inside]]


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that, as a cut, puts `low` below it and `high` above."""
    if low < 0 <= high:
        return 0.0
    slack = min(1e-7 * abs(high), (high - low) / 2)  # a 32-bit 0.7 is a little under 0.7
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(top, max(top - 16, -300), -1):
        for unit, power in ((1, exponent), (5, exponent - 1)):
            steps = math.floor((high + slack) / (unit * 10.0**power))
            if steps * unit * 10.0**power >= low - slack:
                cut = float(f"{steps * unit}e{power}")
                if low < cut and low < bound(cut) <= high:
                    return cut
    return high
