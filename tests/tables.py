"""Seeded tables for the tests."""

import numpy as np
import pandas as pd


def outcomes(rng, log_odds):
    return (
        rng.random(len(log_odds)) < 1 / (1 + np.exp(-np.asarray(log_odds, dtype=float)))
    ).astype(int)


def loans(rows, seed=0, intercept=-1.2):
    """Correlated numbers, text and a boolean, with missing values."""
    rng = np.random.default_rng(seed)
    strain = rng.normal(size=rows)
    income = np.round(np.exp(10.5 - 0.3 * strain + 0.4 * rng.normal(size=rows)), 2)
    usage = np.where(
        rng.random(rows) < 0.1,
        np.nan,
        np.round(0.5 + 0.15 * strain + 0.15 * rng.normal(size=rows), 4),
    )
    late = rng.poisson(np.exp(-0.5 + 0.5 * strain))
    purpose = rng.choice(["car", "home", "debt", "study"], rows, p=[0.3, 0.3, 0.3, 0.1])
    owner = strain + rng.normal(size=rows) < 0
    log_odds = (
        intercept - 0.9 * (np.log(income) - 10.5) + np.nan_to_num(2.5 * (usage - 0.5), nan=0.5)
    )
    log_odds += (
        0.35 * (late - 0.7) + 0.7 * (purpose == "debt") - 0.4 * (purpose == "home") - 0.4 * owner
    )
    columns = {"income": income, "usage": usage, "late": late, "purpose": purpose, "owner": owner}
    return pd.DataFrame({"id": np.arange(rows), **columns, "bad": outcomes(rng, log_odds)})


LONG_NAMES = ["a_very_long_name_" * 4 + ending for ending in ("_1", "_2")]
AWKWARD_LEVELS = [
    "d'Arc",
    "a\\b",
    "50%",
    "{{ x }}",
    "--",
    "Zoë",
    "Zoe",
    "zoe",
    "zoe ",
    "${x}",
    "{% endraw %}",
    "a;\r\nb",
    "\\",
    "😀",
]


def awkward(rows=1500, seed=1):
    """Names, levels and numbers that have tripped other tools, and a spec that cuts on them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "score": np.arange(rows),
            "net pay": rng.choice(
                [-5.0, 0.0011, 0.0012, 0.0014, 10.0, 999.0, np.nan, np.inf, -np.inf], rows
            ),
            "emp.var.rate": rng.choice([0.6, 0.7, 0.8], rows).astype(np.float32),
            "default": rng.choice(np.array([True, False, None], dtype=object), rows),
            'a"b': rng.choice(np.array([*AWKWARD_LEVELS, "", None], dtype=object), rows),
            "probability": rng.integers(0, 4, rows),
            "opened": pd.Series(
                pd.to_datetime("2020-01-01") + pd.to_timedelta(rng.integers(0, 5, rows), "D")
            ).dt.date,
            LONG_NAMES[0]: rng.normal(size=rows).round(3),
            LONG_NAMES[1]: rng.choice(["p", "q"], rows).astype(object),
        }
    )
    effects = (
        rng.normal(size=20)[pd.factorize(frame[name])[0]] * 0.6 for name in frame.columns[1:7]
    )
    crossed = 2.5 * (frame[LONG_NAMES[0]] > 0) * (frame[LONG_NAMES[1]] == "p")
    frame["y"] = outcomes(rng, sum(effects) + crossed - 0.5)
    columns = {
        "net pay": {"cuts": [0.0011, 0.0014, 10], "special": [999], "reason": "Pay's {{ low }} \\"},
        "emp.var.rate": {"cuts": [0.7]},
        "probability": {"kind": "category"},
        "opened": {"cuts": ["2020-01-03"]},
    }
    return frame, {"target": "y", "id": "score", "columns": columns}


def wide(rows=1200, features=300, seed=2):
    """Every number has ten bins, whatever the outcomes say."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, features)).round(3)
    columns = {
        f"x{n}": numbers[:, n]
        if n % 3
        else np.array(list("abcd"), dtype=object)[np.digitize(numbers[:, n], [-1, 0, 1])]
        for n in range(features)
    }
    frame = pd.DataFrame(
        {"id": np.arange(rows), **columns, "y": outcomes(rng, numbers.sum(axis=1) / 8)}
    )
    cuts = {"cuts": [-1.3, -0.8, -0.5, -0.25, 0, 0.25, 0.5, 0.8, 1.3]}
    return frame, {
        "target": "y",
        "id": "id",
        "columns": {f"x{n}": cuts for n in range(features) if n % 3},
    }


def many_levels(rows=60_000, levels=10_000, seed=3):
    rng = np.random.default_rng(seed)
    code, x = np.resize(np.arange(levels), rows), rng.normal(size=rows).round(3)
    truth = np.random.default_rng(levels).normal(size=levels)[code] + x - 1
    zone = np.array([f"z{number:05d}" for number in range(levels)], dtype=object)[code]
    frame = pd.DataFrame(
        {"id": np.arange(rows), "zone": zone, "x": x, "truth": truth, "y": outcomes(rng, truth)}
    )
    return frame, {"target": "y", "id": "id", "exclude": ["truth"]}


def applications(count, days=1095):
    """Risk lies in a ratio, in the time between two dates, and in the parts of one of them."""
    rng = np.random.default_rng(0)
    seconds = pd.to_timedelta(rng.integers(0, days * 86_400, count), unit="s")
    applied, tenure = pd.Timestamp("2021-01-01") + seconds, rng.exponential(400, count)
    loan, value = (rng.lognormal(mean, 0.5, count).round(-2) for mean in (9, 10))
    log_odds = -2.2 + 2 * (loan / value > 0.5) + 1.2 * (tenure < 90) + 0.9 * (applied.hour < 5)
    log_odds += 0.8 * (applied.day_of_week >= 5) + 1.2 * (applied.month == 12)
    return pd.DataFrame(
        {
            "opened": (applied - pd.to_timedelta(tenure, unit="D")).normalize(),
            "applied": applied,
            "loan": np.where(rng.random(count) < 0.03, np.nan, loan),
            "value": np.where(rng.random(count) < 0.06, -9, value),
            "bad": (rng.random(count) < 1 / (1 + np.exp(-log_odds))).astype(int),
        }
    )


def rare_events(rows, seed, thinning=1):
    """2% have the event. Only one in `thinning` of the others is kept, with that weight."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 6))).add_prefix("x")
    bad = rng.random(rows) < 1 / (1 + np.exp(4.2 - 0.35 * frame.sum(axis=1)))
    frame["bad"], frame["w"] = bad.astype(int), np.where(bad, 1, thinning)
    frame["fate"] = np.where(bad, "default", rng.choice(["open", "repaid"], rows))
    frame["years"] = np.where(bad, rng.integers(1, 4, rows), 3)
    return frame[bad | (frame.index % thinning == 0)]
