"""The unit deviance of a count or an amount: for each row in SQL, and for a mean in Python."""

import math

from rnb_sql.scorecard.card import VARIANCE_POWER, Distribution
from rnb_sql.sql.dialect import Dialect, Sql, fill


def deviance_sql(dialect: Dialect, distribution: Distribution, y: Sql, mean: Sql) -> Sql:
    """It is NULL where the distribution cannot give this outcome, or have this mean."""
    if distribution == "normal":
        return fill("(({0} - {1}) * ({0} - {1}))", y, mean)
    log_ratio = f"{dialect.logarithm}({y} / {mean})"
    if distribution == "poisson":
        above_zero, at_zero = f"{y} * {log_ratio} - {y} + {mean}", str(mean)
    elif distribution == "gamma":
        above_zero, at_zero = f"{y} / {mean} - {log_ratio} - 1", "NULL"
    else:
        exponent = 2 - VARIANCE_POWER[distribution]
        upper, lower = dialect.literal(exponent), dialect.literal(1 - exponent)
        power = f"EXP({upper} * {dialect.logarithm}({mean}))"
        shape = f"({y} / {mean} - EXP({upper} * {log_ratio}) / {upper}) / {lower} + 1 / {upper}"
        above_zero, at_zero = f"{power} * ({shape})", f"{power} / {upper}"
    return Sql(
        f"(2 * CASE WHEN {mean} <= 0 THEN NULL WHEN {y} > 0 THEN {above_zero} "
        f"WHEN {y} = 0 THEN {at_zero} END)"
    )


def deviance(distribution: Distribution, y: float, mean: float) -> float:
    """The same as `deviance_sql`, for an outcome and a mean that the distribution allows."""
    if distribution == "normal":
        return (y - mean) ** 2
    if distribution == "poisson":
        return 2 * ((y * math.log(y / mean) if y else 0.0) - y + mean)
    if distribution == "gamma":
        return 2 * (y / mean - math.log(y / mean) - 1)
    exponent = 2 - VARIANCE_POWER[distribution]
    shape = (y / mean - math.pow(y / mean, exponent) / exponent) / (1 - exponent) + 1 / exponent
    return 2 * math.pow(mean, exponent) * shape


def multinomial_deviance(weights: list[float]) -> float:
    """The deviance of rows in these classes, when each class is predicted at its share."""
    whole = math.fsum(weights)
    return 2 * math.fsum(weight * math.log(whole / weight) for weight in weights if weight)
