"""A table with an outcome of each kind, and a model of each that is fitted once."""

import functools

import numpy as np

import rnb_sql
from tests.people import FEATURES, people

OPTIONS = {
    "count": {"target": "claims", "outcome": "count", "exposure": "years"},
    "gamma": {"target": "cost", "outcome": "amount"},
    "tweedie": {"target": "paid", "outcome": "amount", "exposure": "years"},
    "normal": {"target": "profit", "outcome": "amount"},
    "classes": {"target": "plan", "outcome": "classes"},
    "time": {"target": "left", "outcome": "time", "time": "month"},
}
PLANS = ["basic", "plus", "top"]


def customers(rows, seed=0):
    """`w` is a sampling weight, `n` a frequency, and `person` an id that repeats."""
    frame, rng = people(rows, seed), np.random.default_rng(seed + 100)
    signal = 0.3 * frame.priors + 0.6 * (frame.district == "south") - 0.5 * (frame.job == "none")
    years = rng.choice([0.25, 1.0, 3.0], rows)
    claims = rng.poisson(0.5 * years * np.exp(signal))
    utilities = np.outer(signal, [-1.5, 0, 1.2]) + rng.gumbel(size=(rows, 3))
    event, last_seen = rng.geometric(1 / (1 + np.exp(2 - 1.5 * signal))), rng.integers(1, 5, rows)
    return frame.assign(
        years=years,
        claims=claims,
        cost=rng.gamma(2, 500 * np.exp(signal)),
        paid=rng.gamma(claims, 30.0),
        profit=rng.normal(100 * signal - 30, 60),
        plan=np.array(PLANS)[utilities.argmax(axis=1)],
        left=(event <= last_seen).astype(int),
        month=np.minimum(event, last_seen),
        w=rng.choice([0.5, 1.0, 2.5], rows),
        n=rng.integers(1, 4, rows),
        person=frame.id // 2,
    )


TRAINING, NEW = customers(900), customers(400, seed=1)


@functools.cache
def model(case, features=tuple(FEATURES)):
    return rnb_sql.fit(TRAINING, features=list(features), **OPTIONS[case])


def cumulative(scores):
    """A row for each person, and a column for each period."""
    return scores.filter(like="probability_by_").to_numpy()


def hazards(scores):
    survival = 1 - cumulative(scores)
    return 1 - survival / np.column_stack([np.ones(len(survival)), survival[:, :-1]])
