"""Newton steps that take the weights from the fit on the sample to the fit on all rows.

Each step has an exact gradient from one pass. Its curvature comes from the sample, raked to the
information that the pass found in each bin.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, summed
from rnb_sql.fitting.design import Design, Intercept, Rows
from rnb_sql.fitting.family import BINOMIAL, Tweedie
from rnb_sql.fitting.likelihood import Likelihood
from rnb_sql.fitting.loading import optimize
from rnb_sql.fitting.newton import (
    Solution,
    bounded_step,
    in_standard_errors,
    inverse,
    largest_move,
    penalised_information,
)
from rnb_sql.fitting.passes import Passes, Predictor, Residuals
from rnb_sql.messages import notes, progress

# The distance from the fit on all rows, in standard errors
_PROMISED = 0.1
_AIM = 0.05  # lower, because the distance is itself an estimate
# On the linear predictor
# Of any level in one step: from further away, Newton's method can overshoot for ever
_MAX_MOVE = 2.0
_STALE_MOVE = 0.2  # after which the curvature is worked out again
_INTERCEPT_REACH = 50.0


def predictor_of(
    intercept: Intercept, effects: Sequence[Floats], rows: Rows, observation_weight: Floats
) -> Predictor:
    """The model, with the population's intercept as the sample estimates it."""
    predictor = Predictor(intercept, effects)
    if observation_weight[0] == observation_weight[1]:
        return predictor
    return Predictor(intercept, effects, population_intercept(predictor, rows, observation_weight))


def population_intercept(
    predictor: Predictor, rows: Rows, observation_weight: Floats, exact: Residuals | None = None
) -> float:
    """The fit counted each class by its own effective size. This intercept restores the weighted
    outcome rate.

    `exact` is how a model close to this one fits all rows, which shows by how much the sample errs.
    """
    weights = rows.weights * observation_weight[rows.y.astype(np.int8)]

    def residual(log_odds: Floats) -> float:
        return float(BINOMIAL.gradient(rows.y, BINOMIAL.mean(log_odds), weights).sum())

    sampling_error = 0.0
    if exact and exact.predictor.population_intercept is not None:
        log_odds = rows.linear_predictor(
            exact.predictor.population_intercept, exact.predictor.effects
        )
        sampling_error = residual(log_odds) - exact.in_population
    evidence = rows.linear_predictor(0.0, predictor.effects)
    start = predictor.intercept + np.log(observation_weight[1] / observation_weight[0])
    intercept = optimize.brentq(
        lambda intercept: residual(intercept + evidence) - sampling_error,
        start - _INTERCEPT_REACH,
        start + _INTERCEPT_REACH,
    )
    return round(float(intercept), 9)


@dataclass(frozen=True)
class Refinement:
    """What the steps need from the fit on the sample."""

    design: Design
    counted: Rows  # the sample as SQL sees it, with each row in the bin that it was counted in
    likelihood: Likelihood  # of the sample, which may hold rows out of their bins
    reweighted: Callable[[Floats], Likelihood]  # the same under other row weights
    passes: Passes

    def finish(self, start: Solution, exact: Residuals) -> tuple[Solution, Residuals]:
        """The fit on all rows, and the last pass.

        `exact` is from the pass that counted the levels.
        """
        design, covariance = self.design, start.covariance
        information = inverse(covariance)
        step = self._step(start.parameters, exact, information, covariance)
        parameters, size = start.parameters + step, in_standard_errors(step, covariance)
        is_stale = True
        for number in count(1):
            progress.info("Refining the weights on all rows")
            exact = self.passes.residuals(self._predictor(parameters))
            if is_stale:
                information = penalised_information(design, self._curvature(parameters, exact))
                covariance = inverse(information)
            step = self._step(parameters, exact, information, covariance)
            parameters = parameters + step
            last_size, size = size, in_standard_errors(step, covariance)
            move = largest_move(design, step)
            # The distance that remains is about the length of the next step.
            shrinkage = min(1.0, size / max(last_size, 1e-12))
            if number == 1:  # the step before had no exact gradient, so it overstates this
                shrinkage = min(shrinkage, self._curvature_error(move))
            distance, is_stale = size * shrinkage, move > _STALE_MOVE
            if distance < _AIM or self.passes.budget.left <= 0:
                break
        if distance > _PROMISED:
            notes.warning(
                "The fit has made all its scans, and a weight may still be %.1f standard errors "
                "from its best value.",
                distance,
            )
        # Threads add in any order. Dropping that noise keeps the model's version the same from run
        # to run.
        return Solution(np.round(parameters, 9), np.round(covariance, 14)), exact

    def _curvature_error(self, move: float) -> float:
        """A high guess at its relative error: from sampling, and from its change over this move."""
        y = self.counted.y
        is_amount = isinstance(self.counted.family, Tweedie)
        rarer_rows = np.count_nonzero(y) if is_amount else np.bincount(y.astype(np.int8)).min()
        return float(2 * np.sqrt(len(self.design.ridge) / rarer_rows) + move / 2)

    def _predictor(self, parameters: Floats) -> Predictor:
        effects = self.design.effects(parameters)
        return predictor_of(
            self.design.intercept(parameters), effects, self.counted, self.passes.observation_weight
        )

    def _step(
        self, parameters: Floats, exact: Residuals, information: Floats, covariance: Floats
    ) -> Floats:
        """The sample's gradient is corrected by what it missed of the residuals on all rows."""
        design = self.design
        sampled = self.counted.residuals(exact.predictor.intercept, exact.predictor.effects)
        missed = design.gradient(exact.by_bin) - design.gradient(sampled)
        ascent = self.likelihood.gradient(parameters) + missed - design.penalty_gradient(parameters)
        step = bounded_step(information, covariance, ascent, parameters, design.non_negative)
        return step * _MAX_MOVE / max(largest_move(design, step), _MAX_MOVE)

    def _curvature(self, parameters: Floats, exact: Residuals) -> Floats:
        rows = self.counted
        variance = rows.family.information(
            rows.fitted(exact.predictor.intercept, exact.predictor.effects)
        )
        weights = rows.weights.copy()
        for bins, information in zip(rows.bins, exact.information):
            sampled = summed(bins, weights * variance, len(information))
            weights *= (information / np.maximum(sampled, 1e-300))[bins]
        return self.reweighted(np.maximum(weights, 1e-12)).curvature(parameters)
