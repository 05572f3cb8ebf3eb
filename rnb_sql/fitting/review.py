"""After the weights are fitted: leave out the features that got no points, and mark those that look
too good."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rnb_sql.errors import listing
from rnb_sql.fitting.adjusting import is_adjusted
from rnb_sql.fitting.binning.tally import Floats, Tally, summed
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening.leaks import settled
from rnb_sql.fitting.screening.strength import SUSPECT_SHARE, explained_share, what_varies
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights, fit_weights
from rnb_sql.scorecard.card import Feature, Finding, Scale
from rnb_sql.scorecard.spec import Spec

NO_POINTS = 0.005  # in log odds: half a point on the usual scale
_FEW_POINTS = 0.05  # likewise: five points
_SURELY_ADDS = 1e-4  # a p-value
_SUSPECT_AUC = 0.8  # of one feature alone
_SUSPECT_SHARE = 0.1  # of a class, whose outcome one feature settles
_DOMINANT = 2 / 3  # of the rows: of a class this large, a feature must settle half
_MAX_SUSPECTS = 3
_NOTABLE_AUC = 0.005  # what a further suspect must add to the model, to be marked too
_MIN_TO_SUSPECT = 20  # observations of the rarer class
_ONLY_WITH_OTHERS = (
    "next to no evidence alone, but it adds to the other features, so per-bin would use it"
)


def reviewed(
    features: Sequence[Feature], scale: Scale, decisions: Decisions
) -> tuple[tuple[Feature, ...], Decisions]:
    """The features that stay on the card, and a copy of the decisions that accounts for the
    rest."""
    decisions = replace(
        decisions, left_out=list(decisions.left_out), findings=list(decisions.findings)
    )
    with_points = [each for each in features if largest_effect(each, scale) >= NO_POINTS]
    if not with_points:
        same = _what_is_predicted(decisions.spec)
        text = f"No column gives any points, so every row gets the same {same}"
        decisions.note("", text, "no_points")
    in_use = {binning.column for each in with_points or features for binning in each.binnings}
    kept = []
    for feature in features:
        column = feature.binnings[0].column
        needs_per_bin = _needs_per_bin(feature, scale, decisions.spec)
        if len(feature.binnings) > 1:
            if feature in with_points or decisions.spec.named_pairs:
                kept.append(feature)
        elif column in in_use or decisions.is_listed(column) or column in decisions.kept:
            kept.append(feature)
            if needs_per_bin:
                decisions.note(column, f"{column} has {_ONLY_WITH_OTHERS}", "needs_per_bin")
        elif needs_per_bin:
            decisions.leave_out(column, _ONLY_WITH_OTHERS, "needs_per_bin")
        else:
            decisions.leave_out(column, _idle_reason(feature), "no_points")
    unused = {each.column for each in decisions.left_out}
    decisions.findings = [each for each in decisions.findings if each.column not in unused]
    return tuple(kept), decisions


def _what_is_predicted(spec: Spec) -> str:
    if spec.exposure:
        return "rate"
    return "prediction" if spec.outcome in ("count", "amount") else "probability"


def suspects(
    terms: Sequence[Term], risks: Sequence[Risks], weights: Weights, sample: Sample, spec: Spec
) -> list[Finding]:
    """The features that are strong enough to be leaks, each with the model's AUC when it is fitted
    without them."""
    if sample.family is not BINOMIAL:
        return _strong_alone(terms, sample)
    of_time = _strong_alone(terms, sample) if sample.risk_sets else []
    marked = {finding.column for finding in of_time}
    doubts = [
        (doubt, term.name)
        for term, term_risks in zip(terms, risks)
        if term.name not in marked and (doubt := suspicion(term, term_risks, sample))
    ]
    if not doubts:
        return of_time
    with_it = _model_auc(terms, weights, sample)
    findings: list[Finding] = []
    for (_, why), name in sorted(doubts, reverse=True)[:_MAX_SUSPECTS]:
        others = [
            place
            for place, term in enumerate(terms)
            if all(each.column != name for each in term.binnings)
        ]
        rest, rest_risks = [terms[place] for place in others], [risks[place] for place in others]
        without = 0.5
        if rest:
            without = _model_auc(rest, fit_weights(rest, rest_risks, sample, spec), sample)
        # Where many columns are strong, one mark says enough.
        if findings and with_it - without < _NOTABLE_AUC:
            continue
        text = (
            f"{name} is suspiciously strong, so check that it is known before the outcome: {why}. "
            f"The training AUC is {with_it:.3f} with it and {without:.3f} without"
        )
        findings.append(Finding(name, text, "suspect"))
    return [*of_time, *findings]


def _strong_alone(terms: Sequence[Term], sample: Sample) -> list[Finding]:
    def share_of(term: Term) -> float:
        if sample.risk_sets is None:
            return explained_share(term.leave_one_out_bins, sample)
        by_person = np.zeros(len(sample.people.y), dtype=np.int32)
        by_person[sample.risk_sets.person] = term.leave_one_out_bins
        return explained_share(by_person, sample.people)

    singles = (term for term in terms if len(term.binnings) == 1 and not term.is_baseline)
    shares = [(share_of(term), term.name) for term in singles]
    return [
        Finding(
            name,
            f"{name} is suspiciously strong, so check that it is known before the outcome: alone "
            f"it explains {share:.0%} of how {what_varies(sample.people)} varies",
            "suspect",
        )
        for share, name in sorted(shares, reverse=True)[:_MAX_SUSPECTS]
        if share >= SUSPECT_SHARE
    ]


def largest_effect(feature: Feature, scale: Scale) -> float:
    """On the linear predictor."""
    return max((abs(level.points) for level in feature.levels), default=0.0) / abs(scale.factor)


def _needs_per_bin(feature: Feature, scale: Scale, spec: Spec) -> bool:
    """A weight can only scale a feature's own evidence, and some features matter only given the
    others."""
    # Adjusted evidence is already given the others, but a column that got no cut can have none.
    if spec.method != "relaxed" or (is_adjusted(spec) and len(feature.levels) > 1):
        return False
    evidence = max((abs(level.log_relative_risk) for level in feature.levels), default=0.0)
    is_weak = max(evidence / 2, largest_effect(feature, scale)) < _FEW_POINTS
    adds_to_others = feature.p_value is not None and feature.p_value < _SURELY_ADDS
    return is_weak and adds_to_others and not feature.proxy_bins


def _idle_reason(feature: Feature) -> str:
    if feature.proxy_bins:
        labels = [feature.bin_labels()[bin_index] for bin_index in feature.proxy_bins]
        return (
            f"no evidence apart from {listing(labels, 4)}, which all but identifies a protected "
            "group"
        )
    if len(feature.levels) == 1 and feature.binnings[0].cuts is not None:
        return "one level, since no cut tells the outcomes apart"
    return "no points, since it adds no evidence"


def suspicion(term: Term, risks: Risks, sample: Sample) -> tuple[float, str] | None:
    """The feature's AUC alone, and what is suspicious about it."""
    negatives, positives = (risks.counts / term.design_effect).T
    if (
        len(term.binnings) > 1
        or term.is_baseline
        or min(negatives.sum(), positives.sum()) < _MIN_TO_SUSPECT
    ):
        return None
    if term.grouping:  # its own counts flatter it
        rows = Rows([term.leave_one_out_bins], sample.y, sample.observations / term.design_effect)
        negatives, positives = rows.counts([term.size])[0].T
    alone = auc_of(risks.log_relative_risk, negatives, positives)
    if alone >= _SUSPECT_AUC:
        return alone, f"alone it has an AUC of {alone:.2f}"
    bins = np.arange(term.size - 1).astype(object)
    sums = np.column_stack([negatives, positives])
    by_class = settled(Tally(bins, sums, BINOMIAL, sample.observation_weight))
    class_weights = np.array([negatives.sum(), positives.sum()]) * sample.observation_weight
    class_shares = class_weights / class_weights.sum()
    for y, name in enumerate(("negatives", "positives")):
        # Honest columns often all but rule out a rare outcome, but seldom a common one.
        if by_class[y].share >= (_SUSPECT_SHARE if class_shares[y] < _DOMINANT else 0.5):
            return alone, f"it gives away {by_class[y].share:.0%} of the {name}"
    return None


def _model_auc(terms: Sequence[Term], weights: Weights, sample: Sample) -> float:
    rows = Rows([term.leave_one_out_bins for term in terms], sample.y, sample.observations)
    return auc_of(
        rows.linear_predictor(0.0, weights.effects),
        sample.observations * (1 - sample.y),
        sample.observations * sample.y,
    )


def auc_of(scores: Floats, negatives: Floats, positives: Floats) -> float:
    """The AUC of cells that have these scores, and so much of each class."""
    _, rank = np.unique(np.round(scores, 9), return_inverse=True)
    negatives, positives = summed(rank, negatives, 0), summed(rank, positives, 0)
    negatives_below = np.cumsum(negatives) - negatives / 2
    return float(positives @ negatives_below / (negatives.sum() * positives.sum()))
