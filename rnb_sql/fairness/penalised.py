"""Weights that stay near the ordinary fit, under a limit on a gap between groups.

A decision is a step, which has no slope, so the gap is measured with a steep logistic curve in its
place. The limit is an augmented Lagrangian penalty, and between rounds the curve's error is
corrected by the real decisions.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from rnb_sql.fairness.gaps import OUTCOMES
from rnb_sql.fairness.results import Measure
from rnb_sql.fairness.row_sums import RowSums
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.design import Design, Rows
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.loading import optimize, sparse
from rnb_sql.fitting.newton import Solution

_AIM = 0.9  # of a limit, so that most rounds end within it
# Of the step, in standard deviations of the log odds: one is smoother, the other truer
_WIDTHS = (0.2, 0.07)
_STIFFNESS = 100.0  # of the penalty, against the mean log loss
_ROUNDS = 3  # for each limit, with the multipliers updated after each
_STEPS = 30  # of L-BFGS-B in a round


@dataclass(frozen=True)
class Contrasts:
    """Signed gaps, each in both directions, as sums over the cells of group and outcome."""

    cells: Ints  # of each row
    weights: Floats
    matrix: Any  # sparse: gaps by cells

    @classmethod
    def of(
        cls,
        measure: Measure,
        groups: Ints,
        y: Ints,
        weights: Floats,
        reference: int,
        is_judged: Callable[[int, int | None], bool],
    ) -> "Contrasts":
        """The contrasts of each group with the reference, under one measure.

        `is_judged` says whether a group has enough rows with an outcome, or with any, for its
        rate to count.
        """
        cells = 2 * groups + y
        size = 2 * (max(int(groups.max()), reference) + 1)
        totals, places = summed(cells, weights, size), np.arange(size)

        def rate(group: int, outcome: int | None) -> Floats:
            """The coefficients that turn each cell's selected weight into this rate."""
            inside = (places // 2 == group) & (outcome is None or places % 2 == outcome)
            total = totals @ inside
            if total > 0 and is_judged(group, outcome):
                return np.asarray(inside / total)
            return np.full(size, np.nan)

        contrasts: list[Floats] = []
        for group in sorted(set(groups.tolist()) - {reference}):
            gaps = [
                rate(group, outcome) - rate(reference, outcome) for outcome in OUTCOMES[measure]
            ]
            contrasts += [np.mean(gaps, axis=0)] if measure == "average_odds" else gaps
        matrix = np.array([gap for gap in contrasts if np.isfinite(gap).all()]).reshape(-1, size)
        return cls(cells, weights, sparse.csr_array(np.concatenate([matrix, -matrix])))

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def gaps(self, selected: Floats) -> Floats:
        """Every signed gap, given how far each row is selected, from 0 to 1."""
        selected_by_cell = summed(self.cells, self.weights * selected, self.matrix.shape[1])
        return np.asarray(self.matrix @ selected_by_cell)

    def slopes(self, multipliers: Floats) -> Floats:
        """The gradient of `multipliers @ gaps` with respect to each row's selection."""
        return np.asarray((multipliers @ self.matrix)[self.cells] * self.weights)


@dataclass(frozen=True)
class Constraints:
    """Several sets of gaps, end to end.

    Each has a fixed limit but the last, whose limit the search lowers.
    """

    sets: Sequence[Contrasts]
    fixed_limits: Sequence[float]

    def limits(self, last: float) -> Floats:
        """The limit on each gap."""
        return np.repeat([*self.fixed_limits, last], [len(each) for each in self.sets])

    def gaps(self, selected: Floats) -> Floats:
        """Every signed gap."""
        return np.concatenate([each.gaps(selected) for each in self.sets])

    def slopes(self, multipliers: Floats) -> Floats:
        """The gradient of `multipliers @ gaps` with respect to each row's selection."""
        parts = np.split(multipliers, np.cumsum([len(each) for each in self.sets]))
        return np.asarray(
            np.sum([each.slopes(part) for each, part in zip(self.sets, parts)], axis=0)
        )


@dataclass(frozen=True)
class Cutoff:
    """How rows are selected: above a threshold, once the intercept has been moved to any base
    rate."""

    threshold: float
    base_rate: float | None

    def boundary(self, log_odds: Floats, shares: Floats) -> float:
        """The threshold, on the scale of these log odds."""
        boundary, rate = BINOMIAL.link(self.threshold), self.base_rate
        if rate is None:
            return boundary

        def excess_rate(shift: float) -> float:
            return float(shares @ BINOMIAL.mean(log_odds + shift) - rate)

        max_shift = float(np.abs(log_odds).max()) + 50
        return boundary - float(optimize.brentq(excess_rate, -max_shift, max_shift))


@dataclass(frozen=True, eq=False)
class _Trial:
    """One set of weights, and how its real decisions do on the sample."""

    parameters: Floats
    boundary: float
    gaps: Floats
    gap: float  # the widest of those whose limit is being lowered
    overshoot: float  # of the fixed limits
    # Weighed as the threshold implies, so that at a half this is the error rate over 2
    mistakes: float


class Search:
    """Moves away from the ordinary fit, in steps that are scaled by its covariance so that few are
    needed."""

    def __init__(
        self, design: Design, start: Solution, rows: Rows, constraints: Constraints, cutoff: Cutoff
    ) -> None:
        self._design = design
        self._start = start
        self._rows = rows
        self._constraints = constraints
        self._cutoff = cutoff
        self._total = rows.weights.sum()
        self._sums = RowSums(rows, [len(block.basis) for block in design.blocks])
        self._shares = rows.weights / self._total
        self._scaling = _scaling(start.covariance * self._total, design.non_negative)
        # Measuring the loss from the ordinary fit's own probabilities keeps that fit the optimum on
        # a sample too.
        self._fitted = BINOMIAL.mean(self._log_odds(start.parameters))
        self._negatives = self._shares * (1 - self._fitted)
        self._first_boundary = cutoff.boundary(self._log_odds(start.parameters), self._shares)

    def first_gap(self) -> float:
        """The ordinary fit's widest gap, among those whose limit is being lowered."""
        return self._trial(self._start.parameters).gap

    def frontier(self, limits: Sequence[float]) -> list[Solution]:
        """For each falling limit, the most accurate weights tried within it, or else the nearest.

        Many rows may cross the threshold together, so a round can land well to either side of its
        limit. That is why every trial competes for every limit.
        """
        ordinary = self._trial(self._start.parameters)
        with ThreadPoolExecutor(len(_WIDTHS)) as workers:
            by_width = workers.map(lambda width: list(self._trials(limits, width)), _WIDTHS)
            trials = [ordinary, *chain.from_iterable(by_width)]
        best = [
            min(trials, key=lambda trial: (trial.overshoot, max(trial.gap, limit), trial.mistakes))
            for limit in limits
        ]
        distinct = [trial for trial in dict.fromkeys(best) if trial is not ordinary]
        return [replace(self._start, parameters=trial.parameters) for trial in distinct]

    def _trials(self, limits: Sequence[float], width: float) -> Iterator[_Trial]:
        """The result of every round. Each starts where the one before it ended."""
        bounded = self._design.non_negative
        step_sizes = np.where(bounded, np.diag(self._scaling), 1)
        lowest_moves = np.where(bounded, -self._start.parameters / step_sizes, -np.inf)
        bounds = [(lowest, np.inf) for lowest in lowest_moves]

        move = np.zeros(len(bounds))
        shift = np.zeros_like(self._constraints.limits(0.0))  # added to each gap in the penalty
        boundary = self._first_boundary
        for limit in limits:
            aim = _AIM * self._constraints.limits(limit)
            for _ in range(_ROUNDS):
                move = optimize.minimize(
                    self._cost,
                    move,
                    args=(shift - aim, width, boundary),
                    method="L-BFGS-B",
                    jac=True,
                    bounds=bounds,
                    options={"maxiter": _STEPS, "ftol": 1e-6},
                ).x
                parameters = np.round(self._parameters(move), 9)
                trial = self._trial(np.where(bounded, np.maximum(parameters, 0), parameters))
                yield trial

                # The next round allows for the Lagrange multiplier, and for the curve's error.
                boundary = trial.boundary
                soft_decisions = self._softened(self._log_odds(parameters), width, boundary)[0]
                soft_gaps = self._constraints.gaps(soft_decisions)
                multiplier = np.maximum(soft_gaps + shift - aim, 0)
                shift = multiplier + trial.gaps - soft_gaps

    def _trial(self, parameters: Floats) -> _Trial:
        log_odds = self._log_odds(parameters)
        boundary = self._cutoff.boundary(log_odds, self._shares)
        selected = (log_odds > boundary).astype(np.float64)
        threshold = BINOMIAL.mean(np.array(self._first_boundary))
        mistakes = self._shares @ ((selected - self._rows.y) * (threshold - self._rows.y))
        gaps = self._constraints.gaps(selected)
        widest = gaps[-len(self._constraints.sets[-1]) :].max()
        overshoot = np.max(gaps - self._constraints.limits(np.inf), initial=0)
        return _Trial(parameters, boundary, gaps, float(widest), float(overshoot), float(mistakes))

    def _cost(
        self, move: Floats, shift: Floats, width: float, boundary: float
    ) -> tuple[float, Floats]:
        """The loss plus the penalty after this move, and their gradient with respect to it."""
        parameters, design, shares = self._parameters(move), self._design, self._shares
        log_odds = self._log_odds(parameters)
        fitted = BINOMIAL.mean(log_odds)
        soft_decisions, spread = self._softened(log_odds, width, boundary)

        # The loss is the distance from the ordinary fit, under that fit's own ridge.
        change = parameters - self._start.parameters
        ridge = design.ridge * change / self._total
        loss = self._log_loss(log_odds, fitted) + ridge @ change / 2

        # The penalty is on each gap's excess over its limit. It is also on any change in the mean
        # probability, or selecting fewer of everyone would narrow any gap.
        excess = np.maximum(self._constraints.gaps(soft_decisions) + shift, 0)
        bias = shares @ (fitted - self._fitted)
        cost = loss + _STIFFNESS * (excess @ excess + bias**2) / 2

        # The slopes by each row's log odds, which move its soft decision and also the spread.
        by_decision = self._constraints.slopes(excess * _STIFFNESS / (width * spread))
        gap_slopes = by_decision * soft_decisions * (1 - soft_decisions)
        by_spread = (gap_slopes @ log_odds - gap_slopes.sum() * boundary) / spread**2
        spread_slopes = by_spread * (log_odds - shares @ log_odds)
        bias_slopes = _STIFFNESS * bias * fitted * (1 - fitted)
        by_row = gap_slopes + shares * (fitted - self._fitted + bias_slopes - spread_slopes)

        # The chain rule leads from rows to bins, to parameters, and to the move.
        return float(cost), (design.gradient(self._sums.by_bin(by_row)) + ridge) @ self._scaling

    def _log_loss(self, log_odds: Floats, fitted: Floats) -> float:
        """The mean, with the ordinary fit's probabilities for outcomes."""
        # This is minus the log of the probability, plus the log odds for each share of a negative.
        return float(self._negatives @ log_odds - self._shares @ np.log(fitted))

    def _parameters(self, move: Floats) -> Floats:
        return self._start.parameters + self._scaling @ move

    def _log_odds(self, parameters: Floats) -> Floats:
        return self._sums.by_row(parameters[0], self._design.effects(parameters))

    def _softened(self, log_odds: Floats, width: float, boundary: float) -> tuple[Floats, float]:
        """Each row's soft decision, from 0 to 1, and the standard deviation of the log odds.

        Were the step's width fixed, flat scores would seem to have no gap.
        """
        centred = log_odds - self._shares @ log_odds
        spread = float(self._shares @ centred**2 + 1e-12) ** 0.5
        return BINOMIAL.mean((log_odds - boundary) / (width * spread)), spread


def _scaling(covariance: Floats, is_bounded: np.ndarray) -> Floats:
    """The matrix that turns a move into a change of parameters: about a root of the covariance.

    A bounded parameter moves with its own coordinate alone, so that its bound stays a simple one.
    """
    bounded, free = np.flatnonzero(is_bounded), np.flatnonzero(~is_bounded)
    scaling = np.diag(np.sqrt(np.maximum(np.diag(covariance), 1e-12)))

    # The free parameters follow the bounded ones, as in a regression on them.
    precision = np.linalg.pinv(covariance[np.ix_(bounded, bounded)], hermitian=True)
    regression = covariance[np.ix_(free, bounded)] @ precision
    scaling[np.ix_(free, bounded)] = regression * np.diag(scaling)[bounded]

    # Their own coordinates are the principal axes of what that leaves (the Schur complement).
    residual = covariance[np.ix_(free, free)] - regression @ covariance[np.ix_(bounded, free)]
    variances, axes = np.linalg.eigh(residual)
    scaling[np.ix_(free, free)] = axes * np.sqrt(np.maximum(variances, 0))
    return scaling
