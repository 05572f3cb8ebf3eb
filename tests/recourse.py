"""Models over so few values that every row can be scored, with random rules and directions."""

from functools import cache
from itertools import product

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

import rnb_sql
from rnb_sql.scorecard.rules import Rule
from tests.tables import outcomes

VALUES = {
    "late": range(6),
    "years": range(6),
    "cards": range(5),
    "savings": ["none", "some", "much"],
    "owner": [False, True],
    "purpose": ["car", "debt", "home"],
}
EVERY_ROW = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES))
_CONDITIONS = [
    {"column": "late", "at_least": 4},
    {"column": "late", "below": 2},
    {"column": "years", "above": 1, "at_most": 3},
    {"column": "cards", "equals": 2},
    {"column": "savings", "one_of": ["none", "some"]},
    {"column": "owner", "equals": True},
    {"column": "purpose", "equals": "debt"},
]


@cache
def _fitted(has_segments):
    """One has pairs that form a ring, and a scale in whole points. The other has segments."""
    rng = np.random.default_rng(0)
    rows = EVERY_ROW.sample(9000, replace=True, random_state=0)
    log_odds = 0.5 * rows.late - 0.3 * rows.years - 0.8 * rows.owner
    log_odds += 0.5 * abs(rows.cards - 2) - 0.7 * (rows.savings == "much")
    log_odds += 1.5 * ((rows.late > 2) == (rows.years > 2)) - (rows.years > 1) * (rows.cards > 2)
    log_odds += (rows.purpose == "debt") * (rows.late - 2) * 0.5 - 1.2 * rows.owner * (
        rows.late < 2
    )
    columns = {name: {"cuts": list(VALUES[name][1:])} for name in ("late", "years", "cards")}
    columns["savings"] = {"order": VALUES["savings"]}
    options = {
        "pairs": [["late", "years"], ["years", "cards"], ["cards", "late"], ["late", "owner"]],
        "scale": {"points_to_double": 20, "base_score": 600, "base_odds": 1, "whole_points": True},
    }
    rows = rows.assign(bad=outcomes(rng, log_odds - 1))
    return rnb_sql.fit(
        rows, "bad", columns=columns, **({"segment": "purpose"} if has_segments else options)
    )


def random_model(seed):
    """Odd seeds have segments."""
    rng, card = np.random.default_rng(seed), _fitted(seed % 2 == 1).card
    rules = []
    for place in range(rng.integers(4)):
        when = list(rng.choice(_CONDITIONS, rng.integers(3), replace=False))
        ends = sorted(round(card.scale.score(each)) for each in rng.normal(0, 1.5, 2))
        band = ends if not when or rng.random() < 0.5 else None
        rule = {"name": f"rule {place}", "action": "override", "to": int(rng.integers(2))}
        rules.append(msgspec.convert(rule | {"when": when, "band": band}, Rule))
    columns = {}
    for name in VALUES:
        changes = [None, "any"] if name == "purpose" else [None, "up", "down", "any", "any"]
        columns[name] = replace(card.spec.for_column(name), change=rng.choice(changes))
    threshold = float(rng.choice([0.08, 0.2, 0.5, 0.8]))
    spec = replace(card.spec, threshold=threshold, rules=tuple(rules), columns=columns)
    return rnb_sql.Model(replace(card, spec=spec))


def typed(row):
    return {name: str(value).lower() for name, value in row.items()}


DERIVED_VALUES = {
    "loan": range(21),
    "value": range(1, 21),
    "late": range(5),
    "job": ["none", "part", "full"],
}
EVERY_DERIVED_ROW = pd.DataFrame(product(*DERIVED_VALUES.values()), columns=list(DERIVED_VALUES))


@cache
def derived_model():
    """One raw column feeds a feature of its own, two derived features and a rule."""
    rng = np.random.default_rng(0)
    rows = EVERY_DERIVED_ROW.sample(6000, replace=True, random_state=0)
    log_odds = 1.5 * np.minimum(rows.loan / rows.value, 2) + 0.15 * (rows.loan + 3 * rows.late)
    derived = {"ratio": "loan / value", "load": "loan + 3 * late", "works": "job = 'full'"}
    heavy = {"column": "load", "above": 26}
    return rnb_sql.fit(
        rows.assign(bad=outcomes(rng, log_odds - 1.5 * (rows.job == "full") - 4)),
        "bad",
        derived=derived,
        features=[*derived, "loan"],
        columns={
            "loan": {"change": "down", "cuts": [5, 12]},
            "late": {"change": "down", "screened": True},
            "value": {"change": "down", "screened": True},
            "job": {"change": "any", "screened": True},
        },
        threshold=0.025,
        rules=[{"name": "heavy", "action": "override", "to": 1, "when": [heavy]}],
    )
