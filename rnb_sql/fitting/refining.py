"""Newton steps that take the weights from the fit on the sample to the fit on all rows.

Each step has an exact gradient from one pass. Its curvature comes from the sample, raked to the
information that the pass found in each bin, and corrected by how the gradient has changed.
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
    bfgs_update,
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
        ascent = self._ascent(start.parameters, exact)
        step = self._step(start.parameters, ascent, inverse(covariance), covariance)
        parameters, size = start.parameters + step, in_standard_errors(step, covariance)
        is_stale = True
        exact_steps: list[tuple[Floats, Floats]] = []  # each with the ascent's fall over it
        slowest_shrinkage = 0.0
        for number in count(1):
            progress.info("Refining the weights on all rows")
            exact = self.passes.residuals(self._predictor(parameters))
            last_ascent, ascent = ascent, self._ascent(parameters, exact)
            if is_stale:
                information = penalised_information(design, self._curvature(parameters, exact))
                covariance = inverse(information)
            passed_at = parameters
            if number > 1:  # the first step had no exact gradient at its start
                fall = last_ascent - ascent
                exact_steps.append((step, fall))
                overshoot = _overshoot(step, last_ascent, ascent)
                parameters, ascent = parameters - overshoot * step, ascent + overshoot * fall
            step = self._step(parameters, ascent, *_corrected(information, covariance, exact_steps))
            parameters = parameters + step
            last_size, size = size, in_standard_errors(parameters - passed_at, covariance)
            move = largest_move(design, parameters - passed_at)
            # The distance that remains is about the length of the next step.
            shrinkage = min(1.0, size / max(last_size, 1e-12))
            if number == 1:  # the step before had no exact gradient, so it overstates this
                shrinkage = min(shrinkage, self._curvature_error(move))
            else:  # one short step among long ones may be luck
                shrinkage = slowest_shrinkage = max(shrinkage, slowest_shrinkage)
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

    def _ascent(self, parameters: Floats, exact: Residuals) -> Floats:
        """The sample's gradient, corrected by what it missed of the residuals on all rows."""
        design = self.design
        sampled = self.counted.residuals(exact.predictor.intercept, exact.predictor.effects)
        missed = design.gradient(exact.by_bin) - design.gradient(sampled)
        return self.likelihood.gradient(parameters) + missed - design.penalty_gradient(parameters)

    def _step(
        self, parameters: Floats, ascent: Floats, information: Floats, covariance: Floats
    ) -> Floats:
        design = self.design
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


def _overshoot(step: Floats, ascent_before: Floats, ascent_after: Floats) -> float:
    """The share of the step that went past the highest point on its line."""
    slope_before, slope_after = float(ascent_before @ step), float(ascent_after @ step)
    return slope_after / (slope_after - slope_before) if slope_after < 0 < slope_before else 0.0


def _corrected(
    information: Floats, covariance: Floats, exact_steps: list[tuple[Floats, Floats]]
) -> tuple[Floats, Floats]:
    """The sample's information and its inverse, corrected by what each step found on all rows.

    With thousands of parameters, the sample understates the curvature in some directions. Steps
    that trusted it would overshoot there, back and forth, for ever.
    """
    for step, fall in exact_steps:
        information, covariance = bfgs_update(information, covariance, step, fall)
    return information, covariance
