"""Run what a report needs. Every figure comes from the code behind the command of the same name."""

from collections.abc import Sequence
from dataclasses import replace

from rnb_sql.arguments import listed
from rnb_sql.drift.limits import Limits
from rnb_sql.drift.measure import Drift, measure_drift
from rnb_sql.drift.outcomes import with_outcomes
from rnb_sql.drift.periods import Period
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.evaluate import evaluate
from rnb_sql.evaluation.incumbent import Incumbent
from rnb_sql.evaluation.outcomes.evaluate import evaluate_outcome
from rnb_sql.evaluation.outcomes.results import AnyEvaluation
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import deciding_at
from rnb_sql.fairness.audit import AuditOptions, audit
from rnb_sql.fairness.outcome_audit import audit_outcome
from rnb_sql.fairness.outcome_results import AnyAudit
from rnb_sql.fairness.population import has_values
from rnb_sql.messages import without_notes
from rnb_sql.report import trials
from rnb_sql.report.correlations import correlations
from rnb_sql.report.findings import Findings, Sample
from rnb_sql.report.request import Request
from rnb_sql.report.samples import sample_rows
from rnb_sql.report.web.calculator import row_values
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.values import level_text


def gather(card: Scorecard, table: Table | None, request: Request) -> Findings:
    """All that the request asks for. Without a table, that is the model alone."""
    deciding = card if request.threshold is None else deciding_at(card, request.threshold)
    findings = Findings(
        card=card,
        title=request.title or f"Scorecard for {card.spec.target}",
        threshold=deciding.spec.threshold,
        about=request.about,
    )
    if table is None:
        return findings
    # Any fault in a column's name or a condition is found before the long queries.
    period = Period.for_table(table, request.period, request.every)
    samples = {name: sample_rows(table, name, text) for name, text in request.sample.items()}
    if request.row is not None:
        values = row_values(card, table, request.id or card.spec.id, request.row)
        findings = replace(findings, row=(level_text(request.row) or "", values))

    findings = _with_accuracy_and_fairness(findings, table, request)
    if request.compare:
        findings = replace(findings, comparison=trials.comparison(findings, table, request))
    if period or card.has_counts:  # otherwise the summary says why there is no drift
        drift = _drift(card, table, request, findings.evaluation, period)
        findings = replace(findings, drift=drift)
    with without_notes():  # they would repeat those on all the rows
        findings = replace(
            findings,
            source=table.name + (f" where {table.filter_text}" if table.filter_text else ""),
            correlations=correlations(card, table),
            samples=tuple(_sample(findings, rows, name, request) for name, rows in samples.items()),
        )
    if not any(sample.with_incumbent for sample in findings.samples):
        findings = replace(findings, with_incumbent=_with_incumbent(findings, table, request))
    return findings


def _with_accuracy_and_fairness(findings: Findings, table: Table, request: Request) -> Findings:
    card, group = findings.card, listed(request.group)
    known = with_outcomes(card, table, request.target)
    if request.incumbent and not known:
        raise RnbError(f"{table.name} has no outcomes, so the incumbent cannot be compared.")
    # Of a yes or no without a threshold, the evaluation compares the groups. With no outcome
    # either, the audit asks for a threshold.
    is_audited = not findings.is_binary or findings.threshold is not None or known is None
    if group and is_audited:
        findings = replace(findings, audit=_audit(findings, table, request))
    if known:
        evaluation = _evaluate(findings, known.table, request, by=None if is_audited else group)
        findings = replace(findings, evaluation=evaluation)
    if request.mitigate:
        findings = trials.with_mitigation(findings, table, request)
    return findings


def _audit(findings: Findings, table: Table, request: Request) -> AnyAudit:
    card, lenient, target, id = findings.card, request.allow_mismatch, request.target, request.id
    options = AuditOptions(listed(request.group), request.reference)
    if findings.is_binary:
        return audit(card, table, options, findings.threshold, lenient, target=target, id=id)
    return audit_outcome(card, table, options, lenient, target=target, id=id)


def _evaluate(
    findings: Findings,
    table: Table,
    request: Request,
    by: Sequence[str] | None = None,
    incumbent: Incumbent | None = None,
) -> AnyEvaluation:
    card, lenient, target, id = findings.card, request.allow_mismatch, request.target, request.id
    if findings.is_binary:
        threshold = findings.threshold
        return evaluate(card, table, by, threshold, lenient, incumbent, target=target, id=id)
    return evaluate_outcome(card, table, by, lenient, incumbent, target=target, id=id)


def _with_incumbent(findings: Findings, table: Table, request: Request) -> "AnyEvaluation | None":
    if not request.incumbent:
        return None
    return _evaluate(findings, table, request, incumbent=request.incumbent)


def _drift(
    card: Scorecard,
    table: Table,
    request: Request,
    evaluation: "AnyEvaluation | None",
    period: Period | None = None,
) -> Drift:
    """With outcomes, if the rows were evaluated."""
    return measure_drift(
        card,
        table,
        period,
        Limits(),
        outcomes=evaluation is not None,
        target=request.target,
        id=request.id,
        evaluation=evaluation if isinstance(evaluation, Evaluation) else None,
    )


def _sample(findings: Findings, table: Table, name: str, request: Request) -> Sample:
    """A sample may differ from training as it likes: showing that is its purpose."""
    card, target = findings.card, request.target
    sample = Sample(name=name, condition=request.sample_text(name))
    has_outcomes = findings.evaluation and has_values(table, target or card.spec.target)
    if known := with_outcomes(card, table, target) if has_outcomes else None:
        lenient = replace(request, allow_mismatch=True)
        evaluation = _evaluate(findings, known.table, lenient)
        with_incumbent = _with_incumbent(findings, known.table, lenient)
        sample = replace(sample, evaluation=evaluation, with_incumbent=with_incumbent)
    if not card.has_counts:
        return sample
    return replace(sample, drift=_drift(card, table, request, sample.evaluation))
