"""Make a model less discriminatory, and measure it before and after."""

from dataclasses import replace

from msgspec.structs import replace as with_fields

from rnb_sql.arguments import listed
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.data.overlap import is_apart_from_training
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcome_definition import ON_TRAINING_ROWS, as_fitted, relabels
from rnb_sql.evaluation.scored import without_unique_id
from rnb_sql.fairness.audit import AuditOptions, audit_rows, copy_for_audits, threshold_of
from rnb_sql.fairness.gaps import reference_code
from rnb_sql.fairness.mitigation_fit import Mitigated, MitigationFit
from rnb_sql.fairness.remedy import MAX_GAP, Remedy
from rnb_sql.fairness.remembered import group_cells
from rnb_sql.fairness.repeating import history_at, keeps_its_gaps
from rnb_sql.fairness.results import Audit, Mitigation
from rnb_sql.fitting.refit import labelled_again
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.history import Groups, Remedies
from rnb_sql.scorecard.segments import require_single_card
from rnb_sql.scorecard.spec import Spec, read_spec
from rnb_sql.scorecard.words import refuse_words


def mitigate(
    card: Scorecard,
    table: Table,
    audit_options: AuditOptions,
    remedy: Remedy,
    plan: ValidationPlan,
    allow_mismatch: bool = False,
) -> tuple[Scorecard, Mitigation]:
    """The new model keeps the card's base rate and its earlier mitigations."""
    require_single_card(card, "Mitigation")
    refuse_words(card.vocabularies(), "Mitigation")
    if card.training.history.inference:
        raise RnbError(
            "A model with inferred outcomes cannot be mitigated, since its gaps would rest on "
            f"outcomes that nobody saw. Fit one without {option('rejects')}, and mitigate that."
        )
    threshold = remedy.threshold
    if threshold is None:
        threshold = read_spec(remedy.spec).get("threshold")
    spec = remedy.laid_over(card, threshold_of(card, threshold))
    rows, skipped = labelled_again(card, table, spec)
    grouping = Grouping.of(rows.table, audit_options.group)
    if table.find(spec.target) in map(table.find, grouping.columns):
        raise RnbError(
            f"{spec.target!r} is the outcome, which a model must tell apart. "
            f"Give {option('group')} another column."
        )
    check_match(card, rows.table, allow_mismatch)
    with plan.splits(rows, rows.id) as splits:
        training, test = (splits[0].training, splits[0].test) if splits else (rows, None)
        by_code = group_cells(training, grouping).split("code")
        if splits:  # the largest group is that of all the rows, as in an audit of them
            whole = group_cells(rows, grouping).split("code")
            by_code = {code: whole[code] for code in by_code}
        reference = reference_code(by_code, grouping, audit_options.reference)
        audit_options = replace(audit_options, reference=grouping.name(reference))
        groups = Groups(grouping.columns, tuple(dict.fromkeys(listed(audit_options.group))))

        history = history_at(card, spec.threshold)
        earlier = history.remedies or Remedies()
        remedies = remedy.joined(earlier, groups, grouping.name(reference), training.table)
        is_balanced_already = (
            earlier.balancing is not None and spec.threshold == card.spec.threshold
        )
        refit = MitigationFit(
            card,
            spec,
            with_fields(history, remedies=remedies),
            training,
            skipped,
            test=test,
            moves_threshold=remedy.balance and not is_balanced_already,
            has_new_goal=remedy.measure is not None,
            pick=remedy.pick,
        )
        return _mitigated(refit, grouping, audit_options, remedy, plan)


def _with_new_rules(refit: MitigationFit) -> Scorecard | None:
    """The model with its weights as they are, unless its decisions would then undo an earlier
    search.
    """
    if refit.spec.rules == refit.card.spec.rules:
        raise RnbError(
            "The spec has no new rule, so there is nothing to do. "
            f"Add rules, or leave {option('spec')} out to search."
        )
    remedies = refit.history.remedies or Remedies()
    remedies = with_fields(
        remedies,
        overridden_by=tuple(rule.name for rule in refit.spec.rules if rule.action == "override"),
    )
    card = with_fields(refit.card, spec=refit.spec).with_history(
        with_fields(refit.history, remedies=remedies)
    )
    return card if keeps_its_gaps(card, refit.training) else None


def _mitigated(
    refit: MitigationFit,
    grouping: Grouping,
    audit_options: AuditOptions,
    remedy: Remedy,
    plan: ValidationPlan,
) -> tuple[Scorecard, Mitigation]:
    """Make the new model, and audit it and the old one on the same rows."""
    card, measured = refit.card, refit.test or refit.training
    with_rules = None if remedy.needs_fit(card, refit.spec) else _with_new_rules(refit)
    mitigated = Mitigated(with_rules) if with_rules else refit.fitted()
    fairer = mitigated.card

    measured = without_unique_id(measured)
    # The relabelled outcome reads all that the original one does.
    copy_for_audits([card, fairer], as_fitted(measured, refit.spec), grouping, audit_options)

    def audited(model: Scorecard, labels: Labelled) -> Audit:
        if model is card:
            return audit_rows(
                card, labels, grouping, audit_options, threshold_of(card, refit.spec.threshold)
            )
        is_held_out = bool(plan) and with_rules is None
        return audit_rows(
            model, labels, grouping, audit_options, threshold_of(model, None), held_out=is_held_out
        )

    before, after = audited(card, measured), audited(fairer, measured)
    remarks = [f"{plan}." if plan else ON_TRAINING_ROWS]
    is_another_split = plan and card.training.rows != sum(totals(refit.training).repeated_rows)
    if is_another_split and not is_apart_from_training(card, measured.table):
        remarks.append(
            "The model from before was not fitted on this split. "
            "If it saw these rows, they flatter it."
        )
    max_gap = (remedy.max_gap or MAX_GAP) if remedy.measure else None
    if max_gap:
        remarks += _search_remarks(fairer.spec, max_gap, mitigated.reached, before, after)
    changed = as_fitted(measured, refit.spec) if relabels(refit.spec) else None
    return fairer, Mitigation(
        steps=with_fields(fairer.training.history, refits=()).sentences(),
        before=before,
        after=after,
        before_relabelled=audited(card, changed) if changed else None,
        after_relabelled=audited(fairer, changed) if changed else None,
        gap=remedy.measure,
        max_gap=max_gap,
        reached=mitigated.reached,
        frontier=mitigated.frontier,
        remarks=tuple(remarks),
    )


def _search_remarks(
    spec: Spec, max_gap: float, reached: bool, before: Audit, after: Audit
) -> list[str]:
    remarks = []
    if not reached:
        remarks.append(f"No model has a gap within {max_gap:g}, so this is the nearest.")
    outcome_rate = after.overall.outcome_rate or 0.0
    majority_share = max(outcome_rate, 1 - outcome_rate)
    if (after.overall.accuracy or 0.0) <= majority_share < (before.overall.accuracy or 0.0):
        remarks.append(
            "The new model's decisions are no more accurate than giving everyone the same one."
        )
    if spec.method != "per-bin" and not (spec.plain or spec.non_negative):
        remarks.append(
            f"With {option('method', 'per-bin')} the search can move each level alone, which "
            "usually costs less accuracy."
        )
    return remarks
