"""The steps from a row's levels and score to its 95% interval."""

from collections.abc import Sequence
from itertools import zip_longest

from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.intervals import (
    STANDARD_ERRORS,
    bin_variances,
    centre_line,
    uncertainty_of,
)
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.prediction_steps import LARGEST_LOG_RATE, exposure_of
from rnb_sql.scoring.routing import Router
from rnb_sql.scoring.score_steps import LARGEST_EXPONENT, capped, largest_log_odds
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case, chunks, total
from rnb_sql.sql.steps import Query, Step

INTERVAL_STEP = "rnb_interval"


def margin(query: Query, lookups: Step, router: Router) -> Sql:
    """Half the interval's width. It joins the score's step, so that one barrier serves both."""
    step = query.latest
    unit = "log odds" if router.model.outcome.kind == "binary" else "linear predictor"
    step.comment += (
        f" The margin of its 95% interval, on the {unit}, is {STANDARD_ERRORS} times the root of "
        "the variance of the row."
    )
    step.is_reused = True
    errors, variance = query.dialect.number(STANDARD_ERRORS), _variance(query, lookups, router)
    return query.add(step, fill("{} * SQRT({})", errors, variance), query.unused_name("margin"))


def _variance(query: Query, step: Step, router: Router) -> Sql:
    """The row's variance: what all rows of its card share, and a look-up for each feature."""
    lookups = [
        [_variance_of(card, feature, inputs) for feature in card.features]
        for card, inputs in zip(router.cards, router.inputs)
    ]
    size = max(query.dialect.max_cases // len(lookups), 1)
    title = "for the interval: the variance that the level of each feature adds"
    sums = []
    for parts in zip_longest(*(chunks(of_card, size) for of_card in lookups), fillvalue=()):
        added = [_sum(router, part) for part in parts]
        sums.append(query.add(step, router.choose(added), query.unused_name("variance"), title))
    shared = router.constant([uncertainty_of(card).variance for card in router.cards])
    return Sql(" + ".join([*sums, shared]))


def _variance_of(card: Scorecard, feature: Feature, inputs: Inputs) -> Sql:
    return inputs.lookup(feature.binnings, bin_variances(card, feature))


def _sum(router: Router, lookups: Sequence[Sql]) -> Sql:
    """A look-up that spans lines is lined up under the + before it."""
    return total([*lookups[:1], *(router.indented(each, 4) for each in lookups[1:])])


def ends(query: Query, router: Router, inputs: Inputs, score: Sql, margin: Sql) -> list[Sql]:
    """The low and the high end of the probability, or of the prediction."""
    card, dialect = router.model, query.dialect
    scale = card.scale
    from_even = fill("({} - {})", score, dialect.literal(scale.offset)) if scale.offset else score
    predictor = fill("{} / {}", from_even, dialect.number(scale.factor))

    comment = "The ends of the interval lie that margin below and above the score."
    bounds = [fill("{} - {}", predictor, margin), fill("{} + {}", predictor, margin)]
    if any(centre_line(each) != (0, 1) for each in router.cards):
        comment = (
            "Naive Bayes counts shared evidence twice, so the margin is taken about a corrected "
            "value. The interval is then stretched, if need be, to reach the value of the card."
        )
        bounds = _about_corrected(router, predictor, margin)
    step = query.step(INTERVAL_STEP, comment, is_headline=True)
    columns = [
        query.add(step, _mean(query, router, end), query.unused_name(name))
        for end, name in zip(bounds, ("low_end", "high_end"))
    ]
    if card.spec.exposure is None:
        return columns
    exposure = inputs.read(exposure_of(inputs.source, card.spec.exposure), "exposure")
    return [fill("{} * {}", rate, exposure) for rate in columns]


def _about_corrected(router: Router, predictor: Sql, margin: Sql) -> list[Sql]:
    intercept, slope = map(router.constant, zip(*map(centre_line, router.cards)))
    centre = fill("{} + {} * {}", intercept, slope, predictor)
    low, high = fill("{} - {}", centre, margin), fill("{} + {}", centre, margin)
    return [
        case([(f"{low} < {predictor}", low)], predictor),
        case([(f"{high} > {predictor}", high)], predictor),
    ]


def _mean(query: Query, router: Router, predictor: Sql) -> Sql:
    """The probability or the rate at a value of the linear predictor."""
    outcome = router.model.outcome
    if outcome.distribution == "normal":
        return fill("({}) * {}", predictor, query.dialect.literal(router.model.scale.factor))
    limit = LARGEST_LOG_RATE if outcome.distribution else LARGEST_EXPONENT
    if max(map(_furthest_end, router.cards)) > limit:
        predictor = capped(query.dialect, predictor, limit)
    return fill("EXP({})" if outcome.distribution else "1 / (1 + EXP(-({})))", predictor)


def _furthest_end(card: Scorecard) -> float:
    """No end of a row's interval is further from 0 than this, on the linear predictor."""
    largest = uncertainty_of(card).variance
    largest += sum(max(bin_variances(card, feature)) for feature in card.features)
    intercept, slope = centre_line(card)
    centre = abs(intercept) + max(abs(slope), 1) * largest_log_odds(card)
    return float(centre + STANDARD_ERRORS * largest**0.5)
