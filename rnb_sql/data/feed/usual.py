"""What training leads us to expect of each column."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.raw_profile import RawProfile
from rnb_sql.scorecard.segments import cards_of
from rnb_sql.scoring.novelty import independent_rows, rows_per_id, usual_unseen

# Limits on `Usual.surprise`, which is minus the log of a p-value
SURE = 14.0  # one in a million, since a pipeline checks many columns in many batches
UNLIKELY = 9.0  # one in 10,000

# Of training, under each percentile that a model keeps
PERCENTILE_SHARES = (0.01, 0.25, 0.5, 0.75, 0.99)
TAIL_SHARE = PERCENTILE_SHARES[0]  # of training, beyond each end of the usual range


@dataclass(frozen=True)
class Usual:
    """What is usual for one column: its profile in training."""

    binning: Binning
    shares: Sequence[float]  # of the rows, in each bin
    highest_shares: Sequence[float]  # the most that training may have had, with rows unweighted
    # What each bin adds, on average, to the linear predictor of each class. With a single card,
    # there are two: the outcome's, and 0.
    log_odds: Sequence[Sequence[float]]
    unseen: float  # the share of new rows that should be unseen
    percentiles: Sequence[float]
    observations: float  # independent ones, in training
    rows_per_observation: float  # above 1 where ids repeat
    # A card has a level for all other values, and no counts to say how many those usually are.
    allows_any_value: bool = False
    # How far a change to it moves a row's log odds through the features derived from it
    derived_change: float = 0.0
    raw_columns: frozenset[str] = frozenset()  # that it is derived from, or else its own name

    @classmethod
    def of(cls, card: Scorecard, binning: Binning) -> "Usual":
        """From the column's own feature or else from a pair."""
        cards = cards_of(card)
        by_class = [_log_odds(each, binning) for each in cards]
        if len(cards) == 1:
            by_class.append([0.0] * binning.bin_count)
        feature = _feature_of(cards[0], binning)
        rows = _by_bin(feature, binning, [level.rows for level in feature.levels])
        imported = card.training.history.imported
        has_catch_all = imported is not None and feature.name in imported.catch_alls
        all_rows = feature.rows or 1
        return cls(
            binning,
            shares=[count / all_rows for count in rows],
            highest_shares=_highest_shares(card, binning),
            log_odds=list(zip(*by_class)),
            unseen=usual_unseen(card, feature) if binning.cuts is None else 0.0,
            percentiles=feature.percentiles if len(feature.binnings) == 1 else (),
            observations=independent_rows(card),
            rows_per_observation=rows_per_id(card),
            allows_any_value=has_catch_all and not card.has_counts,
        )

    @classmethod
    def of_raw(cls, card: Scorecard, profile: RawProfile) -> "Usual":
        """Of a column that has no points of its own."""
        binning = profile.binning
        return cls(
            binning,
            shares=profile.shares,
            highest_shares=profile.highest_shares,
            log_odds=[(0.0,)] * binning.bin_count,
            unseen=0.0,
            percentiles=profile.percentiles,
            observations=min(independent_rows(card), profile.sampled_rows),
            rows_per_observation=rows_per_id(card),
            allows_any_value=binning.column_type == "text",
        )

    @property
    def column(self) -> str:
        return self.binning.column

    @property
    def is_number(self) -> bool:
        binning = self.binning
        is_other = self.is_date or binning.has_many_values or binning.words
        return binning.cuts is not None and not is_other

    @property
    def is_date(self) -> bool:
        return self.binning.cuts is not None and self.binning.column_type == "date"

    def bin_of(self, number: float) -> int:
        """Of a number, or of a date in days."""
        if (code := self.binning.value_of_code().get(number)) is not None:
            return self.binning.bin_of_value()[code]
        return bisect_right(self.binning.bounds, number)

    def mean_score_change(self, bin_index: int) -> float:
        """How far a row's log odds move, on average, when its value is moved to this bin.

        With classes, they are the log odds between the two that move furthest apart.
        """
        change = self.derived_change
        for share, log_odds in zip(self.shares, self.log_odds):
            moves = [after - before for after, before in zip(self.log_odds[bin_index], log_odds)]
            change += share * (max(moves) - min(moves))
        return change

    def smoothed(self, share: float) -> float:
        """A little more than a share in training, which was itself a sample."""
        return share + (1 - share) / (self.observations + 1)

    def surprise(self, count: float, rows: float, share: float) -> float:
        """Minus the log of the chance of `count` or more among `rows`, by Chernoff's bound."""
        share = self.smoothed(share)
        if count <= share * rows:
            return 0.0
        observed_share = count / rows
        divergence = observed_share * math.log(observed_share / share)
        if observed_share < 1:
            divergence += (1 - observed_share) * math.log((1 - observed_share) / (1 - share))
        observations = rows / self.rows_per_observation
        return divergence / (1 / observations + 1 / self.observations)


def usual_columns(card: Scorecard) -> list[Usual]:
    """Each column that a feature reads, and then each that only their expressions read."""
    features = [Usual.of(card, binning) for binning in card.binnings().values()]
    raw_of = {each.column: frozenset(as_raw(card.derived, [each.column])) for each in features}
    changes: dict[str, float] = defaultdict(float)
    for usual in (each for each in features if each.column in card.derived):
        # A wrong raw value is taken to give a row the level of another row, picked at random.
        moves = map(usual.mean_score_change, range(usual.binning.bin_count))
        change = sum(share * move for share, move in zip(usual.shares, moves))
        for name in raw_of[usual.column]:
            changes[name] += change
    raw = [
        Usual.of_raw(card, profile)
        for profile in card.training.raw_profiles
        if profile.binning.column in changes.keys() - raw_of.keys()
    ]
    return [
        replace(
            usual,
            derived_change=changes[usual.column],
            raw_columns=raw_of.get(usual.column, frozenset([usual.column])),
        )
        for usual in (*features, *raw)
    ]


def typical_size(quartiles: Sequence[float]) -> float:
    """How far from 0 the values usually are."""
    low, middle, high = quartiles
    return abs(middle) if low * high > 0 else (high - low) / 2 or 1.0


def _feature_of(card: Scorecard, binning: Binning) -> Feature:
    return next(feature for feature in card.features if binning in feature.binnings)


def _log_odds(card: Scorecard, binning: Binning) -> list[float]:
    """What each bin adds on one card, on average."""
    feature = _feature_of(card, binning)
    rows = _by_bin(feature, binning, [level.rows for level in feature.levels])
    points = _by_bin(feature, binning, [level.rows * level.points for level in feature.levels])
    # A rule gives missing values points even if training had none.
    without_rows = [0.0] * len(rows)
    if len(feature.binnings) == 1 and card.spec.missing_rule(binning) != "level":
        without_rows[binning.missing_bin] = feature.bin_points()[binning.missing_bin]
    return [
        (total / count if count else otherwise) / card.scale.factor
        for total, count, otherwise in zip(points, rows, without_rows)
    ]


def _by_bin(feature: Feature, binning: Binning, by_level: Sequence[float]) -> list[float]:
    """Sums over the levels of a feature, for each bin of one of its columns."""
    place = feature.binnings.index(binning)
    sums = [0.0] * binning.bin_count
    for bins, amount in zip(product(*(range(each.levels) for each in feature.binnings)), by_level):
        sums[bins[place]] += amount
    return sums


def _highest_shares(card: Scorecard, binning: Binning) -> list[float]:
    """A batch is counted by its rows, while the model holds sums of weights."""
    if not card.has_counts:
        return [1.0] * binning.bin_count
    feature = _feature_of(cards_of(card)[0], binning)
    levels, all_rows = feature.levels, feature.rows
    candidates = [[level.rows / all_rows for level in levels]]
    if card.spec.weight or card.spec.base_rate:  # any class may have been sampled more heavily
        for each in cards_of(card):
            own_levels = _feature_of(each, binning).levels
            # An amount may have no negatives, which are its rows of 0.
            positives, negatives = each.training.positives or 1, each.training.negatives or 1
            candidates.append([level.positives / positives for level in own_levels])
            candidates.append([level.negatives / negatives for level in own_levels])
    if card.spec.frequency:  # a table of counts has a row for each pattern, however rare
        candidates.append([(level.rows > 0) / len(levels) for level in levels])
    return [
        min(max(shares), 1.0)
        for shares in zip(*(_by_bin(feature, binning, each) for each in candidates))
    ]
