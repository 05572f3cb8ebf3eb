"""What points come to for a count, an amount or a time to event, in those fields' own terms."""

import math
from typing import NamedTuple

from rnb_sql.scorecard.card import Feature, Scorecard

_LARGEST_EXPONENT = 700.0


class Baseline(NamedTuple):
    """One period of a time to event."""

    period: str
    points: float  # that the period adds to the score, to give the log odds of its hazard
    hazard: float  # of a row whose features give no points


def has_multipliers(card: Scorecard) -> bool:
    """Whether points multiply the prediction, as they do under a log link."""
    return card.outcome.distribution not in (None, "normal")


def multiplier(card: Scorecard, points: float) -> float | None:
    """What the points multiply the prediction by, which insurers call a relativity."""
    return _exp(points / card.scale.factor) if has_multipliers(card) else None


def base_prediction(card: Scorecard) -> float:
    """The count or amount, for one unit of any exposure, of a row whose features give no points."""
    return _exp(card.intercept) if has_multipliers(card) else card.initial_score


def information_value(card: Scorecard, feature: Feature) -> float | None:
    """It compares shares of the outcome, which an amount that can be negative does not have."""
    return None if card.outcome.distribution == "normal" else feature.information_value


def baselines(card: Scorecard) -> list[Baseline]:
    """Those of a time to event. Any other model has none."""
    return [
        Baseline(period, card.scale.points(effect), 1 / (1 + _exp(-card.intercept - effect)))
        for period, effect in zip(card.outcome.period_names, card.period_effects)
    ]


def _exp(value: float) -> float:
    return math.exp(min(value, _LARGEST_EXPONENT))
