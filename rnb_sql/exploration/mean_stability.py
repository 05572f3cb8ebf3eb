"""Stability over time for classes, counts, amounts and times, judged on the bins' means."""

from collections.abc import Sequence

import numpy as np

from rnb_sql.drift.limits import chance_statistic
from rnb_sql.exploration.order import order_of_effects
from rnb_sql.exploration.results import Order, Stability
from rnb_sql.exploration.stability import Comparisons, Sides, judged
from rnb_sql.exploration.sums import Sums
from rnb_sql.exploration.variation import Variation
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.terms import Term

# One over the variance of a linked mean, such as a count of events. With less, the mean's error is
# too far from normal to test.
_MIN_INFORMATION = 5
_WORST_LAST: tuple[Order | None, ...] = (None, "kept", "changed", "reversed")


def mean_stability(
    term: Term,
    labels: Sequence[str],
    by_period: Sums,
    comparisons: Comparisons,
    variation: Variation,
    classes: Sequence[str],
) -> Stability:
    """`labels` name the bins that were counted. Each class is judged against the rest."""
    filled = np.flatnonzero(by_period.total().rows)
    labels = [labels[place] for place in filled.tolist()]
    sides = Sums(np.tensordot(comparisons.members, by_period.array[:, filled], 1))
    means = variation.shrunken_means(sides, observations=0.5)
    effects = variation.linked(means) / variation.linked_spread
    information = sides.exposures[..., None] * variation.information(means) / term.design_effect
    information *= variation.linked_spread**2

    orders, differences = [], []
    z = comparisons.chance_z_among(len(variation.mean))
    for own_effects, own_information in zip(effects, information):
        by_class = [
            _compared(own_effects[..., place], own_information[..., place], z)
            for place in range(len(variation.mean))
        ]
        order, difference = max(by_class, key=lambda each: (_WORST_LAST.index(each[0]), each[1]))
        orders.append(order)
        differences.append(difference)
    bins = [Sums(named_side).bins(labels, classes) for named_side in sides.array[:, 0]]
    weighed = Sides(sides.weights, sides.squared_weights)
    return judged(term, comparisons, weighed, orders, np.array(differences), bins)


def _compared(effects: Floats, information: Floats, z: float) -> tuple[Order | None, float]:
    """The verdict, and Wald's statistic for every bin's effect having moved by the same amount.

    The axes are the two sets of rows, and the bin.
    """
    is_testable = (information >= _MIN_INFORMATION).all(axis=0)
    if is_testable.sum() < 2:
        return None, 0.0
    effects, variances = effects[:, is_testable], 1 / information[:, is_testable]
    moves, precision = effects[0] - effects[1], 1 / variances.sum(axis=0)
    statistic = float(precision @ (moves - np.average(moves, weights=precision)) ** 2)
    if statistic <= chance_statistic(len(moves), z):
        return "kept", statistic
    return order_of_effects(effects, variances), statistic
