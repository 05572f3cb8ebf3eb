"""What each column of a model's views means, for the comments in a catalog and for dbt."""

from collections.abc import Sequence

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.segments import SegmentedCard, feature_names
from rnb_sql.scoring.columns import ScoreColumns
from rnb_sql.scoring.evidence import (
    EVIDENCE_COLUMNS,
    PERIOD_FEATURE,
    card_name_column,
    evidence_id,
    outcome_figures,
    words_column,
)
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.scoring.reasons import REASON_COLUMNS, REASONS
from rnb_sql.sql.dialect import Dialect

_KEY = "The row's key."
_CARD_NAMES = {
    "segment": "The segment whose card this is from, or (pooled).",
    "class": "The class whose card this is from.",
}
_CARD_COLUMNS = {
    "feature": "The feature.",
    "level": "The range, category or special value.",
    "positives": "Training rows in the level that had the outcome, weighted.",
    "negatives": "Training rows in the level that did not, weighted.",
    "p_given_positive": "The probability of the level, given the outcome.",
    "p_given_negative": "The probability of the level, given no outcome.",
    "log_relative_risk": "ln(p_given_positive / p_given_negative).",
    "weight": "What the log relative risk is multiplied by.",
    "points": "What the level adds to the score.",
    "level_order": "The level's place in its feature, from 1, to sort by.",
}
_OF_AMOUNTS = {
    "positives": "Training rows in the level whose outcome was above 0, weighted.",
    "negatives": "The other training rows in the level, weighted.",
    "p_given_positive": "The level's share of the outcome in training.",
    "p_given_negative": "The level's share of the exposure in training.",
    "log_relative_risk": "The level's evidence: how its mean compares with that of all rows.",
    "total": "The sum of the outcomes of the level's training rows.",
    "exposure": "The sum of their exposures, each of which is 1 if the model has none.",
    "multiplier": "What the level multiplies the prediction by.",
}
# Where a kind of outcome adds to the `_CARD_COLUMNS`, or gives one another meaning
_OF_KIND = {
    "classes": {
        "positives": "Training rows in the level that were of the class, weighted.",
        "negatives": "Training rows in the level that were of another class, weighted.",
        "p_given_positive": "The level's share of the training rows of the class.",
        "p_given_negative": "The level's share of all training rows.",
        "points": "What the level adds to the score of the class.",
    },
    "count": _OF_AMOUNTS,
    "amount": _OF_AMOUNTS,
    "time": {
        "feature": f"The feature, or {PERIOD_FEATURE} for the baseline of a period.",
        "total": "The events among the level's training rows.",
        "exposure": "The periods in which those rows were at risk.",
        "baseline_hazard": "Of a period: its hazard for a row whose features give no points.",
    },
}


def of_card(card: Scorecard) -> dict[str, str]:
    """The columns of the card view."""
    meanings = _CARD_COLUMNS | _CARD_NAMES | _OF_KIND.get(card.outcome.kind, {})
    names = [*_CARD_COLUMNS, *outcome_figures(card), *card_name_column(card)]
    words = dict.fromkeys(words_column(card), "In a row for a score of words, those that have it.")
    return {name: meanings[name] for name in names} | words


def of_evidence(card: Scorecard, dialect: Dialect, key: str) -> dict[str, str]:
    """The columns of the evidence view."""
    meanings = _CARD_COLUMNS | _CARD_NAMES
    names = [*EVIDENCE_COLUMNS, *card_name_column(card)]
    return {evidence_id(card, dialect, key): _KEY} | {name: meanings[name] for name in names}


def of_scores(
    card: Scorecard, dialect: Dialect, key: str | None, keep: Sequence[str], interval: bool
) -> dict[str, str]:
    """The columns of the scores view, in order."""
    names = ScoreColumns.of(card, dialect, key, keep, interval)
    reason = "What spoke for the predicted class" if card.outcome.classes else "What hurt the row"
    meanings = {
        **dict.fromkeys(names.key.values(), _KEY),
        **_of_predictions(card, names.predictions),
        **{
            name: f"The {end} end of the 95% interval for the {names.predictions.headline}."
            for name, end in zip(names.interval, ("low", "high"))
        },
        "score": _of_score(card),
        "evidence_for": "The sum of the positive points.",
        "evidence_against": "The sum of the negative points.",
        **{
            name: f"The points from {feature}."
            for name, feature in zip(names.points, feature_names(card))
        },
        **{
            name: f"{reason}, ranked {rank} of {REASONS}, or NULL."
            for rank, name in enumerate(REASON_COLUMNS, 1)
        },
        "unseen": "How many of the row's values training never saw. They give no evidence.",
        "model_version": "The hash of the model.",
        "decision": "1 if the row is selected, and 0 if not.",
        "grade": "The rating grade that the probability falls in.",
        "rule": "The rule that set the decision, or NULL.",
    }
    if isinstance(card, SegmentedCard):
        meanings["segment"] = _CARD_NAMES["segment"]
    return {name: meanings.get(name, "Kept from the source.") for name in names.in_order}


def _of_predictions(card: Scorecard, predictions: Predictions) -> dict[str, str]:
    spec, outcome = card.spec, card.outcome
    if outcome.kind == "binary":
        texts = [f"The probability of the outcome {spec.target}."]
    elif outcome.kind == "classes":
        texts = [f"The likeliest class of {spec.target}."]
        texts += [f"The probability that {spec.target} is {name}." for name in outcome.classes]
    elif outcome.kind == "time":
        texts = [
            f"The probability of the event {spec.target} by the end of {spec.time} {period}."
            for period in outcome.period_names
        ]
    elif spec.exposure:
        texts = [
            f"The expected {spec.target}, or NULL if {spec.exposure} is missing or negative.",
            f"The expected {spec.target} for one unit of {spec.exposure}.",
        ]
    else:
        texts = [f"The expected {spec.target}."]
    return dict(zip(predictions.columns, texts, strict=True))


def _of_score(card: Scorecard) -> str:
    if isinstance(card, SegmentedCard | ClassesCard):
        initial = " or ".join(
            f"{each.initial_score:.6g} for {name}" for name, each in card.cards.items()
        )
    else:
        initial = f"{card.initial_score:.6g}"
    ending = f"Higher is {'worse' if card.harm_sign > 0 else 'better'}."
    if card.outcome.classes:
        ending = "Both are those of the predicted class."
    return f"The initial score of {initial}, plus all points. {ending}"
