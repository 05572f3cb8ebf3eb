"""Weights that stay near the ordinary fit, under a limit on a gap between groups.

A decision is a step, which has no slope, so the gap is measured with a steep logistic curve in its place. The limit is
an augmented Lagrangian penalty, and between rounds the curve's error is corrected by the real decisions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from rnb_sql.binning.tally import Floats, Ints, summed
from rnb_sql.fairness.gaps import FEW, OUTCOMES
from rnb_sql.fairness.results import Measure
from rnb_sql.fitting.design import Design, Rows, probability
from rnb_sql.fitting.likelihood import indicator_matrix
from rnb_sql.fitting.newton import Solution

_AIM = 0.9  # of a limit, so that most rounds end within it
_WIDTHS = (0.2, 0.07)  # of the step, in standard deviations of the log odds: one is smoother, the other truer
_STIFFNESS = 100.0  # of the penalty, against the mean log loss
_ROUNDS = 3
_STEPS = 30


@dataclass(frozen=True)
class Contrasts:
    """Signed gaps, each in both directions, as sums over the cells of group and outcome."""

    cells: Ints  # of each row
    weights: Floats
    matrix: csr_array

    @classmethod
    def of(cls, measure: Measure, groups: Ints, y: Ints, weights: Floats, reference: int) -> "Contrasts":
        """Gaps that rest on few rows are left out, as an audit leaves them unjudged."""
        cells = 2 * groups + y
        size = 2 * (max(int(groups.max()), reference) + 1)
        totals, places = summed(cells, weights, size), np.arange(size)

        def rate(group: int, outcome: int | None) -> Floats:
            inside = (places // 2 == group) & (outcome is None or places % 2 == outcome)
            return inside / total if (total := totals @ inside) >= FEW else np.full(size, np.nan)

        found: list[Floats] = []
        for group in sorted(set(groups.tolist()) - {reference}):
            gaps = [rate(group, outcome) - rate(reference, outcome) for outcome in OUTCOMES[measure]]
            found += [np.mean(gaps, axis=0)] if measure == "average_odds" else gaps
        matrix = np.array([gap for gap in found if np.isfinite(gap).all()]).reshape(-1, size)
        return cls(cells, weights, csr_array(np.concatenate([matrix, -matrix])))

    def gaps(self, selected: Floats) -> Floats:
        return np.asarray(self.matrix @ summed(self.cells, self.weights * selected, self.matrix.shape[1]))

    def slopes(self, pulls: Floats) -> Floats:
        """Of `pulls @ gaps`, by each row's selection."""
        return np.asarray((pulls @ self.matrix)[self.cells] * self.weights)


@dataclass(frozen=True, eq=False)
class _Trial:
    parameters: Floats
    gaps: Floats
    mistakes: float  # weighed as the threshold implies, so that at a half this is the error rate over 2

    @property
    def gap(self) -> float:
        return float(self.gaps.max())


class Search:
    """Moves away from the ordinary fit, in steps that are scaled by its covariance so that few are needed."""

    def __init__(self, design: Design, start: Solution, rows: Rows, contrasts: Contrasts, boundary: float) -> None:
        self._design, self._start, self._rows, self._contrasts = design, start, rows, contrasts
        self._boundary, self._total = boundary, rows.weights.sum()
        sizes = [len(block.basis) for block in design.blocks]
        self._starts, self._members = np.cumsum([1, *sizes]), indicator_matrix(rows, sizes)
        self._shares = rows.weights / self._total
        self._scaling = _scaling(start.covariance * self._total, design.non_negative)
        # Measuring the loss from the ordinary fit's own probabilities keeps that fit the optimum on a sample too.
        self._fitted = probability(self._log_odds(start.parameters))

    def first_gap(self) -> float:
        return self._trial(self._start.parameters).gap

    def frontier(self, limits: Sequence[float]) -> list[Solution]:
        """For each falling limit, of all the weights tried the most accurate within it, or else the nearest.

        Many rows may cross the threshold together, so a round can land well to either side of its limit.
        """
        trials = [
            self._trial(self._start.parameters),
            *(trial for width in _WIDTHS for trial in self._trials(limits, width)),
        ]
        best = [min(trials, key=lambda trial: (max(trial.gap, limit), trial.mistakes)) for limit in limits]
        return [
            replace(self._start, parameters=each.parameters) for each in dict.fromkeys(best) if each is not trials[0]
        ]

    def _trials(self, limits: Sequence[float], width: float) -> Iterator[_Trial]:
        bounded = self._design.non_negative
        lowest = np.where(bounded, -self._start.parameters / np.where(bounded, np.diag(self._scaling), 1), -np.inf)
        bounds = [(low, np.inf) for low in lowest]
        move, shift = np.zeros(len(lowest)), np.zeros(self._contrasts.matrix.shape[0])
        for limit in limits:
            for _ in range(_ROUNDS):
                settings = {"maxiter": _STEPS, "ftol": 1e-6}
                aim = _AIM * limit
                move = minimize(
                    self._cost, move, (shift - aim, width), "L-BFGS-B", True, bounds=bounds, options=settings
                ).x
                parameters = np.round(self._parameters(move), 9)
                yield (trial := self._trial(np.where(bounded, np.maximum(parameters, 0), parameters)))
                soft = self._contrasts.gaps(self._softened(self._log_odds(parameters), width)[0])
                shift = np.maximum(soft + shift - aim, 0) + trial.gaps - soft  # the multiplier, and the curve's error

    def _trial(self, parameters: Floats) -> _Trial:
        selected = (self._log_odds(parameters) > self._boundary).astype(np.float64)
        threshold = probability(np.array(self._boundary))
        mistakes = self._shares @ ((selected - self._rows.y) * (threshold - self._rows.y))
        return _Trial(parameters, self._contrasts.gaps(selected), float(mistakes))

    def _cost(self, move: Floats, shift: Floats, width: float) -> tuple[float, Floats]:
        parameters, design, shares = self._parameters(move), self._design, self._shares
        log_odds = self._log_odds(parameters)
        fitted, (soft, spread) = probability(log_odds), self._softened(log_odds, width)
        excess = np.maximum(self._contrasts.gaps(soft) + shift, 0)
        bias = shares @ (fitted - self._fitted)  # kept at 0, or selecting fewer of everyone would narrow any gap
        pulls = self._contrasts.slopes(excess) * soft * (1 - soft) / (width * spread)
        pulls -= pulls @ (log_odds - self._boundary) * shares * (log_odds - shares @ log_odds) / spread**2
        slopes = shares * (fitted - self._fitted) + _STIFFNESS * (pulls + bias * shares * fitted * (1 - fitted))
        by_slot = np.split(self._members.T @ slopes, self._starts[:-1])[1:]
        change = parameters - self._start.parameters
        ridge = design.ridge * change / self._total
        loss = shares @ (np.logaddexp(0, log_odds) - self._fitted * log_odds) + ridge @ change / 2
        cost = loss + _STIFFNESS * (excess @ excess + bias**2) / 2
        return float(cost), (design.gradient(by_slot) + ridge) @ self._scaling

    def _parameters(self, move: Floats) -> Floats:
        return self._start.parameters + self._scaling @ move

    def _log_odds(self, parameters: Floats) -> Floats:
        return np.asarray(self._members @ np.concatenate([parameters[:1], *self._design.effects(parameters)]))

    def _softened(self, log_odds: Floats, width: float) -> tuple[Floats, float]:
        """The decisions and the scores' spread. Were the step's width fixed, flat scores would seem to have no gap."""
        spread = float(self._shares @ (log_odds - self._shares @ log_odds) ** 2 + 1e-12) ** 0.5
        return probability((log_odds - self._boundary) / (width * spread)), spread


def _scaling(covariance: Floats, bounded: np.ndarray) -> Floats:
    """About a square root of the covariance, in which a bounded parameter moves with its own coordinate alone."""
    held, free = np.flatnonzero(bounded), np.flatnonzero(~bounded)
    scaling = np.diag(np.sqrt(np.maximum(np.diag(covariance), 1e-12)))
    following = covariance[np.ix_(free, held)] @ np.linalg.pinv(covariance[np.ix_(held, held)], hermitian=True)
    scaling[np.ix_(free, held)] = following * np.diag(scaling)[held]
    sizes, axes = np.linalg.eigh(covariance[np.ix_(free, free)] - following @ covariance[np.ix_(held, free)])
    scaling[np.ix_(free, free)] = axes * np.sqrt(np.maximum(sizes, 0))
    return scaling
