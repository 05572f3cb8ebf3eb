"""A model's fitted values, residuals and information for each coded row, as SQL.

These mirror the families in family.py. Every expression reads the step before it as `s`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rnb_sql.data.outcome import Labelled
from rnb_sql.fitting.family import LARGEST_LOG_MEAN
from rnb_sql.fitting.outcome_sums import is_class
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.steps import Column

# Beyond these, EXP or a sum of its results would overflow
_LARGEST_LOG_ODDS = 700
_LARGEST_CLASS_LOG_ODDS = 300
# For a mean `s.p`: what follows the raw residual to make the gradient, which is the mean's slope
# over its variance, and the information in one unit of exposure
_TWEEDIE_TERMS = {
    "normal": ("", "1"),
    "poisson": ("", "s.p"),
    "tweedie": (" / SQRT(s.p)", "SQRT(s.p)"),
    "gamma": (" / s.p", "1"),
}


class FittedSql(NamedTuple):
    """`means` are columns over the linear predictors. The other expressions are over those."""

    means: list[Column]
    residuals: list[Sql]
    information: list[Sql]
    # Observed less predicted, under the rows' own weights and any intercept of the population
    population_residuals: list[Sql]


def of_two_classes(
    dialect: Dialect, log_odds: Sql, positive_factor: float, population_shift: float | None
) -> FittedSql:
    """A positive counts `positive_factor` times a negative.

    The population's log odds are higher by `population_shift`, if that is given.
    """
    means = [(_probability(log_odds), Sql("p"))]
    population_residuals = []
    if population_shift is not None:
        shifted = fill("({} + {})", log_odds, dialect.literal(population_shift))
        means.append((_probability(shifted), Sql("population_p")))
        population_residuals.append(Sql("(s.y - s.population_p)"))
    class_weight = ""
    if positive_factor != 1:
        class_weight = fill("(1 + s.y * {}) * ", dialect.literal(positive_factor - 1))
    return FittedSql(
        means,
        residuals=[fill("{}(s.y - s.p)", class_weight)],
        information=[fill("{}s.p * (1 - s.p)", class_weight)],
        population_residuals=population_residuals,
    )


def of_many_classes(
    dialect: Dialect,
    log_odds: Sequence[Sql],
    class_factors: Sequence[float],
    population_shifts: Sequence[float] | None,
) -> FittedSql:
    """The log odds and the residuals are of each class but the first. The information is of all.

    A row counts as many times as its class's factor says. The population's log odds are higher by
    `population_shifts`, if those are given.
    """
    means = [
        (fill("EXP({})", _clipped(each, _LARGEST_CLASS_LOG_ODDS)), fill("odds_{}", place))
        for place, each in enumerate(log_odds, 1)
    ]
    odds = [fill("s.{}", alias) for _, alias in means]
    shares = _class_shares(odds)
    population_residuals = []
    if population_shifts is not None:
        shifted = [
            fill("{} * {}", each, dialect.literal(math.exp(shift)))
            for each, shift in zip(odds, population_shifts)
        ]
        population_residuals = _class_residuals(_class_shares(shifted))
    class_weight = ""
    if any(factor != 1 for factor in class_factors):
        factors = [(str(place), dialect.literal(each)) for place, each in enumerate(class_factors)]
        class_weight = fill("{} * ", case(factors[:-1], factors[-1][1], Sql("s.y")))
    return FittedSql(
        means,
        residuals=[fill("{}{}", class_weight, each) for each in _class_residuals(shares)],
        information=[fill("{0}{1} * (1 - {1})", class_weight, share) for share in shares],
        population_residuals=population_residuals,
    )


def _class_shares(later_odds: Sequence[Sql]) -> list[Sql]:
    """Every class's probability, from the odds of the later ones against the first."""
    odds = ["1", *later_odds]
    return [fill("{} / ({})", each, " + ".join(odds)) for each in odds]


def _class_residuals(shares: Sequence[Sql]) -> list[Sql]:
    return [fill("({} - {})", is_class(place), shares[place]) for place in range(1, len(shares))]


def of_amounts(rows: Labelled, predictor: Sql) -> FittedSql:
    """For a count or an amount, whose mean is for one unit of exposure."""
    distribution = str(rows.outcome.distribution)
    mean = predictor
    if distribution != "normal":
        mean = fill("EXP({})", _clipped(predictor, LARGEST_LOG_MEAN))
    exposure = "s.e * " if rows.exposure else ""
    to_gradient, unit_information = _TWEEDIE_TERMS[distribution]
    return FittedSql(
        [(mean, Sql("p"))],
        residuals=[fill("(s.y - {}s.p){}", exposure, to_gradient)],
        information=[fill("{}{}", exposure, unit_information)],
        population_residuals=[fill("(s.y - {}s.p)", exposure)],
    )


def _probability(log_odds: Sql) -> Sql:
    return fill("1 / (1 + EXP(-{}))", _clipped(log_odds, _LARGEST_LOG_ODDS))


def _clipped(value: Sql, limit: float) -> Sql:
    return fill("CASE WHEN {0} > {1} THEN {1} WHEN {0} < -{1} THEN -{1} ELSE {0} END", value, limit)
