"""Give a model a cut-off and grades, from the rows that it will decide on."""

from collections.abc import Sequence

from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.evaluation.backtest import outcome_cells
from rnb_sql.evaluation.cells import Cells
from rnb_sql.evaluation.cuts import Curve, Cut, cut_curve
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcome_definition import basis_of
from rnb_sql.evaluation.scored import (
    USUAL_THRESHOLD,
    Scored,
    deciding_at,
    score_rows,
    without_unique_id,
)
from rnb_sql.messages import progress
from rnb_sql.policy import grading
from rnb_sql.policy.cutoff import Goal, trade_off
from rnb_sql.policy.results import GradeLine, Policy
from rnb_sql.policy.score_ranges import grade_ranges
from rnb_sql.scorecard.card import Grade, Scorecard
from rnb_sql.sql.dialect import Sql


def choose_policy(
    card: Scorecard,
    rows: Labelled,
    goal: Goal,
    grades: int | tuple[Grade, ...] | None,
    outcome: str,
    remarks: Sequence[str] = (),
) -> tuple[Scorecard, Policy]:
    """The model with its new policy, and the figures behind it.

    `grades` is the most automatic grades to make, or a master scale. The rows' `y` may be NULL,
    and `outcome` says in words what it is.
    """
    remarks = list(remarks)
    progress.info("Scoring")
    # The threshold is any: it only makes the scores say where an override rule fires.
    with score_rows(card, without_unique_id(rows), Grouping(), USUAL_THRESHOLD).held() as scored:
        progress.info("Choosing")
        favourable, bad_chance = card.spec.favourable, _bad_chance(card)
        with cut_curve(
            scored, card.harm_sign, int(favourable), bool(card.overrides), bad_chance
        ) as curve:
            lines = trade_off(card, curve, goal)
            if isinstance(grades, int):
                cuts = _cuts_without_rules(card, scored, curve)
                new_grades = grading.automatic_grades(card, cuts, grades, _design_effect(scored))
            else:
                new_grades = grades or ()
        new = replace(card, grades=new_grades or card.grades)
        cells = outcome_cells(scored, new.grades)

    chosen = next((line for line in lines if line.is_chosen), None)
    if chosen:
        new = deciding_at(new, chosen.threshold)
    if isinstance(grades, int) and len(new.grades) < grades:
        remarks.append(f"These rows can tell only {len(new.grades)} grades apart, not {grades}.")
    if card.overrides:
        remarks.append("The approvals count the model's override rules, which still hold.")
    row_count = round(cells.sum("rows"))
    _, on_training_rows = basis_of(card, rows.table, row_count, cells.mean("score"))
    return new, Policy(
        outcome=outcome,
        favourable=favourable,
        higher_is_better=card.harm_sign < 0,
        rows=row_count,
        weighted=scored.design.weighted,
        goal=str(goal) if goal else None,
        chosen=chosen,
        trade_off=lines,
        grades=_grade_lines(new, cells),
        remarks=(*on_training_rows, *remarks, *_unknown_outcomes(cells)),
    )


def _bad_chance(card: Scorecard) -> Sql:
    """A row without an outcome, such as one that was declined, counts as the model expects."""
    outcome = "COALESCE(s.y, s.probability)"
    return Sql(f"(1 - {outcome})" if card.spec.favourable else outcome)


def _unknown_outcomes(cells: Cells) -> list[str]:
    unknown = round(cells.sum("rows") - cells.labelled.sum("rows"))
    if not cells.labelled.cells:
        return ["The rows have no outcome, so the bad rates are those that the model expects."]
    if unknown:
        return [f"{unknown:,} rows have no outcome, and are as bad as the model expects."]
    return []


def _cuts_without_rules(card: Scorecard, scored: Scored, curve: Curve) -> list[Cut]:
    """Where a grade may end. A grade goes by the score alone, whatever an override decides."""
    if not card.overrides:
        return curve.spaced(grading.STEPS)
    with cut_curve(scored, card.harm_sign, 0, bad_chance=_bad_chance(card)) as by_score:
        return by_score.spaced(grading.STEPS)


def _design_effect(scored: Scored) -> float:
    """On the outcome rate, of rows that share an id."""
    if not scored.design.has_ids:
        return 1.0
    cells = outcome_cells(scored, ())
    return cells.effective_rows / cells.observations


def _grade_lines(card: Scorecard, cells: Cells) -> tuple[GradeLine, ...]:
    lines = []
    for place, (grade, scores) in enumerate(zip(card.grades, grade_ranges(card))):
        grade_cells = cells.having(code=place)
        share, rate = grade_cells.weight / cells.weight, grade_cells.labelled.share(y=1)
        lines.append(
            GradeLine(grade.name, *scores, grade.max_probability, share, grade.expected_rate, rate)
        )
    return tuple(reversed(lines) if card.spec.favourable else lines)
