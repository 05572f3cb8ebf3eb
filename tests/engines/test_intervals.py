"""Every engine gives the intervals that DuckDB does."""

import numpy as np
import pytest

import rnb_sql
from tests.tables import loans

ENDS = ["probability_low", "probability_high"]


@pytest.fixture(scope="module")
def model():
    """Naive Bayes has every step that the other methods do, and one more."""
    scale = {"points_to_double": 20, "base_score": 600, "base_odds": 50}
    return rnb_sql.fit(loans(1500), "bad", id="id", method="naive", scale=scale)


def test_the_intervals_are_the_same(warehouse, model):
    rows = loans(30, seed=1)
    rows.loc[0, "purpose"] = "never seen"
    warehouse.load("unsure", rows)
    scores = warehouse.query(model, "unsure", "scores", interval=True)
    scores = scores.sort_values("id", key=lambda ids: ids.astype(int))
    expected = model.score(rows, interval=True, allow_mismatch=True)
    np.testing.assert_allclose(scores[ENDS].astype(float), expected[ENDS], rtol=1e-10)
