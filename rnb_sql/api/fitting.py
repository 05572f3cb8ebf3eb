"""Fitting a model."""

import logging
from contextlib import AbstractContextManager
from typing import Any

from rnb_sql import display
from rnb_sql.api.keywords import Names
from rnb_sql.data.opening import DataOptions, open_table
from rnb_sql.data.outcome import label
from rnb_sql.data.rejects import split_applicants
from rnb_sql.data.splits import ValidationPlan as ValidationPlan
from rnb_sql.engines.table import Table
from rnb_sql.engines.warm import is_small_frame
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.fitting.candidate_names import candidate_names, dates_to_try
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.fit import fit, prepare, solve
from rnb_sql.fitting.pairs import check_paired_sections
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.reject_inference import check_no_inference, inferring, with_inferred_outcomes
from rnb_sql.fitting.sampler import is_always_whole
from rnb_sql.fitting.scans import MAX_DRAWS, MAX_OUTCOME_SCANS, max_feature_scans
from rnb_sql.fitting.segments import fit_segments
from rnb_sql.fitting.validation import fit_and_validate
from rnb_sql.lazy import parsing
from rnb_sql.messages import notes
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.expression import Expression
from rnb_sql.scorecard.segments import cards_of
from rnb_sql.scorecard.spec import WILDCARD, Spec
from rnb_sql.scorecard.values import ColumnType


def fit_model(
    data: Any, spec: Spec, plan: ValidationPlan, by: Names | None, options: DataOptions
) -> tuple[Scorecard, Evaluation | None]:
    """The scorecard and, if the plan holds rows out, its figures on them."""
    validation = None
    check_paired_sections(spec)
    if spec.rejects is None:
        check_no_inference(spec)
    warm = not plan and _suits_warm_engine(data, spec)
    with open_for_fit(data, spec, options, reads_others=bool(plan), warm=warm) as table:
        if options.get("db") is not None:
            _announce_scans(table, spec, plan)
        card: Scorecard
        if spec.segment is not None:
            card, validation = fit_segments(table, spec, plan, by)
            if card.segmentation.gain:
                notes.warning("%s", display.verdict_text(card.segmentation.gain))
        elif spec.rejects is not None:
            card, validation = _fit_with_rejects(table, spec, spec.rejects, plan, by)
        elif plan:
            card, validation = fit_and_validate(table, spec, plan, by)
        else:
            card = fit(table, spec)
    has_decisions = any(each.training.left_out or each.training.findings for each in cards_of(card))
    if has_decisions and notes.isEnabledFor(logging.WARNING):
        notes.warning("%s", display.decisions_text(card))
    return card, validation


def settled_types(spec: Spec) -> dict[str, ColumnType]:
    """The columns that the spec says are numbers, or words, which may look like numbers."""
    types: dict[str | None, ColumnType] = {"number": "number", "words": "text"}
    return {name: types[each.kind] for name, each in spec.columns.items() if each.kind in types}


def parsed_derived(spec: Spec) -> dict[str, Expression]:
    """The spec's derived columns, for `open_table` to add."""
    return parsing.parse_derived(spec.derived) if spec.derived else {}


def _suits_warm_engine(data: Any, spec: Spec) -> bool:
    """That engine has no optimizer and no scratch folder, so the fit must need no join or copy."""
    has_joins = spec.time is not None or bool(spec.word_columns)
    has_parts = spec.segment is not None or spec.rejects is not None
    return not (has_joins or has_parts) and is_small_frame(data) and is_always_whole(len(data))


def _fit_with_rejects(
    table: Table, spec: Spec, condition: str, plan: ValidationPlan, by: Names | None
) -> tuple[Scorecard, Evaluation | None]:
    spec = in_table_terms(inferring(spec), table)
    accepted, rejects = split_applicants(table, spec, condition)
    if plan:
        return fit_and_validate(accepted, spec, plan, by, rejects)
    rows, skipped = label(accepted, spec)
    problem = prepare(rows, spec, skipped)
    return with_inferred_outcomes(solve(problem), problem.rows, rejects), None


def _announce_scans(table: Table, spec: Spec, plan: ValidationPlan) -> None:
    """Warehouses bill by the scan, so say how many there can be before the first."""
    spec = in_table_terms(spec, table)
    decisions = Decisions(spec)
    candidates = candidate_names(table, decisions)
    may_derive = spec.derived or spec.derive or dates_to_try(table, decisions, candidates)
    subject = f"Each of the {plan.folds + 1} fits" if plan.folds else "The fit"
    if spec.segment:
        subject = "The fit of each card, which is repeated without the held-out rows,"
    notes.warning(
        "%s makes at most %d scans of %s that read features, and %d that read only the outcome, "
        "weights or key.%s%s%s",
        subject,
        max_feature_scans(len(candidates) + len(spec.protected)),
        table.name,
        MAX_OUTCOME_SCANS + (spec.base_rate is not None or spec.time is not None),
        f" Profiling the raw columns of any derived ones takes up to {MAX_DRAWS + 1} more."
        if may_derive
        else "",
        " Inferring outcomes takes a second fit, and a few scans more." if spec.rejects else "",
        " Holding rows out and measuring the model on them takes more." if plan else "",
    )


def open_for_fit(
    data: Any, spec: Spec, options: DataOptions, reads_others: bool, warm: bool = False
) -> AbstractContextManager[Table]:
    """With `reads_others`, columns that the spec does not name are wanted too, as by a plan."""
    only, spare_columns = None, None
    if any(WILDCARD in name for name in _named_columns(spec)):
        pass  # only the table can say which columns a pattern takes
    elif not spec.features:  # every column without another role may become a feature
        spare_columns = len({*spec.roles, *spec.exclude, *spec.protected})
    elif not reads_others and spec.rejects is None:  # whose condition may read any column
        only = _named_columns(spec)
    outcome_and_weights = (name for name in spec.roles if name != spec.id)
    computed_on = [*spec.features, *spec.required, *outcome_and_weights]
    return open_table(
        data,
        settled_types(spec),
        only=only,
        spare_columns=spare_columns,
        key=spec.id,
        warm=warm,
        any_order=True,
        features=computed_on,
        derived=parsed_derived(spec),
        **options,
    )


def _named_columns(spec: Spec) -> list[str]:
    """All that a fit reads, when the spec lists its features."""
    in_rules = (condition.column for rule in spec.rules for condition in rule.when)
    roles = filter(None, (*spec.roles, spec.segment))
    listed = [*spec.features, *spec.required, *spec.exclude, *spec.protected, *spec.columns]
    return [*roles, *listed, *in_rules]
