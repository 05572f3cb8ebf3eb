"""Move the overall level of a model that is not binary to that of newer rows, keeping its points.

Afterwards the predicted total is the observed one: of a count or an amount, of each class, or of
the events in each period. Each of Newton's steps toward that is one scan.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcomes import classes
from rnb_sql.evaluation.outcomes.predicted import indicator, numbered, predict
from rnb_sql.evaluation.outcomes.totals import add_up
from rnb_sql.fitting.baselines import AtRisk, with_baselines_moved, with_sparse_periods_named
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.class_mix import with_mix
from rnb_sql.fitting.intercept import with_intercept_moved
from rnb_sql.fitting.missing import as_estimated
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.segments import cards_of
from rnb_sql.sql.dialect import Sql, fill

_MAX_STEPS = 60
_LONGEST_STEP = 1.0  # in log odds, past which Newton's method can overshoot
_TOLERANCE = 1e-5  # of the linear predictor


def at_observed_level(card: Scorecard, rows: Labelled) -> Scorecard:
    """As for a base rate, what the rule "riskiest" adds comes on top."""
    if card.outcome.classes:
        return _at_class_shares(card, rows)
    if card.outcome.periods:
        return _at_period_hazards(card, rows)
    shift = _amount_shift(as_estimated(card), rows)
    return with_intercept_moved(card, shift) if abs(shift) > _TOLERANCE else card


def _amount_shift(card: Scorecard, rows: Labelled) -> float:
    terms = {name: fill("s.{}", name) for name in ("y", "prediction", "exposed")}
    sums = add_up(predict(card, rows, Grouping()), (), terms)
    if card.outcome.distribution == "normal":
        shift = (sums["y"] - sums["prediction"]) / sums["exposed"] / card.scale.factor
    else:
        shift = math.log(sums["y"] / sums["prediction"])
    return round(shift, 10)


def _at_period_hazards(card: Scorecard, rows: Labelled) -> Scorecard:
    @cache
    def at_risk(*shifts: float) -> AtRisk:
        return AtRisk.of(with_baselines_moved(as_estimated(card), np.array(shifts)), rows)

    shifts = _solved(lambda shifts: at_risk(*shifts).newton_step(), len(card.outcome.periods))
    return with_sparse_periods_named(with_baselines_moved(card, shifts), at_risk(*shifts))


def _at_class_shares(card: Scorecard, rows: Labelled) -> Scorecard:
    """The mix of predictions that a drift check expects becomes that of these rows."""

    def moved(shifts: Floats) -> ClassesCard:
        return ClassesCard.of(list(map(with_intercept_moved, cards_of(card), shifts.tolist())))

    places = range(len(card.outcome.classes))
    result = moved(_solved(lambda shifts: _class_step(moved(shifts), rows), len(places)))
    chosen = classes.totals(predict(result, rows, Grouping())).by_place("chosen", places)
    return with_mix(cards_of(result), [each["weight"] for each in chosen])


def _class_step(card: Scorecard, rows: Labelled) -> Floats:
    """Only the differences between classes matter, so the last one stays where it is."""
    free = len(card.outcome.classes) - 1
    probabilities = numbered("probability", free)
    pairs = list(combinations_with_replacement(range(free), 2))
    terms: dict[str, Sql] = {}
    for place, probability in enumerate(probabilities):
        terms[f"error {place}"] = fill("({} - {})", indicator(f"s.y = {place}"), probability)
    for first, second in pairs:
        terms[f"covariance {first} {second}"] = fill(
            "{} * ({} - {})", probabilities[first], int(first == second), probabilities[second]
        )
    sums = add_up(predict(card, rows, Grouping()), (), terms)
    information = np.eye(free) * 1e-12 * sums["weight"]  # for a class that is all but ruled out
    for first, second in pairs:
        information[first, second] += sums[f"covariance {first} {second}"]
        information[second, first] = information[first, second]
    errors = [sums[f"error {place}"] for place in range(free)]
    return np.append(np.linalg.solve(information, errors), 0.0)


def _solved(step_from: Callable[[Floats], Floats], count: int) -> Floats:
    """The shifts from which Newton's method goes no further."""
    shifts = np.zeros(count)
    for _ in range(_MAX_STEPS):
        step = step_from(shifts)
        length = float(np.abs(step).max())
        if length < _TOLERANCE:
            return shifts
        shifts = np.round(shifts + step * min(_LONGEST_STEP / length, 1), 10)
    raise RnbError("No overall level makes the model match these rows. Refit it in full.")
