"""The version that a model's scores carry.

It follows what scores a row, and not where or when the model was made.
"""

import hashlib
import math

import msgspec

from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.derived import expanded
from rnb_sql.scorecard.expression import Column, with_columns
from rnb_sql.scorecard.segments import SegmentedCard, cards_of

_DECIMALS = 7


def model_version(card: Scorecard) -> str:
    """A model from a format 1 file keeps its saved version, for as long as it scores the same."""
    current = scoring_hash(card)
    inherited = card.inherited_version
    return inherited.version if inherited and inherited.scoring_hash == current else current


def scoring_hash(card: Scorecard) -> str:
    """Stored models rely on this hash: a new field may join it only where that field is set."""
    if isinstance(card, SegmentedCard):
        binning, cards = card.segmentation.binning, list(map(scoring_hash, cards_of(card)))
        levels = (binning.column, binning.groups, binning.has_missing)
        chooser = _expressions(card, [binning.column]).values()
        return content_hash([levels, card.segmentation.card_of_bin, cards, *chooser])
    if isinstance(card, ClassesCard):
        return content_hash([card.outcome.classes, list(map(scoring_hash, cards_of(card)))])
    decimals = _DECIMALS
    if card.outcome.distribution == "normal":  # whose points are in a unit of any size
        decimals += 2 - round(math.log10(card.scale.factor))
    content: dict[str, object] = {
        "target": card.spec.target,
        "scale": card.scale,
        "initial_score": _settled(card.initial_score, decimals),
        "harm_sign": card.harm_sign,
        "threshold": card.spec.threshold,
        "overrides": card.overrides,
        "features": [_scoring_part(feature, decimals) for feature in card.features],
    }
    if card.grades:
        content["grades"] = [(grade.name, grade.max_probability) for grade in card.grades]
    if card.outcome.distribution:
        content["prediction"] = (card.outcome.distribution == "normal", card.spec.exposure)
    if card.period_effects:
        content["periods"] = (card.outcome.periods, list(map(_settled, card.period_effects)))
    if expressions := _expressions(card, card.columns_read()):
        content["derived"] = expressions
    return content_hash(content)


def _expressions(card: Scorecard, names: list[str]) -> dict[str, object]:
    """Of the derived columns among these, without the types and units of their raw columns."""
    return {
        name: with_columns(expanded(card.derived, name), lambda column: Column(column.name))
        for name in names
        if name in card.derived
    }


def content_hash(content: object) -> str:
    """Stored models rely on it, down to how msgspec writes a number."""
    return hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:12]


def _settled(points: float, decimals: int = _DECIMALS) -> float:
    """Without the last digits, which differ when the same rows are added up in another order."""
    return round(points, decimals) + 0.0  # adding 0.0 clears a -0.0


def _scoring_part(feature: Feature, decimals: int) -> dict[str, object]:
    # A column's type and unit are left out, since the same values score the same however they are
    # stored.
    part: dict[str, object] = {
        "name": feature.name,
        "bins": [
            (each.column, each.cuts, each.groups, each.has_missing, each.missing_group)
            for each in feature.binnings
        ],
        "points": [_settled(level.points, decimals) for level in feature.levels],
        "baseline": _settled(feature.baseline, decimals),
        "reason": feature.reason,
    }
    if feature.unseen_points:
        part["unseen_points"] = _settled(feature.unseen_points, decimals)
    if any(each.exact_cuts for each in feature.binnings):
        part["bounds"] = [each.bounds for each in feature.binnings]
    if words := feature.binnings[0].words:
        part["words"] = words
    return part
