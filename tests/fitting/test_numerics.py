"""The numerical core, against statsmodels, scipy and brute force."""

from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bernoulli
from sklearn.isotonic import isotonic_regression

from rnb_sql.fitting.binning.merging import Cells, MinimumBin, monotone_runs, partition
from rnb_sql.fitting.binning.shrinkage import prior_rows
from rnb_sql.fitting.family import BINOMIAL

counts = st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=2, max_size=8)


def cells_of(pairs):
    sums = np.array(pairs, dtype=float)[:, ::-1]
    return Cells(sums, sums.sum(axis=1) / sums.sum(), BINOMIAL)


def test_an_empty_cell_joins_the_run_before_it():
    (starts,) = monotone_runs(
        cells_of([(0, 0), (1, 9), (0, 0), (5, 5), (10, 10), (9, 1)]), "rising"
    )
    assert starts.tolist() == [0, 3, 5]


def test_the_binomial_family_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    columns, y, weights, parameters = (
        rng.normal(size=(50, 3)),
        rng.integers(0, 2, 50),
        rng.random(50),
        rng.normal(size=3),
    )
    model = sm.GLM(y, columns, sm.families.Binomial(), var_weights=weights)
    mean = BINOMIAL.mean(columns @ parameters)
    np.testing.assert_allclose(
        columns.T @ BINOMIAL.gradient(y, mean, weights), model.score(parameters)
    )
    np.testing.assert_allclose(
        columns.T * BINOMIAL.information(mean, weights) @ columns, -model.hessian(parameters)
    )
    np.testing.assert_allclose(
        BINOMIAL.fourth_cumulant(mean),
        bernoulli.stats(mean, moments="k") * bernoulli.var(mean) ** 2,
    )


@given(counts, st.integers(1, 8), st.sampled_from([0, 50, 100]))
def test_the_partition_is_the_best_of_all(pairs, max_bins, min_observations):
    cells, cost = cells_of(pairs), 1.0

    def worth(starts):
        bins = cells.merged(np.array(starts))
        is_allowed = len(starts) == 1 or bins.sizes.min() >= min_observations
        return bins.log_likelihood - cost * len(starts) if is_allowed else -np.inf

    every = [
        (0, *cuts) for size in range(max_bins) for cuts in combinations(range(1, len(pairs)), size)
    ]
    found = partition(cells, cost, max_bins, MinimumBin(0.0, min_observations))
    assert len(found) <= max_bins and worth(found) == pytest.approx(
        max(map(worth, every)), abs=1e-5
    )


@given(counts)
def test_monotone_runs_are_the_isotonic_regression(pairs):
    cells = cells_of(pairs)
    rows = cells.sizes
    (starts,) = monotone_runs(cells, "rising")
    runs = cells.merged(starts)
    rates = np.repeat(runs.sums[:, 1] / runs.sizes, np.diff([*starts, len(pairs)]))
    np.testing.assert_allclose(
        rates, isotonic_regression(cells.sums[:, 1] / rows, sample_weight=rows)
    )


@pytest.mark.parametrize("unflagged", [100, 10_000, 1_000_000])
def test_a_rare_flag_keeps_its_evidence_however_many_rows_lack_it(unflagged):
    """40 of 100 against a rate of 0.25 is over two standard errors, even beside only 100 rows."""
    sums = np.array([[0.75 * unflagged, 0.25 * unflagged], [60, 40]])
    assert 10 < prior_rows(sums, BINOMIAL) < 100


@pytest.mark.parametrize("strength", [5, 50])
def test_the_prior_recovers_the_spread_of_the_true_rates(strength):
    rng = np.random.default_rng(0)
    positives = rng.binomial(100, rng.beta(0.3 * strength, 0.7 * strength, 3000)).astype(float)
    assert prior_rows(np.column_stack([100 - positives, positives]), BINOMIAL) == pytest.approx(
        strength, rel=0.2
    )
