"""How far the score of a model that is not binary went with its outcome in training."""

import math
from typing import NamedTuple

from rnb_sql.drift.expected import outcome_size
from rnb_sql.drift.performance import shrinkage
from rnb_sql.scorecard.card import VARIANCE_POWER, Feature, Level, Scorecard, Training
from rnb_sql.scorecard.segments import cards_of


class _Counted(NamedTuple):
    total: float  # of the outcome: a class's rows, an amount, or events
    size: float  # the rows, their exposure, or their periods at risk

    @classmethod
    def of(cls, counts: Level | Training) -> "_Counted":
        if counts.total is None or counts.exposure is None:
            return cls(counts.positives, counts.positives + counts.negatives)
        return cls(counts.total, counts.exposure)


def training_rate(card: Scorecard) -> float:
    """The share of a class, the mean for one unit of exposure, or the hazard."""
    total, size = _Counted.of(card.training)
    return total / size


def strength(card: Scorecard) -> float:
    """About the variance of the linear predictor, less its optimism.

    It compares between fits of one outcome, whatever their overall levels.
    """
    covariance = sum(_covariances(each)[1] for each in cards_of(card))
    if card.outcome.distribution == "normal":
        return covariance * card.scale.factor
    return covariance if card.outcome.classes else covariance / training_rate(card)


def expected_lift(card: Scorecard) -> float:
    """The share of the lift that one card predicts which new rows should show."""
    covariance, honest_covariance = _covariances(card)
    share = min(max(honest_covariance / covariance, 0), 1) if covariance > 0 else 0.0
    # At worst, naive Bayes counts the same evidence once for each feature.
    return share / len(card.features) if card.method == "naive" else share


def _covariances(card: Scorecard) -> tuple[float, float]:
    """Of the linear predictor with the outcome, with optimism and without."""
    by_feature = [_covariance(card, feature) for feature in card.features]
    honest = (
        covariance * shrinkage(feature, _chi_squared(card, feature))
        for covariance, feature in zip(by_feature, card.features)
    )
    return sum(by_feature), sum(honest)


def _covariance(card: Scorecard, feature: Feature) -> float:
    rate, products = training_rate(card), 0.0
    for level in feature.levels:
        total, size = _Counted.of(level)
        products += level.points * (total - size * rate)
    return products / card.scale.factor / _Counted.of(card.training).size


def _chi_squared(card: Scorecard, feature: Feature) -> float:
    """Pearson's statistic for the differences between the levels."""
    rate = training_rate(card)
    if distribution := card.outcome.distribution:
        variance = (card.training.dispersion or 1.0) * math.pow(rate, VARIANCE_POWER[distribution])
    else:
        variance = rate * (1 - rate)
    levels = map(_Counted.of, feature.levels)
    squares = sum((total - size * rate) ** 2 / size for total, size in levels if size)
    return squares / variance * outcome_size(card, feature.id_correlation) / feature.rows
