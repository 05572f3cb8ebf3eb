"""A scorecard as plain data for other programs, and as a spec to edit and fit again."""

from itertools import permutations
from typing import Any

import msgspec
from msgspec.structs import replace

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import COUNTED, Feature, Level, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.derived import used_by
from rnb_sql.scorecard.expression import as_text
from rnb_sql.scorecard.history import Remedies
from rnb_sql.scorecard.readings import (
    base_prediction,
    baselines,
    has_multipliers,
    information_value,
    multiplier,
)
from rnb_sql.scorecard.segments import POOLED, SegmentedCard, cards_of
from rnb_sql.scorecard.spec import MIN_PEOPLE, ColumnSpec, SideSpec, Spec
from rnb_sql.scorecard.values import day, parse_number
from rnb_sql.scorecard.version import model_version

_COUNTED_IN_TRAINING = ("rows", "skipped_rows", "positives", "negatives", "scores", "observations")
_COUNTED_IN_FEATURE = ("standardized_weight", "information_value", "rare_rows", "reversed")
_OF_EACH_CARD = ("intercept", "initial_score", "training")


def describe(card: Scorecard) -> dict[str, Any]:
    """A figure that the model does not have is None."""
    if isinstance(card, SegmentedCard):
        return _with_segments(card)
    if isinstance(card, ClassesCard):
        return _with_classes(card)
    features = [_feature(card, feature) for feature in card.features]
    training = {**msgspec.to_builtins(card.training), "steps": list(card.training.steps)}
    if not card.has_counts:
        training |= dict.fromkeys(_COUNTED_IN_TRAINING)
        for feature in features:
            feature |= dict.fromkeys(_COUNTED_IN_FEATURE)
            feature["levels"] = [each | dict.fromkeys(COUNTED) for each in feature["levels"]]
    return {
        "model_version": model_version(card),
        "method": card.method,
        "intercept": card.intercept,
        "initial_score": card.initial_score,
        "threshold": card.spec.threshold,
        "grades": msgspec.to_builtins(card.grades),
        "features": features,
        "derived": {name: as_text(each) for name, each in card.used_derived.items()},
        **msgspec.to_builtins({"scale": card.scale, "spec": card.spec}),
        "training": training,
        **_of_outcome(card),
    }


def _of_outcome(card: Scorecard) -> dict[str, Any]:
    """What only a count, an amount or a time to event has."""
    if card.outcome.distribution:
        return {"distribution": card.outcome.distribution, "base": base_prediction(card)}
    if card.outcome.periods:
        return {"periods": [baseline._asdict() for baseline in baselines(card)]}
    return {}


def spec_with_bins(card: Scorecard) -> Spec:
    """The model's spec, with its features and their bins written out."""
    if isinstance(card, SegmentedCard):
        return card.spec
    card = cards_of(card)[0]  # classes share their spec and their bins
    binnings = card.binnings()
    columns = {name: _pinned(card, binning) for name, binning in binnings.items()}
    crossed = [feature.binnings for feature in card.features if len(feature.binnings) > 1]
    pairs = tuple((first.column, second.column) for first, second in crossed)
    tested = [condition.column for rule in card.spec.rules for condition in rule.when]
    return replace(
        card.spec,
        derived=dict(used_by(card.derived, [*binnings, *tested, *card.spec.protected])),
        features=tuple(binnings),
        exclude=(),
        select=None,
        derive=0,
        special=None,
        pairs=pairs or 0,
        columns=columns,
    )


def missing_from_spec(card: Scorecard) -> list[str]:
    """What a fit from the model's spec would not do again, and how to get it back."""
    history, remarks = card.training.history, []
    remedies = history.remedies or Remedies()
    if card.spec.segment:
        remarks.append("Bins are not listed, since each segment has its own. A fit chooses again.")
    left_behind = [f"the search that limits {limit}" for limit in remedies.limits]
    if remedies.reweighing:
        left_behind.append(f"the reweighing by {remedies.reweighing}")
    if remedies.balancing:
        left_behind.append("the balancing")
    if history.base_rate:
        left_behind.append(f"the base rate of {history.base_rate.rate:.4%}")
    if history.inference:
        remarks.append("A spec does not carry the rejects' condition. Give it to rnb fit again.")
    if card.grades:
        remarks.append("A spec does not carry the grades. After rnb fit, repeat rnb policy.")
    if history.imported:
        remarks.append("A spec does not carry an imported card's points. A fit finds its own.")
    features = [feature for segment_card in cards_of(card) for feature in segment_card.features]
    if any(level.is_borrowed for feature in features for level in feature.levels):
        left_behind.append("the points of levels that the last refit had next to no rows for")
    remarks += [f"A spec does not carry {what}." for what in left_behind]
    if left_behind:
        remarks.append(
            "A refit keeps these. After a new fit, repeat any mitigation, "
            "and any refit to a base rate."
        )
    return remarks


def _with_segments(card: SegmentedCard) -> dict[str, Any]:
    """Each card has its own intercept, so the model has none, and each feature names its card."""
    segmentation, whole = card.segmentation, describe(card.mix)
    cards = {name: describe(segment_card) for name, segment_card in card.cards.items()}
    return whole | {
        "model_version": model_version(card),
        "intercept": None,
        "derived": {name: as_text(each) for name, each in card.used_derived.items()},
        "initial_score": None,
        "features": [
            {**each, "segment": name}
            for name, described in cards.items()
            for each in described["features"]
        ],
        "spec": msgspec.to_builtins(card.spec),
        "segments": [
            {
                "segment": label,
                "card": label if segment.card else POOLED,
                "positives": segment.positives,
                "negatives": segment.negatives,
                "mean_score": segment.mean_score,
            }
            for label, segment in zip(segmentation.labels, segmentation.segments)
        ],
        "cards": [
            {"segment": name, **{key: described[key] for key in _OF_EACH_CARD}}
            for name, described in cards.items()
        ],
        "against_single_card": msgspec.to_builtins(segmentation.gain),
    }


def _with_classes(card: ClassesCard) -> dict[str, Any]:
    """Each class has its own intercept, so the model has none, and each feature names its class."""
    cards = {name: describe(class_card) for name, class_card in card.cards.items()}
    whole = next(iter(cards.values()))
    return whole | {
        "model_version": model_version(card),
        "intercept": None,
        "initial_score": None,
        "features": [
            {**each, "class": name}
            for name, described in cards.items()
            for each in described["features"]
        ],
        "training": whole["training"] | dict.fromkeys(("positives", "negatives", "scores")),
        "classes": [
            {"class": name, **{key: described[key] for key in _OF_EACH_CARD}}
            for name, described in cards.items()
        ],
    }


def _feature(card: Scorecard, feature: Feature) -> dict[str, Any]:
    figures = (
        "name",
        "weight",
        "standardized_weight",
        "std_error",
        "p_value",
        "information_value",
        "reason",
        "baseline",
        "rare_rows",
        "unseen_points",
    )
    words = feature.binnings[0].words
    return {
        **{figure: getattr(feature, figure) for figure in figures},
        "information_value": information_value(card, feature),
        **({"words": words.by_strength()} if words else {}),
        "reversed": feature.standardized_weight < 0,
        "levels": [_level(card, *each) for each in zip(feature.labels(), feature.levels)],
    }


def _level(card: Scorecard, label: str, level: Level) -> dict[str, Any]:
    figures = msgspec.structs.asdict(level)
    del figures["expected_rate"], figures["fitted_effect"]
    if level.total is None:
        del figures["total"], figures["exposure"]
    if has_multipliers(card):
        figures["multiplier"] = multiplier(card, level.points)
    return {"level": label, **figures, "outcome_rate": level.outcome_rate}


def _pinned(card: Scorecard, binning: Binning) -> ColumnSpec:
    """Listing a column asks for it, so what the fit held back unasked is written out too."""
    given = card.spec.for_column(binning.column)
    if binning.words:  # its scores are estimates, and so its cuts mean nothing to another fit
        return replace(given, screened=None)
    feature = next(feature for feature in card.features if binning in feature.binnings)
    held_back = replace(
        given,
        min_people=given.min_people or (MIN_PEOPLE if feature.rare_rows else None),
        proxy_points=False if feature.proxy_bins else given.proxy_points,
        screened=None,
        paired=_sides(card, binning),
    )
    # Pinned, groups that were fitted to the outcomes would overfit.
    if binning.has_many_values and given.groups is None and not binning.ordered_groups:
        return replace(held_back, kind="category")
    bins = _bins(binning)
    pinned = replace(held_back, cuts=bins.cuts, groups=bins.groups, max_bins=None, min_bin=None)
    if binning.ordered_groups:
        return replace(pinned, kind="category")
    if binning.cuts is None:
        return replace(pinned, kind="category", special=None, direction=None)
    special = tuple(parse_number(code) or 0 for group in binning.groups for code in group)
    return replace(pinned, kind=None, special=special or None)


def _sides(card: Scorecard, binning: Binning) -> dict[str, SideSpec]:
    """The column's bins in each of its pairs, where they are not those that it has alone."""
    sides = {}
    for feature in card.features:
        for side, other in permutations(feature.binnings, 2):
            if side.column == binning.column and _bins(side) != _bins(binning):
                sides[other.column] = _bins(side)
    return sides


def _bins(binning: Binning) -> SideSpec:
    if binning.cuts is None:  # the special codes that follow an order stay out of its groups
        return SideSpec(groups=binning.groups[: binning.ordered_groups or None])
    is_date = binning.column_type == "date"
    return SideSpec(cuts=tuple(map(day, binning.cuts)) if is_date else binning.cuts)
