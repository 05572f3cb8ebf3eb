"""Evaluate a score that is already in the table, such as an incumbent's or a stored history."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack, get_args

from rnb_sql.arguments import check_choice, listed
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.outcome import Labelled
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.columns import (
    OUR_SCORES,
    VERSION_COLUMN,
    having_score,
    mixes_versions,
    read_score,
    score_value,
)
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Incumbent
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, OutcomeOptions
from rnb_sql.evaluation.results import Evaluation, Figures
from rnb_sql.evaluation.scored import (
    USUAL_THRESHOLD,
    Design,
    Direction,
    Reading,
    Scored,
    carried,
    projected,
    without_unique_id,
)
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.spec import make_spec
from rnb_sql.sql.dialect import Sql, fill

_OF_DECISIONS = (
    *("selection_rate", "accuracy", "precision", "recall", "f1", "tpr", "fpr"),
    *("tp", "fp", "fn", "tn", "fairness_penalty", "fair_accuracy"),
)


def evaluate_score(
    table: Table,
    score: str,
    by: str | Sequence[str] | None = None,
    threshold: float | None = None,
    direction: Direction | None = None,
    favourable: bool = False,
    incumbent: Incumbent | None = None,
    allow_mismatch: bool = False,
    **outcome: Unpack[OutcomeOptions],
) -> Evaluation:
    """The figures of the column `score`. Only a probability has a threshold by default."""
    incumbent = incumbent or Incumbent()
    if direction is not None:
        check_choice("direction", direction, get_args(Direction))
    if threshold is not None and not math.isfinite(threshold):
        raise RnbError(f"{option('threshold')} is a finite number, not {threshold!r}.")
    rows, remarks = _labelled(table, [score, *listed(incumbent.column)], outcome)
    terms = listed(by)
    is_history = mixes_versions(rows.table, score)
    if is_history and rows.table.actual(VERSION_COLUMN) not in map(rows.table.find, terms):
        terms.insert(0, VERSION_COLUMN)
    if is_history:
        remarks.append(
            "The scores come from several models, so each is measured apart. "
            "The figures of all the rows mix them."
        )
    if incumbent.card:
        check_match(incumbent.card, rows.table, allow_mismatch)

    grouping = Grouping.of(rows.table, terms)
    columns = [*carried(rows, grouping), (score_value(rows.table, score), "own_score")]
    beside, all_columns = incumbent.beside(rows.table, columns, inputs=())
    unread = Scored(projected(beside, all_columns), grouping, 0.0, Design.of(rows), scale=None)
    progress.info("Reading the scores")
    with unread.held() as held:
        reading, how_read = read_score(held, Sql("s.own_score"), score, direction, "direction")
        scored = _deciding(held, reading, threshold, [alias for _, alias in all_columns])
        evaluation = measure(scored, favourable, "other", [how_read, *remarks])
        if is_history and not reading.is_probability and direction is None:
            _require_one_direction(evaluation, score)
        if incumbent:
            against, more = incumbent.compared(scored, None, favourable, threshold)
            evaluation = replace(evaluation, against=against, remarks=(*evaluation.remarks, *more))
    evaluation = replace(evaluation, score=score, direction=reading.direction)
    if threshold is None and not reading.is_probability:
        return _without_decisions(evaluation)
    return evaluation


def _labelled(
    table: Table, scores: Sequence[str], outcome: OutcomeOptions
) -> tuple[Labelled, list[str]]:
    """The rows that have an outcome and every one of the scores, and remarks on them."""
    if not outcome.get("target"):
        raise RnbError(f"Name the outcome column with {option('target')}.")
    remarks = []
    if id := outcome.get("id"):
        table.actual(id)
    elif id := _stored_key(table):
        remarks.append(f"Rows that share their {id} are not taken as independent.")
    spec = make_spec(**{**outcome, "id": id})
    for score in scores:
        table, unscored = having_score(table, score, spec.frequency)
        remarks += unscored
    rows, _ = OutcomeDefinition(spec, None, False, ()).label(table)
    return without_unique_id(rows), remarks


def _stored_key(table: Table) -> str | None:
    """The key of scores that we stored, which comes first, or else a column named id."""
    key, *others = table.names
    following = {name.casefold() for name in others[: len(OUR_SCORES)]}
    if table.find(VERSION_COLUMN) and following == set(OUR_SCORES):
        return key
    return "id" if table.find("id") else None


def _deciding(
    held: Scored, reading: Reading, threshold: float | None, aliases: Sequence[str]
) -> Scored:
    """With the columns that `Scored` promises. The likelier side of the threshold is selected."""
    limit = USUAL_THRESHOLD if threshold is None else float(threshold)
    beyond = ">" if reading.direction == "rising" else "<"
    decision = fill(
        "CASE WHEN t.own_score {} {} THEN 1 ELSE 0 END", beyond, held.table.dialect.literal(limit)
    )
    columns = [(fill("t.{}", alias), alias) for alias in aliases]
    columns += [(Sql("t.own_score"), name) for name in OUR_SCORES]
    table = projected(held.table, [*columns, (decision, "decision")])
    return replace(held, table=table, threshold=limit, reading=reading)


def _without_decisions(evaluation: Evaluation) -> Evaluation:
    """With None for every figure that needs a threshold."""
    blank: dict[str, Any] = dict.fromkeys(_OF_DECISIONS)
    groups = tuple(replace(group, **blank) for group in evaluation.groups)
    subtotals = tuple(replace(group, **blank) for group in evaluation.subtotals)
    return replace(evaluation, threshold=None, groups=groups, subtotals=subtotals, **blank)


def _require_one_direction(evaluation: Evaluation, score: str) -> None:
    """Two models in one history may have scales that run opposite ways."""
    versions: Sequence[Figures] = (
        evaluation.subtotals if len(evaluation.by) == 2 else evaluation.groups
    )
    rises = any(each.auc_low is not None and each.auc_low > 0.5 for each in versions)
    falls = any(each.auc_high is not None and each.auc_high < 0.5 for each in versions)
    if rises and falls:
        raise RnbError(
            f"{score!r} rises with the outcome under some models, and falls under others. "
            f"Measure {option('score', 'probability')}, or one model with {option('where')}."
        )
