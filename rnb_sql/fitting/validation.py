"""Fit with a hold-out or with cross-validation."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rnb_sql.data.mismatch import check_match
from rnb_sql.data.outcome import Labelled, label
from rnb_sql.data.rejects import Rejects
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.outcome_definition import as_fitted, labels_remark, relabels
from rnb_sql.evaluation.outcomes.measure import measure_outcome
from rnb_sql.evaluation.outcomes.predicted import predict
from rnb_sql.evaluation.outcomes.results import AnyEvaluation, OutcomeEvaluation
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, pooled, score_rows, stacked
from rnb_sql.fitting.candidates import in_table_terms
from rnb_sql.fitting.fit import prepare, solve
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.reject_inference import with_inferred_outcomes
from rnb_sql.messages import notes
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec

_ONLY_ACCEPTED = (
    "Only accepted rows are measured, since the rejects have no outcome. The figures cannot show "
    "whether the inferred outcomes are right."
)


def fit_and_validate(
    table: Table,
    spec: Spec,
    plan: ValidationPlan,
    by: str | Sequence[str] | None = None,
    rejects: Rejects | None = None,
) -> tuple[Scorecard, AnyEvaluation]:
    """With folds, the model is fitted on all the rows.

    With a hold-out, it is the one that was measured. With `rejects`, the table has only the
    accepted rows.
    """
    spec = in_table_terms(spec, table)
    rows, skipped = label(table, spec, relabel=False)
    card, evaluation = _validated(
        rows, spec, skipped, plan, Grouping.of(rows.table, by), rows.id, rejects
    )
    if rejects:
        evaluation = replace(evaluation, remarks=(*evaluation.remarks, _ONLY_ACCEPTED))
    return card.with_steps(f"{plan}: {_in_brief(evaluation)}.", holdout=plan.holdout), evaluation


def _in_brief(evaluation: Evaluation | OutcomeEvaluation) -> str:
    """The figures that the model file keeps."""
    parts = [f"{evaluation.rows:,} rows"]
    if isinstance(evaluation, Evaluation):
        parts.append(f"Brier {evaluation.brier:.4f}")
        if evaluation.auc is not None:
            parts.append(f"AUC {evaluation.auc:.4f}")
    elif evaluation.deviance_explained is not None:
        parts.append(f"{evaluation.deviance_explained:.2%} of the deviance explained")
    return ", ".join(parts)


def _validated(
    rows: Labelled,
    spec: Spec,
    skipped: int,
    plan: ValidationPlan,
    grouping: Grouping,
    id: str | None,
    rejects: Rejects | None,
) -> tuple[Scorecard, AnyEvaluation]:
    """`id` is the one that was given, or a key that the fit found to repeat."""

    def prepared(training: Labelled, skipped: int = 0) -> Problem:
        # The fit finds such a key again, and so says on the card that it did.
        return prepare(
            as_fitted(replace(training, id=training.id and rows.id), spec), spec, skipped
        )

    def solved(problem: Problem, is_split: bool) -> Scorecard:
        card = solve(problem)
        if rejects is None:
            return card
        return with_inferred_outcomes(
            card, problem.rows, rejects.in_training(plan) if is_split else rejects
        )

    with plan.splits(replace(rows, id=id), id) as splits:
        problem = prepared(rows if plan.folds else splits[0].training, skipped)
        if id is None and problem.rows.id:
            return _validated(rows, spec, skipped, plan, grouping, problem.rows.id, rejects)
        card = solved(problem, is_split=not plan.folds)
        if plan.test_where:  # unlike a random draw, these rows may be of another kind
            check_match(card, splits[0].test.table, allow_mismatch=True)
        with without_notes():
            cards = [card]
            if plan.folds:
                cards = [solved(prepared(split.training), is_split=True) for split in splits]
        tests = [(split_card, split.test) for split_card, split in zip(cards, splits)]
        return card, _measured(tests, grouping, plan, spec)


def _measured(
    tests: Sequence[tuple[Scorecard, Labelled]],
    grouping: Grouping,
    plan: ValidationPlan,
    spec: Spec,
) -> AnyEvaluation:
    """The figures of the pooled rows, each scored by the card that did not see it."""
    remarks = plan_remarks(plan, spec)
    if spec.outcome == "binary":
        threshold = spec.threshold or USUAL_THRESHOLD
        scored = pooled([score_rows(card, rows, grouping, threshold) for card, rows in tests])
        return measure(scored, spec.favourable, plan.basis, remarks)
    parts = [predict(card, rows, grouping) for card, rows in tests]
    with replace(parts[0], table=stacked([part.table for part in parts])).held() as held:
        return measure_outcome(held, plan.basis, remarks)


def plan_remarks(plan: ValidationPlan, spec: Spec) -> list[str]:
    """What a reader must know about figures on the rows that this plan holds out."""
    remarks = [f"{plan}."]
    if relabels(spec):
        remarks.append(labels_remark(relabelled=False))
    if spec.base_rate is not None:
        remarks.append(f"The rows are weighted to the base rate of {spec.base_rate:.2%}.")
    return remarks


@contextmanager
def without_notes() -> Iterator[None]:
    """For fits that would repeat what the first one said."""

    def drop(_record: logging.LogRecord) -> bool:
        return False

    notes.addFilter(drop)
    try:
        yield
    finally:
        notes.removeFilter(drop)
