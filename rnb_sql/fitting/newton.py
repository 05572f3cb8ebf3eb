"""Newton's method for the penalised likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Design
from rnb_sql.fitting.loading import linalg, optimize, sparse_linalg

_MAX_STEPS = 200
_LARGEST_MOVE = 4.0  # of any level's effect in one step
_SLOW = 0.2  # a step that is more than this share of the last calls for fresh curvature
_FAR = 0.1  # and so does a first step that moves a level's effect by more than this


@dataclass(frozen=True)
class Solution:
    parameters: Floats
    covariance: Floats

    @property
    def std_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


def maximise(
    design: Design,
    gradient: Callable[[Floats], Floats],
    curvature: Callable[[Floats], Floats],
    start: Floats,
    tolerance: float,
) -> Solution:
    """Stop when no parameter is expected to be over `tolerance` standard errors from the
    maximum."""

    def slope(at: Floats) -> Floats:
        return gradient(at) - design.penalty_gradient(at)

    def information_at(at: Floats) -> Floats:
        return penalised_information(design, curvature(at))

    parameters, ascent, information = start, slope(start), information_at(start)
    covariance, last_size = inverse(information), 0.0
    for _ in range(_MAX_STEPS):
        step = bounded_step(information, covariance, ascent, parameters, design.non_negative)
        size = in_standard_errors(step, covariance)
        rate = size / last_size if last_size else 1.0
        if size * min(1.0, rate) < tolerance:
            parameters = parameters + step
            return Solution(parameters, inverse(information_at(parameters)))
        move = largest_move(design, step)
        length = min(1.0, _LARGEST_MOVE / move)
        before, after = float(ascent @ step), slope(parameters + length * step)
        for _ in range(30):
            if after @ step > -0.7 * before:
                break
            # It overshot, so go back to where the slope is level.
            length *= max(0.2, before / float(before - after @ step))
            after = slope(parameters + length * step)
        parameters, change, ascent = parameters + length * step, ascent - after, after
        is_stale = rate > _SLOW if last_size else move > _FAR
        if is_stale or length < 1:
            information = information_at(parameters)
            covariance = inverse(information)
        else:
            information, covariance = bfgs_update(information, covariance, step, change)
        last_size = size if length == 1 else 0.0
    raise RnbError(
        "The weights did not settle. Look for a column that gives away the outcome, and exclude it."
    )


def penalised_information(design: Design, curvature: Floats) -> Floats:
    """Minus the Hessian of the penalised likelihood."""
    return curvature + np.diag(design.ridge + 1e-12)


def in_standard_errors(step: Floats, covariance: Floats) -> float:
    """The furthest that the step moves any parameter."""
    return float(np.abs(step / np.sqrt(np.diag(covariance))).max())


def largest_move(design: Design, step: Floats) -> float:
    """The furthest that the step moves the intercept or any level's effect."""
    return float(np.abs(np.concatenate([step[: design.predictors], *design.effects(step)])).max())


def inverse(information: Floats) -> Floats:
    """Of a positive definite matrix."""
    try:
        return np.asarray(linalg.inv(information, assume_a="pos", check_finite=False))
    except np.linalg.LinAlgError:  # rounding took a collinear direction below zero
        return np.asarray(
            linalg.inv(information + np.diag(np.diag(information)) * 1e-10, check_finite=False)
        )


def conjugate_gradients(
    information_times: Callable[[Floats], Floats],
    preconditioner: Callable[[Floats], Floats],
    ascent: Floats,
    tolerance: float,
) -> Floats:
    """A Newton step that leaves at most this share of the ascent, without forming any matrix."""
    shape = (len(ascent), len(ascent))
    step, _ = sparse_linalg.cg(
        sparse_linalg.LinearOperator(shape, information_times, dtype=float),
        ascent,
        rtol=tolerance,
        M=sparse_linalg.LinearOperator(shape, preconditioner, dtype=float),
    )
    return np.asarray(step)


def bfgs_update(
    information: Floats, covariance: Floats, step: Floats, change: Floats
) -> tuple[Floats, Floats]:
    """The information and its inverse, corrected by how far the ascent fell over a step."""
    predicted, observed = information @ step, change @ step
    if observed <= 1e-6 * (predicted @ step):
        return information, covariance
    axes = np.array([change, predicted])
    information = information + axes.T / [observed, -(predicted @ step)] @ axes
    expected_step = covariance @ change
    axes = np.array([step, expected_step])
    mix = np.array([[1 + change @ expected_step / observed, -1], [-1, 0]]) / observed
    return information, covariance + axes.T @ mix @ axes


def bounded_step(
    information: Floats, covariance: Floats, ascent: Floats, parameters: Floats, bounded: np.ndarray
) -> Floats:
    """The Newton step, or the best one that keeps the bounded parameters non-negative."""
    step = covariance @ ascent
    if (parameters + step)[bounded].min(initial=0.0) >= 0:
        return step
    scale = np.sqrt(np.diag(information))
    root = np.linalg.cholesky(information / np.outer(scale, scale) + 1e-13 * np.eye(len(scale)))
    lowest = np.where(bounded, -parameters, -np.inf)
    solved = optimize.lsq_linear(
        root.T,
        np.linalg.solve(root, ascent / scale),
        (lowest * scale, np.inf),
        method="bvls",
        tol=1e-13,
    )
    return np.asarray(
        np.where(solved.active_mask < 0, lowest, np.maximum(solved.x / scale, lowest))
    )
