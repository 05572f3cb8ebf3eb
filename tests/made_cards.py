"""Cards of each kind of outcome, made from a binary one's bins and random points."""

import numpy as np
from msgspec.structs import replace

from rnb_sql.scorecard.card import Outcome, Scale
from rnb_sql.scorecard.classes import ClassesCard
from tests.tables import loans

# Two differ only in case, one is what the second would be renamed to, and two differ past the
# length of a name.
CLASSES = ("a", "A", "A_2", 'it\'s "x"; --\n{{ y }}', "long " * 70 + "1", "long " * 70 + "2")


def with_random_points(card, seed, size=40.0):
    rng = np.random.default_rng(seed)
    features = []
    for feature in card.features:
        levels = [replace(each, points=float(size * rng.normal())) for each in feature.levels]
        feature = replace(feature, levels=tuple(levels))
        features.append(replace(feature, baseline=feature.mean_points))
    return replace(card, features=tuple(features), intercept=float(rng.normal()))


def classes(card, names=CLASSES, size=40.0):
    """The first two classes have one card, so they always tie."""
    spec = replace(card.spec, outcome="classes")
    return ClassesCard.of(
        [
            replace(
                with_random_points(card, max(place, 1), size),
                spec=spec,
                outcome=Outcome(positive=(name,), classes=tuple(names)),
            )
            for place, name in enumerate(names)
        ]
    )


def count(card, size=40.0):
    spec = replace(card.spec, outcome="count", exposure="years")
    outcome = Outcome(distribution="poisson")
    return replace(with_random_points(card, 0, size), spec=spec, outcome=outcome)


def amount(card, size=40.0):
    """One that can be negative, so that its points are in its own unit."""
    return replace(
        with_random_points(card, 0, size),
        spec=replace(card.spec, outcome="amount"),
        outcome=Outcome(distribution="normal"),
        scale=Scale(3 * size, 0.0, False),
    )


def time(card, periods=(0.5, *range(1, 14)), size=40.0):
    effects = np.random.default_rng(0).normal(-2, 1, len(periods) - 1)
    return replace(
        with_random_points(card, 0, size),
        spec=replace(card.spec, outcome="time", time="month"),
        outcome=replace(card.outcome, periods=tuple(map(float, periods))),
        period_effects=(0.0, *effects.tolist()),
    )


KINDS = {"classes": classes, "count": count, "amount": amount, "time": time}


def new_rows(rows=60):
    """With an unseen value, and with exposures that are missing, negative, infinite and 0."""
    frame = loans(rows, seed=1).assign(years=np.linspace(0.1, 3, rows))
    frame.loc[0, "purpose"] = "boat"
    frame.loc[1:4, "years"] = [np.nan, -1, np.inf, 0]
    return frame
