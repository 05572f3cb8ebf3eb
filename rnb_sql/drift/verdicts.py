"""Whether the outcomes show that a model is surely much worse than it was in training."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from rnb_sql.drift.limits import CHANCE_Z
from rnb_sql.drift.performance import Promise, expit, logit
from rnb_sql.drift.periods import ALL_ROWS
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.evaluation.results import Figures

Ranking = Literal["stable", "alarm"]
Calibration = Literal["stable", "too early", "alarm"]
LevelError = Literal["too many", "too few", None]

GINI_KEPT = 2 / 3
_LEAST_AUC_LOSS = 0.05
LARGE_ERROR = math.log(2)  # in log odds, between the observed rate and the expected
CERTAIN_ERROR = math.log(1.5)  # the part of that which chance must not explain
# Later periods have at least this share of an earlier one's positives, for what was predicted.
_LEVELLED_OFF = 0.8


class Totalled(Protocol):
    """The total outcome of one period, and the total that was predicted."""

    @property
    def observed(self) -> float: ...

    @property
    def predicted(self) -> float: ...


@dataclass(frozen=True)
class Arrived:
    """The figures of the rows of one period that have an outcome."""

    figures: Figures
    share: float  # of the period's weight
    observations: float  # their effective size, with each id as one unit

    @property
    def observed(self) -> float:
        return self.figures.weight * (self.figures.outcome_rate or 0)

    @property
    def predicted(self) -> float:
        return self.figures.weight * (self.figures.mean_probability or 0)


def ranking_verdict(promise: Promise, arrived: Arrived) -> Ranking:
    """An alarm if the AUC has surely lost a third of its lead over a coin."""
    auc, error = arrived.figures.auc, auc_error(arrived)
    if auc is None or error is None:
        return "stable"
    expected = promise.expected_auc(arrived.figures.bands)
    limit = min(0.5 + GINI_KEPT * (expected - 0.5), expected - _LEAST_AUC_LOSS)
    return "alarm" if auc + CHANCE_Z * error < limit else "stable"


def auc_error(arrived: Arrived) -> float | None:
    """The AUC's standard error, or None unless the rows have both classes."""
    figures, rate = arrived.figures, arrived.figures.outcome_rate
    if figures.auc is None or not rate or rate == 1:
        return None
    # DeLong's error is too small with few positives, so it is held to that of a coin's AUC.
    error = math.sqrt(1 / (12 * arrived.observations * rate * (1 - rate)))
    if figures.auc_high is not None:
        error = max(error, (figures.auc_high - figures.auc) / Z_95)
    return error


def calibration_verdicts(
    promise: Promise, arrived: Mapping[str, Arrived], periods: Sequence[str]
) -> dict[str, Calibration]:
    """For all rows and for each period. `periods` are in time order."""
    errors = {name: _rate_error(promise, outcomes) for name, outcomes in arrived.items()}
    return verdicts_over_time(errors, arrived, periods)


def verdicts_over_time(
    errors: Mapping[str, LevelError], arrived: Mapping[str, Totalled], periods: Sequence[str]
) -> dict[str, Calibration]:
    """An error is an alarm, unless it is a shortfall that later reports may yet make up."""
    dated = [name for name in periods if name in arrived and not name.startswith("(")]
    half = (len(dated) + 1) // 2
    verdicts: dict[str, Calibration] = {}
    for name, error in errors.items():
        if error != "too few":
            verdicts[name] = "alarm" if error else "stable"
            continue
        if len(dated) < 2:
            is_sure = arrived[name].observed > 0 and len(periods) < 2
        elif name == ALL_ROWS:
            is_sure = _has_levelled_off(
                [arrived[each] for each in dated[:half]], [arrived[each] for each in dated[half:]]
            )
        elif name in dated:
            later = dated[dated.index(name) + 1 :]
            is_old = name in dated[:half] or any(_is_complete(arrived[each]) for each in later)
            is_sure = is_old and _has_levelled_off(
                [arrived[name]], [arrived[each] for each in later]
            )
        else:
            is_sure = False
        verdicts[name] = "alarm" if is_sure else "too early"
    return verdicts


def _rate_error(promise: Promise, arrived: Arrived) -> LevelError:
    """Whether the outcome rate is surely far from the expected, whatever is still to arrive."""
    rates = promise.expected_rates(arrived.figures.bands)
    lowest_rate = (arrived.figures.outcome_rate or 0) * arrived.share
    highest_rate = lowest_rate + 1 - arrived.share
    noise = math.sqrt(arrived.share / arrived.observations + 1 / promise.observations)

    def is_surely_over(observed: float, expected: float) -> bool:
        tolerated = expit(logit(expected) + CERTAIN_ERROR)
        # The arcsine makes the error of a share the same at every size.
        excess = math.asin(math.sqrt(min(observed, 1))) - math.asin(math.sqrt(tolerated))
        return logit(observed) - logit(expected) > LARGE_ERROR and excess > CHANCE_Z * noise / 2

    if is_surely_over(lowest_rate, max(rates)):
        return "too many"
    return "too few" if is_surely_over(max(1 - highest_rate, 0), 1 - min(rates)) else None


def _has_levelled_off(earlier: Sequence[Totalled], later: Sequence[Totalled]) -> bool:
    """While positives are still to come, each period has fewer of them than the one before."""
    before, after = map(_observed_to_predicted, (earlier, later))
    return before > 0 and after >= _LEVELLED_OFF * before


def _is_complete(arrived: Totalled) -> bool:
    return _observed_to_predicted([arrived]) >= _LEVELLED_OFF


def _observed_to_predicted(parts: Sequence[Totalled]) -> float:
    predicted = sum(part.predicted for part in parts)
    return sum(part.observed for part in parts) / predicted if predicted else 0.0
