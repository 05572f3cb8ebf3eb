"""Refit a model on newer rows without losing its mitigation, base rate or reject inference."""

from collections.abc import Sequence

from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled, label, unlabelled, with_present_weights
from rnb_sql.data.rejects import Rejects, split_applicants
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.outcome_definition import as_fitted, unweighted_remark
from rnb_sql.fairness.goals import Goal
from rnb_sql.fairness.mitigation_fit import MitigationFit
from rnb_sql.fairness.population import has_values
from rnb_sql.fairness.remembered import START_AFRESH
from rnb_sql.fitting.augmenting import augmented
from rnb_sql.fitting.baselines import with_sparse_periods_filled
from rnb_sql.fitting.fit import class_totals, solve
from rnb_sql.fitting.intercept import at_base_rate
from rnb_sql.fitting.overall_level import at_observed_level
from rnb_sql.fitting.refit import labelled_again, prepare_again
from rnb_sql.fitting.reject_inference import with_inferred_outcomes
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.history import BaseRate, History, Refit, Remedies
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scorecard.version import model_version


def applicants_again(
    card: Scorecard, table: Table, spec: Spec, condition: str | None
) -> tuple[Table, Rejects | None]:
    """The rows whose outcomes a refit may read, and the rejects of a model that had some."""
    inference = card.training.history.inference
    if inference and condition is None:
        raise RnbError(
            f"The model inferred outcomes for the rows where {inference.where}. SQL from a model "
            f"file is never run, so give that condition again with {option('rejects')}."
        )
    if condition is None:
        return table, None
    if not inference:
        raise RnbError(f"The model was fitted without rejects. Give {option('rejects')} to a fit.")
    return split_applicants(table, spec, condition)


def refitted(
    card: Scorecard,
    rows: Labelled,
    skipped: int,
    spec: Spec,
    dropped: Sequence[str],
    new_bins: bool,
    rejects: Rejects | None,
) -> Scorecard:
    """A base rate that was only the outcome rate of earlier rows gives way to that of these."""
    history = history_at(card, spec.threshold)
    is_chosen = history.base_rate and not history.base_rate.is_observed
    history = replace(history, base_rate=history.base_rate if is_chosen else None)
    if rejects is None:
        return _fitted(card, rows, skipped, spec, history, dropped, new_bins)

    problem = prepare_again(card, as_fitted(rows, spec), spec, skipped, dropped, new_bins, ())
    # Only the final model borrows points for sparse levels, since those include the multiplier.
    earlier = None if new_bins else card
    remade = with_inferred_outcomes(solve(problem), problem.rows, rejects, earlier)
    if history.base_rate:
        applicants = augmented(remade, problem.rows, rejects)
        remade = at_base_rate(remade, applicants, history.base_rate.rate)
    remade = replace(remade, spec=replace(remade.spec, id=spec.id, protected=spec.protected))
    remade = remade.with_history(replace(remade.training.history, base_rate=history.base_rate))
    return _as_refit_of(card, remade, new_bins)


def at_observed_rate(card: Scorecard, rows: Labelled, skipped: int, spec: Spec) -> Scorecard:
    """The model that predicts for the rows, on average, the outcome that they have.

    The points stay, unless the decisions would then undo a search.
    """
    if card.outcome.kind != "binary":
        class_totals(rows, spec)  # which refuses rows that never have the outcome
        moved = at_observed_level(card, rows)
        _report_findings(card, moved)
        return moved.with_history(_with_intercept_refit(card, history_at(card, None)))
    if card.training.history.inference and spec.reject_odds != 1:
        raise RnbError(
            "Matching the accepted rows' outcome rate would undo the multiplier on the rejects' "
            f"odds. Refit in full, or give all applicants' rate with {option('base_rate')}."
        )
    if spec.base_rate is not None:
        notes.warning(
            "The model keeps its base rate of %.2f%%. Give another with %s.",
            100 * spec.base_rate,
            option("base_rate"),
        )
    # The outcome that the model was fitted to, or moving the intercept would undo its relabel
    # rules.
    negatives, positives = class_totals(as_fitted(rows, spec), spec).weights
    target = BaseRate(positives / (negatives + positives), True, card.scale.whole_points)
    moved = _moved(card, rows, spec, target)
    if keeps_its_gaps(moved, rows):
        return moved
    return _searched_again(card, rows, skipped, spec, target)


def at_chosen_rate(card: Scorecard, table: Table, spec: Spec, base_rate: float) -> Scorecard:
    """The model whose mean probability on the table is the base rate.

    The points stay, unless the decisions would then undo a search. Only that needs outcomes.
    """
    rows = unlabelled(table, spec)
    if spec.base_rate is not None:
        spec = replace(spec, base_rate=float(base_rate))
        if has_values(table, spec.target):  # they may be another enriched sample
            rows, _ = label(table, spec, card.outcome, relabel=False)
    target = BaseRate(float(base_rate), False, card.scale.whole_points)
    moved = _moved(card, rows, spec, target)
    limits = (card.training.history.remedies or Remedies()).limits
    has_outcome = bool(limits) and has_values(table, spec.target)
    if any(limit.measure != "demographic_parity" for limit in limits):
        if not has_outcome:
            raise _needs_outcome(table, spec, "Checking")
        rows, _ = label(table, spec, card.outcome, relabel=False)
    if keeps_its_gaps(moved, rows):
        return moved
    if not has_outcome:
        raise _needs_outcome(
            table, spec, "At this base rate the model is over its limit. Narrowing"
        )
    return _searched_again(card, *labelled_again(card, table, spec), spec, target)


def _moved(card: Scorecard, rows: Labelled, spec: Spec, target: BaseRate) -> Scorecard:
    history = _with_intercept_refit(card, history_at(card, spec.threshold))
    deciding = replace(
        card, spec=replace(card.spec, threshold=spec.threshold, base_rate=spec.base_rate)
    )
    moved = at_base_rate(deciding, rows, target.rate)
    return moved.with_history(replace(history, base_rate=target))


def _with_intercept_refit(parent: Scorecard, history: History) -> History:
    refit = Refit(model_version(parent), "intercept")
    return replace(history, refits=(*history.refits_of_points, refit))


def _searched_again(
    card: Scorecard, rows: Labelled, skipped: int, spec: Spec, target: BaseRate
) -> Scorecard:
    notes.warning(
        "Moving the intercept alone would widen the gap past its limit, so the search was run "
        "again."
    )
    history = replace(history_at(card, spec.threshold), base_rate=target)
    return _fitted(card, rows, skipped, spec, history, (), new_bins=False)


def history_at(card: Scorecard, threshold: float | None) -> History:
    """What a model made from this one, and deciding at `threshold`, starts from."""
    history = card.training.history.without_validation
    remedies = history.remedies
    if remedies and remedies.balancing and threshold != card.spec.threshold:
        remedies = replace(remedies, balancing=replace(remedies.balancing, threshold_move=None))
    return replace(history, remedies=remedies)


def keeps_its_gaps(card: Scorecard, rows: Labelled) -> bool:
    """Whether the card's decisions on these rows are within every limit that a search has set."""
    goals = [
        Goal.of(limit, rows) for limit in (card.training.history.remedies or Remedies()).limits
    ]
    measured = [goal.figures_of([card], rows)[0] for goal in goals]
    if not all(map(Goal.is_kept, goals, measured)):
        return False
    for goal, figures in zip(goals, measured):
        goal.note_excess(figures)
    return True


def with_weighting(
    spec: Spec, table: Table, weight: str | None, frequency: str | None, may_be_absent: bool
) -> Spec:
    """With this weight and this frequency, each by default the spec's.

    A column has only one of the two roles.
    """
    given = [table.actual(name) for name in (weight, frequency) if name]
    if len(set(given)) < len(given):
        raise RnbError(f"{option('weight')} and {option('frequency')} name the same column.")
    own = [
        name if name and table.find(name) not in given else None
        for name in (spec.weight, spec.frequency)
    ]
    spec = replace(spec, weight=weight or own[0], frequency=frequency or own[1])
    for role, name in (("weight", spec.weight), ("frequency", spec.frequency)):
        if name and table.find(name) is None:
            if not may_be_absent:
                raise RnbError(
                    f"{table.name} has no column {name!r}, the model's {role}. Name one with "
                    f"{option(role)}."
                )
            notes.warning("%s", unweighted_remark(table, name))
    return with_present_weights(spec, table)


def _fitted(
    card: Scorecard,
    rows: Labelled,
    skipped: int,
    spec: Spec,
    history: History,
    dropped: Sequence[str],
    new_bins: bool,
) -> Scorecard:
    if history.remedies == Remedies():  # a mitigation that only changed the spec
        history = replace(history, remedies=None)
    remade = MitigationFit(card, spec, history, rows, skipped, dropped, new_bins).fitted().card
    return _as_refit_of(card, with_sparse_periods_filled(remade, card, rows), new_bins)


def _as_refit_of(card: Scorecard, remade: Scorecard, new_bins: bool) -> Scorecard:
    """Record the parent, and report what the refit found that the parent did not."""
    _report_findings(card, remade)
    refit = Refit(model_version(card), "new_bins" if new_bins else "same_bins")
    return remade.with_history(replace(remade.training.history, refits=(refit,)))


def _report_findings(parent: Scorecard, remade: Scorecard) -> None:
    for finding in remade.training.findings:
        if finding not in parent.training.findings:
            notes.warning("%s.", finding.text)


def _needs_outcome(table: Table, spec: Spec, doing: str) -> RnbError:
    return RnbError(
        f"{doing} the gap that the model was mitigated for needs the outcome, and {table.name} "
        f"has no values of {spec.target!r}. Give rows that have it. {START_AFRESH}"
    )
