"""How well a model should do on new rows, from what its card holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

from rnb_sql.drift.expected import outcome_size
from rnb_sql.evaluation.results import Band
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.segments import SegmentedCard, cards_of, training_mean_score

_MIN_BANDS = 8  # from which the spread of the scores can be read
_FURTHEST = 30.0  # log odds


@dataclass(frozen=True)
class Promise:
    """What training showed, less its optimism. Scores are in log odds."""

    auc: float
    rate: float  # of the outcome
    middle: float  # between the mean scores of the two classes
    slope: float  # of the outcome's true log odds on the score, which is 1 for a calibrated model
    is_calibrated: bool
    observations: float

    @classmethod
    def of(cls, card: Scorecard) -> "Promise":
        """The level counts give each class's mean score exactly.

        The classes are taken to be normal about those.
        """
        training = card.training
        rate = training.positives / (training.positives + training.negatives)
        gap, honest_gap = _class_gaps(card)
        variance = _score_variance(card)
        within = max(variance - rate * (1 - rate) * gap**2, variance / 10, 1e-12)
        mean = card.scale.log_odds(training_mean_score(card))
        return cls(
            auc=NormalDist().cdf(max(honest_gap, 0) / math.sqrt(2 * within)),
            rate=rate,
            middle=mean + (0.5 - rate) * gap,
            slope=min(max(gap / within, 0), 1),
            is_calibrated=card.method not in ("naive", "imported")
            and training.history.remedies is None,
            observations=outcome_size(card, 1),
        )

    def expected_auc(self, bands: Sequence[Band]) -> float:
        """No more than these rows' own probabilities imply, since rows that are alike are harder to
        rank.
        """
        return min(self.auc, _implied_auc(bands))

    def expected_rates(self, bands: Sequence[Band]) -> list[float]:
        """The rate that is predicted and, for a model that was never calibrated, the one that its
        scores went with.
        """
        total = sum(band.weight for band in bands)
        rates = [sum(band.weight * band.mean for band in bands) / total]
        if not self.is_calibrated:
            recalibrated = (
                logit(self.rate) + self.slope * (logit(band.mean) - self.middle) for band in bands
            )
            rates.append(
                sum(band.weight * expit(log_odds) for band, log_odds in zip(bands, recalibrated))
                / total
            )
        return rates


def logit(probability: float) -> float:
    """The log odds, which stay finite."""
    if not 0 < probability < 1:
        return math.copysign(_FURTHEST, probability - 0.5)
    return math.log(probability / (1 - probability))


def expit(log_odds: float) -> float:
    """The probability."""
    return 1 / (1 + math.exp(-max(log_odds, -_FURTHEST)))


def _implied_auc(bands: Sequence[Band]) -> float:
    """The AUC if every band, from the highest down, had the outcome rate that it predicts."""
    ordered = positives = negatives = 0.0
    for band in bands:
        band_positives, band_negatives = band.weight * band.mean, band.weight * (1 - band.mean)
        ordered += band_negatives * (positives + band_positives / 2)
        positives, negatives = positives + band_positives, negatives + band_negatives
    return ordered / (positives * negatives) if positives and negatives else 0.5


def _class_gaps(card: Scorecard) -> tuple[float, float]:
    """The mean log odds of the positives less that of the negatives, with optimism and without."""
    if isinstance(card, SegmentedCard):
        return _segmented_gaps(card)
    rate = card.training.positives / (card.training.positives + card.training.negatives)
    gaps = [_class_gap(card, feature) for feature in card.features]
    if card.method == "per-bin":
        return sum(gaps), sum(_shrunken_gap(card, feature) for feature in card.features)
    honest = (
        gap * shrinkage(feature, _chi_squared(card, feature, rate))
        for gap, feature in zip(gaps, card.features)
    )
    return sum(gaps), sum(honest)


def _segmented_gaps(card: SegmentedCard) -> tuple[float, float]:
    """The gap between the segments' mean scores, plus each segment's share of its card's gap."""
    segmentation, training = card.segmentation, card.training
    by_card = [_class_gaps(segment_card) for segment_card in cards_of(card)]
    gap = honest_gap = _class_gap(card, card.mix.features[0])
    for segment, place in zip(segmentation.segments, segmentation.card_of_bin):
        pairs = segment.positives * segment.negatives / (segment.rows or 1)
        share = pairs * (1 / training.positives + 1 / training.negatives)
        gap += share * by_card[place][0]
        honest_gap += share * by_card[place][1]
    return gap, honest_gap


def _class_gap(card: Scorecard, feature: Feature) -> float:
    """The feature's mean log odds among the positives, less that among the negatives."""
    positives, negatives = card.training.positives, card.training.negatives
    gap = sum(
        level.points * (level.positives / positives - level.negatives / negatives)
        for level in feature.levels
    )
    return gap / card.scale.factor


def _shrunken_gap(card: Scorecard, feature: Feature) -> float:
    """The same, with each level's shares of the classes as the fit expects them of new rows.

    Per-bin smooths across many narrow bins, so their number says little about its optimism.
    """
    gap = sum(
        level.points * (level.p_given_positive - level.p_given_negative) for level in feature.levels
    )
    return gap / card.scale.factor


def _chi_squared(card: Scorecard, feature: Feature, rate: float) -> float:
    levels = [level for level in feature.levels if level.rows]
    variance = (
        sum(level.rows * (level.positives / level.rows - rate) ** 2 for level in levels)
        / feature.rows
    )
    size = outcome_size(card, feature.id_correlation)
    return size * variance / (rate * (1 - rate))


def shrinkage(feature: Feature, chi_squared: float) -> float:
    """Van Houwelingen's: the part of a feature's chi-squared that its degrees of freedom do not
    account for.
    """
    levels = [level for level in feature.levels if level.rows]
    # Cuts and groups were chosen by the outcomes too.
    listed = max(sum(map(len, binning.groups)) for binning in feature.binnings)
    freedom = max(2 * (len(levels) - 1), listed)
    return 1 - freedom / chi_squared if chi_squared > freedom else 0.0


def _feature_variance(card: Scorecard) -> float:
    """The variance of the log odds, if the features were independent."""
    squares = (
        level.rows / feature.rows * (level.points - feature.mean_points) ** 2
        for feature in card.features
        for level in feature.levels
    )
    return sum(squares) / card.scale.factor**2


def _score_variance(card: Scorecard) -> float:
    cuts, shares = card.training.scores.cuts, card.training.scores.shares
    if len(shares) < _MIN_BANDS and isinstance(card, SegmentedCard):
        places = zip(card.segmentation.segments, card.segmentation.card_of_bin)
        within = sum(each.rows * _score_variance(cards_of(card)[place]) for each, place in places)
        return within / card.mix.features[0].rows + _feature_variance(card.mix)
    if len(shares) < _MIN_BANDS:  # so few scores come from one or two features
        return _feature_variance(card)
    # The two end bands are open. Their rows lie about as far beyond the cut as the next band is
    # wide.
    middles = [
        2 * cuts[0] - cuts[1],
        *((low + high) / 2 for low, high in pairwise(cuts)),
        2 * cuts[-1] - cuts[-2],
    ]
    mean = sum(share * middle for share, middle in zip(shares, middles))
    return (
        sum(share * (middle - mean) ** 2 for share, middle in zip(shares, middles))
        / card.scale.factor**2
    )
