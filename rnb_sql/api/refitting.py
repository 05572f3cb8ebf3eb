"""Fitting a model again on newer rows."""

from collections.abc import Sequence
from dataclasses import replace as with_changes
from typing import Any

from msgspec.structs import replace

from rnb_sql.api.keywords import Names
from rnb_sql.api.opening import open_for_model
from rnb_sql.api.refitting_segments import on_columns_of, refitted_segments
from rnb_sql.arguments import check_share, listed
from rnb_sql.data.mismatch import check_match, mismatch_error, mismatches
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.drift.retraining import judged
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.evaluation.changes import Changes, WorseModelError, changes
from rnb_sql.evaluation.scored import deciding_at
from rnb_sql.fairness.repeating import (
    applicants_again,
    at_chosen_rate,
    at_observed_rate,
    refitted,
    with_weighting,
)
from rnb_sql.fitting.refit import labelled_again
from rnb_sql.fitting.same_outcome import check_same_outcome
from rnb_sql.options import option
from rnb_sql.policy.inheriting import with_policy_of
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import shared_card
from rnb_sql.scorecard.derived import sources_of
from rnb_sql.scorecard.segments import SegmentedCard
from rnb_sql.scoring.copying import keeping_bins, without_copies


def refit_model(
    old: Scorecard,
    data: Any,
    *,
    drop: Names | None,
    new_bins: bool,
    intercept_only: bool,
    base_rate: float | None,
    rejects: str | None,
    weight: str | None,
    frequency: str | None,
    threshold: float | None,
    holdout: float | None,
    test_where: str | None,
    allow_mismatch: bool,
    allow_worse: bool,
    options: DataOptions,
) -> tuple[Scorecard, Changes]:
    """The new scorecard, and how it differs from the old one on `data`."""
    dropped, plan = listed(drop), ValidationPlan(holdout=holdout, test_where=test_where)
    for name, value in (("base_rate", base_rate), ("rejects", rejects), ("threshold", threshold)):
        if value is not None:
            old.require_binary(option(name))
    intercept_only = intercept_only or base_rate is not None
    if intercept_only and (dropped or new_bins):
        raise RnbError(
            f"Moving only the intercept goes with neither {option('drop')} nor "
            f"{option('new_bins', True)}."
        )
    if base_rate is not None:
        check_share(option("base_rate"), base_rate)
        if plan:
            raise RnbError(
                f"{option('base_rate')} reads no outcomes, so there is nothing to hold out. "
                f"Use {option('intercept_only', True)}, or hold out no rows."
            )
    spec = old.spec if threshold is None else deciding_at(old, threshold).spec
    with open_for_model(old, data, **options) as opened, keeping_bins(opened) as table:
        if base_rate is None and table.find(spec.target) is None:
            instead = f", or move only the intercept with {option('base_rate')}"
            raise RnbError(
                f"{table.name} has no outcome column {spec.target!r}. "
                f"Map it with {option('rename')}{instead * (spec.outcome == 'binary')}."
            )
        spec = with_weighting(spec, table, weight, frequency, may_be_absent=intercept_only)
        if intercept_only:
            check_match(old, table, allow_mismatch)
        if base_rate is not None:
            card = with_policy_of(old, at_chosen_rate(old, table, spec, base_rate))
            return card, changes(old, card, table, spec.frequency, (None, None))

        accepted, declined = applicants_again(old, table, spec, rejects)
        rows, skipped = labelled_again(old, accepted, spec)
        check_same_outcome(rows, spec)
        with plan.splits(rows, rows.id) as splits:
            training, test = (splits[0].training, splits[0].test) if splits else (rows, rows)
            if splits or isinstance(old, SegmentedCard):  # then other rows are scored than fitted
                training = with_changes(training, table=without_copies(training.table))
            if intercept_only:
                card = at_observed_rate(old, training, skipped, spec)
            else:
                dropped = _features_named(old, dropped)
                declined = declined and declined.in_training(plan)
                if isinstance(old, SegmentedCard):
                    card = refitted_segments(old, training, skipped, spec, dropped, new_bins)
                else:
                    card = refitted(old, training, skipped, spec, dropped, new_bins, declined)
                if not (new_bins or allow_mismatch):
                    _check_bins_fit(old, card, table)
            card = with_policy_of(old, card)
            # A model that loses a feature, or keeps its points, may rightly rank less well.
            should_rank = not (dropped or intercept_only)
            result = judged(old, card, table, spec, test, plan, should_rank)
    if not (result.passed or allow_worse):
        raise WorseModelError(result)
    return _with_validation(card, result, plan), result


def _with_validation(card: Scorecard, result: Changes, plan: ValidationPlan) -> Scorecard:
    if not plan:
        return card
    figures = {each.name: each.after for each in result.figures}
    if card.outcome.kind == "binary":
        auc = "" if figures["auc"] is None else f", AUC {figures['auc']:.4f}"
        summary = f"Brier {figures['brier']:.4f}{auc}"
    elif (explained := figures["deviance_explained"]) is None:
        summary = "the outcome did not vary"
    else:
        summary = f"{explained:.2%} of the deviance explained"
    return card.with_steps(f"{plan}: {summary}.", holdout=plan.holdout)


def _features_named(card: Scorecard, drop: Sequence[str]) -> list[str]:
    """The columns to drop, as the model spells them, and all that are derived from them."""
    names = list(card.binnings())
    sources = {name: sources_of(card.derived, name) for name in names}
    by_folded = {each.casefold(): each for of_name in sources.values() for each in of_name}
    for name in drop:
        if name.casefold() not in by_folded:
            raise RnbError(
                f"The model has no feature {name!r} to drop. {did_you_mean(name, names)}"
            )
    asked = [by_folded[name.casefold()] for name in drop]
    derived = [name for name in names if name not in asked and sources[name].intersection(asked)]
    dropped = [*(name for name in asked if name in names), *derived]
    if set(dropped) == set(names):
        raise RnbError("Dropping those leaves no feature.")
    return dropped


def _check_bins_fit(old: Scorecard, new: Scorecard, table: Table) -> None:
    """A column that broke upstream would lose its evidence, or teach the model wrong values."""
    if isinstance(old, SegmentedCard):
        carried = on_columns_of(old, new)
    else:
        kept = {feature.name for feature in shared_card(new).features}
        earlier = shared_card(old)
        features = tuple(each for each in earlier.features if each.name in kept)
        carried = replace(earlier, features=features)
    if severe := [each.description for each in mismatches(carried, table) if each.is_severe]:
        remedy = (
            f"Correct the data, {option('drop')} the feature, or give "
            f"{option('allow_mismatch', True)} to fit on these values."
        )
        raise mismatch_error(table, severe, remedy)
