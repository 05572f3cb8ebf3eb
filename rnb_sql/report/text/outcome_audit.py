"""The audit of classes, a count, an amount or a time to event, in tables."""

from collections.abc import Sequence

from rnb_sql.fairness.outcome_results import OutcomeAudit
from rnb_sql.report.figures import Grid
from rnb_sql.report.text.evaluation import paragraphs
from rnb_sql.report.text.fairness import FEW_ROWS, score_gaps_paragraphs
from rnb_sql.report.text.outcomes import groups_grid, interval_text
from rnb_sql.report.text.tables import figure, text_table
from rnb_sql.scorecard.points_text import amount_text


def outcome_audit_text(audit: OutcomeAudit) -> str:
    """What `rnb audit` prints: each group's figures, and then a table for each measure."""
    parts: list[str | Sequence[str]] = [audit.remarks]
    if audit.evaluation:
        parts.append(text_table(*groups_grid(audit.evaluation)))
    parts.append(
        [
            f"The gaps and ratios compare each group with {audit.reference}. "
            "No gate judges them, since the model makes no decision."
        ]
    )
    for measure, meaning in audit.meanings.items():
        parts += [[f"{meaning}:"], text_table(*measure_grid(audit, measure))]
    if any(each.small for each in audit.groups):
        parts.append(FEW_ROWS)
    if audit.kind == "amount":  # whose points may be in its own unit
        parts += score_gaps_paragraphs(audit.score_gaps, audit.reference, _signed_amount)
    else:
        parts += score_gaps_paragraphs(audit.score_gaps, audit.reference)
    return paragraphs(*parts)


def _signed_amount(value: float) -> str:
    return amount_text(value, "+")


def measure_grid(audit: OutcomeAudit, measure: str) -> Grid:
    """One measure of each group, and its gap from the reference, whose own gap is blank."""
    gaps = {gap.group: gap for gap in audit.gaps if gap.measure == measure}
    has_ratios = any(gap.ratio is not None for gap in gaps.values())
    rows = []
    for each in audit.groups:
        if each.measure != measure:
            continue
        row = [each.group + " *" * each.small, f"{each.rows:,}", amount_text(each.value)]
        row.append(interval_text(each.low, each.high))
        if gap := gaps.get(each.group):
            row += [_signed_amount(gap.value), interval_text(gap.low, gap.high, "+")]
            if has_ratios:
                row += [figure(gap.ratio), interval_text(gap.ratio_low, gap.ratio_high)]
        rows.append(row)
    header = [" & ".join(audit.by), "Rows", "Value", "95% interval", "Gap", "95% interval"]
    if has_ratios:
        header += ["Ratio", "95% interval"]
    return Grid(header, [row + [""] * (len(header) - len(row)) for row in rows])
