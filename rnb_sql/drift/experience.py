"""Observed against predicted for classes, a count, an amount or a time to event.

Actuaries call this a model's experience.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rnb_sql.drift.expected import outcome_size
from rnb_sql.drift.limits import CHANCE_Z
from rnb_sql.drift.performance import expit, logit
from rnb_sql.drift.strength import expected_lift, training_rate
from rnb_sql.drift.tallies import Tally
from rnb_sql.drift.verdicts import (
    CERTAIN_ERROR,
    GINI_KEPT,
    LARGE_ERROR,
    Calibration,
    LevelError,
    Ranking,
    verdicts_over_time,
)
from rnb_sql.scorecard.spec import OutcomeKind

# Between the observed and the predicted: the error that is large, and the part of it which chance
# must not explain. They are ratios or, for an amount that can be negative, a row's usual error.
_LARGE_RATIO, _CERTAIN_RATIO = 1.25, 1.1
_LARGE_DIFFERENCE, _CERTAIN_DIFFERENCE = 0.25, 0.1
_ROUNDING = 1e-9  # of a sum from which another was taken


@dataclass(frozen=True)
class Comparison:
    """Of the whole outcome, or of one class. The means are for one unit of `exposure`."""

    name: str  # the class, or else the outcome column
    exposure: float  # the rows' weight, their exposure, or their periods at risk
    predicted_total: float
    observed_total: float
    mean_predicted: float
    mean_observed: float
    observed_to_predicted: float | None  # None for an amount that can be negative
    lift_achieved: float | None  # 1 if the outcome rises with the score as predicted, 0 if flat
    ranking: Ranking
    calibration: Calibration | None  # None where the rows' weights are ignored


@dataclass(frozen=True)
class Experience:
    """What the outcomes of one period show. Each verdict is the worst of the comparisons'."""

    kind: OutcomeKind
    rows: int
    ranking: Ranking
    calibration: Calibration | None
    comparisons: tuple[Comparison, ...]

    @classmethod
    def of(cls, kind: OutcomeKind, rows: int, comparisons: Sequence[Comparison]) -> "Experience":
        """With the worst verdicts of the comparisons."""
        worst_ranked = max(comparisons, key=lambda each: each.ranking == "alarm")
        worst_calibrated = max(comparisons, key=lambda each: each.calibration == "alarm")
        verdicts = worst_ranked.ranking, worst_calibrated.calibration
        return cls(kind, rows, *verdicts, tuple(comparisons))

    @property
    def passed(self) -> bool:
        """Whether nothing raised an alarm."""
        return "alarm" not in (self.ranking, self.calibration)


@dataclass(frozen=True)
class Evidence:
    """A tally, and how much it is worth."""

    tally: Tally
    weight: float  # of its rows
    observations: float  # their effective size, with each id as one unit
    share: float = 1.0  # of the period's weight, the rest of which has no outcome yet

    def margin(self, variance: float) -> float:
        """What chance could add to a sum, in these rows or in those of training."""
        noise = 1 / self.observations + 1 / outcome_size(self.tally.card, 1)
        return CHANCE_Z * math.sqrt(variance * self.weight * noise)

    @property
    def has_lift(self) -> bool:
        """Whether the model predicts any, which it does not for rows that all score alike."""
        sums = self.tally.sums
        return self.tally.predicted_lift > _ROUNDING * abs(sums["predicted_by_risk"])

    @property
    def lift_interval(self) -> tuple[float, float]:
        """What the lift achieved is surely within."""
        if not self.has_lift:
            return -math.inf, math.inf
        lift, margin = self.tally.observed_lift, self.margin(self.tally.lift_variance)
        predicted = self.tally.predicted_lift
        return (lift - margin) / predicted, (lift + margin) / predicted

    @property
    def ranking(self) -> Ranking:
        """An alarm if a third of the lift that training leads us to expect is surely lost."""
        is_lost = self.lift_interval[1] < GINI_KEPT * expected_lift(self.tally.card)
        return "alarm" if is_lost else "stable"

    @property
    def level_error(self) -> LevelError:
        """Whether the outcome is surely far from what is due, whatever is still to arrive."""
        tally = self.tally
        observed, margin = tally.observed / tally.size, self.margin(tally.variance) / tally.size
        lowest, highest = self._possible(observed)
        least_due = (tally.predicted - tally.sums["less"]) / tally.size
        most_due = (tally.predicted + tally.sums["more"]) / tally.size
        if tally.card.method == "naive":  # which was never calibrated
            usual = training_rate(tally.card)
            least_due, most_due = min(least_due, usual), max(most_due, usual)

        large, certain = self._limits(most_due, direction=1)
        if lowest > max(large, certain + margin):
            return "too many"
        large, certain = self._limits(least_due, direction=-1)
        return "too few" if highest < min(large, certain - margin) else None

    def _possible(self, mean: float) -> tuple[float, float]:
        """The lowest and the highest mean that the rows without an outcome could leave."""
        match self.tally.card.outcome.kind:
            case "classes":
                return mean * self.share, mean * self.share + 1 - self.share
            case "time":  # an event is known at once, but its absence only when a period ends
                return mean * self.share, mean
            case _:
                return mean, mean

    def _limits(self, mean: float, direction: int) -> tuple[float, float]:
        """The means that are a large error from this one, and a certain error."""
        tally = self.tally
        if tally.card.outcome.classes:
            log_odds = logit(mean)
            large, certain = direction * LARGE_ERROR, direction * CERTAIN_ERROR
            return expit(log_odds + large), expit(log_odds + certain)
        if tally.card.outcome.distribution == "normal":
            error = direction * math.sqrt(tally.sums["variance"] * self.weight) / tally.size
            return mean + _LARGE_DIFFERENCE * error, mean + _CERTAIN_DIFFERENCE * error
        return mean * _LARGE_RATIO**direction, mean * _CERTAIN_RATIO**direction


def comparisons_by_period(
    evidence: Mapping[str, Evidence], periods: Sequence[str], judges_level: bool
) -> dict[str, Comparison]:
    """For all rows and for each period. `periods` are in time order."""
    verdicts = _calibration_verdicts(evidence, periods) if judges_level else {}
    return {name: _comparison(each, verdicts.get(name)) for name, each in evidence.items()}


def _calibration_verdicts(
    evidence: Mapping[str, Evidence], periods: Sequence[str]
) -> dict[str, Calibration]:
    errors = {name: each.level_error for name, each in evidence.items()}
    tallies = {name: each.tally for name, each in evidence.items()}
    outcome = next(iter(tallies.values())).card.outcome
    # Only an outcome that is 0 until something is reported can be short for being recent.
    if outcome.periods or outcome.distribution in ("poisson", "tweedie"):
        return verdicts_over_time(errors, tallies, periods)
    return {name: "alarm" if error else "stable" for name, error in errors.items()}


def _comparison(evidence: Evidence, calibration: Calibration | None) -> Comparison:
    tally = evidence.tally
    outcome = tally.card.outcome
    has_ratio = outcome.distribution != "normal" and tally.predicted > 0
    return Comparison(
        name=outcome.positive[0] if outcome.classes else tally.card.spec.target,
        exposure=tally.size,
        predicted_total=tally.predicted,
        observed_total=tally.observed,
        mean_predicted=tally.predicted / tally.size,
        mean_observed=tally.observed / tally.size,
        observed_to_predicted=tally.observed / tally.predicted if has_ratio else None,
        lift_achieved=tally.observed_lift / tally.predicted_lift if evidence.has_lift else None,
        ranking=evidence.ranking,
        calibration=calibration,
    )
