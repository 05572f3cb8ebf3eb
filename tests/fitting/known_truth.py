"""Tables whose true probabilities are known, for measuring the coverage of intervals."""

import numpy as np
import pandas as pd

import rnb_sql

TRUTHS = ["categories", "smooth", "correlated", "weighted", "panel", "codes"]
METHODS = {
    "relaxed": {},
    "per-bin": {"method": "per-bin"},
    "naive": {"method": "naive"},
    "plain": {"plain": True},
    "pairs": {"pairs": 2},
}
_NEW_ROWS = 2_000
_VISITS = 4  # of each id in a panel


def table(truth, rows, seed, draw=0, method="relaxed"):
    """The seed sets the truth, and `draw` which rows are drawn from it."""
    world, random = np.random.default_rng(seed), np.random.default_rng([seed, draw + 1])
    correlation = 0.0 if truth in ("categories", "smooth") else 0.6
    shared = random.normal(size=(rows, 1)) * correlation**0.5
    values = shared + random.normal(size=(rows, 6)) * (1 - correlation) ** 0.5
    if method == "plain":  # under which each number is a level, so it needs coarse ones
        values = np.round(values * 2) / 2
    a, b, c, d, e, noise = values.T
    columns = {}
    log_odds = np.full(rows, -1.0)

    def add_category(name, value, levels, spread):
        codes = np.digitize(value, np.linspace(-1.6, 1.6, levels - 1))
        columns[name] = np.char.add("v", codes.astype(str))
        log_odds[:] += world.normal(0, spread, levels)[codes]

    add_category("d", d, 5, 0.5)
    add_category("e", e, 150 if truth == "codes" else 8, 0.3)
    if truth == "categories":
        for name, value, levels in (("a", a, 3), ("b", b, 6), ("c", c, 12)):
            add_category(name, value, levels, 0.5)
    else:
        columns |= {"a": a.round(3), "b": b.round(3), "c": np.exp(c).round(3)}
        log_odds += 0.7 * a + 0.25 * (b**2 - 1) + 0.4 * np.tanh(c)
    if method == "pairs":
        log_odds += 1.2 * ((d > 1.6 / 3) - 0.3) * ((b > 0) - 0.5)
    probability = 1 / (1 + np.exp(-log_odds))
    outcome = (random.random(rows) < probability).astype(int)
    return pd.DataFrame(columns | {"noise": noise.round(3), "y": outcome, "truth": probability})


def coverage(truth, rows, method, seed):
    """The share of new rows whose true probability is in their interval, under one fit."""
    training = table(truth, rows, seed, method=method).drop(columns="truth")
    options = dict(METHODS[method], features=["a", "b", "c", "d", "e", "noise"])
    if truth == "weighted":  # a third of the negatives are kept
        is_kept = (training.y == 1) | (np.arange(rows) % 3 == 0)
        training = training[is_kept].assign(w=lambda kept: 3 - 2 * kept.y)
        options["weight"] = "w"
    if truth == "panel":
        training = training.assign(person=range(rows)).loc[np.repeat(range(rows), _VISITS)]
        options["id"] = "person"
    model = rnb_sql.fit(training, target="y", **options)
    new = table(truth, _NEW_ROWS, seed, draw=1, method=method).assign(person=0)
    scores = model.score(new, interval=True, allow_mismatch=True)
    return new.truth.between(scores.probability_low, scores.probability_high).mean()
