"""A large table's closest probabilities are ranked as ties. Here a small one's are, coarsely."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rnb_sql
from rnb_sql.evaluation import ranking

ROWS = 20_000
TOLERANCE = 1e-3


@pytest.mark.parametrize("weight", [None, "w"])
def test_near_ties_keep_the_bands_and_ks_and_bound_the_auc(weight, monkeypatch):
    rng = np.random.default_rng(0)
    p = rng.beta(2, 5, ROWS)
    p[:40], p[40:80] = 0, 1
    p[80:2000] = 0.3 + 1e-9 * rng.random(1920)  # one span, whose order is perfect
    y = rng.random(ROWS) < p
    y[80:2000] = p[80:2000] > 0.3 + 5e-10
    rows = pd.DataFrame({"p": p, "y": y, "w": rng.exponential(size=ROWS)})
    rows["group"] = rng.choice(["a", "b"], ROWS)

    exact = rnb_sql.evaluate(rows, "p", "y", weight=weight, by="group")
    monkeypatch.setattr(ranking, "_NEAR_TIES", ranking.NearTies(0, 256, TOLERANCE))
    near = rnb_sql.evaluate(rows, "p", "y", weight=weight, by="group")

    parts = [rows, *(rows[rows.group == each.group] for each in near.groups)]
    for part, ours, sorted_whole in zip(parts, [near, *near.groups], [exact, *exact.groups]):
        weights = part[weight] if weight else None
        auc = metrics.roc_auc_score(part.y, part.p, sample_weight=weights)
        false, true, _ = metrics.roc_curve(part.y, part.p, sample_weight=weights)
        assert 1e-12 < abs(ours.auc - auc) < TOLERANCE
        assert ours.ks == pytest.approx(np.abs(true - false).max(), abs=1e-12)
        assert ours.auc_low == pytest.approx(sorted_whole.auc_low, abs=TOLERANCE)
        assert np.allclose(ours.roc, sorted_whole.roc, rtol=0, atol=1e-12)
        for band, expected in zip(ours.bands, sorted_whole.bands, strict=True):
            assert astuple(band) == pytest.approx(astuple(expected), rel=1e-9)
