"""Which way values that have an order have moved."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from rnb_sql.drift.expected import PREDICTED
from rnb_sql.drift.query import LevelRow
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.segments import SegmentedCard, all_features

Direction = Literal["higher", "lower", "more spread out", "less spread out"]

_LEAST_RANK_SHIFT = 0.05  # of the mean rank among the training rows, which runs from 0 to 1
_LEAST_SPREAD_SHIFT = 0.025  # of the mean distance from the middle rank


def ordered_levels(card: Scorecard) -> dict[str, int]:
    """For each feature, how many of its first levels have an order. A pair has none."""
    if isinstance(card, ClassesCard):
        return {PREDICTED: 0, **ordered_levels(card.first)}
    features = [
        *all_features(card),
        *(card.mix.features if isinstance(card, SegmentedCard) else ()),
    ]
    return {
        feature.name: feature.binnings[0].ordered_levels if len(feature.binnings) == 1 else 0
        for feature in features
    }


def direction_of(rows: Sequence[LevelRow], ordered_count: int) -> Direction | None:
    """By ridit analysis: where the new rows rank among the training rows.

    None if most of the change is in levels without an order, such as missing values.
    """
    ordered = [row for row in rows if 0 <= row.bin_index < ordered_count]
    expected = [float(row.expected) for row in ordered]
    actual = [float(row.actual) for row in ordered]
    before, now = sum(expected), sum(actual)
    if not before or not now:
        return None
    ranks = [(end - share / 2) / before for share, end in zip(expected, accumulate(expected))]
    changes = [new / now - old / before for old, new in zip(expected, actual)]
    moved_within = min(before, now) * sum(map(abs, changes)) / 2
    if moved_within < abs(now - before):
        return None
    shift = sum(change * rank for change, rank in zip(changes, ranks))
    if abs(shift) >= _LEAST_RANK_SHIFT:
        return "higher" if shift > 0 else "lower"
    spread = sum(change * abs(rank - 0.5) for change, rank in zip(changes, ranks))
    if abs(spread) >= _LEAST_SPREAD_SHIFT:
        return "more spread out" if spread > 0 else "less spread out"
    return None
