"""Adjust each level's exposure for the other features, before its relative mean is taken.

This is the actuaries' adjusted pure premium method. Part-timers earn little and many are young, so
one-way means blame their age for it, and no single weight on age can take that back. Measured
against what a first model's other features expect of its rows, each level keeps only its own part.
"""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.family import Family, Tweedie
from rnb_sql.fitting.passes import Residuals
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.spec import Spec


class Adjusted(NamedTuple):
    """One term's bins, for one linear predictor."""

    sums: Floats  # the adjusted exposure, and the total that is compared with it
    family: Tweedie  # how noisy that total is


def is_adjusted(spec: Spec) -> bool:
    """Per-bin frees every level anyway, and the other recipes are one-way by definition."""
    is_yes_or_no = spec.outcome in ("binary", "time")
    return not is_yes_or_no and spec.method == "relaxed" and not spec.plain


def adjusted_sums(
    terms: Sequence[Term], counts: Sequence[Floats], first: Residuals, family: Family
) -> list[Adjusted]:
    """For each of the first model's effects. `family` has that model's dispersion."""
    effects, gradients = first.predictor.effects, first.by_bin
    if isinstance(family, Tweedie):
        return list(map(_of_amount, effects, gradients, first.information, cycle([family])))
    adjusted = []
    for place, (effect, gradient) in enumerate(zip(effects, gradients)):
        of_class, term = divmod(place, len(terms))
        observed = counts[term][:, of_class]
        expected = np.maximum(observed - gradient, 0)
        rest = 1 - observed.sum() / counts[term].sum()
        exposure = expected / np.exp(effect)
        # It is made to add up to the rows, so that a prior counts rows as it does elsewhere.
        exposure *= counts[term].sum() / exposure.sum()
        adjusted.append(_rounded(exposure, observed, Tweedie(1.0, rest)))
    return adjusted


def _of_amount(effect: Floats, gradient: Floats, information: Floats, family: Tweedie) -> Adjusted:
    """The sums under which the bin's mean is its best effect, with the other features' held."""
    size, surplus = information * family.dispersion, gradient * family.dispersion
    if not family.has_log_link:
        return _rounded(size, size * effect + surplus, family)
    without_own = np.exp(effect * (family.power - 2))
    total = np.maximum(size + surplus, 0) * without_own * np.exp(effect)
    return _rounded(size * without_own, total, family)


def _rounded(exposure: Floats, total: Floats, family: Tweedie) -> Adjusted:
    """Without the last digits, which depend on the order in which an engine added the rows."""
    return Adjusted(np.round(np.column_stack([exposure, total]), 6).astype(np.float64), family)
