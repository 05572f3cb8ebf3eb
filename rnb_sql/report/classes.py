"""The cards of a model with classes, side by side."""

from collections.abc import Sequence

from msgspec.structs import replace

from rnb_sql.report.figures import strongest_names
from rnb_sql.scorecard.card import Feature, Level, Outcome, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.segments import all_features


def on_each_card(card: ClassesCard, name: str) -> list[Feature]:
    """The feature of this name, for each class in turn."""
    place = [feature.name for feature in card.first.features].index(name)
    return [each.features[place] for each in card.cards.values()]


def strongest_features(card: ClassesCard) -> list[Feature]:
    """The first class's, for the levels and sizes that all share, in order of strength."""
    by_name = {feature.name: feature for feature in card.first.features}
    return [by_name[name] for name in strongest_names(card)]


def with_class_points(
    card: ClassesCard, feature: Feature, levels: Sequence[tuple[str, Level]]
) -> list[tuple[str, Level, list[float]]]:
    """Some labelled levels of the first class's `feature`, each with every class's points."""
    # Two levels may share a label, or have equal figures, so each is known by its identity.
    places = {id(level): place for place, level in enumerate(feature.levels)}
    features = on_each_card(card, feature.name)
    return [
        (name, level, [each.levels[places[id(level)]].points for each in features])
        for name, level in levels
    ]


def all_points(card: ClassesCard) -> list[float]:
    """Those of every level, for every class."""
    return [level.points for feature in all_features(card) for level in feature.levels]


def commonest_class(card: ClassesCard) -> str:
    """In the training rows."""
    return max(card.cards, key=lambda name: card.cards[name].training.positives)


def lone_card(card: ClassesCard, name: str) -> Scorecard:
    """One class's card as a model of a yes or no. Only its points mean anything."""
    spec = replace(card.spec, outcome="binary")
    return replace(card.cards[name], spec=spec, outcome=Outcome())
