"""Audit a model, or a score that is already in the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

from rnb_sql.arguments import check_share, listed
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.outcome import Labelled, label
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.cells import Cells, ratio
from rnb_sql.evaluation.columns import score_value
from rnb_sql.evaluation.decision_names import decision_names
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure_with_cells
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, OutcomeOptions, with_basis
from rnb_sql.evaluation.results import Basis, Evaluation
from rnb_sql.evaluation.scored import (
    Design,
    Scored,
    carried,
    projected,
    score_rows,
    without_unique_id,
)
from rnb_sql.fairness import BAND
from rnb_sql.fairness.gaps import FEW, MEASURES, OUTCOMES, gap, measure_named, reference_code
from rnb_sql.fairness.gate import judge, side_worse_off
from rnb_sql.fairness.population import clean_mark, has_values, population
from rnb_sql.fairness.proxies import group_columns_read, score_gaps
from rnb_sql.fairness.results import Audit, AuditedGroup, CleanRecord, Measure
from rnb_sql.fairness.top import column_top, model_top
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import make_spec
from rnb_sql.scoring.copying import copy_bins, keeping_bins


@dataclass(frozen=True)
class AuditOptions:
    """Who is compared with whom, and how strictly."""

    group: str | Sequence[str]
    reference: object = None  # by default the largest group
    band: float = BAND
    gate: str | Sequence[str] | None = None  # by default every measure that the data allows
    clean: str | Sequence[str] | None = None
    top: float | None = None  # the share of the rows to select, in place of a threshold

    def __post_init__(self) -> None:
        if not listed(self.group):
            raise RnbError(f"Name the column that holds the groups with {option('group')}.")
        check_share(option("band"), self.band, "a difference of rates")
        if self.top is not None:
            check_share(option("top"), self.top)
        self.gated(MEASURES)  # refuses an unknown name

    def check_no_threshold(self, threshold: float | None) -> None:
        """Refuse a threshold beside a top share, since each says who is selected."""
        if self.top is not None and threshold is not None:
            raise RnbError(f"Give {option('top')} or {option('threshold')}, not both.")

    def gated(self, available: Sequence[Measure]) -> tuple[Measure, ...]:
        """The measures that the verdict rests on. It is an error if one is not available."""
        if self.gate is None:
            return tuple(available)
        gate = tuple(measure_named(name) for name in listed(self.gate) if name != "none")
        for measure in gate:
            if measure not in available:
                raise RnbError(
                    f"{measure} needs an outcome. Name its column with {option('target')}."
                )
        return gate


def audit(
    card: Scorecard,
    table: Table,
    options: AuditOptions,
    threshold: float | None = None,
    allow_mismatch: bool = False,
    **outcome: Unpack[OutcomeOptions],
) -> Audit:
    """Audit the model's decisions: at its threshold, at another, or on a top share."""
    card.require_binary("An audit of decisions")
    options.check_no_threshold(threshold)
    if options.top is None:
        threshold_of(card, threshold)  # before any query
    definition = OutcomeDefinition.of(card, table, **outcome)
    has_outcome = outcome.get("target") or has_values(table, card.spec.target)
    rows, remarks = population(table, definition.spec, definition if has_outcome else None)
    grouping = Grouping.of(rows.table, options.group)
    check_match(card, rows.table, allow_mismatch)
    with keeping_bins(rows.table) as table:
        rows = without_unique_id(replace(rows, table=table))
        copy_for_audits([card], rows, grouping, options)
        if options.top is not None:
            threshold, remark = model_top(card, rows, options.top)
            remarks.append(remark)
        threshold = threshold_of(card, threshold)
        return audit_rows(card, rows, grouping, options, threshold, [*definition.remarks, *remarks])


def copy_for_audits(
    cards: Sequence[Scorecard], rows: Labelled, grouping: Grouping, options: AuditOptions
) -> None:
    """An audit reads each row's bins once for its score, and again for each feature's points."""
    table = rows.table
    reading = [*rows.expressions, grouping.code(table), clean_mark(table, options.clean)]
    copy_bins(table, cards, reading=reading)


def audit_rows(
    card: Scorecard,
    rows: Labelled,
    grouping: Grouping,
    options: AuditOptions,
    threshold: float,
    remarks: Sequence[str] = (),
    held_out: bool = False,
) -> Audit:
    """Audit the model on rows that are already known to match it."""
    remarks = list(remarks)
    for column in group_columns_read(card, rows, grouping):
        remarks.append(f"The model itself reads the group column {column!r}.")
    favourable = card.spec.favourable
    scored = score_rows(card, rows, grouping, threshold, clean_mark(rows.table, options.clean))
    basis: Basis = "held out" if held_out else "other"
    figures, cells = measure_with_cells(scored, favourable, basis, remarks)
    if not held_out:
        figures = with_basis(figures, card, rows.table)
    audited = _audit(figures, cells, scored, options, favourable)

    progress.info("Splitting the gap by feature")
    reference = reference_code(cells.split("code"), grouping, options.reference)
    gaps = score_gaps(card, rows, grouping, reference)
    return replace(audited, decision=decision_names(card.spec)[1], score_gaps=gaps)


def audit_score(
    table: Table,
    score: str,
    options: AuditOptions,
    threshold: float | None,
    favourable: bool = False,
    **outcome: Unpack[OutcomeOptions],
) -> Audit:
    """Audit a column of scores. A row is selected when its `score` is above the threshold."""
    options.check_no_threshold(threshold)
    if options.top is None and (threshold is None or not math.isfinite(threshold)):
        raise RnbError(
            f"Give {option('threshold')} the finite value of {score!r} above which a row is "
            f"selected, or {option('top')} the share of the rows that is."
        )
    if id := outcome.get("id"):
        table.actual(id)
    frequency = outcome.get("frequency")
    weighting = make_spec(target=score, weight=outcome.get("weight"), frequency=frequency, id=id)
    top_remarks = []
    if options.top is not None:
        threshold, remark = column_top(table, weighting, options.top)
        top_remarks.append(remark)
    assert threshold is not None

    # Labelling with the score as the target makes `decided.y` the decision.
    decided, unscored = label(table, make_spec(target=score, above=threshold, frequency=frequency))
    definition = None
    if outcome.get("target"):
        definition = OutcomeDefinition(make_spec(**outcome), None, False, ())
    rows, remarks = population(decided.table, weighting, definition)
    if unscored:
        remarks.append(f"{unscored:,} rows have no score, and are left out.")
    remarks += top_remarks

    rows = without_unique_id(rows)
    table, grouping = rows.table, Grouping.of(rows.table, options.group)
    mark = clean_mark(table, options.clean)
    value = score_value(table, score)
    columns = [*carried(rows, grouping, mark), (value, "score"), (decided.y, "decision")]
    table = projected(table, columns)
    scored = Scored(table, grouping, threshold, Design.of(rows), scale=None, marked=bool(mark))
    figures, cells = measure_with_cells(scored, favourable, "other", remarks)
    return _audit(figures, cells, scored, options, favourable)


def threshold_of(card: Scorecard, given: float | None) -> float:
    """The given threshold, or else the model's. It is an error if there is neither."""
    threshold = card.spec.threshold if given is None else given
    if threshold is None:
        raise RnbError(
            f"The model has no threshold, and fairness depends on it. "
            f"Give the one in use with {option('threshold')}."
        )
    return threshold


def _audit(
    figures: Evaluation, cells: Cells, scored: Scored, options: AuditOptions, favourable: bool
) -> Audit:
    by_code = cells.split("code")
    reference = scored.grouping.name(reference_code(by_code, scored.grouping, options.reference))
    groups = {scored.grouping.name(code): group_cells for code, group_cells in by_code.items()}
    has_outcome = bool(cells.labelled.cells)
    measures = [measure for measure in MEASURES if has_outcome or OUTCOMES[measure] == (None,)]
    gaps = tuple(
        gap(name, group_cells, groups[reference], measure, options.band, favourable)
        for name, group_cells in groups.items()
        if name != reference
        for measure in measures
    )
    gate = options.gated(measures)
    worse_off = partial(
        side_worse_off, groups=figures.groups, reference=reference, favourable=favourable
    )
    verdict, reasons = judge(cells, groups, reference, gaps, gate, options.band, worse_off)
    audited = tuple(
        AuditedGroup(
            **vars(group),
            small=group_cells.observations < FEW,
            clean_record=_clean_record(group_cells, favourable) if scored.marked else None,
        )
        for group, group_cells in zip(figures.groups, by_code.values())
    )
    return Audit(
        by=figures.by,
        reference=reference,
        threshold=scored.threshold,
        band=options.band,
        favourable=favourable,
        gate=gate,
        verdict=verdict,
        reasons=reasons,
        overall=figures.alone(),
        groups=audited,
        gaps=gaps,
        score_gaps=(),
        basis=figures.basis,
        remarks=figures.remarks,
    )


def _clean_record(cells: Cells, favourable: bool) -> CleanRecord:
    adverse = cells.having(selected=int(not favourable))
    clean, both = cells.having(marked=1).weight, adverse.having(marked=1).weight
    return CleanRecord(clean, both, ratio(both, clean), ratio(both, adverse.weight))
