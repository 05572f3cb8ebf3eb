"""Choosing a model's cut-off and grades."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rnb_sql.api.opening import open_for_model
from rnb_sql.arguments import check_whole
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, outcome_words
from rnb_sql.fairness.population import has_values, population
from rnb_sql.fairness.repeating import history_at, keeps_its_gaps
from rnb_sql.options import option
from rnb_sql.policy.choosing import choose_policy
from rnb_sql.policy.cutoff import Goal as Goal
from rnb_sql.policy.grading import MAX_GRADES
from rnb_sql.policy.master_scale import read_master_scale
from rnb_sql.policy.results import Policy, rows_in_words
from rnb_sql.scorecard.card import Grade, Scorecard
from rnb_sql.scorecard.history import ChosenCutoff, Grading


def set_policy(
    card: Scorecard,
    data: Any,
    goal: Goal,
    grades: int | None,
    master_scale: Any,
    allow_mismatch: bool,
    outcome: Mapping[str, Any],
    options: DataOptions,
) -> tuple[Scorecard, Policy]:
    """The scorecard with its new policy, and the figures on `data` that it was chosen by."""
    card.require_binary("A cut-off or a grade")
    wanted = _wanted_grades(card, grades, master_scale)
    with open_for_model(card, data, id=outcome["id"], **options) as table:
        definition = OutcomeDefinition.of(card, table, **outcome)
        has_outcome = outcome["target"] or has_values(table, card.spec.target)
        rows, _ = population(table, definition.spec, definition if has_outcome else None)
        check_match(card, rows.table, allow_mismatch)
        read = (definition.spec, rows.outcome) if has_outcome else (card.spec, card.outcome)
        new, policy = choose_policy(
            card, rows, goal, wanted, outcome_words(*read), definition.remarks
        )
        if goal:
            _check_gaps(new, rows, bool(has_outcome))

    history = card.training.history
    source = f"{rows_in_words(policy)} of {table.name}"
    if chosen := policy.chosen:
        history = replace(
            history,
            remedies=history_at(card, chosen.threshold).remedies,
            cutoff=ChosenCutoff(str(goal), chosen.cut_score, chosen.approval_rate, source),
        )
    if wanted:
        history = replace(history, grading=Grading(source if grades else None))
    return new.with_history(history), policy


def _wanted_grades(
    card: Scorecard, grades: int | None, master_scale: Any
) -> int | tuple[Grade, ...] | None:
    if grades is not None and master_scale is not None:
        raise RnbError(f"Give {option('grades')} or {option('master_scale')}, not both.")
    if grades is not None:
        check_whole(option("grades"), grades, 2, MAX_GRADES)
        return int(grades)
    return None if master_scale is None else read_master_scale(master_scale, card.spec.favourable)


def _check_gaps(card: Scorecard, rows: Labelled, has_outcome: bool) -> None:
    """A search narrowed its gaps at one threshold, and another may open them again."""
    remedies = card.training.history.remedies
    if not remedies or not remedies.limits:
        return
    limits = " and ".join(map(str, remedies.limits))
    if not has_outcome and any(each.measure != "demographic_parity" for each in remedies.limits):
        raise RnbError(
            f"The model limits {limits}. Checking a new cut-off needs rows with outcomes."
        )
    if not keeps_its_gaps(card, rows):
        raise RnbError(
            f"At this cut-off, {limits} is over the limit that the model was mitigated to. Choose "
            f"another, or mitigate it again with {option('threshold', card.spec.threshold)}."
        )
