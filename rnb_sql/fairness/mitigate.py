"""Make a model less discriminatory, and measure it before and after."""

from dataclasses import replace

from msgspec.structs import replace as with_fields

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.splits import Plan
from rnb_sql.evaluation.truth import ON_TRAINING_ROWS, as_fitted, relabels
from rnb_sql.fairness.audit import Question, audit_rows, threshold_of
from rnb_sql.fairness.frontier import Goal
from rnb_sql.fairness.gaps import reference_code
from rnb_sql.fairness.remaking import Remaking
from rnb_sql.fairness.remedy import MAX_GAP, Remedy
from rnb_sql.fairness.results import Audit, FrontierPoint, Mitigation
from rnb_sql.scorecard.card import MITIGATED, REBASED, Scorecard
from rnb_sql.scorecard.spec import Spec, read_spec
from rnb_sql.scoring.mismatch import check_match
from rnb_sql.scoring.outcome import Labelled, label, totals


def mitigate(
    card: Scorecard, table: Table, question: Question, remedy: Remedy, plan: Plan, allow_mismatch: bool = False
) -> tuple[Scorecard, Mitigation]:
    given = read_spec(remedy.spec).get("threshold") if remedy.threshold is None else remedy.threshold
    threshold = threshold_of(card, given)
    spec = remedy.laid_over(card, threshold)
    rows, skipped = label(table, spec, card.outcome, relabel=False)
    grouping = Grouping.of(rows.table, question.group)
    if table.find(spec.target) in map(table.find, grouping.columns):
        raise RnbError(f"{spec.target!r} is the outcome, which a model must tell apart. Give --group another column.")
    check_match(card, rows.table, allow_mismatch)
    key = spec.id if spec.id != card.spec.id or (spec.id and table.find(spec.id)) else None
    with plan.splits(rows, key) as splits:
        training, test = (splits[0].training, splits[0].test) if splits else (rows, None)
        work = Remaking(card, training, test, key, skipped, grouping, threshold)
        return _mitigated(work, spec, question, remedy, plan)


def _mitigated(
    work: Remaking, spec: Spec, question: Question, remedy: Remedy, plan: Plan
) -> tuple[Scorecard, Mitigation]:
    card, grouping, threshold, measured = work.card, work.grouping, work.threshold, work.test or work.training
    reference = reference_code(work.cells(work.training).split("code"), grouping, question.reference)
    goal = remedy.measure and Goal(remedy.measure, remedy.max_gap or MAX_GAP, grouping, reference, threshold)
    is_fitted = remedy.needs_fit(card, spec)
    frontier: tuple[FrontierPoint, ...] = ()
    if goal:
        fairer, steps, frontier = work.searched(spec, goal, remedy.pick)
    elif is_fitted:
        fairer, steps = work.refitted(spec, remedy)
    elif spec.rules != card.spec.rules:
        fairer, steps = with_fields(card, spec=spec), []
    else:
        raise RnbError("The spec has no new rule, so there is nothing to do. Add rules, or leave --spec out to search.")
    steps = [MITIGATED + step for step in [*work.rule_steps(spec), *steps] or ["fitted again."]]
    fairer = _with_absent_roles(fairer, spec, measured.table).with_steps(*steps)
    remarks = [f"{plan}." if plan else ON_TRAINING_ROWS, *(_undone(card) if is_fitted else ())]
    if plan and card.training.rows != sum(totals(work.training).rows):
        remarks.append("The model from before was not fitted on this split. If it saw these rows, they flatter it.")
    reached = not goal or remedy.pick is not None or any(goal.is_met(point.training) for point in frontier)
    asked = replace(question, reference=grouping.name(reference))

    def audited(model: Scorecard, labels: Labelled) -> Audit:
        if model is card:
            return audit_rows(card, labels, grouping, asked, threshold)
        return audit_rows(model, labels, grouping, asked, threshold_of(model, None), held_out=bool(plan) and is_fitted)

    before, after = audited(card, measured), audited(fairer, measured)
    remarks += _search_remarks(fairer.spec, goal, reached, before, after) if goal else []
    changed = as_fitted(measured, spec) if relabels(spec) else None
    return fairer, Mitigation(
        steps=tuple(steps),
        before=before,
        after=after,
        before_relabelled=audited(card, changed) if changed else None,
        after_relabelled=audited(fairer, changed) if changed else None,
        gap=goal.measure if goal else None,
        max_gap=goal.max_gap if goal else None,
        reached=reached,
        frontier=frontier,
        remarks=tuple(remarks),
    )


def _with_absent_roles(card: Scorecard, asked: Spec, table: Table) -> Scorecard:
    """The model keeps its key, and what it must never read, even if these rows lack those columns."""
    protected = (*card.spec.protected, *(name for name in asked.protected if table.find(name) is None))
    spec = with_fields(card.spec, id=card.spec.id or asked.id, protected=tuple(dict.fromkeys(protected)))
    return with_fields(card, spec=spec)


def _undone(card: Scorecard) -> list[str]:
    """A new fit starts from the spec, which holds rules but not what else was done to the weights."""
    remarks = []
    if any(step.startswith(MITIGATED) for step in card.training.steps):
        remarks.append(
            "The earlier mitigation's rules are kept, but any search, balancing or reweighing is not. "
            "To narrow the gaps of two columns at once, cross them in --group."
        )
    if any(REBASED in step for step in card.training.steps):
        remarks.append("The earlier model's base rate is not kept. Move the intercept again with rnb refit.")
    return remarks


def _search_remarks(spec: Spec, goal: Goal, reached: bool, before: Audit, after: Audit) -> list[str]:
    remarks, rate = [], after.overall.outcome_rate or 0.0
    if not reached:
        remarks.append(f"No model has a gap within {goal.max_gap:g}, so this is the nearest.")
    if (after.overall.accuracy or 0.0) <= max(rate, 1 - rate) < (before.overall.accuracy or 0.0):
        remarks.append("The new model's decisions are no more accurate than giving everyone the same one.")
    if spec.method != "per-bin" and not (spec.plain or spec.non_negative):
        remarks.append("With --method per-bin the search can move each level alone, which usually costs less accuracy.")
    return remarks
