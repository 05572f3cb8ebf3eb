"""Models of each kind of outcome but the binary one, on rows whose truth is known."""

from functools import cache

import numpy as np

import rnb_sql
from tests.fitting.test_other_outcomes import FEATURES, population

OPTIONS = {
    "claims": {"outcome": "count", "exposure": "years"},
    "cost": {"outcome": "amount", "exposure": "years"},
    "gamma": {"outcome": "amount"},
    "normal": {"outcome": "amount"},
    "kind": {"outcome": "classes"},
    "event": {"outcome": "time", "time": "year"},
}


def policies(count, seed, level=1.0):
    """With overdispersed claims, `level` times as frequent as usual, that have a heavy tail."""
    rows, rng = population(count, seed), np.random.default_rng([seed, 1])
    rate = level * 0.1 * np.exp(0.5 * rows["a"].str[1].astype(int))
    rows["claims"] = rng.poisson(rate * rows["years"] * rng.gamma(2, 0.5, count))
    rows["cost"] = rows["claims"] * rng.lognormal(6, 1.2, count)
    return rows


TRAINING = policies(8_000, seed=0)


@cache
def model_of(target, method="relaxed"):
    return rnb_sql.fit(TRAINING, target, features=FEATURES, method=method, **OPTIONS[target])


def shuffled(rows, target):
    """Each outcome is on another row."""
    columns = [target, *(OPTIONS[target].get(role) for role in ("exposure", "time"))]
    others = rows.sample(frac=1, random_state=0)
    return rows.assign(**{name: others[name].to_numpy() for name in columns if name})
