"""How far levels are pulled toward the base rate."""

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.family import Family

_STRENGTHS = np.geomspace(1, 2**20, 61)


def prior_rows(sums: Floats, family: Family) -> float:
    """The rows at the base rate to add to each level: empirical Bayes, in the normal
    approximation."""
    return float(_STRENGTHS[_gains(sums, family).argmax()])


def shrunken(sums: Floats, family: Family, prior: float) -> Floats:
    """Each level's sums, with so many rows at the base rate added."""
    overall = sums.sum(axis=0)
    return np.asarray(sums + prior * overall / family.sizes(overall))


def levels_differ(sums: Floats, family: Family) -> bool:
    """Whether the levels' rates are further apart than chance would put them in one column of a
    thousand."""
    return bool(_gains(sums, family).max() > 10)


def surprises(sums: Floats, family: Family) -> Floats:
    """How far each level's total is from the base rate's, in standard deviations.

    There is a row for each linear predictor, and zeros if the outcome never varies.
    """
    rows, totals = np.maximum(family.sizes(sums), 1e-9), np.atleast_2d(family.totals(sums))
    rates = totals.sum(axis=1, keepdims=True) / rows.sum()
    spread = np.sqrt(rows * family.variance(rates))
    return np.asarray(
        np.divide(totals - rows * rates, spread, out=np.zeros(totals.shape), where=spread > 0)
    )


def _gains(sums: Floats, family: Family) -> Floats:
    """For each strength, twice the log likelihood that it adds to all levels having one rate."""
    sums = sums[family.sizes(sums) > 0]
    if len(sums) < 2:
        return np.zeros(len(_STRENGTHS))
    surprise = (surprises(sums, family) ** 2).mean(axis=0)
    rows = family.sizes(sums)
    # A level that holds most of the rows all but sets the base rate. That it is close to that rate
    # says no more about the levels' spread than the other rows do.
    sizes, size = np.unique(np.minimum(rows, rows.sum() - rows), return_inverse=True)
    spread = 1 + np.maximum(sizes - 1, 0) / (_STRENGTHS[:, None] + 1)
    gains = (1 - 1 / spread) @ np.bincount(size, surprise) - np.log(spread) @ np.bincount(size)
    return np.asarray(np.round(gains * family.freedom, 7))
