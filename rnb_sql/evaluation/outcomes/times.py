"""The figures of a time to event, in which a row may be censored."""

import math
from collections.abc import Sequence
from typing import Any

from rnb_sql.evaluation.cells import ratio
from rnb_sql.evaluation.outcomes.deviance import multinomial_deviance
from rnb_sql.evaluation.outcomes.ordering import Contrast, Ordered, Ordering
from rnb_sql.evaluation.outcomes.predicted import Predicted, indicator, numbered
from rnb_sql.evaluation.outcomes.results import PeriodFigures, TimeFigures
from rnb_sql.evaluation.outcomes.totals import Totals, add_up
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.dialect import Sql, fill


def totals(predicted: Predicted) -> Totals:
    """The sums of each period's hazard, its squared error, and the probability."""
    terms = {}
    for place in range(len(predicted.card.outcome.periods)):
        at_risk = indicator(f"s.at_risk > {place}")
        terms[f"hazard_{place}"] = fill("s.hazard_{} * {}", place, at_risk)
        terms[f"squared_error_{place}"] = fill("{} * {}", squared_error(place), at_risk)
        terms[f"probability_{place}"] = fill("s.probability_{}", place)
    return add_up(predicted, (), terms)


def event_in(place: int) -> Sql:
    """1 if the row had the event in the period at this place, and otherwise 0."""
    return indicator(f"s.y = 1 AND s.at_risk = {place + 1}")


def squared_error(place: int) -> Sql:
    """Of the hazard in the period at this place."""
    return fill("(s.hazard_{0} - {1}) * (s.hazard_{0} - {1})", place, event_in(place))


def ordering(card: Scorecard) -> Ordering:
    """In each period, those who had the event against those who were at risk and did not.

    These are Harrell's comparable pairs.
    """
    periods = len(card.outcome.periods)
    contrasts = [
        (event_in(place), indicator(f"s.at_risk - s.y > {place}")) for place in range(periods)
    ]
    by_last_period = numbered("probability", periods)[-1]
    return Ordering([Sql("s.cumulative_hazard")], lambda _: contrasts, prediction=by_last_period)


def figures(card: Scorecard, sums: Totals, orders: Sequence[Ordered], **group: Any) -> TimeFigures:
    """Of one group, from its sums and its rows in order."""
    (order,) = orders
    risk_sets = order.contrasts
    periods = []
    for place, (name, (events, survivors, _)) in enumerate(
        zip(card.outcome.period_names, risk_sets)
    ):
        at_risk = events + survivors
        periods.append(
            PeriodFigures(
                period=name,
                at_risk=at_risk,
                events=events,
                observed_hazard=ratio(events, at_risk),
                predicted_hazard=ratio(sums[f"hazard_{place}"], at_risk),
                observed_cumulative=_kaplan_meier(risk_sets[: place + 1]),
                predicted_cumulative=sums.mean(f"probability_{place}"),
                brier=ratio(sums[f"squared_error_{place}"], at_risk),
            )
        )
    baseline_deviance = math.fsum(
        multinomial_deviance([each.positives, each.negatives]) for each in risk_sets
    )
    all_events = math.fsum(each.events for each in periods)
    predicted_events = math.fsum(sums[f"hazard_{place}"] for place in range(len(periods)))
    return TimeFigures(
        **group,
        **sums.deviances(baseline_deviance),
        events=all_events,
        predicted_events=predicted_events,
        observed_to_predicted=ratio(all_events, predicted_events),
        concordance=order.concordance,
        periods=tuple(periods),
        bands=order.bands(_kaplan_meier),
    )


def _kaplan_meier(risk_sets: Sequence[Contrast]) -> float | None:
    """The share that has had the event after these periods. None if nobody was followed so far."""
    survival = 1.0
    for events, survivors, _ in risk_sets:
        if not events + survivors:
            return None if survival else 1.0
        survival *= survivors / (events + survivors)
    return 1 - survival
