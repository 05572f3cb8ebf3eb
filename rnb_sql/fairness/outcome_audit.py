"""Audit a model of classes, a count, an amount or a time to event."""

from collections.abc import Mapping
from typing import Unpack

from rnb_sql.arguments import listed
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.outcome import unlabelled
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, OutcomeOptions
from rnb_sql.evaluation.outcomes.measure import measure_outcome
from rnb_sql.evaluation.outcomes.predicted import predict
from rnb_sql.evaluation.outcomes.ratios import GroupRatios, Ratio, measure_ratios
from rnb_sql.fairness import BAND
from rnb_sql.fairness.audit import AuditOptions
from rnb_sql.fairness.gaps import FEW, reference_code
from rnb_sql.fairness.intervals import Estimate, divided, less
from rnb_sql.fairness.outcome_measures import Definition, of_errors, of_predictions
from rnb_sql.fairness.outcome_results import GroupMeasure, MeasureGap, OutcomeAudit
from rnb_sql.fairness.population import has_values
from rnb_sql.fairness.proxies import group_columns_read, score_gaps
from rnb_sql.fairness.results import ScoreGap
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import make_spec


def refuse_decisions(card: Scorecard, options: AuditOptions, threshold: float | None) -> None:
    """Refuse the options that are about a yes or no decision, unless the model makes one."""
    is_given = {
        "threshold": threshold is not None,
        "top": options.top is not None,
        "gate": any(name != "none" for name in listed(options.gate)),
        "band": options.band != BAND,
        "clean": bool(options.clean),
    }
    for name in filter(is_given.get, is_given):
        card.require_binary(option(name))


def audit_outcome(
    card: Scorecard,
    table: Table,
    options: AuditOptions,
    allow_mismatch: bool = False,
    **outcome: Unpack[OutcomeOptions],
) -> OutcomeAudit:
    """Compare the predictions of all the rows, and the errors of those that have an outcome."""
    definition = OutcomeDefinition.of(card, table, **outcome)
    spec = definition.spec
    weighting = make_spec(
        target=spec.target, weight=spec.weight, frequency=spec.frequency, id=spec.id
    )
    everyone = unlabelled(table, weighting)
    grouping = Grouping.of(everyone.table, options.group)
    check_match(card, everyone.table, allow_mismatch)

    progress.info("Scoring")
    definitions = of_predictions(card)
    found = measure_ratios(predict(card, everyone, grouping), _ratios(definitions), by_group=True)
    reference = reference_code(found, grouping, options.reference)
    groups, gaps = _compared(definitions, found, grouping, reference)

    evaluation = None
    if outcome.get("target") or has_values(table, card.spec.target):
        rows, _ = definition.label(everyone.table)
        with predict(card, rows, grouping).held() as held:
            evaluation = measure_outcome(held, remarks=definition.remarks)
            errors = of_errors(evaluation, card)
            labelled = measure_ratios(held, _ratios(errors), by_group=True)
        error_groups, error_gaps = _compared(errors, labelled, grouping, reference)
        definitions, groups, gaps = definitions | errors, groups + error_groups, gaps + error_gaps
        remarks = list(evaluation.remarks)
        if unknown := sum(each.rows for each in found.values()) - evaluation.rows:
            remarks.append(f"{unknown:,} rows have no outcome. They count toward predictions only.")
    else:
        remarks = [
            *definition.remarks,
            "There is no outcome, so only predictions are compared. "
            f"Name one with {option('target')}.",
        ]
    for column in group_columns_read(card, everyone, grouping):
        remarks.append(f"The model itself reads the group column {column!r}.")

    by_feature: tuple[ScoreGap, ...] = ()
    if not card.outcome.classes:
        progress.info("Splitting the gap by feature")
        by_feature = score_gaps(card, everyone, grouping, reference)
    return OutcomeAudit(
        kind=card.outcome.kind,
        by=grouping.columns,
        reference=grouping.name(reference),
        meanings={name: each.meaning for name, each in definitions.items()},
        groups=tuple(groups),
        gaps=tuple(gaps),
        score_gaps=by_feature,
        evaluation=evaluation,
        remarks=tuple(remarks),
    )


def _ratios(definitions: Mapping[str, Definition]) -> dict[str, Ratio]:
    return {name: definition.ratio for name, definition in definitions.items()}


def _compared(
    definitions: Mapping[str, Definition],
    found: Mapping[int, GroupRatios],
    grouping: Grouping,
    reference: int,
) -> tuple[list[GroupMeasure], list[MeasureGap]]:
    """Each group's measures, and its gaps if the reference has any of these rows."""
    groups: list[GroupMeasure] = []
    gaps: list[MeasureGap] = []
    for name, definition in definitions.items():
        measures = {}
        for code, group in found.items():
            measured = group.measured[name]
            _, low, high = definition.estimate(measured) or (None, None, None)
            small = measured.observations < FEW
            measures[code] = GroupMeasure(
                grouping.name(code), name, group.rows, measured.value, low, high, small
            )
        groups += measures.values()
        if base := measures.pop(reference, None):
            gaps += [_gap(each, base, definition.values != "signed") for each in measures.values()]
    return groups, gaps


def _gap(group: GroupMeasure, reference: GroupMeasure, has_ratio: bool) -> MeasureGap:
    ratio = group.value / reference.value if has_ratio and reference.value else None
    low = high = ratio_low = ratio_high = None
    if (own := _estimate(group)) and (base := _estimate(reference)):
        _, low, high = less(own, base)
        if ratio is not None:
            _, ratio_low, ratio_high = divided(own, base)
    return MeasureGap(
        group=group.group,
        measure=group.measure,
        value=group.value - reference.value,
        low=low,
        high=high,
        ratio=ratio,
        ratio_low=ratio_low,
        ratio_high=ratio_high,
        small=group.small or reference.small,
    )


def _estimate(measure: GroupMeasure) -> Estimate | None:
    if measure.low is None or measure.high is None:
        return None
    return Estimate(measure.value, measure.low, measure.high)
