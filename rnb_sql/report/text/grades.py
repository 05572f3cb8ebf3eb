"""A model's rating grades, and ranges of scores in words."""

from rnb_sql.policy.score_ranges import grade_ranges, score_range
from rnb_sql.scorecard.card import Scorecard

GRADES_HEADER = ("Grade", "Scores", "Probabilities over", "up to", "Expected rate")


def grade_rows(card: Scorecard) -> list[tuple[str, ...]]:
    """A row of text for each grade, the best for the person first."""
    rows, over = [], 0.0
    for grade, scores in zip(card.grades, grade_ranges(card)):
        rates = (f"{rate:.3%}" for rate in (over, grade.max_probability, grade.expected_rate))
        rows.append((grade.name, scores_text(*scores), *rates))
        over = grade.max_probability
    return rows[::-1] if card.spec.favourable else rows


def selected_scores_text(card: Scorecard, threshold: float) -> str:
    """The scores above the threshold, to follow the words "a score"."""
    low, high = score_range(card.scale, threshold, 1.0)
    if card.scale.whole_points:
        return f"of {scores_text(low, high)}"
    return f"below {high:z.1f}" if low is None else f"above {low:z.1f}"


def scores_text(low: float | None, high: float | None) -> str:
    """Such as "719 to 764" or "451.5 or less". An open end is None."""
    if low is None:
        return "any" if high is None else f"{_score_text(high)} or less"
    if high is None:
        return f"{_score_text(low)} or more"
    if low > high:  # a narrow grade can lie between two whole scores
        return "none"
    if low == high:
        return _score_text(low)
    return f"{_score_text(low)} to {_score_text(high)}"


def _score_text(score: float) -> str:
    return f"{score:z.0f}" if score.is_integer() else f"{score:z.1f}"
