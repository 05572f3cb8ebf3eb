"""One row's balance of evidence, for a terminal."""

import math
from itertools import zip_longest

from rnb_sql.evaluation.explain import Explanation
from rnb_sql.report.figures import Grid
from rnb_sql.report.text.model import baseline_text
from rnb_sql.report.text.results import (
    evidence_words,
    interval_lines,
    multiplier_text,
    multiplies,
    period_labels,
    recourse_lines,
    verdict_text,
)
from rnb_sql.report.text.tables import printable, text_table
from rnb_sql.report.text.words import counted_text
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import amount_text, points_text

_LONGEST_LABEL = 120  # enough for both sides of a pair


def balance_text(card: Scorecard, balance: Explanation) -> str:
    """One row's evidence for and against the outcome, its score, its reasons and its decision."""
    of_row = f" of row {balance.id}" if balance.id else ""
    parts = [
        printable(f"Balance of evidence{of_row}, for and against {evidence_words(card).subject}"),
        _evidence_table(card, balance),
        *(text_table(*grid) for grid in result_grids(card, balance)),
    ]
    parts += [counted_text(column, scores) for column, scores in balance.words.items()]
    if neutral := [line.label for line in balance.evidence if not line.points]:
        parts.append(printable(f"No evidence: {'; '.join(neutral)}"))
    if balance.reasons:
        parts.append(printable(reasons_text(card, balance)))
    verdict = [verdict_text(card, balance), *interval_lines(card, balance)]
    parts.append("\n".join(map(printable, verdict)))
    if lines := recourse_lines(card, balance):
        parts.append("\n".join(map(printable, lines)))
    return "\n\n".join(parts)


def reasons_text(card: Scorecard, balance: Explanation) -> str:
    """The row's reasons, and whom they compare it with."""
    is_event = card.outcome.kind in ("binary", "time")
    where = "the row does worse than" if is_event else evidence_words(card).reason
    return f"Reasons, where {where} {baseline_text(card)}: {'; '.join(balance.reasons)}"


def result_grids(card: Scorecard, balance: Explanation) -> list[Grid]:
    """From the initial score to the result, and then what the kind of outcome adds."""
    rows = [
        ("Initial score", points_text(card, balance.initial_score, "")),
        ("Evidence for", points_text(card, balance.evidence_for)),
        ("Evidence against", points_text(card, balance.evidence_against)),
        ("Final score", points_text(card, balance.score, "")),
    ]
    if balance.segment is not None:
        rows.insert(0, ("Segment", balance.segment))
    if card.outcome.kind == "binary" and balance.probability is not None:
        rows.append(("Probability", _share_text(balance.probability)))
    if balance.grade is not None:
        rows.append(("Grade", balance.grade))
    grids = [Grid(("Balance", ""), rows)]
    if balance.probabilities:
        labels = period_labels(card) or list(balance.probabilities)
        shares = map(_share_text, balance.probabilities.values())
        heading = "By the end of" if card.outcome.periods else "Class"
        grids.append(Grid((heading, "Probability"), list(zip(labels, shares))))
    if multiplies(card) or card.spec.exposure:
        grids.append(Grid(("Prediction", ""), _prediction_rows(card, balance)))
    return grids


def _prediction_rows(card: Scorecard, balance: Explanation) -> list[tuple[str, str]]:
    """The base, times the multipliers, times the exposure."""
    rows, prediction, rate = [], balance.prediction, balance.rate
    if multiplies(card):
        base = math.exp(card.scale.log_odds(balance.initial_score))
        rows.append(("Base rate" if card.spec.exposure else "Base", amount_text(base)))
        rows.append(("Multipliers", multiplier_text(card, balance.score - balance.initial_score)))
    if rate is not None:
        rows.append((f"Rate for one unit of {card.spec.exposure}", amount_text(rate)))
        if prediction is not None and rate:
            rows.append((f"Exposure, in {card.spec.exposure}", amount_text(prediction / rate)))
    shown = "-" if prediction is None else amount_text(prediction)
    return [*rows, (f"Predicted {card.spec.target}", shown)]


def _evidence_table(card: Scorecard, balance: Explanation) -> str:
    """The levels that raise the score on the left, and those that lower it on the right."""
    figures = ("Points", "Multiplier") if multiplies(card) else ("Points",)
    blank = ("",) * (len(figures) + 1)

    def cells(label: str, points: float) -> tuple[str, ...]:
        multiplier = [multiplier_text(card, points)] if multiplies(card) else []
        return label, points_text(card, points), *multiplier

    raising = [cells(line.label, line.points) for line in balance.evidence if line.points > 0]
    lowering = [cells(line.label, line.points) for line in balance.evidence if line.points < 0]
    sides = [
        *zip_longest(raising, lowering, fillvalue=blank),
        (blank, blank),
        (
            cells("Total for", balance.evidence_for),
            cells("Total against", balance.evidence_against),
        ),
    ]
    header = ("Evidence for", *figures, " ", "Evidence against", *figures)
    rows = [(*left, "", *right) for left, right in sides]
    return text_table(header, rows, (0, len(blank) + 1), _LONGEST_LABEL)


def _share_text(probability: float) -> str:
    return format(probability, ".3f" if 0.01 < probability < 0.99 else ".3g")
