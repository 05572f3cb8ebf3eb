"""Which models give a 95% interval, and what it is made of."""

from msgspec.structs import replace

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.card import Feature, Scorecard, Uncertainty, bin_count
from rnb_sql.scorecard.history import Remedies
from rnb_sql.scorecard.segments import cards_of

KINDS_WITH_INTERVALS = ("binary", "count", "amount")
STANDARD_ERRORS = 1.96  # on each side, for 95%


def why_no_interval(card: Scorecard) -> str | None:
    """A sentence on why the model gives no interval, or None if it gives one."""
    history = card.training.history
    if card.outcome.kind not in KINDS_WITH_INTERVALS:
        kind = "classes" if card.outcome.classes else "a time to event"
        return f"Intervals are for a yes or no outcome, a count or an amount, and not for {kind}."
    if card.vocabularies():
        return (
            "A model with words has no intervals, since the error in each word's score is not "
            "measured."
        )
    if history.imported:
        return "An imported or edited card has no intervals. It needs a refit: run `rnb refit`."
    if history.inference:
        return (
            "A model with inferred rejects has no intervals, since no rows can say how wrong the "
            "inferred outcomes are."
        )
    # Override rules change decisions, and no probability.
    if history.remedies and replace(history.remedies, overridden_by=()) != Remedies():
        return (
            "A mitigated model has no intervals, since it departs from the outcomes on purpose. "
            "The model from before the mitigation has them."
        )
    if history.base_rate or history.refits != history.refits_of_points:
        return (
            "A model whose intercept was moved has no intervals, since its points were measured "
            "on other rows. It needs a refit of the points, on rows with outcomes."
        )
    if not all(map(_has_variances, cards_of(card))):
        return "This model was saved without intervals. It needs a refit: run `rnb refit`."
    return None


def require_interval(card: Scorecard) -> None:
    """Refuse a model that gives no interval."""
    if reason := why_no_interval(card):
        raise RnbError(reason)


def _has_variances(card: Scorecard) -> bool:
    return card.training.uncertainty is not None and all(
        len(feature.variances) == bin_count(feature.binnings) for feature in card.features
    )


def uncertainty_of(card: Scorecard) -> Uncertainty:
    """That of one card of a model that gives intervals."""
    assert card.training.uncertainty is not None
    return card.training.uncertainty


def bin_variances(card: Scorecard, feature: Feature) -> list[float]:
    """What each bin adds to a row's variance, in the linear predictor's units squared.

    A level that a refit gave borrowed points is as unsure as an unseen value, about those points.
    """
    unseen = feature.variances[-1]
    borrowed = feature.by_bin(
        lambda level: unseen + (level.points / card.scale.factor) ** 2 if level.is_borrowed else 0,
        0.0,
    )
    return list(map(max, feature.variances, borrowed))


def centre_line(card: Scorecard) -> tuple[float, float]:
    """The intercept and the slope that turn a row's linear predictor into its interval's centre."""
    uncertainty = uncertainty_of(card)
    return uncertainty.shift + (1 - uncertainty.slope) * card.intercept, uncertainty.slope
