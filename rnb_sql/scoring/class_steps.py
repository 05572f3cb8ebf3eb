"""The steps of a model with classes: each feature's bin, each class's score, and their softmax.

Every class has the same bins, so a row's bin is found once, and points are then taken by its index.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rnb_sql.scorecard.card import Feature
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.routing import Router
from rnb_sql.scoring.score_steps import LARGEST_EXPONENT, capped, cuts_comment, largest_log_odds
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import Labelled, case, chunks, pick, plus, total
from rnb_sql.sql.steps import Query, Step

# Within this, neither the EXP of a class's log odds nor the ratio of two leaves the doubles' range.
_LARGEST_LOG_ODDS = LARGEST_EXPONENT / 2


class ClassScores(NamedTuple):
    """What the steps give. The score and the points are those of the predicted class."""

    lookups: Step  # the one step that can read the inputs
    bins: list[Sql]
    points: list[Sql]
    score: Sql
    predictions: list[Sql]  # the predicted class, and then each class's probability


def class_scores(
    query: Query, card: ClassesCard, router: Router, point_names: Sequence[str]
) -> ClassScores:
    """All the steps. Afterwards, the router chooses the card of the predicted class."""
    lookups = query.step(
        "rnb_bins",
        f"Find the bin of the row in each feature, counted from 0. {cuts_comment(card)}",
        is_headline=True,
    )
    bins = [_bin(query, lookups, router.inputs[0], feature) for feature in card.first.features]
    scores = _scores(query, card, bins)
    router.route_by(_likeliest(query, scores), list(card.cards))

    step = query.step("rnb_score", "The score is that of the predicted class.")
    score = query.add(step, router.choose(scores), "score")
    probabilities = _softmax(query, card, scores, score)
    points = _points(query, router, bins, point_names) if point_names else []
    predicted = router.constant(card.outcome.classes)
    return ClassScores(lookups, bins, points, score, [predicted, *probabilities])


def labelled_bin(inputs: Inputs, feature: Feature, first_bin: int = 0) -> Sql:
    """The row's bin, with labels where the bins are listed one by one."""
    if len(feature.binnings) > 1 or feature.binnings[0].has_many_values:
        index = inputs.bin_index(feature.binnings)
        return fill("{} + {}", first_bin, index) if first_bin else index
    labels = enumerate(feature.bin_labels(), first_bin)
    by_bin = [Labelled.integer(inputs.source.dialect, index, label) for index, label in labels]
    return inputs.lookup(feature.binnings, by_bin)


def _bin(query: Query, step: Step, inputs: Inputs, feature: Feature) -> Sql:
    inputs.expect(feature.binnings, feature.by_bin(lambda level: level.rows, 0.0))
    name = query.unused_name(f"level_{feature.name}")
    return query.add(step, labelled_bin(inputs, feature), name, title=feature.name)


def _points_by_bin(dialect: Dialect, feature: Feature, bin_index: Sql) -> Sql:
    """The last constant is a double, which makes doubles of the others."""
    *others, last = feature.bin_points()
    spell = dialect.literal if dialect.bare_number_is_double else dialect.number
    return pick(dialect, bin_index, [*map(spell, others), last])


def _scores(query: Query, card: ClassesCard, bins: Sequence[Sql]) -> list[Sql]:
    dialect = query.dialect
    parts = query.step("rnb_subtotals", "Add up points in parts that the engine can compile.")
    step = query.step(
        "rnb_class_scores",
        "The score of each class is the sum of its points for those bins, as on the scorecard, "
        "plus its initial score.",
        is_reused=True,
    )
    scores = []
    for name, class_card in card.cards.items():
        terms = [_points_by_bin(dialect, *each) for each in zip(class_card.features, bins)]
        if len(terms) > dialect.max_cases:
            terms = [
                query.add(parts, total(part), query.unused_name(f"subtotal_{name}"), name)
                for part in chunks(terms, dialect.max_cases)
            ]
        summed = plus(dialect, total(terms), class_card.initial_score)
        scores.append(query.add(step, summed, query.unused_name(f"score_{name}"), title=name))
    return scores


def _likeliest(query: Query, scores: Sequence[Sql]) -> Sql:
    """The place of the class, from 1. Not every engine has GREATEST."""
    step = query.step(
        "rnb_likeliest",
        "The predicted class is the one with the highest score, counted from 1. A tie goes to the "
        "earlier class.",
        is_reused=True,
    )
    branches = []
    for place, score in enumerate(scores[:-1], 1):
        beats_later = "\n        AND ".join(f"{score} >= {later}" for later in scores[place:])
        branches.append((beats_later, Sql(place)))
    return query.add(step, case(branches, Sql(len(scores))), query.unused_name("class_number"))


def _softmax(query: Query, card: ClassesCard, scores: Sequence[Sql], highest: Sql) -> list[Sql]:
    dialect, names = query.dialect, card.outcome.classes
    factor = dialect.number(card.scale.factor)
    comment = f"The weight of a class is EXP of its score over {card.scale.factor:.6g}."
    exponents = [fill("{} / {}", score, factor) for score in scores]
    if max(map(largest_log_odds, card.cards.values())) > _LARGEST_LOG_ODDS:
        comment += " The highest score is taken from each first, since EXP could overflow."
        behind = (fill("({} - {}) / {}", score, highest, factor) for score in scores)
        exponents = [capped(dialect, each, LARGEST_EXPONENT) for each in behind]
    step = query.step("rnb_weights", comment)
    weights = [
        query.add(step, fill("EXP({})", exponent), query.unused_name(f"weight_{name}"))
        for exponent, name in zip(exponents, names)
    ]
    step = query.step(
        "rnb_all_weights", "The probability of a class is its share of this total of the weights."
    )
    summed = query.add(step, total(weights), query.unused_name("all_weights"))
    return [fill("{} / {}", weight, summed) for weight in weights]


def _points(query: Query, router: Router, bins: Sequence[Sql], names: Sequence[str]) -> list[Sql]:
    step = query.step("rnb_points", "Look up the points of each feature for the predicted class.")
    features_by_class = zip(*(card.features for card in router.cards))
    columns = []
    for features, bin_index, name in zip(features_by_class, bins, names):
        by_class = [_points_by_bin(query.dialect, feature, bin_index) for feature in features]
        columns.append(query.add(step, router.choose(by_class), name, title=features[0].name))
    return columns
