"""The shares of rows that training leads us to expect in each bin."""

import math
from itertools import product
from typing import NamedTuple

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Feature, Scorecard, level_bins
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scoring.novelty import independent_rows, lost_shares

SCORE = "(score)"  # stands where a feature's name would
PREDICTED = "(predicted)"  # takes its place in a model of classes


class Bin(NamedTuple):
    """One bin of a feature or of the score, as training had it."""

    level: str
    trained: float  # its share of the training rows
    # How that share changes among new rows, some of which hold values that training never saw
    turnover: float = 0.0
    points: float = 0.0
    is_missing: bool = False
    is_unseen: bool = False
    is_new: bool = False  # unseen, or missing where training had no missing value


def score_bins(card: Scorecard) -> list[Bin]:
    """The bands of the training scores or, with classes, the class that was predicted."""
    if isinstance(card, ClassesCard):
        return [Bin(name, each.training.predicted_share) for name, each in card.cards.items()]
    bands = card.training.scores
    for digits in range(1, 17):  # the fewest that keep the cuts apart
        shown = tuple(round(cut, digits) for cut in bands.cuts)
        if len(set(shown)) == len(shown):
            break
    labels = Binning(SCORE, "number", shown).labels()
    return [Bin(label, float(share)) for label, share in zip(labels, bands.shares)]


def feature_bins(card: Scorecard, feature: Feature) -> list[Bin]:
    """Every bin of a feature. The rare values of training are expected among the unseen."""
    rows, all_rows = feature.by_bin(lambda level: level.rows, 0.0), feature.rows
    lost = dict(zip(level_bins(feature.binnings), lost_shares(card, feature)))
    labels, points, portions = feature.bin_labels(), feature.bin_points(), _unseen_portions(feature)
    all_lost = math.fsum(lost.values())
    crossed_bins = product(*(range(binning.bin_count) for binning in feature.binnings))
    bins = []
    for place, column_bins in enumerate(crossed_bins):
        parts = list(zip(feature.binnings, column_bins))
        bins.append(
            Bin(
                labels[place],
                trained=(rows[place] + portions[place] * feature.rare_rows) / all_rows,
                turnover=portions[place] * all_lost - lost.get(place, 0.0),
                points=points[place],
                is_missing=any(index == binning.missing_bin for binning, index in parts),
                is_unseen=any(index == binning.unseen_bin for binning, index in parts),
                is_new=any(index >= binning.levels for binning, index in parts),
            )
        )
    return bins


def training_size(card: Scorecard, id_correlation: float) -> float:
    """The effective size of the training rows, for a feature that follows the id this closely."""
    variance_between_rows = (1 - id_correlation) / card.training.observations
    variance_between_ids = id_correlation / independent_rows(card)
    return 1 / (variance_between_rows + variance_between_ids)


def outcome_size(card: Scorecard, id_correlation: float) -> float:
    """The same for anything that was learned from the outcome, and not from the features alone."""
    return training_size(card, id_correlation) * card.training.sampling_efficiency


def _unseen_portions(feature: Feature) -> list[float]:
    """How unseen values fall among the bins.

    In a pair, they are spread as the other column's rows are.
    """
    if len(feature.binnings) == 1:
        return [
            float(bin_index == feature.binnings[0].unseen_bin)
            for bin_index in range(feature.binnings[0].bin_count)
        ]
    first, second = feature.binnings
    rows = feature.by_bin(lambda level: level.rows, 0.0)
    spread = [0.0] * len(rows)
    for place, count in enumerate(rows):
        row, column = divmod(place, second.bin_count)
        spread[first.unseen_bin * second.bin_count + column] += count * _listed_values(first)
        spread[row * second.bin_count + second.unseen_bin] += count * _listed_values(second)
    total = sum(spread) or 1
    return [part / total for part in spread]


def _listed_values(binning: Binning) -> int:
    """Of two columns, the one with more values is the likelier to have had rare ones."""
    return sum(map(len, binning.groups)) ** 2 if binning.cuts is None else 0
