"""With few events, the riskiest rows are about as risky as the model says. The truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import rnb_sql

TABLES = 12


def three_classes(rows, rng):
    """Features, outcomes and the true probability of the rare class, which has about 3% of rows.

    Six of the ten features are noise.
    """
    x = rng.normal(size=(rows, 10))
    common = -0.7 + 0.8 * x[:, 0] + 0.5 * x[:, 1] - 0.4 * x[:, 2]
    rare = -3.2 + 0.3 * x[:, 0] + 0.6 * x[:, 3]
    truth = softmax(np.column_stack([np.zeros(rows), common, rare]), axis=1)
    outcome = np.array(["usual", "common", "rare"])[rng.multinomial(1, truth).argmax(axis=1)]
    return pd.DataFrame(x).add_prefix("x"), outcome, truth[:, 2]


@pytest.mark.parametrize("kind", ["binary", "classes"])
def test_the_top_tenth_is_not_overstated_and_no_weight_is_reversed(kind):
    ratios = []
    for seed in range(100, 100 + TABLES):
        rng = np.random.default_rng(seed)
        features, outcome, _ = three_classes(5_000, rng)
        target = outcome == "rare" if kind == "binary" else outcome
        model = rnb_sql.fit(features.assign(y=target), "y", outcome=kind)
        assert (model.features.weight >= 0).all()

        new_rows, _, truth = three_classes(10_000, rng)
        scores = model.score(new_rows)
        predicted = scores["probability" if kind == "binary" else "probability_rare"].to_numpy()
        is_top = predicted >= np.quantile(predicted, 0.9)
        ratios.append(predicted[is_top].mean() / truth[is_top].mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)
