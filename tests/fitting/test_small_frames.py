"""A small frame is fitted on the engine that stays open, and must give the model of its file."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql


def rows(seed):
    rng = np.random.default_rng(seed)
    size = 600
    income, debt = rng.lognormal(size=(2, size))
    home = rng.choice(["own", " own ", "rent", "other"], size)
    risk = np.log(debt / income) + (home == "rent")
    return pd.DataFrame(
        {
            "person": rng.integers(0, size // 2, size),
            "income": np.where(rng.random(size) < 0.1, np.nan, income),
            "debt": debt,
            "home": home,
            "share": [f"{value:.1f}%" for value in 50 + 5 * risk + rng.normal(0, 9, size)],
            "w": rng.uniform(1, 3, size),
            "y": rng.poisson(np.exp(0.4 * risk - 0.5)),
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        {"id": "person", "weight": "w"},
        {"derived": {"ratio": "debt / income"}, "base_rate": 0.05},
        {"outcome": "count"},
    ],
)
def test_frames_of_one_schema_each_give_the_model_of_their_file(options, tmp_path):
    versions = set()
    for seed in range(2):
        frame = rows(seed)
        if "outcome" not in options:
            frame["y"] = frame.y > 0
        frame.to_parquet(tmp_path / "rows.parquet")
        model = rnb_sql.fit(frame, "y", **options)
        assert model.version == rnb_sql.fit(tmp_path / "rows.parquet", "y", **options).version
        versions.add(model.version)
    assert len(versions) == 2
