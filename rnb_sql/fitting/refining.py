"""Newton steps that take the weights from the fit on the sample to the fit on all rows.

Each step has an exact gradient from one pass. Its curvature comes from the sample, raked to the
information that the pass found in each bin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, summed
from rnb_sql.fitting.design import Design, Rows
from rnb_sql.fitting.family import Tweedie
from rnb_sql.fitting.likelihood import Likelihood
from rnb_sql.fitting.newton import (
    Solution,
    bounded_step,
    in_standard_errors,
    inverse,
    largest_move,
    penalised_information,
)
from rnb_sql.fitting.passes import Passes, Predictor, Residuals
from rnb_sql.fitting.population_intercept import predictor_of
from rnb_sql.messages import notes, progress

# The distance from the fit on all rows, in standard errors
_PROMISED = 0.1
_AIM = 0.05  # lower, because the distance is itself an estimate
# On the linear predictor
# Of any level in one step: from further away, Newton's method can overshoot for ever
_MAX_MOVE = 2.0
_STALE_MOVE = 0.2  # after which the curvature is worked out again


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
