"""The steps from a row's values to its probability, each with what the SQL says about it.

A step's comment has no quote or semicolon, because some clients split a script by counting them.
"""

from collections.abc import Sequence
from itertools import zip_longest

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.points_text import points_text
from rnb_sql.scorecard.segments import SegmentedCard, cards_of, feature_names
from rnb_sql.scorecard.values import NUMERIC
from rnb_sql.scoring.comparison_types import UNREADABLE
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.routing import Router
from rnb_sql.scoring.words import WORDS_COMMENT
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import Labelled, case, chunks, plus, total
from rnb_sql.sql.steps import Query, Step

LARGEST_EXPONENT = 700.0  # EXP raises an error on some engines soon after this
_TEXT_NUMBERS_COMMENT = (
    "Where its values are listed, it becomes the number of its level, from 1, in the order of the "
    "next step. There, concat makes NULL empty, and least gives any unseen value the last number."
)


def inputs_comment(card: Scorecard, dialect: Dialect) -> str:
    """What a query says of the step that reads the source."""
    sentences = ["Read each column once, in the type that the card compares."]
    if dialect.has_infinity and not dialect.guards_in_lookups:
        sentences.append("A number that is NaN or infinite counts as missing, so it becomes NULL.")
    types = {binning.column_type for binning in card.binnings().values()}
    if not dialect.typed_columns and types.intersection(NUMERIC):
        sentences.append(
            "A column of numbers may hold text. A word for a missing value becomes NULL, and any "
            f"other becomes {UNREADABLE}, which counts as unseen."
        )
    if "text" in types:
        sentences.append("Text is trimmed, and compared exactly whatever its collation.")
        sentences.append(dialect.exact_text_note)
        if dialect.has_text_numbers and not isinstance(card, SegmentedCard):
            sentences.append(_TEXT_NUMBERS_COMMENT)
    if card.vocabularies():
        sentences.append(WORDS_COMMENT)
    return " ".join(filter(None, sentences))


def cuts_comment(card: Scorecard) -> str:
    """Why some cuts differ from the card's, if any do."""
    for binning in (each for subcard in cards_of(card) for each in subcard.binnings().values()):
        if binning.cuts and binning.column_type != "date":
            for cut, bound in zip(binning.cuts, binning.bounds):
                if cut != bound:
                    return (
                        f"A cut such as {cut} is written {bound}, "
                        f"so that {cut} in a 32-bit column reaches it too."
                    )
    return ""


def points_comment(card: Scorecard, dialect: Dialect) -> str:
    """What the scores query says of the step that looks up points."""
    sentences = ["Look up the points of each feature, as on the scorecard."]
    if isinstance(card, SegmentedCard):
        sentences.append("Only the card of the row is read. A feature that it lacks gives 0.")
    if dialect.guards_in_lookups:
        sentences.append("A number that is NaN or infinite counts as missing.")
    if not card.scale.whole_points:
        sentences.append(
            "Each comment has the points as the card rounds them, and the level. The query keeps "
            "every digit, so that its scores are exactly those of the model."
        )
    sentences.append(cuts_comment(card))
    if not dialect.bare_number_is_double:
        device = "The exponent e0" if dialect.literal(1.0).endswith("e0") else "A cast"
        sentences.append(f"{device} on one result makes them all doubles, and not decimals.")
    return " ".join(filter(None, sentences))


def points(query: Query, step: Step, router: Router, names: Sequence[str]) -> list[Sql]:
    """Each feature's points, with the label of each level beside them."""
    lookups = [
        {feature.name: _points_of(card, feature, inputs) for feature in card.features}
        for card, inputs in zip(router.cards, router.inputs)
    ]
    no_points = query.dialect.literal(0.0)
    columns = []
    for feature, name in zip(feature_names(router.model), names):
        lookup = router.choose([of_card.get(feature, no_points) for of_card in lookups])
        columns.append(query.add(step, lookup, name, title=feature))
    return columns


def _points_of(card: Scorecard, feature: Feature, inputs: Inputs) -> Sql:
    inputs.expect(feature.binnings, feature.by_bin(lambda level: level.rows, 0.0))
    by_bin = [
        Labelled.of(inputs.source.dialect, value, label)
        for value, label in zip(feature.bin_points(), _bin_comments(card, feature))
    ]
    return inputs.lookup(feature.binnings, by_bin)


def _bin_comments(card: Scorecard, feature: Feature) -> list[str]:
    """Each bin's label, after its points as the card prints them if those are rounded."""
    if card.scale.whole_points:
        return list(feature.bin_labels())
    figures = [points_text(card, value) for value in feature.bin_points()]
    width = max(map(len, figures))
    return [f"{figure:>{width}}  {label}" for figure, label in zip(figures, feature.bin_labels())]


def unseen(query: Query, step: Step, router: Router) -> Sql:
    """How many of the row's values have no level. An unknown segment is one, and counts once."""
    binnings = [card.binnings() for card in router.cards]
    if isinstance(router.model, SegmentedCard):
        segments = router.model.segmentation.binning
        binnings[-1][segments.column] = segments  # only the pooled card meets unknown segments
    flags = [
        [_is_unseen(binning, inputs) for binning in of_card.values()]
        for of_card, inputs in zip(binnings, router.inputs)
    ]
    size = max(query.dialect.max_cases // len(flags), 1)
    title = "the count of values that training never saw"
    counts = []
    for parts in zip_longest(*(chunks(of_card, size) for of_card in flags), fillvalue=()):
        count = router.choose([_count(router, part) for part in parts])
        counts.append(query.add(step, count, query.unused_name("unseen_values"), title))
    return total(counts)


def _count(router: Router, flags: Sequence[Sql]) -> Sql:
    """The sum of the flags. One that spans lines is lined up under the + before it."""
    terms = [flag for flag in flags if flag != "0"]
    return total([*terms[:1], *(router.indented(term, 4) for term in terms[1:])])


def _is_unseen(binning: Binning, inputs: Inputs) -> Sql:
    return inputs.lookup([binning], [index >= binning.levels for index in range(binning.bin_count)])


def bins(query: Query, step: Step, router: Router) -> list[Sql]:
    """The index of the row's bin in the first feature of its card, the second, and so on."""
    by_card = [
        [inputs.bin_index(feature.binnings) for feature in card.features]
        for card, inputs in zip(router.cards, router.inputs)
    ]
    return [
        query.add(step, router.choose(indexes), query.unused_name("bin_index"))
        for indexes in zip_longest(*by_card, fillvalue=Sql("0"))
    ]


def initial_score(router: Router) -> Sql:
    """That of the row's card."""
    return router.constant([card.initial_score for card in router.cards])


def score(query: Query, router: Router, points: Sequence[Sql]) -> Sql:
    """All points, and then the initial score."""
    if router.number is None:
        card = router.model
        summed = plus(query.dialect, total(points), card.initial_score)
        initial = points_text(card, card.initial_score, sign="")
    else:
        summed = total([*points, initial_score(router)])
        initial = "the card of the row"
    comment = f"The score is the sum of the points, plus the initial score of {initial}."
    step = query.step("rnb_score", comment, is_headline=True)
    return query.add(step, summed, "score")


def probability(query: Query, card: Scorecard, score: Sql) -> Sql:
    """The logistic function of the log odds that the score stands for."""
    dialect, scale = query.dialect, card.scale
    comment = (
        f"The probability follows from the score. Odds are even at a score of {scale.offset:.6g}, "
        f"and {scale.factor:.6g} points add 1 to the log odds."
    )
    from_even = f"({dialect.number(scale.offset)} - {score})" if scale.offset else f"-{score}"
    against = fill("{} / {}", from_even, dialect.number(scale.factor))
    if max(map(largest_log_odds, cards_of(card))) > LARGEST_EXPONENT:
        comment += " The log odds are capped where EXP would overflow."
        against = capped(dialect, against, LARGEST_EXPONENT)
    step = query.step("rnb_probability", comment, is_headline=True)
    return query.add(step, fill("1 / (1 + EXP({}))", against), "probability")


def capped(dialect: Dialect, value: Sql, limit: float) -> Sql:
    """The value, or the limit with its sign if it is further from 0 than that."""
    high, low = dialect.literal(limit), dialect.literal(-limit)
    return case([(f"{value} > {high}", high), (f"{value} < {low}", low)], value)


def largest_log_odds(card: Scorecard) -> float:
    """No row's linear predictor is further from 0 than this."""
    max_points = sum(max(map(abs, feature.bin_points())) for feature in card.features)
    return abs(card.intercept) + max_points / abs(card.scale.factor)


def evidence_totals(query: Query, points: Sequence[Sql]) -> dict[str, Sql]:
    """The sums of the positive and of the negative points."""
    # Sums of absolute values need no CASE, and are exact where all the points have one sign.
    step = query.step(
        "rnb_totals",
        "Add up the points with and without their signs. Half the sum of the two totals is the "
        "positive points alone, and half their difference is the negative points alone.",
    )
    signed = query.add(step, total(points), query.unused_name("evidence"))
    sizes = [fill("ABS({})", each) for each in points]
    unsigned = query.add(step, total(sizes), query.unused_name("evidence_size"))
    return {
        "evidence_for": fill("({} + {}) / 2", signed, unsigned),
        "evidence_against": fill("({} - {}) / 2", signed, unsigned),
    }
