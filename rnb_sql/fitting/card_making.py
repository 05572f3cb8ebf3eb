"""The last step of a fit: from its estimates to a scorecard, or to one for each class."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as with_fields

from rnb_sql.fitting.assembly import Assembly, score_bands
from rnb_sql.fitting.class_mix import with_predicted_shares
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.problem import Estimates, Problem
from rnb_sql.fitting.review import largest_effect, reviewed
from rnb_sql.fitting.sample_size import effective_size, sampling_efficiency
from rnb_sql.fitting.score_range import on_its_range
from rnb_sql.scorecard.card import Feature, Finding, Scorecard, Training
from rnb_sql.scorecard.derived import raw_columns
from rnb_sql.scorecard.raw_profile import RawProfile
from rnb_sql.sql.expressions import chunks
from rnb_sql.version import __version__


def assemble(problem: Problem, estimates: Estimates, findings: Sequence[Finding] = ()) -> Scorecard:
    """The scorecard, without the features that got no points.

    It lists these findings before the problem's.
    """
    assemblies = _assemblies(problem, estimates)
    scale = assemblies[0].scale
    by_card = [assembly.features(estimates.p_values) for assembly in assemblies]
    # A feature stays if it gives points to any class.
    strongest = [max(each, key=lambda one: largest_effect(one, scale)) for each in zip(*by_card)]
    decisions = replace(problem.decisions, findings=[*findings, *problem.decisions.findings])
    kept, decisions = reviewed(strongest, scale, decisions)
    names = {feature.name for feature in kept}
    columns = [binning.column for feature in kept for binning in feature.binnings]
    # A raw column that is a feature too is checked by its levels.
    only_raw = raw_columns(problem.rows.table.derived, columns).keys() - set(columns)
    profiles = tuple(each for each in problem.raw_profiles if each.binning.column in only_raw)
    cards = [
        _card(
            problem,
            estimates,
            assembly,
            tuple(each for each in features if each.name in names),
            decisions,
            profiles,
        )
        for assembly, features in zip(assemblies, by_card)
    ]
    if problem.rows.outcome.classes:
        return with_predicted_shares(cards, problem.terms, problem.sample)
    return on_its_range(cards[0], problem.terms, problem.sample)


def _assemblies(problem: Problem, estimates: Estimates) -> list[Assembly]:
    """One for each class, or the only one."""
    terms, weights, classes = problem.terms, estimates.weights, len(problem.rows.outcome.classes)
    whole = Assembly(
        terms, estimates.risks, weights, problem.sample, problem.spec, estimates.row_counts
    )
    if not classes:
        return [whole]
    return [
        replace(whole, risks=risks, weights=weights.of_class(place, classes), place=place)
        for place, risks in enumerate(chunks(estimates.risks, len(terms)))
    ]


def _card(
    problem: Problem,
    estimates: Estimates,
    assembly: Assembly,
    features: tuple[Feature, ...],
    decisions: Decisions,
    profiles: tuple[RawProfile, ...],
) -> Scorecard:
    spec, rows, sample, scale = problem.spec, problem.rows, problem.sample, assembly.scale
    negatives, positives = assembly.rows(0).sum(axis=0).tolist()
    totals = assembly.totals(0)
    total, exposure = (None, None) if totals is None else totals.sum(axis=0).tolist()
    outcome = rows.outcome
    if outcome.classes:
        outcome = with_fields(outcome, positive=(outcome.classes[assembly.place],))
    training = Training(
        source=rows.table.name,
        where=rows.table.filter_text,
        rows=sum(problem.totals.repeated_rows),
        skipped_rows=problem.skipped,
        positives=positives,
        negatives=negatives,
        scores=score_bands(scale.score(assembly.intercept), features, problem.terms, sample),
        left_out=tuple(decisions.left_out),
        package_version=__version__,
        observations=effective_size(problem.totals),
        id_observations=sample.id_observations,
        sampling_efficiency=sampling_efficiency(problem.totals, outcome),
        repeated_key=None if rows.id == spec.id else rows.id,
        findings=tuple(decisions.findings),
        sample_rate=rows.sample_rate,
        total=total,
        exposure=exposure,
        dispersion=estimates.dispersion,
        raw_profiles=profiles,
    )
    return Scorecard(
        spec,
        outcome,
        scale,
        assembly.intercept,
        features,
        training,
        period_effects=assembly.period_effects,
    )
