"""Points for the levels that a refit has next to no rows for, which would otherwise get none.

A range takes the evidence of its neighbours. Any other level keeps the distance from its feature's
remaining levels that it had in the earlier model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rnb_sql.errors import listing
from rnb_sql.fitting.assembly import columns_of, score_bands
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.class_mix import with_predicted_shares
from rnb_sql.fitting.missing import scoring_bins
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.score_range import on_its_range
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Feature, Finding, Level, Scorecard, level_bins
from rnb_sql.scorecard.segments import cards_of

# In observations. A level with fewer is sparse if it has also shrunk: the first by its share, the
# second by its size.
_FEW = 20
_NEXT_TO_NONE = 5
_EMPTY = Level(0.0, 0.0, 0.0, 0.0, 0.0, None, 0.0)


class _Grid(NamedTuple):
    """A feature's figures, with an axis for each of its columns."""

    shares: Floats
    evidence: Floats  # the log relative risk, then the linear predictor's effect, on one more axis
    is_borrowed: np.ndarray

    @classmethod
    def of(cls, feature: Feature, card: Scorecard) -> "_Grid":
        levels = feature.by_bin(lambda level: level, _EMPTY)
        shape = [each.bin_count for each in feature.binnings]
        evidence = [(level.log_relative_risk, level.points / card.scale.factor) for level in levels]
        return cls(
            np.reshape([level.rows / (feature.rows or 1) for level in levels], shape),
            np.reshape(evidence, [*shape, 2]),
            np.reshape([level.is_borrowed for level in levels], shape),
        )


def earlier_bins(binning: Binning, earlier: Binning) -> list[int]:
    """Each bin's place in an earlier binning with the same cuts.

    A new group's is the bin of unseen values.
    """
    keys = earlier.trimmed_values()
    bin_of_value = {keys[text]: bin_index for text, bin_index in earlier.bin_of_value().items()}
    places = [
        {bin_of_value.get(value, earlier.unseen_bin) for value in group} for group in binning.groups
    ]
    groups = [min(bins) if len(bins) == 1 else earlier.unseen_bin for bins in places]
    return [*range(binning.ranges), *groups, earlier.missing_bin, earlier.unseen_bin]


def with_sparse_levels_filled(
    card: Scorecard, earlier: Scorecard, terms: Sequence[Term], sample: Sample
) -> Scorecard:
    """`card` was fitted on the earlier model's bins.

    The terms have the bins of the sample's rows.
    """
    if card.outcome.classes:
        by_class = zip(cards_of(card), cards_of(earlier))
        cards = [_card_filled(own, parent, terms, sample) for own, parent in by_class]
        return with_predicted_shares(cards, terms, sample)
    return _card_filled(card, earlier, terms, sample)


def _card_filled(
    card: Scorecard, earlier: Scorecard, terms: Sequence[Term], sample: Sample
) -> Scorecard:
    parents = {columns_of(feature): feature for feature in earlier.features}
    features = tuple(
        _filled(feature, card, parents[columns_of(feature)], earlier) for feature in card.features
    )
    if features == card.features:
        return card
    bands = score_bands(card.initial_score, features, terms, sample)
    findings = (*card.training.findings, *filter(None, map(_finding, features)))
    training = replace(card.training, scores=bands, findings=findings)
    return on_its_range(replace(card, features=features, training=training), terms, sample)


def _finding(feature: Feature) -> Finding | None:
    labels = [label for label, level in zip(feature.labels(), feature.levels) if level.is_borrowed]
    text = (
        f"Found next to no rows in {listing(labels, 4)} of {feature.name}, "
        "so the points there come from the neighbouring ranges or the earlier model"
    )
    return Finding(feature.binnings[0].column, text, "sparse_levels") if labels else None


def _filled(feature: Feature, card: Scorecard, parent: Feature, earlier: Scorecard) -> Feature:
    if feature.binnings[0].words:  # its ranges are new
        return feature
    matched = np.ix_(*map(earlier_bins, feature.binnings, parent.binnings))
    now = _Grid.of(feature, card)
    before = _Grid(*(part[matched] for part in _Grid.of(parent, earlier)))
    if card.outcome.distribution == "normal":  # each fit counts the amount in a unit of its own
        before = before._replace(
            evidence=before.evidence * earlier.scale.factor / card.scale.factor
        )
    observations = card.training.observations, earlier.training.observations
    may_have_points = _may_have_points(feature, card)
    had_evidence = (before.shares > 0) | before.is_borrowed

    is_filled = (
        _is_sparse(now.shares, before.shares, before.is_borrowed, *observations) & had_evidence
    )
    evidence = now.evidence.copy()
    anchors = now.shares * (had_evidence & may_have_points & ~is_filled)
    # If the rows share no level with the earlier model's, there is no distance to keep.
    if not anchors.any():
        return feature
    offset = np.tensordot(anchors, now.evidence - before.evidence, anchors.ndim) / anchors.sum()
    evidence[is_filled] = before.evidence[is_filled] + offset

    for axis, binning in enumerate(feature.binnings):
        others = tuple(other for other in range(now.shares.ndim) if other != axis)
        margins = (
            now.shares.sum(others),
            before.shares.sum(others),
            np.asarray(before.is_borrowed.any(others)),
        )
        is_sparse = _is_sparse(*margins, *observations)[: binning.ranges]
        is_usable = np.asarray(may_have_points.any(others))[: binning.ranges]
        solid = np.flatnonzero(~is_sparse & is_usable)
        if len(solid) > 1:  # a range that is left alone has no evidence to give
            _interpolate(np.moveaxis(evidence, axis, 0), np.flatnonzero(is_sparse), solid)
            np.moveaxis(is_filled, axis, 0)[np.flatnonzero(is_sparse)] = True

    is_filled &= may_have_points
    return _with_evidence(feature, parent, card, evidence.reshape(-1, 2), is_filled.ravel())


def _is_sparse(
    shares: Floats,
    earlier_shares: Floats,
    was_sparse: np.ndarray,
    observations: float,
    earlier_observations: float,
) -> np.ndarray:
    sizes = shares * observations
    has_lost_share = (sizes < _FEW) & (was_sparse | (shares < earlier_shares / 4))
    has_lost_rows = (sizes < _NEXT_TO_NONE) & (sizes < earlier_shares * earlier_observations / 2)
    return np.asarray((sizes == 0) | has_lost_share | has_lost_rows)


def _may_have_points(feature: Feature, card: Scorecard) -> np.ndarray:
    allowed = np.ones([binning.bin_count for binning in feature.binnings], dtype=bool)
    allowed.flat[list(feature.proxy_bins)] = False
    for axis, binning in enumerate(feature.binnings):
        along = np.moveaxis(allowed, axis, 0)
        along[binning.unseen_bin] = False
        along[binning.missing_bin] &= card.spec.missing_rule(binning) == "level"
    return allowed


def _interpolate(evidence: Floats, sparse: np.ndarray, solid: np.ndarray) -> None:
    """In place along the first axis: between the nearest solid ranges, and level with the last one
    beyond it."""
    for place in sparse:
        weights = [np.interp(place, solid, solid == each) for each in solid]
        evidence[place] = np.tensordot(weights, evidence[solid], 1)


def _with_evidence(
    feature: Feature, parent: Feature, card: Scorecard, evidence: Floats, is_filled: np.ndarray
) -> Feature:
    if not is_filled.any():
        return feature
    binnings = tuple(
        replace(binning, has_missing=True)
        if earlier.has_missing and card.spec.missing_rule(binning) == "level"
        else binning
        for binning, earlier in zip(feature.binnings, parent.binnings)
    )
    empty = _EMPTY if card.training.total is None else replace(_EMPTY, total=0.0, exposure=0.0)
    levels = feature.by_bin(lambda level: level, empty)
    for bin_index in np.flatnonzero(is_filled):
        risk, effect = evidence[bin_index].tolist()
        has_evidence = abs(risk) > abs(effect) / 10
        levels[bin_index] = replace(
            levels[bin_index],
            log_relative_risk=risk,
            weight=effect / risk if has_evidence else None,
            points=card.scale.points(effect),
            is_borrowed=True,
        )
    # A missing value that takes another level's points follows that level.
    effects = np.array([level.points for level in levels]) / card.scale.factor
    sources = scoring_bins(binnings, card.spec, feature.proxy_bins, effects)
    levels = [
        level
        if level.points == levels[source].points
        else replace(level, points=levels[source].points, weight=None)
        for level, source in zip(levels, sources)
    ]
    filled = replace(
        feature,
        binnings=binnings,
        levels=tuple(levels[bin_index] for bin_index in level_bins(binnings)),
    )
    return (
        replace(filled, baseline=filled.mean_points) if card.spec.reasons_near is None else filled
    )
