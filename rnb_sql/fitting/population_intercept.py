"""Move a model's intercept from the classes' shares of the observations to those of the population.

The fit counts each class by its own effective size. As in a case-control study, that changes only
the intercept, of which a model of classes has one for each.
"""

from collections.abc import Sequence

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Design, Intercept, Rows
from rnb_sql.fitting.loading import optimize
from rnb_sql.fitting.newton import maximise
from rnb_sql.fitting.passes import Predictor, Residuals

_INTERCEPT_REACH = 50.0
_TOLERANCE = 1e-7  # in standard errors


def counts_classes_alike(observation_weight: Floats) -> bool:
    """Whether the observations are in the population's proportions already."""
    return bool((observation_weight == observation_weight[0]).all())


def predictor_of(
    intercept: Intercept, effects: Sequence[Floats], rows: Rows, observation_weight: Floats
) -> Predictor:
    """The model, with the population's intercept as the sample estimates it."""
    predictor = Predictor(intercept, effects)
    if counts_classes_alike(observation_weight):
        return predictor
    return Predictor(intercept, effects, population_intercept(predictor, rows, observation_weight))


def population_intercept(
    predictor: Predictor, rows: Rows, observation_weight: Floats, exact: Residuals | None = None
) -> Intercept:
    """The intercept under which each class's weighted mean probability is its weighted share.

    `exact` is how a model close to this one fits all rows, which shows by how much the sample errs.
    """
    family, weights = rows.family, rows.weights * observation_weight[rows.y.astype(np.int8)]

    def residuals(log_odds: Floats) -> Floats:
        return np.atleast_1d(family.gradient(rows.y, family.mean(log_odds), weights).sum(axis=-1))

    sampling_error = np.zeros(family.predictors)
    if exact and exact.predictor.population_intercept is not None:
        log_odds = rows.linear_predictor(
            exact.predictor.population_intercept, exact.predictor.effects
        )
        sampling_error = residuals(log_odds) - exact.in_population
    evidence = rows.linear_predictor(predictor.intercept * 0.0, predictor.effects)

    if family.predictors == 1:
        start = predictor.intercept + np.log(observation_weight[1] / observation_weight[0])
        intercept = optimize.brentq(
            lambda intercept: (residuals(intercept + evidence) - sampling_error)[0],
            start - _INTERCEPT_REACH,
            start + _INTERCEPT_REACH,
        )
        return round(float(intercept), 9)

    unit = observation_weight.max()  # so that the scale of the rows' weights changes nothing

    def gradient(intercepts: Floats) -> Floats:
        return np.asarray((residuals(intercepts[:, None] + evidence) - sampling_error) / unit)

    def curvature(intercepts: Floats) -> Floats:
        probabilities = family.mean(intercepts[:, None] + evidence)
        weighted = probabilities * weights / unit
        return np.asarray(np.diag(weighted.sum(axis=1)) - weighted @ probabilities.T)

    starts = predictor.intercept + np.log(observation_weight / observation_weight[-1])
    solution = maximise(Design([], family.predictors), gradient, curvature, starts, _TOLERANCE)
    return np.round(solution.parameters, 9)
