"""Models of classes on rows that were sampled by their outcome, against the true probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import rnb_sql
from rnb_sql.fitting import sampler

CLASSES = np.array(["default", "open", "repaid"])
PROBABILITIES = [f"probability_{name}" for name in CLASSES]
FEATURES = ["a", "b", "c"]
THINNED = {"default": 1, "open": 40, "repaid": 20}


def loans(rows, seed):
    """The rows, of which 2% default, and their true probabilities."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(-2, 3, (3, rows))
    truth = softmax([-3.5 + 0.25 * (a + b + c), 0.3 * a - 0.2 * c, np.zeros(rows)], axis=0)
    fate = CLASSES[(rng.random(rows) > truth.cumsum(axis=0)[:-1]).sum(axis=0)]
    return pd.DataFrame({"a": a, "b": b, "c": c, "fate": fate}), truth.T


@pytest.fixture(scope="module")
def kept():
    rows, _ = loans(80_000, seed=0)
    rows["w"] = rows.fate.map(THINNED)
    return rows[rows.index % rows.w == 0]


def fit(rows, **options):
    return rnb_sql.fit(rows, "fate", outcome="classes", weight="w", features=FEATURES, **options)


def sample_only(monkeypatch, rows):
    monkeypatch.setattr(sampler, "MAX_ROWS", rows)
    monkeypatch.setattr(sampler, "_MIN_ROWS", rows)


@pytest.mark.parametrize("is_sampled", [False, True], ids=["whole", "sampled"])
@pytest.mark.parametrize("method", ["relaxed", "per-bin", "naive"])
def test_the_predicted_lift_is_the_true_one(kept, method, is_sampled, monkeypatch):
    if is_sampled:
        sample_only(monkeypatch, 2_500)
    model = fit(kept, method=method)
    fresh, truth = loans(5_000, seed=1)
    predicted = model.score(fresh, allow_mismatch=True)[PROBABILITIES].to_numpy()
    is_risky = predicted[:, 0] > np.quantile(predicted[:, 0], 0.8)
    true_lift, lift = (each[is_risky, 0].mean() - each[:, 0].mean() for each in (truth, predicted))
    assert true_lift / lift == pytest.approx(1, abs=0.15)
    assert predicted.mean(axis=0) == pytest.approx(truth.mean(axis=0), rel=0.05)
    if method != "naive":
        own = model.score(kept, allow_mismatch=True)[PROBABILITIES]
        shares = kept.groupby("fate").w.sum().to_numpy() / kept.w.sum()
        assert np.average(own, axis=0, weights=kept.w) == pytest.approx(shares, rel=1e-3)


def test_the_counts_and_the_evidence_are_the_populations(kept):
    weights = kept.pivot_table("w", "a", "fate", aggfunc="sum")
    level_shares = weights.sum(axis=1) / kept.w.sum()
    columns = {"a": {"cuts": [-1.5, -0.5, 0.5, 1.5]}}
    for name, card in fit(kept, method="naive", columns=columns).card.cards.items():
        levels = card.features[0].levels
        evidence = np.log(weights[name] / weights[name].sum() / level_shares)
        assert [each.positives for each in levels] == pytest.approx(list(weights[name]))
        assert [each.p_given_negative for each in levels] == pytest.approx(list(level_shares))
        assert [each.log_relative_risk for each in levels] == pytest.approx(
            list(evidence), abs=0.05
        )
