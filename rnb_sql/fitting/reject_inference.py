"""Fit a model's points again on all applicants, with inferred outcomes for those declined.

Inferred outcomes are no evidence. So the features, their bins, the p-values, the standard errors
and the effective sample size all stay those of the model of the accepted rows.
"""

import math
from dataclasses import replace as with_changes

import numpy as np
from msgspec.structs import replace

from rnb_sql.data.drawing import kept
from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.data.rejects import Rejects
from rnb_sql.errors import RnbError
from rnb_sql.fitting.augmenting import augmented
from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.fit import estimate
from rnb_sql.fitting.refit import prepare_again
from rnb_sql.fitting.sparse_levels import with_sparse_levels_filled
from rnb_sql.messages import notes, progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Feature, Level, Scorecard
from rnb_sql.scorecard.history import Inference
from rnb_sql.scorecard.spec import Spec

_MOSTLY = 0.9  # of the rejects, missing in a column that the accepted rows have


def inferring(spec: Spec) -> Spec:
    """The spec that a model with rejects keeps: it names the method, and holds no SQL."""
    if spec.base_rate is not None:
        raise RnbError(
            f"With {option('base_rate')}, the rejects' share of all applicants is unknown. "
            f"Say what each row stands for with {option('weight')} instead."
        )
    return replace(spec, rejects=None, infer=spec.infer or "fuzzy")


def check_no_inference(spec: Spec) -> None:
    """Stop if the spec says how to infer outcomes, though no rows are marked as rejects."""
    if spec.infer or spec.reject_odds != 1:
        raise RnbError(
            f"Inferring outcomes needs {option('rejects')}, the condition that declined rows meet."
        )


def with_inferred_outcomes(
    observed: Scorecard, accepted: Labelled, rejects: Rejects, earlier: Scorecard | None = None
) -> Scorecard:
    """The model of all applicants. `observed` was fitted on the `accepted` rows.

    A level with next to no rows takes its points from an `earlier` model with the same bins.
    """
    progress.info("Inferring the rejects' outcomes")
    spec, rows = observed.spec, augmented(observed, accepted, rejects)
    with kept(rows.table) as table:
        rows = with_changes(rows, table=table)
        # The rows carry their weights in columns of their own.
        on_all = replace(spec, weight=None, frequency=None, id=rows.id)
        problem = prepare_again(
            observed, rows, on_all, 0, (), new_bins=False, lenient=(), offsets=_offsets(observed)
        )
        card = assemble(problem, estimate(problem))
    if earlier:
        card = with_sparse_levels_filled(card, earlier, problem.terms, problem.sample)

    before, after = observed.training, card.training
    inferred_weight = after.positives + after.negatives - before.positives - before.negatives
    inferred_rows = round(rejects.share * sum(totals(rejects.rows).repeated_rows))
    inference = Inference(
        where=rejects.where,
        method=spec.infer or "fuzzy",
        odds=spec.reject_odds,
        rows=inferred_rows,
        observed_rate=round(before.positives / (before.positives + before.negatives), 6),
        inferred_rate=round((after.positives - before.positives) / (inferred_weight or 1), 6),
    )
    training = replace(
        before,
        rows=before.rows + inferred_rows,
        positives=after.positives,
        negatives=after.negatives,
        scores=after.scores,
        findings=(
            *before.findings,
            *(each for each in after.findings if each.kind == "sparse_levels"),
        ),
        history=replace(before.history, inference=inference),
    )
    evidence = {feature.name: feature for feature in observed.features}
    features = tuple(_with_evidence_of(evidence[each.name], each) for each in card.features)
    for feature in features:
        _note_lost_points(evidence[feature.name], feature)
        _note_missing(evidence[feature.name], feature, inferred_weight)
    return replace(card, spec=spec, features=features, training=training)


def _offsets(observed: Scorecard) -> set[str]:
    """The features that keep the points that the accepted rows gave them.

    The fit of a pair, or of a category with many values, allows for the noise in its many small
    cells. Inferred outcomes have no noise, so fitting it again would take real evidence away.
    """
    has_one_weight = observed.spec.method != "per-bin"
    return {
        each.name
        for each in observed.features
        if _is_grouped(each) or (len(each.binnings) > 1 and has_one_weight)
    }


def _is_grouped(feature: Feature) -> bool:
    return any(level.expected_rate is not None for level in feature.levels)


def _with_expected_rate(observed: Level, level: Level) -> Level:
    """The rate to expect of a group's accepted rows, averaged with that inferred for the rest."""
    if observed.expected_rate is None or not level.rows:
        return level
    positives = observed.expected_rate * observed.rows + level.positives - observed.positives
    return replace(level, expected_rate=round(positives / level.rows, 6))


def _with_evidence_of(observed: Feature, feature: Feature) -> Feature:
    levels = feature.levels
    if _is_grouped(observed):  # only a level for missing values, which is the last, can be new
        shared = tuple(map(_with_expected_rate, observed.levels, levels))
        levels = (*shared, *levels[len(shared) :])
    return replace(
        feature,
        levels=levels,
        p_value=observed.p_value,
        std_error=_std_error(observed, feature),
        id_correlation=observed.id_correlation,
    )


def _std_error(observed: Feature, feature: Feature) -> float | None:
    """The points are as uncertain as before, but the weight multiplies other log relative risks."""
    risks = dict(zip(observed.labels(), (level.log_relative_risk for level in observed.levels)))
    shared = [
        (risks[label], level.log_relative_risk, level.rows)
        for label, level in zip(feature.labels(), feature.levels)
        if label in risks and level.rows
    ]
    if observed.std_error is None or len(shared) < 2:
        return None
    before, after, rows = np.array(shared).T
    variance_before, variance_after = np.diag(np.cov(before, after, aweights=rows, ddof=0))
    if min(variance_before, variance_after) < 1e-24:
        return None
    return float(f"{observed.std_error * math.sqrt(variance_before / variance_after):.6g}")


def _note_lost_points(observed: Feature, feature: Feature) -> None:
    """A weak feature's evidence can be shrunk to nothing, as inferred outcomes have no noise."""
    if observed.standardized_weight and not feature.standardized_weight:
        notes.warning("%s gives no points once the rejects are added.", feature.name)


def _note_missing(observed: Feature, feature: Feature, rejects: float) -> None:
    """A column that is filled in on approval tells who was declined, and nothing of their risk."""
    if len(feature.binnings) > 1 or not rejects:
        return
    before, after = (
        each.by_bin(lambda level: level.rows, 0.0)[each.binnings[0].missing_bin]
        for each in (observed, feature)
    )
    if after - before > _MOSTLY * rejects and before < (1 - _MOSTLY) * observed.rows:
        notes.warning(
            "%s is missing for %.0f%% of the rejects, and for few others. If it is only known "
            "once an applicant is accepted, leave it out with %s.",
            feature.name,
            100 * (after - before) / rejects,
            option("exclude"),
        )
