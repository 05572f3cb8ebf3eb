"""How often each class is predicted in training, which a drift check compares new rows with."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from rnb_sql.fitting.assembly import sampled_rows
from rnb_sql.fitting.binning.tally import summed
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import TIE, ClassesCard


def with_predicted_shares(
    cards: Sequence[Scorecard], terms: Sequence[Term], sample: Sample
) -> ClassesCard:
    """The model of these classes' cards, with the mix that it predicts for the sample."""
    rows = sampled_rows(cards[0].features, terms, sample)
    points = ([np.array(each.bin_points()) for each in card.features] for card in cards)
    scores = np.array(
        [rows.linear_predictor(card.initial_score, own) for card, own in zip(cards, points)]
    )
    likeliest = (scores >= scores.max(axis=0) - TIE).argmax(axis=0)
    return with_mix(cards, summed(likeliest, rows.weights, len(cards)).tolist())


def with_mix(cards: Sequence[Scorecard], weights: Sequence[float]) -> ClassesCard:
    """`weights` are those of the rows for which each class is predicted."""
    shares = (round(weight / sum(weights), 12) for weight in weights)
    return ClassesCard.of(
        [
            replace(card, training=replace(card.training, predicted_share=share))
            for card, share in zip(cards, shares)
        ]
    )
