"""Store a small model of every kind in the current format, with rows and their scores.

    python -m tests.models.make_stored_models

Once a release writes a format, its files stand for those that users have, and must never change.
So files that are already there are kept, and a field that is added later gets a new model.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rnb_sql
from rnb_sql.scorecard.intervals import why_no_interval
from rnb_sql.scorecard.migrations import FORMAT_VERSION
from tests.tables import loans, outcomes

HERE = Path(__file__).parent
CREDIT_SCALE = {"points_to_double": 20, "base_score": 600, "base_odds": 50}
RULES = [
    {"name": "Debt", "action": "override", "to": 1, "band": [500, 530], "when": [
        {"column": "purpose", "one_of": ["debt", "study"]}, {"column": "owner", "equals": False},
    ]},
    {"name": "Rich", "action": "override", "to": 0, "when": [
        {"column": "income", "at_least": 7e4, "below": 1e16}, {"column": "usage", "missing": False},
    ]},
    {"name": "Slip", "action": "relabel", "to": 0, "when": [
        {"column": "late", "above": 6, "at_most": 7},
    ]},
]  # fmt: skip
DERIVED = {
    "per_fee": "round(income / nullif(fee, 0), 2) + 1e-7",
    "is_recent": "date_diff('day', opened, DATE '2022-01-01') < 300 OR owner IS TRUE",
    "area": "CASE WHEN left(zip, 1) IN ('0', '9') THEN lower(region) || '!' END",
}


def applicants(size=1500):
    """Columns of every type, and an outcome of every kind."""
    rng = np.random.default_rng(2)
    rows = loans(size)
    months, days = rng.choice([12, 36, 1200], size), rng.integers(700, size=size)
    words = rng.choice(["arrears", "Café", "saver", "moved", "phoned"], (size, 2))
    rows["usage"] = rows["usage"].astype(np.float32)
    rows["income"] = rows["income"].mask(rows["id"] % 25 == 0, -9)
    rows["term"] = [f"{each:,} months" for each in months]
    rows["fee"] = [f"${each}.50" for each in rng.integers(10, 60, size)]
    rows["opened"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).date
    rows["zip"] = rng.choice(np.array(["02134", "90210", "SW1", "Zoë", None]), size)
    rows["region"] = rng.choice(["North", "South", "Isles"], size, p=[0.6, 0.37, 0.03])
    rows["rating"] = rng.choice(["low", "mid", "high"], size)
    rows["shop"] = [f"S{each}" for each in rng.integers(70, size=size)]
    rows["sex"] = np.where(rng.normal(size=size) + rows["late"] > 0.7, "m", "f")
    rows["note"] = [" ".join(pair) for pair in words]
    rows["codes"] = [f"E{each}.9;I10" for each in np.minimum(rows["late"], 3)]
    rows["area_m2"] = [f"1.{each},5 m2" for each in rng.integers(100, 999, size)]
    rows["person"] = rows["id"] // 2
    rows["branch"] = rows["region"].mask(rows["id"] < 3, "Tristan")
    rows["years"] = rng.choice([0.5, 1.0, 2.0], size)

    risk = 2 * rows["bad"] - 1.5 + (months > 12) - days / 700 + (words == "arrears").any(axis=1)
    risk += 0.8 * (rows["region"] == "South") + (rows["rating"] == "high") - rows["zip"].isna()
    risk += 1.5 * (rows["owner"] & (rows["purpose"] == "car")) - rows["shop"].str.endswith("1")
    rows["bad"] = outcomes(rng, risk - 0.5)
    rows["claims"] = rng.poisson(rows["years"] * np.exp(risk / 3))
    rows["cost"] = rng.gamma(2, 100 * np.exp(risk / 3)).round(2)
    rows["paid"] = rows["cost"] * (rows["claims"] > 0)
    rows["profit"] = rng.normal(-2e4 * risk, 3e4).round()
    rows["state"] = np.where(rows["bad"], rng.choice(["late", "lost"], size), "paid")
    rows["seen"] = rng.integers(1, 4, size)
    return rows


def new_rows(rows):
    """Some of the rows, with values that training did not have."""
    new = rows.head(60).copy()
    new.loc[1:2, "purpose"] = ["boat", None]
    new.loc[3:4, "income"] = [np.nan, 30_000]
    new.loc[5:7, "zip"] = ["2134", "99999", " SW1 "]
    new.loc[8:9, "term"] = ["24", "soon"]
    new.loc[10:11, "region"] = ["Abroad", None]
    new.loc[12:13, "note"] = ["ARREARS, café and arrears", None]
    new.loc[14, "opened"] = None
    return new


def fitted_models(rows):
    """By name, each model that one fit gives."""

    def fit(target="bad", features=("income", "purpose"), **options):
        return rnb_sql.fit(rows, target, id="id", features=features, **options)

    columns = {
        "income": {"cuts": [30_000, 50_000], "special": [-9], "missing": "riskiest"},
        "usage": {"max_bins": 3, "min_bin": 0.1, "change": "down", "missing": {"like": 0.5}},
        "term": {"cuts": [24], "reason": "Length of the loan"},
        "fee": {"kind": "number", "cuts": [30], "required": True},
        "opened": {"cuts": ["2021-01-01"]},
        "zip": {"groups": [["02134", "90210"], ["SW1", "(missing)"]], "min_people": 2},
        "rating": {"order": ["low", "mid", "high"], "direction": "rising"},
    }
    paired = {"income": {"paired": {"late": {"cuts": [35_000]}}}, "late": {"cuts": [1]}}
    words = {"note": {"kind": "words"}, "codes": {"kind": "words", "separator": ";"}}
    return {
        "binary": fit(
            features=[*columns, "owner", "shop"],
            columns=columns,
            protected="sex",
            scale={**CREDIT_SCALE, "whole_points": True},
            threshold=0.4,
            decisions={"above": "Decline", "below": "Approve"},
            reasons_near=0.4,
            rules=RULES,
            holdout=0.2,
        ),
        "repeated_ids": rnb_sql.fit(
            rows,
            "state",
            positive=["late", "lost"],
            negative="paid",
            id="person",
            features=["branch", "area_m2"],
            columns={"branch": {"min_people": 5}, "area_m2": {"kind": "number", "cuts": [1500]}},
        ),
        "naive": fit(method="naive", weight="years", base_rate=0.1, scale={"range": [300, 850]}),
        "pairs": fit(
            features=["owner", "purpose", "income", "late"],
            method="per-bin",
            pairs=[["owner", "purpose"], ["income", "late"]],
            columns=paired,
        ),
        "segments": fit(segment="region", threshold=0.4, holdout=0.3),
        "rejects": fit(rejects="late > 2", reject_odds=2),
        "classes": fit("state", outcome="classes"),
        "count": fit("claims", outcome="count", exposure="years"),
        "amount_gamma": fit("cost", outcome="amount"),
        "amount_tweedie": fit("paid", outcome="amount", exposure="years"),
        "amount_normal": fit("profit", outcome="amount", favourable=True),
        "time": fit(outcome="time", time="seen"),
        "derived": fit(features=list(DERIVED), derived=DERIVED),
        "words": fit(features=["purpose", *words], columns=words),
    }


def later_models(rows):
    """By name, each model that is made from another, or from a card."""
    first = rnb_sql.fit(rows, "bad", id="id", features=["late", "purpose"], threshold=0.4)
    policy = first.policy(rows, approve=0.7, grades=3)
    refitted = policy.refit(rows[rows["purpose"] != "study"], allow_mismatch=True, allow_worse=True)
    with tempfile.TemporaryDirectory() as folder:
        first.save_card(path := Path(folder, "card.csv"))
        card = pd.read_csv(path, dtype=str, keep_default_na=False)
        card.loc[card["level"] == "(unseen)", "points"] = "12.5"
        card.to_csv(path, index=False)
        edited = rnb_sql.import_card(path, rows)
    peer = HERE.parent / "cards" / "peers" / "scorecardpy.csv"
    return {
        "policy": policy,
        "refitted": refitted.refit(rows, intercept_only=True, base_rate=0.2),
        "reweighed": first.mitigate(rows, "sex", reweigh=True, balance=True),
        "searched": first.mitigate(rows, "sex", gap="demographic_parity", max_gap=0.05),
        "edited": edited,
        "imported": rnb_sql.import_card(peer, **CREDIT_SCALE),
        "migrated": rnb_sql.load(HERE / "format_1" / "above.json"),
    }


def main():
    folder = HERE / f"format_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    rows = applicants()
    own_rows = {
        "imported": pd.read_csv(HERE.parent / "cards" / "peers" / "training.csv", nrows=60),
        "migrated": pd.read_parquet(HERE / "format_1" / "rows.parquet"),
    }
    if not (folder / "rows.parquet").exists():
        new_rows(rows).to_parquet(folder / "rows.parquet")
    for name, model in (fitted_models(rows) | later_models(rows)).items():
        if (folder / f"{name}.json").exists():
            continue
        scored = folder / "rows.parquet"
        if name in own_rows:
            own_rows[name].to_parquet(scored := folder / f"{name}_rows.parquet")
        model.save(folder / f"{name}.json")
        has_interval = why_no_interval(model.card) is None
        scores = model.score(scored, interval=has_interval, allow_mismatch=True)
        scores.to_parquet(folder / f"{name}_scores.parquet")


if __name__ == "__main__":
    main()
