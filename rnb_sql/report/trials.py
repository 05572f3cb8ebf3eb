"""The other models that a report fits for itself: fairer ones, and those of other methods."""

from dataclasses import replace

from msgspec.structs import replace as with_fields

from rnb_sql.arguments import listed
from rnb_sql.comparison.compare import compare
from rnb_sql.comparison.results import Comparison
from rnb_sql.data.outcome import with_present_weights
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.engines.table import Table
from rnb_sql.fairness.audit import AuditOptions
from rnb_sql.fairness.mitigate import mitigate
from rnb_sql.fairness.remedy import Remedy
from rnb_sql.report.findings import Findings
from rnb_sql.report.request import Request
from rnb_sql.scorecard.spec import make_spec

_HOLDOUT = 0.3  # of the rows, on which these models are measured


def with_mitigation(findings: Findings, table: Table, request: Request) -> Findings:
    """Search from the audit's reference group, unless the model passes as it is.

    A new fit on fewer rows loses accuracy, which would then be taken for the cost of fairness.
    """
    audit = findings.audit
    if audit and audit.passed:
        return replace(findings, needs_no_mitigation=True)
    _, mitigation = mitigate(
        findings.card,
        table,
        AuditOptions(listed(request.group), audit.reference if audit else request.reference),
        Remedy(threshold=findings.threshold),
        ValidationPlan(_HOLDOUT),
        request.allow_mismatch,
    )
    return replace(findings, mitigation=mitigation)


def comparison(findings: Findings, table: Table, request: Request) -> Comparison:
    """On the model's own columns, without its override rules, which only a scorecard can have."""
    features = list(findings.card.binnings())
    model_spec = with_present_weights(findings.card.spec, table)
    own_id = model_spec.id if model_spec.id and table.find(model_spec.id) else None
    spec = make_spec(
        with_fields(model_spec, id=request.id or own_id),
        features=features,
        exclude=(),
        protected=(),
        columns={name: each for name, each in model_spec.columns.items() if name in features},
        rules=[rule for rule in model_spec.rules if rule.action == "relabel"],
        threshold=findings.threshold,
    )
    return compare(table, spec, ValidationPlan(_HOLDOUT), listed(request.group))
