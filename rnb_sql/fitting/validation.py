"""Fit with a hold-out or with cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

from rnb_sql.data.drawing import Split
from rnb_sql.data.outcome import Labelled, label
from rnb_sql.data.rejects import Rejects
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.outcome_definition import labels_remark, relabels
from rnb_sql.evaluation.outcomes.measure import measure_outcome
from rnb_sql.evaluation.outcomes.predicted import predict
from rnb_sql.evaluation.outcomes.results import AnyEvaluation, OutcomeEvaluation
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import (
    USUAL_THRESHOLD,
    pooled,
    score_rows,
    stacked,
)
from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.fit import estimate, prepare, solve
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.reject_inference import with_inferred_outcomes
from rnb_sql.fitting.trials import trial_of
from rnb_sql.messages import without_notes
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.copying import copy_bins, keeping_bins
from rnb_sql.sql.dialect import fill
from rnb_sql.sql.expressions import chunks

_FOLDS_AT_ONCE = 5  # each holds its sample in memory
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
    with keeping_bins(table) as table:
        rows, skipped = label(table, spec, relabel=False)
        card, evaluation = _validated(
            rows, spec, skipped, plan, Grouping.of(rows.table, by), rejects
        )
    if rejects:
        evaluation = replace(evaluation, remarks=(*evaluation.remarks, _ONLY_ACCEPTED))
    return card.with_steps(plan_step(plan, evaluation), holdout=plan.holdout), evaluation


def plan_step(plan: ValidationPlan, evaluation: Evaluation | OutcomeEvaluation) -> str:
    """The sentence by which the model file keeps the figures."""
    parts = [f"{evaluation.rows:,} rows"]
    if isinstance(evaluation, Evaluation):
        parts.append(f"Brier {evaluation.brier:.4f}")
        if evaluation.auc is not None:
            parts.append(f"AUC {evaluation.auc:.4f}")
    elif evaluation.deviance_explained is not None:
        parts.append(f"{evaluation.deviance_explained:.2%} of the deviance explained")
    return f"{plan}: {', '.join(parts)}."


def _validated(
    rows: Labelled,
    spec: Spec,
    skipped: int,
    plan: ValidationPlan,
    grouping: Grouping,
    rejects: Rejects | None,
) -> tuple[Scorecard, AnyEvaluation]:
    def completed(card: Scorecard, problem: Problem, is_split: bool) -> Scorecard:
        if rejects is None:
            return card
        declined = rejects.in_training(plan) if is_split else rejects
        return with_inferred_outcomes(card, problem.rows, declined)

    def fold_cards(folds: Sequence[Split], others: Sequence[Problem]) -> list[Scorecard]:
        problems = [prepare(fold.training, spec).without_values() for fold in folds]
        _copy_bins(folds, [*problems, *others], grouping, spec)
        return [completed(trial_card(each), each, is_split=True) for each in problems]

    with trial_of(
        rows,
        spec,
        plan,
        fit_on=lambda training: prepare(training, spec, skipped),
        key_of=lambda problem: problem.rows.id,
        is_on_all_rows=bool(plan.folds),
    ) as trial:
        cards = []
        with without_notes():
            for folds in chunks(trial.splits if plan.folds else [], _FOLDS_AT_ONCE):
                cards += fold_cards(folds, others=[trial.fit])
        card = completed(solve(trial.fit), trial.fit, is_split=not plan.folds)
        tests = list(zip(cards or [card], trial.held_out_rows(card)))
        return card, _measured(tests, grouping, plan, spec)


def trial_card(problem: Problem) -> Scorecard:
    """A card that only scores held-out rows, and so needs no intervals or search for leaks."""
    return assemble(problem, estimate(problem))


def _copy_bins(
    folds: Sequence[Split], problems: Sequence[Problem], grouping: Grouping, spec: Spec
) -> None:
    """One scan finds each row's place among the cuts of all the problems.

    Each fit then reads from the copy only its own bins, and only of its own rows.
    """
    if folds[0].whole is None or any(each.spec.derived != spec.derived for each in problems):
        return
    parts = {}  # each fold's two relations, and the condition that picks their rows from the table
    for fold in folds:
        assert fold.whole
        table, is_test = fold.whole
        parts[fold.test.table.relation] = is_test
        parts[fold.training.table.relation] = fill("NOT ({})", is_test)
    copy_bins(
        table,
        binnings=[binning for problem in problems for binning in problem.binnings],
        reading=[
            *(expression for problem in problems for expression in problem.rows.expressions),
            grouping.code(table),
            *(table.ref(each.column) for rule in spec.rules for each in rule.when),
        ],
        parts=parts,
    )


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
