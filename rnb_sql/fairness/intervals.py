"""Confidence intervals in closed form: Wilson's for a rate, combined as Newcombe does for
differences and ratios.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A value, and the ends of its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Rate:
    """A share, and the effective sample size that it rests on."""

    value: float
    observations: float

    def estimate(self, confidence: float = CONFIDENCE) -> Estimate:
        """The rate with Wilson's score interval."""
        shrinkage = NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / self.observations
        centre = (self.value + shrinkage / 2) / (1 + shrinkage)
        spread = math.sqrt(shrinkage * self.value * (1 - self.value) + shrinkage**2 / 4)
        margin = spread / (1 + shrinkage)
        return Estimate(self.value, max(centre - margin, 0.0), min(centre + margin, 1.0))

    @property
    def complement(self) -> "Rate":
        """The share of the other rows."""
        return Rate(1 - self.value, self.observations)


def difference(rate: Rate, reference: Rate, confidence: float = CONFIDENCE) -> Estimate:
    """`rate - reference`, with Newcombe's hybrid score interval."""
    return less(rate.estimate(confidence), reference.estimate(confidence))


def less(estimate: Estimate, other: Estimate) -> Estimate:
    """The difference of two independent estimates."""
    return _sum([estimate, Estimate(-other.value, -other.high, -other.low)])


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of independent estimates."""
    return Estimate._make(end / len(estimates) for end in _sum(estimates))


def magnitude(estimate: Estimate) -> Estimate:
    """The absolute value. Its interval starts at 0 if the signed one includes 0."""
    return Estimate(
        abs(estimate.value),
        max(estimate.low, -estimate.high, 0.0),
        max(-estimate.low, estimate.high),
    )


def quotient(rate: Rate, reference: Rate) -> Estimate | None:
    """`rate / reference`, or None if the reference is 0."""
    return divided(rate.estimate(), reference.estimate()) if reference.value else None


def divided(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent estimates, where the whole interval of `bottom` is above 0.

    The limits are the ratios r at which the interval of `top - r * bottom` just reaches 0,
    which are roots of a quadratic (the MOVER method of Donner and Zou).
    """
    product = top.value * bottom.value

    def terms(upper: float, lower: float) -> tuple[float, float, float]:
        constant, square = upper * (2 * top.value - upper), lower * (2 * bottom.value - lower)
        return constant, square, product + math.sqrt(max(product**2 - constant * square, 0.0))

    constant, _, root = terms(top.low, bottom.high)
    low = max(constant / root, 0.0) if root else 0.0
    _, square, root = terms(top.high, bottom.low)
    return Estimate(top.value / bottom.value, low, root / square)


def _sum(estimates: Sequence[Estimate]) -> Estimate:
    """The sum of independent estimates, whose margins on each side add in quadrature."""
    value = sum(each.value for each in estimates)
    below = math.hypot(*(each.value - each.low for each in estimates))
    above = math.hypot(*(each.high - each.value for each in estimates))
    return Estimate(value, value - below, value + above)
