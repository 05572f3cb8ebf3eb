"""Fit with a hold-out or with cross-validation."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, pooled, score_rows
from rnb_sql.evaluation.splits import Plan
from rnb_sql.evaluation.truth import as_fitted, labels_remark, relabels
from rnb_sql.fitting.candidates import in_table_terms
from rnb_sql.fitting.fit import pose, solve
from rnb_sql.messages import notes
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.mismatch import check_match
from rnb_sql.scoring.outcome import label


def fit_and_validate(
    table: Table, spec: Spec, plan: Plan, by: str | Sequence[str] | None = None
) -> tuple[Scorecard, Evaluation]:
    """With folds, the model is fitted on all the rows. With a hold-out, it is the one that was measured."""
    spec = in_table_terms(spec, table)
    rows, skipped = label(table, spec, relabel=False)
    grouping, threshold = Grouping.of(rows.table, by), spec.threshold or USUAL_THRESHOLD
    with plan.splits(rows, spec.id) as splits:
        card = solve(pose(as_fitted(rows if plan.folds else splits[0].training, spec), spec, skipped))
        if plan.test_where:  # unlike a random draw, these rows may be of another kind
            check_match(card, splits[0].test.table, allow_mismatch=True)
        with without_notes():
            cards = [solve(pose(as_fitted(split.training, spec), spec)) for split in splits] if plan.folds else [card]
        scored = pooled([score_rows(own, split.test, grouping, threshold) for own, split in zip(cards, splits)])
        found = measure(scored, spec.favourable, plan.basis, plan_remarks(plan, spec))
    auc = "" if found.auc is None else f", AUC {found.auc:.4f}"
    return card.with_steps(f"{plan}: {found.rows:,} rows, Brier {found.brier:.4f}{auc}."), found


def plan_remarks(plan: Plan, spec: Spec) -> list[str]:
    return [f"{plan}.", *([labels_remark(relabelled=False)] if relabels(spec) else [])]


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
