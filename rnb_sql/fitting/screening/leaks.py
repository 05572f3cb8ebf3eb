"""Columns that were recorded after a yes or no outcome, or from it, and so give it away."""

from dataclasses import dataclass

import numpy as np

from rnb_sql.fitting.binning.cuts import even_starts
from rnb_sql.fitting.binning.tally import Floats, Tally
from rnb_sql.fitting.screening.headings import Likeness

_MAX_RANGES = 48
_LEAK_FIT = 0.9  # of the outcome's variance
# How many times commoner a cell is in one class than in the other, for it to settle the outcome
_SETTLED_RATIO = 50
# The same for the commoner class, as honest predictors often all but rule out a rare outcome
_RULED_OUT_RATIO = 200
_SETTLED_SHARE = 0.95  # of the rows in such a cell
_LEANING_RATIO = 3
_MIN_IN_CELL = 5  # observations, and as many of the other class to be expected by chance
_MIN_IN_ALL = 20
_MAJORITY = 0.5
_SOME = 0.05
_SHARP = 0.15  # the most of a class that leans toward it, beside what is settled


@dataclass(frozen=True)
class Settled:
    """What a column's cells say about one class."""

    share: float  # of the class, in cells that settle the outcome
    leaning: float  # of the class, in cells that only point toward it


def leak(tally: Tally, likeness: Likeness) -> str | None:
    """Why the column is taken for a leak, if it is.

    The tally is in independent observations, and `likeness` is that of the column's heading to the
    outcome's.
    """
    if not tally.sums.sum(axis=0).all():  # as when every row had its event in the end
        return None
    if _explains_the_outcome(tally):
        return "a likely leak: alone it almost gives the outcome"
    for name, of_class in zip(("negatives", "positives"), settled(tally)):
        # An honest predictor, however strong, passes through many uncertain rows on its way to the
        # certain ones.
        gives_away_most = of_class.share > _MAJORITY and of_class.leaning < _SHARP * of_class.share
        # Ruling the outcome out for a minority of the rows is honest
        if name == "negatives" and likeness == "none":
            gives_away_most &= of_class.share * _share_of_negatives(tally) > _MAJORITY
        if gives_away_most or (likeness == "close" and of_class.share > _SOME):
            return f"a likely leak: it gives away {of_class.share:.0%} of the {name}"
    return None


def settled(tally: Tally) -> tuple[Settled, Settled]:
    """For the negatives, and for the positives."""
    negatives, positives = _cells(tally)
    negative_weight, positive_weight = tally.weight_per_count
    return (
        _settled(negatives, positives, negative_weight / positive_weight),
        _settled(positives, negatives, positive_weight / negative_weight),
    )


def _share_of_negatives(tally: Tally) -> float:
    negatives, positives = tally.sums.sum(axis=0) * tally.weight_per_count
    return float(negatives / (negatives + positives))


def _settled(this_class: Floats, other: Floats, weight_ratio: float) -> Settled:
    own_shares, other_shares = this_class / this_class.sum(), other / other.sum()
    is_pure = this_class * weight_ratio >= _SETTLED_SHARE * (this_class * weight_ratio + other)
    is_sure = (this_class >= _MIN_IN_CELL) & (own_shares * other.sum() >= _MIN_IN_CELL)
    ratio = _RULED_OUT_RATIO if this_class.sum() * weight_ratio > other.sum() else _SETTLED_RATIO
    settles = is_pure & is_sure & (own_shares >= ratio * other_shares)
    share = float(own_shares[settles].sum())
    if min(this_class.sum(), other.sum()) * share < _MIN_IN_ALL and share < 0.9:
        return Settled(0.0, 0.0)
    leans = ~settles & (own_shares >= _LEANING_RATIO * other_shares)
    return Settled(share, float(own_shares[leans].sum()))


def _cells(tally: Tally) -> tuple[Floats, Floats]:
    """The negatives and positives in cells that are large enough to judge. Missing is the last."""
    by_class = tally.sums.T
    present, missing = by_class[:, :-1], by_class[:, -1:]
    if not present.shape[1]:
        return by_class[0], by_class[1]
    # Sizes count the two classes equally, or a rare one would fit inside a single cell.
    sizes = (present / by_class.sum(axis=1, keepdims=True)).sum(axis=0)
    rarer = by_class.sum(axis=1).min()
    if tally.is_numeric:
        ranges = int(np.clip(rarer / _MIN_IN_CELL, 4, _MAX_RANGES))
        present = np.add.reduceat(present, even_starts(sizes, ranges), axis=1)
    else:
        is_small = (tally.counts[:-1] < 2 * _MIN_IN_CELL) | (
            tally.counts[:-1] / tally.counts.sum() * rarer < 1
        )
        present = np.column_stack([present[:, ~is_small], present[:, is_small].sum(axis=1)])
    negatives, positives = np.hstack([present, missing])
    return negatives, positives


def _explains_the_outcome(tally: Tally) -> bool:
    by_class = list(tally.sums.T)
    if tally.is_numeric:
        starts = np.append(even_starts(tally.counts[:-1], 64), len(tally.values))
        by_class = [np.add.reduceat(counts, starts) for counts in by_class]
    seen = by_class[0] + by_class[1]
    negatives, positives = (
        counts * weight for counts, weight in zip(by_class, tally.weight_per_count)
    )
    rows = negatives + positives
    rate = positives.sum() / rows.sum()
    # Each cell's variance is unbiased, and a cell of one observation shows nothing.
    unbiased = positives * negatives / np.maximum(rows, 1e-300) * seen / np.maximum(seen - 1, 1e-9)
    within = np.where(seen > 1.5, unbiased, rows * rate * (1 - rate))
    return bool(
        seen.sum() >= 30 and within.sum() < (1 - _LEAK_FIT) * rows.sum() * rate * (1 - rate)
    )
