"""Write a synthetic book of motor policies: no row is a real person.

    python examples/motor_book.py ROWS OUT.csv

The key is `policy`. It has an outcome of each kind: `claims` and their `cost` over `years` insured,
the `cover` that was chosen, and whether the policy `lapsed` by the `renewal` at which it was last
seen.
"""

import argparse

import numpy as np
import pandas as pd

COVERS = np.array(["third party", "fire and theft", "comprehensive"])


def motor_book(rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    age = np.clip(rng.gamma(4, 7, rows) + 17, 18, 90).astype(int)
    claim_free = np.minimum(rng.binomial(age - 18, 0.3), 9)
    car_value = np.exp(9 + 0.008 * age + 0.6 * rng.normal(size=rows)).round(-2)
    area = rng.choice(["city", "town", "rural"], rows, p=[0.3, 0.45, 0.25])
    years = np.minimum(rng.uniform(0.05, 2, rows), 1).round(2)

    frequency = 0.2 * np.exp(
        0.7 * (age < 25) - 0.08 * claim_free + 0.35 * (area == "city") - 0.2 * (area == "rural")
    )
    claims = rng.poisson(frequency * years * rng.gamma(2, 0.5, rows))
    cost = rng.gamma(1.5 * claims, 14 * np.sqrt(car_value)).round(2)

    worth = np.log(car_value / 10_000)
    appeal = np.array([-1.2 * worth + 0.8 * (age < 25), 0.5 * (area == "city"), 0.5 + 1.5 * worth])
    cover = COVERS[(appeal + rng.gumbel(size=appeal.shape)).argmax(axis=0)]

    log_odds = np.array([[-0.8], [-1.3], [-1.6]]) - 0.025 * (age - 40) + 0.3 * (area == "city")
    leaves = rng.random((3, rows)) < 1 / (1 + np.exp(-log_odds))
    leaves_at = np.where(leaves.any(axis=0), leaves.argmax(axis=0) + 1, 4)
    last_seen = rng.choice([1, 2, 3], rows, p=[0.2, 0.2, 0.6])
    return pd.DataFrame(
        {
            "policy": np.arange(1, rows + 1),
            "age": age,
            "claim_free": claim_free,
            "car_value": car_value,
            "area": area,
            "years": years,
            "claims": claims,
            "cost": cost,
            "cover": cover,
            "lapsed": (leaves_at <= last_seen).astype(int),
            "renewal": np.minimum(leaves_at, last_seen),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", type=int)
    parser.add_argument("out")
    arguments = parser.parse_args()
    motor_book(arguments.rows).to_csv(arguments.out, index=False)
