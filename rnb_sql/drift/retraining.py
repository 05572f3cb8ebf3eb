"""Whether a refitted model is surely worse than the one that it would replace."""

from dataclasses import replace

from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.drift import outcome_retraining
from rnb_sql.drift.expected import outcome_size
from rnb_sql.drift.limits import CHANCE_Z
from rnb_sql.drift.performance import Promise
from rnb_sql.drift.verdicts import Arrived, auc_error, ranking_verdict
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.changes import Changes, changes, figures_on, paired_figures
from rnb_sql.evaluation.outcome_changes import outcome_changes
from rnb_sql.evaluation.outcome_definition import as_fitted, relabels
from rnb_sql.evaluation.results import Against, Figures
from rnb_sql.evaluation.scored import without_unique_id
from rnb_sql.fitting.sample_size import effective_size, sampling_efficiency
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import cards_of, feature_names
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.columns import can_score
from rnb_sql.scoring.copying import copy_bins

_CASES_PER_FEATURE = 10  # the usual least number of events per variable
_SHARE_OF_CASES = 0.1
# Of the pairs of rows that the earlier model ranked wrongly, a leak leaves under this share.
_ERRORS_LEFT_BY_LEAK = 0.2
_NEARLY_PERFECT = 0.97  # an AUC above this leaves too few wrong pairs to judge by
_CASES_FOR_LEAK = 30  # fewer may be ranked perfectly by luck
_CASES = {
    "binary": "cases of the rarer outcome",
    "classes": "cases of the rarest class",
    "time": "events",
    **dict.fromkeys(("poisson", "tweedie"), "rows with an outcome above 0"),
}


def judged(
    old: Scorecard,
    new: Scorecard,
    table: Table,
    spec: Spec,
    test: Labelled,
    plan: ValidationPlan,
    should_rank: bool,
) -> Changes:
    """The changes, and whatever shows on the test rows that the new model is surely worse."""
    progress.info("Comparing the models")
    judge = _judged_binary if old.outcome.kind == "binary" else _judged_outcome
    result = judge(old, new, table, spec, test, bool(plan), should_rank)
    return replace(
        result,
        held_out=str(plan) if plan else None,
        remarks=_seen_remarks(old, table, plan) if result.against else (),
        passed=not result.problems,
    )


def _judged_binary(
    old: Scorecard,
    new: Scorecard,
    table: Table,
    spec: Spec,
    test: Labelled,
    is_held_out: bool,
    should_rank: bool,
) -> Changes:
    def measured(
        rows: Labelled, is_paired: bool
    ) -> tuple[Figures | None, Figures | None, Against | None]:
        if is_paired and can_score(old, table) and can_score(new, table):
            return paired_figures(old, new, rows)
        threshold = new.spec.threshold
        return figures_on(old, rows, threshold), figures_on(new, rows, threshold), None

    test = without_unique_id(test)
    copy_bins(test.table, [old, new], reading=[*test.expressions, as_fitted(test, spec).y])
    before, after, against = measured(test, is_held_out and not relabels(spec))
    result = changes(old, new, table, spec.frequency, (before, after))
    if relabels(spec):  # the models are judged on the outcome that they were fitted to
        before, after, against = measured(as_fitted(test, spec), is_held_out)
    if before is None or after is None:
        return result
    if after.auc is None:
        if is_held_out:
            raise RnbError(
                f"The held-out rows have only one class of {spec.target!r}, so the models cannot "
                "be compared. Hold out more rows."
            )
        return result

    size = _outcome_observations(test) if test.weight else after.rows
    problems = reversed_outcomes(before, size)
    if should_rank:
        problems += lost_ranking(old, before, after, size)
        problems += too_few_cases(old, new) + suspected_leak(old, new, after, size)
    if against:
        # A model that was moved to a chosen base rate is not meant to match these rows' rate.
        base_rate = new.training.history.base_rate
        is_calibrated = (base_rate is None or base_rate.is_observed) and spec.reject_odds == 1
        problems += beaten_by_earlier(against, is_calibrated)
    return replace(result, against=against, problems=tuple(problems))


def _judged_outcome(
    old: Scorecard,
    new: Scorecard,
    table: Table,
    spec: Spec,
    test: Labelled,
    is_held_out: bool,
    should_rank: bool,
) -> Changes:
    checks = outcome_retraining
    if not can_score(old, table):
        after = checks.measured_after(new, None, test)
        return outcome_changes(old, new, table, spec.frequency, (None, after))
    before, evidence = checks.measured_before(old, test)
    after = checks.measured_after(new, old if is_held_out else None, test)
    problems = checks.reversed_outcomes(evidence) + checks.changed_unit(evidence)
    if should_rank:
        problems += checks.lost_ranking(old, new, evidence)
        problems += too_few_cases(old, new) + checks.suspected_leak(old, new, before, after)
    problems += checks.beaten_by_earlier(after.against)
    result = outcome_changes(old, new, table, spec.frequency, (before, after))
    return replace(result, against=after.against, problems=tuple(problems))


def _seen_remarks(old: Scorecard, table: Table, plan: ValidationPlan) -> tuple[str, ...]:
    """A hold-out goes by a hash of the row, so the same share holds out the same rows each time."""
    is_unseen = plan.holdout in (None, old.training.history.holdout)
    if old.training.source != table.name or is_unseen:
        return ()
    return (
        f"The earlier model was fitted on {table.name} too, so it may have seen some held-out "
        f"rows, which flatters it. Hold out rows that arrived since, with {option('test_where')}.",
    )


def beaten_by_earlier(against: Against, judge_brier: bool) -> list[str]:
    """Each figure on which the earlier model is better beyond chance, in words."""
    problems = []
    if against.low is not None and against.high is not None and against.high < 0:
        problems.append(
            f"Its AUC is {-against.auc_difference:.4f} lower than the earlier model's "
            f"(95% interval {-against.high:.4f} to {-against.low:.4f})."
        )
    if judge_brier and against.brier_low is not None and against.brier_low > 0:
        problems.append(
            f"Its Brier score is {against.brier_difference:.4f} higher than the earlier model's "
            f"(95% interval {against.brier_low:.4f} to {against.brier_high:.4f})."
        )
    return problems


def reversed_outcomes(earlier: Figures, size: float) -> list[str]:
    """If the classes were swapped, the new model beats the earlier one by learning the mistake."""
    error = auc_error(Arrived(earlier, share=1.0, observations=size))
    if earlier.auc is None or error is None or earlier.auc + CHANCE_Z * error >= 0.5:
        return []
    return [
        f"The earlier model ranks these rows backwards, with an AUC of {earlier.auc:.4f}. "
        "Check that the outcome's values have not been swapped."
    ]


def lost_ranking(card: Scorecard, earlier: Figures, refitted: Figures, size: float) -> list[str]:
    """On outcomes that are noise both models do badly, so their difference shows nothing.

    The new model is therefore also held to what the earlier one, `card`, did in its own training,
    by the rule of a drift alarm.
    """
    if not card.has_counts:
        return []
    promise = Promise.of(card)
    # The earlier model's bands say how hard these rows should be to rank.
    judged = replace(refitted, bands=earlier.bands)
    if ranking_verdict(promise, Arrived(judged, share=1.0, observations=size)) == "stable":
        return []
    return [
        f"Its AUC is {refitted.auc:.4f}, where the earlier model's training leads us to expect "
        f"{promise.expected_auc(earlier.bands):.4f}. Check that each outcome is on the right row."
    ]


def too_few_cases(earlier: Scorecard, refitted: Scorecard) -> list[str]:
    """A load that lost most of its rows gives a worse model, and too few rows to show that on."""
    if not earlier.has_counts:
        return []
    before, after = map(_rarer_cases, (earlier, refitted))
    if after >= min(_CASES_PER_FEATURE * len(feature_names(refitted)), _SHARE_OF_CASES * before):
        return []
    cases = _CASES.get(earlier.outcome.distribution or earlier.outcome.kind, "rows")
    return [
        f"It was fitted on {after:,.0f} {cases}, where the earlier model had "
        f"{before:,.0f}. Check that all the rows were loaded."
    ]


def suspected_leak(
    earlier: Scorecard, refitted: Scorecard, figures: Figures, size: float
) -> list[str]:
    """The same features do not become nearly perfect, unless one now records the outcome.

    Held-out rows have the leak too, so the new model wins on them and fails only once it is live.
    """
    if not earlier.has_counts or figures.auc_low is None or figures.outcome_rate is None:
        return []
    before = Promise.of(earlier).auc
    cases = size * min(figures.outcome_rate, 1 - figures.outcome_rate)
    if before > _NEARLY_PERFECT or cases < _CASES_FOR_LEAK:
        return []
    # A promise is only an estimate, so the new model's must agree with its measured AUC.
    after = min(figures.auc_low, Promise.of(refitted).auc)
    if 1 - after >= _ERRORS_LEFT_BY_LEAK * (1 - before):
        return []
    return [
        f"Its AUC is {figures.auc:.4f}, where the earlier model's training leads us to expect "
        f"{before:.4f}. Check that no feature was filled in after the outcome was known."
    ]


def _rarer_cases(card: Scorecard) -> float:
    """The effective number of the training rows that hold most of the evidence."""
    training = card.training
    rows = training.positives + training.negatives
    if card.outcome.kind == "binary":
        cases = min(training.positives, training.negatives)
    elif card.outcome.distribution == "normal":
        cases = rows
    else:
        cases = min(each.training.positives for each in cards_of(card))
    return cases / rows * outcome_size(card, 1)


def _outcome_observations(rows: Labelled) -> float:
    """The effective size of weighted rows. Repeated ids are allowed for by the AUC's interval."""
    sizes = totals(rows)
    return effective_size(sizes) * sampling_efficiency(sizes, rows.outcome)
