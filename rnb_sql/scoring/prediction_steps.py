"""The steps from a score to the prediction of a count, an amount or a time to event."""

from collections.abc import Sequence

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.comparison_types import read_as
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.score_steps import LARGEST_EXPONENT, capped, largest_log_odds
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case, chunks, plus, total
from rnb_sql.sql.source import Source
from rnb_sql.sql.steps import Query

_LARGEST_EXPOSURE = 1e100  # as in a fit
LARGEST_LOG_RATE = 400.0  # so that the rate times any exposure is still a double
_PERIODS_IN_A_STEP = 12


def exposure_of(source: Source, column: str) -> Sql:
    """Over `t`, the row's exposure, or NULL where that is missing, negative or not a number."""
    dialect = source.dialect
    value = read_as(dialect, source.ref(column), source.column_type(column, "number"), "number")
    is_usable = fill("{} BETWEEN 0 AND {}", value, dialect.literal(_LARGEST_EXPOSURE))
    return case([(is_usable, value)], Sql("NULL"))


def mean(query: Query, card: Scorecard, inputs: Inputs, score: Sql) -> list[Sql]:
    """The prediction of a count or an amount, and then its rate if there is an exposure."""
    what = "rate for one unit of exposure" if card.spec.exposure else "prediction"
    if card.outcome.distribution == "normal":
        comment, value = f"The score is itself the {what}.", score
    else:
        comment = (
            f"The {what} follows from the score. Points are {card.scale.factor:.6g} times the log "
            "of a multiplier."
        )
        log_mean = fill("{} / {}", score, query.dialect.number(card.scale.factor))
        if largest_log_odds(card) > LARGEST_LOG_RATE:
            comment += " The log is capped where EXP would overflow."
            log_mean = capped(query.dialect, log_mean, LARGEST_LOG_RATE)
        value = fill("EXP({})", log_mean)
    if card.spec.exposure is None:
        step = query.step("rnb_prediction", comment, is_headline=True)
        return [query.add(step, value, "prediction")]

    rate = query.add(query.step("rnb_rate", comment, is_headline=True), value, "rate")
    exposure = inputs.read(exposure_of(inputs.source, card.spec.exposure), "exposure")
    query.carried.append(exposure)
    step = query.step(
        "rnb_prediction",
        "The prediction is the rate times the exposure of the row. It is NULL where the exposure "
        "is missing or negative.",
        is_headline=True,
    )
    return [query.add(step, fill("{} * {}", rate, exposure), "prediction"), rate]


def probabilities_by_period(query: Query, card: Scorecard, score: Sql) -> list[Sql]:
    """For each period, the probability that the event has happened by its end.

    Hazards are summed as logs, since a long product of small numbers underflows, which is an error
    on some engines.
    """
    dialect = query.dialect
    cumulative = _running_totals(query, card, _hazards(query, card, score))
    # LN(1 + EXP(x)) is less than 1 + MAX(x, 0).
    largest = sum(1 + max(largest_log_odds(card) + effect, 0) for effect in card.period_effects)
    if largest > LARGEST_EXPONENT:
        limit = dialect.literal(LARGEST_EXPONENT)
        cumulative = [case([(f"{each} > {limit}", limit)], each) for each in cumulative]
    step = query.step(
        "rnb_probability",
        "The probability of the event by the end of a period is 1 less that of getting through it "
        "and every earlier period.",
    )
    return [
        query.add(step, fill("1 - EXP(-{})", each), query.unused_name(f"by_{period}"))
        for each, period in zip(cumulative, card.outcome.period_names)
    ]


def _hazards(query: Query, card: Scorecard, score: Sql) -> list[Sql]:
    dialect = query.dialect
    step = query.step(
        "rnb_hazards",
        f"In each period, the log odds of the event are the score over {card.scale.factor:.6g}, "
        "plus the effect of that period. Each column is minus the log of the probability of "
        "getting through the period, once it has begun.",
        is_reused=True,
    )
    from_score = fill("{} / {}", score, dialect.number(card.scale.factor))
    hazards = []
    for period, effect in zip(card.outcome.period_names, card.period_effects):
        log_odds = plus(dialect, from_score, effect)
        if largest_log_odds(card) + abs(effect) > LARGEST_EXPONENT:
            log_odds = capped(dialect, log_odds, LARGEST_EXPONENT)
        hazard = fill("{}(1 + EXP({}))", dialect.logarithm, log_odds)
        hazards.append(query.add(step, hazard, query.unused_name(f"hazard_{period}")))
    return hazards


def _running_totals(query: Query, card: Scorecard, hazards: Sequence[Sql]) -> list[Sql]:
    """Each step goes on from the last total of the one before, so that no sum is long."""
    totals: list[Sql] = []
    runs = chunks(list(zip(card.outcome.period_names, hazards)), _PERIODS_IN_A_STEP)
    for number, run in enumerate(runs, 1):
        name = "rnb_cumulative" if number == 1 else f"rnb_cumulative_{number}"
        step = query.step(name, f"Add up those columns, as far as each period up to {run[-1][0]}.")
        terms = totals[-1:]
        for period, hazard in run:
            terms.append(hazard)
            totals.append(query.add(step, total(terms), query.unused_name(f"cumulative_{period}")))
    return totals
