"""Put fitted cards together as one model, and count how that model scores its training rows."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.fitting.binning.cuts import even_starts
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import OwnCard, ScoreBands, Scorecard
from rnb_sql.scorecard.history import History
from rnb_sql.scorecard.segments import (
    Segment,
    Segmentation,
    SegmentedCard,
    cards_of,
)
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.expressions import first_passing
from rnb_sql.sql.templates import subquery

_SCORE_BANDS = 20
_NO_ROWS = Segment(0.0, 0.0, 0.0)


def assemble_segments(
    rows: Labelled, binning: Binning, pooled: Scorecard, card_of_bin: Mapping[int, Scorecard]
) -> SegmentedCard:
    """The model, described by `rows`, which are those that `pooled` was fitted on."""
    return _with_training_scores(joined_cards(binning, pooled, card_of_bin), rows)


def joined_cards(
    binning: Binning, pooled: Scorecard, card_of_bin: Mapping[int, Scorecard]
) -> SegmentedCard:
    """A model that scores as it should, though its segments' rows have not been counted."""
    assert all(card.scale == pooled.scale for card in card_of_bin.values())
    # The scores have one order of features, which also breaks ties between reasons.
    names = [each.name for card in (pooled, *card_of_bin.values()) for each in card.features]
    segments = [_NO_ROWS] * binning.levels
    for bin_index, card in card_of_bin.items():
        features = tuple(sorted(card.features, key=lambda feature: names.index(feature.name)))
        training = replace(card.training, history=History())
        segments[bin_index] = replace(_NO_ROWS, card=OwnCard(card.intercept, features, training))
    fields = asdict(pooled)
    fields["spec"] = replace(pooled.spec, segment=binning.column)
    segmentation = Segmentation(binning, tuple(segments), _NO_ROWS, pooled.training.scores)
    return SegmentedCard(**fields, segmentation=segmentation)


def _with_training_scores(card: SegmentedCard, rows: Labelled) -> SegmentedCard:
    """With each segment's size and mean score, and the distribution of all scores."""
    segmentation, table = card.segmentation, rows.table
    binning, literal, cuts = segmentation.binning, table.dialect.literal, _even_cuts(card)
    carried = [
        (LevelRule(table, binning, cleans=True).direct(range(binning.bin_count)), "segment_bin"),
        (rows.y, "y"),
        (rows.weight or literal(1.0), "w"),
    ]
    tests = [f"s.score < {literal(cut)}" for cut in cuts]
    found = table.rows(
        "fit/segment_scores",
        scores=subquery(brief_scores_query(card, table, carried)),
        band=first_passing(table.dialect, tests, list(map(literal, range(len(cuts) + 1)))),
    )
    # By level and band: the positives, the negatives and the sum of scores. Rare values come last.
    sums = np.zeros((binning.levels + 1, len(cuts) + 1, 3))
    for bin_index, band, *figures in found:
        sums[min(int(bin_index), binning.levels), int(band)] += np.array(figures, dtype=float)
    *segments, rare = (
        _counted(segment, *by_band.sum(axis=0).tolist())
        for segment, by_band in zip((*segmentation.segments, segmentation.rare), sums)
    )
    return replace(
        card,
        training=replace(card.training, scores=_bands(cuts, sums[:, :, :2].sum(axis=(0, 2)))),
        segmentation=replace(segmentation, segments=tuple(segments), rare=rare),
    )


def _counted(segment: Segment, positives: float, negatives: float, scores: float) -> Segment:
    weight = positives + negatives
    # Without the last digits, which differ when the same rows are added up in another order
    positives, negatives, mean_score = (
        float(f"{each:.12g}") for each in (positives, negatives, scores / (weight or 1))
    )
    return replace(segment, positives=positives, negatives=negatives, mean_score=mean_score)


def _even_cuts(card: SegmentedCard) -> list[float]:
    """Those of the cards' own cuts that divide all scores about evenly."""
    *segment_cards, pooled = cards = cards_of(card)
    weights = [each.training.positives + each.training.negatives for each in segment_cards]
    weights.append(max(pooled.training.positives + pooled.training.negatives - sum(weights), 0))
    # Each band's weight is put at its lower cut.
    weight_from: dict[float, float] = {}
    for each, weight in zip(cards, weights):
        bands = each.training.scores
        for cut, share in zip((-np.inf, *bands.cuts), bands.shares):
            weight_from[cut] = weight_from.get(cut, 0.0) + weight * share
    cuts = sorted(weight_from)
    starts = even_starts(np.array([weight_from[cut] for cut in cuts]), _SCORE_BANDS)
    return [cuts[start] for start in starts[1:]]


def _bands(cuts: Sequence[float], weights: Floats) -> ScoreBands:
    """A band that no row is in joins its neighbour."""
    filled = np.flatnonzero(weights)
    shares = np.round(weights[filled] / weights.sum(), 12)
    return ScoreBands(tuple(cuts[band - 1] for band in filled[1:]), tuple(shares.tolist()))
