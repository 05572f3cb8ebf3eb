"""The scores that a threshold or a grade stands for, which is how a lender writes its policy."""

from typing import NamedTuple

from rnb_sql.evaluation.scored import score_at
from rnb_sql.evaluation.typed_card import probability_at
from rnb_sql.scorecard.card import Scale, Scorecard


class ScoreRange(NamedTuple):
    """An open end is None. On a card of whole points, both ends are in the range."""

    low: float | None
    high: float | None


def score_range(scale: Scale, over: float, up_to: float) -> ScoreRange:
    """The scores whose probability is above `over`, and at most `up_to`."""
    likelier = 1 if scale.factor > 0 else -1  # the step that raises the probability
    least_likely = most_likely = None
    if over > 0:
        least_likely = _last_score(scale, over) + (likelier if scale.whole_points else 0)
    if up_to < 1:
        most_likely = _last_score(scale, up_to)
    if likelier > 0:
        return ScoreRange(least_likely, most_likely)
    return ScoreRange(most_likely, least_likely)


def grade_ranges(card: Scorecard) -> list[ScoreRange]:
    """The scores of each of the card's grades, in the card's order."""
    bounds = [grade.max_probability for grade in card.grades]
    return [score_range(card.scale, over, up_to) for over, up_to in zip([0.0, *bounds], bounds)]


def _last_score(scale: Scale, probability: float) -> float:
    """The score with the highest probability that does not pass this one."""
    exact = score_at(scale, probability)
    if not scale.whole_points:
        return exact
    nearest = float(round(exact))
    if probability_at(scale, nearest) <= probability:
        return nearest
    return nearest - 1 if scale.factor > 0 else nearest + 1
