"""Auditing a model, or a score that is already in the data."""

from collections.abc import Mapping
from typing import Any

from rnb_sql.api.opening import open_for_model
from rnb_sql.data.opening import DataOptions, open_table
from rnb_sql.fairness.audit import AuditOptions as AuditOptions
from rnb_sql.fairness.audit import audit, audit_score
from rnb_sql.fairness.outcome_audit import audit_outcome, refuse_decisions
from rnb_sql.fairness.outcome_results import AnyAudit
from rnb_sql.fairness.results import Audit
from rnb_sql.scorecard.card import Scorecard


def audit_model(
    card: Scorecard,
    data: Any,
    groups: AuditOptions,
    threshold: float | None,
    allow_mismatch: bool,
    outcome: Mapping[str, Any],
    options: DataOptions,
) -> AnyAudit:
    """Audit the decisions that the model makes on `data`, or else its predictions."""
    refuse_decisions(card, groups, threshold)
    with open_for_model(card, data, id=outcome["id"], **options) as table:
        if card.outcome.kind != "binary":
            return audit_outcome(card, table, groups, allow_mismatch, **outcome)
        return audit(card, table, groups, threshold, allow_mismatch, **outcome)


def audit_column(
    data: Any,
    score: str,
    groups: AuditOptions,
    threshold: float | None,
    favourable: bool,
    outcome: Mapping[str, Any],
    options: DataOptions,
) -> Audit:
    """Audit the decisions that follow from the column `score`."""
    with open_table(data, {score: "number"}, key=outcome["id"], **options) as table:
        return audit_score(table, score, groups, threshold, favourable, **outcome)
