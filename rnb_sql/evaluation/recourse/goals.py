"""What a row must reach to get a decision, given the threshold and the rules."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec import Struct

from rnb_sql.evaluation.scored import score_at
from rnb_sql.evaluation.typed_card import probability_at
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.rules import Rule

# The search counts points in whole steps, whose sums are the same in any order and any language.
STEPS_PER_POINT = 2**30


class Goal(Struct, frozen=True):
    """One way to get a decision: a score in a range, with one rule met and some others not."""

    low: int | None  # in steps. Both ends are included, and None is no end.
    high: int | None
    meets: int | None  # the place of a rule whose conditions must all hold
    escapes: tuple[int, ...]  # the places of rules whose conditions must not all hold


class _Zone(NamedTuple):
    """A range of scores in which neither the threshold nor a band begins or ends."""

    low: int | None
    high: int | None
    by_threshold: int  # the decision if no rule fires
    rules: list[tuple[int, Rule]]  # those whose bands it is in, with their places


def in_steps(points: float) -> int:
    """The nearest whole number of steps."""
    return math.floor(points * STEPS_PER_POINT + 0.5)


def goals_for(card: Scorecard, threshold: float, decision: int) -> list[Goal]:
    """A row gets the decision if, and only if, it reaches one of these."""
    zones = _zones(card, threshold)
    demands = dict.fromkeys(demand for zone in zones for demand in _demands(zone, decision))
    goals = []
    for meets, escapes in demands:
        # The range is made as wide as it can be, since one that is open at an end is quick to test.
        is_enough = [_is_enough(zone, decision, meets, escapes) for zone in zones]
        for is_wanted, run in groupby(zip(is_enough, zones), key=lambda pair: pair[0]):
            if is_wanted:
                spanned = [zone for _, zone in run]
                goals.append(Goal(spanned[0].low, spanned[-1].high, meets, escapes))
    return goals


def _zones(card: Scorecard, threshold: float) -> list[_Zone]:
    def by_threshold(steps: int) -> int:
        return int(probability_at(card.scale, steps / STEPS_PER_POINT) > threshold)

    def is_in_band(rule: Rule, steps: int) -> bool:
        return not rule.band or in_steps(rule.band[0]) <= steps <= in_steps(rule.band[1])

    # A score exactly on the cut-off is a zone of its own.
    cut = in_steps(score_at(card.scale, threshold))
    starts = {cut, cut + 1}
    for rule in card.overrides:
        if rule.band:
            starts |= {in_steps(rule.band[0]), in_steps(rule.band[1]) + 1}
    zones = []
    for low, next_low in pairwise([None, *sorted(starts), None]):
        inside = min(starts) - 1 if low is None else low
        rules = [each for each in enumerate(card.overrides) if is_in_band(each[1], inside)]
        is_above = (inside > cut) == (card.scale.factor > 0)
        decision = by_threshold(cut) if inside == cut else int(is_above)
        zones.append(_Zone(low, None if next_low is None else next_low - 1, decision, rules))
    return zones


def _demands(zone: _Zone, decision: int) -> Iterator[tuple[int | None, tuple[int, ...]]]:
    """The rule to meet, if any, and those to escape, for each thing that could decide."""
    escapes: tuple[int, ...] = ()
    for place, rule in zone.rules:
        if rule.to == decision:
            yield (place if rule.when else None), escapes
        else:
            escapes += (place,)
        if not rule.when:
            return  # it always fires here
    if zone.by_threshold == decision:
        yield None, escapes


def _is_enough(zone: _Zone, decision: int, meets: int | None, escapes: Sequence[int]) -> bool:
    """Whether every row in the zone that meets and escapes these rules gets the decision."""
    for place, rule in zone.rules:
        if place == meets or not rule.when:
            return rule.to == decision
        if rule.to != decision and place not in escapes:
            return False
    return zone.by_threshold == decision
