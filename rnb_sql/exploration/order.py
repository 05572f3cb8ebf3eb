"""Whether a column's bins have the same order of risk in two sets of rows.

Small bins swap places by chance all the time. So the order is looked at only where a test shows
that the odds ratios between the bins differ. A change in the overall outcome rate is no such
difference.
"""

import numpy as np

from rnb_sql.exploration.results import Order
from rnb_sql.fitting.binning.tally import Floats

_SCALING_ROUNDS = 40
# In log odds. Bins that are closer have no order to speak of: as a standard deviation, it is an
# information value of 0.01.
_MATERIAL = 0.1
_SURE_Z = 2.5
_ALIKE = 0.5  # a correlation between the two sets' log odds
_FADED = 1 / 3  # of the spread between the bins


def interaction_statistics(tables: Floats) -> Floats:
    """Chi-squared for the same odds ratios in both sets, with one degree of freedom less than bins.

    The axes of `tables` are the comparison, its two sets of rows, the bin and the class. The
    log-linear model without a three-way term is fitted by iterative proportional fitting.
    """
    margins = {axis: tables.sum(axis=axis, keepdims=True) for axis in (1, 2, 3)}
    expected = np.ones_like(tables)
    for _ in range(_SCALING_ROUNDS):
        for axis, margin in margins.items():
            expected *= margin / np.maximum(expected.sum(axis=axis, keepdims=True), 1e-100)
    expected = np.maximum(expected, 1e-100)
    pearson = ((tables - expected) ** 2 / expected).sum(axis=(1, 2, 3))
    deviance = 2 * (tables * np.log(np.maximum(tables, 1e-100) / expected)).sum(axis=(1, 2, 3))
    # Sparse cells inflate each of the two, but in different tables.
    return np.asarray(np.minimum(pearson, deviance))


def order_given_a_difference(table: Floats) -> Order:
    """For one comparison whose odds ratios surely differ, as they also do if they only grow."""
    smoothed = table[:, (table.sum(axis=2) > 0).all(axis=0)] + 0.5
    if smoothed.shape[1] < 2:
        return "kept"
    log_odds = np.log(smoothed[..., 1] / smoothed[..., 0])
    return order_of_effects(log_odds, (1 / smoothed).sum(axis=2))


def order_of_effects(log_odds: Floats, variances: Floats) -> Order:
    """The same from each set's log odds in each bin, or whatever else the link makes of a mean."""
    precision = 1 / variances.sum(axis=0)
    covariance = np.cov(log_odds, aweights=precision, ddof=0)
    # The spread between the bins in each set, less what noise adds to it
    noise = variances @ (precision * (1 - precision / precision.sum())) / precision.sum()
    weaker, stronger = np.sort(np.sqrt(np.maximum(np.diag(covariance) - noise, 0)))
    correlation = covariance[0, 1] / max(np.sqrt(np.diag(covariance).prod()), 1e-100)

    if weaker >= _MATERIAL and correlation < -_ALIKE:
        return "reversed"
    is_unlike = stronger >= _MATERIAL and (correlation < _ALIKE or weaker < _FADED * stronger)
    return "changed" if is_unlike or _has_sure_swap(log_odds, variances) else "kept"


def _has_sure_swap(log_odds: Floats, variances: Floats) -> bool:
    """Whether one bin is surely riskier than another in one set, and surely safer in the other."""
    gaps = log_odds[:, :, None] - log_odds[:, None, :]
    errors = np.sqrt(variances[:, :, None] + variances[:, None, :])
    is_riskier = gaps > np.maximum(_MATERIAL, _SURE_Z * errors)
    return bool((is_riskier[0] & is_riskier[1].T).any())
