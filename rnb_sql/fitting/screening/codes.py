"""Whole numbers that are really codes, such as branch numbers, whose order means nothing."""

import numpy as np

from rnb_sql.fitting.binning.choosing import Choice, number_binning
from rnb_sql.fitting.binning.shrinkage import prior_rows, surprises
from rnb_sql.fitting.binning.tally import Floats, Tally, summed_rows
from rnb_sql.fitting.family import Family, Tweedie
from rnb_sql.fitting.screening.headings import Heading

_MIN_CODES = 8  # bins can keep fewer apart
_MIN_ROWS = 15  # for the mean code
_MAX_NEW = 0.01  # of new rows would have a value that training never saw, and so get no points
_CLEAR_GAIN = 10.0  # in log likelihood
_CLEAR_RATIO = 1.25
_CUT_OPTIMISM = 2.5  # what a cut that was picked from many adds to the log likelihood by chance
_NO_ORDER = 0.25  # the correlation of neighbouring values' outcomes


def may_be_codes(tally: Tally) -> bool:
    """A quick test, which ignores the outcome."""
    values, counts = tally.values, tally.counts[:-1]
    if (
        not _MIN_CODES <= len(values) <= counts.sum() / _MIN_ROWS
        or (values != np.round(values)).any()
    ):
        return False
    # An amount that most rows have none of
    if counts.max() > counts.sum() / 2 and values[counts.argmax()] == 0:
        return False
    # Good and Turing: the share of values seen once is that of new ones.
    return bool(counts[counts < 1.5].sum() <= _MAX_NEW * counts.sum())


def are_codes(choice: Choice, tally: Tally) -> bool:
    """Whether rows that were held out are clearly better predicted by each value alone than by
    ranges of them."""
    sums, family = tally.sums[:-1], tally.family
    if not surprises(sums, family).any():
        return False
    whole = _log_likelihood(sums, family, np.zeros(len(sums), dtype=int))
    if isinstance(family, Tweedie):
        as_category = _expected_gain(sums, family, whole)
    else:
        as_category = _leave_one_out_likelihood(sums, family) - whole
    if as_category < _CLEAR_GAIN:
        return False
    binning = number_binning(choice, tally)
    optimism = (_CUT_OPTIMISM + (family.freedom - 1)) * len(binning.cuts or ())
    as_number = _log_likelihood(sums, family, tally.bins(binning)[:-1]) - whole - optimism
    if as_category > _CLEAR_RATIO * as_number + _CLEAR_GAIN:
        return True
    # Bins can follow a few dozen codes up and down, which predicts as well but makes a card that
    # means nothing.
    zigzags = binning.ranges >= 6 and _neighbour_correlation(sums, family) < _NO_ORDER
    return as_category > as_number and (zigzags or Heading.of(choice.column).is_a_code)


def _leave_one_out_likelihood(sums: Floats, family: Family) -> float:
    """Each observation is predicted by the shrunken rate of the others that share its value."""
    prior, rows = prior_rows(sums, family), family.sizes(sums)
    others = np.maximum(rows - 1, 0) + prior
    total = 0.0
    for of_class in filter(np.any, sums.T):
        base_rate = of_class.sum() / rows.sum()
        total += float(
            of_class @ np.log((np.maximum(of_class - 1, 0) + prior * base_rate) / others)
        )
    return total


def _expected_gain(sums: Floats, family: Family, whole: float) -> float:
    """What the values' shrunken means would add to the log likelihood of new rows.

    Sums do not hold an amount's single rows, so this is Akaike's estimate. `whole` is the log
    likelihood under one mean.
    """
    rows = family.sizes(sums)
    believed = rows / (rows + prior_rows(sums, family))
    gains = surprises(sums, family)[0] ** 2 / 2
    # Pearson's residuals overstate the gain of a mean that is several times the overall one.
    unshrunken_gain = float(family.log_likelihood(sums).sum()) - whole
    gains *= min(unshrunken_gain / gains.sum(), 1.0)
    on_own_rows = (1 - (1 - believed) ** 2) * gains
    return float((on_own_rows - believed).sum())


def _log_likelihood(sums: Floats, family: Family, bins: np.ndarray) -> float:
    return float(family.log_likelihood(summed_rows(bins, sums, 0)).sum())


def _neighbour_correlation(sums: Floats, family: Family) -> float:
    surprise = surprises(sums, family)
    return float((surprise[:, 1:] * surprise[:, :-1]).sum() / (surprise**2).sum())
