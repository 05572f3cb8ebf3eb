"""Reason codes: where a row is furthest from the baseline, on the side that hurts.

This file says which reasons a card can give, and ranking.py writes the SQL that orders them.
"""

import math
from dataclasses import dataclass

from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.segments import cards_of, feature_names

REASONS = 4
REASON_COLUMNS = [f"reason_{rank}" for rank in range(1, REASONS + 1)]
MATERIAL_GAP = 0.02  # in log odds: what moves the odds by less than 2% is no reason
STEPS_PER_POINT = 2**20  # gaps are rounded down to steps, so that they tie alike everywhere


@dataclass(frozen=True)
class Reason:
    """One text, and the features that give it. Its gap is their points less their baseline."""

    text: str
    features: list[int]  # places in the card
    baseline: float
    largest_gap: float  # that any row can have


def possible_reasons(card: Scorecard) -> list[Reason]:
    """Each distinct reason that some row could be given, in the order of the card."""
    places_by_words: dict[tuple[str, ...], list[int]] = {}
    for place, feature in enumerate(card.features):
        places_by_words.setdefault(_words(_text(feature)), []).append(place)
    reasons = []
    for places in places_by_words.values():
        features = [card.features[place] for place in places]
        baseline = sum(feature.baseline for feature in features)
        worst = sum(
            max(card.harm_sign * points for points in feature.bin_points()) for feature in features
        )
        largest_gap = worst - card.harm_sign * baseline
        if largest_gap * steps_per_point(card) >= material_steps(card):
            reasons.append(Reason(_text(features[0]), places, baseline, largest_gap))
    return reasons


def reasons_by_card(card: Scorecard) -> list[list[Reason | None]]:
    """For each reason that any of a model's cards can give, what it is on each card."""
    by_words = [
        {_words(reason.text): reason for reason in possible_reasons(subcard)}
        for subcard in cards_of(card)
    ]
    features = {feature.name: feature for subcard in cards_of(card) for feature in subcard.features}
    in_order = dict.fromkeys(_words(_text(features[name])) for name in feature_names(card))
    reasons = ([of_card.get(words) for of_card in by_words] for words in in_order)
    return [by_card for by_card in reasons if any(by_card)]


def material_steps(card: Scorecard) -> int:
    """The smallest gap that is a reason, in steps of the card's own points."""
    return math.ceil(MATERIAL_GAP * abs(card.scale.factor) * steps_per_point(card))


def steps_per_point(card: Scorecard) -> float:
    """Where points are in an amount's own unit, which has any size, the steps follow its scale."""
    if card.outcome.distribution != "normal":
        return STEPS_PER_POINT
    return math.ldexp(STEPS_PER_POINT, round(math.log2(100 / card.scale.factor)))


def _words(text: str) -> tuple[str, ...]:
    """Texts that differ only in letter case or spaces are one reason."""
    return tuple(text.casefold().split())


def _text(feature: Feature) -> str:
    """A pair of columns that share a reason has that reason, and not 'Income x Income'."""
    half = feature.reason[: (len(feature.reason) - len(" x ")) // 2]
    is_repeated = len(feature.binnings) > 1 and feature.reason == f"{half} x {half}"
    return half if is_repeated else feature.reason
