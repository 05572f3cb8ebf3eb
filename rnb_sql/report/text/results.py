"""One row's result in words, which the terminal, a notebook and the calculator share."""

import math
from typing import NamedTuple

from rnb_sql.evaluation.decision_names import decision_names
from rnb_sql.evaluation.explain import Explanation
from rnb_sql.evaluation.recourse.ways import Change, Way
from rnb_sql.report.figures import probability_text
from rnb_sql.report.text.model import outcome_text
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.intervals import KINDS_WITH_INTERVALS
from rnb_sql.scorecard.points_text import amount_text
from rnb_sql.scorecard.values import level_text

_CLOSE = 0.001  # a probability this near the threshold could look equal to it when rounded
SPANS_THRESHOLD = (
    "It spans the threshold, so other training rows could have put this one on the other side."
)


class EvidenceWords(NamedTuple):
    """How to speak of points and reasons, which depends on the kind of outcome."""

    subject: str  # what the evidence is for and against
    axis: str  # the name of the score in a chart
    worse: str  # what points do that have the card's `harm_sign`
    better: str
    reasons: str  # their heading
    reason: str  # a reason is a feature on which this holds, and then comes the baseline
    material: str = "move the odds 2%"


def evidence_words(card: Scorecard) -> EvidenceWords:
    """Only for an event is it known who is worse off."""
    if card.outcome.kind == "classes":
        return EvidenceWords(
            outcome_text(card) if card.outcome.positive else "the likeliest class",
            "Score of the likeliest class",
            "For this class",
            "Against it",
            "Main reasons for this class",
            "the row gives this class more points than",
        )
    if card.outcome.distribution:
        raises, lowers = "Raises the prediction", "Lowers the prediction"
        is_rising = card.harm_sign > 0
        return EvidenceWords(
            f"a higher prediction of {card.spec.target}",
            "Score (100 times the log of the mean)" if multiplies(card) else card.spec.target,
            *((raises, lowers) if is_rising else (lowers, raises)),
            f"Main reasons for a {'higher' if is_rising else 'lower'} prediction",
            f"the row gets {'more' if is_rising else 'fewer'} points than",
            "move the prediction 2%" if multiplies(card) else "matter",
        )
    subject = outcome_text(card)
    return EvidenceWords(
        subject if card.scale.factor > 0 else f"a high score, which makes {subject} unlikely",
        f"Score (higher is {'worse' if card.harm_sign > 0 else 'better'} for the person scored)",
        "Worse for the person",
        "Better for the person",
        "Main reasons against the person",
        "the person does worse than",
    )


def multiplies(card: Scorecard) -> bool:
    """Whether points stand for multipliers of a mean."""
    return card.outcome.distribution not in (None, "normal")


def multiplier_text(card: Scorecard, points: float) -> str:
    """As in x1.25."""
    multiplier = math.exp(points / card.scale.factor)
    return f"x{multiplier:#.2g}" if multiplier < 0.1 else f"x{multiplier:.2f}"


def period_labels(card: Scorecard) -> list[str]:
    """As in "year 2", after the time column."""
    return [f"{card.spec.time} {name}" for name in card.outcome.period_names]


def prediction_text(card: Scorecard, result: Explanation) -> str:
    """What the model predicts of the row, as a sentence without its full stop."""
    target = card.spec.target
    if result.probability is not None:
        shown = probability_text(result.probability)
        if result.predicted is not None:
            return f"The likeliest {target} is {result.predicted}, with a probability of {shown}"
        when = f" by {period_labels(card)[-1]}" if card.outcome.periods else ""
        return f"The probability that {outcome_text(card)}{when} is {shown}"
    if result.prediction is None:
        return f"There is no prediction, since {card.spec.exposure} is missing or negative"
    return f"The prediction of {target} is {amount_text(result.prediction)}"


def verdict_text(card: Scorecard, result: Explanation) -> str:
    """The decision and what led to it, or else the prediction."""
    probability, threshold = result.probability, result.threshold
    if probability is None or threshold is None:
        return f"{prediction_text(card, result)}."
    cause = f", by the rule {result.rule}, which overrides the threshold" if result.rule else ""
    shown, limit = _compared_texts(probability, threshold)
    side = "above" if probability > threshold else "not above"
    return (
        f"Decision: {result.decision_name}{cause}. The probability that {outcome_text(card)} is "
        f"{shown}, which is {side} the threshold of {limit}."
    )


def interval_lines(card: Scorecard, result: Explanation) -> list[str]:
    """How sure the result is, or why that is not known. Nothing for a kind without intervals."""
    if result.probability_low is not None and result.probability_high is not None:
        low, high = map(probability_text, (result.probability_low, result.probability_high))
    elif result.prediction_low is not None and result.prediction_high is not None:
        low, high = map(amount_text, (result.prediction_low, result.prediction_high))
    elif result.interval_note and card.outcome.kind in KINDS_WITH_INTERVALS:
        return [result.interval_note]
    else:
        return []
    subject = "probability" if card.outcome.kind == "binary" else "mean of rows like this one"
    text = f"The 95% interval for the {subject} is {low} to {high}."
    return [f"{text} {SPANS_THRESHOLD}" if result.spans_threshold else text]


def recourse_lines(card: Scorecard, result: Explanation) -> list[str]:
    """The ways to change the decision, or why there is none. Nothing if it was not asked for."""
    lines = []
    if result.recourse and result.threshold is not None:
        other = decision_names(card.spec)[not result.decision]
        lines.append(f'Any one of these would change the decision to "{other}":')
        for number, way in enumerate(result.recourse, 1):
            lines.append(f"{number}. {_way_text(way, result.threshold)}")
    return [*lines, result.recourse_note] if result.recourse_note else lines


def _way_text(way: Way, threshold: float) -> str:
    cause = f", and the rule {way.rule} would decide" if way.rule else ""
    shown, _ = _compared_texts(way.probability, threshold)
    changes = ", and ".join(map(_change_text, way.changes))
    return f"Change {changes}. The probability would be {shown}{cause}."


def _change_text(change: Change) -> str:
    present = level_text(change.present) or "(missing)"
    return f"{change.column} from {present} to {level_text(change.value)}"


def _compared_texts(probability: float, threshold: float) -> tuple[str, str]:
    """A probability and the threshold, with enough digits to tell them apart."""
    if abs(probability - threshold) >= _CLOSE:
        return probability_text(probability), f"{100 * threshold:.4g}%"
    for digits in range(4, 11):
        shown, limit = (f"{100 * share:.{digits}g}%" for share in (probability, threshold))
        if shown != limit:
            break
    return shown, limit
